"""Judges Crammer and Singer's classifier, whose dual has a sum for each row and so is not in the standard form.

With the loss ℓᵢₖ = [k ≠ yᵢ] + fₖ(xᵢ) − f_yᵢ(xᵢ), and βᵢₖ = Cᵢ [k = yᵢ] − αᵢₖ:

primal    P = ½ Σₖ ‖wₖ‖² + Σᵢ Cᵢ maxₖ ℓᵢₖ
dual      D = Σ αᵢₖ [k ≠ yᵢ] − ½ Σₖ ‖Σᵢ βᵢₖxᵢ‖²     with  α ≥ 0,  Σₖ αᵢₖ = Cᵢ,  and for an intercept  Σᵢ βᵢₖ = 0
"""

from typing import NamedTuple

import numpy as np

from optml.certificate.verdict import CONDITIONS, DEFAULT_TOL, Certificate
from optml.core.arrays import EPS, Bools, Floats, Matrix


class JointAnswer(NamedTuple):
    """Each array has a column, or an entry, for each class. α of a row's own class is implied, and is not read."""

    w: Floats
    b: Floats
    alpha: Floats


def certify_joint(
    features: Matrix, own: Bools, costs: Floats, intercept: bool, answer: JointAnswer, tol: float = DEFAULT_TOL
) -> Certificate:
    """Judge an answer from the data alone. `own[i, k]` says whether row i is of class k."""
    w, b, alpha = answer
    scores = features @ w + b
    losses = ~own + scores - scores[own][:, None]
    slack = losses.max(axis=1)
    spent = np.where(own, 0.0, alpha).sum(axis=1)
    beta = np.where(own, spent[:, None], -alpha)
    alpha = np.where(own, (costs - spent)[:, None], alpha)
    implied = features.T @ beta

    primal = float((w * w).sum() / 2 + costs @ slack)
    dual = float(spent.sum() - (implied * implied).sum() / 2)
    noise = EPS * (abs(features) @ np.abs(w) + np.abs(b)).max(axis=1)
    rounding = 4 * float(np.abs(beta).sum(axis=1) @ noise) / (primal or 1.0)

    largest = np.minimum(costs, np.abs(beta).max() or 1.0)[:, None]
    outside = (-alpha / largest).max(axis=1)
    unpaid = np.minimum(slack[:, None] - losses, alpha / largest).max(axis=1)
    w_error = np.abs(w - implied).max() / ((abs(features).T @ np.abs(beta)).max() or 1.0)
    sum_error = np.abs(beta.sum(axis=0)).max() / (np.abs(beta).sum() or 1.0) if intercept else np.abs(b).max()
    figures = 0.0, max(outside.max(), 0.0), max(w_error, sum_error), max(unpaid.max(), 0.0)
    equations = "w = Σβx", "Σβ = 0" if intercept else "b = 0"
    return Certificate(
        primal,
        dual,
        abs(primal - dual) / (primal or 1.0) + rounding,
        residuals=dict(zip(CONDITIONS, map(float, figures), strict=True)),
        worst_points=dict(zip(CONDITIONS, (None, int(outside.argmax()), None, int(unpaid.argmax())), strict=True)),
        worst_equation=equations[0 if w_error >= sum_error else 1],
        rounding=rounding,
        tol=tol,
        statements=("ξ ≥ each class's loss", "α ≥ 0, Σα = C in each row", ", ".join(equations), "α(ξ − loss) = 0"),
    )
