"""What all ranked rules share: turning raw marks into a ranking, and ties that go to lot."""

from collections.abc import Collection, Iterable

import numpy as np
from msgspec.structs import replace

from tallystick.election.arrays import Bools, Ints
from tallystick.election.catalogue import find_name
from tallystick.election.contests import Contest
from tallystick.election.errors import refuse
from tallystick.election.marks import OVERVOTE, Markings, Piles
from tallystick.election.text import plural
from tallystick.rules.base import WRITE_INS_MATTER, Ballots, Outcome, Rule
from tallystick.rules.statutes import JURISDICTIONS, PLAIN, Overvotes, Repeats, Skips, Statute, WriteIns


class Ranked(Rule, frozen=True):
    """A rule whose votes are places: 1 for a card's first choice, 2 for its next, and 0 for the unranked.

    `jurisdiction` names a `Statute`, and the next four options override its parts."""

    jurisdiction: str = PLAIN
    overvotes: Overvotes | None = None
    skips: Skips | None = None
    repeats: Repeats | None = None
    write_ins: WriteIns | None = None

    @property
    def statute(self) -> Statute:
        law = JURISDICTIONS[find_name(self.jurisdiction, JURISDICTIONS, "jurisdiction")]
        return Statute(
            self.overvotes or law.overvotes,
            law.skips if self.skips is None else self.skips,
            self.repeats or law.repeats,
            self.write_ins or law.write_ins,
            law.batch,
        )

    @property
    def heading(self) -> str:
        return "First choices"

    def most_marks(self, contest: Contest) -> int:
        return 1

    def can_count(self, contest: Contest) -> bool:
        return bool(contest.ranks)

    def interpret(self, contest: Contest, markings: Markings) -> Ints:
        if not self.can_count(contest):
            raise refuse(
                f"The {self.name} rule needs rankings, and {contest.name!r} has none.",
                "Choose another rule, or name only the ranked contests with --contest.",
            )
        passed_over = self.passed_over(contest)
        votes = np.zeros((len(markings), len(contest.choices)), np.int16, order="F")
        if not passed_over and _numbered_in_order(markings):
            votes[markings.owner, markings.choice] = markings.value
            if np.count_nonzero(votes) == len(markings.choice):
                return votes
            votes[:] = 0
        owner, choice = _valid_marks(markings, self.statute, passed_over)
        votes[owner, choice] = np.arange(len(owner)) - np.searchsorted(owner, owner) + 1
        return votes

    def passed_over(self, contest: Contest) -> tuple[int, ...]:
        """The choices that are struck from every ranking."""
        return () if self.statute.write_ins == "count" else contest.write_ins

    def standing(self, contest: Contest) -> list[int]:
        """The choices that could win."""
        out = () if self.statute.write_ins == "count" else contest.write_ins
        return [c for c in range(len(contest.choices)) if c not in out]

    def lines(self, contest: Contest) -> tuple[int, ...]:
        """The write-in lines that stand. Each mark on one may be for anybody who is not on the ballot."""
        return contest.write_ins if self.statute.write_ins == "count" else ()

    def why_unproven(self, contest: Contest, ballots: Ballots) -> str:
        written_in = ballots.counts @ ballots.votes[:, self.lines(contest)].any(axis=1)
        return WRITE_INS_MATTER if written_in else ""

    def remarks(self, contest: Contest, piles: Piles, outcome: Outcome) -> list[str]:
        """How irregular rankings were read, and whether the winners hang on a jurisdiction that nobody named."""
        if not (irregular := int(piles.counts @ _irregular(piles.markings))):
            return []
        remarks = [
            f"Irregular rankings on {plural(irregular, 'card')} are read by the {self.jurisdiction} rules: "
            f"{self.statute.text()}."
        ]
        if self.jurisdiction == PLAIN and (others := self._dissenting(contest, piles, outcome)):
            remarks.append(
                f"The result is different by the rules of {', '.join(others)}. "
                "Name yours with the option jurisdiction=NAME."
            )
        return remarks

    def _dissenting(self, contest: Contest, piles: Piles, outcome: Outcome) -> list[str]:
        """The jurisdictions that would elect others. Those that read rankings alike share one count."""
        differs, names = {self.statute: False}, []
        for name in JURISDICTIONS:
            rule = replace(self, jurisdiction=name)
            reading = rule.statute._replace(batch=False)
            if reading not in differs and rule.standing(contest):
                winners = rule.count(contest, rule.ballots(contest, piles)).winners
                differs[reading] = set(winners) != set(outcome.winners)
            if differs.get(reading):
                names.append(name)
        return names


def first_preferences(ballots: Ballots) -> tuple[int, ...]:
    return tuple((ballots.counts @ (ballots.votes == 1)).tolist())


def listed(contest: Contest, choices: Iterable[int]) -> str:
    return in_words(contest.choices[c] for c in choices)


def in_words(names: Iterable[str]) -> str:
    """Names as in a sentence: `A, B and C`."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def unbroken_tie(contest: Contest, tied: Iterable[int], when: str = "") -> str:
    """The obstacle when a tie matters and no lot is given. `when` is like `in round 3`."""
    return (
        f"There is a tie between {listed(contest, tied)}{f' {when}' if when else ''}, and it can change who wins. "
        "Draw lots as the law says, and give the loser's name as the option lot=NAME (or lot=NAME;NAME)."
    )


def tie_by_lot(contest: Contest, tied: Iterable[int], when: str = "") -> str:
    """The obstacle when the lot settled a tie that matters: there is a winner, but by no margin."""
    return (
        f"A tie between {listed(contest, tied)}{f' {when}' if when else ''} was settled by lot, "
        "so only a full hand count can confirm the outcome."
    )


def _numbered_in_order(markings: Markings) -> bool:
    """Whether every marking gives the ranks 1, 2, 3 and so on to one choice each."""
    if markings.choice.min(initial=0) < 0 or markings.value.min(initial=1) < 1:
        return False
    slots = markings.starts[markings.owner] + markings.value - 1
    if (slots >= markings.starts[1:][markings.owner]).any():
        return False
    used = np.zeros(len(slots), np.bool_)
    used[slots] = True
    return bool(used.all())


def _irregular(markings: Markings) -> Bools:
    """Which markings have an overvote, a blank rank before a marked one, or a repeat."""
    irregular = np.zeros(len(markings), np.bool_)
    if not _numbered_in_order(markings):
        order = np.lexsort((markings.value, markings.owner))
        due = np.arange(len(order)) - markings.starts[markings.owner] + 1
        irregular[markings.owner[(markings.value[order] != due) | (markings.choice[order] < 0)]] = True
    # A marking is sorted by choice, so a repeat stands next to its first.
    irregular[markings.owner[1:][(np.diff(markings.owner) == 0) & (np.diff(markings.choice) == 0)]] = True
    return irregular


def _valid_marks(markings: Markings, statute: Statute, passed_over: Collection[int]) -> tuple[Ints, Ints]:
    """The marking and the choice of each mark that counts, in order of marking and rank."""
    # An invalid write-in leaves its rank blank, as it does when it is rejected in adjudication.
    real = np.flatnonzero((markings.choice >= OVERVOTE) & (markings.value > 0))
    order = real[np.lexsort((markings.choice[real], markings.value[real], markings.owner[real]))]
    marks = np.stack([markings.owner[order], markings.value[order], markings.choice[order]]).astype(np.int64)
    marks = marks[:, np.diff(marks, axis=1, prepend=-2).any(axis=0)]
    if statute.repeats == "blank":
        marks = marks[:, ~_repeated(marks[0], marks[2])]
    owner, rank, choice = marks
    opens = np.diff(owner, prepend=-1) != 0
    step = np.where(opens, rank, np.diff(rank, prepend=0))
    overvoted = (step == 0) | (np.roll(step, -1) == 0) | (choice == OVERVOTE)
    ends = overvoted & (statute.overvotes == "exhaust")
    if statute.skips != "any":
        ends |= step > statute.skips + 1
    if statute.repeats == "exhaust":
        ends |= _repeated(owner, choice)
    ended = np.maximum.accumulate(np.where(ends, owner, -1)) == owner
    kept = ~ended & ~overvoted & ~np.isin(choice, list(passed_over))
    owner, choice = owner[kept], choice[kept]
    fresh = ~_repeated(owner, choice)
    return owner[fresh], choice[fresh]


def _repeated(owner: Ints, choice: Ints) -> Bools:
    """Which marks are for a choice that the same marking has marked before."""
    repeated: Bools = choice >= 0
    repeated[np.unique(owner * (choice.max(initial=0) + 2) + choice, return_index=True)[1]] = False
    return repeated
