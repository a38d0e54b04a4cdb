"""Small labelled data in exact numbers. A plane is one array (w₁, …, w_d, b)."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.random import Generator

from optml.core.display import show
from optml.core.rationals import to_fractions
from optml.svm.exact_solution import ExactSolution
from optml.svm.problem import SVMProblem
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.tracer import trace

Plane: TypeAlias = np.ndarray  # of Fractions

_GRID = np.array(list(product(range(-3, 4), repeat=2)))
_COSTS = (Fraction(1, 10), Fraction(1, 2), Fraction(3))
_CASES = 9  # of each kind: three for every cost


@dataclass(frozen=True, repr=False)
class Data:
    """Rows (x₁, …, x_d, y) with y = ±1, and the SVM's C, which is None for a hard margin."""

    rows: tuple[tuple[Any, ...], ...]
    C: Fraction | None = None

    def __repr__(self) -> str:
        listed = " ".join(f"{show(x if len(x) > 1 else x[0])}:{'+' if y > 0 else '−'}" for *x, y in self.rows)
        return listed if self.C is None else f"{listed} with C = {self.C}"

    @cached_property
    def X(self) -> np.ndarray:
        return to_fractions([row[:-1] for row in self.rows], "X", 2)

    @cached_property
    def y(self) -> np.ndarray:
        return np.array([row[-1] for row in self.rows], dtype=object)

    @cached_property
    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X.astype(float), self.y.astype(float)

    @cached_property
    def signed(self) -> np.ndarray:
        """The rows y (x, 1), which are the perceptron's updates."""
        return np.column_stack([self.X * self.y[:, None], self.y])

    def margins(self, plane: Plane) -> np.ndarray:
        """y·f at each point."""
        return self.signed @ plane

    def separated_by(self, plane: Plane) -> bool:
        return bool(min(self.margins(plane)) > 0)

    def mistakes(self, plane: Plane) -> np.ndarray:
        """The signed rows with y·f ≤ 0."""
        return self.signed[self.margins(plane) <= 0]

    def loss(self, plane: Plane) -> Fraction:
        """The perceptron's loss L: −Σ y·f over the mistakes."""
        return -sum(self.mistakes(plane) @ plane, Fraction(0))

    def trace(self, **options: Any) -> Trace:
        return trace(self.X, self.y.tolist(), **options)

    def svm(self, **options: Any) -> SVMProblem:
        return SVMProblem(self.X, self.y.tolist(), self.C, **options)

    def optimum(self, **options: Any) -> ExactSolution:
        """For a kernel with rational values."""
        return cast(ExactSolution, self.svm(**options).solve_exact())


def points(*rows: tuple[Any, ...], C: Any = None) -> Data:
    return Data(rows, None if C is None else Fraction(C))


def plane(*entries: Any) -> Plane:
    return to_fractions(entries, "plane", 1)


def plane_of(result: Any) -> Plane:
    """The plane of a solution, a trace or a step."""
    return plane(*result.w, result.b)


def squared(vector: np.ndarray) -> Fraction:
    return vector @ vector


TRIO = points((3, 3, +1), (4, 3, +1), (1, 1, -1))
PAIR = points((0, -1), (1, +1))
XOR = points((0, 0, -1), (0, 1, +1), (1, 1, -1), (1, 0, +1))
CONFLICT = points((0, +1), (0, -1))


def random_plane(rng: Generator) -> Plane:
    """Whole entries from −2 to 2, and w ≠ 0."""
    w = rng.permutation([rng.choice([-2, -1, 1, 2]), rng.integers(-2, 3)])
    return plane(*w, rng.integers(-2, 3))


def separable(rng: Generator) -> list[Data]:
    """Sets of distinct grid points, labelled by the side of a plane on which they lie."""

    def draw() -> Data:
        *w, b = random_plane(rng).astype(int)
        sides = {label: _GRID[label * (_GRID @ w + b) > 0] for label in (+1, -1)}
        rows = [(*x, label) for label, side in sides.items() for x in rng.permutation(side)[: rng.integers(2, 5)]]
        return points(*map(tuple, rng.permutation(rows).tolist()))

    return [draw() for _ in range(_CASES)]


def overlapping(rng: Generator) -> list[Data]:
    """Sets that no plane separates, since one point lies midway between two of the other class. Each has a C."""

    def draw(C: Fraction) -> Data:
        centre, *others = rng.permutation(_GRID)[:5]
        step, label = random_plane(rng)[:-1].astype(int), rng.choice([-1, 1])
        rows = [(*(centre - step), label), (*centre, -label), (*(centre + step), label)]
        rows += [(*x, sign) for x, sign in zip(others, (-1, 1, *rng.choice([-1, 1], 2)), strict=True)]
        return points(*map(tuple, rng.permutation(rows).tolist()), C=C)

    return [draw(_COSTS[k % len(_COSTS)]) for k in range(_CASES)]
