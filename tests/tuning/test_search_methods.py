"""The genetic and grid methods, the family's default spaces, nested cross-validation, reports and pictures."""

import json

import numpy as np
import pytest
from sklearn import svm
from sklearn.base import BaseEstimator
from sklearn.datasets import make_friedman1, make_moons
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from optml import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM, SizeLimitError, SVMSearch
from optml.plots import plot_progress, plot_search, save

X, y = make_moons(90, noise=0.3, random_state=0)
QUICK = {"cv": 3, "n_particles": 5, "n_iterations": 3, "random_state": 0}


class Bowl(BaseEstimator):
    """Its score peaks at a = 30 and b = 0.02."""

    def __init__(self, a=1.0, b=1.0):
        self.a, self.b = a, b

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return -(np.log10(self.a / 30) ** 2) - np.log10(self.b / 0.02) ** 2


def on_bowl(space, **options):
    return SVMSearch(Bowl(), space, cv=ShuffleSplit(1, random_state=0), n_jobs=1, **options).fit(X, y)


@pytest.mark.parametrize("method", ["pso", "ga"])
def test_a_method_finds_a_known_peak_and_leaves_the_global_state_alone(method):
    before, space = np.random.get_state(), {"a": (1e-3, 1e3), "b": (1e-3, 1e3)}
    runs = [on_bowl(space, method=method, random_state=seed, n_iterations=25, patience=25) for seed in (0, 0, 1, 2)]
    assert all(run.best_score_ > -0.01 and run.on_edge_ == {} for run in runs)
    assert runs[0].cv_results_["params"] == runs[1].cv_results_["params"] != runs[2].cv_results_["params"]
    np.testing.assert_equal(np.random.get_state(), before)


@pytest.mark.parametrize("method", ["pso", "ga", "grid"])
def test_a_best_point_on_the_edge_is_pointed_out_but_not_a_fixed_one(method):
    search = on_bowl({"a": (1e-3, 1), "b": (0.5, 0.5)}, method=method, random_state=0)
    assert search.on_edge_ == {"a": "high"} and set(search.cv_results_["param_b"]) == {0.5}
    assert "The best a is at the high edge" in str(search.tables()[0])


def test_the_grid_is_grid_search_cvs():
    space = {"kernel": ["rbf", "poly", "linear"], "C": [0.1, 1, 10], "gamma": [0.3, 2], "degree": [2, 3]}
    ours = SVMSearch(SVC(), space, "grid", cv=3, prune=False).fit(X, y).cv_results_
    theirs = GridSearchCV(svm.SVC(tol=1e-9), space, cv=3).fit(X, y).cv_results_
    assert len(ours["params"]) == 36
    for params, score in zip(ours["params"], ours["mean_test_score"], strict=True):
        assert score == pytest.approx(theirs["mean_test_score"][theirs["params"].index(params)]), params


def test_a_grid_spreads_ranges_and_refuses_to_be_huge():
    search = on_bowl({"a": (1, 1e4), "b": [0.02]}, method="grid", max_evaluations=5)
    assert sorted(search.cv_results_["param_a"]) == [1, 10, 100, 1000, 10000]
    with pytest.raises(SizeLimitError, match="1,000,000 points"):
        on_bowl({"a": range(1, 1001), "b": range(1, 1001)}, method="grid")


def test_ties_go_to_the_simpler_kernel_and_the_larger_nu():
    space = {"kernel": ["rbf", "linear"], "nu": [0.2, 0.6]}
    assert SVMSearch(NuSVC(), space, "grid").fit(X + 20 * y[:, None], y).best_params_ == {"kernel": "linear", "nu": 0.6}


@pytest.mark.parametrize(
    ("model", "names"), [(NuSVC(), "nu gamma"), (SVR(), "C epsilon gamma"), (NuSVR(kernel="linear"), "C nu")]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning", "ignore::optml.CertificateWarning")
def test_the_family_has_default_spaces_and_the_winners_score_is_cross_val_scores(model, names):
    points, targets = (X, y) if isinstance(model, NuSVC) else make_friedman1(90, 5, noise=0.5, random_state=0)
    search = SVMSearch(model, **QUICK).fit(points, targets)
    assert list(search.space_) == names.split() and search.certificate_.ok
    assert search.best_score_ == pytest.approx(
        cross_val_score(search.best_estimator_, points, targets, cv=3).mean(), abs=1e-12
    )
    assert search.best_score_ > 0.6


def test_default_ranges_follow_the_targets_units_and_the_smaller_class():
    plain, large = (SVMSearch(SVR(), **QUICK).fit(X, y * unit) for unit in (1, 1000))
    assert large.best_params_["epsilon"] == pytest.approx(1000 * plain.best_params_["epsilon"])
    assert large.best_score_ == pytest.approx(plain.best_score_)
    rare = np.arange(90) < 9
    assert SVMSearch(NuSVC(), **QUICK).fit(X + 9 * rare[:, None], rare).space_["nu"][1] < 2 * 9 / 90


def test_one_class_needs_known_outliers_and_a_score():
    points, labels = np.r_[X, np.random.default_rng(0).normal(0, 6, (9, 2))], np.r_[np.ones(90), -np.ones(9)]
    options = QUICK | {"cv": StratifiedKFold(3)}
    assert SVMSearch(OneClassSVM(), scoring="roc_auc", **options).fit(points, labels).best_score_ > 0.9
    for scoring, given in [(None, labels), ("roc_auc", None), ("accuracy", labels > 0)]:
        with pytest.raises(InputError, match="no score of its own"):
            SVMSearch(OneClassSVM(), scoring=scoring, **options).fit(points, given)


def test_on_noise_the_best_score_flatters_and_the_nested_one_does_not():
    rng, space = np.random.default_rng(0), {"C": (0.1, 1e3), "gamma": (0.01, 100)}
    noises = [(rng.normal(size=(60, 2)), np.arange(60) % 2) for _ in range(6)]
    runs = [SVMSearch(SVC(), space, "grid", cv=3, max_evaluations=16, nested=3).fit(*noise) for noise in noises]
    assert np.mean([run.best_score_ for run in runs]) > 0.56 > np.mean([run.nested_scores_ for run in runs])
    assert runs[0].nested_scores_ == pytest.approx(cross_val_score(runs[0].set_params(nested=None), *noises[0], cv=3))
    assert "nested score" in str(runs[0].tables()[0])


def recording(seen):
    def scoring(model, points, labels):
        seen.append((set(model.support_vectors_[:, 0]), set(points[:, 0])))
        return 0.0

    return scoring


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_no_group_is_split_by_inner_or_outer_folds(cv):
    groups, seen = np.arange(90) % 9, []
    SVMSearch(SVC(), {"C": [1e-3]}, cv=cv, nested=3, scoring=recording(seen)).fit(np.c_[groups, X], y, groups=groups)
    assert len(seen) == 3 + 3 * 4 and not any(train & test for train, test in seen)


def test_nested_folds_of_a_time_series_never_train_on_the_future():
    seen = []
    SVMSearch(SVC(), {"C": [1e-3]}, cv=TimeSeriesSplit(2), nested=2, scoring=recording(seen)).fit(np.c_[0:90, X], y)
    assert len(seen) == 2 + 2 * 3 and all(max(train) < min(test) for train, test in seen)


@pytest.mark.parametrize("form", [list, iter, None])
def test_nested_folds_keep_to_listed_folds(form):
    groups, seen = np.arange(90) % 5, []
    cv = form(PredefinedSplit(groups).split()) if form else PredefinedSplit(groups)
    SVMSearch(SVC(), {"C": [1e-3]}, cv=cv, nested=3, scoring=recording(seen), n_jobs=1).fit(np.c_[groups, X], y)
    everything, expected = set(range(5)), [(set(range(5)) - {k}, {k}) for k in range(5)]
    for outer in (2, 3, 4):
        expected += [(everything - {outer, k}, {k}) for k in range(5) if k != outer] + [expected[outer]]
    assert seen == expected


def test_a_searched_step_is_reported_as_text():
    model = Pipeline([("scale", "passthrough"), ("svc", SVC())])
    facts = SVMSearch(model, {"scale": [StandardScaler()], "C": [np.float32(2)]}, **QUICK).fit(X, y).as_dict()
    assert json.loads(json.dumps(facts))["best_params"] == {"scale": "StandardScaler()", "C": 2.0}


def test_the_report_calls_the_score_optimistic_and_is_plain_json():
    search = SVMSearch(SVC(), {"C": np.array([1, 10]), "class_weight": [None, {0: 2}], "gamma": None}, **QUICK).fit(
        X, y
    )
    facts = json.loads(json.dumps(search.as_dict()))
    assert facts["best_score"] == search.best_score_ and facts["n_candidates"] == len(search.cv_results_["params"])
    assert "optimistic" in facts["best_score_is"] and f"{search.best_score_:.4f} ±" in str(search.tables()[0])
    assert "(optimistic)" in str(search.tables()[0])


def test_the_pictures_show_the_candidates_the_winner_and_the_best_so_far():
    search = SVMSearch(SVC(), **QUICK).fit(X, y)
    lines = {line.get_label(): line.get_xydata() for line in plot_search(search).lines}
    assert 10 ** lines["winner"][0] == pytest.approx(list(search.best_params_.values()))
    assert len(lines["scored"]) + len(lines.get("dropped early", [])) == len(search.cv_results_["params"])
    last = plot_search(search, iteration=-1, colour_range=(0.5, 1), colour_bar=False)
    assert [len(line.get_xydata()) for line in last.lines] == [len(search.path_[-1]), 1]
    assert last.images[0].get_clim() == (0.5, 1) and last.figure.axes == [last]
    curve = plot_progress({"swarm": search}).lines[0].get_ydata()
    assert curve[-1] == search.best_score_ and (np.diff(curve[np.isfinite(curve)]) >= 0).all()


@pytest.mark.parametrize("space", [{"C": [1]}, {"C": (1, 9)}, {"kernel": ["rbf", "$x^"], "degree": (2, 3)}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_any_space_can_be_drawn(space, tmp_path):
    search = SVMSearch(SVC(), space, "grid", cv=2).fit(X, y)
    save(plot_search(search), tmp_path / "search.png")
    assert (tmp_path / "search.png").stat().st_size > 5000
    with pytest.raises(InputError, match="one or two of the searched"):
        plot_search(search, names=["cost"])
    with pytest.raises(InputError, match="Call fit first"):
        plot_progress(SVMSearch(SVC()))


@pytest.mark.parametrize("method", ["pso", "ga"])
def test_the_untuned_model_is_among_the_first_candidates(method):
    search = SVMSearch(SVC(), method=method, **QUICK).fit(X / X.std(axis=0), y)
    assert {"C": 1.0, "gamma": 0.5} in search.cv_results_["params"][:5]


def test_a_function_can_be_the_method():
    def diagonal(evaluator, options, rng):
        evaluator.scores(np.linspace(evaluator.space.low, evaluator.space.high, 3))

    search = on_bowl({"a": (3, 300), "b": (0.002, 0.2)}, method=diagonal)
    assert search.best_params_ == {"a": 30, "b": 0.02} and search.as_dict()["method"] == "diagonal"
