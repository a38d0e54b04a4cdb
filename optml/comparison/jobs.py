"""The jobs that the worker runs: the problem's proved truth, and one row."""

from functools import cache

import cvxpy as cp
import numpy as np

from optml.comparison.case import Attempt, Case, Figures, Trial, Truth
from optml.comparison.clock import Clock, Lap
from optml.core import threads
from optml.solvers import backends

_BRIEF = 0.1  # seconds; a first call's one-off costs would show in a run this short, so it is repeated


def find_truth(clock: Clock, case: Case) -> Truth:
    _warm_up()
    with threads.using(1):
        return case.truth(clock)


def run_trial(clock: Clock, case: Case, trial: Trial) -> tuple[backends.SolverReport, float, Lap, Figures | None]:
    """What the solver said, the seconds of building, the whole time, and the answer's Figures or None."""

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
        figures = attempt.measure() if attempt.measure else None
        return attempt.report, min(attempt.build_seconds, lap.seconds), lap, figures


@cache
def _warm_up() -> None:
    """Import every solver, and the parts of cvxpy that load on first use."""
    backends.installed_solvers()
    backends.run(cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2) - 1))))
