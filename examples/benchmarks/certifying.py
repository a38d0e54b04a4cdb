"""Times `optml.certify` against a Clarabel solve of the same problem, from 10 to 100,000 variables.

Each time is the least of a few runs on a newly built problem. Both include reading the cvxpy problem.
"""

import sys
import time

import cvxpy as cp
import numpy as np
from scipy import sparse

import optml


def banded(rng, n_rows, n):
    rows = np.repeat(np.arange(n_rows), 4)
    columns = (rows * n // n_rows + rng.integers(0, 12, len(rows))) % n
    return sparse.csr_array((rng.normal(size=len(rows)), (rows, columns)), (n_rows, n)) + 3 * sparse.eye_array(
        n_rows, n
    )


def lp(rng, n):
    x, A = cp.Variable(n), banded(rng, n // 2, n)
    return cp.Problem(cp.Minimize(rng.uniform(1, 2, n) @ x), [A @ x == A @ rng.uniform(1, 2, n), x >= 0])


def qp(rng, n):
    x, A = cp.Variable(n), banded(rng, n, n)
    return cp.Problem(cp.Minimize(cp.sum_squares(A @ x - rng.normal(size=n))), [x >= 0, cp.sum(x) <= n / 20])


def lasso(rng, n):
    x, A = cp.Variable(n), banded(rng, n, n)
    return cp.Problem(cp.Minimize(cp.sum_squares(A @ x - rng.normal(size=n)) + cp.norm1(x)))


def svm(rng, n):
    X = rng.normal(size=(n, min(10, n // 3)))
    return optml.SVMProblem(X, X[:, 0] + rng.normal(size=n) * (np.arange(n) % 2) > np.median(X[:, 0])).primal().problem


def cones(rng, n):
    x, A = cp.Variable(n), banded(rng, n // 2, n)
    lengths = cp.norm(cp.reshape(x, (2, -1), order="F"), axis=0)
    return cp.Problem(cp.Minimize(cp.sum(lengths)), [A @ x == rng.normal(size=n // 2)])


def seconds(action):
    start = time.perf_counter()
    return action(), time.perf_counter() - start


if __name__ == "__main__":
    for write in (lp, qp, lasso, svm, cones):
        for n in [int(word) for word in sys.argv[1:]] or [10, 100, 1_000, 10_000, 100_000]:
            runs = []
            for _ in range(7 if n <= 1_000 else 1):
                problem = write(np.random.default_rng(n), n)
                _, solving = seconds(lambda problem=problem: problem.solve(solver="CLARABEL"))
                certificate, certifying = seconds(lambda problem=problem: optml.certify(problem))
                runs.append((solving, certifying))
            solving, certifying = np.min(runs, axis=0)
            verdict = (
                "proved"
                if certificate.proved
                else f"NOT proved: error {certificate.error:.0e}, gap {certificate.gap:.0e}"
            )
            print(
                f"{write.__name__:6} {n:7,}  Clarabel {solving:8.4f} s, certify {certifying / solving:4.1f}× {verdict}",
                flush=True,
            )
