"""Checks a solver's witness that a cone program is infeasible or unbounded."""

import math
from contextlib import suppress

import numpy as np

from optml.certificate.conic.bounds import lower_bound
from optml.certificate.conic.conic_form import ConicForm, Point
from optml.certificate.conic.curvature import Curvature
from optml.certificate.conic.enclosure import Dependent
from optml.core.arrays import Floats

RAY_TOL = 1e-7  # a witness that leaves more than this is not believed


def infeasibility_residual(form: ConicForm, z: Floats) -> float:
    """z must be in the dual cone, with Aᵀz = 0 and bᵀz < 0. The residual is 0 if that is proved for a z nearby."""
    n = len(form.q)
    flat = Curvature(np.zeros(n), np.zeros(n, dtype=bool))
    room = Point(np.zeros(n), np.where(form.equal, np.abs(z).max(), np.abs(form.products(form.centre, z))))
    with suppress(Dependent):  # if there were a feasible point, the least value of 0 would be 0
        if lower_bound(form.without_objective(), Point(np.zeros(n), z), flat, room, np.ones(n, dtype=bool)) > 0:
            return 0.0
    gain = -float(form.b.floats() @ z) / float(np.abs(form.b.floats()) @ np.abs(z))
    misses = np.abs(form.A.T.dot(z)).max() / form.A.T.sizes_dot(np.abs(z)).max()
    outside = form.distances(z, dual=True).max() / np.abs(z).max()
    return max(misses, outside, np.finfo(float).eps) / gain if gain > 0 else math.inf


def unboundedness_residual(form: ConicForm, x: Floats, direction: Floats) -> float:
    """x must be feasible, and the direction must have Ad in K, Pd = 0 and qᵀd < 0."""
    size, q, b = np.abs(direction).max(), form.q.floats(), form.b.floats()
    by_row = form.largest_in_cone(form.A.largest_in_rows(np.abs(form.A.values.floats())))
    by_row = np.where(by_row > 0, by_row, 1.0)
    infeasible = form.distances(form.A.dot(x) + b, dual=False) / (by_row * max(np.abs(x).max(), 1.0) + np.abs(b))
    leaves = form.distances(form.A.dot(direction), dual=False) / (by_row * size)
    curves = np.abs(form.P.dot(direction)).max() / (np.abs(form.P.values.floats()).max(initial=1e-300) * size)
    gain = -float(q @ direction) / float(np.abs(q).max() * size)
    misses = max(leaves.max(initial=0.0), curves, np.finfo(float).eps)
    return max(infeasible.max(initial=0.0), misses / gain) if gain > 0 else math.inf
