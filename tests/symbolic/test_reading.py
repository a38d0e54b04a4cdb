"""Statements as people type them are read as they are meant, and others are refused with the cause."""

import pickle
import random

import numpy as np
import pytest
from duality_exercises import EXERCISES

import optml
from optml.symbolic import algebra
from optml.symbolic.lagrange import dualise
from optml.symbolic.posing import to_cvxpy
from optml.symbolic.reading import read_statement

SOFT = "minimise 1/2 ||w||^2 + C sum_i xi_i over w, b, xi_i subject to y_i (w.x_i + b) >= 1 - xi_i, xi_i >= 0"
SPELLINGS_OF_SOFT = [
    "minimize 0.5*||w||**2 + C*sum(xi_i) subject to y_i*(w'*x_i + b) >= 1 - xi_i and xi_i >= 0 for all i",
    "Minimize: ½‖w‖² + CΣᵢξᵢ\nSubject to: yᵢ(w·xᵢ+b) ≥ 1−ξᵢ ∀i\nξᵢ ≥ 0 ∀i",
    "min 1/2 w^2 + C sum xi_i st y_i(w x_i + b) >= 1 - xi_i; xi_i >= 0",
    "min 1/2 sum_{j=1}^d w_j^2 + C sum_{i=1}^m xi_i s.t. y_i (sum_j w_j x_ij + b) >= 1 - xi_i, xi_i >= 0",
    "min w.w/2 + C 1^T xi s.t. y_i f(x_i) >= 1 - xi_i, xi >= 0 where f(x) = <w, x> + b",
    "min_{w,b} |w|^2/2 + C sum_k max{0, 1 - y^(k) (w·x^(k) + b)}",
    "min w.w/2 + C sum_i xi_i s.t. w.x_i + b >= 1 - xi_i for y_i = +1, w.x_i + b <= xi_i - 1 if y_i = -1, xi >= 0",
    r"$$\min_{\beta,\beta_0} \frac12 ||\beta||^2 + C\sum_{i=1}^N \xi_i$$ subject to $\xi_i \ge 0$, "
    r"$y_i(x_i^T\beta + \beta_0) \ge 1 - \xi_i \ \forall i$.",
    r"""\begin{equation}\begin{array}{ll} \underset{\mathbf{w} \in \mathbb{R}^d, b \in \mathbb{R}, \boldsymbol{\xi} \in
    \mathbb{R}^n_+}{\text{minimize}} & \dfrac{1}{2}\lVert \mathbf{w} \rVert_2^2 + C \sum\limits_{i=1}^n \xi_i \\
    \text{subject to} & y_i \big( \langle \mathbf{w}, \phi(\mathbf{x}_i) \rangle + b \big) \ge 1 - \xi_i
    \quad (i = 1, \dots, n). \end{array}\label{eq:svm}\end{equation}""",
]


@pytest.mark.parametrize("text", SPELLINGS_OF_SOFT)
def test_spellings_of_the_soft_margin(text):
    assert str(dualise(read_statement(text))) == str(dualise(read_statement(SOFT)))


def test_letters_get_their_roles():
    statement = read_statement("min lambda ||w||^2 + sum_i s_i pinball(t_i - w.x_i - b, τ) s.t. cap: ||w||_1 <= r")
    assert (statement.unknown_names, statement.parameter_names) == (("w", "b"), ("lambda", "s", "tau", "r"))
    assert (statement.target, statement.names) == ("values", ("cap",))
    assert read_statement("min sum_i (y_i - w.x_i)^2", "values").target == "values"
    assert pickle.loads(pickle.dumps(statement)) == statement


@pytest.mark.parametrize("name", EXERCISES)
def test_a_printed_statement_reads_back(name):
    statement = read_statement(EXERCISES[name][0])
    for text in (str(statement), statement.latex()):
        again = read_statement(text, statement.target)
        assert str(again) == str(statement)
        assert list(map(algebra.indices_of, again.unknowns)).count(()) == sum(u.is_Symbol for u in statement.unknowns)


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("min -||w||^2 + sum_i (t_i - w.x_i)^2", "‖w‖²"),
        ("max 2/||w|| s.t. y_i (w.x_i + b) >= 1", "minimise ½‖w‖²"),
        ("min R^2 s.t. ||x_i - c||^2 <= R^2", "write R for it"),
        ("min x y s.t. x + y = 1", "x y is a product"),
        ("min x^2 + 3 x y + y^2", "bends the wrong way"),
        ("min x^3", "x³ bends both ways"),
        ("min x s.t. x^2 >= 1", "x² ≥ 1"),
        ("min x s.t. x^2 = 1", "equation x² = 1"),
        ("min sum_i y_i (w.x_i)^2", "for some data"),
        ("min (x^2 - 1)^2", "not linear"),
        ("min sum_i min(1, max(0, 1 - y_i w.x_i))", "max"),
        ("min log(1 + x^2)", "log"),
        ("min sin(x)", "sin"),
    ],
)
def test_what_is_not_convex_is_refused_with_its_term(text, term):
    with pytest.raises(optml.NotConvexError) as caught:
        read_statement(text)
    assert term in str(caught.value)


@pytest.mark.parametrize(
    ("text", "pointed_at", "message"),
    [
        ("minimise x^2 over x subject to x >= >= 1", ">= 1", "expected a letter, a number"),
        ("minimise (x + 1 over x", "(x", "never closed"),
        ("x^2 subject to x >= 1", "x^2", '"minimise" or "maximise"'),
        ("min x^2 s.t. x > 1", "> 1", "strict"),
        ("min x^2 >= 1", ">= 1", '"subject to"'),
        ("min x^2 s.t. x + 1", "x + 1", "no constraint"),
        ("min x^2 over x, q", "q", "occurs nowhere"),
        ("min ||w||^2 + xi_i s.t. w.x_i >= xi_i", "w||", "sum_i"),
        ("min ||w||^2 s.t. yi w.x_i >= 1", "i w", "subscript"),
        (r"\min \int x^2", r"\int", "no meaning"),
        ("min\n  ‖w‖² + C Σᵢ ξᵢ ?", "?", "line 2, character 18"),
    ],
)
def test_an_error_points_at_the_character(text, pointed_at, message):
    with pytest.raises(optml.InputError, match=message) as caught:
        read_statement(text)
    assert text[caught.value.position :].startswith(pointed_at)


@pytest.mark.parametrize(
    "text",
    [
        "min (" + " + ".join(f"x{k}" for k in range(30)) + ")^4 x1",
        "min " + " + ".join(f"x{k}^2" for k in range(50)),
        "min x s.t. " + ", ".join(f"x >= {k}" for k in range(100)),
    ],
)
def test_sizes_are_limited(text):
    with pytest.raises(optml.SizeLimitError):
        read_statement(text)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "Give a value for"),
        ({"a": 2, "P": np.eye(2), "q": [1, 1]}, "needs 1 − a ≥ 0"),
        ({"a": -1, "P": np.eye(2), "q": [1, 1]}, "not be negative"),
        ({"a": 0.5, "P": [[1, 2], [2, 1]], "q": [1, 1]}, "eigenvalue"),
        ({"a": 0.5, "P": np.eye(2), "q": [1, 1, 1]}, "length 3"),
        ({"a": 0.5, "P": np.eye(2), "q": 1}, "list of numbers"),
        ({"a": 0.5, "P": np.eye(2), "q": [1, np.nan]}, "finite"),
        ({"a": 0.5, "P": np.eye(2), "q": [1, 1], "z": 1}, "has no z"),
    ],
)
def test_values_that_do_not_fit_are_refused(parameters, message):
    with pytest.raises(optml.InputError, match=message):
        to_cvxpy(read_statement("min x^T P x + q^T x + (1 - a) ||x||_1"), parameters=parameters)


def test_constants_reach_the_exact_solver_exactly():
    posed = to_cvxpy(read_statement("min (1 - a) x^2/3 + 0.1 x s.t. 7 x >= c"), parameters={"a": "1/3", "c": 0.7})
    assert str(optml.solve_exact(posed.problem).objective) == "11/900"


def mangled(seed):
    rng = random.Random(seed)
    text = rng.choice([*SPELLINGS_OF_SOFT, *(primal for primal, *_ in EXERCISES.values())])
    start, other = rng.randrange(len(text)), rng.randrange(len(text))
    return text[:start] + text[other : other + rng.randrange(6)] + text[start + rng.randrange(4) :]


@pytest.mark.parametrize("block", range(3))
def test_a_slip_of_the_hand_gives_a_dual_or_a_message(block):
    derived = 0
    for seed in range(50 * block, 50 * block + 50):
        try:
            derived += bool(str(dualise(read_statement(mangled(seed)))))
        except optml.InputError as error:
            assert str(error)
    assert 0 < derived < 50


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("min 1/2 ||w||^2 + C Σi ξi s.t. yi(wTxi+b) ≥ 1-ξi, ξi≥0 for all i", SOFT),
        ("min x^2   (5.1)\ns.t. x >= 2   (5.2)\n x <= 3,\t(5.3a)", "min x^2 s.t. x >= 2, x <= 3"),
        (r"\min x^2 \quad (1) \\ s.t. x \ge \sqrt (2) \qquad (2)", "min x^2 s.t. x >= sqrt(2)"),
        ("min x^2 + y^2 s.t. 1) x >= 1\n(2) -y <= -2  # a note", "min x^2 + y^2 s.t. x >= 1, -y <= -2"),
        ("min f_0(x) = x^2 s.t. f_1(x) = 1 - x <= 0", "min x^2 s.t. 1 - x <= 0"),
        ("min y s.t. h(x, y) = x + y = 1, g(x) = max(x, 2x) <= 3", "min y s.t. x + y = 1, max(x, 2x) <= 3"),
    ],
)
def test_what_a_page_adds_or_loses_changes_no_formula(typed, meant):
    found, expected = read_statement(typed), read_statement(meant)
    assert set(found.unknowns) == set(expected.unknowns)
    assert algebra.is_zero(found.objective - expected.objective)
    for one, other in zip(found.constraints, expected.constraints, strict=True):
        assert algebra.is_zero(algebra.surplus(one) - algebra.surplus(other))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("min x^2 s.t. x >= 2 (3)", "number or a factor"),
        ("min 1/2 ||w||2 s.t. y_i w.x_i >= 1", "power of the norm"),
        ("min x^2 s.t. g(x) <= 0", "not defined"),
    ],
)
def test_what_only_looks_like_a_product_is_refused(typed, cause):
    with pytest.raises(optml.InputError, match=cause):
        read_statement(typed)


def test_a_family_that_only_multiplies_an_unknown_is_a_weight():
    text = "min 1/2 ||w||^2 + C sum_i p_i xi_i s.t. y_i (w.x_i + b) >= 1 - xi_i, xi_i >= 0, i = 1,2,⋯,N"
    assert list(read_statement(text).unknown_names) == ["w", "b", "xi"]
