"""Tests a dual against its primal: their optimal values must be equal on every instance."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from optml.core.arrays import Floats
from optml.core.display import Report, Table
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import whole
from optml.textbook.derivations.checked_value import TOLERANCE, describe
from optml.textbook.derivations.dual_hints import hint
from optml.textbook.derivations.dual_pair import Pair, Trial, UnusableProgram
from optml.textbook.derivations.instances import COSTS, KINDS, Instance, seeded_instances, shrink

ROUND = len(KINDS) * len(COSTS)  # every kind with every cost
MAX_INSTANCES = 10_000
_ENOUGH = 0.7  # the share of instances that must be decided before agreement is reported
_TRIALS_FOR_A_HINT = 2 * len(KINDS)


@dataclass(frozen=True)
class Counterexample:
    """Data on which the optimal values differ. C is None if neither function was given one.

    The values are signed for a primal that minimises and a dual that maximises: an infeasible primal and an unbounded
    dual are both inf.
    """

    X: Floats
    y: Floats
    C: float | None
    primal: float
    dual: float

    def as_dict(self) -> dict[str, Any]:
        return {"X": self.X, "y": self.y, "C": self.C, "primal": self.primal, "dual": self.dual}


@dataclass(frozen=True, repr=False)
class DualCheck(Report):
    """The outcome of `check_dual`. `undecided` counts the instances that settled nothing, by their reason."""

    n_agreed: int
    undecided: dict[str, int]
    counterexample: Counterexample | None = None
    hint: str | None = None

    @property
    def verdict(self) -> str:
        """One of "agree", "disagree" and "inconclusive"."""
        if self.counterexample is not None:
            return "disagree"
        return "agree" if self.n_agreed >= _ENOUGH * self.n_instances else "inconclusive"

    @property
    def ok(self) -> bool:
        return self.verdict == "agree"

    @property
    def n_instances(self) -> int:
        """The number of instances tried, up to the first disagreement."""
        return self.n_agreed + sum(self.undecided.values()) + (self.counterexample is not None)

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        found = self.counterexample
        if found is None:
            count = f"the optimal values agree to {TOLERANCE:.0e} on {self.n_agreed} of {self.n_instances} instances"
            notes = [f"Undecided on {times}: {reason}." for reason, times in self.undecided.items()]
            if self.ok:
                return [Table(f"Agreement: {count}.", (), [], [*notes, "This is evidence, not proof."])]
            return [Table(f"Inconclusive: no counterexample, but {count} only.", (), [], notes)]
        rows = [(k + 1, point, f"{label:+.0f}") for k, (point, label) in enumerate(zip(found.X, found.y, strict=True))]
        values = [("primal", describe(found.primal, math.inf)), ("dual", describe(found.dual, -math.inf))]
        title = "Not its dual: the optimal values differ on these points"
        return [
            Table(title + ("" if found.C is None else f", with C = {found.C:g}"), ("point", "x", "y"), rows),
            Table("Optimal values", (), values, [f"Hint: {self.hint}"]),
        ]

    def as_dict(self) -> dict[str, Any]:
        names = ("verdict", "ok", "n_instances", "n_agreed", "undecided", "hint")
        found = self.counterexample
        return {name: getattr(self, name) for name in names} | {"counterexample": found and found.as_dict()}


def check_dual(
    primal: Callable[..., Any], dual: Callable[..., Any], *, n_instances: int = ROUND, seed: int = 0
) -> DualCheck:
    """Look for data on which `dual` and `primal` have different optimal values.

    Each is a function of (X, y) or (X, y, C), with y in ±1, that returns a cvxpy.Problem or an object with
    `.problem`. The dual may maximise, or minimise the negative. Agreement is evidence, not proof.
    """
    pair, n_instances = Pair.of(primal, dual), whole(n_instances, "n_instances", len(KINDS))
    if n_instances > MAX_INSTANCES:
        raise SizeLimitError(f"n_instances is limited to {MAX_INSTANCES:,}. For more, run again with another seed.")
    stream = seeded_instances(whole(seed, "seed", 0))
    agreed: list[Trial] = []
    undecided: Counter[str] = Counter()
    errors = []
    for instance in islice(stream, n_instances):
        try:
            trial = pair.trial(instance)
        except UnusableProgram as error:
            errors.append(error)
            continue
        if trial.agrees is False:
            fresh = _decided(pair, list(islice(stream, _TRIALS_FOR_A_HINT)))
            return DualCheck(len(agreed), _with_errors(undecided, errors), *_explain(pair, trial, fresh))
        if trial.agrees:
            agreed.append(trial)
        else:
            undecided[trial.obstacle] += 1
    if len(errors) == n_instances:
        raise InputError(f"No instance could be tried: {errors[0]}.") from errors[0]
    return DualCheck(len(agreed), _with_errors(undecided, errors))


def _with_errors(undecided: Counter[str], errors: Sequence[Exception]) -> dict[str, int]:
    return dict(undecided) | ({f"a program was unusable; at first, {errors[0]}": len(errors)} if errors else {})


def _decided(pair: Pair, instances: Sequence[Instance]) -> list[Trial]:
    trials = []
    for instance in instances:
        try:
            trials.append(pair.trial(instance))
        except UnusableProgram:
            continue
    return [trial for trial in trials if trial.agrees is not None]


def _explain(pair: Pair, failure: Trial, others: Sequence[Trial]) -> tuple[Counterexample, str]:
    """Shrink the plainest failure, and name the mistake."""
    failures = [failure, *(trial for trial in others if not trial.agrees)]
    found = [min(failures, key=lambda trial: (_has_fractions(trial.instance.X), trial.instance.X.size))]

    def fails(instance: Instance) -> bool:
        smaller = [trial for trial in _decided(pair, [instance]) if not trial.agrees]
        found.extend(smaller)
        return bool(smaller)

    small = shrink(found[0].instance, fails)
    values = (found[-1].primal.number, found[-1].dual.number)
    counterexample = Counterexample(small.X, small.y, small.C if pair.takes_cost else None, *values)
    return counterexample, hint(pair, found[-1], [failure, *others])


def _has_fractions(X: Floats) -> bool:
    return bool((X % 1).any())
