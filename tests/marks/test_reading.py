import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from support.scans import VOTES, Ballot, as_marks, fed, not_blank, rows, save

from tallystick import InputError, read_scans, rule_set, tally
from tallystick.election import progress
from tallystick.election.cards import FROM_IMAGES
from tallystick.marks.images import Page
from tallystick.marks.outputs import write_outputs
from tallystick.marks.store import opened


def resized(page, dpi):
    return cv2.resize(page, None, fx=dpi / 200, fy=dpi / 200, interpolation=cv2.INTER_AREA)


def test_the_command_writes_the_fixed_columns_and_records_that_tally_reads(ballot, run, tmp_path):
    scans = save(tmp_path / "in", {"1.jpg": ballot.scan(), "2.jpg": ballot.scan({0: "filled", 1: "filled"})})
    status, out, _ = run(
        "scan", "read", scans, "--layout", ballot.folder, "--out", tmp_path / "out", "--json"
    )
    assert status == 0 and json.loads(out)["marks"] == 8
    pages, targets = rows(tmp_path / "out/pages.csv"), rows(tmp_path / "out/targets.csv")
    assert list(pages[0])[:4] == ["file", "status", "layout", "reason"]
    assert list(targets[0])[:7] == [
        "file",
        "target",
        "contest",
        "option",
        "reading",
        "mark_type",
        "confidence",
    ]
    counted = tally(tmp_path / "out/records.csv")
    assert counted.cards == 2 and FROM_IMAGES in counted.notes
    # The second card is overvoted.
    assert counted.contests[0].votes == {"Alder": 1, "Birch": 0, "Cedar": 0, "Hawthorn": 0, "Write-in": 0}


def test_every_form_of_one_page_reads_alike(ballot, tmp_path):
    page, folder = ballot.scan(), tmp_path / "in"
    forms = {"150.jpg": resized(page, 150), "300.jpg": resized(page, 300), "grey.png": page}
    forms |= {"turned.jpg": page[::-1, ::-1], "sideways.jpg": np.rot90(page), "dim.jpg": page // 2}
    forms["colour.jpg"] = np.dstack([page, page, page // 2])
    forms["shaded.jpg"] = (page * np.linspace(0.6, 1, page.shape[1])).astype(np.uint8)
    forms["stretched.jpg"] = ballot.scan(stretch=0.02)
    save(folder, forms)
    Image.fromarray(page > 160).save(folder / "one-bit.tif", compression="group4")
    Image.fromarray(page.astype(np.uint16) * 257).save(folder / "deep.tif")
    Image.fromarray(page).save(folder / "page.pdf", resolution=200)
    Image.fromarray(resized(page, 450)).save(folder / "no-resolution.pdf")
    Image.fromarray((page * 0.85).astype(np.uint8)).convert("1").save(folder / "halftone.tif")
    with zipfile.ZipFile(folder / "box.zip", "w") as archive:
        archive.write(folder / "150.jpg", "batch é/no-ending")
        archive.writestr("__MACOSX/._clutter.jpg", b"")
    (folder / "notes.txt").write_text("not a page")
    result = read_scans(folder, layout=ballot.folder, out=tmp_path / "out")
    assert (result.read, result.refused) == (len(forms) + 6, 0)
    for row in rows(tmp_path / "out/pages.csv"):
        assert not_blank(tmp_path / "out", row["file"]) == as_marks(VOTES), row["file"]


def test_a_bad_page_is_refused_with_its_reason_and_affects_no_other(ballot, read, tmp_path):
    page, content = ballot.scan(), io.BytesIO()
    Image.fromarray(page).save(content, "JPEG")
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/cut.jpg").write_bytes(content.getvalue()[:20_000])
    (tmp_path / "scans/text.png").write_text("not a picture")
    (tmp_path / "scans/broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    (tmp_path / "scans/cut.zip").write_bytes(b"PK\3\4 and no more")
    Image.fromarray(page).save(tmp_path / "scans/other.pgm")
    renamed = ballot.marked()
    x, y = ballot.centre(2)
    renamed[y - 20 : y + 20, x + 50 : x + 300] = 255
    cv2.putText(renamed, "Willow", (x + 150, y + 10), cv2.FONT_HERSHEY_SIMPLEX, 1, 0, 2)
    bad = {"half.jpg": page[:1200], "mirror.jpg": page[:, ::-1], "renamed.jpg": fed(renamed)}
    bad["both.jpg"] = np.hstack([page, ballot.scan({}, "back")])
    folder = read({**bad, "white.jpg": np.full_like(page, 240), "z.jpg": page})
    reasons = {
        r["file"].rpartition("/")[2]: r["reason"].partition(":")[0] for r in rows(folder / "pages.csv")
    }
    assert reasons == {
        **dict.fromkeys(("broken.pdf", "cut.jpg", "cut.zip", "other.pgm", "text.png"), "unreadable"),
        "half.jpg": "partial",
        "mirror.jpg": "foreign",
        "renamed.jpg": "foreign",
        "white.jpg": "empty",
        "both.jpg": "foreign",
        "z.jpg": "",
    }
    assert not_blank(folder) == as_marks(VOTES)


def test_two_sides_make_one_card_but_two_fronts_never_do(ballot, read, tmp_path):
    front, back = ballot.scan(), ballot.scan({1: "filled"}, "back")
    (tmp_path / "scans").mkdir()
    sides = [Image.fromarray(page) for page in (front, back, front, front)]
    sides[0].save(tmp_path / "scans/stack.tif", save_all=True, append_images=sides[1:])
    folder = read({"7-back.jpg": back, "7-front.jpg": front})
    cards = [row["card"].rpartition("/")[2] for row in rows(folder / "pages.csv")]
    assert cards == ["7", "7", "stack.tif#1", "stack.tif#1", "stack.tif#3", "stack.tif#4"]
    assert tally(folder / "records.csv").cards == 4


def test_names_that_differ_only_in_case_are_one_name(ballot, tmp_path):
    table = ["layout,template,contest,option,x,y,width,height"]
    for side, names in (("front", "Mayor,Ann Lee"), ("back", "MAYOR,ANN LEE")):
        style = ballot.styles[side]
        places = [f"{t.x},{t.y},{t.width},{t.height}" for t in style.targets]
        table += [f"{side},{style.template},{names if i == 0 else ','},{at}" for i, at in enumerate(places)]
    (tmp_path / "names.csv").write_text("\n".join(table), encoding="utf-8")
    pages = {f"{i}.jpg": ballot.scan({0: "filled"}, side) for i, side in enumerate(ballot.styles)}
    read_scans(save(tmp_path / "in", pages), layout=tmp_path / "names.csv", out=tmp_path / "out")
    assert tally(tmp_path / "out/records.csv").contests[0].votes == {"Ann Lee": 2}


def test_duplex_pairs_pages_whatever_their_names(ballot, read):
    pages = {"001.jpg": ballot.scan(), "002.jpg": ballot.scan({}, "back")}
    assert tally(read(pages) / "records.csv").cards == 2
    assert tally(read(pages, duplex=True) / "records.csv").cards == 1


@pytest.mark.parametrize("shape", ["box", "arrow"])
def test_other_shapes_of_target(shape, tmp_path):
    ballot = Ballot(tmp_path / "layout", shape)
    scans = save(tmp_path / "in", {f"{seed}.jpg": ballot.scan(seed=seed) for seed in range(3)})
    read_scans(scans, layout=ballot.folder, out=tmp_path / "out", rules="fills-only")
    assert all(not_blank(tmp_path / "out", f"{seed}.jpg") == as_marks(VOTES) for seed in range(3))


def test_a_circle_round_a_target_goes_to_review(ballot, read):
    page = cv2.ellipse(ballot.marked({}), ballot.centre(17), (60, 44), 0, 0, 360, 0, 3)
    assert not_blank(read({"1.jpg": fed(page)})) == {17: "review"}


def test_writing_beside_an_empty_write_in_target_is_flagged(ballot, read):
    (x, y), page = ballot.centre(4), ballot.marked({})
    cv2.putText(page, "Rowan tree", (x + 220, y + 10), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.3, 0, 2)
    folder = read({"1.jpg": fed(page)})
    assert [row["target"] for row in rows(folder / "targets.csv") if "writing" in row["note"]] == ["4"]
    assert not_blank(folder) == {}
    assert not_blank(read({}, rules="voter-intent")) == {4: "review"}


def test_the_rule_set_decides_what_counts_and_can_be_edited(ballot, read, tmp_path):
    crosses = dict.fromkeys(VOTES, "cross")
    folder = read({"1.jpg": ballot.scan(crosses)})
    assert not_blank(folder) == as_marks(crosses)
    assert {row["mark_type"] for row in rows(folder / "targets.csv")} == {"cross", "empty"}
    assert not_blank(read({}, rules="fills-only")) == dict.fromkeys(crosses, "review")
    assert (
        len(rows(folder / "contact-sheets/index.csv")) == 6
        and (folder / "contact-sheets/sheet-1.png").exists()
    )
    rule_set(out=(file := tmp_path / "rules.toml"))
    file.write_text(file.read_text().replace('cross = "mark"', 'cross = "blank"'))
    assert "mark" not in not_blank(read({}, rules=file)).values()
    file.write_text(file.read_text().replace("cross =", "crosses ="))
    with pytest.raises(InputError, match="crosses"):
        read({}, rules=file)


def test_the_voters_other_marks_are_used(ballot, read):
    pages = {"always.jpg": dict.fromkeys(VOTES, "cross"), "once.jpg": VOTES | {15: "cross"}}
    folder = read({name: ballot.scan(marks) for name, marks in pages.items()}, rules="voter-intent")
    assert not_blank(folder, "always.jpg") == as_marks(VOTES)
    assert not_blank(folder, "once.jpg") == as_marks(VOTES) | {15: "review"}


def test_an_interrupted_run_resumes_and_a_changed_page_is_read_again(ballot, tmp_path):
    scans = save(tmp_path / "in", {f"{n}.jpg": ballot.scan({n: "filled"}, seed=n) for n in range(12)})

    def interrupt(*_):
        raise KeyboardInterrupt

    token = progress.listener.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        read_scans(scans, layout=ballot.folder, out=tmp_path / "out")
    progress.listener.reset(token)
    assert read_scans(scans, layout=ballot.folder, out=tmp_path / "out").resumed == 8
    assert not_blank(tmp_path / "out") == as_marks(range(12))
    save(scans, {"0.jpg": ballot.scan({})})
    assert read_scans(scans, layout=ballot.folder, out=tmp_path / "out").resumed == 11
    assert not_blank(tmp_path / "out") == as_marks(range(1, 12))


def test_memory_does_not_grow_with_the_number_of_cards(ballot, read):
    folder, peaks = read({"1.jpg": ballot.scan()}), []
    with opened(folder) as store:
        (_, _, found), basis = next(store.inspections()), store.run().basis
        run = store.run()
        for count in (1, 1000, 2500):
            pages = [Page(f"box {n // 10}/card {n}.jpg", str(n)) for n in range(count)]
            store.start(run, pages)
            store.keep(((page, replace(found, digest=page.path)) for page in pages), basis)
            store.finish()
            tracemalloc.start()
            assert write_outputs(store).cards == count
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[2] - peaks[1] < 10 * 1500 and tally(folder / "records.csv").cards == 2500


def test_a_page_given_twice_is_pointed_out(ballot, read):
    pages = rows(read(dict.fromkeys(("1.jpg", "2.jpg"), ballot.scan())) / "pages.csv")
    assert [page["copy_of"] for page in pages] == ["", pages[0]["file"]]


def test_bad_input_gives_a_message_and_overwrites_nothing(ballot, run, tmp_path):
    scans, before = save(tmp_path / "in", {"1.jpg": ballot.scan()}), rows(ballot.folder / "targets.csv")
    (tmp_path / "none").mkdir()
    (wrong := ballot.folder / "wrong.csv").write_text(
        "layout,template,x,y,width,height\na,front.pdf,left,1,40,26\nb,lost.png,1,1,40,26\n"
    )
    cases = {
        "overwrite": (scans, "--layout", ballot.folder, "--out", ballot.folder),
        "no such file": (tmp_path / "lost", "--layout", ballot.folder, "--out", tmp_path / "out"),
        "No images": (tmp_path / "none", "--layout", ballot.folder, "--out", tmp_path / "out"),
        "row 2: The x is 'left'": (scans, "--layout", wrong, "--out", tmp_path / "out"),
        "row 3: The template": (scans, "--layout", wrong, "--out", tmp_path / "out"),
        "not a mark model": (scans, "--layout", ballot.folder, "--out", tmp_path / "out", "--model", wrong),
    }
    for message, arguments in cases.items():
        status, _, error = run("scan", "read", *arguments)
        assert status == 2 and message in error
    assert rows(ballot.folder / "targets.csv") == before


@pytest.mark.parametrize("command", ["read x --layout x --out x", "study --out x", "deck --out x"])
def test_the_missing_extra_is_named(command, tmp_path):
    script = "import sys; sys.modules['cv2'] = None; from tallystick.cli import main; sys.exit(main())"
    arguments = [sys.executable, "-c", script, "scan", *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2 and "tallystick[scan]" in done.stderr


def test_a_contest_may_be_named_as_the_ballot_heads_it(ballot, tmp_path):
    table = (ballot.folder / "targets.csv").read_text("utf-8-sig").replace("Town Tree", "Tree [Vote for 1]")
    (layout := ballot.folder / "headed.csv").write_text(table, "utf-8")
    read_scans(save(tmp_path / "in", {"1.jpg": ballot.scan()}), layout=layout, out=tmp_path / "out")
    first = tally(tmp_path / "out/records.csv").contests[0]
    assert (first.name, first.votes["Alder"]) == ("Tree [Vote for 1]", 1)
