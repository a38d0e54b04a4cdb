"""Judges a linear classifier with the L1 penalty, whose dual is not in the standard form. With ξ = max(0, 1 − y f(x)):

primal    minimise  ‖w‖₁ + Σ Cᵢ ξᵢ
dual      maximise  Σ αᵢ          subject to  0 ≤ αᵢ ≤ Cᵢ,  ‖Σ αᵢyᵢxᵢ‖∞ ≤ 1,  Σ αᵢyᵢ = 0

The squared hinge charges Σ Cᵢ ξᵢ², and its dual trades the upper bound for a term −Σ αᵢ²/(4Cᵢ). With no intercept,
Σ αᵢyᵢ is free.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optml.certificate.verdict import CONDITIONS, DEFAULT_TOL, Certificate
from optml.core.arrays import EPS, Floats, Matrix


@dataclass(frozen=True)
class L1Problem:
    """`columns` is Xᵀ, with one feature a row, and `magnitudes` holds each feature's largest size. y is ±1."""

    columns: Matrix
    magnitudes: Floats
    y: Floats
    costs: Floats
    squared: bool
    intercept: bool

    def shortfalls(self, w: Floats, b: float) -> Floats:
        """1 − y f(x)"""
        used = w.nonzero()[0]
        return 1 - self.y * (w[used] @ self.columns[used] + b)

    def pulls(self, alpha: Floats) -> Floats:
        """Σ αᵢyᵢxᵢ"""
        return self.columns @ (alpha * self.y)


class L1Answer(NamedTuple):
    w: Floats
    b: float
    alpha: Floats


def certify_l1(problem: L1Problem, answer: L1Answer, tol: float = DEFAULT_TOL) -> Certificate:
    """Judge an answer from the data alone."""
    w, b, alpha = answer
    shortfalls, pulls = problem.shortfalls(w, b), problem.pulls(alpha)
    slack = shortfalls.clip(min=0)
    primal = float(np.abs(w).sum() + problem.costs @ (slack**2 if problem.squared else slack))
    dual = _proved_dual(problem, alpha)

    # Only a row at or inside its margin passes the rounding of f on to the objective.
    f_noise = 2 * EPS * (1 + abs(b) + float(np.linalg.norm(w * problem.magnitudes)))
    prices = problem.costs * (2 * slack if problem.squared else shortfalls > -f_noise)
    rounding = f_noise * float(prices.sum()) / (primal or 1.0)
    gap = abs(primal - dual) / (primal or 1.0) + rounding

    largest = float(np.abs(alpha).max()) or 1.0
    outside = np.maximum(-alpha, 0.0 if problem.squared else alpha - problem.costs) / largest
    off_sign = float(np.abs(pulls - np.sign(w)).max(where=w != 0, initial=0.0))
    imbalance = abs(float(alpha @ problem.y)) / (float(np.abs(alpha).sum()) or 1.0) if problem.intercept else abs(b)
    if problem.squared:
        unpaid = np.abs(alpha / (2 * problem.costs) - slack)
    else:
        room = np.where(shortfalls > 0, problem.costs - alpha, alpha)
        unpaid = np.minimum(np.abs(shortfalls), room / np.minimum(largest, problem.costs))

    figures = [0.0, max(outside.max(), np.abs(pulls).max() - 1, 0.0), max(off_sign, imbalance), max(unpaid.max(), 0.0)]
    if not math.isfinite(gap + float(np.abs(alpha).sum())):
        gap, figures = math.inf, [math.inf] * 4
    points = None, int(outside.argmax()) if outside.max() > 0 else None, None, int(unpaid.argmax())
    statements = _statements(problem)
    return Certificate(
        primal,
        dual,
        gap,
        residuals=dict(zip(CONDITIONS, map(float, figures), strict=True)),
        worst_points=dict(zip(CONDITIONS, points, strict=True)),
        worst_equation=statements[2].split(", ")[0 if off_sign >= imbalance else -1],
        rounding=max(rounding, float(_pull_noise(problem, alpha).max())),
        tol=tol,
        statements=statements,
        constant=not w.any(),
    )


def _proved_dual(problem: L1Problem, alpha: Floats) -> float:
    """The dual's value at a feasible point, which is reached by only ever shrinking α. So it is a lower bound."""
    alpha = alpha.clip(0, np.inf if problem.squared else problem.costs)
    if problem.intercept:
        positive = problem.y > 0
        plus, minus = alpha[positive].sum(), alpha[~positive].sum()
        if plus != minus:
            alpha = np.where(positive == (plus > minus), alpha * min(plus, minus) / max(plus, minus), alpha)
    alpha = alpha / max(1.0, (np.abs(problem.pulls(alpha)) + _pull_noise(problem, alpha)).max())
    return float(alpha.sum() - (alpha @ (alpha / (4 * problem.costs)) if problem.squared else 0.0))


def _pull_noise(problem: L1Problem, alpha: Floats) -> Floats:
    """The rounding to expect in each entry of Σ αᵢyᵢxᵢ."""
    return EPS * float(np.linalg.norm(alpha)) * problem.magnitudes


def _statements(problem: L1Problem) -> tuple[str, str, str, str]:
    box = "α ≥ 0" if problem.squared else "0 ≤ α ≤ C"
    stationarity = "Σαyx = sign(w) where w ≠ 0, " + ("Σαy = 0" if problem.intercept else "b = 0")
    slackness = "α = 2Cξ" if problem.squared else "α(y·f − 1 + ξ) = 0, (C − α)ξ = 0"
    return "y·f(x) ≥ 1 − ξ, ξ ≥ 0", f"{box}, |Σαyx| ≤ 1", stationarity, slackness
