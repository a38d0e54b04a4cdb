"""Claims about kernels and Mercer's condition."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy as sp
from flint import arb, arb_mat
from numpy.random import Generator

from optml.core.display import show
from optml.kernels.mercer import mercer_check, positive_part
from optml.kernels.spec import make_kernel
from optml.symbolic.algebra import substitute
from optml.symbolic.reading import read_statement
from optml.textbook.claims.claim import Findings, Topic, counterexample, proof, remark, sample
from optml.textbook.claims.identities import (
    DUAL_OBJECTIVE,
    WEIGHTED_SUM,
    alpha,
    family,
    identical,
    norm_squared,
    total,
    x,
)
from optml.textbook.claims.small_data import CONFLICT, XOR, Data, overlapping, plane_of

topic = Topic("kernels")

_QUADRATIC = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}


def _lifted(data: Data) -> Data:
    """Each point as all products of two entries of (x, 1). Their inner product is (x·z + 1)²."""
    return replace(data, rows=tuple((*np.outer([*x, 1], [*x, 1]).ravel().tolist(), y) for *x, y in data.rows))


def _determinant(kernel: Callable[[arb], arb], *numbers: int) -> arb:
    """A ball that is proved to hold the Gram determinant of a function of x·z, for points on a line."""
    return arb_mat([[kernel(arb(u * v)) for u in numbers] for v in numbers]).det()


def _sigmoid(offset: int) -> Callable[[arb], arb]:
    return lambda inner: (inner + offset).tanh()


@topic.conditional(
    "A kernel is an inner product in some feature space. Training on its values alone, and predicting with "
    "Σ αᵢyᵢ K(xᵢ, x) + b over the support vectors, is the widest-margin SVM of that space.",
    condition="it meets Mercer's condition: it is symmetric, and every Gram matrix is positive semidefinite.",
    basis="sampled",
)
def kernel_trick(rng: Generator) -> Findings:
    def matches_features(data: Data) -> bool:
        implicit, explicit = data.optimum(**_QUADRATIC), _lifted(data).optimum()
        new = Data(((*rng.integers(-5, 6, 2).tolist(), +1),))
        terms = [implicit.alpha[k] * data.y[k] * (data.X[k] @ new.X[0] + 1) ** 2 for k in implicit.support]
        same_prediction = sum(terms) + implicit.b == _lifted(new).margins(plane_of(explicit))[0]
        return implicit.objective == explicit.objective and same_prediction

    def factors(data: Data) -> bool:
        X = data.floats[0]
        gram = make_kernel("rbf", X, np.ones(len(X))).matrix(X, X)
        values, vectors = positive_part(gram)
        features = vectors * np.sqrt(values)
        return np.allclose(features @ features.T, gram)

    sets = overlapping(rng)
    yield sample("(x·z + 1)² and its explicit features give the same value and prediction", sets, matches_features)
    yield sample("The eigenvectors of an RBF Gram matrix give features with those inner products", sets, factors)
    gram, difference = np.array([[0, 1], [1, 0]]), np.array([1, -1])
    distance = difference @ gram @ difference
    yield counterexample(
        f"The symmetric Gram matrix {show(gram)} would put two points at the squared distance {distance}.",
        distance < 0 and not mercer_check(gram, "precomputed").ok,
    )


@topic.conditional(
    "Data that no plane separates become separable in a space of higher dimension.",
    condition="the map is rich enough, and no point occurs with both labels.",
    basis="sampled",
)
def lifting_separates(rng: Generator) -> Findings:
    def separates(data: Data, degree: int) -> bool:
        best = replace(data, C=None).optimum(**_QUADRATIC | {"degree": degree})
        return bool(min(data.y * best.decision) >= 1)

    distinct = [replace(data, rows=tuple({row[:-1]: row for row in data.rows}.values())) for data in overlapping(rng)]
    both_classes = [data for data in distinct if len(set(data.y)) == 2]
    yield sample("Degree n − 1 separates n distinct points", both_classes, lambda d: separates(d, len(d.rows) - 1))
    yield remark(f"Degree 2 is enough for {XOR}.", separates(XOR, 2))
    image = sp.Function("f")
    margins = [label * image(point) for point, label in CONFLICT.rows]
    yield counterexample(f"On {CONFLICT} any function has the margins {show(margins)}.", sum(margins) == 0)


@topic.conditional(
    "The linear kernel x·z and the polynomial kernel (x·z + 1)^q meet Mercer's condition.",
    condition="q is a whole number, 0 or more.",
    basis="sampled",
)
def polynomial_kernel(rng: Generator) -> Findings:
    def is_mercer(degree: int) -> bool:
        return mercer_check(rng.normal(size=(30, 2)), "poly", gamma=1, degree=degree, coef0=1).ok

    yield sample("For q from 0 to 8, the Gram matrix of 30 random points is semidefinite", range(9), is_mercer)
    form = read_statement("minimise sum_ij alpha_i alpha_j x_i.x_j over alpha").objective
    yield remark(
        "For the linear kernel it is an identity: ΣΣ αᵢαⱼ xᵢ·xⱼ = ‖Σαx‖².",
        identical(form, norm_squared(total(alpha * x))),
    )
    determinant = _determinant(lambda inner: (inner + 1).sqrt(), 0, 1, 2)
    yield counterexample(
        f"With q = ½ the points 0, 1, 2 have the determinant {float(determinant):.3g}.", determinant < 0
    )


@topic.true("The RBF kernel exp(−‖x − z‖²/σ²) meets Mercer's condition for every σ ≠ 0.", basis="sampled")
def rbf_kernel(rng: Generator) -> Findings:
    def is_mercer(sigma: float) -> bool:
        return mercer_check(rng.normal(size=(30, 2)), "rbf", gamma=sigma**-2).ok

    text = "For σ from 0.01 to 100, the Gram matrix of 30 random points is semidefinite"
    yield sample(text, np.logspace(-2, 2, 9), is_mercer)


@topic.false(
    "The sigmoid kernel tanh(v x·z + a) meets Mercer's condition.",
    instead="for every v > 0 and every a, some points break it, though a particular sample may pass.",
)
def sigmoid_kernel(rng: Generator) -> Findings:
    for offset, numbers in [(-1, (0,)), (0, (1, 2)), (1, (1, 2))]:
        determinant = _determinant(_sigmoid(offset), *numbers)
        yield counterexample(
            f"With v = 1 and a = {offset}, x = {' and '.join(map(str, numbers))} gives the Gram determinant "
            f"{float(determinant):.3g}.",
            determinant < 0 and not mercer_check(np.c_[list(numbers)], "sigmoid", gamma=1, coef0=offset).ok,
        )
    v, a, z = sp.Symbol("v", positive=True), sp.Symbol("a", real=True), sp.Symbol("z")
    far = [sp.tanh(sp.limit(v * inner + a, z, sp.oo)) for inner in (1, z, z, z**2)]
    yield remark(
        "For any v > 0 and a, the determinant of x = 1 and z tends to tanh(v + a) − 1, which is negative, as z grows.",
        sp.Matrix(2, 2, far).det() == sp.tanh(v + a) - 1,
    )
    yield remark(
        "Two orthogonal unit vectors pass, with v = 1 and a = 0.", mercer_check(np.eye(2), "sigmoid", gamma=1).ok
    )


@topic.conditional(
    "Training an SVM cannot get stuck: every local optimum is global.",
    condition="the kernel meets Mercer's condition.",
    basis="proved",
)
def no_local_optima(rng: Generator) -> Findings:
    t, change = sp.Symbol("t"), family("delta")
    start, between, end = (substitute(DUAL_OBJECTIVE, {alpha: alpha + share * change}) for share in (0, t, 1))
    bulge = t * (1 - t) / 2 * norm_squared(substitute(WEIGHTED_SUM, {alpha: change}))
    yield proof(
        "From α to α + δ the dual lies ½ t(1 − t) ‖Σδyx‖² above its chord, with x in the feature space. It is concave.",
        identical(between, (1 - t) * start + t * end + bulge),
    )
    diagonal = np.array([-1, -2, 0])
    corners = np.array([(1, 0, 1), (0, 1, 1), (0, 0, 0)]) * Fraction(1)  # of 0 ≤ α ≤ 1 with α₁ + α₂ = α₃
    values = [corner.sum() - diagonal @ corner**2 / 2 for corner in corners]
    slopes = (corners[1:] - corners[0]) @ (1 - diagonal * corners[0])
    yield counterexample(
        f"With K = diag{show(diagonal)}, y = (+, +, −) and C = 1, the dual is {values[0]} at α = {show(corners[0])} "
        f"and falls along both edges from there, yet it is {values[1]} at {show(corners[1])}.",
        max(slopes) < 0 and values[0] < values[1] and not mercer_check(np.diag(diagonal), "precomputed").convex,
    )
