"""The largest entries of a linear model's w, by the names of their columns."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline

from optml.cli.jobs.leaks import column_name
from optml.core.display import Report, Table, show
from optml.io.tables.dataset import Dataset

_WEIGHTS_LISTED = 10
_NEGLIGIBLE = 1e-10  # of the largest weight: what is left of 0 after rounding, and has no sign to report


@dataclass(frozen=True)
class Weight:
    """A larger value of the feature speaks for the class `favours` and against `over`. None is all other classes."""

    feature: str
    weight: float
    favours: Any = None
    over: Any = None


@dataclass(frozen=True, repr=False)
class LargestWeights(Report):
    weights: list[Weight]
    scaled: bool

    def as_list(self) -> list[dict[str, Any]]:
        return [asdict(weight) for weight in self.weights]

    def tables(self) -> list[Table]:
        if not self.weights:
            return []
        header = ["feature", "weight"]
        rows = [[weight.feature, f"{weight.weight:+.4g}"] for weight in self.weights]
        if (self.weights[0].favours, self.weights[0].over) != (None, None):
            header.append("a larger value favours")
            for row, weight in zip(rows, self.weights, strict=True):
                row.append(f"{_side(weight.favours)} over {_side(weight.over)}")
        unit = "the features after scaling" if self.scaled else "unscaled features, so their sizes depend on the units"
        return [Table("Largest weights", header, rows, [f"These are the weights of {unit}."])]


def largest_weights(model: Pipeline, train: Dataset, scaled: bool) -> LargestWeights:
    """Over all of the model's planes. A model that is not linear has none."""
    if not hasattr(model[-1], "coef_"):
        return LargestWeights([], scaled)
    entries = sparse.coo_array(model[-1].coef_.reshape(-1, model[-1].n_features_in_))
    sides, names = _sides(model[-1]), _encoded_names(model, train)
    weights = []
    sizes = np.abs(entries.data)
    largest = np.argsort(-sizes, kind="stable")[:_WEIGHTS_LISTED]
    for at in largest[sizes[largest] > _NEGLIGIBLE * sizes.max(initial=0)]:
        value, index = float(entries.data[at]), int(entries.col[at])
        favours, over = sides[entries.row[at]]
        if value < 0:
            favours, over = over, favours
        weights.append(Weight(names[index] if names else column_name(train, index), value, favours, over))
    return LargestWeights(weights, scaled)


def _side(label: Any) -> str:
    return "the rest" if label is None else show(label)


def _sides(estimator: BaseEstimator) -> list[tuple[Any, Any]]:
    """For each plane, the class on its positive side, and the class on its negative side if that is a single one."""
    if not is_classifier(estimator):
        return [(None, None)]
    classes = estimator.classes_.tolist()
    if len(classes) == 2:
        return [(classes[1], classes[0])]
    if hasattr(estimator, "decision_function_shape"):  # one against one
        return list(combinations(classes, 2))
    return [(label, None) for label in classes]


def _encoded_names(model: Pipeline, train: Dataset) -> list[str]:
    """The names of the features that reach the estimator. A LIBSVM file has none."""
    features, step = train.schema.features, model[0]
    names = [column.name for column in features if column.kind == "number"]
    for index, categories in zip(step.categorical, step.categories_, strict=True):
        names += [f"{features[index].name} = {category}" for category in categories]
    return names
