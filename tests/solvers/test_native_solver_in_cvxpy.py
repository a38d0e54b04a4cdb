"""Hand-written duals solved by the engine inside cvxpy, against Clarabel."""

import cvxpy as cp
import numpy as np
import pytest

import optml

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) + 9
Y = np.where(X[:, 0] + RNG.normal(size=40) > 9, 1.0, -1.0)
K = np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2))


def with_quad_form(a):
    return cp.Maximize(cp.sum(a) - cp.quad_form(a, np.outer(Y, Y) * K) / 2), [a >= 0, a <= 2, Y @ a == 0]


def with_signs_inside(a):
    return cp.Minimize(cp.quad_form(cp.multiply(Y, a), K) / 2 - cp.sum(a) + 3), [-2 * a >= -4, a >= 0, a @ Y == 0]


def with_sum_of_squares(a):
    return cp.Maximize(cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(Y, a)) / 2), [a >= 0, a <= 1, a <= 5, Y @ a == 0]


def hard_margin(a):
    return with_quad_form(a)[0], [a >= 0, cp.sum(cp.multiply(Y, a)) == 0]


def squared_hinge(a):
    return cp.Maximize(with_sum_of_squares(a)[0].expr - cp.sum_squares(a) / 4), [a >= 0, Y @ a == 0]


def one_class(a):
    return cp.Minimize(cp.quad_form(a, K) / 2), [a >= 0, a <= 1, cp.sum(a) == 10.5]


def linear_one_class(a):
    return cp.Minimize(cp.sum_squares(X.T @ a) / 2), [a >= 0, a <= 1, cp.sum(a) == 10.5]


def nu_classifier(a):
    return cp.Minimize(cp.quad_form(cp.multiply(Y, a), K) / 2), [a >= 0, a <= 1, Y @ a == 0, cp.sum(a) == 15]


def linear_nu_classifier(a):
    return cp.Minimize(cp.sum_squares(X.T @ cp.multiply(Y, a))), [a >= 0, a <= 1, Y @ a == 0, cp.sum(a) == 29]


def regression(a):
    c = cp.Variable(40, nonneg=True)
    gain = X[:, 1] @ (a - c) - 0.1 * cp.sum(a + c) - cp.quad_form(a - c, K) / 2
    return cp.Maximize(gain), [a >= 0, a <= 1, c <= 1, cp.sum(a - c) == 0]


@pytest.mark.parametrize(
    "dual",
    [
        with_quad_form,
        with_signs_inside,
        with_sum_of_squares,
        hard_margin,
        squared_hinge,
        one_class,
        linear_one_class,
        nu_classifier,
        linear_nu_classifier,
        regression,
    ],
)
def test_value_solution_and_multipliers_match_clarabel(dual):
    ours, theirs = cp.Variable(40), cp.Variable(40)
    problem, reference = cp.Problem(*dual(ours)), cp.Problem(*dual(theirs))
    problem.solve(solver=optml.NativeSolver())
    reference.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    assert problem.status == "optimal" and problem.solver_stats.extra_stats.ok
    assert problem.value == pytest.approx(reference.value, rel=1e-8)
    assert ours.value == pytest.approx(theirs.value, rel=1e-5, abs=1e-5)
    for mine, other in zip(problem.constraints, reference.constraints, strict=True):
        assert mine.dual_value == pytest.approx(other.dual_value, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_our_own_dual_gives_b_as_its_multiplier(kernel):
    problem = optml.SVMProblem(X - 9, Y, kernel=kernel)
    program = problem.dual()
    program.problem.solve(solver=optml.NativeSolver())
    assert program.constraints["balance"].dual_value == pytest.approx(problem.solve("primal").b)


def test_unbounded_and_infeasible_duals_get_their_status():
    a = cp.Variable(40)
    objective, constraints = with_sum_of_squares(a)
    unbounded = cp.Problem(objective, [a >= 0, Y @ a == 0])
    infeasible = cp.Problem(objective, [*constraints[:2], Y @ a == 100])
    assert unbounded.solve(solver=optml.NativeSolver()) == np.inf and unbounded.status == "unbounded"
    assert infeasible.solve(solver=optml.NativeSolver()) == -np.inf and infeasible.status == "infeasible"


def test_other_shapes_are_refused_with_the_reason():
    a = cp.Variable(40)
    objective, constraints = with_quad_form(a)
    tanh = cp.Minimize(cp.quad_form(a, np.tanh((X - 9) @ (X - 9).T), assume_PSD=True))
    for problem, reason in [
        (optml.SVMProblem(X, Y).primal().problem, "more than one variable"),
        (cp.Problem(objective, constraints[:2]), "0 equalities"),
        (cp.Problem(objective, constraints[2:]), "no bound"),
        (cp.Problem(objective, [*constraints, X[:, 0] @ a == 1]), "two groups"),
        (cp.Problem(tanh, constraints), "indefinite"),
    ]:
        with pytest.raises(optml.InputError, match=reason):
            problem.solve(solver=optml.NativeSolver())
    with pytest.raises(optml.InputError, match="no option 'eps'"):
        cp.Problem(objective, constraints).solve(solver=optml.NativeSolver(), eps=1)
