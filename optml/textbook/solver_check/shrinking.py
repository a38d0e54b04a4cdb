"""Makes a problem on which a solver fails as small and as round as it can."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from optml.perceptron.separability import separability
from optml.textbook.solver_check.assessment import Assessment, assess
from optml.textbook.solver_check.student_solver import StudentSolver
from optml.textbook.solver_check.trial_problems import TrialProblem

_MAX_TRIES = 300
_MAX_PAIRS_DROPPED = 30  # in each round


def shrink(solver: StudentSolver, failure: Assessment) -> Assessment:
    """Take the first simpler problem that shows the same fault, until none does."""
    if failure.fault == "no end":  # each try would take the whole time limit, and the smallest problems come first
        return failure
    simpler = _simpler(failure.problem)
    for _ in range(_MAX_TRIES):
        problem = next(simpler, None)
        if problem is None:
            break
        if _is_solvable(problem):
            run = assess(solver, problem, failure.tol)
            if run.fault == "no end":
                break
            if run.fault == failure.fault:
                failure, simpler = run, _simpler(run.problem)
    return failure


def _simpler(problem: TrialProblem) -> Iterator[TrialProblem]:
    X, rows = problem.X, np.arange(len(problem.y))
    if problem.kernel != "linear":
        yield replace(problem, kernel="linear")
    yield from (problem.on_rows(half) for half in np.array_split(rows, 2))
    yield from (problem.on_rows(np.delete(rows, row)) for row in rows)
    pairs = list(combinations(rows, 2))[:_MAX_PAIRS_DROPPED]
    yield from (problem.on_rows(np.delete(rows, pair)) for pair in pairs)
    if X.shape[1] > 2:  # fewer would no longer look like the textbook's points
        yield from (replace(problem, X=np.delete(X, column, axis=1)) for column in range(X.shape[1]))
    for smaller in (X - X.min(axis=0), np.trunc(X / 2) + 0.0):
        if np.abs(smaller).sum() < np.abs(X).sum() and _distinct(smaller) == _distinct(X):
            yield replace(problem, X=smaller)
    if problem.C not in (None, 1):
        yield replace(problem, C=1.0)


def _distinct(X: np.ndarray) -> int:
    return len(np.unique(X, axis=0))


def _is_solvable(problem: TrialProblem) -> bool:
    if len(set(problem.y)) < 2:
        return False
    return problem.C is not None or separability(problem.gram, problem.y).separable
