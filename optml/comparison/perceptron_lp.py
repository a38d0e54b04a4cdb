"""The perceptron's least-slack linear program, as a problem to compare solvers on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate.raw_answers import measure_least_slack
from optml.certificate.separating_plane import Plane, margins
from optml.comparison.case import Attempt, MeasuredAnswer, PointsCase, SolverTrial, Truth
from optml.comparison.clock import Clock
from optml.comparison.cvxpy_attempts import attempt_on, complete_multipliers
from optml.comparison.entrants import NATIVE
from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.core.validation import as_matrix, as_signs, one_of
from optml.perceptron.least_slack import least_slack
from optml.perceptron.units import Units, require_program_fits, unit_choices
from optml.problems import perceptron as programs
from optml.problems.program import Program
from optml.solvers.backends import SolverReport

_PROGRAMS = {"primal": programs.least_slack, "dual": programs.least_slack_dual}


class PerceptronLP(PointsCase):
    """minimise Σ ξᵢ subject to yᵢ (w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0, as a problem for `optml.compare`.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The points, one a row.
    y : array of shape (n,)
        Two labels, of which the larger is +1.

    Attributes
    ----------
    X, y : ndarray
        The data as floats. Labels are ±1.

    Examples
    --------
    >>> import optml
    >>> optml.PerceptronLP([[0], [1], [2]], [1, -1, 1])
    PerceptronLP(3 × 1)
    """

    own_solvers = (NATIVE,)
    notes = ("native is optml.least_slack, which rescales the program and then calls HiGHS or Clarabel.",)

    def __init__(self, X: Matrix, y: ArrayLike) -> None:
        self.X = as_matrix(X)
        _, self.y = as_signs(y, self.X.shape[0])
        require_program_fits(self.X)
        self.title = f"PerceptronLP({self.X.shape[0]} × {self.X.shape[1]})"

    def __repr__(self) -> str:
        return self.title

    def program(self, form: str = "primal") -> Program:
        """The LP in cvxpy.

        Parameters
        ----------
        form : {"primal", "dual"}

        Returns
        -------
        Program
        """
        return _PROGRAMS[one_of(form, "form", _PROGRAMS)](self.X, self.y)

    def prove(self, clock: Clock) -> Truth:
        """For `compare`: the certified optimum."""
        with clock.running():
            found = least_slack(self.X, self.y)
        n_support = int(np.count_nonzero(found.alpha))
        return Truth(True, found.objective, found.error, n_support) if found.ok else Truth(True)

    def attempt(self, clock: Clock, trial: SolverTrial) -> Callable[[], Attempt]:
        """For `compare`: one solver's run."""
        if not trial.entrant.takes_data:
            return partial(self._through_cvxpy, clock, trial)
        if trial.entrant.options:
            raise InputError("For the perceptron it has no options.")
        return self._natively

    def _natively(self) -> Attempt:
        found = least_slack(self.X, self.y)
        report = SolverReport(NATIVE, "optimal" if found.ok else "optimal_inaccurate", found.objective)
        return Attempt(report, 0.0, partial(self._measure, Plane(found.w, found.b), found.alpha))

    def _through_cvxpy(self, clock: Clock, trial: SolverTrial) -> Attempt:
        width = self.X.shape[1]
        units = next(unit_choices(self.X)) if trial.conditioned else Units(self.X, np.zeros(width), np.ones(width))
        program = _PROGRAMS[trial.form](units.X, self.y)
        return attempt_on(program.problem, clock, trial, partial(self._measure_program, program, units, trial))

    def _measure_program(self, program: Program, units: Units, trial: SolverTrial) -> MeasuredAnswer | None:
        complete_multipliers(program.problem, trial.tol)
        multipliers = {name: constraint.dual_value for name, constraint in program.constraints.items()}
        if trial.form == "primal":
            w, b, alpha = program.w.value, program.b.value, multipliers["margin"]
        else:
            w, b, alpha = multipliers["same_mean"], multipliers["balance"], program.alpha.value
        is_finite = all(np.isfinite(part).all() for part in (w, b, alpha))
        return self._measure(units.raw_plane(w, b), alpha) if is_finite else None

    def _measure(self, plane: Plane, alpha: Floats) -> MeasuredAnswer:
        scaled = next(unit_choices(self.X)).X
        measurement, carries_weight = measure_least_slack(scaled, self.y, margins(self.X, self.y, plane), alpha)
        return MeasuredAnswer(measurement, int(carries_weight.sum()), int(np.count_nonzero(alpha)))
