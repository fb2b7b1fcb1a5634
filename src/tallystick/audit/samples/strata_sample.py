"""The sample of a stratified audit: each stratum's cards, taken as far as the committed path of sizes allows."""

from collections.abc import Sequence

import numpy as np

from tallystick.audit.evidence import most_draws
from tallystick.audit.samples.card_sample import Sampled
from tallystick.audit.samples.trials import Sample
from tallystick.audit.state import State
from tallystick.designs import Wager
from tallystick.designs.strata import COMBINATIONS, Stratum, last_step, risk_of, sizes_at
from tallystick.designs.tests import load_combination
from tallystick.election.arrays import Floats
from tallystick.record.terms import Claim
from tallystick.rules import Assertion

# The search for the worst null stops this near its log evidence, so machines may differ by as much.
TOLERANCE = 1e-4


class StrataSample(Sample):
    def __init__(self, state: State, contest: int) -> None:
        super().__init__(state, contest)
        self._parts = [Sampled(state, contest, frame) for frame in self.terms.strata]
        self._polled = [state.terms.frames[frame].part == "pooled" for frame in self.terms.strata]
        self.populations = [self.evidence.population(frame) for frame in self.terms.strata]
        self._most = [most_draws(state.terms.frames[f], self.evidence.counties) for f in self.terms.strata]
        self.cards = [card for part in self._parts for card in part.cards]

    def steps(self) -> list[int]:
        """The step of the path that each round reached, as far as its cards have been read."""
        pairs = list(zip(self.terms.strata, self._parts, strict=True))
        reached = ([min(sizes.get(f, 0), len(part.cards)) for f, part in pairs] for sizes in self.state.sizes)
        return sorted({last_step(have, self.terms.shares, self._most) for have in reached} - {0})

    def sizes(self, step: int) -> list[int]:
        return sizes_at(step, self.terms.shares, self._most)

    def is_exhausted(self) -> bool:
        return all(len(part.cards) >= most for part, most in zip(self._parts, self._most, strict=True))

    def risks(self, wagers: Sequence[Wager] | None = None) -> Floats:
        """The evidence is weighed at the end of each round."""
        risks = np.zeros(len(self.cards)) + bool(self.terms.obstacle)
        assertions, wagers = (
            self.evidence.assertions(self.contest),
            wagers or self.evidence.wagers(self.contest),
        )
        for case in zip(assertions, wagers, self.terms.claims, strict=True):
            risks = np.maximum(risks, self._risks(*case))
        return risks

    def _risks(self, assertion: Assertion, wager: Wager, claim: Claim) -> Floats:
        test, span = load_combination(claim.test), wager.high - wager.low
        values, budget = [], claim.polled - wager.lead
        for part, polled, cards in zip(self._parts, self._polled, self.populations, strict=True):
            paper, record, lost = part.scores(assertion)
            values.append(np.where(lost, 0.0, paper - wager.low if polled else span + paper - record))
            budget += cards * (-wager.low if polled else span)
        risks = np.ones(len(self.cards))
        if wager.lead <= 0 or (len(risks) == wager.population and sum(map(np.sum, values)) <= budget):
            return risks
        for sizes in map(self.sizes, self.steps()):
            columns = zip(values, sizes, self.populations, self._polled, test.stakes, strict=True)
            strata = [
                Stratum(own[:size], cards, span if polled else 2 * span, stake)
                for own, size, cards, polled, stake in columns
            ]
            risks[sum(sizes) - 1] = risk_of(COMBINATIONS[test.name](strata, budget, TOLERANCE))
        return np.minimum.accumulate(risks)
