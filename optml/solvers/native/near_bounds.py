"""A point on the margin whose multiplier belongs at a bound can be left a rounding error away from it."""

import numpy as np

from optml.core.arrays import Bools, Floats

_SUSPECT = 1e-8  # of the largest multiplier, or of a variable's own range


def suspects(beta: Floats, lo: Floats, hi: Floats, largest: Floats | float) -> Bools:
    """The multipliers that are near a bound, but not on it. `largest` is the largest |β|."""
    room = np.minimum(beta - lo, hi - beta)
    return (room > 0) & (room < _SUSPECT * np.minimum(largest, hi - lo))


def nearest_bounds(beta: Floats, lo: Floats, hi: Floats) -> Floats:
    return np.where(beta - lo < hi - beta, lo, hi)
