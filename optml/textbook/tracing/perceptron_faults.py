"""Why a step in a student's perceptron table is wrong."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from optml.core.display import show
from optml.core.errors import InputError
from optml.svm.irrationals import read_rational
from optml.textbook.tracing.hand_data import Vector, listed, vector
from optml.textbook.tracing.hand_perceptron import HandPerceptron, PerceptronStep
from optml.textbook.tracing.printing import brief

WrittenStep = tuple[Vector, Fraction]


def read_claims(claimed: Any, machine: HandPerceptron) -> list[WrittenStep]:
    """The student's values after each step, as Fractions."""
    name = _name(machine)
    length = machine.X.shape[1] if machine.form == "primal" else len(machine.y)
    try:
        pairs = [] if claimed is None else [_with_b(step, machine.intercept) for step in claimed]
    except (TypeError, ValueError, IndexError):
        example = "one pair ({0}, b) for each step, such as [([3, 3], 1)]" if machine.intercept else "each step's {0}"
        raise InputError(f"claimed must list {example.format(name)}.") from None
    return [
        (vector(values, f"{name} of step {number}", length), read_rational(b, f"b of step {number}"))
        for number, (values, b) in enumerate(pairs, 1)
    ]


def _with_b(step: Any, intercept: bool) -> tuple[object, object]:
    """Without an intercept, a step may be its w or α alone."""
    if not intercept and (isinstance(step, str) or _is_number(step[0])):
        return step, 0
    values, b = step
    return values, b


def _is_number(entry: object) -> bool:
    return np.size(np.array(listed(entry), dtype=object)) == 1 and np.ndim(np.array(entry, dtype=object)) == 0


def idle_update(state: PerceptronStep, index: int) -> str:
    """The reason against updating on a point that is not a mistake."""
    numbers = ", ".join(str(i + 1) for i in state.mistakes)
    instead = f"Points with y·f ≤ 0: {numbers}." if numbers else "No point is, so the perceptron has stopped."
    margin = f"y·f = {brief(state.margins[index])}".replace("= ≈", "≈ ")
    return f"Point {index + 1} has {margin} > 0, so it is not a mistake. {instead}"


def chosen_point(machine: HandPerceptron, state: PerceptronStep, claim: WrittenStep) -> int:
    """The mistake whose update gives the claim: rightly, or else by a slip. Failing both, the first mistake."""
    right = (i for i in state.mistakes if machine.written(machine.update(state, i)) == claim)
    slipped = (i for i in state.mistakes if any(result == claim for _, result in _slips(machine, state, i)))
    return next(chain(right, slipped, state.mistakes))


def wrong_values(machine: HandPerceptron, state: PerceptronStep, index: int, claim: WrittenStep) -> str:
    """The right values, and the slip that gives the claimed ones."""
    name = _name(machine)
    values, b = machine.written(machine.update(state, index))
    slips = chain(_slips(machine, state, index), _other_points(machine, state))
    slip = next((reason for reason, result in slips if result == claim), None)
    if slip is None:
        parts = [f"entry {k + 1} of {name}" for k in range(len(values)) if values[k] != claim[0][k]]
        slip = f"Check the arithmetic for {' and '.join(parts + ['b'] * (b != claim[1]))}."
    right, wrong = f"{name} = {show(values)}", f"{name} = {show(claim[0])}"
    if machine.intercept or claim[1]:
        right, wrong = f"{right}, b = {show(b)}", f"{wrong}, b = {show(claim[1])}"
    return f"The update on point {index + 1} gives {right}, not {wrong}. {slip}"


def _slips(machine: HandPerceptron, state: PerceptronStep, index: int) -> Iterator[tuple[str, WrittenStep]]:
    """Common slips, each with the values that it would give."""
    name, sign, eta = _name(machine), int(machine.y[index]), machine.eta
    old, old_b = machine.written(state)
    new, new_b = machine.written(machine.update(state, index))
    change, rise = np.array(new) - np.array(old), new_b - old_b
    if not machine.intercept:
        yield "This perceptron has no intercept, so b stays at 0.", (new, eta * sign)
    no_label = "α grows by η whatever the label; y belongs in f." if name == "α" else "The label y is missing from w."
    factors: list[tuple[str, Fraction | int, Fraction | int]] = [
        ("Nothing was updated, but a point with y·f ≤ 0 is a mistake, even one on the line.", 0, 0),
        ("b was not updated: it changes by η y.", 1, 0),
        (f"Only b was updated; {name} changes too.", 0, 1),
        ("The update was subtracted instead of added, or the label y was left out.", -1, -1),
        (no_label, sign, 1),
        ("b moved the wrong way: with f = w·x + b, it changes by η y.", 1, -1),
        (f"{name} moved the wrong way.", -1, 1),
        (f"The step size η = {show(eta)} was left out.", 1 / eta, 1 / eta),
        (f"The step size η = {show(eta)} was left out of b.", 1, 1 / eta),
        (f"The step size η = {show(eta)} was left out of {name}.", 1 / eta, 1),
    ]
    for reason, factor, b_factor in factors:
        yield reason, (tuple(old + factor * change), old_b + b_factor * rise)


def _other_points(machine: HandPerceptron, state: PerceptronStep) -> Iterator[tuple[str, WrittenStep]]:
    for other, margin in enumerate(state.margins):
        verdict = "which is not a mistake" if margin > 0 else "which is a mistake too, but not the next in this order"
        yield f"That is the update on point {other + 1}, {verdict}.", machine.written(machine.update(state, other))


def _name(machine: HandPerceptron) -> str:
    return "w" if machine.form == "primal" else "α"
