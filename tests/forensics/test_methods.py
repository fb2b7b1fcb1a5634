"""Each fast routine against its plain form, and each test against something planted."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tallystick.forensics import (
    Returns,
    coarse_spikes,
    cumulative_share,
    examine_returns,
    excess_votes,
    fingerprint,
    fit_model,
    fitting,
    honest_returns,
    model,
    plant_fraud,
    simulate_returns,
    small_stations,
    stuffing_index,
    verdict,
)
from tallystick.forensics.descriptive import moments
from tallystick.forensics.digits import SECOND_DIGIT_LAW, second_digits
from tallystick.forensics.honest import SCENARIOS
from tallystick.forensics.integers import integer_hits, whole_chance

SHAPE = model.Shape(0.4, 0.55, 0.07, 0.2, 0.08)


def fired(returns):
    return [each.signal.test for each in verdict.gather(returns, integer_hits(returns)) if each.signal.fired]


def with_votes(returns, part, votes):
    chosen = np.random.default_rng(0).random(len(returns)) < part
    return replace(
        returns, winner=np.where(chosen, np.minimum(votes, returns.valid), returns.winner).astype(int)
    )


def test_whole_chance_is_the_binomial_sum():
    random = np.random.default_rng(1)
    total = np.array([1, 2, 100, 200, 2000, 6000, 6001, 40_000, *random.integers(3, 9000, 150)] * 3)
    count = np.concatenate([random.integers(total[:158]), np.minimum(total[:158] - 1, 2), total[:158] - 1])
    plain = []
    for k, n in zip(count, total, strict=True):
        all_k = np.arange(n + 1)
        whole = np.abs(100 * all_k / n - np.rint(100 * all_k / n)) <= 0.05 + 1e-10
        plain.append(stats.binom.pmf(all_k[whole], n, k / n).sum())
    assert whole_chance(count, total) == pytest.approx(plain, abs=1e-6)


def test_moments_are_scipys():
    values = np.random.default_rng(2).gamma(30, size=200)
    found = moments(values)
    expected = (stats.skew(values), stats.kurtosis(values, fisher=False), *stats.jarque_bera(values))
    assert (found.skewness, found.kurtosis, found.jarque_bera, found.p) == pytest.approx(expected)


def test_second_digits():
    counts = np.array([0, 9, 10, 19, 99, 100, 109, 110, 999, 1000, 10**11 - 1, 10**11])
    assert second_digits(counts).tolist() == [int(str(count)[1]) for count in counts[2:]]
    assert SECOND_DIGIT_LAW @ np.arange(10) == pytest.approx(4.187, abs=5e-4)


def test_fingerprint_cumulative_share_and_excess_votes_by_hand():
    returns = Returns.of(
        np.array([1000] * 3 + [100]), np.array([500, 500, 900, 0]), np.array([200, 200, 750, 0])
    )
    assert {tuple(at): fingerprint(returns)[tuple(at)] for at in np.argwhere(fingerprint(returns))} == {
        (50, 40): 2,
        (90, 83): 1,
    }
    assert cumulative_share(returns)[[50, 89, 90]] == pytest.approx([0.4, 0.4, 1150 / 1900])
    many = Returns.of(
        np.full(6, 1000), np.array([480, 490, 500, 510, 520, 900]), np.array([192, 196, 200, 204, 208, 750])
    )
    assert excess_votes(many).excess_votes == pytest.approx(750 - 150 * 2 / 3)


def protocol(f_i, f_e, alpha, printed, units=300_000):
    """Steps ii to v of the supporting information, unit by unit."""
    random = np.random.default_rng(3)

    def accepted(draws):
        return draws[(draws > 0) & (draws < 1)][:units]

    a = accepted(random.normal(0.55, 0.08, 2 * units))
    v = accepted(random.normal(0.4, 0.07 * (2**0.5 if printed else 1), 2 * units))
    x = accepted(np.abs(random.normal(0, 0.2**0.5, 2 * units)))
    y = accepted(1 - np.abs(random.normal(0, 0.075, 2 * units)))
    kind = random.choice(3, units, p=[1 - f_i - f_e, f_i, f_e])
    stuffed, stolen = np.choose(kind, [0, x, y]), np.choose(kind, [0, x**alpha, y**alpha if printed else y])
    return (a * v + stuffed * (1 - a) + stolen * (1 - v) * a) / (a + stuffed * (1 - a))


@pytest.mark.parametrize("name", model.READINGS)
def test_mixture_is_the_protocol_and_the_search_is_the_whole_grid(name):
    reading, observed = model.READINGS[name], model.histogram(protocol(0.4, 0.05, 1.5, name == "printed"))
    fair, incremental, extreme = fitting.components(SHAPE, reading, fitting.POINTS)
    extreme = np.broadcast_to(extreme, incremental.shape)
    assert (
        np.abs(0.55 * fair + 0.4 * incremental[15] + 0.05 * extreme[15] - observed / observed.sum()).sum()
        < 0.02
    )

    f_i, f_e = (grid.reshape(-1, 1) for grid in np.meshgrid(np.arange(101) / 100, fitting.EXTREME_RATES))
    f_i, f_e = f_i[(f_i + f_e <= 1 + 1e-9)[:, 0]], f_e[(f_i + f_e <= 1 + 1e-9)[:, 0]]
    divisor = np.where(observed > 0, observed, np.inf) if name == "printed" else observed + 1
    best = []
    for alpha, by_i, by_e in zip(fitting.ALPHAS, incremental, extreme, strict=True):
        counts = np.hstack([1 - f_i - f_e, f_i, f_e]) @ np.array([fair, by_i, by_e]) * observed.sum()
        loss = np.sum(((counts - observed) / divisor) ** 2, axis=1)
        best.append((loss.min(), f_i[loss.argmin(), 0], f_e[loss.argmin(), 0], alpha))
    assert fitting.search(observed, SHAPE, reading, fitting.POINTS) == min(best)[1:]


def test_fit_recovers_planted_parameters_and_intervals_cover_them():
    covered = []
    for planted in [(0.1, 0.01, 2), (0.3, 0.02, 2), (0.5, 0.03, 1), (0.3, 0, 0.5)]:
        truth = dict(zip(("f_i", "f_e", "alpha"), planted, strict=True))
        fits = [
            fit_model(simulate_returns(np.arange(1000, 21_000), **truth, seed=s), resamples=30)
            for s in range(10)
        ]
        for name, tolerance in ("f_i", 0.07), ("f_e", 0.005), ("alpha", 0.8):
            assert np.mean([getattr(fit, name) for fit in fits]) == pytest.approx(truth[name], abs=tolerance)
            covered += [fit.intervals[name][0] <= truth[name] <= fit.intervals[name][1] for fit in fits]
        assert all(np.ptp(fit.intervals["f_e"]) < 0.04 for fit in fits)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_honest_elections_raise_no_alarm(scenario):
    assert [
        seed for seed in range(30) if fired(honest_returns(scenario, (1000, 5000, 15_000)[seed % 3], seed))
    ] == []


def test_rates_bunched_on_a_whole_percentage_raise_no_alarm():
    random, electorate = np.random.default_rng(4), np.arange(60_000, 63_000)
    valid = random.binomial(electorate, 0.6)
    returns = Returns.of(electorate, valid, random.binomial(valid, 0.45))
    assert integer_hits(returns).summary().z > 10
    assert fired(returns) == []


def test_counts_rounded_for_publication_raise_no_alarm():
    honest = honest_returns("homogeneous")
    assert (
        fired(Returns.of(*((v + 5) // 10 * 10 for v in (honest.electorate, honest.valid, honest.winner))))
        == []
    )


def test_each_planted_pattern_fires_its_own_test():
    honest = honest_returns("two blocs", 20_000)
    aimed = with_votes(honest, 0.1, np.rint(np.ceil(honest.share * 20) / 20 * honest.valid))
    assert "whole_percentages" in fired(aimed)
    assert coarse_spikes(aimed).share_of_units > 0.02
    assert coarse_spikes(honest).share_of_units < 0.002
    assert fired(plant_fraud(honest, f_e=0.01)) == ["corner"]


def test_the_rigged_district_heads_the_list():
    honest = honest_returns("homogeneous", 4000)
    rigged, chosen = plant_fraud(honest, f_e=1), np.isin(honest.areas["district"].to_numpy(), ["7", "31"])
    counts = (
        np.where(chosen, getattr(rigged, name), getattr(honest, name))
        for name in ("electorate", "valid", "winner")
    )
    places = examine_returns(Returns.of(*counts, honest.areas), resamples=0).places[0]
    assert {place.name for place in places.areas} == {"7", "31"}
    assert {place.name.split(" / ")[0] for place in places.units} <= {"7", "31"}


def test_stuffing_index_needs_turnout_and_share_to_move_together():
    honest = honest_returns("skewed share", 20_000)
    stuffed = plant_fraud(honest, f_i=0.2)
    turnout = np.random.default_rng(5).permutation(stuffed.turnout)
    valid = np.rint(turnout * stuffed.electorate).astype(int)
    shuffled = Returns.of(
        stuffed.electorate, valid, np.rint(valid * stuffed.share).astype(int), stuffed.areas
    )
    assert stuffing_index(honest).index < 0.005
    assert stuffing_index(stuffed).index > 0.03
    assert stuffing_index(shuffled).index < stuffing_index(stuffed).index / 3


def test_small_stations_against_a_plain_loop():
    returns = honest_returns("town and country", 400, seed=1)
    frame = returns.frame().with_columns(share=returns.share).filter(pl.Series(returns.comparable))
    scores = []
    for i, (district, share) in enumerate(frame.select("district", "share").rows()):
        others = frame["share"].to_numpy()[
            (frame["district"] == district).to_numpy() & (np.arange(len(frame)) != i)
        ]
        scores.append(np.clip((share - others.mean()) / others.std(ddof=1), -5, 5))
    small = frame["electorate"].to_numpy() <= np.quantile(frame["electorate"].to_numpy(), 0.1)
    scores = np.array(scores)
    assert small_stations(returns).share_shift == pytest.approx(scores[small].mean() - scores[~small].mean())


def test_spoilt_ballots_do_not_hide_the_corner():
    honest = honest_returns("homogeneous", 3000)
    cast = np.minimum(honest.valid + honest.electorate // 16, honest.electorate)
    spoilt = replace(honest, cast=cast, issued=cast)
    assert (fired(spoilt), fired(plant_fraud(spoilt, f_e=0.03))) == ([], ["corner"])


def test_stations_that_register_their_voters_raise_no_alarm_but_unanimous_ones_do():
    honest, random = honest_returns("homogeneous", 5000), np.random.default_rng(6)
    postal = random.random(len(honest)) < 0.05
    electorate = np.where(postal, honest.valid, honest.electorate)
    leaning = random.binomial(honest.valid, random.beta(20, 1, len(honest)))
    for votes, expected in (leaning, []), (honest.valid, ["corner"]):
        assert fired(Returns.of(electorate, honest.valid, np.where(postal, votes, honest.winner))) == expected


def test_an_electorate_worked_back_from_whole_percentages_raises_no_alarm():
    honest = honest_returns("homogeneous")
    electorate = np.rint(honest.valid / honest.turnout.round(2)).astype(int)
    returns = Returns.of(electorate, honest.valid, honest.winner)
    assert integer_hits(returns).summary().z > 10
    assert fired(returns) == []


def test_rounded_rows_raise_no_alarm_and_do_not_hide_aimed_shares():
    honest = honest_returns("homogeneous", 20_000)
    aimed = with_votes(honest, 0.15, np.rint(honest.share.round(2) * honest.valid))
    for returns, expected in (honest, []), (aimed, ["whole_percentages"]):
        counts = np.array([returns.electorate, returns.valid, returns.winner])
        counts[:, ::3] = counts[:, ::3].round(-2)
        assert integer_hits(Returns.of(*counts)).summary().result.z > 10
        assert fired(Returns.of(*counts)) == expected


def test_some_estimated_registers_raise_no_alarm_but_are_mentioned():
    honest = honest_returns("homogeneous")
    electorate = honest.electorate.copy()
    electorate[::4] = np.rint(honest.valid[::4] / 0.7)
    found = examine_returns(replace(honest, electorate=electorate), resamples=0)
    assert found.verdict == "no_anomaly"
    assert "estimated registers" in found.caution()
    assert "estimated registers" not in examine_returns(honest, resamples=0).caution()


def test_votes_all_worked_back_from_whole_percentages_raise_no_alarm():
    honest = honest_returns("homogeneous")
    assert fired(with_votes(honest, 1, np.rint(honest.share.round(2) * honest.valid))) == []


@pytest.mark.parametrize(
    ("turnout", "share", "anomalous"), [(0.97, 0.995, False), (0.995, 0.97, False), (0.995, 0.995, True)]
)
def test_the_corner_must_reach_the_top_in_both_rates(turnout, share, anomalous):
    honest, random = honest_returns("homogeneous", 5000), np.random.default_rng(8)
    valid, winner = honest.valid.copy(), honest.winner.copy()
    valid[:400] = random.binomial(honest.electorate[:400], turnout)
    winner[:400] = random.binomial(valid[:400], share)
    found = examine_returns(Returns.of(honest.electorate, valid, winner), resamples=0)
    assert found.signals[1].observed > 300
    assert (found.verdict == "anomalous", "vote as one" in found.caution()) == (anomalous, anomalous)


def test_a_region_mostly_in_the_corner_is_judged_by_its_other_units():
    """As in Mordovia in 2011, where most stations are above the 99% that the integer test stops at."""
    electorate = np.arange(1000, 1800)
    valid = np.where(electorate % 8 < 5, electorate - 2, np.rint(electorate * (0.8 + electorate % 17 / 100)))
    valid = valid.astype(int)
    winner = np.rint(valid * np.linspace(0.85, 0.98, 800).round(2)).astype(int) + (electorate % 2)
    found = examine_returns(Returns.of(electorate, valid, winner), resamples=0)
    assert found.verdict == "anomalous"
    assert [row[-1] for row in found.signal_table().rows[:2]] == ["anomaly", "does not apply"]
