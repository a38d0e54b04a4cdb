"""The optimal value of any cvxpy problem, accepted only with the multipliers or the ray that bear it out.

cvxpy compiles the problem to

    minimise ½ xᵀPx + qᵀx   subject to   Ax + s = b,  s in a cone K.

An interior-point solver keeps s in K and its multiplier z in the dual cone. What a breakdown loses is the equations,
so those are recomputed here and the solver's status is never read.
"""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from scipy import sparse

from optml.core.arrays import EPS, Floats
from optml.core.errors import InputError
from optml.solvers.backends import solver_options

TOLERANCE = 1e-4  # relative; loose enough for a Gram matrix that was rounded to float32
HORIZON = 1e6  # a larger value cannot be told from infinity
ZERO = 1e-8  # a smaller value cannot be told from 0
_RESIDUAL = 1e-7
_RAY_RESIDUAL = 1e-8
_EIGENVALUE = 1e-6  # a negative eigenvalue below this share of the largest is rounding

# Clarabel's own scaling and regularisation each help on some degenerate problems and stall it on others.
_ATTEMPTS: tuple[dict[str, Any], ...] = (
    {},
    {"equilibrate_enable": False},
    {"static_regularization_constant": 1e-12},
    {"static_regularization_constant": 1e-5},
)


@dataclass(frozen=True)
class Value:
    """An optimal value and an estimate of its error. NaN means that the solver's answer did not pass the check."""

    number: float
    error: float = 0.0

    def __neg__(self) -> "Value":
        return Value(-self.number, self.error)


def same(first: Value, second: Value) -> bool | None:
    """Whether two optimal values are equal, or None if their accuracy cannot settle it."""
    if math.isnan(first.number) or math.isnan(second.number):
        return None
    smaller, larger = sorted([abs(first.number), abs(second.number)])
    if math.isinf(smaller):
        return first.number == second.number
    if math.isinf(larger):
        return False if smaller + first.error + second.error < HORIZON else None
    difference, doubt = abs(first.number - second.number), 10 * (first.error + second.error)
    allowed = max(TOLERANCE * larger, ZERO)
    if difference + doubt <= allowed:
        return True
    return False if difference - doubt > allowed else None


def describe(number: float, infeasible: float) -> str:
    """An optimal value for people. `infeasible` is the infinity that means so: inf for a minimisation."""
    if math.isnan(number):
        return "not solved"
    if math.isinf(number):
        return "infeasible" if number == infeasible else "unbounded"
    return f"{number + 0.0:.7g}"


@dataclass(frozen=True)
class ConicForm:
    """A compiled problem, always as a minimisation: a maximisation has had its sign changed."""

    P: Floats
    q: Floats
    A: Floats
    b: Floats
    offset: float
    cones: Any

    @classmethod
    def of(cls, problem: Any) -> "ConicForm":
        """Compile a problem, leaving it untouched. A problem that is not convex raises InputError."""
        problem = cp.Problem(_vouch_for_grams(problem.objective), list(map(_vouch_for_grams, problem.constraints)))
        if not problem.variables():
            raise InputError("it has no variables")
        if not problem.is_dcp():
            raise InputError("cvxpy does not find it convex; check its signs, and write αᵀQα with cp.quad_form")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # cp.pos warns of NaN in variable bounds, which Clarabel is not given
            data, _, inverse = problem.get_problem_data(cp.CLARABEL)
        P = data["P"].toarray() if "P" in data else np.zeros((len(data["c"]),) * 2)
        if not _is_semidefinite(P):
            raise InputError("it is not convex: a matrix that it declares positive semidefinite is not")
        A, b = data["A"].toarray(), data["b"].copy()
        no_bound = b == math.inf
        A[no_bound], b[no_bound] = 0.0, 1.0  # α ≤ inf becomes 0 ≤ 1
        return cls(P, data["c"], A, b, float(inverse[-1]["offset"]), data["dims"])

    def scaled(self, curvature: float = 1.0, bounds: float = 1.0) -> "ConicForm":
        """The problem with its quadratic term, and the constants of its constraints, multiplied."""
        return replace(self, P=curvature * self.P, b=bounds * self.b)

    def minimum(self) -> Value:
        """The least value: inf if the problem is infeasible, −inf if it is unbounded, NaN if nothing was shown."""
        for settings in _ATTEMPTS:
            x, s, z = self._solve(settings)
            with np.errstate(all="ignore"):
                value = self._optimum(x, s, z)
                if value is not None:
                    return value
                if _is_ray(self.b @ z, self.A.T @ z):
                    return Value(math.inf)
                descends = _is_ray(self.q @ x, np.append(self.A @ x + s, x @ self.P @ x / abs(self.q @ x)))
            if descends:  # the ray shows an unbounded problem only if there is a feasible point to start from
                start = replace(self, P=0 * self.P, q=0 * self.q).minimum()
                return Value(-math.inf) if math.isfinite(start.number) else start
        return Value(math.nan)

    def _solve(self, settings: dict[str, Any]) -> tuple[Floats, Floats, Floats]:
        options = solver_options("CLARABEL", tol=1e-11) | {"tol_infeas_rel": 1e-11, **settings}
        del options["solver"]
        data = {"P": sparse.csc_array(self.P), "c": self.q, "A": sparse.csc_array(self.A), "b": self.b}
        answer = CLARABEL().solve_via_data(data | {"dims": self.cones}, options.pop("warm_start"), False, options)
        return np.array(answer.x), np.array(answer.s), np.array(answer.z)

    def _optimum(self, x: Floats, s: Floats, z: Floats) -> Value | None:
        """The objective at x, if (x, s, z) meets the KKT conditions."""
        P, q, A, b = self.P, self.q, self.A, self.b
        infeasibility, slope = np.abs(A @ x + s - b), np.abs(P @ x + q + A.T @ z)
        number = float(x @ P @ x / 2 + q @ x + self.offset)
        gap, rounding = abs(x @ P @ x + q @ x + b @ z), EPS * (abs(x) @ abs(P) @ abs(x))
        error = gap + rounding + abs(z) @ infeasibility + abs(x) @ slope
        passes = (
            (infeasibility <= _RESIDUAL * (1 + abs(b) + abs(A) @ abs(x))).all()
            and (slope <= _RESIDUAL * (1 + abs(q) + abs(P) @ abs(x) + abs(A.T) @ abs(z))).all()
            and error <= max(TOLERANCE * abs(number), ZERO) / 40  # so that `same` can accept two such values
        )
        if not (passes and math.isfinite(number)):
            return None
        return Value(number if abs(number) > 2 * error else 0.0, float(error))


def _is_ray(gain: Any, residual: Floats) -> bool:
    """Whether a direction makes progress, as a negative `gain`, at next to no cost in its equations."""
    return bool(-math.inf < gain < 0 and (np.abs(residual) <= _RAY_RESIDUAL * -gain).all())


def _is_semidefinite(matrix: Floats) -> bool:
    eigenvalues = np.linalg.eigvalsh(matrix)
    return bool(eigenvalues[0] >= -_EIGENVALUE * np.abs(eigenvalues).max())


def _vouch_for_grams(node: Any) -> Any:
    """Mark each semidefinite matrix of a quad_form as such. cvxpy's own test rejects many singular Gram matrices."""
    parts = [_vouch_for_grams(part) for part in node.args]
    if isinstance(node, QuadForm):
        matrix = node.args[1].value
        matrix = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)
        if not matrix.any():
            return cp.Constant(np.zeros(node.shape))
        for sign in (1, -1):
            if _is_semidefinite(sign * matrix):
                return sign * cp.quad_form(parts[0], sign * matrix, assume_PSD=True)
    return node if all(new is old for new, old in zip(parts, node.args, strict=True)) else node.copy(parts)
