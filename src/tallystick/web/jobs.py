"""Slow work. Each function runs in a worker process, through `Site.work`."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from tallystick.audit import preparing, rounds
from tallystick.audit.api import Audit
from tallystick.audit.bundle import export
from tallystick.audit.entering.papers import file_stems
from tallystick.audit.fieldwork import counties
from tallystick.audit.fieldwork.causes import Explained, explained
from tallystick.audit.fieldwork.notes import conflict
from tallystick.audit.fieldwork.rereading import require_no_reading
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.keeping import Role
from tallystick.audit.intake.names import confirm_names, names_in
from tallystick.audit.intake.reconciling import take_survey
from tallystick.audit.intake.renaming import Match
from tallystick.audit.settings import Settings, read_settings
from tallystick.election.errors import InputError, Problem, Problems, refuse
from tallystick.record.blobs import digest
from tallystick.reports import paperwork
from tallystick.reports.audit import report_page, risk_plot
from tallystick.reports.pdf import to_pdf
from tallystick.web.site import Site

if TYPE_CHECKING:
    from tallystick.planning.plans import Plan


class Review(NamedTuple):
    """What the files and settings give. Where only the settings are at fault, `found` is that of the defaults."""

    found: preparing.Reconciled | None
    problems: Sequence[Problem]


def inputs_version(site: Site | Audit) -> str:
    """Changes with any file or setting, so that nothing derived from an old one is shown or committed."""
    with site.folder.reading() as state:
        return digest(
            msgspec.json.encode(
                [state.files, counties.county_names(state), read_settings(site.folder.settings)]
            )
        )


def deliver(audit: Audit, county: str, uploads: Mapping[Role, Sequence[counties.Upload]]) -> None:
    counties.deliver(audit.folder, county, uploads, audit.by)


def results_faults(audit: Audit) -> list[Problem]:
    problems = Problems()
    with audit.folder.reading() as state:
        inputs = Inputs.of(audit.folder, state.files)
    inputs.announced(problems)
    return problems.found


def review(audit: Audit) -> Review:
    settings, problems = read_settings(audit.folder.settings), Problems()
    with problems.gathering(), audit.folder.reading() as state:
        counties.require_every_county(state)
    with problems.gathering():
        return Review(_reconciled(audit, settings), problems.found)
    try:
        return Review(
            _reconciled(audit, replace(settings, contests={})) if settings.contests else None, problems.found
        )
    except InputError:
        return Review(None, problems.found)


def workload(audit: Audit) -> "Plan":
    from tallystick.planning.planner import plan

    return plan(audit.folder.path)


def settle_contests(audit: Audit, settings: Settings, version: str) -> None:
    _reconciled(audit, settings)
    _require_version(audit, version)
    preparing.write_settings(audit.folder, settings)


def matches(audit: Audit) -> list[Match]:
    return names_in(audit.folder).matches


def settle_names(audit: Audit, decided: Sequence[Match], version: str) -> None:
    _require_version(audit, version)
    confirm_names(audit.folder, decided, audit.by)


def commit(audit: Audit, version: str) -> None:
    _require_version(audit, version)
    with audit.folder.reading() as state:
        counties.require_every_county(state)
    audit.commit()


def draw(audit: Audit, number: int, size: int | None) -> None:
    with audit.folder.writing(audit.by) as writer:
        if number != writer.state.round + 1:
            raise conflict("The round")
        rounds.draw(writer, size)


def close(audit: Audit, number: int) -> None:
    with audit.folder.writing(audit.by) as writer:
        if number != writer.state.round:
            raise conflict("The round")
        rounds.close(writer)


def discrepancies(audit: Audit) -> list[Explained]:
    with audit.folder.reading() as state:
        return explained(state)


def report(audit: Audit, public: bool) -> str:
    with audit.folder.reading() as state:
        if public:
            require_no_reading(state)
        return report_page(state, public=public)


def plot(audit: Audit) -> str:
    with audit.folder.reading() as state:
        return risk_plot(state).address


def bundle(audit: Audit) -> Path:
    """The public bundle, in a file named by its head hash. Older ones are removed."""
    folder = audit.folder.cache / "bundles"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, audit.folder.reading() as state:
        require_no_reading(state)
        exported = export(state, Path(scratch) / "bundle.zip", False)
        path = Path(exported.bundle).replace(folder / f"{exported.head}.zip")
    for old in set(folder.glob("*.zip")) - {path}:
        with suppress(OSError):
            old.unlink()
    return path


def pdf(audit: Audit, kind: str, county: int) -> tuple[bytes, str]:
    with audit.folder.reading() as state:
        if (made := paperwork.document(state, kind, county)) is None:
            raise refuse("There is nothing of that kind to print now.", "Look again when a round starts.")
        name = paperwork.file_name(state, kind, file_stems(state)[county])
    return to_pdf(made, fonts=audit.folder.path / "fonts"), name


def _reconciled(audit: Audit, settings: Settings) -> preparing.Reconciled:
    with audit.folder.reading() as state:
        inputs = Inputs.of(audit.folder, state.files)
    return preparing.summary(take_survey(inputs, settings), inputs)


def _require_version(audit: Audit, version: str) -> None:
    with audit.folder.reading() as state:
        state.require_uncommitted()
    if version != inputs_version(audit):
        raise conflict("A file or a setting")
