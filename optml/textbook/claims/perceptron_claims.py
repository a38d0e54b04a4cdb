"""Claims about the perceptron's algorithm and its convex programs."""

import math
from fractions import Fraction

import numpy as np
from numpy.random import Generator

from optml.core.display import show
from optml.perceptron.nearest_point import nearest_point
from optml.perceptron.novikoff import novikoff_bound
from optml.perceptron.separability import separability
from optml.problems import perceptron as programs
from optml.textbook.claims.claim import Findings, Topic, counterexample, remark, sample
from optml.textbook.claims.raw_optima import near, raw_value, reaches
from optml.textbook.claims.small_data import (
    CONFLICT,
    PAIR,
    TRIO,
    XOR,
    Data,
    overlapping,
    plane,
    plane_of,
    points,
    random_plane,
    separable,
    squared,
)

topic = Topic("perceptron")


def _margin_squared(data: Data) -> Fraction:
    """γ² of the points (x, 1), exactly. It is 0 if no plane separates them."""
    return nearest_point(data.X @ data.X.T, data.y).margin_squared


def _bound(data: Data) -> Fraction:
    return max(map(squared, data.signed)) / _margin_squared(data)


@topic.conditional(
    "Adding η y (x, 1) to (w, b) at one mistake after another, from any start, ends with a separating plane.",
    condition="the sample is finite and separable, η > 0 and y = ±1.",
    basis="sampled",
)
def perceptron_stops(rng: Generator) -> Findings:
    def stops(data: Data) -> bool:
        *w0, b0 = random_plane(rng)
        return data.separated_by(plane_of(data.trace(w0=w0, b0=b0, eta=int(rng.integers(1, 4)))))

    yield sample("It separates the points from a random start", separable(rng), stops)
    for data in (CONFLICT, XOR):
        run = data.trace(order="cyclic")
        yield counterexample(f"On {data} it repeats itself every {run.cycle_length} updates.", run.cycle_length)
    unrecoded = points((0, 0), (1, 1)).signed[0]
    yield counterexample(
        f"A label 0 gives the update {show(unrecoded)} and y·f = 0, so its point stays a mistake.", not any(unrecoded)
    )


@topic.conditional(
    "On separable data of radius R and margin γ, the perceptron makes at most (R/γ)² updates, in any order.",
    condition="it starts from 0, and R and γ are measured on the points (x, 1) and the plane (w, b).",
    basis="sampled",
)
def novikoff(rng: Generator) -> Findings:
    def obeys(data: Data) -> bool:
        most = max(data.trace(order=order).updates for order in ("first", "cyclic"))
        return most <= _bound(data) and near(novikoff_bound(*data.floats).bound, _bound(data))

    def finds_margin(data: Data) -> bool:
        return reaches(programs.novikoff_margin(*data.floats), 1 / (2 * _margin_squared(data)))

    sets = [PAIR, TRIO, *separable(rng)]
    yield sample("Two orders of updates stay within the bound", sets, obeys)
    yield sample("The cvxpy program for γ has the exact optimum 1/(2γ²)", sets, finds_margin)
    updates, plain = PAIR.trace().updates, max(map(squared, PAIR.X)) * PAIR.optimum().squared_norm
    yield counterexample(
        f"On {PAIR} there are {updates} updates. The radius of x and the SVM's margin would allow {plain}; "
        f"the bound is {_bound(PAIR)}.",
        plain < updates <= _bound(PAIR),
    )
    from_afar = PAIR.trace(w0=[-20]).updates
    yield counterexample(f"From w = -20 there are {from_afar} updates.", from_afar > _bound(PAIR))


@topic.true(
    "Either some plane has every y·f ≥ 1, or the convex hulls of the classes meet, and never both (Farkas).",
    basis="sampled",
)
def farkas_alternative(rng: Generator) -> Findings:
    def has_plane(data: Data) -> bool:
        X, y = data.floats
        program = programs.feasibility(X, y)
        if not (reaches(program, 0) and separability(X, y).separable and _margin_squared(data) > 0):
            return False
        return near(np.minimum(y * (X @ program.w.value + program.b.value), 1), 1)

    def has_witness(data: Data) -> bool:
        X, y = data.floats
        witness = separability(X, y).witness
        if witness is None or not reaches(programs.feasibility(X, y), math.inf) or _margin_squared(data) > 0:
            return False
        return all(near(np.average(X, 0, witness.weights * (y == label)), witness.point) for label in (-1, 1))

    yield sample("The linear program gives a plane, and the hulls are apart", [PAIR, *separable(rng)], has_plane)
    yield sample("It is infeasible, and one point is in both hulls", [CONFLICT, XOR, *overlapping(rng)], has_witness)


@topic.true(
    "The least total slack Σξ of any plane is the largest Σα with 0 ≤ α ≤ 1, Σαy = 0 and Σαyx = 0. "
    "It is 0 exactly for separable data.",
    basis="sampled",
)
def least_slack_duality(rng: Generator) -> Findings:
    def has_no_gap(data: Data) -> bool:
        X, y = data.floats
        primal = programs.least_slack(X, y)
        if not math.isfinite(least := raw_value(primal.problem)):
            return False
        measured = np.maximum(1 - y * (X @ primal.w.value + primal.b.value), 0).sum()
        zero_if_separable = near(least, 0) == (_margin_squared(data) > 0)
        return near(least, measured) and zero_if_separable and reaches(programs.least_slack_dual(X, y), least)

    sets = [PAIR, XOR, *separable(rng), *overlapping(rng)]
    yield sample("Both linear programs reach the slack that is measured on the plane", sets, has_no_gap)


@topic.conditional(
    "Infinitely many planes separate the data, and which one the perceptron finds can depend on its start and order.",
    condition="the sample is finite and separable. The separating (w, b) then form an open cone.",
    basis="sampled",
)
def many_separators(rng: Generator) -> Findings:
    def has_room(data: Data) -> bool:
        found = plane_of(data.trace())
        room = min(data.margins(found)) / (2 * abs(data.signed).max())
        return all(data.separated_by(found + sign * room * axis) for axis in np.eye(3, dtype=int) for sign in (-1, 1))

    yield sample("The plane found still separates when any one entry moves a little", separable(rng), has_room)
    yield counterexample(f"No plane separates {XOR}: its margin is exactly 0.", _margin_squared(XOR) == 0)
    first, second = plane_of(TRIO.trace()), plane_of(TRIO.trace(order=[0, 2, 2, 2, 1, 2, 2, 2, 0, 2, 2]))
    yield remark(
        f"On {TRIO}, two orders end at {show(first)} and {show(second)}.",
        TRIO.separated_by(first) and TRIO.separated_by(second) and any(np.cross(first, second)),
    )
    end, outside = plane_of(PAIR.trace()), plane(1, 1)
    yield remark(
        f"Starts need not matter: on {PAIR}, both w = 0 and w = -20 end at {show(end)}.",
        np.array_equal(end, plane_of(PAIR.trace(w0=[-20]))),
    )
    yield remark(
        f"L is flat only on the cone: it is {PAIR.loss(end)} there and {PAIR.loss(outside)} at {show(outside)}.",
        PAIR.loss(end) == 0 < PAIR.loss(outside),
    )


@topic.false(
    "Two points are separated by the perpendiculars to their segment, and the perceptron returns one of these.",
    instead="a perpendicular must cross the open segment, and it is the SVM that returns one: the bisector.",
)
def two_points(rng: Generator) -> Findings:
    data, beyond = points((1, 0, +1), (1, 1, -1)), plane(0, 1, -2)
    yield counterexample(
        f"The perpendicular x₂ = 2 does not separate {data}, whichever way it faces.",
        not data.separated_by(beyond) and not data.separated_by(-beyond),
    )
    run = data.trace()
    yield counterexample(
        f"The perceptron returns the slanted {show(plane_of(run))}.", run.converged and plane_of(run)[0]
    )

    def bisects(pair: Data) -> bool:
        segment, best = pair.y @ pair.X, pair.optimum()
        return np.array_equal(plane_of(best)[:-1], 2 * segment / squared(segment)) and sum(best.decision) == 0

    pairs = [points(*{row[-1]: row for row in data.rows}.values()) for data in separable(rng)]
    yield sample("The SVM of two points is their perpendicular bisector", pairs, bisects)
