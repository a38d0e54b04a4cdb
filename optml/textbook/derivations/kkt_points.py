"""Values of the unknowns and multipliers at which a right line of a derivation must hold."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, name_of
from optml.symbolic.lagrange import Dual
from optml.symbolic.posing import pose
from optml.symbolic.values import Array, Values
from optml.textbook.derivations.instances import KINDS, Instance, instances_of, with_extreme_weights
from optml.textbook.derivations.optima import minimum

_MOST_DRAWS = 4 * len(KINDS)
_NOISE = (1.0, 0.1, 0.01, 0.001)  # smaller steps stay inside the domain of a logarithm
_EXACT = 1e-7  # relative, for a formula at a point that was computed directly
_AT_OPTIMUM = 1e-3  # a solver's unknowns are only as good as the square root of its gap
_ON_BOUND, _NEAR_EDGE = 1e-6, 1e-2  # for a premise such as αᵢ = 0, and for what is said to follow from one
_MOSTLY = 0.7  # the share of the optima that have a support vector on the margin, at the least
_PER_PROBLEM = 4  # points on a program without data, which has only one instance


def _truth(formula: Expr, point: Values, tolerance: float) -> Array:
    """Where a relation holds, over its free indices."""
    left, right = (point(side, algebra.free_indices(formula)) for side in (formula.lhs, formula.rhs))
    with np.errstate(invalid="ignore"):
        slack = right - left if "<" in formula.rel_op else left - right
    room = tolerance * (1 + abs(left) + abs(right))
    if formula.rel_op == "==":
        return np.asarray(abs(slack) <= room)
    return np.asarray(slack > room if formula.rel_op in "<>" else slack >= -room)


def _always(formula: Expr, points: Sequence[Values], tolerance: float) -> bool:
    """Wherever it is defined, which must be somewhere. A multiplier of 0 may leave the domain of a logarithm."""
    defined = [np.isfinite(point(algebra.surplus(formula), algebra.free_indices(formula))) for point in points]
    truths = [_truth(formula, point, tolerance) | ~where for point, where in zip(points, defined, strict=True)]
    return any(map(np.any, defined)) and all(map(np.all, truths))


@dataclass
class KKTPoints:
    """Three kinds of point on seeded data: optimal ones, stationary ones, and arbitrary ones."""

    dual: Dual

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def holds_everywhere(self, formula: Expr) -> bool:
        return _always(formula, self.arbitrary, _EXACT)

    def holds_when_stationary(self, formula: Expr) -> bool:
        return _always(formula, self.stationary, _AT_OPTIMUM if self.stationary is self.optimal else _EXACT)

    def holds_at_optima(self, formula: Expr, premise: Sequence[Expr] = ()) -> bool:
        """Wherever the premise holds. That is read strictly, so that a point near its edge is not counted."""
        if not self.optimal:
            raise InputError(
                "The primal has no optimum on any data that was tried, so its conditions cannot be marked."
            )
        if not premise:
            is_bound = formula.rel_op in ("<=", ">=")  # an equation is too sensitive to the solver at those weights
            return _always(formula, self.optimal + (self._optimal_at_extremes if is_bound else []), _AT_OPTIMUM)
        for point in self.optimal:
            met = [_truth(part, point, _ON_BOUND if part.rel_op == "==" else _AT_OPTIMUM) for part in premise]
            if np.any(np.all(np.broadcast_arrays(*met), axis=0) & ~_truth(formula, point, _NEAR_EDGE)):
                return False
        return True

    def holds_for_some_point(self, formula: Expr) -> bool:
        found = [bool(_truth(formula, point, _AT_OPTIMUM).any()) for point in self.optimal]
        return bool(found) and sum(found) >= _MOSTLY * len(found)

    @cached_property
    def _instances(self) -> list[Instance]:
        return list(islice(instances_of(self.dual.primal, 0), _MOST_DRAWS))

    @cached_property
    def optimal(self) -> list[Values]:
        """They meet all the KKT conditions."""
        return list(islice(self._optima_of(self._instances), len(KINDS)))

    @cached_property
    def _optimal_at_extremes(self) -> list[Values]:
        return list(islice(self._optima_of(with_extreme_weights(self._instances)), _PER_PROBLEM))

    def _optima_of(self, instances: Iterable[Instance]) -> Iterator[Values]:
        for instance in instances:
            try:
                values = instance.values_for(self.dual.primal)
                posed = pose(self.dual.rewritten, values)
            except InputError:
                continue
            if math.isfinite(minimum(posed.problem).number):
                found = {name: variable.value for name, variable in posed.variables.items()}
                for multiplier, constraint in zip(self.dual.surpluses, posed.constraints.values(), strict=True):
                    found[name_of(multiplier)] = np.reshape(constraint.dual_value, values.shape(multiplier))
                yield values.including(found)

    @cached_property
    def arbitrary(self) -> list[Values]:
        letters = (*self.dual.rewritten.unknowns, *self.dual.surpluses)
        given = [case.values_for(self.dual.primal) for case in (self._instances * _PER_PROBLEM)[:_PER_PROBLEM]]
        return [
            values.including({name_of(entry): self.rng.uniform(0.1, 1, values.shape(entry)) for entry in letters})
            for values in given
        ]

    @cached_property
    def stationary(self) -> list[Values]:
        """L is least over the unknowns at them, and nothing else need hold. At a kink, the optimal ones must do."""
        if any(step.value is None and step.kind != "linear" for step in self.dual.eliminations):
            return self.optimal
        found: list[Values] = []
        for start in ((self.optimal or self.arbitrary) * _PER_PROBLEM)[: len(KINDS)]:
            points = (self._stationary_near(start, noise) for noise in _NOISE)
            found += islice((point for point in points if point is not None), 1)
        return found or self.optimal

    def _stationary_near(self, start: Values, noise: float) -> Values | None:
        multipliers = list(self.dual.surpluses)
        ends = np.cumsum([0, *(math.prod(start.shape(multiplier)) for multiplier in multipliers)])
        equations = [algebra.surplus(c) for c in self.dual.unreduced.constraints if c.rel_op == "=="]

        def at(vector: Array) -> Values:
            parts = zip(multipliers, np.split(vector, ends[1:]), strict=False)
            return start.including({name_of(m): part.reshape(start.shape(m)) for m, part in parts})

        def residuals(vector: Array) -> Array:
            return np.concatenate([[], *(at(vector)(equation).ravel() for equation in equations)])

        vector = np.concatenate([[], *(start(multiplier).ravel() for multiplier in multipliers)])
        vector += noise * self.rng.uniform(0.1, 1, len(vector))
        if equations and multipliers:  # they are linear, so one least-squares step meets them
            off = residuals(vector)
            slopes = np.column_stack([residuals(vector + step) - off for step in np.eye(len(vector))])
            vector -= np.linalg.lstsq(slopes, off, rcond=1e-10)[0]
        point = at(vector)
        for step in reversed(self.dual.eliminations):
            value = self.rng.uniform(0.1, 1, point.shape(step.variable))
            if step.value is not None:
                value = point(step.value, algebra.indices_of(step.variable))
            point = point.including({name_of(step.variable): value})
        is_finite = all(np.isfinite(point(step.variable)).all() for step in self.dual.eliminations)
        return point if is_finite and np.allclose(residuals(vector), 0) else None
