"""Simulated full counts, given a sample (Rivest and Shen 2012, "A Bayesian method for auditing elections")."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tallystick.election.arrays import Floats, Ints
from tallystick.election.catalogue import find_name
from tallystick.election.contests import Contest
from tallystick.election.errors import refuse
from tallystick.election.marks import Marking, Markings, Pile
from tallystick.election.progress import tracked
from tallystick.risk.figures import number
from tallystick.rules import Ballots, Rule

PRIORS = {"uniform": 1.0, "jeffreys": 0.5, "haldane": 0.0}
_RUNS_AT_ONCE = 100


@dataclass(frozen=True)
class Stratum:
    """`cards` in all, of which `sample` was drawn with equal chances."""

    cards: int
    sample: tuple[Pile, ...]

    @property
    def unread(self) -> int:
        return self.cards - sum(cards for _, cards in self.sample)


def prior_weight(prior: float | str) -> float:
    """How many imagined cards the prior gives to each choice."""
    if str(prior)[:1].isalpha():
        return PRIORS[find_name(str(prior), PRIORS, "prior")]
    if not 0 <= (weight := number(prior, "prior")) <= 1e9:
        raise refuse(
            f"The prior is {prior}.", f"Give {', '.join(PRIORS)}, or a number of cards from 0 to 1e9."
        )
    return weight


def vote_for(contest: Contest, choice: int) -> Marking:
    """A card that backs one choice alone."""
    return ((choice, contest.top_score or 1),)


def simulated_winners(
    contest: Contest, rule: Rule, strata: Sequence[Stratum], weight: float, runs: int, seed: Sequence[int]
) -> Counter[tuple[int, ...]]:
    """How often each set of winners comes out when the unread cards are drawn from the posterior.

    Each stratum has its own Dirichlet distribution, over the markings seen in it and a vote for each choice.
    """
    imagined = [vote_for(contest, choice) for choice in range(len(contest.choices))]
    markings = dict.fromkeys([*imagined, *(marking for stratum in strata for marking, _ in stratum.sample)])
    numbers = {marking: i for i, marking in enumerate(markings)}
    seen = np.zeros((len(strata), len(numbers)), np.int64)
    for row, stratum in zip(seen, strata, strict=True):
        for marking, cards in stratum.sample:
            row[numbers[marking]] += cards
    weights = seen + weight * (np.arange(len(numbers)) < len(imagined))
    votes = rule.interpret(contest, Markings.of(list(markings)))
    random, found = np.random.default_rng(list(seed)), Counter[tuple[int, ...]]()
    for done in tracked(range(0, runs, _RUNS_AT_ONCE), "Counting simulated elections"):
        counts = np.tile(seen.sum(axis=0), (min(_RUNS_AT_ONCE, runs - done), 1))
        for stratum, own in zip(strata, weights, strict=True):
            if stratum.unread:
                counts[:, own > 0] += _unread(random, own[own > 0], stratum.unread, len(counts))
        found.update(tuple(sorted(rule.count(contest, Ballots(votes, row)).winners)) for row in counts)
    return found


def _unread(random: np.random.Generator, weights: Floats, cards: int, runs: int) -> Ints:
    if not len(weights):
        raise refuse("A stratum has no sample, and the prior has no weight.", "Choose another prior.")
    return random.multinomial(cards, random.dirichlet(weights, runs))
