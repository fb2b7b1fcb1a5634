"""`plan`: the work of each design that an audit's files allow. It never reads a seed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from tallystick.audit.committing.previews import Previews
from tallystick.audit.folder import Folder
from tallystick.election.catalogue import find_name
from tallystick.election.errors import refuse
from tallystick.formats.sources import FilePath, unpacked
from tallystick.planning.audited import audit_prospects
from tallystick.planning.costing import Costing, Shared
from tallystick.planning.gathering import scratch_audit
from tallystick.planning.plans import Plan
from tallystick.planning.prospects import BY_STYLE, Prospects
from tallystick.planning.published import colorado_prospects
from tallystick.planning.workload import Timings
from tallystick.risk.figures import share
from tallystick.verify.published.files import Files


def plan(
    folder: FilePath,
    *,
    contests: Sequence[str] = (),
    design: str | None = None,
    risk_limit: float | str | None = None,
    one_vote_rate: float | str | None = None,
    two_vote_rate: float | str | None = None,
    timings: Timings | Mapping[str, Any] | None = None,
    config: FilePath | None = None,
) -> Plan:
    """Compare the designs for an audit folder, or for a folder of an election's files. It is only read.

    The arguments replace the audit's targets, risk limit, expected error rates and settings file.
    `design` is the one to show in detail, by default the recommended one.
    """
    times = Timings.of(timings)
    limit = None if risk_limit is None else share(risk_limit, "risk limit", ends=False)
    given = {"one_vote_rate": one_vote_rate, "two_vote_rate": two_vote_rate}
    rates = {name: share(rate, "error rate") for name, rate in given.items() if rate is not None}
    with _prospects(Path(folder), None if config is None else Path(config), limit) as found:
        targets = [contests] if isinstance(contests, str) else contests
        return _compared(_overridden(found, targets, limit, rates), design, times)


@contextmanager
def _prospects(path: Path, config: Path | None, limit: float | None) -> Iterator[Prospects]:
    with ExitStack() as stack:
        folder, notes = Folder(path), list[str]()
        if not folder.log.exists():
            members = stack.enter_context(unpacked(path))
            files = Files(members)
            if published := colorado_prospects(files):
                if config:
                    raise refuse("Colorado's files have their own settings.", "Leave out --config.")
                yield published
                return
            folder, notes = stack.enter_context(scratch_audit(path, members, files.reports, config))
        elif config:
            raise refuse(
                "An audit folder has its own settings.", f"Leave out --config, and edit {folder.settings}."
            )
        yield audit_prospects(stack.enter_context(Previews(folder, limit)), notes)


def _compared(found: Prospects, design: str | None, times: Timings) -> Plan:
    named = design and find_name(design, found.designs, "design that these files allow")
    shared = Shared(found, times)
    costings = {name: Costing(found, name, times, shared) for name in found.designs}
    workloads = sorted((costing.workload() for costing in costings.values()), key=lambda own: own.hours)
    if BY_STYLE in costings and named != BY_STYLE:
        plain = next(own.hours for own in workloads if own.design == "comparison")
        workloads = [own for own in workloads if own.design != BY_STYLE or own.hours < plain]
    recommended = next(own.design for own in workloads if not own.needs)
    errors = found.planning
    assumed = (
        f"The paper is taken to be as reported, but for one-vote errors on {errors.one_vote_rate * 100:g}% "
        f"of a contest's cards and two-vote errors on {errors.two_vote_rate * 100:g}%."
    )
    return Plan(
        recommended=recommended,
        detailed=named or recommended,
        designs=workloads,
        additions=costings[named or recommended].additions(),
        timings=times,
        notes=[assumed, *found.notes],
    )


def _overridden(
    found: Prospects, targets: Sequence[str], limit: float | None, rates: Mapping[str, float]
) -> Prospects:
    named = {find_name(name, [race.name for race in found.races], "contest") for name in targets}
    races = [
        race._replace(
            targeted=race.name in named if named else race.targeted, risk_limit=limit or race.risk_limit
        )
        for race in found.races
    ]
    if not any(race.targeted for race in races):
        raise refuse("No contest is targeted.", "Name one with --contest.")
    return replace(found, races=races, planning=structs.replace(found.planning, **rates))
