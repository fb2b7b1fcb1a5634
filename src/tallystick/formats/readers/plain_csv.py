"""The plain CSV, for records that come from no voting system. docs/formats.md describes it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tallystick.election.cards import FROM_IMAGES, Cards
from tallystick.election.contests import Contest, is_write_in
from tallystick.election.errors import refuse
from tallystick.election.marks import INVALID_WRITE_IN, OVERVOTE
from tallystick.election.text import fold, plural
from tallystick.formats.blocks import CUT_SHORT
from tallystick.formats.grid import MOST_IN_CELL, Layout, Span, id_columns, read_grid
from tallystick.formats.sources import Member
from tallystick.formats.spreadsheets import unguarded
from tallystick.formats.tables import find_column, first_rows, read_header

IDS = {
    "number": "card",
    "tabulator": "tabulator",
    "batch": "batch( name)?",
    "record": "position",
    "imprint": "imprinted id",
    "style": "style",
}
MARKERS = {"(overvote)": OVERVOTE, "(invalid write-in)": INVALID_WRITE_IN}
IMAGES = "read from ballot images"
SUMMED = "summed"
_HEADING = re.compile(
    r"(.*\S) ?\[(vote for|rank|score) (\d{1,3})(?:, ?(\d{1,3}) seats?)?(?:, ?rule ([\w-]+))?(, ?write-in)?\] ?(.+)",
    re.I,
)


class _Kind(NamedTuple):
    contest: str
    marks: str
    most: int
    seats: int
    rule: str


def recognises(member: Member) -> bool:
    return any(map(_is_header, first_rows(member, "]")))


def read(members: Sequence[Member], beside: Sequence[Member]) -> list[Cards]:
    return [_read_file(member) for member in members]


def _is_header(cells: list[str]) -> bool:
    return any(map(_HEADING.fullmatch, cells[:20])) and find_column(cells[:20], IDS["number"]) is not None


def _read_file(member: Member) -> Cards:
    with member.text(keep_crlf=True) as file:
        header = read_header(file, member, _is_header, "the heading Card")
        cells = header.rows[-1]
        first = next(i for i, cell in enumerate(cells) if _HEADING.fullmatch(cell))
        width = max(i for i, cell in enumerate(cells) if cell) + 1
        spans = _spans(cells[first:width], member.name)
        cards = read_grid(file, Layout(header, id_columns(cells[:first], IDS), first, width, spans, _summed))
    title = fold(" ".join(cell for row in header.rows[:-1] for cell in row))
    rows = len(cards) + len(cards.pools)
    if (stated := re.search(r"tallystick records: (\d+) rows?", title)) and int(stated[1]) != rows:
        cause = f"The title promises {plural(int(stated[1]), 'row')}, but there are {rows:,}."
        raise refuse(cause, f"{CUT_SHORT} If you changed the rows, correct the title.", member.name)
    if any(imprint.startswith(b"'") for imprint in set(cards.imprint.astype("S1").tolist())):
        cards.imprint[:] = [unguarded(imprint.decode()).encode() for imprint in cards.imprint.tolist()]
    batches = tuple((unguarded(tabulator), unguarded(batch)) for tabulator, batch in cards.batches)
    if not len(cards) and all(pool.batch for pool in cards.pools):
        batches = tuple((pool.tabulator, pool.batch) for pool in cards.pools)
    return replace(cards, batches=batches, notes=(FROM_IMAGES,) * (IMAGES in title))


def _summed(ids: dict[str, str]) -> tuple[str, str] | None:
    return (ids.get("tabulator", ""), ids.get("batch", "")) if fold(ids["number"]) == SUMMED else None


def _spans(headings: list[str], file: str) -> list[Span]:
    kinds: dict[str, _Kind] = {}
    groups: dict[_Kind, list[tuple[int, str, bool]]] = {}
    for column, heading in enumerate(headings):
        match = _HEADING.fullmatch(heading)
        if not match or not 0 < int(match[3]) <= MOST_IN_CELL:
            remedy = f"Write it like 'Mayor [vote for 1] Ann Lee', with a number from 1 to {MOST_IN_CELL}."
            raise refuse(f"The heading {heading!r} names no contest and choice.", remedy, file)
        kind = _Kind(match[1], match[2].lower(), int(match[3]), int(match[4] or 0), (match[5] or "").lower())
        if kinds.setdefault(fold(kind.contest), kind) != kind:
            cause = f"The heading {heading!r} describes its contest differently from an earlier one."
            raise refuse(cause, "Repeat the same contest name and brackets over each choice.", file)
        groups.setdefault(kind, []).append((column, match[7], bool(match[6]) or is_write_in(match[7])))
    return [_span(kind, group) for kind, group in groups.items()]


def _span(kind: _Kind, group: list[tuple[int, str, bool]]) -> Span:
    """Columns with one heading are one choice, so that a card can give it several ranks."""
    written_in = {choice: flag for _, choice, flag in group if choice.lower() not in MARKERS}
    number = {choice: i for i, choice in enumerate(written_in)}
    votes, ranks, top = (kind.most * (kind.marks == marks) for marks in ("vote for", "rank", "score"))
    write_ins = tuple(i for i, flag in enumerate(written_in.values()) if flag)
    contest = Contest(kind.contest, tuple(number), votes or 1, kind.seats, ranks, top, write_ins, kind.rule)
    marks = [(MARKERS.get(choice.lower()) or number[choice], 1) for _, choice, _ in group]
    return Span(contest, [column for column, _, _ in group], marks, kind.most)
