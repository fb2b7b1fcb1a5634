"""The two tests that the verdict rests on.

Each must pass two bars. Its z must be beyond chance, allowing for both. Its excess must also be a real part
of the units, since no null is exact and a small bias reaches any z in a large enough election.
"""

import math
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from tallystick.election.arrays import Bools, Floats, Ints
from tallystick.forensics.integers import Hits
from tallystick.forensics.returns import Returns

Verdict = Literal["anomalous", "no_anomaly", "too_few_units"]

FEWEST_UNITS = 500
FEWEST_TESTED = 200
LEAST_Z = 4.5
LEAST_SHARE = 0.045
LEAST_SPREAD = 0.01
CORNER = 0.95
SHOULDER = 0.85
CORNER_CONTRAST = 4
TOP = 0.99
SUPPORTING_Z = 2
LEAST_RESULT_Z = 3
LEAST_RESULT_EXCESS = 0.002
LEAST_AT_TOP_TURNOUT = 0.2
LEAST_AT_TOP_SHARE = 0.1


class Signal(msgspec.Struct, frozen=True):
    """`observed` of the `units` tested show the pattern. It fires if the excess is `least_excess` of them or more.

    `z` is NaN where the test does not apply.
    """

    test: str
    fired: bool
    units: int
    observed: int
    expected: float
    z: float
    least_excess: float


class Evidence(NamedTuple):
    """`by_unit` adds up to the signal's excess."""

    signal: Signal
    by_unit: Floats


def verdict_of(returns: Returns, signals: list[Signal]) -> Verdict:
    if returns.usable.sum() < FEWEST_UNITS:
        return "too_few_units"
    return "anomalous" if any(signal.fired for signal in signals) else "no_anomaly"


def gather(returns: Returns, hits: Hits) -> list[Evidence]:
    return [_whole_percentages(returns, hits), _corner(returns)]


def _signal(test: str, units: Bools, observed: int, expected: float, z: float, least_excess: float) -> Signal:
    tested = int(units.sum())
    fired = tested >= FEWEST_TESTED and z >= LEAST_Z and observed - expected >= least_excess * tested
    return Signal(test, bool(fired), tested, int(observed), float(expected), float(z), least_excess)


def _often_round(counts: Ints) -> bool:
    return bool(np.sum(counts % 5 == 0) > 0.2 * len(counts) + SUPPORTING_Z * 0.4 * math.sqrt(len(counts)))


def _telling(count: Ints, total: Ints) -> Bools:
    """The units in which a whole percentage would mean something.

    There are none if one figure was worked back from a published percentage, or if the rates bunch within a point,
    where the binomial null fails. Rounded counts make whole percentages only out of a round total, and leaving
    units out by their total does not disturb the null, which takes the total as given.
    """
    remainder = 100 * count % total
    worked_back = np.sum(np.minimum(remainder, total - remainder) <= 50) >= 0.9 * len(count)
    if worked_back or np.ptp(np.quantile(count / total, [0.25, 0.75])) < LEAST_SPREAD:
        return np.zeros(len(count), bool)
    return np.asarray((total % 5 != 0) | (not _often_round(count) and not _often_round(total)))


def _whole_percentages(returns: Returns, hits: Hits) -> Evidence:
    """A register estimated from an assumed turnout gives that turnout back, but cannot touch the result.

    So whole turnouts count only if whole results stand out without them.
    """
    # A minor party's shares bunch at 1% or 2%.
    hits = hits.among(returns.winner >= LEAST_SHARE * returns.cast)
    turnout = _telling(returns.issued[hits.tested], returns.electorate[hits.tested])
    result = _telling(returns.winner[hits.tested], returns.cast[hits.tested])
    alone = hits.counting(turnout, result).summary().result
    supported = (
        result.sum() >= FEWEST_TESTED
        and alone.z >= LEAST_RESULT_Z
        and alone.excess >= LEAST_RESULT_EXCESS * len(result)
    )
    hits = hits.counting(turnout & supported, result)
    found = hits.summary()
    return Evidence(
        _signal("whole_percentages", hits.tested, found.observed, found.expected, found.z, 0.004),
        hits.by_unit(),
    )


def _corner(returns: Returns) -> Evidence:
    """A separate peak where nearly everyone votes, and nearly all for the candidate.

    Postal, hospital and barracks stations may register whoever votes, and may lean one way. So units at exactly
    100% count only if the rest of the corner stands out without them, or if they are mostly all but unanimous
    while other units hardly ever are.
    """
    units, unanimous = returns.comparable, returns.share >= TOP
    exact = units & (np.maximum(returns.issued, returns.cast) >= returns.electorate)
    others = max(np.sum(exact & ~unanimous), np.sum(units & ~exact & unanimous))
    apart = np.sum(exact & unanimous) > CORNER_CONTRAST * others
    without = _corner_among(returns, units & ~exact)
    if apart or without.signal.z >= SUPPORTING_Z:
        return max(_corner_among(returns, units), without, key=lambda each: each.signal.fired)
    return without


def _corner_among(returns: Returns, units: Bools) -> Evidence:
    """An honest stronghold thins out towards the corner, so it has more units on the shoulder, which is twice as wide.

    Where full turnout is common, as under compulsory voting, it is common at other shares too. The corner must
    beat both explanations, and the test does not apply where the second would explain any corner at all.

    A stronghold may also lie inside the corner. It still thins out towards 100%, since some on any register have
    died or moved, while stuffing piles up there. An even spread would put a fifth of the corner in its top point.
    """
    # Spoilt ballots count here, or a few percent of them would keep any unit out of the corner.
    turnout = returns.cast / np.maximum(returns.electorate, 1)
    strong, full = units & (returns.share >= CORNER), units & (turnout >= CORNER)
    corner, shoulder = strong & full, int(np.sum(strong & ~full & (turnout >= SHOULDER)))
    usual = CORNER_CONTRAST * (np.sum(full & ~strong) + 1) / (np.sum(units & ~strong) + 1)
    observed, expected = int(corner.sum()), min(max(shoulder, usual * strong.sum()), strong.sum())
    if (
        np.sum(corner & (turnout >= TOP)) < LEAST_AT_TOP_TURNOUT * observed
        or np.sum(corner & (returns.share >= TOP)) < LEAST_AT_TOP_SHARE * observed
    ):
        expected = max(expected, observed)
    z = (observed - expected) / math.sqrt(max(observed + expected, 1)) if usual < 1 else math.nan
    return Evidence(
        _signal("corner", units, observed, expected, z, 0.0025), corner * (1 - expected / max(observed, 1))
    )
