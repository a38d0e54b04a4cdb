"""Any of the five classic models, as a case to compare solvers on."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from optml.certificate import certify
from optml.certificate.raw_answers import measure_svm, optimum_from
from optml.certificate.standard_form import Answer
from optml.comparison.case import Attempt, MeasuredAnswer, PointsCase, SolverTrial, Truth
from optml.comparison.clock import Clock
from optml.comparison.cvxpy_attempts import attempt_on, complete_multipliers
from optml.comparison.entrants import LIBSVM, NATIVE
from optml.core.arrays import Ints
from optml.core.errors import NotSeparableError
from optml.core.validation import require_gram_fits
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Points
from optml.kernels.spec import Kernel
from optml.solvers.backends import SolverReport
from optml.svm import programs
from optml.svm.fitting import Fit, Settings, fit, with_enough_digits
from optml.svm.problem import SVMProblem
from optml.svm.training import Task


class SVMCase(PointsCase):
    """Each row gets a copy of the problem with nothing cached, so that none profits from an earlier one."""

    own_solvers = (NATIVE, LIBSVM)

    def __init__(self, problem: SVMProblem) -> None:
        self.title, self.always_feasible = repr(problem), math.isfinite(problem.C)
        self._problem = for_the_worker(problem, np.flatnonzero(problem.sample_weight))  # a weight of 0 upsets LIBSVM
        if problem.kernel.function is not None:
            self.notes = ("The kernel function's matrix was computed once, and is in no row's time.",)

    def prove(self, clock: Clock) -> Truth:
        try:
            with clock.running():
                task, result = _fit_natively(copy.copy(self._problem), Settings())
        except NotSeparableError as refusal:
            return Truth(False, witness=refusal.witness)
        certificate, answer = result.certificate, result.answer
        if not certificate.proved:
            return Truth(True if self.always_feasible or math.isfinite(certificate.primal) else None)
        optimum = optimum_from(certificate, task.form, answer)
        return Truth(True, optimum, certificate.gap, _count_rows(task, answer.beta != 0))

    def attempt(self, clock: Clock, trial: SolverTrial) -> Callable[[], Attempt]:
        problem = copy.copy(self._problem)
        if trial.entrant.solver == NATIVE:
            return partial(_natively, clock, problem, trial)
        if trial.entrant.solver == LIBSVM:
            return _by_libsvm(problem, trial)
        return partial(_through_cvxpy, clock, problem.task(merged=trial.conditioned), trial)


def for_the_worker(problem: SVMProblem, kept: Ints) -> SVMProblem:
    """The problem on these rows. A kernel function may not pickle, so its values stand in for it."""
    kernel = problem.kernel
    X = problem.X[kept][:, kept] if kernel.name == "precomputed" else problem.X[kept]
    if kernel.function is not None:
        require_gram_fits(len(kept), programs.CVXPY_GRAM_LIMIT, "comparing on a kernel function", "Use a sample.")
        X, kernel = kernel.matrix(X, X), Kernel("precomputed")
    sent = copy.copy(problem)
    vars(sent).update(X=X, y=problem.y[kept], sample_weight=problem.sample_weight[kept], kernel=kernel)
    return sent


def _fit_natively(problem: SVMProblem, settings: Settings) -> tuple[Task, Fit]:
    data, (result,) = with_enough_digits(problem.data, lambda data: [fit(data.task(problem.formulation), settings)])
    return data.task(problem.formulation), result


def _natively(clock: Clock, problem: SVMProblem, trial: SolverTrial) -> Attempt:
    problem.task()
    built = clock.elapsed()
    try:
        task, result = _fit_natively(problem, replace(Settings(tol=trial.tol), **trial.entrant.options))
    except NotSeparableError:
        return Attempt(SolverReport(NATIVE, "infeasible"), built)
    status = "optimal" if result.certificate.proved else "user_limit" if result.limit else "optimal_inaccurate"
    return Attempt(replace(result.report, status=status), built, partial(_measure, task, result.answer))


def _by_libsvm(problem: SVMProblem, trial: SolverTrial) -> Callable[[], Attempt]:
    from optml.comparison.libsvm_row import unfitted
    from optml.estimators.stored_model import answer_of

    model, X = unfitted(problem, {"tol": trial.tol} | trial.entrant.options)
    task = problem.task(merged=False)

    def solve() -> Attempt:
        model.fit(X, problem.y, problem.sample_weight)
        status = "user_limit" if model.fit_status_ else "optimal"
        report = SolverReport(LIBSVM, status, iterations=int(np.sum(model.n_iter_)))
        return Attempt(report, 0.0, lambda: _measure(task, answer_of(model, task)))

    return solve


def _through_cvxpy(clock: Clock, task: Task, trial: SolverTrial) -> Attempt:
    built = (programs.build if trial.conditioned else programs.as_written)(task, trial.form)
    attempt = attempt_on(built.program.problem, clock, trial, partial(_measure_program, built, trial))
    objective = attempt.report.objective
    return replace(attempt, report=replace(attempt.report, objective=objective and built.scale * objective))


def _measure_program(built: programs.Built, trial: SolverTrial) -> MeasuredAnswer | None:
    complete_multipliers(built.program.problem, trial.tol)
    if (answer := built.answer()) is None:
        return None
    task, measured = built.task, _measure(built.task, answer)
    if built.factor is None:
        return measured
    gram = FeatureGram(Points(np.ascontiguousarray(built.factor)), np.abs(built.factor).max(axis=0))
    form = replace(task.form, gram=gram, rows=np.arange(len(answer.beta)) % len(task.rows))
    own = replace(answer, w=np.sqrt(built.scale) * built.program.w.value)
    return measured._replace(measurement=replace(measured.measurement, on_factor=certify(form, own).primal))


def _measure(task: Task, answer: Answer) -> MeasuredAnswer:
    measurement, carries_weight = measure_svm(task.form, answer, task.terms.signs)
    measurement = replace(measurement, convex=task.data.space.convex)
    return MeasuredAnswer(measurement, _count_rows(task, carries_weight), _count_rows(task, answer.beta != 0))


def _count_rows(task: Task, chosen: np.ndarray) -> int:
    """How many of the user's rows these variables belong to. A merged row counts once for each of its copies."""
    rows, data = task.rows[task.by_row(chosen).any(axis=0)], task.data
    return len(rows) if len(task.rows) == len(data.kept) else int(np.isin(data.first_copy, rows).sum())
