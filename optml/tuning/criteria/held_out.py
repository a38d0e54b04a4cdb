"""f(xᵢ) for the SVM that was trained without row i, for every i, from the SVM that was trained on all rows.

A row is settled in the first of these ways that works:

1. Its multiplier is 0 and it does not decide b, so the SVM stays as it is.
2. Lowering a row's cost never raises its margin y·f, so a misclassified row stays so.
3. Its multiplier is unlearned, down to 0 or until 2. applies. The KKT conditions of the result are checked.
4. The engine solves without the row, from a warm start, and the certificate judges it.
"""

from dataclasses import replace

import numpy as np

from optml.certificate import DEFAULT_TOL
from optml.certificate.standard_form import StandardForm
from optml.core import threads
from optml.core.arrays import Floats, Ints
from optml.kernels.grams import BLOCK_ENTRIES
from optml.solvers.native import engine
from optml.solvers.native.run import Diverged, Run
from optml.tuning.criteria.solved_pairs import SolvedPair, onto_bounds
from optml.tuning.criteria.unlearning import Unlearning

TABLEAU_LIMIT = 6_000  # variables
TIE = 1e-6  # the sign of a smaller f can depend on where a solver stopped
_PATHS = 1_000  # from a bound, that share a tableau
_BATCH = 256  # paths that are checked together


def held_out_values(pair: SolvedPair, signs_only: bool = False) -> Floats:
    """NaN where no answer was proved. With `signs_only`, a wrong row may get any value of the wrong sign."""
    form, beta, by_row = pair.form, pair.beta, pair.task.by_row
    enough = 10 * TIE if signs_only else np.inf
    can_change = beta != 0
    if not form.free(beta).any():
        can_change |= np.isin(pair.gradient, form.intercept_range(beta, pair.gradient))
    values = by_row(pair.values)[0].copy()
    rows = np.flatnonzero(by_row(can_change & (form.p * pair.values >= -enough)).any(axis=0))
    in_use = rows + len(values) * by_row(np.abs(beta))[:, rows].argmax(axis=0)  # a regression has two variables a row
    is_free = form.free(beta)[in_use]
    order = np.argsort(~is_free, kind="stable")  # every tableau holds the free variables, so the first serves them all
    cuts = range(np.count_nonzero(is_free) + _PATHS, len(rows), _PATHS)
    for part in np.split(order, cuts) if len(rows) else ():
        values[rows[part]] = _by_unlearning(pair, in_use[part], enough)
    for row in np.isnan(values).nonzero()[0]:
        values[row] = _by_engine(pair, row)
    return values + pair.task.shift


def _by_unlearning(pair: SolvedPair, pending: Ints, enough: float) -> Floats:
    """Rows far from the margin are left out of the tableau, and keep their multipliers. The check covers them too."""
    form, beta, values = pair.form, pair.beta, np.full(len(pending), np.nan)
    free = form.free(beta)
    needed = len(np.union1d(pending, free.nonzero()[0]))
    if needed > TABLEAU_LIMIT:
        return values
    distance = np.abs(pair.gradient)
    distance[pending] = distance[free] = -1.0
    size = min(needed + np.count_nonzero(free) + 1_500, TABLEAU_LIMIT)
    near = np.sort(np.argsort(distance, kind="stable")[:size])
    paths = Unlearning(_restricted(form, near), beta[near], pair.gradient[near])
    step = max(1, min(_BATCH, 4 * BLOCK_ENTRIES // len(beta)))
    for start in range(0, len(pending), step):
        threads.checkpoint()
        batch = pending[start : start + step]
        ends = np.tile(beta, (len(batch), 1))
        ends[:, near] = paths.follow(np.searchsorted(near, batch), form.p[batch], enough)
        values[start : start + step] = _judged(pair, batch, ends, enough)
    return values


def _judged(pair: SolvedPair, batch: Ints, ends: Floats, enough: float) -> Floats:
    """f at the variable batch[k] for the multipliers ends[k], if the kernel shows the other variables to be optimal."""
    form, own = pair.form, (np.arange(len(batch)), batch)
    ends = onto_bounds(form, ends, np.abs(pair.beta[batch, None]))
    change = ends - pair.beta
    moved, gradients = np.flatnonzero(change.any(axis=0)), pair.gradient - form.ridge * change
    for part in np.array_split(moved, 1 + len(moved) * len(form.rows) // BLOCK_ENTRIES):
        gradients -= change[:, part] @ form.gram.block(form.rows[part], form.rows)
    others = form.rows != form.rows[batch, None]
    can_rise, can_fall = others & (ends < form.hi), others & (ends > form.lo)
    low, high = np.where(can_rise, gradients, -np.inf).max(axis=1), np.where(can_fall, gradients, np.inf).min(axis=1)
    values = form.p[batch] - gradients[own] - form.ridge[batch] * ends[own] + (low + high) / 2
    balanced = np.abs(change.sum(axis=1)) <= DEFAULT_TOL * np.abs(pair.beta[batch])
    finished = (ends[own] == 0) | (form.p[batch] * values < -enough)
    return np.where((low - high <= DEFAULT_TOL * form.unit) & balanced & finished & np.isfinite(values), values, np.nan)


def _by_engine(pair: SolvedPair, i: int) -> float:
    others = (pair.form.rows != pair.form.rows[i]).nonzero()[0]
    form = _restricted(pair.form, others)
    if not (form.lo.any() and form.hi.any()):  # one class is left
        return np.nan
    try:
        answer, certificate = engine.solve(form, Run(), replace(pair.answer, beta=form.feasible(pair.beta[others])))
    except Diverged:
        return np.nan
    beta = np.zeros(len(pair.beta))
    beta[others] = answer.beta
    value = pair.form.p[i] - engine.gradient_at(pair.form, replace(answer, beta=beta))[i] + answer.intercept
    return float(value) if certificate.ok else np.nan


def _restricted(form: StandardForm, variables: Ints) -> StandardForm:
    names = ("rows", "p", "lo", "hi", "ridge", "groups")
    return replace(form, **{name: getattr(form, name)[variables] for name in names})
