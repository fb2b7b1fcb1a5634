"""Looking at one page: its style, and the ink on each target. No rule about what counts is applied here."""

import hashlib
import statistics
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from tallystick.marks import tiles
from tallystick.marks.classifying import Ink, classified
from tallystick.marks.damage import (
    NOT_BLANK,
    OUTLINE_MISSING,
    PAPER_MISSING,
    RULED_THROUGH,
    WIDE_STREAK,
    obstacle_on,
    shadows,
    streak_over,
    without_streak,
)
from tallystick.marks.features import FAINT
from tallystick.marks.lines import runs_on
from tallystick.marks.matching import Library, Template
from tallystick.marks.model import Model
from tallystick.marks.pixels import Array, encoded, inverted, over, sampled
from tallystick.marks.registration import Scan, Warp
from tallystick.marks.surroundings import has_writing, is_circled
from tallystick.marks.tiles import CONTEXT, INKED, TILE, Printed, middle

FEWEST_INK_PIXELS = 6
FEWEST_FAINT_PIXELS = 25
WIDEST_GAP, WIDEST_GAP_BY_INK = 0.27, 0.1
"""The share of a target's outline that may be gone. With more, paper is missing or has slipped.

An inked target is aligned more finely, and its ink may be the edge of a hole.
"""
_TILE_IN_CONTEXT = np.array(
    [[1, 0, (CONTEXT[0] - TILE[0]) / 2], [0, 1, (CONTEXT[1] - TILE[1]) / 2], [0, 0, 1]]
)


class Finding(msgspec.Struct, frozen=True, array_like=True):
    """One target. `chances` follow `KINDS`, and are empty where there is no ink. `picture` is a JPEG.

    `obstacle` says why a person must look, whatever the type.
    """

    chances: tuple[float, ...] = ()
    covered: float = 0.0
    darkness: float = 0.0
    obstacle: str = ""
    streak: bool = False
    writing: bool = False
    picture: bytes = b""


class Inspection(msgspec.Struct, frozen=True, array_like=True):
    """`style` is empty if the page is refused. `digest` is equal for pages with equal pixels."""

    style: str = ""
    reason: str = ""
    digest: str = ""
    findings: tuple[Finding, ...] = ()


class Cut(NamedTuple):
    """A target on a scan. `darkness` is its whole context if it is `inked`, and otherwise just its tile."""

    darkness: Array
    inked: bool
    obstacle: str = ""
    streak: bool = False


def inspect(grey: Array, library: Library, model: Model) -> Inspection:
    """Raises `Refused`."""
    scan = Scan(grey)
    template, warp = library.identify(scan)
    matrices = target_matrices(template, warp)
    cuts = [cut(scan, matrix, printed) for matrix, printed in zip(matrices, template.printed, strict=True)]
    gaps = [tiles.outline_gone(middle(c.darkness), p) for c, p in zip(cuts, template.printed, strict=True)]
    # A scanner may drop the ink in which targets are printed, but it takes several empty ones to show that.
    usual = statistics.median([0, 0, 0, *(gap for gap, c in zip(gaps, cuts, strict=True) if not c.inked)])
    added = template.added(warp)
    inked = {i: (piece.darkness, template.printed[i]) for i, piece in enumerate(cuts) if piece.inked}
    if usual > 0.05:
        inked = {i: (tiles.with_outline(wide, printed), printed) for i, (wide, printed) in inked.items()}
    types = dict(zip(inked, classified(list(inked.values()), model), strict=True))
    findings = []
    for i, (piece, printed) in enumerate(zip(cuts, template.printed, strict=True)):
        writing = has_writing(template.labels[i].of(added)) or is_circled(added, template.boxes[i])
        lost = gaps[i] > (WIDEST_GAP_BY_INK if piece.inked else WIDEST_GAP) + 3 * usual
        obstacle = piece.obstacle or OUTLINE_MISSING * lost or NOT_BLANK * printed.is_covered
        ink = types.get(i, Ink())
        may_be_line = piece.inked and not obstacle and (ink.covered < 0.8 or printed.shape == "arrow")
        if may_be_line and runs_on(piece.darkness, printed, scan, matrices[i], template.frame):
            obstacle = RULED_THROUGH
        picture = b""
        if piece.inked or obstacle or writing or piece.streak:
            wide = (
                piece.darkness if piece.inked else _context(scan, matrices[i] @ printed.placing, printed)[0]
            )
            picture = encoded(255 - wide, ".jpg")
        findings.append(Finding(*ink, obstacle, piece.streak, writing, picture))
    digest = hashlib.sha256(scan.coarse.data).hexdigest()[:20]
    return Inspection(template.style.name, "", digest, tuple(findings))


def target_matrices(template: Template, warp: Warp) -> Array:
    return warp.around(template.centres * template.frame.scale, template.weights)


def cut(scan: Scan, matrix: Array, printed: Printed) -> Cut:
    """`matrix` takes the template's pixels near this target to the scan's."""
    matrix = matrix @ printed.placing
    grey = sampled(scan.grey, matrix @ _TILE_IN_CONTEXT, TILE, int(scan.paper))
    paper = tiles.paper_level(grey, printed)
    darkness = tiles.darkness_of(grey, paper, scan.ink)
    if paper > 0.5 * scan.paper and not _has_ink(darkness, printed):
        return Cut(darkness, False)
    darkness, paper = _context(scan, matrix, printed)
    if paper <= 0.5 * scan.paper:
        return Cut(darkness, True, PAPER_MISSING)
    if tiles.is_mostly_bare(over(darkness, INKED), printed):
        dx, dy, score = tiles.offset(darkness, printed)
        if score > 0.6 and np.hypot(dx, dy) > 0.7:
            matrix = matrix @ _shift(dx, dy)
            darkness, _ = _context(scan, matrix, printed)
    streak = streak_over(scan, matrix, printed)
    if streak is not None:
        darkness = without_streak(darkness, streak, printed)
        if np.count_nonzero(middle(streak)[printed.inside] > 120) > 0.4 * printed.inside.sum():
            return Cut(_context(scan, matrix, printed)[0], True, WIDE_STREAK)
    across, down = shadows(darkness, printed)
    streaked = streak is not None or bool((over(middle(down, (TILE[0], 1)), INKED) & printed.inside).any())
    darkness = cv2.subtract(darkness, np.maximum(across, down) * ~printed.wide_hidden)
    if not _has_ink(middle(darkness), printed):
        return Cut(middle(darkness), False, streak=streaked)
    return Cut(darkness, True, obstacle_on(darkness, printed), streaked)


def _shift(dx: float, dy: float) -> Array:
    return np.array([[1, 0, dx], [0, 1, dy], [0, 0, 1]])


def _context(scan: Scan, matrix: Array, printed: Printed) -> tuple[Array, float]:
    grey = sampled(scan.grey, matrix, CONTEXT, int(scan.paper))
    paper = tiles.paper_level(middle(grey), printed)
    if paper <= 0.5 * scan.paper:
        return inverted(grey, scan.ink, scan.paper), paper
    return tiles.darkness_of(grey, paper, scan.ink), paper


def _has_ink(darkness: Array, printed: Printed) -> bool:
    ink = cv2.subtract(darkness, printed.floor)
    return _has_piece(ink, INKED, FEWEST_INK_PIXELS) or _has_piece(ink, FAINT, FEWEST_FAINT_PIXELS)


def _has_piece(ink: Array, level: float, fewest: int) -> bool:
    """Scattered specks do not add up to a mark. The tile's sides must be clear, so that no run wraps round."""
    flags = over(ink, level)
    if np.count_nonzero(flags) < fewest:
        return False
    if b"\1" * fewest in flags.tobytes():
        return True
    return bool(np.bincount(cv2.connectedComponents(flags.view(np.uint8))[1][flags]).max() >= fewest)
