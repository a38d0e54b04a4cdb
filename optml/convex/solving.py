"""`solve` and `solve_exact`, for any convex program."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from optml.certificate.conic.conic_form import Point
from optml.certificate.conic.elimination import ExactBudget
from optml.certificate.program_certificate import PROGRAM_TOL, ProgramCertificate
from optml.certificate.verdict import CREDITED
from optml.convex.accepting import as_problem, proving
from optml.convex.certifying import search_from_nothing, verdict_on
from optml.convex.evaluation import multipliers_in, values_in, write_answer
from optml.convex.judging_values import ProposedValues
from optml.convex.no_optimum import raise_if_there_is_none
from optml.convex.proving import Prover
from optml.convex.results import ProgramSolution
from optml.core.errors import CertificationError, InputError, NotExactError, SolverError
from optml.core.validation import positive
from optml.problems.program import Program
from optml.solvers import backends
from optml.solvers.interior_point import solve_conic
from optml.solvers.polishing import polished

_ASKED = 1e-3  # of tol; a solver's own measure of its error is looser than the certificate's
_SHARPEST = 1e-12  # Clarabel's tolerance when it refines an answer
_EXACT_SECONDS = 300  # of counted work


class _Judged(NamedTuple):
    solver: str
    point: Point
    certificate: ProgramCertificate

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.certificate.proved, self.certificate.error


def solve(
    problem: cp.Problem | Program | str,
    solver: Any = None,
    *,
    tol: float = PROGRAM_TOL,
    options: Mapping[str, Any] | None = None,
    polish: bool = True,
    parameters: Mapping[str, Any] | None = None,
) -> ProgramSolution:
    """Solve any convex problem, refine the answer, and prove it. The answer is also left in the problem.

    Parameters
    ----------
    problem : cvxpy.Problem, Program or str
        A DCP problem, or a statement without data letters.
    solver : str or cvxpy solver object, optional
        Clarabel by default. If it fails or is off by more than 1e-3, another takes over, with a warning.
    tol : float
        The certificate's tolerance.
    options : dict, optional
        Passed to the solver, in its own words.
    polish : bool
        False returns the solver's own numbers, with a warning if they miss `tol`.
    parameters : dict, optional
        The numbers, vectors and matrices that a statement's letters stand for.

    Returns
    -------
    ProgramSolution

    Raises
    ------
    InfeasibleError, UnboundedError
        If the problem has no optimum. The error has a checked `witness`.
    CertificationError
        If no solver comes within 1e-3.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable(2)
    >>> solution = optml.solve(cp.Problem(cp.Maximize(cp.sum(x)), [cp.norm(x) <= 1]))
    >>> print(round(solution.objective, 6), solution.solved_by, solution.certificate.proved)
    1.414214 CLARABEL True
    """
    problem = as_problem(problem, parameters)
    solver = backends.any_solver("CLARABEL" if solver is None else solver)
    with proving(problem, positive(tol, "tol")) as prover:
        report, raw = _run(prover, solver, options)
        if raw is None and not polish:
            raise SolverError(f'{report.solver} said "{report.status}" and left no answer. Leave polish=False out.')
        best = raw if raw is not None and not polish else _best(prover, report.solver, raw)
        certificate = best.certificate
        if best.solver != report.solver:
            how = "no answer" if raw is None else f"an error of {raw.certificate.error:.1e}"
            source = "optml's exact method" if best.solver == "native" else best.solver
            note = f'{report.solver} said "{report.status}" with {how}; this answer is from {source}.'
            certificate = replace(certificate, notes=(*certificate.notes, note))
            _warn(note)
        write_answer(prover.lifted, best.point, cp.OPTIMAL if certificate.ok else cp.OPTIMAL_INACCURATE)
    if not certificate.ok:
        message = f"The answer is not certified to tol={tol:g}: it is off by {certificate.error:.1e}."
        if polish and certificate.error > max(CREDITED, tol):
            raise CertificationError(f"{message} Scale the problem's variables and constraints.", certificate)
        _warn(message)
    own = raw and raw.certificate
    return ProgramSolution(prover.lifted, *best.point, certificate.objective, certificate, best.solver, report, own)


def _warn(message: str) -> None:
    from optml.core.alerts import CertificateWarning

    warnings.warn(message, CertificateWarning, stacklevel=3)


def _run(
    prover: Prover, solver: Any, options: Mapping[str, Any] | None
) -> tuple[backends.SolverReport, _Judged | None]:
    """What a cvxpy solver says, and the verdict on its answer if it leaves one."""
    lifted = prover.lifted
    prover.display.update("running the solver")
    report = backends.run(lifted.problem, solver, _ASKED * prover.tol, own_options=options)
    try:
        x = values_in(lifted) if report.status in cp.settings.SOLUTION_PRESENT else None
    except InputError:  # NaN
        x = None
    if x is None:
        search_from_nothing(prover)
        return report, None
    return report, _judged(prover, report.solver, Point(x, multipliers_in(lifted)))


def _judged(prover: Prover, solver: str, point: Point) -> _Judged:
    answer = ProposedValues(prover, *point)
    certificate = verdict_on(answer)
    return _Judged(solver, answer.point, certificate)


def _best(prover: Prover, asked: str, raw: _Judged | None) -> _Judged:
    """The first refinement that is proved, or else the best. A solver that came near keeps the credit."""
    found = [] if raw is None else [raw]
    credited = raw is not None and raw.certificate.error <= CREDITED
    for solver, point in _refinements(prover, raw):
        found.append(_judged(prover, asked if credited else solver, point))
        certificate = min(found, key=lambda each: each.rank).certificate
        low, high = certificate.bounds
        if certificate.proved or (certificate.ok and high - low > 2 * prover.tol * certificate.scale):
            break  # in the second case, no answer could be proved
    if not found:
        raise SolverError("No solver found an answer, or a witness that there is none. Scale the problem's data.")
    return min(found, key=lambda each: each.rank)


def _refinements(prover: Prover, raw: _Judged | None) -> Iterator[tuple[str, Point]]:
    form, has_kinks = prover.form, prover.lifted.columns_with("auxiliary").any()
    if prover.exact_optimum is None:
        start = prover.nearest if raw is None or has_kinks else raw.point
        if not form.cones and raw and raw.certificate.error <= CREDITED and start and (point := polished(form, start)):
            yield raw.solver, point
        if raw is not None and raw.certificate.proved and raw.certificate.error <= _ASKED * prover.tol:
            return
        hint = prover.nearest or start or Point(np.zeros(len(form.q)), np.zeros(len(form.b)))
        proposal = solve_conic(form, prover.units(prover.scales_at(hint)), _SHARPEST, careful=True)
        if proposal.has_answer:
            if not form.cones and (point := polished(form, proposal.point)):
                yield "CLARABEL", point
            yield "CLARABEL", proposal.point
        if form.cones:
            if raw is None or raw.solver != "SCS":
                _, other = _run(prover, "SCS", None)
                yield from [] if other is None else [("SCS", other.point)]
            return
        if prover.no_optimum is None:
            prover.solve_exactly(ExactBudget(_EXACT_SECONDS / 10))
    if prover.exact_optimum is not None and prover.nearest is not None:
        yield "native", prover.nearest


def solve_exact(problem: cp.Problem | Program | str, *, parameters: Mapping[str, Any] | None = None) -> ProgramSolution:
    """The optimum of an LP or a convex QP in fractions. A float in the data counts as it prints, so 0.1 is 1/10.

    Parameters
    ----------
    problem : cvxpy.Problem, Program or str
        It may use piecewise linear atoms anywhere, and squares in its objective. The nearest floats are left in it.
    parameters : dict, optional
        The numbers, vectors and matrices that a statement's letters stand for.

    Returns
    -------
    ProgramSolution
        Its `objective`, `value` and `multiplier` are Fractions.

    Raises
    ------
    InfeasibleError, UnboundedError
        If the problem has no optimum. The error has an exact `witness`.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable()
    >>> print(optml.solve_exact(cp.Problem(cp.Minimize(0.1 * x + 0.2 * x), [3 * x >= 1])).objective)
    1/10
    """
    with proving(as_problem(problem, parameters), PROGRAM_TOL) as prover:
        if prover.form.cones:
            raise NotExactError(
                f"Exact answers are for LPs and QPs, but this problem needs the {prover.form.cones[0].name} cone, so "
                "its optimum is seldom a fraction. Use solve(), which proves bounds."
            )
        prover.solve_exactly(ExactBudget(_EXACT_SECONDS), required=True)
        raise_if_there_is_none(prover)
        assert prover.exact_optimum is not None and prover.nearest is not None
        write_answer(prover.lifted, prover.nearest, cp.OPTIMAL)
    value = prover.exact.form.objective(prover.exact_optimum.x).values[0]
    objective = prover.lifted.sign * Fraction(int(value.p), int(value.q))
    certificate = ProgramCertificate(objective, (objective, objective), findings=(), tol=0)
    return ProgramSolution(prover.exact, *prover.exact_optimum, objective, certificate, "native")
