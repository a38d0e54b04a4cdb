"""Rows that only a user's kernel function has to understand, such as strings, graphs or a DataFrame's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.errors import InputError


class Items:
    """Counts and selects rows as a matrix does, and keeps them in the container that they came in."""

    def __init__(self, given: Any) -> None:
        self.given = given.tocsr() if sparse.issparse(given) else given
        self.shape = given.shape if hasattr(given, "shape") else (len(given),)

    def __getitem__(self, rows: Any) -> "Items":
        from sklearn.utils import _safe_indexing

        return Items(_safe_indexing(self.given, rows))


def as_items(X: Any) -> Items:
    is_sequence = getattr(X, "shape", False) or (isinstance(X, Sequence) and not isinstance(X, str))
    if not (is_sequence and (items := Items(X)).shape[0]):
        raise InputError("X must be a list, an array or a table, with at least one row for the kernel function.")
    return items


def is_float_matrix(X: Any) -> bool:
    """Such rows alone are checked and converted for a kernel function, as they are for any other kernel."""
    return isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.ndim == 2
