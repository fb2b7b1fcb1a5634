"""Whoever beats each rival head to head (Blom and others 2023, "Risk-limiting audits for Condorcet elections")."""

from collections.abc import Sequence

import numpy as np

from tallystick.election.arrays import Bools, Ints
from tallystick.election.contests import Contest
from tallystick.rules.base import WRITE_INS_MATTER, WRITE_INS_WIN, Assertion, Ballots, Outcome, Stage
from tallystick.rules.preferences import Preferences, places
from tallystick.rules.ranking import Ranked, first_preferences, listed
from tallystick.rules.seating import highest


class Preferred(Assertion, frozen=True, tag="preferred"):
    """More cards put `winner` above `loser` than the reverse. The unranked are below all who are ranked."""

    winner: int
    loser: int

    def score(self, votes: Ints) -> Ints:
        winner, loser = places(votes[:, [self.winner, self.loser]])
        return np.asarray(np.subtract(winner < loser, loser < winner, dtype=np.int64))

    def text(self, choices: Sequence[str]) -> str:
        return f"More cards prefer {choices[self.winner]} to {choices[self.loser]} than the reverse"


class PreferredToWriteIns(Assertion, frozen=True, tag="preferred-to-write-ins"):
    """As `Preferred`, against whichever of the `lines` each card ranks highest."""

    winner: int
    lines: tuple[int, ...]

    def score(self, votes: Ints) -> Ints:
        return np.asarray(np.min([Preferred(self.winner, line).score(votes) for line in self.lines], axis=0))

    def text(self, choices: Sequence[str]) -> str:
        return f"More cards prefer {choices[self.winner]} to every write-in line than the reverse"


class Condorcet(Ranked, frozen=True, tag="condorcet"):
    """There is no winner if preferences run in a cycle: laws differ on what happens then."""

    def __post_init__(self) -> None:
        if self.seats != 1:
            raise ValueError("it fills one seat")

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        standing = self.standing(contest)
        votes = Preferences(ballots).head_to_head()[np.ix_(standing, standing)]
        beaten = dict(zip(standing, (votes > votes.T).sum(axis=1).tolist(), strict=True))
        shown = tuple(str(beaten.get(c, "")) for c in range(len(contest.choices)))
        top = _smith_set(votes > votes.T)
        level = bool((votes == votes.T)[np.ix_(top, top)].all())
        winners, obstacle = self._winner(contest, [standing[i] for i in top], level)
        if not obstacle and any(c.margin(ballots) <= 0 for c in self._over_lines(contest, winners)):
            obstacle = WRITE_INS_MATTER
        stage = Stage("", shown, "Rivals beaten")
        return Outcome(first_preferences(ballots), winners, obstacle, (stage,))

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        each = (Preferred(w, c) for w in outcome.winners for c in self.standing(contest) if c != w)
        return (*each, *self._over_lines(contest, outcome.winners))

    def _over_lines(self, contest: Contest, winners: Sequence[int]) -> list[Assertion]:
        lines = self.lines(contest)
        return [PreferredToWriteIns(winner, lines) for winner in winners if len(lines) > 1]

    def _winner(self, contest: Contest, top: list[int], level: bool) -> tuple[tuple[int, ...], str]:
        """`level` says that those at the top all tie with one another."""
        if not top:
            return (), "There are no candidates."
        if not level:
            return (), f"There is no Condorcet winner: none of {listed(contest, top)} beats all the others."
        winners, obstacle = highest(self, contest, [(0, c) for c in top], 1)
        if not obstacle and winners[0] in contest.write_ins:
            obstacle = WRITE_INS_WIN
        return tuple(winners), obstacle


def _smith_set(beats: Bools) -> Ints:
    """The fewest candidates who all beat everyone else."""
    order = np.argsort(-beats.sum(axis=1), kind="stable")
    sizes = (n for n in range(1, len(order)) if beats[np.ix_(order[:n], order[n:])].all())
    return np.sort(order[: next(sizes, len(order))])
