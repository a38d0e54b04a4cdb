"""Where α is not unique, moves to an optimum with few support vectors.

Free multipliers can move in any way that keeps w = Σβφ(x) and the sums. With d features, all but about d of them can
be taken to a bound like that (Carathéodory's theorem). The kernel solvers end at such a point by themselves.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import qr

from optml.certificate import certify
from optml.certificate.standard_form import StandardForm
from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place
from optml.kernels.grams import FeatureGram
from optml.problems.formulation import Formulation
from optml.svm.fitting import Fit
from optml.svm.training import TrainingSet

_INDEPENDENT = 1e-11  # a column that adds less than this to the span of the others is taken to lie in it
_SMALLEST_PIVOT = 1e-9  # relative to the largest; dividing by less would lose the digits of all later steps
_DUST = 1e-11  # of the largest multiplier; a value that near to a bound is on it
_MOST_WORK = 2e10  # free variables × features², which is a few seconds


def with_few_support_vectors(data: TrainingSet, formulation: Formulation, pair: tuple[int, int], fit: Fit) -> Fit:
    """The same model from fewer multipliers, if the certificate accepts them; otherwise `fit` as it is."""
    gram, support = data.gram, fit.expansion
    if not (isinstance(gram, FeatureGram) and len(support.rows) > gram.points.width + 1 and fit.certificate.ok):
        return fit
    task = data.task(formulation, pair)
    if (beta := at_a_vertex(task.form, fit.answer.beta)) is None:
        return fit
    answer = replace(fit.answer, beta=beta)
    certificate = task.described(certify(task.form, answer, fit.certificate.tol))
    if not certificate.ok:
        return fit
    certificate = replace(certificate, notes=fit.certificate.notes, alerts=fit.certificate.alerts)
    return replace(fit, answer=answer, expansion=task.expansion(answer), certificate=certificate)


def at_a_vertex(form: StandardForm, beta: Floats) -> Floats | None:
    """β with the same Σβφ(x) and sums, whose free variables are independent. None if there is nothing to gain."""
    assert isinstance(form.gram, FeatureGram)
    free, width = np.flatnonzero(form.free(beta) & (form.ridge == 0)), form.gram.points.width
    if len(free) <= width + len(form.sums) or len(free) * width**2 > _MOST_WORK:
        return None
    features = form.gram.points.matrix[form.rows[free]]
    features = features.toarray() if sparse.issparse(features) else features
    kept = np.column_stack([features, form.groups[free, None] == np.arange(len(form.sums))])
    span, triangle, _ = qr(kept / (np.abs(kept).max(axis=0) + 1e-300), mode="economic", pivoting=True)
    span = np.ascontiguousarray(span[:, np.abs(triangle.diagonal()) > _INDEPENDENT * abs(triangle[0, 0])])

    rank, values, lo, hi = span.shape[1], beta[free], form.lo[free], form.hi[free]
    order = qr(span.T, mode="r", pivoting=True)[1].astype(np.int64) if rank else np.arange(len(free))
    basis, others = order[:rank], np.sort(order[rank:])
    inverse = np.ascontiguousarray(np.linalg.inv(span[basis].T))
    _push_to_bounds(span, inverse, basis, others, values, lo, hi, np.empty(rank))
    dust = _DUST * np.abs(values).max()
    beta = beta.copy()
    beta[free] = np.where(values < lo + dust, lo, np.where(values > hi - dust, hi, values))
    return beta


@compiled_in_place
def _push_to_bounds(
    span: Floats, inverse: Floats, basis: Ints, others: Ints, beta: Floats, lo: Floats, hi: Floats, rates: Floats
) -> None:
    """Take each of the others toward 0 while the basis makes up for it. A member that meets a bound first is swapped
    for it, as in the simplex method. `inverse` is that of the basis's rows of `span`, transposed."""
    rank = len(basis)
    for j in others:
        largest = 0.0
        for k in range(rank):
            rates[k] = 0.0
            for column in range(rank):
                rates[k] += inverse[k, column] * span[j, column]
            largest = max(largest, abs(rates[k]))

        share, blocker, end = 1.0, -1, 0.0  # of β[j], how much the basis can take over
        for k in range(rank):
            i, change = basis[k], rates[k] * beta[j]
            bound = hi[i] if change > 0 else lo[i]
            if abs(rates[k]) > _SMALLEST_PIVOT * largest and (bound - beta[i]) / change < share:
                share, blocker, end = max((bound - beta[i]) / change, 0.0), k, bound
        for k in range(rank):
            beta[basis[k]] += share * rates[k] * beta[j]
        beta[j] *= 1 - share
        if blocker < 0:
            continue

        beta[basis[blocker]], basis[blocker] = end, j
        for column in range(rank):
            inverse[blocker, column] /= rates[blocker]
        for k in range(rank):
            if k != blocker:
                for column in range(rank):
                    inverse[k, column] -= rates[k] * inverse[blocker, column]
