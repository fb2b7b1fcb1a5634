"""The mark-type model: multinomial logistic regression on one broken line a feature, kept as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from tallystick.election.errors import refuse
from tallystick.formats.sources import FilePath
from tallystick.marks.features import FEATURES
from tallystick.marks.kinds import KINDS
from tallystick.marks.pixels import Array

SHIPPED = Path(__file__).with_name("model.json")
KNOT_QUANTILES = (0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995)
PENALTY = 3.0


@dataclass(frozen=True)
class Model:
    """A type's score is its intercept plus, for each feature, `points` interpolated between the `knots`.

    The scores' softmax gives the probabilities.
    """

    intercepts: dict[str, float]
    knots: dict[str, list[float]]
    points: dict[str, dict[str, list[float]]]

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        points = np.array([[self.points[kind][name] for name in FEATURES] for kind in KINDS])
        base = np.array([self.intercepts[kind] for kind in KINDS]) + points[..., 0].sum(1)
        return (
            np.array([self.knots[name] for name in FEATURES]),
            np.diff(points).reshape(len(KINDS), -1).T,
            base,
        )

    def probabilities(self, features: Array) -> Array:
        """A row of probabilities, in the order of `KINDS`, for each row of features."""
        knots, rises, base = self._arrays
        # Unlike a matrix product, this sums in an order that does not depend on the number of threads.
        scores = np.einsum("ij,jk->ik", _ramps(features, knots), rises) + base
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def save(self, path: Path) -> None:
        text = (
            msgspec.json.encode(self).replace(b"],", b"],\n").replace(b"},", b"},\n").replace(b":{", b":{\n")
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text + b"\n")


def read_model(path: FilePath | None = None) -> Model:
    file = Path(path or SHIPPED)
    try:
        model = msgspec.json.decode(file.read_bytes(), type=Model)
        model.probabilities(np.zeros((1, len(FEATURES))))
    except (msgspec.DecodeError, KeyError, ValueError, IndexError):
        raise refuse(
            "This is not a mark model.", "Make one with `tallystick scan train`.", str(file)
        ) from None
    return model


def fit(features: Array, kinds: Sequence[str], weights: Array) -> Model:
    """Every one of `KINDS` must occur."""
    from sklearn.linear_model import LogisticRegression

    # Repeated values, such as 0 for what a mark lacks, would draw several knots together.
    knots = np.array([np.quantile(np.unique(column), KNOT_QUANTILES) for column in features.T])
    knots = knots.round(4) + 1e-3 * np.arange(len(KNOT_QUANTILES))
    ramps = _ramps(features, knots)
    centre = ramps.mean(0)
    fitted = LogisticRegression(C=1 / PENALTY, max_iter=400, tol=2e-4).fit(ramps - centre, kinds, weights)
    intercepts, points = {}, {}
    for kind, rises, intercept in zip(fitted.classes_.tolist(), fitted.coef_, fitted.intercept_, strict=True):
        lines = np.cumsum(np.insert(rises.reshape(len(FEATURES), -1), 0, 0, axis=1), axis=1)
        points[kind] = dict(zip(FEATURES, lines.round(3).tolist(), strict=True))
        intercepts[kind] = round(float(intercept - rises @ centre), 3)
    return Model(intercepts, dict(zip(FEATURES, knots.round(4).tolist(), strict=True)), points)


def _ramps(features: Array, knots: Array) -> Array:
    """How far each feature has come through each span between knots, from 0 to 1."""
    through = (features[:, :, None] - knots[:, :-1]) / np.diff(knots)
    return np.asarray(np.clip(through, 0, 1).reshape(len(features), knots[:, 1:].size))
