"""The shipped model was fitted to these sheets, so these tests guard against regressions and measure nothing."""

from collections import Counter

import numpy as np
import pytest
from support.scans import rows

from tallystick import find_layout, read_scans
from tallystick.marks.features import FEATURES
from tallystick.marks.layouts import read_layout
from tallystick.marks.model import read_model
from tallystick.marks.samples import labelled_samples
from tallystick.marks.training import Measured


@pytest.fixture(scope="module")
def scans(data):
    return data / "scans"


@pytest.fixture(scope="module")
def reading(scans, tmp_path_factory):
    files = [scans / row["file"] for row in rows(scans / "images.csv")]
    out = tmp_path_factory.mktemp("real")
    read_scans(*files, scans / "not_these_ballots", layout=scans / "targets.csv", out=out, workers=1)
    return out


def name(row):
    return "/".join(row["file"].split("/")[-2:])


def test_each_page_gets_its_style_and_the_two_foreign_ones_are_refused(scans, reading):
    pages = rows(reading / "pages.csv")
    styles = {name(page): page["layout"] for page in pages if page["status"] == "read"}
    assert styles == {row["file"]: row["layout"] for row in rows(scans / "images.csv")}
    assert [page["reason"].partition(":")[0] for page in pages if page["status"] == "refused"] == [
        "foreign"
    ] * 2


def test_readings_meet_the_labels(scans, reading):
    read = {(name(row), row["target"]): row["reading"] for row in rows(reading / "targets.csv")}
    counts = Counter(
        (row["expected"], read[row["file"], row["target"]]) for row in rows(scans / "expected.csv")
    )
    assert counts["mark", "blank"] <= 0.004 * 545 and counts["blank", "mark"] == 0
    assert counts["review", "review"] >= 0.9 * 21
    assert counts["mark", "review"] + counts["blank", "review"] <= 0.01 * (545 + 1351)


@pytest.mark.parametrize(
    ("folder", "layout"), [("marin2012", "marin_back"), ("humboldt2020", "humboldt_page2")]
)
def test_every_target_is_found_with_no_blank_ballot(folder, layout, scans, tmp_path):
    find_layout(scans / folder, out=tmp_path)
    (found,) = read_layout(tmp_path).styles
    (known,) = (style for style in read_layout(scans).styles if style.name == layout)
    ours, theirs = (np.array([(t.x, t.y) for t in style.targets]) for style in (found, known))
    assert len(ours) == len(theirs)
    # The two templates differ by a shift, a slight turn and a scale.
    ours, theirs = ((points - points.mean(0)) / points.std(0).max() for points in (ours, theirs))
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(0).max() < 0.03


def test_the_three_cedar_styles_are_told_apart_with_no_blank_ballot(scans, tmp_path):
    find_layout(scans / "cedar_styles", out=tmp_path)
    known = {row["file"]: row["layout"] for row in rows(scans / "images.csv")}
    pairs = {(known[name(page)], page["layout"]) for page in rows(tmp_path / "pages.csv")}
    assert len(pairs) == len({found for _, found in pairs}) == 3


def test_the_documented_command_rebuilds_the_shipped_model(scans, run, tmp_path):
    assert run("scan", "train", scans, "--out", tmp_path / "model.json")[0] == 0
    rebuilt, shipped = read_model(tmp_path / "model.json"), read_model()
    features = Measured.of(labelled_samples([scans])).features
    assert list(rebuilt.knots) == list(FEATURES)
    # Versions of OpenCV draw and warp a little differently, so the numbers need not be equal.
    assert np.abs(rebuilt.probabilities(features) - shipped.probabilities(features)).max(1).mean() < 0.01
