"""One proximal step on the KKT conditions of an LP or QP, by a primal-dual interior-point method (Mehrotra's).

From a point with slacks s⁰, multipliers z⁰ and gradient g, it finds the changes dx and dz with

    g + (P + ridge) dx − Aᵀdz = 0,      s = s⁰ + A dx + ridge·dz,      z = z⁰ + dz,      s ≥ 0, z ≥ 0, s·z = 0.

The ridge gives this exactly one solution, even where constraints are dependent or leave no interior. Libraries take
no such step, and they need s⁰ and z⁰ of ordinary size, where here they may be 1e30 times the change.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from optml.core.arrays import Bools, Floats, Matrix
from optml.core.threads import checkpoint

_RIDGE = 1e-11  # a step can be about its inverse times the error
_REACH = 1e4  # a first guess at the size of the step, over the error
_PIVOT = 1e-3  # of its column; a diagonal pivot this large is taken, which keeps the factors sparse
_STEPS = 60
_ENOUGH = 1e-9  # of the error that the step began with
_NEARLY, _PATIENCE = 1e-3, 5  # below this error, so many steps without gain mean that rounding has the last word
_TO_BOUNDARY = 0.995


def proximal_step(P: Matrix, A: Matrix, equal: Bools, s0: Floats, z0: Floats, g: Floats) -> tuple[Floats, Floats]:
    """dx and dz. The error at the start is about 1."""
    signed = ~equal
    larger = np.maximum(np.maximum(s0, z0), _REACH)[signed]
    s = np.where((s0 > z0)[signed], larger, _REACH**2 / larger)
    z = _REACH**2 / s
    dx, dz, ds = np.zeros(len(g)), np.zeros(len(s0)), -s0
    dz[signed], ds[signed] = z - z0[signed], s - s0[signed]
    fixed = sparse.block_array([[P, -A.T], [-A, None]], format="csc")
    best, least, stale = (dx, 0 * dz), np.inf, 0

    for _ in range(_STEPS):
        checkpoint()
        dual_miss = g + P @ dx + _RIDGE * dx - A.T @ dz
        primal_miss = A @ dx + _RIDGE * dz - ds
        error = max(np.abs(dual_miss).max(), np.abs(primal_miss).max(initial=0.0), np.minimum(s, z).max(initial=0.0))
        stale = stale + 1 if least <= min(error, _NEARLY) else 0
        if error < least:
            best, least = (dx, dz), error
        if not error > _ENOUGH or stale > _PATIENCE:
            break
        try:
            newton = _NewtonSystem(fixed, A, signed, s, z, dual_miss, primal_miss)
        except RuntimeError:  # singular in floats
            break

        # Predict the step to s·z = 0. Then aim at a share of today's products, which is smaller the further that got.
        in_x, in_z, in_s, length = newton.step(-s * z)
        if len(s):
            share = ((s + length * in_s) @ (z + length * in_z[signed]) / (s @ z)) ** 3
            second_order = length**2 * in_s * in_z[signed]
            in_x, in_z, in_s, length = newton.step(share * (s @ z) / len(s) - s * z - second_order)
        dx, dz, s, z = dx + length * in_x, dz + length * in_z, s + length * in_s, z + length * in_z[signed]
        ds[signed] += length * in_s
    return best


class _NewtonSystem:
    """The linearised conditions at one iterate, factorised."""

    def __init__(
        self, fixed: Matrix, A: Matrix, signed: Bools, s: Floats, z: Floats, dual_miss: Floats, primal_miss: Floats
    ) -> None:
        self.A, self.signed, self.s, self.z, self.dual_miss, self.primal_miss = A, signed, s, z, dual_miss, primal_miss
        weights = np.full(len(signed), _RIDGE)
        weights[signed] += s / z
        ridges = sparse.diags_array(np.concatenate([np.full(A.shape[1], _RIDGE), -weights]))
        self.scales = sparse.diags_array(np.concatenate([np.ones(A.shape[1]), np.maximum(weights, 1.0) ** -0.5]))
        self.system = sparse.csc_array(self.scales @ (fixed + ridges) @ self.scales)
        self.factor = splu(self.system, "MMD_AT_PLUS_A", diag_pivot_thresh=_PIVOT)

    def step(self, change: Floats) -> tuple[Floats, Floats, Floats, float]:
        """The step in x, z and s that changes s·z by `change`, and the share of it that keeps s and z positive."""
        s, z, signed, n = self.s, self.z, self.signed, self.A.shape[1]
        right = np.concatenate([-self.dual_miss, self.primal_miss])
        right[n:][signed] -= change / z
        right = self.scales @ right
        solved = self.factor.solve(right)
        solved = self.scales @ (solved + self.factor.solve(right - self.system @ solved))
        in_x, in_z = solved[:n], solved[n:]
        # Two equations give the step in s. Each row takes the one in which nothing large cancels.
        from_rows = (self.A @ in_x + _RIDGE * in_z + self.primal_miss)[signed]
        in_s = np.where(s > z, from_rows, (change - s * in_z[signed]) / z)
        shrinking = max((-in_s / s).max(initial=0.0), (-in_z[signed] / z).max(initial=0.0))
        return in_x, in_z, in_s, _TO_BOUNDARY / max(shrinking, _TO_BOUNDARY)
