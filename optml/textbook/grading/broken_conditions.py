"""Sentences about the conditions that a wrong answer breaks, and about what that costs."""

import math
from collections.abc import Iterator
from fractions import Fraction

from optml.certificate.rounded import ZERO, Fault, Rounded, bounds_hold, slopes, sums_hold
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.wording import (
    Hint,
    cap_name,
    coefficient_name,
    compared,
    listed,
    number,
    points,
    variable_name,
    vector,
)


def alpha_faults(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    """The dual's constraints; or, if α meets them, how far it falls short."""
    yield from _below_bound(state, key)
    yield from _above_bound(state)
    yield from _broken_sums(state, key)
    form, beta = state.problem.form, Rounded.exactly(state.problem.signed(state.answer.parts["alpha"]).values)
    if (
        bounds_hold(form, beta)
        and sums_hold(form, beta)
        and state.dual_objective < key.objective - key.doubt("objective")
    ):
        own, best = compared(state.dual_objective, key.objective, state.answer)
        yield f"α is feasible but not optimal: its dual value is {own} against {best}."
    if len(form.sums) == 1 and not state.one_offset_fits(state.dual_values, state.free):
        offers = listed(number(state.offers(state.dual_values).values[i], state.answer) for i in state.free)
        where = points([i % len(state.problem.y) for i in state.free])
        yield Hint(f"Its free support vectors, {where}, give b = {offers}, where they should agree.")


def _entries(state: EvaluatedAnswer, variables: list[int]) -> str:
    alpha = state.answer.parts["alpha"].values
    return listed(f"{variable_name(state.problem, i)} = {number(alpha[i], state.answer)}" for i in variables)


def _below_bound(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    if not (below := state.with_fault(Fault.BELOW_BOUND)):
        return
    verb, bounds = "is" if len(below) == 1 else "are", dict.fromkeys(state.alpha_bounds(i)[0] for i in below)
    if any(bounds):
        yield Hint(f"{_entries(state, below)} {verb} below the bound {listed(map(number, bounds))}.")
        return
    yield Hint(f"{_entries(state, below)} {verb} negative, but α ≥ 0 is required.")
    if (
        state.problem.model != "svc"
        or not state.is_balanced
        or not state.one_offset_fits(state.dual_values, state.support)
    ):
        return
    used = state.problem.used
    who = f"All {len(used)} points" if state.support == used else points(state.support).capitalize()
    yield Hint(f"{who} {'was' if len(state.support) == 1 else 'were'} forced onto the margin.")
    if idle := [i for i in below if key.status(i) == "never"]:  # a negative α may yet be positive at the optimum
        lowest = min(idle, key=state.answer.parts["alpha"].values.__getitem__)
        yield f"Set α{lowest + 1} = 0 and solve again."


def _above_bound(state: EvaluatedAnswer) -> Iterator[str]:
    if not (above := state.with_fault(Fault.ABOVE_BOUND)):
        return
    bounds = listed(dict.fromkeys(number(state.alpha_bounds(i)[1]) for i in above))
    cap = f"{cap_name(state.problem)} =" if state.problem.model == "svc" and state.problem.C else "the bound"
    yield Hint(f"{_entries(state, above)} exceed{'s' * (len(above) == 1)} {cap} {bounds}.")
    if state.problem.model == "svc" and state.problem.C and state.sums:
        alpha = state.answer.parts["alpha"]
        balance = Rounded(clipped(state, alpha.values), alpha.radii).through([state.problem.y])
        if not balance.covers([ZERO]):
            total = number(balance.values[0], state.answer)
            yield Hint(f"Clipping to {cap_name(state.problem)} is no repair: it gives Σαy = {total}.")


def clipped(state: EvaluatedAnswer, alpha: list[Fraction]) -> list[Fraction]:
    return [Fraction(min(value, state.alpha_bounds(i)[1])) for i, value in enumerate(alpha)]


def _broken_sums(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    for place, each in enumerate(state.sums):
        if each.holds:
            continue
        total = f"{each.name} = {number(each.found.values[0], state.answer)}, not {number(each.wanted)}"
        if place or each.wanted:
            yield Hint(f"{total}: that breaks a constraint of the dual.")
        elif key.w is not None and key.admits("w", state.w_from_alpha):
            yield Hint(f"α reproduces w, but {total}: it breaks the condition from the derivative in b.")
        else:
            yield Hint(f"{total}: that breaks the condition from the derivative in b.")


def stationarity_fault(state: EvaluatedAnswer) -> Iterator[str]:
    if state.alpha and "w" in state.answer.parts and not state.w_follows_alpha:
        formula = f"Σ{coefficient_name(state.problem)}x"
        yield Hint(f"w is not {formula}.")
        yield f"For this α, {formula} is {vector(state.w_from_alpha.values, state.answer)}."


def margin_faults(state: EvaluatedAnswer) -> Iterator[str]:
    """The worst point on either side of where its α puts it."""
    problem, n = state.problem, len(state.problem.y)
    is_classifier = problem.formulation.target == "classes"
    assumed = assumptions(state)
    kind = str if assumed or state.answer.lead is None else Hint  # what is assumed may come from the solution
    excess = state.offers(state.shifted).values
    for fault in (Fault.MUST_RISE, Fault.MUST_FALL):
        if not (found := state.with_fault(fault)):
            continue
        i = max(found, key=lambda i: abs(excess[i]))
        height = state.heights[i % n]
        start = f"With {assumed}, point" if assumed else "Point"
        has = "is misclassified: it has" if is_classifier and height < 0 else "has"
        value = f"{'y·f' if is_classifier else 'f'} = {number(height, state.answer)}"
        if state.alpha:
            value += f" and {variable_name(problem, i, numbered=False)} = {number(state.alpha.values[i], state.answer)}"
        yield kind(f"{start} {i % n + 1} {has} {value}, but {_demand(state, i, fault)}.")
        if others := sorted({j % n for j in found} - {i % n}):
            yield kind(f"The same condition fails at {points(others)}.")


def assumptions(state: EvaluatedAnswer) -> str:
    """The values that stand in for a b, ρ or ε that the answer does not give."""
    if not state.problem.form.sums:
        return ""
    first, last = state.offsets.values[0], state.offsets.values[-1]
    named = state.problem.formulation.named(state.b, (last - first) / 2)
    if len(named) == 1 and "b" in state.answer.parts:  # the one-class SVM's b is −ρ
        return ""
    missing = {name: value for name, value in named.items() if name not in state.answer.parts}
    letters = {"rho": "ρ", "epsilon": "ε"}
    return " and ".join(f"{letters.get(name, name)} = {number(value, state.answer)}" for name, value in missing.items())


def _demand(state: EvaluatedAnswer, i: int, fault: Fault) -> str:
    problem, needed = state.problem, state.needed_alpha(i)
    if problem.model != "svc" or not problem.weights[i]:
        name = variable_name(problem, i, numbered=False)
        return (
            "that breaks a constraint" if math.isinf(needed) else f"that needs {name} = {number(needed, state.answer)}"
        )
    if problem.form.ridge[i]:
        return f"the squared hinge needs α = 2 × {cap_name(problem)} × slack = {number(needed, state.answer)}"
    if fault == Fault.MUST_FALL:
        return "a point beyond the margin must have α = 0"
    return "a hard margin needs y·f ≥ 1" if math.isinf(needed) else f"y·f < 1 needs α = {cap_name(problem)}"


def objective_fault(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    """The answer's f against the optimal one."""
    if not state.problem.form.sums and state.b:  # it is no point of this problem
        return
    doubt = key.doubt("objective")
    is_feasible = all(math.isfinite(state.needed_alpha(i)) or not slope for i, slope in enumerate(_residuals(state)))
    own, best = compared(state.objective, key.objective, state.answer)
    least = min(state.heights[i] for i in state.problem.used)
    start = f"With {assumptions(state)}, the" if assumptions(state) else "The"
    if (
        state.problem.is_hard_margin
        and least > 0
        and (widened := state.squared_norm / least**2 / 2) > key.objective + doubt
    ):
        own, best = compared(widened, key.objective, state.answer)
        scaled = "" if least == 1 else "scaled so that the smallest y·f is 1, "
        shape = "boundary" if key.w is None else "line"
        yield (
            f"{start} {shape} separates the classes, but not by the widest margin: "
            f"{scaled}its objective is {own} against {best}."
        )
    elif is_feasible and state.objective > key.objective + doubt:
        yield f"{start} objective is {own} against the optimum {best}."
    elif not is_feasible and not state.has_optimal_values and state.objective < key.objective - doubt:
        yield f"The objective {own} is below the optimum {best} only because a constraint is broken."


def _residuals(state: EvaluatedAnswer) -> list[Fraction]:
    return slopes(state.problem.form, None, state.shifted).values
