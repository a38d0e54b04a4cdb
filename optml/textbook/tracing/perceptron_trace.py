"""The perceptron's trace, as data and as the textbook's table."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from optml.core.display import Report, Table, show
from optml.perceptron.nearest_point import MAX_SUPPORT
from optml.textbook.tracing import printing
from optml.textbook.tracing.hand_perceptron import ExactBound, HandPerceptron, PerceptronStep
from optml.textbook.tracing.printing import BadStep


class Trace(Report):
    """The perceptron's updates, as `optml.trace` returns them. Every number is a Fraction.

    Attributes
    ----------
    start : PerceptronStep
        The state before any update, with `w`, `b`, `alpha` and `margins`, which are each point's y·f.
    steps : list of PerceptronStep
        The state after each update, with the `index` of its point. After a `bad_step`, the right ones before it.
    w, b, alpha, mistakes
        Those of the last state. A kernel has no w.
    updates : int
        The number of steps.
    converged : bool
        Whether no mistake is left.
    cycle_start, cycle_length : int or None
        In a cycle, the state after `cycle_start` updates returns every `cycle_length` updates.
    ok : bool
        Whether every replayed step follows the rule.
    bad_step : BadStep or None
        The `number`, the `index` and the `reason` of the first that does not.
    gram : ndarray
        The kernel's value on each pair of points.
    exact : bool
        False if the kernel's values are irrational. They and the margins then have 60 right digits.
    novikoff : ExactBound or None
        `radius_squared`, `margin_squared` and the `bound` on the updates.

    Examples
    --------
    >>> import optml
    >>> [step.index for step in optml.trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).steps]
    [0, 2, 2, 2, 0, 2, 2]
    """

    def __init__(
        self,
        machine: HandPerceptron,
        states: list[PerceptronStep],
        cycle_start: int | None,
        bad: BadStep | None,
        replayed: bool,
    ) -> None:
        self._machine = machine
        self.X, self.y = machine.X, machine.y
        self.gram, self.kernel, self.exact = machine.gram.values, machine.gram.formula, machine.gram.exact
        self.form, self.eta, self.intercept = machine.form, machine.eta, machine.intercept
        self.start, *self.steps = states
        self.updates = len(self.steps)
        last = states[-1]
        self.w, self.b, self.alpha, self.mistakes = last.w, last.b, last.alpha, last.mistakes
        self.converged = not self.mistakes
        self.cycle_start = cycle_start
        self.cycle_length = None if cycle_start is None else self.updates - cycle_start
        self.bad_step, self.replayed = bad, replayed

    @property
    def ok(self) -> bool:
        return self.bad_step is None

    @cached_property
    def novikoff(self) -> ExactBound | None:
        return self._machine.novikoff(self.start)

    def tables(self) -> list[Table]:
        title = f"Perceptron{'' if self.intercept else ' through the origin'}, {self.form} form, η = {show(self.eta)}"
        header = ["step", "point", "y·f before", "w" if self.form == "primal" else "α"] + ["b"] * self.intercept
        notes = [self._outcome(), *printing.verdict(self.bad_step, self.replayed), self._bound()]
        updates = Table(title, header, printing.shortened(self._rows()), notes)
        if self.form == "primal":
            return [updates]
        return [*printing.gram_tables(self.gram, self.kernel, self.exact), updates]

    def as_dict(self) -> dict[str, Any]:
        settings = ("form", "eta", "kernel", "intercept", "exact")
        results = ("converged", "updates", "w", "b", "alpha", "cycle_start", "cycle_length", "ok")
        from_kernel = {
            "gram": self.gram if self.form == "dual" else None,
            "novikoff": self.novikoff and asdict(self.novikoff),
        }
        return {
            **{name: getattr(self, name) for name in settings + results},
            **{name: value if self.exact else printing.in_floats(value) for name, value in from_kernel.items()},
            "start": _entry(self.start),
            "steps": [_entry(step) for step in self.steps],
            "bad_step": self.bad_step and asdict(self.bad_step),
        }

    def _shown(self, value: object) -> str:
        return show(value) if self.exact else printing.brief(value)

    def _rows(self) -> list[Sequence[object]]:
        rows: list[Sequence[object]] = []
        before = self.start
        for number, step in enumerate([self.start, *self.steps]):
            cause = (None, None) if step.index is None else (step.index + 1, self._shown(before.margins[step.index]))
            values, b = self._machine.written(step)
            rows.append([number, *cause, values] + [b] * self.intercept)
            before = step
        return rows

    def _outcome(self) -> str:
        updates = printing.counted(self.updates, "update")
        if self.converged and self.w:
            return f"Separated after {updates}: w = {show(self.w)}{f', b = {show(self.b)}' * self.intercept}."
        if self.converged:
            return f"Separated after {updates}."
        if self.cycle_start is not None:
            repeated = "this update repeats" if self.cycle_length == 1 else f"these {self.cycle_length} updates repeat"
            return f"Cycle: step {self.updates} is back at step {self.cycle_start}, so {repeated} for ever."
        return f"Not separated after {updates}. Points with y·f ≤ 0: {', '.join(str(i + 1) for i in self.mistakes)}."

    def _bound(self) -> str:
        theorem = self.novikoff
        if theorem is None:
            return (
                "Novikoff's bound is not given: it needs a Gram matrix that is shown to be positive semidefinite, "
                f"and a clear margin with at most {MAX_SUPPORT} {'support vectors' if self.exact else 'points'}."
            )
        if theorem.bound is None:
            separable = "separable" if self.intercept else "separable through the origin"
            return f"The classes are not {separable}, so no order of updates ever ends."
        return (
            f"Novikoff: R² = {self._shown(theorem.radius_squared)} and γ² = {self._shown(theorem.margin_squared)}, "
            f"so from this start no order takes more than {math.floor(theorem.bound):,} updates."
        ).replace("= ≈", "≈ ")


def _entry(step: PerceptronStep) -> dict[str, Any]:
    return {"index": step.index, "w": step.w, "b": step.b, "alpha": step.alpha}
