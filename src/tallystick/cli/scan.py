"""`scan` and its steps."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from tallystick.cli.output import Json, Many, key_values, show, showing_progress

app = App(name="scan", help="Read the marks on ballot images.")

Images = Annotated[Path, Parameter(help="JPEG, PNG, TIFF or PDF files, or folders or zips of them.")]
Reading = Annotated[Path, Parameter(help="The folder that `scan read` wrote.")]
Labelled = Annotated[
    Path, Parameter(help="Readings whose marks were assessed, or an atlas of labelled crops.")
]
Out = Annotated[Path, Parameter(help="The folder to write.")]
Seed = Annotated[int, Parameter(help="The seed for random choices.")]


@app.command(sort_key=1)
def layout(*images: Images, out: Out, json: Json = False) -> None:
    """Find the styles and their targets, from blank ballots or from voted pages."""
    from tallystick.marks.survey.api import find_layout

    with showing_progress():
        result = find_layout(*images, out=out)
    show(result, json, "scan", "read", "IMAGES", "--layout", out, "--out", "reading")


@app.command(sort_key=2)
def read(
    *images: Images,
    layout: Path,
    out: Out,
    rules: str = "standard",
    model: Path | None = None,
    duplex: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    json: Json = False,
) -> None:
    """Read each target as a mark, a blank or a case for review. Run it again to resume.

    Parameters
    ----------
    layout
        A folder made by `scan layout`, or a table of targets.
    rules
        Which types of mark count: standard, fills-only, in-target, voter-intent, or a file from `scan rules`.
    model
        A mark model made by `scan train`.
    duplex
        Take the pages in pairs, as front and back, whatever their names.
    workers
        The number of processes. The default is one a core.
    scheduler
        The address of a dask scheduler, to use its workers instead.
    """
    from tallystick.marks.reading import read_scans

    with showing_progress():
        result = read_scans(
            *images,
            layout=layout,
            out=out,
            rules=rules,
            model=model,
            duplex=duplex,
            workers=workers,
            scheduler=scheduler,
        )
    show(result, json, "scan", "compare", out, "--records", "RECORDS")


@app.command(sort_key=3)
def compare(
    folder: Reading,
    /,
    *,
    records: Annotated[list[Path], Many],
    in_order: bool = False,
    reader: list[str] | None = None,
    json: Json = False,
) -> None:
    """List where the images disagree with the machine's records, and whether that could exceed a margin.

    Parameters
    ----------
    records
        The voting system's cast vote records, or its batch totals.
    in_order
        Pair the nth card with the nth record, where the file names do not say which is which.
    reader
        What a file does not say about itself, as name=value.
    """
    from tallystick.marks.comparison.api import compare_scans

    with showing_progress():
        result = compare_scans(folder, *records, in_order=in_order, reader=key_values(reader))
    show(result, json)


@app.command(sort_key=4)
def rules(name: str = "standard", /, *, out: Path | None = None, json: Json = False) -> None:
    """Show which types of mark count.

    Parameters
    ----------
    name
        standard, fills-only, in-target, voter-intent, or a file.
    out
        Write the rule set to this TOML file, to edit.
    """
    from tallystick.marks.rulesets import rule_set

    show(rule_set(name, out), json)


@app.command(sort_key=5)
def settle(folder: Reading, /, *, json: Json = False) -> None:
    """Write a reading's files again with the decisions that assessors made in `tallystick serve`."""
    from tallystick.marks.assessing import settle_marks

    show(settle_marks(folder), json)


@app.command(sort_key=6)
def train(*labelled: Labelled, out: Path, generated: int = 1000, seed: Seed = 0, json: Json = False) -> None:
    """Fit a mark model to generated marks and labelled ones.

    Parameters
    ----------
    out
        The JSON file to write.
    generated
        The number of marks of each type to generate.
    """
    from tallystick.marks.training import train_model

    with showing_progress():
        result = train_model(*labelled, out=out, generated=generated, seed=seed)
    show(result, json)


@app.command(sort_key=7)
def study(*labelled: Labelled, out: Out, seed: Seed = 0, json: Json = False) -> None:
    """Repeat the study of NISTIR 8069: triage, features and classifiers. With no input, use generated marks."""
    from tallystick.reports.scan_study import study_marks

    with showing_progress():
        result = study_marks(*labelled, out=out, seed=seed)
    show(result, json)


@app.command(sort_key=8)
def deck(
    *,
    out: Out,
    layout: Path | None = None,
    cards: int = 20,
    shape: Literal["oval", "box", "arrow"] = "oval",
    marks: Literal["lifelike", "grid", "filled"] = "lifelike",
    inches: float = 8.5,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Make a printable test deck with known marks, and imitation scans of it.

    Parameters
    ----------
    layout
        Your own ballot's layout. Without one, a test ballot is made.
    cards
        The number of pages to mark.
    shape
        The test ballot's targets.
    marks
        Every type of mark, the grid of NISTIR 8069, or only plain fills.
    inches
        The width of the paper.
    """
    from tallystick.marks.synthetic.decks import make_deck

    with showing_progress():
        result = make_deck(
            out, layout=layout, cards=cards, shape=shape, marks=marks, inches=inches, seed=seed
        )
    show(result, json, "scan", "read", out / "scans", "--layout", result.layout, "--out", "reading")
