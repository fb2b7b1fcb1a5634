"""Finding ovals, boxes and broken arrows on a blank page, with no size given."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tallystick.marks.pixels import Array, grown, halved, inverted, levels, square
from tallystick.marks.surroundings import Box

PAGE_INCHES = 8.5
"""Only to bound the size of a target, so it need not be exact."""


class Found(NamedTuple):
    """The centre and outer size, in pixels."""

    x: float
    y: float
    width: float
    height: float
    shape: str

    def box(self, margin: int) -> Box:
        dx, dy = int(self.width / 2) + margin, int(self.height / 2) + margin
        return Box(round(self.x) - dx, round(self.y) - dy, round(self.x) + dx + 1, round(self.y) + dy + 1)


def find_targets(blank: Array) -> tuple[list[Found], Array]:
    """The targets, and the page with any that were inked made clean."""
    darkness = inverted(blank, *levels(blank))
    dpi = min(blank.shape) / PAGE_INCHES
    lines = cv2.morphologyEx(darkness, cv2.MORPH_TOPHAT, square(int(dpi / 12) | 1))
    rings = _commonest(list(_rings(((lines > 40) | (darkness > 150)).view(np.uint8), dpi)))
    arrows = _commonest(list(_arrows((darkness > 128).view(np.uint8), dpi)))
    if len(arrows) > len(rings):
        return arrows, blank
    return _completed(rings, darkness, blank) if rings else ([], blank)


def in_line(a: Found, b: Found) -> bool:
    """In one column or one row, allowing for a page that is a little askew."""
    dx, dy = abs(a.x - b.x), abs(a.y - b.y)
    return dx < 0.2 * a.width + 0.015 * dy or dy < 0.2 * a.height + 0.015 * dx


def _rings(ink: Array, dpi: float) -> Iterator[Found]:
    """Holes of a regular shape inside a thin line that stands clear of other print, as a letter's does not."""
    contours, links = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, link in zip(contours, links[0] if contours else (), strict=True):
        x, y, w, h = cv2.boundingRect(contour)
        if link[3] < 0 or not (
            0.07 * dpi < w < 0.5 * dpi and 0.045 * dpi < h < 0.3 * dpi and 0.85 < w / h < 4
        ):
            continue
        fullness = cv2.contourArea(contour) / ((w - 1) * (h - 1))
        reach = h // 2 + 4
        area = Box(x, y, x + w, y + h).padded(reach, reach).of(ink)
        if fullness < 0.7 or area.shape != (h + 2 * reach, w + 2 * reach):
            continue
        hole = cv2.drawContours(np.zeros_like(area), [contour - (x - reach, y - reach)], 0, (1,), cv2.FILLED)
        if np.count_nonzero(hole != hole[::-1, ::-1]) > 0.16 * w * h:
            continue
        distance = np.ceil(cv2.distanceTransform(1 - hole, cv2.DIST_L2, 3)).astype(np.intp).ravel()
        inked = (np.bincount(distance, area.ravel()) / np.maximum(np.bincount(distance), 1))[1 : reach + 1]
        thickness = int((inked < 0.5).argmax())
        clear = inked[thickness + 1 : thickness + 2 + h // 5]
        if (
            inked[thickness] < 0.5
            and thickness < 0.4 * h
            and clear.size
            and clear.max() < (0.3 if w > 1.25 * h else 0.08)
        ):
            shape = "box" if fullness > 0.94 else "oval"
            yield Found(x + (w - 1) / 2, y + (h - 1) / 2, w + 2 * thickness, h + 2 * thickness, shape)


def _arrows(ink: Array, dpi: float) -> Iterator[Found]:
    """A solid head and a solid tail in one row, with bare paper or a hairline between them."""
    solid = cv2.morphologyEx(ink, cv2.MORPH_OPEN, square(max(int(dpi / 50), 3)))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    x, y, w, h, area = stats.T
    middle = y + (h - 1) / 2
    parts = (w > 0.08 * dpi) & (w < 0.7 * dpi) & (h > 0.03 * dpi) & (h < 0.3 * dpi) & (area > 0.45 * w * h)
    for i in np.flatnonzero(parts & (h > 0.07 * dpi)):
        head = labels[y[i] : y[i] + h[i], x[i] : x[i] + w[i]] == i
        heights = head.sum(0)
        leftward = heights[:3].sum() < heights[-3:].sum()
        taper = (heights if leftward else heights[::-1])[: w[i] // 3]
        if (
            (head != head[::-1]).mean() > 0.15
            or taper[0] > 0.45 * h[i]
            or taper[len(taper) // 2] > 0.8 * h[i]
        ):
            continue
        gaps = x - x[i] - w[i] if leftward else x[i] - x - w
        tails = parts & (np.abs(middle - middle[i]) < 0.25 * h[i]) & (gaps > 0.12 * dpi) & (gaps < 0.7 * dpi)
        if (tails := tails & (area > 0.65 * w * h)).any():
            gap = int(gaps[tails].min())
            left = x[i] + w[i] if leftward else x[i] - gap
            if solid[y[i] : y[i] + h[i], left : left + gap].mean() < 0.03:
                yield Found(float(left + (gap - 1) / 2), float(middle[i]), gap, float(h[i]), "arrow")


def _commonest(found: list[Found]) -> list[Found]:
    """Those of the commonest size, all given that size. An example in the instructions lines up with no other."""
    if not found:
        return []
    sizes = np.array([(f.width, f.height) for f in found])
    alike = (np.abs(sizes[:, None] - sizes) <= 1.5 + 0.07 * sizes).all(2)
    # Letters are seldom wider than they are tall.
    best = alike[(alike.sum(1) * np.where(sizes[:, 0] > 1.25 * sizes[:, 1], 3, 1)).argmax()]
    width, height = np.median(sizes[best], axis=0).tolist()
    kept = [f for f, chosen in zip(found, best, strict=True) if chosen]
    shape = max(sorted({f.shape for f in kept}), key=[f.shape for f in kept].count)
    lined = [f for f in kept if any(in_line(f, other) for other in kept if other is not f)]
    return [Found(f.x, f.y, width, height, shape) for f in lined or kept[:1]]


def _completed(rings: list[Found], darkness: Array, blank: Array) -> tuple[list[Found], Array]:
    """Add the targets whose outline is broken, or that every page had marked."""
    margin = 2 + int(rings[0].height / 6)
    pattern, clean = (_typical(rings, margin, picture) for picture in (darkness, blank))
    found = list(rings)
    for candidate in _lookalikes(darkness, pattern, rings[0]):
        apart = all(abs(candidate.x - f.x) > f.width or abs(candidate.y - f.y) > f.height for f in found)
        fits = candidate.box(margin).of(blank).shape == clean.shape
        lined = any(in_line(candidate, ring) for ring in rings)
        if apart and fits and lined and not _ends_bar(candidate, darkness):
            found.append(candidate)
    blank = blank.copy()
    for target in found:
        inside = target.box(-int(target.height / 4))
        area = target.box(margin).of(blank)
        if (inside.of(darkness) > 50).mean() > 0.02 + _inner_print(pattern):
            area[:] = clean[: area.shape[0], : area.shape[1]]
    return found, blank


def _ends_bar(spot: Found, darkness: Array) -> bool:
    """Whether this is one end of a long solid bar, such as the arrow that says to turn over. No pen fills so much."""
    middle, reach = spot.box(-int(spot.height / 6)), round(2.5 * spot.width)
    sides = (middle._replace(left=middle.left - reach), middle._replace(right=middle.right + reach))
    return any((side.of(darkness) > 150).mean() > 0.98 for side in sides)


def _typical(rings: list[Found], margin: int, picture: Array) -> Array:
    size = (2 * (int(rings[0].width / 2) + margin) + 1, 2 * (int(rings[0].height / 2) + margin) + 1)
    return np.asarray(
        np.median([cv2.getRectSubPix(picture, size, ring[:2]) for ring in rings], axis=0), np.uint8
    )


def _inner_print(pattern: Array) -> float:
    height, width = pattern.shape
    return float((pattern[height * 2 // 5 : -height * 2 // 5, width // 3 : -width // 3] > 50).mean())


def _lookalikes(darkness: Array, pattern: Array, like: Found) -> Iterator[Found]:
    """Places that match the empty target, or the same target filled in."""
    edge = (pattern > 0.4 * pattern.max()).view(np.uint8)
    filled = cv2.fillConvexPoly(
        np.zeros_like(pattern), cv2.convexHull(np.asarray(cv2.findNonZero(edge))), (255,)
    )
    coarse = cv2.GaussianBlur(halved(darkness), (3, 3), 0)
    for wanted in (pattern, filled):
        scores = cv2.matchTemplate(coarse, cv2.GaussianBlur(halved(wanted), (3, 3), 0), cv2.TM_CCOEFF_NORMED)
        for y, x in np.argwhere((scores > 0.72) & (scores == grown(scores, 4))).tolist():
            left, top = max(2 * x - 2, 0), max(2 * y - 2, 0)
            area = darkness[top : top + len(pattern) + 5, left : left + pattern.shape[1] + 5]
            dx, dy = cv2.minMaxLoc(cv2.matchTemplate(area, wanted, cv2.TM_CCOEFF_NORMED))[3]
            there = area[dy : dy + pattern.shape[0], dx : dx + pattern.shape[1]]
            outlined = (grown(there, 1)[edge > 0] > 0.3 * pattern.max()).mean() > (
                0.7 if wanted is pattern else 0.97
            )
            if there.max() > 40 and outlined:
                yield like._replace(x=left + dx + pattern.shape[1] // 2, y=top + dy + len(pattern) // 2)
