"""`check_solver`: runs a student's SVM solver on many problems, and lets the certificate judge each answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optml.core.validation import positive, whole
from optml.textbook.solver_check.assessment import LIMITS_OF_SMO, Assessment, assess
from optml.textbook.solver_check.shrinking import shrink
from optml.textbook.solver_check.solver_report import KindResult, SolverCheck, SolverFailure
from optml.textbook.solver_check.student_solver import StudentSolver
from optml.textbook.solver_check.trial_problems import trial_problems

_FEW_POINTS = 4  # an example this small ends the search for a smaller one
_HAND_SIZED = 6  # points; a bug shows on so few, where bad luck does not last
_NEAR = 20  # times the tolerance
_SHRUNK_AT_MOST = 4  # problems for each kind of fault
_KINDS_SHOWN = 3  # one bug often shows in several ways


def check_solver(
    function: Callable[..., Any], tol: float = 0.01, *, seed: int = 0, time_limit: float = 20.0
) -> SolverCheck:
    """Test your own solver of the soft-margin SVM on varied and degenerate problems.

    Each answer is judged by the certificate. A failure is shrunk to a few points, and comes with a diagnosis.

    Parameters
    ----------
    function : callable
        Takes ``(X, y, C)``, as float arrays with y = ±1, and returns ``(alpha, b)`` for f(x) = Σ αᵢyᵢ xᵢ·x + b. It may
        also return α alone, ``(w, b)``, these in any order, or a dict or an object with these names. With an argument
        called ``K`` (the Gram matrix) or ``kernel`` (a function of two vectors), it is tried on kernels too. Without
        an argument for C, it is tried on hard margins.
    tol : float, default=0.01
        The accuracy that each answer must reach: the relative duality gap, or the largest KKT residual.
    seed : int, default=0
        Picks the random problems.
    time_limit : float, default=20
        The seconds after which one call counts as endless, and is stopped.

    Returns
    -------
    SolverCheck
        `ok`, the `accuracy` reached, and the `failures`. It prints as a report.

    Examples
    --------
    >>> import optml
    >>> def wrong_sign(X, y, C):
    ...     best = optml.SVMProblem(X, y, C).solve(solver="native")
    ...     return best.alpha, -best.b
    >>> check = optml.check_solver(wrong_sign)
    >>> check.ok, len(check.failure.y), "sign is reversed" in check.failure.diagnosis
    (False, 2, True)
    """
    tol, rng = positive(tol, "tol"), np.random.default_rng(whole(seed, "seed", 0))
    solver = StudentSolver(function, positive(time_limit, "time_limit", infinite=True))
    runs = []
    for problem in trial_problems(rng, solver.takes_C, solver.takes_kernels):
        runs.append(assess(solver, problem, tol))
        if runs[-1].fault == "no end":
            break

    failures: list[SolverFailure] = []
    caveats: list[SolverFailure] = []
    for fault in dict.fromkeys(run.fault for run in runs if run.fault):
        alike = [run for run in runs if run.fault == fault]
        if fault in LIMITS_OF_SMO:
            caveats.append(SolverFailure.of(_smallest_example(solver, alike), alike, solver.seconds))
        elif len(failures) < _KINDS_SHOWN:
            example = _smallest_example(solver, alike)
            if _is_bad_luck(example, alike):
                runs = [replace(run, unlucky=True) if run.fault == fault else run for run in runs]
                caveats.append(SolverFailure.of(replace(example, unlucky=True), alike, solver.seconds))
            else:
                failures.append(SolverFailure.of(example, alike, solver.seconds))
    failures.sort(key=lambda failure: len(failure.y))
    accuracy = max((run.accuracy for run in runs if run.fault not in LIMITS_OF_SMO), default=np.inf)
    return SolverCheck(_by_kind(runs), accuracy, failures, caveats, tol)


def _smallest_example(solver: StudentSolver, alike: list[Assessment]) -> Assessment:
    """Equal points are avoided if the fault shows without them, since they would distract from its cause."""
    shrunk = []
    plain_first = sorted(alike, key=lambda run: run.problem.has_equal_points)
    for run in plain_first[:_SHRUNK_AT_MOST]:
        shrunk.append(shrink(solver, run))
        if len(shrunk[-1].problem.y) <= _FEW_POINTS:
            break
    return min(shrunk, key=lambda run: len(run.problem.y))


def _is_bad_luck(example: Assessment, alike: list[Assessment]) -> bool:
    """Random partners can miss the one pair that would help. That takes many points, and leaves the answer near."""
    is_near = all(run.varies and run.accuracy <= _NEAR * run.tol for run in alike)
    return example.fault in ("not optimal", "b") and len(example.problem.y) > _HAND_SIZED and is_near


def _by_kind(runs: list[Assessment]) -> list[KindResult]:
    results = []
    for kind in dict.fromkeys(run.problem.kind for run in runs):
        own = [run for run in runs if run.problem.kind == kind]
        passed = sum(run.fault is None for run in own)
        limited = sum(run.fault in LIMITS_OF_SMO for run in own)
        results.append(KindResult(kind, len(own), passed, limited, max(run.accuracy for run in own)))
    return results
