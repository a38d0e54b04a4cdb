"""The perceptron's convex programs: feasibility, least total slack and Novikoff's margin."""

import math
from fractions import Fraction

import numpy as np
import pytest
from known import PITFALLS, real_data
from scipy import sparse
from scipy.optimize import linprog

import optml
from optml.certificate.separating_plane import Plane, proven_margin
from optml.perceptron import least_slack as slack_module
from optml.perceptron import novikoff, separability, units
from optml.perceptron.least_slack import judge, least_slack
from optml.problems import perceptron as programs
from optml.solvers.backends import run

THREE = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1])
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1.0, 1, 1, -1])
UNITS = {
    "raw": lambda X: X,
    "offset": lambda X: X + 1e9,
    "small": lambda X: X * 1e-6,
    "mixed": lambda X: X * [1e9, 1e-9],
    "decimals": lambda X: X * 0.1 + 7,
    "sparse": sparse.csr_array,
    "sparse offset": lambda X: sparse.csr_matrix(X + 1e9),
}


def small_problems(count):
    """Whole coordinates, so ties and duplicates are common, each with its least total slack by scipy."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        n = rng.integers(3, 10)
        X, y = rng.integers(-3, 4, (n, 2)).astype(float), np.append([1.0, -1], rng.choice([-1, 1], n - 2))
        rows = -np.column_stack([X * y[:, None], y, np.eye(n)])
        yield X, y, linprog([0] * 3 + [1] * n, rows, -np.ones(n), bounds=[(None, None)] * 3 + [(0, None)] * n).fun


def exact_margins(X, y, w, b):
    rows = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    scores = [sum(Fraction(v) * Fraction(u) for v, u in zip(row, w, strict=True)) + Fraction(b) for row in rows]
    return [int(sign) * score for sign, score in zip(y, scores, strict=True)]


@pytest.mark.parametrize("change", UNITS.values(), ids=UNITS)
def test_the_verdict_and_its_proof_hold_in_any_units(change):
    verdicts = set()
    for X, y, slack in small_problems(16):
        result = optml.separability(change(X), y)
        verdicts.add(result.separable)
        assert result.separable == (slack < 1e-9)
        if result.separable:
            assert min(exact_margins(change(X), y, result.w, result.b)) >= 1
        else:
            weights = result.witness.weights
            assert weights.min() >= 0
            assert [weights[y > 0].sum(), weights[y < 0].sum()] == pytest.approx([1, 1])
            assert (weights * y) @ X == pytest.approx(0, abs=1e-9)
    assert verdicts == {True, False}


@pytest.mark.parametrize("margin", [1e-7, 1e-10, 1e-13])
def test_a_tiny_slanted_margin_is_found(margin):
    rng = np.random.default_rng(1)
    X, y, normal = rng.normal(size=(60, 3)), np.tile([1, -1], 30), np.array([2, -1, 2]) / 3
    X += np.outer(y * margin - X @ normal, normal)
    result = optml.separability(X, y)
    assert min(exact_margins(X, y, result.w, result.b)) >= 1


@pytest.mark.parametrize("column", [[0, 1e-6, 2e-6, 1e9], [1e9 - 1, 1e9, 1e9 + 1e-6, 1e9 + 1]])
def test_a_gap_far_below_the_range_of_the_data_is_found(column):
    X, y = np.array(column)[:, None], [-1, -1, 1, 1]
    result = optml.separability(X, y)
    assert min(exact_margins(X, y, result.w, result.b)) >= 1


def test_the_known_witness_is_found():
    case = PITFALLS["hard-not-separable"]
    result = optml.separability(case["X"], case["y"])
    assert not result
    assert (result.witness.weights * case["y"]) @ case["X"] == pytest.approx(0, abs=1e-14)
    assert "Not separable" in repr(result)


def test_a_point_with_both_labels_is_its_own_witness():
    result = optml.separability([[5, 5], [1, 2], [1, 2]], ["a", "a", "b"])
    assert result.witness.weights.tolist() == [0, 1, 1]
    assert result.as_dict()["witness"]["point"].tolist() == [1, 2]


def test_text_is_read_as_numbers_and_rounding_does_not_open_a_gap():
    assert not optml.separability([["0.1", "0.2"], ["0.3", "0.4"], ["1/5", "3/10"]], ["-1", "-1", "1"]).separable
    result = optml.separability([["1/3"], ["2/3"]], ["+1", "-1"])
    assert result.w[0] < 0


def test_a_solver_that_lies_is_not_believed(monkeypatch):
    def lie(problem, *_, **__):
        for variable in problem.variables():
            variable.value = np.ones(variable.shape)

    monkeypatch.setattr(separability, "run", lie)
    monkeypatch.setattr(novikoff, "run", lie)
    assert not optml.separability(*XOR).separable
    result = optml.separability(*THREE)
    assert min(exact_margins(*THREE, result.w, result.b)) >= 1
    assert optml.novikoff_bound(*THREE).bound == pytest.approx(117)


def test_no_verdict_is_given_when_float64_can_hold_no_proof():
    with pytest.raises(optml.PrecisionError, match="Centre and scale"):
        optml.separability([[2.0**53 - 2], [2.0**53 - 1]], [0, 1])


def test_a_plane_through_a_point_or_on_its_wrong_side_proves_nothing():
    assert proven_margin(*THREE, Plane(np.array([1.0, 1]), -3)) == pytest.approx(1)
    assert proven_margin(*THREE, Plane(np.array([1.0, 1]), -2)) == 0
    assert proven_margin(*THREE, Plane(np.array([1.0, 1]), -7)) == 0


def test_bad_input_is_refused(monkeypatch):
    with pytest.raises(optml.InputError, match="NaN"):
        optml.separability([[0], [np.nan]], [0, 1])
    with pytest.raises(optml.InputError, match="one class"):
        optml.novikoff_bound([[0], [1]], [1, 1])
    monkeypatch.setattr(units, "MAX_LP_ENTRIES", 5)
    with pytest.raises(optml.SizeLimitError, match="sgd"):
        optml.separability(*THREE)


@pytest.mark.parametrize("solver", ["HIGHS", "CLARABEL"])
def test_the_raw_primal_and_dual_programs_meet(solver):
    for X, y, slack in small_problems(6):
        assert run(programs.least_slack(X, y).problem, solver).objective == pytest.approx(slack, abs=1e-7)
        assert run(programs.least_slack_dual(X, y).problem, solver).objective == pytest.approx(slack, abs=1e-7)
    assert run(programs.novikoff_margin(*THREE).problem, solver).objective == pytest.approx(9 / 4)


@pytest.mark.parametrize("name", ["raw", "mixed", "sparse"])
def test_least_slack_is_proved(name):
    for X, y, slack in small_problems(10):
        result = least_slack(UNITS[name](X), y)
        assert result.ok
        assert [result.objective, result.dual] == pytest.approx([slack, slack], abs=1e-9)


def test_an_outlier_does_not_flatten_the_other_points():
    assert least_slack([[0], [1e-6], [2e-6], [3e-6], [1e9]], [0, 1, 0, 1, 1]).objective == pytest.approx(8 / 3)


def test_least_slack_on_horse_colic():
    X, y, X_test, y_test = optml.load_horse_colic(real_data("horse"))
    result = least_slack(X, y)
    assert result.ok
    assert [result.objective, result.dual] == pytest.approx([173.102321] * 2, abs=5e-7)
    assert np.count_nonzero((X_test @ result.w + result.b > 0) != y_test) == 16


def test_a_wrong_plane_or_wrong_multipliers_fail_the_proof():
    flat, ones = Plane(np.zeros(2), 0.0), np.ones(4)
    assert judge(*XOR, flat, ones).ok
    assert judge(*XOR, Plane(np.array([3.0, 0]), 0.0), ones).gap > 0.1
    assert judge(*XOR, flat, ones / 2).gap == 0.5
    assert judge(*XOR, Plane(np.zeros(2), 3.0), 2 * ones).residual > 0.1  # no gap, but α is past its bound
    assert judge(THREE[0] + 1e9, THREE[1], Plane(np.zeros(2), 1.0), np.array([1.0, 0, 1])).residual > 0.1


@pytest.mark.parametrize(
    ("alpha", "outcome"), [(1 - 1e-5, pytest.warns(optml.CertificateWarning)), (0.5, pytest.raises(optml.SolverError))]
)
def test_an_unproved_answer_warns_or_raises(monkeypatch, alpha, outcome):
    for name in ("_solve_dual", "_solve_primal"):
        monkeypatch.setattr(slack_module, name, lambda *_: (np.zeros(2), 0.0, np.full(4, alpha)))
    with outcome:
        least_slack(*XOR)


def test_novikoff_on_the_textbook_points():
    result = optml.novikoff_bound(*THREE)
    assert [result.radius**2, result.margin**2] == pytest.approx([26, 2 / 9])
    assert 117 <= result.bound < 117 + 1e-5
    assert [*result.w, result.b] == pytest.approx([0.5, 0.5, -2])


@pytest.mark.parametrize("name", ["raw", "small", "offset"])
def test_novikoff_is_never_below_the_exact_bound(name):
    for X, y, slack in small_problems(12):
        X = UNITS[name](X)
        result = optml.novikoff_bound(X, y)
        if slack > 1e-9:
            assert result.bound == math.inf
            assert result.witness is not None
        else:
            exact = optml.trace(np.vectorize(Fraction)(X), y, max_updates=1).novikoff.bound
            assert exact <= result.bound <= exact * (1 + 1e-4)


@pytest.mark.parametrize("name", ["raw", "sparse"])
def test_planes_through_the_origin(name):
    verdicts = set()
    for X, y, _ in small_problems(12):
        n, points = len(y), UNITS[name](X)
        rows = -np.column_stack([X * y[:, None], np.eye(n)])
        slack = linprog([0] * 2 + [1] * n, rows, -np.ones(n), bounds=[(None, None)] * 2 + [(0, None)] * n).fun
        best, result = least_slack(points, y, intercept=False), optml.separability(points, y, intercept=False)
        assert best.ok and best.b == 0
        assert [best.objective, best.alpha.sum(), best.slack.sum()] == pytest.approx([slack] * 3, abs=1e-9)
        verdicts.add(result.separable)
        assert result.separable == (slack < 1e-9)
        if result.separable:
            assert result.b == 0 and min(exact_margins(X, y, result.w, 0)) >= 1
            exact = optml.trace(X, y, intercept=False).novikoff.bound
            assert exact <= optml.novikoff_bound(points, y, intercept=False).bound <= exact * (1 + 1e-6)
        else:
            weights = result.witness.weights
            assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
            assert (weights * y) @ X == pytest.approx(0, abs=1e-9)
    assert verdicts == {True, False}
