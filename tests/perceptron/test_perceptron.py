"""The Perceptron estimator."""

import _thread
import pickle
import threading
from fractions import Fraction

import numpy as np
import pytest
from known import PITFALLS, WORKED, floats
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import optml
from optml import Perceptron
from optml.perceptron import update_rules

METHODS = ["sgd", "batch", "dual", "pocket", "averaged", "lp"]
THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1, 1, 1, -1])
RULED = [case for case in WORKED["perceptron"] if isinstance(case["order"], str)]
may_not_separate = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def whole_points(seed, n=30, noise=0.0):
    """Whole coordinates keep float64 exact, so that runs can be compared for equality."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-4, 5, (n, 3)).astype(float)
    return X, np.where(X @ [2, -1, 1] + 1.5 + noise * rng.normal(size=n) > 0, 1, -1)


def plane(model):
    return [*model.coef_[0], model.intercept_[0]]


@may_not_separate
@pytest.mark.parametrize("method", ["sgd", "dual"])
@pytest.mark.parametrize("case", RULED, ids=lambda case: case["id"])
def test_worked_examples_step_by_step(case, method):
    X, y, expect = floats(case["X"]), floats(case["y"]), case["expect"]
    order = case["order"].removesuffix("-misclassified")
    for count, step in enumerate(expect["trace"], 1):
        assert plane(Perceptron(method, order=order, max_updates=count).fit(X, y)) == [*floats([*step["w"], step["b"]])]
    model = Perceptron(method, order=order, max_iter=100).fit(X, y)
    assert model.converged_ == model.separated_ == expect["converged"]
    if expect["converged"]:
        assert model.n_updates_ == int(expect["updates"])
        assert model.alpha_.tolist() == floats(expect["alpha"]).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("offset", [0, 100])
def test_defaults_separate_small_awkward_data(method, offset):
    case = PITFALLS["perceptron-early-stop"]
    X = np.add(case["X"], offset)
    model = Perceptron(method).fit(X, case["y"])
    assert model.separated_ and model.converged_
    assert model.score(X, case["y"]) == 1


@pytest.mark.parametrize("method", METHODS)
def test_failure_to_separate_is_never_silent(method):
    with pytest.warns(ConvergenceWarning, match="did not separate"):
        model = Perceptron(method, max_iter=50).fit(*XOR)
    assert not model.separated_
    assert model.converged_ == (method == "lp")
    assert model.report(*XOR).planes[0].bound == np.inf


@may_not_separate
def test_cyclic_passes_equal_those_of_scikit_learn():
    X, y = load_iris(return_X_y=True)
    X = np.rint(10 * X)
    ours = Perceptron(order="cyclic", max_iter=20, eta0=0.5).fit(X, y)
    theirs = linear_model.Perceptron(shuffle=False, tol=None, max_iter=20, eta0=0.5).fit(X, y)
    assert np.array_equal(ours.decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("order", ["first", "cyclic"])
@pytest.mark.parametrize("method", ["sgd", "dual"])
def test_any_start_and_step_match_exact_arithmetic(method, order):
    for seed in range(4):
        X, y = whole_points(seed, n=12)
        model = Perceptron(method, order=order, eta0=0.25).fit(X, y, coef_init=[-3, 2, 0.5], intercept_init=4)
        exact = optml.trace(X, y, order=order, eta="1/4", w0=[-3, 2, 0.5], b0=4)
        assert plane(model) == [*exact.w, exact.b]
        assert model.report(X, y).planes[0].bound == pytest.approx(float(exact.novikoff.bound), rel=1e-6)


@pytest.mark.parametrize("method", METHODS[:-1])
def test_rounding_never_passes_for_separation(method):
    X, y = [[0.1], [0.2], [0.3], [0.7]], [-1, -1, 1, 1]
    rng = np.random.default_rng(0)
    for w in rng.integers(1, 30, 20) / 10:  # starts whose line goes through the point 0.3, but for rounding
        model = Perceptron(method).fit(X, y, coef_init=[w], intercept_init=-np.nextafter(0.3 * w, 0))
        assert model.n_updates_ > 0
        assert (y * model.decision_function(X)).min() > 1e-14


@may_not_separate
@pytest.mark.parametrize("method", METHODS[:-1])
def test_sparse_input_and_interrupted_loops_change_nothing(method, monkeypatch):
    X, y = whole_points(0, noise=3)
    model = Perceptron(method, max_iter=15, eta0=2).fit(X, y)
    assert plane(model) == pytest.approx([*(model.alpha_ * y) @ X, model.alpha_ @ y])
    monkeypatch.setattr(update_rules, "_WORK_PER_CALL", 140)
    assert plane(Perceptron(method, max_iter=15, eta0=2).fit(sparse.csc_matrix(X), y)) == pytest.approx(plane(model))


@may_not_separate
def test_batch_and_averaged_follow_their_definitions():
    X, y = whole_points(1, noise=3)
    signed = np.column_stack([X, np.ones(len(y))]) * y[:, None]
    batch, current, visited = np.zeros(4), np.zeros(4), []
    for _ in range(7):
        batch = batch + signed[signed @ batch <= 0].sum(axis=0)
        for row in signed:
            current = current + row * (row @ current <= 0)
            visited.append(current)
    assert plane(Perceptron("batch", max_iter=7).fit(X, y)) == batch.tolist()
    assert plane(Perceptron("averaged", order="cyclic", max_iter=7).fit(X, y)) == pytest.approx(np.mean(visited, 0))


@may_not_separate
def test_the_pocket_holds_the_best_plane_visited():
    X, y = whole_points(0, noise=3)
    visited = optml.trace(X, y, order="cyclic", max_updates=40).steps

    def faults(step):
        return len(step.mistakes), np.count_nonzero((y * np.array(step.margins) > 0) != (y > 0))

    for count in range(1, 41):
        best = min(visited[:count], key=faults)
        assert plane(Perceptron("pocket", order="cyclic", max_updates=count).fit(X, y)) == [*best.w, best.b]


@may_not_separate
def test_the_pocket_still_improves_once_it_counts_only_long_streaks(monkeypatch):
    monkeypatch.setattr(update_rules, "_POCKET_PLANES", 0)
    X, y = whole_points(3, n=300, noise=3)
    pocket, last = (
        np.array([Perceptron(method, max_iter=30, random_state=seed).fit(X, y).score(X, y) for seed in range(8)])
        for method in ("pocket", "sgd")
    )
    assert (pocket >= last).all()
    assert pocket.mean() > last.mean() + 0.03


@pytest.mark.parametrize("method", ["sgd", "batch"])
def test_updates_stay_within_novikoffs_bound(method):
    for seed in range(5):
        X, y = whole_points(seed)
        model = Perceptron(method, random_state=seed).fit(X, y, coef_init=[-50 * seed, 0, seed])
        record = model.report(X, y).planes[0]
        assert 0 < record.updates == model.n_updates_ <= record.bound < np.inf
    assert "117" in repr(Perceptron().fit(*THREE).report(*THREE))


def test_the_seed_settles_the_order_and_the_global_generator_is_left_alone():
    X, y = whole_points(0)
    before = np.random.get_state()[1].copy()
    planes = [tuple(plane(Perceptron(random_state=seed).fit(X, y))) for seed in (0, 0, 1, 2, 3)]
    assert planes[0] == planes[1]
    assert len(set(planes)) > 2
    assert np.array_equal(before, np.random.get_state()[1])


def test_a_polynomial_kernel_solves_xor_as_exact_arithmetic_does():
    kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1, "order": "cyclic"}
    model, exact = Perceptron("dual", **kernel).fit(*XOR), optml.trace(*XOR, form="dual", **kernel)
    assert model.alpha_.tolist() == list(exact.alpha)
    assert model.predict(XOR[0]).tolist() == XOR[1].tolist()
    assert exact.novikoff.bound == Fraction(335, 3)
    assert model.report(*XOR).planes[0].bound == pytest.approx(335 / 3)
    assert not hasattr(model, "coef_")


def test_named_callable_and_precomputed_kernels_agree():
    X, y = make_blobs(40, centers=3, random_state=0)
    named = Perceptron("dual", kernel="rbf", gamma=0.5).fit(X, y)
    function = Perceptron("dual", kernel=rbf_kernel).fit(X, y)
    matrix = Perceptron("dual", kernel="precomputed").fit(rbf_kernel(X), y)
    expected = pickle.loads(pickle.dumps(named)).decision_function(X + 0.1)
    assert function.decision_function(X + 0.1) == pytest.approx(expected)
    assert matrix.decision_function(rbf_kernel(X + 0.1, X)) == pytest.approx(expected)


@may_not_separate
def test_an_indefinite_kernel_has_no_novikoff_bound():
    model = Perceptron("dual", kernel="sigmoid", coef0=-1, max_iter=5).fit(*XOR)
    with pytest.raises(optml.IndefiniteKernelError):
        model.report(*XOR)


def test_more_classes_are_reported_one_by_one():
    X, codes = load_iris(return_X_y=True)
    y = np.array(["setosa", "versicolor", "virginica"])[codes]
    with pytest.warns(ConvergenceWarning, match="'versicolor' against the rest"):
        model = Perceptron("lp").fit(X, y)
    assert all(solution.ok for solution in model.solutions_)
    assert model.score(X, y) > 0.9
    planes = model.report(X, y).as_dict()["planes"]
    assert [(entry["label"], entry["mistakes"] == 0) for entry in planes] == [
        ("setosa", True),
        ("versicolor", False),
        ("virginica", False),
    ]
    with pytest.raises(optml.InputError, match="training data"):
        model.report(X[::2], y[::2])


@may_not_separate
@pytest.mark.parametrize("method", METHODS)
def test_scikit_learn_conventions(method):
    results = check_estimator(Perceptron(method, max_iter=30), on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("parameters", "start", "message"),
    [
        ({"method": "newton"}, {}, "Choose from"),
        ({"order": "sorted"}, {}, "Choose from"),
        ({"eta0": 0}, {}, "positive"),
        ({"eta0": 1e308}, {}, "overflowed"),
        ({"max_iter": 0}, {}, "at least 1"),
        ({"kernel": "rbf"}, {}, 'method="dual"'),
        ({"random_state": "x"}, {}, "random_state"),
        ({}, {"coef_init": [1, 2, 3]}, "shape"),
        ({}, {"intercept_init": np.nan}, "finite"),
        ({"intercept": False}, {"intercept_init": 1}, "keeps b at 0"),
        ({"intercept": "no"}, {}, "True or False"),
        ({"method": "lp"}, {"intercept_init": 1}, "no starting point"),
        ({"method": "dual", "kernel": "rbf"}, {"coef_init": [1, 2]}, "linear kernel"),
    ],
)
def test_bad_parameters_are_named(parameters, start, message):
    with pytest.raises(optml.InputError, match=message):
        Perceptron(**parameters).fit(*THREE, **start)


def test_the_dual_form_refuses_a_gram_matrix_too_large():
    with pytest.raises(optml.SizeLimitError, match="GB"):
        Perceptron("dual", kernel="rbf").fit(np.zeros((50_000, 1)), np.arange(50_000) % 2)


@may_not_separate
@pytest.mark.parametrize("shape", [(60_000, 3), (12, 40)], ids=["too tall for a Gram matrix", "wide"])
def test_the_linear_dual_form_makes_the_updates_of_the_primal_form(shape):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-4, 5, shape).astype(float), rng.choice([-1, 1], shape[0])
    dual, primal = (Perceptron(method, max_iter=3).fit(X, y) for method in ("dual", "sgd"))
    assert np.array_equal(dual.alpha_, primal.alpha_)
    assert plane(dual) == [*(dual.alpha_ * y) @ X, dual.alpha_ @ y]


@may_not_separate
def test_without_an_intercept_the_passes_equal_those_of_scikit_learn():
    X, y = whole_points(2, noise=3)
    theirs = linear_model.Perceptron(shuffle=False, tol=None, max_iter=9, fit_intercept=False).fit(X, y)
    for method, kernel in [("sgd", "linear"), ("dual", "linear"), ("dual", lambda A, B: A @ B.T)]:
        ours = Perceptron(method, order="cyclic", max_iter=9, kernel=kernel, intercept=False).fit(X, y)
        assert np.array_equal(ours.decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_its_plane_through_the_origin(method, tmp_path):
    X = whole_points(0)[0]
    X = X[X @ [2, -1, 1] != 0]
    y = np.sign(X @ [2, -1, 1])
    optml.save(Perceptron(method, intercept=False).fit(X, y), tmp_path / "origin.optml")
    model = optml.load(tmp_path / "origin.optml")
    assert model.intercept is False and model.separated_ and model.intercept_.tolist() == [0]
    record = model.report(X, y).planes[0]
    assert record.updates <= record.bound < np.inf
    assert record.radius == pytest.approx(np.linalg.norm(X, axis=1).max())
    with pytest.warns(ConvergenceWarning, match="through the origin"):
        Perceptron(method, intercept=False, max_iter=20).fit([[1], [2]], [-1, 1])


@may_not_separate
def test_ctrl_c_ends_a_fit():
    Perceptron(max_iter=1).fit(*XOR)
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        Perceptron(max_iter=10**10).fit(*XOR)


def test_the_pocket_breaks_ties_by_its_predictions():
    X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    with pytest.warns(ConvergenceWarning):
        assert optml.Perceptron("pocket", max_iter=100).fit(X, y).score(X, y) == 0.75
