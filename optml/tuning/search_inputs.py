"""Checks on what a search is given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils import get_tags
from sklearn.utils.validation import column_or_1d

from optml.core.errors import InputError
from optml.core.validation import as_classes, as_weights, whole
from optml.tuning.metadata_routing import Routes
from optml.tuning.parameter_names import SearchedParameter, find_parameter
from optml.tuning.pipelines import Estimator, last_step
from optml.tuning.sample import Features, Metadata, Sample
from optml.tuning.scorers import Scoring
from optml.tuning.search_space import default_names

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_sample(X: Features, y: ArrayLike | None, score_params: Metadata) -> Sample:
    """Rows that can be indexed. Their values are left for the estimator to judge, since a Pipeline may impute."""
    try:
        if sparse.issparse(X):
            X = X.tocsr()
        elif not hasattr(X, "iloc"):
            X = np.asarray(X)
        labels = column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(f"X must be a table and y must hold one label a row: {error}") from None
    if X.shape[:1] != labels.shape:
        raise InputError(f"X has shape {X.shape} but y has {len(labels)} labels. Give one label for each row.")
    return Sample(X, labels, score_params=_with_checked_weights(score_params, len(labels)))


def _with_checked_weights(metadata: Metadata, n_rows: int) -> Metadata:
    return {
        name: as_weights(value, n_rows) if name.endswith("sample_weight") else value for name, value in metadata.items()
    }


def require_instance(estimator: Estimator) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"estimator is {estimator!r}. Give an instance, such as optml.SVC(), or a Pipeline.")


def checked_data(estimator: Estimator, X: Features, y: ArrayLike | None, routes: Routes, scoring: Scoring) -> Sample:
    if is_outlier_detector(last_step(estimator)[1]):
        _require_known_outliers(y, scoring)
    if y is None:
        raise InputError("A search requires y to be passed, but the target y is None.")
    data = as_sample(X, y, routes.score)
    n_rows = len(data.y)
    if 0 in data.X.shape[:2]:
        empty = "feature(s)" if n_rows else "rows"
        raise InputError(f"X has 0 {empty} (shape={data.X.shape}) while a minimum of 1 is required.")
    if is_classifier(estimator):
        as_classes(data.y, n_rows)
    if get_tags(estimator).input_tags.pairwise and data.X.shape != (n_rows, n_rows):
        raise InputError(f"A precomputed kernel matrix must be square, but X has shape {data.X.shape}.")
    weights = None if routes.weights is None else as_weights(routes.weights, n_rows)
    return replace(data, weights=weights, fit_params=_with_checked_weights(routes.fit, n_rows))


def _require_known_outliers(y: ArrayLike | None, scoring: Scoring) -> None:
    if y is None or scoring is None or not (callable(scoring) or set(np.ravel(y).tolist()) == {-1, 1}):
        raise InputError(
            "A one-class model has no score of its own: without known outliers, no boundary is better than another. "
            'Give y, with 1 for normal rows and -1 for outliers, and a scoring such as "roc_auc".'
        )


def checked_space(
    estimator: Estimator, space: Mapping[str, Any] | None
) -> tuple[Mapping[str, Any], dict[str, SearchedParameter]]:
    """The space, and what each of its names sets."""
    prefix, model = last_step(estimator)
    if space is None:
        space = dict.fromkeys(default_names(model))
    if not isinstance(space, Mapping) or not space:
        raise InputError(f"space is {space!r}. Give a dict such as {{'C': (0.1, 100)}}, or None for the default.")
    parameters = {name: find_parameter(estimator, name) for name in space}
    full_names = {own.full_name for own in parameters.values()}
    if len(full_names) < len(parameters):
        raise InputError(f"The space names one parameter twice, among {list(space)}. Keep one of the names.")
    if SearchedParameter(f"{prefix}gamma", "sigma") in parameters.values():
        may_be_rbf = f"{prefix}kernel" in full_names or getattr(model, "kernel", "rbf") == "rbf"
        if not may_be_rbf:
            raise InputError(f"sigma is the width of the RBF kernel, but the kernel is {model.kernel!r}. Search gamma.")
    return space, parameters


def as_seed(random_state: Seed) -> int:
    """Even without a seed, numpy's global state is not drawn from."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return whole(random_state, "random_state", 0)
