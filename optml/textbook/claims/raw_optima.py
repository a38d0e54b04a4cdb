"""The cvxpy programs' own optima, with no clean-up that could hide a miswritten program."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from optml.problems.formulation import Program
from optml.solvers.backends import run

_VALUE_TOLERANCE = 1e-6  # a hundred times what the solver aims at, and far below what any miswritten term changes
_ZERO = 1e-8  # the solver's own absolute tolerance
_POINT_TOLERANCE = 1e-3  # near a flat optimum, the point has half the digits of the value


def raw_value(problem: cp.Problem) -> float:
    """Solve in place. The value is infinite if the problem is infeasible or unbounded, and NaN if the solver failed."""
    objective = run(problem).objective
    return math.nan if objective is None else objective


def reaches(program: Program, expected: float | Fraction) -> bool:
    """Solve the program, and compare its optimal value with one that is known exactly."""
    return math.isclose(raw_value(program.problem), expected, rel_tol=_VALUE_TOLERANCE, abs_tol=_ZERO)


def near(found: ArrayLike, expected: object) -> bool:
    """Whether a solver's point is an exactly known one."""
    return np.allclose(found, np.array(expected, dtype=float), rtol=_POINT_TOLERANCE, atol=_POINT_TOLERANCE)
