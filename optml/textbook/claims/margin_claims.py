"""Claims about the SVM's margin, its slacks and its intercept."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import sympy as sp
from numpy.random import Generator

from optml.core.display import show
from optml.core.errors import NotSeparableError
from optml.svm.exact_solution import ExactSolution
from optml.textbook.claims.claim import Findings, Topic, counterexample, proof, remark, sample
from optml.textbook.claims.identities import b, dot, f, identical, norm_squared, vector, w
from optml.textbook.claims.raw_optima import near, reaches
from optml.textbook.claims.small_data import (
    TRIO,
    XOR,
    Data,
    Plane,
    overlapping,
    plane,
    plane_of,
    points,
    separable,
    squared,
)

topic = Topic("margin")

_PLUS, _MINUS = vector("x_+"), vector("x_-")

_NO_FREE_VECTOR = points((1, +1), (-1, -1), C="1/4")


def _squared_distance(data: Data, plane: Plane) -> Fraction:
    """From a separating plane to the nearest point."""
    return min(data.margins(plane)) ** 2 / squared(plane[:-1])


def _objective(data: Data, plane: Plane) -> Fraction:
    return squared(plane[:-1]) / 2 + data.C * np.maximum(1 - data.margins(plane), 0).sum()


@topic.conditional(
    "The band between the classes is 2/‖w‖ wide.",
    condition="the nearest points of both classes have y·f = 1. A plane alone does not fix the scale of (w, b).",
    basis="proved",
)
def margin_width(rng: Generator) -> Findings:
    yield proof(
        "Two points lie w·(x₊ − x₋)/‖w‖ = (f(x₊) − f(x₋))/‖w‖ apart along the normal, which is then 2/‖w‖.",
        identical(dot(w, _PLUS - _MINUS), f(_PLUS) - f(_MINUS)),
    )
    doubled = 2 * plane_of(TRIO.optimum())
    claimed, width = 4 / squared(doubled[:-1]), 4 * _squared_distance(TRIO, doubled)
    yield counterexample(
        f"On {TRIO}, {show(doubled)} is the optimal plane, with (2/‖w‖)² = {claimed} but a squared width of {width}.",
        claimed != width,
    )


@topic.conditional(
    "A separating (w, b) can be scaled until the nearest point has y·f = 1, "
    "so the plane of widest margin minimises ½‖w‖² subject to y·f ≥ 1. It is unique.",
    condition="the sample is finite and separable, and holds both classes.",
    basis="sampled",
)
def widest_margin(rng: Generator) -> Findings:
    def scales(data: Data) -> bool:
        found = plane_of(data.trace())
        scaled = found / min(data.margins(found))
        return min(data.margins(scaled)) == 1 and _squared_distance(data, scaled) == 1 / squared(scaled[:-1])

    def is_widest(data: Data) -> bool:
        best, primal = data.optimum(), data.svm().primal()
        rivals = [plane_of(data.trace(order=order)) for order in ("first", "cyclic")]
        widest = max(_squared_distance(data, rival) for rival in [plane_of(best), *rivals]) == 1 / best.squared_norm
        same = reaches(primal, best.squared_norm / 2) and near([*primal.w.value, primal.b.value], plane_of(best))
        return widest and same and best.b_interval == (best.b, best.b)

    sets = [TRIO, *separable(rng)]
    yield sample("Divided by its least y·f, a plane has the margin 1/‖w‖", sets, scales)
    yield sample("The cvxpy primal gives the exact plane, and no perceptron's plane is wider", sets, is_widest)
    k = sp.Symbol("k", positive=True)
    yield counterexample(
        "x = 0 separates all the points 1/k:+ and -1/k:−, but for any (w, b) the two y·f of a pair have a sum that "
        "tends to 0.",
        sp.limit((w / k + b) - (-w / k + b), k, sp.oo) == 0,
    )
    try:
        XOR.optimum()
    except NotSeparableError as refusal:
        yield counterexample(
            f"On {XOR} both hulls hold {show(refusal.witness.point)}, and the program is infeasible.",
            refusal.witness.residual == 0 and reaches(XOR.svm().primal(), math.inf),
        )


@topic.false(
    "The soft-margin SVM has one optimal (w, b).",
    instead="w is unique, but with no α strictly between 0 and C, b can range over an interval.",
)
def unique_intercept(rng: Generator) -> Findings:
    data, best = _NO_FREE_VECTOR, _NO_FREE_VECTOR.optimum()
    (low, high), (w0, _) = best.b_interval, plane_of(best)
    values = {_objective(data, plane(w0, end)) for end in (low, high)}
    yield counterexample(
        f"On {data}, w = {w0} has the optimal value {best.objective} with every b from {low} to {high}.",
        low < high and values == {best.objective},
    )
    u, v = _PLUS, _MINUS
    yield remark(
        "Midway between u and v, ‖w‖² is ¼‖u − v‖² below its mean value, so two different w cannot both be optimal.",
        identical(norm_squared((u + v) / 2), (norm_squared(u) + norm_squared(v)) / 2 - norm_squared(u - v) / 4),
    )


def _midway_intercepts(data: Data, best: ExactSolution) -> list[Fraction]:
    """−½ w·(x₊ + x₋), for every choice of one support vector from each class."""
    sides = ([data.X[i] for i in best.support if data.y[i] == label] for label in (+1, -1))
    return [-plane_of(best)[:-1] @ (positive + negative) / 2 for positive, negative in product(*sides)]


@topic.conditional(
    "b = −½ w·(x₊ + x₋), for any one support vector from each class.",
    condition="the two have equal slacks, as with a hard margin or when both have 0 < α < C.",
    basis="proved",
)
def intercept_formula(rng: Generator) -> Findings:
    slack_plus, slack_minus = sp.symbols("xi_+ xi_-")
    surpluses = (f(_PLUS) - 1 + slack_plus) - (-f(_MINUS) - 1 + slack_minus)
    yield proof(
        "Both have y·f = 1 − ξ. Subtracting the equations leaves b = −½ w·(x₊ + x₋) + ½ (ξ₋ − ξ₊).",
        identical(surpluses / 2, b + dot(w, _PLUS + _MINUS) / 2 - (slack_minus - slack_plus) / 2),
    )

    def gives_b(data: Data) -> bool:
        best = data.optimum()
        return set(_midway_intercepts(data, best)) == {best.b}

    yield sample("With a hard margin, every pair of support vectors gives b", separable(rng), gives_b)
    unequal_slacks = points((0, 0, -1), (2, 1, +1), (2, -1, +1), C="1/4")
    for data, weights, aside in [
        (unequal_slacks, None, ""),
        (_NO_FREE_VECTOR, [1, 4], ", but 4C for the negative class"),
    ]:
        best = data.optimum(sample_weight=weights)
        formula = _midway_intercepts(data, best)[0]
        yield counterexample(
            f"On {data}{aside}, b is {best.b} and the formula gives {formula}.",
            best.b_interval == (best.b, best.b) and formula != best.b,
        )


@topic.conditional(
    "A point with slack ξ < 1 is classified correctly, and one with ξ ≥ 1 wrongly.",
    condition="ξ is the least slack that the plane allows, and is not exactly 1. There f = 0, which has no sign.",
    basis="sampled",
)
def slack_and_errors(rng: Generator) -> Findings:
    def tells_errors(data: Data) -> bool:
        best = data.optimum()
        pairs = zip(best.slack, data.margins(plane_of(best)), strict=True)
        return all((slack < 1, slack > 1) == (margin > 0, margin < 0) for slack, margin in pairs)

    yield sample("ξ < 1 marks the correct points and ξ > 1 the wrong ones", overlapping(rng), tells_errors)
    data, best = _NO_FREE_VECTOR, _NO_FREE_VECTOR.optimum()
    edge = plane(plane_of(best)[0], best.b_interval[1])
    margin = min(data.margins(edge))
    yield counterexample(
        f"On {data}, the optimal plane {show(edge)} leaves a point with ξ = {1 - margin} on the boundary. "
        'The rules "+1 if f ≥ 0" and "−1 if f ≤ 0" both apply to it.',
        margin == 0 and _objective(data, edge) == best.objective,
    )
