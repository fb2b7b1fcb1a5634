"""From the ink on a card's targets to readings, by a rule set and the voter's own way of marking."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallystick.marks.damage import OUTLINE_MISSING, PAPER_MISSING, RULED_THROUGH, STREAK, WIDE_STREAK
from tallystick.marks.inspecting import Finding
from tallystick.marks.kinds import ACCIDENTAL, DAMAGED, KINDS, PURPOSEFUL
from tallystick.marks.layouts import Target
from tallystick.marks.pixels import Array
from tallystick.marks.rulesets import RuleSet

MARK, BLANK, REVIEW = "mark", "blank", "review"
SURE_MARK = 0.9
SURE_BLANK = 0.9
HABITUAL_MARK = 0.5
"""The chance of a counted type that is enough when the voter's other marks are of that type."""
LOOSE_MARK = 0.7
"""The chance that is enough when the voter marks in all sorts of ways."""
NOTED_DAMAGE, MOST_DAMAGE = 0.02, 0.3
"""Odds of damage, against the counted types weighted by the voter's habit, for a note and for review."""
MAYBE_DAMAGE = "there is a slight chance that this is damage"
WRITING = "there is writing beside the empty target"
_NAMES = list(KINDS)
_FILLED, _SLASH = map(_NAMES.index, ("filled", "slash"))
_ACCIDENTS = [_NAMES.index(kind) for kind in ACCIDENTAL]
_STROKES = ("check", "cross", "slash")
_FILLS = ("filled", "overfilled", "scribble")
_OBSTACLES = {PAPER_MISSING: "torn", OUTLINE_MISSING: "torn", RULED_THROUGH: "struck", WIDE_STREAK: "crease"}


class Decision(NamedTuple):
    """`confidence` is the model's probability for the reading; `chance` is that for the type."""

    reading: str
    kind: str = "empty"
    confidence: float = 1.0
    chance: float = 1.0
    note: str = ""


_EMPTY = Decision(BLANK)


def decide(targets: Sequence[Target], findings: Sequence[Finding], rules: RuleSet) -> list[Decision]:
    """The targets are all those of one card."""
    treatments = np.array([REVIEW if kind in DAMAGED else rules.types.get(kind, BLANK) for kind in KINDS])
    inked = {i: np.array(f.chances) for i, f in enumerate(findings) if f.chances and not f.obstacle}
    inked = {i: chances for i, chances in inked.items() if chances.argmax()}
    voted = {targets[i].contest for i, chances in inked.items() if _NAMES[chances.argmax()] in PURPOSEFUL}
    decisions = []
    for i, (target, finding) in enumerate(zip(targets, findings, strict=True)):
        others = [chances for j, chances in inked.items() if j != i] if finding.chances else []
        decision = _alone(finding, others, treatments)
        if decision.reading == BLANK and finding.writing and target.is_write_in:
            decision = decision._replace(reading=rules.unmarked_write_in, note=WRITING)
        elif decision.kind == "empty" and finding.writing and target.contest not in voted:
            decision = Decision(REVIEW, "stray", 0.0, 1.0, "the name is circled or written over")
        decisions.append(decision._replace(note=STREAK) if finding.streak and not decision.note else decision)
    return _against_habit(targets, findings, _without_tails(targets, findings, decisions))


def _alone(finding: Finding, others: list[Array], treatments: Array) -> Decision:
    if finding.obstacle:
        return Decision(REVIEW, _OBSTACLES.get(finding.obstacle, "smudge"), 0.0, 1.0, finding.obstacle)
    if not finding.chances:
        return _EMPTY
    chances = np.array(finding.chances)
    habit = np.mean(others, axis=0) if others else np.zeros(len(KINDS))
    counts = (treatments == MARK) | ((treatments == "consistent") & (habit > 0.7))
    ignored = treatments == BLANK
    as_mark, as_blank = float(chances[counts].sum()), float(chances[ignored].sum())
    # A voter tends to keep to one type, which settles close calls between types that count.
    leaning = chances * counts * (0.25 + habit)
    best = int(leaning.argmax())
    # Damage is the likelier if the ink is not in the voter's usual manner.
    damage = chances[_ACCIDENTS].sum() / max(leaning.sum(), 1e-9)
    is_sound = damage < MOST_DAMAGE
    # One line is also what a crease or a slit leaves, so it takes more of them on the card to make it a mark.
    if best == _SLASH and as_mark > 0.5 and habit[_SLASH] < 0.12:
        return Decision(
            REVIEW, "slash", 1 - as_mark, float(chances[best]), "one line, unlike the other marks"
        )
    if is_sound and as_mark >= SURE_MARK:
        note = MAYBE_DAMAGE * bool(damage > NOTED_DAMAGE)
        return Decision(MARK, _NAMES[best], as_mark, as_mark * float(leaning[best] / leaning.sum()), note)
    if is_sound and _is_habitual(best, as_mark, [each for each in others if each[counts].sum() >= SURE_MARK]):
        return Decision(MARK, _NAMES[best], as_mark, float(chances[best]), "like the voter's other marks")
    if as_blank >= SURE_BLANK:
        best = int((chances * ignored).argmax())
        return Decision(BLANK, _NAMES[best], as_blank, float(chances[best]))
    best = int(chances[1:].argmax()) + 1
    note = (
        "the type is uncertain" if counts[best] or ignored[best] else "the rules leave this type to a person"
    )
    return Decision(REVIEW, _NAMES[best], max(1 - as_mark - as_blank, 0), float(chances[best]), note)


def _is_habitual(kind: int, as_mark: float, sure: list[Array]) -> bool:
    """Whether the voter's sure marks vouch for this one. Plain fills vouch for nothing that is in doubt."""
    if len(sure) < 2:
        return False
    habit = np.mean(sure, axis=0)
    return bool(habit[_FILLED] < 0.5 and as_mark >= (HABITUAL_MARK if habit[kind] > 0.5 else LOOSE_MARK))


def _without_tails(
    targets: Sequence[Target], findings: Sequence[Finding], decisions: list[Decision]
) -> list[Decision]:
    """A long stroke on one target may brush the next, which is then still blank."""
    strokes = [t for t, d in zip(targets, decisions, strict=True) if d.reading == MARK and d.kind in _STROKES]
    for i, (target, finding, decision) in enumerate(zip(targets, findings, decisions, strict=True)):
        if (
            decision[:2] == (REVIEW, "stray")
            and finding.covered < 0.05
            and not finding.writing
            and any(
                t.contest == target.contest
                and abs(t.x - target.x) < t.width
                and abs(t.y - target.y) < 3 * t.height
                for t in strokes
            )
        ):
            decisions[i] = decision._replace(reading=BLANK, note="the tail of the next target's mark")
    return decisions


def _against_habit(
    targets: Sequence[Target], findings: Sequence[Finding], decisions: list[Decision]
) -> list[Decision]:
    """Where a voter fills targets firmly, a slight mark may be a hesitation, an erasure or a correction."""
    fills = [f for f, d in zip(findings, decisions, strict=True) if d.reading == MARK and d.kind in _FILLS]
    if not fills:
        return decisions
    votes = Counter(t.contest for t, d in zip(targets, decisions, strict=True) if d.reading == MARK)
    usual_cover, usual_darkness = np.median([(f.covered, f.darkness) for f in fills], axis=0)
    settled = len(fills) >= max(2, 0.7 * votes.total())
    for i, (target, finding, decision) in enumerate(zip(targets, findings, decisions, strict=True)):
        if decision.reading != MARK or not finding.chances:
            continue
        overvote = votes[target.contest] > target.vote_for
        faint = finding.darkness < (0.55 if overvote else 0.4) * usual_darkness
        slight = finding.covered < 0.15 * usual_cover or (overvote and decision.kind in ("cross", "slash"))
        if faint or (settled and slight):
            decisions[i] = decision._replace(reading=REVIEW, note="unlike the voter's other marks")
    return decisions
