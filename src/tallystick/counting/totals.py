"""Adding up the records of many exports, and counting one contest."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from tallystick.election.cards import Cards, Pool
from tallystick.election.catalogue import Catalogue
from tallystick.election.contests import Contest
from tallystick.election.errors import InputError, Problems
from tallystick.election.marks import Piles
from tallystick.formats.rankings import DeclaredCards
from tallystick.rules import Ballots, Outcome, Rule
from tallystick.rules.irv import InstantRunoff


class Totals:
    """The votes of many exports by contest, kept as piles so that the cards need not stay in memory."""

    def __init__(self) -> None:
        self.catalogue = Catalogue()
        self.cards = 0
        self.notes: list[str] = []
        self.declared: dict[str, str] = {}
        self.holders: Counter[str] = Counter()
        self.pools: list[Pool] = []
        self._recorded: defaultdict[str, list[Piles]] = defaultdict(list)
        self._summed: defaultdict[str, list[Piles]] = defaultdict(list)

    def add(self, cards: Cards) -> None:
        self.cards += len(cards)
        self.pools += cards.pools
        self.notes += [note for note in cards.notes if note not in self.notes]
        if isinstance(cards, DeclaredCards):
            self.declared |= cards.winners
        problems = Problems()
        for column in cards.columns:
            with problems.gathering():
                numbers = self.catalogue.add(column.contest, cards.source)
                name = column.contest.name
                self.holders[name] += len(column.holders)
                self._recorded[name].append(column.piles().renumbered(numbers))
                self._summed[name].append(cards.summed(column.contest).renumbered(numbers))
        problems.raise_any()

    def add_summed(self, contest: Contest, piles: Piles) -> None:
        self._summed[contest.name].append(piles.renumbered(self.catalogue.add(contest)))

    def pooled_cards(self, contest: str | None = None) -> int:
        """The cards behind totals, in all or with the contest, where the files state them."""
        return sum(pool.cards or 0 for pool in self.pools if contest is None or contest in pool.votes)

    def drawable(self, contest: str) -> int:
        """The contest's cards, with each vote standing for one where totals come with no number of cards."""
        unstated = (sum(pool.votes.get(contest, ())) for pool in self.pools if pool.cards is None)
        return self.holders[contest] + self.pooled_cards(contest) + sum(unstated)

    def dispute(self, count: "Count") -> str:
        """A sentence, if the files cannot settle the count, or name another winner than it gives."""
        votes = count.outcome.votes
        outright = isinstance(count.rule, InstantRunoff) and 2 * max(votes, default=0) > sum(votes)
        if not (count.rule.additive or self.holders[count.contest.name] or outright):
            return f"Totals alone do not tell who wins by the {count.rule.name} rule, which needs each card's marks."
        declared = self.declared.get(count.contest.name)
        if (
            not isinstance(count.rule, InstantRunoff)
            or not count.winners
            or declared in (None, *count.winners)
        ):
            return ""
        return f"The file names {declared} as the winner, but counting its ballots gives {count.winners[0]}."

    def recorded(self, contest: str) -> Piles:
        return Piles.joined(self._recorded[contest])

    def summed(self, contest: str) -> Piles:
        return Piles.joined(self._summed[contest])

    def piles(self, contest: str) -> Piles:
        return Piles.joined([p for p in (*self._recorded[contest], *self._summed[contest]) if len(p.counts)])


@dataclass(frozen=True)
class Count:
    contest: Contest
    rule: Rule
    ballots: Ballots
    outcome: Outcome

    @classmethod
    def of(cls, contest: Contest, rule: Rule, piles: Piles) -> "Count":
        ballots = rule.ballots(contest, piles)
        return cls(contest, rule, ballots, rule.count(contest, ballots))

    @property
    def votes(self) -> dict[str, int]:
        return dict(zip(self.contest.choices, self.outcome.votes, strict=True))

    @property
    def winners(self) -> list[str]:
        return [self.contest.choices[winner] for winner in self.outcome.winners]

    def doubt(self) -> str:
        """Why these winners may not be the real ones, even if every card was counted rightly."""
        case = self.contest, self.ballots, self.outcome
        why = self.rule.why_unproven(self.contest, self.ballots)
        with suppress(InputError):
            if self.outcome.obstacle or not why or self.rule.proves(*case, self.rule.assertions(*case)):
                return self.outcome.obstacle
        return why
