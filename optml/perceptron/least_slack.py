"""The plane with the least total slack, and the dual point that proves it so."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate.program_certificate import ProgramCertificate
from optml.certificate.separating_plane import Plane, margins
from optml.certificate.verdict import DEFAULT_TOL, WORST_GAP
from optml.convex.certifying import check_conditions
from optml.core.alerts import CertificateWarning
from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import CertificationError
from optml.core.validation import as_matrix, as_signs, flag
from optml.perceptron.planes import folded, mirrored
from optml.perceptron.separability import plane_or_witness
from optml.perceptron.units import unit_choices, units_of_rows
from optml.problems import perceptron as programs
from optml.solvers.backends import run

Proposal = tuple[Floats | None, float, Floats | None]  # a solver's w, b and α

_NOISE = 1e-12  # a multiplier below this is a solver's way of writing 0


@dataclass(frozen=True, repr=False)
class LeastSlack(Report):
    """A plane and multipliers, with the general certificate's verdict on them.

    Attributes
    ----------
    w, b : ndarray and float
        The plane.
    slack : ndarray
        Each point's ξ.
    alpha : ndarray
        The multipliers, with 0 ≤ α ≤ 1, Σ αᵢ yᵢ xᵢ = 0 and Σ αᵢ yᵢ = 0.
    objective, dual : float
        Σξ and Σα, recomputed from the data.
    gap : float
        Their relative difference.
    residual : float
        How far α is, relatively, from its constraints.
    error : float
        The largest of the gap and all KKT residuals.
    ok : bool
        Whether that is at most 1e-8.
    certificate : ProgramCertificate
        The KKT conditions one by one. It holds no rigorous bounds, which would take much longer than the fit.

    Examples
    --------
    >>> import optml
    >>> optml.least_slack([[0], [1], [2]], [1, -1, 1]).certificate.failed
    []
    """

    w: Floats
    b: float
    slack: Floats
    alpha: Floats
    objective: float
    dual: float
    gap: float
    certificate: ProgramCertificate

    @property
    def residual(self) -> float:
        return max(self.certificate.residuals[name] for name in ("dual_feasibility", "stationarity"))

    @property
    def error(self) -> float:
        return max(abs(self.gap), self.certificate.error)

    @property
    def ok(self) -> bool:
        return self.error <= self.certificate.tol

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
        return [Table(f"Least total slack: {'certified' if self.ok else 'not certified'} to {DEFAULT_TOL:g}", (), rows)]

    def as_dict(self) -> dict[str, Any]:
        names = "w", "b", "slack", "alpha", "objective", "dual", "gap", "residual", "ok"
        return {name: getattr(self, name) for name in names}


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
    if best is None or best.error > WORST_GAP:
        raise CertificationError(f"No solver reached the least total slack with enough precision. {advice}", best)
    message = f"The least total slack is certified to {best.error:.1e} only, not to {DEFAULT_TOL:g}. {advice}"
    warnings.warn(message, CertificateWarning, stacklevel=3)
    return best


def judge(X: Matrix, y: Floats, plane: Plane, alpha: Floats) -> LeastSlack:
    """Put any plane and multipliers into the primal, and have the certificate check them."""
    slack = np.maximum(1 - margins(X, y, plane), 0.0)
    # In the units of the points that α weighs, since an offset or a far point would hide an imbalance among them.
    units = units_of_rows(X, np.flatnonzero(alpha) if alpha.any() else np.arange(len(y)))
    program = programs.least_slack(units.X, y)
    program.w.value, program.b.value = units.own_plane(plane)
    program.slack.value = slack
    program.constraints["margin"].save_dual_value(alpha)
    program.constraints["slack_nonnegative"].save_dual_value(1 - alpha)
    primal, dual = float(slack.sum()), float(alpha.sum())
    gap = (primal - dual) / max(primal, abs(dual)) if primal or dual else 0.0
    return LeastSlack(*plane, slack, alpha, primal, dual, gap, check_conditions(program, DEFAULT_TOL))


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


def _solve_dual(X: Matrix, y: Floats, solver: str) -> Proposal:
    program = programs.least_slack_dual(X, y)
    run(program.problem, solver)
    return program.constraints["same_mean"].dual_value, program.constraints["balance"].dual_value, program.alpha.value


def _solve_primal(X: Matrix, y: Floats, solver: str) -> Proposal:
    program = programs.least_slack(X, y)
    run(program.problem, solver)
    return program.w.value, program.b.value, program.constraints["margin"].dual_value
