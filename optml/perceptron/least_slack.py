"""The plane with the least total slack, and the dual point that proves it so."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optml.core.alerts import CertificateWarning
from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import CertificationError
from optml.core.validation import as_matrix, as_signs, flag
from optml.perceptron.planes import Plane, folded, margins, mirrored
from optml.perceptron.separability import plane_or_witness
from optml.perceptron.units import unit_choices
from optml.problems import perceptron as programs
from optml.solvers.backends import run

TOLERANCE = 1e-8
_UNUSABLE = 1e-3
_NOISE = 1e-12  # a multiplier below this is 0


@dataclass(frozen=True, repr=False)
class LeastSlack(Report):
    """A plane and multipliers, with both objectives recomputed from the data.

    `residual` is how far alpha is, relatively, from 0 ≤ α ≤ 1, Σ αᵢ yᵢ xᵢ = 0 and Σ αᵢ yᵢ = 0. Where it is 0, no plane
    has less slack than `dual`.
    """

    w: Floats
    b: float
    slack: Floats
    alpha: Floats
    objective: float
    dual: float
    gap: float
    residual: float

    @property
    def error(self) -> float:
        return max(abs(self.gap), self.residual)

    @property
    def ok(self) -> bool:
        return self.error <= TOLERANCE

    def halved(self) -> "LeastSlack":
        """An answer on mirrored points, as one on the points themselves."""
        slack, alpha = folded(self.slack), folded(self.alpha)
        return replace(self, slack=slack, alpha=alpha, objective=self.objective / 2, dual=self.dual / 2)

    def tables(self) -> list[Table]:
        rows = [
            ("total slack Σξ", self.objective),
            ("dual value Σα", self.dual),
            ("relative gap", f"{self.gap:.1e}"),
            ("dual feasibility", f"{self.residual:.1e}"),
        ]
        return [Table(f"Least total slack: {'certified' if self.ok else 'not certified'} to {TOLERANCE:g}", (), rows)]

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"ok": self.ok}


def least_slack(X: Matrix, y: ArrayLike, *, intercept: bool = True) -> LeastSlack:
    """Minimise Σ ξᵢ subject to yᵢ (w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The points. Numbers may be text such as "1/3", and are read as float64.
    y : array-like of shape (n_samples,)
        Two labels, of which the larger is y = +1.
    intercept : bool, default=True
        False allows only planes through the origin.

    Returns
    -------
    LeastSlack
        The plane `w`, `b`, its `slack` and `objective`, and the multipliers `alpha` that prove it the best.

    Examples
    --------
    >>> import optml
    >>> best = optml.least_slack([[0], [1], [2], [3]], [-1, 1, -1, 1])
    >>> round(best.objective, 6), best.ok
    (2.666667, True)
    """
    X = as_matrix(X)
    _, signs = as_signs(y, X.shape[0])
    if flag(intercept, "intercept"):
        return _best_answer(X, signs)
    twice = _best_answer(*mirrored(X, signs))
    return judge(*mirrored(X, signs), Plane(twice.w, 0.0), twice.alpha).halved()


def _best_answer(X: Matrix, y: Floats) -> LeastSlack:
    best = None
    for answer in _answers(X, y):
        if answer.ok:
            return answer
        if best is None or answer.error < best.error:
            best = answer
    advice = "Centre and scale the features."
    if best is None or best.error > _UNUSABLE:
        raise CertificationError(f"No solver reached the least total slack with enough precision. {advice}", best)
    message = f"The least total slack is proved to {best.error:.1e} only, not to {TOLERANCE:g}. {advice}"
    warnings.warn(message, CertificateWarning, stacklevel=3)
    return best


def judge(X: Matrix, y: Floats, plane: Plane, alpha: Floats) -> LeastSlack:
    """Measure any plane and multipliers against each other."""
    slack = np.maximum(1 - margins(X, y, plane), 0.0)
    primal, dual = float(slack.sum()), float(alpha.sum())
    gap = (primal - dual) / max(primal, abs(dual)) if primal or dual else 0.0
    return LeastSlack(*plane, slack, alpha, primal, dual, gap, _dual_residual(X, y, alpha))


def _dual_residual(X: Matrix, y: Floats, alpha: Floats) -> float:
    used = np.flatnonzero(alpha)
    if len(used) == 0:
        return 0.0
    points, alpha, y = next(unit_choices(X[used])).X, alpha[used], y[used]  # an offset would hide an imbalance
    spread = np.abs(alpha) @ abs(points)
    imbalance = np.abs((alpha * y) @ points) / np.where(spread > 0, spread, 1.0)
    return float(max(imbalance.max(), abs(alpha @ y) / np.abs(alpha).sum(), -alpha.min(), alpha.max() - 1))


def _answers(X: Matrix, y: Floats) -> Iterator[LeastSlack]:
    """Candidates, the likeliest first. The dual has one equation a feature, so it is by far the quicker form."""
    proof = plane_or_witness(X, y)
    if isinstance(proof, Plane):
        yield judge(X, y, proof, np.zeros(len(y)))
    for solve, solver in product((_solve_dual, _solve_primal), ("HIGHS", "CLARABEL")):
        for units in unit_choices(X):
            w, b, alpha = solve(units.X, y, solver)
            if w is not None and alpha is not None:
                yield judge(X, y, units.raw_plane(w, b), np.where(alpha > _NOISE, np.minimum(alpha, 1.0), 0.0))


def _solve_dual(X: Matrix, y: Floats, solver: str) -> tuple[Any, Any, Any]:
    program = programs.least_slack_dual(X, y)
    run(program.problem, solver)
    return program.constraints["same_mean"].dual_value, program.constraints["balance"].dual_value, program.alpha.value


def _solve_primal(X: Matrix, y: Floats, solver: str) -> tuple[Any, Any, Any]:
    program = programs.least_slack(X, y)
    run(program.problem, solver)
    return program.w.value, program.b.value, program.constraints["margin"].dual_value
