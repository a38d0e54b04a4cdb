"""A hand-sized problem compiles nothing, and the loops give the same answers as plain Python."""

import subprocess
import sys

NO_COMPILER = """
import numba.core.registry, numpy as np, optml
from optml.cli import main

def refuse(loop, *arguments):
    raise AssertionError(f"{loop.py_func.__name__} was compiled")

numba.core.registry.CPUDispatcher._compile_for_args = refuse
rng = np.random.default_rng(0)
X, labels, targets = rng.integers(-5, 6, size=(12, 2)), np.arange(12) % 2, rng.integers(-5, 6, size=12)
for model, y in {"svc": labels, "svr": targets, "nu-svr": targets}.items():
    for kernel in "linear", "poly", "rbf":
        problem = optml.SVMProblem(X, y, model=model, kernel=kernel, degree=2, gamma=0.5, C=10)
        solution = problem.solve(solver="native")
        assert solution.certificate.ok and np.allclose(solution.decision_function(X), solution.decision)
        if kernel != "rbf":
            assert np.isclose(solution.objective, float(problem.solve_exact().objective), rtol=1e-8)
assert main(["solve", "3,3:+", "4,3:+", "1,1:-", "--kernel", "rbf"]) == 0
assert main(["trace", "3,3:+", "4,3:+", "1,1:-"]) == 0
"""


def test_hand_sized_problems_are_solved_without_the_compiler():
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", NO_COMPILER], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
