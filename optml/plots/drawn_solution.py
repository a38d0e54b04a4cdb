"""What is drawn of a solution of any kind, in floats."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.core.display import show
from optml.core.errors import InputError
from optml.svm.exact import Enclosure, ExactSolution
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution

ROUNDING = 1e-9  # relative to the size of f; a slack, or a change in f, that is smaller is not drawn
_FORMULA_LENGTH = 40
_LETTERS = {"C": "C", "nu": "ν", "epsilon": "ε"}


@dataclass(frozen=True)
class DrawnSolution:
    """`slack` has one entry a point. `rho`, `epsilon` and `margin` are None where the model has no such number.

    `unit` is the size of f.
    """

    f: Callable[[Floats], Floats]
    w: Floats | None
    support: Bools
    slack: Floats
    rho: float | None
    epsilon: float | None
    margin: float | None
    unit: float
    title: str

    @property
    def level(self) -> float:
        """The value of y·f on a classifier's margin."""
        return self.rho or 1.0

    @classmethod
    def of(
        cls, problem: SVMProblem, X: Floats, solution: Solution | ExactSolution | Enclosure | None
    ) -> "DrawnSolution":
        """The given solution, or the engine's. An enclosure holds too little to draw, so it too is solved again."""
        if not isinstance(solution, Solution | ExactSolution | Enclosure | None):
            kind = type(solution).__name__
            raise InputError(f"solution must come from solve() or solve_exact(), but it is a {kind}.")
        drawn = solution if isinstance(solution, Solution | ExactSolution) else problem.solve(solver="native")
        if solution is not None and not _belongs(problem, solution, drawn):
            raise InputError(
                "This solution belongs to another problem. Pass the problem that was solved, or no solution."
            )
        w = None if drawn.w is None else np.array(drawn.w, dtype=float)
        coefficients = np.array(drawn.coefficients, dtype=float)
        slack = np.array(drawn.slack, dtype=float).reshape(-1, len(X)).max(axis=0) * (problem.sample_weight > 0)

        def f(Z: Floats) -> Floats:
            if isinstance(drawn, Solution):
                return drawn.decision_function(Z)
            if w is not None:
                return Z @ w + float(drawn.b)
            return problem.kernel.matrix(Z, X[drawn.support]) @ coefficients[drawn.support] + float(drawn.b)

        support = np.isin(np.arange(len(X)), drawn.support)
        numbers = drawn.rho, drawn.formulation.parameters.get("epsilon", drawn.epsilon), drawn.margin
        rho, epsilon, margin = (None if number is None else float(number) for number in numbers)
        unit = drawn.certificate.unit if isinstance(drawn, Solution) else max(np.abs(f(X)).max(), abs(float(drawn.b)))
        return cls(f, w, support, slack, rho, epsilon, margin, unit or 1.0, _title(problem, drawn))


def kernel_name(problem: SVMProblem) -> str:
    kernel = problem.kernel
    if kernel.typed is not None:
        return f"kernel {shorten(show(kernel.typed), _FORMULA_LENGTH, placeholder=' …')}"
    return "kernel function" if kernel.function else f"{kernel.name} kernel"


def _belongs(
    problem: SVMProblem, solution: Solution | ExactSolution | Enclosure, drawn: Solution | ExactSolution
) -> bool:
    """A solution on the same points may have other parameters, as those of a path do. The title states its own."""
    if isinstance(solution, ExactSolution):
        return solution.problem == problem.exact
    if isinstance(solution, Enclosure):
        doubt = 1e-6 * abs(float(drawn.objective))
        encloses = solution.lower - doubt <= drawn.objective <= solution.upper + doubt
        return problem.kernel.name == solution.problem.kernel and len(solution.alpha) == len(drawn.alpha) and encloses
    same_shape = solution.n_features == problem.X.shape[1] and np.array_equal(solution.y, problem.y)
    same_model = solution.formulation.name == problem.model
    return same_shape and same_model and np.allclose(solution.decision_function(problem.X), solution.decision)


def _title(problem: SVMProblem, solution: Solution | ExactSolution) -> str:
    formulation = solution.formulation
    given = formulation.parameters
    settings = [f"{_LETTERS[name]} = {float(value):.4g}" for name, value in given.items() if name in _LETTERS]
    if given.get("C") == math.inf:
        settings = ["hard margin"]
    elif given.get("loss") == "squared_hinge":
        settings.append("squared hinge")
    model = [] if formulation.name == "svc" else [formulation.title]
    if not formulation.intercept:
        settings.append("no intercept")
    return f"{', '.join([*model, kernel_name(problem), *settings])}: objective {float(solution.objective):.6g}"
