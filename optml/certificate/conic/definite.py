"""Proves that a symmetric matrix is positive definite, by a Cholesky factorisation in floats (after Rump, 2006).

If the factorisation of G − shift·I runs to its end, its factors multiply to a positive definite matrix that differs
from G − shift·I by at most γ|L||Lᵀ|, in any order of summation. So no eigenvalue of G is below shift − γ‖|L||Lᵀ|‖.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from optml.core.arrays import EPS, Floats, Matrix

ALWAYS_DENSE = 150  # rows; up to here a dense matrix is faster whatever it holds
_DENSE_SHARE = 0.05  # of entries; a fuller matrix fills in anyway
_SHIFTS = (1e-3, 1e-6, 1e-9, 1e-11, 1e-13)  # for a diagonal of about 1, tried in turn


class Factor(NamedTuple):
    solve: Callable[[Floats], Floats]
    error: float  # a bound on the norm of what the factors' product misses


def in_best_storage(G: Matrix) -> Matrix:
    size = G.shape[0]
    dense = size <= ALWAYS_DENSE or (sparse.issparse(G) and G.nnz > _DENSE_SHARE * size * size)
    return G.toarray() if dense and sparse.issparse(G) else G


def factorise(G: Matrix, shift: float = 0.0) -> Factor | None:
    """The factors of G − shift·I, or None if a pivot is not positive. Only the upper triangle is read."""
    diagonal_error = EPS * (float(np.abs(G.diagonal()).max()) + abs(shift))  # of subtracting the shift
    size = G.shape[0]
    if isinstance(G, np.ndarray):
        shifted = G.copy()
        shifted.flat[:: size + 1] -= shift
        upper, failure = lapack.dpotrf(shifted, clean=True, overwrite_a=True)
        if failure or not np.isfinite(upper).all():
            return None
        sizes = np.abs(upper)
        norm = float((sizes.sum(axis=1) @ sizes).max())
        return Factor(lambda right: lapack.dpotrs(upper, right)[0], _gamma(size) * norm + diagonal_error)

    import qdldl

    try:
        solver = qdldl.Solver(sparse.csc_matrix(sparse.triu(G - shift * sparse.eye_array(size))), upper=True)
    except (RuntimeError, ValueError):  # a pivot of 0
        return None
    below, pivots, _ = solver.factors()
    if not (pivots > 0).all():
        return None
    sizes = abs(sparse.csc_array(below)) + sparse.eye_array(size)
    longest = int(np.bincount(below.indices, minlength=size).max())
    norm = float((sizes @ (pivots * sizes.sum(axis=0))).max())
    return Factor(solver.solve, _gamma(longest) * norm + diagonal_error) if np.isfinite(norm) else None


def _gamma(terms: int) -> float:
    """Twice the textbook's bound on the error of an inner product, which also covers blocked factorisations."""
    return (terms + 4) * EPS


def least_eigenvalue(G: Matrix, doubt: float) -> float:
    """A proved positive lower bound, for every symmetric matrix within the norm `doubt` of G; or else 0."""
    for shift in _SHIFTS:
        if shift > doubt and (factor := factorise(G, shift)) is not None:
            return max((shift - factor.error - doubt) * (1 - 1e-6), 0.0)
    return 0.0


def balancing_powers(diagonal: Floats) -> Floats:
    """Powers of two s that bring s² × diagonal near 1. Scaling by them rounds nothing."""
    return np.exp2(-np.round(np.log2(np.where(diagonal > 0, diagonal, 1.0)) / 2))
