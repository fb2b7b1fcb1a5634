"""Two sources of facts about a count: assertions that are given, and ballots from which to choose some."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tallystick.election.arrays import Floats
from tallystick.rules.base import Assertion, Ballots
from tallystick.rules.stv.claims import SCALE, UNIT, Ahead, Candidates, Claim, Level, Papers, Position

MOST_ASSERTIONS = 2000
# In rankings times candidates tallied: some seconds. It limits one attempt, and the search for a wider lead.
MOST_WORK = 5 * 10**9
LEAST_LEAD = 0.5
LEAD_TOLERANCE = 1.05
# A list that is half as long is worth this much of the lead.
LEAD_GIVEN_UP = 0.1


class Given:
    """Only what the assertions say."""

    def __init__(self, assertions: Sequence[Assertion]) -> None:
        self._claims = set(assertions)
        self._rates: defaultdict[tuple[int, Position, bool], list[int]] = defaultdict(list)
        self._trailing: defaultdict[Position, set[Candidates]] = defaultdict(set)
        for claim in assertions:
            if isinstance(claim, Level) and claim.rate:
                self._rates[claim.candidate, claim.at, claim.above].append(claim.rate)
            elif isinstance(claim, Ahead):
                batch = set(claim.at.continuing).difference(claim.against.continuing).union(claim.losers)
                if len(batch) > 1:
                    self._trailing[claim.at].add(tuple(sorted(batch)))

    def hold(self, needs: Iterable[Sequence[Claim]]) -> bool:
        return all(not self._claims.isdisjoint(need) for need in needs)

    def rates(self, candidate: int, position: Position) -> tuple[int, int]:
        lows, highs = self._rates[candidate, position, True], self._rates[candidate, position, False]
        return max(lows, default=0), min(highs, default=SCALE)

    def trailing(self, position: Position) -> list[Candidates]:
        batches = [b for b in self._trailing[position] if set(b) <= set(position.continuing)]
        return [*sorted(batches, key=len, reverse=True), *((c,) for c in position.continuing)]


class Tallies:
    """The least and the most votes of each candidate at any position, on the reported ballots."""

    def __init__(self, ballots: Ballots, seats: int) -> None:
        self.seats = seats
        self.work = 0
        self._papers, self._counts = Papers(ballots.votes), ballots.counts
        self._choices = ballots.votes.shape[1]
        self.share = int(ballots.counts @ self._papers.valid) / (seats + 1)
        self._known: dict[tuple[Position, bool], Floats] = {}

    def at(self, position: Position, most: bool) -> Floats:
        if (position, most) not in self._known:
            self.work += len(self._counts) * self._choices
            values = self._papers.values(position)[most] * self._counts
            sums = np.bincount(self._papers.top(position.continuing), values, self._choices + 1)
            self._known[position, most] = sums / UNIT
        return self._known[position, most]

    def lead(self, claim: Claim) -> float:
        """The margin in votes. One paper moves a `Level` half as far as an `Ahead`, so its margin counts double."""
        if isinstance(claim, Ahead):
            least, most = self.at(claim.at, False)[claim.winner], self.at(claim.against, True)
            return float(claim.times * least - sum(most[c] for c in claim.losers) - claim.spare)
        needed = (self.share + (claim.threshold > 0)) / (1 - claim.rate / SCALE)
        excess = float(self.at(claim.at, not claim.above)[claim.candidate]) - needed
        return 2 * (excess if claim.above else -excess)


class _TooLongError(Exception):
    pass


class Reported:
    """What is true of the reported ballots by at least `lead` votes. `used` collects the claims relied on."""

    def __init__(self, tallies: Tallies, lead: float) -> None:
        self._tallies, self._lead, self._most_work = tallies, lead, tallies.work + MOST_WORK
        self.used: dict[Claim, None] = {}

    def hold(self, needs: Iterable[Sequence[Claim]]) -> bool:
        if len(self.used) > MOST_ASSERTIONS or self._tallies.work > self._most_work:
            raise _TooLongError
        chosen = []
        for need in needs:
            if (claim := next((c for c in need if self._tallies.lead(c) >= self._lead), None)) is None:
                return False
            chosen.append(claim)
        self.used.update(dict.fromkeys(chosen))
        return True

    def rates(self, candidate: int, position: Position) -> tuple[int, int]:
        tallies, share = self._tallies, self._tallies.share
        least = tallies.at(position, False)[candidate] - self._lead / 2
        most = tallies.at(position, True)[candidate] + self._lead / 2
        low = math.floor(SCALE * (1 - (share + 1) / max(least, share + 1)))
        high = math.floor(SCALE * (1 - share / max(most, share))) + 1
        # No total is more than all the valid papers, so a higher bound than theirs would claim nothing.
        return low, high if high * (tallies.seats + 1) < SCALE * tallies.seats else SCALE

    def trailing(self, position: Position) -> list[Candidates]:
        order = sorted(position.continuing, key=self._tallies.at(position, True).__getitem__)
        return [tuple(sorted(order[:size])) for size in range(len(order) - 1, 0, -1)]


def widest(tallies: Tallies, enough: Callable[[Reported], bool]) -> tuple[Claim, ...] | None:
    """Claims that are enough, with the least lead among them as wide as bisection finds it."""

    def claims(lead: float) -> tuple[Claim, ...] | None:
        facts = Reported(tallies, lead)
        try:
            return tuple(facts.used) if enough(facts) else None
        except _TooLongError:
            return None

    if (best := claims(LEAST_LEAD)) is None:
        return None
    good, bad, most_work = LEAST_LEAD, 2 * tallies.share * tallies.seats, tallies.work + MOST_WORK
    while bad > good * LEAD_TOLERANCE and tallies.work < most_work:
        lead = math.sqrt(good * bad)
        if (found := claims(lead)) is None:
            bad = lead
        else:
            good, best = lead, found
    plainer = claims(max(good * (1 - LEAD_GIVEN_UP), LEAST_LEAD))
    return plainer if plainer is not None and 2 * len(plainer) <= len(best) else best
