"""The perceptron's least-slack linear program, as a problem to compare solvers on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from optml.certificate.separating_plane import Plane, margins
from optml.comparison.case import NATIVE, Attempt, Case, Figures, Trial, Truth, carries_weight, compile_seconds
from optml.comparison.clock import Clock
from optml.core.arrays import Floats
from optml.core.validation import as_matrix, as_signs
from optml.perceptron.least_slack import judge, least_slack
from optml.perceptron.units import Units, require_program_fits, unit_choices
from optml.problems import perceptron as programs
from optml.solvers import backends


class PerceptronLP(Case):
    """minimise Σ ξᵢ subject to yᵢ (w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0, for `optml.compare`. The larger label is y = +1."""

    own_solvers = (NATIVE,)
    notes = ("native is optml.least_slack, which rescales the program and then calls HiGHS or Clarabel.",)

    def __init__(self, X: Any, y: Any) -> None:
        self.X = as_matrix(X)
        _, self.y = as_signs(y, self.X.shape[0])
        require_program_fits(self.X)
        self.title = f"PerceptronLP({self.X.shape[0]} × {self.X.shape[1]})"

    def __repr__(self) -> str:
        return self.title

    def truth(self, clock: Clock) -> Truth:
        with clock.running():
            found = least_slack(self.X, self.y)
        n_support = int(np.count_nonzero(found.alpha))
        return Truth(True, found.objective, found.error, n_support) if found.ok else Truth(True)

    def attempt(self, clock: Clock, trial: Trial) -> Callable[[], Attempt]:
        return self._natively if trial.solver == NATIVE else partial(self._through_cvxpy, clock, trial)

    def _natively(self) -> Attempt:
        found = least_slack(self.X, self.y)
        report = backends.SolverReport(NATIVE, "optimal" if found.ok else "optimal_inaccurate", found.objective)
        return Attempt(report, 0.0, partial(self._measure, Plane(found.w, found.b), found.alpha))

    def _through_cvxpy(self, clock: Clock, trial: Trial) -> Attempt:
        width = self.X.shape[1]
        units = next(unit_choices(self.X)) if trial.conditioned else Units(self.X, np.zeros(width), np.ones(width))
        program = (programs.least_slack if trial.form == "primal" else programs.least_slack_dual)(units.X, self.y)
        written = clock.elapsed()
        report = backends.run(program.problem, trial.solver, trial.tol, time_limit=trial.seconds_left(clock))
        multipliers = {name: constraint.dual_value for name, constraint in program.constraints.items()}
        if trial.form == "primal":
            w, b, alpha = program.w.value, program.b.value, multipliers["margin"]
        else:
            w, b, alpha = multipliers["same_mean"], multipliers["balance"], program.alpha.value
        answered = all(part is not None and np.isfinite(part).all() for part in (report.objective, w, b, alpha))
        measure = partial(self._measure, units.raw_plane(w, b), alpha) if answered else None
        return Attempt(report, written + compile_seconds(program.problem), measure)

    def _measure(self, plane: Plane, alpha: Floats) -> Figures:
        """Σαyx is measured against Σ|α| times each feature's spread, as an SVM's certificate measures it."""
        found, clearance = judge(self.X, self.y, plane, alpha), margins(self.X, self.y, plane) - 1
        signed, largest = alpha * self.y, float(np.abs(alpha).max())
        imbalance = max(np.abs(signed @ next(unit_choices(self.X)).X).max(), abs(signed.sum()))
        products = np.abs(alpha) @ np.maximum(clearance, 0.0) + np.abs(1 - alpha) @ found.slack
        residuals = {
            "primal_feasibility": 0.0,  # the slacks are the least that the plane needs
            "dual_feasibility": float(max(0.0, -alpha.min(), alpha.max() - 1)) / (largest or 1.0),
            "stationarity": float(imbalance / (np.abs(alpha).sum() or 1.0)),
            "complementary_slackness": float(products) / max(found.objective, 1.0),
        }
        counts = int(carries_weight(alpha, clearance).sum()), int(np.count_nonzero(alpha))
        return Figures(found.objective, found.dual, abs(found.gap), residuals, 0.0, *counts, largest, 1.0)
