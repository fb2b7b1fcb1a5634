"""The features that tell damage from a pen's ink, even in a 1-bit scan. Lengths are in tile pixels."""

import math

import cv2
import numpy as np

from tallystick.marks.pixels import Array, grown, moments, square
from tallystick.marks.tiles import Printed, outline_gone, region

FLAWS = (
    *("in_lump", "lump_fills_target", "lump_beyond_target", "lump_texture", "print_shows", "out_of_round"),
    *("raggedness", "lump_raggedness", "waviness", "specks", "outline_gone"),
)
_WIDEST_LINE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
_SMOOTH_EDGE = 0.28
"""The raggedness of a smooth curve, which pixels alone give it."""


def flaws(mark: Array, darkness: Array, printed: Printed, level: int) -> list[float]:
    """The `FLAWS` of the `mark`, in a tile where ink is darker than `level`."""
    dark = (cv2.subtract(darkness, printed.shade) > level).view(np.uint8)
    lump = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _WIDEST_LINE)
    return [
        *_lump(lump, mark, darkness, printed),
        *_edges(dark, lump, mark, printed),
        outline_gone(darkness, printed),
    ]


def _lump(lump: Array, mark: Array, darkness: Array, printed: Printed) -> list[float]:
    """A hole shows one flat lump of the scanner's backing, which pays no heed to the target."""
    solid, within = lump.view(bool), region(printed.shape)
    if not (inked := np.count_nonzero(solid & mark)):
        return [0, 0, 0, 0.2, 0, 1]
    core = cv2.erode(lump, square(5))
    mean, spread = moments(darkness, core)
    on_print = darkness.take(printed.outline[core.take(printed.outline) > 0])
    filled, whole = np.count_nonzero(solid & within), np.count_nonzero(within)
    rim = max(cv2.findContours(lump, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    # A tile is stretched to fit its target, and a punched hole is round on the paper.
    left, top, width, height = cv2.boundingRect(rim)
    aspect = printed.placing[1, 1] / printed.placing[0, 0]
    radii = np.hypot(rim[:, 0] - (left + (width - 1) / 2), (rim[:, 1] - (top + (height - 1) / 2)) * aspect)
    radius, off_radius = moments(radii)
    return [
        inked / np.count_nonzero(mark),
        filled / whole,
        math.sqrt((cv2.countNonZero(lump) - filled) / whole),
        spread / (mean + 1),
        (float(on_print.sum()) - mean * len(on_print)) / (len(on_print) + 5) / 255,
        math.log(0.02 + off_radius / (radius + 1)),
    ]


def _edges(dark: Array, lump: Array, mark: Array, printed: Printed) -> list[float]:
    """A pen leaves smooth lines, and no specks."""
    edges = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    specks = sum(not printed.hidden[edge[0, 0, 1], edge[0, 0, 0]] for edge in edges if len(edge) < 12)
    points = np.concatenate([np.zeros((1, 1, 2), np.int32), *edges])[:, 0]
    places = points[:, 1] * mark.shape[1] + points[:, 0]
    own = (mark & printed.off_print).take(places)
    by_lump = (grown(lump, 2).view(bool) & (mark | printed.hidden)).take(places)
    curve = points.T.astype(np.float32, order="C")
    fine, coarse = (np.sqrt(np.square(curve - cv2.blur(curve, (span, 1))).sum(0)) for span in (7, 13))
    return [
        _steadied(fine[own], 1),
        _steadied(fine[by_lump], 1),
        _steadied(coarse[own], 2),
        math.log1p(specks),
    ]


def _steadied(offsets: Array, most: float) -> float:
    """The mean, which a few points cannot take far from that of a smooth edge."""
    return (float(np.minimum(offsets, most).sum()) + 10 * _SMOOTH_EDGE) / (len(offsets) + 10)
