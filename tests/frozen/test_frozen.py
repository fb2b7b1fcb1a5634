"""Audits and readings stored by each format still open and go on. `freeze.py` made them from generated elections."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.elections import finish
from support.scans import VOTES, as_marks, not_blank, rows

from tallystick import Audit, settle_marks, verify_audit, write_report
from tallystick.marks import store
from tallystick.record import FORMAT

HERE = Path(__file__).parent
FROZEN = sorted(path.name.removesuffix("-folder.zip") for path in HERE.glob("*-folder.zip"))


def test_every_format_is_frozen():
    assert {int(name.split("-")[0]) for name in FROZEN} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("kind", ["public", "full"])
@pytest.mark.parametrize("name", FROZEN)
def test_a_stored_bundle_verifies(name, kind):
    assert verify_audit(HERE / f"{name}-{kind}.zip").verdict == "verified"


@pytest.mark.parametrize("name", FROZEN)
def test_a_stored_folder_goes_on_to_the_same_end(name, tmp_path):
    shutil.unpack_archive(HERE / f"{name}-folder.zip", tmp_path)
    audit = Audit(tmp_path)
    assert audit.status().stage == "reading" and audit.sheets().files
    audit.rehearse()
    audit.close()
    stored = verify_audit(HERE / f"{name}-public.zip").contests
    assert [c.state for c in finish(audit).contests] == [c.state for c in stored]
    assert Path(write_report(audit).report).stat().st_size
    assert verify_audit(tmp_path).verdict == "verified"


def test_a_folder_of_a_newer_format_is_refused(tmp_path, run):
    shutil.unpack_archive(HERE / f"{FROZEN[0]}-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as log:
        log.execute(f"PRAGMA user_version = {FORMAT + 1}")
    status, _, message = run("audit", "status", tmp_path)
    assert status == 2 and f"format {FORMAT + 1}" in message and "Upgrade" in message


@pytest.mark.parametrize("version", range(1, store.VERSION + 1))
def test_a_stored_reading_keeps_its_marks_types_and_labels(version, tmp_path):
    shutil.copy(HERE / f"{version}-reading.sqlite", tmp_path / store.FILE)
    assert settle_marks(tmp_path).assessors == {"clerk": 1}
    assert not_blank(tmp_path, "1.jpg") == as_marks([*VOTES, 13])
    assert not_blank(tmp_path, "2.jpg") == as_marks(VOTES)
    assert {row["mark_type"] for row in rows(tmp_path / "targets.csv")} == {"empty", "filled", "dot", "cross"}
