"""The chances of each type of mark: the model's, corrected by what a tile is too small to show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tallystick.marks.features import FEATURES, measure
from tallystick.marks.kinds import KINDS, PURPOSEFUL
from tallystick.marks.lines import ends_outside
from tallystick.marks.model import Model
from tallystick.marks.pixels import Array, over
from tallystick.marks.tiles import INKED, TARGET, TILE, Printed, added_ink, middle

LEAST_INSIDE = 0.01
"""With less of the target inked, however faintly, the ink is beside it and not in it."""
ROUNDEST = -2.6
"""No hand makes a lump that is less `out_of_round`."""


class Ink(NamedTuple):
    """`chances` follow `KINDS`."""

    chances: tuple[float, ...] = ()
    covered: float = 0.0
    darkness: float = 0.0


def classified(marks: Sequence[tuple[Array, Printed]], model: Model) -> Iterator[Ink]:
    """Each mark is the darkness of a whole context."""
    features = np.reshape([measure(middle(wide), printed) for wide, printed in marks], (-1, len(FEATURES)))
    rows = zip(marks, features.tolist(), model.probabilities(features).round(4).tolist(), strict=True)
    for (darkness, printed), measured, row in rows:
        values, chances = dict(zip(FEATURES, measured, strict=True)), dict(zip(KINDS, row, strict=True))
        if chances["slash"] + chances["crease"] > 0.02 and (ends := ends_outside(darkness, printed)) != 1:
            _pool(chances, ("slash", "crease"), "crease" if ends else "slash")
        if values["faintly_covered"] < LEAST_INSIDE:
            _pool(chances, PURPOSEFUL, "stray")
        if printed.shape == "arrow" and _joins_arrow(middle(darkness), printed):
            _pool(chances, list(KINDS), "filled")
        if _is_disc(values, printed):
            _pool(chances, PURPOSEFUL, "punched")
        yield Ink(tuple(chances.values()), values["covered"], values["ink_darkness"])


def _pool(chances: dict[str, float], kinds: Sequence[str], into: str) -> None:
    total = sum(chances[kind] for kind in KINDS if kind in kinds or kind == into)
    chances |= dict.fromkeys(kinds, 0.0) | {into: round(min(total, 1), 4)}


def _is_disc(values: dict[str, float], printed: Printed) -> bool:
    """Whether the ink is a true disc, and not just the fill of a target that is itself round or square."""
    width, height = np.diag(printed.placing)[:2] * TARGET
    fits = height > 0.8 * width and values["lump_fills_target"] > 0.5 and values["lump_beyond_target"] < 0.7
    return values["out_of_round"] < ROUNDEST and values["in_lump"] > 0.8 and not fits


def _joins_arrow(darkness: Array, printed: Printed) -> bool:
    """One firm, level line across the gap is what such a ballot asks for, though in an oval it would be a slash."""
    ink = added_ink(darkness, printed)
    across = middle(over(ink, 0.4), (TARGET[0] - 10, TARGET[1])).any(0)
    rows = middle(over(ink, INKED), (TARGET[0], TILE[1])).any(1)
    return bool(across.mean() > 0.9 and rows.sum() < 0.75 * TARGET[1])
