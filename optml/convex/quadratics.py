"""Quadratic atoms. In the objective they become entries of P, and in a constraint a cone with a proved factor."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.entries import Entries
from optml.convex import affine
from optml.core.arrays import Ints
from optml.core.errors import SizeLimitError

if TYPE_CHECKING:
    from optml.convex.lifting import Lifted

_SECONDS_FOR_CONVEXITY = 5
_SAME_EXPONENT = 1e-15  # as for 1/3, which no float holds


@dataclass(frozen=True)
class Squares:
    """Entry k of `terms` adds value × x[row] × x[column] to the atom's own entry `outputs[k]`."""

    terms: Entries
    outputs: Ints

    def matrix(self, weights: Any) -> Entries:
        """Its part of P, where each of the atom's entries has this weight in the objective."""
        weighted = Entries(
            self.terms.rows, self.terms.columns, self.terms.values * weights[self.outputs], self.terms.shape
        )
        weighted = weighted.where(weighted.values.floats() != 0)
        return Entries.added([weighted, weighted.T], weighted.shape)


def _is(atom: cp.Expression, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(atom).__mro__)


def exponent_of(atom: cp.Expression) -> Any:
    """The exponent, if this is a power."""
    if not _is(atom, "Power"):
        return None
    return float(atom.p.value) if is_approximated(atom) else atom.p_used


def is_approximated(atom: cp.Expression) -> bool:
    """Whether cvxpy has replaced an exponent by a fraction that is only near it."""
    return bool(getattr(atom, "approx_error", 0) > _SAME_EXPONENT)


def is_square(atom: cp.Expression) -> bool:
    """Whether ten times the first argument gives a hundred times the value."""
    return exponent_of(atom) == 2 or _is(atom, "quad_over_lin")


def squares_in(atom: cp.Expression, lifted: "Lifted") -> Squares | None:
    """None if the atom is not a quadratic form of its argument."""
    argument = atom.args[0]
    if _is(atom, "QuadForm"):
        Q = _matrix_of(atom, lifted)
        return _squares(lifted, argument, Q, np.zeros(argument.size, dtype=np.int64))
    if exponent_of(atom) == 2 and not _is_euclidean_norm(argument):
        weights, outputs = lifted.numbers.of(np.ones(argument.size)), np.arange(argument.size)
    elif _is(atom, "quad_over_lin") and atom.args[1].is_constant():
        weights = affine.reciprocal(lifted.lift(atom.args[1])).values[np.zeros(argument.size, dtype=np.int64)]
        outputs = affine.sum_places(argument.shape, getattr(atom, "axis", None))
    else:
        return None
    diagonal = np.arange(argument.size)
    return _squares(lifted, argument, Entries(diagonal, diagonal, weights, (argument.size,) * 2), outputs)


def _is_euclidean_norm(atom: cp.Expression) -> bool:
    return _is(atom, "Pnorm") and atom.p == 2


def _matrix_of(quad_form: cp.Expression, lifted: "Lifted") -> Entries:
    listed, size = lifted.lift(quad_form.args[1]), quad_form.args[0].size
    return Entries(*np.divmod(listed.rows, size), listed.values, (size, size))


def _squares(lifted: "Lifted", argument: cp.Expression, Q: Entries, outputs: Ints) -> Squares:
    """uᵀQu, where u is the argument. Unless each of its entries is a multiple of one variable, it gets variables of
    its own: multiplying out (x − c)² would lose digits, and (Ax)² would fill P."""
    u = lifted.lift(argument)
    if not (np.array_equal(u.rows, np.arange(argument.size)) and u.columns.all()):
        u = lifted.define(u)
    values = Q.values * u.values[Q.rows] * u.values[Q.columns]
    terms = Entries(u.columns[Q.rows] - 1, u.columns[Q.columns] - 1, values, (affine.WIDTH, affine.WIDTH))
    return Squares(terms, outputs[Q.rows])


def rewritten(atom: cp.Expression, lifted: "Lifted") -> cp.Expression | None:
    """The atoms for which cvxpy's own rule would round, or would turn a QP into a cone program."""
    argument = atom.args[0]
    if _is(atom, "Power") and is_approximated(atom):
        return cp.power(lifted.stand_in(lifted.lift(argument), atom.shape), exponent_of(atom), approx=False)
    if _is(atom, "HuberAtom", "huber"):
        outlying = cp.Variable(atom.shape)
        return cp.square(lifted.stand_in(lifted.lift(argument), atom.shape) - outlying) + 2 * (
            atom.M * cp.abs(outlying)
        )
    if exponent_of(atom) == 2 and _is_euclidean_norm(argument):
        (inner,) = argument.args
        return cp.sum(cp.square(inner), axis=argument.axis) if argument.axis is not None else cp.sum_squares(inner)
    if _is(atom, "QuadForm"):
        sign = 1 if atom.is_atom_convex() else -1
        root = _square_root(atom, sign, lifted)
        return sign * cp.sum_squares(lifted.stand_in(affine.product(root, lifted.lift(argument)), (argument.size,)))
    return None


def _square_root(quad_form: cp.Expression, sign: int, lifted: "Lifted") -> Entries:
    """In exact arithmetic the nearest floats stand in for it. Only the pattern of the form is then of use."""
    from optml.certificate.conic.curvature import Curvature
    from optml.certificate.conic.elimination import ExactBudget
    from optml.certificate.conic.exact_arrays import Rationals
    from optml.certificate.conic.square_root import square_root

    def symmetric(numbers: Any) -> Entries:
        Q = _matrix_of(quad_form, type(lifted)(cp.Problem(cp.Minimize(0)), numbers))
        half = Entries(Q.rows, Q.columns, Q.values * numbers.of(np.full(1, sign / 2)), Q.shape)
        return Entries.added([half, half.T], Q.shape)

    Q = symmetric(Balls)
    curvature = Curvature.of(Q)
    with suppress(SizeLimitError):
        budget = ExactBudget(_SECONDS_FOR_CONVEXITY)
        curvature = curvature.settled_exactly(lambda: symmetric(Rationals), budget, among=curvature.singular)
    if len(low := np.flatnonzero(curvature.least < 0)):  # a point that is feasible for the raised matrix is so for Q
        Q = Entries.added([Q, Entries(low, low, Balls(-curvature.least[low]), Q.shape)], Q.shape)
        lifted.is_restricted = True
    root = square_root(Q)
    return (
        root if lifted.numbers is Balls else Entries(root.rows, root.columns, Rationals.of(root.values.middle), Q.shape)
    )
