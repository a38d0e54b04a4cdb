"""`check` on the worked answers, on ways of typing numbers, and on bad input."""

import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from known import WORKED
from sklearn.svm import SVC

from optml import InputError, SizeLimitError, SVMProblem
from optml.cli.output import jsonable

CASES = {case["id"]: case for case in WORKED["svm"]}
ANSWERS = {answer["id"]: answer for answer in WORKED["answers"]}
KEY_PHRASES = {
    "sign-of-b": ["w and α are right", "wrong sign", "Point 3", "y·f = -3", "b = 1 - 3 = -2", "w·x − b"],
    "missed-support-vector": [
        "points 3 and 5 alone",
        "add point 1",
        "y·f = -1 and α = 0",
        "2 is below the optimum 5/2",
    ],
    "unbalanced-alpha": ["w and b are right", "reproduces w", "Σαy = -1/6", "derivative in b", "(1/4, 0, 1/4)"],
    "not-normalised": ["line is the optimal one", "smallest y·f is 1/2", "Multiply w and b by 2", "twice the true"],
    "negative-alpha": ["α2 = -1", "forced onto the margin", "separates", "1/2 against 1/4", "Set α2 = 0"],
    "alpha-above-C": ["α3 = 2 and α5 = 5/2 exceed C = 1", "hard-margin", "C ≥ 5/2", "16/9", "Σαy = 1/2"],
    "b-averaged-over-bound-points": ["-21/10 is the mean", "points 1 and 6", "2, 3 or 5", "134/45", "25/9"],
    "halved-cross-term": ["36/49 against 1", "y·f = -3/7", "-1, -15/7 and -5/7", "α2·α3 term counted once"],
    "rounded-2dp": ["rounded to 2 decimals", "Σαy = 1/100 is rounding error"],
    "other-optimal-alpha": ["every KKT condition holds exactly", "(0, 0, 1/2, 1/2) and (1/2, 1/2, 0, 0)"],
}


def worked(name, **changes):
    case = CASES[name]
    kernel = {"kernel" if key == "name" else key: value for key, value in case["kernel"].items() if value}
    return SVMProblem(case["X"], case["y"], **{"C": case["C"], **kernel, **changes})


def with_weight(w):
    """A hard-margin problem whose optimum is this one weight, and b = 0."""
    return SVMProblem([[1 / Fraction(w)], [-1 / Fraction(w)]], [1, -1], C=None)


@pytest.mark.parametrize("name", ANSWERS)
def test_worked_answer(name):
    answer = ANSWERS[name]
    result = worked(answer["problem"]).check(**answer["claim"])
    assert result.grade == answer["verdict"]
    assert [phrase for phrase in KEY_PHRASES[name] if phrase not in result.diagnosis] == []
    assert json.loads(json.dumps(jsonable(result)))["grade"] == result.grade
    assert f"Grade: {result.grade}" in repr(result) and "<table>" in result._repr_html_()


@pytest.mark.parametrize("name", CASES)
def test_every_published_optimum_is_exact(name):
    expect = CASES[name]["expect"]
    for alpha in expect.get("alpha_vertices") or [expect["alpha"]]:
        for b in expect.get("b_interval") or [expect["b"]]:
            assert worked(name).check(expect.get("w"), b, alpha).grade == "exact"


def test_the_kkt_table_marks_the_broken_points():
    result = worked("lihang-7.1").check(**ANSWERS["sign-of-b"]["claim"])
    assert result.grades == {"w": "exact", "b": "wrong", "alpha": "exact"}
    assert [(point.margin, point.slack, point.broken) for point in result.points] == [
        (5, 0, "α = 0 where y·f > 1"),
        (Fraction(11, 2), 0, None),
        (-3, 4, "y·f ≥ 1"),
    ]


@pytest.mark.parametrize(
    ("w", "grade"),
    [
        (["-2/3", "4/3"], "exact"),
        (["-0.67", "1.33"], "rounded"),
        ([-0.67, 1.33], "rounded"),
        (np.array([[-0.67, 1.33]], dtype=np.float32), "rounded"),
        ([Decimal("-0.667"), Decimal("1.333")], "rounded"),
        (["-67/100", "133/100"], "rounded"),
        ([Fraction(-67, 100), Fraction(133, 100)], "rounded"),
        (["−6.7e-1", "4/3"], "rounded"),
        ([-0.7, 1.3], "rounded"),
        ([-0.67, 1.3], "rounded"),
        ([-2 / 3, 4 / 3], "rounded"),
        ([-0.66666671, 1.33333329], "converged"),
        ([-0.667, 1.3], "wrong"),
        (["-0.670", "1.330"], "wrong"),
        ([-0.66, 1.33], "wrong"),
        ([-0.67, 1.34], "wrong"),
        ([-2 / 3, 4 / 3 + 1e-4], "converged"),
        ([-2 / 3, 4 / 3 + 2e-2], "wrong"),
        ([-1, 1], "wrong"),
        (["-7/10", "13/10"], "wrong"),
        (["-2/3", Fraction(4, 3) + Fraction(1, 10**20)], "wrong"),
    ],
)
def test_precision_is_read_from_the_typing(w, grade):
    assert worked("soft-lihang-ex7.2-C1").check(w=w, b=-1).grade == grade


@pytest.mark.parametrize(
    ("optimum", "typed", "decimals"), [("6/13", 0.5, 1), ("7/6", 1, 0), ("1/8", "0.1", 1), ("32/13", "5/2", 1)]
)
def test_coarse_numbers_pass_only_when_the_rounding_is_declared(optimum, typed, decimals):
    problem = with_weight(optimum)
    assert problem.check(w=[typed]).grade not in ("exact", "rounded")
    assert problem.check(w=[typed], decimals=decimals).grade == "rounded"


def test_short_numbers_follow_the_precision_of_the_others():
    problem = with_weight("100/201")  # w = 0.4975, α = 0.1238
    assert problem.check(w=[0.5], alpha=[0.12, 0.12]).grade == "rounded"
    assert problem.check(w=[0.5], alpha=[0.124, 0.124]).grades["w"] != "rounded"


def test_a_coarse_rounding_is_told_how_to_pass():
    assert "set decimals to 0" in worked("soft-lihang-ex7.2-C1").check(w=[-1, 1], b=-1).diagnosis


def test_decimals_override_the_typing_and_may_be_left_out():
    problem, claim = worked("soft-lihang-ex7.2-C1"), ANSWERS["rounded-2dp"]["claim"]
    grades = [problem.check(**claim | {"decimals": count}).grade for count in (None, 2, 3)]
    assert grades == ["rounded", "rounded", "wrong"]


def test_a_tie_may_be_rounded_either_way():
    assert {with_weight("1/8").check(w=[typed]).grade for typed in (0.12, 0.13)} == {"rounded"}


def test_small_residuals_do_not_make_an_answer_rounded():
    result = worked("soft-lihang-ex7.2-C1").check(w=[-0.67, 1.33], b=-0.99)
    assert result.grade == "wrong" and "round only at the end" in result.diagnosis


def test_rounded_alpha_needs_one_optimum_that_gives_every_entry():
    assert worked("square").check(alpha=[0.33, 0.33, 0.17, 0.17]).grade == "exact"
    assert worked("square").check(alpha=[0.33, 0.33, 0.167, 0.167]).grade == "rounded"
    assert worked("square").check(alpha=[0.33, 0.31, 0.17, 0.19]).grade == "wrong"


def test_b_anywhere_in_its_interval():
    problem = worked("soft-two-point-C1/4")
    grades = [problem.check(b=b).grade for b in ("-1/2", "1/7", 0.5, 0.51, -1)]
    assert grades == ["exact", "exact", "exact", "wrong", "wrong"]


def test_a_unit_normal_is_rescaled_but_a_shifted_line_is_wrong():
    problem = worked("lihang-7.1")
    assert problem.check(w=[0.71, 0.71], b=-2.83).grade == "rescaled"
    assert problem.check(w=[1, 1], b=-4).scale == 2
    shifted = problem.check(w=[3, 3], b=-2)
    assert shifted.grade == "wrong" and "b is not scaled alike" in shifted.diagnosis
    assert problem.check(w=[-1, -1], b=4).grade == "wrong"


def test_a_kernels_boundary_can_be_rescaled():
    assert worked("xor-poly2").check(alpha=[1, 1, 1, 1], b=0).scale == 8
    assert worked("xor-poly2").check(alpha=[1, 1, 1, 1], b=1).grade == "wrong"


def test_a_hard_margin_answer_on_the_same_line_is_still_above_c():
    assert worked("soft-two-point-C1/4").check(w=[1], b=0, alpha=["1/2", "1/2"]).grade == "wrong"


@pytest.mark.parametrize(
    ("name", "changes", "answer", "phrase"),
    [
        ("lihang-7.1", {}, {"w": ["-1/3", "-2/3"]}, "With b ="),
        ("lihang-7.1", {}, {"w": ["1/2", "1/2"], "b": -3}, "−w·x at point 1"),
        ("lihang-7.1", {}, {"w": [1, 1], "alpha": ["1/4", 0, "1/4"], "b": -2}, "labels y were left out"),
        ("lihang-7.1", {}, {"alpha": [0, "1/4", "1/4"]}, "wrong points"),
        ("lihang-ex7.2", {}, {"w": [2, -1], "b": -2}, "reverse order"),
        ("lihang-ex7.2", {"C": 1}, {"alpha": ["1/2", 0, 1, 0, 1]}, "clipped to C"),
        ("lfd-p8.2", {"C": 1, "loss": "squared_hinge"}, {"w": [-1, 0], "b": -1}, "hard-margin"),
        ("xor-poly2", {"coef0": 1, "gamma": 2}, {"alpha": ["1/8"] * 4}, "gamma = 1"),
    ],
)
def test_other_slips(name, changes, answer, phrase):
    result = worked(name, **changes).check(**answer)
    assert result.grade in ("wrong", "rescaled") and phrase in result.diagnosis


def test_an_intercept_that_was_penalised_or_left_out():
    problem = SVMProblem([[1], [-5]], [1, -1], C=None)  # in both slips only w + b ≥ 1 binds
    assert "b was penalised" in problem.check(w=["1/2"], b="1/2").diagnosis
    assert "through the origin" in problem.check(w=[1], b=0).diagnosis
    assert "through the origin" in problem.check(alpha=[1, 0]).diagnosis


@pytest.mark.parametrize("C", [0.1, 1, 100])
def test_rbf_against_libsvm(C):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-2, 3, (14, 2)), np.tile([1, -1], 7)
    X[2] = X[0]  # copies may share their α in any way
    peer = SVC(C=C, gamma=0.5, tol=1e-12).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[peer.support_] = np.abs(peer.dual_coef_[0])
    problem = SVMProblem(X, y, C=C, kernel="rbf", gamma=0.5)
    assert problem.check(b=peer.intercept_, alpha=alpha).ok
    alpha[[0, 2]] = alpha[[0, 2]].mean()
    assert problem.check(alpha=[f"{value:.3f}" for value in alpha]).grade == "rounded"
    assert problem.check(alpha=alpha * 0.99).grade == "wrong"
    assert problem.check(b=peer.intercept_ + 2, alpha=alpha).diagnosis.startswith("α is right; b is wrong.")


@pytest.mark.parametrize("answer", [{"w": [1, 1], "b": 0}, {"b": 0}, {"alpha": [1, 1, 1, 1]}])
def test_inseparable_data_has_no_right_answer(answer):
    result = worked("xor-poly2", kernel="linear").check(**answer)
    assert (result.grade, result.optimum, list(result.witness.point)) == ("wrong", None, [0, 0])
    assert "not separable" in result.diagnosis and "convex hulls" in repr(result)


def test_a_long_table_shows_the_broken_points_first():
    X = [[i] for i in range(40)]
    result = SVMProblem(X, [-1] * 38 + [1] * 2, C=None).check(w=[2], b=-76)
    assert len(result.points) == 40 and "and 10 more" in repr(result) and "fails" in repr(result)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({}, "nothing to check"),
        ({"w": [1]}, "w must hold 2 numbers"),
        ({"alpha": [1]}, "with 0 for those that are not support vectors"),
        ({"w": [1, "x"]}, "Entry 2 of w"),
        ({"b": float("nan")}, "not a finite number"),
        ({"b": 1, "decimals": -1}, "decimals"),
    ],
)
def test_bad_input(answer, message):
    with pytest.raises(InputError, match=message):
        worked("lihang-7.1").check(**answer)


def test_limits():
    with pytest.raises(InputError, match="Only the linear kernel"):
        worked("xor-poly2").check(w=[1, 1])
    with pytest.raises(SizeLimitError):
        worked("lihang-7.1").check(b="1e900")
    with pytest.raises(SizeLimitError):
        SVMProblem(np.arange(1002)[:, None], [1, -1] * 501).check(b=0)
