"""The certificate must fail on wrong answers, and say why."""

import pickle

import numpy as np
import pytest
from samples import blobs
from scipy import sparse

import optml
from optml.certificate import check_witness

# Li Hang's example: w = (1/2, 1/2), b = −2, α = (1/4, 0, 1/4).
X, Y = np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1]
OPTIMUM = {"alpha": [0.25, 0, 0.25], "w": [0.5, 0.5], "b": -2}

BROKEN = [  # each breaks one condition and keeps the other three
    ("primal_feasibility", None, {"alpha": [0, 0, 0], "w": [0, 0], "b": 0.5}, 2),
    ("primal_feasibility", 1, OPTIMUM | {"slack": [0, -0.5, 0]}, 1),
    ("dual_feasibility", None, {"alpha": [1.5, -1, 0.5], "w": [0, 1], "b": -2}, 1),
    ("dual_feasibility", 0.2, OPTIMUM, 0),
    ("stationarity", None, OPTIMUM | {"alpha": [1 / 3, 0, 0.5]}, None),
    ("stationarity", None, OPTIMUM | {"alpha": [0.5, 0, 0.5]}, None),
    ("complementary_slackness", None, {"alpha": [0.5, 0, 0.5], "w": [1, 1], "b": -3}, 0),
    ("complementary_slackness", 1, OPTIMUM | {"slack": [0, 0.5, 0]}, 1),
]


@pytest.mark.parametrize("C", [None, 1])
def test_the_optimum_passes(C):
    problem = optml.SVMProblem(X, Y, C=C)
    for certificate in (problem.certify(**OPTIMUM), problem.certify(OPTIMUM["alpha"])):
        assert certificate.ok and (certificate.primal, certificate.dual) == pytest.approx((0.25, 0.25))


@pytest.mark.parametrize(("condition", "C", "answer", "point"), BROKEN)
def test_breaking_one_condition_names_it(condition, C, answer, point):
    certificate = optml.SVMProblem(X, Y, C=C).certify(**answer)
    assert not certificate.ok and certificate.failed == [condition] and certificate.worst_points[condition] == point
    (line,) = (line for line in str(certificate).splitlines() if condition.replace("_", " ") in line)
    assert "FAILS" in line and (point is None or f"point {point + 1}" in line)


def test_noise_on_a_constant_feature_is_measured_against_w():
    problem = optml.SVMProblem(np.column_stack([X, np.zeros(3)]), Y)
    assert problem.certify(**OPTIMUM | {"w": [0.5, 0.5, 1e-12]}).ok
    assert problem.certify(**OPTIMUM | {"w": [0.5, 0.5, 1e-6]}).failed == ["stationarity"]


@pytest.mark.parametrize("units", [1e-6, 1, 1e6])
def test_a_change_of_units_leaves_the_verdict(units):
    def judge(error):
        alpha, w = np.divide(OPTIMUM["alpha"], units**2), np.divide(OPTIMUM["w"], units)
        return optml.SVMProblem(X * units, Y, C=1 / units**2).certify(alpha, -2 + error, w)

    assert judge(0).ok and judge(1e-6).gap == pytest.approx(4e-6, rel=1e-3) and not judge(1e-6).ok


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_small_errors_in_any_multiplier_are_caught(kernel, loss):
    problem = optml.SVMProblem(*blobs(20, distance=0.5), kernel=kernel, loss=loss)
    s = problem.solve()
    assert problem.certify(s.alpha, s.b).ok and not problem.certify(s.alpha, s.b_interval[1] + 1e-6).ok
    assert not any(problem.certify(s.alpha + 1e-5 * np.eye(20)[i], s.b).ok for i in range(20))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
@pytest.mark.parametrize("part", ["alpha", "w", "slack"])
def test_wild_numbers_never_pass(part, bad):
    answer = OPTIMUM | {"slack": [0, 0, 0]}
    assert not optml.SVMProblem(X, Y).certify(**answer | {part: [bad, *answer[part][1:]]}).ok


def test_a_miss_warns_with_its_gap_and_a_large_one_raises():
    problem = optml.SVMProblem(X, Y)
    with pytest.warns(optml.CertificateWarning, match="gap of 4.0e-06"):
        problem.certify(**OPTIMUM | {"b": -2 + 1e-6}).enforce()
    with pytest.raises(optml.CertificationError) as caught:
        problem.certify(**OPTIMUM | {"b": -1}).enforce()
    assert pickle.loads(pickle.dumps(caught.value)).certificate.gap > 1e-3


def test_rounding_counts_against_the_answer():
    points, y = blobs(60, distance=0.1)
    with pytest.raises(optml.PrecisionError, match="too little precision"):
        optml.SVMProblem(points, y, C=1e18, kernel="rbf", gamma=1e-4).solve(solver="native")


def test_false_witnesses_are_rejected():
    y = np.array([-1.0, 1, 1])
    assert check_witness(np.array([[1.0], [0], [4]]), y, np.array([1, 0.75, 0.25])).point == pytest.approx([1])
    assert check_witness(np.array([[1.0], [0], [4]]), y, np.array([1, 0.7, 0.3])) is None
    assert check_witness(np.array([[1e-6], [2e-6], [1e9]]), y, np.array([1, 1, 1e-20])) is None
    assert check_witness(sparse.csr_array([[1e9], [1e9 + 1e-3]]), y[:2], np.ones(2)) is None


def test_text_stays_text_in_a_notebook():
    from optml.core.display import Table

    table = Table("<b>", ["\x1b[2J"], [["<script>"]])
    assert "<script>" not in table._repr_html_() and "\x1b" not in str(table)
    assert "<table>" in optml.SVMProblem(X, Y).solve()._repr_html_()
