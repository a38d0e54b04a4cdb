"""Checks on what a search is given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils import get_tags
from sklearn.utils.validation import column_or_1d

from optml.core.errors import InputError
from optml.core.validation import as_classes, as_weights, whole
from optml.tuning.cross_validation import Sample
from optml.tuning.pipelines import full_name, last_step
from optml.tuning.search_space import default_names


def as_part(X: Any, y: Any, sample_weight: Any) -> Sample:
    """Rows that can be indexed. Their values are left for the estimator to judge, since a Pipeline may impute."""
    try:
        X = X.tocsr() if sparse.issparse(X) else X if hasattr(X, "iloc") else np.asarray(X)
        y = column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(f"X must be a table and y must hold one label a row: {error}") from None
    if X.shape[:1] != y.shape:
        raise InputError(f"X has shape {X.shape} but y has {len(y)} labels. Give one label for each row.")
    return Sample(X, y, None if sample_weight is None else as_weights(sample_weight, len(y)))


def checked_data(estimator: Any, X: Any, y: Any, sample_weight: Any, scoring: Any) -> Sample:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"estimator is {estimator!r}. Give an instance, such as optml.SVC(), or a Pipeline.")
    if is_outlier_detector(last_step(estimator)[1]):
        _require_known_outliers(y, scoring)
    if y is None:
        raise InputError("A search requires y to be passed, but the target y is None.")
    data = as_part(X, y, sample_weight)
    if 0 in data.X.shape[:2]:
        empty = "feature(s)" if len(data.y) else "rows"
        raise InputError(f"X has 0 {empty} (shape={data.X.shape}) while a minimum of 1 is required.")
    if is_classifier(estimator):
        as_classes(data.y, len(data.y))
    if get_tags(estimator).input_tags.pairwise and data.X.shape != (len(data.y),) * 2:
        raise InputError(f"A precomputed kernel matrix must be square, but X has shape {data.X.shape}.")
    return data


def _require_known_outliers(y: Any, scoring: Any) -> None:
    if y is None or scoring is None or not (callable(scoring) or set(np.ravel(y).tolist()) == {-1, 1}):
        raise InputError(
            "A one-class model has no score of its own: without known outliers, no boundary is better than another. "
            'Give y, with 1 for normal rows and -1 for outliers, and a scoring such as "roc_auc".'
        )


def checked_space(estimator: Any, space: Any) -> tuple[Mapping[str, Any], dict[str, str]]:
    """The space, and the full name of each of its parameters."""
    space = dict.fromkeys(default_names(last_step(estimator)[1])) if space is None else space
    if not isinstance(space, Mapping) or not space:
        raise InputError(f"space is {space!r}. Give a dict such as {{'C': (0.1, 100)}}, or None for the default.")
    names = {name: full_name(estimator, name) for name in space}
    if len(set(names.values())) < len(names):
        raise InputError(f"The space names one parameter twice, among {list(space)}. Keep one of the names.")
    return space, names


def as_seed(random_state: Any) -> int:
    """Even without a seed, numpy's global state is not drawn from."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return whole(random_state, "random_state", 0)
