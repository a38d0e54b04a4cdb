"""Seeded convex programs whose optimum is known exactly, because it was chosen first."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

KINDS = ["lp", "qp", "second-order", "exponential", "power", "semidefinite"]


class Planted(NamedTuple):
    problem: cp.Problem
    x: cp.Variable
    best: np.ndarray
    multipliers: dict  # by label, a value for each of the constraint's dual variables
    optimum: float

    def constraint(self, label):
        return next(each for each in self.problem.constraints if each.label == label)

    def fill(self, x=None, **changed):
        self.x.value = self.best if x is None else x
        for label, values in (self.multipliers | changed).items():
            for dual, value in zip(self.constraint(label).dual_variables, values, strict=True):
                dual.save_value(None if value is None else np.array(value, dtype=float))


def planted(kind, seed):
    """Whole numbers throughout, so that nothing is rounded. s and z are complementary, and q = Aᵀz − Px."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 8))
    x, best = cp.Variable(n, name="x"), rng.integers(-3, 4, n).astype(float)
    q, constraints, multipliers = np.zeros(n), [], {}

    def rows(s, z):
        nonlocal q
        A = rng.integers(-4, 5, (len(s), n)).astype(float)
        A[:, rng.integers(n)] += 9 * (np.abs(A).sum(axis=1) == 0)
        q = q + A.T @ np.array(z, dtype=float)
        return A @ x + (np.array(s, dtype=float) - A @ best)

    def add(label, constraint, *values):
        constraints.append(constraint.set_label(label))
        multipliers[label] = list(values)

    prices = rng.integers(1, 5, 2)
    add("tight", rows([0, 0], prices) >= 0, prices)
    add("loose", rows([2, 5, 1], [0, 0, 0]) >= 0, [0, 0, 0])
    add("level", 0 * x[0] == rows([0], [-2]), [-2])
    add("box", cp.hstack([x, -x]) >= -8, np.zeros(2 * n))
    if kind == "second-order":
        s = rows([5, 3, 4], [10, -6, -8])
        add("cone", cp.SOC(s[0], s[1:]), [10], [-6, -8])
    elif kind == "exponential":
        s = rows([0, 2, 2], [-3, -3, 3])
        add("cone", cp.ExpCone(s[0], s[1], s[2]), -3, -3, 3)
    elif kind == "power":
        s = rows([16, 1, 2], [1, 48, -32])
        add("cone", cp.PowCone3D(s[0], s[1], s[2], 0.25), [1], [48], [-32])
    elif kind == "semidefinite":
        s = rows([1, 2, 4], [4, -4, 1])
        add("cone", cp.bmat([[s[0], s[1]], [s[1], s[2]]]) >> 0, [[4, -2], [-2, 1]])
    F = rng.integers(-2, 3, (int(rng.integers(1, n + 2)), n)).astype(float) * (kind == "qp")
    q = q - 2 * F.T @ F @ best
    squares = 0 if kind != "qp" else cp.sum_squares(F @ x) if seed % 2 else cp.quad_form(x, F.T @ F, assume_PSD=True)
    value = float(q @ best + np.sum((F @ best) ** 2))
    if seed % 3 == 0:
        return Planted(cp.Problem(cp.Maximize(7 - q @ x - squares), constraints), x, best, multipliers, 7 - value)
    return Planted(cp.Problem(cp.Minimize(q @ x + squares), constraints), x, best, multipliers, value)
