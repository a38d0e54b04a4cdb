"""check_derivation follows a student's own letters and signs, and names the first line that does not follow."""

import pytest

import optml

GRAM = "sum_ij a_i a_j y_i y_j x_i.x_j"
SOFT = "L = 1/2 ||w||^2 + C sum_i xi_i - sum_i a_i (y_i (w.x_i + b) - 1 + xi_i) - sum_i r_i xi_i"
HARD = "L = 1/2 ||w||^2 + sum_i a_i (1 - y_i (w.x_i + b))"
FLIPPED = "L = 1/2 ||w||^2 + sum_i a_i (y_i (w.x_i + b) - 1)"
HINGE = "minimise 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w.x_i + b))"
RIDGE = "minimise 1/2 ||w||^2 + C/2 sum_i (t_i - w.x_i)^2"
BALL = "minimise R + C sum_i xi_i subject to ||x_i - c||^2 <= R + xi_i, xi_i >= 0"
CIRCLE = "minimise x^2 + 1 subject to (x - 2) (x - 4) <= 0"

RIGHT = {
    "in LaTeX": (
        "hard",
        r"\mathcal{L}(w, b, \alpha) = \frac{1}{2}\|w\|^2 - \sum_{i=1}^n \alpha_i [y^{(i)}(w^T x^{(i)} + b) - 1]",
        r"\nabla_w \mathcal{L}(w, b, \alpha) = w - \sum_{i=1}^n \alpha_i y^{(i)} x^{(i)} = 0",
        r"\frac{\partial}{\partial b} \mathcal{L}(w, b, \alpha) = \sum_{i=1}^n \alpha_i y^{(i)} = 0",
        r"\frac{\partial L}{\partial w} = 0 \Rightarrow w = \sum_i \alpha_i y_i x_i",
        r"L = \sum_i \alpha_i - \frac12 \|w\|^2 - b \sum_i \alpha_i y_i",
        r"W(\alpha) = \sum_i \alpha_i - \frac12 \sum_{i,j} y_i y_j \alpha_i \alpha_j \langle x_i, x_j \rangle",
    ),
    "with the KKT conditions": (
        "soft",
        SOFT,
        "dL/dxi_i = C - a_i - r_i",
        "a_i + r_i = C, a_i, r_i >= 0 so 0 <= a_i <= C",
        f"min_{{w,b,xi}} L(w, b, xi, a, r) = sum_i a_i - 1/2 {GRAM}",
        "= sum_i a_i - 1/2 ||sum_i a_i y_i x_i||^2",
        "a_i (y_i (w.x_i + b) - 1 + xi_i) = 0, (C - a_i) xi_i = 0",
        "0 < a_i < C => y_i (w.x_i + b) = 1",
        "a_i = 0 => y_i (w.x_i + b) >= 1",
        "b = y_j - sum_i a_i y_i x_i.x_j",
    ),
    "with multipliers that are negative": ("hard", FLIPPED, "w = -sum_i a_i y_i x_i", "a_i <= 0"),
    "with scaled multipliers": (
        "soft",
        SOFT.replace("- sum_i", "- C sum_i"),
        "w = C sum_i a_i y_i x_i",
        "0 <= a_i <= 1",
        f"max C sum_i a_i - C^2/2 {GRAM} s.t. 0 <= a_i <= 1, sum_i a_i y_i = 0",
    ),
    "without a Lagrangian": ("soft", "w = sum_i p_i y_i x_i", "q_i = C - p_i"),
    "with slacks of their own": (HINGE, SOFT.replace("xi_i", "s_i"), "C - a_i - r_i = 0", "r_i s_i = 0"),
    "with residuals of their own": (
        RIDGE,
        "L = 1/2 ||w||^2 + C/2 sum_i z_i^2 + sum_i m_i (w.x_i - t_i - z_i)",
        "z_i = m_i/C",
        "w = -sum_i m_i x_i",
    ),
    "after restating the primal": (
        HINGE,
        "min 1/2 ||w||^2 + sum_i u_i over w, b, u s.t. u_i >= C (1 - y_i (w.x_i + b)), u_i >= 0",
        "L = 1/2 ||w||^2 + sum_i u_i - sum_i a_i (u_i - C (1 - y_i (w.x_i + b))) - sum_i r_i u_i",
        "a_i <= 1",
    ),
    "of a ball": (
        BALL,
        "L = R + C sum_i xi_i - sum_i a_i (R + xi_i - ||x_i - c||^2) - sum_i g_i xi_i",
        "c = (sum_i a_i x_i)/(sum_i a_i)",
        "sum_i a_i = 1",
        "c = sum_i a_i x_i",
    ),
    "in one variable": (
        CIRCLE,
        "L(x, u) = x^2 + 1 + u (x^2 - 6x + 8)",
        "x = 3u/(1 + u)",
        "g(u) = 10 - u - 9/(1 + u)",
        "u (x - 2) (x - 4) = 0",
        "u = 2, x = 2",
    ),
    "in matrices": (
        "minimise x^T x subject to A x = b",
        "L(x, nu) = x^T x + nu^T (A x - b)",
        "∇_x L = 2x + A^T nu = 0",
        "x = -(1/2) A^T nu",
        "g(nu) = -(1/4) nu^T A A^T nu - b^T nu",
    ),
    "of a maximum": (
        "maximise 3 u + 2 v subject to u + v <= 4, u >= 0, v >= 0",
        "L = -3u - 2v + p (u + v - 4) - q u - r v",
        "p - q = 3",
        "L = -4p",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_derivations(name):
    primal, *steps = RIGHT[name]
    result = optml.check_derivation(primal, steps)
    assert (result.ok, result.first_wrong) == (True, None), result


WRONG = [
    ("soft", [SOFT.rpartition(" - sum")[0]], 1, "no multiplier for ξᵢ ≥ 0"),
    ("soft", [SOFT.replace("1/2 ", "")], 1, "‖w‖² in place of ½‖w‖²"),
    ("hard", [FLIPPED, "w = sum_i a_i y_i x_i"], 1, "wrong sign"),
    ("hard", [FLIPPED, "w = -sum_i a_i y_i x_i", "a_i >= 0"], 1, "line 3 takes aᵢ ≥ 0"),
    ("hard", [HARD, "∂L/∂b = sum_i a_i y_i"], 2, "is −Σᵢ aᵢyᵢ"),
    ("hard", [HARD, "sum_i a_i = 0"], 2, "Σᵢ aᵢyᵢ = 0"),
    ("hard", [HARD, "w = sum_i c_i y_i x_i"], 2, "neither the primal nor L"),
    ("hard", [HARD, "L = 1/2 sum_i a_i"], 2, "not L"),  # true at the optimum only
    ("hard", [HARD, "a_i > 0"], 2, "does not follow"),
    ("soft", [SOFT, "0 <= a_i <= C/2"], 2, "aᵢ ≤ C"),
    ("soft", [SOFT, "a_i xi_i = 0"], 2, "does not follow"),
    ("soft", [SOFT, "a_i > 0 => y_i (w.x_i + b) = 1"], 2, "does not follow"),
    ("soft", [SOFT, "b = y_j + w.x_j + 7"], 2, "does not follow"),
    ("soft", [SOFT, f"max sum_i a_i - 1/2 {GRAM} s.t. 0 <= a_i <= C"], 2, "lacks the constraint"),
    (HINGE, ["min 1/2 ||w||^2 + C sum_i xi_i s.t. y_i (w.x_i + b) >= 1 - xi_i"], 1, "not the same problem"),
    (CIRCLE, ["L = x^2 + 1 + u (x - 2) (x - 4)", "x = u"], 2, "x = 3u/(u + 1)"),  # it fits the optimum by luck
]


@pytest.mark.parametrize(("primal", "steps", "line", "why"), WRONG)
def test_wrong_derivations(primal, steps, line, why):
    result = optml.check_derivation(primal, steps)
    assert (bool(result), result.first_wrong) == (False, line)
    assert why in result.why and result.why in str(result)


def test_one_text_holds_a_step_on_each_line_and_a_statement_on_several():
    result = optml.check_derivation("hard", f"{HARD}\n\nw = sum_i a_i y_i x_i\n{optml.derive('hard').dual}\n")
    assert result.ok and len(result.steps) == 3


@pytest.mark.parametrize(("steps", "message"), [([], "list of texts"), ([HARD, "w = = 1"], "Line 2 cannot be read")])
def test_bad_input(steps, message):
    with pytest.raises(optml.InputError, match=message):
        optml.check_derivation("hard", steps)


@pytest.mark.parametrize(
    ("lines", "first_wrong"),
    [
        (["", "(2) L_x = 2x - a = 0", "g(a) = 2a - a^2/2", "g'(a) = 2 - a = 0", "a = 2  # so x = 1"], None),
        (["dg/da = 2 - a = 0 => a = 2"], None),
        (["dg/da = 2 - 2a = 0"], 2),
        (["dL/dx = x - y = 0"], 2),
    ],
)
def test_a_derivative_of_l_or_of_the_dual_function_must_be_that_derivative(lines, first_wrong):
    steps = ["1. L = x^2 + y^2 + a (2 - x - y)", *lines]
    assert optml.check_derivation("min x^2 + y^2 s.t. x + y >= 2", steps).first_wrong == first_wrong


@pytest.mark.parametrize("constraint", ["y_i w.x_i >= 1, w >= 0", "y_i w.x_i >= 1 + r ||w||"])
def test_a_printed_lagrangian_with_a_vector_multiplier_is_marked_right(constraint):
    primal = f"min 1/2 ||w||^2 s.t. {constraint}"
    lines = [line.get("text", "") for step in optml.derive(primal).as_dict()["steps"] for line in step["lines"]]
    assert not any("(−1)" in line for line in lines)
    assert optml.check_derivation(primal, [line for line in lines if line.startswith("L =")]).ok


def test_a_bound_that_holds_only_for_usual_weights_is_wrong():
    lagrangian = "L = 1/2 ||w||^2 + C sum_i xi_i - sum_i a_i (y_i (w.x_i + b) - 1 + xi_i) - sum_i m_i xi_i"
    assert optml.check_derivation("soft", [lagrangian, "a_i <= C", "a_i <= 50"]).first_wrong == 3
