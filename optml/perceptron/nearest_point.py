"""Novikoff's margin program in exact arithmetic. It decides separability with no tolerance at all.

With zᵢ = yᵢ (xᵢ, 1), the margin γ is the distance from the origin to the convex hull of the zᵢ. The nearest point of
the hull is found by the exact solver, from Lawson and Hanson's program

    minimise ½ tᵀ(Q + 11ᵀ)t − Σ tᵢ   subject to t ≥ 0,   where Qᵢⱼ = zᵢ·zⱼ.

At the optimum, t / Σt weights that point and γ² = 1 / Σt − 1.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np
from flint import fmpq

from optml.certificate.exact_form import ExactForm, fraction
from optml.certificate.separating_plane import to_flint
from optml.core.errors import SizeLimitError
from optml.solvers import exact_active_set

Real = TypeVar("Real", float, Fraction)

MAX_SUPPORT = 64  # the fractions grow with every point of the support


@dataclass(frozen=True)
class NearestPoint:
    """Σ weightsᵢ zᵢ. If it is not the origin, dividing it by `margin_squared` gives the widest plane (w, b)."""

    weights: np.ndarray
    margin_squared: Fraction


def nearest_point(gram: np.ndarray, y: np.ndarray, intercept: bool = True) -> NearestPoint:
    """The point of the hull nearest to the origin, from the exact Gram matrix of the xᵢ. No intercept: zᵢ = yᵢ xᵢ."""
    signs, n = np.outer(y, y).astype(int), len(y)
    matrix = to_flint(np.where(signs > 0, gram, -gram)) + to_flint(signs * int(intercept) + 1)
    zeros = [fmpq(0)] * n
    form = ExactForm(
        K=matrix.tolist(),
        p=[fmpq(1)] * n,
        lo=[*zeros],
        hi=[None] * n,
        ridge=zeros,
        groups=[0] * n,
        sums=[],
        radius=fmpq(0),
    )
    try:
        t = exact_active_set.maximise(form, zeros, max_moving=MAX_SUPPORT)
    except SizeLimitError:
        raise SizeLimitError(
            f"The exact margin is limited to {MAX_SUPPORT} support vectors. Use fewer features."
        ) from None
    total = sum(t)
    return NearestPoint(np.array([fraction(value / total) for value in t]), fraction(1 / total - 1))


def bound_from_start(bound: Real, radius_squared: Real, start_squared: Real, alignment: Real) -> Real:
    """The bound for a start v = (w₀, b₀) / η, given ‖v‖² and its inner product with the widest plane u.

    Every update lowers ‖(w, b)/η − R²u‖² by at least R², so there are at most ‖v − R²u‖² / R² of them.
    """
    return bound - 2 * alignment + start_squared / radius_squared
