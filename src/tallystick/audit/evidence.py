"""The committed public evidence, read at the cost of the cards asked for and not of the election."""

import mmap
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import msgspec
import numpy as np

from tallystick.audit.pools import Pool, PoolVotes
from tallystick.designs import Design, Wager, design_named
from tallystick.designs.batch import Bounds
from tallystick.election.arrays import Ints
from tallystick.election.manifest import batch_label
from tallystick.election.marks import Marking, Piles
from tallystick.record import terms as t
from tallystick.record.blobs import Blobs
from tallystick.record.events import Finding, Seen
from tallystick.rules import Assertion, Rule, load_assertion, load_rule

MOST_PARTS_NAMED = 3


class Place(NamedTuple):
    """Where a card is. `batch_number` indexes its county's batches, and `position` counts from 1."""

    id: str
    county: str
    tabulator: str
    batch: str
    position: int
    batch_number: int


class County:
    def __init__(self, terms: t.CountyTerms, number: int, blobs: Blobs) -> None:
        self.terms, self.number, self._blobs = terms, number, blobs
        self._markings: dict[int, list[Marking]] = {}

    @cached_property
    def batches(self) -> t.Batches:
        return self._blobs.get_json(self.terms.batches, t.Batches)

    @cached_property
    def starts(self) -> list[int]:
        return list(accumulate((cards for _, _, cards in self.batches), initial=self.terms.first))

    @cached_property
    def index(self) -> t.Index:
        return self._blobs.get_json(self.terms.index, t.Index)

    @cached_property
    def seals(self) -> t.Seals:
        return self._blobs.get_json(self.terms.seals, t.Seals)

    @cached_property
    def pools(self) -> list[Pool]:
        return [
            Pool(terms, self.number, self.starts[terms.batches[0]] if terms.batches else 0)
            for terms in self._blobs.get_json(self.terms.totals, list[t.PoolTerms])
        ]

    @cached_property
    def _pools_by_batch(self) -> dict[int | None, Pool]:
        return {batch: pool for pool in self.pools for batch in pool.batches or (None,)}

    def batch_of(self, card: int) -> int:
        return bisect_right(self.starts, card) - 1

    def pool_of(self, card: int) -> Pool:
        """The card must be `POOLED`."""
        return self._pools_by_batch.get(self.batch_of(card)) or self._pools_by_batch[None]

    def labels(self, pool: Pool) -> list[str]:
        return [batch_label(*self.batches[batch][:2]) for batch in pool.batches]

    def kinds(self) -> Ints:
        """Whether each card is `OPEN`, `UNRECORDED`, `SEALED` or `POOLED`."""
        return self._column(0, 1)

    def codes(self, contest: int) -> Ints:
        if (at := self.index.get(contest)) is None:
            return np.broadcast_to(np.uint8(t.ABSENT), self.terms.cards)
        return self._column(at.offset, at.width)

    def markings(self, contest: int) -> list[Marking]:
        if contest not in self._markings:
            at = self.index.get(contest)
            self._markings[contest] = msgspec.json.decode(at.markings, type=list[Marking]) if at else []
        return self._markings[contest]

    def _column(self, offset: int, width: int) -> Ints:
        return np.frombuffer(self._mapped, f"<u{width}", self.terms.cards, offset)

    @cached_property
    def _mapped(self) -> mmap.mmap:
        with self._blobs.path(self.terms.columns).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class Evidence:
    def __init__(self, terms: t.Terms, blobs: Blobs) -> None:
        self.terms, self.blobs = terms, blobs
        self.design: Design = design_named(terms.design)
        self.counties = [County(county, i, blobs) for i, county in enumerate(terms.counties)]
        self._firsts = [county.first for county in terms.counties]
        self._assertions: dict[int, list[Assertion]] = {}
        self._rules: dict[int, Rule] = {}

    @cached_property
    def pooled(self) -> list[t.Pooled]:
        return self.blobs.get_json(self.terms.pooled, list[t.Pooled])

    def rule(self, contest: int) -> Rule:
        if contest not in self._rules:
            self._rules[contest] = load_rule(self.terms.contests[contest].rule)
        return self._rules[contest]

    def assertions(self, contest: int) -> list[Assertion]:
        if contest not in self._assertions:
            self._assertions[contest] = [
                load_assertion(c.assertion) for c in self.terms.contests[contest].claims
            ]
        return self._assertions[contest]

    def county_of(self, card: int) -> int:
        return bisect_right(self._firsts, card) - 1

    def place(self, card: int) -> Place:
        county = self.counties[self.county_of(card)]
        number = county.batch_of(card)
        tabulator, batch, _ = county.batches[number]
        position, name = card - county.starts[number] + 1, county.terms.name
        card_id = self._id(name, batch_label(tabulator, batch), position)
        return Place(card_id, name, tabulator, batch, position, number)

    def id_of(self, drawn: int) -> str:
        """The id of a card, or in a batch audit that of its pool."""
        if not self.design.by_batch:
            return self.place(drawn).id
        county = self.counties[self.county_of(drawn)]
        labels = county.labels(county.pool_of(drawn))
        if len(labels) > MOST_PARTS_NAMED:
            labels[1:] = [f"{len(labels) - 1} more"]
        return self._id(county.terms.name, " + ".join(labels), "all")

    def _id(self, county: str, batch: str, part: int | str) -> str:
        # The # keeps a spreadsheet from taking the id for a date.
        return f"{county + '/' if len(self.counties) > 1 else ''}{batch}#{part}"

    def pool_of(self, card: int) -> Pool:
        return self.counties[self.county_of(card)].pool_of(card)

    def pool_votes(self, contest: int, pools: Sequence[Pool]) -> PoolVotes:
        return PoolVotes(self.rule(contest), self.terms.contests[contest].contest, contest, pools)

    def is_secret(self, card: int, kind: int, contest: int) -> bool:
        """Whether a reading of the contest on this card, which is of this kind, must be published as a seal."""
        if kind != t.POOLED:
            return kind != t.OPEN
        county = self.counties[self.county_of(card)]
        small = county.batches[county.batch_of(card)][2] < self.terms.anonymity
        return small or contest in county.pool_of(card).hidden

    def by_county(self, cards: Sequence[int] | Ints) -> dict[int, tuple[Ints, Ints]]:
        """For each county with any of the cards: where they are in `cards`, and their rows in its columns."""
        numbers = np.asarray(cards, np.int64)
        county = np.searchsorted(self._firsts, numbers, side="right") - 1
        order, counts = county.argsort(kind="stable"), np.bincount(county)
        ends = np.cumsum(counts)
        groups = ((i, order[ends[i] - counts[i] : ends[i]]) for i in np.flatnonzero(counts).tolist())
        return {i: (at, numbers[at] - self._firsts[i]) for i, at in groups}

    def kinds(self, cards: Sequence[int]) -> Ints:
        kinds = np.zeros(len(cards), np.uint8)
        for county, (at, rows) in self.by_county(cards).items():
            kinds[at] = self.counties[county].kinds()[rows]
        return kinds

    def records(self, contest: int, cards: Sequence[int]) -> list[Seen]:
        """What the public record shows of the contest on each card."""
        records: list[Seen] = [None] * len(cards)
        for number, (at, rows) in self.by_county(cards).items():
            county = self.counties[number]
            for i, code in zip(at.tolist(), county.codes(contest)[rows].tolist(), strict=True):
                if code == t.WITHHELD:
                    records[i] = county.seals.get(contest, {}).get(cards[i], "")
                elif code != t.ABSENT:
                    records[i] = county.markings(contest)[code - t.FIRST_MARKING]
        return records

    def population(self, frame: int) -> int:
        return population(self.terms.frames[frame], self.terms.counties, self.terms.contests)

    def wagers(self, contest: int) -> list[Wager]:
        terms = self.terms.contests[contest]
        frame = self.terms.frames[terms.frame]
        scope = Scope(self.design, self.terms.replace, self.terms.counties, frame, terms)
        pairs = zip(self.assertions(contest), terms.claims, strict=True)
        return with_bound([scope.wager(assertion, claim) for assertion, claim in pairs], terms.tickets)

    def wagers_at_worst(self, contest: int) -> list[Wager]:
        """The wagers if every sealed record is as bad as can be, whatever its pool says. Empty if none is."""
        sealed = self.design.compares and any(county.sealed for county in self.terms.counties)
        if not sealed or not (pool := self.pooled[contest].withheld):
            return []
        ballots = self.rule(contest).ballots(self.terms.contests[contest].contest, Piles.of(pool))
        return [
            replace(w, needed=w.needed + int((assertion.score(ballots.votes) - w.low) @ ballots.counts))
            for assertion, w in zip(self.assertions(contest), self.wagers(contest), strict=True)
        ]

    def first_finding(self, contest: int) -> Finding:
        """Where a contest stands before any card is read."""
        terms = self.terms.contests[contest]
        if terms.obstacle:
            return Finding("hand_count" if terms.targeted else "open", 1.0, 0, terms.obstacle)
        if not terms.is_tested:
            return Finding("confirmed", 0.0, 0, "It is uncontested, so every count has the same winners.")
        return Finding("open", 1.0, 0)


def population(frame: t.Frame, counties: Sequence[t.CountyTerms], contests: Sequence[t.ContestTerms]) -> int:
    if frame.contest is not None:
        return contests[frame.contest].holders
    cards = sum(counties[county].cards for county in frame.counties)
    pooled = sum(counties[county].pooled for county in frame.counties)
    return {"all": cards, "pooled": pooled, "unpooled": cards - pooled}[frame.part]


def most_draws(stratum: t.Frame, counties: Sequence[County]) -> int:
    """Where a stratum's path ends. Behind summed rows, only the first half of the readings are shown."""
    cards = population(stratum, [county.terms for county in counties], ())
    inside = stratum.counties if stratum.part == "pooled" else ()
    summed = sum(pool.cards for county in inside for pool in counties[county].pools if not pool.batches)
    return max(cards // 2, 1) if 2 * summed > cards else cards


class Scope:
    """What all the claims of a contest share: the cards that they are about, and how those are drawn."""

    def __init__(
        self,
        design: Design,
        replace: bool,
        counties: Sequence[t.CountyTerms],
        frame: t.Frame,
        contest: t.ContestTerms,
    ) -> None:
        self._contest, self._replace = contest, replace
        inside = [counties[county] for county in frame.counties]
        self._cards = sum(county.cards for county in inside) if frame.contest is None else contest.holders
        if not design.compares:
            self._unseen = min(sum(county.sealed for county in inside), self._cards)
        elif frame.contest is None:
            self._unseen = sum(county.unrecorded for county in inside) + contest.hidden
        else:
            self._unseen = 0

    def wager(self, assertion: Assertion, claim: t.Claim) -> Wager:
        """An assertion as a claim about the frame's cards alone.

        Phantoms and uncounted ballots are outside the frame, and each is charged the worst score in advance.
        That is the guarantee of sampling them as "zombies" (Bañuelos and Stark 2012), without the variance.
        """
        (low, high), contest = assertion.bounds, self._contest
        needed = assertion.threshold - low * (contest.phantoms + contest.uncounted)
        return Wager(
            max(self._cards, 1),
            low,
            high,
            needed,
            claim.reported,
            contest.holders,
            self._unseen,
            claim.spread,
            replace=self._replace,
        )


def with_bound(wagers: list[Wager], tickets: int) -> list[Wager]:
    """The wagers of a batch audit, with the sum of the error bounds that these tickets stand for."""
    if not tickets or not wagers:
        return wagers
    bound = float(tickets * Bounds(wagers).per_ticket)
    return [replace(wager, bound=bound) for wager in wagers]
