import json

import cv2
import numpy as np
import pytest
from support.scans import VOTES, Ballot, as_marks, not_blank, rows, save

from tallystick import InputError, find_layout, read_scans
from tallystick.marks.layouts import read_layout


@pytest.mark.parametrize("shape", ["oval", "box", "arrow"])
def test_a_blank_pdf_gives_targets_and_their_names(shape, run, tmp_path):
    ballot = Ballot(tmp_path / "made", shape)
    status, out, _ = run("scan", "layout", ballot.folder / "front.pdf", "--out", tmp_path / "found", "--json")
    assert status == 0 and (tmp_path / json.loads(out)["styles"][0]["overlay"]).is_file()
    (style,) = read_layout(tmp_path / "found").styles
    for found, made in zip(style.targets, ballot.targets, strict=True):
        assert (found.contest, found.option, found.vote_for) == (made.contest, made.option, made.vote_for)
        assert found.shape == shape and np.hypot(found.x - made.x, found.y - made.y) < 2


def test_voted_pages_alone_give_both_sides_even_where_everyone_marked_one_target(ballot, tmp_path):
    fronts = {f"{n}-front.jpg": ballot.scan({n: "filled", 15: "filled"}, seed=n) for n in range(6)}
    backs = {f"{n}-back.jpg": ballot.scan({n: "cross"}, "back", n) for n in range(4)}
    fronts["3-front.jpg"] = fronts["3-front.jpg"][::-1, ::-1]
    found = find_layout(save(tmp_path / "in", fronts | backs), out=tmp_path / "found")
    assert sorted((style.pages, style.targets, style.contests) for style in found.styles) == [
        (4, 7, 2),
        (6, 19, 5),
    ]
    read_scans(
        save(tmp_path / "new", {"1.jpg": ballot.scan(seed=9)}), layout=found.folder, out=tmp_path / "out"
    )
    assert not_blank(tmp_path / "out") == as_marks(VOTES)


def test_a_similar_back_does_not_part_one_style_in_two(ballot, tmp_path):
    pages = {
        f"{n}-front.jpg": ballot.scan({n: "filled", 15 + n % 2: "filled"}, seed=40 + n) for n in range(5)
    }
    found = find_layout(
        save(tmp_path / "in", pages | {"0-back.jpg": ballot.scan({0: "filled"}, "back", 28)}),
        out=tmp_path / "out",
    )
    assert sorted((style.pages, style.targets) for style in found.styles) == [(1, 7), (5, 19)]


def test_names_can_be_corrected_without_reading_again(ballot, tmp_path):
    find_layout(ballot.folder / "front.pdf", out=(layout := tmp_path / "found"))
    scans = save(tmp_path / "in", {"1.jpg": ballot.scan()})
    read_scans(scans, layout=layout, out=tmp_path / "out")
    edited = (layout / "targets.csv").read_text("utf-8-sig").replace("Alder", "=Érable").replace(",", ";")
    (layout / "targets.csv").write_text(edited.replace("vote_for", "Vote For"), "utf-16")
    assert read_layout(layout).styles[0].targets[9].vote_for == 2
    assert read_scans(scans, layout=layout, out=tmp_path / "out").resumed == 1
    assert rows(tmp_path / "out/targets.csv")[0]["option"] == "'=Érable"
    with pytest.raises(InputError, match="may hold your names"):
        find_layout(scans, out=layout)


def test_a_page_with_no_targets_is_explained(tmp_path):
    with pytest.raises(InputError, match="No ovals"):
        find_layout(save(tmp_path, {"white.png": np.full((1100, 850), 255, np.uint8)}), out=tmp_path / "out")


def test_the_end_of_a_turn_over_arrow_is_no_target_but_a_filled_oval_is(ballot, tmp_path):
    page, (x, y) = ballot.marked({}), ballot.centre(0)
    cv2.ellipse(page, (x, y), (20, 13), 0, 0, 360, 30, -1)
    cv2.line(page, (x - 7, 2130), (x + 250, 2130), 0, 26)
    found = find_layout(save(tmp_path / "in", {"1.png": page}), out=tmp_path / "out")
    assert found.styles[0].targets == len(ballot.targets)
