"""Bayesian audits for any voting rule. An upset probability is not a risk, and confirms nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np

from tallystick.counting import Totals
from tallystick.election.cards import Cards
from tallystick.election.catalogue import find_name
from tallystick.election.contests import Contest
from tallystick.election.display import Block, Result, Table
from tallystick.election.errors import refuse
from tallystick.election.marks import NO_AGREEMENT, Marking, Piles
from tallystick.election.text import plural
from tallystick.formats.records import read_records
from tallystick.formats.sources import FilePath
from tallystick.inference.naming import one_contest
from tallystick.inference.posterior import Stratum, prior_weight, simulated_winners, vote_for
from tallystick.record.terms import ABSENT, FIRST_MARKING, WITHHELD
from tallystick.risk.figures import whole_numbers
from tallystick.rules import Rule, rule_for

if TYPE_CHECKING:
    from tallystick.audit.samples.measuring import Sampled

MOST_RUNS = 1_000_000
MOST_OUTCOMES_SHOWN = 8

Sample = FilePath | Cards | Mapping[str, int]
"""One stratum's sampled cards: a file of records, or votes by choice, where the name "" means no vote."""

Strata = Literal["none", "county", "record"]


class Chance(msgspec.Struct, frozen=True):
    winners: list[str]
    probability: float


class Upset(Result, frozen=True):
    """`upset_probability` is the share of simulated full counts whose winners are not the reported ones.

    `bayes_factor` is the posterior odds on the reported winners divided by the prior odds. It is None if the prior
    has no weight, or if the runs were too few to see both an upset and a win before and after the sample.
    """

    contest: str
    reported_winners: list[str]
    upset_probability: float
    standard_error: float
    prior_upset_probability: float | None
    bayes_factor: float | None
    outcomes: list[Chance]
    cards_read: int
    strata: int
    runs: int

    def blocks(self) -> list[Block]:
        found = f"{self.upset_probability:.2%}, with a standard error of {self.standard_error:.2%}"
        if not self.upset_probability:
            found = f"no upset in {plural(self.runs, 'simulated count')}"
        rows = [(", ".join(o.winners) or "none", f"{o.probability:.2%}") for o in self.outcomes]
        factor = (
            [] if self.bayes_factor is None else [f"Bayes factor for the report: {self.bayes_factor:,.3g}."]
        )
        return [
            f"{self.contest}: {plural(self.cards_read, 'card')} read. Reported: {', '.join(self.reported_winners)}.",
            f"Upset probability: {found}.",
            *factor,
            Table(("Winners of a full count", "Probability"), rows[:MOST_OUTCOMES_SHOWN]),
            "An upset probability depends on the prior. It is not a risk, and does not confirm the contest.",
        ]


def upset_of_samples(
    *samples: Sample,
    populations: Sequence[int],
    winners: Sequence[str],
    contest: str | None = None,
    rule: str | None = None,
    seats: int | None = None,
    options: Mapping[str, Any] | None = None,
    prior: float | str = "uniform",
    runs: int = 10_000,
    seed: int = 1,
) -> Upset:
    """The chance that a full count would not elect the reported `winners`.

    Each sample is one stratum's. `populations` are the strata's numbers of cards that hold the contest.
    """
    if not samples or len(samples) != len(populations):
        raise refuse("Each sample needs the size of its stratum.", "Give --population once for each sample.")
    whole, parts = Totals(), [_totals(sample) for sample in samples]
    for part in parts:
        for own in part.catalogue.contests.values():
            whole.catalogue.add(own)
    found = whole.catalogue.contests[one_contest(contest, list(whole.catalogue.contests))]
    strata = []
    for part, cards in zip(parts, whole_numbers(list(populations), "population"), strict=True):
        if (own_contest := part.catalogue.contests.get(found.name)) is None:
            raise refuse(f"A sample does not hold {found.name!r}.", "Leave its stratum out.")
        piles = part.piles(found.name).renumbered(whole.catalogue.add(own_contest))
        strata.append(Stratum(cards, piles.listed()))
    if any(stratum.unread < 0 for stratum in strata):
        raise refuse("A sample is larger than its population.", "Check the populations and their order.")
    if not winners:
        raise refuse("No reported winner is named.", "Give --winner once for each.")
    reported = [found.choices.index(find_name(name, found.choices, "choice")) for name in winners]
    counted = rule_for(found, rule, seats or len(winners), options)
    read = sum(stratum.cards - stratum.unread for stratum in strata)
    return _upset(found, counted, reported, strata, read, prior, runs, seed)


def upset_of_audit(
    audit: FilePath,
    *,
    contest: str | None = None,
    strata: Strata | None = None,
    prior: float | str = "uniform",
    runs: int = 10_000,
    seed: int = 1,
) -> Upset:
    """The same for an audit folder's sample. The folder is only read.

    `strata` groups the cards by `county`, or by what the machine's `record` says (Rivest 2018, "Bayesian
    tabulation audits"). The default is `record` in a comparison of a contest with plain marks, else `none`.
    """
    from tallystick.inference.paper import audit_sample

    with audit_sample(audit, contest) as sampled:
        terms, compares = sampled.terms, sampled.state.terms.design == "comparison"
        if strata == "record" and not compares:
            raise refuse("Only a comparison audit has a record of each card.", "Choose other strata.")
        plain = not (terms.contest.ranks or terms.contest.top_score)
        groups = _audit_strata(sampled, strata or ("record" if compares and plain else "none"))
        rule, read = sampled.evidence.rule(sampled.contest), len(set(sampled.cards))
        return _upset(terms.contest, rule, terms.winners, groups, read, prior, runs, seed)


def _upset(
    contest: Contest,
    rule: Rule,
    reported: Sequence[int],
    strata: list[Stratum],
    read: int,
    prior: float | str,
    runs: int,
    seed: int,
) -> Upset:
    if not 1 <= runs <= MOST_RUNS or seed < 0:
        raise refuse(
            "The runs or the seed are out of range.", f"Give 1 to {MOST_RUNS:,} runs, and a seed from 0."
        )
    weight, winners = prior_weight(prior), tuple(sorted(reported))
    outcomes = simulated_winners(contest, rule, strata, weight, runs, (seed, 0))
    after, before, factor = (runs - outcomes[winners]) / runs, None, None
    if weight:
        unread = [Stratum(stratum.cards, ()) for stratum in strata]
        before = 1 - simulated_winners(contest, rule, unread, weight, runs, (seed, 1))[winners] / runs
        if 0 < before < 1 and after > 0:
            factor = (1 - after) / after * before / (1 - before)
    chances = [Chance([contest.choices[c] for c in won], n / runs) for won, n in outcomes.most_common()]
    names, error = [contest.choices[c] for c in winners], math.sqrt(after * (1 - after) / runs)
    return Upset(contest.name, names, after, error, before, factor, chances, read, len(strata), runs)


def _totals(sample: Sample) -> Totals:
    totals = Totals()
    if isinstance(sample, Mapping):
        if not all(isinstance(votes, int) and 0 <= votes < 1e9 for votes in sample.values()):
            raise refuse("A number of votes is out of range.", "Give whole numbers, 0 or more.")
        contest = Contest("Sample", tuple(name for name in sample if name))
        piles = [(vote_for(contest, i), sample[name]) for i, name in enumerate(contest.choices)]
        totals.add_summed(contest, Piles.of([*piles, ((), sample.get("", 0))]))
        return totals
    for cards in [sample] if isinstance(sample, Cards) else read_records(sample):
        if cards.pools:
            raise refuse(
                "It holds totals, which are no sample of cards.", "Give a record for each.", cards.source
            )
        totals.add(cards)
    return totals


def _audit_strata(sampled: "Sampled", by: Strata) -> list[Stratum]:
    """A card that is missing, disputed or secret counts as a vote for the strongest reported loser."""
    terms, evidence, readings = sampled.terms, sampled.evidence, sampled.state.readings
    losers = [c for c in range(len(terms.votes)) if c not in terms.winners]
    against = vote_for(terms.contest, max(losers, key=terms.votes.__getitem__)) if losers else ()
    samples: defaultdict[Hashable, Counter[Marking]] = defaultdict(Counter)
    for card, (paper, record) in dict(
        zip(sampled.cards, zip(sampled.paper, sampled.records, strict=True), strict=True)
    ).items():
        key = _key(by, evidence.county_of(card), "" if isinstance(record, str) else record)
        if (
            isinstance(paper, str)
            or not readings[card].found
            or any(c == NO_AGREEMENT for c, _ in paper or ())
        ):
            samples[key][against] += 1
        else:
            samples[key][paper or ()] += 1
    strata = [Stratum(cards, tuple(samples[key].items())) for key, cards in _sizes(sampled, by).items()]
    outside = terms.phantoms + terms.uncounted
    return strata + [Stratum(outside, ((against, outside),))] * bool(outside)


def _sizes(sampled: "Sampled", by: Strata) -> Counter[Hashable]:
    sizes: Counter[Hashable] = Counter()
    for number in sampled.state.terms.frames[sampled.terms.frame].counties:
        county = sampled.evidence.counties[number]
        special = {ABSENT: None, WITHHELD: ""}
        for code, cards in enumerate(np.bincount(county.codes(sampled.contest)).tolist()):
            record = (
                special[code] if code in special else county.markings(sampled.contest)[code - FIRST_MARKING]
            )
            if cards and not (sampled.bounded and record is None):
                sizes[_key(by, number, record)] += cards
    return sizes


def _key(by: Strata, county: int, record: Hashable) -> Hashable:
    return {"none": None, "county": county, "record": record}[by]
