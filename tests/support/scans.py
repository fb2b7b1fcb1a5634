"""Generated ballots with marks put where a test wants them."""

import csv

import numpy as np
from PIL import Image

from tallystick.election.contests import Contest
from tallystick.marks.layouts import Style, write_targets
from tallystick.marks.synthetic.ballots import CONTESTS, write_ballot
from tallystick.marks.synthetic.scanner import scanned
from tallystick.marks.synthetic.strokes import Stroke, draw_mark, draw_strokes

BACK = (
    Contest("Harbour Dues", ("Raise", "Keep", "Lower")),
    Contest("River Name", ("Long Water", "Mill Race", "Otter Run", "Write-in")),
)
VOTES = {0: "filled", 6: "filled", 9: "filled", 11: "filled", 15: "filled", 18: "filled"}


class Ballot:
    """A layout in `folder`, with a front and a back. Targets go by their numbers."""

    def __init__(self, folder, shape="oval"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.styles = folder, {}
        for name, contests in (("front", CONTESTS), ("back", BACK)):
            path = folder / f"{name}.pdf"
            self.styles[name] = Style(name, str(path), write_ballot(path, shape, contests, f"Test {name}"))
        write_targets(folder / "targets.csv", list(self.styles.values()))
        self.blanks = {name: style.blank() for name, style in self.styles.items()}
        self.targets = self.styles["front"].targets

    def marked(self, marks=VOTES, side="front", seed=0):
        page, rng = self.blanks[side].copy(), np.random.default_rng(seed)
        for number, kind in marks.items():
            target = self.styles[side].targets[number]
            if kind == "filled" and target.shape != "arrow":
                # A few lifelike fills are odd enough to go to review, and tests need votes that are beyond doubt.
                neat = Stroke(np.array([[-0.35, 0], [0.35, 0]]) + rng.normal(0, 0.04, (2, 2)), 24, 0.9)
                draw_strokes(page, target, [neat], rng, grain=0.1)
            else:
                draw_mark(page, target, kind, rng)
        return page

    def scan(self, marks=VOTES, side="front", seed=0, **feeder):
        return fed(self.marked(marks, side, seed), seed, **feeder)

    def centre(self, number):
        return round(self.targets[number].x), round(self.targets[number].y)


def fed(page, seed=0, **feeder):
    return scanned(page, np.random.default_rng(seed), **feeder)


def save(folder, pages):
    for name, page in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(page).save(folder / name, quality=88, compress_level=1)
    return folder


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def not_blank(reading, file=""):
    """The readings other than blank, by target number, of the pages whose names end so."""
    found = (row for row in rows(reading / "targets.csv") if row["file"].endswith(file))
    return {int(row["target"]): row["reading"] for row in found if row["reading"] != "blank"}


def as_marks(marks):
    return dict.fromkeys(marks, "mark")
