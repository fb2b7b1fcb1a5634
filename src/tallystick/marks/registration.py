"""Laying a scan over a template: one affine map for the page, then local corrections for stretched paper."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tallystick.marks.pixels import (
    Array,
    correlation,
    evenly_lit,
    halved,
    inverted,
    levels,
    moved,
    resized,
    sampled,
    scaling,
)

WORK_WIDTH = 720
COARSE_WIDTH = 320
WINDOW = 17
GRID_STEP = 40
REACH = 55.0
"""Work pixels over which an anchor's weight in the local fit falls to an eighth."""
FEWEST_ANCHORS = 12
_PATCH = np.mgrid[-8:9:2, -8:9:2].reshape(2, -1).astype(np.float32)


class Scan:
    """A page at the sizes that registration needs. `small` is darkness at about 100 dpi."""

    def __init__(self, grey: Array) -> None:
        self.grey = grey
        self.ink, self.paper = levels(grey)
        small, self.scale = grey, 1.0
        while min(small.shape) >= 1.5 * WORK_WIDTH:
            small, self.scale = halved(small), self.scale / 2
        self.small = inverted(evenly_lit(small, self.paper), self.ink, self.paper)
        self.coarse_scale = COARSE_WIDTH / min(small.shape)
        self.coarse = resized(self.small, self.coarse_scale)

    @cached_property
    def signature(self) -> Array:
        """The low spatial frequencies, which neither a shift nor a half turn changes."""
        thumbnail = cv2.resize(halved(halved(self.coarse)), (64, 64)).astype(np.float32)
        spectrum = np.sqrt(np.abs(np.fft.rfft2(thumbnail[3:-3, 3:-3]))).ravel()
        spectrum -= spectrum.mean()
        return np.asarray(spectrum / (np.linalg.norm(spectrum) + 1e-9))

    def keypoints(self, count: int, octaves: int) -> tuple[Array, Array]:
        """ORB features: their places in `small`, and their descriptors."""
        orb = cv2.ORB.create(count, 1.2, octaves, edgeThreshold=16, fastThreshold=40)
        points, descriptors = orb.detectAndCompute(self.coarse, None)
        places = np.array([point.pt for point in points]).reshape(-1, 2)
        return moved(places, scaling(1 / self.coarse_scale)), descriptors

    @cached_property
    def features(self) -> tuple[Array, Array]:
        return self.keypoints(900, 3)


class Frame:
    """A template prepared for registration. `work` is its darkness, `scale` times its own size."""

    def __init__(self, blank: Scan) -> None:
        self.scale = WORK_WIDTH / min(blank.grey.shape)
        self.work = resized(blank.small, self.scale / blank.scale)
        self.size = (self.work.shape[1], self.work.shape[0])
        self.signature = blank.signature
        places, self.descriptors = blank.features
        self.places = moved(places, scaling(self.scale / blank.scale))

    @cached_property
    def soft(self) -> Array:
        return cv2.GaussianBlur(self.work, (3, 3), 0)

    @cached_property
    def rough(self) -> Array:
        return halved(halved(self.soft))

    @cached_property
    def anchors(self) -> Array:
        """Corners of the print, spread over the page."""
        inside = np.zeros_like(self.work[::2, ::2])
        inside[4:-4, 4:-4] = 1
        corners = cv2.goodFeaturesToTrack(cv2.pyrDown(self.work), 240, 0.02, 17, mask=inside, blockSize=5)
        return np.zeros((0, 2), np.float32) if corners is None else 2 * corners.reshape(-1, 2)

    @cached_property
    def patches(self) -> Array:
        return _patches(self.soft, self.anchors)

    @cached_property
    def neighbours(self) -> Array:
        """Each anchor's weights on the others."""
        weights = self.weights(self.anchors)
        np.fill_diagonal(weights, 0)
        return weights

    @cached_property
    def grid(self) -> tuple[Array, Array]:
        """Points that cover the page, placed as `cv2.resize` expects, and their weights."""
        x, y = ((np.arange(-1, -(-side // GRID_STEP) + 1) + 0.5) * GRID_STEP - 0.5 for side in self.size)
        points = np.stack(np.meshgrid(x, y), -1)
        return points, self.weights(points.reshape(-1, 2))

    def weights(self, points: Array) -> Array:
        distance = np.subtract.outer(points[:, 0], self.anchors[:, 0]) ** 2
        distance += np.subtract.outer(points[:, 1], self.anchors[:, 1]) ** 2
        nearness = 1 / (1 + distance / REACH**2)
        return np.asarray(nearness * nearness * nearness, np.float64)


@dataclass(frozen=True)
class Warp:
    """Takes the frame's work pixels to the scan's `small` ones: a smooth shift, and then `matrix`.

    `levelled` is the scan's darkness laid over the frame by `matrix` alone. `octaves` tells how widely each
    anchor was sought.
    """

    frame: Frame
    scan: Scan
    matrix: Array
    shifts: Array
    matched: Array
    levelled: Array
    octaves: int

    @cached_property
    def share(self) -> float:
        return float(self.matched.mean())

    def printed(self) -> Array:
        """For each anchor, whether the page has any print there, be it the template's or not."""
        return np.asarray(np.ptp(_patches(self.work, self.frame.anchors), axis=1) > 40)

    def at(self, points: Array, weights: Array) -> Array:
        return moved(
            points + _smoothed(self.frame.anchors, self.shifts, self.matched, points, weights), self.matrix
        )

    def around(self, points: Array, weights: Array) -> Array:
        """For each point in work pixels, the matrix from the template's own pixels near it to the scan's own."""
        to_scan = scaling(1 / self.scan.scale)
        matrices = np.tile(to_scan @ self.matrix @ scaling(self.frame.scale), (len(points), 1, 1))
        matrices[:, :2, 2] += (self.at(points, weights) - moved(points, self.matrix)) / self.scan.scale
        return matrices

    @cached_property
    def field(self) -> Array:
        points, weights = self.frame.grid
        return self.at(points.reshape(-1, 2), weights).reshape(points.shape).astype(np.float32)

    @cached_property
    def work(self) -> Array:
        """The scan's darkness, laid over the frame's `work` to the nearest pixel, by moving whole blocks."""
        places = moved(self.field[1:-1, 1:-1], np.linalg.inv(self.matrix)) + (GRID_STEP + 2) / 2
        padded = cv2.copyMakeBorder(self.levelled, *(GRID_STEP,) * 4, cv2.BORDER_CONSTANT)
        height, width = padded.shape
        starts = places.clip(0, (width - GRID_STEP, height - GRID_STEP)).astype(np.intp) @ (1, width)
        # A row of a block is copied fastest as one item, and one such item starts at every pixel.
        runs: Array = np.ndarray(padded.size - GRID_STEP + 1, f"V{GRID_STEP}", padded, strides=(1,))
        rows = runs[starts[:, None] + width * np.arange(GRID_STEP)[:, None]]
        picture = rows.view(np.uint8).reshape(len(starts) * GRID_STEP, -1)
        return np.ascontiguousarray(picture[: self.frame.size[1], : self.frame.size[0]])

    def straightened(self, size: tuple[int, int], scale: float) -> Array:
        """The scan in grey, laid over the frame's `work` enlarged by `scale`, whose (width, height) is `size`."""
        field = moved(self.field, scaling(1 / self.scan.scale)).astype(np.float32)
        return _remapped(self.scan.grey, field, GRID_STEP * scale, size, int(self.scan.paper))

    def exact_work(self) -> Array:
        """`work` to a fraction of a pixel, for comparing one page with another."""
        return _remapped(self.scan.small, self.field, GRID_STEP, self.frame.size, 0)


def register_roughly(frame: Frame, scan: Scan) -> Warp | None:
    """The quick way, for a page fed nearly straight either way up and scanned to the template's edges."""
    height, width = scan.coarse.shape
    size = (frame.rough.shape[1], frame.rough.shape[0])
    if abs(height / width * size[0] / size[1] - 1) > 0.06 or len(frame.anchors) < FEWEST_ANCHORS:
        return None
    upright = scaling(width / size[0])
    turned = np.array([[-1, 0, width - 1], [0, -1, height - 1], [0, 0, 1]]) @ upright
    template = halved(frame.rough).astype(np.float32)
    page = halved(sampled(scan.coarse, upright, size, 0)).astype(np.float32)
    ways = [
        (cv2.phaseCorrelate(template, page), upright),
        (cv2.phaseCorrelate(template, page[::-1, ::-1]), turned),
    ]
    ((dx, dy), _), matrix = max(ways, key=lambda way: way[0][1])
    matrix = matrix @ np.array([[1, 0, 2 * dx], [0, 1, 2 * dy], [0, 0, 1]])
    points = moved(frame.anchors[::3], scaling(0.25)).astype(np.float32)
    found = _tracked(frame.rough, sampled(scan.coarse, matrix, size, 0), points, points, 2)
    fit = _affine(points, found, 1.0)
    if fit is None:
        return None
    return refined(frame, scan, scaling(1 / scan.coarse_scale) @ matrix @ fit @ scaling(0.25), 0)


def register(frame: Frame, scan: Scan) -> Warp | None:
    """The thorough way, for any rotation, margins and stretch. None if the page looks nothing like the frame."""
    places, descriptors = scan.features
    if min(len(places), len(frame.places), len(frame.anchors)) < FEWEST_ANCHORS:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(frame.descriptors, descriptors)
    ours, theirs = [pair.queryIdx for pair in pairs], [pair.trainIdx for pair in pairs]
    matrix = _affine(frame.places[ours], places[theirs], 6.0)
    return None if matrix is None else refined(frame, scan, matrix, 2)


def _affine(points: Array, found: Array, tolerance: float) -> Array | None:
    if len(points) < FEWEST_ANCHORS:
        return None
    matrix, inliers = cv2.estimateAffine2D(points, found, ransacReprojThreshold=tolerance, maxIters=1500)
    if matrix is None or np.count_nonzero(inliers) < FEWEST_ANCHORS:
        return None
    (a, b, _), (c, d, _) = rows = matrix.tolist()
    # The sum and the difference of the map's greatest and least stretch, whose ratio must be under 1.2.
    total, spread = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
    is_plausible = a * d - b * c >= 0.1 and total + spread < 1.2 * (total - spread)
    return np.array([*rows, [0, 0, 1]]) if is_plausible else None


def refined(frame: Frame, scan: Scan, matrix: Array, octaves: int) -> Warp | None:
    """Track each anchor. Those that are lost start again from where their neighbours went."""
    anchors = frame.anchors
    levelled = sampled(scan.small, matrix, frame.size, 0)
    page = cv2.GaussianBlur(levelled, (3, 3), 0)
    found = _tracked(frame.soft, page, anchors, anchors, octaves)
    matched, expected = np.zeros(len(anchors), bool), anchors
    for attempt in range(5):
        before = matched.sum()
        alike = correlation(frame.patches, _patches(page, found)) > 0.7
        # A distant match may be other print that looks alike, so it is believed only if its neighbours lead to it.
        matched = alike & (np.hypot(*(found - expected).T) < 5)
        for tolerance in (3.0, 1.5):
            if matched.sum() < FEWEST_ANCHORS:
                return None
            expected = anchors + _smoothed(anchors, found - anchors, matched, anchors, frame.neighbours)
            matched = alike & (np.hypot(*(found - expected).T) < tolerance)
        if matched.mean() > 0.93 or matched.sum() <= before + 1 or attempt == 4:
            break
        found[~matched] = _tracked(frame.soft, page, anchors[~matched], expected[~matched], 0)
    return (
        Warp(frame, scan, matrix, found - anchors, matched, levelled, octaves)
        if matched.sum() >= FEWEST_ANCHORS
        else None
    )


def _tracked(template: Array, page: Array, points: Array, guesses: Array, octaves: int) -> Array:
    found, _, _ = cv2.calcOpticalFlowPyrLK(
        template,
        page,
        points,
        guesses.astype(np.float32),
        winSize=(WINDOW - 1, WINDOW - 1),
        maxLevel=octaves,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
        # The second flag spares OpenCV a last pass over each window, for an error that is not used.
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
    )
    return np.asarray(found).reshape(-1, 2)


def _patches(picture: Array, centres: Array) -> Array:
    x, y = centres[:, :1] + _PATCH[1], centres[:, 1:] + _PATCH[0]
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR).astype(np.float32)


def _smoothed(anchors: Array, shifts: Array, matched: Array, points: Array, weights: Array) -> Array:
    """The shift at each point, by locally weighted linear regression with a ridge on the slopes."""
    x, y, u, v = np.column_stack([anchors, shifts]).astype(np.float64).T
    terms = np.array([np.ones_like(x), x, y, u, v, x * x, x * y, y * y, x * u, y * u, x * v, y * v]) * matched
    sums = terms @ weights.T
    _, x, y, u, v, xx, xy, yy, xu, yu, xv, yv = sums / sums[0]
    ridge = (REACH / 3) ** 2
    xx, xy, yy = xx - x * x + ridge, xy - x * y, yy - y * y + ridge
    dx, dy = points[:, 0] - x, points[:, 1] - y
    along_x, along_y = np.array([yy * dx - xy * dy, xx * dy - xy * dx]) / (xx * yy - xy * xy)
    return np.column_stack(
        [
            u + along_x * (xu - x * u) + along_y * (yu - y * u),
            v + along_x * (xv - x * v) + along_y * (yv - y * v),
        ]
    )


def _remapped(picture: Array, field: Array, step: float, size: tuple[int, int], outside: int) -> Array:
    page = np.s_[round(step) : round(step) + size[1], round(step) : round(step) + size[0]]
    x, y = (cv2.resize(field[..., axis], None, fx=step, fy=step)[page] for axis in (0, 1))
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderValue=(outside,))
