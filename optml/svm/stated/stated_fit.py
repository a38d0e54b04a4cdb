"""A statement on some rows, and what solving it there gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.kernels.grams import FeatureGram
from optml.problems.stated import StatedFormulation
from optml.svm.fitting import Fit
from optml.svm.training import TrainingSet


@dataclass(frozen=True)
class StatedTask:
    """`rows` count the data's kept rows. `y` holds ±1 for classes, the targets for values, and zeros otherwise."""

    data: TrainingSet
    formulation: StatedFormulation
    rows: Ints
    y: Floats
    weights: Floats

    @classmethod
    def of(
        cls, data: TrainingSet, formulation: StatedFormulation, classes: tuple[int, int] = (0, 1), merged: bool = True
    ) -> "StatedTask":
        formulation.require_kernel(data.kernel.name)
        rows, y, weights = data.chosen(classes, merged and formulation.treats_copies_alike)
        if not formulation.treats_copies_alike:
            formulation = formulation.on_rows(data.kept[rows], data.X.shape[0])
        return cls(data, formulation, rows, y, weights)

    def diagonal(self) -> Floats:
        """K(x, x) at each row."""
        gram = self.data.space.gram
        if isinstance(gram, FeatureGram):
            return gram.points.squared_norms[self.rows]
        parts = np.array_split(self.rows, len(self.rows) // 128 + 1)
        return np.concatenate([gram.block(part, part).diagonal() for part in parts])


@dataclass(frozen=True)
class StatedFit(Fit):
    """f(x) = expansion(x) + square·K(x, x), unless the statement has no f.

    `values` and `multipliers` are by the statement's letters, and `slack` is how far each row is on the priced side.
    `room` works out how far the optimal intercepts reach below and above this one, or None if it cannot.
    What an estimator does not need is a function, so that it is worked out only on demand.
    """

    objective: float = 0.0
    values: dict[str, Any] = field(default_factory=dict)
    multipliers: Callable[[], dict[str, Any]] = dict
    slack: Callable[[], Floats] | None = None
    square: float = 0.0
    squared_norm: Callable[[], float] = float
    has_decision: bool = True
    room: Callable[[], tuple[float, float] | None] | None = None
