"""Whether damage is counted: `python -m benchmarks.scan_damage [SCANS] [--half N] [--rounds N] [--seed N]`.

Generated damage is put on empty targets of the real scans. No sheet is read by a model that was fitted to it.
"""

from collections import Counter, defaultdict

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from benchmarks.scan_accuracy import Evaluation, Row, in_one_bit, options_parser
from tallystick.marks.inspecting import target_matrices
from tallystick.marks.registration import Scan
from tallystick.marks.synthetic.damage import DAMAGE, draw_damage

READINGS = ("mark", "review", "blank", "refused", "mark with no note")
APART = 5
"""Target widths between two damaged places."""


def damaged(evaluation: Evaluation, page: Row, rng: Generator) -> tuple[np.ndarray, dict[str, str]]:
    """The page, and the damage on each of a few empty targets."""
    grey = evaluation.grey(page).copy()
    template, warp = evaluation.library.identify(Scan(grey))
    targets, matrices = template.style.targets, target_matrices(template, warp)
    done: dict[str, str] = {}
    places: list[tuple[float, float]] = []
    for i in rng.permutation(len(targets)):
        target, (x, y, _) = targets[i], matrices[i] @ (targets[i].x, targets[i].y, 1)
        width, height = np.hypot(*matrices[i][0, :2]) * np.array([target.width, target.height])
        is_empty = evaluation.expected[page["file"], target.id]["mark_type"] == "empty"
        is_apart = all(np.hypot(x - a, y - b) > APART * width for a, b in places)
        if is_empty and is_apart and len(done) < max(2, len(targets) // 6):
            done[target.id] = str(rng.choice(list(DAMAGE)))
            draw_damage(grey, replace(target, x=x, y=y, width=width, height=height), done[target.id], rng)
            places.append((x, y))
    return grey, done


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="how often each page is damaged afresh")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    evaluation, rng = Evaluation(options.scans, options.half), np.random.default_rng(options.seed)
    counts: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for model, pages, _ in evaluation.models():
        for page in pages * options.rounds:
            grey, done = damaged(evaluation, page, rng)
            for form, picture in (("as scanned", grey), ("1-bit", in_one_bit(grey, rng.uniform(0.5, 0.75)))):
                for outcome in evaluation.read(page, picture, model):
                    spared = f"(other {outcome.expected})"
                    for name in (
                        (done[outcome.target], "(all damage)") if outcome.target in done else [spared]
                    ):
                        counts[name][form, outcome.reading] += 1
                        counts[name][form, READINGS[-1]] += outcome.reading == "mark" and not outcome.note
    columns = [(form, reading) for form in ("as scanned", "1-bit") for reading in READINGS]
    print(f"| Damage | {' | '.join(map(': '.join, columns))} |\n|---|{'---|' * len(columns)}")
    for name in [*DAMAGE, *sorted(set(counts) - set(DAMAGE))]:
        print(f"| {name} | {' | '.join(f'{counts[name][column]:,}' for column in columns)} |")


if __name__ == "__main__":
    main()
