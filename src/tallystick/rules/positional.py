"""Borda and other schemes that give points for each place (Stark 2020, section 2.4)."""

import re
from collections.abc import Sequence
from fractions import Fraction
from math import lcm

import numpy as np

from tallystick.election.arrays import Ints
from tallystick.election.contests import Contest
from tallystick.election.errors import refuse
from tallystick.election.text import fraction
from tallystick.rules.base import WRITE_INS_MATTER, WRITE_INS_WIN, Assertion, Ballots, Outcome, Stage
from tallystick.rules.ranking import Ranked, first_preferences
from tallystick.rules.seating import highest

MOST_POINTS = 10**9


class MorePoints(Assertion, frozen=True, tag="positional"):
    """`winner` has more points than `loser`, where the first place earns `points[0]` and so on."""

    winner: int
    loser: int
    points: tuple[int, ...]

    def __post_init__(self) -> None:
        if not any(self.points) or not all(0 <= points <= MOST_POINTS for points in self.points):
            raise ValueError("points must not be negative, huge or all 0")

    @property
    def bounds(self) -> tuple[int, int]:
        return -max(self.points), max(self.points)

    def score(self, votes: Ints) -> Ints:
        return _earned(self.points, votes[:, self.winner]) - _earned(self.points, votes[:, self.loser])

    def text(self, choices: Sequence[str]) -> str:
        return f"{choices[self.winner]} has more points than {choices[self.loser]}"


class MorePointsThanWriteIns(MorePoints, frozen=True, tag="positional-write-ins"):
    """The `loser` is a write-in line, and takes from each card the most that it or one of the `others` earns."""

    others: tuple[int, ...]

    def score(self, votes: Ints) -> Ints:
        written_in = _earned(self.points, votes[:, [self.loser, *self.others]]).max(axis=1)
        return np.asarray(_earned(self.points, votes[:, self.winner]) - written_in)

    def text(self, choices: Sequence[str]) -> str:
        return f"{choices[self.winner]} has more points than anyone on the write-in lines can have"


class Scheme(Ranked, frozen=True):
    """The choices with most points win. A choice that a card leaves unranked earns nothing from it."""

    def scale(self, candidates: int) -> list[Fraction]:
        """The points for each place, from the first."""
        raise NotImplementedError

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        points, unit = self._whole_points(contest)
        totals = {
            c: int(_earned(points, ballots.votes[:, c]) @ ballots.counts) for c in self.standing(contest)
        }
        winners, obstacle = highest(self, contest, [(n, c) for c, n in totals.items()], self.seats)
        if not obstacle and any(c in contest.write_ins for c in winners):
            obstacle = WRITE_INS_WIN
        if not obstacle and any(c.margin(ballots) <= 0 for c in self._over_lines(contest, winners, points)):
            obstacle = WRITE_INS_MATTER
        shown = tuple(
            str(Fraction(totals[c], unit)) if c in totals else "" for c in range(len(contest.choices))
        )
        return Outcome(first_preferences(ballots), tuple(winners), obstacle, (Stage("", shown, "Points"),))

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        points, _ = self._whole_points(contest)
        losers = [c for c in self.standing(contest) if c not in outcome.winners]
        each = (MorePoints(winner, loser, points) for winner in outcome.winners for loser in losers)
        return (*each, *self._over_lines(contest, outcome.winners, points))

    def _over_lines(
        self, contest: Contest, winners: Sequence[int], points: tuple[int, ...]
    ) -> list[Assertion]:
        lines = self.lines(contest)
        return [MorePointsThanWriteIns(w, lines[0], points, lines[1:]) for w in winners if len(lines) > 1]

    def _whole_points(self, contest: Contest) -> tuple[tuple[int, ...], int]:
        """The scale in whole units, and how many of those make a point."""
        scale = self.scale(len(self.standing(contest)))
        unit = lcm(*(points.denominator for points in scale))
        if max(scale, default=0) * unit > MOST_POINTS:
            raise refuse(
                f"The points of {contest.name!r} are too large or too finely divided to add exactly.",
                "Use the positional rule, with points rounded as the law says.",
            )
        return tuple(int(points * unit) for points in scale), unit


class Borda(Scheme, frozen=True, tag="borda"):
    """With n candidates, the places earn n - 1, n - 2 and so on."""

    def scale(self, candidates: int) -> list[Fraction]:
        return [Fraction(points) for points in range(candidates - 1, 0, -1)]


class Dowdall(Scheme, frozen=True, tag="dowdall"):
    """The places earn 1, 1/2, 1/3 and so on, as in Nauru."""

    def scale(self, candidates: int) -> list[Fraction]:
        return [Fraction(1, place) for place in range(1, candidates + 1)]


class Positional(Scheme, frozen=True, tag="positional"):
    """The places earn the listed `points`, such as `12,10,8`, and later places earn nothing."""

    points: str = ""

    def scale(self, candidates: int) -> list[Fraction]:
        scale = [fraction(part, "number of points") for part in re.findall(r"[^,;\s]+", self.points)]
        if not any(scale) or min(scale) < 0:
            raise refuse(
                "The positional rule needs the points for each place, with none below 0.",
                "Give an option like points=3,2,1.",
            )
        return scale


def _earned(points: Sequence[int], place: Ints) -> Ints:
    return np.array([0, *points, 0], np.int64).take(place, mode="clip")
