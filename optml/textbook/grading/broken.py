"""Sentences about the conditions that a wrong answer breaks, and about what that costs."""

from collections.abc import Iterator
from fractions import Fraction

from optml.textbook.grading.answer import Part
from optml.textbook.grading.conditions import ABOVE_CAP, NEGATIVE, TOO_CLOSE, TOO_FAR, Conditions, combine
from optml.textbook.grading.key import Key
from optml.textbook.grading.wording import cap_name, listed, number, points, vector


def alpha_faults(state: Conditions, key: Key) -> Iterator[str]:
    """The dual's constraints; or, if α meets them, how far it falls short."""
    faults = [*_negative(state), *_above_cap(state), *_unbalanced(state, key)]
    yield from faults
    if not faults and not any(state.balance.values) and state.dual_objective < key.objective:
        value = number(state.dual_objective, state.answer)
        yield f"α is feasible but not optimal: its dual value is {value} against {number(key.objective)}."
    if len(state.free) > 1 and not state.one_intercept_fits(state.dual_values):
        offers = listed(number(state.intercept_from(i, state.dual_values), state.answer) for i in state.free)
        yield f"Its support vectors, {points(state.free)}, give b = {offers}, where they should agree."


def _entries(state: Conditions, indices: list[int]) -> str:
    return listed(f"α{i + 1} = {number(state.answer.parts['alpha'].values[i], state.answer)}" for i in indices)


def _negative(state: Conditions) -> Iterator[str]:
    if not (negative := state.with_fault(NEGATIVE)):
        return
    yield f"{_entries(state, negative)} {'is' if len(negative) == 1 else 'are'} negative, but α ≥ 0 is required."
    if state.is_balanced and state.one_intercept_fits(state.dual_values):
        lowest = min(negative, key=state.answer.parts["alpha"].values.__getitem__)
        who = f"All {len(state.used)} points" if state.support == state.used else points(state.support).capitalize()
        yield f"{who} were forced onto the margin. Set α{lowest + 1} = 0 and solve again."


def _above_cap(state: Conditions) -> Iterator[str]:
    if not (above := state.with_fault(ABOVE_CAP)):
        return
    bounds = listed(dict.fromkeys(number(state.caps[i] or Fraction(0)) for i in above))
    yield f"{_entries(state, above)} exceed{'s' * (len(above) == 1)} {cap_name(state.problem)} = {bounds}."
    clipped = state.clipped(state.answer.parts["alpha"].values)
    (balance,) = combine([state.problem.y], Part.exactly(clipped)).values
    if abs(balance) > state.balance.radii[0]:
        yield f"Clipping to {cap_name(state.problem)} is no repair: it gives Σαy = {number(balance, state.answer)}."


def _unbalanced(state: Conditions, key: Key) -> Iterator[str]:
    if state.is_balanced:
        return
    total = f"Σαy = {number(state.balance.values[0], state.answer)}, not 0"
    if key.w is not None and state.w_from_alpha.covers(key.w):
        yield f"α reproduces w, but {total}: the condition from the derivative in b was left out."
    else:
        yield f"{total}: that breaks the condition from the derivative in b."


def stationarity_fault(state: Conditions) -> Iterator[str]:
    if state.alpha and "w" in state.answer.parts and not state.w_follows_alpha:
        yield f"w is not Σαyx, which for this α is {vector(state.w_from_alpha.values, state.answer)}."


def margin_faults(state: Conditions) -> Iterator[str]:
    """The worst point on either side of where its α puts it."""
    for fault, pick in ((TOO_CLOSE, min), (TOO_FAR, max)):
        if not (found := state.with_fault(fault)):
            continue
        i = pick(found, key=state.margins.__getitem__)
        at = "Point" if "b" in state.answer.parts else f"With b = {number(state.b.values[0], state.answer)}, point"
        side = "is misclassified: it has" if state.margins[i] < 0 else "has"
        others = [j for j in found if j != i]
        also = f" The same condition fails at {points(others)}." if others else ""
        yield f"{at} {i + 1} {side} y·f = {number(state.margins[i], state.answer)}{_demand(state, i, fault)}.{also}"


def _demand(state: Conditions, i: int, fault: str) -> str:
    if state.alpha is None:
        return ", but a hard margin needs y·f ≥ 1"
    has, cost = f" and α = {number(state.alpha.values[i], state.answer)}, but", state.problem.cost[i]
    if cost and state.problem.loss == "squared_hinge":
        wanted = number(2 * cost * max(1 - state.margins[i], Fraction(0)), state.answer)
        return f"{has} the squared hinge needs α = 2 × {cap_name(state.problem)} × slack = {wanted}"
    if fault == TOO_FAR:
        return f"{has} a point beyond the margin must have α = 0"
    return f"{has} " + (f"y·f < 1 needs α = {cap_name(state.problem)}" if cost else "a hard margin needs y·f ≥ 1")


def objective_fault(state: Conditions, key: Key) -> Iterator[str]:
    """The answer's boundary against the optimal one."""
    own, best = number(state.objective, state.answer), number(key.objective)
    least = min(state.margins[i] for i in state.used)
    if state.problem.C is not None:
        if state.objective > key.objective:
            at = "The" if "b" in state.answer.parts else f"With b = {number(state.b.values[0], state.answer)}, the"
            yield f"{at} objective is {own} against the optimum {best}."
    elif least > 0 and (widened := state.squared_norm / least**2 / 2) > key.objective:
        scaled = "" if least == 1 else "scaled so that the smallest y·f is 1, "
        yield (
            f"The {'line' if key.w else 'boundary'} separates the classes, but not by the widest margin: {scaled}its "
            f"objective is {number(widened, state.answer)} against {best}, and its margin {_margin(widened)} against "
            f"{_margin(key.objective)}."
        )
    elif least < 1 and not state.has_optimal_w and state.objective < key.objective:
        yield f"The objective {own} is below the optimum {best} only because a constraint is broken."


def _margin(objective: Fraction) -> str:
    return f"{float(1 / (2 * objective)) ** 0.5:.6g}"
