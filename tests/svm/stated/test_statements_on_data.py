"""A statement on data reaches the known optimum by every route, and predicts as an independent model does."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
from known import ROOT
from samples import blobs
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics.pairwise import rbf_kernel

import optml

CASES = json.loads((ROOT / "tests/cases/statements.json").read_text(encoding="utf-8"))
ON_DATA = {case["id"]: case for case in CASES["on_data"]}
NOT_QUADRATIC, NOT_A_BOX = ("svdd", "logistic"), ("l1-svm", "logistic")
X, Y = blobs(40, distance=0.6)
T = np.sin(X[:, 0]) + X[:, 1] + 5


def stated(name, X=None, **options):
    case, data = ON_DATA[name], CASES["data"]
    X = np.array(data["X"]) if X is None else X(np.array(data["X"]))
    return optml.SVMProblem(X, data.get(case["target"]), model=case["primal"], parameters=case["parameters"], **options)


@pytest.mark.parametrize("name", ON_DATA)
def test_every_route_reaches_the_optimum(name):
    problem, optimum = stated(name), pytest.approx(ON_DATA[name]["optimum"], abs=1e-6)
    native = problem.solve(solver="native")
    assert native.solved_by == ("CLARABEL" if name in NOT_A_BOX else "native")
    for solution in (
        native,
        problem.solve(),
        problem.solve("primal"),
        problem.solve("dual"),
        problem.solve(polish=False),
    ):
        assert solution.certificate.proved and solution.objective == optimum
        assert solution.decision_function(problem.X) == pytest.approx(solution.decision)
        assert "objective" in str(solution) and solution.as_dict()["solved_by"] == solution.solved_by
    assert problem.primal().problem.solve("CLARABEL") == optimum == problem.dual().problem.solve("CLARABEL")
    if name not in NOT_QUADRATIC:
        exact = problem.solve_exact()
        assert isinstance(exact.objective, Fraction) and float(exact.objective) == optimum and "exact" in str(exact)
    if name not in (*NOT_A_BOX, "nu-svm-by-n"):
        assert problem.certify(native.alpha).ok and not problem.certify(native.alpha * 0.99 + 1e-3).ok


@pytest.mark.parametrize("name", ON_DATA)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_engine_and_the_program_give_the_same_model(name, kernel):
    weights = [1, 2, 0, 1, 3, 1, 1, 1]
    options = {"kernel": kernel, "gamma": 0.25, "degree": 2, "coef0": 1, "sample_weight": weights}
    problem = stated(name, lambda X: X + (kernel == "linear") * 40, **options)
    if name == "l1-svm" and kernel != "linear":
        with pytest.raises(optml.InputError, match="cannot take a kernel"):
            problem.solve()
        return
    native, own = problem.solve(solver="native"), problem.solve("primal", polish=False, options={"tol_feas": 1e-10})
    assert native.objective == pytest.approx(own.objective, rel=1e-6, abs=1e-8)
    new = problem.X + 0.3
    if name != "l1-svm":  # its optimum is not unique; in the others only b may not be
        ours, theirs = native.decision_function(new), own.decision_function(new)
        assert ours - ours[0] == pytest.approx(theirs - theirs[0], abs=2e-3)
    if "b" in native.values and "w" in native.values:
        assert new @ native.values["w"] + native.values["b"] == pytest.approx(native.decision_function(new))
    if kernel == "poly" and name != "logistic":
        assert float(problem.solve_exact().objective) == pytest.approx(native.objective, rel=1e-8, abs=1e-12)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_typed_svm_is_the_svm(kernel):
    points, y = np.vstack([X, X[:5]]), np.append(Y, Y[:5])
    typed = optml.SVMProblem(sparse.csr_array(points), y, 2, kernel, model=ON_DATA["soft"]["primal"]).solve(
        solver="native"
    )
    classic = optml.SVMProblem(points, y, 2, kernel).solve(solver="native")
    for part in ("alpha", "decision", "slack", "support", "coefficients", "margin", "b"):
        assert getattr(typed, part) == pytest.approx(getattr(classic, part), abs=1e-7)


def test_the_catalogue_against_other_models():
    def solved(model, y=Y, **options):
        return optml.SVMProblem(X, y, model=model, **options).solve(solver="native")

    logistic = linear_model.LogisticRegression(C=2, tol=1e-12).fit(X, Y)
    assert solved("logistic regression", C=2).decision == pytest.approx(logistic.decision_function(X), abs=1e-4)
    assert solved("ridge", T, C=4).decision == pytest.approx(linear_model.Ridge(0.25).fit(X, T).predict(X))
    assert solved("ls-svm", C=4).decision == pytest.approx(linear_model.Ridge(0.25).fit(X, Y).predict(X))
    system = np.block([[rbf_kernel(X, gamma=1) + np.eye(40), np.ones((40, 1))], [np.ones(40), 0]])
    assert solved("kernel ridge", T, kernel="rbf", gamma=1).b == pytest.approx(np.linalg.solve(system, [*T, 0])[-1])
    assert solved("no-intercept").w == pytest.approx(optml.SVMProblem(X, Y, intercept=False).solve().w)
    upper = solved("quantile", T, parameters={"tau": 0.8}, kernel="rbf").decision
    assert np.mean(upper - 1e-7 > T) <= 0.8 <= np.mean(upper + 1e-7 > T)
    ball, one_class = solved("svdd", None, C=0.07, kernel="rbf"), solved("one-class", None, nu=1 / 2.8, kernel="rbf")
    assert ball.decision == pytest.approx(0.14 * one_class.decision, abs=1e-7)
    assert optml.SVMProblem([[2, 1], [-2, -1]], [1, -1], model="l1-svm").solve().w == pytest.approx([0.5, 0])


def test_a_cost_for_each_point_is_a_weight():
    text = "minimise 1/2 ||w||^2 + sum_i c_i max(0, 1 - y_i (w.x_i + b)) over w, b subject to c_i >= 0"
    points, y, costs = np.vstack([X, X[:3]]), np.append(Y, Y[:3]), np.linspace(0.1, 2, 43)
    typed = optml.SVMProblem(points, y, model=text, parameters={"c": costs}).solve(solver="native")
    assert typed.w == pytest.approx(optml.SVMProblem(points, y, sample_weight=costs).solve().w)


def test_problems_with_no_optimum_say_why():
    with pytest.raises(optml.NotSeparableError):
        optml.SVMProblem(X, Y, model="hard").solve(solver="native")
    with pytest.raises(optml.InfeasibleError):
        optml.SVMProblem(X, Y, model="perceptron").solve()
    with pytest.raises(optml.UnboundedError, match=r"C=0\.01"):
        optml.SVMProblem(X, model="svdd", C=0.01).solve()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "lssvn"}, "unknown.*ls-svm"),
        ({"model": "ls-svm", "nu": 0.3}, "no nu"),
        ({"model": "ls-svm", "C": 2, "parameters": {"C": 3}}, "twice"),
        ({"model": ON_DATA["mean-hinge"]["primal"]}, "value for lambda"),
        ({"model": "minimise x^2 over x"}, "no data"),
        ({"model": "ls-svm", "intercept": False}, "says itself"),
        ({"model": "ls-svm", "C": None}, "finite"),
        ({"parameters": {"tau": 1}}, "no tau"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(optml.InputError, match=cause):
        optml.SVMProblem(X, Y, **options).solve()


def test_a_problem_pickles_and_shows_its_mathematics():
    problem = stated("ls-svm")
    assert pickle.loads(pickle.dumps(problem)).solve().objective == pytest.approx(problem.solve().objective)
    assert r"\text{maximise}" in problem._repr_latex_()
    assert ", b" not in optml.SVMProblem(X, Y, intercept=False)._repr_latex_()


@pytest.mark.parametrize("case", [case for case in CASES["plain"] if "optimum" in case], ids=lambda case: case["id"])
def test_plain_programs(case):
    solution = optml.solve(case["primal"])
    assert solution.certificate.proved and solution.objective == pytest.approx(case["optimum"], abs=1e-6)
