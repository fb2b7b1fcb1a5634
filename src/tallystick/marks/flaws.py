"""The features that tell damage from a pen's ink, even in a 1-bit scan. Lengths are in tile pixels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from tallystick.marks.pixels import Array, square
from tallystick.marks.tiles import Printed, outline_gone, region

FLAWS = (
    *("in_lump", "lump_fills_target", "lump_beyond_target", "lump_texture", "print_shows", "out_of_round"),
    *("raggedness", "lump_raggedness", "corners", "specks", "outline_gone"),
)
_WIDEST_LINE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
_SMOOTH_EDGE = 0.28
"""The raggedness of a smooth curve, which pixels alone give it."""


def flaws(mark: Array, darkness: Array, printed: Printed, level: int) -> list[float]:
    """The `FLAWS` of the `mark`, in a tile where ink is darker than `level`."""
    dark = (cv2.subtract(darkness, printed.shade) > level).view(np.uint8)
    lump = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _WIDEST_LINE)
    edges = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return [
        *_lump(lump, mark, darkness, printed),
        *_edges(edges, lump, mark, printed),
        outline_gone(darkness, printed),
    ]


def _lump(lump: Array, mark: Array, darkness: Array, printed: Printed) -> list[float]:
    """A hole shows one flat lump of the scanner's backing, which pays no heed to the target."""
    solid, within = lump.view(bool), region(printed.shape)
    if not (inked := np.count_nonzero(solid & mark)):
        return [0, 0, 0, 0.2, 0, 1]
    core = cv2.erode(lump, square(5))
    mean, spread = (float(v[0, 0]) for v in cv2.meanStdDev(darkness, mask=core))
    on_print = darkness.take(printed.outline[core.take(printed.outline) > 0])
    filled, whole = np.count_nonzero(solid & within), np.count_nonzero(within)
    rim = max(cv2.findContours(lump, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    # A tile is stretched to fit its target, and a punched hole is round on the paper.
    rim = rim * (1, printed.placing[1, 1] / printed.placing[0, 0])
    radii = np.hypot(*(rim - (rim.min(0) + rim.max(0)) / 2).T)
    return [
        inked / np.count_nonzero(mark),
        filled / whole,
        math.sqrt((cv2.countNonZero(lump) - filled) / whole),
        spread / (mean + 1),
        (float(on_print.sum()) - mean * len(on_print)) / (len(on_print) + 5) / 255,
        math.log(0.02 + radii.std() / (radii.mean() + 1)),
    ]


def _edges(edges: Sequence[Array], lump: Array, mark: Array, printed: Printed) -> list[float]:
    """A pen leaves smooth lines, and no specks."""
    points = np.concatenate([np.zeros((1, 1, 2), np.int32), *edges])[:, 0]
    places = points[:, 1] * mark.shape[1] + points[:, 0]
    own = mark.take(places) & printed.off_print.take(places)
    curve = points.astype(np.float32)
    off = np.minimum(np.hypot(*(curve - cv2.GaussianBlur(curve, (1, 9), 2)).T), 1)
    wide = np.minimum(np.hypot(*(curve - cv2.GaussianBlur(curve, (1, 15), 4)).T), 2)
    by_lump = cv2.dilate(lump, square(5)).take(places) > 0
    by_lump &= (mark | printed.hidden).take(places)
    specks = sum(len(edge) < 12 and not printed.hidden[edge[0, 0, 1], edge[0, 0, 0]] for edge in edges)
    return [_steadied(off[own]), _steadied(off[by_lump]), _steadied(wide[own]), math.log1p(specks)]


def _steadied(offsets: Array) -> float:
    """The mean, which a few points cannot take far from that of a smooth edge."""
    return (float(offsets.sum()) + 10 * _SMOOTH_EDGE) / (len(offsets) + 10)
