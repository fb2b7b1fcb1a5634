"""Styles and their targets, and the table of targets that a person edits."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from tallystick.election.contests import is_write_in
from tallystick.election.errors import Problems, refuse
from tallystick.election.text import fold, tidy
from tallystick.formats.sources import FilePath
from tallystick.formats.spreadsheets import write_csv
from tallystick.formats.tables import read_tables, whole_number
from tallystick.marks.images import Page, Refused, load
from tallystick.marks.pixels import Array

TARGETS_FILE = "targets.csv"
COLUMNS = (
    "layout",
    "template",
    "target",
    "contest",
    "option",
    "vote_for",
    "x",
    "y",
    "width",
    "height",
    "shape",
)
REQUIRED = ("layout", "template", "x", "y", "width", "height")
SHAPES = ("oval", "box", "arrow")


class Target(msgspec.Struct, frozen=True):
    """The centre and size are in the template's pixels. A broken arrow's target is its gap."""

    id: str
    contest: str
    option: str
    vote_for: int
    x: float
    y: float
    width: float
    height: float
    shape: str = "oval"

    @property
    def is_write_in(self) -> bool:
        return _is_write_in(self.option)


class Style(msgspec.Struct, frozen=True):
    """One side of one kind of card. `template` is the path of a picture of it, unmarked."""

    name: str
    template: str
    targets: tuple[Target, ...]

    def blank(self) -> Array:
        try:
            return load(Page(self.template, self.template), reduce=False)
        except Refused as why:
            raise refuse(
                f"The template is {why}.", "Give a picture of the blank page.", self.template
            ) from None


class Layout(NamedTuple):
    """`fingerprint` covers what reading depends on, so that renaming a choice costs no second reading."""

    styles: tuple[Style, ...]
    fingerprint: str


def read_layout(path: FilePath) -> Layout:
    """A folder made by `scan layout`, or a table of targets. Templates are named relative to the table."""
    file = Path(path) / TARGETS_FILE if Path(path).is_dir() else Path(path)
    wanted = f"the columns {', '.join(REQUIRED)}"
    table = read_tables(file, lambda cells: set(REQUIRED) <= set(map(_column, cells)), wanted)[0]
    problems = Problems()
    templates: dict[str, str] = {}
    targets: dict[str, dict[str, Target]] = {}
    spellings: dict[tuple[str, ...], str] = {}
    for row in table.rows:
        cells = dict(zip(map(_column, table.header), row.cells, strict=True))
        with problems.gathering(table.file, row.number):
            name, template = cells["layout"], _template(file.parent, cells["template"])
            if templates.setdefault(name, template) != template:
                raise refuse(f"Layout {name!r} has two templates.", "Give each template its own layout name.")
            known = targets.setdefault(name, {})
            if any(cells[column] for column in ("x", "y", "width", "height")):
                target = _spelt_as_before(_target(cells, len(known)), spellings)
                if known.setdefault(target.id, target) is not target:
                    raise refuse(
                        f"Target {target.id} of {name!r} is listed twice.", "Number the targets apart."
                    )
    _check_vote_limits(targets, problems, table.file)
    problems.raise_any()
    if not any(targets.values()):
        raise refuse("There are no targets in it.", "Run `tallystick scan layout` first.", table.file)
    styles = tuple(Style(name, templates[name], tuple(targets[name].values())) for name in templates)
    return Layout(styles, _fingerprint(styles))


def write_targets(path: Path, styles: Sequence[Style]) -> None:
    """A style with no targets, such as a page of instructions, has one row with no position."""
    rows = [
        (style.name, Path(style.template).relative_to(path.parent).as_posix(), *cells)
        for style in styles
        for cells in [msgspec.structs.astuple(target) for target in style.targets] or [("",) * 9]
    ]
    write_csv(path, COLUMNS, rows)


@cache
def _is_write_in(option: str) -> bool:
    return is_write_in(option) or re.match(r"write[-_ ]?in(?![a-z])", option, re.IGNORECASE) is not None


def _column(heading: str) -> str:
    """`Vote For` and `voteFor` are `vote_for`."""
    return re.sub(r"^vote\W?for$", "vote_for", fold(heading))


def _template(folder: Path, name: str) -> str:
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise refuse(f"The template {name!r} is not there.", "Name it relative to the table's own folder.")
    return str(path.resolve())


def _target(cells: dict[str, str], position: int) -> Target:
    x, y, width, height = (_pixels(cells[column], column) for column in ("x", "y", "width", "height"))
    if min(width, height) < 6:
        raise refuse("The target is under 6 pixels across.", "Give its size in the template's pixels.")
    shape = cells.get("shape", "").lower() or "oval"
    if shape not in SHAPES:
        raise refuse(f"The shape is {shape!r}.", f"Give one of {', '.join(SHAPES)}.")
    number = cells.get("target") or str(position)
    contest = tidy(cells.get("contest", "")) or f"{cells['layout']} contest"
    vote_for = whole_number(cells.get("vote_for") or "1", "vote_for")
    if vote_for < 1:
        raise refuse("The vote_for is 0.", "Give the number of choices that a voter may mark.")
    return Target(
        number,
        contest,
        tidy(cells.get("option", "")) or f"Choice {number}",
        vote_for,
        x,
        y,
        width,
        height,
        shape,
    )


def _spelt_as_before(target: Target, spellings: dict[tuple[str, ...], str]) -> Target:
    """`MAYOR` on one style is `Mayor` on another, as it is to whatever reads the records."""
    contest = spellings.setdefault((fold(target.contest),), target.contest)
    option = spellings.setdefault((contest, fold(target.option)), target.option)
    return msgspec.structs.replace(target, contest=contest, option=option)


def _pixels(cell: str, column: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e5:
        raise refuse(f"The {column} is {cell!r}.", "Give a number of pixels.")
    return value


def _check_vote_limits(targets: dict[str, dict[str, Target]], problems: Problems, file: str) -> None:
    limits: dict[tuple[str, str], int] = {}
    for name, target in ((name, target) for name, style in targets.items() for target in style.values()):
        if limits.setdefault((name, target.contest), target.vote_for) != target.vote_for:
            problems.add(
                f"Contest {target.contest!r} of {name!r} has more than one vote_for.",
                "Give the same number on all its rows, or name the contests apart.",
                file,
            )


def _fingerprint(styles: Sequence[Style]) -> str:
    blanks = [hashlib.sha256(Path(style.template).read_bytes()).digest() for style in styles]
    copies, digest = Counter(blanks), hashlib.sha256()
    for style, blank in zip(styles, blanks, strict=True):
        places = [(t.x, t.y, t.width, t.height, t.shape) for t in style.targets]
        # Whether two styles with one blank can be read depends on their names.
        digest.update(
            msgspec.json.encode([style.name, blank, style.targets if copies[blank] > 1 else places])
        )
    return digest.hexdigest()
