"""Values of the unknowns and multipliers at which a right line of a derivation must hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import name_of
from optml.symbolic.lagrange import Dual
from optml.symbolic.posing import pose
from optml.symbolic.values import Array, Values
from optml.textbook.derivations.instances import KINDS, instances_of
from optml.textbook.derivations.optima import minimum

_MOST_DRAWS = 4 * len(KINDS)
_NOISE = (1.0, 0.1, 0.01, 0.001)  # smaller steps stay inside the domain of a logarithm
_PER_PROBLEM = 4  # points on a program without data, which has only one instance


@dataclass
class KKTPoints:
    """Three kinds of point on seeded data: optimal ones, stationary ones, and arbitrary ones."""

    dual: Dual

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(0)

    @cached_property
    def _instances(self) -> list[Values]:
        return [case.values_for(self.dual.primal) for case in islice(instances_of(self.dual.primal, 0), _MOST_DRAWS)]

    @cached_property
    def optimal(self) -> list[Values]:
        """They meet all the KKT conditions."""
        return list(islice(self._optimal(), len(KINDS)))

    def _optimal(self) -> Iterator[Values]:
        for values in self._instances:
            try:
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
        return [
            values.including({name_of(entry): self.rng.uniform(0.1, 1, values.shape(entry)) for entry in letters})
            for values in (self._instances * _PER_PROBLEM)[:_PER_PROBLEM]
        ]

    @cached_property
    def stationary(self) -> list[Values]:
        """L is least over the unknowns at them, and nothing else need hold. At a kink, the optimal ones must do."""
        if any(step.value is None and step.kind != "linear" for step in self.dual.eliminations):
            return self.optimal
        found = []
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
