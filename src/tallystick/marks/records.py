"""Cast vote records from readings. A target still under review counts as no vote."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from tallystick.election.contests import Contest
from tallystick.election.marks import Marking
from tallystick.election.text import fold
from tallystick.formats.spreadsheets import guarded
from tallystick.formats.writing import Cells, write_plain_rows
from tallystick.marks.layouts import Style, Target

Key = tuple[str, int]
"""A contest's name and vote limit."""


def contests_of(styles: Sequence[Style]) -> dict[Key, Contest]:
    """Contests of one name are one contest, unless their vote limits differ."""
    targets: dict[Key, dict[str, Target]] = {}
    for target in (target for style in styles for target in style.targets):
        targets.setdefault((target.contest, target.vote_for), {}).setdefault(target.option, target)
    copies = Counter(fold(name) for name, _ in targets)
    return {
        (name, most): Contest(
            name if copies[fold(name)] == 1 else f"{name} (vote for {most})",
            tuple(options),
            most,
            write_ins=tuple(i for i, target in enumerate(options.values()) if target.is_write_in),
        )
        for (name, most), options in targets.items()
    }


def marking_of(contest: Contest, marked: Iterable[Target]) -> Marking:
    """A candidate with two targets, one for each party, gets one vote. Each write-in line is a vote of its own."""
    votes = Counter(contest.choices.index(target.option) for target in marked)
    return tuple(
        sorted((choice, count if choice in contest.write_ins else 1) for choice, count in votes.items())
    )


def short_name(card: str) -> str:
    """A card's name without its folder or the ending of a picture."""
    return re.sub(r"\.(jpe?g|png|tiff?|pdf)(?=#|$)", "", card.rpartition("/")[2], flags=re.IGNORECASE)


class _Waiting(NamedTuple):
    """A card on the spool. `markings` go by the contest's place in the layout."""

    name: str
    style: int
    markings: dict[int, Marking]


class Records:
    """Cards wait on a `spool`, since the file's heading depends on all of them.

    A card's batch is its folder, and its imprinted id is its file's name.
    """

    def __init__(self, styles: Sequence[Style], spool: IO[bytes]) -> None:
        contests = contests_of(styles)
        self.contests = list(contests.values())
        self.places = {key: place for place, key in enumerate(contests)}
        self.marks_seen: dict[int, set[tuple[int, int]]] = {}
        self.styles: dict[tuple[str, ...], int] = {}
        self.spool, self.count = spool, 0

    def add(self, name: str, styles: Iterable[str], targets: Iterable[tuple[Target, bool]]) -> None:
        """One card: the styles of its sides, and whether each target is marked."""
        marked: dict[int, list[Target]] = {}
        for target, is_marked in targets:
            marked.setdefault(self.places[target.contest, target.vote_for], []).extend([target] * is_marked)
        markings = {place: marking_of(self.contests[place], own) for place, own in marked.items()}
        for place, marking in markings.items():
            self.marks_seen.setdefault(place, set()).update(marking)
        style = self.styles.setdefault(tuple(sorted(styles)), len(self.styles))
        self.spool.write(msgspec.json.encode(_Waiting(name, style, markings)) + b"\n")
        self.count += 1

    def write(self, path: Path, *, from_images: bool) -> None:
        plans = {
            place: Cells(self.contests[place], ((mark,) for mark in marks))
            for place, marks in sorted(self.marks_seen.items())
        }
        write_plain_rows(path, list(plans.values()), self.count, self._rows(plans), from_images=from_images)

    def _rows(self, plans: dict[int, Cells]) -> Iterator[list[object]]:
        self.spool.seek(0)
        for number, card in enumerate(map(msgspec.json.Decoder(_Waiting).decode, self.spool), 1):
            batch, imprint = guarded(card.name.rpartition("/")[0]), guarded(short_name(card.name))
            cells = (cell for place, plan in plans.items() for cell in plan.of(card.markings.get(place)))
            yield [number, "", batch, "", imprint, card.style, *cells]
