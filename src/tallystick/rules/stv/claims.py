"""Assertions about candidates' totals at a position of the count. docs/stv.md derives the bounds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np

from tallystick.election.arrays import Bools, Ints
from tallystick.rules.base import Assertion
from tallystick.rules.ranking import in_words

UNIT = 100_000
"""A paper's value is in parts of this."""

SCALE = 10_000
"""A rate, which is a surplus divided by its candidate's total, is in parts of this."""

MOST_BYTES_KEPT = 100_000_000

Rate = Annotated[int, msgspec.Meta(ge=0, le=SCALE)]
Candidates = tuple[int, ...]


class Surplus(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """`candidate` reached the quota while `field` were continuing and the surpluses of `after` were waiting.

    That fixes which papers are the candidate's. Their rate of transfer is from `low` to `high`.
    Their values are cut to five decimal places, or to `four_places`.
    """

    candidate: int
    field: Candidates
    after: Candidates
    low: Rate
    high: Rate
    four_places: bool = False

    def passed_on(self, values: Ints, rate: int) -> Ints:
        step = 10 if self.four_places else 1
        return values * rate // (SCALE * step) * step


class Position(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """The end of a stage. `surpluses` are in order of election, and those of `waiting` have not yet moved."""

    continuing: Candidates
    surpluses: tuple[Surplus, ...] = ()
    waiting: Candidates = ()

    def among(self, continuing: Sequence[int]) -> "Position":
        return Position(tuple(sorted(continuing)), self.surpluses, self.waiting)

    def moved(self) -> "Position":
        """As if every waiting surplus had been transferred, and no one else elected."""
        return Position(self.continuing, self.surpluses)

    def text(self, choices: Sequence[str]) -> str:
        placed = {*self.continuing, *(s.candidate for s in self.surpluses)}
        out = [c for c in range(len(choices)) if c not in placed]
        events = [
            f"{choices[s.candidate]} is elected but not yet transferred"
            if s.candidate in self.waiting
            else f"{choices[s.candidate]} passes on {_percent(s.low)} to {_percent(s.high)}"
            for s in self.surpluses
        ]
        if len(out) > len(self.continuing):
            verb = "remains" if len(self.continuing) == 1 else "remain"
            events.append(f"only {_names(choices, self.continuing)} {verb}")
        elif out:
            events.append(f"{_names(choices, out)} {'is' if len(out) == 1 else 'are'} out")
        return f"once {', and '.join(events)}" if events else "on first preferences"


class Papers:
    """Who holds each ranking at a position, and the least and the most that it can be worth there."""

    def __init__(self, votes: Ints) -> None:
        self._votes = votes
        self._tops: dict[Candidates, Ints] = {}
        self._values: dict[tuple[tuple[Surplus, ...], Candidates], tuple[Ints, Ints]] = {}

    @cached_property
    def valid(self) -> Bools:
        return np.asarray(self._votes.any(axis=1))

    def top(self, field: Candidates) -> Ints:
        """Each ranking's first preference in the field, or the number of choices if it has none."""
        if field not in self._tops:
            self._make_room()
            # As unsigned, 0 - 1 puts the unranked last.
            places = (self._votes.T[list(field)] - 1).astype(np.uint16)
            best = places.min(axis=0)
            top = ((places == best) * np.array(field, np.int16)[:, None]).sum(axis=0, dtype=np.int16)
            top[best == np.iinfo(np.uint16).max] = self._votes.shape[1]
            self._tops[field] = top
        return self._tops[field]

    def values(self, position: Position) -> tuple[Ints, Ints]:
        """In `UNIT`s, rounded as in the count. A paper in a waiting surplus is worth nothing to anyone yet."""
        key = position.surpluses, position.waiting
        if key not in self._values:
            self._make_room()
            least, most = np.full((2, len(self._votes)), UNIT, np.int32)
            held: dict[int, Bools] = {}
            for surplus in position.surpluses:
                own = held[surplus.candidate] = self.top(surplus.field) == surplus.candidate
                for earlier in surplus.after:
                    own &= ~held[earlier]
                moved = surplus.candidate not in position.waiting
                least[own] = surplus.passed_on(least[own], surplus.low * moved)
                most[own] = surplus.passed_on(most[own], surplus.high * moved)
            self._values[key] = least, most
        return self._values[key]

    def worth(self, position: Position, holders: Candidates, most: bool) -> Ints:
        top = self.top(position.continuing)
        held = np.logical_or.reduce([top == holder for holder in holders])
        return np.multiply(self.values(position)[most], held, dtype=np.int64)

    def _make_room(self) -> None:
        if (2 * len(self._tops) + 8 * len(self._values)) * len(self._votes) > MOST_BYTES_KEPT:
            self._tops.clear()
            self._values.clear()


class Ahead(Assertion, frozen=True, tag="stv-ahead"):
    """The least that `winner` has `at` one position exceeds the most that `losers` have together `against` it.

    `spare` votes are added to the losers' side, for fractions that the Senate's count drops. The winner's
    votes count `times` over.
    """

    winner: int
    at: Position
    losers: Candidates
    against: Position
    spare: int = 0
    times: Literal[1, 2] = 1

    @property
    def bounds(self) -> tuple[int, int]:
        return -UNIT, self.times * UNIT

    @property
    def threshold(self) -> int:
        return self.spare * UNIT

    def score(self, votes: Ints) -> Ints:
        papers = Papers(votes)
        least = papers.worth(self.at, (self.winner,), False)
        return self.times * least - papers.worth(self.against, self.losers, True)

    def text(self, choices: Sequence[str]) -> str:
        winner, losers = choices[self.winner], _names(choices, self.losers)
        spare = f", allowing {self.spare} for rounding," if self.spare else ""
        if self.at == self.against:
            together = " together" * (len(self.losers) > 1)
            more = "more votes than" if self.times == 1 else "more than half the votes of"
            return f"{winner}{spare} has {more} {losers}{together} {self.at.text(choices)}"
        rivals = [c for c in self.against.continuing if c not in self.losers]
        limit = f"while {_names(choices, rivals)} remain" if len(rivals) > 1 else "while both remain"
        return f"{winner}{spare} has more votes {self.at.text(choices)} than {losers} can get {limit}"


class Level(Assertion, frozen=True, tag="stv-level"):
    """The candidate's total, less the share `rate` of it, is `above` the quota or else below it.

    The quota is that of the paper itself: with V valid papers it is over V / (seats + 1), by 1 at most.
    """

    candidate: int
    at: Position
    seats: Annotated[int, msgspec.Meta(ge=1)]
    above: bool
    rate: Rate = 0

    @property
    def weight(self) -> int:
        """What one `UNIT` of the candidate's total adds to the score."""
        return (self.seats + 1) * (SCALE - self.rate)

    @property
    def bounds(self) -> tuple[int, int]:
        full, empty = (self.weight - SCALE) * UNIT, -SCALE * UNIT
        return (empty, full) if self.above else (-full, -empty)

    @property
    def threshold(self) -> int:
        # A whole number of votes over V / (seats + 1) is a quota. A total with a fraction needs a vote more.
        return (self.seats + 1) * SCALE * UNIT if self.above and (self.rate or self.at.surpluses) else 0

    def score(self, votes: Ints) -> Ints:
        papers = Papers(votes)
        worth = papers.worth(self.at, (self.candidate,), not self.above)
        excess = self.weight * worth - papers.valid * np.int64(SCALE * UNIT)
        return excess if self.above else -excess

    def text(self, choices: Sequence[str]) -> str:
        if self.rate:
            claim = f"{'a surplus of over' if self.above else 'no surplus as large as'} {_percent(self.rate)}"
        else:
            claim = "a quota" if self.above else "less than a quota"
        return f"{choices[self.candidate]} has {claim} {self.at.text(choices)}"


Claim = Ahead | Level


def _percent(rate: int) -> str:
    return f"{100 * rate / SCALE:g}%"


def _names(choices: Sequence[str], candidates: Sequence[int]) -> str:
    return in_words([choices[c] for c in candidates])
