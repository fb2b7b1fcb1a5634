"""Telling apart styles that differ in as little as one digit.

The page is cut into cells, at twice the work resolution. Each cell where two blanks differ is aligned by itself,
since paper slips, and speaks for a style only if the page has that style's very print there.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from tallystick.marks.pixels import Array, grown, inverted, moved, sampled, scaling, vertex
from tallystick.marks.registration import Frame, Scan, Warp

FINE = 2
CELL, CONTEXT, SLACK = 32, 12, 10
"""In fine pixels: a cell, the print round it by which it is aligned, and how far it may be out of place."""
LEAST_GAP = 40
"""Darkness by which two blanks must differ. Between scanned blanks it is `NOISE` times their usual gap."""
NOISE = 2.1
MOST_GAP = 120
"""Darkness by which a page may differ from its blank."""
MOST_CELLS = 5
"""For each rival."""
_MARGIN = CONTEXT + SLACK
_SIDE = CELL + 2 * _MARGIN
_WIDE = np.s_[SLACK:-SLACK, SLACK:-SLACK]
_CORE = np.s_[CONTEXT:-CONTEXT, CONTEXT:-CONTEXT]
_DRIFT = 3e-4 * (np.mgrid[-SLACK : SLACK + 1, -SLACK : SLACK + 1] ** 2).sum(0).astype(np.float32)
"""Keeps a cell from sliding along a ruled line."""

Cell = tuple[int, int]


class _Version(NamedTuple):
    """A cell with its margin, as some members have it, and the least gap from it that is not noise."""

    area: Array
    noise: float


class _Contrast(NamedTuple):
    """Two versions of a cell. `probe` takes a page, less our version, to 0 if it is ours and to 1 if it is theirs."""

    theirs: Array
    probe: Array
    tolerance: float
    weight_for: float
    weight_against: float


class Twins:
    """The blanks of a family, kept as the first one and the cells in which each of the others departs from it."""

    def __init__(self, frame: Frame, blank: Scan, body: Array) -> None:
        self.frame, self.body = frame, body
        size = (FINE * frame.size[0], FINE * frame.size[1])
        self.first = _softened(sampled(blank.grey, scaling(1 / (FINE * frame.scale)), size), blank)
        self.printed = _cells_over(self.first, 128)
        self.versions: dict[Cell, list[_Version]] = {}
        self.members: list[dict[Cell, int]] = [{}]
        self._contrast = lru_cache(20_000)(self._new_contrast)
        self._telling = lru_cache(None)(self._new_telling)

    def add(self, warp: Warp) -> None:
        """`warp` lays the next member's blank over the first."""
        picture = _softened(warp.straightened(self.first.shape[::-1], FINE), warp.scan)

        def gap(cell: Cell) -> float:
            first = _area(self.first, cell)
            return _most((_laid(_area(picture, cell), first) - first[_WIDE])[_CORE])

        # The lower third, since a member may share only half its print with the first.
        sample = sorted(map(gap, self.printed[:: len(self.printed) // 40 + 1])) or [0.0]
        noise = min(max(LEAST_GAP, NOISE * sample[len(sample) // 3]), MOST_GAP)
        member = {
            cell: self._number(cell, _Version(_area(picture, cell).copy(), noise))
            for cell in _cells_over(cv2.absdiff(picture, self.first), noise)
            if gap(cell) > noise
        }
        self.members.append(member)
        self._telling.cache_clear()

    def _number(self, cell: Cell, version: _Version) -> int:
        known = self.versions.setdefault(cell, [_Version(_area(self.first, cell), LEAST_GAP)])
        for number, old in enumerate(known):
            if cv2.norm(old.area, version.area, cv2.NORM_INF) < LEAST_GAP / 2:
                return number
        known.append(version)
        return len(known) - 1

    def leads(self, member: int, warp: Warp) -> Array:
        """By how much the page is this member rather than each other. It is 0 where the two blanks are alike."""
        ours, theirs, unclear = np.zeros((3, len(self.members)))
        telling = self._telling(member)
        for (cell, rivals), area in zip(telling.items(), self._areas(warp, list(telling)), strict=True):
            version = self.members[member].get(cell, 0)
            own = self.versions[cell][version].area
            page = _laid(area, own)[_CORE]
            change = page - own[_WIDE][_CORE]
            for contrast, holders in rivals:
                way = np.vdot(change, contrast.probe)
                if way < 0.35 and _most(change) < contrast.tolerance:
                    ours[holders] += contrast.weight_for
                elif way > 0.65 and _most(page - contrast.theirs) < contrast.tolerance:
                    theirs[holders] += contrast.weight_against
                else:
                    unclear[holders] += contrast.weight_for
        return np.asarray(ours - 2 * theirs - 0.3 * unclear)

    def _new_telling(self, member: int) -> dict[Cell, list[tuple[_Contrast, list[int]]]]:
        """The cells to look at, each with its other versions and the rivals that have them."""
        cells: dict[Cell, dict[int, tuple[_Contrast, list[int]]]] = defaultdict(dict)
        for rival, other in enumerate(self.members):
            for cell, contrast in self._clearest(self.members[member], other):
                cells[cell].setdefault(other.get(cell, 0), (contrast, []))[1].append(rival)
        return {cell: list(versions.values()) for cell, versions in cells.items()}

    def _clearest(self, own: dict[Cell, int], other: dict[Cell, int]) -> list[tuple[Cell, _Contrast]]:
        def gap(cell: Cell) -> float:
            ours, theirs = (
                self.versions[cell][each.get(cell, 0)].area[_WIDE][_CORE] for each in (own, other)
            )
            return cv2.norm(ours, theirs, cv2.NORM_INF)

        cells = [cell for cell in sorted(own.keys() | other.keys()) if own.get(cell) != other.get(cell)]
        cells.sort(key=gap, reverse=True)
        contrasts = ((cell, self._contrast(cell, own.get(cell, 0), other.get(cell, 0))) for cell in cells)
        found = islice(((cell, contrast) for cell, contrast in contrasts if contrast), 60)
        return sorted(found, key=lambda each: -min(each[1].weight_for, each[1].weight_against))[:MOST_CELLS]

    def _new_contrast(self, cell: Cell, our_number: int, their_number: int) -> _Contrast | None:
        own, other = self.versions[cell][our_number], self.versions[cell][their_number]
        ours, theirs, noise = own.area[_WIDE], _laid(other.area, own.area), max(own.noise, other.noise)
        gap = ((theirs - ours) * ~(_specks(ours) | _specks(theirs)))[_CORE]
        if (peak := _most(gap)) <= noise:
            return None
        weight = min(np.maximum(np.abs(gap) - noise, 0).sum(), 1000) * (3 if self._in_body(cell) else 1)
        # To lack ink says little, as the other blank may have had dust, a stamp or handwriting there.
        weights = [weight if own_ink > 0.4 * peak else 2 * weight**0.5 for own_ink in (-gap.min(), gap.max())]
        gap *= np.abs(gap) > 0.5 * peak
        return _Contrast(theirs[_CORE].copy(), gap / np.vdot(gap, gap), min(0.8 * peak, MOST_GAP), *weights)

    def _in_body(self, cell: Cell) -> bool:
        return bool(self.body[(cell[1] + _SIDE // 2) // FINE, (cell[0] + _SIDE // 2) // FINE])

    def _areas(self, warp: Warp, cells: list[Cell]) -> Iterator[Array]:
        centres = moved(np.reshape(cells, (-1, 2)) + _SIDE / 2, scaling(1 / FINE))
        matrices = warp.around(centres, self.frame.weights(centres)) @ scaling(1 / (FINE * self.frame.scale))
        for cell, matrix in zip(cells, matrices, strict=True):
            matrix[:2, 2] += matrix[:2, :2] @ cell
            yield _softened(sampled(warp.scan.grey, matrix, (_SIDE, _SIDE)), warp.scan)


def _area(picture: Array, cell: Cell) -> Array:
    return picture[cell[1] : cell[1] + _SIDE, cell[0] : cell[0] + _SIDE]


def _cells_over(picture: Array, level: float) -> list[Cell]:
    rows, columns = ((side - 2 * _MARGIN) // CELL for side in picture.shape)
    bands = picture[_MARGIN:, _MARGIN:][: rows * CELL, : columns * CELL].reshape(rows, CELL, -1).max(1)
    return [(x, y) for y, x in (CELL * np.argwhere(bands.reshape(rows, -1, CELL).max(2) > level)).tolist()]


def _specks(picture: Array) -> Array:
    """Dust: ink that stands alone and is smaller than any digit."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((picture > 70).view(np.uint8))
    return grown((stats[:, 2:4].max(1) < 8)[labels], 1) & (picture > 10)


def _most(gaps: Array) -> float:
    return cv2.norm(gaps, cv2.NORM_INF)


def _softened(grey: Array, scan: Scan) -> Array:
    """Darkness, blurred so that a scanner's sharpness and threshold matter little."""
    return cv2.GaussianBlur(inverted(grey, scan.ink, scan.paper), (5, 5), 1)


def _laid(area: Array, over: Array) -> Array:
    """The cell in `area` and its context, moved and darkened to agree with `over` if they share any print."""
    pattern = over[_WIDE]
    paper, ink, _, _ = cv2.minMaxLoc(pattern)
    if ink - paper > 60:
        scores = cv2.matchTemplate(area, pattern, cv2.TM_CCOEFF_NORMED) - _DRIFT
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if best > 0.6:
            middle = (len(pattern) - 1) / 2
            centre = (middle + _peak(scores[y], x), middle + _peak(scores[:, x], y))
            found = cv2.getRectSubPix(area, pattern.shape, centre, patchType=cv2.CV_32F)
            found -= found.min()
            common = (cv2.min(found, pattern - np.float32(paper)) > 30).view(np.uint8)
            gain = (cv2.mean(pattern, common)[0] - paper) / max(cv2.mean(found, common)[0], 1)
            return np.asarray(found * min(max(gain, 0.6), 1.7) + paper)
    return area[_WIDE].astype(np.float32)


def _peak(scores: Array, at: int) -> float:
    return at + vertex(*scores[at - 1 : at + 2].tolist()) if 0 < at < len(scores) - 1 else at
