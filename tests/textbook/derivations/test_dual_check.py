"""check_dual passes true duals however they are written, and refutes wrong ones with a small, true counterexample."""

import json
import math
from functools import partial
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from student_programs import dual, linear, poly, primal, rbf

import optml
from optml.cli.output import jsonable
from optml.problems import perceptron
from optml.textbook.derivations import optima
from optml.textbook.derivations.function_pair import UserFunction
from optml.textbook.derivations.optima import CheckedValue, same

quick_check = partial(optml.check_dual, n_instances=10, target="classes")


@pytest.mark.parametrize(("margin", "kernel"), [("hard", poly), ("soft", None), ("squared", rbf)])
def test_true_duals_agree(margin, kernel):
    result = quick_check(primal(margin, kernel), dual(margin, kernel))
    assert (result.verdict, result.ok, bool(result), result.counterexample) == ("agree", True, True, None)
    assert "evidence, not proof" in str(result)


def test_an_infeasible_primal_agrees_with_an_unbounded_dual():
    result = quick_check(primal("hard"), dual("hard"))
    assert (result.n_agreed, result.undecided) == (10, {})  # the kinds include conflicting labels


def test_an_infinite_bound_is_no_bound():
    assert quick_check(primal("hard"), dual(upper=lambda C, n: math.inf)).n_agreed == 10


def test_linear_programs_with_a_problem_attribute():
    def farkas(X, y):
        alpha = cp.Variable(len(y), nonneg=True)
        return cp.Problem(cp.Maximize(cp.sum(alpha)), [y @ alpha == 0, (y * X.T) @ alpha == 0])

    assert quick_check(perceptron.least_slack, perceptron.least_slack_dual).n_agreed == 10
    assert quick_check(perceptron.feasibility, farkas).n_agreed == 10
    assert quick_check(perceptron.least_slack, farkas).verdict == "disagree"


def minimising(X, y, C):
    alpha = cp.Variable(len(y), bounds=[0, C])
    return cp.Problem(cp.Minimize(cp.sum_squares((y * X.T) @ alpha) / 2 - cp.sum(alpha)), [y @ alpha == 0])


def negated_matrix(X, y, *, C=1.0):
    alpha = cp.Variable((len(y), 1))
    objective = cp.sum(alpha) + cp.quad_form(alpha, -np.outer(y, y) * linear(X) / 2)
    return cp.Problem(cp.Maximize(objective), [y @ alpha == 0, *(a >= 0 for a in alpha), alpha <= C])


def overwriting(X, y, penalty, verbose=False):
    problem = dual()(X, y, penalty)
    X *= 0
    return SimpleNamespace(problem=problem)


def single_precision(X, y, c):
    return dual(kernel=lambda X: linear(X).astype(np.float32))(X, y, c)


@pytest.mark.parametrize("written", [minimising, negated_matrix, overwriting, single_precision])
def test_ways_to_write_the_same_dual(written):
    assert quick_check(primal(), written).n_agreed == 10


def test_a_singular_gram_matrix_that_cvxpy_rejects():
    X, y = np.random.default_rng(0).normal(size=(12, 2)), np.resize([1.0, -1.0], 12)
    problem = dual(kernel=lambda X: linear(X).astype(np.float32))(X, y, 1.0)
    assert not problem.is_dcp()
    found = UserFunction.of("dual", dual()).minimum(problem)
    assert -found.number == pytest.approx(primal()(X, y, 1.0).solve("CLARABEL"), rel=1e-5)


def test_a_fixed_cost_is_respected():
    assert quick_check(partial(primal(), C=2), lambda X, y: dual()(X, y, 2)).ok
    assert quick_check(lambda X, y: primal()(X, y, 3), lambda X, y, C=3: dual()(X, y, C)).ok
    result = quick_check(partial(primal(), C=1), partial(dual(), C=2))
    assert result.counterexample.C is None
    assert "twice too large" in result.hint


MISTAKES = [
    ("soft", None, {"half": 1}, "½ is lost"),
    ("soft", None, {"balance": False}, "lacks Σ αᵢyᵢ = 0"),
    ("soft", None, {"lower": False}, "lacks αᵢ ≥ 0"),
    ("soft", None, {"upper": None}, "lacks αᵢ ≤ C"),
    ("soft", None, {"upper": lambda C, n: C / n}, "C/n for C"),
    ("soft", None, {"upper": lambda C, n: 2 * C}, "2C for C"),
    ("soft", None, {"upper": lambda C, n: 1}, "is 1 where it should be C"),
    ("soft", None, {"upper": lambda C, n: 0.99 * C}, "Constraint 3 in the dual's list should be αᵢ ≤ C"),
    ("soft", None, {"half": 0.51}, "falls short of the primal"),
    ("soft", None, {"half": 1, "balance": False}, "½‖w‖². The dual lacks Σ αᵢyᵢ = 0"),
    ("hard", poly, {"half": 1}, "½ is lost"),
    ("squared", None, {"ridge": 0.5}, "1/(2C) for 1/(4C)"),
]


@pytest.mark.parametrize(("seed", "mistake"), list(enumerate(MISTAKES)))
def test_mistakes_are_found_shrunk_and_named(seed, mistake):
    margin, kernel, switches, hint = mistake
    programs = primal(margin, kernel), dual(margin, kernel, **switches)
    result = optml.check_dual(*programs, target="classes", seed=seed)
    found = result.counterexample
    assert (result.verdict, bool(result)) == ("disagree", False)
    assert hint in result.hint
    assert len(found.y) <= 4 and np.abs(found.X).max() <= 5 and not (found.X % 1).any()
    by_osqp = [program(found.X, found.y, found.C).solve("OSQP", eps_abs=1e-8, eps_rel=1e-8) for program in programs]
    assert [found.primal, found.dual] == pytest.approx(by_osqp, rel=1e-4)
    assert by_osqp[0] != pytest.approx(by_osqp[1], rel=1e-4)


def test_a_constraint_too_many_is_named():
    result = optml.check_dual(primal(intercept=False), dual())
    assert "Constraint 2 " in result.hint
    assert result.hint in str(result)
    assert json.loads(json.dumps(jsonable(result)))["counterexample"]["X"] == result.counterexample.X.tolist()


def test_the_seed_fixes_the_result():
    first, second = (str(quick_check(primal(), dual(half=1), seed=5)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("switches", [{}, {"half": 1}])
def test_a_solver_breakdown_decides_nothing(monkeypatch, switches):
    def break_down(problem):
        raise optml.SolverError("No solver found an answer.")

    monkeypatch.setattr(optima, "solve", break_down)
    result = optml.check_dual(primal(), dual(**switches), n_instances=10)
    assert (result.verdict, result.ok, result.n_agreed) == ("inconclusive", False, 0)
    assert "no answer that passed" in str(result)


def test_a_ray_alone_does_not_make_a_problem_unbounded():
    free, stuck = cp.Variable(), cp.Variable()
    assert optima.minimum(cp.Problem(cp.Minimize(free), [stuck >= 1])).number == -math.inf
    assert optima.minimum(cp.Problem(cp.Minimize(free), [stuck >= 1, stuck <= 0])).number == math.inf


def test_values_too_large_or_too_rough_are_not_compared():
    assert same(CheckedValue(math.inf), CheckedValue(1e9)) is None
    assert same(CheckedValue(math.inf), CheckedValue(5.0)) is False
    assert same(CheckedValue(1.0, 0.1), CheckedValue(1.05)) is None


def test_functions_that_fail_on_most_data_are_inconclusive():
    def only_in_the_plane(X, y, C):
        return primal()(X @ np.eye(2), y, C)

    result = quick_check(only_in_the_plane, dual())
    assert result.verdict == "inconclusive"
    assert "the primal raised ValueError" in str(result)


def ridge(X, y, C):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(y - X @ w) / 2))


def ridge_dual(X, y, C, with_labels=False):
    a = cp.Variable(len(y))
    gain, beta = (cp.sum(a), cp.multiply(y, a)) if with_labels else (y @ a, a)
    return cp.Problem(cp.Maximize(gain - cp.sum_squares(X.T @ beta) / 2 - cp.sum_squares(a) / (2 * C)))


def test_a_regression_is_judged_on_real_targets():
    assert quick_check(ridge, ridge_dual, target=None).ok
    result = quick_check(ridge, partial(ridge_dual, with_labels=True), target=None)
    assert (result.verdict, result.only_for) == ("disagree", "classes")
    assert 'target="classes"' in str(result) and (abs(result.counterexample.y) != 1).any()
    assert quick_check(ridge, partial(ridge_dual, with_labels=True)).ok


def test_a_classifier_may_use_that_its_labels_square_to_one():
    def folded(X, y, C):
        alpha, Q = cp.Variable(len(y), nonneg=True), np.outer(y, y) * (linear(X) + np.eye(len(y)) / (2 * C))
        return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q) / 2), [y @ alpha == 0])

    result = quick_check(primal("squared"), folded, target=None)
    assert (result.verdict, result.only_for) == ("agree", "classes")
    assert not quick_check(primal("squared"), folded, target="values").ok


def indefinite(X, y):
    alpha = cp.Variable(len(y))
    return cp.Problem(cp.Maximize(-cp.quad_form(alpha, np.diag(y), assume_PSD=True)), [alpha >= 0, alpha <= 1])


@pytest.mark.parametrize(
    ("written", "options", "message"),
    [
        (cp.Problem(cp.Minimize(0)), {}, "must be a function"),
        (lambda X: None, {}, "too many positional"),
        (lambda X, y, C, gamma: None, {}, "gamma"),
        (lambda X, y: cp.Problem(cp.Maximize(0)), {}, "no variables"),
        (lambda X, y: 3.0, {}, "returned a float"),
        (lambda X, y: 1 / 0, {}, "the dual raised ZeroDivisionError"),
        (dual(half=-0.5), {}, "convex"),
        (indefinite, {}, "not convex"),
        (dual(), {"n_instances": 0}, "at least 10"),
        (dual(), {"n_instances": 10**9}, "limited"),
        (dual(), {"seed": -1}, "seed"),
    ],
)
def test_bad_input(written, options, message):
    with pytest.raises(optml.InputError, match=message):
        quick_check(primal(), written, **options)


@pytest.mark.parametrize(("name", "bounds"), [("hard", "a_i <= C"), ("soft", "a_i <= C, a_i <= 50")])
def test_a_bound_too_many_is_refuted(name, bounds):
    text = f"max sum_i a_i - 1/2 ||sum_i a_i y_i x_i||^2 s.t. sum_i a_i y_i = 0, a_i >= 0, {bounds}"
    result = quick_check(name, text)
    assert result.counterexample.dual < result.counterexample.primal and "too many" in result.hint


def test_kroneckers_delta_is_no_unknown():
    text = "max sum_i a_i - 1/2 sum_ij a_i a_j y_i y_j (x_i.x_j + delta_ij/(2C)) s.t. a_i >= 0, sum_i a_i y_i = 0"
    assert quick_check("squared-hinge", text).proved


def test_a_dual_that_does_not_attain_its_optimum_is_not_refuted():
    assert optml.check_dual("min x s.t. x^2 <= 0", "max -1/(4a) s.t. a >= 0").proved
    assert not optml.check_dual("min x s.t. x^2 <= 0", "max 1 - 1/(4a) s.t. a >= 0").ok
