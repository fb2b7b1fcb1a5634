"""Taking in what boards saw: readings of sampled cards, counts of sampled batches, and full hand counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tallystick.audit.committing.secrecy import seals
from tallystick.audit.entering.notation import check_marks, read_marks
from tallystick.audit.entering.tallies import BatchCount, Marks, Tallier, check_hand_count, read_piles
from tallystick.audit.folder import Writer
from tallystick.audit.samples.measuring import measure
from tallystick.audit.state import Entry, State
from tallystick.election.catalogue import find_name
from tallystick.election.errors import Problems, refuse
from tallystick.election.marks import Marking
from tallystick.election.text import fold, plural, suggestion
from tallystick.record import events as e
from tallystick.record.terms import OPEN, POOLED

__all__ = ["HandCount", "Marks", "Reading", "enter", "markings_of", "public_reading"]


@dataclass(frozen=True)
class Reading:
    """What a board saw on one card, by contest name. Changing an earlier reading needs a `reason`.

    With `rest_absent`, contests left out are not on the card. Otherwise they keep any earlier reading.
    """

    card: str
    contests: Mapping[str, Marks] = field(default_factory=dict)
    found: bool = True
    rest_absent: bool = False
    by: str = ""
    comment: str = ""
    reason: str = ""
    file: str = ""
    row: int | None = None


@dataclass(frozen=True)
class HandCount:
    """One county's count of a contest: (marks, cards), or (choice, votes) where totals are enough."""

    contest: str
    county: str
    piles: Sequence[tuple[Marks, int]]
    by: str = ""
    reason: str = ""
    file: str = ""
    row: int | None = None


def markings_of(entry: Entry) -> dict[int, Marking | None]:
    """A reading's markings, unsealed. Only the custodian's copy has those of sealed cards."""
    assert isinstance(entry.event, e.Read)
    shown = {i: seen for i, seen in entry.event.contests.items() if not isinstance(seen, str)}
    return shown | (entry.private.markings or {})


def public_reading(state: State, card: int, markings: Mapping[int, Marking | None]) -> dict[int, e.Seen]:
    """A reading with a seal in place of each secret marking.

    A pooled card's style is not public, so a contest that it lacks is shown as blank, or sealed as such.
    If its votes would still show that it has no common style, or it is cover for such a card, they are all sealed.
    """
    evidence = state.evidence
    if (kind := int(evidence.kinds([card])[0])) == OPEN:
        return dict(markings)
    voted = {i for i, marking in markings.items() if marking}
    rare = kind == POOLED and (
        card in state.cover()
        or not any(map(voted.issubset, [(), *state.secrets(evidence.county_of(card)).styles]))
    )
    public: dict[int, e.Seen] = {}
    for i, marking in markings.items():
        public[i] = own = marking or () if kind == POOLED else marking
        if own is not None and (rare or evidence.is_secret(card, kind, i)):
            contest = state.terms.contests[i].contest
            public[i] = seals(state.custody.key, i, contest, evidence.rule(i), {card: own})[card]
    return public


def enter(
    writer: Writer, readings: Sequence[Reading], counts: Sequence[HandCount | BatchCount], reason: str = ""
) -> int:
    """Append all of them, or none if any has a fault. Returns how many were new or changed."""
    state, problems = writer.state, Problems()
    clerk, tallier = _Clerk(state, reason), Tallier(state, reason)
    prepared: dict[object, tuple[e.Event, e.Private] | None] = {}
    items: list[Reading | HandCount | BatchCount] = [*readings, *counts]
    for item in items:
        with problems.gathering(item.file, item.row):
            keys: Sequence[object]
            if isinstance(item, BatchCount):
                keys, event = tallier.tally(item)
            else:
                key, event = clerk.reading(item) if isinstance(item, Reading) else clerk.hand_count(item)
                keys = [key]
            if [key for key in keys if prepared.setdefault(key, event) != event]:
                raise refuse("This is entered twice, differently.", "Keep only the right one.")
    problems.raise_any()
    events = list({id(event): event for event in prepared.values() if event}.values())
    for public, private in events:
        writer.append(public, private)
    if not state.round_open and any(isinstance(public, e.Read | e.Tallied) for public, _ in events):
        writer.append(e.Closed(state.round, measure(state)))
    return len(events)


class _Clerk:
    """Checks entries against the audit, and makes their events. An entry that changes nothing makes none."""

    def __init__(self, state: State, reason: str) -> None:
        self._state, self._reason = state, reason
        self._numbers = {terms.contest.name: i for i, terms in enumerate(state.terms.contests)}
        self._open = state.open_targets()
        self._parsed: dict[tuple[int, Marks], Marking | None] = {}

    def reading(self, reading: Reading) -> tuple[int, tuple[e.Event, e.Private] | None]:
        if self._state.evidence.design.by_batch:
            raise refuse(
                "This audit counts whole batches, and reads no single card.", "Use its tally sheets."
            )
        state, card = self._state, self._card(reading.card)
        if not reading.found and reading.contests:
            raise refuse(f"Card {reading.card} is 'not found' but has marks.", "Clear one or the other.")
        earlier = state.history[card][-1] if card in state.readings else None
        before = markings_of(earlier) if earlier else {}
        markings = self._markings(reading, card, before) if reading.found else {}
        if earlier:
            changed = state.readings[card].found != reading.found or any(
                markings.get(i, 0) != m for i, m in before.items()
            )
            if not changed and markings == before and reading.comment in ("", earlier.private.comment):
                return card, None
            if changed and not (reading.reason or self._reason):
                raise refuse(
                    f"Card {reading.card} was already entered differently.", "To correct it, give a reason."
                )
        public = public_reading(state, card, markings)
        reason = (reading.reason or self._reason) if earlier else ""
        private = e.Private(
            by=reading.by,
            reason=reason,
            comment=reading.comment,
            markings=None if public == markings else markings,
        )
        return card, (e.Read(card, reading.found, public), private)

    def hand_count(self, count: HandCount) -> tuple[tuple[int, int], tuple[e.Event, e.Private] | None]:
        state, contest = self._state, self._contest(count.contest)
        names = [county.name for county in state.terms.counties]
        county = (
            0
            if len(names) == 1 and not count.county
            else names.index(find_name(count.county, names, "county"))
        )
        event = e.Counted(contest, county, read_piles(state, contest, count.piles).listed())
        state.check(event)
        check_hand_count(state, event)
        earlier = state.hand_counts[contest].get(county)
        if earlier == event.piles:
            return (contest, county), None
        if earlier is not None and not (count.reason or self._reason):
            raise refuse(
                f"{count.contest!r} was already counted differently.", "To correct it, give a reason."
            )
        reason = "" if earlier is None else count.reason or self._reason
        return (contest, county), (event, e.Private(by=count.by, reason=reason))

    def _markings(
        self, reading: Reading, card: int, before: dict[int, Marking | None]
    ) -> dict[int, Marking | None]:
        contests, county = self._state.terms.contests, self._state.evidence.county_of(card)
        markings, problems = dict(before), Problems()
        if reading.rest_absent:
            markings = {i: None for i, terms in enumerate(contests) if county in terms.counties} | markings
        for name, marks in reading.contests.items():
            with problems.gathering():
                contest = self._contest(name)
                markings[contest] = self._marking(contest, marks)
        problems.raise_any()
        if missing := [
            contests[i].contest.name
            for i in self._open
            if county in contests[i].counties and i not in markings
        ]:
            named = ", ".join(map(repr, missing[:3])) + ", ..." * (len(missing) > 3)
            raise refuse(
                f"Card {reading.card} has no entry for {plural(len(missing), 'targeted contest')}: {named}.",
                "Enter the marks, 'blank' or 'absent', or set its status to 'rest absent'.",
            )
        return dict(sorted(markings.items()))

    def _card(self, card_id: str) -> int:
        cards = self._state.card_numbers()
        if card_id in cards:
            return cards[card_id]
        if len(matches := [card for other, card in cards.items() if fold(other) == fold(card_id)]) == 1:
            return matches[0]
        raise refuse(
            f"Card {card_id!r} is not in the sample.", f"{suggestion(card_id, cards)}Keep the ids as printed."
        )

    def _contest(self, name: str) -> int:
        return self._numbers[name if name in self._numbers else find_name(name, self._numbers, "contest")]

    def _marking(self, number: int, marks: Marks) -> Marking | None:
        if (number, marks) not in self._parsed:
            contest = self._state.terms.contests[number].contest
            marking = read_marks(contest, marks) if isinstance(marks, str) else marks and tuple(sorted(marks))
            check_marks(contest, marking or ())
            self._parsed[number, marks] = marking
        return self._parsed[number, marks]
