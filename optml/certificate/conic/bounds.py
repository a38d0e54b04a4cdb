"""Rigorous bounds on the optimum (after Jansson's VSDP). They hold for every problem within the balls of the data.

An upper bound is the objective of a point that is proved feasible. A lower bound comes from multipliers that are proved
feasible for the dual. Both start from approximate ones, which must have some room inside the cones.
"""

import math

import numpy as np

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.conic_form import ConicForm, Point
from optml.certificate.conic.curvature import Curvature
from optml.certificate.conic.enclosure import enclose_correction
from optml.certificate.conic.entries import Entries
from optml.core.arrays import Bools, Floats

_PROPAGATIONS = 3  # passes over the linear rows, in the search for a box around the feasible set


def upper_bound(form: ConicForm, x: Floats, sizes: Floats, needed: Bools) -> float:
    """Infinite if no feasible point is found near x. Equalities that are not `needed` follow from the others."""
    point, rows = Balls(x), form.equal & needed
    if rows.any():
        equalities = form.A.part(rows, np.ones(len(x), dtype=bool))
        point = point + enclose_correction(equalities, equalities.times(point) + form.b[rows], sizes)
    bound = float(form.objective(point).upper()[0])
    return bound if form.holds(form.slack(point), dual=False) and not math.isnan(bound) else math.inf


def lower_bound(form: ConicForm, point: Point, curvature: Curvature, room: Point, needed: Bools) -> float:
    """−∞ if no dual feasible point is found nearby. `room` says how far the gradient and each multiplier may move.

    Suppose z is in the dual cone, and the Lagrangian L(x) = f(x) − zᵀs has the gradient −η − Pv at the point. Then at
    every feasible point + d,

        f ≥ L(point) − ηᵀd − vᵀPd + ½ dᵀPd ≥ L(point) − Σ η²/(2·least) − ½ vᵀPv,

    where η lives on the blocks of P that are definite, and v on the singular ones. A variable that is not `needed`
    can be held fixed at no cost, so its gradient may be anything.
    """
    x, (n_rows, n) = Balls(point.x), form.A.shape
    curved, shape = np.flatnonzero(curvature.least > 0), (n, n_rows + n)
    singular = form.P.where((curvature.singular & (curvature.least == 0))[form.P.rows])
    identity = Entries(curved, curved, Balls(np.ones(len(curved))), (n, n))
    movers = Entries.added([-form.A.T, identity.moved(0, n_rows, shape), singular.moved(0, n_rows, shape)], shape)
    weakest = singular.largest_in_rows(np.abs(singular.values.middle))
    rooms = np.concatenate([room.z, room.x / np.where(weakest > 0, weakest, 1.0)])
    gradient = form.gradient(Point(x, Balls(point.z)))
    change = enclose_correction(movers.part(needed, np.ones(shape[1], dtype=bool)), gradient[needed], rooms)

    z, rest = Balls(point.z) + change[:n_rows], change[n_rows:]
    if not form.holds(z, dual=True):
        return -math.inf
    charges = [rest[curved] * rest[curved] * Balls(curvature.least[curved]).reciprocal(), rest * singular.times(rest)]
    if (doubtful := curvature.least < 0).any():  # convexity is open there, so the worst case in a box is charged
        reach = distance_to_box(form, point.x)[doubtful]
        charges.append(Balls(-curvature.least[doubtful]) * Balls(reach) * Balls(reach))
    charge = form.numbers(0.5) * Balls.joined(charges).total()
    bound = float((form.objective(x) - (z * form.slack(x)).total() - charge).lower()[0])
    return -math.inf if math.isnan(bound) else bound


def distance_to_box(form: ConicForm, x: Floats) -> Floats:
    """How far each variable can be from x at a feasible point, as far as the linear rows show."""
    rows = form.linear | form.equal
    every = np.ones(len(x), dtype=bool)
    A, negated = form.A.part(rows, every), -form.A.part(form.equal, every)
    shape = A.shape[0] + negated.shape[0], len(x)
    A = Entries.added([A, negated.moved(A.shape[0], 0, shape)], shape)
    b = Balls.joined([form.b[rows], -form.b[form.equal]])
    low, high = np.full(len(x), -np.inf), np.full(len(x), np.inf)
    rising, falling = A.values.lower() > 0, A.values.upper() < 0
    for _ in range(_PROPAGATIONS):
        # In a row Σ a·x + b ≥ 0, each term is at least minus the most that the others can be.
        ends = np.where(rising, high[A.columns], np.where(falling, low[A.columns], np.inf))
        is_open = np.isinf(ends)
        most = Balls(np.where(is_open, 0.0, (A.values * Balls(ends)).upper()))
        others = (most.summed(A.rows, shape[0]) + b)[A.rows] - most
        limits = -others * A.values.reciprocal()
        known = np.bincount(A.rows, is_open, shape[0])[A.rows] == is_open
        np.maximum.at(low, A.columns[known & rising], limits[known & rising].lower())
        np.minimum.at(high, A.columns[known & falling], limits[known & falling].upper())
    return np.nextafter(np.maximum(np.abs(high - x), np.abs(x - low)), np.inf)
