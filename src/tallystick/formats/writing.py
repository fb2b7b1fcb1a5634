"""Writing records as the plain CSV."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tallystick.election.arrays import Ints
from tallystick.election.cards import FROM_IMAGES, UNKNOWN, Cards, Column
from tallystick.election.contests import Contest, is_write_in
from tallystick.election.errors import refuse
from tallystick.election.marks import Marking
from tallystick.election.progress import tracked
from tallystick.formats.grid import MOST_IN_CELL
from tallystick.formats.readers.plain_csv import IMAGES, MARKERS, SUMMED
from tallystick.formats.sources import FilePath
from tallystick.formats.spreadsheets import guarded

ROWS_AT_ONCE = 20_000
_ID_HEADINGS = ("Card", "Tabulator", "Batch", "Position", "Imprinted ID", "Style")


def write_plain_csv(path: FilePath, cards: Cards) -> None:
    plans, tables = [], []
    for column in cards.columns:
        markings = column.markings.tuples()
        plans.append(plan := Cells(column.contest, markings))
        tables.append([*map(plan.of, markings), plan.of(None)])
    count = len(cards) + len(cards.pools)
    write_plain_rows(path, plans, count, _rows(cards, plans, tables), from_images=FROM_IMAGES in cards.notes)


def write_plain_rows(
    path: FilePath, plans: Sequence["Cells"], count: int, rows: Iterable[list[object]], *, from_images: bool
) -> None:
    """Each row has a card's six ids and then its cells. `tally` and `audit new` say if they are `from_images`."""
    title = f"tallystick records: {count} rows"
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([f"{title} {IMAGES}" if from_images else title])
        writer.writerow([*_ID_HEADINGS, *(guarded(heading) for plan in plans for heading in plan.headings())])
        writer.writerows(rows)


def _rows(cards: Cards, plans: Sequence["Cells"], tables: list[list[list[object]]]) -> Iterator[list[object]]:
    """`tables` has each contest's cells by a marking's code."""
    for rows in row_slices(cards):
        votes = [
            [table[code] for code in held_codes(column, rows).tolist()]
            for table, column in zip(tables, cards.columns, strict=True)
        ]
        for ids, *own in zip(_ids(cards, rows), *votes, strict=True):
            yield [*ids, *(cell for cells in own for cell in cells)]
    for pool in cards.pools:
        totals = [cell for plan in plans for cell in plan.totals(pool.votes.get(plan.contest.name))]
        yield [SUMMED, guarded(pool.tabulator), guarded(pool.batch), "", "", "", *totals]


def row_slices(cards: Cards) -> Iterator[slice]:
    for start in tracked(range(0, len(cards), ROWS_AT_ONCE), "Writing records"):
        yield slice(start, min(start + ROWS_AT_ONCE, len(cards)))


def held_codes(column: Column, rows: slice) -> Ints:
    """The code of each of these cards, or -1 where the contest is not on it."""
    codes = np.full(rows.stop - rows.start, -1, np.int64)
    inside = (column.holders >= rows.start) & (column.holders < rows.stop)
    codes[column.holders[inside] - rows.start] = column.codes[inside]
    return codes


def _ids(cards: Cards, rows: slice) -> Iterator[list[object]]:
    batches = [[*map(guarded, names)] for names in cards.batches]
    arrays = (array[rows].tolist() for array in (cards.batch, cards.record, cards.imprint, cards.style))
    for number, (batch, record, imprint, style) in enumerate(zip(*arrays, strict=True), rows.start + 1):
        yield [number, *batches[batch], "" if record == UNKNOWN else record, guarded(imprint.decode()), style]


class Cells:
    """A contest's columns. A choice has as many as it takes to hold its marks in any of the `markings`."""

    def __init__(self, contest: Contest, markings: Iterable[Marking]) -> None:
        self.contest = contest
        self.most = contest.ranks or contest.top_score or contest.votes_allowed
        if self.most > MOST_IN_CELL:
            cause = f"{contest.name!r} has ranks or scores above {MOST_IN_CELL}."
            raise refuse(cause, "Keep the records in their own format.")
        copies = Counter(dict.fromkeys(range(len(contest.choices)), 1))
        for marking in markings:
            copies |= Counter(choice for mark in marking for choice, _ in self._spread(*mark))
        self.choices = list(copies.elements())

    def of(self, marking: Marking | None) -> list[object]:
        """None is a card that lacks the contest."""
        cells: list[object] = ["" if marking is None else 0] * len(self.choices)
        for choice, value in (cell for mark in marking or () for cell in self._spread(*mark)):
            cells[cells.index(0, self.choices.index(choice))] = value
        return cells

    def _spread(self, choice: int, value: int) -> list[tuple[int, int]]:
        """Two write-ins in a vote-for-one contest take two cells."""
        if value <= self.most or self.contest.ranks or self.contest.top_score:
            return [(choice, value)]
        return [(choice, 1)] * value

    def headings(self) -> list[str]:
        return [_heading(self.contest, self.most, choice) for choice in self.choices]

    def totals(self, votes: tuple[int, ...] | None) -> list[object]:
        if votes is None:
            return self.of(None)
        return [votes[c] if c >= 0 and self.choices.index(c) == i else 0 for i, c in enumerate(self.choices)]


def _heading(contest: Contest, most: int, choice: int) -> str:
    name = contest.choices[choice] if choice >= 0 else {n: text for text, n in MARKERS.items()}[choice]
    parts = [f"{'rank' if contest.ranks else 'score' if contest.top_score else 'vote for'} {most}"]
    parts += [f"{contest.seats} seats"] * bool(contest.seats) + [f"rule {contest.rule}"] * bool(contest.rule)
    parts += ["write-in"] * (choice in contest.write_ins and not is_write_in(name))
    return f"{contest.name} [{', '.join(parts)}] {name}"
