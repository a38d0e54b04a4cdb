"""The warm path against whole fits: warm, rough solves keep the scores, and dropping keeps the winner."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.datasets import load_iris, make_classification, make_friedman1, make_moons
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optml
from optml import SVC, SVR, InputError, NuSVR, SVMSearch
from optml.solvers.native.variables import GRADIENT, HI, P
from optml.tuning.cross_validation import FoldScore
from optml.tuning.warm import chains, distances, rough_solvers, selection, starts, unit_problems
from optml.tuning.warm.race import Race

GRID = {"C": [0.01, 1, 100], "gamma": [1e-4, 0.1, 3]}
MOONS, IRIS = make_moons(150, noise=0.3, random_state=1), load_iris(return_X_y=True)
CURVE = make_friedman1(120, 5, noise=0.3, random_state=0)
WIDE = make_classification(90, 300, n_classes=3, n_informative=30, scale=0.05, random_state=0)


@pytest.mark.parametrize(
    ("name", "params", "data", "scoring", "within"),
    [
        ("SVC", {}, MOONS, "accuracy", 1e-12),
        ("SVC", {"class_weight": {0: 3}}, MOONS, "balanced_accuracy", 1e-12),
        ("SVC", {"class_weight": {0: 3}}, MOONS, "f1", 1e-12),
        ("SVC", {"kernel": "poly", "coef0": 1}, MOONS, "accuracy", 1e-12),
        ("SVC", {}, (sparse.csr_matrix(MOONS[0]), np.array(["a", "b"])[MOONS[1]]), "roc_auc", 1e-3),
        ("SVC", {}, IRIS, "accuracy", 1e-12),
        ("SVC", {"cache_size": 0.08}, MOONS, "accuracy", 1e-12),  # room for some kernel rows, but not for all
        ("SVC", {"cache_size": 0.001}, IRIS, "accuracy", 1e-12),
        ("SVR", {"cache_size": 0.001}, CURVE, "r2", 5e-4),
        ("SVC", {}, WIDE, "f1_macro", 1e-12),
        ("SVR", {}, CURVE, "r2", 5e-4),
        ("SVR", {}, CURVE, "neg_mean_absolute_error", 2e-3),
        ("NuSVR", {}, CURVE, "neg_mean_squared_error", 5e-2),
    ],
)
def test_every_candidate_scores_as_in_libsvm_and_the_winner_exactly_as_in_a_whole_fit(
    name, params, data, scoring, within
):
    search = SVMSearch(getattr(optml, name)(**params), GRID, "grid", cv=3, scoring=scoring, prune=False).fit(*data)
    peers = [getattr(svm, name)(tol=1e-9, **params, **own) for own in search.cv_results_["params"]]
    expected = [cross_val_score(peer, *data, cv=3, scoring=scoring).mean() for peer in peers]
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected, abs=within)
    whole = cross_val_score(search.best_estimator_, *data, cv=3, scoring=scoring).mean()
    assert search.best_score_ == pytest.approx(whole, abs=1e-14)
    assert search.cv_results_["certified"][search.best_index_]


def test_a_nearly_perfect_regression_is_solved_finely_enough_to_rank():
    X = np.random.default_rng(0).uniform(-3, 3, (120, 1))
    space, y = {"C": [100.0], "gamma": [0.3, 1.0], "epsilon": [1e-5, 1e-4]}, np.sin(X[:, 0])
    options = {"cv": 3, "scoring": "neg_mean_absolute_error"}
    results = SVMSearch(SVR(), space, "grid", prune=False, **options).fit(X, y).cv_results_
    expected = [cross_val_score(SVR(**params), X, y, **options).mean() for params in results["params"]]
    assert results["mean_test_score"] == pytest.approx(expected, rel=0.1)


def test_dropped_candidates_are_marked_rank_last_and_were_no_winners():
    """At C = 0.01 every multiplier is at its bound, so b is an interval: a warm start must not pin it to one end."""
    data, space = make_moons(900, noise=0.25, random_state=0), {"C": (0.01, 100), "gamma": (0.001, 100)}
    raced, whole = (SVMSearch(SVC(), space, "grid", max_evaluations=36, prune=p).fit(*data) for p in (True, None))
    results, dropped = raced.cv_results_, raced.cv_results_["dropped"]
    assert raced.best_params_ == whole.best_params_ and not whole.cv_results_["dropped"].any()
    assert dropped.sum() > 12 and (np.isnan(results["split4_test_score"]) == dropped).all()
    assert results["rank_test_score"][dropped].min() > results["rank_test_score"][~dropped].max()
    assert np.nanmax(results["mean_test_score"]) == pytest.approx(raced.best_score_, abs=1e-12)
    assert np.isnan(results["mean_test_score"][dropped]).all() and np.isnan(results["std_test_score"][dropped]).all()
    for name in ("mean_test_score", *(f"split{fold}_test_score" for fold in range(5))):
        is_shown = ~np.isnan(results[name])
        assert results[name][is_shown] == pytest.approx(whole.cv_results_[name][is_shown], abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_sorted_rows_do_not_mislead_the_race(seed):
    X, y = make_friedman1(500, 5, noise=1.0, random_state=seed)
    order = np.argsort(y if seed % 2 else X[:, 0])
    searches = [
        SVMSearch(SVR(), {"C": (0.1, 1e3), "gamma": (0.01, 10)}, "grid", cv=KFold(5), max_evaluations=16, prune=p)
        for p in (1, 0)
    ]
    raced, whole = (search.fit(X[order], y[order]) for search in searches)
    assert raced.best_params_ == whole.best_params_


def test_the_race_seldom_drops_the_best_of_close_rivals():
    rng, missed, n_dropped = np.random.default_rng(0), 0, 0
    for _ in range(100):
        right = rng.random((20, 5, 200)) < np.linspace(0.6, 0.9, 20)[:, None, None]
        runs = [[FoldScore(fold.mean(), shares=fold / 200) for fold in own] for own in right]
        race = Race(5)
        for at in race.pilots([run[0] for run in runs]):
            race.finish(runs[at])
        dropped = [at for at, run in enumerate(runs) if any(race.is_hopeless(run[:k]) for k in range(1, 5))]
        missed, n_dropped = missed + (right.sum(axis=(1, 2)).argmax() in dropped), n_dropped + len(dropped)
    assert missed <= 1 and n_dropped > 1000


def test_warm_starts_are_used_and_their_memory_is_bounded(monkeypatch):
    cold, first_point = [], unit_problems.UnitProblems.first_point

    def noting(self, start, cost):
        cold.append(start is None)
        return first_point(self, start, cost)

    monkeypatch.setattr(unit_problems.UnitProblems, "first_point", noting)
    search = SVMSearch(SVC(), cv=KFold(3), n_iterations=4, random_state=0, prune=False)
    expected, usually = search.fit(*MOONS).best_score_, np.mean(cold)
    cold.clear()
    monkeypatch.setattr(starts, "KEPT_VALUES", 0)
    assert search.fit(*MOONS).best_score_ == expected
    assert usually < 0.4 and all(cold)


def test_one_kernel_serves_every_C_and_fold(monkeypatch):
    made, keep = [], chains.KeptRows
    monkeypatch.setattr(chains, "KeptRows", lambda *parts: made.append(1) or keep(*parts))
    monkeypatch.setattr(rough_solvers.EngineSolver, "solve", None)
    results = SVMSearch(SVC(), {"C": [0.1, 1, 10], "gamma": np.logspace(-2, 1, 8)}, "grid").fit(*MOONS).cv_results_
    assert len(made) == 8 and results["certified"].sum() < 5  # only the leaders got whole fits


def test_wide_rows_share_their_distances_unless_those_do_not_fit(monkeypatch):
    made, measure = [], distances.euclidean_distances
    monkeypatch.setattr(distances, "euclidean_distances", lambda *a, **k: made.append(1) or measure(*a, **k))
    weights, (X, y) = np.arange(90) % 3, WIDE
    search = SVMSearch(SVC(), GRID, "grid", cv=3, n_jobs=1)
    shared = search.fit(X + 1e6, y, weights).cv_results_["mean_test_score"]
    monkeypatch.setattr(distances, "KEPT_DISTANCES", 0)
    assert search.fit(X + 1e6, y, weights).cv_results_["mean_test_score"] == pytest.approx(shared)
    assert len(made) == 1


def awkward(seed):
    """A model and its rows, with repeated and conflicting rows, weights of 0, odd units, and perhaps a scaler."""
    rng = np.random.default_rng(seed)
    X, y = make_classification(120, 5, n_informative=3, n_classes=2 + seed % 2, flip_y=0.15, random_state=seed)
    X = np.round(X) if seed % 3 == 0 else X
    weights = rng.choice([0.0, 1, 1, 2.5], len(y)) if seed % 4 < 2 else None
    unit = 10.0 ** rng.integers(-6, 7)
    model = [SVC(), SVC(loss="squared_hinge"), SVC(class_weight="balanced"), SVC(intercept=False), SVR(), NuSVR()][
        seed % 6
    ]
    space = {"C": [0.03, 1, 30, 3e3], "gamma": ["scale", 0.004, 2]}
    if not is_classifier(model):
        y, space["C"] = unit * (y + X[:, 0]), [unit * C for C in space["C"]]
        space |= {"epsilon": [0.01 * unit, 0.5 * unit]} if isinstance(model, SVR) else {"nu": [0.2, 0.7]}
    return make_pipeline(StandardScaler() if seed % 5 < 2 else "passthrough", model), space, X, y, weights


@pytest.mark.parametrize("seed", range(12))
def test_every_cell_of_a_grid_is_what_whole_fits_give(seed):
    model, space, X, y, weights = awkward(seed)
    warm, whole = (
        SVMSearch(model, space, "grid", cv=2, return_train_score=in_full).fit(X, y, weights).cv_results_
        for in_full in (False, True)
    )
    assert whole["certified"].all() and not warm["certified"].all()
    within = {"abs": 1e-12} if is_classifier(model) else {"abs": 1e-3, "rel": 2e-3}
    assert warm["mean_test_score"] == pytest.approx(whole["mean_test_score"], **within)


def test_a_scorer_that_needs_probabilities_says_so():
    with pytest.raises(InputError, match="does not suit this estimator"):
        SVMSearch(SVC(), {"C": [1]}, scoring="neg_log_loss").fit(*MOONS)
    assert SVMSearch(SVC(probability=True), {"C": [1]}, cv=2, scoring="neg_log_loss").fit(*MOONS).best_score_ > -0.5


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_where_rounding_decides_the_score_is_still_that_of_a_fit_from_scratch(scoring):
    X, y = np.random.default_rng(0).normal(size=(120, 20)), np.arange(120) % 2
    results = SVMSearch(SVC(), {"C": [0.1, 2, 50], "gamma": [1, 8]}, "grid", scoring=scoring).fit(X, y).cv_results_
    expected = [cross_val_score(SVC(**params), X, y, scoring=scoring).mean() for params in results["params"]]
    assert results["mean_test_score"] == pytest.approx(expected, abs=1e-12)


def test_a_working_set_has_the_worst_violator_however_small_the_violation():
    count, worst = 3000, 2900
    table = np.zeros((P + 1, count))
    table[HI], table[GRADIENT, worst] = 1.0, 1e-9
    room = np.empty(count), np.zeros(count, np.int8), np.empty(count + 1, np.int64)
    size, has_all = selection.choose(table, 0, count, np.array([5e-10]), 0, 1e-9, 0.02, room)
    assert worst in room[2][:size] and size < 200 and has_all


@pytest.mark.filterwarnings("ignore::optml.ConstantModelWarning")
@pytest.mark.parametrize("cache_size", [500, 0.001])
def test_a_tube_that_holds_every_target_is_centred_whatever_the_start(cache_size):
    X, y = MOONS[0], MOONS[1] + 0.1 * MOONS[0][:, 0]
    space = {"epsilon": [0.1, 9], "C": [1, 5, 1e5]}
    results = SVMSearch(SVR(cache_size=cache_size), space, "grid", cv=3).fit(X, y).cv_results_
    expected = [cross_val_score(SVR(**params), X, y, cv=3).mean() for params in results["params"]]
    assert results["mean_test_score"] == pytest.approx(expected, abs=1e-3, rel=2e-3)
