import json
import math
import shutil

import numpy as np
import pytest
from support.designs import mixed_audit, write_totals
from support.elections import SEED, cards, new_audit, snapshot, write_manifest, write_records, write_rows

from tallystick import InputError, plan, simulate
from tallystick.designs import DESIGNS, ErrorRates
from tallystick.planning.forecast import sample_sizes
from tallystick.planning.scenarios import two_way

EXACT = {"one_vote_rate": 0, "two_vote_rate": 0}
DECK = cards(A=2200, B=1800)
# One card in ten has a second contest.
TWO = [card | {"Ditch": "AAB"[i // 10 % 3]} if i % 10 == 0 else card for i, card in enumerate(DECK)]


def designs(found):
    return {workload.design: workload for workload in found.designs}


def test_a_comparison_with_no_errors(tmp_path):
    found = plan(new_audit(tmp_path, DECK).folder.path, **EXACT)
    own = designs(found)["comparison"]
    # At a 10% margin, the boldest bet needs ln(20) / -ln(0.95) = 58.4 draws and Arlo's 60.8.
    assert found.recommended == "comparison" and 58 <= own.cards <= 61
    unopened = math.comb(4000 - 50, own.cards) / math.comb(4000, own.cards)
    assert own.batches_opened == pytest.approx(80 * (1 - unopened), abs=1)
    assert [d.hours for d in found.designs] == sorted(d.hours for d in found.designs)
    assert designs(found)["polling"].cards > 5 * own.cards


@pytest.mark.parametrize("design", ["comparison", "polling", "batch"])
def test_the_first_round_is_like_the_audits_own(tmp_path, design):
    audit = new_audit(tmp_path, cards(A=12_000, B=8000), batch=100, design=design)
    planned = designs(plan(audit.folder.path))[design].first_round
    audit.commit()
    audit.seed(SEED)
    due = audit.draw()
    drawn = sum(batch.cards for batch in due.batches) if design == "batch" else len(due.cards)
    assert planned.cards == pytest.approx(drawn, rel=0.15)


def test_a_hybrids_first_round_is_the_audits_own(tmp_path):
    audit = mixed_audit(tmp_path, cards(A=11_000, B=9000), linked=14_000, design="hybrid")
    planned = designs(plan(audit.folder.path))["hybrid"].first_round
    assert planned.cards == len(audit.draw().cards)


def test_a_risk_limit_given_to_plan_is_as_if_the_audit_had_it(tmp_path):
    def made(name, **options):
        return mixed_audit(tmp_path / name, cards(A=2400, B=1600), linked=3000, **options).folder.path

    assert plan(made("lax"), risk_limit="0.1%") == plan(made("strict", risk_limit=0.001))


@pytest.mark.parametrize(("lead", "state"), [(40, "hand_count"), (400, "open")])
def test_a_batch_audit_is_a_hand_count_where_the_audit_orders_one(tmp_path, run, lead, state):
    audit = new_audit(tmp_path, cards(A=2000 + lead // 2, B=2000 - lead // 2), batch=100, design="batch")
    out = run("plan", audit.folder.path, "--design", "batch")[1]
    audit.commit()
    audit.seed(SEED)
    audit.draw()
    assert audit.status().contests[0].state == state
    assert ("Hand count of Mayor: A sample would cost more." in out) == (state == "hand_count")


def test_the_seed_changes_nothing_and_the_folder_is_only_read(tmp_path):
    audit = new_audit(tmp_path, DECK)
    early = plan(audit.folder.path)
    audit.commit()
    audit.seed(SEED)
    audit.draw()
    before = snapshot(audit.folder.path)
    assert plan(audit.folder.path) == early and snapshot(audit.folder.path) == before


def test_adding_a_contest_costs_the_difference(tmp_path):
    path = new_audit(tmp_path, TWO).folder.path
    one, both = plan(path, contests=["Mayor"], design="comparison", **EXACT), plan(path, **EXACT)
    (extra,), less, more = one.additions, designs(one)["comparison"], designs(both)["comparison"]
    assert extra.name == "Ditch" and not both.additions
    assert extra.cards == pytest.approx(more.cards - less.cards, abs=1) and extra.cards > 100
    assert extra.hours == pytest.approx(more.hours - less.hours, abs=0.02)
    assert more.cards == max(contest.cards for contest in more.contests)


def test_card_styles_are_shown_but_recommended_only_with_bounds(tmp_path):
    found = plan(new_audit(tmp_path / "free", TWO).folder.path, **EXACT)
    styled = designs(found)["card-style"]
    assert found.recommended != "card-style" and "cards_at_most" in styled.needs
    # Among its own 400 cards, Ditch has a margin of a third: ln(20) / -ln(5 / 6) = 16.4 draws.
    assert [contest.draws for contest in styled.contests if contest.name == "Ditch"] == [17]
    bounded = plan(new_audit(tmp_path / "bound", TWO, {"Ditch": {"cards_at_most": 400}}).folder.path, **EXACT)
    assert designs(bounded)["comparison"].cards == styled.cards and "card-style" not in designs(bounded)


def test_card_styles_rescue_a_comparison_with_many_cards_that_have_no_record(tmp_path):
    write_records(tmp_path / "records.csv", DECK)
    write_manifest(tmp_path / "manifest.csv", 6000)
    found = designs(plan(tmp_path, **EXACT))
    assert found["comparison"].contests[0].hand_count and 58 <= found["card-style"].cards <= 61


def test_a_tie_is_a_hand_count(tmp_path):
    timings = {"people": 3, "open_batch": 60, "pass_card": 1, "count_contest": 5}
    for own in plan(new_audit(tmp_path, cards(A=100, B=100)).folder.path, timings=timings).designs:
        assert (own.cards, own.batches_opened, own.hours) == (200, 4, 3 * (4 * 60 + 200 * 6) / 3600)
        assert own.contests[0].hand_count and own.contests[0].hours_by_hand == own.hours


def test_timings_can_change_the_recommendation(tmp_path, run):
    deck = cards(A=27_000, B=23_000)
    write_totals(tmp_path / "totals.csv", deck, batch=100)
    write_manifest(tmp_path / "manifest.csv", len(deck), batch=100)
    for timing, best in (("open_batch=900", {"batch"}), ("count_contest=120", {"pooled", "polling"})):
        found = json.loads(run("plan", tmp_path, "--timing", timing, "--json")[1])
        assert found["recommended"] in best and "comparison" not in {d["design"] for d in found["designs"]}


def test_a_plain_folder_of_counties(tmp_path, run):
    for name, deck in (("Alder", cards(A=2000, B=1000)), ("Birch", cards(A=300, B=700))):
        write_records(tmp_path / name / "records.csv", deck)
        write_manifest(tmp_path / name / "manifest.csv", len(deck), county=name)
    write_rows(tmp_path / "staff.csv", [["Name"], ["Board 1"]])
    (tmp_path / "audit.toml").write_text('risk_limit = "1%"\n')
    found = plan(tmp_path, **EXACT)
    own = designs(found)["comparison"]
    assert own.cards == pytest.approx(math.log(0.01) / math.log(1 - 0.15 / 2), abs=2)
    assert {c.name: c.cards for c in own.counties} == pytest.approx(
        {"Alder": 0.75 * own.cards, "Birch": 0.25 * own.cards}, abs=0.5
    )
    assert sum(county.hours for county in own.counties) == pytest.approx(own.hours, abs=0.02)
    status, out, _ = run("plan", tmp_path)
    assert status == 0 and "Recommended: comparison" in out and "not used: staff.csv." in out


def test_settings_may_list_each_countys_files(tmp_path):
    for name, deck in (("1", cards(A=700, B=300)), ("2", cards(A=300, B=200)), ("old", cards(B=900))):
        write_records(tmp_path / f"r{name}.csv", deck)
        write_manifest(tmp_path / f"m{name}.csv", len(deck), county="")
    listed = [f'[counties.C{n}]\nrecords = ["r{n}.csv"]\nmanifest = ["m{n}.csv"]\n' for n in (1, 2)]
    (tmp_path / "state.toml").write_text("".join(listed))
    own = designs(plan(tmp_path, config=tmp_path / "state.toml", **EXACT))["comparison"]
    assert [county.name for county in own.counties] == ["C1", "C2"] and own.cards == 17


def test_georgia_trades_cards_for_batches(data):
    """The state counted 188,534 ballots in 148 batches. The best bet needs 2,935 cards for the closest pair."""
    found = plan(data / "elections/audits/ga-2026-primary", **EXACT)
    batch, pooled, polling = (designs(found)[name] for name in ("batch", "pooled", "polling"))
    assert batch.cards == pytest.approx(188_534, rel=0.15)
    assert batch.batches_opened == pytest.approx(148, rel=0.15)
    assert 2600 < pooled.cards < 3400 and 2600 < polling.cards < 3900
    assert pooled.batches_opened > 8 * batch.batches_opened and pooled.hours < batch.hours
    assert len(batch.counties) == 159 and found.recommended != "batch"


def test_colorado_by_card_style(data, tmp_path):
    """The state drew 5,038 cards, with replacement, with a timid bet, and with some errors."""
    source = data / "elections/audits/co-2024-general"
    for name in ("round1/contest.csv", "contestsByCounty.csv", "manifests.zip", "tabulate.csv"):
        shutil.copy(source / name, tmp_path)
    found = designs(plan(tmp_path, design="card-style", **EXACT))
    assert len(found["card-style"].contests) == 65
    assert found["card-style"].draws == pytest.approx(3500, rel=0.03)
    assert 4400 < found["comparison"].draws < 5038


@pytest.mark.parametrize(
    ("design", "margin", "population"),
    [("polling", 0.06, None), ("polling", 0.06, 6000), ("comparison", 0.004, 9000)],
)
def test_the_brownian_approximation_is_near_the_simulation(design, margin, population):
    arguments = (
        DESIGNS[design],
        [two_way(margin, 0, population)],
        ErrorRates(0.0005),
        0.05,
        population or 10**6,
    )
    simulated, approximate = sample_sizes(*arguments, 3e6), sample_sizes(*arguments, 0)
    assert approximate.mean() == pytest.approx(simulated.mean(), rel=0.1)
    assert np.quantile(approximate, 0.9) == pytest.approx(np.quantile(simulated, 0.9), rel=0.12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"timings": {"open": 1}}, "open_batch"),
        ({"timings": {"people": "nan"}}, "people"),
        ({"timings": {"pull_card": -1}}, "pull_card"),
        ({"contests": ["Major"]}, "Mayor"),
        ({"design": "guess"}, "design"),
        ({"risk_limit": 5}, "between 0 and 1"),
        ({"config": "other.toml"}, "its own settings"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        plan(new_audit(tmp_path, cards(A=80, B=20)).folder.path, **options)


def test_a_folder_with_no_manifest(tmp_path, run):
    assert "no such file" in run("plan", tmp_path / "absent")[2]
    status, _, message = run("plan", tmp_path)
    assert status == 2 and "no ballot manifest" in message


def test_a_hybrid_is_near_its_own_simulation(tmp_path):
    path = mixed_audit(tmp_path, cards(A=11_000, B=9000), linked=14_000).folder.path
    simulated = simulate(path, design="hybrid", runs=60, workers=1).methods[0]
    planned = designs(plan(path, **EXACT))["hybrid"]
    assert planned.cards == pytest.approx(
        simulated.mean, abs=0.1 * simulated.mean + 2 * simulated.standard_error
    )


def test_a_ranked_contest_with_no_records_is_polled(tmp_path):
    write_manifest(tmp_path / "manifest.csv", 30_000, 500)
    votes = [["Mayor", "A", 19_000], ["Mayor", "B", 7000], ["Mayor", "C", 4000]]
    write_rows(tmp_path / "results.csv", [["Contest", "Choice", "Votes"], *votes])
    (tmp_path / "audit.toml").write_text('[contests.Mayor]\nrule = "irv"\n')
    (polling,) = plan(tmp_path).designs
    assert polling.design == "polling" and 30 < polling.cards < 300


def test_a_contest_named_to_plan_is_counted_wherever_a_target_would_be(tmp_path):
    for name, deck in (("Alder", TWO[:1000]), ("Birch", cards(A=300, B=200))):
        write_records(tmp_path / name / "records.csv", deck)
        write_manifest(tmp_path / name / "manifest.csv", len(deck), county=name)
    (tmp_path / "audit.toml").write_text("[contests.Ditch]\ntarget = true\n")
    targeted = plan(tmp_path, contests=["Ditch"])
    (tmp_path / "audit.toml").write_text("[contests.Mayor]\ntarget = true\n")
    named = plan(tmp_path, contests=["Ditch"])
    assert [d.contests for d in named.designs] == [d.contests for d in targeted.designs]
