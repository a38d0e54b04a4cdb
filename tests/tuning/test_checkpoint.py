"""A checkpoint resumes only the search that wrote it, judged by what its code does, and old files still open."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from searches import assert_same
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics import fbeta_score, make_scorer, precision_score, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optml import SVC, InputError, SVMSearch
from optml.cli import main
from optml.tuning.criteria.kfold import KFoldScore

# The rows of the files in first_checkpoints/, which every machine computes to the same bits.
_K = np.arange(510)
X = np.c_[_K * 37 % 101, _K * 53 % 103] / 32
y = (((X - 1.5) ** 2).sum(axis=1) + _K * 29 % 17 / 16 > 2).astype(np.int64)
FEW = X[:90], y[:90]
GRID = {"C": [0.01, 1, 100], "gamma": [0.01, 1]}
SWARM = {"cv": 2, "n_particles": 3, "n_iterations": 3, "random_state": 0}
SETTINGS = {}  # what the functions below read, as a notebook's functions read its variables


def kernel(A, B):
    return rbf_kernel(A, B, gamma=SETTINGS["gamma"])


def scoring(model, X, y):
    return fbeta_score(y, model.predict(X), beta=SETTINGS["beta"])


@pytest.fixture
def judged(monkeypatch):
    """The candidates that reach the criterion."""
    seen, evaluate = [], KFoldScore.evaluate
    monkeypatch.setattr(KFoldScore, "evaluate", lambda self, batch: seen.extend(batch) or evaluate(self, batch))
    return seen


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"estimator": SVC(kernel=kernel), "space": {"C": [1, 10]}}, "gamma"),
        ({"estimator": SVC(), "space": {"kernel": ["rbf", "linear", kernel]}}, "gamma"),
        ({"estimator": SVC(), "space": GRID, "scoring": scoring}, "beta"),
    ],
)
def test_the_same_function_with_another_behaviour_is_refused(options, name, tmp_path, judged):
    SETTINGS.update(gamma=1.0, beta=1.0)
    search = SVMSearch(method="grid", cv=2, checkpoint=tmp_path / "state", **options)
    first, before = search.fit(*FEW).cv_results_["mean_test_score"], (tmp_path / "state").read_bytes()
    judged.clear()
    assert (search.fit(*FEW).cv_results_["mean_test_score"] == first).all() and not judged
    SETTINGS[name] = 1.01
    with pytest.raises(InputError, match=r"another search: it differs in .*estimator"):
        search.fit(*FEW)
    assert (tmp_path / "state").read_bytes() == before


@pytest.mark.parametrize("criterion", ["kfold", "loo", "span"])
def test_another_metric_in_the_same_wrapper_is_refused(criterion, tmp_path):
    search = SVMSearch(SVC(), GRID, "grid", criterion, 2, make_scorer(recall_score), checkpoint=tmp_path / "state")
    search.fit(*FEW).set_params(scoring=make_scorer(recall_score)).fit(*FEW)
    with pytest.raises(InputError, match="differs in scoring"):
        search.set_params(scoring=make_scorer(precision_score)).fit(*FEW)


def test_a_step_that_draws_random_numbers_still_resumes(tmp_path, judged):
    search = SVMSearch(make_pipeline(RBFSampler(), SVC()), GRID, "grid", cv=2, checkpoint=tmp_path / "state")
    search.fit(*FEW).fit(*FEW)
    assert len(judged) == 6


def test_failures_alone_are_tried_again(tmp_path):
    search = SVMSearch(SVC(kernel=kernel), {"C": [1]}, cv=2, checkpoint=tmp_path / "state")
    SETTINGS["gamma"] = -1.0
    with pytest.raises(InputError, match="No candidate"):
        search.fit(*FEW)
    SETTINGS["gamma"] = 1.0
    assert search.fit(*FEW).best_score_ > 0.8


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    search = SVMSearch(SVC(), {"C": [1]}, cv=2, checkpoint=tmp_path / "state").fit(*FEW)
    for whole in (tmp_path / "state").read_bytes(), (FIRST / "swarm.state").read_bytes():
        (tmp_path / "state").write_bytes(whole[:-200])
        with pytest.raises(InputError, match="or it is damaged"):
            search.fit(*FEW)


FIRST = Path(__file__).with_name("first_checkpoints")


@pytest.fixture
def first(tmp_path):
    return lambda name: shutil.copy(FIRST / f"{name}.state", tmp_path)


def test_a_first_format_swarm_is_not_run_again(first, judged):
    resumed = SVMSearch(SVC(), checkpoint=first("swarm"), **SWARM).fit(*FEW)
    assert not judged and resumed.best_params_ == {"C": 2.9, "gamma": 2.4}
    assert_same(resumed, SVMSearch(SVC(), **SWARM).fit(*FEW))


def test_a_first_format_search_that_was_interrupted_goes_on(first, judged):
    path = first("interrupted")
    resumed = SVMSearch(SVC(), checkpoint=path, **SWARM).fit(*FEW)
    assert len(judged) == 6
    assert_same(resumed, SVMSearch(SVC(), checkpoint=path, **SWARM).fit(*FEW))
    assert len(judged) == 6
    assert_same(resumed, SVMSearch(SVC(), **SWARM).fit(*FEW))


@pytest.mark.parametrize(("prune", "n_new"), [(None, 2), (True, 0)])
def test_a_first_format_grid_has_its_estimates_measured(prune, n_new, first, judged):
    results = SVMSearch(SVC(), GRID, "grid", cv=2, prune=prune, checkpoint=first("grid")).fit(X, y).cv_results_
    assert len(judged) == n_new and results["dropped"].sum() == 2 - n_new
    expected = [cross_val_score(SVC(**params), X, y, cv=2).mean() for params in results["params"]]
    expected = np.where(results["dropped"], np.nan, expected)
    assert results["mean_test_score"] == pytest.approx(expected, abs=0.002, nan_ok=True)


def test_a_first_format_pipeline_resumes_under_its_own_scorer_only(first, judged):
    model, path = make_pipeline(StandardScaler(), SVC()), first("pipeline")
    search = SVMSearch(model, GRID, "grid", cv=2, scoring=make_scorer(recall_score), checkpoint=path)
    assert search.fit(*FEW).best_score_ == 1 and not judged
    with pytest.raises(InputError, match="differs in scoring"):
        search.set_params(scoring=make_scorer(precision_score)).fit(*FEW)


def test_a_first_format_file_of_the_command_line_resumes(first, judged):

    options = ["--cv", "2", "--particles", "3", "--iterations", "2", "--checkpoint", first("command")]
    assert main(["tune", "iris", *options]) == 0 and not judged


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"random_state": 1}, "seed"),
        ({"cv": 3}, "folds"),
        ({"scoring": "f1"}, "scoring"),
        ({"method": "ga"}, "settings"),
    ],
)
def test_a_first_format_file_of_another_search_is_refused(change, name, first):
    with pytest.raises(InputError, match=f"differs in {name}"):
        SVMSearch(SVC(), checkpoint=first("swarm"), **SWARM | change).fit(*FEW)


def test_a_first_format_file_of_another_estimator_is_refused(first):
    with pytest.raises(InputError, match="differs in scoring or estimator"):
        SVMSearch(SVC(kernel="poly", degree=1), GRID, "grid", cv=2, checkpoint=first("grid")).fit(X, y)
