"""Claims about gradient descent, in general and on the perceptron's loss."""

from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.random import Generator

from optml.core.display import show
from optml.symbolic.algebra import Expr
from optml.textbook.claims.claim import Findings, Topic, counterexample, sample
from optml.textbook.claims.small_data import PAIR, TRIO, Data, Plane, plane, plane_of, points, separable, squared

topic = Topic("descent")

t = sp.Symbol("t", real=True)
_MAX_BATCH_STEPS = 5_000  # batch descent needs at most n times Novikoff's bound, which is less on the sampled data


def _descent_step(function: Expr, eta: Expr) -> Expr:
    return t - eta * function.diff(t)


def _batch_descent(data: Data, start: Plane, eta: Fraction = Fraction(1)) -> list[Plane]:
    """The start, and the plane after each step by the sum over all mistakes."""
    path = [start]
    while len(path) <= _MAX_BATCH_STEPS and len(mistakes := data.mistakes(path[-1])):
        path.append(path[-1] + eta * mistakes.sum(axis=0))
    return path


@topic.false(
    "The maxima of a function are the points where its derivatives vanish.",
    instead="that is necessary at a smooth interior maximum, but not sufficient, and a maximum can be a kink.",
)
def vanishing_derivative(rng: Generator) -> Findings:
    cubic = t**3
    yield counterexample(
        "t³ has the derivative 0 at t = 0, and is larger at every t > 0.",
        cubic.diff(t).subs(t, 0) == 0 and cubic.subs(t, sp.Dummy(positive=True)).is_positive,
    )
    left, top, right = (-points((1, +1)).loss(plane(w0, 0)) for w0 in (-1, 0, 1))
    yield counterexample(
        f"For the point 1:+ and b = 0, −L has its maximum {top} at w = 0, between the slopes {top - left} and "
        f"{right - top}.",
        top == 0 and top - left != right - top,
    )


@topic.conditional(
    "Repeated steps along the line of the gradient lead to the minimum.",
    condition="they go against the gradient, the function is convex and has a minimum, its gradient has a Lipschitz "
    "constant Λ, and the step size is below 2/Λ.",
    basis="sampled",
)
def gradient_descent(rng: Generator) -> Findings:
    def converges(factor: np.ndarray) -> bool:
        curvature, target = factor @ factor.T + np.eye(3), rng.normal(size=3)
        eta, point = rng.uniform(0.5, 1.5) / np.linalg.eigvalsh(curvature)[-1], rng.normal(size=3)
        for _ in range(1_000):
            point -= eta * (curvature @ point - target)
        return np.allclose(point, np.linalg.solve(curvature, target))

    yield sample("Descent finds the minimum of a convex quadratic", rng.uniform(-1, 1, (9, 3, 3)), converges)
    uphill = _descent_step(t**2, sp.Rational(-1, 10)).subs(t, 1) ** 2
    yield counterexample(
        f"The gradient points uphill: a step of 1/10 along it takes t² from 1 to {uphill}.", uphill > 1
    )
    bounce = _descent_step(t**2, 1)
    yield counterexample(f"On t² a step size of 1 sends t to {bounce}, for ever.", bounce == -t)
    wells = sp.Poly(3 * t**4 + 4 * t**3 - 12 * t**2)
    step = sp.Poly(_descent_step(wells.as_expr(), sp.Rational(1, 200)))
    trapped = step.diff().count_roots(1, 2) == 0 and 1 <= step(1) <= step(2) <= 2  # monotone, and both ends stay in
    rising = max(wells.diff().real_roots()) <= 1 and wells(1) < wells(2)
    yield counterexample(
        f"On 3t⁴ + 4t³ − 12t², steps of 1/200 never leave [1, 2], where the least value is {wells(1)}; "
        f"at t = -2 the value is {wells(-2)}.",
        trapped and rising and wells(-2) < wells(1),
    )


@topic.false(
    "Updating on one mistake takes shorter steps than batch descent, and more of them.",
    instead="either can go both ways. A uniformly drawn mistake gives, on average, the batch step over their number.",
)
def single_point_steps(rng: Generator) -> Findings:
    data = points((1, +1), (2, -1))
    singles = [squared(plane_of(data.trace(order=[index]))) for index in (0, 1)]
    batch = squared(_batch_descent(data, plane(0, 0))[1])
    yield counterexample(
        f"On {data} from 0, the single steps have the squared lengths {show(singles)}, and the batch step {batch}.",
        min(singles) > batch,
    )
    single_steps, batch_steps = TRIO.trace().updates, len(_batch_descent(TRIO, plane(0, 0, 0))) - 1
    yield counterexample(
        f"On {TRIO}, single updates separate in {single_steps} steps and batch descent in {batch_steps}.",
        single_steps < batch_steps,
    )

    def adds_up(data: Data) -> bool:
        updates = [plane_of(data.trace(order=[index])) for index in range(len(data.rows))]
        return np.array_equal(sum(updates), _batch_descent(data, plane(0, 0, 0))[1])

    yield sample("The possible single steps from 0 add up to the batch step", separable(rng), adds_up)


@topic.conditional(
    "From the same start, the perceptron ends on the same plane whatever its step size, singly or in batches.",
    condition="the start is 0, where the step size only rescales (w, b).",
    basis="sampled",
)
def step_size(rng: Generator) -> Findings:
    def only_rescales(data: Data) -> bool:
        eta, zero = Fraction(*rng.integers(1, 10, 2).tolist()), plane(0, 0, 0)
        singly = np.array_equal(plane_of(data.trace(eta=eta)), eta * plane_of(data.trace()))
        return singly and np.array_equal(_batch_descent(data, zero, eta)[-1], eta * _batch_descent(data, zero)[-1])

    yield sample("From 0, a step size η gives η times the plane of step size 1", separable(rng), only_rescales)
    ends = [_batch_descent(PAIR, plane(1, 1), eta)[-1] for eta in (Fraction(1), Fraction(1, 10))]
    thresholds = [-b / w for w, b in ends]
    yield counterexample(
        f"On {PAIR} from (1, 1), batch steps of 1 and 1/10 end at the thresholds {show(thresholds)}.",
        all(map(PAIR.separated_by, ends)) and thresholds[0] != thresholds[1],
    )
