"""Making a scratch audit from a plain folder of an election's files, which are told apart by content."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tallystick.audit.folder import Folder
from tallystick.audit.intake.keeping import Given, Role, given_with, keep
from tallystick.audit.preparing import creating
from tallystick.election.errors import refuse
from tallystick.election.registry import modules
from tallystick.formats.announced import looks_announced
from tallystick.formats.manifests import looks_like_manifest
from tallystick.formats.sources import Member
from tallystick.planning.published import arlo_settings
from tallystick.record.events import InputFile, Private, Received


class _Sorted(NamedTuple):
    """`records` are whole files or folders, since an export may be many files. `unused` are names."""

    records: list[Path]
    tables: list[tuple[Role, Member]]
    unused: list[str]


def _sorted(path: Path, members: Sequence[Member]) -> _Sorted:
    """Sort the members that were unpacked from the path."""
    readers, found = modules("tallystick.formats.readers"), _Sorted([], [], [])
    helpers = [getattr(reader, "serves", reader.recognises) for reader in readers]
    records: dict[Path, None] = {}
    for member in members:
        inner = member.name.removeprefix(f"{path}/").partition("/")[0]
        entry = path / inner if path.is_dir() else path
        if entry in records and member.basename.endswith((".json", ".xml")):
            continue
        if any(reader.recognises(member) for reader in readers) or any(test(member) for test in helpers):
            records[entry] = None
        elif looks_like_manifest(member):
            found.tables.append(("manifest", member))
        elif looks_announced(member):
            found.tables.append(("results", member))
        elif not inner.endswith(".toml"):
            found.unused.append(inner)
    # Loose JSON or XML files are parts of one export.
    if any(entry.suffix.lower() in (".json", ".xml") for entry in records):
        return _Sorted([path], found.tables, [])
    unused = [name for name in dict.fromkeys(found.unused) if path / name not in records]
    return _Sorted(list(records), found.tables, unused)


@contextmanager
def scratch_audit(
    path: Path, members: Sequence[Member], reports: Sequence[Member], config: Path | None
) -> Iterator[tuple[Folder, list[str]]]:
    """The audit, and notes. Its settings are `config`, else the folder's audit.toml, else an Arlo report's."""
    files = _sorted(path, [member for member in members if member not in reports])
    notes = [f"These files were not used: {', '.join(files.unused)}."] if files.unused else []
    if not config and Folder(path).settings.is_file():
        config = Folder(path).settings
    settings, listed = given_with(config)
    if reports and not config:
        settings = arlo_settings(reports)
        notes.append(f"The targets, their rules and the risk limit are those of {reports[0].basename}.")
    given: list[Given] = [("records", source, "") for source in files.records]
    tables = files.tables
    if settings.counties:
        given, tables = listed, [table for table in tables if table[0] == "results"]
    if not any(entry[0] == "manifest" for entry in (*given, *tables)):
        raise refuse(
            "This is no audit folder, and it holds no ballot manifest.",
            "Give the folder that `audit new` made, or one with each county's manifest and records.",
            str(path),
        )
    with tempfile.TemporaryDirectory() as scratch:
        with creating(Path(scratch, "audit"), settings) as folder:
            kept = [keep(folder.blobs, *entry) for entry in given]
            kept += [InputFile(role, m.name, folder.blobs.put([m.read()]), "") for role, m in tables]
            with folder.writing() as writer:
                writer.append(Received(), Private(files=tuple(kept)))
        yield Folder(Path(scratch, "audit")), notes
