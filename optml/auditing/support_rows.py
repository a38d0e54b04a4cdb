"""Finds each support vector among the training rows, and refuses rows that the model was not trained on."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Bools, Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.core.validation import as_matrix
from optml.estimators.stored_model import StoredModel
from optml.kernels.duplicates import first_copies
from optml.kernels.items import as_items, is_float_matrix
from optml.kernels.points import Points

_PRINTED_DIGITS = (17, 8, 6)  # all of them, svm-train's, and those of C's %g
_PROBES = 16  # rows against which two sets of rows must give the same kernel values
_SAME_WITHIN = 1e-5  # relative; rows that went through float32 still match
_ROUNDING = 1e-12  # of the largest value, for a feature that is constant
_SAME_ROWS = "Give the rows that it was trained on, in the same order and with the same scaling"
_ZERO_WEIGHTS = "and sample_weight if any was 0"


def locate(stored: StoredModel, X: Matrix, y: np.ndarray | None, weights: Floats) -> Ints:
    """The row of X that each support vector is. `y` holds class numbers, targets or nothing."""
    _require_shape(stored, X.shape)
    kept = weights.nonzero()[0]
    if stored.support is None:
        return kept[_by_value(stored, X[kept], None if y is None else y[kept])]
    numbered = kept if stored.skips_unweighted else np.arange(len(weights))
    rows = numbered[stored.support] if np.isin(stored.support, np.arange(len(numbered))).all() else None
    if rows is None or not weights[rows].all():
        raise InputError("The model has support vectors that sample_weight leaves out. Give the weights of its fit.")
    if stored.vectors is not None and (others := _differing(X, stored.vectors, rows)).any():
        raise InputError(f"{_share(others)} are not the rows of X that the model names. {_SAME_ROWS}, {_ZERO_WEIGHTS}.")
    if stored.classes is not None and y is not None and (others := y[rows] != stored.labels).any():
        raise InputError(
            f"{_share(others)} have another label in y. Give the labels that the model was trained on, in the same "
            f"order, {_ZERO_WEIGHTS}."
        )
    return rows


def by_row_number(stored: StoredModel, X: Any) -> tuple[StoredModel, Matrix]:
    """A model with a kernel function, restated on row numbers, since only that function need understand the rows."""
    items = as_items(as_matrix(X) if is_float_matrix(X) else X)
    _require_shape(stored, items.shape)
    kept, rows = stored.trained_on
    if kept.shape[0]:
        found, expected = (stored.kernel.matrix(part, kept[:_PROBES]) for part in (items[rows], kept))
        if np.abs(found - expected).max() > _SAME_WITHIN * np.abs(expected).max():
            raise InputError(f"X is not the data that the model keeps for its kernel function. {_SAME_ROWS}.")

    def named(numbers: Matrix) -> Any:
        return items[numbers[:, 0].astype(np.int64)]

    kernel = replace(stored.kernel, function=lambda A, B: stored.kernel.matrix(named(A), named(B)), pairwise=False)
    numbered = replace(stored, kernel=kernel, decide=lambda A: stored.decide(named(A)), shape=None, vectors=None)
    return numbered, np.arange(float(items.shape[0]))[:, None]


def _require_shape(stored: StoredModel, shape: tuple[int, ...]) -> None:
    if stored.shape is not None and shape != stored.shape:
        shapes = (" × ".join(f"{size:,}" for size in sizes) for sizes in (stored.shape, shape))
        raise InputError("The model was trained on {} values, but X has {}. {}.".format(*shapes, _SAME_ROWS))


def _share(missing: Bools) -> str:
    return f"{np.count_nonzero(missing):,} of the {len(missing):,} support vectors"


def _differing(X: Matrix, vectors: Matrix, rows: Ints) -> Bools:
    """A transformer's `fit_transform` and `transform` may round differently, so the match is not exact."""
    low, high = Points(X).column_ranges()
    allowed = _SAME_WITHIN * (high - low) + _ROUNDING * (np.maximum(high, -low).max() or 1.0)
    difference = sparse.coo_array(sparse.csr_array(X[rows]) - sparse.csr_array(vectors))
    beyond = ~(np.abs(difference.data) <= allowed[difference.col])
    return np.bincount(difference.row[beyond], minlength=vectors.shape[0]) > 0


def _by_value(stored: StoredModel, X: Matrix, y: np.ndarray | None) -> Ints:
    """Equal rows can be told apart only by their targets: the larger target has the larger coefficient."""
    n_rows, first = X.shape[0], stored.coefficients[0]
    parts: list[Any] = [X, stored.vectors]
    both = np.vstack(parts) if isinstance(X, np.ndarray) else sparse.vstack(parts, "csr")
    y = np.zeros(n_rows) if y is None else y
    labels = np.concatenate([np.zeros(n_rows) if stored.classes is None else y, stored.labels]).astype(np.int64)
    for digits in _PRINTED_DIGITS:
        groups = first_copies(_printed(both, digits), labels)
        held, used = (np.bincount(part, minlength=len(groups)) for part in (groups[:n_rows], groups[n_rows:]))
        if (used <= held).all():
            break
    else:
        holds_planes = stored.kernel.name == "linear" and np.isin(stored.coefficients, (0, 1)).all()
        hint = " If the file holds w alone, as a linear export does, audit the model that it was made from."
        raise InputError(
            f"{_share((used > held)[groups[n_rows:]])} are not among the rows of X with their label. Give the rows "
            f"that the model was trained on, scaled as they were (svm-scale).{hint if holds_planes else ''}"
        )
    # Within a group of equal rows, negative coefficients take the lowest targets, and positive ones the highest.
    order = np.lexsort((first, groups[n_rows:]))
    own = groups[n_rows:][order]
    rank = np.arange(len(own)) - (used.cumsum() - used)[own]
    group_starts, unused = (held.cumsum() - held)[own], (held - used)[own]
    places = group_starts + rank + np.where(first[order] > 0, unused, 0)
    return np.lexsort((y, groups[:n_rows]))[places][np.argsort(order)]


def _printed(X: Matrix, digits: int) -> Matrix:
    """X, as it reads back after being printed to so many significant digits."""
    X = X.copy()
    values = X if isinstance(X, np.ndarray) else X.data
    if digits < _PRINTED_DIGITS[0]:
        distinct, places = np.unique(values, return_inverse=True)
        values[...] = np.array([float(f"{value:.{digits}g}") for value in distinct.tolist()])[places]
    if not isinstance(X, np.ndarray):
        X.eliminate_zeros()
    return X
