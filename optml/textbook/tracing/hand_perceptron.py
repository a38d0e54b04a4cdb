"""The perceptron's update rule on Fractions, as it is worked by hand."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from optml.core.display import show
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import exact_gamma, to_fraction, to_fractions
from optml.core.validation import as_signs, one_of, whole
from optml.perceptron.nearest_point import bound_from_start, inner_products, nearest_point

MAX_POINTS = 500
MAX_FEATURES = 200
MAX_DEGREE = 20

Vector = tuple[Fraction, ...]


@dataclass(frozen=True)
class Step:
    """The state after an update on the point `index`, which is None at the start. A kernel has no w."""

    index: int | None
    w: Vector | None
    b: Fraction
    alpha: Vector
    margins: Vector  # yᵢ f(xᵢ) for every point

    @property
    def mistakes(self) -> list[int]:
        return [i for i, margin in enumerate(self.margins) if margin.numerator <= 0]


@dataclass(frozen=True)
class ExactBound:
    """Novikoff's bound for the trace's own start and step. It is None if γ = 0, that is, if no plane separates."""

    radius_squared: Fraction
    margin_squared: Fraction
    bound: Fraction | None


class HandPerceptron:
    """f(x) = w₀·x + Σ αⱼ yⱼ K(xⱼ, x) + b. A mistake on point i adds η to αᵢ and η yᵢ to b."""

    def __init__(self, X: Any, y: Any, form: str, eta: Any, start: tuple, kernel: tuple) -> None:
        self.X = _points(X)
        self.y = as_signs(y, len(self.X))[1].astype(int)
        self.form = one_of(form, "form", ("primal", "dual"))
        self.eta = _positive(eta, "eta")
        self.linear = one_of(kernel[0], "kernel", ("linear", "poly")) == "linear"
        if form == "primal" and not self.linear:
            raise InputError('A kernel has no w to show. Use form="dual".')
        self.gram, self.formula, self._is_mercer = inner_products(self.X, self.X), "x·z", True
        if not self.linear:
            self._apply_polynomial(*kernel[1:])
        self.start = self._start(*start)
        self._gains: dict[int, np.ndarray] = {}  # what an update on each point adds to the margins

    def update(self, state: Step, i: int) -> Step:
        step = self.eta * int(self.y[i])
        alpha = (*state.alpha[:i], state.alpha[i] + self.eta, *state.alpha[i + 1 :])
        w = None if state.w is None else tuple(state.w + step * self.X[i])
        if i not in self._gains:
            self._gains[i] = (self.gram[i] + 1) * self.y * step
        return Step(i, w, state.b + step, alpha, tuple(state.margins + self._gains[i]))

    def written(self, state: Step) -> tuple[Any, Fraction]:
        """What a student writes down after a step: (w, b), or (α, b) in the dual form."""
        return state.w if self.form == "primal" else state.alpha, state.b

    def novikoff(self) -> ExactBound | None:
        """None if the theorem does not cover the kernel, or the margin is too large a problem to solve exactly."""
        if not self._is_mercer:
            return None
        try:
            nearest = nearest_point(self.gram, self.y)
        except SizeLimitError:
            return None
        radius_squared, margin_squared = self.gram.diagonal().max() + 1, nearest.margin_squared
        if margin_squared == 0:
            return ExactBound(radius_squared, margin_squared, None)
        start, margins = self.start, np.array(self.start.margins)
        w_squared = sum(v * v for v in start.w) if start.w else np.array(start.alpha) @ (margins - self.y * start.b)
        alignment = nearest.weights @ margins / margin_squared / self.eta
        start_squared = (w_squared + start.b**2) / self.eta**2
        bound = bound_from_start(radius_squared / margin_squared, radius_squared, start_squared, alignment)
        return ExactBound(radius_squared, margin_squared, bound)

    def _apply_polynomial(self, gamma: Any, degree: Any, coef0: Any) -> None:
        gamma = _positive(exact_gamma(gamma, self.X, np.ones(len(self.X), dtype=object)), "gamma")
        degree, coef0 = whole(degree, "degree", 0), to_fraction(coef0, "coef0")
        if degree > MAX_DEGREE:
            raise SizeLimitError(f"A trace is limited to degree {MAX_DEGREE}. Use a lower one, or Perceptron.")
        self.gram = (gamma * self.gram + coef0) ** degree
        self.formula = f"({show(gamma)} x·z {'−' if coef0 < 0 else '+'} {show(abs(coef0))})^{degree}"
        self._is_mercer = coef0 >= 0

    def _start(self, w0: Any, b0: Any, alpha0: Any) -> Step:
        if w0 is not None and not self.linear:
            raise InputError("A kernel has no w to start from. Give alpha0 instead of w0.")
        if alpha0 is not None and (self.form == "primal" or w0 is not None):
            raise InputError('alpha0 starts the dual form. Use form="dual", and leave w0 out.')
        (n, width), b = self.X.shape, to_fraction(b0, "b0")
        w = vector([0] * width if w0 is None else w0, "w0", width)
        alpha = vector([0] * n if alpha0 is None else alpha0, "alpha0", n)
        signed = np.array(alpha) * self.y
        used = np.flatnonzero(signed)
        margins = self.y * (self.X @ w + signed[used] @ self.gram[used] + b)
        return Step(None, tuple(w + signed[used] @ self.X[used]) if self.linear else None, b, alpha, tuple(margins))


def vector(values: Any, name: str, length: int) -> Vector:
    """So many Fractions."""
    entries = to_fractions(values, name, 1)
    if len(entries) != length:
        raise InputError(f"{name} must have {length} entries, but it has {len(entries)}.")
    return tuple(entries)


def _points(X: Any) -> np.ndarray:
    cells = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if len(cells.shape) == 2 and (cells.shape[0] > MAX_POINTS or cells.shape[1] > MAX_FEATURES):
        raise SizeLimitError(
            f"A trace is limited to {MAX_POINTS} points with {MAX_FEATURES} features, but X has shape {cells.shape}. "
            "Use Perceptron for data of this size."
        )
    if 0 in cells.shape:
        raise InputError("X is empty. Give one point a row.")
    return to_fractions(cells, "X", 2)


def _positive(value: Any, name: str) -> Fraction:
    number = to_fraction(value, name)
    if number <= 0:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return number
