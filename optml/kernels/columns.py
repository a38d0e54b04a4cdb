"""Drops the empty columns of wide sparse data, such as hashed text, so that costs follow the entries."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optml.core.arrays import Ints, Matrix

_NARROW = 4096  # columns; a pass over so few costs less than renumbering them
_POSITION_BITS = 32  # an entry's column and its position share one 64-bit key


def is_mostly_empty(X: Matrix) -> bool:
    """Whether X has so many columns for its entries that a pass over the columns would be a main cost."""
    return sparse.issparse(X) and X.shape[1] > max(_NARROW, X.nnz // 2) and 0 < X.nnz < 2**_POSITION_BITS


def without_empty_columns(X: Matrix) -> tuple["UsedColumns", Matrix]:
    """The columns of a CSR matrix that hold an entry, and the matrix with only those."""
    keys = X.indices.astype(np.int64) << _POSITION_BITS
    keys |= np.arange(len(keys))
    keys.sort()  # several times faster than `argsort`
    columns = keys >> _POSITION_BITS
    is_new = np.ones(len(keys), dtype=bool)
    is_new[1:] = columns[1:] != columns[:-1]
    renumbered = np.empty(len(keys), dtype=X.indices.dtype)
    renumbered[keys & (2**_POSITION_BITS - 1)] = np.cumsum(is_new, dtype=renumbered.dtype) - 1
    used = UsedColumns(columns[is_new], X.shape[1])
    return used, sparse.csr_array((X.data, renumbered, X.indptr), shape=(X.shape[0], len(used.columns)))


@dataclass(frozen=True)
class UsedColumns:
    """Some of `width` columns, in order."""

    columns: Ints
    width: int

    def of(self, X: Matrix) -> Matrix:
        """X[:, columns], at a cost that does not depend on the width."""
        if isinstance(X, np.ndarray):
            return X[:, self.columns]
        own, X = without_empty_columns(sparse.csr_array(X))
        places = np.searchsorted(self.columns, own.columns)
        kept = (self.columns.take(places, mode="clip") == own.columns)[X.indices]
        starts = np.concatenate([[0], np.cumsum(kept)])[X.indptr]
        shape = X.shape[0], len(self.columns)
        return sparse.csr_array((X.data[kept], places[X.indices[kept]], starts), shape=shape)

    def widened(self, X: Matrix) -> Matrix:
        """The inverse of `of`, as a CSR matrix."""
        X = sparse.csr_array(X)
        columns = self.columns.astype(X.indices.dtype)[X.indices]
        return sparse.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], self.width))
