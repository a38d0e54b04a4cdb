"""Budgets, checkpoints and clusters: one seed gives one result, however the work is stopped or spread."""

import os
import pickle
import signal
import subprocess
import sys

import joblib
import numpy as np
import pytest
from searches import assert_same
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from optml import SVC, SVR, InputError, SVMSearch
from optml.tuning.criteria import kfold
from optml.tuning.workers import cluster

X, y = make_moons(500, noise=0.3, random_state=0)


def search(**options):
    defaults = {"cv": 3, "n_particles": 6, "n_iterations": 5, "random_state": 0}
    return SVMSearch(**{"estimator": make_pipeline(StandardScaler(), SVC())} | defaults | options)


@pytest.fixture
def judged(monkeypatch):
    """The candidates that reach the criterion."""
    seen, evaluate = [], kfold.KFoldScore.evaluate
    monkeypatch.setattr(kfold.KFoldScore, "evaluate", lambda self, batch: seen.extend(batch) or evaluate(self, batch))
    return seen


@pytest.mark.parametrize("method", ["pso", "ga", "grid", "gradient"])
def test_a_budget_in_evaluations_is_kept(method):
    fitted = search(method=method, max_evaluations=9).fit(X, y)
    assert len(fitted.cv_results_["params"]) == 9 and fitted.certificate_.ok
    assert fitted.stopped_by_ == (None if method == "grid" else "max_evaluations")  # the grid is made to fit


def test_a_budget_in_seconds_still_gives_a_winner():
    fitted = search(max_seconds=1e-9, n_jobs=1).fit(X, y)
    assert len(fitted.cv_results_["params"]) == 1 and fitted.certificate_.ok
    assert "max_seconds=1e-09" in str(fitted.tables()[0])


@pytest.mark.parametrize("method", ["pso", "ga"])
def test_a_search_that_gains_nothing_stops(method):
    flat = search(method=method, scoring=lambda *_: 1.0, n_iterations=50, patience=2).fit(X[:30], y[:30])
    assert len(flat.history_) == 3


@pytest.mark.parametrize(("method", "regression"), [("pso", False), ("pso", True), ("ga", True), ("gradient", False)])
def test_a_resumed_search_ends_as_an_unbroken_one(method, regression, tmp_path, judged):
    options = {"method": method} | (
        {"estimator": SVR(), "space": {"C": (1, 100), "gamma": (0.1, 9)}} if regression else {}
    )
    whole = search(**options).fit(X, y)
    search(**options, checkpoint=tmp_path / "state", max_evaluations=20).fit(X, y)
    judged.clear()
    assert_same(search(**options, checkpoint=tmp_path / "state").fit(X, y), whole)
    assert len(judged) < len(whole.cv_results_["params"]) - 10
    assert [file.name for file in tmp_path.iterdir()] == ["state"]


def test_a_search_that_is_killed_while_saving_resumes_in_another_process(tmp_path, judged):
    script = """
import os, signal, numpy as np
from sklearn.datasets import make_moons
from optml import SVC, SVMSearch
from optml.tuning import checkpoint
saves, write = [], checkpoint.write_archive
def dying(file, *contents):
    saves.append(write(file, *contents))
    if len(saves) == 4:
        file.truncate(100)
        os.kill(os.getpid(), signal.SIGKILL)
checkpoint.write_archive = dying
search = SVMSearch(SVC(), cv=3, n_particles=6, n_iterations=5, random_state=0, checkpoint="state")
search.fit(*make_moons(500, noise=0.3, random_state=0))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    resumed = search(estimator=SVC(), checkpoint=tmp_path / "state").fit(X, y)
    assert len(judged) == np.count_nonzero(resumed.cv_results_["iteration"] >= 2) > 0
    assert_same(resumed, search(estimator=SVC()).fit(X, y))


def test_a_search_without_a_seed_resumes_with_its_own_and_keeps_its_failures(tmp_path, judged):
    unseeded = search(space={"C": [-1, 1, 10], "gamma": None}, random_state=None, checkpoint=tmp_path / "state")
    with pytest.warns(FitFailedWarning, match="C must be a positive"):
        first = clone(unseeded).fit(X, y)
    judged.clear()
    with pytest.warns(FitFailedWarning, match="C must be a positive"):
        assert_same(unseeded.fit(X, y), first)
    assert judged == []


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"random_state": 1}, "seed"),
        ({"method": "ga"}, "settings"),
        ({"cv": KFold(3, shuffle=True)}, "folds"),
        ({"space": {"C": [1, 3]}}, "space"),
        ({"scoring": lambda model, X, y: -model.score(X, y)}, "scoring"),
        ({"estimator": make_pipeline(FunctionTransformer(lambda X: 3 * X), SVC())}, "estimator"),
        ({}, "data"),
    ],
)
def test_the_checkpoint_of_another_search_is_refused_and_kept(change, name, tmp_path):
    options = {
        "estimator": make_pipeline(FunctionTransformer(lambda X: 2 * X), SVC()),
        "space": {"C": [1, 2]},
        "scoring": lambda model, X, y: model.score(X, y),
        "checkpoint": tmp_path / "state",
    }
    search(**options).fit(X, y)
    before = (tmp_path / "state").read_bytes()
    with pytest.raises(InputError, match=f"another search: it differs in {name}"):
        search(**options | change).fit(X if change else X + 1e-9, y)
    assert (tmp_path / "state").read_bytes() == before


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_other_files_are_neither_unpickled_nor_overwritten(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    (tmp_path / "pickle").write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    np.savez(tmp_path / "objects.npz", record=np.array([Marker(tmp_path / "ran")]))
    for name in ("notes", "pickle", "objects.npz", "."):
        with pytest.raises(InputError, match="not the checkpoint of a search"):
            search(checkpoint=tmp_path / name).fit(X, y)
    assert (tmp_path / "notes").read_text() == "my notes" and not (tmp_path / "ran").exists()


def test_a_path_that_cannot_be_written_is_refused_before_any_work(tmp_path, judged):
    with pytest.raises(InputError, match="Cannot write the checkpoint"):
        search(checkpoint=tmp_path / "missing" / "state").fit(X, y)
    assert judged == []


def test_a_cluster_of_processes_gives_the_same_result_and_gets_the_data_once(monkeypatch):
    distributed = pytest.importorskip("distributed")
    local, sent, pickled = search().fit(X, y), [], kfold.CrossValidation.__getstate__
    monkeypatch.setattr(kfold.CrossValidation, "__getstate__", lambda self: sent.append(1) or pickled(self), False)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as workers, cluster(workers.scheduler_address):
        assert_same(search().fit(X, y), local)
        done = distributed.get_client().run(lambda dask_worker: (os.getpid(), dask_worker.state.executed_count))
    assert len(sent) == 1
    assert all(pid != os.getpid() and count > 0 for pid, count in done.values()) and len(done) == 2


def test_any_number_of_threads_and_any_backend_give_the_same_result():
    options = {"estimator": SVR(), "n_iterations": 3}
    alone = search(**options, n_jobs=1).fit(X, y)
    assert alone.cv_results_["dropped"].any()
    assert_same(search(**options, n_jobs=2).fit(X, y), alone)
    with joblib.parallel_config(backend="sequential"):
        assert_same(search(**options, n_jobs=2).fit(X, y), alone)
