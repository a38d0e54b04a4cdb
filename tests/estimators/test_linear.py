"""LinearSVC and LinearSVR, against programs written here in cvxpy and against LIBLINEAR."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import optml
from optml.problems.squared_svr import SquaredSVR

X, Y = make_classification(60, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
X = X + 0.5
T = X @ np.arange(6) + 3 + np.random.default_rng(0).normal(size=60)
WEIGHTS = np.arange(60) % 4
KINDS = [{"penalty": penalty, "loss": loss} for penalty in ("l2", "l1") for loss in ("squared_hinge", "hinge")]
JOINT = {"multi_class": "crammer_singer"}


@parametrize_with_checks([optml.LinearSVC(), optml.LinearSVR()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def optimum(objective):
    return cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_rel=1e-10, tol_gap_abs=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_each_plane_is_the_optimum_of_its_program(kind, intercept):
    options = {"C": 0.7, "fit_intercept": intercept, **kind}
    models = [optml.LinearSVC(**options).fit(rows, Y, WEIGHTS) for rows in (X, sparse.csr_array(X))]
    for label in range(3):
        w, b = cp.Variable(6), cp.Variable() if intercept else 0
        slack = cp.pos(1 - cp.multiply(np.where(label == Y, 1, -1), X @ w + b))
        penalty = cp.norm1(w) if kind["penalty"] == "l1" else cp.sum_squares(w) / 2
        best = optimum(penalty + 0.7 * WEIGHTS @ (slack if kind["loss"] == "hinge" else cp.square(slack)))
        for model in models:
            assert model.certificate_.ok and model.certificate_.pairs[label, "the rest"].primal == pytest.approx(best)
            assert model.decision_function(X)[:, label] == pytest.approx((X @ w + b).value, abs=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("power", [1, 2])
def test_regression_is_the_optimum_of_its_program(power, intercept):
    loss = "squared_epsilon_insensitive" if power == 2 else "epsilon_insensitive"
    model = optml.LinearSVR(C=0.7, epsilon=0.3, loss=loss, fit_intercept=intercept).fit(X, T, WEIGHTS)
    w, b = cp.Variable(6), cp.Variable() if intercept else 0
    best = optimum(cp.sum_squares(w) / 2 + 0.7 * WEIGHTS @ cp.pos(cp.abs(T - X @ w - b) - 0.3) ** power)
    assert model.certificate_.ok and model.certificate_.primal == pytest.approx(best)
    assert model.predict(X) == pytest.approx((X @ w + b).value, abs=1e-4)
    if power == 2:
        written, used = SquaredSVR(0.7, 0.3, intercept=intercept), WEIGHTS > 0
        for build in written.primal, written.dual:
            assert build(X[used], T[used], WEIGHTS[used]).problem.solve("CLARABEL") == pytest.approx(best)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_joint_classifier_is_the_optimum_of_its_program(intercept):
    w, b = cp.Variable((6, 3)), cp.Variable((1, 3)) if intercept else np.zeros((1, 3))
    scores, own = X @ w + np.ones((60, 1)) @ b, np.eye(3)[Y]
    slack = cp.max(scores + 1 - own, axis=1) - cp.sum(cp.multiply(own, scores), axis=1)
    best = optimum(cp.sum_squares(w) / 2 + WEIGHTS @ slack)
    for rows in X, sparse.hstack([sparse.csr_array(X), sparse.csr_array((60, 600))]):  # the second takes no factor
        model = optml.LinearSVC(fit_intercept=intercept, **JOINT).fit(rows, Y, WEIGHTS)
        assert model.certificate_.ok and model.certificate_.primal == pytest.approx(best)
        assert model.coef_[:, :6] == pytest.approx(w.value.T, abs=1e-4)


def test_the_joint_classifier_of_two_classes_is_the_hinge_at_twice_the_cost():
    joint, hinge = optml.LinearSVC(**JOINT).fit(X, Y > 0), optml.LinearSVC(loss="hinge", C=2).fit(X, Y > 0)
    assert joint.decision_function(X) == pytest.approx(hinge.decision_function(X), abs=1e-6)


@pytest.mark.parametrize("labels", [Y, Y > 0], ids=["three classes", "two"])
@pytest.mark.parametrize("kind", [*KINDS[:3], JOINT], ids=str)
def test_without_an_intercept_the_model_is_liblinears(kind, labels):
    options = {"fit_intercept": False, "class_weight": {0: 3, 1: 0.5}, "C": 0.1, **kind}
    ours = optml.LinearSVC(**options).fit(X, labels)
    theirs = svm.LinearSVC(tol=1e-7, max_iter=10**5, random_state=0, **options).fit(X, labels)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4) and ours.intercept_ == theirs.intercept_
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kind", [*KINDS, JOINT], ids=str)
def test_the_intercept_is_free_so_a_shift_of_the_data_changes_nothing(kind):
    near, far = (optml.LinearSVC(**kind).fit(X + shift, Y).decision_function(X + shift) for shift in (0, 1e5))
    assert far == pytest.approx(near, abs=1e-5)


@pytest.mark.parametrize("C", [0.1, 100])
@pytest.mark.parametrize("kind", [*KINDS, JOINT], ids=str)
def test_unscaled_and_wide_data_are_certified(kind, C):
    for rows, labels in load_breast_cancer(return_X_y=True), make_classification(30, 200, random_state=0):
        assert optml.LinearSVC(C=C, **kind).fit(rows, labels).certificate_.ok


def test_the_l1_penalty_on_wide_sparse_rows():
    rng = np.random.default_rng(0)
    rows = sparse.csr_matrix(sparse.random_array((1500, 3000), density=0.005, random_state=rng))
    labels = rows @ rng.normal(size=3000) > 0
    model = optml.LinearSVC(penalty="l1").fit(rows, labels)
    expected = model.decision_function(rows)
    assert model.certificate_.ok and 300 < model.sparsify().coef_.nnz < 1500
    assert model.decision_function(rows) == pytest.approx(expected)
    assert isinstance(model.densify().coef_, np.ndarray)


def test_an_l1_penalty_that_leaves_nothing_says_so():
    with pytest.warns(optml.ConstantModelWarning, match="Raise C"):
        assert not optml.LinearSVC(penalty="l1", C=1e-4).fit(X, Y).coef_.any()


@pytest.mark.parametrize("kind", [*KINDS[:3], JOINT], ids=str)
def test_max_iter_counts_passes(kind):
    rows, labels = load_wine(return_X_y=True)
    assert optml.LinearSVC(max_iter=1000, **kind).fit(scale(rows), labels).certificate_.ok
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = optml.LinearSVC(max_iter=1, **kind).fit(*make_classification(200, 400, random_state=0))
    assert model.n_iter_ == 1 and not model.certificate_.ok


def test_predictions_follow_the_coefficients():
    model = optml.LinearSVC().fit(X, Y > 0)
    model.coef_[:], model.intercept_[:] = np.arange(6), 1
    assert model.decision_function(X) == pytest.approx(X @ np.arange(6) + 1)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: optml.LinearSVC().fit(X, np.array(["a", "b", "c"])[Y]),
        lambda: optml.LinearSVC(penalty="l1", fit_intercept=False).fit(X, Y > 0).sparsify(),
        lambda: optml.LinearSVC(**JOINT).fit(X, Y),
        lambda: optml.LinearSVR(loss="squared_epsilon_insensitive").fit(X, T),
    ],
)
def test_a_saved_model_comes_back(fit, tmp_path):
    optml.save(model := fit(), tmp_path / "model")
    loaded = optml.load(tmp_path / "model")
    assert vars(loaded).keys() == vars(model).keys() and loaded.get_params() == model.get_params()
    assert (loaded.certificate_, loaded.report_) == (model.certificate_, model.report_)
    assert np.array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize("name", ["penalty", "loss", "multi_class", "dual", "fit_intercept", "C", "tol", "max_iter"])
def test_a_bad_parameter_is_named(name):
    with pytest.raises(optml.InputError, match=name):
        optml.LinearSVC(**{name: "wrong"}).fit(X, Y)


def test_a_model_predicts_from_weights_that_were_set_by_hand():
    fitted, bare = optml.LinearSVC().fit(X, Y), optml.LinearSVC()
    bare.coef_, bare.intercept_, bare.classes_ = fitted.coef_, fitted.intercept_, fitted.classes_
    assert np.array_equal(bare.predict(X), fitted.predict(X))
    with pytest.raises(optml.InputError, match="5 features"):
        bare.predict(X[:, 1:])
