"""Writing one county's evidence: its public columns and seals, and what only the custodian keeps."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from tallystick.audit.committing.pooling import Pooler, Pooling, Recorded
from tallystick.audit.committing.secrecy import Held, common_styles, padded, rare_cards, seals
from tallystick.audit.intake.inputs import CountyInputs
from tallystick.audit.intake.placement import place
from tallystick.audit.intake.survey import Survey
from tallystick.audit.methods import Method
from tallystick.audit.pools import as_published
from tallystick.election.arrays import Bools, Ints
from tallystick.election.cards import UNKNOWN, Cards, compact
from tallystick.election.errors import Problems
from tallystick.election.marks import Marking, Markings, Pile, Piles
from tallystick.record import terms as t
from tallystick.record.blobs import Blobs


class Publisher:
    """Takes the counties in order, and gathers what the terms need to say of them.

    `short` has, for each contest, the cards that the manifests lack to bear the votes of summed rows.
    """

    def __init__(self, survey: Survey, method: Method, blobs: Blobs, key: str) -> None:
        self._survey, self._blobs, self._key = survey, blobs, key
        self._counts = list(survey.counts.values())
        self._numbers = {name: i for i, name in enumerate(survey.counts)}
        self._compares, self._pools = method.design.compares, method.design.uses_totals
        self._pooler = Pooler(survey, method)
        self._recorded: list[list[Piles]] = [[] for _ in self._counts]
        self._summed: list[list[Pile]] = [[] for _ in self._counts]
        self._blended: list[list[Piles]] = [[] for _ in self._counts]
        self._records_ahead = [survey.totals.holders[name] for name in survey.counts]
        self._too_few: set[int] = set()
        self.short: Counter[int] = Counter()
        self.counties: list[t.CountyTerms] = []
        self.secrets: list[str] = []
        self.places: list[str] = []
        self.withheld: list[Counter[Marking]] = [Counter() for _ in self._counts]

    def recorded(self, contest: int) -> Piles:
        """The votes on records that are in no pool."""
        name = self._counts[contest].contest.name
        if self._pools:
            return Piles.joined(self._recorded[contest])
        recorded, blended = self._survey.totals.recorded(name), self._blended[contest]
        return Piles.joined([recorded, *(Piles(piles.markings, -piles.counts) for piles in blended)])

    def summed(self, contest: int) -> Piles:
        """The votes that no record or pool shows."""
        if self._pools:
            return Piles.of(self._summed[contest])
        rule, own = self._counts[contest].rule, self._counts[contest].contest
        blended = (Piles.of(as_published(rule, own, piles)) for piles in self._blended[contest])
        return Piles.joined([self._survey.totals.summed(own.name), *blended])

    def add(self, county: CountyInputs, exports: Sequence[Cards]) -> None:
        problems = Problems()
        placement = place(county.batches, exports, problems)
        problems.raise_any()
        assert placement is not None
        first = 1 + sum(earlier.cards for earlier in self.counties)
        contests = self._gather(exports, placement.rows)
        for number, contest in contests.items():
            self._records_ahead[number] -= len(contest.rows)
        styles = np.full(county.cards, -1, np.int64)
        for cards, rows in zip(exports, placement.rows, strict=True):
            styles[rows] = cards.style.astype(np.int64) + styles.max() + 1
        sizes = np.array([batch.cards for batch in county.batches])
        held = {number: Held(c.rows, c.codes) for number, c in contests.items()}
        rare = rare_cards(sizes, styles, list(held.values()), self._survey.settings.anonymity)
        pooling = self._pooler.pool(county, exports, placement, contests, rare)
        contests = self._unpooled(contests, pooling)
        sealed = self._sealed(rare & ~pooling.pooled, contests)
        kinds = np.where(sealed, t.SEALED, t.OPEN).astype(np.uint8)
        if self._compares:
            kinds[styles < 0] = t.UNRECORDED
        kinds[pooling.pooled] = t.POOLED
        hidden = {i: _hidden(contest, sealed, first) for i, contest in contests.items() if self._compares}
        index: t.Index = {}
        columns = self._blobs.put(self._columns(kinds, contests, index))
        sealing = {
            i: seals(self._key, i, self._counts[i].contest, self._counts[i].rule, m)
            for i, m in hidden.items()
        }
        self.counties.append(
            t.CountyTerms(
                name=county.name,
                first=first,
                cards=county.cards,
                unrecorded=int(np.count_nonzero(kinds == t.UNRECORDED)),
                sealed=int(np.count_nonzero(kinds == t.SEALED)),
                pooled=int(np.count_nonzero(pooling.pooled)),
                batches=self._blobs.put_json([(b.tabulator, b.name, b.cards) for b in county.batches]),
                index=self._blobs.put_json(index),
                columns=columns,
                seals=self._blobs.put_json(sealing),
                totals=self._blobs.put_json(pooling.pools),
            )
        )
        common = self._common_styles(county, exports, held) if pooling.pools else []
        locations = [batch.location for batch in county.batches]
        secrets = t.CountySecrets(locations, hidden, common, _guarded(pooling.pools, sizes, rare))
        self.secrets.append(self._blobs.put_json(secrets))
        self.places.append(self._blobs.put([_places(county.cards, exports, placement.rows)]))

    def _gather(self, exports: Sequence[Cards], rows: Sequence[Ints]) -> dict[int, Recorded]:
        parts: dict[int, list[tuple[Ints, Ints, list[Marking]]]] = {}
        for cards, row in zip(exports, rows, strict=True):
            narrow = compact(row)
            for column in cards.columns:
                markings = column.markings.renumbered(
                    self._survey.totals.catalogue.add(column.contest)
                ).tuples()
                parts.setdefault(self._numbers[column.contest.name], []).append(
                    (narrow[column.holders], column.codes, markings)
                )
        contests = {}
        for number, own in sorted(parts.items()):
            code = {m: i for i, m in enumerate(sorted({m for _, _, markings in own for m in markings}))}
            codes = [
                compact(np.array([code[m] for m in markings], np.int64))[old] for _, old, markings in own
            ]
            contests[number] = Recorded(
                np.concatenate([part[0] for part in own]), np.concatenate(codes), list(code)
            )
        return contests

    def _common_styles(
        self, county: CountyInputs, exports: Sequence[Cards], held: dict[int, Held]
    ) -> list[list[int]]:
        """Batch totals say nothing of styles, so all the contests of a batch are taken as one."""
        listed = {tuple(pool.votes) for cards in exports if cards.is_totals for pool in cards.pools}
        of_totals = sorted(sorted(self._numbers[name] for name in names) for names in listed)
        return of_totals + common_styles(county.cards, held, self._survey.settings.anonymity)

    def _unpooled(self, contests: dict[int, Recorded], pooling: Pooling) -> dict[int, Recorded]:
        """The records that are left for the columns."""
        self.short.update(pooling.short)
        for number in pooling.blended:
            self._blended[number].append(contests[number].piles())
        contests = {i: contest for i, contest in contests.items() if i not in pooling.blended}
        if not self._pools:
            return contests
        outside = ~pooling.pooled
        left = {i: own for i, contest in contests.items() if len((own := contest.only(outside)).rows)}
        for number, contest in left.items():
            self._recorded[number].append(contest.piles())
        for number, piles in pooling.summed.items():
            self._summed[number] += piles
        return left

    def _sealed(self, rare: Bools, contests: dict[int, Recorded]) -> Bools:
        anonymity = self._survey.settings.anonymity
        # A county with too few records of a contest to hide them borrows from the one before it or after it.
        self._too_few |= {
            i for i, contest in contests.items() if len(contest.rows) < anonymity and rare[contest.rows].any()
        }
        lent = {
            i
            for i in contests
            if (i in self._too_few or 0 < self._records_ahead[i] < anonymity)
            and self.withheld[i].total() < anonymity
        }
        if not (lent or rare.any()):
            return rare
        held = {}
        if not self._compares and rare.sum() < anonymity:
            # A poll reads cards that have no record, and so no known contests.
            held[-1] = Held(np.arange(len(rare)), np.zeros(len(rare), np.uint8))
        for number, contest in contests.items():
            count = self._counts[number]
            votes = count.rule.interpret(count.contest, Markings.of(contest.markings))
            held[number] = Held(
                contest.rows, compact(np.unique(votes, axis=0, return_inverse=True)[1])[contest.codes]
            )
        # A fixed scramble, so that the same files seal the same cards. PCG64's raw stream never changes.
        return padded(rare, held, lent, anonymity, np.random.PCG64(0).random_raw(len(rare)))

    def _columns(self, kinds: Ints, contests: dict[int, Recorded], index: t.Index) -> Iterator[bytes]:
        """The columns file in pieces, filling `index` and the withheld piles. Polling publishes no record."""
        yield kinds.tobytes()
        offset = len(kinds)
        for number, contest in contests.items():
            shown = (kinds[contest.rows] == t.OPEN) & self._compares
            withheld = np.bincount(contest.codes[~shown], minlength=len(contest.markings))
            self.withheld[number].update(
                {contest.markings[i]: int(withheld[i]) for i in np.flatnonzero(withheld)}
            )
            used = np.bincount(contest.codes[shown], minlength=len(contest.markings)) > 0
            code = compact(np.cumsum(used) + t.FIRST_MARKING - 1)
            column = np.zeros(len(kinds), f"<u{code.itemsize}")
            column[contest.rows] = np.where(shown, code[contest.codes], t.WITHHELD)
            markings = msgspec.json.encode([contest.markings[i] for i in np.flatnonzero(used)])
            index[number] = t.ColumnIndex(offset, code.itemsize, msgspec.Raw(markings))
            offset += column.nbytes
            yield column.tobytes()


def _hidden(contest: Recorded, sealed: Bools, first: int) -> dict[int, Marking]:
    inside = sealed[contest.rows]
    pairs = zip(contest.rows[inside].tolist(), contest.codes[inside].tolist(), strict=True)
    return {first + row: contest.markings[code] for row, code in sorted(pairs)}


def _guarded(pools: Sequence[t.PoolTerms], sizes: Ints, rare: Bools) -> list[int]:
    """The pools that have a rare card, or may have, since they stand for summed rows."""
    exposed = set(np.searchsorted(sizes.cumsum(), np.flatnonzero(rare), side="right").tolist())
    return [i for i, pool in enumerate(pools) if not pool.batches or not exposed.isdisjoint(pool.batches)]


def _places(count: int, exports: Sequence[Cards], rows: Sequence[Ints]) -> bytes:
    width = max((cards.imprint.itemsize for cards in exports), default=1)
    places = np.zeros(count, [("record", "<i8"), ("imprint", f"S{width}")])
    places["record"] = UNKNOWN
    for cards, row in zip(exports, rows, strict=True):
        places["record"][row], places["imprint"][row] = cards.record, cards.imprint
    file = io.BytesIO()
    np.save(file, places)
    return file.getvalue()
