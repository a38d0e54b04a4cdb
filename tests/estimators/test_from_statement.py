"""`Classifier` and `Regressor` behave as estimators, and a typed SVM is `SVC`."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import optml

X, Y = load_iris(return_X_y=True)
POINTS, T = make_friedman1(80, 5, noise=1, random_state=0)
HINGE = "min 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w.x_i + b)) over w, b"


@parametrize_with_checks([optml.Classifier("ls-svm", kernel="rbf"), optml.Regressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_typed_svm_predicts_as_svc_does(kernel):
    shared = {"kernel": kernel, "class_weight": {0: 2}, "probability": True}
    typed, svc = optml.Classifier(HINGE, {"C": 3}, **shared).fit(X + 50, Y), optml.SVC(C=3, **shared).fit(X + 50, Y)
    assert typed.certificate_.proved and typed.certificate_.primal == pytest.approx(svc.certificate_.primal)
    assert typed.decision_function(X + 50) == pytest.approx(svc.decision_function(X + 50), abs=1e-6)
    assert typed.predict_proba(X + 50) == pytest.approx(svc.predict_proba(X + 50), abs=1e-4)


MODELS = [
    (optml.Classifier("l1-svm"), X, Y),
    (optml.Classifier("logistic", kernel="rbf"), X[::4], Y[::4]),
    (optml.Regressor("quantile", {"tau": 0.9}, kernel="rbf"), POINTS, T),
    (optml.Regressor("min ||w||_1 + 1/2 sum_i (y_i - w.x_i - b)^2 over w, b"), POINTS, T),
]


@pytest.mark.parametrize(("model", "points", "y"), MODELS)
def test_a_model_is_saved_and_loaded(model, points, y, tmp_path):
    optml.save(fitted := clone(model).fit(points, y), tmp_path / "model.optml")
    loaded = optml.load(tmp_path / "model.optml")
    assert loaded.get_params() == fitted.get_params() and loaded.certificate_.proved
    assert np.array_equal(loaded.predict(points), fitted.predict(points)) and loaded.score(points, y) > -2


@pytest.mark.parametrize("name", ["tau", "parameters__tau"])
def test_a_letter_can_be_searched(name):
    model, grid = optml.Regressor("quantile", {"C": 10}), {name: [0.05, 0.5, 0.95]}
    ours, theirs = optml.SVMSearch(model, grid, method="grid").fit(POINTS, T), GridSearchCV(model, grid).fit(POINTS, T)
    assert ours.best_params_ == theirs.best_params_ == {name: 0.5} and model.parameters == {"C": 10}


@pytest.mark.parametrize(
    ("model", "cause"),
    [(optml.Classifier("ridge"), "labels"), (optml.Regressor("svdd"), "targets"), (optml.Classifier("min w^"), "")],
)
def test_a_statement_of_the_wrong_kind_is_refused(model, cause):
    with pytest.raises(optml.InputError, match=cause or None):
        model.fit(X, Y)
