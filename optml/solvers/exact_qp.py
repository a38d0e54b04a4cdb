"""Solves any LP or convex QP in exact rationals.

Floats find the optimal face, and exact elimination lands on it. Where floats cannot tell which constraints are tight,
the answer is refined (Weber, Sager and Gleixner, 2019): its exact residuals are magnified to size 1, and a float solve
of that problem gives the next digits. Only the exact KKT conditions decide when the work is done.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from optml.certificate.conic.conic_form import ConicForm, Point
from optml.certificate.conic.elimination import ExactBudget, SparseElimination
from optml.certificate.conic.entries import Entries
from optml.certificate.conic.exact_arrays import Rationals
from optml.certificate.conic.exact_conditions import is_optimal, proves_infeasible, proves_unbounded
from optml.core.arrays import Bools
from optml.core.errors import SolverError
from optml.solvers.interior_point import SolverUnits, balancing_units, solve_conic
from optml.solvers.proximal_step import proximal_step

_ROUNDS = 30
_GAIN = 100  # a round that cuts the error by less has stalled
_TILT = 2.0**20
_SUSPICIOUS = 4  # stalls, after which there may well be no optimum
_CLEAR = 1e-13  # an error at which the face is worth an exact solve, whatever that costs
_SMALL = 150  # unknowns; so few are cheaper to solve exactly than to refine
_SHORT = (1, 6, 100)  # denominators
_REPAIRS = 3


class NoFeasiblePoint(Exception):
    """`z` proves it."""

    def __init__(self, z: Rationals) -> None:
        super().__init__()
        self.z = z


class FallsForEver(Exception):
    """The objective falls for ever from the feasible `x` along `direction`."""

    def __init__(self, x: Rationals, direction: Rationals) -> None:
        super().__init__()
        self.x, self.direction = x, direction


def minimise(form: ConicForm, budget: ExactBudget, tell: Callable[[str], None]) -> Point:
    """An exact optimum of `form`, whose P must be positive semidefinite."""
    looked_for_witness = False
    for point in _search(form, budget, tell):
        if point is not None:
            return point
        if not looked_for_witness:
            tell("looking for a witness that there is no optimum")
            _raise_witness(form, budget)
            looked_for_witness = True
    raise SolverError("The problem has an optimum, but it is too ill-conditioned for the exact solver to reach.")


def _search(form: ConicForm, budget: ExactBudget, tell: Callable[[str], None]) -> Iterator[Point | None]:
    """Yields the optimum, and before that None whenever it looks as if there is none."""
    floats = form.rounded()
    units, n_unknowns = balancing_units(floats), sum(form.A.shape)
    first = solve_conic(floats, units, 1e-10)
    if not first.has_answer:
        yield None
    start = first.point if first.has_answer else Point(np.zeros(len(form.q)), np.zeros(len(form.b)))
    current, stalls, tried = _Iterate(form, units, Point(*map(Rationals.binary, start))), 0, set()
    for _ in range(_ROUNDS):
        tell(f"refining, with an error of {current.error:.0e}")
        face = current.face()
        if (current.error <= _CLEAR or n_unknowns <= _SMALL or stalls) and (key := current.key()) not in tried:
            tried.add(key)
            tell("solving the optimal face exactly")
            if (optimum := _land(form, current.point, *face, budget)) is not None:
                yield optimum
        budget.spend(len(form.A.rows) + len(form.P.rows) + n_unknowns)
        refined = current.refined(floats)
        gained = refined.error < current.error / _GAIN
        current = min(current, refined, key=lambda iterate: iterate.error)
        if not gained:
            current, stalls = current.tilted(), stalls + 1
            if stalls == _SUSPICIOUS:
                yield None
    yield None


class _Iterate:
    """An exact point, with its residuals as floats in balanced units."""

    def __init__(self, form: ConicForm, units: SolverUnits, point: Point) -> None:
        self.form, self.units, self.point = form, units, point
        self.s = form.slack(point.x).floats() * units.rows
        self.z = point.z.floats() * units.cost / units.rows
        self.gradient = form.gradient(point).floats() * units.cost * units.columns
        unmet = np.where(form.equal, self.s, np.minimum(self.s, self.z))
        self.error = float(max(np.abs(unmet).max(initial=0.0), np.abs(self.gradient).max(), 1e-200))

    def face(self) -> tuple[Bools, Bools]:
        """The rows whose slack is 0, and those whose multiplier is 0. In a degenerate row both are."""
        both = np.maximum(self.s, self.z) <= min(100 * self.error, np.sqrt(self.error))
        return self.form.equal | (self.s < self.z) | both, self.form.linear & ((self.s >= self.z) | both)

    def key(self) -> tuple[bytes, int]:
        """The same face is worth another try only from a far better point."""
        return np.concatenate(self.face()).tobytes(), int(np.log10(self.error) / 10)

    def tilted(self) -> "_Iterate":
        """A step can move only so many times the error. So a stubborn error on one side means that the other side
        is still far from its optimum, and new units for the objective make that distance look shorter."""
        primal_error = np.abs(self.s[self.form.equal | (self.s < self.z)]).max(initial=0.0)
        cost = self.units.cost / _TILT if primal_error >= self.error else self.units.cost * _TILT
        return _Iterate(self.form, self.units._replace(cost=cost), self.point)

    def refined(self, floats: ConicForm) -> "_Iterate":
        (columns, rows, cost), zoom = self.units, float(np.exp2(-np.round(np.log2(self.error))))
        P = floats.P.matrix(floats.P.values.middle * cost * columns[floats.P.rows] * columns[floats.P.columns])
        A = floats.A.matrix(floats.A.values.middle * rows[floats.A.rows] * columns[floats.A.columns])
        with np.errstate(all="ignore"):  # a step that overflows is not kept
            dx, dz = proximal_step(P, A, self.form.equal, zoom * self.s, zoom * self.z, zoom * self.gradient)
        x = self.point.x + Rationals.binary(dx * columns / zoom)
        z = self.point.z + Rationals.binary(dz * rows / (cost * zoom))
        return _Iterate(self.form, self.units, Point(x, z))


def _land(form: ConicForm, near: Point, tight: Bools, idle: Bools, budget: ExactBudget) -> Point | None:
    """The optimum on this face, or on one next to it. Where it is not unique, short fractions are tried first."""
    denominators = _SHORT if sum(form.A.shape) <= _SMALL else ()
    for start in [*(Point(_shortened(near.x, most), _shortened(near.z, most)) for most in denominators), near]:
        on, off = tight, idle
        for _ in range(_REPAIRS):
            point = _project(form, start, on, off, budget)
            if is_optimal(form, point):
                return point
            violated, negative = form.slack(point.x).signs() < 0, form.linear & (point.z.signs() < 0)
            if not ((violated & ~on).any() or negative.any()):
                break
            on, off = on | violated, off | negative
    return None


def _shortened(values: Rationals, denominator: int) -> Rationals:
    short = (Fraction(value).limit_denominator(denominator) for value in values.floats().tolist())
    return Rationals.listed(fmpq(value.numerator, value.denominator) for value in short)


def _project(form: ConicForm, start: Point, tight: Bools, idle: Bools, budget: ExactBudget) -> Point:
    """A point near `start` with a gradient of 0, s = 0 on the tight rows and z = 0 on the idle ones."""
    n, every = len(form.q), np.ones(len(form.q), dtype=bool)
    shape = n + int(tight.sum()), n + int((~idle).sum())
    blocks = [
        form.P.moved(0, 0, shape),
        (-form.A.part(~idle, every).T).moved(0, n, shape),
        form.A.part(tight, every).moved(n, 0, shape),
    ]
    start = Point(start.x, start.z * form.numbers(~idle))
    right = -Rationals.joined([form.gradient(start), form.slack(start.x)[tight]])
    step = SparseElimination(Entries.added(blocks, shape), right, budget).solution()
    return Point(start.x + step[:n], start.z + step[n:].summed(np.flatnonzero(~idle), len(idle)))


def _raise_witness(form: ConicForm, budget: ExactBudget) -> None:
    """Two LPs that always have an optimum settle whether the problem has one."""
    (n_rows, n), equal = form.A.shape, np.flatnonzero(form.equal)

    # Minimise t, where t ≥ 0 is added to every row, and each equality counts as two inequalities.
    size = n_rows + len(equal) + 1
    shape = size, n + 1
    relief = Entries(np.arange(size), np.full(size, n), form.numbers(np.ones(size)), shape)
    opposite = -form.A.part(form.equal, np.ones(n, dtype=bool))
    A = Entries.added([form.A.moved(0, 0, shape), opposite.moved(n_rows, 0, shape), relief], shape)
    b = Rationals.joined([form.b, -form.b[equal], form.numbers(0)])
    x, z = _solve_lp(form, form.numbers(np.arange(n + 1) == n), A, b, np.zeros(size, dtype=bool), budget)
    if proves_infeasible(form, farkas := z[:n_rows] - z[n_rows:-1].summed(equal, n_rows)):
        raise NoFeasiblePoint(farkas)

    # The steepest direction, with no entry above 1, that keeps the constraints and has Pd = 0.
    shape = n_rows + 3 * n, n
    box = Entries(np.arange(2 * n), np.tile(np.arange(n), 2), form.numbers(np.repeat([1, -1], n)), (2 * n, n))
    A = Entries.added([form.A, form.P.moved(n_rows, 0, shape), box.moved(n_rows + n, 0, shape)], shape)
    b = form.numbers(np.repeat([0, 1], [n_rows + n, 2 * n]))
    direction, _ = _solve_lp(
        form, form.q, A, b, np.concatenate([form.equal, np.repeat([True, False], [n, 2 * n])]), budget
    )
    if proves_unbounded(form, x[:n], direction):
        raise FallsForEver(x[:n], direction)


def _solve_lp(like: ConicForm, q: Rationals, A: Entries, b: Rationals, equal: Bools, budget: ExactBudget) -> Point:
    flat = like.without_objective()
    form = replace(flat, P=flat.P.moved(0, 0, (len(q), len(q))), q=q, A=A, b=b, equal=equal)
    for point in _search(form, budget, lambda _: None):
        if point is not None:
            return point
    raise SolverError("The problem is too ill-conditioned for the exact solver to tell whether it has an optimum.")
