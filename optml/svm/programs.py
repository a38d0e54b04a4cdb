"""Builds a task's cvxpy program, and reads a solver's answer back from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optml.certificate import Certificate
from optml.certificate.standard_form import Answer
from optml.core.arrays import Floats, Matrix
from optml.core.errors import FormulationError, InputError
from optml.core.memory import require_memory
from optml.core.validation import require_gram_fits
from optml.kernels.grams import FeatureGram
from optml.kernels.spaces import FeatureSpace
from optml.problems.program import Program
from optml.solvers import backends
from optml.svm.training import Task, TrainingSet

CVXPY_GRAM_LIMIT = 8_000  # rows; cvxpy and its solvers hold several copies of the matrix
_BYTES_FOR_AN_ENTRY = {"dual": 280, "primal": 420}  # over all those copies, measured at Clarabel's peak
SAME_OPTIMUM = 1e-6  # relative
_PROGRAM_ROUNDING = 1e5


@dataclass(frozen=True)
class Built:
    """A program on features less `centre`, in units where α and the objective are divided by `scale`.

    One that is not `conditioned` has the user's own features and targets. Its answer is moved to the task's afterwards.
    """

    task: Task
    program: Program
    centre: Floats | None
    scale: float
    conditioned: bool = True
    factor: Matrix | None = None  # of the Gram matrix, in a kernel's primal

    def answer(self) -> Answer | None:
        """What a solver left in the program, or None if that is not finite."""
        program, task = self.program, self.task
        multipliers = {name: constraint.dual_value for name, constraint in program.constraints.items()}
        if program.alpha is None:
            alpha = [multipliers[name] for name in program.priced]
            free = {name: getattr(program, name).value for name in task.formulation.named(0, 0)}
        else:
            alpha, free = [program.alpha.value], {name: multipliers.get(name, 0.0) for name in ("balance", "budget")}
        if any(part is None or not np.isfinite(part).all() for part in [*alpha, *free.values()]):
            return None
        offsets = task.offsets(*map(float, task.formulation.unnamed(free) if program.alpha is None else free.values()))
        w = np.sqrt(self.scale) * program.w.value if isinstance(task.data.space.gram, FeatureGram) else None
        if not self.conditioned:
            offsets = offsets - task.shift + (0.0 if w is None else self.centre @ w)
        return Answer(self.scale * np.concatenate(alpha) * task.terms.signs, offsets, w)


def build(task: Task, form: str, scale: float | None = None) -> Built:
    """The "primal" or the "dual". By default it is rescaled to suit the solvers."""
    scale = _multiplier_scale(task) if scale is None else scale
    space, formulation, y, weights = task.data.space, task.formulation, task.y - task.shift, task.weights / scale
    explicit = isinstance(space.gram, FeatureGram)
    require_fits(task.data, len(task.rows), len(task.form.p), form)
    if form == "dual" and not explicit:
        gram = scale * space.gram.block(task.rows, task.rows)
        return Built(task, formulation.dual(None, y, weights, gram), None, scale)
    features, centre = space.features(task.rows)
    write = formulation.dual if form == "dual" else formulation.primal
    program = write(np.sqrt(scale) * features, y, weights)
    return Built(task, program, centre, scale, factor=None if explicit else features)


def as_written(task: Task, form: str) -> Built:
    """The program as a user would write it: no point or target is moved, and nothing is rescaled."""
    data, space, formulation = task.data, task.data.space, task.formulation
    if not isinstance(space, FeatureSpace):
        return replace(build(replace(task, shift=0.0), form, 1.0), task=task, conditioned=False)
    points = data.X[data.kept[task.rows]]
    features = points if space.monomials is None else space.monomials(points)
    if form == "primal":
        program = formulation.primal(features, task.y, task.weights)
    elif space.monomials is None:
        program = formulation.dual(features, task.y, task.weights)
    else:
        require_fits(data, len(task.rows), len(task.form.p), form, by_kernel=True)
        program = formulation.dual(None, task.y, task.weights, data.kernel.matrix(points, points))
        each_variable = np.tile(features, (program.alpha.size // len(features), 1))
        program = replace(program, w=(each_variable.T * task.terms.signs) @ program.alpha)
    return Built(task, program, space.centre, 1.0, conditioned=False)


def in_users_units(task: Task, form: str) -> Program:
    """The program with w, b and the objective as the user knows them, though its features may be centred."""
    built = build(replace(task, shift=0.0), form, 1.0)
    program, centre = built.program, built.centre
    if program.b is None or centre is None or not centre.any():
        return program
    return replace(program, b=program.b - centre @ program.w)


def propose(
    built: Built,
    solver: Any,
    tol: float,
    max_iter: int | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> tuple[Answer | None, backends.SolverReport]:
    """The solver's own answer at this tolerance, or None if it left no finite one, and what it said."""
    report = backends.run(built.program.problem, solver, tol, max_iter, time_limit, options)
    if report.objective is None or not np.isfinite(report.objective):
        return None, report
    return built.answer(), replace(report, objective=built.scale * report.objective)


def require_same_optimum(built: Built, certificate: Certificate) -> None:
    """Tell a miswritten program from a poor solver: only the former has proved bounds that exclude the optimum."""
    from optml.convex.certifying import bounds_of

    try:
        low, high = (built.scale * bound for bound in bounds_of(built.program.problem))
    except InputError:
        return
    optimum, form = certificate.primal, built.task.form
    size = max(abs(optimum), built.scale * form.unit)
    # The program's matrix is rounded, or is a rounded factor, which moves its optimum more than the certificate's.
    allowed = (SAME_OPTIMUM + _PROGRAM_ROUNDING * certificate.rounding) * size
    if not low - allowed <= optimum <= high + allowed:
        raise FormulationError(
            f"The cvxpy program of the {built.task.formulation.title} and its standard form disagree: the program's "
            f"optimum is proved to lie in [{low:.9g}, {high:.9g}], but that of the standard form is {optimum:.9g}. "
            "One of them is miswritten. To change a program on purpose, use subject_to and optml.solve."
        )


def require_fits(data: TrainingSet, n_rows: int, n_variables: int, form: str, by_kernel: bool = False) -> None:
    """Refuse a program that would not fit in memory, before any of it is built."""
    way_on, gram = 'Use solver="native", which never builds the matrix, or fewer rows.', data.space.gram
    if isinstance(gram, FeatureGram) and not by_kernel:
        entries = gram.points.entries_per_row * n_variables
    else:
        require_gram_fits(n_rows, CVXPY_GRAM_LIMIT, "a kernel program in cvxpy", way_on)
        entries = n_rows * (n_rows if form == "dual" else n_variables)
    require_memory(_BYTES_FOR_AN_ENTRY[form] * entries, f"A program of {n_rows:,} rows in cvxpy", way_on)


def _multiplier_scale(task: Task) -> float:
    """A guess at the size of α. Solvers' tolerances are partly absolute, so they work best where α is near 1."""
    form = task.form
    if form.sums.any():
        return float(np.abs(form.sums).sum()) / len(task.rows)
    natural = form.unit / (float(np.mean(task.data.space.gram.sizes[task.rows] ** 2)) or 1.0)
    cost = float(np.mean(0.5 / form.ridge if form.ridge.any() else form.hi - form.lo))
    return natural if np.isinf(cost) else min(cost, float(np.sqrt(cost * natural)))
