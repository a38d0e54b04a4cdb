"""A model that is a statement, as a case to compare solvers on."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optml.certificate import Certificate
from optml.certificate.conic.conic_form import Point
from optml.certificate.raw_answers import Measurement
from optml.comparison.case import Attempt, JudgedAnswer, SolverTrial, Truth
from optml.comparison.clock import Clock
from optml.comparison.entrants import NATIVE
from optml.comparison.program_case import ProgramCase
from optml.comparison.svm_case import for_the_worker
from optml.core.errors import InputError
from optml.svm.problem import SVMProblem


class StatedCase(ProgramCase):
    """Its primal and its dual are general programs. If the dual has the standard form, the native engine takes part."""

    def __init__(self, problem: SVMProblem, forms: Sequence[str]) -> None:
        own_dual = {"dual": problem.dual().problem} if "dual" in forms else {}
        super().__init__(repr(problem), {"primal": problem.primal().problem, **own_dual})
        self.notes = ("The programs were written once, with any Gram matrix, and that is in no cvxpy solver's time.",)
        if problem.formulation.has_standard_form:
            self.own_solvers = (NATIVE,)
            self._problem = for_the_worker(problem, np.arange(len(problem.y)))

    def attempt(self, clock: Clock, trial: SolverTrial) -> Callable[[], Attempt]:
        if not trial.entrant.takes_data:
            return super().attempt(clock, trial)
        if "shrinking" in trial.entrant.options:
            raise InputError("For a statement it takes only tol and max_iter.")
        return partial(_natively, copy.copy(self._problem), trial)

    def judge(self, answer: Point | Measurement, trial: SolverTrial, truth: Truth) -> JudgedAnswer:
        if isinstance(answer, Measurement):
            return JudgedAnswer(answer.judged(trial.accuracy, trial.form, optimum=None))
        return super().judge(answer, trial, truth)


def _natively(problem: SVMProblem, trial: SolverTrial) -> Attempt:
    options: dict[str, Any] = {"tol": trial.tol} | trial.entrant.options
    solution = problem.solve(solver=NATIVE, n_jobs=1, **options)
    certificate: Certificate = solution.certificate
    status = "optimal" if certificate.proved else "optimal_inaccurate"
    report = replace(solution.report, status=status, objective=solution.objective)
    return Attempt(report, 0.0, partial(Measurement.of, certificate))
