"""One name for each contest and choice across counties: suggesting matches, and confirming them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tallystick.audit import preparing
from tallystick.audit.folder import Folder
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.keeping import Sources, given_with, keep
from tallystick.audit.intake.likeness import suggest
from tallystick.audit.intake.renaming import Match, Renamer, read_matches, write_matches
from tallystick.audit.settings import Settings, read_settings
from tallystick.election.display import Block, Result, Table
from tallystick.election.errors import Problems
from tallystick.election.text import plural
from tallystick.formats.sources import FilePath
from tallystick.record.blobs import Blobs

MOST_SHOWN = 60


class Names(Result, frozen=True):
    """The matches that were decided earlier, then those that wait for a decision."""

    matches: list[Match]

    @property
    def undecided(self) -> list[Match]:
        return [match for match in self.matches if match.confirmed is None]

    def write(self, path: FilePath) -> None:
        """The file for a person to fill in: xlsx if the name ends so, else CSV."""
        write_matches(Path(path), self.matches)

    def blocks(self) -> list[Block]:
        if not (undecided := self.undecided):
            return ["No name waits for a decision."]
        rows = [(m.county, m.contest, m.choice, m.name, m.why) for m in undecided[:MOST_SHOWN]]
        return [
            Table(("County", "Contest", "Choice", "Suggested name", "Why"), rows),
            f"There {'is' if len(undecided) == 1 else 'are'} {plural(len(undecided), 'name')} to decide.",
        ]


def suggest_names(
    *,
    records: Sources = (),
    manifest: Sources = (),
    results: Sources = (),
    config: FilePath | Settings | None = None,
    out: FilePath | None = None,
) -> Names:
    """Suggest matches for the files that `Audit.new` will get. The decisions already in `out` are kept."""
    earlier = read_matches(out, undecided=True) if out and Path(out).exists() else []
    settings, given = given_with(config, records=records, manifest=manifest, results=results)
    with tempfile.TemporaryDirectory() as scratch:
        blobs = Blobs(Path(scratch))
        files = [keep(blobs, role, source, county) for role, source, county in given]
        inputs = Inputs(files, blobs, Path(scratch, "cache"), settings)
        inputs.renamer = Renamer(earlier)
        names = _names(inputs)
    if out:
        names.write(out)
    return names


def names_in(folder: Folder) -> Names:
    """The matches for the files that an audit has received so far."""
    with folder.reading() as state:
        inputs = Inputs.of(folder, state.files, read_settings(folder.settings))
    return _names(inputs)


def confirm_names(folder: Folder, matches: Sequence[Match], by: str = "") -> None:
    """Make the decided ones among these matches the audit's names file, in place of any earlier one."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "names.csv")
        write_matches(path, Renamer(matches).decided.values())
        read_matches(path)
        preparing.receive(folder, [("names", path, "")], by)


def _names(inputs: Inputs) -> Names:
    problems, renamer = Problems(), inputs.renamer
    listings = [listing for county in inputs.counties(problems) for listing in inputs.listings(county)]
    announced = inputs.announced(problems)
    problems.raise_any()
    return Names([*renamer.decided.values(), *suggest(listings, announced, renamer)])
