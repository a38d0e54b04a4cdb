"""`optml.compare`: runs every solver on every form of each problem, and ranks the answers that pass the check."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optml.comparison import recognising
from optml.comparison.benchmark import Benchmark
from optml.comparison.case import FORMS, OWN_FORM, Case, InWorker, SolverTrial, Truth
from optml.comparison.comparison_rows import Comparison, ComparisonRow
from optml.comparison.entrants import Entrant, default_entrants, entrants_from
from optml.comparison.program_case import ProgramCase
from optml.comparison.status_verdicts import NO_CLAIM, verdict
from optml.comparison.worker import Lost, Worker
from optml.comparison.worker_jobs import TimedRun, run_trial
from optml.core.display import show
from optml.core.errors import InputError, NotConvexError, OptmlError, SizeLimitError
from optml.core.memory import free_bytes
from optml.core.progress import Display, progress
from optml.core.validation import one_of, positive

_HANDOVER = 0.5  # seconds past the limit in which a solver that stops by itself can return its answer
_FINEST, _COARSEST = 1e-12, 0.1  # accuracies; float64 can show no more, and less says nothing


def compare(
    problem: Any,
    solvers: Any = None,
    forms: str | Iterable[str] | None = None,
    *,
    accuracy: float | Iterable[float] = 1e-6,
    time_limit: float = 10.0,
    memory_limit: float | None = None,
    conditioned: bool = False,
    verbose: bool | None = None,
    worker: Worker | None = None,
) -> Any:
    """Solve one problem or several with each solver, and judge every raw answer. No solver's status is believed.

    Parameters
    ----------
    problem : SVMProblem, PerceptronLP, cvxpy.Problem, Program, str or path; or a list or dict of them
        A str is the name of a program file, or a statement. A cvxpy problem is left as it is.
    solvers : list or dict, optional
        Each is a name, a cvxpy solver object, or a function `f(P, q, G, h, A, b)` that returns x or (x, z, y). Pair one
        with its own options, as in `("OSQP", {"rho": 1})`, or name them in a dict. By default, every installed open
        solver, and for SVMs "native" and "LIBSVM".
    forms : {"primal", "dual"} or both, optional
        By default both for SVMs and the perceptron. Any other problem is the "primal"; `optml.dual` is its "dual".
    accuracy : float or list of float
        From 1e-12 to 0.1. Each has its own rows and ranks.
    time_limit : float
        Seconds for each row, to build and solve.
    memory_limit : float, optional
        GB for each row, with any processes that its solver starts. By default, half of what is free.
    conditioned : bool
        Give the solvers optml's centred and rescaled program of an SVM or the perceptron.
    verbose : bool, optional
        Whether to show progress on stderr. By default, only in a terminal.
    worker : Worker, optional
        A process that several calls share.

    Returns
    -------
    Comparison, or Benchmark for a list or dict

    Examples
    --------
    >>> import cvxpy as cp, numpy as np, optml
    >>> x = cp.Variable(2)
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x) - x[0]), [x >= 0.25])
    >>> def heedless(P, q, G, h, A, b):
    ...     return np.linalg.solve(P.toarray(), -q)
    >>> [(row.solver, row.verdict) for row in optml.compare(problem, ["CLARABEL", heedless])]
    [('CLARABEL', 'true'), ('heedless', 'untrue')]
    """
    accuracies = list(dict.fromkeys(map(_accuracy, _listed(accuracy, "accuracy"))))
    time_limit = positive(time_limit, "time_limit")
    memory = free_bytes() / 2 if memory_limit is None else 1e9 * positive(memory_limit, "memory_limit")
    is_list = recognising.is_collection(problem)
    problems = recognising.by_name(problem) if is_list else {"": problem}
    if forms is None:
        forms = min(map(recognising.usual_forms, problems.values()), key=len)
    forms = list(dict.fromkeys(one_of(form, "form", FORMS) for form in _listed(forms, "forms")))
    refused: dict[str, str] = {}

    @contextmanager
    def leaving_out_if_refused(name: str, *kinds: type[InputError]) -> Iterator[None]:
        """One problem that cannot be judged does not cost a long list its results."""
        try:
            yield
        except kinds as refusal:
            refused[name] = str(refusal).removeprefix(f"{name}: ")
            if len(refused) == len(problems):
                raise

    showing = progress("reading", counting="Trials", shown=verbose)
    with Worker() if worker is None else nullcontext(worker) as process, showing as bar:
        process.start()  # it loads its libraries while this process reads the problems
        cases: dict[str, Case] = {}
        for name, each in problems.items():
            with leaving_out_if_refused(name, NotConvexError, SizeLimitError):  # a misspelt file stops it at once
                cases[name] = recognising.case_of(each, forms)
        if conditioned and any(isinstance(case, ProgramCase) for case in cases.values()):
            raise InputError(
                "Only the five classic models and the perceptron have a conditioned program. Leave that out."
            )
        trials = [
            SolverTrial(entrant, form, level, time_limit, bool(conditioned))
            for entrant in _entrants(solvers, list(cases.values()))
            for form in ([OWN_FORM] if entrant.takes_data else forms)
            for level in accuracies
        ]
        bar.update(total=len(trials) * len(cases))
        contest, comparisons = _Contest(trials, process, memory, bar), []
        for name in list(cases):
            with leaving_out_if_refused(name, InputError):
                comparisons.append(contest.on(cases.pop(name), name))  # a case's bounds are then freed
    return Benchmark(comparisons, refused) if is_list else comparisons[0]


@dataclass(frozen=True)
class _Contest:
    """The trials that every problem is put through."""

    trials: list[SolverTrial]
    worker: Worker
    memory: float
    bar: Display

    def on(self, case: Case, name: str) -> Comparison:
        first, accuracies = self.trials[0], dict.fromkeys(trial.accuracy for trial in self.trials)

        def in_worker(job: Any, *arguments: Any) -> Any:
            return self.worker.call(job, case, *arguments, seconds=first.time_limit + _HANDOVER, memory=self.memory)

        self.bar.update(show(f"{name} the proved optimum".strip()))
        truth, rows = case.truth(in_worker, min(accuracies)), []
        for trial in self.trials:
            self.bar.update(show(f"{name} {trial.entrant.name} {trial.form}".strip()))
            rows.append(_row(in_worker, case, trial, truth))
            self.bar.advance()
        ordered = [row for level in accuracies for row in _ranked(row for row in rows if row.accuracy == level)]
        settings = first.conditioned, first.time_limit, case.notes
        return Comparison(name or case.title, ordered, truth, *settings, general=isinstance(case, ProgramCase))


def _row(in_worker: InWorker, case: Case, trial: SolverTrial, truth: Truth) -> ComparisonRow:
    entrant = trial.entrant
    row = ComparisonRow(entrant.name, trial.form, trial.accuracy, "error", NO_CLAIM, tolerance=entrant.asked(trial.tol))
    if entrant.takes_data and entrant.solver not in case.own_solvers:
        return replace(row, status="skipped", note="It does not take this kind of problem.")
    try:
        run: TimedRun = in_worker(run_trial, trial)
    except Lost as loss:
        return replace(row, status=loss.status, note=str(loss))
    except InputError as refusal:
        return replace(row, status="skipped", note=str(refusal))
    except (OptmlError, RuntimeError, TypeError, pickle.PicklingError) as error:  # the last two: it cannot be sent
        return replace(row, note=str(error))
    row = replace(
        row,
        status=run.report.status,
        iterations=run.report.iterations and int(run.report.iterations),
        seconds=run.lap.seconds,
        build_seconds=run.build_seconds,
        solve_seconds=run.lap.seconds - run.build_seconds,
        cpu_seconds=run.lap.cpu_seconds,
    )
    if run.answer is None:
        return replace(row, verdict=verdict(row.status, trial.form, None, truth, row.tolerance))
    judgement, n_support, n_nonzero = case.judge(run.answer, trial, truth)
    return replace(
        row,
        verdict=verdict(row.status, trial.form, judgement, truth, row.tolerance),
        checked=judgement.proved and not truth.has_no_optimum,
        objective=run.report.objective,
        primal=judgement.primal,
        dual=judgement.dual,
        error=judgement.error,
        gap=judgement.gap,
        residual=judgement.residual,
        residuals=judgement.residuals,
        n_support=n_support,
        n_nonzero=n_nonzero,
    )


def _ranked(rows: Iterable[ComparisonRow]) -> list[ComparisonRow]:
    """The checked rows by time, then the other answers by error, then the rows with no answer."""

    def order(row: ComparisonRow) -> tuple[int, float | None]:
        if row.checked:
            return 0, row.seconds
        return (2, 0.0) if row.error is None else (1, row.error)

    return [replace(row, rank=place) if row.checked else row for place, row in enumerate(sorted(rows, key=order), 1)]


def _entrants(given: Any, cases: list[Case]) -> list[Entrant]:
    if given is None:
        shared = [name for name in cases[0].own_solvers if all(name in case.own_solvers for case in cases)]
        return default_entrants(shared)
    entrants = entrants_from(given)
    for entrant in entrants:
        if entrant.takes_data and not any(entrant.solver in case.own_solvers for case in cases):
            raise InputError(f"{entrant.solver} does not solve {cases[0].title}. Leave it out.")
    return entrants


def _listed(values: Any, name: str) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one, or leave it out.")
    return listed


def _accuracy(value: float | str) -> float:
    accuracy = positive(value, "accuracy")
    if not _FINEST <= accuracy <= _COARSEST:
        raise InputError(f"accuracy must be from 1e-12 to 0.1, not {value!r}. Usual values are 1e-3, 1e-6 and 1e-9.")
    return accuracy
