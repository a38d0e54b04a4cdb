"""Reads the numbers that are in a cvxpy problem, and writes others into it."""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom
from cvxpy.constraints import Inequality
from cvxpy.reductions.solution import Solution
from scipy import sparse

from optml.certificate.conic.conic_form import Point
from optml.convex.lifting import Lifted, RowBlock
from optml.core.arrays import Floats
from optml.core.errors import InputError


def _dense(value: object) -> Floats:
    return np.asarray(value.toarray() if sparse.issparse(value) else value, dtype=float)  # type: ignore[attr-defined]


def values_in(lifted: Lifted) -> Floats | None:
    """The stated variables' values, with 0 for the others. None if no variable has one."""
    x, missing = np.zeros(len(lifted.form.q)), []
    stated = [unknown for unknown in lifted.unknowns if unknown.role == "stated"]
    for unknown in stated:
        variable, listed = unknown.variable, unknown.places >= 0
        value = variable.value if variable.sparse_idx is None else variable.value_sparse
        if value is None:
            missing.append(unknown.name)
        elif not np.isfinite(value := _dense(value)).all():
            raise InputError(f"The value of {unknown.name} holds NaN or infinity, so there is no answer to judge.")
        else:
            x[unknown.places[listed]] = value.reshape(listed.shape)[listed]
    if 0 < len(missing) < len(stated):
        raise InputError(f"The variable {missing[0]} has no value. Solve the problem first, or set its .value.")
    return None if missing else x


def multipliers_in(lifted: Lifted) -> Floats:
    """The multipliers of the user's constraints, with NaN on every row that has none."""
    z = np.full(len(lifted.form.b), np.nan)
    for piece in lifted.pieces:
        values = [None] if piece.constraint is None else [dual.value for dual in piece.constraint.dual_variables]
        if all(value is not None for value in values):
            z[piece.rows] = piece.layout.from_dual_values(values)
    return z


def write_values(lifted: Lifted, x: Floats) -> None:
    for unknown in lifted.unknowns:
        if unknown.role == "stated":
            unknown.variable.save_value(np.where(unknown.places < 0, 0.0, x[unknown.places]))


def write_answer(lifted: Lifted, point: Point, status: str) -> None:
    """Leave the answer in the problem, as `cvxpy.Problem.solve` does."""
    stated = [unknown for unknown in lifted.unknowns if unknown.role == "stated"]
    values = {each.variable.id: np.where(each.places < 0, 0.0, point.x[each.places]) for each in stated}
    with np.errstate(all="ignore"):
        lifted.problem.unpack(Solution(status, None, values, {}, {}))
    for piece in lifted.pieces:
        if piece.constraint is not None:
            pairs = zip(piece.constraint.dual_variables, piece.layout.to_dual_values(point.z[piece.rows]), strict=True)
            for dual, value in pairs:
                dual.save_value(value)


class AtomEvaluator:
    """Evaluates the user's own expressions. An argument outside an atom's domain, as in sqrt(−1e-12), is moved to the
    domain's edge, and `outside` keeps the largest such move over the size of the argument."""

    def __init__(self, least_size: float) -> None:
        self.least_size, self.outside = least_size, 0.0

    def value(self, expression: cp.Expression) -> Floats:
        if not isinstance(expression, Atom) or expression.is_affine():
            return _dense(expression.value)
        values = [self.value(arg) for arg in expression.args]
        for limit in [] if expression.is_atom_affine() or expression.is_pwl() else expression.domain:
            for k, arg in enumerate(expression.args):
                if isinstance(limit, Inequality) and limit.args[1] is arg and limit.args[0].is_constant():
                    inside = np.maximum(values[k], limit.args[0].value)
                    size = max(float(np.abs(inside).max()), self.least_size)
                    self.outside, values[k] = max(self.outside, float((inside - values[k]).max()) / size), inside
        return _dense(expression.numeric(values)).reshape(expression.shape)

    def slack(self, piece: RowBlock) -> Floats:
        s = np.zeros(piece.layout.size)
        for side in piece.layout.sides:
            value = np.broadcast_to(side.factor * self.value(side.expression), side.places.shape)
            s += np.bincount(side.places.ravel(), value.ravel(), len(s))
        return np.minimum(s, np.finfo(float).max)  # an infinite bound leaves an infinite slack
