"""Solves a standard form with no bounds, such as kernel ridge regression's: the system (K + ridge) β + b = p.

Conjugate gradients need one product with K for each step. Their preconditioner is the ridge plus Nyström's
approximation of K from a sample of the rows, which is K itself for a small problem. It also keeps the sum.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats
from optml.core.threads import interruptible
from optml.solvers.native.run import Run

_WHOLE = 600  # rows up to which the sample is all of them
_SAMPLE_WORK = 10  # a sample of √(this × rows) costs about as much as ten products to set up
_FACTOR_ENTRIES = 2**25  # the most that the preconditioner may hold
_STEPS_PER_SAMPLE = 40  # after so many steps, a sample of twice the size is likely to pay
_GOAL = 1e-3  # of tol, for the largest residual
_MAX_ROUNDS = 50


def applies(form: StandardForm) -> bool:
    if not form.has_ridge or form.twice or len(form.sums) > 1:
        return False
    return bool(np.isinf(form.lo).all() and np.isinf(form.hi).all() and form.ridge.all())


def solve(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    count = len(form.rows)
    beta = form.feasible(np.zeros(count) if start is None else start.beta)
    size = count if count <= _WHOLE else int(math.sqrt(_SAMPLE_WORK * count))
    largest = min(count, max(size, _FACTOR_ENTRIES // count))
    precondition, previous = _preconditioner(form, size), np.inf
    for round_ in range(_MAX_ROUNDS + 1):
        gradient = form.p - form.times(beta) - form.ridge * beta
        b = np.full(len(form.sums), gradient.mean())
        gradient -= b.sum()
        error = float(np.abs(gradient).max())
        noise = EPS * (2 * float(np.linalg.norm(beta)) * form.typical_square + form.p_size)
        goal = max(_GOAL * run.tol * form.unit, noise)
        can_grow = size < largest
        if error <= 2 * goal or run.exhausted or round_ == _MAX_ROUNDS or not (can_grow or error < previous):
            break
        if round_ and can_grow and error > _GOAL * previous:
            size = min(2 * size, largest)
            precondition = _preconditioner(form, size)
        limit = _STEPS_PER_SAMPLE if size < largest else _MAX_ROUNDS * _STEPS_PER_SAMPLE
        beta, previous = beta + _conjugate_gradients(form, gradient, precondition, goal, limit, run), error
    return Answer(beta, b)


def _conjugate_gradients(
    form: StandardForm, residual: Floats, precondition: Callable[[Floats], Floats], goal: float, limit: int, run: Run
) -> Floats:
    """The change of β that removes this residual."""
    change, direction, previous = np.zeros(len(residual)), np.zeros(len(residual)), np.inf
    product = form.gram.product_at(form.rows)
    for _ in range(run.allowance(limit)):
        if len(form.sums):
            residual = residual - residual.mean()  # b takes that up
        error = float(np.abs(residual).max())
        run.report(error / form.unit)
        step = precondition(residual)
        progress = float(residual @ step)
        if error <= goal or not progress > 0:
            break
        direction, previous = step + progress / previous * direction, progress
        pull = product(form.rows, direction) + form.ridge * direction
        length = progress / float(direction @ pull)
        change += length * direction
        residual = residual - length * pull
        run.steps += 1
    return change


def _preconditioner(form: StandardForm, size: int) -> Callable[[Floats], Floats]:
    """The inverse of ridge + LLᵀ, by Woodbury's formula, where LLᵀ is K as far as a sample of this size shows it."""
    sample = np.random.default_rng(0).permutation(form.rows)[:size]
    within = form.gram.block(sample, sample)
    rounding = size * EPS * float(within.diagonal().max())
    triangle, order, rank, _ = interruptible(lambda: lapack.dpstrf(within, tol=rounding, lower=True))
    across = form.gram.block(form.rows, sample[order[:rank] - 1]).T
    root = np.sqrt(np.maximum(form.ridge, rounding))

    def factorise() -> tuple[Floats, tuple[Floats, bool]]:
        scaled = solve_triangular(triangle[:rank, :rank], across, lower=True, overwrite_b=True, check_finite=False)
        scaled /= root
        inner = scaled @ scaled.T
        inner.flat[:: rank + 1] += 1 + rank * EPS * inner.diagonal()
        return scaled, cho_factor(inner, check_finite=False)

    scaled, factor = interruptible(factorise) if rank else (across, None)

    def inverse(vector: Floats) -> Floats:
        vector = vector / root
        if factor is not None:
            vector -= cho_solve(factor, scaled @ vector, check_finite=False) @ scaled
        return vector / root

    if not len(form.sums):
        return inverse
    level = inverse(np.ones(len(root)))

    def keeping_the_sum(vector: Floats) -> Floats:
        step = inverse(vector)
        step -= step.sum() / level.sum() * level
        return step - step.mean()  # what rounding left

    return keeping_the_sum
