"""Every kind of atom, attribute and constraint is read as cvxpy reads it."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import optml
from optml.certificate.conic.balls import Balls
from optml.certificate.conic.exact_arrays import Rationals
from optml.convex.lifting import Lifted

RNG = np.random.default_rng(0)
A, B, c = RNG.normal(size=(6, 4)), RNG.normal(size=(4, 4)), RNG.normal(size=4)
Q, t = B @ B.T + np.eye(4), RNG.normal(size=6)
Q = (Q + Q.T) / 2

AFFINE = [
    lambda X: A @ X[:, :3] @ B[:3] / 3 - c,
    lambda X: sparse.csr_array(A * (A > 0)) @ X + X[0],
    lambda X: c @ X @ c + cp.trace(X) + cp.sum(X, axis=1, keepdims=True) + cp.sum(X, axis=0),
    lambda X: cp.hstack([cp.vec(X, order="F"), cp.diag(X), cp.reshape(X.T, -1, order="C"), 2.5]),
    lambda X: cp.diag(X[1], 1)[[0, 3], 1:] + X[B.mean() < B][0],
    lambda X: cp.kron(A[:2, :3], X) + cp.kron(X, A[:2, :3]),
    lambda X: cp.convolve(c[:3], X[0]) + cp.vec(cp.upper_tri(X), order="F"),
    lambda X: cp.bmat([[X, -X], [cp.multiply(B, X), np.eye(4)]])[::-1, ::2],
    lambda X: cp.reshape(X, (2, 2, 4), order="C") @ A.T,
    lambda X: cp.diff(X, axis=1) * cp.Parameter(value=0.1) ** 2,
    lambda X: np.tile(B, (20, 1)) @ (np.tile(B, (1, 5)) @ (np.tile(B, (5, 1)) @ (B @ X @ B))),
]


@pytest.mark.parametrize("write", AFFINE)
def test_affine_coefficients_are_cvxpys_and_the_balls_hold_the_exact_ones(write):
    X = cp.Variable((4, 4), value=np.round(B.T + 1, 2))
    problem = cp.Problem(cp.Minimize(0), [write(X) >= 0])
    balls, exact = (Lifted(problem, kind).form.slack(kind.of(X.value.ravel())) for kind in (Balls, Rationals))
    assert balls.middle == pytest.approx(write(X).value.ravel(), abs=1e-9)
    for value, middle, radius in zip(exact.values, balls.middle, balls.radius, strict=True):
        assert abs(Fraction(int(value.p), int(value.q)) - Fraction(middle)) <= radius < 1e-8


def programs():
    x, u, S = cp.Variable(4, name="x"), cp.Variable(4, nonneg=True), cp.Variable((4, 4), PSD=True)
    M, boxed = cp.Variable((3, 4)), cp.Variable(4, bounds=[np.array([-1, -np.inf, 0, 0.2]), np.array([1, 0, 0.1, 0.2])])
    fit, least, most = A @ x - t, cp.Minimize, cp.Maximize
    return {
        "lasso": (least(cp.sum_squares(fit) + 2 * cp.norm1(x)), []),
        "hinge": (least(cp.norm(x) ** 2 / 2 + cp.sum(cp.pos(1 - cp.multiply(np.sign(t), A @ x)))), []),
        "squared hinge": (least(cp.sum_squares(x) + cp.sum(cp.square(cp.pos(1 - A @ x)))), [x <= 0.3]),
        "least deviations": (least(cp.norm1(fit)), []),
        "chebyshev": (least(cp.norm_inf(fit)), [cp.abs(x) <= 0.1]),
        "huber": (least(cp.sum(cp.huber(fit, 0.3))), []),
        "largest": (least(cp.sum_largest(fit, 2) + cp.max(cp.abs(x))), [cp.cumsum(x) <= 0.1]),
        "nonneg": (least(cp.sum_squares(A @ u - t)), []),
        "bounds": (most(c @ boxed), [boxed <= np.array([np.inf, 5, 5, np.inf])]),
        "norm": (least(cp.norm(fit) + cp.norm(x, 3)), [cp.sum(x) == 1]),
        "ellipsoid": (most(c @ x), [cp.quad_form(x - 1, Q) <= 2, cp.sum_squares(x) <= 9]),
        "flat ellipsoid": (most(c @ x), [cp.quad_form(x, np.diag([1.0, 0, 2, 0])) <= 2, cp.abs(x) <= 3]),
        "portfolio": (most(c @ u - cp.quad_form(u, B[:, :2] @ B[:, :2].T, assume_PSD=True)), [cp.sum(u) == 1]),
        "groups": (least(cp.sum_squares(M - B[:3]) + cp.sum(cp.norm(M, axis=0))), [cp.SOC(c[:3] ** 2, M, axis=1)]),
        "logistic": (least(cp.sum(cp.logistic(-A @ x)) + cp.sum_squares(x)), []),
        "entropy": (most(cp.sum(cp.entr(x))), [cp.sum(x) == 1, c @ x >= 0.1]),
        "softmax": (least(cp.log_sum_exp(fit) + cp.sum(cp.exp(x)) - cp.sum(cp.log(x + 3))), []),
        "divergence": (least(cp.sum(cp.kl_div(u, c**2))), [cp.sum(u) <= 1]),
        "roots": (most(cp.sum(cp.sqrt(x)) - cp.sum(cp.inv_pos(x)) + cp.geo_mean(x)), [cp.sum(x) <= 3]),
        "powers": (least(cp.sum(cp.power(u, 1.7, approx=False)) - cp.geo_mean(u, approx=False) + c @ u), []),
        "ratio": (least(cp.quad_over_lin(fit, u[0]) + cp.sum(u)), []),
        "eigenvalue": (least(cp.lambda_max(Q + cp.diag(x))), [cp.sum(x) == 0]),
        "pencil": (least(cp.lambda_max(Q + x[0] * (B + B.T) + x[1] * np.diag(c)) + cp.sum_squares(x)), []),
        "max cut": (most(cp.trace(Q @ S)), [cp.diag(S) == 1]),
        "determinant": (most(cp.log_det(S) - cp.trace(Q @ S)), []),
        "nuclear": (least(cp.normNuc(M) + cp.sum_squares(M - B[:3])), [cp.sigma_max(M) <= 1]),
        "unsymmetric": (least(cp.trace(M[:, :3]) + cp.sum(M[:, 3])), [M[:, :3] >> Q[:3, :3], M[:, 3] >= 1]),
        "transport": (least(cp.sum(cp.multiply(B[:3] ** 2, M))), [M >= 0, M.sum(axis=0) == 3, M.sum(axis=1) == 4]),
        "repeated": (least(cp.norm(fit)), [x[0] + x[1] == 1, 2 * x[0] + 2 * x[1] == 2]),
    }


@pytest.mark.parametrize("name", programs())
def test_an_answer_is_proved_a_moved_one_is_not_and_the_dual_agrees(name):
    problem = cp.Problem(*programs()[name])
    expected = problem.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    certificate = optml.certify(problem)
    assert certificate.proved, certificate
    assert certificate.bounds[0] - 1e-7 <= expected <= certificate.bounds[1] + 1e-7
    for variable in problem.variables():
        variable.save_value(variable.value * 0.97 + 0.01)
    assert not optml.certify(problem).ok
    solution = optml.solve(problem)
    assert solution.certificate.proved and solution.objective == pytest.approx(expected, rel=1e-6, abs=1e-7)
    assert optml.dual(problem).solve("CLARABEL") == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_a_value_outside_an_atoms_domain_is_infeasible():
    x = cp.Variable(name="x", value=-1.0)
    certificate = optml.certify(cp.Problem(cp.Minimize(cp.inv_pos(x) + x)))
    assert certificate.worst["primal_feasibility"].name == "the domain of the objective" and not certificate.ok


def test_an_attribute_is_judged_by_its_name():
    x = cp.Variable(2, name="x", nonneg=True)
    x.save_value(np.array([1.0, -0.5]))
    certificate = optml.certify(cp.Problem(cp.Minimize(cp.sum_squares(x - np.array([1, -0.5])))))
    assert certificate.worst["primal_feasibility"].place == "x (nonneg), entry 2"
