"""The standard form that is recognised in a dual gives the primal's optimum and unknowns."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array

from optml import InputError
from optml.symbolic.box import box_form, why_no_box_form
from optml.symbolic.decision import decision_function
from optml.symbolic.lagrange import dualise
from optml.symbolic.posing import to_cvxpy
from optml.symbolic.reading import read_statement

RNG = np.random.default_rng(0)
LABELS = np.resize([1.0, -1.0], 14)
X = RNG.normal(size=(14, 3)) + LABELS[:, None] / 3 + 1
TARGETS = X @ [1, -2, 0.5] + RNG.normal(size=14)
WEIGHTS = RNG.integers(1, 4, 14)
VALUES = {"C": 0.7, "nu": 0.6, "epsilon": 0.2, "lambda": 0.3, "tau": 0.3, "C_+": 0.9, "C_-": 0.4, "delta": 0.5}

SOFT = "s.t. y_i (w.x_i + b) >= 1 - xi_i, xi_i >= 0"
TUBE = "s.t. t_i - w.x_i - b <= epsilon + xi_i, w.x_i + b - t_i <= epsilon + xi_i^*, xi_i, xi_i^* >= 0"
BOXES = {
    f"min 1/2 ||w||^2 + C sum_i xi_i {SOFT}": "w·x + b",
    f"min ||w||^2 + b^2 + C sum_i xi_i^2 {SOFT}": "w·x + b",
    f"min 1/2 ||w||^2 + sum_i C_{{y_i}} xi_i {SOFT}": "w·x + b",
    f"max -1/2 ||w||^2 - C sum_i xi_i {SOFT}": "w·x + b",
    "min lambda/2 ||w||^2 + 1/n sum_i max(0, 1 - y_i w.x_i)": "w·x",
    "min 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w.x_i - b))^2": "w·x − b",
    "min 1/2 ||w||^2 + C/2 sum_i e_i^2 s.t. y_i (w.x_i + b) = 1 - e_i": "w·x + b",
    "min 1/2 ||w||^2 + C sum_i (y_i - w.x_i - b)^2": "w·x + b",
    "min 1/2 ||w||^2 - nu rho + 1/n sum_i xi_i s.t. y_i (w.x_i + b) >= rho - xi_i, xi_i >= 0, rho >= 0": "w·x + b",
    "min 1/2 ||w||^2 - rho + 1/(nu n) sum_i xi_i s.t. w.x_i >= rho - xi_i, xi_i >= 0": "w·x − ρ",
    "min R + C/3 sum_i xi_i s.t. ||x_i - c||^2 <= R + xi_i, xi_i >= 0": "R − ‖x − c‖²",
    f"min 1/2 ||w||^2 + C sum_i (xi_i + xi_i^*) {TUBE}": "w·x + b",
    f"min 1/2 ||w||^2 + C (nu n epsilon + sum_i (xi_i + xi_i^*)) over w, b, eps {TUBE}, eps >= 0": "w·x + b",
    "min 1/2 ||w||^2 + C sum_i xi_i s.t. |w.x_i + b - t_i| <= epsilon + xi_i, xi_i >= 0": "w·x + b",
    "min 1/2 ||w||^2 + C sum_i max(0, |t_i - w.x_i - b| - epsilon)^2": "w·x + b",
    "min 1/2 ||w||^2 + C sum_i pinball(t_i - w.x_i - b, tau)": "w·x + b",
    "min 1/2 ||w||^2 + C sum_i (tau u_i + (1 - tau) v_i) s.t. t_i - w.x_i - b = u_i - v_i, u_i, v_i >= 0": "w·x + b",
    "min lambda ||w||^2 + sum_i huber(w.x_i + b - t_i, delta)": "w·x + b",
}


def arguments(statement):
    y = {"classes": LABELS, "values": TARGETS, None: None}[statement.target]
    return y, {name: VALUES[name] for name in statement.parameter_names}


def solved(box):
    """β, the sums' multipliers and D, straight from the standard form's definition."""
    beta = cp.Variable(len(box.p))
    value = box.p @ beta - (cp.sum_squares(X[box.rows].T @ beta) + box.constant * cp.sum(beta) ** 2) / 2
    value -= box.ridge @ cp.square(beta) / 2
    sums = [cp.sum(beta[box.groups == group]) == total for group, total in enumerate(box.sums)]
    bounds = [beta >= np.maximum(box.lo, -1e3), beta <= np.minimum(box.hi, 1e3)]
    best = cp.Problem(cp.Maximize(value), sums + bounds).solve("CLARABEL")
    return beta.value, [float(constraint.dual_value) for constraint in sums], best


@pytest.mark.parametrize("text", BOXES)
def test_the_box_solves_the_weighted_primal(text):
    statement = read_statement(text)
    dual, (y, parameters) = dualise(statement), arguments(statement)
    form, copies = box_form(dual), np.repeat(np.arange(len(X)), WEIGHTS)
    assert form is not None, why_no_box_form(dual)
    for tight in (False, True):
        box = form.evaluate(y, parameters, len(X), WEIGHTS, (X**2).sum(axis=1), tight=tight)
        beta, b, best = solved(box)
        if box.inequality(beta, b) >= 0:
            break
    assert box.inequality(beta, b) >= 0

    repeated = to_cvxpy(statement, X[copies], None if y is None else y[copies], parameters)
    optimum = pytest.approx(repeated.problem.solve("CLARABEL"), rel=1e-6)
    assert box.offset + box.scale * best == optimum
    primal, posed_dual = (to_cvxpy(side, csr_array(X), y, parameters, WEIGHTS) for side in (statement, dual.statement))
    assert posed_dual.problem.solve("CLARABEL") == optimum

    vector = beta @ X[box.rows]
    found = {form.vector: vector, **box.unknowns(beta, b, vector @ vector)}
    fixed = [primal.variables[name] == value for name, value in found.items()]
    at_found = cp.Problem(primal.problem.objective, primal.problem.constraints + fixed).solve("CLARABEL")
    assert at_found == pytest.approx(optimum.expected, rel=1e-4)
    for name, value in box.multipliers(beta).items():
        posed_dual.variables[name].value = value
    assert posed_dual.problem.objective.value == optimum

    decision = decision_function(dual)
    assert decision.text == BOXES[text]
    if "R" in found:
        assert decision(X, found) == pytest.approx(found["R"] - ((X - vector) ** 2).sum(axis=1))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"min ||w||_1 + C sum_i xi_i {SOFT}", "features"),
        ("min 1/2 ||w||^2 + C sum_i log(1 + exp(-y_i w.x_i))", "not quadratic"),
        ("min 1/2 ||w||^2 - nu rho + sum_i xi_i s.t. y_i w.x_i >= rho - xi_i, xi_i >= 0", "groups"),
        ("min x^2 s.t. x >= 1", "no data"),
    ],
)
def test_other_duals_are_declined_with_the_reason(text, reason):
    dual = dualise(read_statement(text))
    assert box_form(dual) is None
    assert reason in why_no_box_form(dual)


def test_exact_numbers_stay_exact():
    form = box_form(dualise(read_statement("min lambda/2 ||w||^2 + 1/n sum_i max(0, 1 - y_i (w.x_i + b))")))
    box = form.evaluate([1, -1, 1], {"λ": 0.1}, 3, exact=True)
    assert box.hi.tolist() == [Fraction(10, 3), 0, Fraction(10, 3)]
    assert all(type(value) is Fraction for value in (*box.p, *box.lo, *box.ridge, *box.sums, box.scale))
    with pytest.raises(InputError, match="is 0"):
        form.evaluate([1, -1, 1], {"λ": 0}, 3)
