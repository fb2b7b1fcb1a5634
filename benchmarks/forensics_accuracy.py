"""`python -m benchmarks.forensics_accuracy [PART]...` prints the accuracy figures of docs/forensics.md."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from tallystick import forensics
from tallystick.forensics import Returns, verdict
from tallystick.forensics.honest import SCENARIOS
from tallystick.forensics.integers import integer_hits
from tallystick.forensics.returns import COUNTS

CLEAN = [
    "austria_2016",
    "canada_2011",
    "czechia_2023_r1",
    "czechia_2023_r2",
    "france_2017_r1",
    "spain_2008",
    "uk_2010",
]
SUSPECT = ["russia_2003", "russia_2007", "russia_2011", "russia_2012", "russia_2016", "uganda_2011"]
PLANTED_IN = ["austria_2016", "czechia_2023_r2", "france_2017_r1", "spain_2008", "canada_2011"]
SIMULATED_SIZES = (600, 2000, 6000, 20_000)
PARAMETERS = ("f_i", "f_e", "alpha")
LEAST_F_I, LEAST_INDEX = 0.1, 0.01


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def slashed(values: Iterable[float], style: str = "g") -> str:
    return " / ".join(format(value, style) for value in values)


def parameters(fit: object) -> list[float]:
    return [getattr(fit, name) for name in PARAMETERS]


def signals(returns: Returns) -> list[verdict.Signal]:
    return [each.signal for each in verdict.gather(returns, integer_hits(returns))]


def alarm(returns: Returns) -> bool:
    return verdict.verdict_of(returns, signals(returns)) == "anomalous"


def flags(elections: Iterable[Returns]) -> list[str]:
    """How many of the elections f_i flags, and how many the stuffing index does."""
    both = [(forensics.fit_model(r, resamples=0).f_i, forensics.stuffing_index(r).index) for r in elections]
    return [f"{count} of {len(both)}" for count in (np.array(both) >= [LEAST_F_I, LEAST_INDEX]).sum(axis=0)]


def false_alarms(name: str, elections: list[Returns], compared: int | None = None) -> None:
    found = [signals(returns) for returns in elections]
    alarms = sum(any(signal.fired for signal in each) for each in found)
    highest = np.nan_to_num([[signal.z for signal in each] for each in found]).max(axis=0)
    row(name, f"{alarms} of {len(found)}", slashed(highest, ".1f"), *flags(elections[:compared]))


def clean_candidates(folder: Path) -> Iterator[Returns]:
    for name in CLEAN:
        frame = pl.read_csv(folder / f"{name}.csv.gz", infer_schema=False)
        for column in frame.columns:
            if column.startswith("votes_"):
                yield forensics.read_returns(frame, winner=column)


def parts_of(returns: Returns) -> Iterator[Returns]:
    """Each area with enough units for a verdict, and each level that has enough areas."""
    frame = returns.frame()
    for depth, level in enumerate(returns.levels, 1):
        areas = frame.filter(pl.len().over(returns.levels[:depth]) >= verdict.FEWEST_UNITS)
        parts = [
            *map(forensics.read_returns, areas.partition_by(returns.levels[:depth])),
            returns.aggregated(level),
        ]
        yield from (part for part in parts if part.usable.sum() >= verdict.FEWEST_UNITS)


def aimed(returns: Returns, part: float, seed: int) -> Returns:
    """A part of the units raise the candidate's share to the next whole percentage."""
    votes = np.rint(np.ceil(100 * returns.winner / np.maximum(returns.cast, 1)) / 100 * returns.cast)
    return _rewritten(returns, votes.astype(int), part, seed)


def aimed_turnout(returns: Returns, part: float, seed: int) -> Returns:
    """A part of the units stuff ballots up to the next whole percentage of turnout."""
    electorate = np.maximum(returns.electorate, 1)
    added = np.rint(np.ceil(100 * returns.issued / electorate) / 100 * electorate) - returns.issued
    added = (added * _chosen(returns, part, seed)).astype(int)
    return replace(returns, **{name: getattr(returns, name) + added for name in COUNTS[1:]})


def rounded(returns: Returns, part: float, seed: int) -> Returns:
    """A part of the units raise the candidate's votes to the next ten."""
    return _rewritten(returns, -(-returns.winner // 10) * 10, part, seed)


def extreme(returns: Returns, part: float, seed: int) -> Returns:
    return forensics.plant_fraud(returns, f_e=part, seed=seed)


def incremental(returns: Returns, part: float, seed: int) -> Returns:
    return forensics.plant_fraud(returns, f_i=part, seed=seed)


def _chosen(returns: Returns, part: float, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(len(returns)) < part


def _rewritten(returns: Returns, votes: np.ndarray, part: float, seed: int) -> Returns:
    return _mixed(returns, part, seed, winner=np.minimum(votes, returns.valid))


def _mixed(returns: Returns, part: float, seed: int, **counts: Any) -> Returns:
    chosen = _chosen(returns, part, seed)
    counts = {name: np.where(chosen, new, getattr(returns, name)) for name, new in counts.items()}
    return replace(returns, **counts)


def strongholds(turnout: float, returns: Returns, seed: int) -> Returns:
    """In 5% of the units, voters choose for themselves at about this turnout and a 98% share."""
    random = np.random.default_rng([seed, 1])
    rates = expit(random.normal(logit([[turnout], [0.98]]), 0.6, (2, len(returns))))
    valid = random.binomial(returns.electorate, rates[0])
    votes = random.binomial(valid, rates[1])
    return _mixed(returns, 0.05, seed, valid=valid, cast=valid, issued=valid, winner=votes)


def rounded_rows(returns: Returns, seed: int) -> Returns:
    return _mixed(returns, 0.3, seed, **{name: getattr(returns, name).round(-1) for name in COUNTS})


def estimated_registers(returns: Returns, seed: int) -> Returns:
    return _mixed(returns, 0.3, seed, electorate=np.rint(returns.issued / 0.7).astype(int))


def hosts(folder: Path) -> list[Returns]:
    return [forensics.read_returns(folder / f"{name}.csv.gz") for name in PLANTED_IN]


def suspect(folder: Path) -> None:
    found = {name: forensics.read_returns(folder / f"{name}.csv.gz") for name in SUSPECT}
    heading("Election", "Verdict", "z", "Integer excess", "Excess votes", "Stuffing index")
    fits = {}
    for name, returns in found.items():
        each = forensics.examine_returns(returns)
        fits[name], z = each.klimek, slashed((signal.z for signal in each.signals), ".1f")
        excess = f"{each.integer.excess:.0f}", f"{each.shpilkin.excess_votes:,.0f}"
        row(name, each.verdict, z, *excess, f"{each.stuffing.index:.1%}")
    heading("Election", "Corrected", "Intervals", "As printed")
    for name, fit in fits.items():
        intervals = " / ".join(f"{low:g}-{high:g}" for low, high in fit.intervals.values())
        printed = forensics.fit_model(found[name], reading="printed", resamples=0)
        row(name, slashed(parameters(fit)), intervals, slashed(parameters(printed)))


def regions(folder: Path) -> None:
    heading("Election", "Regions", "With enough units", "Anomalous")
    for name in "russia_2007", "russia_2011", "russia_2012", "russia_2016":
        frame = pl.read_csv(folder / f"{name}.csv.gz", infer_schema=False)
        parts = [forensics.read_returns(part) for part in frame.partition_by("region")]
        enough = sum(part.usable.sum() >= verdict.FEWEST_UNITS for part in parts)
        row(name, len(parts), enough, "; ".join(part.label(0, 1) for part in parts if alarm(part)))


def ranges(folder: Path) -> None:
    """The figures that `tallystick.forensics.findings` quotes for clean elections."""
    found = [forensics.examine_returns(returns, resamples=0) for returns in clean_candidates(folder)]
    heading("Measure", f"In {len(found)} clean candidates")
    for key in found[0].measures():
        values = [each.measures()[key] for each in found]
        row(key, f"{min(values):.4f} to {max(values):.4f}")
    for digit in "last", "second":
        row(
            f"{digit} digit, p < 0.05",
            sum(getattr(each.digits, f"winner_{digit}").p < 0.05 for each in found),
        )


def clean(folder: Path) -> None:
    heading("Clean returns", "Anomalous", "Highest z", "Flagged by f_i", "Flagged by the index")
    whole = list(clean_candidates(folder))
    false_alarms("candidates", whole)
    false_alarms("their areas and levels", [part for returns in whole for part in parts_of(returns)])


def honest(folder: Path) -> None:
    heading("Scenario", "Anomalous", "Highest z", "Flagged by f_i", "Flagged by the index")
    for name in SCENARIOS:
        elections = [forensics.honest_returns(name, SIMULATED_SIZES[s % 4], 20_000 + s) for s in range(200)]
        false_alarms(name, elections, 40)


def lookalikes(folder: Path) -> None:
    changes: dict[str, Callable[[Returns, int], Returns]] = {
        "30% of rows rounded to tens": rounded_rows,
        "30% of registers estimated": estimated_registers,
        **{f"strongholds at {t:.0%} turnout": partial(strongholds, t) for t in (0.95, 0.97, 0.98, 0.99)},
    }
    heading("Honest change", *PLANTED_IN)
    elections = hosts(folder)
    for name, change in changes.items():
        row(name, *(sum(alarm(change(host, seed)) for seed in range(10)) for host in elections))


def power(folder: Path) -> None:
    frauds: dict[Callable[[Returns, float, int], Returns], tuple[float, ...]] = {
        extreme: (0.0025, 0.005, 0.01, 0.05, 0.1),
        aimed: (0.02, 0.05, 0.1),
        aimed_turnout: (0.1,),
        rounded: (0.1,),
        incremental: (0.1, 0.3, 0.7),
    }
    heading("Fraud", "Units", *PLANTED_IN)
    elections = hosts(folder)
    for plant, parts in frauds.items():
        for part in parts:
            found = (sum(alarm(plant(host, part, seed)) for seed in range(10)) for host in elections)
            row(plant.__name__, f"{100 * part:g}%", *found)


def stuffing(folder: Path) -> None:
    heading("Units stuffed", "Flagged by f_i", "Flagged by the index")
    elections = hosts(folder)
    for part in 0.02, 0.05, 0.1, 0.2, 0.4, 0.7:
        row(f"{part:.0%}", *flags(incremental(host, part, seed) for host in elections for seed in range(10)))


def recovery(folder: Path) -> None:
    heading("Planted", "Mean fit", "SD", "Covered, of 20")
    electorate = 500 + np.arange(20_000) % 2000
    for truth in (0.1, 0.01, 2), (0.3, 0.02, 2), (0.3, 0, 0.5), (0.5, 0.03, 1), (0.7, 0.03, 2.5):
        planted = dict(zip(PARAMETERS, truth, strict=True))
        fits = [
            forensics.fit_model(forensics.simulate_returns(electorate, **planted, seed=100 + seed))
            for seed in range(20)
        ]
        values = np.array([parameters(fit) for fit in fits])
        covered = (
            sum(fit.intervals[name][0] <= x <= fit.intervals[name][1] for fit in fits)
            for name, x in planted.items()
        )
        row(*map(slashed, (truth, values.mean(axis=0).round(3), values.std(axis=0).round(3), covered)))


def main() -> None:
    parts = {
        part.__name__: part
        for part in (suspect, regions, ranges, clean, honest, lookalikes, power, stuffing, recovery)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="*", help=f"any of: {', '.join(parts)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("TALLYSTICK_DATA", "../shared/data"))
    options = parser.parse_args()
    if unknown := set(options.part) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}")
    for name in options.part or parts:
        parts[name](options.data / "returns")


if __name__ == "__main__":
    main()
