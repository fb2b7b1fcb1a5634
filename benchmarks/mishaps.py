"""Damage to paper, drawn with no code of the generator from which the model learns. Never train on it.

Lengths are in millimetres, from a point on the target.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

LETTER_WIDTH = 215.9


class Sheet:
    def __init__(self, grey: np.ndarray, centre: np.ndarray, rng: Generator) -> None:
        self.grey, self.centre, self.rng, self.any = grey, centre, rng, rng.uniform
        self.scale, self.white = grey.shape[1] / LETTER_WIDTH, float(np.percentile(grey[::16, ::16], 75))
        size = np.array(grey.shape[::-1])
        self.corner = (np.where(centre < size / 2, 0, size) - centre) / self.scale

    def _mask(self, points: np.ndarray, width: float, blur: float) -> tuple[np.ndarray, np.ndarray]:
        """The part of the page that holds this shape, or line if it has a `width`, and its cover from 0 to 1."""
        points, margin = points * self.scale + self.centre, 20 + width * self.scale
        left, top = np.maximum(points.min(0) - margin, 0).astype(int)
        right, bottom = (points.max(0) + margin).astype(int)
        part = self.grey[top:bottom, left:right]
        mask, eighths = np.zeros_like(part), [((points - (left, top)) * 8).astype(np.int32)]
        if width:
            cv2.polylines(mask, eighths, False, 255, max(1, round(width * self.scale)), cv2.LINE_AA, 3)
        else:
            cv2.fillPoly(mask, eighths, 255, cv2.LINE_AA, 3)
        return part, cv2.GaussianBlur(mask, (0, 0), blur).astype(np.float32) / 255

    def _blend(self, part: np.ndarray, cover: np.ndarray, grey: float | np.ndarray) -> None:
        noisy = grey + 2.5 * self.rng.standard_normal(part.shape, np.float32)
        part[:] = (part * (1 - cover) + cover * noisy).clip(0, 255)

    def cover(self, points: np.ndarray, grey: float, width: float = 0, opacity: float = 1) -> None:
        part, cover = self._mask(points, width, 0.6)
        self._blend(part, opacity * cover, grey)

    def tint(self, points: np.ndarray, kept: float, width: float = 0, blur: float = 0.7) -> None:
        part, cover = self._mask(points, width, blur)
        part[:] = part * (1 - cover * (1 - kept))

    def cut(self, points: np.ndarray) -> None:
        """Show a black, grey or white backing, with the lamp's shadow along one edge."""
        part, gone = self._mask(points, 0, 0.6)
        backing = self.rng.choice([self.any(5, 40), self.any(80, 160), self.white + self.any(-8, 12)])
        lit = np.roll(gone, self.rng.choice([-3, -2, -1, 1, 2, 3]), 0)
        self._blend(part, gone, backing * (1 - self.any(0.15, 0.6) * (1 - lit)))

    def _wobble(self, count: int, deviation: float) -> np.ndarray:
        waves = self.rng.normal(size=(count // 2, 2)) @ (1, 1j)
        wobble = np.fft.irfft(np.r_[0, waves / np.arange(1, count // 2 + 1).clip(2) ** 1.1], count)
        return deviation * wobble / wobble.std()

    def blob(self, width: float, rough: float = 0, flattest: float = 1) -> np.ndarray:
        angles, radii = np.linspace(0, 2 * np.pi, 64), width / 2 * np.exp(self._wobble(64, rough))
        ring = np.c_[radii * np.cos(angles), radii * np.sin(angles) * self.any(flattest, 1)]
        return _turned(ring, self.any(0, np.pi))

    def rip(self, start: tuple[float, float], end: tuple[float, float], rough: float = 0.3) -> np.ndarray:
        wobble, (dx, dy) = self._wobble(128, rough), np.subtract(end, start)
        wobble -= np.linspace(wobble[0], wobble[-1], 128)
        return np.linspace(start, end, 128) + np.outer(wobble, (-dy, dx)) / np.hypot(dx, dy)


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _box(width: float, height: float) -> np.ndarray:
    return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * (width / 2, height / 2)


def _ripped_staple(s: Sheet) -> None:
    end, half = s.any(1.5, 10.5), s.any(0.15, 0.5)
    rim = np.r_[s.rip((-1.5, -half), (end, -half), 0.15), s.rip((end, half), (-1.5, half), 0.15)]
    s.cut(_turned(rim, s.any(0, 2 * np.pi)))


def _pen_hole(s: Sheet) -> None:
    width = s.any(1, 3)
    s.tint(s.blob(1.5 * width, 0.2), s.any(0.75, 0.95), blur=1.5)
    s.cut(s.blob(width, 0.22, 0.5))


def _torn_edge(s: Sheet) -> None:
    edge, half = s.corner[0], s.any(2, 10)
    tip = (-np.sign(edge) * s.any(0, 3), 0)
    s.cut(np.r_[s.rip((edge, -half), tip), s.rip(tip, (edge, half))])


def _torn_corner(s: Sheet) -> None:
    (x, y), slope = s.corner, s.any(0.4, 1.5)
    s.cut(np.r_[s.rip((x, -y * slope), (0, 0), 0.6), s.rip((0, 0), (-x / slope, y), 0.6), [s.corner]])


def _slit(s: Sheet) -> None:
    mouth = np.array([s.corner[0], s.any(-0.6, 0.6) * min(abs(s.corner[0]), 25)])
    lip = s.rip(tuple(mouth), tuple(-mouth / np.hypot(*mouth) * s.any(2, 8)))
    s.cut(np.r_[lip, (lip + np.linspace((0, s.any(0.6, 2)), (0, 0.25), len(lip)))[::-1]])


def _tape(s: Sheet) -> None:
    rim = _turned(_box(s.any(20, 45), 19) + np.array([0, s.rng.choice([0, 9.5])]), s.any(0, np.pi))
    s.cover(rim, s.white * s.any(0.8, 0.95), opacity=s.any(0.15, 0.45))
    s.tint(rim, s.any(0.45, 0.85), 0.2)


def _stain(s: Sheet) -> None:
    rim = s.blob(np.exp(s.any(1, 3.5)), 0.1, 0.6)
    rim -= rim[0] * s.any()
    s.tint(rim, s.any(0.5, 0.9), blur=1.5)
    s.tint(rim, s.any(0.6, 0.9), 0.3)


def _fold(s: Sheet) -> None:
    angle = s.rng.choice([0, 0, np.pi / 2, s.any(0, np.pi)]) + s.any(-0.02, 0.02)
    line = s.rip((-300, 0), (300, 0), 0.03)
    s.tint(_turned(line + np.array([0, 0.6]), angle), s.any(0.75, 0.97), 1.2, 2)
    s.tint(_turned(line, angle), s.any(0.2, 0.75), s.any(0.15, 0.5))


def _streak(s: Sheet) -> None:
    length, grey = s.rng.choice([900, s.any(8, 80)]), s.rng.choice([s.any(0, 120), s.any(0, 120), 255])
    s.cover(_box(s.any(0.12, 2), length) + np.array([0, s.any(-0.45, 0.45) * min(length, 80)]), grey)


MISHAPS: dict[str, Callable[[Sheet], None]] = {
    "punched hole": lambda s: s.cut(s.blob(s.any(2.8, 8))),
    "ragged hole": lambda s: s.cut(s.blob(s.any(3, 7), s.any(0.1, 0.25), 0.5)),
    "staple hole": lambda s: s.cut(s.blob(s.any(0.6, 1.3), 0.2, 0.5)),
    "pen hole": _pen_hole,
    "ripped-out staple": _ripped_staple,
    "slit from the edge": _slit,
    "torn edge": _torn_edge,
    "torn corner": _torn_corner,
    "tape": _tape,
    "stain": _stain,
    "fold": _fold,
    "streak": _streak,
}
FROM_THE_EDGE = ("slit from the edge", "torn edge", "torn corner")
