"""Checks 7 to 10: the sample, its readings, the risks and the decisions."""

import math
from collections.abc import Iterator

from tallystick.audit.entering.notation import check_marks
from tallystick.audit.entering.tallies import check_hand_count, check_tally
from tallystick.audit.samples.batch_sample import uncounted
from tallystick.audit.samples.measuring import measure, unread
from tallystick.audit.samples.selection import selector_for
from tallystick.audit.samples.strata_sample import TOLERANCE
from tallystick.audit.state import State
from tallystick.election.text import plural
from tallystick.record.events import Closed, Counted, Finding, Read, Tallied
from tallystick.record.terms import POOLED
from tallystick.verify.own.replay import Failed, NotChecked, Replay, require


def sample(replay: Replay) -> str:
    state = replay.state
    if not state.seed:
        raise NotChecked("The audit has no seed yet.")
    selector = selector_for(state.evidence, state.seed)
    selector.reach({frame: len(cards) for frame, cards in state.draws.items()})
    for frame, cards in state.draws.items():
        require(
            selector.first(frame, len(cards)) == cards,
            f"The cards of frame {frame} are not those the seed gives.",
        )
    return f"The seed {state.seed} gives the {plural(len(state.drawn_in), state.evidence.design.unit)} drawn."


def readings(replay: Replay) -> str:
    state = replay.state
    cards = list(state.readings)
    kinds = dict(zip(cards, state.evidence.kinds(cards).tolist(), strict=True))
    for event in (entry.event for entry in state.entries if isinstance(entry.event, Read)):
        card = state.evidence.place(event.card).id
        require(event.found or not event.contests, f"Card {card} was not found, yet has marks.")
        for contest, seen in event.contests.items():
            secret = state.evidence.is_secret(event.card, kinds[event.card], contest)
            if kinds[event.card] == POOLED:
                fits = isinstance(seen, str) or (seen is not None and not secret)
            else:
                fits = seen is None or isinstance(seen, str) == secret
            require(fits, f"Card {card} is wrongly sealed.")
            if isinstance(seen, tuple):
                check_marks(state.terms.contests[contest].contest, seen)
    for tally in (entry.event for entry in state.entries if isinstance(entry.event, Tallied)):
        check_tally(state, tally)
    replay.measured = list(_measured(replay))
    again = sum(len(history) - 1 for history in state.history.values() if history)
    unit = state.evidence.design.unit
    return f"No round closed with a {unit} unread. {plural(again, 'reading')} replaced an earlier one."


def risks(replay: Replay) -> str:
    for closed, findings in replay.measured:
        for terms, stated, own in zip(replay.state.terms.contests, closed.findings, findings, strict=True):
            same = stated.draws == own.draws and math.isclose(
                stated.risk, own.risk, rel_tol=10 * TOLERANCE if terms.strata else 1e-9, abs_tol=1e-300
            )
            require(
                same,
                f"Round {closed.round} gives {terms.contest.name} a risk of {stated.risk:.4g} in {stated.draws:,} "
                f"draws. The readings give {own.risk:.4g} in {own.draws:,}.",
            )
    return f"The readings give the stated risks in {plural(replay.state.round - replay.state.round_open, 'round')}."


def decisions(replay: Replay) -> str:
    state = replay.state
    for closed, findings in replay.measured:
        for terms, stated, own in zip(state.terms.contests, closed.findings, findings, strict=True):
            fault = (
                f"Round {closed.round} calls {terms.contest.name} {stated.state}, where it is {own.state}."
            )
            require(stated.state == own.state, fault)
    for event in (entry.event for entry in state.entries if isinstance(entry.event, Counted)):
        check_hand_count(state, event)
    left = dict.fromkeys([*state.open_targets(), *(contest for contest, _ in state.counts_due())])
    if left:
        names = ", ".join(state.terms.contests[i].contest.name for i in list(left)[:5]) + ", ..." * (
            len(left) > 5
        )
        raise NotChecked(f"The decisions so far are right, but the audit is not finished: {names}.")
    return "Every targeted contest met its risk limit or was counted by hand."


def _measured(replay: Replay) -> Iterator[tuple[Closed, list[Finding]]]:
    """Each close, which must have had all its readings, and what those readings give."""
    state = State(replay.bundle.blobs)
    state.evidence = replay.state.evidence
    for entry in replay.state.entries:
        if isinstance(closed := entry.event, Closed):
            if state.round_open and (missing := [*unread(state), *uncounted(state)]):
                name = f"{state.evidence.design.unit} {state.evidence.id_of(missing[0])}"
                raise Failed(f"Round {closed.round} closed without {name}.")
            yield closed, measure(state)
        state.apply(entry.stored)
