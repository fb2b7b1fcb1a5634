"""Freeze audits and a reading of scans: `PYTHONPATH=tests python tests/frozen/freeze.py`, once for each format.

Files that exist are never written again, since later releases must open them as they are.
"""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from support import designs as d
from support import elections as e
from support.scans import VOTES, Ballot, save

from tallystick import Audit, Reading, read_scans
from tallystick.marks import store
from tallystick.marks.assessing import Label, give_label, progress
from tallystick.record import FORMAT

HERE = Path(__file__).resolve().parent
# The log records the login name.
os.environ["LOGNAME"] = "clerk"


def comparison(here):
    """A sealed batch, a bound, a ranked contest, a tie that is counted by hand, and a corrected reading."""
    deck = e.cards(A=330, B=60, C=10, blank=4)
    for i, card in enumerate(deck):
        card |= {"Levy": "AAAAAAAB"[i // 2 % 8]} if i % 2 else {"Judge": "AB"[i // 2 % 2]}
    ranks = [(1, 2, 0), (1, 0, 2), (1, 2, 3), (0, 1, 2), (2, 0, 1)] * 20
    records = [e.write_records(here / "Alder.csv", deck), d.write_plain(here / "Birch.csv", ranks, "rank 3")]
    records[1].write_text(records[1].read_text().replace("Mayor", "Clerk"))
    manifests = [
        e.write_manifest(here / f"{county}-manifest.csv", cards, county=county)
        for county, cards in (("Alder", 404), ("Birch", 100))
    ]
    config = e.settings({"Levy": {"cards_at_most": 203}}, local_contests=True)
    return {"records": records, "manifest": manifests, "config": config}


def mixed(design):
    def files(here):
        records = d.mixed_files(here, e.cards(A=420, B=150, C=30), 0 if design == "batch" else 400, 20)
        return {"records": records, "manifest": e.write_manifest(here / "m.csv", 600, 20), "design": design}

    return files


def freeze(name, files):
    """The folder is kept with its first round open, and the bundles once it is finished."""
    audit = Audit.new("audit", **files(Path()))
    audit.commit()
    audit.seed(e.SEED)
    cards = audit.draw().cards
    if name == "comparison":
        first = cards[0]
        audit.enter(Reading(first.id, found=False, comment="Not in its box"))
        audit.enter(Reading(first.id, rest_absent=True, reason="Found in the next box"))
    for derived in ("cache", "rounds"):
        shutil.rmtree(Path("audit", derived))
    shutil.make_archive(str(HERE / f"{FORMAT}-{name}-folder"), "zip", "audit")
    audit.rehearse()
    audit.close()
    e.finish(audit)
    audit.export(HERE / f"{FORMAT}-{name}-public.zip")
    audit.export(HERE / f"{FORMAT}-{name}-full.zip", full=True)


def freeze_reading(path):
    """One card of fills and a dot, which an assessor has called a vote, and one card of crosses."""
    ballot = Ballot(Path("layout"))
    pages = {"1.jpg": ballot.scan(VOTES | {13: "dot"}), "2.jpg": ballot.scan(dict.fromkeys(VOTES, "cross"))}
    read_scans(save(Path("scans"), pages), layout="layout", out="reading")
    with store.opened("reading") as kept:
        give_label(kept, "clerk", progress(kept, "clerk", "review").next, Label("dot", "marginal", "mark"))
        for table, column in (("listed", "path"), ("seen", "path"), ("run", "settings")):
            kept.database.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, '')", (str(Path.cwd()),)
            )
        kept.database.execute("UPDATE run SET settings = CAST(settings AS BLOB)")
        kept.database.commit()
        kept.database.execute("VACUUM INTO ?", (str(path),))


if not (reading := HERE / f"{store.VERSION}-reading.sqlite").exists():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        freeze_reading(reading)

for name, files in {"comparison": comparison, **{n: mixed(n) for n in ("batch", "pooled", "hybrid")}}.items():
    if not (HERE / f"{FORMAT}-{name}-folder.zip").exists():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            freeze(name, files)
