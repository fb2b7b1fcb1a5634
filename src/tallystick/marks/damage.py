"""What the paper and the scanner do to a target: streaks, folds, tears and holes."""

import cv2
import numpy as np

from tallystick.marks import tiles
from tallystick.marks.features import FAINT
from tallystick.marks.pixels import Array, grown, inverted, over, sampled, share
from tallystick.marks.registration import Scan
from tallystick.marks.tiles import CONTEXT, INKED, TILE, Printed, middle

PAPER_MISSING = "paper is missing, hidden or blotted here"
OUTLINE_MISSING = "the printed target is not there"
RULED_THROUGH = "a long line runs through the target"
STREAK = "a scanner streak crosses the target"
WIDE_STREAK = "a scanner streak hides the target"
NOT_BLANK = "the template is not blank here"
_SLACKS = ((1, np.ones((5, 1), np.uint8)), (0, np.ones((1, 3), np.uint8)))
_BAND = np.array([least + least // 2 if least < 100 else 0 for least in range(256)], np.uint8)
"""A band's darkness, by the least that is found along it."""


def shadows(darkness: Array, printed: Printed) -> tuple[Array, Array]:
    """Faint bands that run right across, and right down, the context: folds and streaks, but no voter's mark.

    The first is a column, with each row's darkness, and the second a row.
    """
    across, down = (
        _BAND.take((cv2.dilate(darkness, slack) | printed.wide_occupied).min(axis, keepdims=True))
        for axis, slack in _SLACKS
    )
    return across, down


def streak_over(scan: Scan, matrix: Array, printed: Printed) -> Array | None:
    """The darkness, over the context, of any line that runs the length of the scan and crosses the target."""
    centre = (matrix @ (CONTEXT[0] / 2, CONTEXT[1] / 2, 1))[0]
    reach = 0.6 * TILE[0] * np.hypot(*matrix[0, :2])
    left = max(int(centre - reach), 0)
    columns = scan.grey[:: len(scan.grey) // 48, left : max(int(centre + reach), 0)]
    if columns.shape[1] < 3:
        return None
    rank = int(0.8 * len(columns))
    # NumPy sorts wider integers several at a time, but bytes one by one.
    lightest = np.sort(columns.T.astype(np.int32, order="C"))[None, :, rank].astype(np.uint8)
    profile = inverted(lightest, scan.ink, max(float(lightest.max()), scan.ink + 1))
    if profile.max() < 200 * FAINT:
        return None
    along = np.array([matrix[0] - (0, 0, left), [0, 0, 0]])
    streak = sampled(cv2.convertScaleAbs(grown(profile, 1), alpha=1.6), along, CONTEXT, 0)
    return streak if middle(streak)[printed.near].max(initial=0) > 320 * FAINT else None


def without_streak(darkness: Array, streak: Array, printed: Printed) -> Array:
    """Ink on both sides of a streak is taken to go on under it."""
    cleared = np.where(printed.wide_hidden, darkness, cv2.subtract(darkness, streak))
    bridged = cv2.morphologyEx(cleared * ~printed.wide_hidden, cv2.MORPH_CLOSE, np.ones((1, 13), np.uint8))
    return np.asarray(np.where(streak > 0, np.maximum(cleared, np.minimum(darkness, bridged)), cleared))


def obstacle_on(darkness: Array, printed: Printed) -> str:
    """Why the ink in this context may be no voter's mark, or nothing."""
    ink = tiles.added_ink(darkness, printed)
    solid = cv2.threshold(cv2.subtract(darkness, printed.wide_shade), 170, 1, cv2.THRESH_BINARY)[1]
    if cv2.countNonZero(solid) > 1200:
        # A blot thicker than any fill: the scanner's backing, seen past a tear or through a hole.
        depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
        if depth.max() > 26 and middle(depth)[printed.inside].max(initial=0) > 3:
            return PAPER_MISSING
    seen = over(ink, INKED)
    if np.count_nonzero(seen) - np.count_nonzero(middle(seen)) < 6:
        return ""
    for axis, band in ((1, (TILE[0] - 20, CONTEXT[1])), (0, (CONTEXT[0], TILE[1] - 22))):
        crossed = np.asarray(middle(seen, band).any(axis))
        if share(crossed) > 0.8:
            visible = middle(printed.wide_hidden, band).mean(axis) < 0.3
            if visible[:8].any() and visible[-8:].any() and share(crossed[visible]) > 0.97:
                return RULED_THROUGH
    return ""
