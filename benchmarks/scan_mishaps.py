"""Damage from a second generator: `python -m benchmarks.scan_mishaps [SCANS] [--half N] [--each N] [--seed N]`.

Each page gets one piece, on an empty or a marked target. No real sheet is read by a model that was fitted to it.
The model learns from none of this code, but the reader was improved after its kinds of failure were seen.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from benchmarks.mishaps import FROM_THE_EDGE, MISHAPS, Sheet
from benchmarks.scan_accuracy import Evaluation, in_one_bit, options_parser
from tallystick import make_deck
from tallystick.marks.deciding import BLANK, MARK, Decision, decide
from tallystick.marks.images import Page, Refused, load
from tallystick.marks.inspecting import inspect, target_matrices
from tallystick.marks.layouts import read_layout
from tallystick.marks.matching import Library
from tallystick.marks.model import Model, read_model
from tallystick.marks.registration import Scan
from tallystick.marks.rulesets import rule_set

ARROW_CARDS = 15

Trial = tuple[str, str, str]
"""The mishap, the target's reading without it, and "sound", "refused", or for a wrong one "silent" or "noted"."""


def decisions(grey: np.ndarray, library: Library, model: Model) -> list[Decision]:
    found = inspect(grey, library, model)
    return decide(library.templates[found.style].style.targets, found.findings, rule_set())


def trials(grey: np.ndarray, library: Library, model: Model, each: int, rng: Generator) -> Iterator[Trial]:
    """Wrong is an empty target counted, or a mark read as blank. Half of the pages are made 1-bit."""
    template, warp = library.identify(Scan(grey))
    targets, matrices = template.style.targets, target_matrices(template, warp)
    before = [
        d.reading if d.reading == MARK or d.kind == "empty" else "" for d in decisions(grey, library, model)
    ]
    across = np.array([m[0] @ (t.x, t.y, 1) for t, m in zip(targets, matrices, strict=True)])
    inset = np.minimum(across, grey.shape[1] - across)
    for name in list(MISHAPS) * each:
        for was in (reading for reading in (BLANK, MARK) if reading in before):
            places = np.flatnonzero(np.array(before) == was)
            if name in FROM_THE_EDGE:
                places = places[inset[places] < inset[places].min() + 40]
            target, page = targets[i := rng.choice(places)], grey.copy()
            dx, dy = rng.uniform(-0.35, 0.35, 2) * (target.width, target.height)
            MISHAPS[name](Sheet(page, (matrices[i] @ (target.x + dx, target.y + dy, 1))[:2], rng))
            page = in_one_bit(page, rng.uniform(0.5, 0.7)) if rng.random() < 0.5 else page
            try:
                now = decisions(page, library, model)[i]
            except Refused:
                yield name, was, "refused"
            else:
                wrong = {was, now.reading} == {MARK, BLANK}
                yield name, was, "sound" if not wrong else "noted" if now.note else "silent"


def on_real_scans(evaluation: Evaluation, each: int, rng: Generator) -> Iterator[Trial]:
    for model, pages, _ in evaluation.models():
        for page in pages:
            yield from trials(evaluation.grey(page), evaluation.library, model, each, rng)


def on_arrows(each: int, rng: Generator) -> Iterator[Trial]:
    with TemporaryDirectory() as folder:
        make_deck(folder, cards=ARROW_CARDS, shape="arrow", marks="filled", seed=int(rng.integers(2**31)))
        library, model = Library(read_layout(folder).styles), read_model()
        for file in sorted(Path(folder, "scans").iterdir()):
            yield from trials(load(Page(file.name, str(file))), library, model, each, rng)


def print_trials(title: str, counts: Counter[Trial]) -> None:
    print(f"\n## {title}\n\n| Damage | Empty, counted | With no note | Mark, lost | With no note | Refused |")
    print("|---" * 6 + "|")
    for (_, was, outcome), count in list(counts.items()):
        counts["all", was, outcome] += count
    for name in (*MISHAPS, "all"):
        cells = []
        for was in (BLANK, MARK):
            silent, noted, sound = (counts[name, was, outcome] for outcome in ("silent", "noted", "sound"))
            cells.append(f"{silent + noted} of {silent + noted + sound} | {silent}")
        print(
            f"| {name} | {' | '.join(cells)} | {counts[name, BLANK, 'refused'] + counts[name, MARK, 'refused']} |"
        )


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("--each", type=int, default=1, help="how often a page meets each kind of damage")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    evaluation, rng = Evaluation(options.scans, options.half), np.random.default_rng(options.seed)
    print_trials("Ovals and boxes of the real scans", Counter(on_real_scans(evaluation, options.each, rng)))
    print_trials("Generated arrows", Counter(on_arrows(options.each, rng)))


if __name__ == "__main__":
    main()
