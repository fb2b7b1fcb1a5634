"""The files that an official gives, and keeping them byte for byte."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, cast

from tallystick.audit.settings import Settings, read_settings
from tallystick.formats.sources import FilePath, existing
from tallystick.formats.tables import TableSource, frame_csv
from tallystick.record.blobs import Blobs
from tallystick.record.events import InputFile

Role = Literal["records", "manifest", "results", "names"]
Given = tuple[Role, TableSource, str]
"""A file's role, the file, and its county if the official names one."""

Sources = TableSource | Sequence[TableSource]


def given(county: str, **by_role: Sources) -> list[Given]:
    listed: dict[str, Any] = {k: v if isinstance(v, list | tuple) else [v] for k, v in by_role.items()}
    return [(cast(Role, role), source, county) for role, sources in listed.items() for source in sources]


def given_with(config: FilePath | Settings | None, **by_role: Sources) -> tuple[Settings, list[Given]]:
    """The settings, and these files followed by those that the settings list for each county."""
    base, settings = Path(), config or Settings()
    if not isinstance(settings, Settings):
        base, settings = Path(settings).parent, read_settings(Path(settings))
    files = given("", **by_role)
    for county, own in settings.counties.items():
        records, manifest = ([base / name for name in paths] for paths in (own.records, own.manifest))
        files += given(county, records=records, manifest=manifest)
    return settings, files


def keep(blobs: Blobs, role: Role, source: TableSource, county: str = "") -> InputFile:
    """Store a file byte for byte. A folder is stored as a zip of its files, and a data frame as CSV."""
    if not isinstance(source, str | PathLike):
        return InputFile(role, f"{role}.csv", blobs.put([frame_csv(source)]), county)
    path = existing(source)
    with _zipped(path) if path.is_dir() else path.open("rb") as file:
        sha256 = blobs.put(iter(lambda: file.read(1 << 20), b""))
    return InputFile(role, path.as_posix(), sha256, county)


def _zipped(folder: Path) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(p for p in folder.rglob("*") if p.is_file()):
            info = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            with path.open("rb") as source, archive.open(info, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
    file.seek(0)
    return file
