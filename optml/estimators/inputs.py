"""scikit-learn's checks on an estimator's input, with a short cut for the plain arrays that need few of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.core.validation import as_classes, as_matrix, as_targets

_PLAIN_TYPES = np.ndarray, sparse.csr_array, sparse.csr_matrix
_CHECKS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


def _is_plain(X: Any) -> bool:
    return type(X) in _PLAIN_TYPES and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "fiub"


def _are_plain_labels(y: Any) -> bool:
    if type(y) is not np.ndarray or y.ndim != 1:
        return False
    return y.dtype.kind in "iubU" or (y.dtype.kind == "f" and bool((y == np.rint(y)).all() and np.isfinite(y).all()))


def _record_plain(estimator: Any, X: Matrix) -> None:
    estimator.n_features_in_ = X.shape[1]
    vars(estimator).pop("feature_names_in_", None)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        fix = ". Encode categories first, as optml.preprocessor does." if "string to float" in str(error) else ""
        raise InputError(f"{error}{fix}") from None


def training_data(estimator: Any, X: Any, y: Any) -> tuple[Matrix, np.ndarray, Ints]:
    """X, the classes and each row's class. Records the number and names of the features on the estimator."""
    if _is_plain(X) and _are_plain_labels(y):
        _record_plain(estimator, X)
    else:
        with _as_input_errors():
            X, y = validate_data(estimator, X, y, **_CHECKS)
            as_classes(y, X.shape[0])  # it explains mixed labels better than the next check
            check_classification_targets(y)
    X = as_matrix(X)
    return X, *as_classes(y, X.shape[0])


def training_values(estimator: Any, X: Any, y: Any) -> tuple[Matrix, Floats]:
    """The same for a regressor: X and the targets."""
    if _is_plain(X) and type(y) is np.ndarray and y.ndim == 1:
        _record_plain(estimator, X)
    else:
        with _as_input_errors():
            X, y = validate_data(estimator, X, y, **_CHECKS)
    return as_matrix(X), as_targets(y, X.shape[0])


def training_rows(estimator: Any, X: Any) -> Matrix:
    """The same where there is no y."""
    if _is_plain(X):
        _record_plain(estimator, X)
        return as_matrix(X)
    with _as_input_errors():
        return as_matrix(validate_data(estimator, X, **_CHECKS))


def new_data(estimator: Any, X: Any) -> Matrix:
    """X, checked against what the estimator was fitted on."""
    if "intercept_" not in vars(estimator):
        check_is_fitted(estimator)
    width = getattr(estimator, "n_features_in_", None)  # a linear model may have been given its coef_ without a fit
    if not (_is_plain(X) and X.shape[1] == width and "feature_names_in_" not in vars(estimator)):
        with _as_input_errors():
            X = validate_data(estimator, X, reset=False, **_CHECKS | {"ensure_all_finite": True})
    return as_matrix(X)
