"""SVMSearch in GridSearchCV's place: its metadata, its columns and its attributes."""

import numpy as np
import pytest
import sklearn
from sklearn.datasets import make_moons
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optml import SVC, SVR, SVMSearch

X, y = make_moons(90, noise=0.3, random_state=0)
WEIGHTS, OTHERS = np.random.default_rng(0).uniform(0, 3, (2, 90)) ** 2
GROUPS = np.arange(90) % 6


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def assert_as_grid_search_cv(model, space, metadata, within=1e-12, **options):
    ours = SVMSearch(model, space, "grid", **options).fit(X, y, **metadata)
    theirs = GridSearchCV(model, space, **options).fit(X, y, **metadata)
    assert set(theirs.cv_results_) <= set(ours.cv_results_)
    order = [theirs.cv_results_["params"].index(params) for params in ours.cv_results_["params"]]
    for name, column in theirs.cv_results_.items():
        if name.endswith("_score") and not name.startswith("rank"):
            assert ours.cv_results_[name] == pytest.approx(column[order], abs=within), name
    return ours, theirs


def weighted(model, fit=True, score=True):
    return model.set_fit_request(sample_weight=fit).set_score_request(sample_weight=score)


def scaler(takes_weights):
    return StandardScaler().set_fit_request(sample_weight=takes_weights)


@pytest.mark.parametrize(("fit", "score"), [(True, True), (True, False), (False, True), ("mine", "other")])
@pytest.mark.parametrize("scaler_takes_weights", [False, True])
def test_weights_go_where_they_are_requested(routing, fit, score, scaler_takes_weights):
    model = make_pipeline(scaler(scaler_takes_weights and (fit or True)), weighted(SVC(), fit, score))
    metadata = {"mine": WEIGHTS, "other": OTHERS} if fit == "mine" else {"sample_weight": WEIGHTS}
    # A Pipeline's own score fails in GridSearchCV unless it is given `sample_weight`.
    scoring = None if score is True else get_scorer("accuracy").set_score_request(sample_weight=score)
    ours, theirs = assert_as_grid_search_cv(model, {"svc__C": [0.3, 30]}, metadata, cv=3, scoring=scoring)
    by_default = SVMSearch(model, {"svc__C": [0.3, 30]}, "grid", cv=3).fit(X, y, **metadata)
    assert by_default.cv_results_["mean_test_score"] == pytest.approx(ours.cv_results_["mean_test_score"])
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X))
    for_score = {"other": OTHERS} if fit == "mine" else {"sample_weight": OTHERS} if score else {}
    assert ours.score(X, y, **for_score) == pytest.approx(theirs.score(X, y, **for_score))


def test_a_regression_a_scorer_a_splitter_and_a_wrapper_get_their_metadata(routing):
    metadata = {"sample_weight": WEIGHTS, "groups": GROUPS}
    assert_as_grid_search_cv(weighted(SVR()), {"C": [1, 3]}, metadata, within=1e-3, cv=GroupKFold(3))
    scoring = make_scorer(f1_score).set_score_request(sample_weight=True)
    wrapper = OneVsRestClassifier(weighted(SVC()))
    assert_as_grid_search_cv(
        wrapper, {"estimator__C": [1, 3]}, metadata, cv=GroupKFold(3), scoring=scoring, n_jobs=None
    )


def test_a_search_inside_a_router_passes_metadata_on(routing):
    metadata, options = {"sample_weight": WEIGHTS, "groups": GROUPS}, {"cv": GroupKFold(2)}
    ours = SVMSearch(weighted(SVC()), {"C": [0.01, 3]}, "grid", **options)
    theirs = GridSearchCV(weighted(SVC()), {"C": [0.01, 3]}, **options)
    scores = [cross_validate(own, X, y, params=metadata, cv=GroupKFold(3))["test_score"] for own in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1])
    assert ours.set_params(nested=GroupKFold(3)).fit(X, y, **metadata).nested_scores_ == pytest.approx(scores[1])


def test_metadata_that_nobody_asked_for_is_refused(routing):
    with pytest.raises(UnsetMetadataPassedError):
        SVMSearch(SVC(), {"C": [1]}).fit(X, y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("step", ["svc", "standardscaler"])
def test_without_routing_a_step_gets_its_own_weights(step):
    model = make_pipeline(StandardScaler(), SVC())
    assert_as_grid_search_cv(model, {"svc__C": [0.3, 30]}, {f"{step}__sample_weight": WEIGHTS}, cv=3)


@pytest.mark.parametrize("train_scores", [False, True])
def test_it_has_grid_search_cvs_columns_and_attributes(train_scores):
    model = make_pipeline(StandardScaler(), SVC())
    ours, theirs = assert_as_grid_search_cv(
        model, {"svc__C": [1, 9]}, {}, scoring="f1", return_train_score=train_scores
    )
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    assert ours.scorer_(ours, X, y) == ours.score(X, y) == theirs.score(X, y)
    assert ours.refit_time_ > 0 and all((ours.cv_results_[f"mean_{part}_time"] > 0).all() for part in ("fit", "score"))
    assert ours.cv_results_["param_svc__C"].data.tolist() == [1, 9]
