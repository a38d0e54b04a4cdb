"""A certified fit has the right w and f, not only the right objective, however much the multipliers at C dominate."""

import numpy as np
import pytest

import optml


def conflicting(seed):
    """A few whole-numbered points, some of them repeated with the other label or target."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-5, 6, size=(rng.integers(4, 13), rng.integers(1, 4)))
    y = np.where(X[:, 0] + rng.choice([0.1, 3]) * rng.normal(size=len(X)) > 0, 1, -1)
    y[:2] = 1, -1
    twins = rng.choice(len(X), rng.integers(0, 3), replace=False)
    return np.vstack([X, X[twins]]), np.append(y, -y[twins]), rng


def assert_same_model(solution, exact, size=1.0):
    """f may differ by a constant where b is not unique."""
    assert solution.certificate.ok
    low, high = map(float, exact.b_interval)
    assert low - 1e-6 * size <= solution.b <= high + 1e-6 * size
    f = np.array(exact.decision, dtype=float) - float(exact.b)
    assert solution.decision - solution.b == pytest.approx(f, abs=1e-6 * max(size, np.abs(f).max()))


@pytest.mark.parametrize("seed", range(120))
def test_a_linear_fit_has_the_exact_plane_at_any_scale(seed):
    X, y, rng = conflicting(seed)
    scales = 10 ** rng.integers(0, 9, size=X.shape[1] if seed % 4 == 0 else 1)
    options = [{}, {}, {"loss": "squared_hinge"}, {"model": "svr", "epsilon": 0.25}, {}][seed % 5]
    problem = optml.SVMProblem(X * scales, y, **options)
    solution, exact = problem.solve(solver="native"), problem.solve_exact()
    assert_same_model(solution, exact)
    assert solution.w * scales == pytest.approx(np.array(exact.w, dtype=float) * scales, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_a_kernel_fit_is_right_or_is_not_certified(seed):
    X, y, rng = conflicting(seed)
    X = X * 10 ** rng.integers(0, 7)
    problem = optml.SVMProblem(X @ X.T, y, kernel="precomputed")
    try:
        solution = problem.solve(solver="native")
    except (optml.CertificateWarning, optml.PrecisionError):
        assert np.abs(X).max() > 100
    else:
        assert_same_model(solution, problem.solve_exact())


@pytest.mark.parametrize("C", [1e3, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_wrong_plane_cannot_hide_behind_a_large_objective(C, kernel):
    X, y = np.array([[1, 0], [-1, 0], [0, 0], [0, 0], [1, 5], [-1, -5]]), [1, -1, 1, -1, 1, -1]  # w is (1, 0)
    problem = optml.SVMProblem(X if kernel == "linear" else X @ X.T, y, C=C, kernel=kernel)
    assert problem.certify([0.5, 0.5, C, C, 0, 0], b=0).ok
    for error in (0.25, 1e-5):
        assert "complementary_slackness" in problem.certify([0.5, 0.5, C, C, error, error], b=0).failed
        if kernel == "linear":
            assert not problem.certify([0.5, 0.5, C, C, 0, 0], w=[1, error], b=0).ok
            assert not problem.certify([0.5, 0.5, C, C, 0, 0], w=[1 + error, 0], b=0).ok


@pytest.mark.parametrize("seed", range(30))
def test_a_turned_plane_is_never_certified(seed):
    X, y, rng = conflicting(seed)
    scale = 10 ** rng.integers(3, 9)
    problem = optml.SVMProblem(X * scale, y)
    best = problem.solve(solver="native")
    turned = best.w + 1e-3 * rng.choice([-1, 1], size=len(best.w)) / scale
    assert not problem.certify(best.alpha, w=turned).ok and not problem.certify(best.alpha, w=turned, b=best.b).ok
