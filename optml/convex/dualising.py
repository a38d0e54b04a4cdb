"""`dual`: the Lagrangian dual of a cvxpy problem, as another cvxpy problem.

The Lagrangian's gradient in each variable is an affine expression g in the multipliers. A variable with the term
½ p v² leaves −g²/(2p) in the objective, and a linear one leaves the constraint g = 0. If that variable has a plain sign
constraint, its multiplier is eliminated and g ≥ 0 remains. So the SVM's slack leaves the textbook's α ≤ C.
"""

import re
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from optml.certificate.conic.cones import Exponential, Power, SecondOrder, Semidefinite
from optml.certificate.conic.curvature import Curvature
from optml.convex.accepting import as_problem
from optml.convex.lifting import Lifted, RowBlock, Unknown
from optml.core.arrays import Floats, Matrix
from optml.problems.program import Program

_PRINTABLE = 10_000  # entries; a smaller matrix is written densely, which reads better


def dual(problem: cp.Problem | Program | str, *, parameters: Any = None) -> cp.Problem:
    """The dual of any convex problem. Its optimal value is the same, wherever strong duality holds.

    Parameters
    ----------
    problem : cvxpy.Problem, Program or str
        A DCP problem. Parameters count with their present values.
    parameters : dict, optional
        The numbers, vectors and matrices that a statement's letters stand for.

    Returns
    -------
    cvxpy.Problem
        Its variables are the multipliers, named after the constraints' labels, and with cvxpy's signs. Its
        constraints are labelled with the names of the variables that they come from.

    Examples
    --------
    >>> import optml
    >>> dual = optml.dual(optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=10).primal())
    >>> dual.variables()[0].name(), [constraint.label for constraint in dual.constraints]
    ('margin', ['margin', 'slack', 'b'])
    >>> print(optml.solve_exact(dual).objective)
    1/4
    """
    with np.errstate(all="ignore"):
        lifted = Lifted(as_problem(problem, parameters))
        Curvature.of(lifted.form.P)
    return _Dual(lifted).problem()


class _Dual:
    def __init__(self, lifted: Lifted) -> None:
        self.lifted, form = lifted, lifted.form
        self.A, self.P = sparse.csr_array(form.A.matrix()), sparse.csr_array(form.P.matrix())
        self.q, self.b = form.q.floats(), form.b.floats()
        self.A.eliminate_zeros()
        self.constraints: list[cp.Constraint] = []
        self.terms: list[cp.Expression] = []

        column_owner = np.repeat(np.arange(len(lifted.unknowns)), [_size(each.columns) for each in lifted.unknowns])
        touched = [np.unique(column_owner[self.A[piece.rows].indices]) for piece in lifted.pieces]
        self.signs: dict[int, int] = {}  # by variable, the sign that an eliminated constraint gave it
        self.multipliers: list[list[tuple[RowBlock, cp.Expression]]] = [[] for _ in lifted.unknowns]
        for piece, owners in zip(lifted.pieces, touched, strict=True):
            if len(owners) == 1 and owners[0] not in self.signs and (sign := self._sign(piece, owners[0])):
                self.signs[owners[0]] = sign
                continue
            z = self._multiplier(piece)
            self._add_linear(-self.b[piece.rows], z)
            for owner in owners:
                self.multipliers[owner].append((piece, z))

    def _sign(self, piece: RowBlock, owner: int) -> int:
        """±1 if the piece says no more than that a linear variable is ≥ 0 or ≤ 0, and otherwise 0."""
        columns = self.lifted.unknowns[owner].columns
        is_plain = not piece.layout.equal and piece.layout.cones is None and not self.b[piece.rows].any()
        if not is_plain or piece.layout.size != _size(columns) or self.P[columns].nnz:
            return 0
        block = self.A[piece.rows][:, columns]
        signs = set(np.sign(block.diagonal()).tolist())
        return int(signs.pop()) if len(signs) == 1 and block.nnz == piece.layout.size else 0

    def _multiplier(self, piece: RowBlock) -> cp.Expression:
        """The piece's rows of z, as a vector. The constraints of their dual cone are recorded."""
        name, layout, cones = re.sub(r"\W+", "_", piece.name).strip("_"), piece.layout, piece.layout.cones
        if cones is None:
            z = cp.Variable(layout.multipliers[0].shape, name=name)
            self.constraints += [] if layout.equal else [(z >= 0).set_label(piece.name)]
            return z if z.ndim <= 1 else cp.vec(z, order="C")
        if isinstance(cones, Semidefinite):
            matrices = [cp.Variable((cones.order,) * 2, name=name, symmetric=True) for _ in cones.rows]
            self.constraints += [(Z >> 0).set_label(piece.name) for Z in matrices]
            triangle = np.tril_indices(cones.order)
            return cp.hstack([cp.multiply(2 - cones.centre(), Z[triangle]) for Z in matrices])
        z = cp.Variable(cones.rows.shape, name=name)
        if isinstance(cones, SecondOrder):
            inside = cp.SOC(z[:, 0], z[:, 1:], axis=1)
        elif isinstance(cones, Exponential):
            inside = cp.ExpCone(z[:, 0] - z[:, 1], -z[:, 0], z[:, 2])
        else:
            assert isinstance(cones, Power)
            bases, alpha = z[:, :-1] / cones.exponents, cones.exponents
            in_three = z.shape[1] == 3
            inside = (
                cp.PowCone3D(bases[:, 0], bases[:, 1], z[:, 2], alpha[:, 0])
                if in_three
                else cp.PowConeND(bases, z[:, -1], alpha, axis=1)
            )
        self.constraints.append(inside.set_label(piece.name))
        return cp.vec(z, order="C")

    def _add_linear(self, weights: Floats, z: cp.Expression) -> None:
        if weights.any():
            self.terms.append(_times(sparse.csr_array(weights[None]), z))

    def _pull(self, owner: int) -> cp.Expression:
        """Aᵀz in one variable's columns."""
        columns = self.lifted.unknowns[owner].columns
        parts = [_times(self.A[piece.rows][:, columns].T, z) for piece, z in self.multipliers[owner]]
        return _sum(parts) if parts else cp.Constant(np.zeros(_size(columns)))

    def problem(self) -> cp.Problem:
        P, unknowns = self.P, self.lifted.unknowns
        coupled = np.diff(P.indptr) > (P.diagonal() != 0)
        kept = np.concatenate([np.repeat(self._needs_copy(each, coupled), _size(each.columns)) for each in unknowns])
        kept &= np.diff(P.indptr) > 0
        if kept.any():  # with no simple inverse of P, a copy of these variables stays in the dual, as in Wolfe's
            copy = cp.Variable(int(kept.sum()), name="primal_copy")
            self.terms.append(-(cp.quad_form(copy, _readable(P[kept][:, kept]), assume_PSD=True) / 2))
        for owner, unknown in enumerate(unknowns):
            pull, q, p = self._pull(owner), self.q[unknown.columns], P.diagonal()[unknown.columns]
            if kept[unknown.columns].any():
                pull = pull - _times(P[unknown.columns][:, kept], copy)
            elif p.any():
                miss = pull - _number(q) if q.any() else pull
                squares = cp.sum_squares(miss) / (2 * p[0]) if np.ptp(p) == 0 else cp.sum(cp.square(miss) / (2 * p))
                self.terms.append(-squares)
                continue
            sign, cost = self.signs.get(owner, 0), _number(q)
            stationary = pull == cost if not sign else pull <= cost if sign > 0 else pull >= cost
            self.constraints.append(stationary.set_label(unknown.name))
        constant = float(self.lifted.form.r.floats()[0])
        value = _sum([*self.terms, *([cp.Constant(constant)] if constant or not self.terms else [])])
        return cp.Problem(cp.Maximize(value) if self.lifted.sign > 0 else cp.Minimize(-value), self.constraints)

    def _needs_copy(self, unknown: Unknown, coupled: np.ndarray) -> bool:
        return bool(coupled[unknown.columns].any() or not self.P.diagonal()[unknown.columns].all())


def _size(columns: slice) -> int:
    return columns.stop - columns.start


def _sum(parts: list[cp.Expression]) -> cp.Expression:
    return sum(parts[1:], parts[0])


def _number(values: Floats) -> Floats | float:
    """One number for a vector whose entries are all the same."""
    return float(values[0]) if np.ptp(values) == 0 else values


def _readable(matrix: Matrix) -> Matrix:
    return matrix.toarray() if matrix.shape[0] * matrix.shape[1] <= _PRINTABLE else matrix


def _times(matrix: Matrix, z: cp.Expression) -> cp.Expression:
    """matrix @ z, written as a person would: as a multiple, a sum or a dot product where it is one."""

    def multiple(factor: float, expression: cp.Expression) -> cp.Expression:
        return expression if factor == 1 else -expression if factor == -1 else factor * expression

    (height, width), diagonal = matrix.shape, matrix.diagonal()
    if height == width and matrix.nnz == np.count_nonzero(diagonal):
        return multiple(float(diagonal[0]), z) if np.ptp(diagonal) == 0 else cp.multiply(diagonal, z)
    if min(height, width) > 1:
        return _readable(matrix) @ z
    vector = matrix.toarray().ravel()
    if width == 1:
        return cp.multiply(vector, z)
    return multiple(float(vector[0]), cp.sum(z)) if np.ptp(vector) == 0 else vector @ z
