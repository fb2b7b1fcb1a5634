"""The steps before the seed: creating the folder, receiving files, and committing."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tallystick import __version__
from tallystick.audit.committing.drafting import check_method, draft
from tallystick.audit.folder import Folder
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.keeping import Given, keep
from tallystick.audit.intake.reconciling import take_survey
from tallystick.audit.intake.survey import Survey
from tallystick.audit.settings import Settings, read_settings
from tallystick.election.display import Block, Result, Table, named_winners
from tallystick.election.errors import Problems, refuse
from tallystick.election.text import plural
from tallystick.formats.replacing import replacing
from tallystick.record import FORMAT
from tallystick.record import events as e
from tallystick.record.log import Log


class CountySummary(msgspec.Struct, frozen=True):
    name: str
    batches: int
    cards: int
    records: list[str]


class ContestSummary(msgspec.Struct, frozen=True):
    name: str
    targeted: bool
    rule: str
    cards: int
    winners: list[str]
    obstacle: str


class Reconciled(Result, frozen=True):
    counties: list[CountySummary]
    contests: list[ContestSummary]
    notes: list[str]
    files: list[e.InputFile]
    design: str = ""

    def blocks(self) -> list[Block]:
        counties = [
            (c.name, c.batches, c.cards, ", ".join(Path(r).name for r in c.records)) for c in self.counties
        ]
        contests = [
            (
                c.name,
                "yes" if c.targeted else "no",
                c.rule,
                c.cards,
                c.obstacle or named_winners(c.winners) or "none",
            )
            for c in self.contests
        ]
        return [
            Table(("County", "Batches", "Cards", "Records"), counties),
            Table(("Contest", "Target", "Rule", "Cards", "Reported winners"), contests),
            *(f"Note: {note}" for note in self.notes),
            f"Design: {self.design}",
        ]


class Commitment(Result, frozen=True):
    commitment: str
    notes: list[str]

    def blocks(self) -> list[Block]:
        return [
            *(f"Note: {note}" for note in self.notes),
            "Publish this commitment before the dice are rolled:",
            self.commitment,
        ]


@contextmanager
def creating(path: Path, settings: Settings) -> Iterator[Folder]:
    """A new audit, built beside `path` and moved there only if the block succeeds."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise refuse("Something is already there.", "Name a new or empty folder for the audit.", str(path))
    settings.check()
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Folder(Path(tempfile.mkdtemp(dir=path.parent, prefix=f".{path.name}-")))
    try:
        Log.create(folder.log)
        write_settings(folder, settings)
        with folder.writing() as writer:
            writer.append(e.Created(FORMAT, f"tallystick {__version__}"))
        yield folder
        if path.exists():
            # The folder may be someone's working directory, so it stays. The log moves last.
            for part in sorted(folder.path.iterdir(), key=lambda part: part == folder.log):
                part.rename(path / part.name)
        else:
            folder.path.rename(path)
    finally:
        shutil.rmtree(folder.path, ignore_errors=True)


def write_settings(folder: Folder, settings: Settings) -> None:
    with replacing(folder.settings) as partial:
        partial.write_text(settings.toml(), encoding="utf-8")


def receive(folder: Folder, given: Sequence[Given], by: str = "") -> list[e.InputFile]:
    """Store files. They replace the earlier ones of the same role and county."""
    with folder.reading() as state:
        state.require_uncommitted()
    problems, files = Problems(), []
    for role, source, county in given:
        with problems.gathering():
            files.append(keep(folder.blobs, role, source, county))
    problems.raise_any()
    replaced = {(file.role, file.county) for file in files}
    with folder.writing(by) as writer:
        kept = [file for file in writer.state.files if (file.role, file.county) not in replaced]
        writer.append(e.Received(), e.Private(files=(*kept, *files)))
    return files


def survey(folder: Folder, targets: Sequence[str] = ()) -> tuple[Survey, Inputs]:
    with folder.reading() as state:
        inputs = Inputs.of(folder, state.files)
    found = take_survey(inputs, read_settings(folder.settings), targets)
    check_method(found)
    return found, inputs


def summary(found: Survey, inputs: Inputs) -> Reconciled:
    counties = [
        CountySummary(
            c.name, len(c.batches), c.cards, list(dict.fromkeys(file.name for file, _ in c.exports))
        )
        for c in found.counties
    ]
    cards = sum(county.cards for county in counties)
    contests = [
        ContestSummary(
            name,
            bool(found.settings.contests[name].target),
            count.rule.name,
            min(found.totals.drawable(name) or cards, cards) if count.ballots.counts.any() else 0,
            count.winners,
            count.outcome.obstacle,
        )
        for name, count in found.counts.items()
    ]
    return Reconciled(counties, contests, found.notes, list(inputs.files), found.settings.design)


def commit(folder: Folder, by: str = "") -> Commitment:
    with folder.reading() as state:
        state.require_uncommitted()
    found, inputs = survey(folder)
    terms, custody = draft(found, inputs, folder.blobs, secrets.token_hex(32))
    with folder.writing(by) as writer:
        if writer.state.files != inputs.files:
            raise refuse("A file was replaced while the audit was being committed.", "Commit again.")
        writer.append(e.Committed(folder.blobs.put_json(terms)), e.Private(custody=custody))
        head = writer.state.head
    stuck = [c for c in terms.contests if c.targeted and c.obstacle]
    notes = [f"{c.contest.name} needs a full hand count. {c.obstacle}" for c in stuck]
    notes += [
        f"In {c.contest.name} a sample can confirm only {', '.join(c.contest.choices[w] for w in c.secured)}. "
        "The other winners need a full hand count."
        for c in terms.contests
        if c.targeted and c.secured
    ]
    summary = f"{plural(terms.cards, 'card')} and {plural(len(terms.contests), 'contest')} are committed."
    return Commitment(head, [summary, *terms.notes[len(found.notes) :], *notes])
