"""Lagrangian duality, computed: one routine takes any stated primal to its dual and its KKT conditions."""

from dataclasses import dataclass

import sympy as sp

from optml.core.errors import InputError
from optml.textbook.derivations.primals import Primal
from optml.textbook.derivations.sums import Expr, base, expand, gather, gradient, i, substitute, total


@dataclass(frozen=True)
class Elimination:
    """How one primal variable leaves the Lagrangian.

    `gradient` = 0 either fixes the variable at `value`, or, if the Lagrangian is linear in it and `value` is None,
    constrains the multipliers. `remainder` is what is then left of the Lagrangian.
    """

    variable: Expr
    gradient: Expr
    value: Expr | None
    remainder: Expr

    @property
    def condition(self) -> Expr:
        """`gradient` = 0, solved for the variable where it can be."""
        if self.value is not None:
            return equation(self.variable, gather(self.value))
        return _isolate(equation(self.gradient))


@dataclass(frozen=True)
class Dual:
    """Maximise `objective` over `variables`, with every step that led there."""

    primal: Primal
    surpluses: dict[Expr, Expr]  # each multiplier, and the quantity that its constraint keeps ≥ 0
    lagrangian: Expr
    eliminations: tuple[Elimination, ...]
    solved_multipliers: dict[Expr, Expr]
    variables: tuple[Expr, ...]
    objective: Expr
    constraints: tuple[Expr, ...]

    @property
    def complementary_slackness(self) -> list[Expr]:
        return [equation(multiplier * surplus) for multiplier, surplus in self.surpluses.items()]

    @property
    def is_cone(self) -> bool:
        """Whether the dual is linear and homogeneous, so that its optimum is 0 or infinite."""
        parts = [self.objective, *(constraint.lhs - constraint.rhs for constraint in self.constraints)]
        doubled = parts
        for variable in self.variables:
            doubled = [substitute(part, variable, 2 * variable) for part in doubled]
        return all(expand(twice - 2 * once) == 0 for twice, once in zip(doubled, parts, strict=True))


def equation(left: Expr, right: Expr = 0) -> Expr:
    """left = right, kept as written."""
    return sp.Eq(left, right, evaluate=False)


def dualize(primal: Primal) -> Dual:
    """Form the Lagrangian, minimise it over each primal variable in turn, and state what remains."""
    multipliers = [family[i] for family in primal.multipliers[: len(primal.constraints)]]
    surpluses = {m: c.gts - c.lts for m, c in zip(multipliers, primal.constraints, strict=True)}
    lagrangian = primal.objective - sum(total(multiplier * surplus) for multiplier, surplus in surpluses.items())

    objective, eliminations = expand(lagrangian), []
    for variable in primal.variables:
        eliminations.append(_eliminate(objective, variable, primal.variables))
        objective = eliminations[-1].remainder

    conditions = [step.gradient for step in eliminations if step.value is None and step.gradient != 0]
    solved, conditions = _solve_for_multipliers(conditions, [m for m in multipliers if not objective.has(m.base)])
    signs = [sp.Ge(solved.get(multiplier, multiplier), 0) for multiplier in multipliers]
    constraints = tuple(map(_isolate, [*map(equation, conditions), *signs]))
    variables = tuple(multiplier for multiplier in multipliers if multiplier not in solved)
    return Dual(primal, surpluses, lagrangian, tuple(eliminations), solved, variables, gather(objective), constraints)


def _eliminate(lagrangian: Expr, variable: Expr, variables: tuple[Expr, ...]) -> Elimination:
    slope = gradient(lagrangian, variable)
    at_zero = expand(substitute(slope, variable, sp.S.Zero))
    curvature = expand((slope - at_zero) / variable)
    if any(part.has(*map(base, variables)) for part in (at_zero, curvature)) or not curvature.is_nonnegative:
        raise InputError(
            f"{variable} cannot be eliminated. The Lagrangian must be linear or a convex quadratic in each variable, "
            "with no product of two different variables."
        )
    value = None if curvature == 0 else expand(-at_zero / curvature)
    remainder = expand(substitute(lagrangian, variable, sp.S.Zero if value is None else value))
    return Elimination(variable, slope, value, remainder)


def _solve_for_multipliers(conditions: list[Expr], idle: list[Expr]) -> tuple[dict[Expr, Expr], list[Expr]]:
    """Use up each pointwise condition that can be solved for a multiplier which the objective does not hold."""
    solved: dict[Expr, Expr] = {}
    remaining = []
    for condition in conditions:
        others = [*solved.values(), *(other for other in conditions if other != condition)]
        free = [m for m in idle if condition.has(m) and not any(other.has(m.base) for other in others)]
        if free and not condition.has(sp.Sum):
            solved[free[-1]] = sp.solve(condition, free[-1])[0]
        else:
            remaining.append(condition)
    return solved, remaining


def _isolate(relation: Expr) -> Expr:
    """A comparison with 0, rearranged to have the multipliers on the left and no leading minus sign."""
    constant, varying = gather(relation.lhs).as_independent(sp.Indexed, as_Add=True)
    if varying.could_extract_minus_sign():
        return relation.reversed.func(-varying, constant, evaluate=False)
    return relation.func(varying, -constant, evaluate=False)
