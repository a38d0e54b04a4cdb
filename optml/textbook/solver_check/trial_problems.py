"""The problems that a solver is tried on: small, in round numbers, and with every degenerate case of the course."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from optml.core.arrays import Floats
from optml.core.display import show
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution

_DRAWS = 3  # of each random kind
_RBF_GAMMA = 0.25


@dataclass(frozen=True, eq=False)
class TrialProblem:
    """Points with the labels ±1. C is None for the hard margin, and `kernel` is "linear", "poly" or "rbf"."""

    kind: str
    X: Floats
    y: Floats
    C: float | None
    kernel: str = "linear"

    def __repr__(self) -> str:
        settings = [f"X = {_listed(self.X)}", f"y = {_listed(self.y)}"]
        settings += [] if self.C is None else [f"C = {show(self.C)}"]
        formulas = {"linear": [], "poly": ["K = (x·z + 1)²"], "rbf": [f"K = exp(−{_RBF_GAMMA} ‖x − z‖²)"]}
        return ", ".join(settings + formulas[self.kernel])

    @cached_property
    def svm(self) -> SVMProblem:
        gamma = _RBF_GAMMA if self.kernel == "rbf" else 1
        return SVMProblem(self.X, self.y, self.C, self.kernel, gamma=gamma, degree=2, coef0=1)

    @cached_property
    def optimum(self) -> Solution:
        with warnings.catch_warnings(action="ignore"):  # some of these problems are degenerate on purpose
            return self.svm.solve(solver="native")

    @cached_property
    def gram(self) -> Floats:
        return self.kernel_values(self.X, self.X)

    @property
    def has_equal_points(self) -> bool:
        return len(np.unique(self.X, axis=0)) < len(self.X)

    def kernel_values(self, x: Floats, z: Floats) -> Floats:
        """K for two vectors, or for each row of one matrix with each row of another."""
        x, z = np.asarray(x, dtype=float), np.asarray(z, dtype=float)
        inner = np.inner(x, z)
        if self.kernel == "rbf":
            squared_distance = np.add.outer((x * x).sum(axis=-1), (z * z).sum(axis=-1)) - 2 * inner
            return np.exp(-_RBF_GAMMA * squared_distance)
        return (inner + 1) ** 2 if self.kernel == "poly" else inner

    def on_rows(self, rows: np.ndarray) -> "TrialProblem":
        return replace(self, X=self.X[rows], y=self.y[rows])


def trial_problems(rng: Generator, soft: bool, kernels: bool) -> list[TrialProblem]:
    """The smallest first. A solver that takes no C gets separable problems only, and one with no kernel linear ones."""
    problems = [*_by_hand(), *_drawn(rng)]
    if kernels:
        for kernel in ("poly", "rbf"):
            problems.append(_problem(f"{kernel} kernel", [[0, 0], [1, 1], [0, 1], [1, 0]], [-1, -1, 1, 1], 10, kernel))
            for C in (0.1, 1, 5):
                problems.append(replace(_clouds(rng, f"{kernel} kernel", 10, 2, 0.5, C), kernel=kernel))
    if not soft:
        problems = [replace(problem, C=None) for problem in problems if _has_no_slack(problem)]
    return sorted(problems, key=lambda problem: len(problem.y))


def _has_no_slack(problem: TrialProblem) -> bool:
    return not problem.optimum.slack.any()


def _problem(kind: str, X: object, y: object, C: float, kernel: str = "linear") -> TrialProblem:
    return TrialProblem(kind, np.array(X, dtype=float), np.array(y, dtype=float), float(C), kernel)


def _by_hand() -> Iterator[TrialProblem]:
    yield _problem("separable", [[3, 3], [4, 3], [1, 1]], [1, 1, -1], 10)
    yield _problem("separable", [[1, 2], [2, 3], [3, 3], [2, 1], [3, 2]], [1, 1, 1, -1, -1], 20)
    yield _problem("one feature", [[1], [2], [4], [7]], [-1, -1, 1, 1], 10)
    yield _problem("one feature", [[1], [2], [3], [4], [6]], [-1, 1, -1, 1, 1], 1)
    yield _problem("every α at C", [[14, 10, 11], [16, 11, 11]], [-1, 1], 0.1)
    yield _problem("every α at C", [[9, 9], [10, 9], [11, 10], [11, 11]], [-1, -1, 1, 1], 0.1)
    yield _problem("α not unique", [[1, 0], [1, 2], [3, 0], [3, 2]], [-1, -1, 1, 1], 10)
    yield _problem("α not unique", [[1, 1], [2, 2], [3, 3], [2, 0], [3, 1]], [1, 1, 1, -1, -1], 10)
    yield _problem("repeated points", [[3, 3], [3, 3], [1, 1], [1, 1], [4, 3]], [1, 1, -1, -1, 1], 10)
    yield _problem("repeated points", [[2, 1], [2, 1], [2, 1], [1, 1], [0, 3]], [1, 1, 1, -1, -1], 0.5)
    yield _problem("one point, both labels", [[1, 2], [1, 2], [3, 3], [0, 0]], [1, -1, 1, -1], 1)
    yield _problem("one point, both labels", [[2, 1], [2, 1], [2, 1]], [1, -1, 1], 1)
    yield _problem("w = 0", [[1, 1], [2, 2], [1, 2], [2, 1]], [-1, -1, 1, 1], 1)
    yield _problem("w = 0", [[0], [1], [2]], [1, -1, 1], 1)
    yield _problem("a point at the origin", [[0, 0], [2, 1], [1, 3]], [-1, 1, 1], 10)


def _drawn(rng: Generator) -> Iterator[TrialProblem]:
    for draw in range(_DRAWS):
        yield _clouds(rng, "separable", 8 + 2 * draw, 2 + draw, 3, 10)
        yield _clouds(rng, "overlapping", 6, 2, 0.5, (0.1, 0.5, 2)[draw])
        yield _clouds(rng, "overlapping", 12 + 4 * draw, 2 + draw, 0.7, (2, 0.5, 0.1)[draw])
        yield _clouds(rng, "unequal classes", 10, 2, 1, 1, positives=1 + draw)
        yield _clouds(rng, "more features than points", 4 + draw, 8, 0.5, 1)
        moved = _clouds(rng, "far from the origin", 8, 2, 1, 1)
        yield replace(moved, X=moved.X + 20)


def _clouds(
    rng: Generator, kind: str, n: int, width: int, distance: float, C: float, positives: int | None = None
) -> TrialProblem:
    """Two clouds of points in whole numbers, whose centres lie `distance` times their spread from the middle."""
    y = rng.permutation(np.where(np.arange(n) < (positives or n // 2), 1, -1))
    direction = rng.normal(size=width)
    X = rng.normal(size=(n, width)) + distance * np.outer(y, direction / np.linalg.norm(direction))
    return _problem(kind, np.rint(2 * X + 1) + 0.0, y, C)


def _listed(values: np.ndarray) -> str:
    """As Python, to be pasted."""
    return f"[{', '.join(_listed(entry) if np.ndim(entry) else show(entry) for entry in values)}]"
