"""A user's kernel function that takes two points, as in a book, where scikit-learn's take two matrices."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.kernels.items import Items

_SAME_VALUE = 1e-4  # relative; loose enough for a function that works in single precision


def takes_points(function: Callable[[Any, Any], Any], X: Matrix | Items) -> bool:
    """Whether the function gives a number for two points, and not that same number as part of a matrix."""
    # With three different sizes, no product of matrices fits by accident.
    sizes = [size for size in (2, 3, 4) if size != X.shape[-1]][:2]
    left, right = (X[np.arange(size) % X.shape[0]] for size in sizes)
    single = _attempt(lambda: function(_points(left)[0], _points(right)[1]))
    if single is None or single.size != 1:
        return False
    matrix = _attempt(lambda: function(as_given(left), as_given(right)))
    if matrix is None or list(matrix.shape) != sizes:
        return True
    return single.ndim == 0 and not np.isclose(matrix[0, 1], single, rtol=_SAME_VALUE, atol=0)


def pair_by_pair(function: Callable[[Any, Any], Any], A: Matrix | Items, B: Matrix | Items) -> Floats:
    """The function's value for each row of A with each row of B."""
    columns = _points(B)
    values = [[function(x, z) for z in columns] for x in _points(A)]
    try:
        return np.array(values, dtype=float).reshape(A.shape[0], B.shape[0])
    except (TypeError, ValueError):
        raise InputError("The kernel function must return one number for each pair of points.") from None


def as_given(rows: Matrix | Items) -> Any:
    return rows.given if isinstance(rows, Items) else rows


def _points(rows: Matrix | Items) -> Sequence[Any] | np.ndarray:
    """Rows of numbers as vectors, and anything else, such as strings, as it is."""
    given = as_given(rows)
    if sparse.issparse(given):
        return given.toarray()
    try:
        table = np.asarray(given)
    except ValueError:  # items of unequal length
        return list(given)
    if table.ndim == 2:
        return table.astype(float) if table.dtype.kind in "biuf" else table
    return list(given)


def _attempt(call: Callable[[], Any]) -> Floats | None:
    """None if the user's function cannot take these arguments, which it may say by any error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            result = call()
            return (
                None if result is None else np.asarray(result.toarray() if sparse.issparse(result) else result, float)
            )
    except Exception:
        return None
