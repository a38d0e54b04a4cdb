"""Judges the answer in a fitted model, point by point.

Such an answer was stopped at a tolerance near 1e-3, and may have been printed with few digits, so it seldom earns a
certificate. It can still be *sound*: feasible to its digits, with f near enough to what each multiplier demands.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optml.certificate.recomputed import recompute
from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.verdict import Certificate
from optml.core.arrays import Bools, Floats

PRINTED = 1e-5  # the relative error of stored multipliers: in a file they may have as few as six digits
NEGLIGIBLE = 1e-3  # a miss of this share of the unit is sound, whatever caused it
TOLERABLE = 2e-2  # and up to this share if the solver's stopping rule or rounding accounts for it
_FLOAT32_SUM = 1e-7  # of Σ|β|: what a solver that works in float32 can leave of Σβ = 0
_REFERENCE_GAP = NEGLIGIBLE / 100  # an optimum that is known this well can show whether a miss is negligible


def bound_tolerance(form: StandardForm, beta: Floats) -> Floats:
    """How near to a bound a stored multiplier counts as on it."""
    return PRINTED * np.minimum(form.hi - form.lo, np.abs(beta).max())


def require_reference(certificate: Certificate) -> None:
    """Warn or raise, as a fit does, unless this optimum is known well enough to measure other answers against."""
    if not certificate.gap <= _REFERENCE_GAP:
        certificate.enforce()


@dataclass
class StoredAnswerCheck:
    """α is signs × β. `coefficients` are the model's own, for a problem that has them add up to 0, or else None."""

    form: StandardForm
    answer: Answer
    signs: Floats
    certificate: Certificate
    coefficients: Floats | None

    @property
    def alpha(self) -> Floats:
        return self.signs * self.answer.beta

    @property
    def caps(self) -> Floats:
        return self.form.hi - self.form.lo

    @cached_property
    def _dust(self) -> Floats:
        return bound_tolerance(self.form, self.answer.beta)

    @property
    def above_cap(self) -> Bools:
        return self.alpha > self.caps + self._dust

    @property
    def negative(self) -> Bools:
        return self.alpha < -self._dust

    @property
    def balanced(self) -> bool:
        """Whether Σβ = 0 where the problem asks for it, which holds whatever the weights and parameters are."""
        if self.coefficients is None:
            return True
        sizes = np.abs(self.coefficients)
        return bool(abs(self.coefficients.sum()) <= PRINTED * sizes.max() + _FLOAT32_SUM * sizes.sum())

    @property
    def stationary(self) -> bool:
        return self.certificate.residuals["stationarity"] <= PRINTED

    @property
    def feasible(self) -> bool:
        in_bounds = not (self.above_cap.any() or self.negative.any())
        return in_bounds and self.balanced and self.stationary

    @cached_property
    def gradient(self) -> Floats:
        """The dual's, p − Kβ − ridge·β."""
        without_b = Answer(self.answer.beta, np.zeros_like(self.answer.b), self.answer.w)
        return recompute(self.form, without_b).slope

    def slacks(self, b: Floats | None = None) -> Floats:
        """How far each point lies on the wrong side of its margin or tube; negative on the safe side."""
        offsets = self.answer.b if b is None else b
        return self.signs * (self.gradient - offsets[self.form.groups])

    def misses_at(self, b: Floats) -> Floats:
        """How far f is, at each point, from a value that would agree with the point's multiplier."""
        slacks = self.slacks(b)
        at_cap, at_zero = self.alpha >= self.caps - self._dust, self.alpha <= self._dust
        excused = np.where(slacks > 0, at_cap, at_zero)
        return np.where(excused, 0.0, np.nan_to_num(np.abs(slacks), nan=np.inf))

    @cached_property
    def misses(self) -> Floats:
        return self.misses_at(self.answer.b)

    @property
    def worst(self) -> float:
        return float(self.misses.max())

    def is_sound(self, unit: float, accounted_for: float) -> bool:
        """`unit` is the size of f that matters, and `accounted_for` the miss that its solver is known to leave."""
        allowed = min(max(NEGLIGIBLE * unit, accounted_for), TOLERABLE * unit)
        return self.feasible and self.worst <= allowed
