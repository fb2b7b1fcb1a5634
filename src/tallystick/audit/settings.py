"""The audit's settings, as the TOML file that an official reads and edits before committing."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from tallystick.audit.methods import AUTOMATIC, Method
from tallystick.election.contests import Contest
from tallystick.election.errors import refuse
from tallystick.election.text import fold, fraction
from tallystick.formats.options import ReaderSettings
from tallystick.formats.sources import unpacked
from tallystick.record.terms import Planning, Whole
from tallystick.rules import rule_for
from tallystick.rules.party_lists import PartyList

_PREAMBLE = """\
# The settings of this audit. Edit them freely until `tallystick audit commit`; later edits have no effect.
#
#   design                  comparison, polling, batch, pooled, hybrid or stratified; `design_options` tunes it
#   risk_limit              the largest chance of confirming a wrong outcome
#   test                    the statistical test, if not the design's own; `test_options` tunes it
#   anonymity               a card's votes are published only if this many cards share its batch and style
#   manifest_from_records   true if the manifest was made from the records and not by counting the paper
#   local_contests          true to sample a contest only in the counties whose records list it
#   [planning]              the error rates expected, which set round sizes and never affect the risk
#   [reader]                what the files do not say: contests, votes_allowed, blank_headers,
#                           separate_columns, cumulative, skip
#
# In the braces after each contest:
#   target         whether the audit goes on until this contest is confirmed or counted by hand
#   rule, seats    how its winners are found; `options = { threshold = "2/3" }` sets a supermajority
#   winners        who was reported to win an instant runoff that has no records
#   risk_limit     a limit of its own
#   uncounted      cards that may hold it and are still to be counted; each is taken as the worst case
#   cards_at_most  an upper bound on the cards that hold it, from voter rolls and NOT from the records.
#                  With a bound, only the cards that hold the contest are sampled.

"""


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class ContestSettings(_Section, frozen=True, omit_defaults=True, kw_only=True):
    """None stands for what `every_contest` says, or else what the records imply."""

    target: bool | None = None
    rule: str | None = None
    seats: Annotated[int, msgspec.Meta(ge=1)] | None = None
    options: dict[str, Any] = {}
    risk_limit: float | str | None = None
    winners: list[str] = []
    uncounted: Whole = 0
    cards_at_most: Whole | None = None


class CountyFiles(_Section, frozen=True, kw_only=True):
    """Paths relative to the settings file. Only `audit new --config` reads them."""

    records: list[str] = []
    manifest: list[str] = []


class Settings(_Section, frozen=True, kw_only=True, dict=True):
    title: str = ""
    design: str = AUTOMATIC
    risk_limit: float | str = 0.05
    test: str = ""
    test_options: dict[str, Any] = {}
    design_options: dict[str, Any] = {}
    anonymity: Annotated[int, msgspec.Meta(ge=1)] = 10
    manifest_from_records: bool = False
    local_contests: bool = False
    planning: Planning = msgspec.field(default_factory=Planning)
    reader: ReaderSettings = msgspec.field(default_factory=ReaderSettings)
    every_contest: ContestSettings = msgspec.field(default_factory=ContestSettings)
    contests: dict[str, ContestSettings] = {}
    counties: dict[str, CountyFiles] = {}

    def check(self) -> None:
        if self.design != AUTOMATIC:
            self.method()
        risk_limit(self.risk_limit)

    def overriding(self, names: Sequence[str], **given: Any) -> "Settings":
        """With these fields changed in the named contests, or in all if none is named."""
        if given.get("seats", 1) < 1:
            raise refuse(f"A contest cannot have {given['seats']} seats.", "Give 1 or more.")
        spelt = {fold(name): name for name in self.contests}
        keys = [spelt.get(fold(name), name) for name in names] or list(self.contests)
        changed = {key: replace(self.contests.get(key, ContestSettings()), **given) for key in keys if given}
        every = self.every_contest if names else replace(self.every_contest, **given)
        return replace(self, every_contest=every, contests=self.contests | changed)

    @cached_property
    def _folded(self) -> dict[str, ContestSettings]:
        return {fold(name): own for name, own in reversed(self.contests.items())}

    def of(self, contest: str) -> ContestSettings:
        return self.completed(self._folded.get(fold(contest)))

    def completed(self, own: ContestSettings | None) -> ContestSettings:
        """A contest's own settings, with the rest from `every_contest`."""
        return replace(self.every_contest, **msgspec.to_builtins(own or {}))

    def with_limit(self, contest: Contest) -> Contest:
        """Totals state no vote limit, so it follows from the rule: most give a voter one vote a seat."""
        own = self.of(contest.name)
        rule = rule_for(contest, own.rule, own.seats, own.options)
        if rule.name == "approval":
            contest, implied = replace(contest, seats=rule.seats), len(contest.choices)
        elif isinstance(rule, PartyList):
            implied = contest.votes_allowed
        else:
            implied = own.seats or contest.votes_allowed
        return replace(contest, votes_allowed=self.reader.limit(contest.name) or implied)

    def method(self) -> Method:
        return Method.of(self.design, self.design_options, self.test, self.test_options, self.planning.chance)

    def toml(self) -> str:
        """Each contest takes one line, so that a state's hundreds can be read and searched."""
        fields = {key: value for key, value in msgspec.to_builtins(self).items() if value not in ({}, "")}
        contests = (f"{_inline(name)} = {_inline(own)}\n" for name, own in fields.pop("contests", {}).items())
        listed = "".join(contests)
        return _PREAMBLE + msgspec.toml.encode(fields).decode() + f"\n[contests]\n{listed}" * bool(listed)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{key if re.fullmatch('[a-z_]+', key) else _inline(key)} = {_inline(v)}"
            for key, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return msgspec.toml.encode({"value": value}).decode().removeprefix("value = ").rstrip("\n")


def risk_limit(value: float | str) -> float:
    limit = fraction(value, "risk limit")
    if not 0 < limit < 1:
        raise refuse(f"The risk limit {value} is not between 0 and 1.", "Write five percent as 0.05 or 5%.")
    return float(limit)


def read_settings(path: Path) -> Settings:
    with unpacked(path) as members:
        if len(members) != 1:
            raise refuse("This is not one settings file.", "Name the TOML file itself.", str(path))
        with members[0].text() as file:
            text = file.read()
    try:
        return msgspec.toml.decode(text, type=Settings)
    except msgspec.DecodeError as error:
        raise refuse(f"The settings cannot be read: {error}.", "Correct that line.", str(path)) from None
