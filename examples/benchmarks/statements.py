"""What a statement costs: the ordinary SVM as text against `SVC`, and kernel quantile regression against cvxpy.

python examples/benchmarks/statements.py [--no-cvxpy]
"""

import multiprocessing
import sys
import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

import optml

ORDINARY = """
minimise    1/2 ||w||^2 + C sum_i xi_i
over        w, b, xi_i
subject to  y_i (w.x_i + b) >= 1 - xi_i,  xi_i >= 0
"""
REPEATS, TIMES = 5, 50
TAU, GAMMA = 0.9, 0.5


def seconds_of(model, X, y):
    started = time.perf_counter()
    model.fit(X, y)
    assert model.certificate_.ok
    return time.perf_counter() - started


def ordinary_svm():
    X, y = make_classification(20_000, 20, n_informative=10, random_state=0)
    X /= X.std(axis=0)
    for kernel in ("linear", "rbf"):
        models = optml.SVC(kernel=kernel), optml.Classifier(ORDINARY, kernel=kernel)
        rounds = [[seconds_of(model, X, y) for model in models] for _ in range(REPEATS)]
        classic, stated = np.min(rounds, axis=0)
        print(f"{kernel:>6}, 20,000 rows: SVC {classic:.3f} s, statement {stated:.3f} s, ratio {stated / classic:.2f}")


def quantile_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 5))
    return X, np.sin(X[:, 0]) + X[:, 1] / 2 + rng.normal(0, 0.3, len(X))


def through_cvxpy(ready):
    """The textbook's dual, with cvxpy's own choice of solver."""
    import cvxpy as cp

    X, t = quantile_data()
    ready.set()
    beta = cp.Variable(len(t))
    gain = t @ beta - cp.quad_form(beta, cp.psd_wrap(rbf_kernel(X, gamma=GAMMA))) / 2
    cp.Problem(cp.Maximize(gain), [beta >= TAU - 1, beta <= TAU, cp.sum(beta) == 0]).solve()


def quantile_regression(against_cvxpy):
    model = optml.Regressor("quantile", {"tau": TAU}, kernel="rbf", gamma=GAMMA)
    ours = min(seconds_of(model, *quantile_data()) for _ in range(REPEATS))
    print(f"quantile regression, 5,000 rows: {ours:.3f} s")
    if not against_cvxpy:
        return
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    child = context.Process(target=through_cvxpy, args=(ready,))
    child.start()
    ready.wait(60)
    started = time.perf_counter()
    child.join(TIMES * ours)
    theirs = time.perf_counter() - started
    outcome = {None: "stopped, unfinished, after", 0: "finished in"}.get(child.exitcode, "failed after")
    child.kill()
    print(f"through cvxpy: {outcome} {theirs:.1f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    ordinary_svm()
    quantile_regression("--no-cvxpy" not in sys.argv)
