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
from optml.core.threads import interruptible
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Points
from optml.solvers.native import coordinates, decomposition, near_bounds, newton, ridge_system
from optml.solvers.native.newton_system import ALWAYS_IN_FEATURES
from optml.solvers.native.run import Run
from optml.solvers.native.switching import LARGEST_FACTOR, suits_smo
from optml.solvers.native.through_the_kernel import ThroughTheKernel

Method = Callable[[StandardForm, Run, Answer | None], Answer]

_FEW_ROWS = 200  # up to here, even a sparse problem's whole Gram matrix costs less than sweeps over its rows
_DENSE_ENTRIES = 1e8  # the largest dense copy that is made to rotate the features
_ROUGH = 1e-2  # a tol that is enough to tell whether the sums bind
_SPENT = 0.9999  # of the budget; a rough answer that uses more is taken to be bound by it
_STRICTER = 0.01  # of tol, for a second attempt
_CLEARANCE = 0.2  # of tol: what may be given up to keep the points off the margin's kink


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
                if results[-1].certificate.ok or run.margin_lost:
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
        is_text = width > ALWAYS_IN_FEATURES and not gram.points.dense and len(form.sums) <= 1
        by_kernel = not run.by_passes and _kernel_is_cheaper(form, width)
        if is_text and (n_rows > _FEW_ROWS or not by_kernel):
            yield partial(_by_coordinates, then=ThroughTheKernel() if by_kernel else newton.solve)
        elif by_kernel:
            yield ThroughTheKernel()
    yield newton.solve
    if min(n_rows, width) <= LARGEST_FACTOR and n_rows * width <= _DENSE_ENTRIES:
        yield _on_rotated_features


def _zero_violation(form: StandardForm) -> float:
    return float(form.p.max(where=form.hi > 0, initial=-np.inf) - form.p.min(where=form.lo < 0, initial=np.inf))


def _at_zero(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    """Where one tube holds all the targets. An optimum of 0 is reached exactly or not at all."""
    beta = np.zeros(len(form.p))
    w = np.zeros(form.gram.points.width) if isinstance(form.gram, FeatureGram) else None
    return Answer(beta, form.intercepts(beta, form.p), w)


def _kernel_is_cheaper(form: StandardForm, width: int) -> bool:
    stiffness = float(form.width @ form.gram.sizes[form.rows] ** 2) / len(form.rows) / form.unit
    return suits_smo(len(form.rows), width, stiffness)


def _within_limits(form: StandardForm, run: Run, method: Method, start: Answer | None) -> Iterator[Answer]:
    """Where the sums do not bind, meeting them takes large multipliers that cancel, which is slow and loses digits.
    A rough answer shows whether that is so, and the problem is then solved with only their total kept."""
    budget = np.abs(form.sums).sum()

    def net(answer: Answer) -> Floats:
        return np.clip(np.tile(answer.beta.reshape(2, -1).sum(axis=0), 2), form.lo, form.hi)

    rough = start if form.p_size else Answer(0 * form.p, 0 * form.sums)
    if rough is None or rough.level:  # a start with no level was itself within the limits
        with run.at_tol(max(run.tol, _ROUGH)):
            rough = method(form, run, start)
    if np.abs(net(rough)).sum() < _SPENT * budget:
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
    suspects = near_bounds.suspects(beta, form.lo, form.hi, np.abs(beta).max())
    if suspects.any():  # they are pinned to their bounds, and the certificate then says whether they belong there
        nearest = near_bounds.nearest_bounds(beta, form.lo, form.hi)
        pinned = replace(form, lo=np.where(suspects, nearest, form.lo), hi=np.where(suspects, nearest, form.hi))
        tidy = method(pinned, run, answer)
        if not form.free(tidy.beta).any():
            tidy = replace(tidy, b=form.intercepts(tidy.beta, gradient_at(form, tidy)))
        yield tidy
    yield answer
    if run.exhausted:
        return
    with run.at_tol(_STRICTER * run.tol):  # this also starts afresh from β, without the rounding of the way there
        again = method(form, run, answer)
    yield again
    one_sided = ((form.lo == 0) | (form.hi == 0)).all()
    if form.has_budget or not (one_sided and beta.any() and np.array_equal(form.free(beta), beta != 0)):
        return
    # With C far above every multiplier, C times the rounding of a margin outweighs the objective: clear the margin.
    if form.twice:
        narrowing = _CLEARANCE * run.tol * (form.p @ beta) / np.abs(beta).sum()
        yield method(replace(form, p=form.p + np.where(form.hi > 0, narrowing, -narrowing)), run, answer)
    else:
        slopes = gradient_at(form, answer) - form.per_variable(answer.b)
        shortfall = np.abs(slopes[form.free(beta)]).max() / form.unit
        stretch = 1 + 2 * shortfall + _CLEARANCE / 2 * run.tol
        yield Answer(stretch * beta, stretch * answer.b, None if answer.w is None else stretch * answer.w)


def gradient_at(form: StandardForm, answer: Answer) -> Floats:
    """p − Kβ − ridge·β, taken from w where there is one."""
    if answer.w is not None and isinstance(form.gram, FeatureGram):
        return form.p - form.gram.points.dot(form.rows, answer.w) - form.ridge * answer.beta
    return form.p - form.times(answer.beta) - form.ridge * answer.beta


def _by_coordinates(form: StandardForm, run: Run, start: Answer | None, then: Method = newton.solve) -> Answer:
    """For wide sparse data. Where coordinate ascent is slow, another method goes on from where it stopped."""
    answer, finished = coordinates.solve(form, run, start)
    return answer if finished else then(form, run, answer)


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
