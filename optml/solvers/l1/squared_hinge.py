"""The squared hinge with the L1 penalty, solved in w on a growing set of features.

Each round takes the features in use and the worst violators. Coordinate descent finds which of them are 0, and the
signs of the others. With those fixed the objective is smooth, and Newton steps finish however collinear the columns.
The intercept is one more feature, with no penalty.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from optml.certificate.l1_penalty import L1Answer, L1Problem
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.compiled import compiled_in_place, inlined
from optml.kernels.points import Rows, as_rows, row_span
from optml.solvers.native.run import Run

_GOAL = 0.1  # of tol: the violation at which to stop
_NEWCOMERS = 100  # features that may enter in a round; or as many as are in use, if that is more
_SWEEPS = 5  # in each round
_NEWTON_STEPS = 20  # at most in each round; they go on while features drop out or rows cross their margin
_FACTORED_DENSE, _FACTORED_SPARSE = 1_500, 300  # features up to which a factor beats conjugate gradients
_CG_STEPS = 100
_DAMPING = 1e-13, 1e-2  # the range of the ridge on the Hessian, relative to its diagonal
_PATIENCE = 10  # rounds in which neither the objective nor the violation improves
_PROGRESS = 1e-13  # a smaller relative fall of the objective is rounding


def solve(problem: L1Problem, run: Run) -> L1Answer:
    w, b, damping = np.zeros(len(problem.magnitudes)), 0.0, _DAMPING[0]
    best, least_violation, least_objective, stalls, alpha = None, np.inf, np.inf, 0, None
    while True:
        shortfalls = problem.shortfalls(w, b)
        slack = shortfalls.clip(min=0)
        alpha = 2 * problem.costs * slack if alpha is None else alpha
        pulls = problem.pulls(alpha)
        violations = np.where(w == 0, np.abs(pulls) - 1, np.abs(pulls - np.sign(w)))
        imbalance = abs(alpha @ problem.y) / (alpha.sum() or 1.0) if problem.intercept else 0.0
        violation = max(violations.max(), imbalance, np.abs(alpha / (2 * problem.costs) - slack).max())
        objective = np.abs(w).sum() + problem.costs @ slack**2
        run.report(violation)

        if best is None or violation < least_violation or objective < (1 - _PROGRESS) * least_objective:
            best, stalls = L1Answer(w.copy(), b, alpha), 0
            least_violation, least_objective = violation, min(objective, least_objective)
        else:
            stalls += 1
        if not violation > _GOAL * run.tol or stalls > _PATIENCE or run.exhausted:
            return best

        chosen = _working_set(w, violations)
        part = _WorkingSet(problem, chosen, w, b, shortfalls, damping)
        alpha = part.improve(violation)
        w[chosen], damping = part.values[: len(chosen)], part.damping
        b = float(part.values[-1]) if problem.intercept else 0.0
        run.steps += 1


def _working_set(w: Floats, violations: Floats) -> Ints:
    used, waiting = w.nonzero()[0], np.flatnonzero((w == 0) & (violations > 0))
    room = max(_NEWCOMERS, len(used))
    if len(waiting) > room:
        waiting = waiting[np.argpartition(-violations[waiting], room)[:room]]
    return np.sort(np.concatenate([used, waiting]))


class _WorkingSet:
    """Some features, and the intercept if there is one, with their `values` and the rows' `shortfalls`."""

    def __init__(
        self, problem: L1Problem, chosen: Ints, w: Floats, b: float, shortfalls: Floats, damping: float
    ) -> None:
        self.y, self.costs, self.shortfalls, self.damping = problem.y, problem.costs, shortfalls, damping
        self.columns, self.values, self.prices = problem.columns[chosen], w[chosen], np.ones(len(chosen))
        self.dense = isinstance(self.columns, np.ndarray)
        if problem.intercept:
            ones = np.ones((1, len(self.y)))
            self.columns = (
                np.vstack([self.columns, ones]) if self.dense else sparse.vstack([self.columns, sparse.csr_array(ones)])
            )
            self.values, self.prices = np.append(self.values, b), np.append(self.prices, 0.0)

    def improve(self, violation: float) -> Floats | None:
        """One round. Returns α if it ended in a whole Newton step, which gives α more digits than ξ can."""
        raw, rng = as_rows(self.columns), np.random.default_rng(len(self.values))
        for _ in range(_SWEEPS):
            _sweep(
                raw, rng.permutation(len(self.values)), self.y, self.costs, self.prices, self.values, self.shortfalls
            )
        for _ in range(_NEWTON_STEPS):
            alpha, go_on = self._newton_step(violation)
            if not go_on:
                break
        return alpha

    def _newton_step(self, violation: float) -> tuple[Floats | None, bool]:
        """α if the step was whole, and whether another step is worth taking at once."""
        face = np.flatnonzero((self.values != 0) | (self.prices == 0))
        inside = self.shortfalls > 0
        if not (len(face) and inside.any()):
            return None, False
        columns, values, signs = self.columns[face], self.values[face], self.prices[face] * np.sign(self.values[face])
        curvatures = 2 * self.costs * inside
        descent = columns @ (curvatures * self.shortfalls * self.y) - signs
        factored = len(face) <= (_FACTORED_DENSE if self.dense else _FACTORED_SPARSE)
        roots = columns[:, inside.nonzero()[0]] * np.sqrt(curvatures[inside])
        if factored:
            direction = _by_factor(roots, descent, self.damping)
        else:
            direction = _by_conjugate_gradients(sparse.csr_array(roots), descent, self.damping, violation)

        # A feature that would change its sign stops at 0. Up to the first such stop, the direction surely descends.
        crossing = signs * direction < 0
        stops = np.full(len(face), np.inf)
        stops[crossing] = -values[crossing] / direction[crossing]
        for length in _lengths(min(1.0, stops.min())):
            step = np.where(stops <= length, -values, length * direction)
            gain = self.y * (step @ columns)
            if signs @ step + _loss_change(self.shortfalls, gain, self.costs) < 0:
                break
        else:
            return None, False
        self.values[face] += step
        self.shortfalls -= gain
        self.damping = float(np.clip(self.damping * (0.01 if length == 1 else 1 / np.sqrt(length)), *_DAMPING))
        whole = length == 1 and stops.min() > 1 and np.array_equal(inside, self.shortfalls > 0)
        return curvatures * self.shortfalls if whole else None, factored and not whole


def _lengths(first_stop: float) -> Floats:
    """Step lengths to try: a few past the first stop, that stop itself, and then shorter ones."""
    longer = 0.25 ** np.arange(4)
    return np.concatenate([longer[longer > first_stop], first_stop * 0.5 ** np.arange(30)])


def _by_factor(roots: Matrix, descent: Floats, damping: float) -> Floats:
    """Solves (roots · rootsᵀ + a ridge) d = descent."""
    hessian = roots @ roots.T
    hessian = hessian if isinstance(hessian, np.ndarray) else hessian.toarray()
    diagonal = _usable(hessian.diagonal())
    while True:
        _, direction, failed = lapack.dposv(hessian + np.diag(damping * diagonal), descent)
        if not failed or damping > 1:
            return direction
        damping *= 100


def _by_conjugate_gradients(roots: Matrix, descent: Floats, damping: float, violation: float) -> Floats:
    """The same, only as accurately as the violation so far deserves."""
    diagonal, transposed, shape = _usable(roots.power(2).sum(axis=1)), roots.T, (len(descent), len(descent))
    ridge = max(damping, min(_DAMPING[1], _DAMPING[1] * violation)) * diagonal
    hessian = LinearOperator(shape, lambda d: roots @ (transposed @ d) + ridge * d, dtype=np.float64)
    scaling = LinearOperator(shape, lambda d: d / diagonal, dtype=np.float64)
    return cg(hessian, descent, rtol=min(0.1, np.sqrt(violation)), maxiter=_CG_STEPS, M=scaling)[0]


def _usable(diagonal: Floats) -> Floats:
    """A feature that no row inside the margin has would have no curvature to scale by."""
    return np.where(diagonal > 0, diagonal, diagonal.max() or 1.0)


@inlined
def _squared_change(shortfall: float, gain: float) -> float:
    """How ξ² changes as a margin grows by `gain`. Two squares are never subtracted, since that loses small changes."""
    after = shortfall - gain
    if shortfall > 0 and after > 0:
        return -gain * (shortfall + after)
    return max(after, 0.0) ** 2 - max(shortfall, 0.0) ** 2


@compiled_in_place
def _loss_change(shortfalls: Floats, gains: Floats, costs: Floats) -> float:
    total = 0.0
    for i in range(len(costs)):
        total += costs[i] * _squared_change(shortfalls[i], gains[i])
    return total


@compiled_in_place
def _sweep(columns: Rows, order: Ints, y: Floats, costs: Floats, prices: Floats, w: Floats, shortfalls: Floats) -> None:
    """For each feature in turn, a soft-thresholded Newton step, halved until the objective falls."""
    entries, places, starts, _ = columns
    for j in order:
        start, stop = row_span(columns, j)
        pull = curvature = most_curvature = 0.0
        for k in range(start, stop):
            i = np.uint64(places[k]) if len(starts) else np.uint64(k - start)
            weighted = 2 * costs[i] * entries[k]
            pull += weighted * y[i] * max(shortfalls[i], 0.0)
            curvature += weighted * entries[k] * (shortfalls[i] > 0)
            most_curvature += weighted * entries[k]
        if most_curvature == 0 or (w[j] == 0 and abs(pull) <= prices[j]):
            continue
        curvature = max(curvature, 1e-6 * most_curvature)
        while True:
            target = w[j] + pull / curvature
            new = np.sign(target) * max(abs(target) - prices[j] / curvature, 0.0)
            step = new - w[j]
            if step == 0 or not curvature < most_curvature:  # with every row counted, the step is safe
                break
            change = prices[j] * (abs(new) - abs(w[j]))
            for k in range(start, stop):
                i = np.uint64(places[k]) if len(starts) else np.uint64(k - start)
                change += costs[i] * _squared_change(shortfalls[i], step * y[i] * entries[k])
            if change <= 0:
                break
            curvature = min(2 * curvature, most_curvature)
        w[j] = new
        for k in range(start, stop):
            i = np.uint64(places[k]) if len(starts) else np.uint64(k - start)
            shortfalls[i] -= step * y[i] * entries[k]
