"""A contest's claims: what the public evidence reports for each assertion, and the test fitted to that."""

import math
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from tallystick.audit.evidence import County, Scope, population, with_bound
from tallystick.audit.methods import Method
from tallystick.audit.pools import PoolVotes
from tallystick.counting import Count
from tallystick.designs import Design, ErrorRates, Wager
from tallystick.designs.strata import Outlook
from tallystick.designs.tests import Combination
from tallystick.election.errors import InputError, refuse
from tallystick.election.marks import Piles
from tallystick.election.text import plural
from tallystick.record import terms as t
from tallystick.risk import Draws, Test
from tallystick.risk.rounds import RoundTest
from tallystick.rules import Assertion


class Support:
    """The votes that an audit holds the paper to. `counties` are those of the contest's frame.

    In a comparison, votes in no record or pool decide the winners but lend no support.
    """

    def __init__(
        self, design: Design, count: Count, number: int, recorded: Piles, counties: Sequence[County]
    ) -> None:
        self.count = count
        pools = [pool for county in counties if county.terms.pooled for pool in county.pools]
        self.pools = PoolVotes(count.rule, count.contest, number, pools)
        self.county_of_pools = np.array([pool.county for pool in pools], np.int64)
        self.hidden = int(self.pools.cards[self.pools.hidden].sum())
        piles = Piles.joined([recorded, self.pools.piles()]) if pools else recorded
        self._ballots = count.rule.ballots(count.contest, piles) if design.compares else count.ballots
        self._stratifies = design.stratifies

    def reported(self, assertion: Assertion) -> tuple[tuple[int, int], ...]:
        """How many cards have each non-zero score."""
        scores, which = np.unique(assertion.score(self._ballots.votes), return_inverse=True)
        cards = np.bincount(which, self._ballots.counts, len(scores)).astype(np.int64)
        return tuple((s, n) for s, n in zip(scores.tolist(), cards.tolist(), strict=True) if s and n)

    def polled(self, assertion: Assertion) -> int:
        return int(self.pools.totals(assertion).sum()) if self._stratifies else 0

    def fits(self, assertion: Assertion) -> bool:
        return not len(self.pools.cards) or self.pools.fit(assertion)

    def tickets(self, assertions: Sequence[Assertion], wagers: Sequence[Wager]) -> int:
        return int(self.pools.tickets(assertions, wagers) @ self.pools.cards)


class Claimant:
    def __init__(
        self,
        method: Method,
        counties: Sequence[t.CountyTerms],
        frame: t.Frame,
        strata: Mapping[t.Frame, int],
        support: Support,
    ) -> None:
        """`strata` gives the most draws of each."""
        self._method, self._counties, self._frame = method, counties, frame
        self._strata, self._support = strata, support

    def claim(self, terms: t.ContestTerms) -> t.ContestTerms:
        """The terms with their claims, or with the obstacle to making any."""
        count, method = self._support.count, self._method
        case = count.contest, count.ballots, count.outcome
        try:
            assertions = count.rule.assertions(*case)
        except InputError as error:
            if terms.targeted:
                raise
            return replace(terms, obstacle=error.problems[0].cause)
        if not count.rule.proves(*case, assertions):
            secured = count.rule.secures(*case, assertions)
            if not secured or not assertions:
                unknown = "No known set of assertions can confirm any of its winners."
                return replace(
                    terms, obstacle=count.rule.why_unproven(count.contest, count.ballots) or unknown
                )
            terms = replace(terms, secured=secured)
        if not assertions:
            return terms
        scope = Scope(method.design, method.replace, self._counties, self._frame, terms)
        claims = [self._untested(assertion) for assertion in assertions]
        wagers = [scope.wager(assertion, claim) for assertion, claim in zip(assertions, claims, strict=True)]
        for assertion, wager in zip(assertions, wagers, strict=True):
            if wager.lead <= 0:
                unknown = plural(wager.unseen + terms.phantoms + terms.uncounted, "card")
                text = assertion.text(count.contest.choices)
                obstacle = f"With {unknown} taken as the worst case, it may be false that {text}."
                if wager.unseen and method.design.compares and not method.design.uses_totals:
                    obstacle += (
                        " If fewer cards can hold it, an audit with cards_at_most would allow for that."
                    )
                return replace(terms, obstacle=obstacle, secured=None)
        if method.design.by_batch:
            terms = replace(terms, tickets=self._support.tickets(assertions, wagers))
        terms, tests = self._tests(terms, assertions, with_bound(wagers, terms.tickets))
        tested = (replace(c, test=msgspec.to_builtins(test)) for c, test in zip(claims, tests, strict=True))
        return replace(terms, claims=tuple(tested))

    def _untested(self, assertion: Assertion) -> t.Claim:
        support, design = self._support, self._method.design
        if not support.fits(assertion):
            raise refuse(
                f"A batch has more votes in {support.count.contest.name!r} than its cards can hold.",
                "Check the totals, the manifest, and the contest's rule and seats.",
            )
        averaged = len(support.pools.cards) and not (design.by_batch or design.stratifies)
        spread = support.pools.spread(assertion) if averaged else ()
        reported, polled = support.reported(assertion), support.polled(assertion)
        return t.Claim(msgspec.to_builtins(assertion), reported, {}, polled, spread)

    def _tests(
        self, terms: t.ContestTerms, assertions: Sequence[Assertion], wagers: Sequence[Wager]
    ) -> tuple[t.ContestTerms, Sequence[Test | Combination]]:
        method = self._method
        if self._strata:
            outlooks = [self._outlook(*pair) for pair in zip(assertions, wagers, strict=True)]
            wanted = [outlook.shares(terms.risk_limit, method.combination) for outlook in outlooks]
            shares = np.minimum(np.max(wanted, axis=0), list(self._strata.values())).tolist()
            stakes = [tuple(outlook.stakes(shares)) for outlook in outlooks]
            return replace(terms, shares=tuple(shares)), [Combination(method.combination, s) for s in stakes]
        tests = [method.test_for(wager, terms.risk_limit) for wager in wagers]
        firsts = [
            self._first_round(test, wager)
            for test, wager in zip(tests, wagers, strict=True)
            if isinstance(test, RoundTest)
        ]
        if firsts:
            growth = getattr(tests[0], "growth", 2.0)
            terms = replace(terms, rounds=_schedule(max(firsts), growth, wagers[0].population))
        return terms, tests

    def _outlook(self, assertion: Assertion, wager: Wager) -> Outlook:
        """A stratum with records has values of one span each. One without has its cards' scores above the worst."""
        pools, counties = self._support.pools, self._support.county_of_pools
        totals, squares = (
            np.bincount(counties, of_pools, len(self._counties)).tolist()
            for of_pools in (pools.totals(assertion), pools.squares(assertion))
        )
        columns = []
        for frame in self._strata:
            cards = population(frame, self._counties, ())
            mean, square = (sum(own[c] for c in frame.counties) / cards for own in (totals, squares))
            polled = mean - wager.low, max(square - mean**2, 0)
            columns.append((cards, *(polled if frame.part == "pooled" else (wager.high - wager.low, 0))))
        cards, means, variances = np.array(columns, float).T
        return Outlook(cards, means, variances, wager.lead)

    def _first_round(self, test: RoundTest, wager: Wager) -> int:
        values, chances = self._method.design.expected(wager, ErrorRates())
        voting = float(chances[np.abs(values - 0.5) > 1e-12].sum())
        past = Draws(np.zeros(0), self._method.design.upper(wager))
        return test.next_round(past, max(voting, 1e-9), self._method.chance)


def _schedule(first: int, growth: float, cards: int) -> tuple[int, ...]:
    """Cumulative sizes that grow steadily until they pass the number of cards."""
    sizes = [first]
    while sizes[-1] < cards:
        sizes.append(math.ceil(sizes[-1] * growth))
    return tuple(sizes)
