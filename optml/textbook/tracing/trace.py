"""The perceptron's updates one by one in exact arithmetic, for a rule or for a student's own order."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import one_of, whole
from optml.textbook.tracing.faults import chosen_point, idle_update, read_claims, wrong_values
from optml.textbook.tracing.hand_perceptron import HandPerceptron, Step
from optml.textbook.tracing.steps_table import BadStep, Trace

MAX_TABLE_CELLS = 2_000_000  # points × updates


def trace(
    X: Any,
    y: Any,
    *,
    form: str = "primal",
    order: str | Sequence[int] | None = None,
    eta: Any = 1,
    w0: Any = None,
    b0: Any = 0,
    alpha0: Any = None,
    kernel: str = "linear",
    gamma: Any = "scale",
    degree: Any = 3,
    coef0: Any = 0,
    claimed: Sequence[tuple[Any, Any]] | None = None,
    max_updates: int = 2_000,
) -> Trace:
    """Run the perceptron on Fractions until it separates the points, repeats itself or reaches `max_updates`.

    `order` is "first" (always the first mistake), "cyclic" (carry on from the last update), or the indices, from 0, of
    the points to update on. `claimed` lists a student's (w, b) after each step, or (alpha, b) in the dual form. The
    first index or claim that breaks the rule ends the trace and becomes its `bad_step`. With no `order`, a claim may
    update on any mistake, and the other steps take the first.
    The dual form also takes kernel="poly", which is (gamma x·z + coef0)^degree, and may start from `alpha0`.
    """
    machine = HandPerceptron(X, y, form, eta, (w0, b0, alpha0), (kernel, gamma, degree, coef0))
    n = len(machine.y)
    any_order, order = order is None, "first" if order is None else order
    rule = one_of(order, "order", ("first", "cyclic")) if isinstance(order, str) else _indices(order, n)
    limit = whole(max_updates, "max_updates", 1) if isinstance(rule, str) else len(rule)
    if limit * n > MAX_TABLE_CELLS:
        raise SizeLimitError(
            f"A trace of {n} points is limited to {MAX_TABLE_CELLS // n:,} updates. Ask for fewer, or use Perceptron."
        )
    claims = read_claims(claimed, machine)
    steps, cycle_start, bad_step = _follow(machine, rule, limit, claims, len(claims) * any_order)
    return Trace(machine, steps, cycle_start, bad_step, replayed=bool(claims) or not isinstance(rule, str))


def _follow(
    machine: HandPerceptron, rule: str | list[int], limit: int, claims: list[tuple], n_free: int
) -> tuple[list[Step], int | None, BadStep | None]:
    """The right steps, the number of steps before a cycle if there is one, and the first bad step if there is one.

    The first `n_free` claims choose their own points.
    """
    steps: list[Step] = []
    state = machine.start
    seen: dict[tuple[int, tuple[Fraction, ...]], int] = {}
    for number in range(1, max(limit, len(claims)) + 1):
        index = _next_point(state, rule, number)
        if index is None:
            reason = _nothing_to_do(state) if number <= len(claims) else None
            return steps, None, None if reason is None else BadStep(number, None, reason)
        if state.margins[index] > 0:
            return steps, None, BadStep(number, index, idle_update(state, index))
        if number <= n_free:
            index = chosen_point(machine, state, claims[number - 1])
        elif isinstance(rule, str):  # the margins and the next point settle all that follows
            earlier = seen.get((index, state.margins))
            if earlier is not None and number > len(claims):
                return steps, earlier, None
            seen[index, state.margins] = len(steps)
        following = machine.update(state, index)
        if number <= len(claims) and claims[number - 1] != machine.written(following):
            return steps, None, BadStep(number, index, wrong_values(machine, state, index, claims[number - 1]))
        steps.append(state := following)
    return steps, None, None


def _next_point(state: Step, rule: str | list[int], number: int) -> int | None:
    if not isinstance(rule, str):
        return rule[number - 1] if number <= len(rule) else None
    first = state.index + 1 if rule == "cyclic" and state.index is not None else 0
    return min(state.mistakes, key=lambda i: i < first, default=None)


def _nothing_to_do(state: Step) -> str:
    if state.mistakes:
        return "The order names no point for this step."
    return "Every point already has y·f > 0, so the perceptron has stopped."


def _indices(order: Any, n: int) -> list[int]:
    if not hasattr(order, "__len__"):
        raise InputError(f'order must be "first", "cyclic" or a list of point indices, not {order!r}.')
    indices = [whole(index, "Each index in order", 0) for index in order]
    if indices and max(indices) >= n:
        raise InputError(f"order holds the index {max(indices)}, but the {n} points have the indices 0 to {n - 1}.")
    return indices
