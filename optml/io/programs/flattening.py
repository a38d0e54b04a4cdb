"""Writes any cvxpy LP or QP as matrices. Kinks such as norm1, and squared expressions, get variables of their own."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from optml.certificate.conic.conic_form import ConicForm
from optml.certificate.conic.exact_arrays import Rationals
from optml.convex.lifting import Lifted
from optml.core.arrays import Bools, Floats
from optml.core.errors import InputError
from optml.io.programs.matrix_program import INFINITE_FROM, MatrixProgram

MAX_EXACT_COEFFICIENTS = 300_000  # a few seconds of rational arithmetic; larger problems are flattened in floats


class Flattened(NamedTuple):
    """`n_rounded` counts the coefficients, such as 1/3, that no float prints as. It is None if that is not known."""

    program: MatrixProgram
    n_rounded: int | None


def flatten(problem: cp.Problem) -> Flattened:
    """The sums and products of the user's numbers are exact, so that 0.1 x + 0.2 x becomes 0.3 x."""
    with np.errstate(all="ignore"):
        lifted = Lifted(problem)
    form, n_rounded = lifted.form, None
    if form.cones:
        raise InputError(f"These files hold LPs and QPs, but the problem needs the {form.cones[0].name} cone.")
    if len(form.A.rows) + len(form.P.rows) <= MAX_EXACT_COEFFICIENTS:
        lifted = Lifted(problem, Rationals)
        form, n_rounded = lifted.form.rounded(), _count_rounded(lifted.form)
    return Flattened(_as_matrices(lifted, form), n_rounded)


def _count_rounded(form: ConicForm) -> int:
    numbers = Rationals.joined([form.P.values, form.q, form.r, form.A.values, form.b])
    return int(np.count_nonzero((numbers - Rationals.of(numbers.floats())).signs()))


def _as_matrices(lifted: Lifted, form: ConicForm) -> MatrixProgram:
    """Each row of the form says Ax ≥ floor, or Ax = floor."""
    A, floors = form.A.matrix().tocsr(), -form.b.floats()
    A.eliminate_zeros()
    if (np.abs(floors) >= INFINITE_FROM).any():
        raise InputError(f"A bound of {INFINITE_FROM:g} or more would be read back as infinite. Rescale the problem.")
    is_void = (np.diff(A.indptr) == 0) & ~form.equal & (floors <= 0)  # what is left of an infinite bound
    low, gives_low = _bounds(form, floors, 1.0)
    negated_high, gives_high = _bounds(form, floors, -1.0)
    kept = np.flatnonzero(~(is_void | gives_low | gives_high))
    row_names = [name for piece in lifted.pieces for name in _entry_names(piece.name, piece.layout.size)]
    return MatrixProgram(
        P=lifted.sign * form.P.matrix(),
        q=lifted.sign * form.q.floats(),
        r=lifted.sign * float(form.r.floats()[0]),
        A=A[kept],
        row_low=floors[kept],
        row_high=np.where(form.equal, floors, np.inf)[kept],
        low=low,
        high=-negated_high,
        maximise=lifted.sign < 0,
        column_names=_column_names(lifted),
        row_names=[row_names[row] for row in kept],
    )


def _bounds(form: ConicForm, floors: Floats, sign: float) -> tuple[Floats, Bools]:
    """A lower bound on sign × x, from the first inequality that says only that, and which rows those are."""
    A = form.A
    is_alone = np.bincount(A.rows, minlength=len(floors))[A.rows] == 1
    lone = A.where(is_alone & (A.values.floats() == sign) & ~form.equal[A.rows])
    columns, first = np.unique(lone.columns, return_index=True)
    bounds, is_used = np.full(len(form.q), -np.inf), np.zeros(len(floors), dtype=bool)
    bounds[columns], is_used[lone.rows[first]] = floors[lone.rows[first]], True
    return bounds, is_used


def _entry_names(name: str, size: int) -> list[str]:
    return [name] if size == 1 else [f"{name}_{number}" for number in range(1, size + 1)]


def _column_names(lifted: Lifted) -> list[str]:
    sizes = [unknown.columns.stop - unknown.columns.start for unknown in lifted.unknowns]
    pairs = zip(lifted.unknowns, sizes, strict=True)
    return [name for unknown, size in pairs for name in _entry_names(unknown.name, size)]
