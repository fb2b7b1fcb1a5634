"""A labelled mark as it would be with another scanner or a paler pen."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from tallystick.marks.kinds import ACCIDENTAL
from tallystick.marks.pixels import over, sampled
from tallystick.marks.samples import Sample
from tallystick.marks.tiles import INKED, TILE, added_ink

_FILLS = ("filled", "scribble", "partial")


def variants(samples: Iterable[Sample], seed: int = 0) -> Iterator[Sample]:
    """Each keeps its sample's `paper`, so that a split by sheet leaves both out."""
    rng = np.random.default_rng(seed)
    for sample in samples:
        if bitten := in_one_bit(sample, rng):
            yield bitten
        if sample.kind in _FILLS and rng.random() < 0.3:
            yield _paled(sample, rng)


def in_one_bit(sample: Sample, rng: Generator) -> Sample | None:
    """None if the threshold loses the mark, or leaves it looking like another type."""
    black = over(sample.darkness, rng.uniform(0.18, 0.5)).astype(np.uint8) * 255
    before, after = (
        np.count_nonzero(over(added_ink(darkness, sample.printed), INKED) & sample.printed.near)
        for darkness in (sample.darkness, black)
    )
    if sample.kind in ACCIDENTAL:
        kept = after >= 6
    elif sample.kind == "light":
        kept = 0.6 * before < after < 0.4 * np.count_nonzero(sample.printed.near)
    else:
        kept = after >= 0.7 * before
    # Registration resamples the scan, which greys the edges.
    shift = np.column_stack([np.eye(2), rng.uniform(-0.5, 0.5, 2)])
    return sample._replace(darkness=sampled(black, shift, TILE, 0)) if kept else None


def _paled(sample: Sample, rng: Generator) -> Sample:
    printed = sample.printed
    ink = added_ink(sample.darkness, printed)[printed.near]
    gain = rng.uniform(0.25, 0.55) * 255 / max(float(np.percentile(ink, 90)), 140)
    paler = np.maximum(
        (sample.darkness * gain).astype(np.uint8), np.minimum(sample.darkness, printed.darkness)
    )
    return sample._replace(darkness=paler, kind="light")
