"""Vouches for an explicit w, which a small gap does not do when multipliers at C dominate the objective.

Put each point that is off the margin at the bound that it belongs to, and let e = w − Σβφ(x). Then w is the exact
optimum of a primal with the extra term −e·w, and since ½‖w‖² is strongly convex, w is within ‖e‖ of the true optimum.
A float β is too coarse to make e small at a large C. But a point on the margin may have any β within its bounds, so
the part of e that those points can take up is no error.
"""

import math

import numpy as np
from scipy import sparse

from optml.certificate.recomputed import Recomputed
from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.kernels.compensated import combine_in_two_parts
from optml.kernels.grams import FeatureGram

CANCELLATION = 100  # terms count as at most this many times f, so `ok` holds f to 100 tol however much they cancel
_ROUNDS = 3  # of least squares; each gains about as many digits as the margin's points are well conditioned
_DENSE_WORK = 2e9  # operations; a larger least-squares problem is solved by products
_PRODUCTS = 500  # steps of one least-squares solve


def plane_error(
    form: StandardForm, answer: Answer, model: Recomputed, unit: float, on_margin: Floats | float, enough: float
) -> tuple[float, int | None]:
    """What e can do to f, relative to f, and the variable to blame if it comes from one that is off its bound.

    A point is on the margin if its slope is within `on_margin`. The work stops once the error is below `enough`.
    """
    gram, beta = form.gram, answer.beta
    assert isinstance(gram, FeatureGram) and answer.w is not None and model.w_miss is not None
    off_margin = np.abs(model.slope) > on_margin
    bound = np.where(model.slope > 0, form.hi, form.lo)
    placed = np.where(off_margin & np.isfinite(bound), bound, np.minimum(np.maximum(beta, form.lo), form.hi))
    moves = np.abs(placed - beta)

    # First a cheap bound, which is enough for all but badly scaled problems.
    reach = gram.magnitudes
    square = float(reach.max()) ** 2
    from_w = float(np.abs(model.w_miss * reach).max()) + EPS * model.mass * square
    from_moves = float(moves.sum()) * square
    from_sums = float(np.abs(form.shortfalls(beta)).sum()) * square
    if from_w + from_moves + from_sums <= enough * CANCELLATION * unit:
        return 0.0, None
    error = _unexplained(form, answer.w, placed, np.flatnonzero(~off_margin), unit, enough)
    return error, int(moves.argmax()) if from_moves > from_w + from_sums else None


def _unexplained(form: StandardForm, w: Floats, beta: Floats, loose: Ints, unit: float, enough: float) -> float:
    """The error that is left once the `loose` variables have taken up what they can."""
    gram = form.gram
    assert isinstance(gram, FeatureGram)
    in_play = beta != 0
    in_play[loose] = True
    if not in_play.any():
        return float(np.abs(w * gram.magnitudes).max()) / (CANCELLATION * unit)
    reach = _magnitudes(gram.points.matrix[form.rows[in_play]])  # a far row on the safe side has no say
    reach = np.where(reach > 0, reach, gram.magnitudes)
    square = float(reach.max()) ** 2
    size = CANCELLATION * max(unit, float(np.abs(w * reach).max()))

    # One equation for each feature and each sum, in units of f.
    high, low = combine_in_two_parts(gram.points, form.rows, beta)
    lacking = [math.fsum([total, *-beta[form.groups == group]]) for group, total in enumerate(form.sums)]
    in_group = form.groups[loose] == np.arange(len(form.sums))[:, None]
    if form.sums_are_limits and np.abs(form.sums).sum() * (1 - enough) > np.abs(beta).sum():
        lacking, in_group = [-math.fsum(beta)], np.ones((1, len(loose)))
    miss = np.concatenate([((w - high) - low) * reach, np.multiply(lacking, square)])
    points = sparse.csr_array(gram.points.matrix[form.rows[loose]])
    effects = sparse.vstack([points.T.multiply(reach[:, None]), sparse.csr_array(in_group * square)], format="csr")

    down, up = (form.lo - beta)[loose], (form.hi - beta)[loose]
    for _ in range(_ROUNDS):
        if np.abs(miss).max() <= enough * size or not effects.nnz:
            break
        change = _least_squares(effects, miss, down, up)
        left = miss - effects @ change
        if not np.abs(left).max() < np.abs(miss).max():
            break
        miss, down, up = left, down - change, up - change
    return float(np.abs(miss).max()) / size


def _magnitudes(points: Matrix) -> Floats:
    largest = abs(points).max(axis=0)
    return largest if isinstance(largest, np.ndarray) else largest.toarray().ravel()


def _least_squares(effects: Matrix, miss: Floats, down: Floats, up: Floats) -> Floats:
    """A change between `down` and `up` whose effects come near `miss`. Any such change gives a valid bound."""
    from scipy.optimize import lsq_linear
    from scipy.sparse.linalg import lsqr

    used, change = np.flatnonzero(np.diff(effects.indptr)), np.zeros(len(up))
    small = len(used) * len(up) * min(len(used), len(up)) <= _DENSE_WORK
    movable = down < up if small else (down < 0) & (up > 0)
    effect_unit, miss_unit = abs(effects).max(), np.abs(miss).max()  # the solvers' own tolerances are absolute
    system, goal, step = effects[used][:, movable] / effect_unit, miss[used] / miss_unit, miss_unit / effect_unit
    if small and movable.any():
        bounds = down[movable] / step, up[movable] / step
        change[movable] = (
            step * lsq_linear(system.toarray(), goal, bounds, method="bvls", tol=EPS, max_iter=_PRODUCTS).x
        )
    elif movable.any():
        change[movable] = step * lsqr(system, goal, atol=0, btol=0, iter_lim=_PRODUCTS)[0]
    return np.clip(change, down, up)
