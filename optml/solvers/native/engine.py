"""Chooses the method, and has every proposal judged by the certificate."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from optml.certificate import Certificate, certify
from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats
from optml.core.compiled import compiled
from optml.core.threads import interruptible
from optml.kernels.grams import FeatureGram, Gram, MatrixGram
from optml.kernels.points import Points
from optml.solvers.native import coordinates, decomposition, newton, ridge_system
from optml.solvers.native.newton_system import ALWAYS_IN_FEATURES, LARGEST_FACTOR
from optml.solvers.native.run import Run
from optml.solvers.native.smo import makes_rows_on_demand

Method = Callable[[StandardForm, Run, Answer | None], Answer]


class Result(NamedTuple):
    answer: Answer
    certificate: Certificate


def solve(form: StandardForm, run: Run, start: Answer | None = None) -> Result:
    """The first answer that is certified, or else the best one found. Raises `Diverged` if the dual is unbounded."""
    results = []
    with np.errstate(all="ignore"):  # whatever overflows is caught by the certificate
        for method in _methods(form, run, start):
            for answer in (_within_limits if form.sums_are_limits else _variants)(form, run, method, start):
                results.append(Result(answer, certify(form, answer, run.tol)))
                if results[-1].certificate.ok:
                    return results[-1]
            if run.exhausted:
                break
    return min(results, key=lambda result: result.certificate.error)


def _methods(form: StandardForm, run: Run, start: Answer | None) -> Iterator[Method]:
    gram = form.gram
    if form.twice and len(form.sums) and not form.has_budget and _zero_violation(form) <= 4 * EPS * form.unit:
        yield _at_zero
    if not isinstance(gram, FeatureGram):
        if ridge_system.applies(form):
            yield ridge_system.solve
        yield decomposition.solve
        if len(form.rows) > decomposition.WHOLE and gram.coarse() is not None:
            yield partial(decomposition.solve, in_float32=False)
        return
    n_rows, width = len(form.rows), gram.points.width
    if not form.may_diverge:
        if not run.by_passes and _kernel_is_cheaper(form, width):
            yield _through_the_kernel
        elif width > ALWAYS_IN_FEATURES and not gram.points.dense and len(form.sums) <= 1:
            yield _by_coordinates
    yield newton.solve
    if min(n_rows, width) <= LARGEST_FACTOR and n_rows * width <= 1e8:
        yield _on_rotated_features


def _zero_violation(form: StandardForm) -> float:
    return float(form.p.max(where=form.hi > 0, initial=-np.inf) - form.p.min(where=form.lo < 0, initial=np.inf))


def _at_zero(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    """Where one tube holds all the targets. An optimum of 0 is reached exactly or not at all."""
    beta = np.zeros(len(form.p))
    w = np.zeros(form.gram.points.width) if isinstance(form.gram, FeatureGram) else None
    return Answer(beta, form.intercepts(beta, form.p), w)


def _kernel_is_cheaper(form: StandardForm, width: int) -> bool:
    """SMO wins on wide data, and on small data unless C is large for its units."""
    n_rows = len(form.rows)
    if n_rows <= min(2 * width, LARGEST_FACTOR):
        return True
    if n_rows > min(8 * width + 600, decomposition.WHOLE):
        return False
    return float((form.hi - form.lo) @ form.gram.sizes[form.rows] ** 2) < 1e4 * n_rows * form.unit


def _within_limits(form: StandardForm, run: Run, method: Method, start: Answer | None) -> Iterator[Answer]:
    """Where the sums do not bind, meeting them takes large multipliers that cancel, which is slow and loses digits.
    A rough answer shows whether that is so, and the problem is then solved with only their total kept."""
    budget = np.abs(form.sums).sum()

    def net(answer: Answer) -> Floats:
        return np.clip(np.tile(answer.beta.reshape(2, -1).sum(axis=0), 2), form.lo, form.hi)

    rough = start if form.p_size else Answer(0 * form.p, 0 * form.sums)
    if rough is None or rough.level:  # a start with no level was itself within the limits
        tol, run.tol = run.tol, max(run.tol, 1e-2)
        rough, run.tol = method(form, run, start), tol
    if np.abs(net(rough)).sum() < 0.9999 * budget:
        loose = replace(form, groups=np.zeros_like(form.groups), sums=np.zeros(1))
        for answer in _variants(loose, run, method, Answer(net(rough), np.array([rough.intercept]), rough.w)):
            if np.abs(net(answer)).sum() > budget:
                break
            yield replace(answer, beta=net(answer), b=answer.b.repeat(2))
        else:
            return
    yield from _variants(form, run, method, rough)


def _variants(form: StandardForm, run: Run, method: Method, start: Answer | None) -> Iterator[Answer]:
    """The method's answer, after a tidier version of it if there is one, and then safer ones."""
    answer = method(form, run, start)
    beta = answer.beta
    n_dust, lo, hi, n_free, n_support = _pin_dust(beta, form.lo, form.hi)
    if n_dust:
        pinned = replace(form, lo=lo, hi=hi)
        tidy = method(pinned, run, answer)
        if not form.free(tidy.beta).any():
            tidy = replace(tidy, b=form.intercepts(tidy.beta, gradient_at(form, tidy)))
        yield tidy
    yield answer
    if form.sums.any() and not run.exhausted:  # a cold start may have put weight on a far row, and lost digits to it
        yield method(form, run, answer)
    if not n_free == n_support > 0 or form.sums.any() or not ((form.lo == 0) | (form.hi == 0)).all():
        return
    # With C far above every multiplier, C times the rounding of a margin outweighs the objective: clear the margin.
    if form.twice:
        narrowing = 0.2 * run.tol * (form.p @ beta) / np.abs(beta).sum()
        yield method(replace(form, p=form.p + np.where(form.hi > 0, narrowing, -narrowing)), run, answer)
    else:
        free = form.free(beta)
        shortfall = (
            np.abs(
                gradient_at(form, answer)[free] - np.broadcast_to(form.per_variable(answer.b), free.shape)[free]
            ).max()
            / form.unit
        )
        stretch = 1 + 2 * shortfall + 0.1 * run.tol
        yield Answer(stretch * beta, stretch * answer.b, None if answer.w is None else stretch * answer.w)


@compiled
def _pin_dust(beta: Floats, lo: Floats, hi: Floats) -> tuple[int, Floats, Floats, int, int]:
    """A point on the margin whose multiplier is 0 can be left with rounding dust. Suspects are pinned to their bound,
    so that the rest can be solved again; the certificate then says whether they were dust.

    Returns the number of suspects, the pinned bounds, and the numbers of free and of non-zero multipliers.
    """
    largest, n_dust, n_free, n_support = 0.0, 0, 0, 0
    for value in beta:
        largest, n_support = max(largest, abs(value)), n_support + (value != 0)
    pinned_lo, pinned_hi = np.empty(len(beta)), np.empty(len(beta))
    for i in range(len(beta)):
        below, above = beta[i] - lo[i], hi[i] - beta[i]
        dust = 0 < min(below, above) < 1e-8 * min(largest, below + above)
        nearest = lo[i] if below < above else hi[i]
        pinned_lo[i], pinned_hi[i] = nearest if dust else lo[i], nearest if dust else hi[i]
        n_dust, n_free = n_dust + dust, n_free + (min(below, above) > 0)
    return n_dust, pinned_lo, pinned_hi, n_free, n_support


def gradient_at(form: StandardForm, answer: Answer) -> np.ndarray:
    """p − Kβ − ridge·β, taken from w where there is one."""
    if answer.w is not None and isinstance(form.gram, FeatureGram):
        return form.p - form.gram.points.dot(form.rows, answer.w) - form.ridge * answer.beta
    return form.p - form.times(answer.beta) - form.ridge * answer.beta


def _through_the_kernel(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    """For few rows or many columns, where the Gram matrix costs less than a Hessian in w."""
    assert isinstance(form.gram, FeatureGram)
    inner: Gram = form.gram
    rows = form.rows
    if not makes_rows_on_demand(inner, len(rows)):
        inner, rows = MatrixGram(inner.block(rows, rows), inner.sizes[rows]), np.arange(len(rows))
    method = ridge_system.solve if ridge_system.applies(form) else decomposition.solve
    answer = method(replace(form, gram=inner, rows=rows), run, start)
    return replace(answer, w=form.gram.points.combine(form.rows, answer.beta))


def _by_coordinates(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    """For wide sparse data. Where coordinate descent is slow, Newton's method goes on from where it stopped."""
    answer, finished = coordinates.solve(form, run, start)
    return answer if finished else newton.solve(form, run, answer)


def _on_rotated_features(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    """A rotation leaves the problem as it is, and turns collinear columns into columns of different scale."""
    assert isinstance(form.gram, FeatureGram)
    features = form.gram.points.matrix[form.rows]
    features = features if isinstance(features, np.ndarray) else features.toarray()
    order = np.argsort(-form.gram.magnitudes)  # largest first, so that QR keeps the small features' digits
    axes, triangle, pivots = interruptible(lambda: qr(features.T[order], mode="economic", pivoting=True))
    rotated = np.ascontiguousarray(triangle.T[np.argsort(pivots)])
    gram = FeatureGram(Points(rotated), np.abs(rotated).max(axis=0))
    answer = newton.solve(replace(form, gram=gram, rows=np.arange(len(form.rows))), run, None, by_features=True)
    return replace(answer, w=(axes @ answer.w)[np.argsort(order)])
