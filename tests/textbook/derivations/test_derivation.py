"""derive computes the textbook's duals from their primals, writes them out exactly, and can fail its own check."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy as sp
from known import WORKED
from typeset import compile_latex

import optml
from optml.cli.output import jsonable
from optml.problems.registry import MODELS
from optml.symbolic.functions import TABLE
from optml.symbolic.notation import TEXT

THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]
GRAM = "ΣᵢΣⱼ αᵢαⱼyᵢyⱼ(xᵢ·xⱼ)"
BALANCE, SIGN = "Σᵢ αᵢyᵢ = 0", "αᵢ ≥ 0"

general = cache(optml.derive)


def statement(dual):
    return [TEXT.write(part) for part in (dual.objective, *dual.constraints)]


@pytest.mark.parametrize(
    ("formulation", "expected"),
    [
        ("hard", [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN]),
        ("soft", [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN, "αᵢ ≤ C"]),
        ("squared-hinge", [f"Σᵢ αᵢ − (1/(4C)) Σᵢ αᵢ² − ½ {GRAM}", BALANCE, SIGN]),
        ("perceptron", ["Σᵢ αᵢ", "Σᵢ αᵢyᵢxᵢ = 0", BALANCE, SIGN]),
    ],
)
def test_the_textbook_duals(formulation, expected):
    derivation = general(formulation)
    assert statement(derivation.dual) == expected
    assert derivation.ok
    assert ("Farkas" in str(derivation)) == (formulation == "perceptron")


def test_the_page_holds_every_step_in_order():
    page = str(general("soft"))
    steps = [
        "minimise      ½‖w‖² + C Σᵢ ξᵢ",
        "L = ½‖w‖² + C Σᵢ ξᵢ − Σᵢ αᵢ(yᵢ(w·xᵢ + b) + ξᵢ − 1) − Σᵢ μᵢξᵢ",
        "∂L/∂w = w − Σᵢ αᵢyᵢxᵢ",
        "∂L/∂ξᵢ = C − αᵢ − μᵢ,   i = 1, …, n",
        "μᵢ = C − αᵢ",
        "maximise",
        "takes a kernel",
        "μᵢξᵢ = 0",
        "On any point with αᵢ > 0 and αᵢ < C:",
        "b = yᵢ − w·xᵢ",
        "Confirmed",
    ]
    places = [page.index(step) for step in steps]
    assert places == sorted(places)


CHANGED_PRIMALS = [
    ("hard", "1/2 ", "", [f"Σᵢ αᵢ − (1/4) {GRAM}", BALANCE, SIGN]),
    ("hard", ">= 1", ">= 2", [f"2 Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN]),
    ("soft", "C sum", "C/n sum", [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN, "αᵢ ≤ C/n"]),
    ("soft", ", xi_i >= 0", "", [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, "αᵢ = C", SIGN]),
    ("perceptron", ">= 1", ">= 1, b = 0", ["Σᵢ αᵢ", "Σᵢ αᵢyᵢxᵢ = 0", SIGN]),
]


@pytest.mark.parametrize(("formulation", "old", "new", "expected"), CHANGED_PRIMALS)
def test_a_miswritten_statement_fails_against_the_hand_written_program(monkeypatch, formulation, old, new, expected):
    changed = re.sub(r"\s+", " ", MODELS[formulation].statement).replace(old, new)
    monkeypatch.setitem(MODELS, formulation, replace(MODELS[formulation], statement=changed))
    derivation = optml.derive(formulation)
    assert statement(derivation.dual) == expected
    assert not derivation.ok
    assert "DIFFER" in str(derivation) and "NOT confirmed" in str(derivation)


def test_a_wrong_conjugate_is_not_confirmed(monkeypatch):
    huber = TABLE["huber"]
    monkeypatch.setitem(TABLE, "huber", replace(huber, least=lambda c, s, width: huber.least(c, s, 2 * width)))
    assert not optml.derive("min 1/3 ||w||^2 + sum_i huber(t_i - w.x_i, 1/5)").ok


def test_a_matrix_program_is_written_out_on_its_values():
    given = {"c": [1, 2], "A": [[1, 1]], "b": ["3/2"]}
    derivation = optml.derive("minimise c^T x subject to A x = b, x >= 0", parameters=given)
    assert "maximise      (3/2)ν₁" in str(derivation) and "ν₁ ≤ 2" in str(derivation)
    assert derivation.confirmation.comparisons[0].derived == pytest.approx(1.5)


def test_the_polynomial_of_li_hang_example_7_2():
    page = str(optml.derive("hard", *THREE))
    assert "α₁ + α₂ + α₃ − 9α₁² − 21α₁α₂ + 6α₁α₃ − (25/2)α₂² + 7α₂α₃ − α₃²" in page
    assert "α₁ + α₂ − α₃ = 0" in page and "w₁ = 3α₁ + 4α₂ − α₃" in page


@pytest.mark.parametrize(
    "case",
    [case for case in WORKED["svm"] if case["kernel"]["name"] == "linear" and "alpha" in case["expect"]][::2],
    ids=lambda case: case["id"],
)
def test_the_written_out_dual_takes_the_known_optimum(case):
    derivation = optml.derive("hard" if case["C"] is None else "soft", case["X"], case["y"], case["C"])
    (polynomial,) = derivation.points.write_out(derivation.dual.objective)
    optimum = {
        sp.Symbol(f"alpha_{k}", real=True): sp.Rational(value) for k, value in enumerate(case["expect"]["alpha"], 1)
    }
    objective = Fraction(case["expect"]["objective"])
    assert polynomial.xreplace(optimum) == objective
    assert derivation.confirmation.comparisons[0].derived == pytest.approx(float(objective), rel=1e-6)


def test_numbers_stay_as_typed_and_c_stays_a_letter():
    page = str(optml.derive("squared-hinge", [["1/3"], [0.67]], ["no", "yes"]))
    assert "w₁ = −(1/3)α₁ + (67/100)α₂" in page
    assert "α₁²/(4C)" in page


def test_c_without_points():
    derivation = optml.derive("soft", C="1/3")
    assert "αᵢ ≤ 1/3" in str(derivation)
    assert pytest.approx(1 / 3) == derivation.confirmation.comparisons[0].parameters["C"]


@pytest.mark.parametrize(("formulation", "optimum"), [("hard", np.inf), ("perceptron", np.inf), ("soft", 4)])
def test_inseparable_points(formulation, optimum):
    yours = optml.derive(formulation, *XOR).confirmation.comparisons[0]
    assert (yours.derived, yours.reference, yours.agrees) == (pytest.approx(optimum), pytest.approx(optimum), True)


@pytest.mark.parametrize("unit", [1e-8, 1e9])
def test_the_check_holds_in_any_unit(unit):
    yours = optml.derive("hard", np.array(THREE[0]) * unit, THREE[1]).confirmation.comparisons[0]
    assert yours.agrees and yours.derived * unit**2 == pytest.approx(0.25)


def test_the_farkas_check_holds_far_from_the_origin():
    yours = optml.derive("perceptron", np.array(THREE[0]) + 10**12, THREE[1]).confirmation.comparisons[0]
    assert (yours.derived, yours.agrees) == (0, True)


@pytest.mark.parametrize("formulation", ["hard", "perceptron"])
def test_classes_that_all_but_touch_are_not_called_inseparable(formulation):
    derivation = optml.derive(formulation, [[0], [1], [1 + Fraction(1, 3**18)], [2]], [1, 1, -1, -1])
    assert derivation.ok and derivation.confirmation.comparisons[0].derived != np.inf


@pytest.mark.parametrize("offset", [10**9, 10**17])
def test_points_past_float64_are_not_refuted(offset):
    derivation = optml.derive("hard", np.array(THREE[0]) + offset, THREE[1])
    assert derivation.ok
    assert ("seeded data alone" in str(derivation)) == (derivation.confirmation.comparisons[0].agrees is None)


@pytest.mark.parametrize(
    ("formulation", "shape"), [("hard", (3, 40)), ("soft", (4, 2)), ("squared-hinge", (25, 2)), ("perceptron", (35, 3))]
)
def test_long_output_stays_on_the_page(formulation, shape, tmp_path):
    X = np.random.default_rng(0).normal(size=shape).round(3)
    derivation = optml.derive(formulation, X, np.resize([1, -1], len(X)))
    assert max(map(len, str(derivation).split("Numerical check")[0].splitlines())) <= 102
    assert compile_latex(derivation.latex(), tmp_path).exists()


def test_notebook_and_json():
    derivation = general("hard")
    assert r"\sum_{i=1}^{n}\sum_{j=1}^{n}" in derivation._repr_markdown_()
    assert derivation._repr_html_() is None
    data = json.loads(json.dumps(jsonable(derivation)))
    assert data["dual"]["constraints"] == [BALANCE, SIGN]
    assert data["steps"][0]["lines"][1]["latex"] == r"\frac{1}{2}\Vert w\Vert ^{2}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("hinge",), "Choose from"),
        ((object(),), "optml.dual"),
        (("hard", THREE[0]), "go together"),
        (("hard", *THREE, 1), "has no C"),
        (("soft", *THREE, "inf"), "finite C"),
        (("soft", *THREE, 0), "positive"),
        (("soft", [[1], [2]], [1, 1]), "one class"),
        (("soft", [[1], [2]], [1, -1, 1]), "one label for each row"),
        (("soft", [[1, 2], [2]], [1, -1]), "equal length"),
        (("soft", [["w"], [2]], [1, -1]), "not a finite number"),
        (("soft", [[], []], [1, -1]), "empty"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(optml.InputError, match=message):
        optml.derive(*arguments)


@pytest.mark.parametrize("X", [np.zeros((100_000, 2)), np.zeros((2, 61)), [["1e400"], [1]], [["1e-40"], [1]]])
def test_size_limits(X):
    with pytest.raises(optml.SizeLimitError):
        optml.derive("hard", X, np.resize([1, -1], len(X)))
