"""An audit as it would stand if it were committed under some design. Nothing here reads the seed or the paper."""

import atexit
import dataclasses
import gc
import itertools
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from tallystick import __version__
from tallystick.audit.committing.drafting import check_method, publish, terms_of
from tallystick.audit.committing.publishing import Publisher
from tallystick.audit.folder import Folder
from tallystick.audit.intake.inputs import Inputs
from tallystick.audit.intake.reconciling import take_survey
from tallystick.audit.intake.survey import Survey
from tallystick.audit.methods import OPTIONS
from tallystick.audit.settings import Settings, read_settings
from tallystick.audit.state import State
from tallystick.designs import design_named
from tallystick.election.catalogue import find_name
from tallystick.record import FORMAT
from tallystick.record import events as e
from tallystick.record.blobs import Blobs
from tallystick.record.log import encode

T = TypeVar("T")


class _Scratch(Blobs):
    """None outlives the preview, so files are numbered, not hashed, and JSON stays in memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._names = (f"{number:064x}" for number in itertools.count())
        self._json: dict[str, bytes] = {}

    def put(self, chunks: Iterable[bytes]) -> str:
        name = next(self._names)
        with (self.folder / name).open("wb") as file:
            file.writelines(chunks)
        return name

    def put_json(self, value: object) -> str:
        name = next(self._names)
        self._json[name] = msgspec.json.encode(value)
        return name

    def get_json(self, name: str, kind: type[T]) -> T:
        return msgspec.json.decode(self._json[name], type=kind)


class Previews:
    """Use it in a `with` block, which holds the scratch files. `settings` are the audit's own, made complete.

    A `risk_limit` replaces that of every contest.
    """

    def __init__(self, folder: Folder, risk_limit: float | None = None) -> None:
        with folder.reading() as state:
            self._inputs = Inputs.of(folder, state.files)
            frozen = state.custody.settings if state.commitment else None
        given = msgspec.toml.decode(frozen, type=Settings) if frozen else read_settings(folder.settings)
        self._survey = take_survey(self._inputs, given)
        self.settings = self._survey.settings
        if risk_limit:
            contests = {
                name: replace(own, risk_limit=risk_limit) for name, own in self.settings.contests.items()
            }
            self.settings = replace(self.settings, contests=contests)

    def __enter__(self) -> Self:
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._blobs = _Scratch(Path(self._scratch.name))
        self._publishers: dict[bytes, Publisher] = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()
        if Path(self._scratch.name).exists():
            # Windows cannot delete the files that a state still maps, and they hold votes.
            atexit.register(self._scratch.cleanup)
            atexit.register(gc.collect)  # The last registered runs first.

    @cached_property
    def designs(self) -> list[str]:
        """Those that the files allow, leaving out any that would only repeat another."""
        totals, own = self._survey.totals, self.settings
        records, pools = totals.cards > 0, bool(totals.pools or own.design_options.get("pooled_tabulators"))
        allowed = {
            "comparison": records,
            "polling": True,
            "batch": records or pools,
            "pooled": pools,
            "hybrid": records and pools,
            "stratified": (records or pools) and len(self._survey.counties) > 1,
        }
        return [design for design, fits in allowed.items() if fits or design == own.design]

    def state(self, design: str, targets: Sequence[str] = ()) -> State:
        """If `targets` names any contests, only those are targeted."""
        survey, blobs = self._under(design, targets), self._blobs
        terms, custody = terms_of(survey, self._published(survey), blobs, e.NO_PREVIOUS)
        state = State(blobs)
        state.apply(encode(state.head, e.Created(FORMAT, f"tallystick {__version__}"), e.Private()))
        state.apply(encode(state.head, e.Committed(blobs.put_json(terms)), e.Private(custody=custody)))
        return state

    def _published(self, survey: Survey) -> Publisher:
        """Designs that pool the same cards have the same evidence."""
        method = check_method(survey)
        design, options = method.design, method.options
        pooling = (
            design.compares,
            design.uses_totals,
            design.by_batch,
            options.combined,
            options.pooled_tabulators,
        )
        if (key := msgspec.json.encode(pooling)) not in self._publishers:
            self._publishers[key] = publish(survey, self._inputs, self._blobs, e.NO_PREVIOUS)
        return self._publishers[key]

    def _under(self, design: str, targets: Sequence[str]) -> Survey:
        """Another design takes its own test, and keeps only the options and bounds that it can use."""
        settings = self.settings
        named = {find_name(name, settings.contests, "contest") for name in targets}
        changes: dict[str, Any] = {"cards_at_most": None} if design_named(design).uses_totals else {}
        contests = {
            name: replace(own, target=name in named if named else own.target, **changes)
            for name, own in settings.contests.items()
        }
        if design != settings.design:
            options = {key: value for key, value in settings.design_options.items() if key in OPTIONS[design]}
            settings = replace(settings, design=design, test="", test_options={}, design_options=options)
        return dataclasses.replace(self._survey, settings=replace(settings, contests=contests))
