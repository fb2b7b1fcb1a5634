"""The bundle: a zip of the log and the files that it names, from which anyone can replay the audit."""

import shutil
import zipfile
from pathlib import Path

from tallystick.audit.state import State
from tallystick.election.display import Block, Result
from tallystick.election.errors import refuse
from tallystick.election.progress import tracked
from tallystick.formats.replacing import replacing
from tallystick.record.events import Committed

EVENTS, PRIVATE, FILES = "events.jsonl", "private.jsonl", "files/"


class Exported(Result, frozen=True):
    bundle: str
    head: str
    full: bool

    def blocks(self) -> list[Block]:
        if self.full:
            return [
                f"Wrote {self.bundle}. It shows every vote and name: do not publish it.",
                f"Head hash: {self.head}",
            ]
        return [f"Wrote {self.bundle}. Publish it, and publish its head hash somewhere else:", self.head]


def public_files(state: State) -> list[str]:
    names = state.terms.files
    assert state.commitment is not None and isinstance(state.commitment.event, Committed)
    return list(dict.fromkeys([state.commitment.event.terms, *names]))


def private_files(state: State) -> list[str]:
    return list(
        dict.fromkeys([*(f.sha256 for f in state.files), *state.custody.secrets, *state.custody.places])
    )


def export(state: State, path: Path, full: bool) -> Exported:
    names = list(dict.fromkeys(public_files(state) + (private_files(state) if full else [])))
    if state.round_open and not full:
        cause = f"Round {state.round} is open, and the bundle would show the boards what the machines read."
        raise refuse(cause, "Close the round first.")
    if path.exists() and not _is_bundle(path):
        raise refuse("Something that is not a bundle is already there.", "Choose another name.", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    # Members opened by name carry the zip format's fixed date of 1980, so no time leaks.
    with (
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(EVENTS, "w") as file:
            file.write(b"".join(entry.stored.public + b"\n" for entry in state.entries))
        if full:
            with archive.open(PRIVATE, "w") as file:
                file.write(b"".join((entry.stored.private or b"") + b"\n" for entry in state.entries))
        for name in tracked(names, "Writing the bundle"):
            with (
                state.blobs.path(name).open("rb") as source,
                archive.open(FILES + name, "w", force_zip64=True) as file,
            ):
                shutil.copyfileobj(source, file, 1 << 20)
    return Exported(str(path), state.head, full)


def _is_bundle(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return path.is_file() and not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return EVENTS in archive.namelist()
