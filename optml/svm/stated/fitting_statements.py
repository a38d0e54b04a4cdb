"""Chooses how a statement is solved, and credits the solver that did it."""

from dataclasses import replace

from optml.core.errors import FormulationError, OptmlError, PrecisionError, UnboundedError
from optml.problems.svm import SVM
from optml.solvers.native.run import Diverged
from optml.svm import inseparable
from optml.svm.fitting import Settings
from optml.svm.stated.on_engine import fit_on_engine
from optml.svm.stated.stated_fit import StatedFit, StatedTask

_WITNESSED_ROWS = 500  # with more, finding a ray would take far longer than the refusal


def fit_statement(task: StatedTask, settings: Settings) -> StatedFit:
    """The caller must enforce the certificate."""
    exact_zeros = settings.polish or settings.solver == "native"
    on_engine = _on_engine(task, settings) if task.formulation.has_standard_form and exact_zeros else None
    if on_engine is not None and settings.solver == "native":
        return on_engine
    from optml.svm.stated import as_program  # it loads cvxpy

    plain = replace(task, data=task.data.uncentred())
    if on_engine is None and settings.form == "primal":
        return _placed(as_program.fit_as_program(plain, settings), task, plain)

    # The solver gets the form that was asked for. The model comes from the engine or the primal, and must agree.
    program = task.formulation.program(settings.form, as_program.features_of(plain), task.y, task.weights)
    solved = as_program.solve_program(program, settings)
    fit = on_engine or _placed(as_program.fit_as_program(plain, settings), task, plain)
    (low, high), certificate = solved.certificate.bounds, fit.certificate
    allowed = (solved.certificate.tol + certificate.gap) * max(solved.certificate.scale, abs(fit.objective))
    if certificate.ok and not low - allowed <= fit.objective <= high + allowed:
        raise FormulationError(
            f"The {settings.form} program and the certified model disagree: the program's optimum is proved to lie in "
            f"[{low:.9g}, {high:.9g}], but the model's is {fit.objective:.9g}. Strong duality may fail here."
        )
    assert solved.report is not None
    raw = None if solved.raw_certificate is None else as_program.as_certificate(solved.raw_certificate, task)
    solved_by = solved.solved_by if solved.solved_by == solved.report.solver or on_engine is None else "native"
    return replace(fit, report=solved.report, raw_certificate=raw, solved_by=solved_by)


def _placed(fit: StatedFit, task: StatedTask, plain: StatedTask) -> StatedFit:
    """A fit on uncentred data, for the task's own space."""
    if plain.data is task.data:
        return fit
    spaces = plain.data.space, task.data.space
    wanted, found = (float(space.model([fit.expansion]).intercepts[0]) for space in spaces)
    return replace(fit, expansion=fit.expansion._replace(offset=fit.expansion.offset + wanted - found))


def _ray(task: StatedTask) -> object:
    """The general certificate's witness that the primal is unbounded, where the problem is small."""
    from optml.svm.stated import as_program

    try:
        if len(task.rows) <= _WITNESSED_ROWS:
            as_program.fit_as_program(replace(task, data=task.data.uncentred()), Settings())
    except OptmlError as error:
        return error.witness if isinstance(error, UnboundedError) else None
    return None


def _on_engine(task: StatedTask, settings: Settings) -> StatedFit | None:
    try:
        fit = fit_on_engine(task, settings if settings.solver == "native" else Settings(tol=settings.tol))
    except UnboundedError as error:
        error.witness = _ray(task)
        raise
    except Diverged as divergence:  # a hard margin, and the classes meet
        if task.formulation.target != "classes" or len(divergence.ray) != len(task.rows):
            return None
        hard = task.data.task_on(SVM(float("inf"), intercept=task.formulation.movable), task.rows, task.y, task.weights)
        if isinstance(refusal := inseparable.refusal(hard, divergence.ray), PrecisionError):
            return None
        raise refusal from None
    if fit is not None and fit.certificate.constant and fit.certificate.ok and not fit.square:
        from optml.core.alerts import ConstantModelWarning

        names = " or ".join([*task.formulation.parameters, "the kernel"])
        alert = ConstantModelWarning(f"The model is constant, because the optimum has w = 0. Change {names}.")
        return replace(fit, certificate=fit.certificate.alerting(alert))
    return fit
