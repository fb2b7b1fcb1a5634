"""Lifelike marks. Points are in half-widths and half-heights of the target, from its centre, with y down."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from tallystick.marks.kinds import DAMAGED
from tallystick.marks.layouts import Target
from tallystick.marks.pixels import Array
from tallystick.marks.synthetic.damage import LOOKS_LIKE, draw_damage
from tallystick.marks.tiles import TARGET

FINE = 3
"""Strokes are drawn this many times too large, so that pen widths need not be whole pixels."""


class Stroke(NamedTuple):
    """`width` is in tile pixels; `darkness` is from 0 to 1."""

    points: Array
    width: float
    darkness: float


def draw_mark(page: Array, target: Target, kind: str, rng: Generator) -> None:
    """Put a mark of this type on a grey page."""
    if kind == "empty":
        return
    if kind in DAMAGED or (kind == "smudge" and rng.random() < 0.8):
        draw_damage(page, target, rng.choice(LOOKS_LIKE[kind]), rng)
        return
    if target.shape == "arrow" and kind == "filled":
        strokes = [Stroke(_curve(rng, (-1.2, 0), (1.2, 0), 0.03), rng.uniform(3, 9), rng.uniform(0.7, 1))]
    else:
        strokes = _DRAWERS[kind](rng, _Pen(rng))
    draw_strokes(page, target, strokes, rng, grain=rng.uniform(0, 0.2), soft=kind == "smudge")


def draw_strokes(
    page: Array, target: Target, strokes: list[Stroke], rng: Generator, grain: float = 0, soft: bool = False
) -> None:
    left, top = max(int(target.x - 1.6 * target.width), 0), max(int(target.y - 2.6 * target.height), 0)
    area = page[top : int(target.y + 2.6 * target.height), left : int(target.x + 1.6 * target.width)]
    ink = np.zeros((area.shape[0] * FINE, area.shape[1] * FINE), np.uint8)
    scale = (target.width * target.height / TARGET[0] / TARGET[1]) ** 0.5
    for stroke in sorted(strokes, key=lambda stroke: stroke.darkness):
        points = stroke.points * (target.width / 2, target.height / 2) + (
            target.x - left + 0.5,
            target.y - top + 0.5,
        )
        width = max(round(stroke.width * scale * FINE), 1)
        cv2.polylines(ink, [(points * FINE).astype(np.int32)], False, (255 * min(stroke.darkness, 1),), width)
    darkness: Array = cv2.resize(ink, area.shape[::-1], interpolation=cv2.INTER_AREA) / 255
    if soft:
        darkness, grain = cv2.GaussianBlur(darkness, (0, 0), rng.uniform(0.6, 1.6) * scale), 0.2 + 2 * grain
    texture = cv2.resize(rng.normal(size=(area.shape[0] // 3 + 1, area.shape[1] // 3 + 1)), area.shape[::-1])
    area[:] = area * (1 - np.clip(darkness * (1 + grain * texture), 0, 1))


def ring(sides: float) -> Array:
    """The target's edge. It is an ellipse if `sides` is 1, and nearer a box the nearer that is to 0."""
    angle = np.linspace(0, 2 * np.pi, 73)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.asarray(np.sign(circle) * np.abs(circle) ** sides)


class _Pen:
    def __init__(self, rng: Generator) -> None:
        self.width, self.darkness = rng.uniform(1.5, 4.2), rng.uniform(0.55, 1.05)

    def vary(self, rng: Generator) -> None:
        """Strokes are also made with a fine pen or a marker."""
        if (kind := rng.random()) < 0.4:
            self.width = rng.uniform(0.9, 1.5) if kind < 0.12 else rng.uniform(4, 10)

    def __call__(self, *lines: Array) -> list[Stroke]:
        return [Stroke(line, self.width, self.darkness) for line in lines]


def _curve(
    rng: Generator, start: Array | tuple[float, float], end: Array | tuple[float, float], bow: float
) -> Array:
    a, b, t = np.array(start), np.array(end), np.linspace(0, 1, 14)[:, None]
    across = np.array([a[1] - b[1], b[0] - a[0]])
    return np.asarray(a + t * (b - a) + 4 * t * (1 - t) * rng.normal(0, bow) * across)


def _towards(degrees: float) -> Array:
    """A step of half the target's height, at this angle on the page, anticlockwise from the right."""
    return np.array([np.cos(np.radians(degrees)) * TARGET[1] / TARGET[0], -np.sin(np.radians(degrees))])


def _line(rng: Generator, through: Array, degrees: float, reach: float, bow: float = 0.05) -> Array:
    step = _towards(degrees) * reach
    return _curve(rng, through - step * rng.uniform(0.6, 1.3), through + step * rng.uniform(0.6, 1.3), bow)


def _spiral(rng: Generator, turns: float, inner: float = 0.05) -> Array:
    t = np.linspace(0, 1, int(18 * turns) + 2)
    angle = 2 * np.pi * (turns * t + rng.random())
    wobble = np.repeat(rng.normal(0, 0.06, (len(t) // 9 + 1, 2)), 9, 0)[: len(t)]
    return np.asarray(
        (1 - (1 - inner) * t)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + wobble
    )


def _hatching(rng: Generator, passes: int, degrees: float) -> Array:
    along = np.linspace(-0.92, 0.92, passes + 1) + rng.normal(0, 0.4 / passes, passes + 1)
    across = np.sqrt(np.clip(1.1 - along**2, 0.1, 1)) * (-1) ** np.arange(passes + 1)
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(
        np.column_stack([across * rng.uniform(0.8, 1.1, passes + 1), along]) @ [[c, -s], [s, c]]
    )


def _trail(rng: Generator, pen: _Pen, start: Array) -> list[Stroke]:
    """The pen may trail away as it is lifted."""
    trail = _curve(rng, start, start + _towards(rng.uniform(0, 360)) * rng.uniform(1, 3), 0.08)
    return [Stroke(trail, 0.45 * pen.width, 0.7 * pen.darkness)] * (rng.random() < 0.2)


def _solid(rng: Generator, pen: _Pen, size: Array | float) -> list[Stroke]:
    pen.width += 1
    lines = [_spiral(rng, rng.uniform(3, 7)), _hatching(rng, int(rng.integers(8, 26)), rng.uniform(-10, 80))]
    shift = rng.normal(0, 0.06, 2)
    return pen(*(line * size + shift for line in lines))


def _filled(rng: Generator, pen: _Pen) -> list[Stroke]:
    pen.darkness = rng.uniform(0.65, 1.1)
    if rng.random() < 0.1:
        # A printer fills an oval or a box exactly.
        pen.width, sides = 3, rng.choice([0.1, rng.uniform(0.7, 1)])
        size, centre = rng.uniform(0.7, 1.05) + rng.normal(0, 0.03, 2), rng.normal(0, 0.07, 2)
        return pen(*(ring(sides) * size * part + centre for part in np.linspace(0, 1, 12)))
    if rng.random() < 0.2:
        # A felt pen leaves no texture.
        pen.width = rng.uniform(7, 12)
        return _solid(rng, pen, rng.uniform(0.6, 0.95) + rng.normal(0, 0.05, 2))
    if rng.random() < 0.5:
        pen.width = rng.uniform(3, 4.5)
        line = (
            _spiral(rng, rng.uniform(3, 6))
            if rng.random() < 0.6
            else _hatching(rng, int(rng.integers(7, 12)), 10)
        )
        tilted = (line * rng.uniform(0.7, 1.1, 2)) @ [[1, rng.normal(-0.1, 0.2)], [0, 1]]
        loops = _spiral(rng, rng.uniform(0.7, 2), 0.6) * rng.uniform(0.9, 1.4, 2) + rng.normal(0, 0.25, 2)
        loose = [Stroke(loops, rng.uniform(1.5, 3), pen.darkness)] * (rng.random() < 0.3)
        return pen(tilted + rng.normal(0, 0.1, 2)) + loose
    return _solid(rng, pen, rng.uniform(0.75, 1.2, 2))


def _overfilled(rng: Generator, pen: _Pen) -> list[Stroke]:
    pen.darkness, pen.width = rng.uniform(0.75, 1.1), pen.width + 1
    return _solid(rng, pen, rng.uniform(1.35, 1.7, 2))


def _light(rng: Generator, pen: _Pen) -> list[Stroke]:
    if rng.random() < 0.45:
        pen.darkness, pen.width = rng.uniform(0.3, 0.8), rng.uniform(0.9, 1.7)
        line = _hatching(rng, int(rng.integers(4, 12)), rng.uniform(0, 70))
        return pen(line * rng.uniform(0.7, 1.35, 2) + rng.normal(0, 0.12, 2))
    pen.darkness = rng.uniform(0.18, 0.7)
    return _solid(rng, pen, rng.uniform(0.75, 1.25, 2))


def _partial(rng: Generator, pen: _Pen) -> list[Stroke]:
    size = np.array([rng.uniform(0.25, 0.75), rng.uniform(0.35, 1.05)])
    if rng.random() < 0.3:
        # A ring, gone over several times.
        size = rng.uniform((0.45, 0.5), (0.8, 1.1))
        loops = _spiral(rng, rng.uniform(2.5, 5), rng.uniform(0.45, 0.8)) * size
        return pen(loops @ [[1, rng.normal(0, 0.4)], [0, 1]] + rng.normal(0, 0.35, 2))
    if rng.random() < 0.65:
        line = _spiral(rng, rng.uniform(1.3, 4), rng.uniform(0.1, 0.7)) * size
    else:
        line = _hatching(rng, int(rng.integers(2, 8)), 0) * (rng.uniform(0.5, 1.1), rng.uniform(0.25, 0.55))
    line = line @ [[1, rng.normal(-0.2, 0.6)], [0, 1]]
    line += rng.uniform(-0.7, 0.7, 2) * (1 - size) + rng.normal(0, 0.15, 2)
    return pen(line) + _trail(rng, pen, line[0])


def _scribble(rng: Generator, pen: _Pen) -> list[Stroke]:
    pen.width, pen.darkness = np.clip(pen.width, 2, 3), max(pen.darkness, 0.8)
    loops = _spiral(rng, rng.uniform(2, 3.5), 0.4)
    line = loops if rng.random() < 0.15 else _hatching(rng, int(rng.integers(6, 12)), rng.uniform(30, 100))
    return pen(line * rng.uniform(0.95, 1.3, 2) + rng.normal(0, 0.1, 2))


def _check(rng: Generator, pen: _Pen) -> list[Stroke]:
    corner = np.array([rng.normal(-0.15, 0.18), rng.normal(0.35, 0.35)])
    rise = rng.uniform(22, 72)
    pen.vary(rng)
    size = 1 + 0.08 * max(pen.width - 4, 0)
    short = corner + _towards(rise + rng.uniform(45, 110)) * rng.uniform(0.5, 1.4) * size
    long = corner + _towards(rise) * rng.uniform(size**2, 3.6)
    line = np.vstack([_curve(rng, short, corner, 0.06), _curve(rng, corner, long, 0.05)])
    return pen(line * (-1 if rng.random() < 0.06 else 1, 1))


def _cross(rng: Generator, pen: _Pen) -> list[Stroke]:
    centre, reach, first = rng.normal(0, (0.28, 0.35)), rng.uniform(1.0, 3.2), rng.uniform(10, 75)
    bow = rng.uniform(0.01, 0.1)
    if rng.random() < 0.15:
        # A large cross may meet off the target, with one stroke through it.
        reach = rng.uniform(3, 5)
        centre = 0.6 * centre + _towards(first) * rng.uniform(-0.55, 0.55) * reach
    pen.vary(rng)
    reach = max(reach, 0.22 * pen.width)
    one, other = (_line(rng, centre, turn, reach, bow) for turn in (first, first + rng.uniform(50, 120)))
    # A hasty voter does not lift the pen between the strokes.
    link = _curve(rng, one[-rng.integers(2)], other[-rng.integers(2)], 0.2)
    mirror = (rng.choice([-1, 1]), 1)
    return pen(*(line * mirror for line in (one, other, link)[: 2 + (rng.random() < 0.15)]))


def _slash(rng: Generator, pen: _Pen) -> list[Stroke]:
    degrees = rng.choice([rng.uniform(15, 75), rng.uniform(0, 180), rng.normal(0, 6)])
    return pen(_line(rng, rng.normal(0, (0.14, 0.22)), degrees, rng.uniform(1.1, 2.6), 0.04))


def _dot(rng: Generator, pen: _Pen) -> list[Stroke]:
    pen.width += rng.uniform(0.3, 1.5)
    dot = _line(rng, rng.normal(0, 0.25, 2), rng.uniform(0, 180), rng.uniform(0.03, 0.55), 0.2)
    return pen(dot) + _trail(rng, pen, dot[-1])


def _stray(rng: Generator, pen: _Pen) -> list[Stroke]:
    if rng.random() < 0.4:
        circle = _spiral(rng, rng.uniform(0.9, 1.2), 0.9) * rng.uniform(1.3, 2.3, 2)
        circle = circle @ [[1, rng.normal(-0.2, 0.6)], [0, 1]] + rng.normal(0, 0.3, 2)
        # It may graze the target, but does not cut across it.
        return pen(circle * max(1, 0.85 / np.hypot(*circle.T).min()))
    if rng.random() < 0.3:
        # The next target's mark reaches this far.
        strokes, side = (_cross if rng.random() < 0.7 else _check)(rng, pen), rng.choice([-1, 1])
        shift = side * (rng.uniform(0.7, 1.2) - min((side * stroke.points[:, 1]).min() for stroke in strokes))
        return pen(*(stroke.points + np.array([0, shift]) for stroke in strokes))
    degrees = rng.uniform(0, 360)
    beside = np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))]) * rng.uniform(0.9, 1.4)
    if rng.random() < 0.3:
        return pen(_curve(rng, 0.7 * beside, 3 * beside + rng.normal(0, 0.7, 2), 0.1))
    return pen(_line(rng, beside, degrees + rng.normal(90, 12), rng.uniform(1, 4)))


def _struck(rng: Generator, pen: _Pen) -> list[Stroke]:
    degrees = rng.normal(90, 5)
    places = rng.normal(-0.3, 0.25) + np.arange(rng.integers(2, 4)) * rng.uniform(0.2, 0.55)
    return pen(*(_line(rng, np.array([x, 0]), degrees + rng.normal(0, 4), 7, 0.01) for x in places))


def _crossed_out(rng: Generator, pen: _Pen) -> list[Stroke]:
    reach, first = rng.uniform(2.7, 4), rng.uniform(25, 70)
    centre = rng.normal(0, 0.3, 2)
    lines = [_line(rng, centre, degrees, reach) for degrees in (first, 180 - first - rng.normal(0, 10))]
    if rng.random() < 0.3:
        lines = [_hatching(rng, int(rng.integers(4, 8)), rng.uniform(40, 140)) * rng.uniform(1.5, 2.2, 2)]
    return pen(*lines) + _filled(rng, pen)


def _smudge(rng: Generator, pen: _Pen) -> list[Stroke]:
    """Soft blots, and for a hole or a rubbed patch also darker flecks."""
    centre = rng.normal(0, 0.3, 2)

    def blot(reach: float, width: float, darkness: float) -> Stroke:
        line = _line(rng, centre + rng.normal(0, (0.25, 0.45)), rng.uniform(0, 180), reach, 0.3)
        return Stroke(line, width, darkness)

    blots = [blot(rng.uniform(0.1, 0.9), rng.uniform(4, 18), rng.uniform(0.06, 0.26)) for _ in "1234"]
    flecks = range(rng.integers(0, 6))
    return blots + [blot(rng.uniform(0.1, 0.6), rng.uniform(1.5, 5), rng.uniform(0.3, 0.85)) for _ in flecks]


_DRAWERS: dict[str, Callable[[Generator, _Pen], list[Stroke]]] = {
    "filled": _filled,
    "overfilled": _overfilled,
    "partial": _partial,
    "light": _light,
    "scribble": _scribble,
    "check": _check,
    "cross": _cross,
    "slash": _slash,
    "dot": _dot,
    "stray": _stray,
    "struck": _struck,
    "crossed_out": _crossed_out,
    "smudge": _smudge,
}
