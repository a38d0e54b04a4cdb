"""The figures that a certificate recomputes from the data, each with the rounding that float64 leaves in it."""

import math
from typing import NamedTuple

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats
from optml.kernels.grams import FeatureGram

_NOT_ZERO = 1e-300  # keeps 0/0 out of a ratio


class Recomputed(NamedTuple):
    """Arrays have one entry for each variable."""

    f: Floats  # w·φ(x) + b
    r: Floats  # p − f
    slope: Floats  # r − ridge·β, which is the dual's gradient less b
    noise: Floats  # the rounding of f
    largest_noise: float
    largest_value: float  # of |w·φ(x)|
    mass: float  # Σ|β|
    largest_beta: float  # or 1, if all are 0
    primal_norm: float  # ‖w‖²
    dual_norm: float  # ‖Σβφ(x)‖²
    dual_norm_noise: float
    w_miss: Floats | None  # w − Σβφ(x), where the answer has a w of its own
    w_error: float  # the same, over the size of its terms
    finite: bool

    @property
    def explicit(self) -> bool:
        return self.w_miss is not None


def recompute(form: StandardForm, answer: Answer) -> Recomputed:
    """Σβφ(x) cancels badly at large C. So where the answer has its own w, the primal side is taken from that."""
    gram, beta, w = form.gram, answer.beta, answer.w
    sizes = np.abs(beta)
    mass = float(sizes.sum())
    if w is None or not isinstance(gram, FeatureGram):
        values, noise = form.times(beta), gram.rounding(form.rows, beta)
        primal_norm = dual_norm = float(beta @ values)
        dual_norm_noise, w_miss, w_error = 0.0, None, 0.0
    else:
        implied = gram.points.combine(form.rows, beta)
        values = gram.points.dot(form.rows, w)
        noise = np.full(len(beta), gram.rounding_of(w, form.rows) + float(np.linalg.norm(w * gram.errors)))
        primal_norm, dual_norm = float(w @ w), float(implied @ implied)
        dual_norm_noise = EPS**2 * float(beta @ beta) * float(gram.magnitudes @ gram.magnitudes)
        w_miss = w - implied
        terms = np.abs(w).max() + mass * gram.magnitudes + _NOT_ZERO
        w_error = float((np.abs(w_miss) / terms).max())

    b = form.per_variable(answer.b)
    f, noise = values + b, noise + EPS * np.abs(b)
    r = form.p - f
    largest_noise, largest_value = float(noise.max()), float(np.abs(values).max())
    slack = 0.0 if answer.slack is None else float(answer.slack.sum())
    return Recomputed(
        f=f,
        r=r,
        slope=r - form.ridge * beta if form.has_ridge else r,
        noise=noise,
        largest_noise=largest_noise,
        largest_value=largest_value,
        mass=mass,
        largest_beta=float(sizes.max()) or 1.0,
        primal_norm=primal_norm,
        dual_norm=dual_norm,
        dual_norm_noise=dual_norm_noise,
        w_miss=w_miss,
        w_error=w_error,
        finite=math.isfinite(largest_noise + largest_value + mass + w_error + slack),
    )
