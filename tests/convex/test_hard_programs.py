"""Programs that have no optimum, no interior, poor scales or misleading solvers."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import optml
from optml.convex import accepting
from optml.solvers import backends

x, t = cp.Variable(2, name="x"), cp.Variable(name="t")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), constraints)


def judged(problem, **values):
    for variable in problem.variables():
        variable.value = np.array(values[variable.name()], dtype=float)
    return optml.certify(problem)


def test_small_residuals_do_not_save_a_wrong_answer():
    """Each of 400 differences may be off by 1e-7 unnoticed, and together they move the optimum."""
    u = cp.Variable(400, name="u")
    problem = least(1e4 * u[-1], u[0] >= 0, cp.diff(u) >= 0)
    certificate = judged(problem, u=-1e-7 * np.arange(400))
    assert not certificate.failed and not certificate.ok and "REFUTED" in str(certificate)
    assert certificate.bounds[0] <= 0 <= certificate.bounds[1]


@pytest.mark.parametrize("big", [1e6, 1e9, 1e12])
def test_a_large_coefficient_does_not_hide_a_violation(big):
    assert "primal_feasibility" in judged(least(-x[1], x[1] <= big * x[0], x <= 1), x=[0, 1]).failed


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("cost", [1e-9, 1, 1e9])
def test_units_do_not_change_the_verdict(unit, cost):
    def problem():
        return least(cost * cp.sum_squares(x / unit), x[0] + x[1] >= 2 * unit)

    assert judged(problem(), x=[unit, unit]).proved and not judged(problem(), x=[1.1 * unit, 0.9 * unit]).ok


@pytest.mark.parametrize("squared_radius", [1e-8, 1e6, 1e10])
@pytest.mark.filterwarnings("ignore::optml.CertificateWarning")
def test_a_ball_of_any_size(squared_radius):
    solution = optml.solve(least(3 * x[0] + 4 * x[1], cp.sum_squares(x) <= squared_radius))
    assert solution.certificate.proved and solution.objective == pytest.approx(-5 * squared_radius**0.5, rel=1e-6)


@pytest.mark.parametrize("p", [1.0001, 1.2345, 2.0001, math.pi])
def test_an_exponent_is_taken_as_it_was_written(p):
    low, high = judged(least(cp.power(t, p), t >= 100), t=100).bounds
    assert low <= 100**p <= high < low * (1 + 1e-5)


def test_a_problem_with_no_interior_is_proved_exactly():
    certificate = judged(least(cp.sum_squares(x - 1), cp.sum(x) <= 0.3, cp.sum(x) >= 0.3), x=[0.15, 0.15])
    assert certificate.proved and certificate.bounds[0] <= Fraction(289, 200) <= certificate.bounds[1]


def test_what_is_only_checked_is_not_called_optimal():
    certificate = judged(least(x[0], cp.norm(x) <= 1, cp.norm(x - [2.0, 0] * np.ones(2)) <= 1), x=[1, 0])
    assert not certificate.proved and "optimal" not in str(certificate).splitlines()[0] and certificate.notes


def test_exact_witnesses():
    low, high = x[0] + 0.1 * x[1] >= 1, 10 * x[0] + x[1] <= 9.999
    for call in (optml.solve_exact, optml.solve, optml.certify):
        x.value = None
        with pytest.raises(optml.InfeasibleError, match="constraint 1, constraint 3") as caught:
            call(least(cp.sum_squares(x), low, x[0] <= 50, high))
        witness = caught.value.witness
        assert witness.proved and witness.multiplier(low) == 10 * witness.multiplier(high) > 0
        with pytest.raises(optml.UnboundedError) as caught:
            call(least(x[0] + cp.square(x[0] + x[1]), x[0] <= 3))
        witness = caught.value.witness
        assert witness.value(x[0]) <= 3 and witness.direction(x[0]) < 0 == witness.direction(cp.sum(x))


def test_witnesses_of_cone_programs():
    with pytest.raises(optml.InfeasibleError) as caught:
        optml.solve(least(0, (cp.norm(x) <= 1).set_label("ball"), (x[0] >= 2).set_label("wall")))
    assert caught.value.witness.proved and caught.value.witness.involved() == ["ball", "wall"]
    with pytest.raises(optml.UnboundedError, match="only in floats") as caught:
        optml.solve(least(-t, cp.norm(x) <= t))
    assert caught.value.witness.direction(t) > 0 and "not a proof" in str(caught.value.witness)


def test_a_contradiction_of_1e_minus_30_is_found():
    assert optml.solve_exact(least(t, t >= 1e-30, t <= 2e-30, x == 1)).objective == Fraction(1, 10**30)
    with pytest.raises(optml.InfeasibleError):
        optml.solve_exact(least(t, t >= 2e-30, t <= 1e-30, x == 1))


@pytest.mark.parametrize(
    ("problem", "word"),
    [
        (least(0.1 * np.array([1, 3]) @ x, x[0] + 3 * x[1] >= 1), "unbounded"),
        (least(t, t >= 0.1 + 0.2, t <= 0.3), "infeasible"),
    ],
)
def test_rounded_data_get_an_answer_and_a_note_but_no_proof(problem, word):
    certificate = optml.solve(problem).certificate
    assert certificate.ok and not certificate.proved and word in certificate.notes[0]


def test_convexity_is_proved():
    tilted = np.array([[1, 1], [1, 1 - 1e-6]])
    for call in (optml.solve, optml.solve_exact, optml.dual):
        with pytest.raises(optml.NotConvexError):
            call(least(cp.quad_form(x, tilted, assume_PSD=True), cp.abs(x) <= 1))
    flat, rounded = np.ones((2, 2)), np.array([[1, 1], [1, 1 - 2e-16]])
    assert judged(least(cp.quad_form(x, flat, assume_PSD=True) - cp.sum(x)), x=[0.25, 0.25]).proved
    assert not judged(least(cp.quad_form(x, rounded, assume_PSD=True) - cp.sum(x)), x=[0.25, 0.25]).proved
    assert judged(least(cp.quad_form(x, rounded, assume_PSD=True) - cp.sum(x), x >= 0, x <= 1), x=[0.25, 0.25]).proved


def test_another_solver_takes_over_and_gets_the_credit(monkeypatch):
    with pytest.warns(optml.CertificateWarning, match="HIGHS said"):
        solution = optml.solve(least(t, cp.norm(x - 1) <= t, x[0] <= 0), "HIGHS")
    assert solution.solved_by == "CLARABEL" and solution.objective == pytest.approx(1) and solution.certificate.proved

    def wrong(problem, *_, **__):
        t.value = 5
        return backends.SolverReport("OSQP", "optimal")

    monkeypatch.setattr(backends, "run", wrong)
    with pytest.warns(optml.CertificateWarning, match="OSQP said"):
        solution = optml.solve(least(t, t >= 1), "OSQP")
    assert solution.solved_by == "CLARABEL" and solution.raw_certificate.objective == 5 and t.value == pytest.approx(1)
    with pytest.warns(optml.CertificateWarning, match="not certified"):
        own = optml.solve(least(t, t >= 1), "OSQP", polish=False)
    assert own.objective == 5 and "NOT solved" in str(own)


def test_a_changed_svm_is_judged_as_it_now_is():
    program = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None).primal()
    changed = program.subject_to(upright=program.w[0] == 0).subject_to(program.b <= 0)
    optml.solve(program)
    assert optml.certify(changed).worst["primal_feasibility"].name == "upright"
    exact = optml.solve_exact(changed)
    assert (exact.objective, *exact.value(changed.w), exact.value(program.b)) == (Fraction(1, 2), 0, 1, -2)


def test_the_dual_of_the_svm_is_the_textbooks():
    X, y, C = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1]), 0.1
    w, b, xi = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(3, name="xi")
    margin = (cp.multiply(y, X @ w + b) >= 1 - xi).set_label("alpha")
    dual = optml.dual(least(cp.sum_squares(w) / 2 + C * cp.sum(xi), margin, xi >= 0))
    (alpha,) = dual.variables()
    alpha.value = np.array([0.3, 0.5, 0.7])
    assert alpha.name() == "alpha" and [str(each).split(": ")[-1] for each in dual.constraints[:2]] == [
        "0.0 <= alpha",
        "alpha <= 0.1",
    ]
    assert dual.objective.value == pytest.approx(1.5 - np.sum((X.T @ (y * alpha.value)) ** 2) / 2)
    assert dual.constraints[2].violation() == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: optml.certify(least(cp.Variable() ** 2)), "no values"),
        (lambda: optml.solve(least(cp.Variable(integer=True) ** 2)), "whole numbers"),
        (lambda: optml.solve(least(t, t**2 >= 1)), "constraint 1"),
        (lambda: optml.solve(least(t, t >= cp.Parameter(name="p"))), "parameter p"),
        (lambda: optml.solve(least(t, np.inf * t >= 1)), "NaN or infinity"),
        (lambda: optml.solve(least(t, t >= 1), "simplex"), "unknown"),
        (lambda: optml.solve(least(t, t >= 1), lambda P, q: q), "optml.compare"),
        (lambda: optml.solve_exact(least(cp.norm(x - 1) + t, t >= 0)), "second-order"),
        (lambda: optml.solve(optml.SVMProblem([[0], [1]], [0, 1])), "primal"),
        (lambda: optml.solve(least(cp.sum(cp.Variable(accepting.MAX_VARIABLES + 1)))), "limit"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(optml.InputError, match=cause):
        call()
