"""Where an audit stands, from the log alone."""

from typing import Literal

import msgspec

from tallystick.audit.samples.batch_sample import uncounted
from tallystick.audit.samples.measuring import unread
from tallystick.audit.state import State
from tallystick.counting import Count
from tallystick.election.display import Block, Result, Table, named_winners, percent
from tallystick.election.marks import Piles
from tallystick.election.text import plural
from tallystick.record.events import ContestState

Stage = Literal["new", "committed", "ready", "reading", "counting", "finished"]
LEAST_COUNTED = 0.98


class ContestStatus(msgspec.Struct, frozen=True):
    """Once a hand count is `counted`, `winners` and `votes` are its result, in place of the reported one.

    It is `short` if it found clearly fewer votes than were reported, as when a box was left out.
    """

    name: str
    state: ContestState
    risk: float
    draws: int
    targeted: bool
    risk_limit: float
    reported_winners: list[str]
    winners: list[str]
    votes: dict[str, int]
    counted: bool = False
    reason: str = ""
    short: bool = False

    @property
    def overturned(self) -> bool:
        return sorted(self.winners) != sorted(self.reported_winners)

    @property
    def verdict(self) -> str:
        if self.counted:
            return "hand count: result changed" if self.overturned else "hand count: result stands"
        if self.state == "open":
            return "not yet confirmed" if self.targeted else "not confirmed (not a target)"
        return "confirmed" if self.state == "confirmed" else "hand count due"


class Status(Result, frozen=True):
    stage: Stage
    head: str
    contests: list[ContestStatus]
    commitment: str | None = None
    seed: str | None = None
    round: int = 0
    cards_read: int = 0
    cards_unread: int = 0
    rehearsal: bool = False
    design: str = ""
    batches_counted: int = 0
    batches_uncounted: int = 0

    def blocks(self) -> list[Block]:
        words = {
            "new": "The audit is not committed yet.",
            "committed": "The audit is committed, and waits for the seed.",
            "ready": f"Round {self.round + 1} can be drawn.",
            "reading": f"Round {self.round} is open, with {plural(self.cards_unread, 'card')} still to read.",
            "counting": "Sampling is over, and hand counts are due.",
            "finished": f"The audit is finished, after reading {plural(self.cards_read, 'sampled card')}.",
        }
        if self.batches_uncounted:
            left = plural(self.batches_uncounted, "batch")
            words["reading"] = f"Round {self.round} is open, with {left} still to count."
        if self.batches_counted:
            work = f"{plural(self.cards_read, 'card')} in {plural(self.batches_counted, 'sampled batch')}"
            words["finished"] = f"The audit is finished, after counting {work}."
        # A hand count settles a contest whatever the sample showed.
        rows = [(c.name, c.verdict, "-" if c.counted else percent(c.risk), c.draws) for c in self.contests]
        blocks: list[Block] = [Table(("Contest", "State", "Risk", "Draws"), rows)] if rows else []
        blocks += [
            f"{c.name}: the hand count elects {named_winners(c.winners) or 'no one'}. {c.reason}"
            for c in self.contests
            if c.counted and (c.overturned or c.short)
        ]
        blocks += [
            f"{c.name}: {c.reason}" for c in self.contests if c.state == "hand_count" and not c.counted
        ]
        blocks += ["This is a rehearsal, and no evidence about the election."] * self.rehearsal
        return [*blocks, words[self.stage], f"Head hash: {self.head}"]


def status(state: State) -> Status:
    if state.commitment is None:
        return Status("new", state.head, [])
    stage: Stage = "counting" if state.counts_due() else "finished"
    if not state.seed or state.round_open or state.open_targets():
        stage = "committed" if not state.seed else "reading" if state.round_open else "ready"
    contests = [_contest(state, i) for i in range(len(state.terms.contests))]
    batches = [state.evidence.pool_of(first) for first in uncounted(state)] if state.round_open else []
    left = len(unread(state)) + sum(pool.cards for pool in batches) if state.round_open else 0
    counted = sum(tally.cards for first, tally in state.tallies.items() if first == tally.batches[0])
    seed = state.seed or None
    return Status(
        stage,
        state.head,
        contests,
        state.commitment.hash,
        seed,
        state.round,
        len(state.readings) + counted,
        left,
        state.rehearsal,
        state.terms.design,
        len(state.tallies),
        len(batches),
    )


def _contest(state: State, number: int) -> ContestStatus:
    terms, finding, counts = state.terms.contests[number], state.finding(number), state.hand_counts[number]
    choices = terms.contest.choices
    reported = winners = [choices[winner] for winner in terms.winners]
    votes, reason, short = dict(zip(choices, terms.votes, strict=True)), finding.reason, False
    if counted := finding.state == "hand_count" and counts.keys() >= set(state.counting_counties(number)):
        piles = Piles.of(pile for county in counts.values() for pile in county)
        count = Count.of(terms.contest, state.evidence.rule(number), piles)
        winners, votes, reason = count.winners, count.votes, count.doubt() or reason
        if short := sum(votes.values()) < LEAST_COUNTED * sum(terms.votes):
            found = plural(sum(votes.values()), "vote")
            reason += (
                f" The count has {found} where {sum(terms.votes):,} were reported: check that it is whole."
            )
    return ContestStatus(
        terms.contest.name,
        finding.state,
        finding.risk,
        finding.draws,
        terms.targeted,
        terms.risk_limit,
        reported,
        winners,
        votes,
        counted,
        reason,
        short,
    )
