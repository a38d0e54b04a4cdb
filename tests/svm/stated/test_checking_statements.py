"""What is told of a statement's optima is true of all of them: grades, intervals, enclosures and pictures."""

from fractions import Fraction

import numpy as np
import pytest
from samples import blobs

import optml

HINGE = "min 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w.x_i + b)) over w, b"
TUBE = "min 1/2 ||w||^2 + C sum_i max(0, |t_i - w.x_i - b| - epsilon) over w, b"
NU = "min 1/2 ||w||^2 - nu rho + 1/n sum_i xi_i over w, b, rho, xi_i s.t. y_i (w.x_i + b) >= rho - xi_i, xi_i >= 0, "
NU += "rho >= 0"
SPLIT = "min sum_k (u_k + v_k) + C sum_i xi_i over u, v, b, xi_i s.t. y_i ((u - v).x_i + b) >= 1 - xi_i, xi_i >= 0, "
SPLIT += "u_k >= 0, v_k >= 0"
THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
X, Y = blobs(16, distance=0.8)
X = X[:, :2].round(1)


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        ({"w": "(1/2, 1/2)", "b": -2, "alpha": "1/4, 1/4", "objective": "1/4", "margin": "√2"}, "exact"),
        ({"support": [0, 2], "boundary": "x1 + x2 = 4", "f": "x1/2 + x2/2 - 2"}, "exact"),
        ({"margin": 1.41}, "rounded"),
        ({"w": [0.50002, 0.49997], "b": -2.0001}, "converged"),
        *(({name: value}, "wrong") for name, value in [("w", [1, 1]), ("b", 2), ("alpha", "1/4, 1/4, 1/2")]),
        *(({name: value}, "wrong") for name, value in [("margin", 2), ("support", [0, 1, 2]), ("objective", 0.3)]),
        ({"boundary": "x1 + x2 = 3"}, "wrong"),
    ],
)
def test_grades(answer, grade):
    assert set(optml.SVMProblem(*THREE, C=10, model=HINGE).check(**answer).grades.values()) == {grade}


@pytest.mark.parametrize("model", ["l1-svm", SPLIT])
def test_every_optimum_of_a_linear_program_is_right(model):
    problem = optml.SVMProblem(
        [[2, 1], [0, -1]], [1, -1], C=10, model=model
    )  # w₁ + w₂ = 1 with w ≥ 0, and b = 1 − 2w₁ − w₂
    for share in (Fraction(0), Fraction(1, 3), Fraction(1)):
        assert problem.check(w=[share, 1 - share], b=-share).grade == "exact"
    assert problem.check(boundary="x1 + 2 x2 = 1").ok and not problem.check(boundary="x1 + 2 x2 = 2").ok
    assert problem.check(w=[2, -1]).grade == "wrong"
    apart = problem.check(w="1/3, 2/3", b="-1/2")
    assert apart.grade == "wrong" and "no one optimum" in apart.diagnosis
    assert problem.check(w="1/3, 2/3", margin="3/√5").ok and not problem.check(w="1/3, 2/3", margin=5).ok
    with pytest.raises(optml.InputError, match="differ in w"):
        problem.check(margin=5)
    assert problem.solve().b_interval == pytest.approx((-1, 0), abs=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_every_optimal_multiplier_is_right(kernel):
    twins = {"X": [[1], [1], [-1]], "y": [1, 1, -1], "C": 10, "kernel": kernel, "gamma": 1}
    problem, total = optml.SVMProblem(**twins, model=HINGE), optml.SVMProblem(**twins).solve_exact().alpha[2]
    assert problem.check(alpha=[total / 4, 3 * total / 4, total]).ok and not problem.check(alpha=[total] * 3).ok
    assert problem.check(support=[1, 2]).ok and problem.check(support=[0, 1, 2]).ok
    assert not problem.check(support=[0, 1]).ok


def test_two_multipliers_for_each_point_are_read_end_to_end():
    tube = "min 1/2 ||w||^2 over w, b s.t. t_i - w.x_i - b <= epsilon, w.x_i + b - t_i <= epsilon"
    problem = optml.SVMProblem([[0], [1]], [0, 1], model=tube, epsilon="1/4")
    assert problem.check(alpha="0, 1/2, 1/2, 0").grade == "exact" and not problem.check(alpha="1/2, 0, 0, 1/2").ok


def test_a_problem_in_floats_is_never_called_exact():
    problem = optml.SVMProblem(*THREE, model="logistic")
    best = problem.solve()
    assert problem.check(w=best.w.round(2), b=round(best.b, 2)).grade == "rounded"
    assert problem.check(w=(1.1 * best.w).round(2)).grade == "wrong"
    assert best.b_interval == (best.b, best.b)


def test_intervals_of_the_intercept():
    points = {"X": [[0], [1], [3], [4]], "y": [-1, -1, 1, 1]}
    for classic, stated, values in (("svc", HINGE, {"C": 0.01}), ("nu-svc", NU, {"nu": 0.5})):
        known, scale = optml.SVMProblem(**points, model=classic, **values).solve(), 1 if classic == "svc" else 4
        problem = optml.SVMProblem(**points, model=stated, **values)
        assert problem.solve().b_interval == pytest.approx(np.divide(known.b_interval, scale))
        assert known.b_interval[0] < known.b_interval[1]
    problem = optml.SVMProblem(**points, model=HINGE, C="1/100")
    assert [problem.check(b=b).ok for b in ("-1", "19/25", "4/5")] == [True, True, False]


@pytest.mark.parametrize("model", ["svdd", "ls-svm", "quantile", "no-intercept", NU])
def test_an_enclosure_holds_the_optimum(model):
    problem = optml.SVMProblem(X, Y, model=model, kernel="rbf", gamma=1)
    best, near = problem.solve_exact(), problem.solve("primal")
    assert 0 <= best.upper - best.lower < 1e-25 and float(best.lower) == pytest.approx(near.objective)
    assert best.decision_function(X) == pytest.approx(near.decision, abs=1e-6)


def test_a_sum_out_of_reach_has_a_reason_and_a_witness():
    for method in ("solve", "solve_exact"):
        with pytest.raises(
            optml.UnboundedError, match=r"must come to 1, and the bounds keep it from 0 to 0\.16"
        ) as found:
            getattr(optml.SVMProblem(X, model="svdd", C=0.01), method)()
        assert found.value.witness.direction("R") < 0


def test_a_ball_far_from_the_origin_and_exact_zeros():
    near, far = (optml.SVMProblem(X + shift, model="svdd", C=0.2).solve(solver="native") for shift in (0, 1e6))
    assert far.certificate.ok and far.values["c"] - 1e6 == pytest.approx(near.values["c"], abs=1e-8)
    assert far.decision_function(X + 1e6) == pytest.approx(near.decision, abs=1e-7)
    assert near.decision == pytest.approx(X @ near.w + near.b - (X**2).sum(axis=1))
    lasso = optml.SVMProblem(np.column_stack([X, X[::-1] / 9]), Y, model="l1-svm", C=0.5)
    assert (lasso.solve().w == 0).tolist() == [entry == 0 for entry in lasso.solve_exact().w]


def test_a_path_agrees_with_the_classic_one():
    stated, classic = (optml.SVMProblem(X, Y, model=model).path([0.1, 1, 10]).columns() for model in (HINGE, "svc"))
    for name in ("objective", "norm", "n_slack"):
        assert stated[name] == pytest.approx(classic[name])


@pytest.mark.parametrize(
    ("model", "band"),
    [
        (HINGE, "margins f = ±1"),
        ("l1-svm", "margins f = ±1"),
        (TUBE, "tube f ± 0.1"),
        ("logistic", None),
        ("ridge", None),
    ],
)
def test_margins_and_tubes_are_drawn_only_where_they_are_stated(model, band):
    problem = optml.SVMProblem(X[:, :1], Y, model=model)
    for solution in (None, None if model == "logistic" else problem.solve_exact()):
        labels = optml.plots.plot_svm(problem, solution).get_legend_handles_labels()[1]
        assert [label for label in labels if label.startswith(("margins", "tube"))] == [band] * bool(band)
