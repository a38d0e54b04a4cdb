"""The smooth bounds' gradients against finite differences, and the search that follows them."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_classification, make_moons
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optml
from optml.core.errors import InputError
from optml.tuning.criteria.smooth_bounds import radius_margin, smooth_span
from optml.tuning.methods import gradient
from optml.tuning.sample import Sample

WIDTHS = np.array([0.1, 0.4, 0.05, 0.2])
MODELS = {
    "rbf": {"C": 2.0, "gamma": 0.2},
    "hard margin": {"C": np.inf, "gamma": 0.5},
    "squared hinge": {"C": 2.0, "gamma": 0.2, "loss": "squared_hinge", "class_weight": {0: 2}},
    "linear": {"C": 0.5, "kernel": "linear"},
    "poly": {"C": 0.3, "kernel": "poly", "gamma": 0.2, "coef0": 1.0},
    "a width for each feature": {"C": 2.0, "gamma": WIDTHS},
}


def sample(kind):
    X, y = make_classification(
        70, 4, n_informative=4, n_redundant=0, n_classes=3 if kind == "three classes" else 2, flip_y=0.1, random_state=0
    )
    if kind == "weighted copies":
        return Sample(np.vstack([X, X[:20]]), np.append(y, y[:20]), np.random.default_rng(0).uniform(0.5, 2, 90))
    return Sample(sparse.csr_array(X) if kind == "sparse" else X, y, None)


@pytest.mark.parametrize("kind", ["sparse", "three classes", "weighted copies"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("bound", [radius_margin, smooth_span])
def test_gradients_match_finite_differences(bound, model, kind):
    data, params, step = sample(kind), MODELS[model], 1e-5
    slopes = bound(optml.SVC(**params), data)[1]
    assert set(slopes) == {"C", "gamma", "coef0"} & set(params)
    for name, slope in slopes.items():
        shape, expected = np.shape(params[name]), []
        for direction in np.eye(np.size(params[name])):
            moved = [params[name] * np.exp(side * step * direction.reshape(shape)) for side in (1, -1)]
            up, down = (bound(optml.SVC(**params | {name: value}), data)[0] for value in moved)
            expected.append((up - down) / (2 * step))
        assert np.ravel(slope) == pytest.approx(expected, rel=1e-4, abs=1e-6)


def moons():
    return make_moons(200, noise=0.25, random_state=0)


def test_descent_beats_a_grid_on_the_radius_margin_bound():
    model, space = optml.SVC(loss="squared_hinge"), {"C": (0.01, 1000), "gamma": (0.01, 100)}
    descent, grid = (optml.SVMSearch(model, space, how, "radius_margin").fit(*moons()) for how in ("gradient", "grid"))
    assert descent.best_score_ > grid.best_score_
    assert len(descent.cv_results_["params"]) < len(grid.cv_results_["params"]) / 3
    value, slopes = radius_margin(descent.best_estimator_, Sample(*moons(), None))
    assert value == pytest.approx(-descent.best_score_) and np.abs(list(slopes.values())).max() < 0.01 * value


@pytest.mark.parametrize("criterion", ["kfold", "loo", "span", "sv_rate"])
def test_any_criterion_chooses_among_the_visited_points(criterion):
    search = optml.SVMSearch(optml.SVC(), method="gradient", criterion=criterion).fit(*moons())
    assert len(search.cv_results_["params"]) > 9
    assert search.score(*make_moons(2000, noise=0.25, random_state=1)) > 0.9


def test_a_pipeline_is_cross_validated_as_usual():
    X, y = load_wine(return_X_y=True)
    search = optml.SVMSearch(make_pipeline(StandardScaler(), optml.SVC()), method="gradient").fit(X, y)
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, X, y).mean())
    assert search.best_score_ > 0.97 and search.certificate_.ok


@pytest.mark.parametrize("criterion", ["kfold", "radius_margin", "span"])
def test_a_width_for_each_feature_finds_the_two_that_matter(criterion):
    X = np.random.default_rng(0).normal(size=(1200, 10))
    y = X[:, 0] * X[:, 1] > 0
    one, each = (
        optml.SVMSearch(optml.SVC(), None, "gradient", criterion, per_feature=wanted).fit(X[:200], y[:200])
        for wanted in (False, True)
    )
    widths = each.best_params_["gamma"]
    assert widths.shape == (10,) and widths[:2].min() > 2 * widths[2:].max()
    assert each.score(X[200:], y[200:]) > max(0.9, one.score(X[200:], y[200:]) + 0.1)


def test_each_listed_value_has_its_descent_and_ranges_are_kept():
    space = {"kernel": ["linear", "rbf"], "C": (0.5, 2), "gamma": (0.1, 0.7)}
    search = optml.SVMSearch(optml.SVC(), space, "gradient").fit(*moons())
    results = search.cv_results_
    assert search.best_params_["kernel"] == "rbf" and "linear" in results["param_kernel"]
    assert results["param_C"].min() >= 0.5 and results["param_C"].max() <= 2
    assert results["param_gamma"].max() == pytest.approx(0.7) and results["param_gamma"].max() <= 0.7


def test_past_the_size_of_a_span_it_follows_the_radius_margin_bound(monkeypatch):
    monkeypatch.setattr(gradient, "SPAN_LIMIT", 100)
    monkeypatch.delattr(gradient.smooth_bounds, "smooth_span")
    search = optml.SVMSearch(optml.SVC(), method="gradient").fit(*moons())
    assert len(search.cv_results_["params"]) > 9 and search.best_score_ > 0.9


def test_a_stopped_descent_resumes_to_the_same_result(tmp_path):
    whole = optml.SVMSearch(optml.SVC(), method="gradient", per_feature=True).fit(*moons())
    search = optml.SVMSearch(optml.SVC(), method="gradient", per_feature=True, checkpoint=tmp_path / "search")
    assert len(search.set_params(max_evaluations=13).fit(*moons()).cv_results_["params"]) == 13
    search.set_params(max_evaluations=None, n_jobs=1).fit(*moons())
    np.testing.assert_equal(search.cv_results_["params"], whole.cv_results_["params"])
    assert search.best_index_ == whole.best_index_
    assert {np.shape(params["gamma"]) for params in whole.cv_results_["params"]} == {(2,)}


@pytest.mark.parametrize(
    ("estimator", "options", "reason"),
    [
        (optml.SVR(), {}, "C-SVM classifier"),
        (optml.SVC(), {"space": {"C": [1, 10]}}, "no range to descend on"),
        (optml.SVC(), {"space": {"C": None, "tol": (1e-8, 1e-3)}}, "no gradient in tol"),
        (optml.SVC(kernel="sigmoid"), {}, "no gradient in gamma"),
        (optml.SVC(kernel="poly"), {"per_feature": True}, "needs the RBF kernel"),
        (optml.SVC(), {"space": {"C": None, "gamma": list(range(1, 200))}}, "199 combinations"),
    ],
)
def test_a_senseless_descent_is_refused(estimator, options, reason):
    with pytest.raises(InputError, match=reason):
        optml.SVMSearch(estimator, method="gradient", **options).fit(*moons())
