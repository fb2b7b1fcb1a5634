"""Party lists (Blom et al. 2021, "Assertion-based approaches to auditing complex elections").

A party is a winner once for each seat. Its list is taken to be long enough for them all.
A row such as Others, or a write-in line, is a lump: each of its votes may be for any party that is not listed.
"""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from tallystick.election.arrays import Ints
from tallystick.election.contests import Contest
from tallystick.election.text import fraction, plural
from tallystick.rules.base import Assertion, Ballots, Outcome
from tallystick.rules.majority import Share
from tallystick.rules.ranking import in_words
from tallystick.rules.score import Cumulative
from tallystick.rules.seating import highest, totals


class Quotient(Assertion, frozen=True, tag="quotient"):
    """`party`'s votes over `divisor` exceed `rival`'s over `rival_divisor`. A card has at most `most` votes."""

    party: int
    seat: int
    divisor: int
    rival: int
    rival_seat: int
    rival_divisor: int
    most: int

    @property
    def bounds(self) -> tuple[int, int]:
        return -self.most * self.divisor, self.most * self.rival_divisor

    def score(self, votes: Ints) -> Ints:
        return np.asarray(
            votes[:, [self.party, self.rival]] @ np.array([self.rival_divisor, -self.divisor], np.int64)
        )

    def text(self, choices: Sequence[str]) -> str:
        party, rival = choices[self.party], choices[self.rival]
        return f"{party} earns its seat {self.seat} before {rival} earns its seat {self.rival_seat}"


class Remainder(Assertion, frozen=True, tag="remainder"):
    """`party` leads `rival` by more than `quotas` quotas, a quota being the votes `among` some parties per seat."""

    party: int
    rival: int
    quotas: int
    seats: int
    among: tuple[int, ...]
    most: int

    @property
    def bounds(self) -> tuple[int, int]:
        return -self.most * (self.seats + self.quotas), self.most * (self.seats - self.quotas)

    def score(self, votes: Ints) -> Ints:
        lead = np.subtract(votes[:, self.party], votes[:, self.rival], dtype=np.int64)
        return np.asarray(self.seats * lead - self.quotas * votes[:, self.among].sum(axis=1, dtype=np.int64))

    def text(self, choices: Sequence[str]) -> str:
        party, rival, gap = choices[self.party], choices[self.rival], plural(abs(self.quotas), "quota")
        if self.quotas > 0:
            return f"{party} leads {rival} by more than {gap}"
        if self.quotas < 0:
            return f"{party} leads {rival}, or trails by less than {gap}"
        return f"{party} has more votes than {rival}"


class Lumped(Assertion, frozen=True, tag="lumped"):
    """The `claim` holds once the first of the `lumps` is given the votes of them all."""

    lumps: tuple[int, ...]
    claim: Quotient | Remainder | Share

    @property
    def bounds(self) -> tuple[int, int]:
        return self.claim.bounds

    @property
    def threshold(self) -> int:
        return self.claim.threshold

    def score(self, votes: Ints) -> Ints:
        lumped = votes.copy()
        lumped[:, self.lumps] = 0
        lumped[:, self.lumps[0]] = votes[:, self.lumps].sum(axis=1)
        return self.claim.score(lumped)

    def text(self, choices: Sequence[str]) -> str:
        names = list(choices)
        names[self.lumps[0]] = f"the sum of {in_words(choices[lump] for lump in self.lumps)}"
        text = self.claim.text(names)
        return text[0].upper() + text[1:]


def _rivals(contest: Contest) -> list[int]:
    """The parties, with the first lump standing for all of them."""
    return [party for party in range(len(contest.choices)) if party not in contest.write_ins[1:]]


def _about(contest: Contest, rival: int, claim: Quotient | Remainder | Share) -> Assertion:
    return Lumped(contest.write_ins, claim) if rival in contest.write_ins and contest.write_ins[1:] else claim


class PartyList(Cumulative, frozen=True):
    """Seats go to the parties with at least `threshold` of the valid votes."""

    threshold: str | float = "0"

    def __post_init__(self) -> None:
        Cumulative.__post_init__(self)
        if not 0 <= self._entry < 1 or self._entry.denominator > 10**6:
            raise ValueError("the threshold must be an exact share under 1, like 5%")

    @property
    def _entry(self) -> Fraction:
        return fraction(self.threshold, "threshold")

    def allocate(self, contest: Contest, votes: dict[int, int]) -> tuple[list[int], str]:
        """A party for each seat, and any obstacle, from the votes of those that qualify."""
        raise NotImplementedError

    def count(self, contest: Contest, ballots: Ballots) -> Outcome:
        votes = totals(ballots)
        qualifying = {party: votes[party] for party in self._qualifying(votes)}
        if not any(qualifying.values()):
            return Outcome(votes, (), "No party has enough votes for a seat.")
        winners, obstacle = self.allocate(contest, qualifying)
        if lumps := [contest.choices[party] for party in winners if party in contest.write_ins]:
            obstacle = f"The votes for {lumps[0]!r} take a seat, and the records do not say whose they are."
        outcome = Outcome(votes, tuple(sorted(winners)))
        claims = self.assertions(contest, ballots, outcome) if contest.write_ins and not obstacle else ()
        if any(claim.margin(ballots) <= 0 for claim in claims):
            names = in_words(repr(contest.choices[lump]) for lump in contest.write_ins)
            obstacle = f"The seats may depend on whose the votes for {names} are, and the records do not say."
        return Outcome(votes, outcome.winners, obstacle or self._mismatch(contest, winners))

    def results(self, outcome: Outcome) -> dict[int, str]:
        barred = set(range(len(outcome.votes))).difference(self._qualifying(outcome.votes))
        seated = {party: plural(seats, "seat") for party, seats in Counter(outcome.winners).items()}
        return dict.fromkeys(barred, "under the threshold") | seated

    def _mismatch(self, contest: Contest, winners: list[int]) -> str:
        differences = [
            f"{contest.choices[party]} wins {winners.count(party)}, not {announced}"
            for party, announced in enumerate(contest.announced_seats)
            if announced != winners.count(party)
        ]
        if not differences or sum(contest.announced_seats) != self.seats:
            return ""
        return f"The votes do not match the announced seats: {'; '.join(differences)}."

    def _qualifying(self, votes: Sequence[int]) -> tuple[int, ...]:
        needed = self._entry * sum(votes)
        return tuple(party for party, own in enumerate(votes) if own >= needed)

    def _entry_claims(self, contest: Contest, party: int, enters: bool) -> list[Assertion]:
        share, most = self._entry, self.most_marks(contest)
        claim = Share(party, share.numerator, share.denominator, enters, enters, most)
        return [_about(contest, party, claim)] if share else []

    def _or_any_votes(
        self, contest: Contest, outcome: Outcome, claims: list[Assertion]
    ) -> tuple[Assertion, ...]:
        """Paper with no votes meets a threshold too, so a party that stands alone must be shown to have some."""
        alone = Share(outcome.winners[0], 1, 100, most=self.most_marks(contest))
        return tuple(claims) if len(contest.choices) > 1 else (*claims, alone)


class DHondt(PartyList, frozen=True, tag="dhondt"):
    """Highest averages, with the divisors 1, 2, 3 and so on."""

    def divisor(self, seat: int) -> Fraction:
        return Fraction(seat)

    def allocate(self, contest: Contest, votes: dict[int, int]) -> tuple[list[int], str]:
        queue = [(-own / self.divisor(1), party, 1) for party, own in votes.items()]
        heapq.heapify(queue)
        bids = []
        for _ in range(self.seats):
            average, party, seat = queue[0]
            heapq.heapreplace(queue, (-votes[party] / self.divisor(seat + 1), party, seat + 1))
            bids.append((-average, party))
        return highest(self, contest, bids + [(-average, party) for average, party, _ in queue], self.seats)

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        seated, claims = sorted(set(outcome.winners)), list[Assertion]()
        for rival in _rivals(contest):
            outbid = [
                _about(contest, rival, self._quotient(contest, outcome, p, rival))
                for p in seated
                if p != rival
            ]
            if rival in seated:
                claims += outbid + self._entry_claims(contest, rival, True)
            else:
                # A party with no seat may be shown to be outbid or to miss the threshold, whichever is easier.
                ways = [way for way in (outbid, self._entry_claims(contest, rival, False)) if way]
                claims += max(ways, key=lambda way: min(claim.margin(ballots) for claim in way))
        return self._or_any_votes(contest, outcome, claims)

    def _quotient(self, contest: Contest, outcome: Outcome, party: int, rival: int) -> Quotient:
        last, following = outcome.winners.count(party), outcome.winners.count(rival) + 1
        ratio = self.divisor(last) / self.divisor(following)
        return Quotient(
            party, last, ratio.numerator, rival, following, ratio.denominator, self.most_marks(contest)
        )


class SainteLague(DHondt, frozen=True, tag="sainte-lague"):
    """Highest averages, with the divisors `first_divisor`, 3, 5 and so on."""

    first_divisor: str | float = "1"

    def __post_init__(self) -> None:
        DHondt.__post_init__(self)
        if not 1 <= self.divisor(1) < 3 or self.divisor(1).denominator > 1000:
            raise ValueError("the first divisor must be at least 1 and under 3, like 1.4")

    def divisor(self, seat: int) -> Fraction:
        return fraction(self.first_divisor, "first divisor") if seat == 1 else Fraction(2 * seat - 1)


class Hamilton(PartyList, frozen=True, tag="hamilton"):
    """A seat for each whole Hare quota, and the rest to the largest remainders."""

    def allocate(self, contest: Contest, votes: dict[int, int]) -> tuple[list[int], str]:
        quotas = {party: Fraction(own * self.seats, sum(votes.values())) for party, own in votes.items()}
        whole = [party for party, quota in quotas.items() for _ in range(math.floor(quota))]
        rest, obstacle = highest(
            self, contest, [(q % 1, party) for party, q in quotas.items()], self.seats - len(whole)
        )
        return whole + rest, obstacle

    def assertions(self, contest: Contest, ballots: Ballots, outcome: Outcome) -> tuple[Assertion, ...]:
        """If one party had a seat too many and another a seat too few, that pair's claim would fail."""
        votes, lumps, seats = outcome.votes, contest.write_ins, outcome.winners.count
        sure = tuple(party for party in self._qualifying(votes) if party not in lumps)
        # Lumps that pass the threshold together may hold parties that do not, so each claim takes its worse quota.
        unsure = lumps if sum(votes[lump] for lump in lumps) >= self._entry * sum(votes) else ()
        widest, claims = tuple(sorted(sure + unsure)), list[Assertion]()
        for party, rival in product(sorted(set(outcome.winners)), sorted(sure + unsure[:1])):
            if rival != party:
                quotas = seats(party) - seats(rival) - 1
                among = sure if quotas < 0 and self._entry else widest
                claim = Remainder(party, rival, quotas, self.seats, among, self.most_marks(contest))
                claims.append(_about(contest, rival, claim))
        for party in _rivals(contest):
            claims += [] if party in unsure else self._entry_claims(contest, party, party in sure)
        return self._or_any_votes(contest, outcome, claims)
