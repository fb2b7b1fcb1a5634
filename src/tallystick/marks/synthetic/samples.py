"""Generated tiles with known types: lifelike ones for training, and the grid of NISTIR 8069, section 3.4."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from numpy.random import Generator

from tallystick.marks.kinds import KINDS
from tallystick.marks.layouts import Target
from tallystick.marks.pixels import Array, square
from tallystick.marks.samples import Sample
from tallystick.marks.synthetic.strokes import Stroke, draw_mark, draw_strokes, ring
from tallystick.marks.synthetic.variants import in_one_bit
from tallystick.marks.tiles import CONTEXT, TARGET, TILE, Printed, middle, placing

HALF = np.array(TARGET) / 2
EXAMPLE_SEED = 3


def draw_target(page: Array, target: Target, thickness: float, darkness: float = 1) -> None:
    """Print an oval or a box."""
    edge = ring(0.8 if target.shape == "oval" else 0.05)
    outline = Stroke(edge * (1 - thickness / 2 / HALF), thickness, darkness)
    draw_strokes(page, target, [outline], np.random.default_rng(0))


def lifelike_samples(each: int, seed: int = 0) -> Iterator[Sample]:
    """`each` marks of every type, in varied pens, targets and scanners."""
    rng = np.random.default_rng(seed)
    for number, kind in product(range(each), KINDS):
        taller = rng.uniform(0.8, 1.55) if rng.random() < 0.3 else 1
        target = _centred("box" if rng.random() < 0.25 else "oval", round(taller * CONTEXT[1]))
        blank = _surrounded(target, rng)
        # A printer's lines are often bolder than the template's.
        page = cv2.addWeighted(blank, 1 - (bold := rng.random() ** 2), cv2.erode(blank, square(3)), bold, 0)
        draw_mark(page, target, kind, rng)
        sample = Sample(
            _scanned(page, rng), _printed(blank, target), kind, f"generated {number}", "generated"
        )
        yield (rng.random() < 0.45 and in_one_bit(sample, rng)) or sample


def example(kind: str) -> Array:
    """A clean picture of a type, to show an assessor."""
    target, page = _centred("oval"), np.full(CONTEXT[::-1], 255, np.uint8)
    draw_target(page, target, 1.5)
    draw_mark(page, target, kind, np.random.default_rng(EXAMPLE_SEED))
    return middle(page)


def grid_samples() -> Iterator[Sample]:
    """The paper's parameters, in tile pixels. Its lightest fills are white, or nearly, and are left out."""
    target, rng = _centred("oval"), np.random.default_rng(0)
    blank = np.full(CONTEXT[::-1], 255, np.uint8)
    draw_target(blank, target, 1.5)
    printed = _printed(blank, target)
    for number, (kind, strokes) in enumerate(grid_marks(rng)):
        page = blank.copy()
        draw_strokes(page, target, strokes, rng)
        yield Sample(middle(255 - page), printed, kind, f"grid {number}", "grid")


def grid_marks(rng: Generator) -> Iterator[tuple[str, list[Stroke]]]:
    for kind, strokes in _grid(rng):
        yield kind, [stroke._replace(points=stroke.points / HALF) for stroke in strokes]


def _grid(rng: Generator) -> Iterator[tuple[str, list[Stroke]]]:
    for shift, stretch, width in product(range(-10, 11, 2), range(6), range(2, 6)):
        arms = [
            np.array([[shift - 12 * way, -11 - stretch], [shift + 12 * way, 11 + stretch]]) for way in (1, -1)
        ]
        yield "cross", [Stroke(arm, width, 1) for arm in arms]
    for shift, stretch, width in product(range(-10, 9, 2), range(0, 7, 2), range(2, 6)):
        points = np.array([[shift - 9, -1], [shift - 3, 8], [shift + 14, -13 - stretch]])
        yield "check", [Stroke(points, width, 1)]
    for grey in range(127, 220, 10):
        yield "light", [Stroke(np.array([[-7, 0], [7, 0]]), 24, 1 - grey / 255)]
    for overlap in range(50, 101, 10):
        # The target holds this percentage of the ink.
        size = (100 / overlap) ** 0.5 * 1.1
        yield "overfilled", [Stroke(np.array([[-7, 0], [7, 0]]) * size, 26 * size, 1)]
    for i, _ in product(range(0, 11, 2), range(9)):
        length, height = 6 + 2 * i, 4 + i
        points = np.array([[height - length, 0], [length - height, 0]]) / 2 + rng.integers(0, 9, 2) - 4
        yield "partial", [Stroke(points, height, 1)]


def _centred(shape: str, rows: int = CONTEXT[1]) -> Target:
    """A target in the middle of a context with this many rows. More make it rounder, or squarer."""
    size = (TARGET[0], TARGET[1] * rows / CONTEXT[1])
    return Target("", "", "", 1, (CONTEXT[0] - 1) / 2, (rows - 1) / 2, *size, shape)


def _printed(blank: Array, target: Target) -> Printed:
    return Printed(255 - cv2.resize(blank, CONTEXT), target.shape, placing(target, CONTEXT))


def _surrounded(target: Target, rng: Generator) -> Array:
    blank = np.full((round(2 * target.y + 1), CONTEXT[0]), 255, np.uint8)
    draw_target(
        blank, target, rng.uniform(1, 2.6) + 4 * (target.shape == "box") * rng.random(), rng.uniform(0.5, 1)
    )
    if rng.random() < 0.5:
        x = int(target.x + rng.choice([-1, 1]) * rng.uniform(26, 36))
        blank[:, x : x + 3] = 0
    if rng.random() < 0.7:
        x = int(target.x + (rng.uniform(26, 36) if rng.random() < 0.5 else -rng.uniform(56, 66)))
        cv2.putText(blank, "Ne", (x, int(target.y) + 9), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (0,), 2)
    return blank


def _scanned(page: Array, rng: Generator) -> Array:
    """The tile's darkness. Scanners differ in focus and noise, and many stretch the contrast."""
    shift = np.column_stack([np.eye(2), rng.normal(0, 0.55, 2)])
    page = cv2.GaussianBlur(
        cv2.warpAffine(cv2.resize(page, CONTEXT), shift, CONTEXT, borderValue=(255,)),
        (0, 0),
        rng.uniform(0.3, 1.1),
    )
    darkness = middle(255 - page) + rng.normal(0, rng.uniform(0, 7), TILE[::-1])
    if rng.random() < 0.3:
        darkness = (darkness - rng.uniform(0, 20)) * rng.uniform(1, 1.25)
    return np.asarray(darkness.clip(0, 255), np.uint8)
