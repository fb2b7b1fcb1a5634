"""The Scottish rules, the Australian Senate's, and RCTab's."""

from collections.abc import Iterator, Sequence
from functools import partial

from tallystick.election.contests import Contest
from tallystick.rules.base import WRITE_INS_SEATED, Assertion, Ballots, Outcome
from tallystick.rules.ranking import Ranked, first_preferences, tie_by_lot, unbroken_tie
from tallystick.rules.statutes import WriteIns
from tallystick.rules.stv.facts import Given, Tallies, widest
from tallystick.rules.stv.law import RCTAB, SCOTLAND, SENATE, Law
from tallystick.rules.stv.lots import every_way
from tallystick.rules.stv.parcels import Chain
from tallystick.rules.stv.paths import Facts, Paths
from tallystick.rules.stv.scrutiny import Scrutiny


class STV(Ranked, frozen=True):
    @property
    def law(self) -> Law:
        raise NotImplementedError

    def passed_over(self, contest: Contest) -> tuple[int, ...]:
        """Write-ins that go out first stay in the rankings, since their papers count towards the quota."""
        return contest.write_ins if self.statute.write_ins == "skip" else ()

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        votes = first_preferences(ballots)
        if not any(votes):
            return Outcome(votes, (), "There are no valid votes.")
        count, winners, obstacle = self.scrutinise(contest, Chain.of(ballots))
        if not obstacle and any(c in contest.write_ins for c in winners):
            obstacle = WRITE_INS_SEATED
        quota, fraction = divmod(count.quota, self.law.unit)
        return Outcome(votes, tuple(winners), obstacle, count.transcript(), quota=None if fraction else quota)

    def results(self, outcome: Outcome) -> dict[int, str]:
        out = {
            choice: f"out in round {number}"
            for number, stage in reversed(list(enumerate(outcome.transcript, 1)))
            for choice, total in enumerate(stage.totals)
            if not total
        }
        return out | {winner: f"wins seat {n}" for n, winner in enumerate(outcome.winners, 1)}

    def scrutinise(self, contest: Contest, chain: Chain) -> tuple[Scrutiny, list[int], str]:
        """The count, its sure winners, and the obstacle if a tie matters."""
        count = partial(Scrutiny, self.law, contest, self.standing(contest), self.seats, chain)
        spread = every_way(count, self.lot_order(contest))
        obstacle = ""
        if tie := spread.tie:
            obstacle = unbroken_tie(contest, tie.options, f"after round {tie.stage}")
        elif spread.lot_used and (tie := every_way(count, ()).tie):
            obstacle = tie_by_lot(contest, tie.tied, f"after round {tie.stage}")
        return spread.scrutiny, spread.sure, obstacle

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        """For all the winners if possible, and otherwise for as many of the first elected as can be had."""
        tallies = Tallies(ballots, self.seats)
        for target in _first_elected(outcome):
            if (claims := widest(tallies, partial(self._elects, contest, outcome, target))) is not None:
                return claims
        return ()

    def proves(
        self, contest: Contest, ballots: Ballots, outcome: Outcome, given: Sequence[Assertion]
    ) -> bool:
        filled = len(outcome.winners) == min(self.seats, len(self.standing(contest)))
        return filled and self._elects(contest, outcome, outcome.winners, Given(given))

    def secures(
        self, contest: Contest, ballots: Ballots, outcome: Outcome, given: Sequence[Assertion]
    ) -> tuple[int, ...]:
        facts = Given(given)
        return next((t for t in _first_elected(outcome) if self._elects(contest, outcome, t, facts)), ())

    def _elects(self, contest: Contest, outcome: Outcome, target: Sequence[int], facts: Facts) -> bool:
        standing, winners = tuple(self.standing(contest)), frozenset(outcome.winners)
        paths = Paths(facts, standing, self.seats, self.law, winners, self.lines(contest))
        return paths.all_elect(frozenset(target))


class ScottishSTV(STV, frozen=True, tag="stv-scotland"):
    jurisdiction: str = "scotland"

    @property
    def law(self) -> Law:
        return SCOTLAND


class SenateSTV(STV, frozen=True, tag="stv-senate"):
    """`finish_exclusion` carries out the last exclusion, as the count of 2016 did and that of 2019 did not."""

    jurisdiction: str = "australia"
    finish_exclusion: bool = False

    @property
    def law(self) -> Law:
        return SENATE._replace(finish_exclusion=self.finish_exclusion)


class RCTabSTV(STV, frozen=True, tag="stv-rctab"):
    """The count of RCTab, which cities in the United States use."""

    write_ins: WriteIns | None = "first"
    fractional_quota: bool = False

    @property
    def law(self) -> Law:
        return RCTAB._replace(fractional_quota=self.fractional_quota)


def _first_elected(outcome: Outcome) -> Iterator[tuple[int, ...]]:
    return (outcome.winners[:size] for size in range(len(outcome.winners), 0, -1))
