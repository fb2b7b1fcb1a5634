"""From readings to risks. Only public evidence is used, so anyone can repeat it and no risk reveals a vote."""

from tallystick.audit.samples.batch_sample import BatchSample
from tallystick.audit.samples.card_sample import Sampled, unread
from tallystick.audit.samples.strata_sample import StrataSample
from tallystick.audit.samples.trials import Sample
from tallystick.audit.state import State
from tallystick.election.arrays import Floats
from tallystick.election.display import percent
from tallystick.record.events import Finding

__all__ = ["Sampled", "measure", "risk_history", "sample_of", "unread"]


def sample_of(state: State, contest: int) -> Sample:
    if state.terms.contests[contest].strata:
        return StrataSample(state, contest)
    return (BatchSample if state.evidence.design.by_batch else Sampled)(state, contest)


def risk_history(state: State, contest: int) -> Floats:
    """The contest's risk after each draw."""
    return sample_of(state, contest).risks()


def measure(state: State) -> list[Finding]:
    return [_finding(state, contest) for contest in range(len(state.terms.contests))]


def _finding(state: State, contest: int) -> Finding:
    sampled, terms = sample_of(state, contest), state.terms.contests[contest]
    first, draws = state.evidence.first_finding(contest), len(sampled.cards)
    risk = float(sampled.risks()[-1]) if draws and terms.is_tested else first.risk
    if contest in state.escalated:
        return Finding("hand_count", risk if terms.secured is None else 1.0, draws, state.escalated[contest])
    if not terms.is_tested:
        return Finding(first.state, risk, draws, first.reason)
    if sampled.bound_is_refuted():
        reason = "It was found on more cards than its bound allows."
        return Finding("hand_count" if terms.targeted else "open", 1.0, draws, reason)
    if terms.secured is not None:
        # The risk measured is that of some winners only, so the contest's own stays at 1.
        if risk <= terms.risk_limit:
            named = ", ".join(terms.contest.choices[winner] for winner in terms.secured)
            reason = f"The sample confirms only {named}, at a risk of {percent(risk)}. No sample can confirm the rest."
            return Finding("hand_count" if terms.targeted else "open", 1.0, draws, reason)
        risk = 1.0
    if risk <= terms.risk_limit:
        return Finding("confirmed", risk, draws)
    if terms.targeted and sampled.is_exhausted():
        which = "card" if draws >= state.evidence.population(terms.frame) else "card whose votes may be shown"
        return Finding("hand_count", risk, draws, f"Every {which} was sampled without confirming it.")
    return Finding("open", risk, draws)
