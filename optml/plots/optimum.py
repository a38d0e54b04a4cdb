"""What is drawn of a solution of any kind, in floats."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.core.errors import InputError
from optml.svm.exact import Enclosure, ExactSolution
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution

ROUNDING = 1e-9  # relative to the size of f; a slack, or a change in f, that is smaller is not drawn
_LETTERS = {"C": "C", "nu": "ν", "epsilon": "ε"}


@dataclass(frozen=True)
class Optimum:
    """`slack` has one entry a point. `rho` and `epsilon` are None where the model has no such number."""

    f: Callable[[Floats], Floats]
    w: Floats | None
    support: Bools
    slack: Floats
    rho: float | None
    epsilon: float | None
    title: str

    @classmethod
    def of(cls, problem: SVMProblem, X: Floats, solution: Any) -> "Optimum":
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

        levels = drawn.rho, getattr(drawn.formulation, "epsilon", drawn.epsilon)
        rho, epsilon = (None if level is None else float(level) for level in levels)
        return cls(f, w, coefficients != 0, slack, rho, epsilon, _title(problem, drawn))


def _belongs(problem: SVMProblem, solution: Solution | ExactSolution | Enclosure, drawn: Any) -> bool:
    """A solution on the same points may have other parameters, as those of a path do. The title states its own."""
    if isinstance(solution, ExactSolution):
        return solution.problem == problem.exact
    if isinstance(solution, Enclosure):
        doubt = 1e-6 * abs(drawn.objective)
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
    return (
        f"{', '.join([*model, f'{problem.kernel.name} kernel', *settings])}: objective {float(solution.objective):.6g}"
    )
