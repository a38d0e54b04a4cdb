"""`SVMProblem` for a model that is a statement, or that has one in the catalogue."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from optml.certificate import DEFAULT_TOL, Certificate, certify
from optml.certificate.standard_form import Answer
from optml.core import threads
from optml.core.errors import InputError
from optml.core.validation import as_floats
from optml.kernels.grams import FeatureGram
from optml.problems.family import DEFAULTS
from optml.problems.program import Program
from optml.problems.stated import StatedFormulation
from optml.problems.svm import SVM
from optml.problems.svr import EpsilonSVR
from optml.solvers.native.engine import gradient_at
from optml.svm.fitting import Settings, with_enough_digits
from optml.svm.problem import SVMProblem
from optml.svm.stated.on_engine import BoxTask
from optml.svm.stated.routing import fit_statement
from optml.svm.stated.stated_fit import StatedFit, StatedTask
from optml.svm.stated.stated_solution import StatedExactSolution, StatedSolution
from optml.svm.training import TrainingSet

if TYPE_CHECKING:
    from optml.svm.exact_problem import ExactProblem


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
        def fit_on(data: TrainingSet) -> list[StatedFit]:
            return [fit_statement(StatedTask.of(data, self.formulation), settings)]

        data, (fit,) = with_enough_digits(self.data, fit_on)
        if fit.raw_certificate is None or fit.certificate.tol == settings.tol:
            fit.certificate.enforce(fit.limit, keep=not settings.polish)
        return StatedSolution.from_fit(StatedTask.of(data, self.formulation), fit, self.formulation, self.y)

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
        beta = posed.beta_for(given.reshape(-1, len(self.y))[:, self.data.kept].ravel())
        w = form.gram.points.combine(form.rows, beta) if isinstance(form.gram, FeatureGram) else None
        with np.errstate(all="ignore"):  # a wild answer must fail, not warn
            answer = Answer(beta, np.zeros(len(form.sums)), w)
            offsets = form.best_intercepts(form.p - gradient_at(form, answer) - form.ridge * beta)
        return posed.described(certify(form, replace(answer, b=offsets), tol))

    def solve_exact(self) -> StatedExactSolution:  # type: ignore[override]
        from optml.svm.stated.exact_statement import solve_statement_exactly

        with threads.using(None):
            return solve_statement_exactly(self.formulation, self.exact)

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

    def check(self, *parts: Any, **named: Any) -> NoReturn:
        raise InputError("Answers to a statement are not graded. Compare them with solve_exact(), or use certify.")
