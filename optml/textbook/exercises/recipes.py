"""Draws small problems at random until the exact solver finds one that has the wanted trap and a tidy answer."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from random import Random
from typing import Any, cast

import numpy as np

from optml.certificate import Witness
from optml.core.errors import NotSeparableError, SolverError
from optml.svm.exact_solution import ExactSolution
from optml.svm.problem import SVMProblem
from optml.textbook.exercises.margin_equations import MarginEquations, on_margin
from optml.textbook.tracing.tracer import trace

MAX_DRAWS = 5_000  # the rarest kind of exercise turns up about once in 40
QUADRATIC: dict[str, Any] = {"kernel": "poly", "gamma": 1, "degree": 2, "coef0": 1}
_MOST_UPDATES = 7  # of a drawn perceptron exercise; more are tedious
_GRID = list(product(range(-2, 5), repeat=2))
_NORMALS = [pair for pair in product(range(-2, 3), repeat=2) if math.gcd(*pair) == 1]
_DENOMINATORS = {1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 16}  # of a tidy answer
_MAX_NUMERATOR = 30

Labelled = list[tuple[tuple[int, ...], int]]
Solved = ExactSolution | Witness


@dataclass(frozen=True)
class Recipe:
    """`draw` proposes points, and `suits` judges their exact answer. C is one of `costs`; None is the hard margin."""

    draw: Callable[[Random], Labelled]
    suits: Callable[[Any], bool]
    costs: tuple[Fraction | None, ...] = (None,)
    quadratic: bool = False
    answer: type[Solved] = ExactSolution


def find(recipe: Recipe, rng: Random) -> SVMProblem:
    """The first draw that suits the recipe."""
    for _ in range(MAX_DRAWS):
        points = recipe.draw(rng)
        if len({sign for _, sign in points}) < 2:
            continue
        rng.shuffle(points)
        X, y = [list(point) for point, _ in points], [sign for _, sign in points]
        problem = SVMProblem(X, y, C=rng.choice(recipe.costs), **(QUADRATIC if recipe.quadratic else {}))
        answer = solved(problem)
        if isinstance(answer, recipe.answer) and _is_tidy(answer) and recipe.suits(answer):
            return problem
    raise SolverError(f"No tidy exercise turned up in {MAX_DRAWS:,} draws. Try another seed.")


def solved(problem: SVMProblem) -> Solved:
    """The vertex that the solver ends at can depend on rounding, and an exercise must not, so take the first."""
    try:
        solution = cast(ExactSolution, problem.solve_exact())
    except NotSeparableError as refusal:
        return refusal.witness
    alpha = solution.alpha_vertices[0]
    support = [i for i, value in enumerate(alpha) if value]
    return replace(solution, alpha=alpha, support=support, coefficients=solution.problem.coefficients(alpha))


def _around_a_line(rng: Random, on_margins: tuple[int, int], beyond: int, inside: int = 0) -> Labelled:
    """So many grid points on each margin of a random line, beyond the margins, and between them; or none at all."""
    (p, q), half_width, (u, v) = rng.choice(_NORMALS), rng.randint(1, 5), rng.choice(_GRID)
    level = {point: p * (point[0] - u) + q * (point[1] - v) + half_width for point in _GRID}
    sign = rng.choice((-1, 1))
    wanted = [
        ([(point, sign) for point in _GRID if level[point] == half_width], on_margins[0]),
        ([(point, -sign) for point in _GRID if level[point] == -half_width], on_margins[1]),
        ([(point, sign if level[point] > 0 else -sign) for point in _GRID if abs(level[point]) > half_width], beyond),
        ([(point, rng.choice((-1, 1))) for point in _GRID if abs(level[point]) < half_width], inside),
    ]
    if any(len(choices) < count for choices, count in wanted):
        return []
    return [point for choices, count in wanted for point in rng.sample(choices, count)]


def _scattered(rng: Random) -> Labelled:
    """Four points that are not on one line, and so have at most one witness."""
    points = rng.sample(_GRID, 4)
    if np.linalg.matrix_rank(np.subtract(points, points[0])) < 2:
        return []
    return [(point, rng.choice((-1, 1))) for point in points]


def _on_an_axis(rng: Random) -> Labelled:
    """One class on both sides of the other."""
    places, sign = sorted(rng.sample(range(-4, 5), rng.randint(4, 5))), rng.choice((-1, 1))
    start, stop = sorted(rng.sample(range(1, len(places)), 2))
    return [((x,), sign if start <= i < stop else -sign) for i, x in enumerate(places)]


def _tidy(values: Iterable[Any]) -> bool:
    return all(value.denominator in _DENOMINATORS and abs(value.numerator) <= _MAX_NUMERATOR for value in values)


def _is_tidy(answer: Solved) -> bool:
    if isinstance(answer, Witness):
        return _tidy([*answer.weights, *(() if answer.point is None else answer.point)])
    numbers = [*answer.alpha, *(answer.w or ()), *answer.b_interval, answer.b, answer.objective]
    return answer.squared_norm > 0 and _tidy(numbers)


def _is_plain(solution: ExactSolution) -> bool:
    """α is unique, and the points on the margin are exactly those with 0 < α < C."""
    free = [i for i in solution.support if solution.alpha[i] != solution.problem.C]
    return len(free) >= 2 and on_margin(solution) == free and solution.alpha_unique


def _has_a_segment_of_alphas(solution: ExactSolution) -> bool:
    """Two points of each class are on the margin, so that any one of their multipliers settles the others."""
    signs, vertices = [solution.problem.y[i] for i in on_margin(solution)], solution.alpha_vertices
    return sorted(signs) == [-1, -1, 1, 1] and len(vertices) == 2 and all(map(_tidy, vertices))


def _has_an_idle_margin_point(solution: ExactSolution) -> bool:
    return len(on_margin(solution)) == len(solution.support) + 1 and solution.alpha_unique


def _punishes_forcing(solution: ExactSolution) -> bool:
    """With every point forced onto the margin, α is negative for just the point that is no support vector."""
    forced = MarginEquations(solution.problem, list(range(len(solution.alpha)))).unique_solution()
    if forced is None or not _tidy(forced) or not _is_plain(solution):
        return False
    idle = [value == 0 for value in solution.alpha]
    return any(idle) and [value < 0 for value in forced[:-1]] == idle


def _leaves_b_open(solution: ExactSolution) -> bool:
    return solution.b_interval[0] < solution.b_interval[1] and 0 in solution.alpha


def _ends_in_a_few_updates(solution: ExactSolution) -> bool:
    run = trace(np.array(solution.problem.X), solution.problem.y, order="cyclic", max_updates=_MOST_UPDATES)
    return run.converged and run.updates >= 4


def _fractions(*texts: str) -> tuple[Fraction, ...]:
    return tuple(map(Fraction, texts))


TOPICS = {
    "svm": Recipe(lambda rng: _around_a_line(rng, (2, 1), rng.randint(2, 3)), _is_plain),
    "kernel": Recipe(_on_an_axis, _is_plain, quadratic=True),
    "perceptron": Recipe(lambda rng: _around_a_line(rng, (1, 1), 2), _ends_in_a_few_updates),
}
TRAPS = {
    "alpha-not-unique": Recipe(lambda rng: _around_a_line(rng, (2, 2), 1), _has_a_segment_of_alphas),
    "b-interval": Recipe(
        lambda rng: _around_a_line(rng, (0, 0), 2, inside=2), _leaves_b_open, _fractions("1/10", "1/4", "1/2")
    ),
    "zero-alpha": Recipe(lambda rng: _around_a_line(rng, (2, 1), 2), _has_an_idle_margin_point),
    "negative-alpha": Recipe(lambda rng: _around_a_line(rng, (1, 1), 1), _punishes_forcing),
    "not-separable": Recipe(_scattered, lambda witness: all(witness.weights), answer=Witness),
    "at-bound": Recipe(
        lambda rng: _around_a_line(rng, (1, 1), 2, inside=1),
        lambda solution: any(solution.slack) and _is_plain(solution),
        _fractions("1/2", "1", "2"),
    ),
}
