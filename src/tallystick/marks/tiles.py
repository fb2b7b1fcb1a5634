"""A target's tile, and the ink on it that the printer did not put there.

Every target is resampled to one size, so that one model serves every ballot and resolution.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from tallystick.marks.layouts import Target
from tallystick.marks.pixels import Array, encoded, grown, inverted, sampled, share, square, vertex
from tallystick.marks.registration import Scan

TARGET = (40, 26)
TILE = (72, 56)
CONTEXT = (104, 120)
"""Widths and heights, in tile pixels."""
INKED = 0.22
"""The darkness from which a pixel counts as ink."""
SEARCH = 5


@cache
def region(shape: str, margin: int = 0) -> Array:
    """The inside of a target, with `margin` pixels more on every side."""
    y, x = np.mgrid[: TILE[1], : TILE[0]]
    x, y = (
        (x - (TILE[0] - 1) / 2) / (TARGET[0] / 2 + margin),
        (y - (TILE[1] - 1) / 2) / (TARGET[1] / 2 + margin),
    )
    power = 2.4 if shape == "oval" else 12
    return np.asarray(np.abs(x) ** power + np.abs(y) ** power <= 1)


def middle(picture: Array, size: tuple[int, int] = TILE, dx: int = 0, dy: int = 0) -> Array:
    top, left = (picture.shape[0] - size[1]) // 2 + dy, (picture.shape[1] - size[0]) // 2 + dx
    return picture[top : top + size[1], left : left + size[0]]


def placing(target: Target, size: tuple[int, int]) -> Array:
    """The matrix from the pixels of a tile of this size, centred on the target, to the template's."""
    sx, sy = target.width / TARGET[0], target.height / TARGET[1]
    left, top = target.x - sx * (size[0] - 1) / 2, target.y - sy * (size[1] - 1) / 2
    return np.array([[sx, 0, left], [0, sy, top], [0, 0, 1]])


@dataclass(frozen=True)
class Printed:
    """An unmarked target. `context` is its darkness, as bytes."""

    context: Array
    shape: str
    placing: Array

    @cached_property
    def picture(self) -> bytes:
        return encoded(self.context)

    @cached_property
    def darkness(self) -> Array:
        return np.ascontiguousarray(middle(self.context))

    @cached_property
    def wide_shade(self) -> Array:
        """Tinted backgrounds."""
        return grown(cv2.morphologyEx(self.context, cv2.MORPH_OPEN, square(9)), 2)

    @cached_property
    def wide_hidden(self) -> Array:
        """Where a voter's ink cannot be told from the print, allowing for bolder printing."""
        lines = cv2.morphologyEx(self.context, cv2.MORPH_TOPHAT, square(9)) > 45
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
        return np.asarray(cv2.dilate((lines | (self.wide_shade > 150)).view(np.uint8), disc) > 0)

    @cached_property
    def wide_occupied(self) -> Array:
        """255 on print and on the target, and 0 where only bare paper should be."""
        occupied = self.wide_hidden.copy()
        middle(occupied)[region(self.shape, 2)] = True
        return occupied.astype(np.uint8) * 255

    @cached_property
    def hidden(self) -> Array:
        return np.ascontiguousarray(middle(self.wide_hidden))

    @cached_property
    def off_print(self) -> Array:
        """Where nothing is `hidden` within a pixel."""
        return ~grown(self.hidden, 1)

    @cached_property
    def shade(self) -> Array:
        return np.ascontiguousarray(middle(self.wide_shade))

    @cached_property
    def inside(self) -> Array:
        return np.asarray(region(self.shape, -2) & ~self.hidden)

    @cached_property
    def is_covered(self) -> bool:
        """Whether too little of the target is bare for a mark to show."""
        return bool(self.inside.sum() < 0.2 * region(self.shape, -2).sum())

    @cached_property
    def near(self) -> Array:
        return np.asarray(region(self.shape, 5) & ~self.hidden)

    @cached_property
    def wide_near(self) -> Array:
        near = np.zeros_like(self.wide_hidden)
        middle(near)[:] = region(self.shape, 12)
        return near

    @cached_property
    def floor(self) -> Array:
        """The `shade` where it is `near`, and elsewhere a darkness that no ink exceeds."""
        return np.where(self.near, self.shade, np.uint8(255))

    @cached_property
    def paper(self) -> Array:
        """A sample of the places, in the flattened tile, where bare paper should be."""
        bare = np.flatnonzero(~self.hidden & ~region(self.shape))
        return bare[::5] if len(bare) > 50 else np.arange(self.hidden.size)

    @cached_property
    def outline(self) -> Array:
        """The places of the target's own print."""
        own = self.darkness * region(self.shape, 8 if self.shape == "arrow" else 2)
        return np.flatnonzero(own > max(0.6 * own.max(), 20))

    @cached_property
    def faintest_outline(self) -> Array:
        return np.asarray(self.darkness.take(self.outline) // 4)


def printed_target(blank: Scan, target: Target) -> Printed:
    matrix = placing(target, CONTEXT)
    grey = sampled(blank.grey, matrix, CONTEXT)
    return Printed(inverted(grey, blank.ink, blank.paper), target.shape, matrix)


def paper_level(grey: Array, printed: Printed) -> float:
    """The grey of the paper round the target, which shadows and stains lower."""
    sample = grey.take(printed.paper)
    rank = int(0.75 * len(sample))
    sample.partition(rank)
    return max(float(sample[rank]), 1.0)


def darkness_of(grey: Array, paper: float, ink: float) -> Array:
    return inverted(grey, min(ink, 0.4 * paper), paper)


def added_ink(darkness: Array, printed: Printed) -> Array:
    """The darkness, as bytes, that is not print. `darkness` is a tile or a whole context."""
    wide = darkness.shape == printed.context.shape
    shade, hidden = (printed.wide_shade, printed.wide_hidden) if wide else (printed.shade, printed.hidden)
    return np.asarray(cv2.subtract(darkness, shade) * ~hidden)


def is_mostly_bare(inked: Array, printed: Printed) -> bool:
    """Whether less than half of the target's inside is `inked`, which flags a tile or a whole context."""
    return bool(np.count_nonzero(middle(inked) & printed.inside) < 0.5 * np.count_nonzero(printed.inside))


def outline_gone(darkness: Array, printed: Printed) -> float:
    """The share of the target's own print that the tile lacks."""
    gone = grown(darkness, 2).take(printed.outline) < printed.faintest_outline
    return share(gone) if len(gone) else 0.0


def with_outline(darkness: Array, printed: Printed) -> Array:
    """The context as it would be if the scanner had not dropped the target's own print."""
    restored = darkness.copy()
    np.maximum(middle(restored), printed.darkness * region(printed.shape, 3), out=middle(restored))
    return restored


def offset(darkness: Array, printed: Printed) -> tuple[float, float, float]:
    """How far right and down the target lies from the middle of the context, and how well it matches there."""
    window = middle(darkness, (TILE[0] + 2 * SEARCH, TILE[1] + 2 * SEARCH))
    scores = cv2.matchTemplate(window, printed.darkness, cv2.TM_CCOEFF_NORMED)
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    if not (0 < x < 2 * SEARCH and 0 < y < 2 * SEARCH):
        return x - SEARCH, y - SEARCH, 0.0
    return (
        x - SEARCH + vertex(*scores[y, x - 1 : x + 2]),
        y - SEARCH + vertex(*scores[y - 1 : y + 2, x]),
        score,
    )
