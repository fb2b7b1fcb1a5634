"""`scan deck`: ballots with known marks, to print and put through a scanner."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from pathlib import Path

import numpy as np
import pypdfium2
from numpy.random import Generator

from tallystick.election.display import Block, Result
from tallystick.election.errors import refuse
from tallystick.election.progress import tracked
from tallystick.election.text import plural
from tallystick.formats.sources import FilePath
from tallystick.formats.spreadsheets import write_csv
from tallystick.marks.deciding import BLANK, MARK, REVIEW
from tallystick.marks.kinds import KINDS
from tallystick.marks.layouts import SHAPES, TARGETS_FILE, Style, Target, read_layout, write_targets
from tallystick.marks.pixels import Array, encoded
from tallystick.marks.records import Records
from tallystick.marks.rulesets import rule_set
from tallystick.marks.surroundings import box_of
from tallystick.marks.synthetic.ballots import write_ballot
from tallystick.marks.synthetic.samples import grid_marks
from tallystick.marks.synthetic.scanner import scanned
from tallystick.marks.synthetic.strokes import Stroke, draw_mark, draw_strokes

MOST_CARDS = 2000
MARKS = ("lifelike", "grid", "filled")
_CLEARANCES = np.linspace(0.4, 0, 20)
"""How far each try at a mark must stay from other targets, in target heights."""
_TREATMENT = rule_set().types
_HABITS = [kind for kind, treatment in _TREATMENT.items() if treatment == MARK]
_ACCIDENTS = [kind for kind, treatment in _TREATMENT.items() if treatment == REVIEW]
_EXPECTED = ("file", "target", "contest", "option", "expected", "mark_type")


class Deck(Result, frozen=True):
    """`marks` counts the marks of each type."""

    folder: str
    layout: str
    cards: int
    marks: dict[str, int]

    def blocks(self) -> list[Block]:
        return [
            f"Made {plural(self.cards, 'card')} with {plural(sum(self.marks.values()), 'mark')} in {self.folder}",
            "deck.pdf is to print, at actual size. scans holds imitation scans of it.",
            "expected.csv lists each mark, and records.csv the votes by the standard rule set.",
        ]


def make_deck(
    out: FilePath,
    *,
    layout: FilePath | None = None,
    cards: int = 20,
    shape: str = "oval",
    marks: str = "lifelike",
    inches: float = 8.5,
    seed: int = 0,
) -> Deck:
    """Mark `cards` pages of the `layout`, whose paper is `inches` wide, or of a test ballot with this `shape`."""
    folder = Path(out)
    _check(folder, cards, shape, marks, inches, seed)
    styles = [style for style in read_layout(layout).styles if style.targets] if layout else []
    (folder / "scans").mkdir(parents=True)
    if not styles:
        ballot = folder / "ballot.pdf"
        styles = [Style("test-ballot", str(ballot), write_ballot(ballot, shape))]
        write_targets(folder / TARGETS_FILE, styles)
    blanks, records, rows = [style.blank() for style in styles], Records(styles, io.BytesIO()), []
    rng = np.random.default_rng(seed)
    pen, printed = _Pen(marks, rng), pypdfium2.PdfDocument.new()
    for number in tracked(range(cards), "Marking cards"):
        style, page = styles[number % len(styles)], blanks[number % len(styles)].copy()
        name = f"card-{number + 1:04}.jpg"
        kinds = dict(pen.vote(page, style.targets))
        expected = {target: _TREATMENT.get(kind, BLANK) for target, kind in kinds.items()}
        rows += [(name, t.id, t.contest, t.option, expected[t], kinds[t]) for t in style.targets]
        records.add(name, [style.name], [(t, reading == MARK) for t, reading in expected.items()])
        _add_page(printed, page, 72 * inches / min(page.shape))
        (folder / "scans" / name).write_bytes(encoded(scanned(page, rng), ".jpg"))
    printed.save(folder / "deck.pdf")
    printed.close()
    write_csv(folder / "expected.csv", _EXPECTED, rows)
    records.write(folder / "records.csv", from_images=False)
    counts = {kind: sum(row[-1] == kind for row in rows) for kind in KINDS if kind != "empty"}
    return Deck(str(folder), str(layout or folder), cards, {kind: n for kind, n in counts.items() if n})


def _check(folder: Path, cards: int, shape: str, marks: str, inches: float, seed: int) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise refuse("The folder is not empty.", "Give a new folder.", str(folder))
    if not 1 <= cards <= MOST_CARDS or not 3 <= inches <= 20 or seed < 0:
        remedy = f"Give 1 to {MOST_CARDS:,} cards, paper of 3 to 20 inches, and a seed from 0."
        raise refuse("A setting of the deck is out of range.", remedy)
    for given, known in ((shape, SHAPES), (marks, MARKS)):
        if given not in known:
            raise refuse(f"{given!r} is not known.", f"Give one of {', '.join(known)}.")


def _add_page(document: pypdfium2.PdfDocument, picture: Array, points_a_pixel: float) -> None:
    height, width = (side * points_a_pixel for side in picture.shape)
    page, image = document.new_page(width, height), pypdfium2.PdfImage.new(document)
    image.load_jpeg(io.BytesIO(encoded(picture, ".jpg")), inline=True)
    image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
    page.insert_obj(image)
    page.gen_content()
    page.close()


class _Pen:
    """A lifelike voter keeps to one type of mark, and now and then has an accident."""

    def __init__(self, marks: str, rng: Generator) -> None:
        self.marks, self.rng = marks, rng
        grid = list(grid_marks(rng))
        self.grid: Iterator[tuple[str, list[Stroke]]] = cycle(grid[i] for i in rng.permutation(len(grid)))

    def vote(self, page: Array, targets: Sequence[Target]) -> Iterator[tuple[Target, str]]:
        """Mark the page, and give each target with its type."""
        rng, lifelike = self.rng, self.marks == "lifelike"
        habit = str(rng.choice(_HABITS)) if lifelike and rng.random() < 0.5 else "filled"
        for _, group in groupby(targets, lambda target: target.contest):
            contest = list(group)
            chosen = rng.permutation(len(contest))[: contest[0].vote_for * (rng.random() < 0.93)]
            for i, target in enumerate(contest):
                kind = habit if i in chosen else "empty"
                if lifelike and i not in chosen and rng.random() < 0.02:
                    kind = str(rng.choice(_ACCIDENTS))
                yield target, kind if kind == "empty" else self._mark(page, target, kind, targets)

    def _mark(self, page: Array, target: Target, kind: str, targets: Sequence[Target]) -> str:
        """Ink that reached another target would make its expected reading wrong. With no room, none is drawn."""
        for clearance in _CLEARANCES * target.height:
            marked = page.copy()
            if self.marks == "grid":
                kind, strokes = next(self.grid)
                draw_strokes(marked, target, strokes, self.rng)
            else:
                draw_mark(marked, target, kind, self.rng)
            kept = (box_of(other).padded(clearance, clearance) for other in targets if other is not target)
            if not any((box.of(marked) < 0.9 * box.of(page)).any() for box in kept):
                page[:] = marked
                return kind
        return "empty"
