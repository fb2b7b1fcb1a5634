"""Small operations on pictures. A grey picture has white at 255; darkness runs from 0 (paper) to 1 (ink)."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@cache
def square(size: int) -> Array:
    return np.ones((size, size), np.uint8)


def grown(picture: Array, radius: int) -> Array:
    """The greatest value within `radius` pixels."""
    if picture.dtype == bool:
        return cv2.dilate(picture.view(np.uint8), square(2 * radius + 1)).view(bool)
    return cv2.dilate(picture, square(2 * radius + 1))


def over(darkness: Array, level: float) -> Array:
    """Where these bytes exceed a `level` from 0 to 1. Compared with a float, each would first be converted."""
    return darkness > int(255 * level)


def share(flags: Array) -> float:
    """The mean, at a fraction of its cost."""
    return int(np.count_nonzero(flags)) / flags.size


def moments(values: Array, mask: Array | None = None) -> tuple[float, float]:
    """The mean and the standard deviation, where `mask` is not 0."""
    mean, spread = cv2.meanStdDev(values, mask=None if mask is None else mask.view(np.uint8))
    return float(mean[0, 0]), float(spread[0, 0])


def halved(picture: Array) -> Array:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def resized(picture: Array, scale: float) -> Array:
    """Halving first is several times faster than averaging over fractions of pixels."""
    while scale <= 0.55:
        picture, scale = halved(picture), 2 * scale
    return picture if scale == 1 else cv2.resize(picture, None, fx=scale, fy=scale)


def scaling(scale: float) -> Array:
    """The 3 by 3 matrix that takes a pixel's centre to its place in the resized picture."""
    shift = (scale - 1) / 2
    return np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]])


def moved(points: Array, matrix: Array) -> Array:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def sampled(picture: Array, matrix: Array, size: tuple[int, int], outside: int = 255) -> Array:
    """A picture of (width, height) `size`, whose pixel at p comes from `matrix` times p."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix[:2], size, flags=flags, borderValue=(outside,))


def levels(grey: Array) -> tuple[float, float]:
    """The grey levels of ink and of paper."""
    counts = cv2.calcHist([grey[::9, ::7]], [0], None, [256], [0, 256]).cumsum(dtype=float)
    ink, paper = counts.searchsorted([0.004 * counts[-1], 0.8 * counts[-1]])
    return min(float(ink), 0.5 * float(paper)), max(float(paper), 1.0)


def evenly_lit(grey: Array, paper: float) -> Array:
    """The page without a lamp's fall-off towards one side, which would mislead the tracking of its print."""
    light = grown(np.ascontiguousarray(grey[::16, ::16]), 3)
    # The median is slow, and cannot spread so few dim places over a tenth of the page.
    if share(light < 0.85 * paper) < 0.018:
        return grey
    light = cv2.medianBlur(light, 9)
    if share(light < 0.85 * paper) < 0.1:
        return grey
    light = np.maximum(cv2.blur(light, (5, 5)), np.uint8(0.5 * paper))
    return cv2.divide(grey, cv2.resize(light, grey.shape[::-1]), scale=paper)


def inverted(grey: Array, ink: float, paper: float) -> Array:
    """Darkness as bytes."""
    gain = 255 / (paper - ink)
    return cv2.addWeighted(grey, -gain, grey, 0, gain * paper)


def correlation(a: Array, b: Array) -> Array:
    """Pearson's correlation along the last axis; 0 where either side is flat."""
    a, b = a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True)
    return np.asarray((a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1) + 1e-9))


def vertex(before: float, peak: float, after: float) -> float:
    """How far the top of the parabola through three neighbouring scores lies from the middle one."""
    return float((after - before) / (2 * (2 * peak - before - after) + 1e-9))


def encoded(picture: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()


def decoded(content: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE))
