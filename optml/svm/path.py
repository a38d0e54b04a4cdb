"""The solutions over a range of C. Each starts from the one before, and each is certified by itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from optml.core.arrays import Floats
from optml.core.display import Report, Table
from optml.core.errors import CertificationError, InputError, SizeLimitError
from optml.core.validation import as_floats, positive, whole
from optml.problems.family import FAMILY, parameter_names
from optml.svm.fitting import Fit, Settings, fit, warm_start, with_enough_digits
from optml.svm.solution import Solution
from optml.svm.training import Task, TrainingSet

if TYPE_CHECKING:
    from optml.svm.stated.stated_fit import StatedTask

Posed: TypeAlias = "Task | StatedTask"

DEFAULT_POINTS, MAX_POINTS = 20, 1_000
_SAMPLED_ROWS = 256
_CACHE_MEGABYTES = 500


@dataclass(frozen=True, repr=False)
class CostPath(Report):
    """The solutions at a rising series of C. `path[k]` is the solution at `C[k]`.

    Attributes
    ----------
    C : ndarray
        The values of C, rising.
    solutions : tuple of Solution
        One for each, with its own certificate.
    ok : bool
        Whether every one is certified.

    Examples
    --------
    >>> import optml
    >>> path = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).path([0.1, 1])
    >>> print(path.ok, path[0].w.round(6), path[1].w.round(6))
    True [0.2 0.2] [0.5 0.5]
    """

    C: Floats
    solutions: tuple[Solution, ...]

    def __len__(self) -> int:
        return len(self.solutions)

    def __getitem__(self, index: int) -> Solution:
        return self.solutions[index]

    def __iter__(self) -> Iterator[Solution]:
        return iter(self.solutions)

    @property
    def ok(self) -> bool:
        """Whether every point is certified."""
        return all(solution.certificate.ok for solution in self)

    def columns(self) -> dict[str, list[Any]]:
        """The figures of the printed table, each with one entry for each C."""
        columns = {
            "C": self.C.tolist(),
            "objective": [solution.objective for solution in self],
            "norm": [solution.norm for solution in self],
            "epsilon": [solution.epsilon for solution in self],
            "n_support": [len(solution.support) for solution in self],
            "n_slack": [_count_slacks(solution) for solution in self],
            "gap": [solution.certificate.gap for solution in self],
            "certified": [solution.certificate.ok for solution in self],
        }
        return {name: column for name, column in columns.items() if column[0] is not None}

    def tables(self) -> list[Table]:
        columns = self.columns()
        columns["gap"] = [f"{gap:.1e}" for gap in columns["gap"]]
        columns["certified"] = ["yes" if ok else "NO" for ok in columns["certified"]]
        names = {"norm": "‖w‖", "epsilon": "ε", "n_support": "support vectors", "n_slack": "with slack"}
        rows = [
            [f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row]
            for row in zip(*columns.values(), strict=True)
        ]
        verdict = (
            f"{columns['certified'].count('yes')} of {len(self)} points are certified to {self[0].certificate.tol:g}."
        )
        notes = dict.fromkeys(note for solution in self for note in solution.certificate.notes)
        title = f"{self[0].formulation.title} path over C"
        return [Table(title, [names.get(name, name) for name in columns], rows, [verdict, *notes])]

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **self.columns(), "solutions": [solution.as_dict() for solution in self]}


def _count_slacks(solution: Solution) -> int:
    return int(np.count_nonzero(solution.slack.reshape(-1, len(solution.y))[:, solution.support]))


def follow(task: Task, y: Floats, C: Any, n_points: int | None, settings: Settings) -> CostPath:
    """Solve the task's formulation at each C, upwards. `y` is the caller's, with rows of weight 0."""
    if not hasattr(task.formulation, "C"):
        others = ", ".join(name for name in FAMILY if "C" in parameter_names(name))
        raise InputError(f"The model {task.formulation.name} has no C, and so no path over C. These have: {others}.")
    costs = read_costs(task, C, n_points)
    first: Any = task.formulation
    formulations = [replace(first, C=cost) for cost in costs.tolist()]

    def fit_all(data: TrainingSet) -> list[Fit]:
        data = data.cached(_CACHE_MEGABYTES)
        fits: list[Fit] = []
        for formulation in formulations:
            posed = data.task(formulation)
            fits.append(fit(posed, settings, warm_start(posed, fits[-1].answer) if fits else None))
        return fits

    data, fits = with_enough_digits(task.data, fit_all)
    for cost, result in zip(costs, fits, strict=True):
        try:
            result.certificate.enforce(result.limit)
        except CertificationError as error:
            raise type(error)(f"The path fails at C={cost:g}. {error}", error.certificate) from None
    return CostPath(costs, tuple(Solution.of(data.task(f), r, y) for f, r in zip(formulations, fits, strict=True)))


def default_range(task: Posed) -> tuple[float, float]:
    """From a C at which f is all but constant, to one at which a single point can move f by many times its size.

    Since |α| ≤ C, one point changes f by about C × spread, where spread is the points' variance in the kernel's space.
    """
    sample = task.rows[np.linspace(0, len(task.rows) - 1, min(len(task.rows), _SAMPLED_ROWS)).astype(np.int64)]
    K = task.data.gram.block(sample, sample)
    spread = max(K.diagonal().mean() - K.mean(), 1e-3 * K.diagonal().mean()) or 1.0  # past that, C·K outruns float64
    size = np.sqrt(np.cov(task.y, aweights=task.weights, ddof=0)) if np.ptp(task.y) else 1.0
    return 0.1 * size / (spread * task.weights.sum()), 1000 * size / (spread * task.weights.mean())


def read_costs(task: Posed, C: Any, n_points: int | None) -> Floats:
    if C is not None and n_points is not None:
        raise InputError("n_points is the number of values in the default range. Give C or n_points, not both.")
    listed = None if C is None else as_floats(C, "C", 1)
    if listed is not None and (listed.ndim != 1 or not listed.size):
        raise InputError("C must be a list of values, such as [0.1, 1, 10]. For a single one, use solve().")
    count = whole(DEFAULT_POINTS if n_points is None else n_points, "n_points", 2) if listed is None else len(listed)
    if count > MAX_POINTS:
        raise SizeLimitError(f"A path keeps at most {MAX_POINTS:,} solutions, not {count:,}. Give fewer values of C.")
    if listed is None:
        return np.geomspace(*default_range(task), count)
    return np.unique([positive(cost, "Each C of a path") for cost in listed.tolist()])
