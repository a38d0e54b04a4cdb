"""How a fit behaves in its process: threads, Ctrl-C, and the cache of compiled code."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info, threadpool_limits

import optml
from optml.core import threads
from optml.kernels import tiles
from optml.solvers.native.run import Run

X, Y = make_classification(4000, 10, n_informative=5, random_state=0)


def blas_limits():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


@pytest.fixture
def workers(monkeypatch):
    """The threads that computed kernel products."""
    seen, product = set(), tiles._product

    def recorded(*arguments):
        seen.add(threading.get_ident())
        product(*arguments)

    monkeypatch.setattr(tiles, "_product", recorded)
    return seen


def test_one_job_means_one_thread(workers):
    optml.SVC(n_jobs=1).fit(X, Y).predict(X)
    assert workers == {threading.get_ident()}


def test_a_blas_limit_is_respected_and_restored(workers):
    before = blas_limits()
    with threadpool_limits(1):
        optml.SVC().fit(X, Y)
        assert workers == {threading.get_ident()} and set(blas_limits()) <= {1}
    optml.SVC().fit(X, Y)
    assert blas_limits() == before


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_number_of_threads_does_not_change_a_single_bit(kernel):
    one, two = (optml.SVC(kernel=kernel, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert np.array_equal(one.dual_coef_, two.dual_coef_) and np.array_equal(one.intercept_, two.intercept_)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_an_interrupt_stops_every_thread_and_restores_the_limits(n_classes, monkeypatch):
    rounds, before = [], blas_limits()

    def interrupt(self, violation):
        rounds.append(violation)
        if len(rounds) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Run, "report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        optml.SVC().fit(X, np.arange(len(X)) % n_classes)
    assert len(rounds) <= 3 + threads.thread_count(None) and blas_limits() == before


def test_an_interrupt_that_numba_wrapped_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), threads.using(1):
        raise SystemError from KeyboardInterrupt()
    with pytest.raises(SystemError), threads.using(1):
        raise SystemError


def test_errors_cross_threads():
    with threads.using(2), pytest.raises(ZeroDivisionError):
        threads.each(lambda item: 1 / item, [3, 2, 1, 0])
    with pytest.raises(ZeroDivisionError):
        threads.interruptible(lambda: 1 / 0)


def run_python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_no_heavy_library():
    assert run_python("import optml, sys; print({'cvxpy', 'sklearn', 'numba', 'sympy'} & set(sys.modules))") == [
        "set()"
    ]


CHECK = """
import optml
from optml.core import simd
from optml.kernels import tiles
print(optml.mercer_check([[0], [1], [3]], gamma=1).ok, simd.WIDTH, sum(tiles._block.stats.cache_hits.values()))
"""


def test_compiled_code_is_cached_and_runs_on_a_plain_processor(tmp_path):
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    assert run_python(CHECK, **environment) == ["True", "16", "0"]
    assert run_python(CHECK, **environment) == ["True", "16", "1"]


def test_it_works_with_nowhere_to_write_the_cache():
    nowhere = "from numba.core import caching; caching.CacheImpl._locator_classes = []"
    assert run_python(nowhere + CHECK)[::2] == ["True", "0"]
