"""The files of a reading, written from its store."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile

from tallystick.election.display import Block, Result, Table
from tallystick.election.text import plural
from tallystick.formats.replacing import replacing
from tallystick.formats.spreadsheets import Cell, guarded
from tallystick.marks.cards import Card, Entry, read_cards
from tallystick.marks.damage import STREAK
from tallystick.marks.deciding import BLANK, MARK, MAYBE_DAMAGE, REVIEW, WRITING
from tallystick.marks.inspecting import Finding
from tallystick.marks.records import Records
from tallystick.marks.sheets import write_contact_sheets
from tallystick.marks.store import Store

RECORDS_FILE = "records.csv"
PAGE_COLUMNS = ("file", "status", "layout", "reason", "card", "copy_of")
TARGET_COLUMNS = (
    *("file", "target", "contest", "option", "reading", "mark_type", "confidence"),
    *("type_probability", "note", "layout"),
)
MOST_REFUSALS_SHOWN = 10


class ScanReading(Result, frozen=True):
    """`copies` are pages with the same pixels as an earlier one. `refusals` holds the first few."""

    folder: str
    rules: str
    pages: int
    read: int
    refused: int
    resumed: int
    copies: int
    cards: int
    marks: int
    blanks: int
    review: int
    unmarked_write_ins: int
    styles: dict[str, int]
    refusals: dict[str, str]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            f"Read {self.read:,} of {plural(self.pages, 'page')}, making {plural(self.cards, 'card')}."
            + (f" {self.resumed:,} were kept from an earlier run." if self.resumed else ""),
            Table(("Style", "Pages"), list(self.styles.items())),
            f"Marks: {self.marks:,}. Blank: {self.blanks:,}. For review: {self.review:,}. Rule set: {self.rules}.",
        ]
        if self.refused:
            title = f"{plural(self.refused, 'page')} refused and not counted; pages.csv lists all"
            blocks.append(Table(("Page", "Reason"), list(self.refusals.items()), title))
        if self.unmarked_write_ins:
            blocks.append(f"Write-in lines with writing but no mark: {self.unmarked_write_ins:,}.")
        if self.copies:
            blocks.append(
                f"Pages that are exact copies of others: {self.copies:,}. All are counted; see pages.csv."
            )
        if self.review:
            blocks.append(
                "A target counts as no vote until it is reviewed. `tallystick serve` shows the queue."
            )
        return [*blocks, f"Wrote pages.csv, targets.csv, {RECORDS_FILE} and contact-sheets in {self.folder}"]


def write_outputs(store: Store, resumed: int = 0) -> ScanReading:
    run = store.run()
    counts: Counter[str] = Counter()
    styles: Counter[str] = Counter()
    refusals: dict[str, str] = {}
    with (
        store.database,
        TemporaryFile(dir=store.folder) as spool,
        _rows(store.folder / "pages.csv", PAGE_COLUMNS) as write_page,
        _rows(store.folder / "targets.csv", TARGET_COLUMNS) as write_target,
    ):
        records = Records(run.styles, spool)
        store.database.execute("DELETE FROM marks")
        store.database.execute("CREATE TEMP TABLE IF NOT EXISTS firsts (digest PRIMARY KEY, file)")
        for card in read_cards(store, run):
            for _, file, found in card.sides:
                original = _original(store, found.digest, file) if found.style else ""
                write_page(
                    (
                        file,
                        "read" if found.style else "refused",
                        found.style,
                        found.reason,
                        card.name,
                        original,
                    )
                )
                styles[found.style] += 1
                counts["copies"] += bool(original)
                if not found.style and len(refusals) < MOST_REFUSALS_SHOWN:
                    refusals[file] = found.reason
            for entry in card.entries:
                write_target(_target_row(entry))
                counts[entry.decision.reading] += 1
                counts[WRITING] += entry.decision.note == WRITING
            _keep_marks(store, card)
            if card.entries:
                marked = ((entry.target, entry.decision.reading == MARK) for entry in card.entries)
                records.add(card.name, (side.inspection.style for side in card.sides), marked)
        with replacing(store.folder / RECORDS_FILE) as path:
            records.write(path, from_images=True)
    write_contact_sheets(store)
    pages, refused = styles.total(), styles.pop("", 0)
    return ScanReading(
        *(str(store.folder), run.rules.name, pages, pages - refused, refused, resumed, counts["copies"]),
        *(records.count, counts[MARK], counts[BLANK], counts[REVIEW], counts[WRITING]),
        *(dict(styles), refusals),
    )


def _original(store: Store, digest: str, file: str) -> str:
    store.database.execute("INSERT OR IGNORE INTO firsts VALUES (?, ?)", (digest, file))
    first = str(store.database.execute("SELECT file FROM firsts WHERE digest = ?", (digest,)).fetchone()[0])
    return "" if first == file else first


def _target_row(entry: Entry) -> Sequence[Cell]:
    target, (reading, kind, confidence, chance, note) = entry.target, entry.decision
    names = (entry.side.file, target.id, target.contest, target.option)
    return *names, reading, kind, round(confidence, 3), round(chance, 3), note, entry.side.inspection.style


def _keep_marks(store: Store, card: Card) -> None:
    rows = []
    for entry in (entry for entry in card.entries if entry.finding.picture):
        side, target, first = entry.side, entry.target, entry.first
        queued = first.reading == REVIEW or first.note == WRITING
        doubt = 1.0 if queued else 1 - first.confidence * (0.9 + 0.1 * first.chance)
        doubt = max(doubt, 0.05 * (first.note == MAYBE_DAMAGE))
        marginal = first.kind not in ("filled", "empty") or first.chance < 0.8
        where = (entry.mark, side.seen, entry.place, card.name, side.file, side.inspection.style)
        what = (target.id, target.contest, target.option, entry.decision.reading, first.kind)
        rows.append((*where, *what, doubt, first.note, queued, marginal, _seen_near(entry.finding)))
    store.database.executemany(f"INSERT OR IGNORE INTO marks VALUES ({', '.join('?' * 16)})", rows)


def _seen_near(finding: Finding) -> str:
    signs = (finding.obstacle, STREAK * finding.streak, "there is writing nearby" * finding.writing)
    return "; ".join(filter(None, signs)).capitalize()


@contextmanager
def _rows(path: Path, header: Sequence[str]) -> Iterator[Callable[[Sequence[Cell]], object]]:
    """Plain UTF-8, since scripts read these by their first heading."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        # The same few names fill most cells.
        known = lru_cache(256, typed=True)(guarded)
        yield lambda row: writer.writerow(map(known, row))
