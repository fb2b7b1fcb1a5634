"""What every rule and assertion provides (Stark 2020, "Sets of half-average nulls")."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from tallystick.election.arrays import Ints
from tallystick.election.catalogue import find_name
from tallystick.election.contests import Contest
from tallystick.election.display import Tree
from tallystick.election.marks import Markings, Piles

WRITE_INS_WIN = "Write-in votes win, and the records do not say whom they are for."
WRITE_INS_SEATED = "Write-in votes take a seat, and the records do not say whom they are for."
WRITE_INS_MATTER = "The winners may depend on whom the write-in votes are for, and the records do not say."


class Ballots(NamedTuple):
    """Interpreted votes, one row a marking and one column a choice, and the cards that bear each row."""

    votes: Ints
    counts: Ints


class Assertion(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """The claim that the scores of all cards add up to more than `threshold`.

    Scores are whole numbers within `bounds` = (low, high), low < 0 < high, for any votes that the rule can
    return. A row of zeros scores 0. The assorter of the literature is (score - low) / (-2 low).
    """

    @property
    def bounds(self) -> tuple[int, int]:
        return -1, 1

    @property
    def threshold(self) -> int:
        return 0

    def score(self, votes: Ints) -> Ints:
        raise NotImplementedError

    def text(self, choices: Sequence[str]) -> str:
        raise NotImplementedError

    def margin(self, ballots: Ballots) -> float:
        """The lead in votes: how many cards of the worst kind it would take to undo the claim."""
        total = int(self.score(ballots.votes).astype(np.int64) @ ballots.counts)
        return (total - self.threshold) / -self.bounds[0]


class Stage(msgspec.Struct, frozen=True):
    """One step of a count: what happened, and each choice's exact total afterwards, or "" if it is out.

    `heading` names the totals, where they are not the cards that each choice holds in a round.
    """

    text: str
    totals: tuple[str, ...]
    heading: str = ""


class Outcome(msgspec.Struct, frozen=True):
    """A count. `obstacle` says why no sample could confirm it, such as a tie; `winners` are then the sure ones."""

    votes: tuple[int, ...]
    winners: tuple[int, ...]
    obstacle: str = ""
    transcript: tuple[Stage, ...] = ()
    quota: int | None = None


class Rule(msgspec.Struct, frozen=True, tag_field="name", forbid_unknown_fields=True):
    """`lot` is the result of drawing lots: names separated by semicolons, each of whom loses a tie to anyone
    named later or not at all.
    """

    seats: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    lot: str = ""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def additive(self) -> bool:
        """Whether each choice's total is enough to count the contest."""
        return False

    @property
    def heading(self) -> str:
        """What an outcome's `votes` are."""
        return "Votes"

    def most_marks(self, contest: Contest) -> int:
        """How many votes one card can add to the totals."""
        return 1 if contest.ranks else contest.votes_allowed

    def most_for_one(self, contest: Contest) -> int:
        """How many votes one card can add to one choice's total."""
        return 1

    def lot_order(self, contest: Contest) -> list[int]:
        names = [name.strip() for name in self.lot.split(";") if name.strip()]
        return [contest.choices.index(find_name(name, contest.choices, "choice")) for name in names]

    def interpret(self, contest: Contest, markings: Markings) -> Ints:
        """The votes that count, one row a marking, with zeros for a blank or void one.

        Machine records and readings of paper both pass through here before any assertion sees them.
        """
        raise NotImplementedError

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        raise NotImplementedError

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        """Claims which, if all true of the paper, mean that it has the same winners."""
        raise NotImplementedError

    def margins(self, ballots: Ballots, given: Sequence[Assertion]) -> list[float]:
        return [claim.margin(ballots) for claim in given]

    def proves(
        self, contest: Contest, ballots: Ballots, outcome: Outcome, given: Sequence[Assertion]
    ) -> bool:
        """Whether the given assertions are enough to establish the outcome."""
        return set(self.assertions(contest, ballots, outcome)) <= set(given)

    def secures(
        self, contest: Contest, ballots: Ballots, outcome: Outcome, given: Sequence[Assertion]
    ) -> tuple[int, ...]:
        """Where the assertions do not prove the outcome: the winners whom they do establish."""
        return ()

    def why_unproven(self, contest: Contest, ballots: Ballots) -> str:
        """Where no winner can be established: the likely reason, if the rule knows one."""
        return ""

    def explain(self, contest: Contest, winners: Sequence[int], given: Sequence[Assertion]) -> list[Tree]:
        """Trees for the report, where it is not plain why the assertions rule out other outcomes."""
        return []

    def results(self, outcome: Outcome) -> dict[int, str]:
        """A word or two for each choice whose fate needs saying."""
        return dict.fromkeys(outcome.winners, "wins")

    def remarks(self, contest: Contest, piles: Piles, outcome: Outcome) -> list[str]:
        """What a reader of the count should know about how it was made."""
        return []

    def ballots(self, contest: Contest, piles: Piles) -> Ballots:
        return Ballots(self.interpret(contest, piles.markings), piles.counts)
