"""Looks for the points from which the certificate can prove bounds on a problem's optimum.

An optimum lies on the edge of its cones, where rounding could put it outside. So the problem is solved once more with
both the slacks and the multipliers pushed a little inwards. An LP or QP with no room for that is solved exactly.
"""

import math
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np

from optml.certificate.conic import bounds
from optml.certificate.conic.conic_form import Point
from optml.certificate.conic.curvature import Curvature
from optml.certificate.conic.elimination import ExactBudget, SparseElimination
from optml.certificate.conic.enclosure import Dependent
from optml.certificate.conic.entries import Entries
from optml.certificate.conic.exact_arrays import Rationals
from optml.certificate.conic.scales import Scales
from optml.convex.lifting import Lifted
from optml.core.arrays import Bools, Floats
from optml.core.errors import NotConvexError, SizeLimitError, SolverError
from optml.core.progress import Display
from optml.solvers import exact_qp
from optml.solvers.interior_point import Proposal, SolverUnits, solve_conic

MAX_EXACT_UNKNOWNS, MAX_EXACT_ENTRIES = 200_000, 2_000_000
_EXACT_SECONDS = 20  # of counted work, where exact arithmetic is only a means to a bound
_PUSH = 0.03  # of tol, in each row's own scale
_LOSS = 0.2  # of tol; the most that the pushes of one side may cost in the objective
_SOLVER_TOL = 3e-3  # of the push, which has to outweigh the solver's own error
_TIGHTEST = 1e-13
_SOFTER, _HARDER = 0.03, (4.0, 30.0, 1e3, 1e5)  # pushes to try if the bounds are wide, or if one is missing
_FREE_ROOM = 100  # times a push: what may move freely is the first choice to take up an error


class Prover:
    """`lower` and `upper` enclose the optimum of the lifted form. `nearest` is the best point that was met."""

    def __init__(self, lifted: Lifted, tol: float, display: Display) -> None:
        self.lifted, self.form, self.tol, self.display = lifted, lifted.form, tol, display
        self.curvature = Curvature.of(self.form.P)
        self.lower, self.upper = -math.inf, math.inf
        self.nearest: Point | None = None
        self.exact_optimum: Point | None = None
        self.no_optimum: exact_qp.NoFeasiblePoint | exact_qp.FallsForEver | Proposal | None = None
        self._starts = np.array([unknown.columns.start for unknown in lifted.unknowns])
        self._needed = Point(np.ones(len(self.form.q), dtype=bool), np.ones(len(self.form.b), dtype=bool))
        self._budget, self._sifted, self._settled, self._searched = ExactBudget(_EXACT_SECONDS), False, False, False

    @cached_property
    def exact(self) -> Lifted:
        """The same problem in rationals."""
        unknowns, entries = sum(self.form.A.shape), len(self.form.A.rows) + len(self.form.P.rows)
        if unknowns > MAX_EXACT_UNKNOWNS or entries > MAX_EXACT_ENTRIES:
            raise SizeLimitError(
                f"Exact arithmetic is limited to {MAX_EXACT_UNKNOWNS:,} variables and constraints and "
                f"{MAX_EXACT_ENTRIES:,} coefficients, but this problem has {unknowns:,} and {entries:,}. Use solve()."
            )
        return Lifted(self.lifted.problem, Rationals)

    def scales_at(self, point: Point) -> Scales:
        return Scales.at(self.form, point, self._starts)

    def is_tight(self, scales: Scales) -> bool:
        width = self.upper - self.lower
        return width < math.inf and width <= self.tol / 2 * scales.of_objective(self.upper)

    def units(self, scales: Scales) -> SolverUnits:
        """Clarabel's tolerances are absolute below 1, so a problem that is small throughout is scaled up."""
        rows = 1 / np.minimum(np.where(scales.rows > 1e-100, scales.rows, 1.0), 1.0)
        return SolverUnits(np.full(len(self.form.q), scales.least_x), rows, 1 / scales.least_objective)

    def try_answer(self, point: Point, scales: Scales) -> None:
        """An interior-point solver's answer often has room enough as it is."""
        inside = np.maximum(self.form.products(self.form.centre, point.z), 0.0)
        with suppress(Dependent):
            s = self.form.A.dot(point.x) + self.form.b.floats()
            if not self.form.distances(s, dual=False)[~self.form.equal].any():
                self._bound_above(point, scales)
            if self.upper < math.inf:
                self._bound_below(point, scales, np.minimum(inside, _PUSH * self.tol * scales.z))

    def search(self, hint: Point, thorough: bool = True) -> None:
        """Tighten the bounds as far as `tol` asks. The hint says only how large things are.

        Unless it is `thorough`, the search is content with any two finite bounds, and spends little on exact work.
        """
        if self._searched:
            return
        self._searched = True
        for push in (1.0, _SOFTER):
            self.display.update("proving bounds")
            self._solve_pushed(self.nearest or hint, push, push)
            if self.is_tight(self.scales_at(self.nearest or hint)) or (
                not thorough and self.upper - self.lower < math.inf
            ):
                return
            if math.isinf(self.upper - self.lower) and not self.form.cones:
                break
        if not self.form.cones and self.solve_exactly(self._budget if thorough else ExactBudget(_EXACT_SECONDS / 50)):
            return
        if not thorough:
            return
        self._solve_pushed(self.nearest or hint, 0.0, 0.0)
        for side in ("upper", "lower") if self.no_optimum is None else ():
            self._search_one_side(side, self.nearest or hint)

    def _search_one_side(self, side: str, hint: Point) -> None:
        """One side may have no room at all, and pushing it spoils the solve for the other."""
        for push in (_SOFTER, 1.0, *_HARDER):
            self.display.update(f"proving the {side} bound")
            if self.is_tight(self.scales_at(hint)) or (push > _SOFTER and math.isfinite(getattr(self, side))):
                return
            self._solve_pushed(hint, *((push, 0.0) if side == "upper" else (0.0, push)))

    def _solve_pushed(self, hint: Point, primal: float, dual: float) -> None:
        form, scales = self.form, self.scales_at(hint)
        s = form.A.dot(hint.x) + form.b.floats()
        value = float((form.P.dot(hint.x) / 2 + form.q.floats()) @ hint.x + form.r.floats()[0])
        each = _LOSS * self.tol * scales.of_objective(value) / max(int((form.centre != 0).sum()), 1)
        moves = form.largest_in_cone(np.bincount(form.A.rows, minlength=len(s)).astype(float)) > 0

        def room(sizes: Floats, prices: Floats) -> Floats:
            affordable = each / np.abs(form.products(form.centre, prices))
            return np.where(moves, np.minimum(_PUSH * self.tol * sizes, affordable), 0.0)

        inwards, z_room = primal * room(scales.rows, hint.z) * form.centre, dual * room(scales.z, s)
        q, b = form.q.floats() - form.A.T.dot(z_room * form.centre), form.b.floats() - inwards
        tol = max(_SOLVER_TOL * _PUSH * min(self.tol, 1e-6) * min(max(primal, dual), 1.0), _TIGHTEST)
        proposal = solve_conic(form, self.units(scales), tol, q, b, careful=self.nearest is not None)
        if not proposal.has_answer:
            if not (primal or dual) and (proposal.infeasible or proposal.unbounded):
                self.no_optimum = proposal
            return
        point = Point(proposal.point.x, proposal.point.z + z_room * form.centre)
        if self.nearest is None or (max(primal, dual) <= 1 and "Solved" in proposal.status):
            self.nearest = point
        for prove in (lambda: self._bound_above(point, scales), lambda: self._bound_below(point, scales, z_room)):
            try:
                prove()
            except Dependent:
                with suppress(Dependent):
                    if self._sift():
                        prove()

    def _bound_above(self, point: Point, scales: Scales) -> None:
        self.upper = min(self.upper, bounds.upper_bound(self.form, point.x, scales.x, self._needed.z))

    def _bound_below(self, point: Point, scales: Scales, z_room: Floats) -> None:
        free = _FREE_ROOM * _PUSH * self.tol
        doubtful = self.curvature.least < 0
        if doubtful.any() and np.isinf(bounds.distance_to_box(self.form, point.x)[doubtful]).any():
            self._settle_convexity()
        least = self.curvature.least
        affordable = np.sqrt(np.abs(least) * _LOSS * self.tol * scales.least_objective / len(least))
        x_room = np.minimum(free * scales.gradient, np.where(least > 0, affordable, np.inf))
        room = Point(x_room, np.where(self.form.equal, free * scales.z, z_room))
        try:
            self.lower = max(self.lower, bounds.lower_bound(self.form, point, self.curvature, room, self._needed.x))
        except Dependent:
            if not (doubtful.any() and self._settle_convexity()):
                raise
            self._bound_below(point, scales, z_room)

    def _settle_convexity(self) -> bool:
        """Whether this call changed anything."""
        before, settled, self._settled = self.curvature, self._settled, True
        with suppress(SizeLimitError):
            if not settled:
                self.display.update("proving convexity exactly")
                self.curvature = before.settled_exactly(lambda: self.exact.form.P, self._budget, before.singular)
        return self.curvature is not before

    def _sift(self) -> bool:
        """Find exactly which equalities follow from the others, and which variables may be held fixed."""
        if not self._sifted:
            self._sifted = True
            with suppress(SizeLimitError):
                form = self.exact.form
                every = np.ones(len(form.q), dtype=bool)
                rows = ~form.equal
                rows[form.equal] = self._independent([form.A.part(form.equal, every)], form.b[form.equal])
                self._needed = Point(self._independent([form.A.T, form.P], form.q), rows)
        return not (self._needed.x.all() and self._needed.z.all())

    def _independent(self, blocks: list[Entries], constants: Rationals) -> Bools:
        size = len(constants)
        blocks = [*blocks, Entries(np.arange(size), np.zeros(size, dtype=np.int64), constants, (size, 1))]
        starts = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
        shape = size, starts[-1]
        joined = Entries.added(
            [block.moved(0, start, shape) for block, start in zip(blocks, starts, strict=False)], shape
        )
        return SparseElimination(joined, None, self._budget).independent()

    def solve_exactly(self, budget: ExactBudget, required: bool = False) -> bool:
        """Whether the exact solver settled the problem. If it is `required`, a failure raises its own error."""
        try:
            form = self.exact.form
            self.curvature = self.curvature.settled_exactly(lambda: form.P, budget, self.curvature.singular)
            if (self.curvature.least < 0).any():
                raise NotConvexError(
                    "Exactly as it is given, the matrix of a quadratic form has a tiny negative eigenvalue, probably "
                    "from rounding. Write the form as sum_squares(F @ x), or use solve()."
                )
            self.exact_optimum = exact_qp.minimise(form, budget, self.display.update)
        except (exact_qp.NoFeasiblePoint, exact_qp.FallsForEver) as witness:
            self.no_optimum = witness
        except (SizeLimitError, NotConvexError, SolverError):
            if required:
                raise
            return False
        else:
            value = form.objective(self.exact_optimum.x).values[0]
            self.lower, self.upper = _floats_around(Fraction(int(value.p), int(value.q)))
            self.nearest = Point(self.exact_optimum.x.floats(), self.exact_optimum.z.floats())
        return True

    def users_bounds(self) -> tuple[float, float]:
        """The bounds on the user's own objective."""
        lower, upper = (-math.inf, math.inf) if self.lifted.doubts else (self.lower, self.upper)
        lower = -math.inf if self.lifted.is_restricted else lower
        return (lower, upper) if self.lifted.sign > 0 else (-upper, -lower)

    def why_open(self) -> list[str]:
        """Why a bound is missing, and what else qualifies them."""
        if self.lifted.doubts:
            return [f"No bound is proved, because {self.lifted.doubts[0]}."]
        reasons = list(self.lifted.remarks)
        if self.upper == math.inf:
            reasons.append("No point was proved feasible. The constraints may leave no interior.")
        if self.lifted.is_restricted or (self.lower == -math.inf and (self.curvature.least < 0).any()):
            reasons.append(
                "A quadratic form is convex only up to rounding. Write it as sum_squares(F @ x) for a proof."
            )
        elif self.lower == -math.inf:
            reasons.append("No multipliers were proved feasible for the dual. The set of optima may be unbounded.")
        return reasons


def _floats_around(value: Fraction) -> tuple[float, float]:
    near = float(value)
    return near if near <= value else math.nextafter(near, -math.inf), near if near >= value else math.nextafter(
        near, math.inf
    )
