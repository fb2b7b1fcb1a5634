"""The counties that take part, and the files that each has handed in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tallystick.audit.fieldwork.notes import latest, note
from tallystick.audit.folder import Folder, Writer
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.keeping import Role, keep
from tallystick.audit.intake.reconciling import take_survey
from tallystick.audit.settings import read_settings
from tallystick.audit.state import State
from tallystick.election.errors import Problem, Problems, refuse
from tallystick.election.text import fold, natural, tidy
from tallystick.record.events import InputFile, Private, Received

MOST_COUNTIES = 5000
LONGEST_NAME = 200

Upload = tuple[str, Path]
"""The name that the sender gave a file, and where it is now."""


class _Expected(msgspec.Struct, frozen=True):
    names: list[str]


class Delivery(NamedTuple):
    """A file in use, with who handed it in, when, and the head hash that followed."""

    file: InputFile
    by: str
    at: str
    head: str


class Checked(msgspec.Struct, frozen=True):
    """What was found in one county's files, taken alone."""

    files: list[InputFile]
    problems: list[Problem]
    cards: int = 0
    batches: int = 0
    notes: list[str] = []


def county_names(state: State) -> list[str]:
    if state.commitment:
        return [county.name for county in state.terms.counties]
    expected = latest(state, "counties", "", _Expected) or _Expected([])
    names = [*expected.names, *(file.county for file in state.files if file.county)]
    return sorted({fold(name): name for name in names}.values(), key=natural)


def county_number(state: State, name: str) -> int:
    names = [county.name for county in state.terms.counties]
    if name in names:
        return names.index(name)
    if fold(name) in (folded := [fold(other) for other in names]):
        return folded.index(fold(name))
    raise refuse(f"{name} is not in this audit.", "Ask the administrator.")


def expect_counties(writer: Writer, names: Sequence[str]) -> None:
    """Set the counties whose files the audit waits for."""
    state = writer.state
    state.require_uncommitted()
    known = {fold(name): name for name in county_names(state)}
    wanted = {fold(name): known.get(fold(name), tidy(name)) for name in names if tidy(name)}
    if len(wanted) > MOST_COUNTIES or any(len(name) > LONGEST_NAME for name in wanted):
        raise refuse("There are too many counties, or a name is too long.", "Put one county on each line.")
    if dropped := [file.county for file in state.files if file.county and fold(file.county) not in wanted]:
        raise refuse(f"{dropped[0]} has handed in files.", "To leave it out, remove its files first.")
    if wanted != known:
        note(writer, "counties", "", _Expected(list(wanted.values())))


def files_of(state: State, county: str) -> list[InputFile]:
    return [file for file in state.files if fold(file.county) == fold(county)]


def deliver(folder: Folder, county: str, uploads: Mapping[Role, Sequence[Upload]], by: str = "") -> None:
    """Put these files in place of the county's others of each role, and note what checking them finds."""
    with folder.reading() as state:
        state.require_uncommitted()
    files = [
        replace(keep(folder.blobs, role, path, county), name=name)
        for role, given in uploads.items()
        for name, path in given
    ]
    with folder.writing(by) as writer:
        kept = [f for f in writer.state.files if f.role not in uploads or fold(f.county) != fold(county)]
        writer.append(Received(), Private(files=(*kept, *files)))
        own = files_of(writer.state, county)
    if county and own:
        found = _check(folder, own)
        with folder.writing(by) as writer:
            note(writer, "checked", fold(county), found)


def checked(state: State, county: str) -> Checked | None:
    """The check of the files now in use. Replacing one of them voids it."""
    found = latest(state, "checked", fold(county), Checked)
    return found if found and found.files == files_of(state, county) else None


def deliveries(state: State, county: str) -> list[Delivery]:
    found: dict[InputFile, Delivery] = {}
    for entry in state.entries:
        if entry is state.commitment:
            break
        if isinstance(entry.event, Received):
            by, at = entry.private.by, entry.private.at
            own = (file for file in entry.private.files if fold(file.county) == fold(county))
            found = {file: found.get(file) or Delivery(file, by, at, entry.hash) for file in own}
    return list(found.values())


def require_every_county(state: State) -> None:
    """A county left out would take its votes out of the audit unnoticed."""
    delivered = {fold(file.county) for file in state.files if file.role == "manifest"}
    if missing := [name for name in county_names(state) if fold(name) not in delivered]:
        raise refuse(f"There is no manifest from {', '.join(missing)}.", "Wait for every county's files.")


def _check(folder: Folder, files: list[InputFile]) -> Checked:
    inputs, problems = Inputs.of(folder, files), Problems()
    settings = replace(read_settings(folder.settings), contests={})
    with problems.gathering():
        if inputs.of_role("records"):
            survey = take_survey(inputs, settings)
            counties, notes = (
                survey.counties,
                [n for n in survey.notes if n.startswith(f"{files[0].county}:")],
            )
        else:
            counties, notes = inputs.counties(problems), []
        if not problems.found:
            return Checked(files, [], counties[0].cards, len(counties[0].batches), notes)
    return Checked(files, problems.found)
