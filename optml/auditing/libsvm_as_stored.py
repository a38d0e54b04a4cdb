"""Restates a LIBSVM model file as a stored model, for training rows of a known layout."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from optml.core.arrays import Ints, Matrix
from optml.core.errors import InputError
from optml.core.validation import as_matrix
from optml.estimators.stored_model import StoredModel
from optml.io.models.libsvm_format import LibsvmModel
from optml.io.tables.limits import require_cells_fit
from optml.kernels.models import MatrixModel


def stored_from_file(file: LibsvmModel, X: Matrix) -> tuple[StoredModel, Matrix]:
    """The model, and X without the column of row numbers that LIBSVM's precomputed kernels have."""
    vectors, serials = None, np.arange(file.vectors.shape[0])
    if file.kernel.name == "precomputed":
        X = _gram_matrix(X)
        serials = _row_numbers(file, X.shape[0])
    else:
        vectors = _in_columns_of(X, file.vectors)
    classes, labels = None, np.zeros(len(serials), dtype=np.int64)
    if file.labels:
        classes, labels = np.array(file.labels), np.repeat(np.arange(len(file.labels)), file.counts)
    if len(file.labels) == 2:  # LIBSVM's positive class is the first, and scikit-learn's the second
        classes, labels = np.array(file.labels[::-1]), 1 - labels
    function = MatrixModel(file.kernel, vectors, serials, np.empty(0), -file.rho)
    stored = StoredModel(file.model, file.kernel, file.coefficients.T, -file.rho, labels, classes, vectors, function)
    function.coefficients = _by_pair(stored)
    return stored if vectors is not None and len(serials) else replace(stored, support=serials), X


def _by_pair(stored: StoredModel) -> Matrix:
    """The coefficients, with a row for each support vector and a column for each pair."""
    members, values = zip(*map(stored.terms, range(len(stored.pairs))), strict=True)
    starts = np.cumsum([0, *map(len, members)])
    shape = len(stored.labels), len(members)
    return sparse.csc_array((np.concatenate(values), np.concatenate(members), starts), shape=shape).tocsr()


def _in_columns_of(X: Matrix, vectors: sparse.csr_array) -> Matrix:
    """The file does not say whether its features count from 1, as is usual, or from 0."""
    from_zero = (vectors.indices == 0).any() or _fits_only_from_zero(X, vectors)
    vectors = vectors[:, 0 if from_zero else 1 :]
    if vectors.shape[1] > X.shape[1]:
        raise InputError(
            f"The model uses {vectors.shape[1]:,} features, but X has {X.shape[1]:,}. Give the data it was trained on."
        )
    vectors.resize((vectors.shape[0], X.shape[1]))
    if not isinstance(X, np.ndarray):
        vectors.eliminate_zeros()
        return vectors
    require_cells_fit(*vectors.shape)
    return vectors.toarray()


def _fits_only_from_zero(X: Matrix, vectors: sparse.csr_array) -> bool:
    """The vectors are rows of X, so none of their columns can have more entries than X's."""
    held, used = (X != 0).sum(axis=0)[: vectors.shape[1]], (vectors != 0).sum(axis=0)
    return bool(len(held) == len(used) and (used <= held).all() and (used[1:] > held[:-1]).any())


def _gram_matrix(X: Matrix) -> Matrix:
    n_rows, width = X.shape
    numbered = width == n_rows + 1 and np.array_equal(X[:, :1].sum(axis=1), 1 + np.arange(n_rows))
    if width != n_rows and not numbered:
        raise InputError(f"The model's kernel is precomputed, but X has shape {X.shape}. Give the square Gram matrix.")
    return as_matrix(X[:, 1:]) if numbered else X


def _row_numbers(file: LibsvmModel, n_rows: int) -> Ints:
    numbers = file.vectors[:, :1].toarray()[:, 0]
    if not np.isin(numbers, 1 + np.arange(n_rows)).all():
        raise InputError(f"The model names rows that are not among X's {n_rows:,}. Give the data it was trained on.")
    return numbers.astype(np.int64) - 1
