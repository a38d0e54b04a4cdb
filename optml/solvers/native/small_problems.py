"""Solves many small soft-margin problems in one compiled call. Alone, each would spend most of its time in Python."""

import numpy as np

from optml.certificate.soft_margins import SoftMargins
from optml.core.arrays import Bools, Floats, Ints
from optml.kernels.grams import FeatureGram, Gram, TiledGram
from optml.solvers.native import near_bounds
from optml.solvers.native.smo import LARGEST_SET, Limits, makes_rows_on_demand, smo_on_each
from optml.solvers.native.switching import suits_smo
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO

# Violations. The gap is up to the violation times C over the mean multiplier, which is about 1/K(x, x).
_IDEAL = 1e-4  # of tol
_IDEAL_STIFFNESS = 10  # the C·K(x, x) up to which that is enough
_ROUNDING = 1e-14

# Steps, as a fixed number and a number for each variable. A problem that needs more is crawling, and is better left to
# the active-set method. SMO is given longer if it may finish by Newton steps, which it may for many
# problems, and for a linear kernel, on which it always crawls.
_STEPS_ALONE, _STEPS_WITH_NEWTON = (1200, 1), (3000, 3)
_MANY = 7


def can_take(gram: Gram, size: int, cap: float) -> bool:
    """Whether a problem of this many variables, with this bound on each, is for this method."""
    if not (isinstance(gram, TiledGram) and size <= LARGEST_SET and makes_rows_on_demand(gram, size)):
        return False
    if not isinstance(gram, FeatureGram):
        return True
    stiffness = cap * float(gram.diagonal.sum()) / gram.points.count
    return not np.any(gram.errors) and suits_smo(size, gram.points.width, stiffness)


def solve(problems: SoftMargins, tol: float, n_in_all: int) -> tuple[Floats, Floats, Ints, Bools]:
    """β; and for each problem its b, its steps, and whether no β is suspiciously near a bound.

    `n_in_all` counts the problems of the other batches too.
    """
    lo, hi = problems.bounds
    table = np.zeros((GROUP + 1, len(lo)))
    table[GRADIENT], table[LO], table[HI] = problems.y, lo, hi
    stiffness = float(problems.caps.max() * problems.typical_squares.max())
    goal = max(_IDEAL * tol / max(1.0, stiffness / _IDEAL_STIFFNESS), _ROUNDING)
    finish = n_in_all >= _MANY or isinstance(problems.gram, FeatureGram)
    fixed, for_each = _STEPS_WITH_NEWTON if finish else _STEPS_ALONE
    limits = Limits(goal, goal, 0, fixed + for_each * len(lo) // (len(problems.starts) - 1))
    steps, b = smo_on_each(problems.gram, problems.rows, table, problems.starts, 1, limits, finish)
    beta = table[BETA]
    suspects = near_bounds.suspects(beta, lo, hi, problems.largest(np.abs(beta))[problems.owner])
    return beta, b, steps, ~problems.largest(suspects)
