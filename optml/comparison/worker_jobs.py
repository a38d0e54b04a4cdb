"""The jobs that the worker runs: a problem's proved truth, and one row."""

from functools import cache
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from optml.comparison.case import Attempt, Case, PointsCase, SolverTrial, Truth
from optml.comparison.clock import Clock, Lap
from optml.core import threads
from optml.solvers import backends

_BRIEF = 0.1  # seconds; a first call's one-off costs would show in a run this short, so it is repeated


class TimedRun(NamedTuple):
    """`answer` is what the case judges, or None. `lap` is the whole time, with the building."""

    report: backends.SolverReport
    build_seconds: float
    lap: Lap
    answer: Any


def find_truth(clock: Clock, case: PointsCase) -> Truth:
    _warm_up()
    with threads.using(1):
        return case.prove(clock)


def run_trial(clock: Clock, case: Case, trial: SolverTrial) -> TimedRun:
    def timed() -> tuple[Attempt, Lap]:
        solve = case.attempt(clock, trial)
        with clock.running() as lap:
            return solve(), lap

    _warm_up()
    with threads.using(1), np.errstate(all="ignore"):  # a wild answer must fail, not warn
        runs = [timed()]
        if runs[0][1].seconds < min(_BRIEF, trial.time_limit / 4):
            runs.append(timed())
        attempt, lap = min(runs, key=lambda run: run[1].seconds)
        return TimedRun(attempt.report, min(attempt.build_seconds, lap.seconds), lap, attempt.answer())


@cache
def _warm_up() -> None:
    """Import every solver, and the parts of cvxpy that load on first use."""
    backends.installed_solvers()
    backends.run(cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2) - 1))))
