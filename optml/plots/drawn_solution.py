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
from optml.svm.exact import Enclosure, ExactSolution
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution
from optml.svm.stated.stated_solution import BallModel, StatedExactSolution

AnySolution = Solution | ExactSolution | Enclosure | StatedExactSolution

ROUNDING = 1e-9  # relative to the size of f; a slack, or a change in f, that is smaller is not drawn
_SAME_OBJECTIVE = 1e-5  # relative; ten times the loosest tolerance of a solve
_FORMULA_LENGTH = 40
_LETTERS = {"C": "C", "nu": "ν", "epsilon": "ε", "tau": "τ", "lambda": "λ"}


@dataclass(frozen=True)
class DrawnSolution:
    """`slack` has one entry a point. `rho`, `epsilon` and `margin` are None where the model has no such number.

    `unit` is the size of f. A model that is not classic is a statement, whose margins may lie anywhere.
    """

    f: Callable[[Floats], Floats]
    w: Floats | None
    support: Bools
    slack: Floats
    rho: float | None
    epsilon: float | None
    margin: float | None
    unit: float
    is_classic: bool
    title: str

    @property
    def level(self) -> float:
        """The value of y·f on a classifier's margin."""
        return self.rho or 1.0

    def support_name(self, classic_rule: str) -> str:
        return f"support vector, {classic_rule if self.is_classic else 'multiplier ≠ 0'}"

    @classmethod
    def of(cls, problem: SVMProblem, X: Floats, solution: AnySolution | None) -> "DrawnSolution":
        """The given solution, or the engine's. One that holds too little to draw is solved again."""
        if not isinstance(solution, AnySolution | None):
            kind = type(solution).__name__
            raise InputError(f"solution must come from solve() or solve_exact(), but it is a {kind}.")
        drawn = solution if isinstance(solution, Solution | ExactSolution) else problem.solve(solver="native")
        if solution is not None and not _belongs(problem, solution, drawn):
            raise InputError(
                "This solution belongs to another problem. Pass the problem that was solved, or no solution."
            )
        f, is_classic = _decision_function(problem, X, drawn), isinstance(drawn.formulation, Formulation)
        is_plane = drawn.w is not None and not isinstance(getattr(drawn, "model", None), BallModel)
        slack = np.array(drawn.slack, dtype=float).reshape(-1, len(X)).max(axis=0) * (problem.sample_weight > 0)
        epsilon = drawn.formulation.parameters.get("epsilon", drawn.epsilon)
        unit = drawn.certificate.unit if isinstance(drawn, Solution) else max(np.abs(f(X)).max(), abs(float(drawn.b)))
        return cls(
            f=f,
            w=np.array(drawn.w, dtype=float) if is_plane else None,
            support=np.isin(np.arange(len(X)), drawn.support),
            slack=slack * is_classic,  # a statement's ξ need not be a distance from a margin
            rho=_if_positive(drawn.rho),
            epsilon=_if_positive(epsilon),
            margin=_if_positive(drawn.margin),
            unit=unit or 1.0,
            is_classic=is_classic,
            title=_title(problem, drawn),
        )


def _decision_function(
    problem: SVMProblem, X: Floats, solution: Solution | ExactSolution
) -> Callable[[Floats], Floats]:
    """In floats, since a picture needs tens of thousands of values."""
    if isinstance(solution, Solution):
        return solution.decision_function
    b = float(solution.b)
    if solution.w is not None:
        w = np.array(solution.w, dtype=float)
        return lambda Z: Z @ w + b
    rows = solution.support or [0]
    coefficients = np.array(solution.coefficients, dtype=float)[rows]
    return lambda Z: problem.kernel.matrix(Z, X[rows]) @ coefficients + b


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
    doubt = _SAME_OBJECTIVE * abs(float(drawn.objective))
    if isinstance(solution, StatedExactSolution):
        is_near = abs(float(solution.objective) - drawn.objective) <= doubt + ROUNDING
        return solution.formulation.name == problem.model and is_near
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
