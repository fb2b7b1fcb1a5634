"""Damage over a target: what the scanner sees of holes, tears, stains, rubbing, creases and dirt on its glass."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from tallystick.marks.layouts import Target
from tallystick.marks.pixels import Array
from tallystick.marks.tiles import TARGET

REACH = 130
"""Lengths here are in tile pixels, of which there are about 8 to the millimetre."""


class _Patch:
    """The paper round a target. `x` and `y` run from a point on the target, and `across` is a turned `y`."""

    def __init__(self, page: Array, target: Target, rng: Generator) -> None:
        self.scale = (target.width * target.height / TARGET[0] / TARGET[1]) ** 0.5
        reach = round(REACH * self.scale)
        left, top = max(int(target.x) - reach, 0), max(int(target.y) - reach, 0)
        self.grey = page[top : int(target.y) + reach, left : int(target.x) + reach]
        self.paper, self.rng = float(np.percentile(self.grey[::4, ::4], 80)), rng
        dx, dy = rng.uniform(-0.4, 0.4, 2) * (target.width, target.height)
        y, x = np.indices(self.grey.shape, np.float32)
        self.x, self.y = (x + left - target.x - dx) / self.scale, (y + top - target.y - dy) / self.scale
        angle = rng.uniform(0, 2 * np.pi)
        self.across = self.x * np.sin(angle) + self.y * np.cos(angle)
        self.along = self.x * np.cos(angle) - self.y * np.sin(angle)

    def noise(self, *sizes: float) -> Array:
        """A smooth random field with blobs of these sizes, each as strong as the root of its size."""
        height, width = self.grey.shape
        field = np.zeros((height, width), np.float32)
        for size in sizes:
            shape = [int(side / size / self.scale) + 2 for side in (height, width)]
            coarse = self.rng.standard_normal(shape, np.float32) * (size / sum(sizes)) ** 0.5
            field += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        return field

    def distance(self) -> Array:
        """From the point, on an ellipse of any slant."""
        stretch = self.rng.uniform(1, 1.4)
        return np.asarray(np.hypot(self.along / stretch, self.across * stretch))

    def darken(self, darkness: Array) -> None:
        self.grey[:] = self.grey * (1 - darkness.clip(0, 1))

    def remove(self, depth: Array, backing: float) -> None:
        """Show the backing where `depth` is positive. The paper's edge casts a shadow on it from one side."""
        gone = (depth + 0.5).clip(0, 1).astype(np.float32)
        shift = np.column_stack([np.eye(2), self.rng.uniform(-3, 3, 2) * self.scale])
        lit = cv2.warpAffine(gone, shift, gone.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        shadow = self.rng.uniform(0.2, 0.8) * (1 - cv2.GaussianBlur(lit, (0, 0), self.scale))
        self.grey[:] = self.grey * (1 - gone) + gone * backing * self.paper * (1 - shadow)


def _dark(rng: Generator) -> float:
    return rng.uniform(0, 0.12) if rng.random() < 0.7 else rng.uniform(0.12, 0.7)


def _punched(patch: _Patch, backing: float) -> None:
    patch.remove(patch.rng.uniform(8, 32) - np.hypot(patch.x, patch.y), backing)


def _ragged(patch: _Patch, backing: float) -> None:
    radius = patch.rng.uniform(5, 26)
    patch.remove(radius * (1 + 0.25 * patch.noise(2, 5, radius)) - patch.distance(), backing)


def _torn(patch: _Patch, backing: float) -> None:
    """A bay, or a narrow wedge, torn in from far away."""
    mouth = patch.rng.uniform(0.15, 3)
    depth = (patch.across + 8) * mouth - np.abs(patch.along)
    patch.remove(depth / np.hypot(1, mouth) + 2.5 * patch.noise(2, 6, 20), backing)


def _slit(patch: _Patch) -> None:
    """A narrow, jagged tear that ends a little past the point. That of a staple is short."""
    rng = patch.rng
    reach = patch.along + rng.uniform(5, 40)
    length = rng.uniform(45, 100) if rng.random() < 0.5 else 2 * REACH
    width = rng.uniform(0.8, 4) * (1 + 0.3 * patch.noise(3, 8)) + rng.uniform(0, 0.04) * reach
    across = patch.across + rng.uniform(0.3, 3) * patch.noise(2.5, 6, 20)
    patch.remove(np.minimum.reduce([width - np.abs(across), reach, length - reach]), _dark(rng))


def _stained(patch: _Patch) -> None:
    """A tint with a darker tide line. A 1-bit scanner makes specks of it."""
    rng = patch.rng
    depth = rng.uniform(12, 90) * (1 + 0.08 * patch.noise(25)) - patch.distance()
    tide = np.exp(-((depth / 1.5) ** 2)) * rng.uniform(0.05, 0.3)
    patch.darken(((depth > 0) * rng.uniform(0.1, 0.35) + tide) * (1 + 0.25 * patch.noise(1, 2)))


def _poked(patch: _Patch) -> None:
    """A pen went through, and the flaps that it raised lie in folds and shade."""
    rng = patch.rng
    near = np.exp(-((patch.distance() / rng.uniform(6, 20)) ** 2))
    folds = np.exp(-((patch.noise(3, rng.uniform(7, 14)) / rng.uniform(0.15, 0.5)) ** 2))
    shade = (0.6 + 0.5 * patch.noise(2, 4, 10)).clip(0)
    patch.darken(near * (rng.uniform(0.2, 0.9) * folds + rng.uniform(0.2, 0.8)) * shade)


def _rubbed(patch: _Patch) -> None:
    rng = patch.rng
    near = np.exp(-((patch.distance() / rng.uniform(7, 22)) ** 2))
    patch.darken(near * rng.uniform(0.15, 0.4) * (1 + 0.45 * patch.noise(1.5, 3, 8)))


def _creased(patch: _Patch) -> None:
    """A crack along the crease, and shade that fades away to one side."""
    rng = patch.rng
    across = (patch.y if rng.random() < 0.5 else patch.across) + rng.uniform(0, 2) * patch.noise(5, 30)
    crack = np.exp(-((across / rng.uniform(0.7, 2.5)) ** 2)) * rng.uniform(0.1, 0.8)
    shade = np.exp(-np.abs(across) / rng.uniform(3, 25)) * (across > 0) * rng.uniform(0, 0.4)
    patch.darken((crack + shade) * (1 + 0.3 * patch.noise(1.5, 4, 20)))


def _streaked(patch: _Patch) -> None:
    """Dirt that sat on the glass for a while. Paper fed sideways gets level streaks."""
    rng = patch.rng
    across, along = (patch.x, patch.y) if rng.random() < 0.7 else (patch.y, patch.x)
    line = (rng.uniform(0.5, 6) + 0.5 - np.abs(across)).clip(0, 1) * (along > -rng.uniform(0, 2 * REACH))
    patch.darken(line * rng.uniform(0.25, 1) * (1 + rng.uniform(0, 0.3) * patch.noise(2, 12)))


DAMAGE: dict[str, Callable[[_Patch], None]] = {
    "punched hole, dark backing": lambda patch: _punched(patch, _dark(patch.rng)),
    "punched hole, white backing": lambda patch: _punched(patch, 1),
    "ragged hole, dark backing": lambda patch: _ragged(patch, _dark(patch.rng)),
    "ragged hole, white backing": lambda patch: _ragged(patch, 1),
    "tear, dark backing": lambda patch: _torn(patch, _dark(patch.rng)),
    "tear, white backing": lambda patch: _torn(patch, 1),
    "slit": _slit,
    "stain": _stained,
    "poked hole": _poked,
    "rubbed patch": _rubbed,
    "crease": _creased,
    "short streak": _streaked,
}
LOOKS_LIKE = {
    "smudge": ("poked hole", "poked hole", "poked hole", "rubbed patch", "rubbed patch", "stain"),
    "blot": ("ragged hole, dark backing",),
    "punched": ("punched hole, dark backing",),
    "torn": ("punched hole, white backing", "ragged hole, white backing", "tear, white backing"),
    "crease": ("crease", "short streak", "slit", "slit"),
}
"""The damage from which each type is drawn."""


def draw_damage(page: Array, target: Target, damage: str, rng: Generator) -> None:
    """Damage a grey page at this target."""
    DAMAGE[damage](_Patch(page, target, rng))
