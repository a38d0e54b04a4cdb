"""The cvxpy problem that a file states."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.curvature import Curvature
from optml.certificate.conic.entries import Entries
from optml.core.arrays import Floats, Ints
from optml.core.errors import NotConvexError
from optml.io.programs.matrix_program import MatrixProgram


class FileProblem(cp.Problem):
    """An ordinary cvxpy problem in one vector x, which also knows its file's names.

    `names` has, for "x" and for each constraint's label, the name of each entry. `matrices` is what the file holds.
    """

    source: str
    matrices: MatrixProgram
    names: dict[str, list[str]]

    @classmethod
    def of(cls, program: MatrixProgram, source: str) -> "FileProblem":
        """Every number goes to cvxpy as it is. Constraints come in blocks, since cvxpy is slow with thousands."""
        x = cp.Variable(len(program.q), name="x")
        constraints, names = [], {"x": program.column_names}

        def add(label: str, constraint: cp.Constraint, entries: Ints, all_names: list[str]) -> None:
            constraints.append(constraint.set_label(label))
            names[label] = [all_names[entry] for entry in entries]

        equal, floored, capped = _kinds(program.row_low, program.row_high)
        if len(equal):
            add("equal rows", program.A[equal] @ x == program.row_low[equal], equal, program.row_names)
        if len(floored):
            add("rows at least", program.A[floored] @ x >= program.row_low[floored], floored, program.row_names)
        if len(capped):
            add("rows at most", program.A[capped] @ x <= program.row_high[capped], capped, program.row_names)
        equal, floored, capped = _kinds(program.low, program.high)
        if len(equal):
            add("fixed values", x[equal] == program.low[equal], equal, program.column_names)
        if len(floored):
            add("lower bounds", x[floored] >= program.low[floored], floored, program.column_names)
        if len(capped):
            add("upper bounds", x[capped] <= program.high[capped], capped, program.column_names)

        problem = cls(_objective(program, x), constraints)
        problem.source, problem.matrices, problem.names = source, program, names
        return problem


def _kinds(low: Floats, high: Floats) -> tuple[Ints, Ints, Ints]:
    """The entries that are fixed, and of the others those with a lower and those with an upper limit."""
    fixed = low == high
    return np.flatnonzero(fixed), np.flatnonzero(~fixed & (low > -np.inf)), np.flatnonzero(~fixed & (high < np.inf))


def _objective(program: MatrixProgram, x: cp.Variable) -> cp.Objective:
    value, sign = cp.Constant(program.q, name="q") @ x + program.r, -1 if program.maximise else 1
    if program.P.count_nonzero():
        curved = sign * program.P
        value = value + sign / 2 * cp.quad_form(x, cp.Constant(curved, name="P"), assume_PSD=_may_be_convex(curved))
    return cp.Maximize(value) if program.maximise else cp.Minimize(value)


def _may_be_convex(P: sparse.csc_array) -> bool:
    """cvxpy's own test fails on many singular matrices, so it is kept for those that it should refuse."""
    listed = sparse.coo_array((P + P.T) / 2)
    rows, columns = (places.astype(np.int64) for places in listed.coords)
    try:
        with np.errstate(all="ignore"):
            Curvature.of(Entries.merged(rows, columns, Balls.of(listed.data), listed.shape))
    except NotConvexError:
        return False
    return True
