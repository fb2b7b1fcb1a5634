import json

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from support.scans import rows

from tallystick import compare_scans, make_deck, read_scans, study_marks
from tallystick.marks.study import measures
from tallystick.marks.study.classifiers import CLASSIFIERS, predictions
from tallystick.marks.study.triage import triage
from tallystick.marks.synthetic.samples import grid_samples, lifelike_samples
from tallystick.marks.tiles import region


@pytest.fixture(scope="module")
def samples():
    return [sample for sample in lifelike_samples(30, 1) if sample.printed.shape == "oval"]


def test_the_feature_sets_have_the_papers_sizes(samples):
    assert [len(names) for names in (measures.GENERAL, measures.BASELINE, measures.CUSTOM)] == [33, 22, 9]
    for sample in [*samples[:28], samples[0]._replace(darkness=np.zeros_like(samples[0].darkness))]:
        sets = (
            measures.general(sample),
            measures.baseline(sample, *[sample.darkness] * 2),
            measures.custom(sample),
        )
        assert [len(values) for values in sets] == [33, 22, 9] and np.isfinite(np.concatenate(sets)).all()


def test_bands_follow_table_2():
    assert measures.bands(np.ones((40, 40), bool)) == [1, 1, 1, 1]
    # A band a quarter of the box wide holds 400 of its 1,600 pixels, and 10 of a diagonal line's.
    level, falling, rising, upright = measures.bands(np.eye(40, dtype=bool))
    assert level == upright == 10 / 400
    assert falling == pytest.approx(40 / 700, rel=0.1) and rising == pytest.approx(10 / 700, rel=0.1)


def test_the_pixel_ratio_tells_a_whole_fill_from_a_central_blot(samples):
    # With the outline hiding its rim, the target shows about 31 by 17 pixels, of which the box has 20 by 13.
    blanks = [sample for sample in samples if sample.kind == "empty"]
    whole, blot = (
        np.median(
            [measures.custom(s._replace(darkness=region("oval", m) * np.uint8(255)))[0] for s in blanks]
        )
        for m in (0, -7)
    )
    assert whole > 0.6 and blot < 0.2


def test_the_grid_has_the_papers_offsets_stretches_and_widths():
    kinds = [sample.kind for sample in grid_samples()]
    assert (kinds.count("cross"), kinds.count("check"), kinds.count("overfilled")) == (
        11 * 6 * 4,
        10 * 4 * 4,
        6,
    )


def test_triage_finds_planted_marks_by_pearsons_correlation(ballot, read, tmp_path):
    fills = dict.fromkeys((0, 6, 9, 15), "filled")
    folder = read({f"{n}.jpg": ballot.scan(fills | {17: "cross"}, seed=n) for n in range(6)})
    (found,) = study_marks(folder, out=tmp_path / "study").triage
    assert found.classes["marginal"] in range(6, 15) and found.classes["vote"] in range(20, 25)
    assert (tmp_path / "study/triage.png").is_file()


def test_an_ideal_mark_correlates_fully_with_itself(samples):
    filled, empty = (next(s for s in samples if s.kind == kind) for kind in ("filled", "empty"))
    found = triage([filled, empty] * 3)
    # The sums are in single precision.
    assert [found.with_vote[0], found.with_non_vote[1]] == pytest.approx([1, 1], abs=2e-5)
    assert triage([empty] * 6) is None


def test_no_classifier_is_tested_on_a_sheet_that_it_saw():
    # Each sheet has one feature value and a random type, so only remembering the sheet could beat chance.
    rng, papers = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    features, kinds = rng.normal(size=(60, 4))[papers], rng.choice(["check", "cross"], 60)[papers]
    assert (predictions("Decision tree", features, kinds, papers, 0) == kinds).mean() < 0.7


def test_the_study_compares_four_classifiers_over_seven_sets(run, tmp_path):
    status, out, _ = run("scan", "study", "--out", tmp_path, "--json")
    study = json.loads(out)
    assert status == 0 and [tuple(row) for row in study["accuracy"].values()] == [CLASSIFIERS] * 7
    assert min(study["accuracy"]["custom"].values()) > 0.6
    assert {path.name for path in tmp_path.iterdir()} == {
        *("study.html", "composites.png", "triage.png", "parallel-coordinates.png", "generated.png")
    }
    # Unlike the paper's Table 4, the table is enough to run the model, here on marks that it never saw.
    fresh = [sample for sample in lifelike_samples(20, 99) if sample.kind in study["marks"]]
    means, deviations = (np.array(list(study[key].values())) for key in ("means", "deviations"))
    standard = (np.array([measures.custom(sample) for sample in fresh]) - means) / deviations
    table = np.array([list(row.values()) for row in study["coefficients"].values()])
    said = np.array(list(study["coefficients"]))[(table[:, 0] + standard @ table[:, 1:].T).argmax(1)]
    assert (said == [sample.kind for sample in fresh]).mean() > 0.6


@pytest.mark.parametrize("marks", ["lifelike", "grid"])
def test_a_printed_deck_reads_as_its_expected_marks(marks, tmp_path):
    make_deck(deck := tmp_path / "deck", cards=8, marks=marks, seed=7)
    with pypdfium2.PdfDocument(deck / "deck.pdf") as document:
        assert len(document) == 8 and document[0].get_size() == pytest.approx((612, 792), abs=0.5)
    read_scans(deck / "deck.pdf", layout=deck, out=tmp_path / "out")
    pairs = zip(rows(deck / "expected.csv"), rows(tmp_path / "out/targets.csv"), strict=True)
    outcomes = [(made["expected"], read["reading"]) for made, read in pairs]
    assert ("mark", "blank") not in outcomes and ("blank", "mark") not in outcomes
    assert outcomes.count(("mark", "mark")) > 4 * outcomes.count(("mark", "review"))
    result = compare_scans(tmp_path / "out", deck / "records.csv", in_order=True)
    assert result.matched == 8 and all(each.doubtful for each in result.disagreements)


def test_a_decks_ink_stays_off_the_targets_that_it_calls_empty(tmp_path):
    Image.new("L", (800, 1000), 255).save(tmp_path / "blank.png")
    table = [f"a,blank.png,{i // 2},200,{40 + 36 * i},40,26" for i in range(20)]
    (tmp_path / "targets.csv").write_text("\n".join(["layout,template,contest,x,y,width,height", *table]))
    made = make_deck(deck := tmp_path / "deck", layout=tmp_path, cards=30, inches=8)
    assert sum(made.marks.values()) > 240
    with pypdfium2.PdfDocument(deck / "deck.pdf") as document:
        pages = [page.render(100 / 72, grayscale=True).to_numpy().copy() for page in document]
    for number, row in enumerate(rows(deck / "expected.csv")):
        y = 40 + 36 * int(row["target"])
        assert row["mark_type"] != "empty" or pages[number // 20][y - 11 : y + 11, 182:218].min() > 180


def test_a_deck_follows_its_seed_and_overwrites_nothing(ballot, run, tmp_path):
    for name in "ab":
        assert run("scan", "deck", "--layout", ballot.folder, "--cards", 2, "--out", tmp_path / name)[0] == 0
    assert len({(tmp_path / name / "scans/card-0002.jpg").read_bytes() for name in "ab"}) == 1
    assert len(rows(tmp_path / "a/expected.csv")) == 19 + 7
    assert run("scan", "deck", "--out", tmp_path / "a")[0] == 2
