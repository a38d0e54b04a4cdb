"""Optimal values that a certificate bears out, and whether two of them are equal."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.optimize import Bounds, minimize

from optml.convex.solving import solve
from optml.core.errors import InfeasibleError, NotConvexError, SolverError, UnboundedError
from optml.symbolic import algebra
from optml.symbolic.posing import pose
from optml.symbolic.statement import Statement
from optml.symbolic.values import Array, Values

TOLERANCE = 1e-4  # relative; loose enough for a Gram matrix that was rounded to float32
HORIZON = 1e6  # a larger value cannot be told from infinity
ZERO = 1e-8  # a smaller value cannot be told from 0
_FEASIBLE = 1e-9  # the most that a point from local search may break a constraint by
_STARTS = (0.05, 1.0)  # the sizes of local search's starting points
_FARTHEST, _MOST_STEPS = 1e3, 40  # it runs away where a sign is wrong, and each step is slow


@dataclass(frozen=True)
class CheckedValue:
    """An optimal value and a bound on its error. NaN means that no answer passed the check.

    `reach` is 0 for a certified optimum. It is 1 for the value at a feasible point of a maximisation, which the
    optimum may exceed, and −1 for that of a minimisation.
    """

    number: float
    error: float = 0.0
    reach: int = 0

    def __neg__(self) -> "CheckedValue":
        return CheckedValue(-self.number, self.error, -self.reach)


def same(first: CheckedValue, second: CheckedValue) -> bool | None:
    """Whether two optimal values are equal, or None if what is known of them cannot settle it."""
    if math.isnan(first.number) or math.isnan(second.number):
        return None
    smaller, larger = sorted([abs(first.number), abs(second.number)])
    may_close = (first.reach - second.reach) * np.sign(second.number - first.number) > 0
    if math.isinf(smaller):
        return first.number == second.number
    if math.isinf(larger):
        return False if smaller + first.error + second.error < HORIZON and not may_close else None
    difference, doubt = abs(first.number - second.number), first.error + second.error
    allowed = max(TOLERANCE * larger, ZERO)
    if difference + doubt <= allowed or larger == 0:
        return True
    return False if difference - doubt > allowed and not may_close else None


def describe(number: float, infeasible: float) -> str:
    """An optimal value for people. `infeasible` is the infinity that means so: inf for a minimisation."""
    if math.isnan(number):
        return "not solved"
    if math.isinf(number):
        return "infeasible" if number == infeasible else "unbounded"
    return f"{number + 0.0:.7g}"


def minimum(problem: cp.Problem) -> CheckedValue:
    """The least value of the objective, or of its negative for a maximisation: inf if infeasible, −inf if unbounded."""
    if not problem.variables():  # as the dual of a problem without constraints has none
        problem = cp.Problem(type(problem.objective)(problem.objective.expr + 0 * cp.Variable()), problem.constraints)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of which solver found the answer, which does not matter here
            certificate = solve(problem).certificate
    except InfeasibleError:
        return CheckedValue(math.inf)
    except UnboundedError:
        return CheckedValue(-math.inf)
    except SolverError:
        return CheckedValue(math.nan)
    if not certificate.ok:
        return CheckedValue(math.nan)
    distances = [abs(certificate.objective - bound) for bound in certificate.bounds if math.isfinite(bound)]
    error = float(max(distances, default=0.0))
    error = error if certificate.proved else min(error, certificate.tol * certificate.scale)
    number = certificate.objective if isinstance(problem.objective, cp.Minimize) else -certificate.objective
    unbeaten = certificate.bounds[0 if isinstance(problem.objective, cp.Minimize) else 1]
    is_far = any(np.abs(variable.value).max() > _FARTHEST for variable in problem.variables())
    may_not_be_attained = is_far and math.isinf(unbeaten)  # as 1/λ nears 0, its slope passes any tolerance
    return CheckedValue(number if abs(number) > 2 * error else 0.0, error, reach=-1 if may_not_be_attained else 0)


def minimum_of(statement: Statement, values: Values, typed: Mapping[str, Any] | None = None) -> CheckedValue:
    """As `minimum`. A statement that the rules cannot show to be convex is searched locally.

    Where the values are `typed` as fractions, the answer is for those, or NaN if float64 cannot hold them.
    """
    try:
        posed = pose(statement, values, typed)
        return minimum(posed.problem) if posed.is_exact else CheckedValue(math.nan)
    except NotConvexError:
        return _local_minimum(statement, values)


def _local_minimum(statement: Statement, values: Values) -> CheckedValue:
    shapes = [values.shape(unknown) for unknown in statement.unknowns]
    ends = np.cumsum([math.prod(shape) for shape in shapes])

    def function(expression: algebra.Expr) -> Callable[[Array], Array]:
        def at(point: Array) -> Array:
            parts = (part.reshape(shape) for part, shape in zip(np.split(point, ends[:-1]), shapes, strict=True))
            try:
                return values.including(dict(zip(statement.unknown_names, parts, strict=True)))(expression).ravel()
            except np.linalg.LinAlgError:
                return np.array([np.nan])

        return at

    objective = function(statement.sign * statement.objective)
    constraints: list[dict[str, Any]] = [
        {"type": "eq" if constraint.rel_op == "==" else "ineq", "fun": function(algebra.surplus(constraint))}
        for constraint in statement.constraints
    ]
    reached = []
    for size in _STARTS:
        start = size * np.random.default_rng(0).uniform(0.5, 1.5, ends[-1])
        box, options = Bounds(-_FARTHEST, _FARTHEST), {"maxiter": _MOST_STEPS, "ftol": 1e-12}
        point = minimize(
            lambda z: objective(z)[0], start, (), "SLSQP", bounds=box, constraints=constraints, options=options
        ).x
        breaches = [abs(c["fun"](point)) if c["type"] == "eq" else -c["fun"](point) for c in constraints]
        if all((breach <= _FEASIBLE).all() for breach in breaches) and np.isfinite(objective(point)[0]):
            reached.append(float(objective(point)[0]))
    return CheckedValue(min(reached, default=math.nan), reach=-1)
