"""One step of sequential minimal optimisation on Fractions, as it is worked by hand.

With f(x) = Σ αₖyₖ K(xₖ, x) + b and Eₖ = f(xₖ) − yₖ, the step on the pair (i, j) is

    η = Kᵢᵢ + Kⱼⱼ − 2 Kᵢⱼ
    αⱼ ← αⱼ + yⱼ (Eᵢ − Eⱼ) / η,  clipped to the segment [L, H] that the box leaves it
    αᵢ ← αᵢ − yᵢyⱼ Δαⱼ
    b  ← the value that makes E = 0 at whichever of the two has 0 < α < C, or else the middle of both values
"""

import math
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_fraction
from optml.textbook.tracing.hand_data import Number, Vector, vector
from optml.textbook.tracing.hand_gram import HandGram

Pair = tuple[int, int]
Bound = Fraction | float  # a float only as infinity

_KEPT_DIGITS = 60  # of a multiplier whose fraction grows longer, as all do within some dozens of steps
_LONGEST_PART = 10**_KEPT_DIGITS
NOISE = Fraction(1, 10**45)  # once rounding has begun, numbers that are relatively closer than this are equal


class EndlessStep(Exception):
    """The dual rises without bound along the pair, which only a hard margin allows."""


@dataclass(frozen=True)
class SmoStep:
    """The state after a step on `pair`, with the step's working. The start has no pair, and no working.

    `E` holds the pair's two errors before the step. `unclipped` is None where η ≤ 0. `exact` turns False once a kernel
    value or a multiplier has been rounded to 60 digits.
    """

    alpha: Vector
    b: Fraction
    w: Vector | None
    errors: Vector  # f(xₖ) − yₖ for every point
    margins: Vector  # yₖ f(xₖ)
    dual: Fraction
    exact: bool
    pair: Pair | None = None
    E: tuple[Fraction, Fraction] | None = None
    eta: Fraction | None = None
    L: Fraction | None = None
    H: Bound | None = None
    unclipped: Fraction | None = None

    @property
    def mistakes(self) -> list[int]:
        return [k for k, margin in enumerate(self.margins) if margin <= 0]


class HandSmo:
    """The dual of the SVM on a few points. C is infinite for the hard margin."""

    def __init__(self, X: np.ndarray, y: np.ndarray, gram: HandGram, C: Bound) -> None:
        self.X, self.gram, self.K, self.C = X, gram, gram.values, C
        self.y = y.astype(object)

    def start(self, alpha0: ArrayLike | None, b0: Number) -> SmoStep:
        n = len(self.y)
        alpha = vector([0] * n if alpha0 is None else alpha0, "alpha0", n)
        signed = np.array(alpha) * self.y
        if min(alpha) < 0 or max(alpha) > self.C:
            raise InputError(f"SMO starts from a feasible α, but alpha0 leaves 0 ≤ α ≤ C = {show(self.C)}.")
        if signed.sum():
            raise InputError(f"SMO starts from a feasible α, but alpha0 has Σαy = {show(signed.sum())}, not 0.")
        used, b = np.flatnonzero(signed), to_fraction(b0, "b0")
        errors = signed[used] @ self.K[used] + b - self.y
        w = tuple(Fraction(0) + signed[used] @ self.X[used]) if self.gram.linear else None
        dual = sum(alpha) - signed @ (errors + self.y - b) / 2
        return SmoStep(alpha, b, w, tuple(errors), tuple(self.y * errors + 1), dual, self.gram.exact)

    def step(self, state: SmoStep, pair: Pair, **slipped: Any) -> SmoStep:
        """The step on this pair. `slipped` replaces any of its intermediate results, to show what a slip leads to."""
        (i, j), y, K = pair, self.y, self.K
        E = slipped.get("E", (state.errors[i], state.errors[j]))
        eta = slipped.get("eta", self.curvature(pair))
        L, H = slipped.get("segment", self.segment(state, pair, y[i] == y[j]))
        slope = slipped.get("slope", y[j] * (E[0] - E[1]))
        exact = state.exact
        if eta > 0:
            unclipped = state.alpha[j] + slope / eta
            if max(abs(unclipped.numerator), unclipped.denominator) >= _LONGEST_PART:
                unclipped, exact = Fraction(Context(_KEPT_DIGITS).divide(*unclipped.as_integer_ratio())), False
            alpha_j = min(max(unclipped, L), H)
        else:
            unclipped, alpha_j = None, _better_end(state.alpha[j], slope, eta, L, H)
        if not exact:
            alpha_j = _snapped(alpha_j, [state.alpha[j], L, H], size=state.alpha[i] + state.alpha[j])
        alpha_i = slipped.get("alpha_i", state.alpha[i] - y[i] * y[j] * (alpha_j - state.alpha[j]))

        alpha = list(state.alpha)
        alpha[i], alpha[j] = alpha_i, alpha_j
        rise_i, rise_j = y[i] * (alpha_i - state.alpha[i]), y[j] * (alpha_j - state.alpha[j])
        errors = state.errors + rise_i * K[i] + rise_j * K[j]  # still with the old b
        b = state.b
        if alpha_j != state.alpha[j]:
            b = self.intercept(alpha_i, alpha_j, state.b - errors[i], state.b - errors[j])
        b = slipped.get("b", b)
        errors += b - state.b
        w = None if state.w is None else tuple(state.w + rise_i * self.X[i] + rise_j * self.X[j])
        dual = state.dual + _gain(alpha_j - state.alpha[j], slope, eta)
        margins = tuple(y * errors + 1)
        return SmoStep(tuple(alpha), b, w, tuple(errors), margins, dual, exact, pair, E, eta, L, H, unclipped)

    def curvature(self, pair: Pair) -> Fraction:
        """η, the squared distance between the two points in the kernel's space."""
        i, j = pair
        eta = self.K[i, i] + self.K[j, j] - 2 * self.K[i, j]
        return eta if abs(eta) > 4 * self.gram.error else Fraction(0)

    def segment(self, state: SmoStep, pair: Pair, same_label: bool) -> tuple[Fraction, Bound]:
        """L and H: how far αⱼ can go while αᵢyᵢ + αⱼyⱼ stays as it is, and both stay in [0, C]."""
        alpha_i, alpha_j = (state.alpha[k] for k in pair)
        if same_label:
            return Fraction(max(0, alpha_i + alpha_j - self.C)), min(self.C, alpha_i + alpha_j)
        return max(Fraction(0), alpha_j - alpha_i), min(self.C, self.C + alpha_j - alpha_i)

    def intercept(self, alpha_i: Fraction, alpha_j: Fraction, b_i: Fraction, b_j: Fraction) -> Fraction:
        """Platt's choice between bᵢ, which puts point i on the margin, and bⱼ."""
        if self.is_free(alpha_i):
            return b_i
        return b_j if self.is_free(alpha_j) else (b_i + b_j) / 2

    def is_free(self, alpha: Fraction) -> bool:
        return 0 < alpha < self.C


def _gain(move: Fraction, slope: Fraction, eta: Fraction) -> Fraction:
    """The dual's rise when αⱼ moves so far."""
    return slope * move - eta * move**2 / 2


def _better_end(alpha_j: Fraction, slope: Fraction, eta: Fraction, L: Fraction, H: Bound) -> Fraction:
    """With η ≤ 0 the dual has no peak inside the segment. αⱼ goes to the better end, and stays if neither is better."""
    if math.inf == H:
        if eta < 0 or slope > 0:
            raise EndlessStep
        H = alpha_j
    at_low, at_high = (_gain(Fraction(end) - alpha_j, slope, eta) for end in (L, H))
    return alpha_j if at_low == at_high else L if at_low > at_high else Fraction(H)


def _snapped(value: Fraction, targets: list[Bound], size: Fraction) -> Fraction:
    """The first target that only rounding keeps the value from, or else the value."""
    finite = [Fraction(target) for target in targets if not isinstance(target, float)]
    return next((target for target in finite if abs(value - target) <= NOISE * size), value)
