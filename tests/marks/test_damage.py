"""Torn paper, holes and streaks are never counted silently."""

from collections import Counter

import cv2
import numpy as np
import pytest
from support.scans import VOTES, Ballot, as_marks, fed, not_blank, rows, save

from tallystick import read_scans, rule_set
from tallystick.marks.deciding import MAYBE_DAMAGE, decide
from tallystick.marks.inspecting import Finding
from tallystick.marks.kinds import KINDS
from tallystick.marks.model import read_model
from tallystick.marks.synthetic import damage as generator


def one_bit(page, level=150):
    return np.where(page > level, 255, 0).astype(np.uint8)


def line(page, centre, degrees, grey=110, width=2):
    step = 3000 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    ends = [(centre + way * step).astype(int).tolist() for way in (1, -1)]
    return np.minimum(page, cv2.line(np.full_like(page, 255), *ends, grey, width, cv2.LINE_AA))


DAMAGE = {
    "level fold": lambda page, at: fed(line(page, at, 0)),
    "upright fold": lambda page, at: fed(line(page, at, 88)),
    "slanting fold": lambda page, at: fed(line(page, at, 35)),
    "wide streak": lambda page, at: line(page, at, 90, 20, 14),
    "hole on black": lambda page, at: fed(cv2.circle(page, at, 34, 0, -1)),
    "small hole on black": lambda page, at: fed(cv2.circle(page, (at[0] + 6, at[1]), 11, 0, -1)),
    "hole as wide as the target": lambda page, at: fed(cv2.circle(page, at, 20, 0, -1)),
    "hole on grey": lambda page, at: fed(cv2.circle(page, (at[0] + 4, at[1] + 3), 17, 120, -1)),
    "half torn off": lambda page, at: fed(cv2.circle(page, (at[0] - 22, at[1]), 20, 255, -1)),
    "nothing but backing": lambda page, at: fed(cv2.circle(page, at, 54, 0, -1)),
    "hole on white": lambda page, at: fed(cv2.circle(page, at, 34, 255, -1)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_over_an_empty_target_goes_to_review(damage, ballot, read):
    page = DAMAGE[damage](ballot.marked({}), ballot.centre(16))
    folder = read({"grey.jpg": page, "1-bit.png": one_bit(page, 180)})
    for found in (not_blank(folder, "grey.jpg"), not_blank(folder, "1-bit.png")):
        assert found[16] == "review" and "mark" not in found.values()


@pytest.mark.parametrize("damage", generator.DAMAGE)
def test_generated_damage_is_not_counted_and_spoils_no_vote(damage, ballot, read):
    votes, pages = {0: "filled", 15: "filled"}, {}
    for seed, number in enumerate((6, 13, 18) * 2):
        page = ballot.marked(votes, seed=seed)
        generator.draw_damage(page, ballot.targets[number], damage, np.random.default_rng(seed))
        pages |= {f"{seed}.jpg": (page := fed(page, seed)), f"{seed}.png": one_bit(page)}
    folder = read(pages)
    read_pages = sum(page["status"] == "read" for page in rows(folder / "pages.csv"))
    marks = Counter(row["target"] for row in rows(folder / "targets.csv") if row["reading"] == "mark")
    # A tear may take a name with it, and the page is then refused.
    assert read_pages >= (4 if "tear" in damage else 10) and marks == Counter(["0", "15"] * read_pages)


@pytest.mark.parametrize(
    ("damage", "taken_for"),
    [("level fold", "filled"), ("hole on black", "filled"), ("slanting fold", "slash")],
)
def test_gross_damage_is_caught_even_if_the_model_is_fooled(damage, taken_for, ballot, read, tmp_path):
    model = read_model()
    model.intercepts[taken_for] += 500
    model.save(tmp_path / "fooled.json")
    page = DAMAGE[damage](ballot.marked({0: "filled", 18: "filled"}), ballot.centre(16))
    found = not_blank(read({"1.jpg": page}, model=tmp_path / "fooled.json"))
    assert (found[18], found[16]) == ("mark", "review")


def finding(**chances):
    return Finding(tuple(chances.get(kind, 0.0) for kind in KINDS), covered=0.9, darkness=0.9)


@pytest.mark.parametrize(("usual", "reading"), [("filled", "mark"), ("cross", "review")])
def test_a_fill_that_may_be_a_hole_counts_only_among_fills(usual, reading, ballot):
    findings = [finding(filled=0.91, punched=0.09), finding(**{usual: 1}), finding(**{usual: 1})]
    assert decide([ballot.targets[n] for n in (0, 6, 15)], findings, rule_set())[0].reading == reading


@pytest.mark.parametrize(("chance", "note"), [(0.05, MAYBE_DAMAGE), (0.001, "")])
def test_a_counted_mark_that_may_be_damage_says_so(chance, note, ballot):
    findings = [finding(filled=1 - chance, blot=chance), finding(filled=1)]
    decision = decide([ballot.targets[n] for n in (0, 6)], findings, rule_set())[0]
    assert (decision.reading, decision.note) == ("mark", note)


def test_no_rule_set_counts_a_hole(ballot, read):
    lax = rule_set()
    lax = type(lax)("lax", dict.fromkeys(lax.types, "mark"))
    page = fed(cv2.circle(ballot.marked({}), ballot.centre(16), 18, 0, -1))
    assert not_blank(read({"1.jpg": page}, rules=lax)) == {16: "review"}


@pytest.mark.parametrize(
    ("others", "reaches", "reading"),
    [
        ("slash", (22, 22), "mark"),
        ("cross", (22, 22), "review"),
        ("filled", (22, 22), "review"),
        ("slash", (70, 70), "review"),
        ("slash", (15, 130), "review"),
    ],
)
def test_one_line_counts_only_if_it_stops_and_the_voter_marks_that_way(
    others, reaches, reading, ballot, read
):
    (x, y), (back, on), page = ballot.centre(18), reaches, ballot.marked({0: others, 6: others})
    cv2.line(page, (x + back, y - back), (x - on, y + on), 30, 3)
    assert not_blank(read({"1.jpg": fed(page)}))[18] == reading


def test_a_fold_or_a_slit_does_not_join_an_arrow(tmp_path):
    ballot = Ballot(tmp_path / "layout", "arrow")
    x, y = ballot.centre(16)
    ends = {"fold": (0, 1700), "slit": (x - 260, x + 35), "vote": (x - 45, x + 45)}
    pages = {
        f"{name}.jpg": fed(cv2.line(ballot.marked({}), (a, y - 3), (b, y + 3), 40, 4))
        for name, (a, b) in ends.items()
    }
    read_scans(save(tmp_path / "in", pages), layout=ballot.folder, out=tmp_path / "out")
    assert [not_blank(tmp_path / "out", f"{name}.jpg")[16] for name in ends] == ["review", "review", "mark"]


def test_a_corrupt_jpeg_that_still_decodes_gives_no_wrong_reading(ballot, read, tmp_path):
    content, rng = cv2.imencode(".jpg", ballot.scan())[1], np.random.default_rng(0)
    (tmp_path / "scans").mkdir()
    for number in range(24):
        spoilt = content.copy()
        spoilt[rng.integers(1000, len(content), 2)] ^= 0x5A
        (tmp_path / f"scans/{number}.jpg").write_bytes(spoilt.tobytes())
    targets = rows(read({}) / "targets.csv")
    wrong = {True: "blank", False: "mark"}
    assert targets and not [row for row in targets if row["reading"] == wrong[int(row["target"]) in VOTES]]


def test_a_displaced_outline_is_no_mark(tmp_path):
    ballot = Ballot(tmp_path / "layout", "box")
    page, (x, y) = ballot.marked({}), ballot.centre(16)
    area = page[y - 24 : y + 48, x - 32 : x + 32]
    area[10:], area[:10] = area[:-10].copy(), 255
    read_scans(save(tmp_path / "in", {"1.jpg": fed(page)}), layout=ballot.folder, out=tmp_path / "out")
    assert not_blank(tmp_path / "out")[16] == "review"


def test_a_thin_streak_is_noted_and_changes_no_reading(ballot, read):
    folder = read({"1.jpg": line(ballot.marked(), ballot.centre(0), 90, 30)})
    assert not_blank(folder) == as_marks(VOTES)
    assert "streak" in rows(folder / "targets.csv")[1]["note"]
