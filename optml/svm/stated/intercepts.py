"""All the optimal intercepts of a statement: from the sums of its box, or from a linear program."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from optml.symbolic.box import Box

if TYPE_CHECKING:
    import cvxpy as cp

Range = tuple[Any, Any]  # of floats or of Fractions; an open end is ±inf

_FAR = 10**6  # times the finite ends; it stands for an open end
_SAME_OBJECTIVE = 1e-10  # relative; room for the rounding of the optimum
_ONE_POINT = 1e-6  # relative; an interval that is narrower comes from that room alone


class SumMultipliers:
    """The optimal multipliers of a box's sums: a range for each, of which an inequality's sign may cut a part off."""

    def __init__(self, box: Box, beta: Any, ranges: Sequence[Range]) -> None:
        finite = [[end for end in ends if abs(end) < math.inf] or [0] for ends in ranges]
        self.middle = np.array([sum(ends) / len(ends) for ends in finite])
        self._far = _FAR * (1 + max((abs(end) for ends in finite for end in ends), default=0))
        closed = [(max(low, -self._far), min(high, self._far)) for low, high in ranges]
        corners = [np.array(corner) for corner in dict.fromkeys(product(*closed))]
        signs = [box.inequality(beta, corner) for corner in corners]
        self.vertices = [corner for corner, sign in zip(corners, signs, strict=True) if sign >= 0]
        for (first, s), (second, t) in combinations(zip(corners, signs, strict=True), 2):
            if s * t < 0:
                self.vertices.append((t * first - s * second) / (t - s))
        if self.vertices and box.inequality(beta, self.middle) < 0:
            self.middle = min(self.vertices, key=lambda vertex: np.abs(vertex - self.middle).sum())

    def range_of(self, affine: Callable[[Any], Any]) -> Range:
        """The least and the greatest value of an affine function of them."""
        found = [affine(vertex) for vertex in (self.middle, *self.vertices)]
        low, high, far = min(found), max(found), self._far / 10
        return -math.inf if low < found[0] - far else low, math.inf if high > found[0] + far else high


def room_in_program(problem: "cp.Problem", factors: Mapping[str, float]) -> Range | None:
    """How far Σ factor·unknown can fall and rise over the optima of a solved problem. None if that takes no LP.

    All optima share the argument of each strictly convex term. With those held, the objective is piecewise linear.
    """
    import cvxpy as cp
    from cvxpy.atoms.elementwise.power import Power

    held = []

    def flattened(term: Any) -> Any:
        if term.is_pwl():
            return term
        is_strict = isinstance(term, Power | cp.quad_over_lin | cp.logistic | cp.exp | cp.entr | cp.log)
        if is_strict and term.args[0].is_affine() and all(other.is_constant() for other in term.args[1:]):
            held.append(term.args[0] == term.args[0].value)
            return cp.Constant(term.value)
        return term.copy(list(map(flattened, term.args)))

    variables = {variable.name(): variable for variable in problem.variables()}
    offset = sum(factor * variables[name] for name, factor in factors.items() if name in variables)
    if not isinstance(offset, cp.Expression):
        return 0.0, 0.0
    cost = problem.objective.expr * (1 if isinstance(problem.objective, cp.Minimize) else -1)
    best, at_optimum = float(cost.value), float(offset.value)
    face = [*problem.constraints, flattened(cost) <= best + _SAME_OBJECTIVE * abs(best)]
    ends = []
    for goal in (cp.Minimize, cp.Maximize):
        extreme = cp.Problem(goal(offset), face + held)
        if not extreme.is_lp():
            return None
        try:
            extreme.solve(cp.SCIPY)
        except cp.SolverError:
            return None
        if extreme.status not in (cp.OPTIMAL, cp.UNBOUNDED):
            return None
        ends.append(float(extreme.value) - at_optimum)
    noise = _ONE_POINT * max(1.0, abs(at_optimum))
    return ends[0] if ends[0] < -noise else 0.0, ends[1] if ends[1] > noise else 0.0
