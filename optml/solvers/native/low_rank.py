"""A start for a problem on which SMO crawls because its kernel is smooth: K ≈ LLᵀ, solved by Newton's method on L.

A smooth kernel on few features has few eigenvalues above rounding. That is what makes SMO crawl, and what makes L
narrow. Newton's method does not mind the conditioning.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from optml.certificate.standard_form import StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.core.threads import checkpoint
from optml.kernels.grams import FeatureGram, TiledGram
from optml.kernels.points import Points
from optml.solvers.native import newton
from optml.solvers.native.run import Run

RANKS = 48, 128, 320, 640  # each is tried once the kernel methods have spent about what it would cost

# What L leaves of K's diagonal, relative to it.
_EXACT = 256 * EPS  # the rounding of that very figure
_USEFUL = 1e-9

_SAMPLE = 2  # times the rank: rows on which it is tried first
_CANDIDATES = 32  # rows that are offered as pivots at a time
_SMALLEST_PIVOT = 0.01  # of the largest that is left; a smaller one would magnify rounding
_NEWTON_STEPS = 150  # as a rule
_FACTOR_ENTRIES = 2**25


def applies(form: StandardForm) -> bool:
    return type(form.gram) is TiledGram and not form.may_diverge


def cost(form: StandardForm, rank: int) -> float:
    """In rough nanoseconds."""
    count = len(form.rows)
    if count * rank > _FACTOR_ENTRIES or 2 * rank > count:
        return np.inf
    return _NEWTON_STEPS * (5e4 + 0.2 * count * rank + rank**3 / 20)


def solve(form: StandardForm, run: Run, rank: int) -> Floats | None:
    """β, or None if K is not close to a matrix of this rank."""
    assert isinstance(form.gram, TiledGram)
    distinct, places = np.unique(form.rows, return_inverse=True)
    step = len(distinct) // (_SAMPLE * rank)
    if step > 1 and _factor(form.gram, distinct[::step], rank) is None:  # the whole needs no fewer columns than a part
        return None
    if (factor := _factor(form.gram, distinct, rank)) is None:
        return None
    gram = FeatureGram(Points(factor), np.abs(factor).max(axis=0))
    return newton.solve(replace(form, gram=gram, rows=places), run, None, by_features=True).beta


def _factor(gram: TiledGram, rows: Ints, largest_rank: int) -> Floats | None:
    """Cholesky's factor, with pivots drawn in proportion to what is left of the diagonal (Chen and others, 2022)."""
    left = gram.diagonal[rows]
    size, rng = float(np.median(left)), np.random.default_rng(0)
    columns, rank = np.empty((largest_rank + _CANDIDATES, len(rows))), 0
    while left.max() > _EXACT * size and rank < largest_rank:
        checkpoint()
        drawn = np.unique([left.argmax(), *rng.choice(len(rows), _CANDIDATES - 1, p=left / left.sum())])
        rest = gram.block(rows[drawn], rows) - columns[:rank, drawn].T @ columns[:rank]
        triangle, order, count, _ = lapack.dpstrf(rest[:, drawn], tol=_SMALLEST_PIVOT * left.max(), lower=True)
        if not count:
            break
        new = solve_triangular(triangle[:count, :count], rest[order[:count] - 1], lower=True, check_finite=False)
        columns[rank : rank + count], rank = new, rank + count
        left = np.maximum(left - np.einsum("ij,ij->j", new, new), 0.0)
    return np.ascontiguousarray(columns[:rank].T) if rank and left.max() <= _USEFUL * size else None
