"""Standing in for the boards: "paper" is read from a records file."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from tallystick.audit.entering.entry import HandCount, Reading, enter
from tallystick.audit.entering.tallies import BatchCount
from tallystick.audit.entering.unpooling import Laid, laid_out
from tallystick.audit.folder import Folder, Writer
from tallystick.audit.intake.inputs import CountyInputs, Inputs, owner
from tallystick.audit.pools import as_published
from tallystick.audit.samples.batch_sample import must_count, uncounted
from tallystick.audit.samples.measuring import unread
from tallystick.audit.settings import Settings
from tallystick.audit.state import State
from tallystick.election.cards import Cards
from tallystick.election.catalogue import find_name
from tallystick.election.contests import ANYONE_ELSE
from tallystick.election.errors import Problems, refuse
from tallystick.election.marks import INVALID_WRITE_IN, Marking, Markings, Piles
from tallystick.election.text import fold
from tallystick.formats.records import read_all
from tallystick.formats.sources import FilePath
from tallystick.record.events import Rehearsed


def rehearse(folder: Folder, writer: Writer, paper: Sequence[FilePath]) -> int:
    """Enter the open round's unread cards and due hand counts. A card that the paper lacks is not found."""
    state = writer.state
    state.require_open_round()
    wanted, due = [*unread(state), *uncounted(state)], state.counts_due()
    groups = state.evidence.by_county(wanted)
    settings = msgspec.toml.decode(state.custody.settings, type=Settings)
    inputs = Inputs.of(folder, state.files, settings)
    only_totals = not state.evidence.design.compares and not any(c.holders for c in state.terms.contests)
    if not paper and only_totals:
        raise refuse("The audit has no records to stand in for the paper.", "Give --paper.")
    problems = Problems()
    own = inputs.counties(problems)
    problems.raise_any()
    given = _given(paper, own, inputs)
    readings, counts = [], list[HandCount | BatchCount]()
    for number, county in enumerate(own):
        contests = [contest for contest, where in due if where == number]
        if number not in groups and not contests:
            continue
        exports = given.get(county.name) or inputs.cards(county)
        if number in groups:
            cards = [wanted[i] for i in groups[number][0].tolist()]
            if state.evidence.design.by_batch:
                counts += _batch_counts(state, laid_out(county.batches, exports), cards)
            else:
                readings += _readings(state, laid_out(county.batches, exports), cards)
        counts += [_hand_count(state, contest, county.name, exports) for contest in contests]
    if not state.rehearsal:
        writer.append(Rehearsed())
    return enter(writer, readings, counts)


def _given(paper: Sequence[FilePath], counties: list[CountyInputs], inputs: Inputs) -> dict[str, list[Cards]]:
    """The paper by county, read as the records were. Counties without any use the machine's records."""
    given: dict[str, list[Cards]] = {}
    exports = list(read_all(paper, inputs.settings.reader))
    for position, cards in enumerate(exports):
        county = owner(cards, counties, counties[position] if len(counties) == len(exports) else None).name
        given.setdefault(county, []).append(inputs.renamer.cards(county, cards))
    return given


def _markings(state: State, cards: Cards) -> dict[int, tuple[int, Markings]]:
    """For each of the audit's contests in the export: its column, and its markings in the audit's numbers."""
    numbers = {terms.contest.name: i for i, terms in enumerate(state.terms.contests)}
    found, problems = {}, Problems()
    for i, column in enumerate(cards.columns):
        with problems.gathering(cards.source):
            number = numbers[find_name(column.contest.name, numbers, "contest in the audit")]
            known = state.terms.contests[number].contest.choices
            folded = {fold(choice): i for i, choice in enumerate(known)} | {c: i for i, c in enumerate(known)}
            other = folded.get(ANYONE_ELSE, INVALID_WRITE_IN)
            choices = [folded.get(c, folded.get(fold(c), other)) for c in column.contest.choices]
            for stranger in (j for j, choice in enumerate(choices) if choice == INVALID_WRITE_IN):
                if (column.markings.choice == stranger).any():
                    find_name(column.contest.choices[stranger], known, f"choice in {column.contest.name!r}")
            found[number] = i, column.markings.renumbered(choices)
    problems.raise_any()
    return found


def _readings(state: State, laid: Sequence[Laid], cards: list[int]) -> list[Reading]:
    first = state.terms.counties[state.evidence.county_of(cards[0])].first
    seen: dict[int, dict[str, Marking]] = {}
    for export, rows in laid:
        sampled = np.isin(rows, np.array(cards) - first)
        seen |= {first + row: {} for row in rows[sampled].tolist()}
        for contest, (i, markings) in _markings(state, export).items():
            column, listed, name = (
                export.columns[i],
                markings.tuples(),
                state.terms.contests[contest].contest.name,
            )
            held = sampled[column.holders]
            for row, code in zip(
                rows[column.holders[held]].tolist(), column.codes[held].tolist(), strict=True
            ):
                seen[first + row][name] = listed[code]
    return [
        Reading(
            state.evidence.place(card).id,
            seen.get(card, {}),
            card in seen,
            True,
            by="rehearsal",
            reason="rehearsal",
        )
        for card in cards
    ]


def _batch_counts(state: State, laid: Sequence[Laid], firsts: list[int]) -> list[BatchCount]:
    evidence = state.evidence
    county = evidence.counties[evidence.county_of(firsts[0])]
    pools = np.full(len(county.batches), -1)
    for i, first in enumerate(firsts):
        pools[list(county.pool_of(first).batches)] = i
    pools, cards = np.repeat(pools, np.diff(county.starts)), np.zeros(len(firsts), np.int64)
    parts: defaultdict[tuple[int, int], list[Piles]] = defaultdict(list)
    for export, rows in laid:
        own = pools[rows]
        cards += np.bincount(own[own >= 0], minlength=len(firsts))
        for contest, (column, markings) in _markings(state, export).items():
            held, codes = own[export.columns[column].holders], export.columns[column].codes
            held, codes = held[held >= 0], codes[held >= 0]
            for i in np.unique(held).tolist():
                parts[i, contest].append(
                    Piles(markings, np.bincount(codes[held == i], minlength=len(markings)))
                )
    counts = []
    for i, (first, found) in enumerate(zip(firsts, cards.tolist(), strict=True)):
        contests = {
            terms.contest.name: as_published(evidence.rule(c), terms.contest, Piles.joined(parts[i, c]))
            for c, terms in enumerate(state.terms.contests)
            if found and must_count(state, first, c)
        }
        counts.append(
            BatchCount(evidence.id_of(first), found, contests, found > 0, by="rehearsal", reason="rehearsal")
        )
    return counts


def _hand_count(state: State, contest: int, county: str, exports: Sequence[Cards]) -> HandCount:
    terms, rule = state.terms.contests[contest], state.evidence.rule(contest)
    parts = []
    for export in exports:
        if found := _markings(state, export).get(contest):
            column = export.columns[found[0]]
            parts.append(Piles(found[1], column.piles().counts))
            totals = Counter(
                {column.contest.choices[m[0][0]]: n for m, n in export.summed(column.contest).listed()}
            )
            parts.append(Piles.of_totals(totals[choice] for choice in terms.contest.choices))
    piles = as_published(rule, terms.contest, Piles.joined(parts))
    return HandCount(terms.contest.name, county, piles, by="rehearsal")
