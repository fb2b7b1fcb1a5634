"""Instant runoff: the lowest candidate goes out, and each of their cards moves to its next standing choice."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal

import msgspec
import numpy as np

from tallystick.election.contests import Contest
from tallystick.election.display import Tree
from tallystick.election.errors import refuse
from tallystick.rules.base import WRITE_INS_WIN, Assertion, Ballots, Outcome, Stage
from tallystick.rules.elimination_trees import Contradictions, Drawing
from tallystick.rules.preferences import Preferences
from tallystick.rules.raire import Search
from tallystick.rules.ranking import Ranked, listed, tie_by_lot, unbroken_tie
from tallystick.rules.runoff import Runoff
from tallystick.rules.runoff_assertions import NotEliminatedBefore, NotEliminatedNext
from tallystick.rules.stv.facts import Given, Tallies, widest
from tallystick.rules.stv.law import SCOTLAND
from tallystick.rules.stv.paths import Facts, Paths

Raire = NotEliminatedBefore | NotEliminatedNext


class InstantRunoff(Ranked, frozen=True, tag="irv"):
    """`batch` overrides the jurisdiction's batch elimination. The count runs `until` a majority or the last two.

    Neither can change the winner. `work_limit` bounds the search for assertions.
    """

    batch: bool | None = None
    until: Literal["majority", "two"] = "majority"
    work_limit: Annotated[int, msgspec.Meta(ge=1)] = 200_000

    def __post_init__(self) -> None:
        if self.seats != 1:
            raise ValueError("it fills one seat, so use stv-scotland or stv-senate for more")

    def can_count(self, contest: Contest) -> bool:
        """A single vote is a ranking of one."""
        return bool(contest.ranks) or (contest.votes_allowed == 1 and not contest.top_score)

    def passed_over(self, contest: Contest) -> tuple[int, ...]:
        return contest.write_ins if self.statute.write_ins == "skip" else ()

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        if not (standing := self.standing(contest)):
            raise refuse(f"{contest.name!r} has no candidates.", "Check the file and the option write_ins.")
        runoff, ties = Runoff(ballots, range(len(contest.choices))), _Ties(self, contest, ballots)
        first, stages = tuple(runoff.totals), list[Stage]()
        if write_ins := sorted(set(runoff.standing).difference(standing)):
            if any(first[c] for c in write_ins):
                stages.append(Stage("Write-ins are eliminated first.", runoff.shown()))
            runoff.eliminate(write_ins)
        how = ""
        while not self._finished(runoff):
            out, why = self._without_a_tie(runoff) or ties.settle(runoff, f"in round {len(stages) + 1}")
            if not out:
                return Outcome(first, (), ties.obstacle, (*stages, Stage(why, runoff.shown())))
            if len(runoff.standing) == 2:
                standing, how = [c for c in runoff.standing if c not in out], why
                break
            text = f"{listed(contest, out)} {'are' if out[1:] else 'is'} eliminated{why}."
            stages.append(Stage(text, runoff.shown()))
            runoff.eliminate(out)
        winner = next(c for c in reversed(runoff.standing) if c in standing)
        last = Stage(f"{contest.choices[winner]} wins{how}.", runoff.shown())
        obstacle = WRITE_INS_WIN if winner in contest.write_ins else ties.obstacle
        return Outcome(first, (winner,), obstacle, (*stages, last))

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        standing = self.standing(contest)
        if outcome.obstacle or len(standing) < 2:
            return ()
        if len(lines := self.lines(contest)) < 2:
            search = Search(Preferences(ballots), Runoff(ballots, standing).order(), self.work_limit)
            claims = search.assertions()
            if all(_holds_if_shared(claim, lines) for claim in claims):
                return claims
        return widest(Tallies(ballots, 1), partial(self._elects, contest, outcome)) or ()

    def margins(self, ballots: Ballots, given: Sequence[Assertion]) -> list[float]:
        """As `Assertion.margin`, but quick for the thousands of assertions that a close field can need."""
        if not given:
            return []
        preferences = Preferences(ballots)

        def margin(claim: Assertion) -> float:
            if not isinstance(claim, NotEliminatedNext):
                return claim.margin(ballots)
            piles = preferences.piles(np.array([claim.winner, claim.loser]), np.array(claim.continuing))
            winner, loser = preferences.cards(piles).tolist()
            return float(winner - loser)

        return list(map(margin, given))

    def proves(
        self, contest: Contest, ballots: Ballots, outcome: Outcome, given: Sequence[Assertion]
    ) -> bool:
        if len(outcome.winners) != 1:
            return False
        lines = self.lines(contest)
        contradictions = Contradictions(
            self.standing(contest), [c for c in given if _holds_if_shared(c, lines)]
        )
        if len(lines) < 2 and contradictions.leave_only(outcome.winners[0], self.work_limit):
            return True
        return bool(lines) and self._elects(contest, outcome, Given(given))

    def _elects(self, contest: Contest, outcome: Outcome, facts: Facts) -> bool:
        """An instant runoff is STV for one seat, whose proof allows for anybody on the write-in lines."""
        standing, winners = tuple(self.standing(contest)), frozenset(outcome.winners)
        return Paths(facts, standing, 1, SCOTLAND, winners, self.lines(contest)).all_elect(winners)

    def explain(self, contest: Contest, winners: Sequence[int], given: Sequence[Assertion]) -> list[Tree]:
        if len(winners) != 1 or not given or not isinstance(given[0], Raire):
            return []
        return Drawing(Contradictions(self.standing(contest), given), contest.choices).trees(winners[0])

    def results(self, outcome: Outcome) -> dict[int, str]:
        results = {
            choice: f"out in round {number}"
            for number, (stage, after) in enumerate(pairwise(outcome.transcript), 1)
            for choice, total in enumerate(stage.totals)
            if total and not after.totals[choice]
        }
        return results | dict.fromkeys(outcome.winners, "wins")

    def _finished(self, runoff: Runoff) -> bool:
        *others, leader = (runoff.totals[c] for c in runoff.standing)
        return not others or (leader > sum(others) and (self.until == "majority" or len(others) == 1))

    def _without_a_tie(self, runoff: Runoff) -> tuple[list[int], str] | None:
        """Who goes out next and why, unless that takes a choice between equals."""
        lowest = runoff.lowest()
        groups = [size for size in runoff.hopeless() if size <= len(runoff.standing) - 2]
        batch = self.statute.batch if self.batch is None else self.batch
        if batch and groups and groups[-1] > 1:
            return runoff.standing[: groups[-1]], ": together they have fewer votes than the next candidate"
        if len(lowest) == 1:
            return lowest, ""
        if len(lowest) in groups:
            return lowest, ": they are tied, and together have fewer votes than the next candidate"
        return None


def _holds_if_shared(claim: Assertion, lines: Sequence[int]) -> bool:
    """Whether a RAIRE claim still rules out its eliminations if several people share the one write-in line.

    The line then stands for the last of them to go. The others may have passed their cards to any loser.
    """
    if not isinstance(claim, Raire) or claim.winner in lines:
        return False
    return (
        claim.loser in lines
        or isinstance(claim, NotEliminatedBefore)
        or set(lines).isdisjoint(claim.continuing)
    )


class _Ties:
    """Settles ties for last place. A tie is harmless if no way of breaking it can change the winner."""

    def __init__(self, rule: InstantRunoff, contest: Contest, ballots: Ballots) -> None:
        self._rule, self._contest, self._ballots = rule, contest, ballots
        self._lot = rule.lot_order(contest)
        self._winner_is_sure = False
        self.obstacle = ""

    def settle(self, runoff: Runoff, when: str) -> tuple[list[int], str]:
        """Who goes out and why: nobody, if the count must wait for a lot."""
        tied = runoff.lowest()
        loser = next((c for c in self._lot if c in tied), None)
        harmless = bool(runoff.hopeless()) or self._sure(runoff.standing)
        if loser is not None:
            if not harmless:
                self.obstacle = self.obstacle or tie_by_lot(self._contest, tied, when)
            return [loser], " by lot"
        if harmless:
            return tied[:1], ", as first on the ballot of those tied: the order cannot change the winner"
        self.obstacle = unbroken_tie(self._contest, tied, when)
        return [], f"{listed(self._contest, tied)} are tied."

    def _sure(self, standing: Sequence[int]) -> bool:
        if not self._winner_is_sure:
            order = Runoff(self._ballots, standing).order()
            search = Search(Preferences(self._ballots), order, self._rule.work_limit)
            self._winner_is_sure = search.widest_margin(at_most=1) > 0
        return self._winner_is_sure
