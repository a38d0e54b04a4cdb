"""Lagrangian duality, computed: one routine takes any convex statement to its dual and its KKT conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import sympy as sp

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import (
    FEATURES,
    IDENTITY,
    POINTS,
    Entry,
    Expr,
    Total,
    degree,
    expand,
    free_indices,
    gather,
    gradient,
    holds,
    indices_of,
    letter_of,
    name_of,
    relation,
    substitute,
    surplus,
    total,
    weighted_sum,
)
from optml.symbolic.convexity import Splitter
from optml.symbolic.epigraphs import StandIn, as_kink, names_in, sole_unknown, unused, with_stand_ins
from optml.symbolic.notation import TEXT, Notation
from optml.symbolic.spelling import MARKS
from optml.symbolic.squares import coefficient_of
from optml.symbolic.statement import Statement

_FOR_POINTS = ("alpha", "mu", "lambda", "beta", "eta", "gamma", "delta")
_FOR_INEQUALITIES = ("lambda", "mu", "eta", "gamma", "delta", "kappa")
_FOR_EQUATIONS = ("nu", "z", "omega", "theta", "psi")
_OTHER_PLACE = 5  # for a second copy of an unknown's indices


@dataclass(frozen=True)
class Elimination:
    """How one primal unknown leaves the Lagrangian.

    `kind` is "linear", "square", or the function of the table that holds it. `gradient` is None at a kink. `value` is
    the unknown in terms of the multipliers, where they fix it. `constraints` are what they must satisfy for L to be
    bounded, `conditions` are this unknown's part of the KKT conditions, and `remainder` is what is then left of L.
    """

    variable: Expr
    kind: str
    gradient: Expr | None
    value: Expr | None
    constraints: tuple[Expr, ...]
    conditions: tuple[Expr, ...]
    remainder: Expr


@dataclass(frozen=True, repr=False, eq=False)
class Dual:
    """The dual of a statement, with every step that led there. It prints as a statement.

    Attributes
    ----------
    primal, rewritten : Statement
        The problem as given, and with the `stand_ins` that take the place of maxima and other functions.
    stand_ins : tuple of StandIn
    surpluses : dict
        For each constraint of `rewritten`, its multiplier and the quantity that it keeps ≥ 0, or at 0.
    lagrangian : sympy expression
    eliminations : tuple of Elimination
    solved_multipliers : dict
        The multipliers that left the dual, in terms of the others.
    idle_multipliers : tuple
        Those of them that are 0 because they only make the objective worse.
    statement : Statement
        The dual. `objective`, `constraints` and `variables` are its parts.
    """

    primal: Statement
    rewritten: Statement
    stand_ins: tuple[StandIn, ...]
    surpluses: Mapping[Expr, Expr]
    lagrangian: Expr
    eliminations: tuple[Elimination, ...]
    solved_multipliers: Mapping[Expr, Expr]
    idle_multipliers: tuple[Expr, ...]
    statement: Statement
    unreduced: Statement

    @property
    def objective(self) -> Expr:
        return self.statement.objective

    @property
    def constraints(self) -> tuple[Expr, ...]:
        return self.statement.constraints

    @property
    def variables(self) -> tuple[Expr, ...]:
        return self.statement.unknowns

    @property
    def signed_multipliers(self) -> list[Expr]:
        """Those of inequalities, which are never negative."""
        pairs = zip(self.surpluses, self.rewritten.constraints, strict=True)
        return [multiplier for multiplier, constraint in pairs if constraint.rel_op != "=="]

    @property
    def complementary_slackness(self) -> list[Expr]:
        return [relation(multiplier * self.surpluses[multiplier], "==") for multiplier in self.signed_multipliers]

    @property
    def is_cone(self) -> bool:
        """Whether the dual is linear and homogeneous, so that its optimum is 0 or infinite."""
        parts = [expand(part) for part in (self.objective, *map(surplus, self.constraints))]
        return bool(self.variables) and all(
            degree(term, self.variables) == 1 for part in parts if part != 0 for term in sp.Add.make_args(part)
        )

    @cached_property
    def kernel_obstacle(self) -> Expr | None:
        """The first part of the dual in which the points occur other than in xᵢ·xⱼ. With None, it takes a kernel."""
        for formula in (*sp.Add.make_args(self.objective), *self.constraints):
            if not _only_in_dot_products(expand(surplus(formula) if formula.is_Relational else formula)):
                return formula
        return None

    @property
    def takes_kernel(self) -> bool:
        return self.primal.has_data and self.kernel_obstacle is None

    def notation(self, base: Notation = TEXT) -> Notation:
        return base.ordering(self.rewritten.unknowns, self.surpluses)

    def kkt_conditions(self) -> dict[str, str]:
        """The four conditions as short texts, in the multipliers that the dual keeps."""
        slackness = [
            relation(expand(substitute(multiplier, self.solved_multipliers)) * self.surpluses[multiplier], "==")
            for multiplier in self.signed_multipliers
            if multiplier not in self.idle_multipliers
        ]
        stationarity = [
            algebra.on_both_sides(lambda side: substitute(side, self.solved_multipliers), condition)
            for step in self.eliminations
            for condition in step.conditions
            if condition not in step.constraints
        ]
        parts = {
            "primal feasibility": self.rewritten.constraints,
            "dual feasibility": self.constraints,
            "stationarity": stationarity,
            "complementary slackness": slackness,
        }
        return {name: ", ".join(map(self.notation().write, formulas)) for name, formulas in parts.items()}

    def __repr__(self) -> str:
        return repr(self.statement)

    def _repr_latex_(self) -> str:
        return self.statement._repr_latex_()


@lru_cache(256)
def dualise(primal: Statement) -> Dual:
    """Form the Lagrangian, minimise it over each primal unknown in turn, and state what remains."""
    rewritten, stand_ins = with_stand_ins(primal)
    multipliers = _multipliers(rewritten)
    surpluses = {m: _on_indices_of(m, surplus(c)) for m, c in zip(multipliers, rewritten.constraints, strict=True)}
    penalty = sp.Add(*(total(multiplier * value, indices_of(multiplier)) for multiplier, value in surpluses.items()))
    lagrangian = rewritten.objective - primal.sign * penalty

    signed = [m for m, constraint in zip(multipliers, rewritten.constraints, strict=True) if constraint.rel_op != "=="]
    eliminator = _Eliminator(rewritten, multipliers, signed, primal.sign * lagrangian)
    eliminations = tuple(map(eliminator.eliminate, eliminator.order()))

    named = [(name_of(step.variable), constraint) for step in eliminations for constraint in step.constraints]
    named += [(f"{name_of(multiplier)} >= 0", relation(multiplier, ">=")) for multiplier in signed]
    unreduced = replace(
        primal,
        sense="maximise" if primal.sign > 0 else "minimise",
        objective=primal.sign * eliminator.remainder(),
        unknowns=tuple(multipliers),
        is_dual=True,
    )
    unreduced = _with_constraints(unreduced, named)
    statement, solved = without_slack_multipliers(unreduced)
    statement, idle = _without_idle_multipliers(statement)
    solved |= dict.fromkeys(idle, sp.S.Zero)
    return Dual(primal, rewritten, stand_ins, surpluses, lagrangian, eliminations, solved, idle, statement, unreduced)


def _written_first(indices: Sequence[Expr]) -> list[Expr]:
    return sorted(indices, key=lambda index: index.is_hidden)


def _on_indices_of(entry: Expr, expression: Expr) -> Expr:
    return expression.xreplace(dict(zip(_written_first(free_indices(expression)), indices_of(entry), strict=True)))


def _multipliers(statement: Statement) -> list[Expr]:
    """A letter for each constraint: α and μ for points, marked as the slacks are, and else λ and ν."""
    constraints, taken = statement.constraints, names_in(statement)
    shapes = [[index.dimension for index in _written_first(free_indices(surplus(c)))] for c in constraints]
    singles = [constraint.rel_op == "==" for constraint, shape in zip(constraints, shapes, strict=True) if not shape]
    names: dict[int, str] = {}
    twins: dict[object, str] = {}
    for place in sorted(range(len(constraints)), key=lambda place: not holds(constraints[place], statement.data)):
        is_equation = constraints[place].rel_op == "=="
        wishes: Sequence[str] = _FOR_EQUATIONS if is_equation else _FOR_INEQUALITIES
        if statement.has_data and shapes[place] == [POINTS]:
            wishes = _FOR_POINTS
        elif not shapes[place] and singles.count(is_equation) > 1:
            wishes = [f"{unused(wishes, taken)}_{number}" for number in range(1, len(singles) + 1)]
        letters = {letter.name for letter in algebra.letters_in(constraints[place])} & set(statement.unknown_names)
        stems = frozenset(letter.rstrip(MARKS) for letter in letters)
        mark = min((letter[-1] for letter in letters - stems), default="")
        if mark and stems in twins:
            wishes = [twins[stems] + mark, *wishes]
        names[place] = unused(wishes, [*taken, *names.values()])
        twins.setdefault(stems, names[place])
    return [algebra.generic(sp.Symbol(names[place], real=True), shape) for place, shape in enumerate(shapes)]


class _Eliminator:
    """Minimises a Lagrangian. `open` is a normal form; `closed` holds finished terms, as a book would write them."""

    def __init__(
        self, primal: Statement, multipliers: Sequence[Expr], signed: Sequence[Expr], lagrangian: Expr
    ) -> None:
        self.primal, self.multipliers, self.signed = primal, multipliers, signed
        self.open, self.closed = expand(lagrangian), sp.S.Zero
        self.equations: list[Expr] = []  # what the multipliers are known to keep at 0

    def order(self) -> list[Expr]:
        """Where a multiplier weights a curved term, the linear unknowns go first: they may fix that weight."""
        unknowns = self.primal.unknowns
        if all(degree(surplus(constraint), unknowns) <= 1 for constraint in self.primal.constraints):
            return list(unknowns)
        return sorted(unknowns, key=lambda unknown: degree(self.open, [unknown]) > 1)

    def remainder(self) -> Expr:
        return gather(self.open, self.multipliers) + self.closed

    def eliminate(self, unknown: Expr) -> Elimination:
        part = sp.Add(*(term for term in sp.Add.make_args(self.open) if holds(term, [unknown])))
        self.open -= part
        order = degree(part, [unknown])
        step = (self._linear if order <= 1 else self._square if order == 2 else self._curved)(unknown, part)
        slope = None if step.gradient is None else gather(expand(self.primal.sign * step.gradient), self.multipliers)
        return replace(step, gradient=slope, remainder=self.primal.sign * self.remainder())

    def _linear(self, unknown: Expr, part: Expr) -> Elimination:
        slope = gradient(part, unknown)
        if algebra.is_zero(slope):
            return Elimination(unknown, "linear", sp.S.Zero, None, (), (), None)
        if holds(slope, self.primal.unknowns):  # other unknowns cancel, but not term by term
            slope = expand(algebra.as_fraction(sp.cancel, slope))
        self.equations += [slope] * (not free_indices(slope))
        condition = isolated(relation(slope, "=="), self.multipliers)
        return Elimination(unknown, "linear", slope, None, (condition,), (condition,), None)

    def _square(self, unknown: Expr, part: Expr) -> Elimination:
        """½ h u² + g u is least at u = −g/h, where it is −g²/(2h). For a vector, h may be a matrix."""
        indices = indices_of(unknown)
        others = {index: algebra.free_index(index.dimension, _OTHER_PLACE + k) for k, index in enumerate(indices)}
        slope = gradient(part, unknown)
        pull = expand(-substitute(slope, {unknown: 0}))
        hessian = gradient(slope, unknown.xreplace(others))
        if indices and not all(holds(term, [IDENTITY]) for term in sp.Add.make_args(hessian)):
            value = self._through_matrix(hessian, gather(pull, self.multipliers), *others.popitem())
        else:
            curvature = self._fixed(expand(hessian.xreplace({new: old for old, new in others.items()})))
            if algebra.is_zero(curvature):
                return self._linear(unknown, expand(total(-pull * unknown, indices)))
            value = self._through_number(curvature, pull, indices)
        return Elimination(unknown, "square", slope, value, (), (relation(unknown, "==", value),), None)

    def _fixed(self, weight: Expr) -> Expr:
        """A weight such as Σ αᵢ as the constant that an earlier condition makes it."""
        for equation in self.equations:
            for term in [term for term in sp.Add.make_args(equation) if holds(term, self.multipliers)][:1]:
                reduced = expand(weight - coefficient_of(weight, term, self.multipliers) * equation)
                if not holds(reduced, self.multipliers):
                    return reduced
        return weight

    def _through_number(self, curvature: Expr, pull: Expr, indices: Sequence[Expr]) -> Expr:
        number, curvature = algebra.as_fraction(sp.factor, curvature).as_coeff_Mul()
        if number < 0 and (turned := [factor for factor in sp.Mul.make_args(curvature) if factor.is_Add]):
            number, curvature = -number, (curvature / turned[0]) * (-turned[0])  # 1 − a, and not −(a − 1)
        scale, is_constant = 1 / number / curvature, not holds(curvature, self.multipliers)
        if holds(pull * curvature, self.primal.unknowns) or (is_constant and not pull.atoms(algebra.Index)):
            self.open = expand(self.open - total(scale * pull**2, indices) / 2)
        else:
            varying = sp.Add(*(term for term in sp.Add.make_args(pull) if holds(term, self.multipliers)))
            kept = varying if is_constant else pull
            self.open = expand(self.open - total(scale * (pull**2 - kept**2), indices) / 2)
            self.closed -= _square_of(gather(kept, self.multipliers), scale, indices) / 2
        return gather(expand(scale * pull), self.multipliers) if is_constant else scale * gather(pull, self.multipliers)

    def _through_matrix(self, hessian: Expr, pull: Expr, row: Expr, column: Expr) -> Expr:
        number, matrix = hessian.as_content_primitive()
        weight, matrix = matrix.as_independent(row, column, as_Add=False) if matrix.is_Mul else (1, matrix)
        apart = {index: algebra.fresh(index.dimension) for index in (row, column)}
        inverse = algebra.Inverse(matrix.xreplace(apart), *apart.values(), row, column)
        if pull.could_extract_minus_sign():
            number, pull = -number, -pull
        turned = algebra.renamed(pull, {row: column})
        self.closed -= total(pull * inverse * turned, [row, column]) / (2 * abs(number) * weight)
        return total(inverse * turned, [column]) / (number * weight)

    def _curved(self, unknown: Expr, part: Expr) -> Elimination:
        """c·φ(a·u + k) − s·u, by the table's conjugate."""
        affine, pieces = Splitter([unknown]).pieces(part)
        indices, weight = indices_of(unknown), sp.S.Zero
        for piece in pieces:
            call = as_kink(piece.call, [unknown]) or piece.call
            entry, factor, shift = sole_unknown(call.arguments[0], [unknown])  # type: ignore[misc]
            names = dict(zip(indices_of(entry), indices, strict=True))
            weight += piece.weight.xreplace(names)
        factor, shift, *constants = (part.xreplace(names) for part in (factor, shift, *call.constants))
        bound = [names[index] for index in call.bound]
        kind = call.kind
        if kind == "positive power" and algebra.sign_of(factor * unknown + shift, self.primal.nonnegative) == 1:
            kind = "size power"  # the same wherever the constraints hold
        function = replace(call, kind=kind).function
        assert function.least is not None
        weight, pull = (
            self._fixed(expand(weight)),
            gather(expand(-gradient(affine, unknown) / factor), self.multipliers),
        )
        if pull == 0 and function.trend:
            name, term = map(self.primal.notation().write, (unknown, part))
            raise InputError(f"{name} occurs only in {term}, which improves for ever. Bound it, or remove it.")
        least = function.least(weight, pull, *constants, *bound)

        outer = [index for index in indices if index not in bound]
        value = _with_known_signs(least.value, self.signed)
        self.open = expand(self.open + total(pull * shift, indices))
        for term in sp.Add.make_args(value):
            if degree(term, self.multipliers) <= 1:
                self.open = expand(self.open + total(term, outer))
            else:
                self.closed += weighted_sum(sp.S.One, term, outer)
        constraints = tuple(isolated(condition, self.multipliers) for condition in least.conditions)
        argument, at = factor * unknown + shift, least.at
        if kind == "size power" and algebra.sign_of(pull, self.signed) == 1:
            at = (pull / (weight * constants[0])) ** (1 / (constants[0] - 1))
        if at is None:
            apart = {index: algebra.fresh(index.dimension) for index in bound}
            reached = weight * call.function.build(argument.xreplace(apart), *constants, *apart.values())
            attained = relation(reached - total(pull * argument, bound), "==", value)
            attained = relation(reached, "==", total(pull * argument, bound)) if value == 0 else attained
            return Elimination(unknown, kind, None, None, constraints, (*constraints, attained), None)
        solution = (_with_known_signs(at, self.signed) - shift) / factor
        conditions = (relation(unknown, "==", solution),)
        return Elimination(unknown, kind, gradient(part, unknown), solution, constraints, conditions, None)


def _square_of(vector: Expr, weight: Expr, indices: Sequence[Expr]) -> Expr:
    """Σ weight·vector². A sum over the points is squared as a double sum, which shows its dot products."""
    number, vector = vector.as_content_primitive()
    sums = [factor for factor in sp.Mul.make_args(vector) if isinstance(factor, Total)]
    is_over_features = [index.dimension for index in indices] == [FEATURES] and not free_indices(weight)
    if len(sums) == 1 and is_over_features and not free_indices(front := vector / sums[0]):
        left, right = (algebra.renamed(sums[0], {}) for _ in range(2))
        double = total(left.body * right.body, (*left.bound, *right.bound, *indices))
        return number**2 * front**2 * weight * double
    return weighted_sum(number**2 * weight, (-vector if vector.could_extract_minus_sign() else vector) ** 2, indices)


def _with_known_signs(expression: Expr, signed: Sequence[Expr]) -> Expr:
    """|s| and max(0, s) are s where the multipliers' signs say so."""

    def simplified(*cases: Expr) -> Expr:
        winners = [one for one in cases if all(algebra.sign_of(one - other, signed) in (0, 1) for other in cases)]
        return winners[0] if winners else algebra.Maximum(*cases)

    return expression.replace(algebra.Maximum, simplified)


def isolated(condition: Expr, unknowns: Sequence[Expr]) -> Expr:
    """A linear relation with the unknowns on the left, and no leading minus sign. Any other stays as it is."""
    difference = expand(condition.lhs - condition.rhs)
    if degree(difference, unknowns) > 1:
        return condition
    varying = sp.Add(*(term for term in sp.Add.make_args(difference) if holds(term, unknowns)))
    constant, kind = varying - difference, condition.rel_op
    first = next((unknown for unknown in unknowns if holds(varying, [unknown])), None)
    leading = [term for term in sp.Add.make_args(varying) if first is not None and holds(term, [first])]
    if leading and all(term.as_coeff_Mul()[0].is_negative for term in leading):
        varying, constant, kind = -varying, -constant, condition.reversed.rel_op
    if len(sp.Add.make_args(varying)) == 1 and (number := varying.as_coeff_Mul()[0]).is_positive:
        varying, constant = varying / number, constant / number
    return relation(gather(varying, unknowns), kind, _by_class(constant))


def _by_class(constant: Expr) -> Expr:
    """A constant that depends on the label, as one term for each class."""
    labels = [entry for entry in constant.atoms(Entry) if isinstance(letter_of(entry), algebra.Sign)]
    if len(labels) != 1 or not free_indices(constant) or len(sp.Add.make_args(constant)) < 3:
        return constant
    return sp.Add(*(sp.Mul(constant.xreplace({labels[0]: s}), sp.S.Half, 1 + s * labels[0]) for s in (1, -1)))


def _with_constraints(statement: Statement, named: Sequence[tuple[str, Expr]]) -> Statement:
    """Each constraint once, and none that the signs imply. Equations come first, and bounds last."""
    kept: dict[Expr, str] = {}
    signed = [constraint.lhs for _, constraint in named if constraint.rel_op == ">=" and constraint.rhs == 0]
    signed = [unknown for unknown in statement.unknowns if unknown in signed]
    for name, constraint in named:
        slack = expand(surplus(constraint))
        is_implied = constraint.rel_op != "==" and slack not in signed and algebra.sign_of(slack, signed) == 1
        if slack != 0 and not is_implied:
            kept.setdefault(constraint, unused([name, f"{name} 2", f"{name} 3"], kept.values()))

    def place(constraint: Expr) -> tuple[bool, bool, bool, int]:
        is_bound = constraint.lhs in statement.unknowns
        position = statement.unknowns.index(constraint.lhs) if is_bound else 0
        return constraint.rel_op != "==", is_bound, is_bound and constraint.rel_op == "<=", position

    order = sorted(kept, key=place)
    return replace(statement, constraints=tuple(order), names=tuple(map(kept.__getitem__, order)))


def solutions(statement: Statement) -> Iterator[tuple[Expr, Expr]]:
    """Each unknown that one of the equations gives outright, last first, with its value."""
    for constraint in [constraint for constraint in statement.constraints if constraint.rel_op == "=="]:
        difference = expand(surplus(constraint))
        for unknown in reversed(statement.unknowns):
            factor = coefficient_of(difference, unknown, statement.unknowns)
            value = expand(unknown - difference / factor) if factor.is_nonzero else unknown
            if not holds(value, [unknown]) and set(free_indices(difference)) == set(indices_of(unknown)):
                yield unknown, value


def with_value(statement: Statement, unknown: Expr, value: Expr) -> Statement:
    """The statement with one unknown fewer."""
    rest = [other for other in statement.unknowns if other != unknown]

    def put(expression: Expr) -> Expr:
        return substitute(expression, {unknown: value}) if holds(expression, [unknown]) else expression

    named = [
        (name, isolated(algebra.on_both_sides(put, constraint), rest) if holds(constraint, [unknown]) else constraint)
        for name, constraint in zip(statement.names, statement.constraints, strict=True)
    ]
    return _with_constraints(replace(statement, objective=put(statement.objective), unknowns=tuple(rest)), named)


def without_slack_multipliers(dual: Statement) -> tuple[Statement, dict[Expr, Expr]]:
    """Use up each equation that holds a multiplier which occurs nowhere else, save for its sign."""
    solved = {}
    while True:
        for multiplier, value in solutions(dual):
            uses = [c for c in dual.constraints if holds(c, [multiplier]) and c != relation(multiplier, ">=")]
            if len(uses) == 1 and not holds(dual.objective, [multiplier]):
                solved[multiplier] = gather(value, dual.unknowns)
                dual = with_value(dual, multiplier, value)
                break
        else:
            return dual, solved


def _without_idle_multipliers(dual: Statement) -> tuple[Statement, tuple[Expr, ...]]:
    """A multiplier that has only its sign to keep, and that can only make the objective worse, is 0."""
    idle = []
    for multiplier in reversed(dual.nonnegative) if dual.has_data else ():
        if sum(holds(constraint, [multiplier]) for constraint in dual.constraints) > 1:
            continue
        try:
            slope = algebra.as_fraction(sp.factor, gradient(dual.objective, multiplier))
        except InputError:  # it is inside a maximum or a norm
            continue
        if relation(multiplier, ">=") in dual.constraints and algebra.sign_of(dual.sign * slope, dual.nonnegative) in (
            0,
            1,
        ):
            dual = with_value(dual, multiplier, sp.S.Zero)
            idle.append(multiplier)
    return dual, tuple(reversed(idle))


def _only_in_dot_products(expression: Expr) -> bool:
    """Whether every index over the features of a normal form joins exactly two points."""
    if isinstance(expression, Entry):
        return FEATURES not in algebra.dimensions_of(expression)
    if isinstance(expression, algebra.Norm) and expression.order == 2:
        return _only_in_dot_products(expand(expression**2))
    if not isinstance(expression, Total):
        return all(map(_only_in_dot_products, expression.args))
    factors = list(sp.Mul.make_args(expression.body))
    for index in [index for index in expression.bound if index.dimension == FEATURES]:
        joined = [factor for factor in factors if index in free_indices(factor)]
        powers = [factor.as_base_exp() for factor in joined]
        if sum(power for _, power in powers) != 2 or any(
            not isinstance(b, Entry) or name_of(b) != "x" for b, _ in powers
        ):
            return False
        factors = [factor for factor in factors if factor not in joined]
    return all(map(_only_in_dot_products, factors))
