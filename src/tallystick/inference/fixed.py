"""The traditional audit: read a fixed share of the votes, then certify or recount."""

import math
from bisect import bisect_left

import msgspec
import numpy as np

from tallystick.election.display import Block, Result, Table, percent
from tallystick.election.errors import refuse
from tallystick.election.text import fraction
from tallystick.formats.sources import FilePath
from tallystick.risk.figures import number, one_whole_number, share
from tallystick.risk.rounds import binomial_tail


class Decision(msgspec.Struct, frozen=True):
    """Certify if the winner has at least `votes_needed` in the sample.

    `wrongly_certify` is the chance of that in a tie, the worst wrong outcome. `needlessly_recount` is the chance
    of falling short if the reported share is right.
    """

    rule: str
    votes_needed: int
    wrongly_certify: float
    needlessly_recount: float | None
    certifies: bool | None


class FixedAudit(Result, frozen=True):
    """`interval` is the exact confidence interval for the winner's share of the pair's votes."""

    sample_size: int
    winner_votes: int | None
    confidence: float
    interval: tuple[float, float] | None
    decisions: list[Decision]
    claim: str = ""

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [f"Closest claim: {self.claim}."] if self.claim else []
        if self.interval:
            low, high = self.interval
            blocks.append(
                f"The winner has {self.winner_votes:,} of {self.sample_size:,} votes. "
                f"{self.confidence * 100:g}% confidence interval for the share: {low:.1%} to {high:.1%}."
            )
        header = ("Certify if", "Votes needed", "Wrongly certifies", "Needlessly recounts", "This sample")
        verdicts = {None: "", True: "passes", False: "falls short"}
        rows = [
            (
                d.rule,
                d.votes_needed,
                percent(d.wrongly_certify),
                "" if d.needlessly_recount is None else percent(d.needlessly_recount),
                verdicts[d.certifies],
            )
            for d in self.decisions
        ]
        blocks.append(Table(header, rows, f"A fixed sample of {self.sample_size:,} votes"))
        return [
            *blocks,
            "These figures hold only if the sample size was fixed in advance. They confirm no contest.",
        ]


def fixed_audit(
    audit: FilePath | None = None,
    *,
    contest: str | None = None,
    population: int | None = None,
    percentage: float | str | None = None,
    sample_size: int | None = None,
    winner_votes: int | None = None,
    reported_share: float | str | None = None,
    confidence: float | str = 0.95,
) -> FixedAudit:
    """The interval and error rates of a sample of votes for two candidates, or of an audit folder's sample.

    Give `sample_size`, or `population` and a `percentage` such as "1%". Without `population`, sampling is with
    replacement.
    """
    level, claim = share(confidence, "confidence", ends=False), ""
    if audit is not None:
        if any(given is not None for given in (population, percentage, sample_size, winner_votes)):
            raise refuse("An audit folder has a sample of its own.", "Give the folder or the numbers.")
        claim, sample_size, winner_votes, reported = _closest_pair(audit, contest)
        reported_share = reported if reported_share is None else reported_share
    size = _size(population, percentage, sample_size)
    if winner_votes is not None and not 0 <= winner_votes <= size:
        raise refuse(f"The winner cannot have {winner_votes:,} of {size:,} votes.", "Check both numbers.")
    right = None if reported_share is None else share(reported_share, "reported share")
    if right is not None and right <= 0.5:
        raise refuse(
            f"A reported share of {right:g} is no win.", "Give the winner's share of the pair's votes."
        )
    tail = (1 - level) / 2
    clear = bisect_left(range(size + 1), True, key=lambda k: _at_least(k, size, 0.5, population) <= tail)
    decisions = [
        Decision(
            rule,
            needed,
            _at_least(needed, size, 0.5, population),
            None if right is None else 1 - _at_least(needed, size, right, population),
            None if winner_votes is None else winner_votes >= needed,
        )
        for rule, needed in (("the interval is above a tie", clear), ("the winner leads", size // 2 + 1))
    ]
    interval = None
    if winner_votes is not None:
        interval = (
            _lowest(winner_votes, size, tail, population),
            1 - _lowest(size - winner_votes, size, tail, population),
        )
    return FixedAudit(size, winner_votes, level, interval, decisions, claim)


def _size(population: int | None, percentage: float | str | None, size: int | None) -> int:
    if population is not None:
        one_whole_number(population, "population")
    if (percentage is None) == (size is None) or (size is None and population is None):
        raise refuse("The sample size is not clear.", "Give --sample-size, or --population and --percentage.")
    if percentage is not None and population is not None:
        if "%" not in str(percentage) and number(percentage, "percentage") >= 1:
            raise refuse(f"The percentage {percentage} has no % sign.", "Write one percent as 1% or 0.01.")
        share(percentage, "percentage")
        size = math.ceil(fraction(percentage, "percentage") * population)
    size = one_whole_number(size, "sample size")
    if population is not None and size > population:
        raise refuse("The sample is larger than the population.", "Check both numbers.")
    return size


def _at_least(votes: int, size: int, winner_share: float, population: int | None) -> float:
    """The chance that the sample gives the winner at least these votes."""
    if population is None:
        return float(binomial_tail(size, votes, winner_share))
    from scipy.stats import hypergeom

    return float(hypergeom.sf(votes - 1, population, math.floor(winner_share * population + 1e-6), size))


def _lowest(votes: int, size: int, tail: float, population: int | None) -> float:
    """The lowest share under which so many votes have more than a `tail` chance (Clopper and Pearson 1934)."""
    if population is None:
        from scipy.special import betaincinv

        return float(betaincinv(votes, size - votes + 1, tail)) if votes else 0.0
    totals = range(population + 1)
    least = bisect_left(totals, True, key=lambda n: _at_least(votes, size, n / population, population) > tail)
    return least / population


def _closest_pair(audit: FilePath, contest: str | None) -> tuple[str, int, int, float]:
    """The closest claim, the sampled votes for its pair and for its winner, and the reported share."""
    from tallystick.inference.paper import audit_sample

    with audit_sample(audit, contest) as sampled:
        claims = zip(sampled.evidence.assertions(sampled.contest), sampled.terms.claims, strict=True)
        pairs = [(assertion, dict(claim.reported)) for assertion, claim in claims]
        if not pairs or any(a.bounds != (-1, 1) or a.threshold for a, _ in pairs):
            raise refuse("This contest does not turn on pairs of totals.", "Use `tallystick bayes upset`.")
        assertion, reported = min(pairs, key=lambda pair: pair[1].get(1, 0) - pair[1].get(-1, 0))
        scores = sampled.scores(assertion)
        # A card that was not found counts for the loser.
        votes = np.where(scores.lost, -1, scores.paper)
        text = assertion.text(sampled.terms.contest.choices)
        right = reported.get(1, 0) / sum(reported.values())
        return text, int((votes != 0).sum()), int((votes > 0).sum()), right
