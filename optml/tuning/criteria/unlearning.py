"""Takes one multiplier of a solved SVM down to 0 while the others stay optimal (Cauwenberghs and Poggio's unlearning).

With z = f + ridge·β − p, a *basic* variable keeps its z and any other keeps its β. The tableau gives the rates at which
the remaining quantities, −β for the basic variables and z for the others, follow those. The path is straight until
one of them meets a limit, and a pivot then changes that variable's role. The tableau is made once for all paths. Each
path keeps only its own pivot columns, so its k-th pivot costs k·n whatever the number of support vectors.

A path only proposes an answer. The caller judges it.
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from optml.certificate.standard_form import StandardForm
from optml.core.arrays import EPS, Bools, Floats, Ints
from optml.core.compiled import compiled, compiled_in_place

_MAX_TURNS = 2000
_OVERSHOOT = 1e-11  # z may pass 0 by this much, so that a rate that is only rounding causes no pivot


class Unlearning:
    """The paths that start from the optimum `beta` of a form with one group, where the gradient is `gradient`."""

    def __init__(self, form: StandardForm, beta: Floats, gradient: Floats) -> None:
        self.form, self.beta = form, beta
        free = form.free(beta).nonzero()[0]
        # One basic variable keeps the sum. If none is free, it is one that holds an end of b's interval.
        room = np.minimum(beta - form.lo, form.hi - beta)
        anchor = int(room.argmax() if len(free) else np.where(beta < form.hi, gradient, -np.inf).argmax())
        self.z = gradient[anchor] - gradient
        self.flat = 100 * EPS * float(np.max(form.gram.sizes[form.rows] ** 2))
        self.tableau, self.basic = _tableau(form, anchor, free, self.flat)

    def follow(self, variables: Ints, signs: Floats, enough: float) -> Floats:
        """A new β for each of these variables. A path stops early once sign × f at its own row is below −enough."""
        form, ends = self.form, np.empty((len(variables), len(self.beta)))
        start = self.tableau, self.basic, self.beta, self.z, form.lo, form.hi
        _follow_each(start, variables, signs, form.p, form.ridge, enough, self.flat, _OVERSHOOT * form.unit, ends)
        return ends


def _tableau(form: StandardForm, anchor: int, free: Ints, flat: float) -> tuple[Floats, Bools]:
    """[[S, Λᵀ], [Λ, −H]] over (other, basic): S is the Schur complement, and H the inverse on Σβ = 0."""
    K = form.gram.block(form.rows, form.rows)
    K.flat[:: len(K) + 1] += form.ridge
    K -= K[anchor].copy()  # with the anchor as the origin, the sum needs no constraint
    K -= K[:, anchor, None].copy()
    basis = free[:0]
    if len(free) > 1:  # pivoted Cholesky leaves out free variables that depend on the others
        factor, order, rank, _ = lapack.dpstrf(K[np.ix_(free, free)], tol=flat, lower=True)
        basis = free[order[:rank] - 1]
    if len(basis):
        columns = K[basis]
        columns[:, basis] = -np.eye(len(basis))
        K[basis], K[:, basis] = 0.0, 0.0
        half = solve_triangular(factor[:rank, :rank], columns, lower=True, check_finite=False)
        K -= half.T @ half
    basic = np.zeros(len(K), dtype=bool)
    basic[basis] = True
    K[anchor] = K[:, anchor] = ~basic - K[basis].sum(axis=0)  # the anchor's β is minus the sum of all others
    K[anchor, anchor] = -K[anchor, basis].sum()
    basic[anchor] = True
    return K, basic


@compiled
def _follow_each(
    start: tuple,
    variables: Ints,
    signs: Floats,
    p: Floats,
    ridge: Floats,
    enough: float,
    flat: float,
    overshoot: float,
    ends: Floats,
) -> None:
    tableau, first_basic, first_beta, first_z, lo, hi = start
    count = len(first_beta)
    basic, z, rates = np.empty(count, np.bool_), np.empty(count), np.empty(count)
    columns, pivots = np.empty((_MAX_TURNS, count)), np.empty(_MAX_TURNS, np.int64)
    roles = np.empty(_MAX_TURNS)
    for path, i in enumerate(variables):
        beta, way, n_basic, done = ends[path], -1.0 if first_beta[i] > 0 else 1.0, 0, 0
        for j in range(count):
            beta[j], z[j], basic[j], rates[j] = first_beta[j], first_z[j], first_basic[j], tableau[i, j]
            n_basic += basic[j]
        changing = i if basic[i] else -1
        for _ in range(_MAX_TURNS):  # each turn is one pivot or one straight piece
            if beta[i] == 0:
                break
            if changing >= 0:
                # The last basic variable can only leave after another has entered.
                j = _shift_intercept(i, way, basic, beta, z, lo, hi) if basic[changing] and n_basic == 1 else changing
                if j < 0:
                    break
                roles[done], pivots[done] = -1.0 if basic[j] else 1.0, j
                _column(tableau, columns, pivots, roles, done)
                if not roles[done] * columns[done, j] > (0.0 if basic[j] else 0.01 * flat):
                    break
                _pivot(rates, i, columns[done], j, roles[done])
                basic[j], n_basic, done = not basic[j], n_basic + int(roles[done]), done + 1
                changing = -1 if j == changing else changing
            elif signs[path] * (p[i] + z[i] - ridge[i] * beta[i]) < -enough:
                break
            else:
                changing = _advance(i, way, rates, basic, beta, z, lo, hi, overshoot)


@compiled_in_place
def _advance(
    i: int, way: float, rates: Floats, basic: Bools, beta: Floats, z: Floats, lo: Floats, hi: Floats, overshoot: float
) -> int:
    """Move βᵢ towards 0 until another variable meets a limit. Returns that variable, or −1."""
    length, blocker = abs(beta[i]), -1
    for j in range(len(beta)):
        rate = way * rates[j]
        slack = beta[j] - lo[j] if rate > 0 else hi[j] - beta[j]
        z_room = max(-z[j] if rate > 0 else z[j], 0.0) + overshoot if slack > 0 else np.inf
        room = slack if basic[j] else z_room
        if room < length * abs(rate) and rate != 0 and j != i:
            length, blocker = max(room, 0.0) / abs(rate), j
    for j in range(len(beta)):
        change = length * way * rates[j]
        beta[j], z[j] = beta[j] - (change if basic[j] else 0.0), z[j] + (0.0 if basic[j] else change)
    beta[i] += way * length
    if blocker >= 0 and basic[blocker]:
        beta[blocker] = lo[blocker] if way * rates[blocker] > 0 else hi[blocker]
    return blocker


@compiled_in_place
def _shift_intercept(i: int, way: float, basic: Bools, beta: Floats, z: Floats, lo: Floats, hi: Floats) -> int:
    """Move b until a variable that can take up the change in βᵢ reaches the margin. Returns that variable, or −1."""
    nearest, found = np.inf, -1
    for j in range(len(beta)):
        if j != i and not basic[j] and beta[j] != (lo[j] if way > 0 else hi[j]) and -way * z[j] < nearest:
            nearest, found = -way * z[j], j
    for j in range(len(beta)):
        z[j] += way * nearest
    return found


@compiled_in_place
def _column(tableau: Floats, columns: Floats, pivots: Ints, roles: Floats, done: int) -> None:
    """Put in columns[done] the column of the variable pivots[done], as the earlier pivots have left it."""
    j, column = pivots[done], columns[done]
    for k in range(len(column)):
        column[k] = tableau[j, k]
    for earlier in range(done):
        _pivot(column, j, columns[earlier], pivots[earlier], roles[earlier])


@compiled_in_place
def _pivot(column: Floats, owner: int, pivot_column: Floats, pivot: int, role: float) -> None:
    """Update one column for a pivot. `role` is 1 if the pivot's variable becomes basic, and −1 if it ceases to be."""
    scale = 1 / pivot_column[pivot]
    if owner == pivot:
        for k in range(len(column)):
            column[k] = role * scale * pivot_column[k]
        column[pivot] = -scale
        return
    factor = scale * pivot_column[owner]
    for k in range(len(column)):
        column[k] -= factor * pivot_column[k]
    column[pivot] = role * factor
