"""Sorting pages into styles, and making a blank from voted pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from tallystick.marks.images import Page, load
from tallystick.marks.matching import Template, aligned
from tallystick.marks.pixels import Array, decoded, encoded, grown, square
from tallystick.marks.registration import Frame, Scan, Warp
from tallystick.marks.surroundings import LABEL_REACH
from tallystick.marks.wording import WORD, Wording, on_two_lines

ALIKE_SHARE = 0.55
MOST_STACKED = 15
SAME_LIKENESS = 0.82
"""Pages of one scanner agree more closely than a page and a template need to."""
FEWEST_REPLACED = 7
"""Work pixels, within one word, that each of two pages has and the other lacks."""


@dataclass(frozen=True)
class Sheet:
    """A page laid over its pile's frame, as the JPEG `picture`.

    `bits` are its firm ink, and the places near any ink, packed.
    """

    page: Page
    upright: bool
    aspect: float
    bits: Array
    picture: bytes

    @classmethod
    def of(cls, page: Page, warp: Warp) -> "Sheet":
        work = warp.exact_work()
        bits = np.packbits([work > 150, grown(work, 1) > 60], axis=-1)
        aspect = len(warp.scan.grey) / warp.scan.grey.shape[1]
        return cls(page, bool(warp.matrix[0, 0] > 0), aspect, bits, encoded(work, ".jpg"))


@dataclass
class Pile:
    """Pages that can be laid over one another. They may yet be of several styles."""

    frame: Frame
    sheets: list[Sheet] = field(default_factory=list)


def add_to_pile(piles: list[Pile], page: Page, scan: Scan) -> bool:
    """False if the page has too little print to be registered."""
    for pile in sorted(piles, key=lambda pile: -float(pile.frame.signature @ scan.signature))[:8]:
        warp = aligned(pile.frame, scan)
        if warp and warp.share >= ALIKE_SHARE:
            pile.sheets.append(Sheet.of(page, warp))
            return True
    frame = Frame(scan)
    if warp := aligned(frame, scan):
        piles.append(Pile(frame, [Sheet.of(page, warp)]))
    return warp is not None


def reference(sheets: Sequence[Sheet]) -> Sheet:
    """A page of the usual shape that lies the way most do."""
    upright = 2 * sum(sheet.upright for sheet in sheets) >= len(sheets)
    aspect = float(np.median([sheet.aspect for sheet in sheets]))
    return min(sheets, key=lambda sheet: (abs(sheet.aspect - aspect) > 0.03, sheet.upright != upright))


def stacked(sheets: Sequence[Sheet], over: Page) -> Array:
    """The print that the pages share, in the pixels of the page `over`.

    Each pixel is the lightest in the stack, or in a deep stack the second lightest, as one page may be torn or pale.
    """
    head = Scan(load(over))
    if [sheet.page for sheet in sheets] == [over]:
        return head.grey
    frame, size = Frame(head), (head.grey.shape[1], len(head.grey))
    lightest = second = np.zeros_like(head.grey)
    depth = 0
    for sheet in sheets[:: -(-len(sheets) // MOST_STACKED)]:
        if warp := aligned(frame, head if sheet.page == over else Scan(load(sheet.page))):
            layer = cv2.convertScaleAbs(warp.straightened(size, 1 / frame.scale), alpha=255 / warp.scan.paper)
            lightest, second = np.maximum(lightest, layer), np.maximum(second, np.minimum(lightest, layer))
            depth += 1
    return head.grey if not depth else second if depth >= 6 else lightest


def split(sheets: Sequence[Sheet], width: int, differ: Callable[[Array, Array], bool]) -> list[list[Sheet]]:
    """Groups whose print agrees. A group is known by the ink that all its pages share, which leaves out handwriting."""
    groups: list[tuple[Array, list[Sheet]]] = []
    pending = [(sheet.bits, [sheet]) for sheet in sheets]
    # The second pass joins groups that were parted only by handwriting on their first pages.
    for _ in range(2):
        groups = []
        for bits, members in pending:
            ink = np.unpackbits(bits, axis=-1, count=width)
            for i, (shared, known) in enumerate(groups):
                if not differ(np.unpackbits(shared, axis=-1, count=width), ink):
                    # Two pages clear the handwriting; many more would wear the print away.
                    groups[i] = (shared & bits if len(known) < 3 else shared, known + members)
                    break
            else:
                groups.append((bits, members))
        pending = groups
    return [members for _, members in groups]


def split_by_edits(sheets: Sequence[Sheet]) -> list[list[Sheet]]:
    groups: list[list[Sheet]] = []
    for sheet in sheets:
        members = next((known for known in groups if not is_edited(known[0].page, sheet.page)), None)
        if members is None:
            groups.append(members := [])
        members.append(sheet)
    return groups


def is_edited(one: Page, other: Page) -> bool:
    """Whether two pages agree pixel for pixel but for a detail. Scans never do, so even one digit is meant."""
    a, b = load(one), load(other)
    if a.shape != b.shape:
        return False
    gaps = cv2.absdiff(a, b)
    return bool(gaps.max() > 64 and cv2.countNonZero(gaps) < 0.1 * np.count_nonzero(a < 128))


def split_by_names(sheets: Sequence[Sheet], common: Template) -> list[list[Sheet]]:
    """Groups with the same names beside their targets. Stacking wears such names away, so both sides are searched."""
    rows = [box.padded(LABEL_REACH, 0.6 * (box.bottom - box.top)) for box in common.boxes]
    groups: list[tuple[Wording, list[Sheet]]] = []
    for sheet in sheets:
        picture = decoded(sheet.picture)
        members = next((known for wording, known in groups if not _is_renamed(wording, picture)), None)
        if members is None:
            groups.append((Wording(picture, rows, common.boxes), members := []))
        members.append(sheet)
    return [members for _, members in groups]


def _is_renamed(wording: Wording, picture: Array) -> bool:
    """Other print on two lines. Handwriting is taller than print, and seldom in one place on both pages."""
    words = wording.changed(picture, SAME_LIKENESS, least_ink=0.6)
    return on_two_lines(word for word in words if word.bottom - word.top <= 1.25 * WORD[1])


class Contrast:
    """Tells printed differences between two pages from voters' ink. `common` is what the whole pile shares."""

    def __init__(self, common: Template) -> None:
        self.common = common
        self.open = np.zeros_like(common.frame.work)
        self.open[12:-12, 12:-12] = 1
        for box in common.boxes:
            box.padded(0.5 * (box.right - box.left), 0.5 * (box.bottom - box.top)).of(self.open)[:] = 0

    def in_contests(self, a: Array, b: Array) -> bool:
        """Other names beside the targets, or other targets."""
        ours, theirs = self._own(a, b)
        if _replaced(ours & self.common.body, theirs & self.common.body, 2 * FEWEST_REPLACED):
            return True
        return any(
            self.common.shows_target(255 * only, 255 * page[0]) for only, page in ((ours, a), (theirs, b))
        )

    def anywhere(self, a: Array, b: Array) -> bool:
        """Also another precinct's name or code."""
        ours, theirs = self._own(a, b)
        return _replaced(ours, theirs, FEWEST_REPLACED) or _has_bar(ours) or _has_bar(theirs)

    def _own(self, a: Array, b: Array) -> tuple[Array, Array]:
        return a[0] & ~b[1] & self.open, b[0] & ~a[1] & self.open


def _replaced(ours: Array, theirs: Array, fewest: int) -> bool:
    a, b = (cv2.boxFilter(only, -1, WORD, normalize=False) for only in (ours, theirs))
    return bool(np.minimum(a, b).max() >= fewest)


def _has_bar(only: Array) -> bool:
    """A solid rectangle, as in a row of code marks."""
    stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(only, cv2.MORPH_OPEN, square(3)))[2][1:]
    _, _, width, height, area = stats.T
    return bool(((area >= 30) & (area < 250) & (area > 0.85 * width * height)).any())
