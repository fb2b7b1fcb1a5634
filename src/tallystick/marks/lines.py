"""Where a line on a target ends. A voter's stroke stops near it; a fold, a streak or a tear runs on."""

import cv2
import numpy as np

from tallystick.marks.features import FAINT
from tallystick.marks.pixels import Array, grown, over, sampled, scaling, share
from tallystick.marks.registration import Frame, Scan
from tallystick.marks.tiles import CONTEXT, INKED, Printed, added_ink, darkness_of

NEAR, FAR, FARTHEST = 38, 70, 130
"""Tile pixels from the ink's centre. A voter's stroke seldom passes `FAR`, which is about 9 mm."""
LEAST_ELONGATION = 2.2
_ALONG = np.arange(-FARTHEST, FARTHEST)


def ends_outside(darkness: Array, printed: Printed) -> int:
    """On how many sides the line leaves its context."""
    ink = over(added_ink(darkness, printed), FAINT)
    strip, size = _strip(ink & printed.wide_near, 13)[0], (len(_ALONG), 13)
    shown, bare = (
        sampled(flags.view(np.uint8) * 255, strip, size, 0) > 127 for flags in (ink, ~printed.wide_hidden)
    )
    inked, visible = np.asarray(shown.any(0)), bare[3:-3].all(0)
    sides = (visible & (way * _ALONG > NEAR) for way in (1, -1))
    return sum(not side.any() or share(inked[side]) > 0.3 for side in sides)


def runs_on(darkness: Array, printed: Printed, scan: Scan, matrix: Array, frame: Frame) -> bool:
    """Whether the ink is a line that goes on far past its context. `matrix` takes the template to the scan."""
    strip, elongation = _strip(over(added_ink(darkness, printed), FAINT) & printed.wide_near, 31)
    if elongation < LEAST_ELONGATION and printed.shape != "arrow":
        return False
    strip, size = printed.placing @ strip, (len(_ALONG), 31)
    grey = sampled(scan.grey, matrix @ strip, size, 0)
    blank = grown(sampled(frame.work, scaling(frame.scale) @ strip, size, 255), 3)
    paper = max(float(np.percentile(grey, 90)), 0.8 * scan.paper)
    ink = over(cv2.subtract(darkness_of(grey, paper, scan.ink), blank), INKED)
    # Where the whole breadth is dark, the strip has left the page.
    inked, visible = np.asarray(ink.any(0)), ~over(blank[8:-8], 0.3).any(0) & ~ink.all(0)
    for way in (1, -1):
        beyond = visible & (way * _ALONG > NEAR)
        if np.count_nonzero(beyond & (way * _ALONG > FAR)) >= 8 and share(inked[beyond]) > 0.8:
            return True
    return False


def _strip(ink: Array, breadth: int) -> tuple[Array, float]:
    """The matrix from a strip that has the ink level along its middle to the context, and the ink's elongation."""
    moments = cv2.moments(ink.view(np.uint8))
    if not (area := moments["m00"]):
        return np.array([[1, 0, CONTEXT[0] / 2], [0, 1, CONTEXT[1] / 2], [0, 0, 1]]), 0
    total, skew = (
        moments["mu20"] + moments["mu02"],
        complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]),
    )
    dx, dy = np.cos(np.angle(skew) / 2), np.sin(np.angle(skew) / 2)
    turned = np.array([[dx, -dy, moments["m10"] / area], [dy, dx, moments["m01"] / area], [0, 0, 1]])
    centred = np.array([[1, 0, -FARTHEST], [0, 1, -(breadth // 2)], [0, 0, 1]])
    return turned @ centred, ((total + abs(skew)) / (total - abs(skew) + area)) ** 0.5
