import tomllib

import pytest
from support import elections as e

from tallystick import Audit, InputError, Reading, verify_audit
from tallystick.audit.entering.entry import HandCount
from tallystick.sampling import sample

CLEAR = e.cards(A=600, B=350, C=50)


def read_truly(audit, pulls, deck):
    marks = [{name: "; ".join(m) or "blank" for name, m in deck[e.row_of(pull.id)].items()} for pull in pulls]
    return audit.enter(*(Reading(p.id, m, rest_absent=True) for p, m in zip(pulls, marks, strict=True)))


def test_the_sample_is_rivests_and_later_rounds_extend_it(tmp_path):
    audit = e.seeded_audit(tmp_path, e.cards(A=505, B=495))
    order = sample(e.SEED, 1000, 30).draws
    first = audit.draw(20).cards
    audit.rehearse()
    audit.close()
    second = audit.draw(10).cards
    assert [e.row_of(card.id) + 1 for card in first] == sorted(order[:20])
    assert [e.row_of(card.id) + 1 for card in second] == sorted(order[20:])


def test_row_order_of_the_files_does_not_change_the_sample(tmp_path):
    first = e.seeded_audit(tmp_path, CLEAR).draw()
    for name, header in (("records.csv", 4), ("manifest.csv", 1)):
        rows = e.read_rows(tmp_path / name)
        e.write_rows(tmp_path / "again" / name, rows[:header] + rows[: header - 1 : -1])
    again = Audit.new(
        tmp_path / "b", records=tmp_path / "again/records.csv", manifest=tmp_path / "again/manifest.csv"
    )
    again.commit()
    again.seed(e.SEED)
    assert again.draw().cards == first.cards


def test_risk_follows_draw_order_and_not_entry_order(tmp_path):
    paper = [{"Mayor": "B"} if i % 23 == 0 else card for i, card in enumerate(CLEAR)]
    risks = []
    for step in (1, -1):
        audit = e.seeded_audit(tmp_path / str(step), CLEAR)
        read_truly(audit, audit.draw(60).cards[::step], paper)
        risks.append(e.contest(audit.close()).risk)
    assert risks[0] == risks[1] < 1


def test_steps_out_of_turn_are_refused_and_change_nothing(tmp_path):
    audit = e.new_audit(tmp_path, CLEAR)

    def refused(*steps):
        before = e.snapshot(audit.folder.path)
        for step, words in steps:
            with pytest.raises(InputError, match=words):
                step()
        assert e.snapshot(audit.folder.path) == before

    refused((lambda: audit.seed(e.SEED), "committed"), (audit.draw, "no seed"), (audit.close, "No round"))
    audit.commit()
    refused((audit.commit, "already"), (lambda: audit.seed("1234"), "20"), (audit.rehearse, "No round"))
    audit.seed(e.SEED)
    refused((lambda: audit.seed("9" * 20), "already"), (lambda: audit.draw(0), "size"))
    pulls = audit.draw().cards
    read_truly(audit, pulls[1:], CLEAR)
    refused(
        (audit.draw, "still open"),
        (audit.close, pulls[0].id),
        (lambda: audit.export(tmp_path / "b.zip"), "open"),
    )


def test_settings_count_until_the_commitment_and_not_after(tmp_path):
    audit = e.new_audit(tmp_path, CLEAR)
    text = audit.folder.settings.read_text()
    assert tomllib.loads(text)["contests"]["Mayor"] == {"target": True, "rule": "plurality", "seats": 1}
    audit.folder.settings.write_text(text.replace("risk_limit = 0.05", 'risk_limit = "1%"'))
    audit.commit()
    audit.folder.settings.write_text(text.replace("risk_limit = 0.05", "risk_limit = 0.9"))
    assert e.contest(Audit(audit.folder.path).status()).risk_limit == 0.01


def test_every_mismatch_is_reported_at_once_and_no_folder_is_left(tmp_path):
    records = e.write_records(tmp_path / "records.csv", e.cards(A=120, B=80))
    rows = [["Tabulator", "Batch Name", "Number of Ballots"], [1, 1, 50], [1, 2, 49], [1, 33, 50]]
    results = [["Contest", "Choice", "Votes"], ["Mayor", "A", 121], ["Mayor", "B", 80], ["Mayr", "A", 1]]
    with pytest.raises(InputError) as raised:
        Audit.new(
            tmp_path / "audit",
            records=records,
            manifest=e.write_rows(tmp_path / "manifest.csv", rows),
            results=e.write_rows(tmp_path / "results.csv", results),
        )
    message = str(raised.value)
    for expected in (
        "Batch 1-3,",
        "'1-33'",
        "Batch 1-4,",
        "manifest.csv, row 3",
        "results.csv, row 2",
        "'Mayor'?",
    ):
        assert expected in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["manifest.csv", "records.csv", "results.csv"]


def test_a_derived_manifest_is_noted(tmp_path):
    assert not any("derived" in note for note in e.new_audit(tmp_path / "a", CLEAR).reconciled.notes)
    said = e.new_audit(tmp_path / "b", CLEAR, manifest_from_records=True)
    assert any("derived" in note for note in said.reconciled.notes)


def test_counties_share_one_sample_and_pair_with_their_files_in_any_order(tmp_path):
    decks = {"Birch": e.cards(A=100, B=200), "Alder": e.cards(A=500, B=200)}
    records = [e.write_records(tmp_path / f"{i}.csv", deck) for i, deck in enumerate(decks.values())]
    manifests = [
        e.write_manifest(tmp_path / f"m{len(d)}.csv", len(d), county=name) for name, d in decks.items()
    ]
    audit = Audit.new(tmp_path / "audit", records=records, manifest=manifests[::-1])
    audit.commit()
    audit.seed(e.SEED)
    counties = [card.county for card in audit.draw(50).cards]
    assert counties == ["Alder" if n <= 700 else "Birch" for n in sorted(sample(e.SEED, 1000, 50).draws)]
    audit.rehearse()
    assert (e.contest(audit.close()).state, audit.discrepancies()) == ("confirmed", [])


def test_a_tie_goes_straight_to_a_hand_count_and_alone(tmp_path):
    deck = [a | b for a, b in zip(CLEAR, e.cards("Clerk", 1, A=500, B=500), strict=True)]
    audit = e.seeded_audit(tmp_path, deck)
    assert [c.state for c in audit.status().contests] == ["open", "hand_count"]
    done = e.finish(audit)
    assert [(c.state, c.counted) for c in done.contests] == [("confirmed", False), ("hand_count", True)]
    assert "tie" in e.contest(done, "Clerk").reason


def test_a_sample_dearer_than_counting_everything_is_not_drawn(tmp_path):
    audit = e.seeded_audit(tmp_path, e.cards(A=2510, B=2490), design="polling")
    drawn = audit.draw()
    assert (drawn.cards, list(drawn.hand_counts)) == ([], ["Mayor"])


def test_a_hand_count_replaces_the_reported_result(tmp_path):
    audit = e.seeded_audit(tmp_path, CLEAR)
    sheet = next(
        tmp_path / f for f in audit.hand_count("mayor", reason="Court order").files if f.endswith(".csv")
    )
    header, *rows = e.read_rows(sheet)
    with pytest.raises(InputError, match="more votes"):
        audit.enter(HandCount("Mayor", "Alder", [("A", 600), ("B", 601)]))
    for row, votes in zip(rows, (400, 550, ""), strict=True):
        row[3] = votes
    with pytest.raises(InputError, match="row 4"):
        audit.enter(e.write_rows(sheet, [header, *rows]))
    rows[2][3] = 50
    audit.enter(e.write_rows(sheet, [header, *rows]))
    result = e.contest(audit.status())
    assert (result.state, result.reported_winners, result.winners) == ("hand_count", ["A"], ["B"])
    assert verify_audit(audit.folder.path).verdict == "verified"


def test_untargeted_contests_get_a_risk_as_far_as_they_were_read(tmp_path):
    deck = [a | b for a, b in zip(CLEAR, e.cards("Clerk", 1, A=800, B=200), strict=True)]
    audit = e.seeded_audit(tmp_path, deck, {"Mayor": {"target": True}})
    pulls, fifth = audit.draw(40).cards, sample(e.SEED, 1000, 5).draws[-1] - 1
    marks = {
        p.id: {"Mayor": deck[fifth]["Mayor"]} if e.row_of(p.id) == fifth else deck[e.row_of(p.id)]
        for p in pulls
    }
    audit.enter(*(Reading(card, seen) for card, seen in marks.items()))
    clerk = e.contest(audit.close(), "Clerk")
    assert (clerk.targeted, clerk.draws, clerk.state) == (False, 4, "open")
    assert 0.05 < clerk.risk < 1


def test_polling_needs_only_a_manifest_and_the_announced_results(tmp_path):
    results = e.write_rows(
        tmp_path / "r.csv",
        [["Contest", "Choice", "Votes"], ["Mayor", "A", 600], ["Mayor", "B", 350], ["Mayor", "C", 50]],
    )
    audit = Audit.new(
        tmp_path / "audit",
        manifest=e.write_manifest(tmp_path / "m.csv", 1000),
        results=results,
        design="polling",
    )
    audit.commit()
    audit.seed(e.SEED)
    done = e.finish(audit, e.write_records(tmp_path / "paper.csv", CLEAR))
    assert (e.contest(done).state, done.rehearsal) == ("confirmed", True)
    assert verify_audit(audit.export(tmp_path / "b.zip").bundle).verdict == "verified"


def test_a_correction_needs_a_reason_is_appended_and_can_reopen_a_contest(tmp_path):
    audit = e.seeded_audit(tmp_path, CLEAR)
    pulls = audit.draw(25).cards
    read_truly(audit, pulls, CLEAR)
    assert e.contest(audit.close()).state == "confirmed"
    head = audit.status().head
    assert (read_truly(audit, pulls, CLEAR).entered, audit.status().head) == (0, head)
    lost = [Reading(pull.id, found=False) for pull in pulls[:8]]
    with pytest.raises(InputError, match="reason"):
        audit.enter(*lost)
    audit.enter(*lost, reason="Wrong box")
    assert e.contest(audit.status()).state == "open"
    with audit.folder.reading() as state:
        first, second = state.history[state.card_numbers()[pulls[0].id]]
    assert (first.event.found, second.event.found, second.private.reason) == (True, False, "Wrong box")
    assert second.private.by and second.private.at


def test_the_cache_may_be_deleted(tmp_path):
    audit = e.new_audit(tmp_path, CLEAR)
    for path in [*audit.folder.cache.iterdir(), tmp_path / "records.csv"]:
        path.unlink()
    audit.commit()
    audit.seed(e.SEED)
    assert e.contest(e.finish(audit)).votes == {"A": 600, "B": 350, "C": 50}


@pytest.mark.parametrize(("for_b", "short"), [(400, False), (40, True)])
def test_a_hand_count_with_far_fewer_votes_than_reported_is_pointed_out(tmp_path, for_b, short):
    audit = e.seeded_audit(tmp_path, e.cards(A=600, B=400))
    audit.hand_count("Mayor")
    audit.enter(HandCount("Mayor", "", [("A", 600), ("B", for_b)]))
    assert any("640 votes where 1,000" in str(block) for block in audit.status().blocks()) == short


def test_a_correction_takes_a_contest_off_the_cards_that_it_was_seen_on(tmp_path):
    audit = e.seeded_audit(tmp_path, e.cards(A=150, B=50))
    first, second = (pull.id for pull in audit.draw(5).cards[:2])
    for readings, cards in (({first: "A", second: "blank"}, {first, second}), ({first: None}, {second})):
        audit.enter(*(Reading(card, {"Mayor": marks}, reason="Misread") for card, marks in readings.items()))
        with audit.folder.reading() as state:
            assert set(map(state.evidence.id_of, state.seen_on(0))) == cards
