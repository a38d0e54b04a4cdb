"""Any problem of the SVM family, as a case to compare solvers on."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from optml.certificate import certify
from optml.certificate.standard_form import Answer
from optml.comparison.case import (
    LIBSVM,
    NATIVE,
    Attempt,
    Case,
    Figures,
    Trial,
    Truth,
    carries_weight,
    compile_seconds,
)
from optml.comparison.clock import Clock
from optml.core.arrays import EPS
from optml.core.errors import NotSeparableError
from optml.core.validation import require_gram_fits
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Points
from optml.solvers.backends import SolverReport
from optml.solvers.native.engine import gradient_at
from optml.svm import programs
from optml.svm.fitting import Fit, Settings, fit, with_enough_digits
from optml.svm.problem import SVMProblem
from optml.svm.training import Task


class SVMCase(Case):
    """Holds the problem's arguments, not the problem, so that no row profits from what an earlier one cached."""

    own_solvers = (NATIVE, LIBSVM)

    def __init__(self, problem: SVMProblem) -> None:
        kernel, kept = problem.kernel, np.flatnonzero(problem.sample_weight)
        X = problem.X[kept][:, kept] if kernel.name == "precomputed" else problem.X[kept]
        gamma = kernel.gamma if kernel.scales is None else np.square(kernel.scales)
        self.title = repr(problem)
        self.always_feasible = math.isfinite(problem.C)
        self.arguments = {"X": X, "y": problem.y[kept], "sample_weight": problem.sample_weight[kept]}
        self.arguments |= {"kernel": kernel.name, "gamma": gamma, "degree": kernel.degree, "coef0": kernel.coef0}
        self.arguments |= {"model": problem.model, "indefinite": problem.indefinite, **problem.formulation.parameters}
        if kernel.function is not None:  # not every function can be sent to another process; its values can
            require_gram_fits(len(kept), programs.CVXPY_GRAM_LIMIT, "comparing on a kernel function", "Use a sample.")
            self.arguments |= {"X": kernel.matrix(X, X), "kernel": "precomputed"}
            self.notes = ("The kernel function's matrix was computed once, and is in no row's time.",)

    def truth(self, clock: Clock) -> Truth:
        problem = SVMProblem(**self.arguments)
        try:
            with clock.running():
                task, result = _fit_natively(problem, Settings())
        except NotSeparableError as refusal:
            return Truth(False, witness=refusal.witness)
        certificate, beta = result.certificate, result.answer.beta
        if not certificate.ok:
            return Truth(True if self.always_feasible or math.isfinite(certificate.primal) else None)
        rounding = max(1e3 * abs(certificate.primal - certificate.dual), EPS * np.abs(beta).sum() * task.form.unit)
        optimum = 0.0 if abs(certificate.dual) <= rounding else certificate.primal
        return Truth(True, optimum, certificate.gap, _count_rows(task, beta != 0))

    def attempt(self, clock: Clock, trial: Trial) -> Callable[[], Attempt]:
        problem = SVMProblem(**self.arguments)
        if trial.solver == NATIVE:
            return partial(_natively, clock, problem, trial)
        if trial.solver == LIBSVM:
            return _by_libsvm(problem, trial)
        return partial(_through_cvxpy, clock, problem.task(merged=trial.conditioned), trial)


def _fit_natively(problem: SVMProblem, settings: Settings) -> tuple[Task, Fit]:
    data, (result,) = with_enough_digits(problem.data, lambda data: [fit(data.task(problem.formulation), settings)])
    return data.task(problem.formulation), result


def _natively(clock: Clock, problem: SVMProblem, trial: Trial) -> Attempt:
    problem.task()
    built = clock.elapsed()
    try:
        task, result = _fit_natively(problem, Settings(tol=trial.tol))
    except NotSeparableError:
        return Attempt(SolverReport(NATIVE, "infeasible"), built, None)
    report = replace(result.report, status="optimal" if result.certificate.ok else "optimal_inaccurate")
    return Attempt(report, built, partial(measure, task, result.answer))


def _by_libsvm(problem: SVMProblem, trial: Trial) -> Callable[[], Attempt]:
    from optml.comparison.libsvm import unfitted
    from optml.estimators.stored_model import answer_of

    (model, X), task = unfitted(problem, trial.tol), problem.task(merged=False)

    def solve() -> Attempt:
        model.fit(X, problem.y, problem.sample_weight)
        status = "user_limit" if model.fit_status_ else "optimal"
        report = SolverReport(LIBSVM, status, iterations=int(np.sum(model.n_iter_)))
        return Attempt(report, 0.0, lambda: measure(task, answer_of(model, task)))

    return solve


def _through_cvxpy(clock: Clock, task: Task, trial: Trial) -> Attempt:
    built = (programs.build if trial.conditioned else programs.as_written)(task, trial.form)
    written = clock.elapsed()
    answer, report = programs.propose(built, trial.solver, trial.tol, time_limit=trial.seconds_left(clock))
    seconds = written + compile_seconds(built.program.problem)
    return Attempt(report, seconds, None if answer is None else partial(_measure_program, built, answer))


def _measure_program(built: programs.Built, answer: Answer) -> Figures:
    task, figures = built.task, measure(built.task, answer)
    if built.factor is None:
        return figures
    gram = FeatureGram(Points(np.ascontiguousarray(built.factor)), np.abs(built.factor).max(axis=0))
    form = replace(task.form, gram=gram, rows=np.arange(len(answer.beta)) % len(task.rows))
    own = replace(answer, w=np.sqrt(built.scale) * built.program.w.value)
    return replace(figures, on_factor=certify(form, own).primal)


def measure(task: Task, answer: Answer) -> Figures:
    """The certificate's figures for an untouched answer, and its support vectors."""
    form, signs = task.form, task.terms.signs
    certificate, alpha = certify(form, answer), signs * answer.beta
    clearance = signs * (answer.b[form.groups] - gradient_at(form, answer)) / certificate.unit
    counts = _count_rows(task, carries_weight(alpha, clearance)), _count_rows(task, alpha != 0)
    cap = float((form.hi - form.lo).max())
    sizes = float(np.abs(alpha).max()) / cap, form.unit * max(cap, float(np.abs(form.sums).sum()))
    residuals = dict(certificate.residuals)
    if isinstance(gram := form.gram, FeatureGram):
        # Solvers measure w = Σβx as a whole. Feature by feature, any noise on a constant one would fail it.
        alike = FeatureGram(gram.points, np.full_like(gram.magnitudes, gram.magnitudes.max() or 1.0))
        residuals["stationarity"] = certify(replace(form, gram=alike), answer).residuals["stationarity"]
    figures = certificate.primal, certificate.dual, certificate.gap, residuals, certificate.rounding
    return Figures(*figures, *counts, *sizes)


def _count_rows(task: Task, chosen: np.ndarray) -> int:
    """How many of the user's rows these variables belong to. A merged row counts once for each of its copies."""
    rows, data = task.rows[task.by_row(chosen).any(axis=0)], task.data
    return len(rows) if len(task.rows) == len(data.kept) else int(np.isin(data.first_copy, rows).sum())
