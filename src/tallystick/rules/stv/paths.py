"""Following every count that a set of facts leaves possible. No ballot is looked at here.

Where the facts do not say who reaches the quota, which surplus moves or who is excluded, each case is followed.

Write-in lines stand for any number of people, so they continue or go out as one block, and are never elected.
For the last vacancy, a block that continues stands for any of its people continuing.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import NamedTuple, Protocol

from tallystick.rules.stv.claims import SCALE, Ahead, Candidates, Claim, Level, Position, Surplus
from tallystick.rules.stv.law import Law

MOST_STEPS = 2000


class Facts(Protocol):
    def hold(self, needs: Iterable[Sequence[Claim]]) -> bool:
        """Whether each need is met, by any one of its claims."""

    def rates(self, candidate: int, position: Position) -> tuple[int, int]:
        """Rates to ask about, as the low and the high bound on this candidate's."""

    def trailing(self, position: Position) -> list[Candidates]:
        """Sets of candidates to ask about, as being behind others. Larger sets come first."""


class Step(NamedTuple):
    """A position, all those elected, and whether those who reach the quota there are among them yet."""

    position: Position
    elected: frozenset[int]
    settled: bool


UNKNOWN = Step(Position(()), frozenset(), True)
"""A case that cannot be followed, and so elects no one."""


@dataclass(frozen=True)
class Paths:
    """`winners` are the reported ones, and `lines` the write-in lines among those standing."""

    facts: Facts
    standing: Candidates
    seats: int
    law: Law
    winners: frozenset[int]
    lines: Candidates

    def all_elect(self, target: frozenset[int]) -> bool:
        """Whether every possible count elects all the target. False, too, after `MOST_STEPS` steps."""
        if self.winners.intersection(self.lines):
            return False
        start = Step(Position(self.standing), frozenset(), False)
        stack, seen = [start], {start}
        while stack:
            step = stack.pop()
            continuing, vacancies = step.position.continuing, self.seats - len(step.elected)
            missing = target - step.elected
            if len(missing) > vacancies or not missing <= set(continuing):
                return False
            lines = self._lines(step.position)
            if not missing or (len(continuing) <= vacancies and not lines):
                continue
            if not self.law.weighted and step.elected and (vacancies > 1 or lines):
                # From here a Senate paper can gain value, or pass through any number of people's parcels.
                return False
            for following in self._next(step, vacancies, missing):
                if following not in seen:
                    seen.add(following)
                    stack.append(following)
                if len(seen) > MOST_STEPS:
                    return False
        return True

    def _next(self, step: Step, vacancies: int, missing: frozenset[int]) -> Iterator[Step]:
        # For the last vacancy, whoever reaches the quota has more than all the rest, and would outlast them.
        position = step.position.moved() if vacancies == 1 else step.position
        if self._unbeatable(position, vacancies, missing):
            return
        if vacancies > 1 and not step.settled:
            yield from self._elections(step, vacancies, missing)
            return
        following = self._transfers(position) if position.waiting else self._exclusions(position, vacancies)
        yield from (Step(after, step.elected, False) for after in following)

    def _lines(self, position: Position) -> Candidates:
        return tuple(c for c in self.lines if c in position.continuing)

    def _named(self, position: Position) -> Position:
        return position.among([c for c in position.continuing if c not in self.lines])

    def _rivals(self, candidates: Sequence[int]) -> list[Candidates]:
        """Each of them alone, but the lines as one."""
        lines = tuple(c for c in candidates if c in self.lines)
        return [(c,) for c in candidates if c not in lines] + [lines] * bool(lines)

    def _elections(self, step: Step, vacancies: int, missing: frozenset[int]) -> Iterator[Step]:
        position, named = step.position, self._named(step.position).continuing
        sure = [c for c in named if self._any(Level(c, position, self.seats, True))]
        left = 0 if missing <= set(sure) else max(vacancies - len(sure), 0)
        # The last vacancy is settled without the quota, so it does not matter who else has one then.
        others = [c for c in named if c not in sure] if left > 1 else []
        if left > 1 and (lines := self._lines(position)):
            # Nobody written in has a quota if the lines trail someone who has none.
            needs = ([self._short(c, position), [self._ahead(c, position, lines, position)]] for c in others)
            if not any(map(self.facts.hold, needs)):
                yield UNKNOWN
                return
        doubtful = [c for c in others if not self._any(*self._short(c, position))]
        for size in range(min(len(doubtful), left) + 1):
            for also in combinations(doubtful, size):
                new = sorted([*sure, *also])
                finished = missing <= set(new) or len(new) >= vacancies
                after = Position(
                    tuple(c for c in position.continuing if c not in new),
                    position.surpluses + (() if finished else tuple(self._surplus(c, position) for c in new)),
                    tuple(sorted([*position.waiting, *new])),
                )
                yield Step(after, step.elected.union(new), True)

    def _short(self, candidate: int, position: Position) -> list[Claim]:
        """Claims that each keep the candidate under the quota here. The first ones serve at more positions.

        A paper stays with a continuing candidate at one value, so fewer rivals or waiting surpluses only add.
        """
        moved = position.moved()
        rivals = self.winners.intersection(position.continuing) | {candidate}
        wider = [Position((candidate,)), moved.among(list(rivals)), moved, position]
        return [Level(candidate, at, self.seats, False) for at in wider]

    def _surplus(self, candidate: int, position: Position) -> Surplus:
        low, high = self.facts.rates(candidate, position)
        if not (low > 0 and self._any(Level(candidate, position, self.seats, True, low))):
            low = 0
        if not (high < SCALE and self._any(Level(candidate, position, self.seats, False, high))):
            high = SCALE
        return Surplus(candidate, position.continuing, position.waiting, low, high, self.law.places == 4)

    def _transfers(self, position: Position) -> Iterator[Position]:
        """A larger surplus has a higher rate, so one whose rate is surely below another's does not go first."""
        if self.law.surplus_order == "together":
            yield position.moved()
            return
        waiting = [s for s in position.surpluses if s.candidate in position.waiting]
        for surplus in waiting:
            if all(surplus.high >= other.low for other in waiting if other is not surplus):
                left = tuple(c for c in position.waiting if c != surplus.candidate)
                yield Position(position.continuing, position.surpluses, left)

    def _unbeatable(self, position: Position, vacancies: int, missing: frozenset[int]) -> bool:
        """Whether the missing winners stay ahead of all but `vacancies - 1` others, whatever happens next."""
        winners = self.winners.intersection(position.continuing)
        losers, moved = [c for c in position.continuing if c not in winners], position.moved()
        return len(winners) <= vacancies and self.facts.hold(
            (
                [self._always_ahead(w, loser), self._ahead(w, position, loser, moved.among([w, *loser]))]
                for w, loser in product(sorted(missing), self._rivals(losers))
            )
        )

    def _exclusions(self, position: Position, vacancies: int) -> Iterator[Position]:
        lines, named = self._lines(position), self._named(position)
        trailing = self.facts.trailing(position)
        if lines:
            trailing = list(dict.fromkeys(tuple(sorted({*b, *lines})) for b in [*trailing, ()]))
        most = len(position.continuing) - vacancies
        for batch in (b for b in trailing if (lines or len(b) > 1) and len(b) <= most):
            rest = position.among([c for c in position.continuing if c not in batch])
            if self._go_first(batch, position, rest, vacancies):
                yield rest
                return
        if lines:
            # With only some of their people out, the papers of a later surplus would be unknown.
            yield named if vacancies == 1 else UNKNOWN.position
        last = (b for at in dict.fromkeys([named, position]) for b in self.facts.trailing(at) if len(b) == 1)
        lowest = dict.fromkeys(b for b in last if b[0] not in lines)
        for c in named.continuing:
            lower = [b for b in lowest if b != (c,)]
            claims = [self._always_ahead(c, b) for b in lower]
            claims += [self._ahead(c, position, b, named) for b in lower]
            if lines:
                # One who has more than half of what a rival and the lines share is not below them both.
                claims.append(self._ahead(c, position, lines, position))
                claims += [Ahead(c, position, b + lines, position, times=2) for b in lower]
            if not self._any(*claims):
                yield position.among([other for other in position.continuing if other != c])

    def _go_first(self, batch: Candidates, position: Position, rest: Position, vacancies: int) -> bool:
        """Whether the whole batch is excluded before anything happens to the rest.

        Its members trail the rest even all together, or at least each does with all the papers that it can get.
        """
        ahead = rest.continuing
        short = [self._short(c, rest) for c in ahead if vacancies > 1]
        together = ([self._ahead(c, position, batch, position)] for c in ahead)
        rivals = self._rivals(batch)
        each = ([self._ahead(c, position, b, position.among([*ahead, *b]))] for c in ahead for b in rivals)
        return any(self.facts.hold(chain(short, behind)) for behind in (together, each))

    def _always_ahead(self, winner: int, losers: Candidates) -> Claim:
        """First preferences keep their full value, and no paper is ever worth more than that."""
        return Ahead(winner, Position(self.standing), losers, Position(tuple(sorted([winner, *losers]))))

    def _any(self, *claims: Claim) -> bool:
        return self.facts.hold([claims])

    def _ahead(self, winner: int, at: Position, losers: Candidates, against: Position) -> Claim:
        # A Senate surplus reaches a candidate in fewer parcels than there are candidates. Each drops a fraction.
        spare = 0 if self.law.weighted else len(at.surpluses) * len(self.standing)
        return Ahead(winner, at, losers, against, spare)
