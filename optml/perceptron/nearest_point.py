"""Novikoff's margin program in exact arithmetic. It decides separability with no tolerance at all.

With zᵢ = yᵢ (xᵢ, 1), the margin γ is the distance from the origin to the convex hull of the zᵢ. The nearest point of
the hull is found by Lawson and Hanson's active-set method on

    minimise ½ tᵀ(Q + 11ᵀ)t − Σ tᵢ   subject to t ≥ 0,   where Qᵢⱼ = zᵢ·zⱼ.

At the optimum, t / Σt weights that point and γ² = 1 / Σt − 1.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from optml.certificate.exact_form import fraction, rational
from optml.core.errors import SizeLimitError

MAX_SUPPORT = 64  # the fractions grow with every point of the support
_MAX_ROUNDS = 1000


@dataclass(frozen=True)
class NearestPoint:
    """Σ weightsᵢ zᵢ. If it is not the origin, dividing it by `margin_squared` gives the widest plane (w, b)."""

    weights: np.ndarray
    margin_squared: Fraction


def inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T, exactly, as Fractions. The entries may be Fractions or floats."""
    product = _to_flint(left) * _to_flint(right).transpose()
    return np.array([fraction(entry) for entry in product.entries()]).reshape(len(left), len(right))


def nearest_point(gram: np.ndarray, y: np.ndarray, intercept: bool = True) -> NearestPoint:
    """The point of the hull nearest to the origin, from the exact Gram matrix of the xᵢ. No intercept: zᵢ = yᵢ xᵢ."""
    signs = np.outer(y, y).astype(int)
    matrix = (_to_flint(np.where(signs > 0, gram, -gram)) + _to_flint(signs * int(intercept) + 1)).tolist()
    t: dict[int, fmpq] = {0: 1 / matrix[0][0]}
    for _ in range(_MAX_ROUNDS):
        products = (fmpq_mat([list(t.values())]) * fmpq_mat([matrix[i] for i in t])).entries()
        entering = min(range(len(y)), key=products.__getitem__)
        if products[entering] >= 1:
            total = fraction(sum(t.values()))
            weights = [fraction(t.get(i, fmpq(0))) / total for i in range(len(y))]
            return NearestPoint(np.array(weights), 1 / total - 1)
        if len(t) == MAX_SUPPORT:
            break
        t = _minimise_on(matrix, t | {entering: fmpq(0)})
    raise SizeLimitError(f"The exact margin is limited to {MAX_SUPPORT} support vectors. Use fewer features.")


def bound_from_start(bound: Any, radius_squared: Any, start_squared: Any, alignment: Any) -> Any:
    """The bound for a start v = (w₀, b₀) / η, given ‖v‖² and its inner product with the widest plane u.

    Every update lowers ‖(w, b)/η − R²u‖² by at least R², so there are at most ‖v − R²u‖² / R² of them.
    """
    return bound - 2 * alignment + start_squared / radius_squared


def _minimise_on(matrix: list[list[fmpq]], t: dict[int, fmpq]) -> dict[int, fmpq]:
    """Walk towards the minimum over this support. Each turn drops a point whose weight reaches 0 on the way."""
    while True:
        block = fmpq_mat([[matrix[i][j] for j in t] for i in t])
        goal = dict(zip(t, block.solve(fmpq_mat([[1]] * len(t))).entries(), strict=True))
        if min(goal.values()) > 0:
            return goal
        step = min(t[i] / (t[i] - goal[i]) for i in t if goal[i] <= 0)
        t = {i: moved for i in t if (moved := t[i] + step * (goal[i] - t[i])) > 0}


def _to_flint(table: np.ndarray) -> fmpq_mat:
    return fmpq_mat(*table.shape, [rational(entry) for entry in table.ravel().tolist()])
