"""The KKT conditions and the witnesses of an LP or a convex QP, in exact rationals. Nothing has a tolerance."""

from optml.certificate.conic.conic_form import ConicForm, Point
from optml.certificate.conic.exact_arrays import Rationals


def is_feasible(form: ConicForm, x: Rationals) -> bool:
    return _in_cone(form, form.slack(x))


def is_optimal(form: ConicForm, point: Point) -> bool:
    """Primal feasibility, dual feasibility, stationarity and complementary slackness."""
    s, z = form.slack(point.x), point.z.signs()
    dual_feasible = (z[form.linear] >= 0).all()
    complementary = not (s.signs() * z).any()
    return bool(_in_cone(form, s) and dual_feasible and complementary and not form.gradient(point).signs().any())


def proves_infeasible(form: ConicForm, z: Rationals) -> bool:
    """Farkas: zᵀ(Ax + b) would be at least 0 at a feasible x, but it is the negative number zᵀb at every x."""
    cancels = not form.A.T.times(z).signs().any()
    return bool((z.signs()[form.linear] >= 0).all() and cancels and (z * form.b).total().signs()[0] < 0)


def proves_unbounded(form: ConicForm, x: Rationals, direction: Rationals) -> bool:
    """From a feasible x, the direction keeps every constraint, has no curvature, and lowers the objective."""
    flat = not form.P.times(direction).signs().any()
    falls = (form.q * direction).total().signs()[0] < 0
    return bool(is_feasible(form, x) and _in_cone(form, form.A.times(direction)) and flat and falls)


def _in_cone(form: ConicForm, s: Rationals) -> bool:
    signs = s.signs()
    return bool((signs >= 0).all() and not signs[form.equal].any())
