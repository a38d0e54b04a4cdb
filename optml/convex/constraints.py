"""Where each entry of a cvxpy constraint goes among the rows of the conic form."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonPos

from optml.certificate.conic.cones import Cones, Exponential, Power, SecondOrder, Semidefinite
from optml.convex.affine import numbered
from optml.core.arrays import Floats, Ints, sums_by
from optml.core.errors import InputError


class Side(NamedTuple):
    """The entries of `expression`, times `factor`, are added to the rows `places`."""

    expression: cp.Expression
    places: Ints
    factor: Any = 1.0


@dataclass(frozen=True)
class Layout:
    """Rows count from 0. `multipliers` has the rows of each of cvxpy's dual variables, in that variable's shape."""

    size: int
    sides: list[Side]
    multipliers: list[Ints]
    equal: bool = False
    cones: Cones | None = None

    def from_dual_values(self, values: list[Any]) -> Floats:
        """Both mirror images of a semidefinite constraint's multiplier go to one row."""
        pairs = zip(self.multipliers, values, strict=True)
        return np.sum([sums_by(places.ravel(), np.ravel(value), self.size) for places, value in pairs], axis=0)

    def to_dual_values(self, z: np.ndarray) -> list[np.ndarray]:
        copies = [np.bincount(places.ravel(), minlength=self.size)[places] for places in self.multipliers]
        return [z[places] / count.astype(z.dtype) for places, count in zip(self.multipliers, copies, strict=True)]

    def entry(self, row: int) -> tuple[int, ...]:
        """The index of a row's entry, or of its cone."""
        if self.cones is not None:
            return (row // self.cones.rows.shape[1],) if len(self.cones.rows) > 1 else ()
        return tuple(map(int, np.unravel_index(row, self.multipliers[0].shape)))


def layout_of(constraint: cp.Constraint) -> Layout:
    """The signs are cvxpy's: the Lagrangian of `a <= b` and of `a == b` is f + z (a − b)."""
    args = constraint.args
    if isinstance(constraint, Inequality | Equality):
        rows = numbered(constraint.shape)
        sides = [Side(args[1], rows), Side(args[0], rows, -1.0)]
        return Layout(rows.size, sides, [rows], equal=isinstance(constraint, Equality))
    if isinstance(constraint, cp.NonNeg | NonPos | cp.Zero):
        rows, sign = numbered(args[0].shape), 1.0 if isinstance(constraint, cp.NonNeg) else -1.0
        return Layout(rows.size, [Side(args[0], rows, sign)], [rows], equal=isinstance(constraint, cp.Zero))
    if isinstance(constraint, cp.PSD):
        *stack, order, _ = args[0].shape
        rows = numbered((int(np.prod(stack)), order * (order + 1) // 2))
        entries = rows[:, Semidefinite.places(order)].reshape(args[0].shape)
        symmetric_part = Side(args[0], entries, (1 + np.eye(order)) / 2)
        return Layout(rows.size, [symmetric_part], [entries], cones=Semidefinite(rows))
    if isinstance(constraint, cp.ExpCone | cp.PowCone3D):
        rows = numbered((args[0].size, 3))
        places = [rows[:, k].reshape(arg.shape) for k, arg in enumerate(args)]
        if isinstance(constraint, cp.ExpCone):
            return _of_cones(Exponential(rows), args, places)
        alpha = np.broadcast_to(np.ravel(constraint.alpha.value), len(rows))
        return _of_cones(Power(rows, np.column_stack([alpha, 1 - alpha])), args, places)
    if isinstance(constraint, cp.SOC):
        rows = numbered((args[0].size, 1 + args[1].size // args[0].size))
        places = [rows[:, 0].reshape(args[0].shape), _along(rows[:, 1:], args[1].shape, constraint.axis)]
        return _of_cones(SecondOrder(rows), args, places)
    if isinstance(constraint, cp.PowConeND):
        rows = numbered((args[1].size, 1 + args[0].size // args[1].size))
        places = [_along(rows[:, :-1], args[0].shape, constraint.axis), rows[:, -1].reshape(args[1].shape)]
        exponents = np.bincount(places[0].ravel(), np.ravel(constraint.alpha.value), rows.size)[rows[:, :-1]]
        return _of_cones(Power(rows, exponents / exponents.sum(axis=1, keepdims=True)), args, places)
    raise InputError(f"optml cannot judge a {type(constraint).__name__} constraint. Write it with cvxpy's usual atoms.")


def _of_cones(cones: Cones, args: list[cp.Expression], places: list[Ints]) -> Layout:
    return Layout(cones.rows.size, list(map(Side, args, places)), places, cones=cones)


def _along(rows: Ints, shape: tuple[int, ...], axis: int) -> Ints:
    """One line for each cone, as an array that has each cone's entries along `axis`."""
    if len(shape) < 2:
        return rows.reshape(shape)
    others = [length for k, length in enumerate(shape) if k != axis % len(shape)]
    return np.moveaxis(rows.reshape(*others, -1, order="F"), -1, axis)


def without_rotation(constraint: cp.Constraint) -> cp.Constraint:
    """2tu ≥ ‖x‖² is the second-order cone t + u/2 ≥ ‖(t − u/2, x)‖. Its multipliers are then found afresh."""
    if type(constraint).__name__ != "RSOC":
        return constraint
    t, u, X = constraint.args
    t, u = cp.vec(t, order="F"), cp.vec(u, order="F")
    columns = cp.reshape(X.T if constraint.axis == 1 else X, (-1, t.size), order="F")
    return cp.SOC(t + u / 2, cp.vstack([t - u / 2, columns]))


def implied_by(variable: cp.Variable) -> dict[str, cp.Constraint]:
    """What a variable's attributes say, by the attribute's name."""
    attributes, implied = variable.attributes, {}
    if attributes["nonneg"] or attributes["pos"]:
        implied["nonneg"] = cp.NonNeg(variable)
    if attributes["nonpos"] or attributes["neg"]:
        implied["nonpos"] = cp.NonNeg(-variable)
    if attributes["PSD"] or attributes["NSD"]:
        implied["PSD" if attributes["PSD"] else "NSD"] = cp.PSD(variable if attributes["PSD"] else -variable)
    if variable.bounds is not None:
        low, high = (bound.value if isinstance(bound, cp.Expression) else bound for bound in variable.bounds)
        if not np.all(np.isinf(low)):
            implied["lower bound"] = variable >= low
        if not np.all(np.isinf(high)):
            implied["upper bound"] = variable <= high
    return implied
