"""Proves that linear equations have an exact solution near an approximate one, and says how near.

An equation with an unknown of its own is peeled off, and is solved for that unknown last. For the core B that remains,
the solution of least norm is within ‖residual‖ / σ of the approximate one, where σ² is the least eigenvalue of BBᵀ.
"""

import numpy as np

from optml.certificate.conic.balls import Balls, norm_above
from optml.certificate.conic.definite import (
    ALWAYS_DENSE,
    balancing_powers,
    factorise,
    in_best_storage,
    least_eigenvalue,
)
from optml.certificate.conic.entries import Entries
from optml.core.arrays import EPS, Bools, Floats, Ints, sums_by

# For each level of peeling, the least share that a pivot must have of its equation's best entry. A weak pivot
# magnifies the radii, and the levels multiply. What is left after the last level goes to the core.
_GOOD_PIVOTS = (3e-3, 0.3, 0.3, 0.5, 0.5)
_FEW = 20  # equations; the core spreads their errors over many unknowns, where peeling would load them on one
_LONG_COLUMN = 2_000  # entries; one such column would make BBᵀ dense, so its unknown stays as it is


class Dependent(Exception):
    """The equations are dependent, or too nearly so for float64."""


def enclose_correction(M: Entries, residual: Balls, room: Floats) -> Balls:
    """Balls that hold some d with M d + residual = 0. Each unknown moves in proportion to its `room`."""
    M = M.where(room[M.columns] > 0)
    waiting = (residual.magnitude() > 0) | (np.bincount(M.rows, minlength=M.shape[0]) > 0)
    strength = np.abs(M.values.middle) * room[M.columns]
    shares = strength / M.largest_in_rows(strength)[M.rows]
    levels: list[Ints] = []
    for least in _GOOD_PIVOTS:
        if levels and waiting.sum() <= _FEW and M.shape[1] > _LONG_COLUMN:
            break
        if not (waiting.any() and len(pivots := _pivots(M, strength, shares >= least, waiting))):
            break
        levels.append(pivots)
        waiting[M.rows[pivots]] = False

    correction = Balls(np.zeros(M.shape[1]))
    if waiting.any():
        lengths = np.bincount(M.columns[waiting[M.rows]], minlength=M.shape[1])
        used = (lengths > 0) & (lengths <= _LONG_COLUMN)
        correction[used] = _enclose_core(M.part(waiting, used), residual[waiting], room[used])
    for pivots in reversed(levels):
        rows, is_in_level = M.rows[pivots], np.zeros(M.shape[0], dtype=bool)
        is_in_level[rows] = True
        left = residual + M.where(is_in_level[M.rows]).times(correction)
        correction[M.columns[pivots]] = -left[rows] * M.values[pivots].reciprocal()
    return correction


def _pivots(M: Entries, strength: Floats, good: Bools, waiting: Bools) -> Ints:
    """For each waiting equation that has them, the strongest entry whose unknown is in no other waiting equation."""
    alive = waiting[M.rows]
    alone = np.bincount(M.columns[alive], minlength=M.shape[1]) == 1
    candidates = np.flatnonzero(alive & good & alone[M.columns])
    candidates = candidates[np.argsort(-strength[candidates], kind="stable")]
    return candidates[np.unique(M.rows[candidates], return_index=True)[1]]


def _enclose_core(M: Entries, residual: Balls, room: Floats) -> Balls:
    columns = 1 / balancing_powers(room) ** 2
    rows = balancing_powers(sums_by(M.rows, (M.values.middle * columns[M.columns]) ** 2, M.shape[0]))
    B = Entries(M.rows, M.columns, M.values * Balls(rows[M.rows] * columns[M.columns]), M.shape)
    residual = residual * Balls(rows)
    if not len(B.rows):
        raise Dependent

    if max(B.shape) <= ALWAYS_DENSE or len(B.rows) > 0.1 * B.shape[0] * B.shape[1]:
        middle = np.zeros(B.shape)
        middle[B.rows, B.columns] = B.values.middle
    else:
        middle = B.matrix()
    G = in_best_storage(middle @ middle.T)
    product_error = EPS * (np.bincount(B.rows).max() + 2) * _norm_squared(B, np.abs(B.values.middle))
    sigma = np.sqrt(least_eigenvalue(G, product_error)) * (1 - 4 * EPS) - np.sqrt(_norm_squared(B, B.values.radius))
    if not sigma > 0 or (factor := factorise(G)) is None:
        raise Dependent

    step = np.zeros(B.shape[1])
    for _ in range(2):  # the second pass recovers the digits that squaring B lost
        step -= middle.T @ factor.solve(residual.middle + middle @ step)
    left = residual + B.times(Balls(step))
    distance = norm_above(left.magnitude()) / sigma * (1 + 4 * EPS)
    return Balls(step, np.full(len(step), distance)) * Balls(columns)


def _norm_squared(B: Entries, sizes: Floats) -> float:
    """‖B‖₂² ≤ ‖B‖₁ ‖B‖∞, with a margin for the rounding of those sums."""
    return 1.01 * float(np.bincount(B.rows, sizes).max() * np.bincount(B.columns, sizes).max())
