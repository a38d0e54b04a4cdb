"""Lambda for C, sigma for gamma, and the parameters of a model that keeps them in a dict."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import make_moons
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optml import SVC, InputError, LinearSVC, LinearSVR, Regressor, SVMSearch

X, y = make_moons(80, noise=0.3, random_state=0)


@pytest.mark.parametrize("model", [SVC(), svm.SVC(tol=1e-9)])
def test_lambda_weighs_the_mean_loss_of_each_folds_own_rows(model):
    cv, space = TimeSeriesSplit(3), {"λ": [0.002, 0.05], "sigma": [0.3, 2]}
    search = SVMSearch(model, space, "grid", cv=cv, scoring="roc_auc").fit(X, y)
    for params, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
        gamma, scores = 1 / (2 * params["sigma"] ** 2), []
        for train, test in cv.split(X):
            peer = svm.SVC(C=1 / (params["λ"] * len(train)), gamma=gamma, tol=1e-9)
            scores.append(cross_val_score(peer, X, y, cv=[(train, test)], scoring="roc_auc")[0])
        assert score == pytest.approx(np.mean(scores))
    assert pytest.approx(1 / (search.best_params_["λ"] * 80)) == search.best_estimator_.C


def test_leave_one_out_trains_on_one_row_fewer():
    found = SVMSearch(SVC(gamma=1), {"lambda": [0.3]}, criterion="loo").fit(X, y).best_score_
    assert found == cross_val_score(svm.SVC(C=1 / (0.3 * 79), gamma=1), X, y, cv=LeaveOneOut()).mean()


@pytest.mark.parametrize("method", ["pso", "gradient"])
def test_their_default_ranges_are_those_of_C_and_gamma(method):
    model = make_pipeline(StandardScaler(), SVC())
    ours, theirs = (
        SVMSearch(model, dict.fromkeys(names), method, cv=3, n_iterations=3, random_state=0).fit(X, y)
        for names in (["C", "gamma"], ["svc__lambda", "sigma"])
    )
    assert 1 / (80 * np.array(theirs.space_["svc__lambda"][::-1])) == pytest.approx(ours.space_["C"], rel=0.1)
    assert 0.5 / np.array(theirs.space_["sigma"][::-1]) ** 2 == pytest.approx(ours.space_["gamma"], rel=0.1)
    assert theirs.best_score_ == pytest.approx(ours.best_score_, abs=0.04)


def test_a_tie_goes_to_the_larger_lambda_and_sigma():
    search = SVMSearch(SVC(), {"lambda": [0.01, 0.001], "sigma": [3, 5]}, "grid").fit(X + 20 * y[:, None], y)
    assert search.best_params_ == {"lambda": 0.01, "sigma": 5}


@pytest.mark.parametrize(
    ("model", "space", "message"),
    [
        (SVC(), {"C": [1], "lambda": [1]}, "twice"),
        (SVC(kernel="poly"), {"sigma": [1]}, "width of the RBF kernel"),
        (SVC(), {"lambda": [-1]}, "lambda must be a positive"),
    ],
)
def test_a_senseless_use_is_refused(model, space, message):
    with pytest.raises(InputError, match=message):
        SVMSearch(model, space).fit(X, y)


@pytest.mark.parametrize(("model", "names"), [(LinearSVC(), ["C"]), (LinearSVR(), ["C", "epsilon"])])
def test_the_linear_models_have_default_spaces(model, names):
    search = SVMSearch(model, cv=3, n_particles=4, n_iterations=2, random_state=0).fit(X, y)
    assert list(search.space_) == names and search.certificate_.ok
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, X, y, cv=3).mean())


QUANTILE = """
minimise    1/2 ||w||^2 + C sum_i (tau u_i + (1 - tau) v_i)
over        w, b, u_i, v_i
subject to  t_i - w.x_i - b = u_i - v_i, u_i >= 0, v_i >= 0
"""


@pytest.mark.parametrize("name", ["tau", "parameters__tau", "regressor__parameters__tau"])
def test_a_statements_parameters_are_searched_by_any_of_their_names(name):
    model = make_pipeline(StandardScaler(), Regressor(QUANTILE, parameters={"C": 1, "tau": 0.1}, kernel="rbf"))
    search = SVMSearch(model, {name: [0.05, 0.5], "lambda": [0.01]}, "grid", cv=2).fit(X, X.sum(axis=1))
    assert search.best_params_[name] == 0.5 and search.certificate_.ok
    assert search.best_estimator_[-1].parameters == pytest.approx({"C": 1 / (0.01 * 80), "tau": 0.5})
    assert model[-1].parameters == {"C": 1, "tau": 0.1}


def test_a_statement_has_a_default_space():
    model = Regressor(QUANTILE, parameters={"C": 1, "tau": 0.5}, kernel="rbf")
    search = SVMSearch(model, cv=2, max_evaluations=3, random_state=0).fit(X, X.sum(axis=1))
    assert list(search.space_) == ["C", "gamma"]
    with pytest.raises(InputError, match="Give tau a range"):
        SVMSearch(model, {"tau": None}).fit(X, X[:, 0])
