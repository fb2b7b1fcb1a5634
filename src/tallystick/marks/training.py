"""`scan train`: fitting the mark-type model to generated marks and labelled ones."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallystick.election.display import Block, Result, Table
from tallystick.election.errors import refuse
from tallystick.election.progress import tracked
from tallystick.formats.sources import FilePath
from tallystick.marks.features import FEATURES, measure
from tallystick.marks.kinds import KINDS
from tallystick.marks.model import Model, fit
from tallystick.marks.pixels import Array
from tallystick.marks.samples import Sample, labelled_samples
from tallystick.marks.synthetic.samples import lifelike_samples
from tallystick.marks.synthetic.variants import variants

GENERATED_EACH = 1000
MOST_WEIGHT = 8.0
"""A type's labelled marks together weigh as much as its generated ones, but none more than this many."""
FILL_WEIGHT = 2.0
"""Plain fills are much the commonest mark."""


class Measured(NamedTuple):
    """One row of `FEATURES` and one type for each sample."""

    features: Array
    kinds: Array

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Measured":
        rows = [measure(sample.darkness, sample.printed) for sample in tracked(samples, "Measuring marks")]
        return cls(np.reshape(rows, (-1, len(FEATURES))), np.array([sample.kind for sample in samples], str))

    def part(self, chosen: Array) -> "Measured":
        return Measured(self.features[chosen], self.kinds[chosen])


class TrainedModel(Result, frozen=True):
    """`generated` is the number of each type."""

    model: str
    generated: int
    labelled: dict[str, int]

    def blocks(self) -> list[Block]:
        rows = [(kind, self.labelled.get(kind, 0), self.generated) for kind in KINDS]
        return [Table(("Type", "Labelled", "Generated"), rows), f"Wrote {self.model}. Use it with --model."]


def train_model(
    *labelled: FilePath, out: FilePath, generated: int = GENERATED_EACH, seed: int = 0
) -> TrainedModel:
    """Fit a model to `generated` marks of each type, and to those of assessed readings or atlases of crops."""
    if not 10 <= generated <= 5000 or seed < 0:
        raise refuse(
            "The generator's settings are out of range.", "Give 10 to 5,000 marks and a seed from 0."
        )
    samples = labelled_samples(labelled)
    real = Measured.of([*samples, *variants(samples, seed)])
    blended(Measured.of(list(lifelike_samples(generated, seed))), real).save(Path(out))
    return TrainedModel(str(out), generated, dict(Counter(sample.kind for sample in samples)))


def blended(generated: Measured, real: Measured) -> Model:
    """Generated marks cover every type. Real ones, however few, are weighted so that they still tell."""
    each, counts = len(generated.kinds) / len(KINDS), Counter(real.kinds)
    weights = [min(max(each / counts[kind], 1), MOST_WEIGHT) for kind in real.kinds]
    kinds = np.concatenate([generated.kinds, real.kinds])
    return fit(
        np.vstack([generated.features, real.features]),
        kinds.tolist(),
        np.concatenate([np.ones(len(generated.kinds)), weights])
        * np.where(kinds == "filled", FILL_WEIGHT, 1),
    )
