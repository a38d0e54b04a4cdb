"""Sharpens a float answer to an LP or QP, by solving the KKT equations of the constraints that it holds tight."""

import numpy as np
import qdldl
from scipy import sparse

from optml.certificate.conic.conic_form import ConicForm, Point
from optml.solvers.interior_point import balancing_units

_RIDGE = 1e-9  # in balanced units; it lets a singular face be solved, and the steps below take it out again
_STEPS = 8


def polished(form: ConicForm, point: Point) -> Point | None:
    """The multipliers of the other constraints become exactly 0. The caller must judge the result."""
    (columns, rows, cost), n = balancing_units(form), len(point.x)
    b, q = form.b.floats(), form.q.floats()
    tight = form.equal | ((form.A.dot(point.x) + b) * rows < point.z * cost / rows)
    A, P = form.A.part(tight, np.ones(n, dtype=bool)).matrix(), form.P.matrix()
    scales = sparse.diags_array(np.concatenate([columns * np.sqrt(cost), rows[tight] / np.sqrt(cost)]))
    system = scales @ sparse.block_array([[P, -A.T], [-A, None]]) @ scales
    ridge = sparse.diags_array(np.repeat([_RIDGE, -_RIDGE], [n, A.shape[0]]))
    try:
        factor = qdldl.Solver(sparse.csc_matrix(system + ridge))
    except (RuntimeError, ValueError):  # a pivot of 0
        return None
    x, z = point.x, point.z[tight]
    for _ in range(_STEPS):
        step = scales @ factor.solve(scales @ np.concatenate([A.T @ z - P @ x - q, A @ x + b[tight]]))
        x, z = x + step[:n], z + step[n:]
    multipliers = np.zeros(len(b))
    multipliers[tight] = z
    return Point(x, multipliers)
