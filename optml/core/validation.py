"""Checks on data and parameters. Each error names the cause and the fix."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_float, to_fractions


def as_floats(values: Any, name: str, ndim: int) -> Floats:
    """A C-ordered float64 array, from numbers or from text such as "1/3"."""
    try:
        cells = np.asarray(values)
        if cells.dtype.kind != "c":
            return np.asarray(cells, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        return to_fractions(values, name, ndim).astype(np.float64)
    raise InputError(f"{name} holds complex numbers. Give real ones.")


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """Finite float64 points, one a row: a C-ordered array, or a canonical CSR matrix if X is sparse."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = as_floats(X, name, 2)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"{name} must be a table with one point a row, but its shape is {X.shape}. "
            "Write points with a single feature as [[1], [2], ...]."
        )
    values = X if isinstance(X, np.ndarray) else X.data
    if not _all_finite(values):
        first = int(np.argmin(np.isfinite(values)))
        row = first // X.shape[1] if values is X else np.searchsorted(X.indptr, first, side="right") - 1
        what, how = ("NaN", ", as optml.preprocessor does") if np.isnan(values.flat[first]) else ("infinity", "")
        raise InputError(f"{name} contains {what} in the row at index {row}. Drop that row or fill in the value{how}.")
    return X


def _all_finite(values: Floats) -> bool:
    if values.size > 100_000:  # a sum needs no second array, and is finite only if every term is
        with np.errstate(all="ignore"):
            if np.isfinite(np.einsum("i->", values.ravel())):
                return True
    return bool(np.isfinite(values).all())


def as_classes(y: Any, n_rows: int) -> tuple[np.ndarray, Ints]:
    """The sorted distinct labels, at least two, and each row's position among them."""
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != (n_rows,):
        raise InputError(f"X has {n_rows} rows but y has shape {labels.shape}. Give one label for each row.")
    try:
        if labels.dtype.kind in "fO" and (labels != labels).any():
            raise InputError("y contains NaN. Drop the rows that have no label.")
        classes = np.unique(labels)
    except TypeError:
        raise InputError("y has missing labels or mixes types. Give every row a label of the same type.") from None
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}. A classifier needs rows of two classes.")
    return classes, np.searchsorted(classes, labels)


def as_signs(y: Any, n_rows: int) -> tuple[np.ndarray, Floats]:
    """The two labels, negative first, and y as ±1. The larger label is +1; numbers typed as text count as numbers."""
    classes, codes = as_classes(y, n_rows)
    if len(classes) == 2 and (str(classes[0]) == "+" or str(classes[1]) in ("-", "−")):  # "+" sorts first as text
        return classes[::-1], 1.0 - 2.0 * codes
    if classes.dtype.kind in "UO":
        try:
            values = to_fractions(classes, "y", 1)
        except InputError:
            pass
        else:
            _, ranks = as_classes(values[codes], n_rows)
            classes, codes = classes[np.unique(values, return_index=True)[1]], ranks
    if len(classes) > 2:
        raise InputError(f"y has {len(classes)} classes, but this problem separates two. Use optml.SVC for more.")
    return classes, 2.0 * codes - 1.0


def as_targets(y: Any, n_rows: int) -> Floats:
    """One finite number a row."""
    targets = as_floats(y, "y", np.ndim(y))
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    if targets.shape != (n_rows,):
        raise InputError(f"X has {n_rows} rows but y has shape {targets.shape}. Give one target for each row.")
    if not np.abs(targets).max() < 1e100:
        raise InputError("y contains NaN, infinity or a value past 1e100. Drop those rows, or scale the target.")
    return targets


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One finite, non-negative weight a row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight", 1)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"X has {n_rows} rows but sample_weight has shape {weights.shape}. Give one weight a row.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("sample_weight contains a negative value, NaN or infinity. Weights must be finite and ≥ 0.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give some rows of each class a positive weight.")
    return weights


def positive(value: Any, name: str, *, infinite: bool = False) -> float:
    """A number above zero, and finite unless `infinite` allows otherwise."""
    number = to_float(value, name)
    if number <= 0 or (math.isinf(number) and not infinite):
        raise InputError(f"{name} must be a positive{'' if infinite else ', finite'} number, not {value!r}.")
    return number


def whole(value: Any, name: str, minimum: int) -> int:
    """An integer of at least `minimum`."""
    number = value if isinstance(value, Integral) else to_float(value, name)
    if number < minimum or math.isinf(number) or number != int(number):
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(number)


def flag(value: object, name: str) -> bool:
    """True or False. Text such as "no" is refused, since it would count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """One of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is unknown. Choose from {', '.join(map(repr, choices))}.")
    return value


def require_gram_fits(n_rows: int, limit: int, purpose: str, way_on: str) -> None:
    """Refuse, before anything is allocated, to build an n × n matrix past its limit."""
    if n_rows > limit:
        raise SizeLimitError(
            f"The Gram matrix of {n_rows:,} rows is too large: it takes {8 * n_rows**2 / 1e9:.1f} GB of memory for "
            f"each copy, and {purpose} is limited to {limit:,} rows. {way_on}"
        )
