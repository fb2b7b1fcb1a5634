"""Which types of mark count. States differ, so the rules are named, and can be written out and edited."""

from pathlib import Path
from typing import Literal

import msgspec

from tallystick.election.display import Block, Result, Table
from tallystick.election.errors import refuse
from tallystick.formats.sources import FilePath, Member
from tallystick.marks.kinds import DAMAGED, KINDS, PURPOSEFUL

Treatment = Literal["mark", "blank", "review", "consistent"]
"""`consistent` is a mark if the voter marked the whole card that way, and is otherwise for review."""


class RuleSet(Result, frozen=True, forbid_unknown_fields=True):
    """`unmarked_write_in` is the reading of an empty target with a name written beside it."""

    name: str
    types: dict[str, Treatment]
    unmarked_write_in: Literal["mark", "blank", "review"] = "blank"

    def blocks(self) -> list[Block]:
        rows = [(kind, KINDS[kind], treatment) for kind, treatment in self.types.items()]
        rows.append(("unmarked_write_in", "A name beside an empty target", self.unmarked_write_in))
        return [Table(("Type", "Meaning", "Reads as"), rows, f"Rule set: {self.name}")]


def _types(**changes: Treatment) -> dict[str, Treatment]:
    usual: dict[str, Treatment] = {
        kind: "mark" if kind in PURPOSEFUL else "review" for kind in KINDS if kind not in ("empty", *DAMAGED)
    }
    return usual | changes


NAMED = {
    rules.name: rules
    for rules in (
        RuleSet("standard", _types()),
        RuleSet("fills-only", _types(check="review", cross="review", slash="review", partial="review")),
        RuleSet("in-target", _types(stray="blank", dot="consistent")),
        RuleSet(
            "voter-intent",
            _types(
                check="consistent",
                cross="consistent",
                slash="consistent",
                stray="consistent",
                dot="consistent",
            ),
            "review",
        ),
    )
}


def rule_set(rules: FilePath | RuleSet = "standard", out: FilePath | None = None) -> RuleSet:
    """A named rule set, or one from a TOML file. With `out`, it is also written there for editing."""
    found = rules if isinstance(rules, RuleSet) else NAMED.get(str(rules)) or _read(Path(rules))
    if wrong := set(found.types) ^ set(_types()):
        remedy = f"List each of these once: {', '.join(_types())}."
        raise refuse(f"The rule set is wrong about {', '.join(sorted(wrong))}.", remedy, found.name)
    if out:
        if Path(out).exists():
            raise refuse("The file is already there.", "Give a new name.", str(out))
        Path(out).write_bytes(
            b'# Each type reads as "mark", "blank", "review" or "consistent".\n' + msgspec.toml.encode(found)
        )
    return found


def _read(path: Path) -> RuleSet:
    if not path.is_file():
        raise refuse(
            f"There is no rule set {str(path)!r}.", f"Give a TOML file, or one of {', '.join(NAMED)}."
        )
    try:
        with Member(str(path), lambda: path.open("rb")).text() as file:
            return msgspec.toml.decode(file.read(), type=RuleSet)
    except msgspec.DecodeError as error:
        raise refuse(f"{error}.", "Start from `tallystick scan rules --out FILE`.", str(path)) from None
