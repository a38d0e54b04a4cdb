"""Correct solvers' output is graded converged, at any number of decimals, and nearly right answers are not."""

import re
from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import SVC

from optml import SVMProblem


def by_libsvm(K, y, C):
    model, alpha = SVC(C=C, kernel="precomputed").fit(K, y), np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return alpha, model.intercept_[0]


def by_slsqp(K, y, C):
    Q, balance = K * np.outer(y, y), {"type": "eq", "fun": lambda a: a @ y}
    options = {"jac": lambda a: Q @ a - 1, "bounds": [(0, C)] * len(y), "constraints": balance, "tol": 1e-8}
    return minimize(lambda a: a @ Q @ a / 2 - a.sum(), np.zeros(len(y)), method="SLSQP", **options).x, None


@cache
def problem_of(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(8, 2)).round(2), np.tile([1, -1], 4)
    X[:, 0] += y
    C, kernel = [1, 10, 0.5][seed % 3], "rbf" if seed % 4 == 0 else "linear"
    K = X @ X.T if kernel == "linear" else np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 2)
    return SVMProblem(X, y, C=C, kernel=kernel, gamma=0.5), K


def answer_by(solver, seed):
    problem, K = problem_of(seed)
    alpha, b = solver(K, problem.y, problem.C)
    return {"alpha": alpha, "b": b, "w": (alpha * problem.y) @ problem.X if problem.kernel.name == "linear" else None}


@pytest.mark.parametrize("solver", [by_libsvm, by_slsqp])
def test_a_correct_solver_passes_and_its_stated_error_holds(solver):
    results = [problem_of(seed)[0].check(**answer_by(solver, seed)) for seed in range(12)]
    assert all(result.ok and "fails" not in repr(result) for result in results)
    assert sum(result.grade == "converged" for result in results) >= 6
    for seed, result in enumerate(results):
        for bound, name in re.findall(r"([\d.e-]+) in (w|α)", result.diagnosis):
            name = name.replace("α", "alpha")
            error = np.abs(answer_by(solver, seed)[name] - np.array(getattr(result.optimum, name), dtype=float)).max()
            assert float(bound) / 2.5 < error <= float(bound) and f"accuracy of {result.accuracy:g}" in result.diagnosis


@pytest.mark.parametrize("decimals", [2, 3, 4, 5, 6, 8])
def test_rounding_a_solvers_answer_does_not_make_it_wrong(decimals):
    problem = SVMProblem([[1, 2], [2, 3], [3, 3], [2, 1], [3, 2]], [1, 1, 1, -1, -1], C=None)
    for alpha in ([0.50000456, 0, 2.00003325, 0, 2.50003781], [0.49970456, 0, 1.99943325, 0, 2.49913781]):
        assert problem.check(alpha=[f"{value:.{decimals}f}" for value in alpha]).ok


def test_an_error_of_two_percent_is_not_converged():
    for seed in range(8):
        problem, answer = problem_of(seed)[0], answer_by(by_libsvm, seed)
        assert problem.check(alpha=answer["alpha"] * 0.98).grade == "wrong"
        assert answer["w"] is None or not problem.check(w=answer["w"] * 1.02).ok


def test_large_multipliers_at_the_bound_do_not_hide_a_wrong_plane():
    X, y = [[1, 0], [-1, 0], [0, 0], [0, 0], [1, 5], [-1, -5]], [1, -1, 1, -1, 1, -1]
    problem = SVMProblem(X, y, C=10**9)
    assert problem.check(alpha=[0.50001, 0.50001, 1e9, 1e9, 0, 0]).grade == "converged"
    assert problem.check(alpha=[0.50001, 0.50001, 1e9, 1e9, 0.25, 0.25]).grade == "wrong"


def test_far_from_the_origin_w_and_b_must_be_near_together():
    problem = SVMProblem([[1000], [1002]], [-1, 1], C=None)
    assert problem.check(w=[1.00030001], b=-1001.30031).grade == "converged"
    assert problem.check(w=[1.00030001], b=-1001).grade == "wrong"


def test_a_solvers_answer_to_another_problem_is_named():
    problem, K = problem_of(1)
    alpha, b = by_libsvm(K, problem.y, problem.C / len(problem.y))
    assert problem.check(alpha=alpha, b=b).convention == "C times the mean loss, not the sum"
