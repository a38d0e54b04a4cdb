"""Rows with their labels, and with what else a fit and a score are given about them."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from optml.core.arrays import Floats, Ints
from optml.tuning.pipelines import Estimator

Features: TypeAlias = Any  # an array, a sparse matrix or a DataFrame; only the estimator judges the values
Metadata: TypeAlias = dict[str, Any]  # keyword arguments, of which some hold an entry for each row


@dataclass(frozen=True)
class Sample:
    """`weights` reach the last step's fit. `fit_params` are all that the whole estimator's `fit` gets beside X and y,
    the weights included, and `score_params` all that the scorer gets."""

    X: Features
    y: Any
    weights: Floats | None = None
    fit_params: Metadata = field(default_factory=dict)
    score_params: Metadata = field(default_factory=dict)

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    @property
    def score_weights(self) -> Floats | None:
        return self.score_params.get("sample_weight")

    def for_last_step(self, X: Features) -> "Sample":
        """The same rows as the last step sees them, where the steps in front have made X."""
        fit_params = {} if self.weights is None else {"sample_weight": self.weights}
        return Sample(X, self.y, self.weights, fit_params, self.score_params)

    def fit(self, estimator: Estimator) -> Estimator:
        """Fit the estimator to these rows, and return it."""
        estimator.fit(self.X, self.y, **self.fit_params)
        return estimator

    def rows(self, rows: Ints, train_rows: Ints, estimator: Estimator) -> "Sample":
        """Some of the rows. Of a precomputed kernel matrix, only the columns of the training rows are kept."""
        X = self.X[rows] if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)
        if get_tags(estimator).input_tags.pairwise:
            X = _safe_indexing(X, train_rows, axis=1)
        weights = None if self.weights is None else self.weights[rows]
        fit_params = metadata_at(self.fit_params, rows, len(self.y))
        return Sample(X, self.y[rows], weights, fit_params, metadata_at(self.score_params, rows, len(self.y)))


def metadata_at(metadata: Metadata, rows: Ints, n_rows: int) -> Metadata:
    """As in scikit-learn, a value with an entry for each row is cut to these rows, and any other stays whole."""
    return {name: _entries_at(value, rows, n_rows) for name, value in metadata.items()}


def _entries_at(value: Any, rows: Ints, n_rows: int) -> Any:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    if shape[:1] != (n_rows,):
        return value
    return _safe_indexing(value.tocsr() if sparse.issparse(value) else value, rows)


def behind_front(estimator: Estimator, data: Sample) -> tuple[Estimator, Sample]:
    """The last step, and the data as it sees them. The steps in front of it are fitted on all the rows."""
    X = data.X
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            X = estimator[:-1].fit_transform(X, data.y)
        estimator = estimator[-1]
    return estimator, data.for_last_step(X)
