import pytest
from support.browser import browsing, fill, press, says
from support.scans import not_blank, rows
from support.web import Local, serving, tree, words

from tallystick import settle_marks, tally, train_model
from tallystick.marks.consensus import consensus
from tallystick.marks.model import read_model

DOT = {"kind": "dot", "marginal": "marginal", "vote": "mark"}


@pytest.fixture
def reading(ballot, read):
    """Two dots for review, and one cross."""
    pages = {"1.jpg": {0: "dot"}, "2.jpg": {1: "dot"}, "3.jpg": {2: "cross"}}
    return read({name: ballot.scan(marks, seed=int(name[0])) for name, marks in pages.items()})


def next_mark(client, queue="review"):
    return client.get(f"/marks/{queue}/")["Location"]


def label_all(client, **answers):
    while (address := next_mark(client)) != "/marks/":
        assert client.post(address, DOT | answers).status_code == 303


@pytest.mark.parametrize(
    ("labels", "state", "label"),
    [
        ("aaaaaaab", "majority", "a"),
        ("aaaaaab", "fusion", "a"),
        ("aabc", "fusion", "a"),
        ("aabbc", "tie", ""),
        ("a", "majority", "a"),
    ],
)
def test_agreement_under_seven_eighths_is_a_fusion(labels, state, label):
    assert consensus(labels)[:2] == (state, label)


def test_each_assessor_resumes_at_their_own_place_and_sees_no_name(reading):
    site = Local(reading)
    one, other = site.client("assessor"), site.client("assessor")
    first = next_mark(one)
    page = one.get(first)
    assert (
        "Town Tree" not in words(page)
        and "Alder" not in words(page)
        and not tree(page).xpath("//*[@checked]")
    )
    assert all(one.get(address).status_code == 200 for address in tree(page).xpath("//main//img/@src"))
    assert one.post(first, DOT | {"marginal": ""}).status_code == 400 and next_mark(one) == first
    one.post(first, DOT)
    assert next_mark(other) == first != next_mark(one)
    assert "1 of 2" in words(one.get("/marks/")) and "1 of 3" in words(one.get("/marks/"))
    assert tree(one.get(first)).xpath("//*[@checked]/@value") == list(DOT.values())


def test_a_majority_settles_a_target_and_a_split_does_not(reading):
    site = Local(reading)
    label_all(site.client("assessor"))
    assert site.client("administrator").post("/marks/apply/").status_code == 303
    assert not_blank(reading) == {0: "mark", 1: "mark", 2: "mark"}
    assert tally(reading / "records.csv").contests[0].votes["Alder"] == 1
    label_all(site.client("assessor"), vote="", kind="smudge")
    split = settle_marks(reading)
    assert (split.settled, split.queued, split.types) == (0, 2, {"(tie)": {"marginal": 2}})
    assert not_blank(reading) == {0: "review", 1: "review", 2: "mark"}
    label_all(site.client("assessor"), vote="blank")
    label_all(site.client("assessor"), vote="blank")
    label_all(site.client("assessor"), vote="blank")
    assert settle_marks(reading).types == {"(fusion)": {"marginal": 2}}
    assert not_blank(reading) == {2: "mark"} and len(rows(reading / "labels.csv")) == 10


def test_a_label_survives_another_reading_but_not_another_page(ballot, read, reading):
    label_all(Local(reading).client("assessor"))
    assert not_blank(read({"2.jpg": ballot.scan({1: "dot"}, seed=5)})) == {0: "mark", 1: "review", 2: "mark"}


def test_agreed_labels_change_the_model(read, reading, tmp_path):
    label_all(Local(reading).client("assessor"), kind="partial", vote="")
    train_model(out=tmp_path / "without.json", generated=12)
    assert train_model(reading, out=tmp_path / "with.json", generated=12).labelled == {"partial": 2}
    assert read_model(tmp_path / "with.json") != read_model(tmp_path / "without.json")
    chances = []
    for model in ("without.json", "with.json"):
        first = rows(read({}, model=tmp_path / model) / "targets.csv")[0]
        chances.append(float(first["type_probability"]) * (first["mark_type"] == "partial"))
    assert chances[1] > chances[0]


def test_who_reaches_what(reading):
    site = Local(reading)
    assessor = site.client("assessor")
    mark = next_mark(assessor)
    picture = tree(assessor.get(mark)).xpath("//img[@class='specimen']/@src")[0]
    for address in ("/marks/", "/marks/review/", mark, picture, "/marks/example/dot.png"):
        assert site.client().get(address)["Location"] == "/sign-in/"
        assert site.client("board").get(address).status_code == 403
    assert [assessor.post(f"/marks/{action}/").status_code for action in ("apply", "train")] == [403, 403]
    for address in (
        "/marks/other/",
        "/marks/review/none/",
        "/marks/picture/none.jpg",
        "/marks/example/none.png",
    ):
        assert assessor.get(address).status_code == 404
    assert "No mark has an agreed type" in words(site.client("administrator").post("/marks/train/"))


def test_an_assessors_own_type_stays_text(reading):
    site = Local(reading)
    label_all(site.client("assessor"), kind="other", other="=1+<b>star</b>")
    page = site.client("administrator").get("/marks/")
    assert "=1+<b>star</b>" in words(page) and not tree(page).xpath("//b")
    settle_marks(reading)
    assert rows(reading / "labels.csv")[0]["mark_type"] == "'=1+<b>star</b>"


def test_in_a_browser(reading):
    site = Local(reading)
    accounts = site.site.accounts
    code = accounts.new_code(accounts.add("assessor", "First assessor"))
    session = accounts.new_session(accounts.add("administrator", "Administrator"))
    with serving("serve", reading) as (server, _), browsing(server["url"].rstrip("/")) as browser:
        page = browser.open("/sign-in/")
        fill(page, code=code)
        with page.expect_navigation():
            page.locator("[name=code]").press("Enter")
        press(page, "Start the review queue")
        browser.look(page, "mark")
        for width in (768, 1280):
            page.set_viewport_size({"width": width, "height": 600})
            page.get_by_role("button", name="Save and go on").scroll_into_view_if_needed()
            assert page.locator(".specimen").bounding_box()["y"] >= 0
        for _ in range(2):
            for name, value in DOT.items():
                page.locator(f"[name={name}][value='{value}']").check()
            press(page, "Save and go on")
        says(page, "You have labelled every mark")
        page.context.add_cookies([{"name": site.site.cookie, "value": session, "url": browser.url}])
        page.reload()
        press(page, "Apply the decisions")
        browser.look(page, "marks")
    assert not_blank(reading) == {0: "mark", 1: "mark", 2: "mark"}
