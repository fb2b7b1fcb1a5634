"""Whole-number percentages (Kobak, Shpilkin and Pshenichnikov, Annals of Applied Statistics 10, 2016).

The authors redraw each count from a binomial at the unit's own rate. Here those chances are summed exactly.
"""

import math
from collections.abc import Iterable
from itertools import starmap
from typing import NamedTuple, Unpack

import msgspec
import numpy as np
from scipy.special import betainc, gammaln

from tallystick.election.arrays import Bools, Floats, Ints
from tallystick.election.display import Block, Result
from tallystick.forensics.descriptive import shown
from tallystick.forensics.reading import Options, Source, read_returns
from tallystick.forensics.returns import SMALLEST_ELECTORATE, Returns

# Above this denominator, a window round a whole percentage is cheaper as a difference of two tails.
LARGEST_TABULATED = 6000
CHUNK = 4096


class Excess(msgspec.Struct, frozen=True):
    observed: int
    expected: float
    excess: float
    sd: float
    z: float


class IntegerTest(Result, frozen=True):
    """The units whose turnout or result is a whole percentage; then each of the two alone."""

    units: int
    observed: int
    expected: float
    excess: float
    sd: float
    z: float
    turnout: Excess
    result: Excess

    def blocks(self) -> list[Block]:
        return [
            f"{self.observed:,} of {self.units:,} units report a whole percentage, against {self.expected:,.0f} "
            f"by chance (z = {shown(self.z, '.1f')})."
        ]


class Hits(NamedTuple):
    """Rows for turnout, result and either. The columns are the units that are `tested`."""

    tested: Bools
    hit: Bools
    chance: Floats

    @classmethod
    def of(cls, tested: Bools, hit: Iterable[Bools], chance: Iterable[Floats]) -> "Hits":
        (a, b), (p, q) = hit, chance
        return cls(tested, np.array([a, b, a | b]), np.array([p, q, p + q - p * q]))

    def summary(self) -> IntegerTest:
        turnout, result, either = map(_excess, self.hit, self.chance)
        return IntegerTest(
            int(self.tested.sum()), **msgspec.structs.asdict(either), turnout=turnout, result=result
        )

    def among(self, units: Bools) -> "Hits":
        kept = units[self.tested]
        return Hits(self.tested & units, self.hit[:, kept], self.chance[:, kept])

    def counting(self, turnout: Bools, result: Bools) -> "Hits":
        """With each rate counted only in the given ones of the tested units."""
        counted = np.array([turnout, result])
        return Hits.of(self.tested, self.hit[:2] & counted, self.chance[:2] * counted)

    def by_unit(self) -> Floats:
        excess = np.zeros(len(self.tested))
        excess[self.tested] = self.hit[2] - self.chance[2]
        return excess


def integer_test(source: Source, **options: Unpack[Options]) -> IntegerTest:
    """How many more units than chance allows lie within 0.05 points of a whole percentage."""
    return integer_hits(read_returns(source, **options)).summary()


def integer_hits(returns: Returns) -> Hits:
    ratios = [(returns.issued, returns.electorate), (returns.winner, returns.cast)]
    tested = (returns.electorate >= SMALLEST_ELECTORATE) & (returns.cast > 0)
    for count, total in ratios:
        tested &= 100 * count <= 99 * total
    ratios = [(count[tested], total[tested]) for count, total in ratios]
    return Hits.of(tested, starmap(is_whole, ratios), starmap(whole_chance, ratios))


def is_whole(count: Ints, total: Ints) -> Bools:
    remainder = 100 * count % total
    return np.asarray(20 * np.minimum(remainder, total - remainder) <= total)


def whole_chance(count: Ints, total: Ints) -> Floats:
    """The chance that Binomial(total, count / total) is a whole percentage, to 1e-7. Needs count < total."""
    chance = np.ones(len(count))
    for summed, chosen in (_by_counts, total <= LARGEST_TABULATED), (_by_tails, total > LARGEST_TABULATED):
        units = np.flatnonzero(chosen & (count > 0))
        units = units[np.argsort(total[units], kind="stable")]
        for start in range(0, len(units), CHUNK):
            part = units[start : start + CHUNK]
            chance[part] = summed(count[part], total[part])
    return np.clip(chance, 0, 1)


def _reach(count: Ints, total: Ints) -> tuple[Ints, Ints]:
    """The counts outside which the binomial has no weight worth adding."""
    spread = (5.5 * np.sqrt(count * (1 - count / total)) + 6).astype(np.int64)
    return np.maximum(count - spread, 0), np.minimum(count + spread, total)


def _window(percent: Ints, total: Ints) -> tuple[Ints, Ints]:
    """The first and last count within 0.05 points of the percentage."""
    first, last = -((1 - 20 * percent) * total // 2000), (20 * percent + 1) * total // 2000
    return np.maximum(first, 0), np.minimum(last, total)


def _ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """All the half-open ranges end to end: for each item, which range it is from, and its value."""
    lengths = ends - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (ends - lengths.cumsum())[owner]


def _by_counts(count: Ints, total: Ints) -> Floats:
    sizes = np.unique(total)
    first, last = _window(np.arange(101), sizes[:, None])
    window, k = _ranges(first.ravel(), last.ravel() + 1)
    n, step = sizes[window // 101], LARGEST_TABULATED + 1
    log_factorial = gammaln(np.arange(sizes[-1] + 1) + 1)
    log_choose, keys = log_factorial[n] - log_factorial[k] - log_factorial[n - k], n * step + k
    low, high = _reach(count, total)
    unit, at = _ranges(keys.searchsorted(total * step + low), keys.searchsorted(total * step + high, "right"))
    log_odds, log_none = np.log(count / (total - count)), total * np.log1p(-count / total)
    terms = np.exp(log_choose[at] + k[at] * log_odds[unit] + log_none[unit])
    return np.bincount(unit, terms, len(count)).astype(float)


def _by_tails(count: Ints, total: Ints) -> Floats:
    low, high = _reach(count, total)
    unit, percent = _ranges(100 * low // total, -(-100 * high // total) + 1)
    n, rate = total[unit], (count / total)[unit]
    first, last = _window(percent, n)

    def at_least(k: Ints) -> Floats:
        return np.select([k <= 0, k > n], [1, 0], betainc(np.maximum(k, 1), np.maximum(n - k + 1, 1), rate))

    return np.bincount(unit, at_least(first) - at_least(last + 1), len(count)).astype(float)


def _excess(hit: Bools, chance: Floats) -> Excess:
    observed, expected, sd = int(hit.sum()), float(chance.sum()), math.sqrt(np.sum(chance * (1 - chance)))
    return Excess(observed, expected, observed - expected, sd, (observed - expected) / sd if sd else math.nan)
