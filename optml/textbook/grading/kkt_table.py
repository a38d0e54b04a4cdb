"""The KKT conditions of an answer, point by point."""

import math

from optml.certificate.rounded import Fault
from optml.core.display import Table
from optml.textbook.grading.broken_conditions import assumptions
from optml.textbook.grading.check_result import PointCheck
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.wording import cap_name, coefficient_name, number, plain, variable_name, vector

_PRINTED_POINTS = 30


def point_checks(state: EvaluatedAnswer) -> list[PointCheck]:
    problem, answer = state.problem, state.answer
    alpha = state.alpha.values if state.alpha else None
    if alpha and len(alpha) > len(problem.y):
        alpha = problem.coefficients(alpha)
    found = []
    for i, (y, height, slack) in enumerate(zip(problem.y, state.heights, state.slacks, strict=True)):
        broken = next((_condition(state, j) for j in problem.variables_of(i) if state.faults[j]), None)
        found.append(
            PointCheck(
                y, plain(alpha[i], answer) if alpha else None, plain(height, answer), plain(slack, answer), broken
            )
        )
    return found


def kkt_table(state: EvaluatedAnswer, checks: list[PointCheck]) -> Table:
    """A long one shows the broken points first."""
    target = state.problem.formulation.target
    by_urgency = sorted(range(len(checks)), key=lambda i: (not checks[i].broken, checks[i].margin))
    holds = "ok" if state.alpha or state.problem.is_hard_margin else "need α"
    header = {"classes": ["y", "α", "y·f"], "values": ["t", "α − α*", "f"], None: ["α", "f"]}[target]
    rows = []
    for i in sorted(by_urgency[:_PRINTED_POINTS]):
        point = checks[i]
        label = [f"{int(point.y):+d}" if target == "classes" else point.y] if target else []
        verdict = f"fails: {point.broken}" if point.broken else holds
        rows.append((i + 1, *label, point.alpha, point.margin, point.slack, verdict))
    more = [f"  and {len(checks) - len(rows)} more"] if len(checks) > len(rows) else []
    return Table("KKT conditions of this answer", ("point", *header, "slack", "conditions"), rows, more + _notes(state))


def _condition(state: EvaluatedAnswer, i: int) -> str:
    problem, fault, name = state.problem, state.faults[i], variable_name(state.problem, i, numbered=False)
    low, high = state.alpha_bounds(i)
    is_c_svm, cap = problem.model == "svc" and problem.weights[i], cap_name(problem)
    if fault == Fault.BELOW_BOUND:
        return f"{name} ≥ {number(low)}"
    if fault == Fault.ABOVE_BOUND:
        return f"{name} ≤ {cap if is_c_svm else number(high)}"
    needed = state.needed_alpha(i)
    if not is_c_svm:
        return "its constraint" if math.isinf(needed) else f"{name} = {number(needed, state.answer)} at this f"
    if problem.form.ridge[i]:
        return f"α = 2 × {cap} × slack"
    if fault == Fault.MUST_FALL:
        return "α = 0 where y·f > 1"
    return "y·f ≥ 1" if problem.C is None else f"α = {cap} where y·f < 1"


def _notes(state: EvaluatedAnswer) -> list[str]:
    answer = state.answer
    notes = []
    for each in state.sums:
        verdict = "ok" if each.holds else f"fails, it must be {number(each.wanted)}"
        notes.append(f"{each.name} = {number(each.found.values[0], answer)}: {verdict}")
    if state.alpha and "w" in answer.parts:
        verdict = "ok" if state.w_follows_alpha else "fails, it is not w"
        notes.append(f"Σ{coefficient_name(state.problem)}x = {vector(state.w_from_alpha.values, answer)}: {verdict}")
    if state.alpha is None:
        notes.append("α was not given, so the conditions on it are not tested.")
    if answer.lead is None:
        notes.append("The table uses the optimal w.")
    if assumed := assumptions(state):
        notes.append(f"The table uses {assumed}, which the answer does not give.")
    if answer.places or answer.from_solver:
        notes.append("Each condition allows for the rounding of the answer.")
    return notes
