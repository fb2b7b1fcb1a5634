"""Which style a page is, or why it is none of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce

import cv2
import numpy as np

from tallystick.election.errors import refuse
from tallystick.marks.images import Refused
from tallystick.marks.layouts import Style
from tallystick.marks.pixels import Array, grown, halved, moved, scaling, square
from tallystick.marks.registration import (
    FEWEST_ANCHORS,
    Frame,
    Scan,
    Warp,
    refined,
    register,
    register_roughly,
)
from tallystick.marks.surroundings import HEADING_REACH, Box, box_of, label_boxes
from tallystick.marks.tiles import Printed, printed_target
from tallystick.marks.twins import Twins
from tallystick.marks.wording import WORD, Wording, on_two_lines

TWIN_SHARE = 0.93
SURE_SHARE = 0.85
FAMILY_SHARE = 0.75
LEAST_SHARE = 0.35
"""Shares of a template's anchors that are found on a page."""
MOST_FAMILIES_TRIED = 24
MOST_MEMBERS_TRIED = 12
MOST_MISSING = 14
"""Work pixels of print that may be absent from an area of the size of a `WORD`."""
LEAST_LIKENESS = 0.7
FAIR_LIKENESS = 0.76
"""Correlations with the template's words. No word may be under the first, and only one line under the second."""


class Template:
    """A style prepared for reading."""

    def __init__(self, style: Style, blank: Scan) -> None:
        self.style = style
        self.frame = Frame(blank)
        height, width = blank.grey.shape
        if any(target.x >= width or target.y >= height for target in style.targets):
            raise refuse(
                f"A target of {style.name!r} lies outside its template.", "Check x and y.", style.template
            )
        if len(self.frame.anchors) < FEWEST_ANCHORS:
            raise refuse(
                "The template has too little print.", "Give a picture of the blank page.", style.template
            )
        self.printed: list[Printed] = [printed_target(blank, target) for target in style.targets]
        self.choices = [(target.contest, target.option, target.vote_for) for target in style.targets]
        self.centres = np.array([(t.x, t.y) for t in style.targets]).reshape(-1, 2)
        self.boxes = [box_of(target, self.frame.scale) for target in style.targets]

    @cached_property
    def labels(self) -> list[Box]:
        return label_boxes(self.frame, self.style.targets)

    @cached_property
    def weights(self) -> Array:
        return self.frame.weights(self.centres * self.frame.scale)

    @cached_property
    def body(self) -> Array:
        """Where the labels and headings are. Banners, bar codes and precinct names elsewhere may vary."""
        body = np.full(self.frame.work.shape, not self.boxes)
        for label in self.labels:
            label._replace(top=label.top - HEADING_REACH).of(body)[:] = True
        for box in self.boxes:
            box.padded(3, 3).of(body)[:] = False
        return body

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.frame.work, self.labels, self.boxes)

    @cached_property
    def firm_print(self) -> Array:
        """The places, in the flattened work picture, of the body's firm lettering.

        Rules and timing marks name nothing, and are the first to be cut off or to stray from their places.
        """
        work = self.frame.work
        shapes = ((1, 25), (21, 1), (3, 9))
        bars = (cv2.morphologyEx(work, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in shapes)
        return np.flatnonzero(self.body & (work > 140) & (grown(reduce(cv2.max, bars), 1) <= 140))

    @cached_property
    def allowed(self) -> Array:
        """The most darkness that is not added ink. Near the template's print and targets, none is."""
        allowed = np.where(grown(self.frame.work, 2) < 70, 100, 255).astype(np.uint8)
        for box in self.boxes:
            box.padded(0.4 * (box.right - box.left), 0.4 * (box.bottom - box.top)).of(allowed)[:] = 255
        return allowed

    def added(self, warp: Warp) -> Array:
        """255 where the page has ink and the template has none."""
        return cv2.compare(warp.work, self.allowed, cv2.CMP_GT)

    def missing(self, warp: Warp) -> int:
        """The most print that is absent from any one word. A voter adds ink, but takes none away."""
        absent = self.firm_print[grown(warp.work, 1).take(self.firm_print) < 70]
        if len(absent) <= MOST_MISSING:
            return len(absent)
        picture = np.zeros_like(warp.work)
        picture.ravel()[absent] = 1
        return int(cv2.boxFilter(picture, -1, WORD, normalize=False).max())

    def has_other_names(self, warp: Warp) -> bool:
        if not self.wording.changed(warp.work, FAIR_LIKENESS):
            return False
        # The quick picture has seams, which may have broken a word.
        changed = self.wording.changed(warp.exact_work(), FAIR_LIKENESS)
        return min(changed.values(), default=1) < LEAST_LIKENESS or on_two_lines(changed)

    def fault(self, warp: Warp) -> str:
        """Why the page cannot be read as this style, or nothing."""
        name, anchors = self.style.name, self.frame.anchors
        places = warp.at(self.centres * self.frame.scale, self.weights)
        cut = ((places < 0) | (places >= warp.scan.small.shape[::-1])).any()
        if cut or (warp.share < 0.93 and _is_lopsided(anchors, warp.printed())):
            return f"partial: only part of a page like {name} is there"
        if _holds_more(warp):
            return f"foreign: the image holds more than one page like {name}"
        if self.missing(warp) > MOST_MISSING or self.has_other_names(warp):
            return f"foreign: like {name}, but the print beside its targets differs or is missing"
        if self.shows_target(self.added(warp), warp.work):
            return f"foreign: like {name}, but with targets that the layout lacks"
        return ""

    def shows_target(self, added: Array, page: Array) -> bool:
        """Whether the added ink includes an empty target, as another contest would. That takes much new print."""
        inner = added[30:-30, 30:-30]
        if not self.boxes or cv2.countNonZero(inner) < 300:
            return False
        own = self.boxes[0].padded(2, 2).of(self.frame.soft)
        x, y, width, height = cv2.boundingRect(inner)
        area = Box(x + 30, y + 30, x + 30 + width, y + 30 + height).padded(*own.shape[::-1])
        fresh = cv2.GaussianBlur(cv2.bitwise_and(area.of(page), grown(area.of(added), 2)), (3, 3), 0)
        rough = cv2.matchTemplate(halved(fresh), halved(own), cv2.TM_CCOEFF_NORMED)
        peaks = 2 * np.argwhere((rough > 0.45) & (rough == grown(rough, 1)))
        places = (Box(x, y, x + own.shape[1], y + len(own)).padded(3, 3) for y, x in peaks.tolist())
        return any(cv2.matchTemplate(at.of(fresh), own, cv2.TM_CCOEFF_NORMED).max() > 0.8 for at in places)


class Family:
    """Styles that look alike. They are told apart at just those pixels where they differ."""

    def __init__(self, head: Template, blank: Callable[[], Array]) -> None:
        self.members = [head]
        self.pictures = [head.frame.work]
        self.frame = head.frame
        self.blank = blank
        self.placings: dict[Template, Array] = {}

    @cached_property
    def twins(self) -> Twins:
        return Twins(self.frame, Scan(self.blank()), self.members[0].body)

    def nearest(self, scan: Scan) -> Frame:
        return max((each.frame for each in self.members), key=lambda frame: _resemblance(frame, scan))

    def admits(self, template: Template, blank: Scan) -> bool:
        """Take in a style that is like the head, or is a member's twin: twins must never be in two families."""
        nearest = self.nearest(blank)
        warp = aligned(self.frame, blank) if _resemblance(nearest, blank) > 0.6 else None
        if not warp or warp.share < LEAST_SHARE:
            return False
        if warp.share < FAMILY_SHARE:
            close = nearest is not self.frame and aligned(nearest, blank)
            if not close or close.share < TWIN_SHARE:
                return False
        self.members.append(template)
        self.pictures.append(warp.exact_work())
        self.twins.add(warp)
        self.placings[template] = np.linalg.inv(warp.matrix) @ scaling(blank.scale / template.frame.scale)
        return True

    @cached_property
    def disputed(self) -> tuple[Array, Array, Array]:
        """The disputed places, and each member's darkness at them and near them."""
        darkest, common = self.pictures[0], grown(self.pictures[0], 1)
        for picture in self.pictures[1:]:
            darkest, common = np.maximum(darkest, picture), np.minimum(common, grown(picture, 1))
        differs = cv2.subtract(darkest, common) > 110
        differs[:8] = differs[-8:] = differs[:, :8] = differs[:, -8:] = False
        places = np.flatnonzero(differs)
        at = np.array([picture.ravel()[places] for picture in self.pictures], np.int16)
        return places, at, np.array([grown(p, 1).ravel()[places] for p in self.pictures], np.int16)

    def choose(self, warp: Warp) -> tuple[Template, Template | None]:
        """The member that the page is. If that is in doubt, the likeliest one and a rival."""
        if len(self.members) == 1:
            return self.members[0], None
        left, doubts = self._ranked(warp), list[tuple[Template, Template]]()
        while left and len(doubts) < MOST_MEMBERS_TRIED:
            member, *rest = left
            template, leads = self.members[member], self.twins.leads(member, warp)
            # Where two blanks are alike, either will do only if they offer the same choices.
            rivals = [
                i
                for i in np.argsort(leads, kind="stable").tolist()
                if leads[i] < 0 or (leads[i] == 0 and self.members[i].choices != template.choices)
            ]
            if not rivals:
                return template, None
            doubts.append((template, self.members[rivals[0]]))
            left = [rival for rival in rivals if rival in rest]
        return doubts[0]

    def own_warp(self, member: Template, warp: Warp) -> Warp | None:
        """The page laid over a member, given how it lies over the head."""
        if member.frame is self.frame:
            return warp
        return refined(member.frame, warp.scan, warp.matrix @ self.placings[member], warp.octaves)

    def _ranked(self, warp: Warp) -> list[int]:
        places, at, near = self.disputed
        page, page_near = warp.work.ravel()[places], grown(warp.work, 1).ravel()[places]
        costs = np.maximum(at - page_near - 60, 0).sum(1) + 0.5 * np.maximum(page - near - 60, 0).sum(1)
        return sorted(range(len(costs)), key=costs.__getitem__)


class Library:
    def __init__(self, styles: Sequence[Style] = ()) -> None:
        self.families: list[Family] = []
        self.templates: dict[str, Template] = {}
        for style in styles:
            self.add(style, style.blank)

    def add(self, style: Style, blank: Callable[[], Array]) -> None:
        """`blank` gives the style's picture, which is too large to keep."""
        scan = Scan(blank())
        template = self.templates[style.name] = Template(style, scan)
        nearest = sorted(self.families, key=lambda family: -_resemblance(family.nearest(scan), scan))
        if not any(family.admits(template, scan) for family in nearest[:3]):
            self.families.append(Family(template, blank))

    def identify(self, scan: Scan) -> tuple[Template, Warp]:
        """The page's style and its registration. The answer never depends on any other page."""
        if is_bare(scan):
            raise Refused("empty: nothing is printed on the page")
        best, reason = LEAST_SHARE, "foreign: the page matches no style in the layout"
        for template, rival, warp in self._candidates(scan):
            # A page that is refused as one style is not to be read as another that fits it much worse.
            if warp.share >= max(LEAST_SHARE, best - 0.25):
                fault = template.fault(warp)
                if rival and not fault:
                    names = f"{template.style.name} and {rival.style.name}"
                    fault = f"foreign: like both {names}, and the print that tells them apart is unclear"
                if not fault:
                    return template, warp
                if warp.share > best:
                    best, reason = warp.share, fault
        raise Refused(reason)

    def _likeliest(self, scan: Scan) -> list[Family]:
        if len(self.families) == 1:
            return self.families
        return sorted(self.families, key=lambda family: -_resemblance(family.frame, scan))

    def _candidates(self, scan: Scan) -> Iterator[tuple[Template, Template | None, Warp]]:
        likeliest = self._likeliest(scan)
        for method, count in ((register_roughly, 4), (register, MOST_FAMILIES_TRIED)):
            for family in likeliest[:count]:
                warp = method(family.frame, scan)
                if not warp or warp.share < LEAST_SHARE:
                    continue
                template, rival = family.choose(warp)
                if own := family.own_warp(template, warp):
                    yield template, rival, own


def _resemblance(frame: Frame, scan: Scan) -> float:
    return float(frame.signature @ scan.signature)


def aligned(frame: Frame, scan: Scan) -> Warp | None:
    quick = register_roughly(frame, scan)
    if quick and quick.share >= SURE_SHARE:
        return quick
    return max(filter(None, (quick, register(frame, scan))), key=lambda warp: warp.share, default=None)


def is_bare(scan: Scan) -> bool:
    return int(np.count_nonzero(_edges(scan.coarse[12:-12, 12:-12]))) < 150


def _edges(darkness: Array) -> Array:
    return np.asarray(cv2.morphologyEx(darkness, cv2.MORPH_GRADIENT, square(3)) > 70)


def _holds_more(warp: Warp) -> bool:
    """Whether much print lies beyond the page, as when both sides are saved in one image."""
    (width, height), scan = warp.frame.size, warp.scan
    if np.linalg.det(warp.matrix) * width * height > 0.7 * scan.small.size:
        return False
    corners = (
        moved(np.array([(0, 0), (width, 0), (width, height), (0, height)]), warp.matrix) * scan.coarse_scale
    )
    page = cv2.fillConvexPoly(np.zeros_like(scan.coarse), corners.astype(np.int32), (1,))
    beyond, edges = grown(page, 4) == 0, _edges(scan.coarse)
    return bool(edges[beyond].sum() > 0.2 * edges[~beyond].sum())


def _is_lopsided(anchors: Array, printed: Array) -> bool:
    """Whether an eighth of the print, from any edge inwards, is nearly all gone."""
    count = max(len(anchors) // 8, 1)
    ordered = [printed[np.argsort(anchors[:, axis], kind="stable")] for axis in (0, 1)]
    return any(part.mean() < 0.1 for flags in ordered for part in (flags[:count], flags[-count:]))
