"""Every difference between paper and record, harmless ones too, in words that expose no sealed vote."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from tallystick.audit.entering.notation import write_marks
from tallystick.audit.samples.batch_sample import Recount
from tallystick.audit.state import State
from tallystick.election.marks import NO_AGREEMENT, Marking, Markings
from tallystick.election.text import plural
from tallystick.record.events import Seen, Tallied
from tallystick.record.terms import OPEN, POOLED, UNRECORDED

WORST = "taken as the worst case"


class Discrepancy(msgspec.Struct, frozen=True):
    """`contest` is empty where the whole card is concerned. `overstatement` is the most votes by which the
    record overstated a lead; it is negative if it only understated, and None where the worst case is taken.
    """

    card: str
    round: int
    contest: str
    record: str
    paper: str
    effect: str
    overstatement: float | None = None


def discrepancies(state: State) -> list[Discrepancy]:
    """In the order of the cards. Show them only for closed rounds, so that boards stay blind."""
    evidence = state.evidence
    if evidence.design.by_batch:
        return list(_of_batches(state))
    cards = sorted(
        card for card in state.readings if not state.round_open or state.drawn_in[card] < state.round
    )
    found: list[tuple[int, Discrepancy]] = []

    def add(
        card: int, contest: str, record: str, paper: str, effect: str, votes: float | None = None
    ) -> None:
        found.append(
            (
                card,
                Discrepancy(
                    evidence.place(card).id, state.drawn_in[card], contest, record, paper, effect, votes
                ),
            )
        )

    kinds = dict(zip(cards, evidence.kinds(cards).tolist(), strict=True))
    for card in cards:
        if kinds[card] == UNRECORDED or not state.readings[card].found:
            had = {UNRECORDED: "no record", POOLED: "pooled"}.get(kinds[card], "recorded")
            add(card, "", had, "found" if state.readings[card].found else "not found", WORST)
    compared = defaultdict[int, list[int]](list)
    for card in cards if evidence.design.compares else ():
        for number in state.readings[card].contests if kinds[card] not in (UNRECORDED, POOLED) else ():
            compared[number].append(card)
    for number, read in sorted(compared.items()):
        terms = state.terms.contests[number]
        for card, record in zip(read, evidence.records(number, read), strict=True):
            paper: Seen = state.readings[card].contests[number]
            if paper == record:
                continue
            if kinds[card] != OPEN and _is_blended(state, card, number):
                add(card, terms.contest.name, "pooled", "secret", WORST)
            elif kinds[card] != OPEN or isinstance(paper, str) or isinstance(record, str):
                add(card, terms.contest.name, "secret", "secret, and different", WORST)
            else:
                texts = write_marks(terms.contest, record), write_marks(terms.contest, paper)
                add(card, terms.contest.name, *texts, *_effect(state, number, record, paper))
    return [discrepancy for _, discrepancy in sorted(found, key=lambda pair: pair[0])]


def _is_blended(state: State, card: int, contest: int) -> bool:
    """Whether the card's county shows no record of the contest, which has totals instead."""
    county = state.evidence.counties[state.evidence.county_of(card)]
    summed = state.evidence.pooled[contest].summed or any(contest in pool.piles for pool in county.pools)
    return bool(summed) and contest not in county.index


def _effect(
    state: State, number: int, record: Marking | None, paper: Marking | None
) -> tuple[str, float | None]:
    terms = state.terms.contests[number]
    bounded = state.terms.frames[terms.frame].contest is not None
    if (paper is None and bounded) or any(choice == NO_AGREEMENT for choice, _ in paper or ()):
        return WORST, None
    if record is None and bounded:
        return "set against the contest's bound", None
    votes = state.evidence.rule(number).interpret(terms.contest, Markings.of([record or (), paper or ()]))
    errors = [
        float((s := a.score(votes))[0] - s[1]) / -a.bounds[0] for a in state.evidence.assertions(number)
    ]
    return _in_words(errors)


def _in_words(errors: Sequence[float]) -> tuple[str, float]:
    if not any(errors):
        return "no effect on any lead", 0
    worst = max(errors) if max(errors) > 0 else min(errors)
    size = f"{round(abs(worst), 2):,g} vote{'s' * (abs(worst) != 1)}"
    return f"the record {'overstated' if worst > 0 else 'understated'} a lead by {size}", worst


def _of_batches(state: State) -> Iterator[Discrepancy]:
    shown = [p for p in sorted(state.drawn_in) if not state.round_open or state.drawn_in[p] < state.round]
    firsts = {state.tallies[p].batches: p for p in reversed(shown) if p in state.tallies}
    in_hand = state.drawn_in.keys() - set(shown)
    for first in sorted(first for mixed, first in firsts.items() if in_hand.isdisjoint(mixed)):
        tally, where = state.tallies[first], (state.evidence.id_of(first), state.drawn_in[first])
        cards = sum(state.evidence.pool_of(pool).cards for pool in tally.batches)
        if tally.cards != cards:
            paper = plural(tally.cards, "card") if tally.found else "not found"
            yield Discrepancy(*where, "", plural(cards, "card"), paper, f"the difference is {WORST}")
        for number in tally.contests:
            if texts := _differences(state, number, tally):
                recount, assertions = Recount(state, number, [tally]), state.evidence.assertions(number)
                errors = [float(recount.overstatements(a)[0]) / -a.bounds[0] for a in assertions]
                name = state.terms.contests[number].contest.name
                yield Discrepancy(*where, name, *texts, *_in_words(errors))


def _differences(state: State, number: int, tally: Tallied) -> tuple[str, str] | None:
    """The piles that differ, as reported and as counted."""
    contest, reported = state.terms.contests[number].contest, Counter[Marking]()
    for pool in tally.batches:
        reported.update(dict(state.evidence.pool_of(pool).piles.get(number, ())))
    counted = Counter(dict(tally.contests[number]))
    differing = sorted(m for m in {*reported, *counted} if m and reported[m] != counted[m])
    totals = state.evidence.rule(number).additive
    names = {m: contest.choices[m[0][0]] if totals else write_marks(contest, m) for m in differing}
    record, paper = (", ".join(f"{names[m]} {side[m]:,}" for m in differing) for side in (reported, counted))
    return (record, paper) if differing else None
