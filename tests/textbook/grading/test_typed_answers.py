"""Answers as the question asks for them, and as students type them."""

import math

import numpy as np
import pytest

from optml import InputError, SVMProblem

# w = (−1, 2), b = −2, α = (1/2, 0, 2, 0, 5/2)
FIVE = SVMProblem([[1, 2], [2, 3], [3, 3], [2, 1], [3, 2]], [1, 1, 1, -1, -1], C=None)
SQUARE = SVMProblem([[1, 1], [-1, 1], [-1, -1], [1, -1]], [1, -1, -1, 1], C=None)
QUADRATIC = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}
ON_A_LINE = SVMProblem([[1], [2], [4], [5], [6]], [1, 1, -1, -1, 1], C=None, **QUADRATIC)

GRADES = {
    "exact": {
        "w": [
            *("(-1, 2)", "[-1; 2]", "-1 2", "（－１，２）", "w = (−1, 2)^T", "<-1, 2>", "w1 = -1, w2 = 2", "[-1.  2.]"),
            *(r"$\begin{pmatrix}-1\\2\end{pmatrix}$", "2(-1/2, 1)", ["-sqrt(1)", r"\frac{4}{2}"], "(-1,0; 2,0)"),
        ],
        "b": ["b = -2", "−2.", "-2,0", "-√4"],
        "alpha": [
            *("½, 0, 2, 0, 2½", "1/2, 2, 5/2", "α1 = 1/2, α3 = 2, α5 = 5/2", "a1=0.5 a3=2 a5=2.5", [0.5, 2, 2.5]),
            *({0: "1/2", 2: 2, 4: "5/2"}, r"\alpha_1=\frac12,\ \alpha_2=\alpha_4=0,\ \alpha_3=2,\ \alpha_5=2.5"),
        ],
        "margin": ["1/sqrt(5)", "√5/5", r"\frac{1}{\sqrt{5}}", "1/‖w‖ = 1/√5 ≈ 0.447", "5^(-1/2)"],
        "objective": ["5/2", 2.5],
        "support": [[0, 2, 4], {4, 2, 0}, np.array([0, 2, 4]), "1, 3, 5", "x₁, x₃ and x₅", "(1,2), (3,3), (3,2)"],
        "boundary": [
            *("x1 - 2 x2 + 2 = 0", "y = x/2 + 1", "x₂ = 0.5x₁ + 1", "-x_1 + 2x_2 = 2", "f(x) = -x1 + 2x2 - 2 = 0"),
            "(x1 - 2 x2 + 2)/sqrt(5) = 0",
        ],
        "f": ["-x1 + 2 x2 - 2", "f(x) = 2(x2 - 1) - x1"],
        "unique": [True, "Yes.", "unique"],
        "separable": ["yes"],
    },
    "rounded": {"margin": [0.447, "≈0.45", 1 / math.sqrt(5)], "boundary": ["0.447 x1 - 0.894 x2 + 0.89 = 0"]},
    "converged": {"margin": ["1/2.236"], "boundary": ["-1.0003 x1 + 2.0001 x2 - 1.9992 = 0"]},
    "rescaled": {"f": ["-2 x1 + 4 x2 - 4"], "w": ["(-1, 2)/√5"]},
    "wrong": {
        "margin": ["2/sqrt(5)", 0.46, "inf", "sqrt(5)"],
        "support": [[0, 2], [0, 1, 2, 4], "", [[2, 3]]],
        "boundary": ["x1 - 2 x2 + 3 = 0", "x1 + 2 x2 + 2 = 0", "0 = 0", "x1^2 = x2", "0.01 x1 - 0.01 x2 + 0.01 = 0"],
        "f": ["x1 - 2 x2 + 2"],
        "alpha": ["5/2, 2, 1/2", "α1 = 1/2, α2 = 2, α5 = 5/2"],
        "unique": ["no", "not unique", False],
    },
}


@pytest.mark.parametrize(
    ("grade", "part", "typed"),
    [(grade, part, typed) for grade, parts in GRADES.items() for part, forms in parts.items() for typed in forms],
    ids=lambda value: ascii(value)[:30],
)
def test_grades(grade, part, typed):
    result = FIVE.check(**{part: typed})
    assert result.grades == {part: grade} and f"Grade: {grade}" in repr(result)


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        ({"margin": "2/√5"}, "If the convention was the full width"),
        ({"margin": "√5"}, "That is ‖w‖"),
        ({"margin": 1}, "the margin √5/5 ≈ 0.4472136"),
        (
            {"support": [0, 1, 2]},
            "α ≠ 0 at point 5. A point is listed that is no support vector. Every optimum has α = 0 at point 2.",
        ),
        ({"boundary": "x1 - 2 x2 = 0"}, "right but for its constant"),
        ({"boundary": "x1 = 2"}, "does not separate the classes. The optimum has the boundary −x₁ + 2x₂ − 2 = 0."),
        ({"w": "not separable"}, "The classes are separable."),
        ({"alpha": [1, 2, 3]}, "α was read as that of points 1, 3 and 5."),
    ],
)
def test_diagnoses(answer, phrase):
    assert phrase in FIVE.check(**answer).diagnosis


def test_a_short_alpha_follows_the_order_of_the_support():
    assert FIVE.check(alpha="5/2, 1/2, 2", support="5, 1, 3").grade == "exact"


def test_any_optimal_support_is_right():
    right = [rows for rows in ([0, 1], [2, 3], [0, 1, 2, 3], [0, 2], [0, 1, 2]) if SQUARE.check(support=rows).ok]
    assert right == [[0, 1], [2, 3], [0, 1, 2, 3]]
    assert SQUARE.check(alpha=["1/2", "1/2"], unique="no").ok


def test_a_margin_point_without_weight_is_a_convention():
    problem = SVMProblem([[0, 0], [1, 0], [0, 1]], [1, 1, -1], C=None)
    assert "every point on the margin" in problem.check(support=[0, 1, 2]).convention


def test_a_kernels_function_and_boundary():
    assert ON_A_LINE.check(f="2/3 x^2 - 16/3 x + 9", boundary="2x² − 16x + 27 = 0").grade == "exact"
    assert ON_A_LINE.check(f="0.667x^2 - 5.333x + 9").grade == "rounded"
    assert ON_A_LINE.check(f="2/3 x^2 - 16/3 x + 8").grade == "wrong"


def test_w_of_zero():
    flat = SVMProblem([[0], [1], [2]], [1, -1, 1], C=1)  # w = 0, b = 1, α = (1/2, 1, 1/2)
    assert flat.check(w="0", b=1, margin="∞", f="1").grade == "exact"
    assert flat.check(alpha=["1/4", "1/2", "1/4"], b="1/2").grade == "wrong"  # no boundary survives a change of scale
    assert "no boundary" in flat.check(boundary="x = 1").diagnosis
    nearly_flat = SVMProblem([[3000], [-1500]], [1, -1], C=None)
    assert nearly_flat.check(w=[0], b=-0.33).grades == {"w": "wrong", "b": "rounded"}


def test_long_fractions_are_compared_as_decimals():
    problem = SVMProblem([["0.3858", "0.4687"], ["0.4871", "0.611"]], [1, -1], C=None)
    diagnosis = problem.check(alpha=[60, 60]).diagnosis
    assert "65.080236 against 65.550172" in diagnosis and "1525549) ≈ (65.550172, 65.550172)" in diagnosis


def test_where_no_hard_margin_exists():
    crossed = SVMProblem([[0, 0], [2, 2], [0, 2], [2, 0]], [1, 1, -1, -1], C=None)
    assert crossed.check(w="not separable", point="(1, 1)").grades == {"point": "exact", "separable": "exact"}
    assert crossed.check(point=[1, 0]).grade == "wrong"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"w": "(1, 2"}, "w cannot be read"),
        ({"w": "__import__('os')"}, "w cannot be read"),
        ({"b": "1/0"}, "not a finite"),
        ({"b": "(1 + √2 + √3)^900"}, "Simplify"),
        ({"alpha": "α9 = 1"}, "5 points"),
        ({"alpha": "α1 = 1, α1 = 2"}, "once"),
        ({"support": "0, 2"}, "from 1 to 5"),
        ({"support": [5]}, "0 to 4"),
        ({"boundary": "x3 = 1"}, "no feature"),
        ({"boundary": "1/x1 = x2"}, "polynomial"),
        ({"boundary": "(x1 + x2 + 1)^900 = 0"}, "too large"),
        ({"f": "x1 = x2"}, "boundary"),
        ({"unique": "maybe"}, "yes or no"),
    ],
)
def test_bad_input(answer, message):
    with pytest.raises(InputError, match=message):
        FIVE.check(**answer)


@pytest.mark.parametrize("text", ["f(x) = sign(-x1 + 2 x2 - 2)", r"$f(x)=\operatorname{sgn}\left(-x_1+2x_2-2\right)$"])
def test_a_classifier_may_be_written_with_its_sign(text):
    assert FIVE.check(f=text).grade == FIVE.check(boundary=text).grade == "exact"
    assert FIVE.check(f=text.replace("+", "-")).grade == "wrong"


def test_support_vectors_may_be_a_mask():
    alpha = np.array([0.5, 0, 2, 0, 2.5])
    assert FIVE.check(support=alpha > 0).ok and FIVE.check(support=(alpha > 0).tolist()).ok
    assert not FIVE.check(support=alpha > 1).ok
    with pytest.raises(InputError, match="each of the 5 points"):
        FIVE.check(support=[True, False])


def test_no_support_vectors_is_no_verdict_on_separability():
    assert SVMProblem([[0], [1]], [0, 1], model="svr", epsilon=1).check(support="none").grades == {"support": "exact"}
    assert FIVE.check(support="None").grades == {"support": "wrong"}


def test_right_numbers_are_not_blamed_for_a_wrong_verdict():
    problem = SVMProblem([[0], [2]], [1, -1], C="1/4")  # the squared hinge has this w and b as its only optimum
    assert "squared" not in " ".join(problem.check(w="-1/2", b="1/2", unique=True).sentences)


def test_b_and_rho_that_are_optimal_only_apart():
    problem = SVMProblem([[1, 1], [2, 1], [1, 3], [0, 0]], [-1, 1, 1, -1], model="nu-svc")  # ρ = b + 2, in [2/5, 1]
    said = " ".join(problem.check(b=-1, rho="0.4").sentences)
    assert "none has it together with this b" in said and "truncated" not in said


def test_the_dual_as_a_minimisation_is_a_convention():
    assert "minimisation" in FIVE.check(objective="-5/2").convention


def test_alpha_of_a_closed_tube_may_fall_short_of_its_budget():
    problem = SVMProblem([[0], [2]], [0, 1], model="nu-svr")  # ε = 0 and w = 1/2, and Cνn = 1
    assert problem.check(alpha="0, 1/4, 1/4, 0").grade == "exact"
    assert problem.check(alpha=problem.solve().alpha).ok
    for wrong in ("0, 1/5, 1/5, 0", "1/2, 3/4, 3/4, 1/2", "-1/4, 1/4, 0, 0"):
        assert not problem.check(alpha=wrong).ok
