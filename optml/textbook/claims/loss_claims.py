"""Claims about planes, and about the perceptron's loss L = −Σ y·f over the mistakes."""

from fractions import Fraction
from itertools import pairwise
from typing import Any

from numpy.random import Generator

from optml.core.display import show
from optml.symbolic.algebra import gradient
from optml.textbook.claims.claim import Findings, Topic, counterexample, proof, remark, sample
from optml.textbook.claims.identities import b, f, identical, norm_squared, total, vector, w, x, y
from optml.textbook.claims.small_data import (
    PAIR,
    TRIO,
    XOR,
    Data,
    overlapping,
    plane,
    plane_of,
    points,
    random_plane,
    squared,
)

topic = Topic("loss")


@topic.conditional(
    "f(x) = 0 is a plane with normal w, at distance abs(f(x))/‖w‖ from x. For a mistake that is −y·f/‖w‖.",
    condition="w ≠ 0 and y = ±1.",
    basis="proved",
)
def distance_to_plane(rng: Generator) -> Findings:
    point, other = vector("u"), vector("z")
    steps = f(point) / norm_squared(w)
    foot = point - steps * w
    pythagoras = steps * f(point) + norm_squared(other - foot) - 2 * steps * f(other)
    yield proof(
        "p = x − f(x) w/‖w‖² has f(p) = 0, and every z with f(z) = 0 has ‖x − z‖² = f(x)²/‖w‖² + ‖z − p‖².",
        identical(f(foot), 0) and identical(norm_squared(point - other), pythagoras),
    )
    data = points((-1, +1), (0, -1), (1, +1), C=1)
    best = data.optimum()
    yield counterexample(
        f"On {data} the SVM has (w, b) = {show(plane_of(best))}, so f is nowhere 0.", best.squared_norm == 0 != best.b
    )


@topic.false(
    "The factor 1/‖w‖ is a constant, so the mistakes' total distance and the loss L rank planes alike.",
    instead="it changes with w. For w ≠ 0 the two only vanish together.",
)
def dropping_the_norm(rng: Generator) -> Findings:
    planes = [plane(1, 1), plane("1/10", "1/5")]
    losses = [PAIR.loss(v) for v in planes]
    distances = [PAIR.loss(v) / abs(v[0]) for v in planes]
    yield counterexample(
        f"On {PAIR}, the planes {show(planes[0])} and {show(planes[1])} have the losses {show(losses)} "
        f"but the total distances {show(distances)}.",
        losses[0] > losses[1] and distances[0] < distances[1],
    )


@topic.conditional(
    "L = −(w, b)·Σ y (x, 1) has the gradient −Σ y (x, 1), so descending L, or climbing −L, adds Σ y (x, 1). "
    "Setting this gradient to 0 gives no equation for w or b.",
    condition="the sums run over the mistakes only, and no point lies on the plane.",
    basis="proved",
)
def loss_gradient(rng: Generator) -> Findings:
    loss = -total(y * f(x))
    yield proof(
        "While the set of mistakes stays the same, ∂L/∂w = −Σ y x and ∂L/∂b = −Σ y, which hold neither w nor b.",
        identical(gradient(loss, w), -total(y * x)) and identical(gradient(loss, b), -total(y)),
    )

    def slopes(data: Data, w0: int, b0: int) -> list[Fraction]:
        step = Fraction(1, 10)
        values = [data.loss(plane(w0 + k * step, b0)) for k in (-1, 0, 1)]
        return [(after - before) / step for before, after in pairwise(values)]

    kink, smooth, over_all = slopes(PAIR, 1, -1), slopes(PAIR, 1, 1), -PAIR.signed[:, 0].sum()
    yield counterexample(
        f"On {PAIR} the plane (1, -1) meets a point, and the slopes in w on its two sides are {show(kink)}.",
        kink[0] != kink[1],
    )
    yield counterexample(
        f"At (1, 1) the slope in w is {smooth[0]}, but the sum over all points gives {over_all}.",
        smooth[0] == smooth[1] != over_all,
    )


@topic.false(
    "L is affine, so it is concave as well as convex and has no minimum.",
    instead="L is convex and piecewise linear, with its minimum 0 at the origin and no other local minimum value.",
)
def affine_loss(rng: Generator) -> Findings:
    values = [PAIR.loss(plane(w0, 0)) for w0 in (-1, 0, 1)]
    yield counterexample(
        f"On {PAIR} with b = 0, L at w = -1, 0, 1 is {show(values)}.", 2 * values[1] < values[0] + values[2]
    )

    def is_convex(data: Data) -> bool:
        u, v = random_plane(rng), random_plane(rng)
        return 0 == data.loss(0 * u) <= 2 * data.loss((u + v) / 2) <= data.loss(u) + data.loss(v)

    yield sample("Midway between two planes, L lies between L(0) = 0 and their mean loss", overlapping(rng), is_convex)


@topic.false(
    "A plane with L = 0, which is one with no y·f < 0, separates the data.",
    instead="separation needs every y·f > 0, so the perceptron must count y·f = 0 as a mistake.",
)
def zero_loss(rng: Generator) -> Findings:
    origin = plane(0, 0, 0)
    yield counterexample(
        f"On {XOR}, the start (w, b) = 0 has L = {XOR.loss(origin)} and every y·f = 0. "
        "A perceptron that tests y·f < 0 stops there at once.",
        XOR.loss(origin) == 0 and not any(XOR.margins(origin)),
    )
    found, held_out = plane_of(TRIO.trace()), points((2, 2, -1))
    yield remark(
        f"L sees the training points alone: {show(found)} separates {TRIO} and gets the new point {held_out} wrong.",
        TRIO.separated_by(found) and not held_out.separated_by(found),
    )


@topic.false(
    "As the perceptron trains, the mistakes get fewer, L falls, and its slope flattens.",
    instead="all three can rise on the way.",
)
def steady_progress(rng: Generator) -> Findings:
    run = TRIO.trace()
    planes = [plane_of(step) for step in run.steps]
    series: dict[str, list[Any]] = {
        "the number of mistakes": [len(TRIO.mistakes(v)) for v in planes],
        "L": [TRIO.loss(v) for v in planes],
        "the squared slope": [squared(TRIO.mistakes(v).sum(axis=0)) for v in planes],
    }
    for name, values in series.items():
        yield counterexample(
            f"On {TRIO}, {name} after each update is {show(values)}.",
            any(after > before for before, after in pairwise(values)),
        )
    data, planes = points((1, +1), (2, -1)), [plane(1, "-3/2"), plane(0, 1)]
    counts, slopes = [len(data.mistakes(v)) for v in planes], [squared(data.mistakes(v).sum(axis=0)) for v in planes]
    yield remark(
        f"Fewer mistakes can mean a steeper slope: on {data}, {show(planes[0])} and {show(planes[1])} make "
        f"{show(counts)} mistakes, with the squared slopes {show(slopes)}.",
        counts[0] > counts[1] and slopes[0] < slopes[1],
    )
