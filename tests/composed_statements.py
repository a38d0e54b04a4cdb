"""Seeded statements composed from losses, penalties and constraints, and slips to make in their duals."""

import random
import re

# Each loss is its term, its constraints, and its further unknowns. F is the decision function.
CLASS_LOSSES = [
    ("sum_i xi_i", "y_i F >= 1 - xi_i, xi_i >= 0", "xi_i"),
    ("sum_i xi_i^2", "y_i F >= 1 - xi_i", "xi_i"),
    ("sum_i xi_i^2", "y_i F + xi_i >= 2, xi_i >= 0", "xi_i"),
    ("sum_i (xi_i + xi_i^2/2)", "y_i F >= 1 - xi_i, xi_i >= 0", "xi_i"),
    ("sum_i xi_i^(3/2)", "y_i F >= 1 - xi_i, xi_i >= 0", "xi_i"),
    ("sum_i s_i xi_i", "y_i F >= 1 - xi_i, xi_i >= 0", "xi_i"),
    ("sum_i e_i^2", "y_i F = 1 - e_i", "e_i"),
    ("max_i xi_i", "y_i F >= 1 - xi_i, xi_i >= 0", "xi_i"),
    ("||xi||", "y_i F >= 1 - xi_i", "xi_i"),
    ("sum_i xi_i", "y_i F >= 1 - xi_i + delta ||w||, xi_i >= 0", "xi_i"),
    ("(sum_i xi_i - nu n rho)", "y_i F >= rho - xi_i, xi_i >= 0, 0 <= rho <= 3", "rho, xi_i"),
    ("sum_i max(0, 1 - y_i F)", "", ""),
    ("sum_i max(0, 1 - y_i F)^2", "", ""),
    ("sum_i max(0, 1 - y_i F, 1 - 2 y_i F)", "", ""),
    ("sum_i log(1 + exp(-y_i F))", "", ""),
    ("sum_i exp(-y_i F)", "", ""),
    ("sum_i huber(max(0, 1 - y_i F))", "", ""),
]
VALUE_LOSSES = [
    ("sum_i (t_i - F)^2", "", ""),
    ("sum_i |F - t_i|", "", ""),
    ("sum_i |t_i - F|^3", "", ""),
    ("max_i |t_i - F|", "", ""),
    ("sum_i max(0, |t_i - F| - epsilon)", "", ""),
    ("sum_i max(0, |t_i - F| - epsilon)^2", "", ""),
    ("sum_i pinball(t_i - F, tau)", "", ""),
    ("sum_i huber(t_i - F, delta)", "", ""),
    ("sum_i xi_i", "|t_i - F| <= epsilon + xi_i, xi_i >= 0", "xi_i"),
    ("sum_i (xi_i + 2 xi_i^*)", "-xi_i^* <= t_i - F <= xi_i, xi_i >= 0, xi_i^* >= 0", "xi_i, xi_i^*"),
]
PENALTIES = ["1/2 ||w||^2", "lambda ||w||^2", "lambda/2 w.w", "||w||_1", "lambda ||w||", "||w||_inf", "||w||_1^2/2"]
PENALTIES += ["||w||_1 + lambda/2 ||w||^2", "1/2 ||w - v||^2", "1/2 w^T M w", "||w||_3"]
COSTS = ["C", "C/2", "1/n", "C/n", "3"]
INTERCEPTS = [("", ""), (" + b", ""), (" - b", ""), (" + b", " + b^2/2"), (" + b", " + |b|")]
EXTRAS = ["", "", "", "w >= 0", "||w||^2 <= r", "||w||_1 <= r", "||w||_inf <= 2", "1^T w = 1"]


def composed(seed):
    choose = random.Random(seed).choice
    loss, constraints, more = choose(choose([CLASS_LOSSES, VALUE_LOSSES]))
    intercept, its_penalty = choose(INTERCEPTS)
    unknowns = ", ".join(filter(None, ["w", "b" * bool(intercept), more]))
    constraints = ", ".join(filter(None, [constraints, choose(EXTRAS)]))
    text = f"minimise {choose(PENALTIES)}{its_penalty} + {choose(COSTS)} {loss} over {unknowns}"
    return (text + f" subject to {constraints}" * bool(constraints)).replace("F", f"(w.x_i{intercept})")


SLIPS = [
    ("½", ""),
    ("≥", "≤"),
    (" − ", " + "),
    (" = ", " ≤ "),
    ("C", "(2C)"),
    ("yᵢ", ""),
    ("_∞", "₁"),
    ("≤ ", "≤ 1.01 "),
]
SLIPS += [(r"\n {12}.*", ""), ("/4", "/2"), ("tᵢ", "tᵢ²")]


def with_slip(dual, seed):
    """The text of a dual with one slip, at one of the places where it can be made."""
    places = [(match.span(), new) for old, new in SLIPS for match in re.finditer(old, dual)]
    (start, end), new = random.Random(seed).choice(places)
    return dual[:start] + new + dual[end:]
