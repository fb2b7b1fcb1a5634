"""The upset probability at which a Bayesian poll of two candidates limits risk.

Huang, Rivest, Stark, Teague and Vukcevic (2020), "A unified evaluation of two-candidate ballot-polling
election auditing methods".
"""

import numpy as np

from tallystick.election.arrays import Ints
from tallystick.election.display import Block, Result, Table, percent
from tallystick.election.errors import refuse
from tallystick.inference.posterior import prior_weight
from tallystick.risk.figures import one_whole_number, share

MOST_DRAWS = 20_000


class Calibration(Result, frozen=True):
    """Stopping once the winner has `votes_needed[n - 1]` of the first n votes confirms a tie with chance `risk`.

    That is once the Beta posterior puts at most `threshold` on shares up to 1/2. A simulated count of finitely
    many cards gives a smaller upset probability, for which the threshold does not limit risk.
    `uncalibrated_risk` is the chance if the risk limit itself were used as the threshold.
    """

    threshold: float
    risk: float
    risk_limit: float
    uncalibrated_risk: float
    votes_needed: list[int]

    def blocks(self) -> list[Block]:
        most = len(self.votes_needed)
        sizes = sorted({max(most * tenth // 10, 1) for tenth in range(1, 11)})
        rows = [(n, needed) for n in sizes if (needed := self.votes_needed[n - 1]) <= n]
        return [
            f"Stop once the winner has the votes below, and count by hand after {most:,} votes. "
            f"That confirms a wrong outcome with chance at most {percent(self.risk)}.",
            Table(("Votes read", "Winner needs"), rows),
            f"Those votes put a posterior chance of at most {self.threshold:.4g} on a share of 1/2 or less. "
            f"Stopping at {self.risk_limit:g} would confirm a tie with chance {percent(self.uncalibrated_risk)}.",
            "Go by the votes: `bayes sample` gives a smaller figure, to which this threshold does not apply.",
        ]


def calibrate_upset(
    max_draws: int,
    *,
    risk_limit: float | str = 0.05,
    prior: float | str = "uniform",
    population: int | None = None,
) -> Calibration:
    """The largest threshold that limits risk, if it is checked after each of at most `max_draws` votes.

    The upset probability is the Beta posterior's mass on shares up to 1/2. With `population`, the votes are
    drawn without replacement from that many votes for the pair.
    """
    limit, weight = share(risk_limit, "risk limit", ends=False), prior_weight(prior)
    if not weight:
        raise refuse("With no prior weight, one vote would settle it.", "Use the prior uniform or jeffreys.")
    most = MOST_DRAWS if population is None else min(MOST_DRAWS, one_whole_number(population, "population"))
    if not 1 <= max_draws <= most:
        raise refuse(f"The most draws is {max_draws:,}.", f"Give a number from 1 to {most:,}.")

    def risk(threshold: float) -> float:
        return tie_risk(_votes_needed(max_draws, weight, threshold), population)

    low, high = 1e-30, 0.5
    while high > low * 1.0001:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if risk(middle) <= limit else (low, middle)
    # Rounded down to the digits that are shown.
    threshold = float(f"{low * 0.999:.4g}")
    needed = _votes_needed(max_draws, weight, threshold)
    return Calibration(threshold, tie_risk(needed, population), limit, risk(limit), needed.tolist())


def tie_risk(votes_needed: Ints, population: int | None) -> float:
    """The exact chance that a tie ever gives the winner the votes needed. No wrong outcome does so more often."""
    going, stopped, wins = np.zeros(len(votes_needed) + 2), 0.0, np.arange(len(votes_needed) + 1)
    going[0], top = 1, 1
    for drawn, needed in enumerate(votes_needed.tolist()):
        chance = 0.5 if population is None else (population // 2 - wins[:top]) / (population - drawn)
        rising = going[:top] * chance
        going[:top] -= rising
        going[1 : top + 1] += rising
        stopped += going[needed : top + 1].sum()
        going[needed : top + 1] = 0
        top = min(top + 1, needed)
    return float(stopped)


def _votes_needed(max_draws: int, weight: float, threshold: float) -> Ints:
    """For each sample size n, the fewest votes that reach the threshold, or n + 1."""
    from scipy.special import betainc

    sizes = np.arange(1, max_draws + 1)
    low, high = np.zeros_like(sizes), sizes + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        enough = (betainc(middle + weight, sizes - middle + weight, 0.5) <= threshold) & (middle > low)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high
