"""The sample of an audit that reads single cards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tallystick.audit.pools import PoolVotes
from tallystick.audit.samples.trials import Sample
from tallystick.audit.state import State
from tallystick.designs import Scores, Wager
from tallystick.designs.awaire import awaire_risks
from tallystick.election.arrays import Bools, Floats, Ints
from tallystick.election.marks import NO_AGREEMENT, Marking, Markings
from tallystick.record.events import Seen
from tallystick.record.terms import POOLED, SEALED, UNRECORDED
from tallystick.rules import Assertion
from tallystick.rules.irv import InstantRunoff


class Sampled(Sample):
    """One contest on its sample: the cards of its frame in draw order, up to the first not read for it."""

    def __init__(self, state: State, contest: int, stratum: int | None = None) -> None:
        super().__init__(state, contest)
        self.bounded = state.terms.frames[self.terms.frame].contest is not None
        self.cards = []
        self.paper: list[Seen] = []
        for card in state.draws[self.terms.frame if stratum is None else stratum]:
            read = state.readings.get(card)
            if read is None or (read.found and contest not in read.contests and self._asked(card)):
                break
            self.cards.append(card)
            self.paper.append(read.contests.get(contest))

    def _asked(self, card: int) -> bool:
        """Boards must read the contests that their county lists. Any other is absent unless they enter it."""
        return self.evidence.county_of(card) in self.terms.counties

    @cached_property
    def records(self) -> list[Seen]:
        return self.evidence.records(self.contest, self.cards)

    @cached_property
    def _columns(self) -> "_Columns":
        readings, compares = self.state.readings, self.evidence.design.compares
        records = self.records if compares else [None] * len(self.cards)
        numbers: dict[Marking, int] = {(): 0}
        paper, record = (
            np.array(
                [numbers.setdefault(s, len(numbers)) if isinstance(s, tuple) else 0 for s in side], np.int64
            )
            for side in (self.paper, records)
        )
        disputed = np.array([any(choice == NO_AGREEMENT for choice, _ in marking) for marking in numbers])
        lost = disputed[paper] | np.array([not readings[card].found for card in self.cards], bool)
        if self.bounded:
            # A record that wrongly lists the contest leaves room under the bound for a card never sampled.
            lost |= np.array([seen is None for seen in self.paper], bool)
        kinds = self.evidence.kinds(self.cards)
        for i in np.flatnonzero(kinds == SEALED).tolist():
            lost[i] |= self.paper[i] != records[i]
        # A card with no record is charged the worst score in the wager, so its reading changes nothing.
        unrecorded = kinds == UNRECORDED
        lost[unrecorded], paper[unrecorded] = False, 0
        votes = self.evidence.rule(self.contest).interpret(self.terms.contest, Markings.of(list(numbers)))
        pooled = np.flatnonzero(kinds == POOLED)
        secret = [i for i in pooled.tolist() if isinstance(self.paper[i], str)]
        return _Columns(votes, paper, record, lost, pooled, np.array(secret, np.int64))

    @cached_property
    def _pools(self) -> tuple[PoolVotes, Ints]:
        """The pools of the pooled cards, and which is each card's."""
        own = [self.evidence.pool_of(self.cards[i]) for i in self._columns.pooled.tolist()]
        numbers = {pool: i for i, pool in enumerate(dict.fromkeys(own))}
        return self.evidence.pool_votes(self.contest, list(numbers)), np.array([numbers[p] for p in own])

    def scores(self, assertion: Assertion) -> Scores:
        columns = self._columns
        score = assertion.score(columns.votes).astype(np.int64)
        if not len(columns.pooled):
            return Scores(score[columns.paper], score[columns.record], columns.lost)
        paper, record, (pools, own) = score[columns.paper], score[columns.record].astype(float), self._pools
        paper[columns.secret] = assertion.bounds[0]
        record[columns.pooled] = (pools.totals(assertion) / pools.cards)[own]
        return Scores(paper, record, columns.lost)

    def risks(self, wagers: Sequence[Wager] | None = None) -> Floats:
        if not self.terms.judged_whole:
            return super().risks(wagers)
        columns, rule = self._columns, self.evidence.rule(self.contest)
        assert isinstance(rule, InstantRunoff)
        votes = columns.votes[columns.paper]
        # Only a card with no write-in line scores the same whoever the people on the lines are.
        unknown = votes[:, rule.lines(self.terms.contest)].any(axis=1)
        return awaire_risks(
            votes,
            columns.lost | unknown,
            self.terms.winners[0],
            self.evidence.population(self.terms.frame),
            risk_limit=self.terms.risk_limit,
            standing=rule.standing(self.terms.contest),
        )

    def bound_is_refuted(self) -> bool:
        """Whether boards have seen the contest on more unlisted cards than its bound leaves room for."""
        if not self.bounded:
            return False
        strays = self.evidence.records(self.contest, self.state.seen_on(self.contest)).count(None)
        lacking = {card for card, paper in zip(self.cards, self.paper, strict=True) if paper is None}
        return strays > self.terms.phantoms + len(lacking)


@dataclass(frozen=True)
class _Columns:
    votes: Ints
    paper: Ints
    record: Ints
    lost: Bools
    pooled: Ints
    secret: Ints


def unread(state: State) -> dict[int, list[int]]:
    """For each drawn card that an open target still needs, in the order of the shelves: those contests."""
    needs: dict[int, list[int]] = {}
    if state.evidence.design.by_batch:
        return needs
    counties = {card: state.evidence.county_of(card) for card in state.drawn_in}
    for contest in state.open_targets():
        terms = state.terms.contests[contest]
        listing = set(terms.counties)
        for card in dict.fromkeys(card for frame in terms.frames for card in state.draws[frame]):
            read = state.readings.get(card)
            if read is None or (read.found and contest not in read.contests and counties[card] in listing):
                needs.setdefault(card, []).append(contest)
    return dict(sorted(needs.items()))
