"""Runs every solver on every form of one problem, and ranks the answers that pass the check."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from optml.comparison import jobs
from optml.comparison.case import LIBSVM, NATIVE, OWN_FORM, Case, Trial, Truth
from optml.comparison.results import Comparison, Row
from optml.comparison.svm_case import SVMCase
from optml.comparison.verdicts import HEADROOM, NO_CLAIM, verdict
from optml.comparison.worker import Lost, Worker
from optml.core.display import show
from optml.core.errors import InputError, OptmlError
from optml.core.progress import progress
from optml.core.validation import one_of, positive
from optml.solvers.backends import BACKENDS, backend_of, installed_solvers, is_solver_object, solver_name
from optml.svm.problem import SVMProblem

FORMS = ("primal", "dual")
_HANDOVER = 0.5  # seconds past the limit in which a solver that stops by itself can return its answer

Call = Callable[..., Any]


def compare(
    problem: Any,
    solvers: Any = None,
    forms: Any = FORMS,
    *,
    accuracy: Any = 1e-6,
    time_limit: float = 10.0,
    memory_limit: float | None = None,
    conditioned: bool = False,
    verbose: bool | None = None,
    worker: Worker | None = None,
) -> Comparison:
    """Solve an SVMProblem or a PerceptronLP with each solver in each form, and judge every raw answer.

    `solvers` holds names or cvxpy solver objects; by default "native", "LIBSVM" and the installed open solvers.
    `accuracy` is one number or several. Each row gets `time_limit` seconds, and `memory_limit` GB or half of what is
    free. `conditioned` gives the solvers optml's centred and rescaled program. `verbose` shows progress on stderr, by
    default only in a terminal. A `worker` that several calls share saves each its start-up.
    """
    accuracies = [_accuracy(value) for value in _listed(accuracy, "accuracy")]
    forms = [one_of(form, "form", FORMS) for form in _listed(forms, "forms")]
    time_limit = positive(time_limit, "time_limit")
    free = psutil.virtual_memory().available
    memory = free / 2 if memory_limit is None else 1e9 * positive(memory_limit, "memory_limit")
    case = _case(problem)
    showing = progress(counting="Trials", shown=verbose)
    with Worker() if worker is None else nullcontext(worker) as process, showing as bar:
        process.start()  # it loads its libraries while this process lists the solvers
        trials = {
            (level, _name(solver), form): Trial(solver, form, level / HEADROOM, time_limit, bool(conditioned))
            for solver in _solvers(solvers, case)
            for form in ([OWN_FORM] if solver in case.own_solvers else forms)
            for level in accuracies
        }

        def call(job: Call, *arguments: Any) -> Any:
            return process.call(job, case, *arguments, seconds=time_limit + _HANDOVER, memory=memory)

        bar.update("the proved optimum", total=len(trials))
        truth = _truth(call, case)
        rows: list[Row] = []
        for (level, name, form), trial in trials.items():
            bar.update(f"{show(name)} {form}", done=len(rows))
            rows.append(_row(call, trial, truth, level))
    ordered = [row for level in dict.fromkeys(accuracies) for row in _ranked(r for r in rows if r.accuracy == level)]
    return Comparison(case.title, ordered, truth, bool(conditioned), time_limit, case.notes)


def _truth(call: Call, case: Case) -> Truth:
    """A problem that optml refuses is refused here too. One that it cannot solve in time can still be compared."""
    try:
        return call(jobs.find_truth)
    except InputError:
        raise
    except (OptmlError, RuntimeError):  # the native row will say why
        return Truth(True if case.always_feasible else None)


def _row(call: Call, trial: Trial, truth: Truth, accuracy: float) -> Row:
    row = Row(_name(trial.solver), trial.form, accuracy, "error", NO_CLAIM, tolerance=_asked(trial))
    try:
        report, build, lap, figures = call(jobs.run_trial, trial)
    except Lost as loss:
        return replace(row, status=loss.status, note=str(loss))
    except InputError as refusal:
        return replace(row, status="skipped", note=str(refusal))
    except (OptmlError, RuntimeError, TypeError, pickle.PicklingError) as error:  # the last two: it cannot be sent
        return replace(row, note=str(error))
    facts = {"seconds": lap.seconds, "build_seconds": build, "solve_seconds": lap.seconds - build}
    facts |= {"cpu_seconds": lap.cpu_seconds, "iterations": report.iterations and int(report.iterations)}
    if figures is not None:
        figures = figures.given(truth.optimum)
        names = ("primal", "dual", "error", "gap", "residual", "residuals", "n_support", "n_nonzero")
        facts |= {name: getattr(figures, name) for name in names} | {"objective": report.objective}
        facts["checked"] = bool(figures.error <= accuracy) and truth.feasible is not False
    judged = verdict(report.status, trial.form, figures, truth, accuracy, row.tolerance)
    return replace(row, status=report.status, verdict=judged, **facts)


def _ranked(rows: Iterable[Row]) -> list[Row]:
    def order(row: Row) -> tuple[Any, ...]:
        return (0, row.seconds) if row.checked else (2, 0) if row.error is None else (1, row.error)

    return [replace(row, rank=place) if row.checked else row for place, row in enumerate(sorted(rows, key=order), 1)]


def _asked(trial: Trial) -> float | None:
    backend = backend_of(trial.solver)
    return max(trial.tol, backend.tightest) if backend.tolerances or trial.form == OWN_FORM else None


def _case(problem: Any) -> Case:
    if isinstance(problem, SVMProblem):
        return SVMCase(problem)
    if isinstance(problem, Case):
        return problem
    raise InputError(f"compare takes an optml.SVMProblem or an optml.PerceptronLP, not {type(problem).__name__}.")


def _solvers(given: Any, case: Case) -> list[Any]:
    """A solver that optml has no options for may need a licence or a server, so it runs only when it is named."""
    if given is None:
        return [*case.own_solvers, *(name for name in BACKENDS if name in installed_solvers())]
    own = {name.lower(): name for name in (NATIVE, LIBSVM)}
    solvers = [
        solver if is_solver_object(solver) else own.get(str(solver).lower()) or solver_name(solver)
        for solver in _listed(given, "solvers")
    ]
    if absent := [name for name in own.values() if name in solvers and name not in case.own_solvers]:
        raise InputError(f"{absent[0]} does not solve {case.title}. Leave it out.")
    if len({_name(solver) for solver in solvers}) < len(dict.fromkeys(solvers)):
        raise InputError("Two of the solvers have the same name. Give each solver object a name() of its own.")
    return solvers


def _name(solver: Any) -> str:
    return solver if isinstance(solver, str) else str(solver.name())


def _listed(values: Any, name: str) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one, or leave it out.")
    return listed


def _accuracy(value: Any) -> float:
    accuracy = positive(value, "accuracy")
    if not 1e-12 <= accuracy <= 0.1:
        raise InputError(f"accuracy must be from 1e-12 to 0.1, not {value!r}. Usual values are 1e-3, 1e-6 and 1e-9.")
    return accuracy
