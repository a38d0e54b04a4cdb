"""Runs the hand perceptron by a rule, or in a student's own order, and marks the student's steps."""

from collections.abc import Sequence

from optml.core.errors import InputError
from optml.core.validation import one_of, whole
from optml.textbook.tracing.hand_data import Vector, require_table_fits
from optml.textbook.tracing.hand_perceptron import HandPerceptron, PerceptronStep
from optml.textbook.tracing.perceptron_faults import WrittenStep, chosen_point, idle_update, read_claims, wrong_values
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.printing import BadStep

Order = str | list[int]


def run_perceptron(
    machine: HandPerceptron, start: PerceptronStep, order: str | Sequence[int] | None, claimed: object, max_updates: int
) -> Trace:
    """With no `order`, a claimed step may update on any mistake, and the other steps take the first."""
    n = len(machine.y)
    rule = _read_order("first" if order is None else order, n)
    limit = max_updates if isinstance(rule, str) else len(rule)
    require_table_fits(n, limit)
    claims = read_claims(claimed, machine)
    states = [start]
    cycle_start, bad_step = _follow(machine, states, rule, limit, claims, free_choice=order is None)
    return Trace(machine, states, cycle_start, bad_step, replayed=bool(claims) or not isinstance(rule, str))


def _follow(
    machine: HandPerceptron,
    states: list[PerceptronStep],
    rule: Order,
    limit: int,
    claims: list[WrittenStep],
    free_choice: bool,
) -> tuple[int | None, BadStep | None]:
    """Add the right steps to `states`. Returns the number of steps before a cycle, and the first bad step."""
    seen: dict[tuple[int, Vector], int] = {}
    for number in range(1, max(limit, len(claims)) + 1):
        state = states[-1]
        claim = claims[number - 1] if number <= len(claims) else None
        index = _next_point(state, rule, number)
        if index is None:
            return None, None if claim is None else BadStep(number, None, _nothing_to_do(state))
        if state.margins[index] > 0:
            return None, BadStep(number, index, idle_update(state, index))
        if claim is not None and free_choice:
            index = chosen_point(machine, state, claim)
        elif isinstance(rule, str):  # the margins and the next point settle all that follows
            earlier = seen.get((index, state.margins))
            if earlier is not None and claim is None:
                return earlier, None
            seen[index, state.margins] = number - 1
        following = machine.update(state, index)
        if claim is not None and claim != machine.written(following):
            return None, BadStep(number, index, wrong_values(machine, state, index, claim))
        states.append(following)
    return None, None


def _next_point(state: PerceptronStep, rule: Order, number: int) -> int | None:
    if not isinstance(rule, str):
        return rule[number - 1] if number <= len(rule) else None
    first = state.index + 1 if rule == "cyclic" and state.index is not None else 0
    return min(state.mistakes, key=lambda i: i < first, default=None)


def _nothing_to_do(state: PerceptronStep) -> str:
    if state.mistakes:
        return "The order names no point for this step."
    return "Every point already has y·f > 0, so the perceptron has stopped."


def _read_order(order: str | Sequence[int], n: int) -> Order:
    if isinstance(order, str):
        return one_of(order, "order", ("first", "cyclic"))
    if not hasattr(order, "__len__"):
        raise InputError(f'order must be "first", "cyclic" or a list of point indices, not {order!r}.')
    indices = [whole(index, "Each index in order", 0) for index in order]
    if indices and max(indices) >= n:
        raise InputError(f"order holds the index {max(indices)}, but the {n} points have the indices 0 to {n - 1}.")
    return indices
