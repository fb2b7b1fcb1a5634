"""`Audit`: each command of `tallystick audit` as a method."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from tallystick.audit import bundle, preparing, rounds
from tallystick.audit.discrepancies import Discrepancy, discrepancies
from tallystick.audit.entering import entry, papers, rehearsal
from tallystick.audit.entering.sheets import read_sheets
from tallystick.audit.entering.tallies import BatchCount
from tallystick.audit.folder import Folder
from tallystick.audit.intake.keeping import Sources, given, given_with
from tallystick.audit.settings import Settings
from tallystick.audit.status import Status, status
from tallystick.election.display import Block, Result
from tallystick.election.errors import refuse
from tallystick.election.text import plural
from tallystick.formats.options import Reader, ReaderSettings, reader_settings
from tallystick.formats.sources import FilePath
from tallystick.formats.tables import TableSource
from tallystick.record.events import InputFile, Seeded


class Receipt(Result, frozen=True):
    """`entered` counts the readings and hand counts that were new or changed."""

    entered: int
    cards_unread: int
    head: str

    def blocks(self) -> list[Block]:
        left = plural(self.cards_unread, "card")
        return [f"Entered {self.entered:,}, with {left} still to read.", f"Head hash: {self.head}"]


class Audit:
    """An audit folder. Bad input raises `InputError` and changes nothing. `by` names who is acting."""

    def __init__(self, path: FilePath, *, by: str = "") -> None:
        self.folder, self.by = Folder(Path(path)), by
        self.reconciled: preparing.Reconciled | None = None

    def __repr__(self) -> str:
        return f"Audit({str(self.folder.path)!r})"

    def __fspath__(self) -> str:
        """An audit may be given wherever its folder is asked for."""
        return str(self.folder.path)

    @classmethod
    def new(
        cls,
        path: FilePath,
        *,
        records: Sources = (),
        manifest: Sources = (),
        results: Sources = (),
        names: Sources = (),
        contests: Sequence[str] = (),
        rule: str | None = None,
        seats: int | None = None,
        options: Mapping[str, Any] | None = None,
        reader: Reader = None,
        design: str | None = None,
        test: str | None = None,
        risk_limit: float | str | None = None,
        config: FilePath | Settings | None = None,
        by: str = "",
    ) -> "Audit":
        """Read and reconcile the inputs. Arguments override `config`; `reconciled` holds what was found.

        As in `tally`, the rule, its options and the seats apply to every contest, or to those named.
        """
        contests = [contests] if isinstance(contests, str) else contests
        settings, files = given_with(config, records=records, manifest=manifest, results=results, names=names)
        reading = replace(settings.reader, **_set_in(reader_settings(reader)))
        settings = replace(
            settings, **_stated(design=design, test=test, risk_limit=risk_limit, reader=reading)
        )
        settings = settings.overriding(contests, **_stated(rule=rule, seats=seats, options=options or None))
        with preparing.creating(Path(path), settings) as folder:
            preparing.receive(folder, files, by)
            survey, inputs = preparing.survey(folder, contests)
            preparing.write_settings(folder, survey.settings)
        audit = cls(path, by=by)
        audit.reconciled = preparing.summary(survey, inputs)
        return audit

    @classmethod
    def empty(cls, path: FilePath, settings: Settings | None = None, *, by: str = "") -> "Audit":
        """An audit whose files will come one county at a time, through `receive`."""
        with preparing.creating(Path(path), settings or Settings()):
            return cls(path, by=by)

    def receive(
        self,
        county: str = "",
        *,
        records: Sources = (),
        manifest: Sources = (),
        results: Sources = (),
        names: Sources = (),
    ) -> list[InputFile]:
        """Store files before the commitment, in place of the county's earlier ones of the same kind."""
        files = given(county, records=records, manifest=manifest, results=results, names=names)
        return preparing.receive(self.folder, files, self.by)

    def check(self) -> preparing.Reconciled:
        """Reconcile the files under the settings as they now stand."""
        return preparing.summary(*preparing.survey(self.folder))

    def commit(self) -> preparing.Commitment:
        """Freeze the files, settings, assertions and tests under one hash."""
        return preparing.commit(self.folder, self.by)

    def seed(self, seed: str) -> Status:
        """Record the dice. The seed is text, since its leading zeros matter."""
        if not isinstance(seed, str):
            raise refuse("The seed must be text.", "Put it in quotes, so that leading zeros are kept.")
        with self.folder.writing(self.by) as writer:
            writer.append(Seeded("".join(seed.split())))
        return self.status()

    def draw(self, size: int | None = None) -> papers.Round:
        """Start a round of `size` further cards or draws of batches, or of the suggested size, and write its papers."""
        with self.folder.writing(self.by) as writer:
            rounds.draw(writer, size)
        return self.sheets()

    def sheets(self) -> papers.Round:
        """Write any list or sheet that is missing for the cards and hand counts still outstanding."""
        with self.folder.reading() as state:
            return papers.write_papers(state, self.folder.path)

    def enter(
        self, *sheets: TableSource | entry.Reading | entry.HandCount | BatchCount, reason: str = ""
    ) -> Receipt:
        """Take filled sheets, readings and counts: all of them, or none. A correction needs a reason."""
        files = [s for s in sheets if not isinstance(s, entry.Reading | entry.HandCount | BatchCount)]
        readings, counts, problems = read_sheets(files)
        readings += [s for s in sheets if isinstance(s, entry.Reading)]
        counts += [s for s in sheets if isinstance(s, entry.HandCount | BatchCount)]
        if not (readings or counts or problems.found):
            raise refuse("Nothing is filled in.", "Fill in the sheet, save it, and enter it again.")
        with self.folder.writing(self.by) as writer:
            with problems.gathering():
                entered = entry.enter(writer, readings, counts, reason)
            problems.raise_any()
        return self._receipt(entered)

    def rehearse(self, paper: FilePath | Sequence[FilePath] = ()) -> Receipt:
        """Stand in for the boards, reading `paper` or else the machine's own records. This marks the audit."""
        with self.folder.writing(self.by) as writer:
            entered = rehearsal.rehearse(self.folder, writer, _listed(paper))
        return self._receipt(entered)

    def close(self) -> Status:
        """End the round, and measure every contest's risk."""
        with self.folder.writing(self.by) as writer:
            rounds.close(writer)
        if (now := self.status()).stage == "counting":
            self.sheets()
        return now

    def hand_count(self, *contests: str, reason: str = "") -> papers.Round:
        """Order a full hand count of these contests, and write its tally sheets."""
        with self.folder.writing(self.by) as writer:
            rounds.escalate(writer, contests, reason)
        return self.sheets()

    def status(self) -> Status:
        """Where the audit and each contest stand."""
        with self.folder.reading() as state:
            return status(state)

    def discrepancies(self) -> list[Discrepancy]:
        """Each difference between paper and record."""
        with self.folder.reading() as state:
            return discrepancies(state)

    def export(self, path: FilePath, *, full: bool = False) -> bundle.Exported:
        """Write the public bundle, or with `full` the custodian's, which keeps nothing secret."""
        with self.folder.reading() as state:
            return bundle.export(state, Path(path), full)

    def _receipt(self, entered: int) -> Receipt:
        now = self.status()
        return Receipt(entered, now.cards_unread, now.head)


def _stated(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _set_in(reader: ReaderSettings) -> dict[str, Any]:
    return {name: getattr(reader, name) for name in to_builtins(reader)}


def _listed(sources: Sources) -> list[Any]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]
