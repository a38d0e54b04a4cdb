"""A user's primal and dual, as functions from an instance to checked optimal values."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse

from optml.core.arrays import EPS
from optml.core.errors import InputError
from optml.symbolic.statement import Target
from optml.textbook.derivations.instances import Instance, seeded_instances
from optml.textbook.derivations.optima import CheckedValue, minimum
from optml.textbook.derivations.paired_optima import Trial, UnusableProgram

_EIGENVALUE = 1e-6  # a negative eigenvalue below this share of the largest is rounding


@dataclass(frozen=True)
class UserFunction:
    """One of the two functions, and how it takes C."""

    role: str
    function: Callable[..., Any]
    cost: inspect.Parameter | None

    @classmethod
    def of(cls, role: str, function: Any) -> "UserFunction":
        """C is the parameter of that name, or else a third one without a default. A C bound by `partial` is kept."""
        advice = f"The {role} must be a function of (X, y) or (X, y, C) that returns a cvxpy.Problem"
        if not callable(function):
            raise InputError(f"{advice}, not a {type(function).__name__}.")
        signature, bound = inspect.signature(function), getattr(function, "keywords", {})
        rest = [parameter for parameter in list(signature.parameters.values())[2:] if parameter.name not in bound]
        required = [p for p in rest if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        builder = cls(role, function, next(iter([p for p in rest if p.name in ("C", "c")] + required), None))
        try:
            builder._call(signature.bind, None, None, 1.0)
        except TypeError as error:
            raise InputError(f"{advice}: {error}. Fix any other parameter with functools.partial.") from None
        return builder

    def _call(self, function: Callable[..., Any], X: Any, y: Any, C: float) -> Any:
        if self.cost is None:
            return function(X, y)
        return (
            function(X, y, C) if self.cost.kind is self.cost.POSITIONAL_ONLY else function(X, y, **{self.cost.name: C})
        )

    def build(self, instance: Instance) -> cp.Problem:
        """The function's cvxpy problem. It gets copies of the data, which it may change."""
        try:
            result = self._call(self.function, np.array(instance.X), np.array(instance.y), instance.C)
        except Exception as error:
            raise UnusableProgram(f"the {self.role} raised {type(error).__name__}: {error}") from error
        problem = getattr(result, "problem", result)
        if not isinstance(problem, cp.Problem):
            raise UnusableProgram(
                f"the {self.role} returned a {type(result).__name__}, not a cvxpy.Problem or an object with .problem"
            )
        return problem

    def minimum(self, problem: cp.Problem) -> CheckedValue:
        try:
            return minimum(_with_convex_forms(problem))
        except (cp.SolverError, cp.error.ParameterError, ValueError, TypeError) as error:
            raise UnusableProgram(f"the {self.role} cannot be solved: {error}") from error


@dataclass(frozen=True)
class FunctionPair:
    """A primal and what is claimed to be its dual."""

    primal: UserFunction
    dual: UserFunction
    target: Target = "classes"

    @classmethod
    def of(cls, primal: Any, dual: Any) -> "FunctionPair":
        """If only one function takes C and has a default for it, the other is taken to mean that default."""
        functions = [UserFunction.of("primal", primal), UserFunction.of("dual", dual)]
        costs = [function.cost for function in functions if function.cost is not None]
        if len(costs) == 1 and costs[0].default is not costs[0].empty:
            functions = [replace(function, cost=None) for function in functions]
        return cls(functions[0], functions[1])

    @property
    def takes_cost(self) -> bool:
        return self.primal.cost is not None or self.dual.cost is not None

    def instances(self, seed: int) -> Iterator[Instance]:
        return seeded_instances(seed, self.target)

    def trial(self, instance: Instance) -> Trial:
        primal, dual = (function.minimum(function.build(instance)) for function in (self.primal, self.dual))
        return Trial(instance, primal, -dual)

    def is_regression(self) -> bool:
        """Whether the primal takes any real y, and only adds it. A classifier multiplies by y, or branches on it."""
        instance = next(seeded_instances(0, "values"))
        assert instance.y is not None
        try:
            programs = [_compiled(self.primal.build(replace(instance, y=factor * instance.y))) for factor in (1, 2, -1)]
        except (InputError, cp.SolverError, cp.DCPError, cp.error.ParameterError):
            return False
        matrices, vectors = zip(*programs, strict=True)
        return all(np.array_equal(matrices[0], other) for other in matrices) and not np.array_equal(*vectors[:2])


def _compiled(problem: cp.Problem) -> tuple[Any, Any]:
    """What multiplies the unknowns in the constraints and the quadratic term, and all other numbers."""
    data = _with_convex_forms(problem).get_problem_data(cp.CLARABEL)[0]
    return sparse.vstack([data[name] for name in "AP" if name in data]).toarray(), np.append(data["b"], data["c"])


def rebuilt(node: Any, change: Callable[[Any, Sequence[Any]], Any]) -> Any:
    """A copy of a cvxpy expression or constraint. `change` may replace a node, given its new parts, or return None."""
    parts = [rebuilt(part, change) for part in node.args]
    if (changed := change(node, parts)) is not None:
        return changed
    return node if all(new is old for new, old in zip(parts, node.args, strict=True)) else node.copy(parts)


def _with_convex_forms(problem: cp.Problem) -> cp.Problem:
    problem = cp.Problem(
        rebuilt(problem.objective, _as_convex_form), [rebuilt(c, _as_convex_form) for c in problem.constraints]
    )
    if not problem.variables():
        raise InputError("it has no variables")
    if not problem.is_dcp():
        raise InputError("cvxpy does not find it convex; check its signs, and write αᵀQα with cp.quad_form")
    return problem


def _as_convex_form(node: Any, parts: Sequence[Any]) -> Any:
    """A quad_form whose matrix is semidefinite but for rounding. cvxpy rejects many singular Gram matrices."""
    if not isinstance(node, QuadForm):
        return None
    matrix = node.args[1].value
    matrix = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)
    if not matrix.any():
        return cp.Constant(np.zeros(node.shape))
    eigenvalues, vectors = np.linalg.eigh(matrix)
    sign = 1 if eigenvalues[-1] >= -eigenvalues[0] else -1
    shortfall = -(sign * eigenvalues).min() / np.abs(eigenvalues).max()
    if shortfall <= len(matrix) * EPS:
        return sign * cp.quad_form(parts[0], sign * matrix, assume_PSD=True)
    if shortfall <= _EIGENVALUE:  # the certificate allows only for float64's rounding
        factor = vectors * np.sqrt(np.maximum(sign * eigenvalues, 0))
        return sign * cp.sum_squares(factor.T @ cp.vec(parts[0], order="C"))
    raise InputError("it is not convex: the matrix of a quad_form has eigenvalues of both signs")
