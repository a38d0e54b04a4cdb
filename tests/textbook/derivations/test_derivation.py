"""derive computes the textbook's duals from their primals, writes them out exactly, and can fail its own check."""

import json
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
from optml.textbook.derivations.lagrange import dualize
from optml.textbook.derivations.notation import TEXT
from optml.textbook.derivations.primals import PRIMALS
from optml.textbook.derivations.sums import MULTIPLIERS, C, Dot, b, i, n, total, w, x, xi, y

alpha = MULTIPLIERS[0]
THREE = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]
GRAM = "ΣᵢΣⱼ αᵢαⱼyᵢyⱼ(xᵢ·xⱼ)"
BALANCE, SIGN = "Σᵢ αᵢyᵢ = 0", "αᵢ ≥ 0"
MARGIN = y[i] * (Dot(w, x[i]) + b)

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
        "μᵢξᵢ = 0",
        "Confirmed",
    ]
    places = [page.index(step) for step in steps]
    assert places == sorted(places)


CHANGED_PRIMALS = [
    ("hard", {"objective": Dot(w, w)}, [f"Σᵢ αᵢ − (1/4) {GRAM}", BALANCE, SIGN]),
    ("hard", {"variables": (w,), "constraints": (y[i] * Dot(w, x[i]) >= 1,)}, [f"Σᵢ αᵢ − ½ {GRAM}", SIGN]),
    ("hard", {"constraints": (MARGIN >= 2,)}, [f"2 Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN]),
    ("soft", {"objective": Dot(w, w) / 2 + C / n * total(xi[i])}, [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, SIGN, "αᵢ ≤ C/n"]),
    ("soft", {"constraints": (MARGIN + xi[i] >= 1,)}, [f"Σᵢ αᵢ − ½ {GRAM}", BALANCE, "αᵢ = C", SIGN]),
    (
        "squared-hinge",
        {"objective": (Dot(w, w) + C * total(xi[i] ** 2)) / 2},
        [f"Σᵢ αᵢ − (1/(2C)) Σᵢ αᵢ² − ½ {GRAM}", BALANCE, SIGN],
    ),
    (
        "perceptron",
        {"variables": (w,), "constraints": (y[i] * Dot(w, x[i]) >= 1,)},
        ["Σᵢ αᵢ", "Σᵢ αᵢyᵢxᵢ = 0", SIGN],
    ),
]


@pytest.mark.parametrize(("formulation", "change", "expected"), CHANGED_PRIMALS)
def test_a_changed_primal_changes_the_dual_and_fails_the_check(monkeypatch, formulation, change, expected):
    monkeypatch.setitem(PRIMALS, formulation, replace(PRIMALS[formulation], **change))
    derivation = optml.derive(formulation)
    assert statement(derivation.dual) == expected
    assert not derivation.ok
    assert "DIFFER" in str(derivation) and "NOT confirmed" in str(derivation)


def test_a_penalised_intercept_moves_into_the_objective():
    dual = dualize(replace(PRIMALS["hard"], objective=(Dot(w, w) + b**2) / 2))
    assert TEXT.write(dual.eliminations[1].condition) == "b = Σᵢ αᵢyᵢ"
    assert statement(dual)[1:] == [SIGN]
    assert "½ ΣᵢΣⱼ αᵢαⱼyᵢyⱼ " in statement(dual)[0] + " "


def test_a_needless_sign_constraint_keeps_its_multiplier_and_the_optimum(monkeypatch):
    primal = replace(PRIMALS["squared-hinge"], constraints=PRIMALS["soft"].constraints)
    monkeypatch.setitem(PRIMALS, "squared-hinge", primal)
    derivation = optml.derive("squared-hinge")
    assert statement(derivation.dual)[-1] == "μᵢ ≥ 0"
    assert derivation.ok


@pytest.mark.parametrize("objective", [-Dot(w, w), Dot(w, w) + b**4, Dot(w, w) + b * total(xi[i])])
def test_a_primal_out_of_reach_is_refused(objective):
    with pytest.raises(optml.InputError, match="cannot be eliminated"):
        dualize(replace(PRIMALS["soft"], objective=objective))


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
    optimum = {alpha[k]: sp.Rational(value) for k, value in enumerate(case["expect"]["alpha"], 1)}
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


@pytest.mark.parametrize("offset", [10**9, 10**13, 10**14])
def test_points_past_float64_are_undecided_not_refuted(offset):
    derivation = optml.derive("hard", np.array(THREE[0]) + offset, THREE[1])
    assert derivation.ok and derivation.confirmation.comparisons[0].agrees is None
    assert "seeded data alone" in str(derivation)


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
