"""The files that a round hands to each county: what to pull, and the sheets to fill."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from tallystick.audit.entering.batch_sheets import HOW_TO_COUNT, batch_sheet
from tallystick.audit.entering.sheets import reading_sheets, tally_sheet
from tallystick.audit.samples.batch_sample import uncounted
from tallystick.audit.samples.measuring import unread
from tallystick.audit.state import State
from tallystick.election.cards import UNKNOWN
from tallystick.election.contests import numbered_apart
from tallystick.election.display import Block, Result, Table
from tallystick.election.text import natural, plural
from tallystick.formats.replacing import replacing
from tallystick.formats.spreadsheets import Sheet, write_csv, write_xlsx

_HOW_TO_COUNT = Sheet("How to fill in", ("Instructions",), [(line,) for line in HOW_TO_COUNT])


class Pull(msgspec.Struct, frozen=True):
    """A card to retrieve. `record` and `imprint` identify the paper where the scanner printed them on it."""

    id: str
    county: str
    location: str
    tabulator: str
    batch: str
    position: int
    record: int | None
    imprint: str
    pulled_before: bool


class BatchPull(msgspec.Struct, frozen=True):
    """Batches to retrieve and count as one: its `parts`, where they are kept, and their cards in the manifest."""

    id: str
    county: str
    locations: list[str]
    parts: list[str]
    cards: int
    pulled_before: bool


class Round(Result, frozen=True):
    """`cards` and `batches` are those still to be read or counted, in the order of the retrieval lists."""

    round: int
    cards: list[Pull]
    hand_counts: dict[str, str]
    files: list[str]
    batches: list[BatchPull] = []

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [f"Round {self.round}: {plural(len(self.cards), 'card')} to read."]
        if self.hand_counts and not self.cards:
            blocks = []
        if self.batches:
            cards = plural(sum(batch.cards for batch in self.batches), "card")
            blocks = [f"Round {self.round}: {plural(len(self.batches), 'batch')} to count, with {cards}."]
        counties = [card.county for card in self.cards] + [batch.county for batch in self.batches]
        if len(set(counties)) > 1:
            blocks.append(
                Table(("County", "Batches" if self.batches else "Cards"), list(Counter(counties).items()))
            )
        if self.hand_counts:
            blocks.append(Table(("Contest", "Why"), list(self.hand_counts.items()), "To be counted by hand"))
        if self.files:
            blocks.append(f"The lists and sheets are in {Path(self.files[0]).parent}")
        return blocks


def pulls(state: State, cards: Sequence[int]) -> dict[int, Pull]:
    """The cards by number, in natural order of county, storage place, tabulator, batch and position."""
    found = []
    for county, (at, rows) in state.evidence.by_county(cards).items():
        locations = state.secrets(county).locations
        places = np.load(state.blobs.path(state.custody.places[county]), mmap_mode="r")[rows].tolist()
        for i, (record, imprint) in zip(at.tolist(), places, strict=True):
            card = cards[i]
            place = state.evidence.place(card)
            location = locations[place.batch_number]
            pull = Pull(
                place.id,
                place.county,
                location,
                place.tabulator,
                place.batch,
                place.position,
                None if record == UNKNOWN else record,
                imprint.decode(errors="replace"),
                state.drawn_in[card] < state.round,
            )
            found.append(((county, natural(location), card), pull))
    return {key[2]: pull for key, pull in sorted(found, key=lambda pair: pair[0])}


def batch_pulls(state: State, firsts: Sequence[int]) -> dict[int, BatchPull]:
    """The pools by their first cards, in natural order of county, storage place and batch."""
    found, evidence = [], state.evidence
    for number, (at, _) in evidence.by_county(firsts).items():
        county = evidence.counties[number]
        stored = state.secrets(number).locations
        for first in (firsts[i] for i in at.tolist()):
            pool = county.pool_of(first)
            locations = [place for place in dict.fromkeys(stored[batch] for batch in pool.batches) if place]
            before = state.drawn_in[first] < state.round
            pull = BatchPull(
                evidence.id_of(first), county.terms.name, locations, county.labels(pool), pool.cards, before
            )
            found.append(((number, natural(stored[pool.batches[0]]), first), pull))
    return {key[2]: pull for key, pull in sorted(found, key=lambda pair: pair[0])}


def write_papers(state: State, folder: Path) -> Round:
    """Write the sheets for all that is outstanding. A file that exists may have entries in it, and is kept."""
    folder = folder / "rounds" / str(state.round)
    cards, due = pulls(state, list(unread(state))), state.counts_due()
    batches = batch_pulls(state, list(uncounted(state)))
    county_of = {drawn: state.evidence.county_of(drawn) for drawn in (*cards, *batches)}
    files = []
    for county, stem in enumerate(file_stems(state)):
        if own := [card for card in cards if county_of[card] == county]:
            files += _write(folder, f"{stem}-retrieval", [_retrieval_list([cards[card] for card in own])])
            files += _write(folder, f"{stem}-readings", reading_sheets(state, county, own))
        if own := [first for first in batches if county_of[first] == county]:
            files += _write(folder, f"{stem}-retrieval", [_batch_list([batches[first] for first in own])])
            files += _write(folder, f"{stem}-batch-tallies", [batch_sheet(state, own), _HOW_TO_COUNT])
        for contest in (contest for contest, where in due if where == county):
            files += _write(
                folder,
                f"{stem}-hand-count-{contest + 1}",
                [tally_sheet(state, county, [contest]), _HOW_TO_COUNT],
            )
    counts = {state.terms.contests[i].contest.name: state.finding(i).reason for i, _ in due}
    return Round(state.round, list(cards.values()), counts, files, list(batches.values()))


def file_stems(state: State) -> list[str]:
    """How each county's files begin."""
    return numbered_apart([re.sub(r"\W+", "-", c.name.lower()).strip("-")[:60] for c in state.terms.counties])


def _retrieval_list(cards: Sequence[Pull]) -> Sheet:
    header = ("Card", "Location", "Tabulator", "Batch", "Position", "Record", "Imprint", "Pulled before")
    rows = [
        (
            c.id,
            c.location,
            c.tabulator,
            c.batch,
            c.position,
            "" if c.record is None else c.record,
            c.imprint,
            "yes" * c.pulled_before,
        )
        for c in cards
    ]
    return Sheet("Retrieval list", header, rows)


def _batch_list(batches: Sequence[BatchPull]) -> Sheet:
    header = ("Batch", "Location", "Count as one", "Cards in the manifest", "Pulled before")
    rows = [
        (b.id, "; ".join(b.locations), "; ".join(b.parts), b.cards, "yes" * b.pulled_before) for b in batches
    ]
    return Sheet("Retrieval list", header, rows)


def _write(folder: Path, stem: str, sheets: list[Sheet]) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    workbook, table = folder / f"{stem}.xlsx", folder / f"{stem}.csv"
    if not workbook.exists():
        with replacing(workbook) as partial:
            write_xlsx(partial, sheets)
    if not table.exists():
        with replacing(table) as partial:
            write_csv(partial, sheets[0].header, sheets[0].rows)
    return [str(workbook), str(table)]
