import pytest
from support.designs import changed, mixed_audit, verified
from support.doctoring import Forgery
from support.elections import (
    SEED,
    cards,
    contest,
    finish,
    read_rows,
    seeded_audit,
    settings,
    write_manifest,
    write_records,
    write_rows,
)

from tallystick import Audit


@pytest.mark.parametrize("design", ["batch", "pooled"])
def test_no_total_or_reading_of_a_small_batch_is_public(tmp_path, design):
    audit = mixed_audit(tmp_path, cards(A=150, B=50) + cards(C=3), design=design)
    audit.draw(203)
    audit.rehearse()
    audit.close()
    forgery = Forgery(audit.export(tmp_path / "bundle.zip").bundle)
    assert [pool["cards"] for pool in forgery.take(forgery.terms["counties"][0]["totals"])] == [
        50,
        50,
        50,
        53,
    ]
    shown = [tally["cards"] for tally in forgery.events("tallied")]
    secret = [read["contests"]["0"] for read in forgery.events("read") if read["card"] > 200]
    assert 53 in shown if design == "batch" else [type(seen) for seen in secret] == [str] * 3


@pytest.mark.parametrize("design", ["batch", "pooled"])
def test_a_rare_style_stays_secret_in_a_pool(tmp_path, design):
    deck = [card | {"Ditch": "C"} if i in (3, 7) else card for i, card in enumerate(cards(A=400, B=100))]
    options = {} if design == "batch" else {"pooled_tabulators": ["1"]}
    audit = seeded_audit(tmp_path, deck, {"Mayor": {"target": True}}, design=design, design_options=options)
    audit.draw(500)
    audit.rehearse()
    assert contest(audit.close()).state == "confirmed"
    forgery = Forgery(audit.export(tmp_path / "bundle.zip").bundle)
    assert not any("1" in pool["piles"] for pool in forgery.take(forgery.terms["counties"][0]["totals"]))
    seen = [read["contests"]["1"] for read in forgery.events("read")]
    assert all(isinstance(one, str) or one == [] for one in seen)
    assert sum(isinstance(one, str) for one in seen) == (50 if design == "pooled" else 0)
    verified(audit, tmp_path)


def test_redacted_rows_are_a_pool(tmp_path):
    deck = cards(A=1200, B=800)
    kept = [None if i % 3 == 0 else card for i, card in enumerate(deck)]
    votes = [sum(card["Mayor"] == choice for card in deck[::3]) for choice in "ABC"]
    rows = [
        *read_rows(write_records(tmp_path / "r.csv", kept)),
        ["Redacted and Aggregated", *[""] * 5, 1, *votes],
    ]
    manifest = write_manifest(tmp_path / "m.csv", len(deck))
    audit = Audit.new(tmp_path / "audit", records=write_rows(tmp_path / "r.csv", rows), manifest=manifest)
    audit.commit()
    audit.seed(SEED)
    assert contest(finish(audit)).state == "confirmed"
    verified(audit, tmp_path)


def test_a_rare_style_is_pooled_with_others_that_have_its_contest(tmp_path):
    deck = cards(A=400, B=100)
    deck[3] |= {"Ditch": "C", "Pond": "A"}
    deck[300:400] = [card | {"Ditch": "A"} for card in deck[300:400]]
    audit = seeded_audit(tmp_path, deck, design="batch")
    with audit.folder.reading() as state:
        pool = state.evidence.pool_of(4)
        assert (pool.batches, pool.hidden) == ((0, 6), (2,))
        assert sum(votes for _, votes in pool.piles[1]) == 51


def test_a_redacted_card_of_a_rare_style_shows_none_of_its_votes(tmp_path):
    deck = [card | {("Ditch", "Pond")[i % 2]: "A"} for i, card in enumerate(cards(A=160, B=40))]
    deck[0] = {"Mayor": "B", "Ditch": "A", "Pond": "A"}
    contests = dict.fromkeys(deck[0], "ABC")
    summed = [sum(card.get(name) == choice for card in deck[:20]) for name in contests for choice in "ABC"]
    rows = read_rows(write_records(tmp_path / "r.csv", [None] * 20 + deck[20:], contests))
    records = write_rows(tmp_path / "r.csv", [*rows, ["Redacted and Aggregated", *[""] * 5, 1, *summed]])
    audit = Audit.new(tmp_path / "audit", records=records, manifest=write_manifest(tmp_path / "m.csv", 200))
    audit.commit()
    audit.seed(SEED)
    audit.draw(200)
    audit.rehearse(write_records(tmp_path / "paper.csv", deck, contests))
    audit.close()
    reads = Forgery(audit.export(tmp_path / "bundle.zip").bundle).events("read")
    shown = {
        read["card"]: [not isinstance(seen, str) for seen in read["contests"].values()] for read in reads
    }
    # Half of the redacted cards are sealed as cover.
    assert shown.pop(1) == [False] * 3 and 9 <= sum(not all(seen) for seen in shown.values()) <= 10
    verified(audit, tmp_path)


def redacted_audit(folder, deck, hidden, own=None, **general):
    """The first `hidden` cards appear only in a summed row."""
    contests = {name: "ABC" for card in deck for name in card}
    summed = [
        sum(card.get(name) == choice for card in deck[:hidden]) for name in contests for choice in "ABC"
    ]
    rows = read_rows(write_records(folder / "r.csv", [None] * hidden + deck[hidden:], contests))
    records = write_rows(folder / "r.csv", [*rows, ["Redacted and Aggregated", *[""] * 5, 1, *summed]])
    manifest = write_manifest(folder / "m.csv", len(deck))
    audit = Audit.new(folder / "audit", records=records, manifest=manifest, config=settings(own, **general))
    audit.commit()
    audit.seed(SEED)
    return audit, write_records(folder / "paper.csv", deck, contests)


@pytest.mark.parametrize(
    ("redacted", "general"),
    [
        (400, {}),
        (300, {}),
        (400, {"design_options": {"pooled_tabulators": ["1"]}}),
        (400, {"design": "hybrid"}),
        (400, {"design": "comparison"}),
        (400, {"own": {"Ditch": {"cards_at_most": 310}}}),
    ],
    ids=str,
)
def test_a_few_records_hide_among_their_contests_redacted_rows(tmp_path, redacted, general):
    """Swapping their votes with redacted cards' leaves the result as it was, and so must leave the evidence."""
    public = []
    for few, others in (("CC", "AA"), ("AA", "CC")):
        deck = cards(A=1800, B=200)
        for row, choice in zip([*range(300), 700, 900], others + "A" * 270 + "B" * 28 + few, strict=True):
            deck[row] = deck[row] | {"Ditch": choice}
        audit, paper = redacted_audit(tmp_path / few, deck, redacted, **general)
        with audit.folder.reading() as now:
            (county,) = now.terms.counties
            public.append((county.columns, county.index, county.totals, now.terms.pooled, now.terms.contests))
    assert public[0] == public[1]
    assert contest(finish(audit, paper)).state == "confirmed"
    verified(audit, tmp_path)


def test_a_record_that_hides_among_redacted_rows_is_not_called_different(tmp_path):
    deck = [card | {"Ditch": "A"} if i < 30 or i == 99 else card for i, card in enumerate(cards(A=180, B=20))]
    audit, paper = redacted_audit(tmp_path, deck, 50)
    audit.draw(200)
    audit.rehearse(paper)
    audit.close()
    assert [(d.card, d.record, d.paper) for d in audit.discrepancies()] == [("1-2#50", "pooled", "secret")]


@pytest.mark.parametrize(("for_a", "state"), [(520, "confirmed"), (500, "hand_count")])
def test_a_stratum_of_redacted_cards_is_sampled_only_as_far_as_it_is_shown(tmp_path, for_a, state):
    """The rest would count as the worst case, and outweigh a lead of 40."""
    deck = cards(A=520, B=480)
    audit, _ = redacted_audit(tmp_path, deck, 100, design="hybrid")
    paper = write_records(tmp_path / "paper.csv", deck[:100] + changed(deck[100:], "A", "B", 520 - for_a))
    assert contest(finish(audit, paper)).state == state
    reads = Forgery(audit.export(tmp_path / "bundle.zip").bundle).events("read")
    assert sum(read["card"] <= 100 for read in reads) == 50
    verified(audit, tmp_path)


@pytest.mark.parametrize("linked", [0, 203], ids=["totals", "records"])
@pytest.mark.parametrize("design", ["polling", "pooled", "hybrid"])
def test_reading_every_other_card_does_not_leave_a_small_batch_alone_in_its_total(tmp_path, design, linked):
    options = {"pooled_tabulators": ["1"]} if linked and design != "polling" else {}
    audit = mixed_audit(
        tmp_path, cards(A=150, B=50) + cards(C=3), linked, design=design, design_options=options
    )
    audit.draw(203)
    audit.rehearse(write_records(tmp_path / "paper.csv", cards(A=150, B=50) + cards(C=3)))
    audit.close()
    reads = Forgery(audit.export(tmp_path / "bundle.zip").bundle).events("read")
    secret = [read["card"] for read in reads if isinstance(read["contests"]["0"], str)]
    assert len(reads) == 203 and 10 <= len(secret) <= 30 and (design == "polling" or min(secret) > 150)
    verified(audit, tmp_path)
