"""Styles that differ in one digit, and pages that the feeder has moved."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageFont
from support.scans import fed, rows, save

from tallystick import find_layout, read_scans
from tallystick.marks.images import Refused
from tallystick.marks.layouts import Style
from tallystick.marks.matching import Library
from tallystick.marks.registration import Scan

DIGITS = ("3", "5", "6", "8", "11", "1")
HEADING, FOOT = (450, 295), (900, 2050)


def numbered(page, digit, place=HEADING):
    picture = Image.fromarray(page.copy())
    ImageDraw.Draw(picture).text(place, f"District {digit}", 0, ImageFont.load_default(28))
    return np.array(picture)


def library_of(ballot, blanks):
    library = Library()
    for name, blank in blanks.items():
        targets = tuple(replace(target, contest=f"District {name[0]}") for target in ballot.targets)
        library.add(Style(name, name, targets), blank.copy)
    return library


def style_of(library, page):
    return library.identify(Scan(page))[0].style.name


def slipped(page, row):
    """The paper loses a sixteenth of an inch within an inch."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in page.shape[::-1]))
    return cv2.remap(page, x, y + 12 * ((y - row) / 200).clip(-0.5, 0.5), cv2.INTER_LINEAR, borderValue=255)


@pytest.mark.parametrize("place", [HEADING, FOOT])
def test_one_digit_decides_the_style_though_the_paper_slips(place, ballot):
    library = library_of(ballot, {d: numbered(ballot.blanks["front"], d, place) for d in DIGITS})
    for seed, digit in enumerate(DIGITS):
        page = fed(slipped(numbered(ballot.marked(), digit, place), place[1] - 80), seed)
        assert style_of(library, page) == digit


def test_a_page_whose_digit_is_blotted_is_refused(ballot):
    library = library_of(ballot, {d: numbered(ballot.blanks["front"], d) for d in "68"})
    page = cv2.circle(numbered(ballot.marked(), "6"), (HEADING[0] + 108, HEADING[1] + 17), 14, 30, -1)
    with pytest.raises(Refused, match="tells them apart"):
        style_of(library, fed(page))


def test_a_stamp_on_one_blank_does_not_outweigh_the_digit(ballot):
    blanks = {d: numbered(ballot.blanks["front"], d) for d in "35"}
    cv2.putText(blanks["3"], "SAMPLE", (1000, 1800), cv2.FONT_HERSHEY_SIMPLEX, 3, 0, 6)
    library = library_of(ballot, blanks)
    assert [style_of(library, fed(numbered(ballot.marked(), d))) for d in "35"] == ["3", "5"]


def test_equal_blanks_serve_only_if_their_choices_are_equal(ballot):
    blank, page = ballot.blanks["front"], ballot.scan()
    assert style_of(library_of(ballot, {"1a": blank, "1b": blank}), page) == "1a"
    with pytest.raises(Refused, match="like both 1 and 2"):
        style_of(library_of(ballot, {"1": blank, "2": blank}), page)


def test_blanks_that_differ_in_one_digit_make_a_style_each(ballot, tmp_path):
    blanks = {f"{i}.png": numbered(ballot.blanks["front"], d) for i, d in enumerate("6685")}
    find_layout(save(tmp_path / "blanks", blanks), out=tmp_path / "layout")
    pages = {f"{i}.jpg": fed(numbered(ballot.marked(), d), i) for i, d in enumerate("586")}
    read_scans(save(tmp_path / "in", pages), layout=tmp_path / "layout", out=tmp_path / "out")
    assert [row["layout"] for row in rows(tmp_path / "out/pages.csv")] == ["style-3", "style-2", "style-1"]


def test_a_page_may_lose_a_rule_to_the_edge_of_the_image_but_not_a_name(ballot):
    blank = ballot.blanks["front"][240:]
    library = Library()
    library.add(Style("1", "1", tuple(replace(t, y=t.y - 240) for t in ballot.targets)), blank.copy)
    page = np.vstack([blank[40:], np.full_like(blank[:40], 255)])
    assert style_of(library, fed(page)) == "1"
    x, y = ballot.centre(0)
    page[y - 300 : y - 260, x + 40 : x + 250] = 255
    with pytest.raises(Refused, match="print beside its targets"):
        style_of(library, fed(page))
