"""Why a step in a student's perceptron table is wrong."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_fraction
from optml.textbook.tracing.hand_perceptron import HandPerceptron, Step, Vector, vector

Claim = tuple[Vector, Fraction]


def read_claims(claimed: Any, machine: HandPerceptron) -> list[Claim]:
    """The student's values after each step, as Fractions."""
    name, length = _name(machine), len(machine.written(machine.start)[0])
    try:
        pairs = [] if claimed is None else [(values, b) for values, b in claimed]
    except (TypeError, ValueError):
        raise InputError(f"claimed must list one pair ({name}, b) for each step, such as [([3, 3], 1)].") from None
    return [
        (vector(values, f"{name} of step {number}", length), to_fraction(b, f"b of step {number}"))
        for number, (values, b) in enumerate(pairs, 1)
    ]


def idle_update(state: Step, index: int) -> str:
    """The reason against updating on a point that is not a mistake."""
    numbers = ", ".join(str(i + 1) for i in state.mistakes)
    instead = f"Points with y·f ≤ 0: {numbers}." if numbers else "No point is, so the perceptron has stopped."
    return f"Point {index + 1} has y·f = {show(state.margins[index])} > 0, so it is not a mistake. {instead}"


def chosen_point(machine: HandPerceptron, state: Step, claim: Claim) -> int:
    """The mistake whose update gives the claim: rightly, or else by a slip. Failing both, the first mistake."""
    right = (i for i in state.mistakes if machine.written(machine.update(state, i)) == claim)
    slipped = (i for i in state.mistakes if any(result == claim for _, result in _slips(machine, state, i)))
    return next(chain(right, slipped, state.mistakes))


def wrong_values(machine: HandPerceptron, state: Step, index: int, claim: Claim) -> str:
    """The right values, and the slip that gives the claimed ones."""
    name, (values, b) = _name(machine), machine.written(machine.update(state, index))
    slips = chain(_slips(machine, state, index), _other_points(machine, state))
    slip = next((reason for reason, result in slips if result == claim), None)
    if slip is None:
        parts = [f"entry {k + 1} of {name}" for k in range(len(values)) if values[k] != claim[0][k]]
        slip = f"Check the arithmetic for {' and '.join(parts + ['b'] * (b != claim[1]))}."
    return (
        f"The update on point {index + 1} gives {name} = {show(values)}, b = {show(b)}, "
        f"not {name} = {show(claim[0])}, b = {show(claim[1])}. {slip}"
    )


def _slips(machine: HandPerceptron, state: Step, index: int) -> Iterator[tuple[str, Claim]]:
    """Common slips, each with the values that it would give."""
    name, sign, eta = _name(machine), int(machine.y[index]), machine.eta
    (old, old_b), (new, new_b) = machine.written(state), machine.written(machine.update(state, index))
    change, rise = np.array(new) - np.array(old), new_b - old_b
    no_label = "α grows by η whatever the label; y belongs in f." if name == "α" else "The label y is missing from w."
    factors: list[tuple[str, Any, Any]] = [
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


def _other_points(machine: HandPerceptron, state: Step) -> Iterator[tuple[str, Claim]]:
    for other, margin in enumerate(state.margins):
        verdict = "which is not a mistake" if margin > 0 else "which is a mistake too, but not the next in this order"
        yield f"That is the update on point {other + 1}, {verdict}.", machine.written(machine.update(state, other))


def _name(machine: HandPerceptron) -> str:
    return "w" if machine.form == "primal" else "α"
