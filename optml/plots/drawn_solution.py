"""What is drawn of a solution of any kind, in floats."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.problems.formulation import Formulation
from optml.svm.exact_solution import Enclosure, ExactSolution
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution
from optml.svm.stated.stated_exact_solution import StatedExactSolution
from optml.svm.stated.stated_solution import StatedSolution, kernel_diagonal, past_band

AnySolution = Solution | ExactSolution | Enclosure | StatedExactSolution

ROUNDING = 1e-9  # relative to the size of f; a slack, or a change in f, that is smaller is not drawn
_SAME_OBJECTIVE = 1e-5  # relative; ten times the loosest tolerance of a solve
_FORMULA_LENGTH = 40
_LETTERS = {"C": "C", "nu": "ν", "epsilon": "ε", "tau": "τ", "lambda": "λ"}


@dataclass(frozen=True)
class DrawnSolution:
    """`slack` has one entry a point. `rho` and `margin` are None where the model has no such number.

    `unit` is the size of f. `band` has f on the margins, or f − t on the tube's sides, if the model has those.
    """

    f: Callable[[Floats], Floats]
    w: Floats | None
    support: Bools
    slack: Floats
    rho: float | None
    band: tuple[float, float] | None
    margin: float | None
    unit: float
    is_classic: bool
    title: str
    extent: list[Floats]  # two corners of the box round a ball

    @property
    def level(self) -> float:
        """Half the distance in f between a classifier's margins, or 1 if it has none."""
        return (self.band[1] - self.band[0]) / 2 if self.band else 1.0

    def support_name(self, classic_rule: str) -> str:
        return f"support vector, {classic_rule if self.is_classic else 'multiplier ≠ 0'}"

    @classmethod
    def of(cls, problem: SVMProblem, X: Floats, solution: AnySolution | None) -> "DrawnSolution":
        """The given solution, or the engine's. One that holds too little to draw is solved again."""
        if not isinstance(solution, AnySolution | None):
            kind = type(solution).__name__
            raise InputError(f"solution must come from solve() or solve_exact(), but it is a {kind}.")
        has_exact_f = isinstance(solution, StatedExactSolution) and solution.b is not None
        is_whole = has_exact_f or isinstance(solution, Solution | ExactSolution)
        drawn: Any = solution if is_whole else problem.solve(solver="native")
        if solution is not None and not _belongs(problem, solution, drawn):
            raise InputError(
                "This solution belongs to another problem. Pass the problem that was solved, or no solution."
            )
        f, is_classic = _decision_function(problem, X, drawn), isinstance(drawn.formulation, Formulation)
        is_ball = not is_classic and drawn.formulation.is_ball
        band, target = _band(drawn), drawn.formulation.target
        if is_classic:
            slack = np.array(drawn.slack, dtype=float).reshape(-1, len(X)).max(axis=0)
        else:  # a statement's own ξ need not be a distance from a margin
            slack = past_band(target, band, f(X), problem.y) if band and target else np.zeros(len(X))
        is_sparse = len(drawn.support) < np.count_nonzero(problem.sample_weight)  # else rings would say nothing
        unit = drawn.certificate.unit if isinstance(drawn, Solution) else max(np.abs(f(X)).max(), abs(float(drawn.b)))
        return cls(
            f=f,
            w=np.array(drawn.w, dtype=float) if drawn.w is not None and not is_ball else None,
            support=np.isin(np.arange(len(X)), drawn.support) & (is_classic or is_sparse),
            slack=slack * (problem.sample_weight > 0),
            rho=_if_positive(drawn.rho) if is_classic else None,
            band=band,
            margin=_if_positive(getattr(drawn, "margin", None)),
            unit=unit or 1.0,
            is_classic=is_classic,
            title=_title(problem, drawn),
            extent=_extent(f, X) if is_ball and drawn.w is not None else [],
        )


def _extent(f: Callable[[Floats], Floats], X: Floats) -> list[Floats]:
    """f is a paraboloid, so its values a step either way from the mean give its peak, and where it falls to 0."""
    mean, step = X.mean(axis=0), float(np.ptp(X, axis=0).max()) or 1.0
    steps = step * np.eye(len(mean))
    middle, ahead, behind = f(mean[None])[0], f(mean + steps), f(mean - steps)
    square = (ahead[0] + behind[0] - 2 * middle) / (2 * step**2)
    centre = mean - (ahead - behind) / (4 * step * square)
    radius = math.sqrt(max(-f(centre[None])[0] / square, 0.0))
    return [centre - radius, centre + radius]


def _band(solution: Any) -> tuple[float, float] | None:
    formulation = solution.formulation
    if isinstance(solution, StatedSolution):
        return solution.band
    if isinstance(solution, StatedExactSolution):
        band = formulation.decision.band(formulation.scalars | solution.values)
        return band and (float(band[0]), float(band[1]))
    if formulation.target == "classes":
        half = _if_positive(solution.rho) or 1.0
    else:
        half = _if_positive(formulation.parameters.get("epsilon", solution.epsilon)) or 0.0
    return (-half, half) if half else None


def _decision_function(problem: SVMProblem, X: Floats, solution: Any) -> Callable[[Floats], Floats]:
    """In floats, since a picture needs tens of thousands of values."""
    if isinstance(solution, Solution):
        return solution.decision_function
    b, square = float(solution.b), float(getattr(solution, "square", 0))
    w = None if solution.w is None else np.array(solution.w, dtype=float)
    coefficients = np.array(solution.coefficients if w is None else [], dtype=float)
    rows = np.flatnonzero(coefficients) if coefficients.any() else [0]

    def f(Z: Floats) -> Floats:
        plane = problem.kernel.matrix(Z, X[rows]) @ coefficients[rows] if w is None else Z @ w
        return plane + b + (square * kernel_diagonal(problem.kernel, Z) if square else 0.0)

    return f


def _if_positive(value: Any) -> float | None:
    if value is None or np.ndim(value):
        return None
    number = to_float(value, "a parameter")
    return number if number > 0 else None


def kernel_name(problem: SVMProblem) -> str:
    kernel = problem.kernel
    if kernel.typed is not None:
        return f"kernel {shorten(show(kernel.typed), _FORMULA_LENGTH, placeholder=' …')}"
    return "kernel function" if kernel.function else f"{kernel.name} kernel"


def _belongs(problem: SVMProblem, solution: AnySolution, drawn: Solution | ExactSolution) -> bool:
    """A solution on the same points may have other parameters, as those of a path do. The title states its own."""
    if isinstance(solution, ExactSolution):
        return solution.problem == problem.exact
    if isinstance(solution, StatedExactSolution):
        same_data = solution.problem == problem.exact
        return same_data and solution.formulation.name == problem.model
    doubt = _SAME_OBJECTIVE * abs(float(drawn.objective))
    if isinstance(solution, Enclosure):
        encloses = solution.lower - doubt <= drawn.objective <= solution.upper + doubt
        return problem.kernel.name == solution.problem.kernel and len(solution.alpha) == len(drawn.alpha) and encloses
    same_shape = solution.n_features == problem.X.shape[1] and np.array_equal(solution.y, problem.y)
    same_model = solution.formulation.name == problem.model
    return same_shape and same_model and np.allclose(solution.decision_function(problem.X), solution.decision)


def _title(problem: SVMProblem, solution: Solution | ExactSolution) -> str:
    formulation = solution.formulation
    given = formulation.parameters
    numbers = {name: value for name, value in given.items() if name not in ("loss", "intercept") and not np.ndim(value)}
    settings = [f"{_LETTERS.get(name, name)} = {to_float(value, name):.4g}" for name, value in numbers.items()]
    if given.get("C") == math.inf:
        settings = ["hard margin"]
    elif given.get("loss") == "squared_hinge":
        settings.append("squared hinge")
    model = [] if formulation.name == "svc" else [formulation.title]
    if not formulation.intercept and formulation.name != "no-intercept":
        settings.append("no intercept")
    return f"{', '.join([*model, kernel_name(problem), *settings])}: objective {float(solution.objective):.6g}"
