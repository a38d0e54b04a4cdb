"""The Gram matrix of a trace: exact where the kernel is rational, and with a known error where it is not."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from optml.certificate.exact_form import fraction, rational
from optml.certificate.separating_plane import inner_products
from optml.core.display import show
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import exact_gamma, to_fraction, to_fractions
from optml.core.validation import one_of, whole
from optml.kernels.mercer import require_symmetric
from optml.kernels.spec import KERNELS, is_formula, make_kernel, typed_kernel
from optml.textbook.tracing.hand_data import Number, positive_fraction

MAX_DEGREE = 20
_BITS = 200  # kept of the smallest irrational value, and so more of the others: 60 digits
_GUARD_BITS = 64  # for what a formula's own arithmetic loses
_MAX_BITS = 100_000  # of one value: exp(−69,000) needs so many
_MAX_TOTAL_BITS = 200_000_000
_MAX_FORMULA_POINTS = 100  # each value of an unknown formula goes through sympy
_MAX_PROVED_ROWS = 60  # a singular matrix is proved semidefinite through its characteristic polynomial, which is slow
_CLEAR_EIGENVALUE = 1e-10  # as a share of the matrix's norm; float64 cannot mistake the sign of a larger one

Entry = Callable[[int, int], fmpq | arb]


@dataclass(frozen=True)
class HandGram:
    """`values` are Fractions, each within `error` of the kernel's true value. `exact` is False if any was rounded."""

    values: np.ndarray
    formula: str
    linear: bool = False
    known_mercer: bool = False
    exact: bool = True
    error: Fraction = Fraction(0)

    @cached_property
    def semidefinite(self) -> bool:
        """Whether the matrix is shown to hold inner products."""
        if self.known_mercer:
            return True
        floats = (self.values / (np.abs(self.values).max() or 1)).astype(float)
        smallest = np.linalg.eigvalsh(floats)[0]
        if abs(smallest) > _CLEAR_EIGENVALUE * np.linalg.norm(floats):
            return bool(smallest > 0)
        if not self.exact or len(floats) > _MAX_PROVED_ROWS:
            return False
        negated = -fmpq_mat([list(map(rational, row)) for row in self.values])
        return all(coefficient >= 0 for coefficient in negated.charpoly().coeffs())

    def settled(self, sums: np.ndarray, mass: Fraction) -> np.ndarray:
        """Sums of kernel values, with coefficients of total size `mass`. What only rounding keeps from 0 becomes 0."""
        if not self.error:
            return sums
        return sums * (np.abs(sums) > self.error * mass)


def hand_gram(X: np.ndarray, kernel: object, gamma: Number, degree: Number, coef0: Number) -> HandGram:
    """The kernel's value on each pair of these points, which are Fractions."""
    if callable(kernel):
        return _from_function(X, kernel)
    if is_formula(kernel):
        return _from_formula(X, str(kernel), gamma)
    name = one_of(kernel, "kernel", KERNELS)
    if name == "precomputed":
        if X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed kernel must be a square Gram matrix, but X has shape {X.shape}.")
        return _symmetric(HandGram(X, "the matrix given"))
    inner = inner_products(X, X)
    if name == "linear":
        return HandGram(inner, "x·z", linear=True, known_mercer=True)
    factor = _gamma(gamma, X)
    if name == "rbf":
        exponents = -factor * (inner.diagonal()[:, None] + inner.diagonal() - 2 * inner)
        formula = "exp(−‖x − z‖²)" if factor == 1 else f"exp(−{show(factor)} ‖x − z‖²)"
        return _enclosed(lambda i, j: arb(rational(exponents[i, j])).exp(), len(X), formula, known_mercer=True)
    offset = to_fraction(coef0, "coef0")
    affine = factor * inner + offset
    argument = f"({show(factor)} x·z {'−' if offset < 0 else '+'} {show(abs(offset))})"
    if name == "sigmoid":
        return _enclosed(lambda i, j: arb(rational(affine[i, j])).tanh(), len(X), f"tanh{argument}")
    power = whole(degree, "degree", 0)
    if power > MAX_DEGREE:
        raise SizeLimitError(f"A trace is limited to degree {MAX_DEGREE}. Use a lower one, or Perceptron or SVC.")
    return HandGram(affine**power, f"{argument}^{power}", known_mercer=offset >= 0)


def _gamma(gamma: Number, X: np.ndarray) -> Fraction:
    return positive_fraction(exact_gamma(gamma, X, np.ones(len(X), dtype=object)), "gamma")


def _from_formula(X: np.ndarray, text: str, gamma: Number) -> HandGram:
    typed = typed_kernel(text, lambda: _gamma(gamma, X)).typed
    assert typed is not None
    if typed.built_in is not None:
        return replace(hand_gram(X, *typed.built_in), formula=str(typed))
    if len(X) > _MAX_FORMULA_POINTS:
        raise SizeLimitError(
            f"A trace with this kernel is limited to {_MAX_FORMULA_POINTS} points. Use Perceptron or SVC."
        )
    from optml.symbolic.typed_kernel import as_ball

    values = typed.exact(X, X)
    return _symmetric(_enclosed(lambda i, j: as_ball(values[i, j]), len(X), str(typed)))


def _from_function(X: np.ndarray, function: Callable[..., Any]) -> HandGram:
    """Exact if the function keeps Fractions as they are. Otherwise its floats count as they print."""
    floats = X.astype(float)
    spec = make_kernel(function, floats, np.ones(len(X)))
    K = spec.matrix(floats, floats)
    require_symmetric(K)
    with suppress(Exception):  # the user's function may refuse Fractions in any way
        values = np.array([[function(x, z) for z in X] for x in X] if spec.pairwise else function(X, X), dtype=object)
        if all(isinstance(value, Rational) for value in values.flat) and np.allclose(values.astype(float), K):
            return _symmetric(HandGram(to_fractions(values, "K", 2), "the function given"))
    return HandGram(to_fractions((K + K.T) / 2, "K", 2), "the function given", exact=not (K % 1).any())


def _symmetric(gram: HandGram) -> HandGram:
    unequal = np.argwhere(np.abs(gram.values - gram.values.T) > 2 * gram.error)
    if len(unequal):
        i, j = unequal[0]
        raise InputError(
            f"A kernel must satisfy K(x, z) = K(z, x), but points {i + 1} and {j + 1} give "
            f"{show(gram.values[i, j])} one way and {show(gram.values[j, i])} the other."
        )
    return gram


def _enclosed(entry: Entry, size: int, formula: str, known_mercer: bool = False) -> HandGram:
    """Irrational values on one binary grid. It is so fine that even exp(−1000) decides a sign beside 1 − 1."""
    pairs = list(np.ndindex(size, size))
    with ctx.workprec(_BITS + _GUARD_BITS):
        found = [entry(i, j) for i, j in pairs]
    balls = [value for value in found if isinstance(value, arb)]
    if not balls:
        return HandGram(np.array(list(map(fraction, found))).reshape(size, size), formula, known_mercer=known_mercer)
    exponents = [_binary_exponent(ball) for ball in balls if not ball.contains(0)]
    places = _BITS - min([0, *exponents])
    bits = places + max([0, *exponents])
    if bits > _MAX_BITS or bits * len(pairs) > _MAX_TOTAL_BITS:
        raise SizeLimitError(
            f"The kernel's values span about {(bits - _BITS) * 3 // 10:,} powers of ten, which is too many for a "
            "trace. Scale the features, or lower gamma."
        )
    grid, worst = 2**places, 0
    values = np.empty((size, size), dtype=object)
    with ctx.workprec(bits + _GUARD_BITS):
        for i, j in pairs:
            scaled = arb(entry(i, j)) * grid
            nearest = (scaled.mid() + 0.5).floor().unique_fmpz()
            worst = max(worst, int((scaled - nearest).abs_upper().ceil().unique_fmpz()))
            values[i, j] = Fraction(int(nearest), grid)
    return HandGram(values, formula, known_mercer=known_mercer, exact=not worst, error=Fraction(worst, grid))


def _binary_exponent(ball: arb) -> int:
    mantissa, exponent = ball.mid().man_exp()
    return int(exponent) + int(mantissa).bit_length()
