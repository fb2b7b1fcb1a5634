"""`scan layout`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from tallystick.election.display import Block, Result, Table
from tallystick.election.errors import refuse
from tallystick.election.progress import tracked
from tallystick.election.text import plural
from tallystick.formats.sources import FilePath
from tallystick.formats.spreadsheets import write_csv
from tallystick.marks.images import Page, Refused, load, pages_in, release, text_runs
from tallystick.marks.inspecting import cut, target_matrices
from tallystick.marks.layouts import TARGETS_FILE, Style, Target, write_targets
from tallystick.marks.matching import Library, Template, aligned, is_bare
from tallystick.marks.pixels import Array, encoded
from tallystick.marks.registration import Frame, Scan
from tallystick.marks.surroundings import box_of
from tallystick.marks.survey.finding import Found, find_targets
from tallystick.marks.survey.naming import named_targets
from tallystick.marks.survey.stacking import (
    Contrast,
    Pile,
    Sheet,
    add_to_pile,
    is_edited,
    reference,
    split,
    split_by_edits,
    split_by_names,
    stacked,
)

MOST_PAGES = 2000
MOST_MERGED = 20
"""With more styles than this, comparing every pair would take too long."""
_COLOURS = ((40, 40, 210), (190, 90, 0), (30, 130, 20), (160, 30, 160))


class FoundStyle(Result, frozen=True):
    name: str
    pages: int
    targets: int
    contests: int
    shape: str
    template: str
    overlay: str


class ScanLayout(Result, frozen=True):
    folder: str
    styles: list[FoundStyle]
    refused: dict[str, str]

    def blocks(self) -> list[Block]:
        rows = [(s.name, s.pages, s.targets, s.shape, s.contests, s.overlay) for s in self.styles]
        blocks: list[Block] = [Table(("Style", "Pages", "Targets", "Shape", "Contests", "Overlay"), rows)]
        if self.refused:
            title = f"{plural(len(self.refused), 'page')} left out"
            blocks.append(Table(("Page", "Reason"), list(self.refused.items())[:10], title))
        if any(style.pages < 3 for style in self.styles):
            blocks.append(
                "A style made from one or two voted pages may lack targets. A blank ballot is best."
            )
        file = Path(self.folder) / TARGETS_FILE
        return [
            *blocks,
            f"Check each overlay. Then correct the contest, option and vote_for columns in {file}",
        ]


class _Draft(NamedTuple):
    pages: list[Page]
    over: Page
    blank: Array
    found: list[Found]


def find_layout(*images: FilePath, out: FilePath) -> ScanLayout:
    """Group pages into styles and find their targets. Write templates, overlays and `targets.csv` into `out`."""
    folder = Path(out)
    if (folder / TARGETS_FILE).exists():
        raise refuse(
            "There is a table of targets here, which may hold your names.", "Give a new folder.", str(out)
        )
    try:
        with threadpool_limits(1):
            piles, refused = _piles(pages_in(images, skip=folder))
            drafts = [draft for pile in tracked(piles, "Finding targets") for draft in _drafts(pile)]
            drafts = _without_strays(_merged(drafts), refused)
        if not any(draft.found for draft in drafts):
            why = "".join(f" {file} is {reason}." for file, reason in list(refused.items())[:3])
            raise refuse(
                f"No ovals, boxes or broken arrows were found.{why}", "Give scans or a PDF of a ballot."
            )
        return _written(folder, drafts, refused)
    finally:
        release()


def _piles(listed: Iterator[Page]) -> tuple[list[Pile], dict[str, str]]:
    pages = list(dict.fromkeys(islice(listed, MOST_PAGES + 1)))
    if len(pages) > MOST_PAGES:
        raise refuse(
            f"There are over {MOST_PAGES:,} pages.", "Give a blank, or about 15 voted pages, of each style."
        )
    piles: list[Pile] = []
    refused = {}
    for page in tracked(pages, "Sorting pages"):
        try:
            scan = Scan(load(page))
            if is_bare(scan) or not add_to_pile(piles, page, scan):
                raise Refused("empty: next to nothing is printed on the page")
        except Refused as why:
            refused[page.name] = str(why)
    return piles, refused


def _draft(sheets: Sequence[Sheet], over: Page) -> _Draft:
    found, blank = find_targets(stacked(sheets, over))
    return _Draft([sheet.page for sheet in sheets], over, blank, found)


def _style(draft: _Draft, name: str = "") -> Style:
    targets = tuple(Target(str(i), "", "", 1, *spot) for i, spot in enumerate(draft.found))
    return Style(name, draft.over.name, targets)


def _template(draft: _Draft) -> Template:
    return Template(_style(draft), Scan(draft.blank))


def _drafts(pile: Pile) -> Iterator[_Draft]:
    common = _draft(pile.sheets, pile.sheets[0].page)
    if len(pile.sheets) == 1:
        yield common
        return
    contrast, width = Contrast(_template(common)), pile.frame.size[0]
    alike = split(pile.sheets, width, contrast.in_contests)
    for group in (group for sheets in alike for group in split_by_names(sheets, contrast.common)):
        over = reference(group).page
        whole = common if len(group) == len(pile.sheets) and over == common.over else _draft(group, over)
        variants = split(group, width, contrast.anywhere)
        # Print that differs on every voted page is a serial number or a stamp, and makes no style.
        repeated = [variant for variant in variants if len(variant) > 1]
        if 1 < len(group) <= 200 and _all_unmarked(whole):
            blanks = [same for variant in variants for same in split_by_edits(variant)]
            yield from (_draft(same, same[0].page) for same in blanks) if len(blanks) > 1 else [whole]
        elif len(repeated) > 1 and sum(map(len, repeated)) >= 0.8 * len(group):
            yield from (_variant(whole, variant) for variant in repeated)
            yield from (_draft(variant, variant[0].page) for variant in variants if len(variant) == 1)
        else:
            yield whole


def _merged(drafts: list[_Draft]) -> list[_Draft]:
    """One style's pages can be parted where some were piled with a similar style. Their blanks then agree."""
    if len(drafts) > MOST_MERGED:
        return drafts
    kept: list[_Draft] = []
    for draft in drafts:
        same = next((i for i, other in enumerate(kept) if _is_same(draft, other)), None)
        if same is None:
            kept.append(draft)
        else:
            deeper = max(kept[same], draft, key=lambda each: len(each.pages))
            kept[same] = deeper._replace(pages=kept[same].pages + draft.pages)
    return kept


def _is_same(one: _Draft, other: _Draft) -> bool:
    if len(one.found) != len(other.found) or _are_two_blanks(one, other):
        return False
    template = _template(one)
    warps = [aligned(template.frame, Scan(draft.blank)) for draft in (one, other)]
    width = template.frame.size[0]
    sheets = [Sheet.of(one.over, warp) for warp in warps if warp]
    inks = [np.unpackbits(sheet.bits, axis=-1, count=width) for sheet in sheets]
    return (
        len(inks) == 2
        and not Contrast(template).anywhere(*inks)
        and len(split_by_names(sheets, template)) == 1
    )


def _are_two_blanks(one: _Draft, other: _Draft) -> bool:
    return is_edited(one.over, other.over) and _all_unmarked(one) and _all_unmarked(other)


def _variant(whole: _Draft, sheets: Sequence[Sheet]) -> _Draft:
    """The variant's own print, with the targets of the deeper stack unless it has more."""
    blank = stacked(sheets, whole.over).copy()
    if len(find_targets(blank)[0]) > len(whole.found):
        return _draft(sheets, reference(sheets).page)
    for spot in whole.found:
        area = spot.box(int(spot.height))
        area.of(blank)[:] = area.of(whole.blank)
    return whole._replace(pages=[sheet.page for sheet in sheets], blank=blank)


def _all_unmarked(draft: _Draft) -> bool:
    template = _template(draft)
    for page in draft.pages:
        scan = Scan(load(page))
        warp = aligned(template.frame, scan)
        pairs = zip(target_matrices(template, warp), template.printed, strict=True) if warp else ()
        if any(cut(scan, matrix, printed).inked for matrix, printed in pairs):
            return False
    return True


def _without_strays(drafts: list[_Draft], refused: dict[str, str]) -> list[_Draft]:
    """A page that stands alone may be a damaged page of a style for which there are several."""
    library = Library()
    several = {str(i): draft for i, draft in enumerate(drafts) if len(draft.pages) > 1 and draft.found}
    for name, draft in several.items():
        library.add(_style(draft, name), draft.blank.copy)
    kept = []
    for draft in drafts:
        try:
            if len(draft.pages) == 1 and several:
                like = several[library.identify(Scan(load(draft.over)))[0].style.name]
                if not _are_two_blanks(like, draft):
                    like.pages.append(draft.over)
                    continue
        except Refused as why:
            if str(why).startswith("partial"):
                refused[draft.over.name] = "partial: only part of the page is there"
                continue
        kept.append(draft)
    return kept


def _written(folder: Path, drafts: list[_Draft], refused: dict[str, str]) -> ScanLayout:
    for part in ("templates", "overlays"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    styles, summaries = [], []
    for number, draft in enumerate(drafts, 1):
        name = f"style-{number}"
        targets = named_targets(name, draft.found, Frame(Scan(draft.blank)), text_runs(draft.over))
        template, overlay = (folder / part / f"{name}.png" for part in ("templates", "overlays"))
        template.write_bytes(encoded(draft.blank))
        overlay.write_bytes(encoded(_overlay(draft.blank, targets)))
        styles.append(Style(name, str(template), targets))
        counts = (len(draft.pages), len(targets), len({target.contest for target in targets}))
        summaries.append(
            FoundStyle(name, *counts, targets[0].shape if targets else "", str(template), str(overlay))
        )
    rows = [
        (page.name, "read", s.name, "")
        for s, draft in zip(styles, drafts, strict=True)
        for page in draft.pages
    ]
    rows += [(file, "refused", "", reason) for file, reason in refused.items()]
    write_csv(folder / "pages.csv", ("file", "status", "layout", "reason"), rows)
    write_targets(folder / TARGETS_FILE, styles)
    return ScanLayout(str(folder), summaries, refused)


def _overlay(blank: Array, targets: Sequence[Target]) -> Array:
    """Each target boxed and numbered, in one colour a contest."""
    picture: Array = cv2.cvtColor((blank // 2 + 128).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    contests = list(dict.fromkeys(target.contest for target in targets))
    for target in targets:
        box, colour = box_of(target).padded(4, 4), _COLOURS[contests.index(target.contest) % len(_COLOURS)]
        cv2.rectangle(picture, box[:2], box[2:], colour, 2)
        place = (box.left + 6, box.bottom - 6)
        cv2.putText(
            picture, target.id, place, cv2.FONT_HERSHEY_SIMPLEX, min(target.height / 30, 1), colour, 2
        )
    return picture
