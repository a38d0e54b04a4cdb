"""Finishes a linear problem that float64 cannot, by solving the points near the margin in exact rationals.

The other multipliers stay at their bounds. Any of them that ends up on the wrong side joins the next round.
"""

import numpy as np
from flint import fmpq, fmpq_mat

from optml.certificate.exact_form import ExactForm, Vector, rational
from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.core.threads import checkpoint
from optml.kernels.compensated import combine_in_two_parts
from optml.kernels.grams import FeatureGram
from optml.solvers import exact_active_set

# An exact step costs about the cube of the free variables. These limits keep a solve within seconds.
_MAX_FREE, _MAX_CHOSEN, _MAX_ENTRIES, _MAX_ROUNDS = 120, 400, 200_000, 40
_JOINING = 24  # points in each round, beside two for each feature


def finish_exactly(form: StandardForm, start: Answer) -> Answer | None:
    """The optimum, rounded once to floats, or None if the margin holds too many points."""
    gram = form.gram
    assert isinstance(gram, FeatureGram) and start.w is not None
    if not np.isfinite(start.beta.sum() + start.w.sum() + start.b.sum()):
        return None
    answer = Answer(form.feasible(start.beta), start.b, start.w)
    chosen = np.flatnonzero(form.free(answer.beta))
    if len(chosen) > _MAX_FREE:
        return None
    for round_ in range(_MAX_ROUNDS):
        checkpoint()
        assert answer.w is not None
        slope = form.p - gram.points.dot(form.rows, answer.w) - form.per_variable(answer.b) - form.ridge * answer.beta
        violation = np.where(answer.beta < form.hi, slope, -slope)  # negative on the right side of the margin
        violation[chosen] = -np.inf
        if round_ and violation.max() <= 4 * EPS * form.unit:
            return answer
        joining = np.argsort(-violation)[: _JOINING + 2 * min(gram.points.width, _MAX_FREE)]
        if len(chosen) + len(joining) > _MAX_CHOSEN:
            chosen = np.flatnonzero(form.free(answer.beta))
        chosen = np.union1d(chosen, joining)
        if len(chosen) * gram.points.width > _MAX_ENTRIES:
            return None
        try:
            answer = _solve_on(form, gram, answer.beta, chosen)
        except exact_active_set.Unbounded:
            return None
    return None


def _solve_on(form: StandardForm, gram: FeatureGram, beta: Floats, chosen: Ints) -> Answer:
    """The optimum over the chosen variables."""
    others = beta.copy()
    others[chosen] = 0.0
    high, low = combine_in_two_parts(gram.points, form.rows, others)
    from_others = _column(high) + _column(low)
    rows = gram.points.matrix[form.rows[chosen]]
    points = fmpq_mat([_exact(row) for row in (rows if isinstance(rows, np.ndarray) else rows.toarray())])
    part = ExactForm(
        K=(points * points.transpose()).tolist(),
        p=(_column(form.p[chosen]) - points * from_others).entries(),
        lo=[None if np.isinf(bound) else rational(bound) for bound in form.lo[chosen]],
        hi=[None if np.isinf(bound) else rational(bound) for bound in form.hi[chosen]],
        ridge=_exact(form.ridge[chosen]),
        groups=form.groups[chosen].tolist(),
        sums=[rational(total) - _sum(others[form.groups == group]) for group, total in enumerate(form.sums)],
        radius=fmpq(0),
    )
    best = exact_active_set.maximise(part, _exact(beta[chosen]))
    w = _floats((from_others + points.transpose() * fmpq_mat(len(best), 1, best)).entries())
    others[chosen] = _floats(best)
    free = chosen[part.free(best)]  # a free multiplier must not round onto its bound, or b would seem not unique
    others[free] = np.clip(others[free], np.nextafter(form.lo[free], np.inf), np.nextafter(form.hi[free], -np.inf))
    gradient = form.p - gram.points.dot(form.rows, w) - form.ridge * others
    return Answer(others, form.intercepts(others, gradient), w)


def _exact(values: Floats) -> Vector:
    return [rational(value) for value in values.tolist()]


def _column(values: Floats) -> fmpq_mat:
    return fmpq_mat(len(values), 1, _exact(values))


def _sum(values: Floats) -> fmpq:
    distinct, counts = np.unique(values, return_counts=True)
    return sum((value * count for value, count in zip(_exact(distinct), counts.tolist(), strict=True)), fmpq(0))


def _floats(values: Vector) -> Floats:
    return np.array([int(value.p) / int(value.q) for value in values])
