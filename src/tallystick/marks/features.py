"""The named measurements from which the reader tells a mark's type. Lengths are in tile pixels."""

import math

import cv2
import numpy as np

from tallystick.marks.flaws import FLAWS, flaws
from tallystick.marks.pixels import Array, grown, moments, over, share, square
from tallystick.marks.tiles import INKED, TILE, Printed, added_ink, region

FEATURES = (
    *("covered", "faintly_covered", "firmly_covered", "mean_inside", "spread_inside", "core_covered"),
    *("rim_covered", "far_covered", "ink_darkness", "darkest_ink", "area", "share_inside"),
    *("hull_area", "solidity", "hull_in_target", "length", "breadth", "height", "off_centre", "raised"),
    *("mean_thickness", "most_thickness", "stroke_length", "pieces", "holes", "hole_area"),
    *(
        "bay_1",
        "bay_2",
        "bay_3",
        "bay_4",
        "bay_opens_up",
        "row_crossings",
        "column_crossings",
        "edge_contacts",
    ),
    *("upper_left", "upper_right", "lower_left", "lower_right"),
    *("on_one_line", "on_two_lines", "line_upright", "line_rising", "line_off_centre", "line_angle"),
    *("first_overshoot", "second_overshoot", "second_length"),
    *("haze", "sharpness", "unevenness"),
    *FLAWS,
)
FAINT = 0.12
_ANGLES = np.linspace(0, np.pi, 24, endpoint=False)
_NORMALS = np.array([np.sin(_ANGLES), np.cos(_ANGLES)], np.float32)
_FIRST_BINS = 24 + 48 * np.arange(len(_ANGLES), dtype=np.float32)
_CENTRE = (np.array(TILE, np.float32) - 1) / 2
_NO_BAYS = [0.0] * 5
_NO_LINES = [0.5, 0.8, 0.3, 0.5, 1, 0.1, 0, 0, 30]
"""Typical of a plain fill, which has no strokes to measure."""
_BRIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


def measure(darkness: Array, printed: Printed) -> Array:
    """The `FEATURES` of a tile, in order."""
    ink = added_ink(darkness, printed)
    inside = ink[printed.inside] if np.count_nonzero(printed.inside) else np.zeros(1, np.uint8)
    firm = float(ink[printed.near].max(initial=0))
    level = int(max(FAINT * 255, min(0.4 * firm, 0.35 * 255)))
    mark = _strokes(ink, darkness, printed, level)
    values = np.zeros(len(FEATURES))
    mean, spread = moments(inside)
    shares = [share(over(inside, least)) for least in (INKED, FAINT, 0.6)]
    values[:5] = *shares, mean / 255, spread / 255
    if (area := int(np.count_nonzero(mark))) >= 3:
        is_solid = shares[0] > 0.85 and int(np.count_nonzero(mark & ~region(printed.shape, 6))) < 10
        values[5:] = (
            *_amounts(mark, ink, printed, area),
            *_form(mark, printed, area, is_solid),
            *(_NO_LINES if is_solid else _lines(mark)),
            *_texture(mark, ink, printed),
            *flaws(mark, darkness, printed, level),
        )
    return values


def _strokes(ink: Array, darkness: Array, printed: Printed, level: int) -> Array:
    """The ink that reaches the target, joined up again where it crosses print."""
    seen = (ink > level).view(np.uint8)
    bridges = cv2.morphologyEx(seen, cv2.MORPH_CLOSE, _BRIDGE) | grown(seen, 1)
    joined = seen | (bridges & printed.hidden & (darkness > level))
    # Even a tile that is all ink then has an edge.
    joined[0, 0] = 0
    count, pieces = cv2.connectedComponents(joined)
    kept = np.bincount(pieces[printed.near], minlength=count) >= 3
    kept[0] = False
    return np.asarray(kept.take(pieces))


def _amounts(mark: Array, ink: Array, printed: Printed, area: int) -> list[float]:
    core, within, rim = (region(printed.shape, margin) for margin in (-7, 0, 8))
    in_core, in_target, in_rim = (np.count_nonzero(mark & zone) for zone in (core, within, rim))
    levels = np.sort(ink[mark & ~printed.hidden], kind="stable")
    return [
        in_core / np.count_nonzero(core),
        (in_rim - in_target) / 1000,
        (area - in_rim) / 1000,
        int(levels[len(levels) // 2]) / 255,
        int(levels[len(levels) * 9 // 10]) / 255,
        math.log(area),
        in_target / area,
    ]


def _texture(mark: Array, ink: Array, printed: Printed) -> list[float]:
    """A pen leaves even ink with a sharp edge. A smudge, an erasure or a hole fades into the paper."""
    bare = ~printed.hidden
    mean, spread = (value + 1 for value in moments(ink, mark & bare))
    halo = grown(mark, 5) & ~grown(mark, 1) & bare
    edge = mark & grown(~mark, 1) & printed.off_print
    steps = cv2.subtract(ink, cv2.erode(ink, square(3)))
    haze, step = (cv2.mean(picture, zone.view(np.uint8))[0] for picture, zone in ((ink, halo), (steps, edge)))
    return [haze / mean, step / mean, spread / mean]


def _form(mark: Array, printed: Printed, area: int, is_solid: bool) -> list[float]:
    picture = mark.view(np.uint8)
    contours, links = cv2.findContours(picture, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = links[0, :, 3].tolist()
    outer = [contour for contour, parent in zip(contours, parents, strict=True) if parent < 0]
    holes = [
        cv2.contourArea(contour) for contour, parent in zip(contours, parents, strict=True) if parent >= 0
    ]
    hull = cv2.convexHull(np.concatenate(outer))
    cover = cv2.fillConvexPoly(np.zeros_like(picture), hull, (1,))
    hull_area, within = cv2.countNonZero(cover), region(printed.shape)
    sides = cv2.minAreaRect(hull)[1]
    left, top, width, height = cv2.boundingRect(hull)
    box = np.s_[top : top + height, left : left + width]
    moments = cv2.moments(picture[box])
    in_box = moments["m10"] / area, moments["m01"] / area
    dx, dy = left + in_box[0] - _CENTRE[0], top + in_box[1] - _CENTRE[1]
    depth = cv2.distanceTransform(picture, cv2.DIST_L2, 3)
    thickness = float(depth.sum()) / area
    x, y = left + width // 2, top + height // 2
    quarters = (mark[:y, :x], mark[:y, x:], mark[y:, :x], mark[y:, x:])
    rim = np.concatenate([mark[1], mark[:, -2], mark[-2, ::-1], mark[::-1, 1]])
    return [
        math.log(hull_area),
        area / hull_area,
        np.count_nonzero(cover & within) / np.count_nonzero(within),
        max(sides),
        min(sides),
        height,
        np.hypot(dx, 1.5 * dy),
        -dy,
        thickness,
        float(depth.max()),
        math.log(area / thickness),
        min(len(outer), 5),
        min(sum(hole > 5 for hole in holes), 5),
        math.log1p(sum(holes)),
        *(_NO_BAYS if is_solid else _bays(cv2.subtract(cover[box], grown(picture[box], 1)), *in_box)),
        np.count_nonzero(mark[:, 1:] > mark[:, :-1]) / height,
        np.count_nonzero(mark[1:] > mark[:-1]) / width,
        min(int(np.count_nonzero(rim[1:] > rim[:-1])), 5),
        *(np.count_nonzero(quarter) / area for quarter in quarters),
    ]


def _bays(gaps: Array, x: float, y: float) -> list[float]:
    """The roots of the areas of the four largest gaps in the hull. A cross has four; a check has one, above.

    The last value is how far the largest lies straight above the ink's centre, which is at `x` and `y`.
    """
    if not cv2.countNonZero(gaps):
        return _NO_BAYS
    _, _, stats, centres = cv2.connectedComponentsWithStats(gaps, connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA].tolist()
    bay_x, bay_y = centres[1 + areas.index(max(areas))].tolist()
    largest = sorted([*areas, 0, 0, 0], reverse=True)[:4]
    return [*map(math.sqrt, largest), (y - bay_y) / (math.hypot(bay_x - x, bay_y - y) + 1)]


def _lines(mark: Array) -> list[float]:
    """How two straight strokes explain the ink. Those of a cross both run past their meeting point."""
    points = np.asarray(cv2.findNonZero(mark.view(np.uint8))).reshape(-1, 2)
    points = points[:: len(points) // 200 + 1] - _CENTRE
    offsets = points.astype(np.float32) @ _NORMALS
    bins = (offsets * 0.5 + _FIRST_BINS).astype(np.intp)
    first, at = _fullest_band(bins)
    from_first = offsets[:, first] - at
    on_first = np.abs(from_first) <= 4
    values = [share(on_first), 1, abs(_NORMALS[0, first]), math.sin(2 * _ANGLES[first]), abs(at), 0, 0, 0, 0]
    if np.count_nonzero(~on_first) < 4:
        return values
    second, second_at = _fullest_band(bins.compress(~on_first, axis=0))
    from_second = offsets[:, second] - second_at
    on_second = np.abs(from_second) <= 4
    values[1], values[5] = share(on_first | on_second), abs(math.sin(_ANGLES[first] - _ANGLES[second]))
    values[8] = np.ptp(offsets[:, (second + 12) % 24][on_second])
    if first != second:
        # Each stroke's reach to the nearer side of the other.
        for i, across in ((6, from_second[on_first]), (7, from_first[on_second])):
            values[i] = max(min(across.max(), -across.min(), 16), -4)
    return values


def _fullest_band(bins: Array) -> tuple[int, float]:
    """The direction and offset of the band, 6 pixels wide, that holds most points."""
    counts = np.bincount(bins.ravel(), minlength=48 * len(_ANGLES)).astype(float)
    direction, place = divmod(int(np.correlate(counts, (2.0, 3.0, 2.0)).argmax()) + 1, 48)
    return direction, 2.0 * (place - 24) + 1
