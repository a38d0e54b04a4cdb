"""SVMSearch, against scikit-learn's own cross-validation of its own SVM."""

import pickle
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import pytest
from known import PITFALLS
from scipy import sparse
from searches import assert_same
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris, load_wine, make_moons
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from optml import SVC, SVR, InputError, SVMSearch
from optml.tuning import cross_validation

X, y = make_moons(80, noise=0.3, random_state=0)


def quick(estimator=None, space=None, **options):
    options = {"cv": 3, "n_particles": 5, "n_iterations": 3, "random_state": 0} | options
    return SVMSearch(SVC() if estimator is None else estimator, space, **options)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def scores(search):
    return search.cv_results_["mean_test_score"].tolist()


class CountingScaler(StandardScaler):
    fits: ClassVar[list] = []

    def fit(self, X, y=None):
        self.fits.append(len(X))
        return super().fit(X, y)


class CountingSVC(SVC):
    fits: ClassVar[list] = []

    def fit(self, X, y):
        self.fits.append((self.C, self.n_jobs))
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("cv", "scoring"),
    [(3, None), (KFold(4, shuffle=True, random_state=1), "roc_auc"), (list(KFold(2).split(X)), "balanced_accuracy")],
)
def test_every_score_is_scikit_learns(cv, scoring):
    search = quick(scaled(SVC()), cv=cv, scoring=scoring).fit(X, y)
    peers = [scaled(svm.SVC(tol=1e-10, **params)) for params in search.cv_results_["params"]]
    assert scores(search) == pytest.approx([cross_val_score(p, X, y, cv=cv, scoring=scoring).mean() for p in peers])
    assert search.best_score_ == pytest.approx(max(scores(search))) == search.history_[-1]


def test_the_scaler_never_sees_the_test_fold():
    case = PITFALLS["cv-scaling-leak"]
    cv = [(np.setdiff1d(range(12), test), test) for test in case["params"]["test_folds"]]

    def fold_scores(model, points):
        results = quick(model, {"C": [1]}, cv=cv).fit(points, case["y"]).cv_results_
        return [results[f"split{index}_test_score"][0] for index in range(3)]

    linear = SVC(kernel="linear")
    assert fold_scores(scaled(linear), case["X"]) == case["expect"]["fold_accuracy"]
    assert fold_scores(linear, StandardScaler().fit_transform(case["X"])) != case["expect"]["fold_accuracy"]


def test_the_winner_is_refitted_on_all_rows_and_certified():
    search = quick(scaled(SVC()), {"C": (0.1, 10), "gamma": None}).fit(X, y)
    peer = scaled(svm.SVC(tol=1e-10, **search.best_params_)).fit(X, y)
    assert search.certificate_.ok and search.cv_results_["certified"][search.best_index_]
    assert search.decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-3)
    assert search.score(X, y) == peer.score(X, y)
    assert (pickle.loads(pickle.dumps(search)).predict(X) == peer.predict(X)).all()


def test_the_default_search_is_as_good_as_a_grid():
    grid = GridSearchCV(svm.SVC(), {"C": np.logspace(-2, 3, 6), "gamma": np.logspace(-3, 2, 6)}, cv=3).fit(X, y)
    assert SVMSearch(SVC(), cv=3, random_state=0).fit(X, y).best_score_ >= grid.best_score_ - 1e-12


@pytest.mark.parametrize(("kernel", "name"), [("rbf", "gamma"), ("poly", "gamma"), ("linear", "C")])
def test_the_default_space_follows_the_units(kernel, name):
    plain, large = (quick(SVC(kernel=kernel)).fit(X * unit, y) for unit in (1, 1000))
    assert large.best_params_[name] == pytest.approx(plain.best_params_[name] / 1e6)
    assert scores(large) == scores(plain)


def test_the_default_space_suits_features_in_unlike_units():
    points, labels = load_wine(return_X_y=True)
    assert SVMSearch(SVC(), cv=3, n_iterations=3, random_state=0).fit(points, labels).best_score_ > 0.93
    assert cross_val_score(svm.SVC(), points, labels, cv=3).mean() < 0.7


def test_the_result_is_the_same_for_any_n_jobs_or_backend_and_spares_the_global_state():
    before = np.random.get_state()
    runs = [quick(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, None)]
    with joblib.parallel_config(backend="sequential"):
        runs.append(quick(n_jobs=2).fit(X, y))
    for run in runs[1:]:
        assert_same(run, runs[0])
    assert quick(random_state=None).fit(X, y).cv_results_["params"] != runs[0].cv_results_["params"]
    np.testing.assert_equal(np.random.get_state(), before)


def test_nothing_is_fitted_twice():
    quick(make_pipeline(CountingScaler(), CountingSVC()), {"C": [1, 10, 10]}, cv=4).fit(X, y)
    assert CountingScaler.fits == [60, 60, 60, 60, 80]
    assert sorted(CountingSVC.fits[:-1]) == [(1, 1)] * 4 + [(10, 1)] * 4
    assert CountingSVC.fits[-1][1] is None


def test_folds_too_large_to_keep_give_the_same_scores(monkeypatch):
    kept = quick(scaled(SVC())).fit(X, y)
    monkeypatch.setattr(cross_validation, "_KEPT_VALUES", 0)
    assert scores(quick(scaled(SVC())).fit(X, y)) == scores(kept)


def test_an_earlier_step_can_be_searched():
    points, labels = load_iris(return_X_y=True)
    search = quick(make_pipeline(PCA(), SVC()), {"pca__n_components": [1, 3], "svc__C": None}).fit(points, labels)
    for params, score in zip(search.cv_results_["params"], scores(search), strict=True):
        peer = make_pipeline(PCA(), svm.SVC(tol=1e-10)).set_params(**params)
        assert score == pytest.approx(cross_val_score(peer, points, labels, cv=3).mean())
    assert search.best_estimator_[0].n_components_ == search.best_params_["pca__n_components"]


def test_ranges_and_lists_are_kept_to():
    space = {"C": (1.01, 1.02), "gamma": (0.123, 0.123), "kernel": ["rbf", "poly"], "degree": (2, 3)}
    results = quick(space=space).fit(X, y).cv_results_
    assert 1.01 <= results["param_C"].min() < results["param_C"].max() <= 1.02
    assert set(results["param_gamma"]) == {0.123}
    assert set(results["param_kernel"]) == {"rbf", "poly"} and set(results["param_degree"]) == {2, 3}


def test_a_tuple_is_a_range_only_if_it_holds_two_numbers():
    space = {"kernel": ("linear", "rbf"), "C": (1, 10, 100), "gamma": ("scale", 0.1), "shrinking": (True, False)}
    assert quick(space=space).fit(X, y).space_ == {name: list(values) for name, values in space.items()}


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_default_space_counts_a_weight_as_repeated_rows(kernel, form):
    counts, points = np.arange(80) % 4, np.c_[X, np.full(80, 0.1)]
    points[counts == 0] = 1e3
    search, rows = quick(SVR(kernel=kernel), max_evaluations=1), np.arange(80).repeat(counts)
    weighted = search.fit(form(points), points[:, 0], counts).space_
    assert weighted == search.fit(points[rows], points[rows, 0]).space_


def test_a_polynomial_kernel_on_raw_units_gets_a_large_enough_C():
    points = X * [1, 0.01] + [2, 0]
    assert quick(SVC(kernel="poly"), n_iterations=6).fit(points, y).best_params_["C"] > 1e3


def test_a_tie_goes_to_the_simpler_model():
    search = quick(space={"C": [100, 1, 10], "gamma": [0.1, 0.01]}, n_particles=40).fit(X + 20 * y[:, None], y)
    assert scores(search) == [1.0] * 6
    assert search.best_params_ == {"C": 1, "gamma": 0.01}


def test_weights_count_in_the_fit_and_in_the_score():
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    search = quick(scaled(SVC(gamma=1.0)), {"C": [2.0]}, cv=KFold(2)).fit(X, y, sample_weight=weights)

    def peer(train):
        return scaled(svm.SVC(C=2.0, gamma=1.0, tol=1e-10)).fit(X[train], y[train], svc__sample_weight=weights[train])

    expected = [peer(a).score(X[b], y[b], sample_weight=weights[b]) for a, b in KFold(2).split(X)]
    assert search.best_score_ == pytest.approx(np.mean(expected))
    assert search.decision_function(X) == pytest.approx(peer(slice(None)).decision_function(X), abs=1e-4)


def test_precomputed_sparse_and_labelled_input_score_like_arrays():
    space, linear, names = {"C": (0.1, 10)}, SVC(kernel="linear"), np.array(["no", "yes"])[y]
    expected = scores(quick(linear, space).fit(X, y))
    assert scores(quick(SVC(kernel="precomputed"), space).fit(X @ X.T, y)) == expected
    assert scores(quick(linear, space).fit(sparse.coo_matrix(X), y)) == expected
    frame = pd.DataFrame(X, columns=["a", "b"], index=range(80, 0, -1))
    search = quick(linear, space).fit(frame, pd.Series(names, index=frame.index))
    assert scores(search) == expected
    assert list(search.feature_names_in_) == ["a", "b"] and list(search.classes_) == ["no", "yes"]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_sparse_data_has_the_same_default_space(kernel):
    dense, thin = (quick(SVC(kernel=kernel), n_iterations=1).fit(points, y) for points in (X, sparse.csr_matrix(X)))
    assert thin.space_ == dense.space_


def test_it_nests_in_scikit_learns_tools():
    search = quick(SVC(kernel="precomputed"))
    assert is_classifier(search) and clone(search).set_params(estimator__C=3).estimator.C == 3
    assert cross_val_score(search, X @ X.T, y, cv=2).mean() > 0.7
    assert not hasattr(search, "predict_proba") and not hasattr(search, "certificate_")
    with pytest.raises(NotFittedError):
        search.predict(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [SVC(), SVR()])
def test_scikit_learns_estimator_checks(model):
    results = check_estimator(quick(model, cv=2, n_particles=2, n_iterations=1), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_groups_and_missing_values_reach_the_parts_that_handle_them():
    holes, groups = np.where(np.eye(80, 2), np.nan, X), np.arange(80) % 4
    search = quick(make_pipeline(SimpleImputer(), SVC()), cv=GroupKFold(4)).fit(holes, y, groups=groups)
    peer = make_pipeline(SimpleImputer(), svm.SVC(tol=1e-10, **search.best_params_))
    assert search.best_score_ == pytest.approx(cross_val_score(peer, holes, y, groups=groups, cv=GroupKFold(4)).mean())


def test_a_scoring_function_gets_the_whole_pipeline_and_raw_rows():
    def scoring(model, points, labels):
        assert isinstance(model[0], StandardScaler) and np.isin(points, X).all()
        return f1_score(labels, model.predict(points))

    own, named = (quick(scaled(SVC()), scoring=choice).fit(X, y) for choice in (scoring, "f1"))
    assert scores(own) == scores(named)
    assert named.score(X, y) == f1_score(y, named.predict(X))


def test_a_failed_candidate_is_skipped_and_counted():
    with pytest.warns(FitFailedWarning, match="1 of 2 failed"):
        search = quick(SVC(kernel="linear"), {"C": [np.inf, 1.0]}).fit(X, y)
    assert search.best_params_ == {"C": 1.0} and search.n_failed_ == 1
    failed = 1 - search.best_index_
    assert np.isnan(scores(search)[failed]) and "separ" in search.cv_results_["error"][failed]


def test_the_bar_goes_to_stderr_and_only_when_asked(capsys):
    quick().fit(X, y)
    assert capsys.readouterr() == ("", "")
    quick(verbose=True).fit(X, y)
    out, err = capsys.readouterr()
    assert out == "" and "15/15" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bayes"}, "method='bayes' is unknown"),
        ({"criterion": "aic"}, "criterion='aic' is unknown"),
        ({"space": {}}, "Give a dict"),
        ({"space": {"cost": (1, 2)}}, "'cost', which is not a parameter of SVC"),
        ({"space": {"C": (0, 1)}}, "log range of C must be a positive"),
        ({"space": {"C": (10, 1)}}, r"\(low, high\)"),
        ({"space": {"C": 1}}, "or a list of values"),
        ({"estimator": OneVsRestClassifier(SVC()), "space": {"estimator__C": None}}, "Give estimator__C a range"),
        ({"estimator": SVR(), "scoring": "accuracy"}, "is for classes"),
        ({"nested": 1}, "nested must be"),
        ({"cv": list(KFold(2, shuffle=True).split(X)), "nested": 3}, "which lists 2"),
        ({"cv": list(KFold(2, shuffle=True).split(X)), "nested": 2}, "List more folds"),
        ({"space": {"C": []}}, "or a list of values"),
        ({"space": {"coef0": None}}, "Give coef0 a range"),
        ({"space": {"C": [-1, -2]}}, "No candidate could be evaluated.*C must be a positive"),
        ({"estimator": scaled(SVC()), "space": {"C": [1], "svc__C": [2]}}, "twice"),
        ({"estimator": SVC}, "Give an instance"),
        ({"estimator": SVC(kernel="precomputed")}, "must be square"),
        ({"estimator": SVC(kernel="cubic")}, "No candidate could be evaluated.*cubic"),
        ({"cv": 1}, "cannot be split"),
        ({"cv": "loo"}, 'criterion="loo"'),
        ({"cv": 41}, "cannot be split"),
        ({"cv": []}, "no folds"),
        ({"scoring": "best"}, "scoring='best'"),
        ({"scoring": ["f1", "accuracy"]}, "one score"),
        ({"scoring": lambda *_: np.nan}, "No candidate could be evaluated.*score is nan"),
        ({"n_particles": 0}, "n_particles"),
        ({"inertia": -1}, "inertia"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        quick(**options).fit(X, y)


@pytest.mark.parametrize(
    ("points", "labels", "message"),
    [(X, y[1:], "one label for each row"), (X, 0 * y, "only one class"), (X * np.nan, y, "NaN"), ([], [], "0 rows")],
)
def test_bad_data_is_named(points, labels, message):
    with pytest.raises(InputError, match=message):
        quick().fit(points, labels)
