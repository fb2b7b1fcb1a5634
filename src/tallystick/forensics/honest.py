"""Simulated honest elections, with the features that fool forensic tests."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, logit

from tallystick.election.arrays import Bools, Floats, Ints
from tallystick.election.errors import refuse
from tallystick.forensics.returns import Returns

UNITS_A_DISTRICT = 40


@dataclass
class _Country:
    """`turnout` and `share` are log-odds. `publish` turns the true counts into those in the file."""

    random: np.random.Generator
    district: Ints
    electorate: Floats
    turnout: Floats
    share: Floats
    publish: Callable[[Returns], Returns] = lambda returns: returns

    def some(self, low: float, high: float) -> Bools:
        """Between `low` and `high` of the units: whole districts in half the elections, else scattered."""
        draws = self.random.random(len(self.district))
        return (draws[self.district] if self.random.random() < 0.5 else draws) < self.random.uniform(
            low, high
        )


def _homogeneous(country: _Country) -> None:
    pass


def _skewed_share(country: _Country) -> None:
    country.share += country.random.exponential(country.random.uniform(0.3, 0.9), len(country.share)) - 0.6


def _two_blocs(country: _Country) -> None:
    country.share += np.where(country.some(0.2, 0.5), 1, -1) * country.random.uniform(0.4, 1.2)


def _mobilisation(country: _Country) -> None:
    effort = country.random.normal(0, country.random.uniform(0.2, 0.5), len(country.share))
    country.turnout += effort
    country.share += effort


def _town_and_country(country: _Country) -> None:
    rural = country.some(0.15, 0.5)
    country.electorate[rural] *= 0.35
    country.turnout += rural * country.random.uniform(0.2, 0.7)
    country.share += rural * country.random.uniform(0.4, 1.1)


def _strongholds(country: _Country) -> None:
    _town_and_country(country)
    strong = country.some(0.01, 0.08)
    country.share[strong] = country.random.normal(country.random.uniform(2.5, 4.5), 0.6, strong.sum())
    country.turnout[strong] = country.random.normal(
        logit(country.random.uniform(0.6, 0.9)), 0.4, strong.sum()
    )


def _keen_strongholds(country: _Country) -> None:
    random, strong = country.random, country.some(0.01, 0.4)
    country.share[strong] = random.normal(random.uniform(3, 5), 0.8, strong.sum())
    turnout = logit(random.uniform(0.92, 0.97))
    country.turnout[strong] = random.normal(turnout, random.uniform(0.3, 0.8), strong.sum())


def _compulsory_voting(country: _Country) -> None:
    country.turnout += logit(country.random.uniform(0.88, 0.97)) - country.turnout.mean()
    country.share += country.some(0.02, 0.2) * country.random.uniform(1, 4)


def _landslide_with_special_stations(country: _Country) -> None:
    country.share += country.random.uniform(1.5, 3.5)
    country.turnout[country.some(0.01, 0.08)] = 20


def _partisan_postal_stations(country: _Country) -> None:
    postal = country.some(0.01, 0.15)
    country.share += country.random.uniform(0, 2) + postal * country.random.uniform(1, 3)
    country.turnout[postal] = 20


def _equal_registers(country: _Country) -> None:
    country.electorate[country.some(0.5, 1)] = country.random.choice([200, 300, 500, 1000])


def _minor_party(country: _Country) -> None:
    evenness = country.random.uniform(0, 0.5)
    country.share = logit(country.random.choice([0.01, 0.02, 0.03])) + evenness * (
        country.share - country.share.mean()
    )
    country.electorate *= country.random.uniform(1, 6)


def _some_rounded_rows(country: _Country) -> None:
    """The candidate's votes, those and the total, or the electorate too."""
    rows, step = country.some(0.02, 1), country.random.choice([5, 10, 50, 100])
    columns = ("winner", "valid", "electorate")[: country.random.integers(1, 4)]

    def publish(returns: Returns) -> Returns:
        counts = {name: getattr(returns, name) for name in ("electorate", "valid", "winner")}
        for name in columns:
            counts[name] = np.where(rows, (counts[name] + step // 2) // step * step, counts[name])
        electorate, valid, winner = counts.values()
        return Returns.of(electorate, valid, np.minimum(winner, valid), returns.areas)

    country.publish = publish


def _some_estimated_registers(country: _Country) -> None:
    """From one assumed turnout, from one for each district, or from the unit's own as a whole percentage."""
    rows, assumed = country.some(0.02, 1), country.random.integers(50, 90, len(country.district)) / 100
    own = np.maximum(expit(country.turnout).round(2), 0.01)
    turnout = (assumed[0], assumed[country.district], own)[country.random.integers(3)]
    country.publish = lambda returns: replace(
        returns,
        electorate=np.where(rows, np.rint(returns.valid / turnout).astype(np.int64), returns.electorate),
    )


SCENARIOS: dict[str, Callable[[_Country], None]] = {
    "homogeneous": _homogeneous,
    "skewed share": _skewed_share,
    "two blocs": _two_blocs,
    "mobilisation": _mobilisation,
    "town and country": _town_and_country,
    "strongholds": _strongholds,
    "compulsory voting": _compulsory_voting,
    "landslide with special stations": _landslide_with_special_stations,
    "equal registers": _equal_registers,
    "minor party": _minor_party,
    "partisan postal stations": _partisan_postal_stations,
    "keen strongholds": _keen_strongholds,
    "some rounded rows": _some_rounded_rows,
    "some estimated registers": _some_estimated_registers,
}


def honest_returns(scenario: str, units: int = 10_000, seed: int = 0) -> Returns:
    """Voters who choose for themselves. The seed also draws the sizes, rates and strength of the scenario."""
    if scenario not in SCENARIOS:
        raise refuse(f"There is no scenario {scenario!r}.", f"Choose from: {', '.join(SCENARIOS)}.")
    random = np.random.default_rng([seed, list(SCENARIOS).index(scenario)])
    district = np.arange(units) // UNITS_A_DISTRICT

    def log_odds(low: float, high: float, spread: float) -> Floats:
        regional, local = (random.normal(0, spread * random.uniform(0.3, 1), units) for _ in range(2))
        return np.asarray(logit(random.uniform(low, high)) + regional[district] + local)

    sizes = random.lognormal(np.log(random.uniform(300, 1500)), random.uniform(0.2, 0.8), units)
    country = _Country(random, district, sizes, log_odds(0.35, 0.8, 0.35), log_odds(0.25, 0.6, 0.5))
    SCENARIOS[scenario](country)
    electorate = np.ceil(country.electorate).astype(np.int64)
    valid = random.binomial(electorate, expit(country.turnout))
    areas = pl.DataFrame({"district": pl.Series(district + 1).cast(pl.String)})
    return country.publish(Returns.of(electorate, valid, random.binomial(valid, expit(country.share)), areas))
