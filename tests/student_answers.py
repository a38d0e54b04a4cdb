"""Small seeded problems with a KKT test of their own, and the mistakes that students make on them."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import trunc
from random import Random

import numpy as np
import sympy

from optml import NotSeparableError, SVMProblem

SEEDS = range(45)


class Case:
    """A small integer problem, often with ties and copies, and a KKT test that shares no code with `check`."""

    def __init__(self, seed, plain):
        rng = self.rng = Random(seed)
        n = rng.randint(4, 8)
        self.X = np.array([[rng.randint(-3, 4) for _ in range(2)] for _ in range(n)], dtype=object)
        self.C = rng.choice([None, Fraction(1, 4), 1, 3])
        side = self.X @ [rng.randint(1, 3), rng.randint(-3, 3)] + [rng.randint(-3, 3) * bool(self.C) for _ in range(n)]
        self.y = np.where(np.argsort(np.argsort(side)) >= rng.randint(1, n - 1), 1, -1).astype(object)
        self.loss = "hinge" if plain or not self.C else rng.choice(["hinge", "squared_hinge"])
        self.weights = [1 if plain else rng.choice([1, 1, 2, Fraction(1, 2)]) for _ in range(n)]
        self.kernel = "linear" if plain else rng.choice(["linear", "linear", "poly"])
        self.K = self.X @ self.X.T if self.kernel == "linear" else (self.X @ self.X.T + 1) ** 2
        self.problem = self.changed()
        self.best = self.problem.solve_exact()
        self.alpha = np.array(self.best.alpha)
        self.w = None if self.best.w is None else np.array(self.best.w)
        self.b = self.best.b

    def changed(self, **changes):
        given = {"C": self.C, "kernel": self.kernel, "loss": self.loss, "sample_weight": self.weights}
        return SVMProblem(self.X, self.y.astype(int), gamma=1, degree=2, coef0=1, **given | changes)

    def from_alpha(self, alpha):
        """w = Σαyx, and b from the first support vector."""
        w, i = (alpha * self.y) @ self.X, np.flatnonzero(alpha)[0]
        return {"w": w, "b": self.y[i] - self.X[i] @ w, "alpha": alpha}

    def is_optimal(self, w, b, alpha):
        margins = self.y * (self.K @ (alpha * self.y) + b)
        if alpha @ self.y or min(alpha) < 0 or (w is not None and any(w != (alpha * self.y) @ self.X)):
            return False
        for a, margin, weight in zip(alpha, margins, self.weights, strict=True):
            cost = self.C * weight if self.C else np.inf
            if self.loss == "squared_hinge":
                if a != 2 * cost * max(1 - margin, 0):
                    return False
            elif a > cost or (margin < 1 and a != cost) or (margin > 1 and a):
                return False
        return True

    def any_optimum(self):
        share = Fraction(self.rng.randint(0, 7), 7)
        first, second = (np.array(self.rng.choice(self.best.alpha_vertices)) for _ in range(2))
        low, high = self.best.b_interval
        return {"w": self.w, "b": low + share * (high - low), "alpha": share * first + (1 - share) * second}

    def stationary(self, rows, Q):
        """The α, zero outside these rows, at which a hard-margin dual with this matrix is stationary."""
        signs = sympy.Matrix(self.y[rows])
        system = sympy.Matrix(Q[np.ix_(rows, rows)]).row_join(signs).col_join(signs.T.row_join(sympy.zeros(1)))
        if self.C or system.det() == 0:
            return None
        alpha = self.alpha * 0
        alpha[rows] = [Fraction(v.p, v.q) for v in system.solve(sympy.Matrix([1] * len(rows) + [0]))[:-1]]
        return alpha if all(alpha[rows]) else None

    @property
    def Q(self):
        return self.K * np.outer(self.y, self.y)


@cache
def cases(plain):
    found = []
    for seed in SEEDS:
        try:
            found.append(Case(seed, plain))
        except NotSeparableError:
            continue
    return found


def typed(answer, write):
    return {name: None if part is None else np.frompyfunc(write, 1, 1)(part) for name, part in answer.items()}


def answer_of(problem):
    best = problem.solve_exact()
    return {"w": np.array(best.w), "b": best.b, "alpha": np.array(best.alpha)}


def missed_support_vector(case):
    weights = [int(i != case.best.support[0]) for i in range(len(case.y))]
    both_classes = len(set(case.y[np.flatnonzero(weights)])) == 2
    return answer_of(case.changed(sample_weight=weights)) if both_classes else None


def hard_margin_answer(case):
    try:
        return answer_of(case.changed(C=None))
    except NotSeparableError:
        return None


def forced_onto_the_margin(case):
    forced = (case.stationary(list(rows), case.Q) for rows in combinations(range(len(case.y)), 3) if not case.C)
    return next((case.from_alpha(alpha) for alpha in forced if alpha is not None and min(alpha) < 0), None)


def halved_cross_term(case):
    rows, Q = case.best.support, case.Q * Fraction(1)
    Q[rows[-1], rows[-2]] = Q[rows[-2], rows[-1]] = Q[rows[-1], rows[-2]] / 2
    alpha = case.stationary(rows, Q)
    return case.from_alpha(alpha) if len(rows) > 2 and alpha is not None and min(alpha) >= 0 else None


def b_over_all_support_vectors(case):
    b = np.mean((case.y - case.X @ case.w)[case.best.support])
    return {"w": case.w, "b": b, "alpha": case.alpha}


def narrower_line(case):
    w = case.w + np.array([-case.w[1], case.w[0]]) / 41
    values = case.X @ w
    low, high = max(values[case.y < 0]), min(values[case.y > 0])
    return {"w": 2 * w / (high - low), "b": (high + low) / (low - high)} if not case.C and low < high else None


def truncated(case):
    return typed({"w": case.w, "b": case.b, "alpha": case.alpha}, lambda v: f"{trunc(v * 1000) / 1000:.3f}")


def without_the_half(case):
    answer = answer_of(case.changed(C=case.C and Fraction(case.C) / 2))
    return answer | {"alpha": 2 * answer["alpha"]}


def unbalanced(case):
    return {"alpha": case.alpha + (np.arange(len(case.y)) == case.best.support[0]) * Fraction(1, 7)}


MISTAKES = {
    "wrong sign": lambda case: {"w": case.w, "b": -case.b},
    "w·x − b": lambda case: {"b": -case.b, "alpha": case.alpha},
    "signed α": lambda case: {"w": case.w, "b": case.b, "alpha": case.alpha * case.y},
    "‖w‖² without the ½": without_the_half,
    "support vector was missed": missed_support_vector,
    "derivative in b": unbalanced,
    "not normalised": lambda case: {"w": case.w * 3, "b": case.b * 3} if any(case.w) else None,
    "forced onto the margin": forced_onto_the_margin,
    "hard-margin solution": hard_margin_answer,
    "the mean of y − w·x over all": b_over_all_support_vectors,
    "counted once instead of twice": halved_cross_term,
    "the ½ before its quadratic term lost": lambda case: None if case.C else case.from_alpha(case.alpha / 2),
    "labels are flipped": lambda case: {"w": -case.w, "b": -case.b, "alpha": case.alpha} if any(case.w) else None,
    "w is not Σαyx": lambda case: {"w": case.w + np.array([1, 0]), "b": case.b + 50, "alpha": case.alpha},
    "not by the widest margin": narrower_line,
    "truncated": truncated,
    "squared hinge loss": lambda case: answer_of(case.changed(loss="squared_hinge")),
}
