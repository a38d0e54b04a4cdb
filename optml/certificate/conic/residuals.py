"""The four KKT conditions of a convex program, in floats. Small residuals prove nothing; the bounds do that."""

from typing import NamedTuple

import numpy as np

from optml.certificate.conic.conic_form import ConicForm, Point
from optml.certificate.conic.scales import Scales
from optml.core.arrays import Bools, Floats


class ClaimedAnswer(NamedTuple):
    """A user's answer in the terms of the conic form.

    `s` holds the slacks of the `stated` rows as the user's own expressions give them, and `value` is the objective in
    the same way. An atom with a kink has many gradients. `point` then holds one plane below the Lagrangian: its x is
    where the plane touches, and its other multipliers choose the slope. Otherwise x is the user's.
    """

    point: Point
    s: Floats
    value: float
    stated: Bools


class Residuals(NamedTuple):
    """Stationarity has a figure for each variable, and the others one for each row."""

    primal_feasibility: Floats
    dual_feasibility: Floats
    stationarity: Floats
    complementary_slackness: Floats
    above_plane: float  # how far the Lagrangian is above that plane at the user's x; it counts as stationarity

    @property
    def error(self) -> float:
        return max(self.above_plane, *(float(sizes.max(initial=0.0)) for sizes in self[:4]))


def residuals_of(form: ConicForm, claim: ClaimedAnswer, scales: Scales) -> Residuals:
    (x, z), stated = claim.point, claim.stated
    s = np.where(stated, claim.s, form.A.dot(x) + form.b.floats())
    q, curved = form.q.floats(), form.P.dot(x)
    without_constant = float(np.abs(q) @ np.abs(x) + abs(curved @ x) / 2)
    size = scales.of_objective(min(abs(claim.value), without_constant))

    # s in K, and z in the dual cone
    primal = stated * form.distances(s, dual=False) / np.maximum(scales.feasibility, form.largest_in_cone(np.abs(s)))
    dual = form.distances(z, dual=True) / np.maximum(scales.z, form.largest_in_cone(np.abs(z)))
    # Px + q − Aᵀz = 0
    stationarity = np.abs(curved + q - form.A.T.dot(z)) / scales.gradient
    # s·z = 0 in each cone. A wrong sign of either is a fault of another condition.
    products = np.where(form.linear & (np.minimum(s, z) < 0), 0.0, form.products(s, z))
    complementary = (stated & ~form.equal) * np.maximum(products, 0.0) / size

    lagrangian = claim.value - float(z[stated] @ s[stated])
    plane = float((curved / 2 + q) @ x + form.r.floats()[0] - z @ (form.A.dot(x) + form.b.floats()))
    above_plane = max(lagrangian - plane, 0.0) / scales.of_objective(claim.value)
    return Residuals(
        primal_feasibility=_failing_if_nan(primal),
        dual_feasibility=_failing_if_nan(dual),
        stationarity=_failing_if_nan(stationarity),
        complementary_slackness=_failing_if_nan(complementary),
        above_plane=above_plane if np.isfinite(lagrangian - plane) else np.inf,
    )


def _failing_if_nan(sizes: Floats) -> Floats:
    return np.where(np.isnan(sizes), np.inf, sizes)
