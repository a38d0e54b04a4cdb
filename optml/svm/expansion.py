"""f(x) for a linear or polynomial kernel, multiplied out, and the feature space in which it is a plane.

By the multinomial theorem, (γ x·z + c)^d = Σ weightₘ xᵐ zᵐ over the monomials m. So φₘ(x) = √weightₘ xᵐ, and with
sₘ = Σ αᵢyᵢ xᵢᵐ the plane has wₘ = √weightₘ sₘ, and f(x) = Σ weightₘ sₘ xᵐ + b.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement

from optml.core.errors import InputError, SizeLimitError
from optml.core.handwriting import combination, indexed, raised
from optml.svm.exact_problem import ExactProblem
from optml.svm.irrationals import Exact, exact_root, simplified

Monomial = tuple[int, ...]  # the power of each feature
MAX_TERMS = 2_000


def term_count(problem: ExactProblem) -> int | None:
    """How many terms f can have, or None if it is no polynomial."""
    degree = {"linear": 1, "poly": problem.degree}.get(problem.kernel)
    return None if degree is None else math.comb(len(problem.X[0]) + degree, degree)


def kernel_weights(problem: ExactProblem) -> dict[Monomial, Fraction]:
    """The weight of each monomial in the kernel, from the highest powers down. The constant is always there."""
    count, width = term_count(problem), len(problem.X[0])
    if count is None:
        raise InputError(f"With the {problem.kernel} kernel, f is no polynomial in x. Give alpha and b instead.")
    if count > MAX_TERMS:
        raise SizeLimitError(f"f is multiplied out for up to {MAX_TERMS:,} terms, and it has {count:,}.")
    gamma, coef0, degree = (problem.gamma, problem.coef0, problem.degree) if problem.kernel == "poly" else (1, 0, 1)
    weights = {}
    for order in range(degree, -1, -1):
        for features in combinations_with_replacement(range(width), order):
            powers = tuple(map(features.count, range(width)))
            ways = math.factorial(degree) // math.prod(map(math.factorial, (*powers, degree - order)))
            weights[powers] = Fraction(ways * gamma**order * coef0 ** (degree - order))
    return {powers: weight for powers, weight in weights.items() if weight or not any(powers)}


def expanded(problem: ExactProblem, alpha: Sequence[Fraction]) -> dict[Monomial, Exact]:
    """The coefficients of f without b."""
    weights = kernel_weights(problem)
    return {powers: simplified(weight * _moment(problem, alpha, powers)) for powers, weight in weights.items()}


def feature_plane(problem: ExactProblem, alpha: Sequence[Fraction]) -> tuple[dict[Monomial, Exact], list[Exact]]:
    """φ, as the factor before each monomial, and w in the same order."""
    weights = {powers: weight for powers, weight in kernel_weights(problem).items() if weight}
    if min(weights.values()) < 0:
        raise InputError("With coef0 < 0 the kernel has no real feature map.")
    factors = {powers: exact_root(weight) for powers, weight in weights.items()}
    return factors, [simplified(factor * _moment(problem, alpha, powers)) for powers, factor in factors.items()]


def with_constant(terms: Mapping[Monomial, Exact], b: Exact) -> dict[Monomial, Exact]:
    return {powers: value if any(powers) else simplified(value + b) for powers, value in terms.items()}


def value_at(terms: Mapping[Monomial, Exact], point: Sequence[Exact]) -> Exact:
    return simplified(sum((value * _power(point, powers) for powers, value in terms.items()), Fraction(0)))


def polynomial_text(terms: Mapping[Monomial, Exact | float]) -> str:
    """As in "2/3 x₁² − x₁x₂ + 1". A lone feature is x."""

    def symbol(powers: Monomial) -> str:
        letters = ["x"] if len(powers) == 1 else [indexed("x", k) for k in range(len(powers))]
        return "".join(raised(letter, power) for letter, power in zip(letters, powers, strict=True) if power)

    return combination((value, symbol(powers)) for powers, value in terms.items())


def _moment(problem: ExactProblem, alpha: Sequence[Fraction], powers: Monomial) -> Exact:
    pairs = zip(problem.coefficients(alpha), problem.points, strict=True)
    return sum((factor * _power(point, powers) for factor, point in pairs if factor), Fraction(0))


def _power(point: Sequence[Exact], powers: Monomial) -> Exact:
    return math.prod(value**power for value, power in zip(point, powers, strict=True) if power)
