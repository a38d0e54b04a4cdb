"""The path over C agrees with cold solves of programs written here, and says when a point is not certified."""

import json

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import optml
from optml import SVMProblem
from optml.cli.output import jsonable
from optml.plots import plot_path, plot_svm
from optml.svm import path as path_module

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
T = X @ [1, -2, 0] + np.sin(3 * X[:, 2]) + RNG.normal(size=40)
Y = np.sign(T)
WEIGHTS = RNG.integers(0, 3, 40).astype(float)
MODELS = {
    "hinge": (Y, {}),
    "squared": (Y, {"loss": "squared_hinge"}),
    "svr": (T, {"model": "svr", "epsilon": 0.3}),
    "nu-svr": (T, {"model": "nu-svr", "nu": 0.4}),
}


def cold_optimum(name, features, C):
    w, b, tube = cp.Variable(features.shape[1]), cp.Variable(), cp.Variable()
    f = features @ w + b
    loss = {
        "hinge": WEIGHTS @ cp.pos(1 - cp.multiply(Y, f)),
        "squared": WEIGHTS @ cp.square(cp.pos(1 - cp.multiply(Y, f))),
        "svr": WEIGHTS @ cp.pos(cp.abs(T - f) - 0.3),
        "nu-svr": WEIGHTS @ cp.pos(cp.abs(T - f) - tube) + 0.4 * WEIGHTS.sum() * tube,
    }[name]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss)).solve("CLARABEL")


@pytest.mark.filterwarnings("ignore::RuntimeWarning:cvxpy")
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", MODELS)
def test_each_point_is_the_optimum_of_a_cold_solve(name, kernel):
    y, settings = MODELS[name]
    path = SVMProblem(X, y, kernel=kernel, gamma=0.5, sample_weight=WEIGHTS, **settings).path(n_points=6)
    features = X if kernel == "linear" else np.linalg.cholesky(rbf_kernel(X, gamma=0.5))
    assert path.ok and len(path) == 6
    expected = [cold_optimum(name, features, C) for C in path.C]
    assert [solution.objective for solution in path] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("width", [3, 400], ids=["cheap", "cached"])
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_each_solution_predicts_as_a_single_solve_does(form, width):
    points = np.random.default_rng(1).normal(size=(40, width))
    given = {"dense": points, "sparse": sparse.csr_array(points), "precomputed": rbf_kernel(points)}[form]
    kernel = "precomputed" if form == "precomputed" else "rbf"
    path = SVMProblem(given, Y, kernel=kernel).path([10, "1/10", 1, 1.0])
    assert path.C.tolist() == [0.1, 1, 10]
    for C, solution in zip(path.C, path, strict=True):
        single = SVMProblem(given, Y, C=C, kernel=kernel).solve()
        assert solution.decision_function(given) == pytest.approx(single.decision, abs=1e-6)


def test_each_fit_starts_from_the_one_before(monkeypatch):
    starts, fit = [], path_module.fit
    monkeypatch.setattr(path_module, "fit", lambda *given: starts.append(given[2]) or fit(*given))
    path = SVMProblem(X, Y, kernel="rbf").path([0.01, 0.02])
    assert starts[0] is None
    assert np.abs(starts[1].beta) == pytest.approx(2 * path[0].alpha)


def test_the_default_range_follows_the_units_and_spans_the_change():
    def path(X, t):
        return SVMProblem(X, t, model="nu-svr").path(n_points=8)

    plain = path(X, T)
    assert pytest.approx(plain.C * 50 / 1000**2) == path(1000 * X + 10**6, 50 * T - 7).C
    norms = plain.columns()["norm"]
    assert norms[0] < 0.2 * norms[-1] and norms[-2] == pytest.approx(norms[-1], rel=0.05)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("points", "t"), [(np.ones((6, 2)), T[:6]), (X, np.ones(40)), ([[1]], [2])])
def test_data_with_nothing_to_learn(points, t, kernel):
    path = SVMProblem(points, t, model="svr", kernel=kernel).path(n_points=3)
    assert path.ok and max(path.columns()["norm"]) < 1e-4


def test_a_point_that_is_not_proved_is_never_passed_over():
    problem = SVMProblem(X, Y, kernel="rbf")
    with pytest.raises(optml.CertificationError, match=r"fails at C=100.*max_iter=2"):
        problem.path([100], max_iter=2)
    with pytest.warns(optml.CertificateWarning):
        path = problem.path([1, 2], tol=1e-30)
    assert not path.ok and "0 of 2 points are certified" in str(path)
    assert "not certified" in plot_path(path).get_legend_handles_labels()[1]


def test_the_report():
    path = SVMProblem([[1], [-1]], [1, -1]).path([0.25, 1])  # w = min(2C, 1)
    data = json.loads(json.dumps(jsonable(path)))
    assert (data["norm"], data["objective"], data["n_slack"]) == (
        pytest.approx([0.5, 1]),
        pytest.approx([0.375, 0.5]),
        [2, 0],
    )
    assert data["solutions"][0]["alpha"] == [0.25, 0.25]
    assert "2 of 2 points are certified to 1e-08" in str(path) and "<table>" in path._repr_html_()


def test_the_pictures():
    problem = SVMProblem(X[:, :2], Y)
    path = problem.path([0.01, 0.1, 1])
    curves = {line.get_label(): line.get_xydata() for line in plot_path(path).lines}
    assert curves["feature 2"].tolist() == [[C, solution.w[1]] for C, solution in zip(path.C, path, strict=True)]
    counts = plot_path(path, what="support").lines[0].get_ydata()
    assert list(counts) == [np.count_nonzero(solution.alpha) for solution in path]
    assert "C = 0.01:" in plot_svm(problem, path[0]).get_title()
    with pytest.raises(optml.InputError, match="Only the linear kernel"):
        plot_path(SVMProblem(X, Y, kernel="rbf").path([1]), what="weights")


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("nu-svc", {}, "has no C"),
        ("one-class", {}, "has no C"),
        ("svc", {"C": 3}, "list of values"),
        ("svc", {"C": []}, "list of values"),
        ("svc", {"C": [1, -1]}, "positive"),
        ("svc", {"C": [1, np.inf]}, "finite"),
        ("svc", {"C": [1], "n_points": 5}, "not both"),
        ("svc", {"n_points": 1}, "at least 2"),
        ("svc", {"n_points": 10**9}, "at most 1,000"),
    ],
)
def test_bad_input(model, arguments, message):
    with pytest.raises(optml.InputError, match=message):
        SVMProblem(X, Y, model=model).path(**arguments)
