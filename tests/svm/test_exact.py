"""The exact solver, against cvxpy and against linear programs."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from known import PITFALLS
from samples import gram
from scipy.optimize import linprog

import optml
from optml.certificate.exact_kkt import certify_exactly
from optml.solvers import backends, exact_active_set


def small_integers(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, 20), rng.integers(1, 4)
    X = rng.integers(-2, 3, size=(n, d))
    y = np.where(X[:, 0] + rng.choice([0.01, 1, 5]) * rng.normal(size=n) > 0.5, 1, -1)
    y[:2] = 1, -1
    kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1} if seed % 3 == 0 else {}
    loss = "squared_hinge" if seed % 11 == 0 else "hinge"
    weights = np.append([1, 3], rng.integers(0, 3, n - 2)) if seed % 7 == 0 else None
    return optml.SVMProblem(X, y, C=[None, "1/10", 1, 5][seed % 4], loss=loss, sample_weight=weights, **kernel)


@pytest.mark.parametrize("batch", range(10))
def test_500_problems_end_at_gap_zero_and_agree_with_cvxpy(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        problem = small_integers(seed)
        report = backends.run(problem.primal().problem)
        try:
            s = problem.solve_exact()
        except optml.NotSeparableError as error:
            signed = error.witness.weights * problem.y.astype(int)
            assert report.status.startswith("infeasible") and min(error.witness.weights) >= 0
            assert sum(signed) == 0 and sum(abs(signed)) == 2 and not any(gram(problem).astype(int) @ signed)
        else:
            assert s.certificate.gap == 0 and s.certificate.primal == s.certificate.dual == s.objective
            assert float(s.objective) == pytest.approx(report.objective, rel=1e-7)


@pytest.mark.parametrize("seed", [seed for seed in range(90) if seed % 4 and seed % 11])
def test_the_optimal_set_matches_linear_programs(seed):
    problem = small_integers(seed)
    s, y = problem.solve_exact(), problem.y
    alpha = np.array(s.alpha, dtype=float)
    equations = np.vstack([gram(problem) * y, y, np.ones(len(y))])  # the same w, balance and objective
    bounds = [(0, problem.C * weight) for weight in problem.sample_weight]
    widths = []
    for i, unit in enumerate(np.eye(len(y))):
        low, high = (
            way * linprog(way * unit, A_eq=equations, b_eq=equations @ alpha, bounds=bounds).fun for way in (1, -1)
        )
        assert [float(end) for end in s.alpha_range(i)] == pytest.approx([low, high], abs=1e-7)
        assert s.support_status[i] == ("always" if low > 1e-7 else "sometimes" if high > 1e-7 else "never")
        widths.append(high - low)
    assert s.alpha_unique == (max(widths) < 1e-7)


@pytest.mark.parametrize("seed", range(1, 40, 2))
def test_a_bad_start_is_repaired(seed):
    problem = small_integers(seed)
    form, rng = problem.exact.form, np.random.default_rng(seed)
    beta = exact_active_set.maximise(form, [fmpq(int(value), 7) for value in rng.integers(-40, 40, len(problem.y))])
    low, _ = exact_active_set.intercept_range(form, beta)
    assert certify_exactly(form, beta, [low]).dual == problem.solve_exact().objective


def test_the_exact_certificate_rejects_the_smallest_error():
    problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
    form, beta, tiny = problem.exact.form, [fmpq(1, 4), fmpq(0), fmpq(-1, 4)], fmpq(1, 10**50)
    assert certify_exactly(form, beta, [fmpq(-2)]).ok
    assert "primal_feasibility" in certify_exactly(form, beta, [tiny - 2]).failed
    assert "stationarity" in certify_exactly(form, [beta[0] + tiny, *beta[1:]], [fmpq(-2)]).failed
    assert "dual_feasibility" in certify_exactly(replace(form, hi=[tiny, None, fmpq(0)]), beta, [fmpq(-2)]).failed


@pytest.mark.parametrize("name", [name for name, case in PITFALLS.items() if "objective_exact" in case["expect"]])
def test_pitfalls_exactly(name):
    case = PITFALLS[name]
    objective = optml.SVMProblem(case["X"], case["y"], **case["params"]).solve_exact().objective
    assert objective == Fraction(case["expect"]["objective_exact"])


def test_numbers_are_taken_as_typed():
    s = optml.SVMProblem([["1/3"], [-0.1]], ["+1", "-1"], C="inf").solve_exact()
    assert (s.w, s.b) == ([Fraction(60, 13)], Fraction(-7, 13))


def test_200_points():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    problem = optml.SVMProblem(X, X[:, 0] + rng.normal(size=200) > 0)
    s = problem.solve_exact()
    assert s.certificate.gap == 0 and float(s.objective) == pytest.approx(problem.solve().objective, rel=1e-9)


def test_the_rbf_enclosure_holds_the_closed_form():
    # Two points at distance 1 have α = 1/(1 − 1/e) each, which is also the objective; these are its first digits.
    enclosure = optml.SVMProblem([[0], [1]], [1, -1], C=None, kernel="rbf", gamma=1).solve_exact()
    assert enclosure.lower < Fraction("1.5819767068693264243850020051090115585") < enclosure.upper
    assert enclosure.upper - enclosure.lower < 1e-28


@pytest.mark.parametrize("C", [None, 10])
def test_the_rbf_enclosure_of_a_larger_problem(C):
    rng = np.random.default_rng(0)
    problem = optml.SVMProblem(rng.normal(size=(120, 4)), rng.random(120) < 0.5, C=C, kernel="rbf", gamma=1)
    enclosure = problem.solve_exact()
    assert 0 <= enclosure.upper - enclosure.lower < 1e-9 * enclosure.lower
    assert float(enclosure.objective) == pytest.approx(backends.run(problem.dual().problem).objective, rel=1e-8)


def test_what_cannot_be_solved_exactly_is_refused():
    with pytest.raises(optml.SizeLimitError, match="1,000 points"):
        optml.SVMProblem(np.arange(1001)[:, None], np.arange(1001) % 2).solve_exact()
    with pytest.raises(optml.InputError, match="sigmoid"):
        optml.SVMProblem([[0], [1]], [1, -1], kernel="sigmoid").solve_exact()
    with pytest.raises(optml.IndefiniteKernelError):
        optml.SVMProblem([[1, 2], [2, 1]], [1, -1], kernel="precomputed").solve_exact()
    with pytest.raises(optml.NotSeparableError):
        optml.SVMProblem([[0], [1], [0]], [1, 1, -1], C=None, kernel="rbf").solve_exact()
    assert optml.SVMProblem([[2, 1], [1, 2]], [1, -1], C=None, kernel="precomputed").solve_exact().alpha == [1, 1]
