"""Solves Crammer and Singer's classifier by an augmented Lagrangian with Newton steps.

Each round holds the multipliers α⁰ and minimises a smoothed primal, whose own multipliers are α⁰ + σℓ, projected on
each row's simplex. Only the rows that share α between several classes have curvature. Then σ grows.
The planes are one array, with a column for each class, and b as its last row.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from optml.certificate import Certificate
from optml.certificate.joint_classes import JointAnswer, certify_joint
from optml.core.arrays import Bools, Floats, Matrix
from optml.solvers.native.run import Run

_ROUNDS, _NEWTON_STEPS, _CG_STEPS = 200, 50, 200
_GROWTH = 4.0  # of σ, after a round that was solved well
_PATIENCE = 6  # rounds without a better certificate, once rounding may be the cause
_NEAR = 1e-5  # an error below which it may be
_FACTORED = 1_500  # unknowns up to which a factor beats conjugate gradients
_B_CURVATURE = 1e-6  # times σ. b has no penalty, so its Newton step needs this where no row gives it curvature
_CLEARANCE = 0.1  # of tol
_SOLVED = 1e-3  # a round ends at a Newton step that promises less than this share of what the round has moved α


def solve(features: Matrix, own: Bools, costs: Floats, intercept: bool, run: Run) -> tuple[JointAnswer, Certificate]:
    """The first answer that is certified, or else the best one found. `own[i, k]` says whether row i is of class k."""
    constant = np.full((len(costs), 1), float(intercept))
    is_dense = isinstance(features, np.ndarray)
    rows = np.hstack([features, constant]) if is_dense else sparse.csr_array(sparse.hstack([features, constant]))
    planes, alpha = np.zeros((rows.shape[1], own.shape[1])), own * costs[:, None]
    sigma = float(min(costs.mean(), 10 * len(costs) / ((features * features).sum() or 1.0)))
    best, stalls = None, 0
    for _ in range(_ROUNDS):
        smoothed = _Smoothed(rows, own, costs, alpha, sigma)
        planes, alpha, solved = smoothed.minimise(planes, run)
        # With C far above every multiplier, C times the rounding of a margin outweighs the objective: clear the margin.
        stretch = 1 + _CLEARANCE * run.tol if alpha[own].all() else 1.0
        answer = JointAnswer(stretch * planes[:-1], stretch * (planes[-1] - planes[-1].mean()), alpha)
        certificate = certify_joint(features, own, costs, intercept, answer, run.tol)
        run.report(certificate.error)
        if best is None or certificate.error < best[1].error or best[1].error > _NEAR:  # far off, it need not fall
            best, stalls = (answer, certificate), 0
        else:
            stalls += 1
        if certificate.ok or stalls > _PATIENCE or run.exhausted:
            break
        sigma *= _GROWTH if solved and not stalls else 1.0
    assert best is not None
    return best


class _Smoothed:
    """One round's primal."""

    def __init__(self, rows: Matrix, own: Bools, costs: Floats, anchor: Floats, sigma: float) -> None:
        self.rows, self.own, self.costs, self.anchor = rows, own, costs, anchor
        self.steps = sigma * costs[:, None] / costs.mean()  # each row's σ, so that a weight acts as repeated rows
        self.ridge = np.append(np.ones(rows.shape[1] - 1), _B_CURVATURE * sigma)[:, None]

    def minimise(self, planes: Floats, run: Run) -> tuple[Floats, Floats, bool]:
        """The planes, their α, and whether the round came to its end."""
        pushed = self.anchor + self.steps * (~self.own + self._against_own(self.rows @ planes))
        alpha = _on_simplex(pushed, self.costs)
        for _ in range(run.allowance(_NEWTON_STEPS)):
            run.steps += 1
            gradient = self.rows.T @ self._less_beta(alpha)
            gradient[:-1] += planes[:-1]
            direction, exact = self._newton_direction(alpha > 0, gradient)
            change = self._against_own(self.rows @ direction)
            length = self._step_length(planes, direction, pushed, change)
            planes, pushed = planes + length * direction, pushed + length * self.steps * change
            alpha = _on_simplex(pushed, self.costs)
            promised, moved = -np.vdot(gradient, direction), ((alpha - self.anchor) ** 2 / self.steps).sum()
            if promised <= _SOLVED * moved or not length:
                return planes, alpha, exact
        return planes, alpha, False

    def _against_own(self, scores: Floats) -> Floats:
        return scores - scores[self.own][:, None]

    def _less_beta(self, alpha: Floats) -> Floats:
        """−β, from the other classes' α alone: C less a row's own α would lose digits."""
        others = np.where(self.own, 0.0, alpha)
        return others - self.own * others.sum(axis=1, keepdims=True)

    def _step_length(self, planes: Floats, direction: Floats, pushed: Floats, change: Floats) -> float:
        """Where the slope along the direction comes to 0, but at most 1."""
        along, squared = np.vdot(planes[:-1], direction[:-1]), np.vdot(direction[:-1], direction[:-1])

        def slope(length: float) -> float:
            alpha = _on_simplex(pushed + length * self.steps * change, self.costs)
            return float(along + length * squared + np.vdot(alpha, change))

        first, last = slope(0.0), slope(1.0)
        if not first < 0:
            return 0.0
        return brentq(slope, 0.0, 1.0, rtol=0.05, disp=False) if last > -0.01 * first else 1.0

    def _newton_direction(self, active: Bools, gradient: Floats) -> tuple[Floats, bool]:
        """The Hessian is the ridge plus Σ σ xxᵀ ⊗ (diag(a) − aaᵀ/Σa), where a marks a row's classes with α > 0.

        Also says whether the system was solved.
        """
        band = np.flatnonzero(active.sum(axis=1) > 1)
        rows, active, steps = self.rows[band], active[band], self.steps[band]
        shares = active / active.sum(axis=1, keepdims=True)
        (width, n_classes), size = gradient.shape, gradient.size
        if size <= _FACTORED:
            rows = rows.toarray() if sparse.issparse(rows) else rows
            hessian = np.zeros((n_classes, width, n_classes, width))
            for k, other in zip(*np.triu_indices(n_classes), strict=True):
                both = active[:, k] & active[:, other]
                curvatures = steps[both] * ((k == other) - shares[both, k, None])
                hessian[k, :, other] = rows[both].T @ (curvatures * rows[both])
            hessian = hessian.reshape(size, size) + np.diag(np.tile(self.ridge[:, 0], n_classes))
            _, direction, failed = lapack.dposv(hessian, -gradient.T.ravel())
            if not failed:
                return direction.reshape(n_classes, width).T, True

        def times(flat: Floats) -> Floats:
            scores = rows @ flat.reshape(gradient.shape)
            centred = active * (scores - (shares * scores).sum(axis=1, keepdims=True))
            return (self.ridge * flat.reshape(gradient.shape) + rows.T @ (steps * centred)).ravel()

        system = LinearOperator((size, size), times, dtype=np.float64)
        direction, unfinished = cg(system, -gradient.ravel(), rtol=0.01, maxiter=_CG_STEPS)
        return direction.reshape(gradient.shape), not unfinished


def _on_simplex(points: Floats, totals: Floats) -> Floats:
    """For each row, the nearest point with no negative entry and that row's total."""
    points = points - points.max(axis=1, keepdims=True)
    sums = np.cumsum(np.sort(points, axis=1)[:, ::-1], axis=1)
    levels = (sums - totals[:, None]) / np.arange(1, points.shape[1] + 1)
    return (points - levels.max(axis=1, keepdims=True)).clip(min=0)
