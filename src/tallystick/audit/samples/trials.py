"""What the samples of all designs have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tallystick.audit.state import State
from tallystick.designs import Scores, Wager
from tallystick.designs.tests import load_claim_test
from tallystick.election.arrays import Floats
from tallystick.risk import Draws, Test
from tallystick.rules import Assertion


@dataclass(frozen=True)
class Trial:
    """One assertion under test."""

    assertion: Assertion
    wager: Wager
    test: Test
    draws: Draws

    def risks(self) -> Floats:
        values = self.draws.values
        if self.wager.lead <= 0 or (len(values) == self.draws.population and values.mean() <= 0.5 + 1e-12):
            # Once every card is read and the claim has failed, an early run of luck is no evidence.
            return np.ones(len(values))
        return self.test.risks(self.draws)


class Sample:
    """One contest's draws so far. `cards` are in draw order, and stand for their pools in a batch audit."""

    cards: list[int]

    def __init__(self, state: State, contest: int) -> None:
        self.state, self.contest, self.evidence = state, contest, state.evidence
        self.terms = state.terms.contests[contest]

    def scores(self, assertion: Assertion) -> Scores:
        raise NotImplementedError

    def trials(self, wagers: Sequence[Wager] | None = None) -> Iterator[Trial]:
        """The committed claims under test, or other `wagers` in their place."""
        evidence, contest = self.evidence, self.contest
        wagers = wagers or evidence.wagers(contest)
        for assertion, wager, claim in zip(
            evidence.assertions(contest), wagers, self.terms.claims, strict=True
        ):
            test, draws = load_claim_test(claim.test), evidence.design.draws(wager, self.scores(assertion))
            if test.round_based:
                draws = replace(draws, values=_as_votes(draws), rounds=self.terms.rounds)
            yield Trial(assertion, wager, test, draws)

    def risks(self, wagers: Sequence[Wager] | None = None) -> Floats:
        """The contest's risk after each draw: the largest among its assertions."""
        risks = np.zeros(len(self.cards)) + bool(self.terms.obstacle)
        for trial in self.trials(wagers):
            risks = np.maximum(risks, trial.risks())
        return risks

    def is_exhausted(self) -> bool:
        """Whether no further draw could add evidence."""
        return not self.state.terms.replace and len(self.cards) >= self.evidence.population(self.terms.frame)

    def bound_is_refuted(self) -> bool:
        return False


def _as_votes(draws: Draws) -> Floats:
    """The values rounded down to a loser's vote, no vote or a winner's, which is all that a round test knows."""
    x = draws.values * (1 + 1e-12)
    return np.where(x >= draws.upper, draws.upper, np.where(x >= 0.5, 0.5, 0.0))
