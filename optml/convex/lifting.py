"""Writes a cvxpy problem in the conic form, by walking its expression trees in balls or in exact rationals.

A convex atom such as abs(u) becomes a new variable t with constraints such as t ≥ ±u. Those rules are cvxpy's own.
Quadratic terms of the objective stay quadratic.
"""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.cones import Cones, Semidefinite
from optml.certificate.conic.conic_form import ConicForm
from optml.certificate.conic.entries import Entries
from optml.convex import affine, quadratics
from optml.convex.affine import WIDTH, numbered
from optml.convex.constraints import Layout, Side, implied_by, layout_of, without_rotation
from optml.core.arrays import Bools, Ints
from optml.core.errors import InputError, NotConvexError

_FIRST_SQUARE = WIDTH // 2  # columns from here on stand for quadratic terms, until the objective is complete
_REWRITTEN_IN_FLOATS = ("PerspectiveAtom", "perspective", "SuppFuncAtom")


@dataclass(frozen=True)
class Unknown:
    """A variable's columns, counted from 0. `places` has the column of each entry, or −1 where that is always 0."""

    name: str
    role: str  # "stated" by the user, "auxiliary" to an atom, or "defined" as an affine expression that is squared
    columns: slice
    places: Ints
    variable: cp.Variable


@dataclass(frozen=True)
class RowBlock:
    """A constraint's rows. `constraint` is the user's own, if this is one that has multipliers of its own."""

    name: str
    role: str  # as in `Unknown`; an attribute such as nonneg=True is "stated"
    rows: slice
    layout: Layout
    constraint: cp.Constraint | None = None


class Lifted:
    """`form` is the problem as a minimisation, so its objective is `sign` times the user's."""

    def __init__(self, problem: cp.Problem, numbers: Any = Balls) -> None:
        self.problem, self.numbers = problem, numbers
        self.sign = 1 if isinstance(problem.objective, cp.Minimize) else -1
        self.unknowns: list[Unknown] = []
        self.pieces: list[RowBlock] = []
        self.doubts: list[str] = []  # why no bound on `form` would be a proof for the problem
        self.remarks: list[str] = []
        self.is_restricted = False  # whether `form` has slightly fewer feasible points than the problem
        self._limit = 0.0  # the size of the constant side of the constraint that is being read
        self._parts: list[Entries] = []
        self._squares: list[tuple[int, quadratics.Squares]] = []
        self._known: dict[tuple[int, bool], tuple[Any, Entries]] = {}
        self._n_columns = self._n_rows = self._n_squares = 0

        self._owner = "objective"
        for variable in problem.variables():
            self._add_variable(variable, variable.name(), "stated")
        for number, given in enumerate(problem.constraints, 1):
            self._owner, constraint = given.label or f"constraint {number}", without_rotation(given)
            self._limit = _constant_side(constraint)
            self._add_constraint(constraint, self._owner, "stated", given if constraint is given else None)
        self._owner, self._limit = "objective", 0.0
        objective = self.lift(problem.objective.expr, in_objective=True)
        self.form = self._assembled(objective if self.sign > 0 else -objective)

    def columns_with(self, role: str) -> Bools:
        roles = [unknown.role == role for unknown in self.unknowns]
        return np.repeat(roles, [unknown.columns.stop - unknown.columns.start for unknown in self.unknowns])

    def rows_with(self, role: str) -> Bools:
        roles = np.array([piece.role == role for piece in self.pieces], dtype=bool)
        return np.repeat(roles, [piece.layout.size for piece in self.pieces])

    def lift(self, expression: cp.Expression, in_objective: bool = False) -> Entries:
        """The coefficients of an expression. `in_objective` says that only affine atoms lie above it there."""
        key = id(expression), in_objective and bool(expression.args)
        if key not in self._known:
            self._known[key] = expression, self._lift(expression, in_objective)  # it is kept, so that its id is too
        return self._known[key][1]

    def stand_in(self, coefficients: Entries, shape: tuple[int, ...]) -> cp.Variable:
        """A variable that stands for these coefficients in one of cvxpy's rules."""
        variable = cp.Variable(shape)
        self._known[id(variable), False] = variable, coefficients
        return variable

    def _lift(self, expression: cp.Expression, in_objective: bool) -> Entries:
        kinds = [kind.__name__ for kind in type(expression).__mro__]
        if isinstance(expression, cp.Variable):
            return self._add_variable(expression, f"{self._owner}_{len(self.unknowns)}", "auxiliary")
        if operation := next((affine.OPERATIONS[kind] for kind in kinds if kind in affine.OPERATIONS), None):
            return operation(expression, [self.lift(arg, in_objective) for arg in expression.args])
        if expression.is_constant():
            return self._constant(expression)
        if in_objective and (squares := quadratics.squares_in(expression, self)) is not None:
            return self._add_squares(squares, expression.size)

        rewritten, constraints = self._rewritten(expression, kinds[0])
        for constraint in constraints:
            name = f"{self._owner}_{kinds[0].lower()}_{len(self.pieces)}"
            self._add_constraint(without_rotation(constraint), name, "auxiliary")
        rewritten = rewritten if isinstance(rewritten, cp.Expression) else cp.Constant(rewritten)
        lifted = self.lift(rewritten, in_objective)
        return (
            lifted if rewritten.size == expression.size else affine.broadcast(lifted, rewritten.shape, expression.shape)
        )

    def _constant(self, expression: cp.Expression) -> Entries:
        exponent = quadratics.exponent_of(expression)
        if exponent is not None and exponent == int(exponent) and 0 < abs(exponent) <= 64:
            return affine.whole_power(self.lift(expression.args[0]), int(exponent))
        if (value := expression.value) is None:
            raise InputError(f"The parameter {expression.parameters()[0].name()} has no value. Give it one first.")
        if expression.is_complex():
            raise InputError("The problem has complex numbers. Write their real and imaginary parts separately.")
        return affine.constant(value, self.numbers)

    def _rewritten(self, atom: cp.Expression, kind: str) -> tuple[Any, list[cp.Constraint]]:
        if kind == "indicator":
            return 0, atom.args
        if kind == "PartialProblem":
            return atom.args[0].objective.expr, atom.args[0].constraints
        if (own := quadratics.rewritten(atom, self)) is not None:
            return own, []
        if type(atom) not in CANON_METHODS:
            raise InputError(f"optml cannot judge a problem with the atom {kind}.")
        if kind in _REWRITTEN_IN_FLOATS:
            self.doubts.append(f"cvxpy rewrites {kind} in floating point")
        if quadratics.is_approximated(atom):
            self.remarks.append(
                f"cvxpy rounds the exponents of {atom.name()[:40]} to fractions, and so does this proof."
            )
        args = [arg if arg.is_affine() else self.stand_in(self.lift(arg), arg.shape) for arg in atom.args]
        # The cone of u² ≤ t holds 1 + t and 1 − t, so it is well conditioned only in units where t is near 1.
        digits = int(np.log10(self._limit) / 2) if quadratics.is_square(atom) and 1e-100 < self._limit < 1e100 else 0
        args[0] = args[0] * float(f"1e{-digits}") if digits else args[0]
        unchanged = all(new is old for new, old in zip(args, atom.args, strict=True))
        rewritten, constraints = CANON_METHODS[type(atom)](atom if unchanged else atom.copy(args), args)
        return float(f"1e{2 * digits}") * rewritten if digits else rewritten, constraints

    def _add_variable(self, variable: cp.Variable, name: str, role: str) -> Entries:
        if variable.attributes["boolean"] or variable.attributes["integer"]:
            raise NotConvexError(f"The variable {name} takes whole numbers, so the problem is not convex.")
        if variable.is_complex():
            raise InputError(f"The variable {name} is complex. Write its real and imaginary parts separately.")
        places = _places(variable)
        count, listed = int(places.max()) + 1, np.flatnonzero(places >= 0)
        columns = slice(self._n_columns, self._n_columns + count)
        self._n_columns += count
        self.unknowns.append(Unknown(name, role, columns, np.where(places < 0, -1, places + columns.start), variable))
        ones = self.numbers.of(np.ones(len(listed)))
        coefficients = Entries(listed, places.ravel()[listed] + columns.start + 1, ones, (variable.size, WIDTH))
        self._known[id(variable), False] = variable, coefficients
        for attribute, constraint in implied_by(variable).items():
            self._add_constraint(constraint, f"{name} ({attribute})", role)
        return coefficients

    def define(self, coefficients: Entries) -> Entries:
        """New variables t, with the constraint that they equal these expressions."""
        name, size = f"square_{len(self.unknowns)}", coefficients.shape[0]
        variable = cp.Variable(size)
        defined = self._add_variable(variable, name, "defined")
        self._add_constraint(self.stand_in(coefficients, (size,)) == variable, name, "defined")
        return defined

    def _add_constraint(self, constraint: cp.Constraint, name: str, role: str, given: Any = None) -> None:
        layout = layout_of(constraint)
        sides, always = _without_infinity(layout)
        parts = [self._placed(side, layout.size) for side in sides]
        if always is not None:  # such a row says 1 ≥ 0 or −1 ≥ 0
            parts = [part.where(always[part.rows] == 0) for part in parts] + [affine.constant(always, self.numbers)]
        rows = slice(self._n_rows, self._n_rows + layout.size)
        self._n_rows += layout.size
        self._parts += [part.moved(rows.start, 0, part.shape) for part in parts]
        self.pieces.append(RowBlock(name, role, rows, layout, given))

    def _placed(self, side: Side, size: int) -> Entries:
        part = affine.broadcast(self.lift(side.expression), side.expression.shape, side.places.shape)
        if isinstance(side.factor, float):
            values = part.values if side.factor > 0 else -part.values
        else:
            values = part.values * self.numbers.of(np.broadcast_to(side.factor, side.places.shape).ravel()[part.rows])
        return Entries(side.places.ravel()[part.rows], part.columns, values, (size, WIDTH))

    def _add_squares(self, squares: quadratics.Squares, size: int) -> Entries:
        self._squares.append((self._n_squares, squares))
        columns = _FIRST_SQUARE + self._n_squares + np.arange(size)
        self._n_squares += size
        return Entries(np.arange(size), columns, self.numbers.of(np.ones(size)), (size, WIDTH))

    def _assembled(self, objective: Entries) -> ConicForm:
        is_square = objective.columns >= _FIRST_SQUARE
        weights = objective.values[is_square].summed(objective.columns[is_square] - _FIRST_SQUARE, self._n_squares)
        n, nothing = self._n_columns, objective.where(np.zeros(0, dtype=np.int64))
        P = Entries.added([nothing, *(squares.matrix(weights[first:]) for first, squares in self._squares)], (n, n))
        costs = objective.values[~is_square].summed(objective.columns[~is_square], n + 1)

        rows = Entries.added([nothing, *self._parts], (self._n_rows, WIDTH))
        constants, A = rows.where(rows.columns == 0), rows.where(rows.columns > 0)
        equal = np.array([piece.layout.equal for piece in self.pieces], dtype=bool)
        return ConicForm(
            P=P,
            q=costs[1:],
            r=costs[:1],
            A=A.moved(0, -1, (self._n_rows, n)),
            b=constants.values.summed(constants.rows, self._n_rows),
            equal=np.repeat(equal, [piece.layout.size for piece in self.pieces]),
            cones=self._cones(),
        )

    def _cones(self) -> tuple[Cones, ...]:
        """Cones of one kind and size are judged together."""
        alike: dict[tuple[type, int], list[Cones]] = {}
        for piece in self.pieces:
            if (cones := piece.layout.cones) is not None:
                moved = replace(cones, rows=cones.rows + piece.rows.start)
                alike.setdefault((type(cones), cones.rows.shape[1]), []).append(moved)
        return tuple(
            kind(*(np.concatenate([vars(cones)[field] for cones in group]) for field in vars(group[0])))
            for (kind, _), group in alike.items()
        )


def _constant_side(constraint: cp.Constraint) -> float:
    if all(arg.is_affine() for arg in constraint.args):
        return 0.0
    values = [arg.value for arg in constraint.args if arg.is_constant() and arg.value is not None]
    return float(abs(values[0]).max()) if values and hasattr(values[0], "max") else 0.0


def _places(variable: cp.Variable) -> Ints:
    attributes, shape = variable.attributes, variable.shape
    if attributes["symmetric"] or attributes["PSD"] or attributes["NSD"]:
        rows = numbered((*shape[:-2], shape[-1] * (shape[-1] + 1) // 2))
        return rows[..., Semidefinite.places(shape[-1])]
    if attributes["diag"] or variable.sparse_idx is not None:
        places, listed = np.full(shape, -1), np.diag_indices(shape[0]) if attributes["diag"] else variable.sparse_idx
        places[listed] = np.arange(len(listed[0]))
        return places
    return numbered(shape)


def _without_infinity(layout: Layout) -> tuple[list[Side], Any]:
    """The sides with infinite bounds taken out, and for each row ±1 if such a bound decides it."""
    sides, always = list(layout.sides), None
    for k, side in enumerate(sides):
        if layout.equal or layout.cones is not None or not side.expression.is_constant():
            continue
        value = side.expression.value
        if isinstance(value, float | np.ndarray) and np.isinf(value).any():
            signs = np.where(np.isinf(value), side.factor * np.sign(value), 0.0)
            always = np.broadcast_to(signs, side.places.shape).ravel()
            sides[k] = side._replace(expression=cp.Constant(np.where(np.isinf(value), 0.0, value)))
    return sides, always
