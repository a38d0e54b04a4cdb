"""`SVMProblem` for a model that is a statement, or that has one in the catalogue."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from optml.certificate import DEFAULT_TOL, Certificate, certify
from optml.certificate.standard_form import Answer
from optml.core import threads
from optml.core.arrays import Floats
from optml.core.errors import CertificationError, InputError, SolverError
from optml.core.validation import as_floats
from optml.kernels.grams import FeatureGram
from optml.problems.family import DEFAULTS
from optml.problems.program import Program
from optml.problems.stated import StatedFormulation
from optml.problems.svm import SVM
from optml.problems.svr import EpsilonSVR
from optml.solvers.native.engine import gradient_at
from optml.svm.fitting import Settings, with_enough_digits
from optml.svm.path import CostPath, read_costs
from optml.svm.problem import SVMProblem
from optml.svm.stated.fitting_statements import fit_statement
from optml.svm.stated.on_engine import BoxTask
from optml.svm.stated.stated_exact_solution import StatedExactSolution
from optml.svm.stated.stated_fit import StatedFit, StatedTask
from optml.svm.stated.stated_solution import StatedSolution
from optml.svm.training import TrainingSet

if TYPE_CHECKING:
    from optml.svm.exact_problem import ExactProblem
    from optml.textbook.grading.check_result import Check


class StatedProblem(SVMProblem):
    """What `SVMProblem(...)` gives for such a model. Its methods are documented there."""

    formulation: Any  # a StatedFormulation

    @staticmethod
    def _formulate(model: str, parameters: Mapping[str, Any] | None, intercept: bool, **usual: Any) -> Any:
        if not intercept or usual.pop("loss") != DEFAULTS["loss"]:
            raise InputError(
                "A statement says itself what its loss is, and whether it has a b. Leave those options out."
            )
        return StatedFormulation.of(model, parameters, **usual)

    def primal(self) -> Program:
        return self._program("primal")

    def dual(self) -> Program:
        return self._program("dual")

    def _program(self, form: str) -> Program:
        from optml.svm.stated.as_program import features_of

        task = StatedTask.of(self.data.uncentred(), self.formulation, merged=False)
        return task.formulation.program(form, features_of(task), task.y, task.weights)

    def _solve(self, settings: Settings) -> StatedSolution:
        return self._solve_with(self.formulation, settings)

    def _solve_with(self, formulation: StatedFormulation, settings: Settings) -> StatedSolution:
        def fit_on(data: TrainingSet) -> list[StatedFit]:
            return [fit_statement(StatedTask.of(data, formulation), settings)]

        origin, rows = self._origin_of_ball(), self.data
        if origin is not None:
            rows = TrainingSet(self.X - origin, None, self.sample_weight.copy(), self.kernel, movable=False)
        data, (fit,) = with_enough_digits(rows, fit_on)
        if fit.raw_certificate is None or fit.certificate.tol == settings.tol:
            fit.certificate.enforce(fit.limit, keep=not settings.polish)
        solution = StatedSolution.from_fit(StatedTask.of(data, formulation), fit, formulation, self.y)
        return solution if origin is None else solution.moved_to(origin)

    def _origin_of_ball(self) -> Floats | None:
        """Far from 0, ‖x‖² swamps the distances. So a ball whose centre is free is found round the points' mean."""
        formulation = self.formulation
        is_plain = self.kernel.name == "linear" and isinstance(self.X, np.ndarray) and formulation.target is None
        if is_plain and formulation.has_standard_form and formulation.free_centre:
            return np.average(self.X, axis=0, weights=self.sample_weight)
        return None

    def path(
        self,
        C: Any = None,
        *,
        n_points: int | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> CostPath:
        if "C" not in self.formulation.scalars:
            raise InputError("This statement has no C, and so no path over C. Use solve() at each value.")
        form = "dual" if self.formulation.has_standard_form else "primal"
        settings = Settings(form=form, tol=tol, max_iter=max_iter)
        with threads.using(n_jobs):
            task = StatedTask.of(self.data, self.formulation)
            costs = read_costs(task, C, n_points)
            if C is None and self.formulation.is_ball:  # its multipliers sum to 1, so only these values differ
                costs = np.geomspace(1 / task.weights.sum(), 1 / task.weights.min(), len(costs) + 1)[1:]
            solutions = (self._solve_with(self.formulation.at(C=cost), settings) for cost in costs.tolist())
            return CostPath(costs, tuple(solutions))

    def certify(
        self, alpha: Any, b: Any = None, w: Any = None, slack: Any = None, tol: float = DEFAULT_TOL, **named: Any
    ) -> Certificate:
        box = self.formulation.box
        if box is None or box.has_inequality or any(part is not None for part in (b, w, slack, *named.values())):
            raise InputError(
                "For a statement, this judges alpha alone, and only where the dual is a box with equal sums. "
                "Otherwise set the values in primal() or dual(), and use optml.certify."
            )
        posed = BoxTask.of(StatedTask.of(self.data, self.formulation, merged=False))
        given, form = as_floats(alpha, "alpha", 1), posed.form
        if given.shape != (size := len(box.multipliers) * len(self.y),):
            raise InputError(f"alpha must hold {size} numbers, but its shape is {given.shape}.")
        beta = posed.box.beta_for(given.reshape(-1, len(self.y))[:, self.data.kept].ravel())
        w = form.gram.points.combine(form.rows, beta) if isinstance(form.gram, FeatureGram) else None
        with np.errstate(all="ignore"):  # a wild answer must fail, not warn
            answer = Answer(beta, np.zeros(len(form.sums)), w)
            offsets = form.best_intercepts(form.p - gradient_at(form, answer) - form.ridge * beta)
        return posed.described(certify(form, replace(answer, b=offsets), tol))

    def solve_exact(self) -> StatedExactSolution:  # type: ignore[override]
        from optml.svm.stated.exact_statement import solve_statement_exactly

        def guess() -> Floats | None:
            try:
                with warnings.catch_warnings(action="ignore"):
                    return self.solve(solver="native").alpha
            except (CertificationError, SolverError):
                return None

        self.formulation.require_kernel(self.kernel.name)
        with threads.using(None):
            return solve_statement_exactly(self.formulation, self.exact, guess)

    @cached_property
    def exact(self) -> "ExactProblem":
        """The data and the kernel in Fractions. The model in it is only a holder for them."""
        from optml.svm.exact_problem import ExactProblem

        movable = self.formulation.movable
        holder = (
            EpsilonSVR(1, 0, intercept=movable) if self.formulation.target == "values" else SVM(1, intercept=movable)
        )
        return ExactProblem.read(self._typed | {"C": 1, "epsilon": 0}, self.y, self.kernel, holder)

    def task(self, merged: bool = True) -> NoReturn:
        raise InputError("This is for the five classic models only. For a statement, use solve() at each value.")

    def check(
        self, w: Any = None, b: Any = None, alpha: Any = None, decimals: int | None = None, **named: Any
    ) -> "Check":
        from optml.textbook.grading.statement_grader import check_statement

        if named.pop("mean_loss", False):
            raise InputError("A statement is graded as it is written. Leave out mean_loss.")
        with threads.using(None):
            return check_statement(self, {"w": w, "b": b, "alpha": alpha, **named}, decimals)
