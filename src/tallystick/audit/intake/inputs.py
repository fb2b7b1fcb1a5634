"""Reading the kept files county by county."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from tallystick.audit.folder import Folder
from tallystick.audit.intake.cache import load_records
from tallystick.audit.intake.keeping import Role
from tallystick.audit.intake.likeness import Listing
from tallystick.audit.intake.renaming import Renamer, read_matches
from tallystick.audit.settings import Settings
from tallystick.election.cards import Cards
from tallystick.election.errors import Problems, refuse
from tallystick.election.manifest import Batch, batch_key
from tallystick.election.progress import tracked
from tallystick.election.text import fold, natural, plural
from tallystick.formats.announced import Announced, read_announced
from tallystick.formats.locating import is_locator, located
from tallystick.formats.manifests import read_manifest
from tallystick.formats.records import aide
from tallystick.formats.sources import Member, is_workbook, unpacked
from tallystick.record.blobs import Blobs
from tallystick.record.events import InputFile

MOST_CARDS = 200_000_000


@dataclass
class CountyInputs:
    """`batches` are in natural order. `exports` are (file, index among the exports in that file)."""

    name: str
    batches: list[Batch] = field(default_factory=list)
    exports: list[tuple[InputFile, int]] = field(default_factory=list)

    @property
    def cards(self) -> int:
        return sum(batch.cards for batch in self.batches)


class Inputs:
    """The stored files of an audit, read on demand, so that one county's cards are in memory at a time."""

    def __init__(
        self, files: Sequence[InputFile], blobs: Blobs, cache: Path, settings: Settings | None = None
    ) -> None:
        self.files, self._blobs, self._cache = files, blobs, cache
        self.settings = settings or Settings()
        self._latest: tuple[object, list[Cards]] = (None, [])
        self.notes: dict[str, str] = {}
        self._locators: dict[str, list[Cards]] = {}

    @classmethod
    def of(cls, folder: Folder, files: Sequence[InputFile], settings: Settings | None = None) -> "Inputs":
        """Files that are kept in an audit's folder."""
        return cls(files, folder.blobs, folder.cache, settings)

    def of_role(self, role: Role) -> list[InputFile]:
        return [file for file in self.files if file.role == role]

    def exports(self, file: InputFile) -> list[Cards]:
        """A file that only locates cards has none; it is joined to the records in the county's other files."""
        exports = [cards for cards in self._read(file) if not is_locator(cards)]
        if any(cards.serial is not None for cards in exports):
            if file.county not in self._locators:
                others = (other for other in self.of_role("records") if other.county == file.county)
                self._locators[file.county] = [c for o in others for c in self._read(o) if is_locator(c)]
            exports = [located(cards, self._locators[file.county]) for cards in exports]
        return exports

    @cached_property
    def _aides(self) -> dict[InputFile, Member]:
        found = {file: aide(self._blobs.path(file.sha256), file.name) for file in self.of_role("records")}
        return {file: member for file, member in found.items() if member}

    def _read(self, file: InputFile) -> list[Cards]:
        # One zip may hold every county, and is then asked for once for each.
        key, latest = (file, self.settings.reader), self._latest
        if latest[0] != key:
            self._latest = latest = (None, [])
            aides = {other.sha256: m for other, m in self._aides.items() if other.county in ("", file.county)}
            blob = self._blobs.path(file.sha256)
            exports = [] if file in self._aides else load_records(blob, file.name, self._cache, key[1], aides)
            self._latest = latest = (key, exports)
        return latest[1]

    @cached_property
    def renamer(self) -> Renamer:
        problems, matches = Problems(), []
        for _, member in self._members("names", problems):
            with problems.gathering():
                matches += read_matches(member)
        problems.raise_any()
        return Renamer(matches)

    def _with_limits(self, cards: Cards) -> Cards:
        if not cards.is_totals:
            return cards
        columns = (replace(c, contest=self.settings.with_limit(c.contest)) for c in cards.columns)
        return replace(cards, columns=tuple(columns))

    def own_cards(self, county: CountyInputs) -> list[Cards]:
        """The county's exports, in its own spelling."""
        loaded = {file: self.exports(file) for file in dict.fromkeys(file for file, _ in county.exports)}
        return [loaded[file][index] for file, index in county.exports]

    def cards(self, county: CountyInputs) -> list[Cards]:
        """The county's exports, under the confirmed names."""
        return [self._with_limits(self.renamer.cards(county.name, cards)) for cards in self.own_cards(county)]

    def listings(self, county: CountyInputs) -> list[Listing]:
        contests = (column.contest for cards in self.own_cards(county) for column in cards.columns)
        return [Listing(county.name, own, self.renamer.contest(county.name, own)) for own in contests]

    def announced(self, problems: Problems) -> list[Announced]:
        lines = []
        for _, member in self._members("results", problems):
            with problems.gathering():
                lines += read_announced(member)
        return lines

    def counties(self, problems: Problems) -> list[CountyInputs]:
        """The counties in natural order of name, each with its batches and exports."""
        before = len(problems.found)
        counties = self._manifests(problems)
        if not counties and len(problems.found) == before:
            problems.add("There is no manifest.", "Give each county's ballot manifest.")
        if sum(county.cards for county in counties) > MOST_CARDS:
            raise refuse(f"The manifests list more than {MOST_CARDS:,} cards.", "Check their counts.")
        usable = len(problems.found) == before
        voting = self._with_votes(problems)
        for position, file in enumerate(voting):
            with problems.gathering(file.name):
                if file in voting[:position]:
                    raise refuse("The file is named twice.", "Name each export once.")
                exports = self.exports(file)
                paired = counties[position] if len(counties) == len(voting) and len(exports) == 1 else None
                for index, cards in enumerate(exports if usable else ()):
                    with problems.gathering(cards.source):
                        owner(cards, counties, paired, file.county).exports.append((file, index))
        for county in counties:
            county.batches.sort(key=lambda batch: batch.order)
        return sorted(counties, key=lambda county: natural(county.name))

    def _with_votes(self, problems: Problems) -> list[InputFile]:
        """The records files that can be read and hold votes."""
        files, before = [], len(problems.found)
        for file in tracked(self.of_role("records"), "Reading counties"):
            with problems.gathering(file.name):
                files += [file] if self.exports(file) else []
        if self.of_role("records") and not files and len(problems.found) == before:
            problems.add("The records hold no votes.", "Give the cast vote records too.")
        return files

    def _members(self, role: Role, problems: Problems) -> Iterator[tuple[InputFile, Member]]:
        for file in self.of_role(role):
            with problems.gathering(), unpacked(self._blobs.path(file.sha256), file.name) as members:
                yield from ((file, member) for member in members)

    def _manifests(self, problems: Problems) -> list[CountyInputs]:
        """A county is named by the official, else by the manifest's column, else by the manifest's file."""
        read = []
        for file, member in self._members("manifest", problems):
            with problems.gathering():
                read.append((file, member.name, read_manifest(member)))
                if not is_workbook(member) and member.encoding == "cp1252":
                    self.notes[member.name] = (
                        "It is not UTF-8, and was read as Windows-1252. Check its accents."
                    )
        one_county = len(read) == 1
        nameless = not one_county and not all(file.county for file, _, _ in read)
        records = self._with_votes(Problems()) if nameless else []
        if len(records) == 1:
            with problems.gathering():
                one_county = len(self.exports(records[0])) == 1
        counties: dict[str, CountyInputs] = {}
        for (file, _, batches), own in zip(read, _distinct_names([name for _, name, _ in read]), strict=True):
            named = {fold(batch.county): batch.county for batch in batches if batch.county}
            unnamed = next(iter(named.values())) if len(named) == 1 else "County" if one_county else own
            for batch in batches:
                if len(named) > 1 and not batch.county and not file.county:
                    problems.add("The batch has no county.", "Fill it in.", batch.file, batch.row)
                name = file.county or batch.county or unnamed
                counties.setdefault(fold(name), CountyInputs(name)).batches.append(batch)
        for county in counties.values():
            if not county.cards:
                problems.add(f"{county.name} has no cards.", "Check the counts.", county.batches[0].file)
        return list(counties.values())


def _distinct_names(files: list[str]) -> list[str]:
    """The files' stems, or their folders' names where those tell them apart better."""
    paths = [PurePosixPath(file) for file in files]
    folders = [path.parent.name for path in paths]
    for names in (folders, [path.stem for path in paths]):
        if all(names) and len({fold(name) for name in names}) == len(paths):
            return names
    return [str(path) for path in paths]


def owner(
    cards: Cards, counties: list[CountyInputs], paired: CountyInputs | None, said: str = ""
) -> CountyInputs:
    """The county named by the official or in the file's path, else the one whose batches fit, else by position."""
    if said:
        matches = [county for county in counties if fold(county.name) == fold(said)]
        if not matches:
            raise refuse(f"{said} has records but no manifest.", "Give its manifest.")
        return matches[0]
    if len(counties) == 1:
        return counties[0]
    folders = [_words(part) for part in PurePosixPath(cards.source.replace("\\", "/")).parent.parts[-1:]]
    if len(filed := [county for county in counties if _words(county.name) in folders]) == 1:
        return filed[0]
    keys = {batch_key(*batch) for batch in cards.batches}
    fitting = [c for c in counties if keys <= {batch_key(b.tabulator, b.name) for b in c.batches}]
    named = [c for c in fitting or counties if _words(c.name) in _words(cards.source)]
    exact = [c for c in fitting if c.cards == len(cards)]
    for matches in (named, fitting, exact, [paired] if paired else []):
        if len(matches) == 1:
            return matches[0]
    raise refuse(
        f"It is not clear which of the {plural(len(counties), 'manifest')} these records belong to.",
        "Put the county's name in the file's name, or list each county's files under [counties] in --config.",
    )


def _words(name: str) -> str:
    return f" {' '.join(''.join(c if c.isalnum() else ' ' for c in fold(name)).split())} "
