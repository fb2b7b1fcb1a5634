"""Deciding, before the commitment, which of a county's cards are pooled, and with which others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np

from tallystick.audit.intake.inputs import CountyInputs
from tallystick.audit.intake.placement import Placement, place_totals
from tallystick.audit.intake.survey import Survey
from tallystick.audit.methods import Method
from tallystick.audit.pools import as_published, fewest_cards
from tallystick.election.arrays import Bools, Ints
from tallystick.election.cards import Cards
from tallystick.election.errors import Problems, refuse
from tallystick.election.marks import Marking, Markings, Pile, Piles
from tallystick.election.text import fold
from tallystick.record.terms import PoolTerms


@dataclass(frozen=True)
class Recorded:
    """A contest in one county's records. `codes` index `markings`, which are distinct and sorted."""

    rows: Ints
    codes: Ints
    markings: list[Marking]

    def only(self, cards: Bools) -> "Recorded":
        kept = cards[self.rows]
        return Recorded(self.rows[kept], self.codes[kept], self.markings)

    def piles(self) -> Piles:
        return Piles(Markings.of(self.markings), np.bincount(self.codes, minlength=len(self.markings)))


class Pooling(NamedTuple):
    """A county's pools and the cards in them. By contest: the `summed` votes that are in no pool's piles,
    and the cards that the manifest is `short` of to bear its summed rows.

    The records of a `blended` contest are too few to have a total of their own, and are in that of its summed rows.
    """

    pools: list[PoolTerms]
    pooled: Bools
    summed: dict[int, list[Pile]]
    short: dict[int, int]
    blended: set[int]


@dataclass
class _Totals:
    """By contest: the piles of each batch with totals, and those of the summed rows."""

    of_batches: dict[int, dict[int, list[Pile]]] = field(default_factory=lambda: defaultdict(dict))
    of_rows: dict[int, list[Pile]] = field(default_factory=lambda: defaultdict(list))


class Pooler:
    def __init__(self, survey: Survey, method: Method) -> None:
        self._survey, self._method = survey, method
        self._counts = list(survey.counts.values())
        self._numbers = {name: i for i, name in enumerate(survey.counts)}
        self._anonymity = survey.settings.anonymity
        self._combined = _combined(survey.counties, method.options.combined)
        self._tabulators = _tabulators(survey.counties, method.options.pooled_tabulators or [])

    def pool(
        self,
        county: CountyInputs,
        exports: Sequence[Cards],
        placement: Placement,
        records: Mapping[int, Recorded],
        rare: Bools,
    ) -> Pooling:
        """`rare` marks the cards whose votes must stay secret."""
        sizes = np.array([batch.cards for batch in county.batches], np.int64)
        totals = self._totals(county, exports)
        with_totals = np.zeros(len(sizes), bool)
        with_totals[[b for batches in totals.of_batches.values() for b in batches]] = True
        unrecorded = int((sizes - placement.recorded)[~with_totals].sum())
        needed = {i: self._fewest(i, piles) for i, piles in totals.of_rows.items()}
        short = {i: cards - unrecorded for i, cards in needed.items() if cards > unrecorded}
        blended = self._blend(records, totals)
        if not self._method.design.uses_totals:
            return Pooling([], np.zeros(county.cards, bool), {}, short, blended)
        records = {i: held for i, held in records.items() if i not in blended}
        groups = _Groups(sizes, with_totals | self._wanted(county, placement), self._anonymity)
        for batches in self._combined[county.name]:
            groups.join(batches)
        batch_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        hidden = groups.conceal(lambda: _holders(sizes, batch_of, records, totals, rare, self._anonymity))
        summed: dict[int, list[Pile]] = defaultdict(list)
        pools = self._batch_pools(groups, batch_of, records, totals, hidden, summed)
        pooled = groups.pooled[batch_of]
        rest = ~pooled
        for rows in placement.rows:
            rest[rows] = False
        if needed and max(max(needed.values()), 1) <= (cards := int(rest.sum())):
            overfull = {i for i in blended if self._fewest(i, totals.of_rows[i]) > cards}
            pools.append(_pool((), cards, totals.of_rows, overfull, summed))
            pooled |= rest
        else:
            for i, piles in totals.of_rows.items():
                summed[i] += piles
        return Pooling(pools, pooled, summed, short, blended)

    def _blend(self, records: Mapping[int, Recorded], totals: _Totals) -> set[int]:
        """Add a contest's records to its summed rows, if they are few.

        A comparison is valid wherever the reported votes are put, so long as all of them are somewhere.
        """
        blended = {
            i
            for i, held in records.items()
            if len(held.rows) < self._anonymity and totals.of_rows.get(i) and i not in totals.of_batches
            if self._counts[i].rule.additive
            and self._method.design.compares
            and not self._method.design.by_batch
        }
        for i in blended:
            totals.of_rows[i] += as_published(
                self._counts[i].rule, self._counts[i].contest, records[i].piles()
            )
        return blended

    def _wanted(self, county: CountyInputs, placement: Placement) -> Bools:
        """The batches that are pooled although they may have records."""
        if self._method.design.by_batch:
            return np.ones(len(county.batches), bool)
        if self._method.options.pooled_tabulators is None:
            return placement.scattered
        return np.array([batch.tabulator in self._tabulators[county.name] for batch in county.batches])

    def _totals(self, county: CountyInputs, exports: Sequence[Cards]) -> _Totals:
        problems, totals = Problems(), _Totals()
        for cards, batches in zip(exports, place_totals(county.batches, exports, problems), strict=True):
            problems.raise_any()
            choices = {c.contest.name: self._survey.totals.catalogue.add(c.contest) for c in cards.columns}
            for i, pool in enumerate(cards.pools):
                for name, votes in pool.votes.items():
                    piles: list[Pile] = [
                        (((c, 1),), n) for c, n in zip(choices[name], votes, strict=True) if n
                    ]
                    if cards.is_totals:
                        totals.of_batches[self._numbers[name]][int(batches[i])] = piles
                    else:
                        totals.of_rows[self._numbers[name]] += piles
        return totals

    def _batch_pools(
        self,
        groups: "_Groups",
        batch_of: Ints,
        records: Mapping[int, Recorded],
        totals: _Totals,
        hidden: set[int],
        summed: dict[int, list[Pile]],
    ) -> list[PoolTerms]:
        members: dict[int, list[int]] = defaultdict(list)
        label = groups.label.tolist()
        for batch in np.flatnonzero(groups.pooled).tolist():
            members[label[batch]].append(batch)
        piles: dict[int, dict[int, list[Pile]]] = {group: defaultdict(list) for group in members}
        for contest, batches in totals.of_batches.items():
            for batch, own in batches.items():
                if label[batch] in piles:
                    piles[label[batch]][contest] += own
        pooled, group_of = groups.pooled[batch_of], groups.label[batch_of]
        for contest, held in records.items():
            for group, pile in self._sorted(contest, held.only(pooled), group_of):
                piles[group][contest].append(pile)
        return [
            _pool(tuple(batches), int(groups.sizes[batches].sum()), piles[group], hidden, summed)
            for group, batches in members.items()
        ]

    def _sorted(self, contest: int, held: Recorded, group_of: Ints) -> Iterator[tuple[int, Pile]]:
        """Each group's totals where those are enough to count the contest, and otherwise its markings."""
        count, width = self._counts[contest], len(held.markings)
        keys, cards = np.unique(group_of[held.rows] * width + held.codes, return_counts=True)
        groups, codes = np.divmod(keys, width)
        if not count.rule.additive:
            for group, code, n in zip(groups.tolist(), codes.tolist(), cards.tolist(), strict=True):
                yield group, (held.markings[code], n)
        elif len(keys):
            votes = count.rule.interpret(count.contest, Markings.of(held.markings))[codes] * cards[:, None]
            groups, starts = np.unique(groups, return_index=True)
            for group, totals in zip(groups.tolist(), np.add.reduceat(votes, starts).tolist(), strict=True):
                yield from ((group, (((choice, 1),), n)) for choice, n in enumerate(totals))

    def _fewest(self, contest: int, piles: list[Pile]) -> int:
        count = self._counts[contest]
        return fewest_cards(count.rule, count.contest, Piles.of(piles))


def _pool(
    batches: tuple[int, ...],
    cards: int,
    piles: Mapping[int, list[Pile]],
    hidden: set[int],
    summed: dict[int, list[Pile]],
) -> PoolTerms:
    """The votes of `hidden` contests go to `summed`."""
    shown = {}
    for contest, own in sorted(piles.items()):
        total: Counter[Marking] = Counter()
        for marking, count in own:
            total[marking] += count
        shown[contest] = sorted((+total).items())
    secret = tuple(sorted(hidden & piles.keys()))
    for contest in secret:
        summed[contest] += shown.pop(contest)
    return PoolTerms(batches, cards, msgspec.Raw(msgspec.json.encode(shown)), secret)


class _Holders(NamedTuple):
    """For each batch, the cards with a contest, and whether any is rare. Contest -1 stands for all cards."""

    contest: int
    cards: Ints
    rare: Bools


def _holders(
    sizes: Ints, batch_of: Ints, records: Mapping[int, Recorded], totals: _Totals, rare: Bools, anonymity: int
) -> Iterator[_Holders]:
    """Totals say nothing of styles, so each card of their batch is taken to have their contests."""
    small = (sizes > 0) & (sizes < anonymity)
    yield _Holders(-1, sizes, small)
    for contest in sorted({*records, *totals.of_batches}):
        listed = list(totals.of_batches.get(contest, ()))
        rows = records[contest].rows if contest in records else np.zeros(0, np.int64)
        cards = np.bincount(batch_of[rows], minlength=len(sizes))
        exposed = np.bincount(batch_of[rows[rare[rows]]], minlength=len(sizes)) > 0
        cards[listed], exposed[listed] = sizes[listed], small[listed]
        yield _Holders(contest, cards, exposed)


class _Groups:
    """Batches with the same `label` are one pool, if they are `pooled`."""

    def __init__(self, sizes: Ints, pooled: Bools, anonymity: int) -> None:
        self.sizes, self.pooled, self._anonymity = sizes, pooled & (sizes > 0), anonymity
        self.label = np.arange(len(sizes))

    def join(self, batches: Sequence[int]) -> None:
        inside = np.isin(self.label, self.label[list(batches)]) & (self.sizes > 0)
        self.pooled |= inside
        self.label[inside] = inside.argmax()

    def conceal(self, holders: Callable[[], Iterator[_Holders]]) -> set[int]:
        """Join pools until no rare card shares a contest's total with too few others.

        Returns the contests that the whole county has on too few cards for that.
        """
        hidden, before = set(), -1
        while before != (before := int(self.pooled.sum())):
            for held in holders():
                if held.cards[~self.pooled].sum() < self._anonymity <= held.cards.sum():
                    # Left as sealed records, these would be all but alone in the contest's withheld total.
                    self.pooled |= held.rare
                exposed = np.flatnonzero(held.rare & self.pooled).tolist()
                if exposed and held.cards.sum() < self._anonymity:
                    hidden.add(held.contest)
                    continue
                for batch in exposed:
                    self._grow(batch, held.cards)
        return hidden

    def _grow(self, batch: int, cards: Ints) -> None:
        """Take in the nearest batches that have such cards, those already pooled first."""
        while cards[inside := self.label == self.label[batch]].sum() < self._anonymity:
            others = np.flatnonzero(~inside & (cards > 0))
            distance = np.abs(others - batch) + len(cards) * ~self.pooled[others]
            self.join([batch, int(others[distance.argmin()])])


def _named(counties: Sequence[CountyInputs], name: str) -> list[tuple[CountyInputs, str]]:
    """Each way to read a name that may start with its county's."""
    county, _, rest = name.partition("/")
    return [(c, fold(name)) for c in counties] + [
        (c, fold(rest)) for c in counties if fold(c.name) == fold(county)
    ]


def _combined(counties: Sequence[CountyInputs], groups: list[list[str]]) -> dict[str, list[list[int]]]:
    labels = {c.name: {fold(b.label): i for i, b in enumerate(c.batches)} for c in counties if groups}
    combined: dict[str, list[list[int]]] = defaultdict(list)
    for group in filter(None, groups):
        found = [
            {c.name: labels[c.name][n] for c, n in _named(counties, x) if n in labels[c.name]} for x in group
        ]
        if len(shared := set(found[0]).intersection(*found)) != 1:
            raise refuse(
                f"The batches {', '.join(group)} are in {'several manifests' if shared else 'no one manifest'}.",
                "Combine batches of one county, written like County/batch.",
                "settings",
            )
        county = shared.pop()
        combined[county].append([own[county] for own in found])
    return combined


def _tabulators(counties: Sequence[CountyInputs], names: Sequence[str | int]) -> dict[str, set[str]]:
    chosen: dict[str, set[str]] = defaultdict(set)
    for name in map(str, names):
        found = {
            (county.name, batch.tabulator)
            for county, own in _named(counties, name)
            for batch in county.batches
            if own in (fold(batch.tabulator), "*")
        }
        if not found:
            raise refuse(f"No manifest has the tabulator {name!r}.", "Check pooled_tabulators.", "settings")
        for county_name, tabulator in found:
            chosen[county_name].add(tabulator)
    return chosen
