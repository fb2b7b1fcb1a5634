"""How well marks are read: `python -m benchmarks.scan_accuracy [SCANS] [--half N] [--errors]`.

SCANS is the folder of labelled scans. No sheet is read by a model that was fitted to it, but the even folds
were used for tuning, so only `--half 1` estimates accuracy.
"""

import argparse
import csv
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tallystick.marks import tiles
from tallystick.marks.deciding import BLANK, MARK, REVIEW, decide
from tallystick.marks.images import Page, Refused, load
from tallystick.marks.inspecting import inspect, target_matrices
from tallystick.marks.kinds import KINDS
from tallystick.marks.layouts import read_layout
from tallystick.marks.matching import Library
from tallystick.marks.model import Model
from tallystick.marks.pixels import inverted, levels, sampled
from tallystick.marks.registration import Scan
from tallystick.marks.rulesets import rule_set
from tallystick.marks.samples import Sample, atlas_samples, family_of
from tallystick.marks.study.triage import MARGINAL, triage
from tallystick.marks.synthetic.samples import lifelike_samples
from tallystick.marks.synthetic.scanner import scanned
from tallystick.marks.synthetic.variants import variants
from tallystick.marks.training import GENERATED_EACH, Measured, blended

FOLDS = 10
TYPES = ("check", "cross", "partial", "light")

Row = dict[str, str]
Group = Callable[[str, str], object]
"""It takes a sheet and its family."""


class Outcome(NamedTuple):
    file: str
    target: str
    expected: str
    labelled: str
    reading: str
    kind: str = ""
    note: str = ""


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fold_of(paper: str) -> int:
    return zlib.crc32(paper.encode()) % FOLDS


def by_fold(paper: str, _: str) -> int:
    return fold_of(paper)


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / max(whole, 1):.1%})"


def in_one_bit(grey: np.ndarray, level: float = 0.6) -> np.ndarray:
    """The page as a scanner would give it that cuts at this `level` between ink and paper."""
    ink, paper = levels(grey)
    return np.where(grey > ink + level * (paper - ink), 255, 0).astype(np.uint8)


class Evaluation:
    """`half` keeps only the papers of even or of odd folds, so that the rest stay unseen during development."""

    def __init__(self, folder: Path, half: int | None) -> None:
        self.folder = folder
        self.library = Library(read_layout(folder).styles)
        self.crops = list(atlas_samples(folder))
        self.samples = [*self.crops, *variants(self.crops)]
        self.real = Measured.of(self.samples)
        self.generated = Measured.of(list(lifelike_samples(GENERATED_EACH)))
        self.expected = {(row["file"], row["target"]): row for row in rows_of(folder / "expected.csv")}
        self.wanted: Callable[[str], bool] = lambda paper: half in (None, fold_of(paper) % 2)
        pages = rows_of(folder / "images.csv")
        self.pages = [page for page in pages if self.wanted(f"{page['set']}/{page['paper']}")]

    def models(self, group: Group = by_fold) -> Iterator[tuple[Model, list[Row], Measured]]:
        """For each group, a model that was fitted without it, and the pages and crops on which to test that."""
        of_sample = [group(sample.paper, sample.family) for sample in self.samples]
        of_page = [group(f"{page['set']}/{page['paper']}", family_of(page["set"])) for page in self.pages]
        wanted = np.array([i < len(self.crops) and self.wanted(s.paper) for i, s in enumerate(self.samples)])
        for name in dict.fromkeys([*of_page, *compress(of_sample, wanted)]):
            held = np.array([each == name for each in of_sample])
            pages = [page for page, each in zip(self.pages, of_page, strict=True) if each == name]
            yield blended(self.generated, self.real.part(~held)), pages, self.real.part(held & wanted)

    def grey(self, page: Row) -> np.ndarray:
        return load(Page(page["file"], str(self.folder / page["file"])))

    def read(self, page: Row, grey: np.ndarray, model: Model, *, checks: bool = True) -> Iterator[Outcome]:
        """Without `checks`, no obstacle forces a review. Streaks are still taken out, and lines still followed."""
        targets = self.library.templates[page["layout"]].style.targets
        try:
            found = inspect(grey, self.library, model)
            if found.style != page["layout"]:
                raise Refused(f"taken for {found.style}")
            findings = [f if checks else replace(f, obstacle="") for f in found.findings]
            said = [(d.reading, d.kind, d.note) for d in decide(targets, findings, rule_set())]
        except Refused as why:
            said = [("refused", "", str(why))] * len(targets)
        for target, decision in zip(targets, said, strict=True):
            row = self.expected[page["file"], target.id]
            yield Outcome(page["file"], target.id, row["expected"], row["mark_type"], *decision)

    def registration_errors(self, grey: np.ndarray, file: str = "") -> Iterator[float]:
        """Template pixels between each empty target's outline and where registration puts it."""
        template, warp = self.library.identify(scan := Scan(grey))
        placed = zip(template.style.targets, template.printed, target_matrices(template, warp), strict=True)
        for target, printed, matrix in placed:
            if not file or self.expected[file, target.id]["mark_type"] == "empty":
                context = sampled(scan.grey, matrix @ printed.placing, tiles.CONTEXT)
                dx, dy, _ = tiles.offset(inverted(context, scan.ink, scan.paper), printed)
                yield float(np.hypot(*printed.placing[:2, :2] @ (dx, dy)))


def print_readings(outcomes: list[Outcome], errors: bool) -> None:
    read = [each for each in outcomes if each.reading != "refused"]
    counts = Counter((each.expected, each.reading) for each in read)
    marks, blanks, doubtful = (sum(o.expected == kind for o in read) for kind in (MARK, BLANK, REVIEW))
    print("Marks read as blank:", share(counts[MARK, BLANK], marks))
    print("Blanks read as marks:", share(counts[BLANK, MARK], blanks))
    print("Doubtful targets sent to review:", share(counts[REVIEW, REVIEW], doubtful))
    print("Others sent to review:", share(counts[MARK, REVIEW] + counts[BLANK, REVIEW], marks + blanks))
    print("Targets on pages refused or of a wrong style:", len(outcomes) - len(read))
    for outcome in outcomes:
        if errors and outcome.expected != outcome.reading:
            print("   ", *outcome)


def print_types(title: str, types: Counter[tuple[str, str]]) -> None:
    called = [*TYPES, *sorted({said for _, said in types} - set(TYPES))]
    print(f"\n{title}:", share(sum(types[kind, kind] for kind in TYPES), types.total()))
    print(f"\n| Labelled | {' | '.join(called)} |\n|---|{'---|' * len(called)}")
    for kind in TYPES:
        print(f"| {kind} | {' | '.join(str(types[kind, said]) for said in called)} |")


def print_triage(crops: list[Sample]) -> None:
    """The triage uses no label, so it takes both halves."""
    flagged: list[tuple[str, bool]] = []
    for family in dict.fromkeys(crop.family for crop in crops):
        own = [crop for crop in crops if crop.family == family]
        if found := triage(own):
            flagged += zip((crop.kind for crop in own), found.classes == MARGINAL, strict=True)
    print("\n## Called marginal by the paper's triage\n")
    for kinds in (TYPES, ("filled",), ("empty",)):
        flags = [flag for kind, flag in flagged if kind in kinds]
        print(f"{', '.join(kinds)}:", share(sum(flags), len(flags)))


def print_registration(evaluation: Evaluation) -> None:
    rng, styles = np.random.default_rng(2027), [each.style for each in evaluation.library.templates.values()]
    sources = {
        "the real scans": ((evaluation.grey(page), page["file"]) for page in evaluation.pages),
        "imitation scans of the blanks, stretched by up to 2%": (
            (scanned(style.blank(), rng, stretch=rng.uniform(0, 0.02)), "") for style in styles * 5
        ),
    }
    print("\n## Registration error\n")
    for title, pages in sources.items():
        errors = [error for page in pages for error in evaluation.registration_errors(*page)]
        median, high = np.percentile(errors, [50, 95])
        print(f"At {len(errors):,} empty targets of {title}: median {median:.2f} px, 95% {high:.2f} px")


def print_split(evaluation: Evaluation, group: Group, errors: bool) -> None:
    plain, unchecked, one_bit = list[Outcome](), list[Outcome](), list[Outcome]()
    types = Counter[tuple[str, str]]()
    for model, pages, crops in evaluation.models(group):
        for page in pages:
            grey = evaluation.grey(page)
            plain += evaluation.read(page, grey, model)
            unchecked += evaluation.read(page, grey, model, checks=False)
            one_bit += evaluation.read(page, in_one_bit(grey), model)
        test = crops.part(np.isin(crops.kinds, TYPES))
        for kind, chances in zip(test.kinds, model.probabilities(test.features), strict=True):
            chance = dict(zip(KINDS, chances, strict=True))
            types[kind, max(TYPES, key=chance.__getitem__)] += 1
    forms = {"As scanned": plain, "Without the checks for damage": unchecked, "Made 1-bit": one_bit}
    for title, outcomes in forms.items():
        print(f"\n### {title}\n")
        print_readings(outcomes, errors)
    print_types("Type of a crop, told that it is one of these four", types)
    read = Counter((each.labelled, each.kind) for each in plain if each.labelled in TYPES)
    print_types(f"Type read from the page, among all {len(KINDS)}", read)


def options_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    data = Path(os.environ.get("TALLYSTICK_DATA", "../shared/data"))
    parser.add_argument("scans", nargs="?", type=Path, default=data / "scans")
    parser.add_argument("--half", type=int, choices=(0, 1), help="0: the development half; 1: the other")
    return parser


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("--errors", action="store_true", help="list each target that differs from its label")
    options = parser.parse_args()
    evaluation = Evaluation(options.scans, options.half)
    splits: dict[str, Group] = {
        f"{FOLDS} folds, split by paper": by_fold,
        "Each family left out": lambda _, family: family,
    }
    for title, group in splits.items():
        print(f"\n## {title}")
        print_split(evaluation, group, options.errors)
    print_triage(evaluation.crops)
    print_registration(evaluation)


if __name__ == "__main__":
    main()
