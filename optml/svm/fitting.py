"""Solves one task with the solver that was asked for, and has the answer certified."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from optml.certificate import DEFAULT_TOL, Certificate, certify
from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.verdict import CREDITED
from optml.core.errors import InputError, NuError, PrecisionError, SolverError
from optml.core.validation import one_of, positive, whole
from optml.kernels.grams import FeatureGram
from optml.kernels.spaces import Expansion
from optml.solvers.backends import SolverReport, is_solver_object, solver_name
from optml.solvers.native import engine
from optml.solvers.native.run import Diverged, Run
from optml.svm import inseparable, programs, smallest_nu
from optml.svm.causes import why_uncertified
from optml.svm.training import Task, TrainingSet

Fits = TypeVar("Fits")

_POLISHED = 1e-11  # so that every digit that a solution prints is right
_ASKED = 0.01  # of tol; a solver's own measure of its error is looser than the certificate's
_SAMPLED, _ALIKE = 32, 3e-9  # rows whose kernel values are compared, and a spread that counts as none
_USABLE_GAP = 0.1  # an answer further off than this is no better a start than none


@dataclass
class Settings:
    """`solver` is "native", a cvxpy solver's name, or a cvxpy solver object. `options` are in that solver's words."""

    solver: Any = "native"
    form: str = "dual"
    tol: float = DEFAULT_TOL
    max_iter: int | None = None
    time_limit: float | None = None
    shrinking: bool = True
    progress: Callable[[int, float], None] | None = None
    polish: bool = True
    options: Mapping[str, Any] | None = None
    by_passes: bool = False  # as in `Run`

    def __post_init__(self) -> None:
        if isinstance(self.solver, str) and self.solver.lower() == "native":
            self.solver = "native"
        elif not is_solver_object(self.solver):
            self.solver = solver_name(self.solver)
        self.form, self.tol = one_of(self.form, "form", ("primal", "dual")), positive(self.tol, "tol")
        if self.max_iter is not None:
            self.max_iter = whole(self.max_iter, "max_iter", 1)
        if self.time_limit is not None and self.solver == "native":
            raise InputError("The native solver has no time limit. Use max_iter, or a cvxpy solver such as CLARABEL.")
        if self.options and self.solver == "native":
            raise InputError("options are passed to a cvxpy solver. The native one takes only tol and max_iter.")


@dataclass(frozen=True)
class Fit:
    """`report` is what the solver that was asked said, and `raw_certificate` judges a cvxpy solver's own answer.

    `solved_by` names the solver that found `answer`. `limit` names a limit that stopped it.
    """

    answer: Answer
    expansion: Expansion
    certificate: Certificate
    report: SolverReport
    raw_certificate: Certificate | None
    limit: str | None
    solved_by: str = "native"


def with_enough_digits(
    data: TrainingSet, fit_tasks: Callable[[TrainingSet], Fits], in_doubt: Callable[[Any], Iterable[Fit]] = iter
) -> tuple[TrainingSet, Fits]:
    """Fit, and if the kernel's values prove too coarse, fit again with more digits.

    `in_doubt` picks the fits that could have failed.
    """
    try:
        fits = fit_tasks(data)
    except PrecisionError:
        if (finer := data.finer()) is None:
            raise
        return finer, fit_tasks(finer)
    if all(result.certificate.ok or result.limit for result in in_doubt(fits)) or (finer := data.finer()) is None:
        return data, fits
    attempts = [(data, fits), (finer, fit_tasks(finer))]
    return min(attempts, key=lambda attempt: max((each.certificate.error for each in in_doubt(attempt[1])), default=0))


def fit(task: Task, settings: Settings, start: Answer | None = None) -> Fit:
    """The caller must enforce the certificate."""
    form, began = task.form, time.perf_counter()
    if form.may_diverge and (ray := inseparable.conflict(task)) is not None:
        raise inseparable.refusal(task, ray)
    run = Run(settings.tol, None, settings.shrinking, settings.progress, needs_margin=task.formulation.needs_margin)
    if settings.solver != "native":
        return _fit_through_cvxpy(task, settings, run)
    run.max_steps, run.by_passes = settings.max_iter, settings.by_passes
    answer, certificate = _solve_natively(task, run, start)
    status, seconds = "user_limit" if run.exhausted else "finished", time.perf_counter() - began
    report = SolverReport("native", status, certificate.dual, run.steps, seconds)
    return _assemble(task, answer, certificate, report, limit=f"max_iter={run.max_steps}" if run.exhausted else None)


def _solve_natively(task: Task, run: Run, start: Answer | None) -> engine.Result:
    try:
        result = solve_form(task.form, run, start)
    except Diverged as divergence:
        raise inseparable.refusal(task, divergence.ray) from None
    if task.formulation.needs_margin and not (run.exhausted or smallest_nu.has_margin(result.certificate)):
        raise smallest_nu.refusal(task)
    return result


def solve_form(form: StandardForm, run: Run, start: Answer | None) -> engine.Result:
    """The engine's answer. Where float64 cannot finish a linear problem, exact arithmetic does."""
    result = engine.solve(form, run, start)
    lacks_margin = run.needs_margin and not smallest_nu.has_margin(result.certificate)
    if (
        result.answer.w is None
        or result.certificate.error <= max(run.tol, DEFAULT_TOL)
        or run.exhausted
        or lacks_margin
    ):
        return result
    from optml.solvers.exact_margin import finish_exactly

    if (answer := finish_exactly(form, result.answer)) is None:
        return result
    finished = engine.Result(answer, certify(form, answer, run.tol))
    return min(finished, result, key=lambda candidate: candidate.certificate.error)


def warm_start(task: Task, earlier: Answer) -> Answer | None:
    """An earlier answer, if its shape fits. Multipliers that shared one size were at their bound, and follow it."""
    form, beta = task.form, earlier.beta
    width = form.gram.points.width if isinstance(form.gram, FeatureGram) else None
    if (len(beta), len(earlier.b), None if earlier.w is None else len(earlier.w)) != (
        len(form.p),
        len(form.sums),
        width,
    ):
        return None
    shares = np.abs(beta) / (form.hi - form.lo)
    were_capped = shares.max() > 0 and np.count_nonzero(shares == shares.max()) > 1
    return replace(earlier, beta=beta / shares.max()) if were_capped else earlier


def _fit_through_cvxpy(task: Task, settings: Settings, run: Run) -> Fit:
    """Interior and first-order answers have no exact zeros, so their active set is identified and then solved."""
    limits = {"max_iter": settings.max_iter, "time_limit": settings.time_limit}
    built = programs.build(task, settings.form)
    raw, report = programs.propose(
        built, settings.solver, _ASKED * settings.tol, settings.max_iter, settings.time_limit, settings.options
    )
    limit = None
    if report.status not in ("optimal", "infeasible", "unbounded"):
        limit = " or ".join(f"{name}={value}" for name, value in limits.items() if value is not None) or None
    if raw is None and limit:
        raise SolverError(f"{report.solver} stopped at {limit} with no answer. Raise that limit or leave it out.")
    if raw is None and not settings.polish:
        raise SolverError(f'{report.solver} said "{report.status}" and left no answer. Leave polish=False out.')
    judged = None if raw is None else certify(task.form, raw, settings.tol)
    if raw and judged and (not settings.polish or (limit and not judged.ok)):
        return _assemble(task, raw, judged, report, judged, limit, solved_by=report.solver)

    start = _on_active_set(task.form, raw, judged.unit) if raw and judged and judged.gap < _USABLE_GAP else None
    run.tol = min(run.tol, _POLISHED)
    answer, certificate = _solve_natively(task, run, start)
    certificate = replace(certificate, tol=settings.tol)
    if certificate.ok and not _agree(report.objective, certificate.primal):
        programs.require_same_optimum(built, certificate)
    if judged is not None and judged.error <= CREDITED:
        return _assemble(task, answer, certificate, report, judged, solved_by=report.solver)

    from optml.core.alerts import CertificateWarning

    how = "no answer" if judged is None else f"an error of {judged.error:.1e}"
    alert = CertificateWarning(
        f'{report.solver} said "{report.status}" with {how}; this answer is from the native engine.'
    )
    return _assemble(task, answer, certificate.alerting(alert), report, judged)


def _agree(objective: float | None, optimum: float) -> bool:
    return objective is not None and abs(objective - optimum) <= programs.SAME_OPTIMUM * abs(optimum)


def _on_active_set(form: StandardForm, raw: Answer, unit: float) -> Answer:
    """One projected step: a multiplier goes to its bound if it is nearer to it than its residual is to 0."""
    pushed = raw.beta + np.abs(raw.beta).max() * (engine.gradient_at(form, raw) - form.per_variable(raw.b)) / unit
    inside = np.where(form.free(pushed), raw.beta, pushed)
    return replace(raw, beta=form.feasible(inside))


def _assemble(
    task: Task,
    answer: Answer,
    certificate: Certificate,
    report: SolverReport,
    raw_certificate: Certificate | None = None,
    limit: str | None = None,
    solved_by: str = "native",
) -> Fit:
    if certificate.constant and certificate.error <= CREDITED:
        certificate = certificate.alerting(_constant_model(task, answer))
    elif task.formulation.target is None and _points_look_alike(task):
        from optml.core.alerts import ConstantModelWarning

        certificate = certificate.alerting(
            ConstantModelWarning(
                "The model is constant to float64 precision, because this kernel gives nearly one value for all pairs "
                "of points. Raise gamma, or scale the features and move them nearer to the origin."
            )
        )
    if not (certificate.ok or limit):
        certificate = replace(certificate, advice=why_uncertified(task, answer, certificate))
    raw_certificate = raw_certificate and task.described(raw_certificate)
    return Fit(answer, task.expansion(answer), task.described(certificate), report, raw_certificate, limit, solved_by)


def _points_look_alike(task: Task) -> bool:
    """A one-class f then varies by less than the certificate's tolerance, which is relative to f's size."""
    sample = task.rows[:: 1 + len(task.rows) // _SAMPLED]
    K = task.data.space.gram.block(sample, sample)
    return len(sample) > 1 and bool(np.ptp(K) <= _ALIKE * K.max())


def _constant_model(task: Task, answer: Answer) -> Warning:
    """A linear one-class fit is refused, since ordinary centred data lead to it, and nothing of the model is left."""
    from optml.core.alerts import ConstantModelWarning

    message = (
        f"The model is constant, because the optimum has w = 0. {task.formulation.if_constant(bool(answer.beta.any()))}"
    )
    if task.formulation.target is None and task.data.kernel.name == "linear":
        raise NuError(message)
    return ConstantModelWarning(message)
