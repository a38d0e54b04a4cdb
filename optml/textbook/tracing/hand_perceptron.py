"""The perceptron's update rule on Fractions, as it is worked by hand."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_fraction
from optml.perceptron.nearest_point import MAX_SUPPORT, NearestPoint, bound_from_start, nearest_point
from optml.textbook.tracing.hand_data import Number, Vector, vector
from optml.textbook.tracing.hand_gram import HandGram

_COARSE = 2**128  # the grid on which the margin of an irrational kernel is found
_LEAST_COARSE_MARGIN = Fraction(1, 2**50)  # of γ²; that grid leaves a larger one 19 right digits
_ALLOWANCE = 1 + Fraction(1, 10**18)  # so a bound that is raised by this factor stays a bound


@dataclass(frozen=True)
class PerceptronStep:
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
    """f(x) = w₀·x + Σ αⱼ yⱼ K(xⱼ, x) + b. A mistake on point i adds η to αᵢ and, with an intercept, η yᵢ to b."""

    def __init__(self, X: np.ndarray, y: np.ndarray, gram: HandGram, form: str, eta: Fraction, intercept: bool) -> None:
        if form == "primal" and not gram.linear:
            raise InputError('A kernel has no w to show. Use form="dual".')
        self.X, self.y, self.gram = X, y, gram
        self.form, self.eta, self.intercept = form, eta, intercept
        self._gains: dict[int, np.ndarray] = {}  # what an update on each point adds to the margins

    def start(self, w0: ArrayLike | None, b0: Number, alpha0: ArrayLike | None) -> PerceptronStep:
        if w0 is not None and not self.gram.linear:
            raise InputError("A kernel has no w to start from. Give alpha0 instead of w0.")
        if alpha0 is not None and (self.form == "primal" or w0 is not None):
            raise InputError('alpha0 starts the dual form. Use form="dual", and leave w0 out.')
        b = to_fraction(b0, "b0")
        if b and not self.intercept:
            raise InputError("Without an intercept b stays at 0. Leave b0 out.")
        n, width = self.X.shape
        w = vector([0] * width if w0 is None else w0, "w0", width)
        alpha = vector([0] * n if alpha0 is None else alpha0, "alpha0", n)
        signed = np.array(alpha) * self.y
        used = np.flatnonzero(signed)
        margins = self.y * (self.X @ w + signed[used] @ self.gram.values[used] + b)
        whole_w = tuple(w + signed[used] @ self.X[used]) if self.gram.linear else None
        return PerceptronStep(None, whole_w, b, alpha, self._settled(margins, alpha))

    def update(self, state: PerceptronStep, i: int) -> PerceptronStep:
        step = self.eta * int(self.y[i])
        alpha = (*state.alpha[:i], state.alpha[i] + self.eta, *state.alpha[i + 1 :])
        w = None if state.w is None else tuple(state.w + step * self.X[i])
        b = state.b + step if self.intercept else state.b
        if i not in self._gains:
            self._gains[i] = (self.gram.values[i] + int(self.intercept)) * self.y * step
        return PerceptronStep(i, w, b, alpha, self._settled(state.margins + self._gains[i], alpha))

    def written(self, state: PerceptronStep) -> tuple[Vector, Fraction]:
        """What a student writes down after a step: (w, b), or (α, b) in the dual form."""
        return state.alpha if state.w is None or self.form == "dual" else state.w, state.b

    def novikoff(self, start: PerceptronStep) -> ExactBound | None:
        """None if the theorem does not cover the kernel, or the margin is too large a problem to solve exactly."""
        nearest = self._nearest_point()
        if nearest is None:
            return None
        radius_squared = self.gram.values.diagonal().max() + int(self.intercept)
        margin_squared = nearest.margin_squared
        if margin_squared == 0:
            return ExactBound(radius_squared, margin_squared, None)
        margins = np.array(start.margins)
        w_squared = sum(v * v for v in start.w) if start.w else np.array(start.alpha) @ (margins - self.y * start.b)
        alignment = nearest.weights @ margins / margin_squared / self.eta
        start_squared = (w_squared + start.b**2) / self.eta**2
        bound = bound_from_start(radius_squared / margin_squared, radius_squared, start_squared, alignment)
        return ExactBound(radius_squared, margin_squared, bound if self.gram.exact else bound * _ALLOWANCE)

    def _nearest_point(self) -> NearestPoint | None:
        gram = self.gram
        if not gram.semidefinite or (not gram.exact and len(self.y) > MAX_SUPPORT):
            return None
        with suppress(SizeLimitError):
            return nearest_point(gram.values, self.y, self.intercept) if gram.exact else self._rounded_nearest_point()
        return None

    def _rounded_nearest_point(self) -> NearestPoint | None:
        n = len(self.y)
        if len({tuple(row) for row in self.X}) < len(
            {(*row, label) for row, label in zip(self.X, self.y, strict=True)}
        ):
            return NearestPoint(np.zeros(n), Fraction(0))  # one point has both labels
        lift = np.eye(n, dtype=object) * n  # outweighs the rounding, so that the matrix stays semidefinite
        nearest = nearest_point((self.gram.values * _COARSE // 1 + lift) * Fraction(1, _COARSE), self.y, self.intercept)
        return nearest if nearest.margin_squared > _LEAST_COARSE_MARGIN else None

    def _settled(self, margins: np.ndarray, alpha: Vector) -> Vector:
        if not self.gram.error:
            return tuple(margins)
        return tuple(self.gram.settled(margins, sum(map(abs, alpha), Fraction(0))))
