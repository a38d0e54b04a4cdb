"""Inputs on which a relative tolerance, or rounding before the solve, could hide a wrong answer."""

import warnings
from fractions import Fraction
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import optml

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
T = np.sin(X[:, 0]) + X[:, 1] + 0.2 * RNG.normal(size=150)


def with_outliers(size, count=1):
    return np.where(np.arange(len(T)) < count, size, T)


@pytest.mark.parametrize("kind", [optml.SVR, optml.NuSVR])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("size", "count"), [(1e12, 1), (999_999_999, 20), (1e20, 1)])
def test_how_far_a_target_lies_outside_the_tube_does_not_change_the_fit(kind, kernel, size, count):
    near, far = (kind(kernel=kernel).fit(X, with_outliers(value, count)) for value in (20, size))
    assert far.certificate_.ok and far.predict(X) == pytest.approx(near.predict(X), abs=1e-6)


def test_a_far_target_does_not_excuse_a_wrong_answer():
    t = with_outliers(1e12)
    problem = optml.SVMProblem(X, t, model="svr")
    s = problem.solve(solver="native")
    assert problem.certify(s.alpha, b=s.b).ok and not problem.certify(s.alpha, b=s.b + 1e-3).ok
    assert optml.audit(svm.SVR().fit(X, t), X, t).verdict == "loose"
    assert optml.audit(svm.SVR(tol=2).fit(X, t), X, t).verdict == "wrong"


@pytest.mark.parametrize("seed", range(5))
def test_a_tube_that_no_point_leaves_is_certified_at_a_large_cost(seed):
    x = np.random.default_rng(seed).normal(size=(12, 1)) * 1000
    s = optml.SVMProblem(x, x[:, 0] / 1000, C=100, model="svr", epsilon=0.5).solve(solver="native")
    assert s.certificate.ok and s.w == pytest.approx([1e-3 - 1 / np.ptp(x)], rel=1e-7)


@pytest.mark.parametrize("offset", [1e1, 1e4, 1e6, 1e7])
def test_the_gap_allows_for_the_rounding_of_monomials(offset):
    points, y = X[:40, :2] + offset, np.sign(T[:40])
    options = {"kernel": "poly", "degree": 2, "gamma": 1, "loss": "squared_hinge"}
    with warnings.catch_warnings(action="ignore", category=optml.CertificateWarning):
        s = optml.SVMProblem(points, y, **options).solve(solver="native", tol=1e-8 if offset < 1e5 else 0.5)
    exact = np.vectorize(Fraction, otypes=[object])
    features = exact(points)[:, s.model.monomials.factors].prod(axis=2) * exact(s.model.monomials.weights)
    w = exact(s.model.weights[0])
    f = (features - exact(s.model.centre)) @ w + Fraction(s.model.offsets[0])
    objective = float(w @ w / 2 + (np.maximum(1 - exact(y) * f, 0) ** 2).sum())
    assert abs(objective / s.objective - 1) <= s.certificate.gap


@pytest.mark.parametrize("hulls", [1, 2])
def test_a_dual_whose_sums_are_its_only_upper_bounds(hulls):
    y = np.sign(T[:40]) if hulls == 2 else np.ones(40)
    alpha, Q = cp.Variable(40), rbf_kernel(X[:40]) * np.outer(y, y)
    sums = [cp.sum(alpha[y == sign]) == 1 for sign in np.unique(y)]
    problem = cp.Problem(cp.Minimize(cp.quad_form(alpha, Q, assume_PSD=True)), [alpha >= 0, *sums])
    expected = problem.solve(solver="CLARABEL"), *(float(equality.dual_value) for equality in sums)
    found = problem.solve(solver=optml.NativeSolver()), *(float(equality.dual_value) for equality in sums)
    assert problem.status == "optimal" and found == pytest.approx(expected, abs=1e-6)


def test_an_open_bound_that_is_no_hard_margin_is_refused():
    alpha, y = cp.Variable(40), np.sign(T[:40])
    objective = X[:40, 2] @ alpha - cp.quad_form(alpha, rbf_kernel(X[:40]), assume_PSD=True)
    with pytest.raises(optml.InputError, match="bounded on one side only"):
        cp.Problem(cp.Maximize(objective), [alpha >= 0, y @ alpha == 0]).solve(solver=optml.NativeSolver())


def test_targets_that_are_mostly_near_zero():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(500, 6))
    level = points[:, 0] + 0.3 * rng.normal(size=500)
    t = (level > 0.5) * np.exp(level) * 1e4 + 1e-3 * rng.normal(size=500)
    expected = svm.NuSVR(kernel="linear", tol=1e-6).fit(points, t).coef_
    assert optml.NuSVR(kernel="linear").fit(points, t).coef_ == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", [optml.SVC, partial(optml.OneClassSVM, nu=0.45)])  # νn is not whole, so ρ is unique
@pytest.mark.parametrize(("kernel", "distance"), [("poly", 1e4), ("poly", 1e6), ("precomputed", 1e12)])
def test_a_far_row_on_the_safe_side_does_not_change_the_fit(kind, kernel, distance):
    def decisions(far):
        points = np.vstack([[far, 0, 0], X[1:] + np.array([3, 1, 0])])
        rows = points @ points.T if kernel == "precomputed" else points
        model = kind(kernel=kernel, gamma=0.1, coef0=1).fit(rows, points[:, 0] + 0.3 * T > 3)
        assert model.certificate_.ok
        return model.decision_function(rows[1:])

    assert decisions(distance) == pytest.approx(decisions(20), rel=1e-6, abs=1e-5)


@pytest.mark.parametrize("kind", [optml.SVC, optml.NuSVC])
def test_a_far_row_on_the_safe_side_changes_nothing(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    y = X[:, 0] + 0.3 * rng.normal(size=2000) > 0
    X[0, 0], y[0] = 100, True
    near = kind(kernel="linear").fit(X, y).coef_
    X[0, 0] = 999_999_999
    assert kind(kernel="linear").fit(X, y).coef_ == pytest.approx(near, abs=1e-7)
