"""Turns the values in a cvxpy problem into a claim, completes its multipliers, and has the certificate judge it."""

from dataclasses import replace

import numpy as np

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.conic_form import Point
from optml.certificate.conic.entries import Entries
from optml.certificate.conic.residuals import ClaimedAnswer, Residuals, residuals_of
from optml.certificate.conic.scales import Scales
from optml.certificate.program_certificate import ProgramCertificate, WorstEntry
from optml.convex.evaluation import AtomEvaluator, write_values
from optml.convex.proving import Prover
from optml.core.arrays import Floats
from optml.solvers.interior_point import solve_conic

# In the gradient's own scale; a tether keeps the search for multipliers near the answer. A weak one reaches a kink that
# is far off but costs next to nothing, and a firm one shows better which variable is at fault.
_WEAK, _FIRM = 1e-6, 1e-2
_SEARCH_TOL = 1e-12


class ProposedValues:
    """x holds the stated variables, and z has NaN where the user gave no multiplier. Judging it leaves x in the
    problem's variables."""

    def __init__(self, prover: Prover, x: Floats, z: Floats) -> None:
        self.prover, self.lifted, self.form = prover, prover.lifted, prover.form
        self.stated, self.defining = self.lifted.rows_with("stated"), self.lifted.rows_with("defined")
        self.defined, self.auxiliary = self.lifted.columns_with("defined"), self.lifted.columns_with("auxiliary")
        self.has_kinks = bool(self.auxiliary.any())
        self.missing = np.isnan(z) & (self.has_kinks | ~self.defining)
        self.point = self._with_definitions(Point(x, np.where(np.isnan(z), 0.0, z)))
        self.scales = prover.scales_at(self.point)
        self.outside: list[WorstEntry] = []
        self.s, self.value = self._evaluated()

    def _with_definitions(self, point: Point) -> Point:
        """A variable t that only names an affine expression follows from x, and its multiplier from the gradient."""
        if not self.defined.any():
            return point
        form, x, z = self.form, np.where(self.defined, 0.0, point.x), point.z.copy()
        x[self.defined] = -(form.A.dot(x) + form.b.floats())[self.defining]
        z[self.defining] = form.P.dot(x)[self.defined]
        return Point(x, z)

    def _evaluated(self) -> tuple[Floats, float]:
        """The slacks and the objective. Where an atom is involved, they come from the user's own expressions."""
        form, x = self.form, self.point.x
        s = form.A.dot(x) + form.b.floats()
        if not self.has_kinks:
            return s, float((form.P.dot(x) / 2 + form.q.floats()) @ x + form.r.floats()[0])
        write_values(self.lifted, x)
        through_atoms = np.bincount(form.A.rows, self.auxiliary[form.A.columns], len(s)) > 0
        for piece in self.lifted.pieces:
            if piece.role == "stated" and through_atoms[piece.rows].any():
                s[piece.rows] = (evaluator := AtomEvaluator(self.scales.least_x)).slack(piece)
                self.outside.append(
                    WorstEntry("primal_feasibility", f"the domain of {piece.name}", (), evaluator.outside)
                )
        value = (evaluator := AtomEvaluator(self.scales.least_x)).value(self.lifted.problem.objective.expr).item()
        outside = evaluator.outside if np.isfinite(value) else np.inf
        self.outside.append(WorstEntry("primal_feasibility", "the domain of the objective", (), outside))
        return s, self.lifted.sign * value

    def _judged_with(self, helper: Point | None) -> tuple[Residuals, Point]:
        """The helper lends the multipliers that are missing and, if there are kinks, the point that they belong to."""
        point, scales = self.point, self.scales
        if helper is not None:
            point = Point(helper.x if self.has_kinks else point.x, np.where(self.missing, helper.z, point.z))
            at_answer = np.where(self.lifted.columns_with("stated"), self.point.x, point.x)
            scales = self.prover.scales_at(Point(at_answer, point.z))
        return residuals_of(self.form, ClaimedAnswer(point, self.s, self.value, self.stated), scales), point

    def _best_helper(self, scales: Scales, firmness: float) -> Point | None:
        """Minimise the Lagrangian near the answer, over the rows whose multipliers are missing."""
        form, (x, z), n = self.form, self.point, len(self.point.x)
        q = form.q.floats() - form.A.T.dot(np.where(self.missing, 0.0, z))
        P = form.P
        if not self.has_kinks:  # the gradient at the answer itself is wanted
            q, P = q + P.dot(x), P.where(np.zeros(0, dtype=np.int64))
        tether = firmness * scales.gradient / scales.x * (self.lifted.columns_with("stated") | (not self.has_kinks))
        P = Entries.added([P, Entries(np.arange(n), np.arange(n), Balls(tether), (n, n))], (n, n))
        local = replace(form.only(self.missing), P=P)
        units = self.prover.units(scales)
        # In the step from x, so that the solver's tolerance is not spent on the size of x.
        gradient, s = q + P.dot(x) - tether * x, local.A.dot(x) + local.b.floats()
        proposal = solve_conic(local, units._replace(rows=units.rows[self.missing]), _SEARCH_TOL, gradient, s)
        if not proposal.has_answer:
            return None
        found = np.zeros(len(z))
        found[self.missing] = proposal.point.z
        return Point(x + proposal.point.x, found)

    def checked(self) -> ProgramCertificate:
        """The KKT conditions alone, with no bound proved. It is one pass over the data, and needs every multiplier."""
        return self._certificate(self._judged_with(None)[0])

    def judged(self) -> ProgramCertificate:
        """Afterwards `point` has every multiplier."""
        prover = self.prover
        if not self.missing.any():
            residuals, point = self._judged_with(None)
            if residuals.error <= prover.tol and not self._certificate(residuals).proved:
                prover.try_answer(point, self.scales)
            if not self._certificate(residuals).proved:
                prover.search(point)
        else:
            prover.search(self.point)
            residuals, point = self._judged_with(prover.nearest)
            for firmness in (_WEAK, _FIRM) if self.has_kinks else (_FIRM,):
                if _error_in_multipliers((residuals, point)) <= prover.tol:
                    break
                if (helper := self._best_helper(prover.scales_at(point), firmness)) is not None:
                    residuals, point = min((residuals, point), self._judged_with(helper), key=_error_in_multipliers)
        self.point = Point(self.point.x, point.z)
        return self._certificate(residuals)

    def _certificate(self, residuals: Residuals) -> ProgramCertificate:
        prover, notes = self.prover, []
        if any(piece.constraint is not None and self.missing[piece.rows].any() for piece in self.lifted.pieces):
            notes.append("Some constraints had no multipliers, so the best ones were found.")
        return ProgramCertificate(
            objective=self.lifted.sign * self.value + 0.0,
            bounds=prover.users_bounds(),
            findings=(*self._findings(residuals), *(finding for finding in self.outside if finding.residual)),
            tol=prover.tol,
            scale=self.scales.of_objective(self.value),
            notes=(*notes, *prover.why_open()),
        )

    def _findings(self, residuals: Residuals) -> list[WorstEntry]:
        findings = []
        for condition in ("primal_feasibility", "dual_feasibility", "complementary_slackness"):
            sizes = getattr(residuals, condition)
            for piece in self.lifted.pieces:
                if piece.role == "stated" and piece.layout.size:
                    row = int(sizes[piece.rows].argmax())
                    if size := float(sizes[piece.rows][row]):
                        findings.append(WorstEntry(condition, piece.name, piece.layout.entry(row), size))
        inside_atoms = residuals.above_plane
        for unknown in self.lifted.unknowns:
            column = unknown.columns.start + int(residuals.stationarity[unknown.columns].argmax())
            size = float(residuals.stationarity[column])
            if unknown.role != "stated":
                inside_atoms = max(inside_atoms, size)
            elif size:
                entry = np.unravel_index((unknown.places == column).argmax(), unknown.places.shape)
                findings.append(WorstEntry("stationarity", unknown.name, tuple(map(int, entry)), size))
        return [*findings, WorstEntry("stationarity", "the Lagrangian as a whole", (), inside_atoms)]


def _error_in_multipliers(judged: tuple[Residuals, Point]) -> float:
    return judged[0]._replace(primal_feasibility=np.zeros(0)).error
