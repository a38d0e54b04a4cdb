"""The result of `trace`, as data and as the textbook's table."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from optml.core.display import Report, Table, show
from optml.perceptron.nearest_point import MAX_SUPPORT
from optml.textbook.tracing.hand_perceptron import HandPerceptron, Step

_PRINTED_STEPS = 100
_PRINTED_GRAM = 20


@dataclass(frozen=True)
class BadStep:
    """The first step, counted from 1, that breaks the rule. `index` is its point, if it has one."""

    number: int
    index: int | None
    reason: str


class Trace(Report):
    """`start` and each of `steps` hold index, w, b, alpha and margins. `w`, `b` and `alpha` are the last of them.

    In a cycle, the state after `cycle_start` updates returns every `cycle_length` updates. `novikoff` holds R², γ² and
    the bound. After a `bad_step`, `steps` holds the right steps that came before it.
    """

    def __init__(
        self, machine: HandPerceptron, steps: list[Step], cycle_start: int | None, bad: BadStep | None, replayed: bool
    ) -> None:
        self.X, self.y, self.gram = machine.X, machine.y, machine.gram
        self.form, self.eta, self.kernel = machine.form, machine.eta, machine.formula
        self.start, self.steps, self.updates = machine.start, steps, len(steps)
        last = steps[-1] if steps else self.start
        self.w, self.b, self.alpha, self.mistakes = last.w, last.b, last.alpha, last.mistakes
        self.converged = not self.mistakes
        self.cycle_start = cycle_start
        self.cycle_length = None if cycle_start is None else len(steps) - cycle_start
        self.bad_step, self.replayed = bad, replayed
        self.novikoff = machine.novikoff()

    @property
    def ok(self) -> bool:
        """Whether every replayed step follows the rule."""
        return self.bad_step is None

    def tables(self) -> list[Table]:
        notes = [self._outcome(), *self._verdict(), self._bound()]
        updates = Table(f"Perceptron, {self.form} form, η = {show(self.eta)}", self._header(), self._rows(), notes)
        if self.form == "primal" or len(self.y) > _PRINTED_GRAM:
            return [updates]
        rows = [(i, *row) for i, row in enumerate(self.gram, 1)]
        return [Table(f"Gram matrix, K(x, z) = {self.kernel}", ("", *(str(row[0]) for row in rows)), rows), updates]

    def as_dict(self) -> dict[str, Any]:
        names = (
            "form",
            "eta",
            "kernel",
            "converged",
            "updates",
            "w",
            "b",
            "alpha",
            "cycle_start",
            "cycle_length",
            "ok",
        )
        return {name: getattr(self, name) for name in names} | {
            "gram": self.gram if self.form == "dual" else None,
            "start": _entry(self.start),
            "steps": [_entry(step) for step in self.steps],
            "bad_step": self.bad_step and asdict(self.bad_step),
            "novikoff": self.novikoff and asdict(self.novikoff),
        }

    def _header(self) -> tuple[str, ...]:
        return "step", "point", "y·f before", "w" if self.form == "primal" else "α", "b"

    def _rows(self) -> list[tuple]:
        rows: list[tuple] = []
        states = [self.start, *self.steps]
        for number, step in enumerate(states):
            cause = (None, None) if step.index is None else (step.index + 1, states[number - 1].margins[step.index])
            rows.append((number, *cause, step.w if self.form == "primal" else step.alpha, step.b))
        return rows if self.updates <= _PRINTED_STEPS else [*rows[: _PRINTED_STEPS - 10], ("…",) * 5, *rows[-10:]]

    def _outcome(self) -> str:
        updates = f"{self.updates:,} update{'' if self.updates == 1 else 's'}"
        if self.converged:
            return f"Separated after {updates}" + (f": w = {show(self.w)}, b = {show(self.b)}." if self.w else ".")
        if self.cycle_start is not None:
            return (
                f"Cycle: step {self.updates} is back at step {self.cycle_start}, "
                f"so these {self.cycle_length} updates repeat for ever."
            )
        return f"Not separated after {updates}. Points with y·f ≤ 0: {', '.join(str(i + 1) for i in self.mistakes)}."

    def _verdict(self) -> list[str]:
        if self.bad_step:
            return [f"Step {self.bad_step.number} is wrong. {self.bad_step.reason}"]
        return ["Every step given follows the rule."] if self.replayed else []

    def _bound(self) -> str:
        theorem = self.novikoff
        if theorem is None:
            return f"Novikoff's bound is not given: it needs coef0 ≥ 0, and at most {MAX_SUPPORT} support vectors."
        if theorem.bound is None:
            return "The classes are not separable, so no order of updates ever ends."
        return (
            f"Novikoff: R² = {show(theorem.radius_squared)} and γ² = {show(theorem.margin_squared)}, so from this "
            f"start no order takes more than {math.floor(theorem.bound):,} updates."
        )


def _entry(step: Step) -> dict[str, Any]:
    return {"index": step.index, "w": step.w, "b": step.b, "alpha": step.alpha}
