"""One solver's run on one cvxpy problem."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from optml.comparison.case import Attempt, SolverTrial
from optml.comparison.clock import Clock
from optml.comparison.function_solver import FunctionSolver
from optml.convex.accepting import proving
from optml.convex.evaluation import multipliers_in, values_in, write_answer
from optml.convex.judging_values import ProposedValues
from optml.core.errors import InputError
from optml.solvers import backends

_LEAST_TIME = 1e-3  # seconds; solvers take a limit of 0 for none


def attempt_on(problem: cp.Problem, clock: Clock, trial: SolverTrial, read_answer: Callable[[], Any]) -> Attempt:
    """The time on the clock so far counts as building. `read_answer` is called only if the values are all finite."""
    solver, written = trial.entrant.solver, clock.elapsed()
    options = {"tol": trial.tol} if isinstance(solver, FunctionSolver) else trial.entrant.options
    # A solver that stops at a time limit of its own still hands over the answer that it has.
    seconds = max(trial.time_limit - written, _LEAST_TIME) if backends.backend_of(solver).seconds else None
    report = backends.run(problem, solver, trial.tol, time_limit=seconds, own_options=options)
    building = written + float(problem.compilation_time or 0.0)
    if report.status == cp.SOLVER_ERROR:
        _require_suitable(problem, solver)

    def answer() -> Any:
        values = [
            variable.value if variable.sparse_idx is None else variable.value_sparse for variable in problem.variables()
        ]
        if report.status not in cp.settings.SOLUTION_PRESENT or any(value is None for value in values):
            return None
        return read_answer() if all(np.isfinite(np.sum(value)) for value in values) else None

    return Attempt(report, building, answer)


def _require_suitable(problem: cp.Problem, solver: Any) -> None:
    try:
        problem.get_problem_data(solver)
    except cp.SolverError:
        raise InputError("It does not take this kind of program.") from None


def complete_multipliers(problem: cp.Problem, tol: float) -> None:
    """Where a solver gave only values, put in the multipliers that suit them best."""
    if all(constraint.dual_value is not None for constraint in problem.constraints):
        return
    with proving(problem, tol) as prover:
        x = values_in(prover.lifted)
        assert x is not None
        proposed = ProposedValues(prover, x, multipliers_in(prover.lifted))
        proposed.judged()
        write_answer(prover.lifted, proposed.point, problem.status)
