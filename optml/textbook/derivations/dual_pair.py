"""A user's primal and dual, as functions from an instance to checked optimal values."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from optml.core.errors import InputError
from optml.textbook.derivations.checked_value import HORIZON, ConicForm, Value, same
from optml.textbook.derivations.instances import Instance


class UnusableProgram(InputError):
    """A user's function raised an error, or returned something that cannot be solved."""


@dataclass(frozen=True)
class Builder:
    """One of the two functions, and how it takes C."""

    role: str
    function: Callable[..., Any]
    cost: inspect.Parameter | None

    @classmethod
    def of(cls, role: str, function: Any) -> "Builder":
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

    def build(self, instance: Instance) -> Any:
        """The function's cvxpy problem. It gets copies of the data, which it may change."""
        try:
            result = self._call(self.function, instance.X.copy(), instance.y.copy(), instance.C)
        except Exception as error:
            raise UnusableProgram(f"the {self.role} raised {type(error).__name__}: {error}") from error
        problem = getattr(result, "problem", result)
        if not isinstance(problem, cp.Problem):
            raise UnusableProgram(
                f"the {self.role} returned a {type(result).__name__}, not a cvxpy.Problem or an object with .problem"
            )
        return problem

    def compile(self, problem: Any) -> ConicForm:
        try:
            return ConicForm.of(problem)
        except (cp.SolverError, cp.error.ParameterError, ValueError, TypeError) as error:
            raise UnusableProgram(f"the {self.role} cannot be solved: {error}") from error


@dataclass(frozen=True)
class Trial:
    """Both optimal values on one instance, signed for a primal that minimises and a dual that maximises."""

    instance: Instance
    primal: Value
    dual: Value

    @property
    def agrees(self) -> bool | None:
        """None if the values cannot settle it."""
        if (self.primal.number, self.dual.number) == (math.inf, -math.inf):
            return None  # a linear program and its true dual can both be infeasible
        return same(self.primal, self.dual)

    @property
    def obstacle(self) -> str:
        """Why the values cannot settle it."""
        numbers = [abs(self.primal.number), abs(self.dual.number)]
        if any(map(math.isnan, numbers)):
            return "the solver gave no answer that passed the check"
        if math.isinf(min(numbers)):
            return "both programs are infeasible"
        if math.isinf(max(numbers)):
            return (
                f"one value is infinite and the other is past {HORIZON:.0e}, as when a small ridge is added to the "
                "Gram matrix; quad_form needs none here"
            )
        return "the values differ by about the tolerance"


@dataclass(frozen=True)
class Pair:
    """A primal and what is claimed to be its dual."""

    primal: Builder
    dual: Builder

    @classmethod
    def of(cls, primal: Any, dual: Any) -> "Pair":
        """If only one function takes C and has a default for it, the other is taken to mean that default."""
        builders = [Builder.of("primal", primal), Builder.of("dual", dual)]
        costs = [builder.cost for builder in builders if builder.cost is not None]
        if len(costs) == 1 and costs[0].default is not costs[0].empty:
            builders = [Builder(builder.role, builder.function, None) for builder in builders]
        return cls(*builders)

    @property
    def takes_cost(self) -> bool:
        return self.primal.cost is not None or self.dual.cost is not None

    def trial(self, instance: Instance) -> Trial:
        primal, dual = (builder.compile(builder.build(instance)).minimum() for builder in (self.primal, self.dual))
        return Trial(instance, primal, -dual)
