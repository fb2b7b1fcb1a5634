"""An audit's state, derived from its events. The workflow and the verifier replay them alike."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import msgspec

from tallystick.audit.evidence import Evidence
from tallystick.audit.pools import Pool
from tallystick.election.errors import InputError, refuse
from tallystick.election.marks import Pile
from tallystick.record import events as e
from tallystick.record.blobs import Blobs, digest
from tallystick.record.log import Stored
from tallystick.record.terms import POOLED, CountySecrets, Custody, Terms

SEED_DIGITS = 20

_decode_line = msgspec.json.Decoder(e.Line).decode


@dataclass(frozen=True)
class Entry:
    """An event, its hash, the round in which it fell, and its stored bytes."""

    event: e.Event
    hash: str
    round: int
    stored: Stored

    @cached_property
    def private(self) -> e.Private:
        data = self.stored.private
        return e.Private() if data is None else msgspec.json.decode(data, type=e.Private)


class State:
    """`sizes` has each frame's total draws after each round. In a batch audit a card stands for its pool."""

    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs
        self.entries: list[Entry] = []
        self.files: tuple[e.InputFile, ...] = ()
        self.commitment: Entry | None = None
        self.seed = ""
        self.round = 0
        self.round_open = False
        self.rehearsal = False
        self.draws: defaultdict[int, list[int]] = defaultdict(list)
        self.drawn_in: dict[int, int] = {}
        self.sizes: list[dict[int, int]] = []
        self.readings: dict[int, e.Read] = {}
        self.tallies: dict[int, e.Tallied] = {}
        self.history: defaultdict[int, list[Entry]] = defaultdict(list)
        self.escalated: dict[int, str] = {}
        self.hand_counts: defaultdict[int, dict[int, tuple[Pile, ...]]] = defaultdict(dict)
        self._secrets: dict[int, CountySecrets] = {}
        self._ids: dict[str, int] = {}
        self._sightings: defaultdict[int, set[int]] = defaultdict(set)
        self._unindexed: list[int] = []
        self._cover = 0, set[int]()
        self._closed: list[e.Finding] | None = None

    @property
    def head(self) -> str:
        return self.entries[-1].hash if self.entries else e.NO_PREVIOUS

    @cached_property
    def evidence(self) -> Evidence:
        if self.commitment is None:
            raise refuse("The audit is not committed.", "Run `tallystick audit commit` first.")
        assert isinstance(self.commitment.event, e.Committed)
        return Evidence(self.blobs.get_json(self.commitment.event.terms, Terms), self.blobs)

    @property
    def terms(self) -> Terms:
        return self.evidence.terms

    @property
    def custody(self) -> Custody:
        assert self.commitment is not None and self.commitment.private.custody is not None
        return self.commitment.private.custody

    def secrets(self, county: int) -> CountySecrets:
        if county not in self._secrets:
            self._secrets[county] = self.blobs.get_json(self.custody.secrets[county], CountySecrets)
        return self._secrets[county]

    def finding(self, contest: int) -> e.Finding:
        """Where the contest stands: as at the last close, or as it began, unless it was escalated since."""
        finding = self._closed[contest] if self._closed else self.evidence.first_finding(contest)
        if contest in self.escalated and finding.state != "hand_count":
            return e.Finding("hand_count", finding.risk, finding.draws, self.escalated[contest])
        return finding

    def card_numbers(self) -> dict[str, int]:
        """The drawn cards or pools by their ids."""
        if len(self._ids) < len(self.drawn_in):
            self._ids = {self.evidence.id_of(card): card for card in self.drawn_in}
        return self._ids

    def cover(self) -> set[int]:
        """The drawn cards whose votes stay secret, lest a pool's total less its readings show a rare card's."""
        if self._cover[0] < len(self.drawn_in):
            cards, drawn, cover = list(self.drawn_in), defaultdict[Pool, list[int]](list), set[int]()
            for card in compress(cards, self.evidence.kinds(cards) == POOLED):
                drawn[self.evidence.pool_of(card)].append(card)
            for county in {pool.county for pool in drawn}:
                pools = self.evidence.counties[county].pools
                for pool in (pools[i] for i in self.secrets(county).guarded):
                    cover.update(drawn[pool][pool.cards // 2 :])
            self._cover = len(cards), cover
        return self._cover[1]

    def seen_on(self, contest: int) -> list[int]:
        """The cards on which boards found the contest."""
        for card in self._unindexed:
            # A correction may take a contest off a card.
            for cards in self._sightings.values() if self.history[card][1:] else ():
                cards.discard(card)
            for number, seen in self.readings[card].contests.items():
                if seen is not None:
                    self._sightings[number].add(card)
        self._unindexed.clear()
        return list(self._sightings[contest])

    def open_targets(self) -> list[int]:
        return [
            i for i, c in enumerate(self.terms.contests) if c.targeted and self.finding(i).state == "open"
        ]

    def counting_counties(self, contest: int) -> list[int]:
        """Where a full hand count must be made: where the contest is listed, and wherever else boards found it."""
        tallied = (pool for pool, tally in self.tallies.items() if tally.contests.get(contest))
        found = self.evidence.by_county([*self.seen_on(contest), *tallied])
        return sorted({*self.terms.contests[contest].counties, *found})

    def counts_due(self) -> list[tuple[int, int]]:
        """The (contest, county) pairs whose full hand count has not come in."""
        return [
            (i, county)
            for i in range(len(self.terms.contests))
            if self.finding(i).state == "hand_count"
            for county in self.counting_counties(i)
            if county not in self.hand_counts[i]
        ]

    def apply(self, stored: Stored) -> None:
        """Take in the next event, or refuse it and change nothing."""
        try:
            line = _decode_line(stored.public)
        except msgspec.DecodeError as error:
            raise self._damaged(f"cannot be read: {error}") from None
        if line.previous != self.head or (
            stored.private is not None and digest(stored.private) != line.private
        ):
            raise self._damaged("does not match the hashes of the log")
        event = line.event
        self.check(event)
        entry = Entry(event, digest(stored.public), self.round + isinstance(event, e.Drawn), stored)
        match event:
            case e.Received():
                self.files = entry.private.files
            case e.Committed():
                self.commitment = entry
            case e.Seeded():
                self.seed = event.seed
            case e.Drawn():
                self.round, self.round_open = event.round, True
                for frame, cards in event.draws.items():
                    self.draws[frame] += cards
                    self.drawn_in.update({card: event.round for card in cards if card not in self.drawn_in})
                self.sizes.append({frame: len(cards) for frame, cards in self.draws.items()})
            case e.Read():
                self.readings[event.card] = event
                self._unindexed.append(event.card)
                self.history[event.card].append(entry)
            case e.Tallied():
                for earlier in [self.tallies[pool] for pool in event.batches if pool in self.tallies]:
                    for pool in earlier.batches:
                        self.tallies.pop(pool, None)
                for pool in event.batches:
                    self.tallies[pool] = event
                    self.history[pool].append(entry)
            case e.Escalated():
                self.escalated[event.contest] = event.reason
            case e.Counted():
                self.hand_counts[event.contest][event.county] = event.piles
            case e.Rehearsed():
                self.rehearsal = True
            case e.Closed():
                self._closed, self.round_open = event.findings, False
                self.escalated |= {
                    i: f.reason for i, f in enumerate(event.findings) if f.state == "hand_count"
                }
        self.entries.append(entry)

    def check(self, event: e.Event) -> None:
        """Refuse an event that is out of turn."""
        if isinstance(event, e.Created) == bool(self.entries):
            raise self._damaged("is out of place")
        match event:
            case e.Received() | e.Committed():
                self.require_uncommitted()
            case e.Seeded():
                if self.commitment is None:
                    raise refuse(
                        "The audit must be committed before the seed.", "Run `tallystick audit commit`."
                    )
                if self.seed:
                    raise refuse(f"The seed is already {self.seed}.", "It cannot be changed.")
                if not (event.seed.isascii() and event.seed.isdigit() and len(event.seed) >= SEED_DIGITS):
                    cause = f"The seed {event.seed!r} is not {SEED_DIGITS} or more digits."
                    raise refuse(
                        cause, f"Roll {SEED_DIGITS} ten-sided dice in public, and give the digits in order."
                    )
            case e.Drawn():
                self.require_ready_to_draw()
                if event.round != self.round + 1 or not all(
                    0 <= f < len(self.terms.frames) for f in event.draws
                ):
                    raise self._damaged("names a wrong round or frame")
            case e.Read():
                if event.card not in self.drawn_in or self.evidence.design.by_batch:
                    raise refuse(
                        f"Card number {event.card} is not in the sample.", "Read only the cards listed."
                    )
                self._check_contests(*event.contests)
            case e.Tallied():
                if not self.evidence.design.by_batch or self.drawn_in.keys().isdisjoint(event.batches):
                    raise refuse("The batch is not in the sample.", "Count only the batches listed.")
                self._check_contests(*event.contests)
            case e.Escalated():
                self._check_contests(event.contest)
            case e.Counted():
                self._check_contests(event.contest)
                if self.finding(event.contest).state != "hand_count" or event.county >= len(
                    self.terms.counties
                ):
                    name = self.terms.contests[event.contest].contest.name
                    raise refuse(
                        f"{name!r} is not being counted by hand.", "Run `tallystick audit hand-count`."
                    )
            case e.Closed():
                if (
                    not self.round
                    or event.round != self.round
                    or len(event.findings) != len(self.terms.contests)
                ):
                    raise self._damaged("closes a round that was not drawn")

    def require_uncommitted(self) -> None:
        if self.commitment:
            raise refuse(
                "The audit is already committed.", "To change its files or settings, start a new audit."
            )

    def require_ready_to_draw(self) -> None:
        if not self.seed:
            step = "seed" if self.commitment else "commit`, then `tallystick audit seed"
            raise refuse("The audit has no seed yet.", f"Run `tallystick audit {step}`.")
        if self.round_open:
            raise refuse(
                f"Round {self.round} is still open.", "Enter its readings and run `tallystick audit close`."
            )

    def require_open_round(self) -> None:
        if not self.round_open:
            raise refuse("No round is open.", "Start one with `tallystick audit draw`.")

    def _check_contests(self, *contests: int) -> None:
        if contests and not (min(contests) >= 0 and max(contests) < len(self.terms.contests)):
            raise self._damaged("names a contest that the audit does not have")

    def _damaged(self, fault: str) -> InputError:
        return refuse(
            f"Event {len(self.entries) + 1} {fault}.", "The record is damaged; restore it from a copy."
        )
