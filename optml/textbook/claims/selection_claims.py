"""Claims about estimating an SVM's error and choosing its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod
from typing import Any, TypeAlias, cast

import sympy as sp
from numpy.random import Generator

from optml.core.display import show
from optml.svm.exact_solution import Enclosure
from optml.textbook.claims.claim import Findings, Topic, counterexample, remark, sample
from optml.textbook.claims.small_data import Data, Plane, overlapping, plane, plane_of, points, separable

topic = Topic("selection")

Row: TypeAlias = tuple[int, ...]
Population: TypeAlias = dict[Row, Fraction]  # the probability of each labelled point
Learner: TypeAlias = Callable[[tuple[Row, ...]], Plane]


def _learner(C: Any) -> Learner:
    """The exact SVM. Shown one class only, it predicts that class."""

    @cache
    def learn(*rows: Row) -> Plane:
        *x, label = rows[0]
        one_class = all(row[-1] == label for row in rows)
        return plane(*[0] * len(x), label) if one_class else plane_of(points(*rows, C=C).optimum())

    return lambda rows: learn(*sorted(rows))


def _errors(model: Plane, rows: Sequence[Row]) -> int:
    """A tie counts as an error."""
    return len(points(*rows).mistakes(model))


def _cross_validated(learn: Learner, rows: tuple[Row, ...], folds: int) -> Fraction:
    size = len(rows) // folds
    starts = range(0, len(rows), size)
    return Fraction(sum(_errors(learn(rows[:k] + rows[k + size :]), rows[k : k + size]) for k in starts), len(rows))


def _leave_one_out(data: Data) -> Fraction:
    return _cross_validated(_learner(data.C), data.rows, len(data.rows))


def _support_share(data: Data) -> Fraction:
    return Fraction(len(data.optimum().support), len(data.rows))


def _expected(statistic: Callable[[tuple[Row, ...]], Any], population: Population, size: int) -> Fraction:
    """The exact mean over every sample of this size."""
    samples = product(population, repeat=size)
    return sum((prod(population[row] for row in rows) * statistic(rows) for rows in samples), Fraction(0))


def _true_error(learn: Learner, population: Population, size: int) -> Fraction:
    """The chance that a model trained on `size` points gets the next point wrong."""
    return _expected(lambda rows: _errors(learn(rows[1:]), rows[:1]), population, size + 1)


@topic.false(
    "An SVM cannot overfit.",
    instead="with a narrow kernel and a large C it learns noise by heart.",
)
def no_overfitting(rng: Generator) -> Findings:
    cost = 100
    data = points(*enumerate(rng.permutation([-1, 1] * 10).tolist()), C=cost)
    objective = cast(Enclosure, data.svm(kernel="rbf", gamma=10).solve_exact()).upper
    yield counterexample(
        f"With 20 shuffled labels on 0, …, 19, gamma = 10 and C = {cost}, the objective is proved to be below C, near "
        f"{float(objective):.3g}. So Σξ < 1 and no training point is wrong, though on labels that are coin flips "
        "every classifier errs half the time.",
        objective < cost,
    )


@topic.conditional(
    "The share of support vectors is at least the leave-one-out error, with ties counted as errors.",
    condition="w ≠ 0, and b is taken from the middle of its interval.",
    basis="sampled",
)
def leave_one_out_bound(rng: Generator) -> Findings:
    sets = [data for data in separable(rng) + overlapping(rng) if data.optimum().squared_norm]
    yield sample(
        "It bounds the error of n exact refits", sets, lambda data: _leave_one_out(data) <= _support_share(data)
    )
    data = points(*[(0, +1)] * 3, *[(0, -1)] * 2, C=1)
    error, share = _leave_one_out(data), _support_share(data)
    yield counterexample(f"On {data}, w = 0, the share can be {share}, and the error is {error}.", error > share)
    data = points((-3, -1), (-2, -1), (2, +1), (3, +1))
    error, share = _leave_one_out(data), _support_share(data)
    yield remark(
        f"It is a bound, not an estimate: on {data} the share is {share} and the error {error}.", error < share
    )


@topic.conditional(
    "k-fold cross-validation is an unbiased estimate of the model's error on new points.",
    condition="the model is one trained on n − n/k points, not on all n. Equal folds need k to divide n.",
    basis="sampled",
)
def kfold_unbiased(rng: Generator) -> Findings:
    learn = _learner(C=1)

    def estimate(population: Population, size: int, folds: int) -> Fraction:
        return _expected(lambda rows: _cross_validated(learn, rows, folds), population, size)

    def draw_population() -> Population:
        rows = zip(rng.permutation(5).tolist(), (+1, -1, +1), strict=False)
        weights = rng.integers(1, 6, 3).tolist()
        return {row: Fraction(weight, sum(weights)) for row, weight in zip(rows, weights, strict=True)}

    def is_unbiased(case: tuple[Population, int]) -> bool:
        population, folds = case
        return estimate(population, 4, folds) == _true_error(learn, population, 4 - 4 // folds)

    cases = [(draw_population(), folds) for folds in (2, 4, 2, 4)]
    yield sample("Over all samples of n = 4, its mean is exactly the error of the smaller model", cases, is_unbiased)
    two_points: Population = {(1, +1): Fraction(1, 2), (-1, -1): Fraction(1, 2)}
    estimated, true = estimate(two_points, 2, 2), _true_error(learn, two_points, 2)
    yield counterexample(
        f"With 1:+ and -1:− equally likely and n = k = 2, its mean is {estimated}, and the full model's error {true}.",
        estimated != true,
    )


@topic.false(
    "The best cross-validated error found by tuning is an unbiased estimate, so tuning minimises the true error.",
    instead="the least of several estimates is too low. Judge the winner on points that took no part in the choice.",
)
def tuned_score_unbiased(rng: Generator) -> Findings:
    coin_flips: Population = {(0, +1): Fraction(1, 2), (0, -1): Fraction(1, 2)}
    candidates: list[Learner] = [lambda _: plane(0, +1), lambda _: plane(0, -1)]
    best = _expected(lambda rows: min(_cross_validated(learn, rows, 2) for learn in candidates), coin_flips, 2)
    true = [_true_error(learn, coin_flips, 2) for learn in candidates]
    yield counterexample(
        f"On two labels that are coin flips, the better of the two constant classifiers scores {best} on average. "
        f"Their true errors are {show(true)}.",
        best < min(true),
    )


@topic.false(
    "Grid search and particle swarm search find the best parameters.",
    instead="a grid gives the best of its own points, and a swarm can come to rest where there is no optimum at all.",
)
def search_is_global(rng: Generator) -> Findings:
    data, grid = points((-3, -1), (-2, -1), (2, +1), (3, +1)), [Fraction(1, 1000), Fraction(1, 100)]
    *on_grid, off_grid = (_leave_one_out(replace(data, C=C)) for C in [*grid, Fraction(1)])
    yield counterexample(
        f"On {data}, the grid C = {show(grid)} has the leave-one-out errors {show(on_grid)}, and C = 1 has {off_grid}.",
        off_grid < min(on_grid),
    )
    x, v, own_best, swarm_best, inertia, own_pull, swarm_pull = sp.symbols("x v p g omega c1r1 c2r2")
    velocity = inertia * v + own_pull * (own_best - x) + swarm_pull * (swarm_best - x)
    next_velocity, slope = velocity.subs({v: 0, own_best: x, swarm_best: x}), (x**2).diff(x).subs(x, 1)
    yield counterexample(
        "Particles move by v ← ωv + c₁r₁(p − x) + c₂r₂(g − x) and x ← x + v, where p and g are their own and the "
        f"swarm's best positions. At rest at x = p = g = 1 they get v = {next_velocity} whatever the weights, so on "
        f"x² they stay for ever on a slope of {slope}.",
        next_velocity == 0 != slope,
    )
