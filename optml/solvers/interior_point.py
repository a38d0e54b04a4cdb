"""Runs Clarabel on the conic form itself, without cvxpy in between. Its answer is a proposal, like any other."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from optml.certificate.conic.cones import Cones, Exponential, Power, SecondOrder, Semidefinite
from optml.certificate.conic.conic_form import ConicForm, Point
from optml.core.arrays import Floats, Ints
from optml.core.threads import interruptible

_LONG_RUN = 20_000  # coefficients; from here on a solve runs on its own thread, so that Ctrl-C need not wait
_CAREFUL = {
    "max_step_fraction": 0.9,
    "iterative_refinement_reltol": 1e-16,
    "iterative_refinement_abstol": 1e-16,
    "iterative_refinement_max_iter": 30,
    "iterative_refinement_stop_ratio": 1.5,
}


class SolverUnits(NamedTuple):
    """The solver sees x / columns, each row times `rows`, and the objective times `cost`."""

    columns: Floats
    rows: Floats
    cost: float


class Proposal(NamedTuple):
    """If the status says that there is no optimum, `point` holds the solver's ray."""

    point: Point
    status: str

    @property
    def infeasible(self) -> bool:
        return "PrimalInfeasible" in self.status

    @property
    def unbounded(self) -> bool:
        return "DualInfeasible" in self.status

    @property
    def has_answer(self) -> bool:
        return not (self.infeasible or self.unbounded) and bool(np.isfinite(self.point.x.sum() + self.point.z.sum()))


def solve_conic(
    form: ConicForm,
    units: SolverUnits,
    tol: float,
    q: Floats | None = None,
    b: Floats | None = None,
    careful: bool = False,
) -> Proposal:
    """Solve the form, or the same form with another q and b. A `careful` solve is slower, and gets more digits."""
    q, b = form.q.floats() if q is None else q, form.b.floats() if b is None else b
    (n_rows, n), P, A = form.A.shape, form.P, form.A
    order, cones, stretch = _in_clarabels_order(form)
    place = np.empty(n_rows, dtype=np.int64)
    place[order] = np.arange(n_rows)
    columns, rows = units.columns, units.rows * stretch

    upper = P.rows <= P.columns
    data = units.cost * P.values.floats() * columns[P.rows] * columns[P.columns]
    quadratic = _by_columns(data[upper], P.rows[upper], P.columns[upper], (n, n))
    linear = _by_columns(-A.values.floats() * rows[A.rows] * columns[A.columns], place[A.rows], A.columns, A.shape)
    options = clarabel.DefaultSettings()
    chosen = {"verbose": False, "tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": tol, "presolve_enable": False}
    for name, value in (chosen | (_CAREFUL if careful else {})).items():
        setattr(options, name, value)

    def run() -> Any:
        cost = units.cost * q * columns
        return clarabel.DefaultSolver(quadratic, cost, linear, (b * rows)[order], cones, options).solve()

    result = interruptible(run) if len(A.rows) + len(P.rows) > _LONG_RUN else run()
    point = Point(np.array(result.x) * columns, np.array(result.z)[place] * rows / units.cost)
    return Proposal(point, str(result.status))


def _by_columns(data: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csc_array:
    order = np.argsort(columns * shape[0] + rows, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(columns, minlength=shape[1]))])
    return sparse.csc_array((data[order], rows[order], starts), shape=shape)


def _in_clarabels_order(form: ConicForm) -> tuple[Ints, list[Any], Floats]:
    """The rows with each cone in one piece, those cones, and the factor that Clarabel expects on each row."""
    equal, linear, stretch = np.flatnonzero(form.equal), np.flatnonzero(form.linear), np.ones(len(form.equal))
    listed = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(linear))]
    for cones in form.cones:
        listed += _clarabel_cones(cones)
        if isinstance(cones, Semidefinite):
            stretch[cones.rows] = np.where(cones.centre() > 0, 1.0, np.sqrt(2))
    return np.concatenate([equal, linear, *(cones.rows.ravel() for cones in form.cones)]), listed, stretch


def _clarabel_cones(cones: Cones) -> list[Any]:
    count, size = cones.rows.shape
    if isinstance(cones, SecondOrder):
        return [clarabel.SecondOrderConeT(size)] * count
    if isinstance(cones, Exponential):
        return [clarabel.ExponentialConeT()] * count
    if isinstance(cones, Semidefinite):
        return [clarabel.PSDTriangleConeT(cones.order)] * count
    assert isinstance(cones, Power)
    if size == 3:
        return [clarabel.PowerConeT(alpha) for alpha in cones.exponents[:, 0].tolist()]
    return [clarabel.GenPowerConeT(alphas, 1) for alphas in cones.exponents.tolist()]


def balancing_units(form: ConicForm) -> SolverUnits:
    """Powers of two that bring the largest entry of each row and column of an LP or QP near 1 (Ruiz's method)."""
    A, P, (n_rows, n) = form.A, form.P, form.A.shape
    in_A, in_P, columns, rows = np.abs(A.values.floats()), np.abs(P.values.floats()), np.ones(n), np.ones(n_rows)
    cost = 1 / (max(np.abs(form.q.floats()).max(), in_P.max(initial=0.0)) or 1.0)
    for _ in range(6):
        sizes = in_A * rows[A.rows] * columns[A.columns]
        curvature = P.largest_in_rows(cost * in_P * columns[P.rows] * columns[P.columns])
        by_row, by_column = A.largest_in_rows(sizes), np.maximum(A.T.largest_in_rows(sizes), curvature)
        rows /= np.sqrt(np.where(by_row > 0, by_row, 1.0))
        columns /= np.sqrt(np.where(by_column > 0, by_column, 1.0))
    return SolverUnits(_power_of_two(columns), _power_of_two(rows), _power_of_two(cost))


def _power_of_two(size: Any) -> Any:
    return np.exp2(np.round(np.log2(size)))
