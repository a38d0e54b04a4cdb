"""Solves a derived dual and its primal on data, and compares their certified optima."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np

from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.symbolic.lagrange import Dual
from optml.symbolic.notation import spelled
from optml.textbook.derivations.instances import KINDS, Instance, instances_of, with_trial_values
from optml.textbook.derivations.optima import TOLERANCE, CheckedValue, describe, minimum, minimum_of
from optml.textbook.derivations.paired_optima import Trial

_VERDICTS = {True: "agree", False: "DIFFER", None: "undecided"}
_YOURS = ("your points", "your values")
_MOST_DRAWS = 3 * len(KINDS)  # random linear programs are often infeasible together with their duals
_ENOUGH = 0.5  # the share of the seeded instances that must be decided

Reference = Callable[[Instance], cp.Problem]


@dataclass(frozen=True)
class OptimaPair:
    """The derived dual's optimum beside the primal's. An unbounded dual has an infeasible primal's infinity."""

    data: str
    parameters: dict[str, float]
    derived: float
    reference: float
    agrees: bool | None  # None where the certificate cannot settle it


@dataclass(frozen=True, repr=False)
class Confirmation(Report):
    """The numerical test of a derived dual, on seeded data and on the user's own."""

    reference: str
    comparisons: tuple[OptimaPair, ...]
    sign: int = 1

    @property
    def ok(self) -> bool:
        """Whether no instance disagrees, and at least half of the seeded ones agree."""
        seeded = [row.agrees is True for row in self.comparisons if row.data not in _YOURS]
        return all(row.agrees is not False for row in self.comparisons) and sum(seeded) >= max(1, _ENOUGH * len(seeded))

    def tables(self) -> list[Table]:
        header = ("data", *map(spelled, self.comparisons[0].parameters), "derived dual", "primal", "")
        rows = [
            (
                row.data,
                *(f"{value:.6g}" for value in row.parameters.values()),
                describe(row.derived, -self.sign * math.inf),
                describe(row.reference, self.sign * math.inf),
                _VERDICTS[row.agrees],
            )
            for row in self.comparisons
        ]
        outcome = f"Confirmed: the optima agree to {TOLERANCE:.2%}." if self.ok else "NOT confirmed."
        notes = [f"The reference is {self.reference}. {outcome}"]
        if self.ok and any(row.agrees is None and row.data in _YOURS for row in self.comparisons):
            notes.append("The solver could not settle your numbers, so this rests on the seeded data alone.")
        if not self.ok:
            notes.append(
                "If no point meets the curved constraints strictly, the dual may not reach the primal's value."
            )
        return [Table("Numerical check", header, rows, notes)]

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "reference": self.reference, "comparisons": list(map(vars, self.comparisons))}


def confirm(dual: Dual, yours: Instance | None, reference: Reference | None = None) -> Confirmation:
    """Compare on the user's values, if any, and always on seeded data, where every constraint comes to matter.

    The `reference` is the primal as a program that was written without the statement.
    """
    primal = dual.primal

    def trial(instance: Instance) -> Trial:
        try:
            values = instance.values_for(primal)
            typed = {"x": instance.X, "y": instance.y, "t": instance.y, **instance.parameters}
            is_seeded = instance.kind not in _YOURS  # the reference takes only floats
            optimum = minimum(reference(instance)) if reference and is_seeded else minimum_of(primal, values, typed)
            return Trial(instance, optimum, -minimum_of(dual.statement, values, typed))
        except InputError:  # such as a matrix that has no inverse on this instance
            if instance.kind in _YOURS:
                raise
            return Trial(instance, CheckedValue(math.nan), CheckedValue(math.nan))

    drawn = map(trial, islice(instances_of(primal, 0), _MOST_DRAWS))
    trials = list(islice((trial for trial in drawn if not trial.is_void or primal.is_concrete), len(KINDS)))
    trials = trials or [trial(next(instances_of(primal, 0)))]
    if yours is not None:
        if primal.has_data and yours.X is None:  # on classes of one size, which allow every ν
            yours = replace(trials[-1].instance, kind=yours.kind, parameters=yours.parameters)
        lengths: Mapping[str, int] = {**trials[0].instance.lengths, **yours.lengths}
        trials.insert(0, trial(with_trial_values(primal, replace(yours, lengths=lengths), np.random.default_rng(0), 3)))
    name = "the primal's own cvxpy program" if reference else "the primal as stated"
    return Confirmation(name, tuple(_comparison(trial, primal.sign) for trial in trials), primal.sign)


def _comparison(trial: Trial, sign: int) -> OptimaPair:
    numbers = {name: float(value) for name, value in trial.instance.parameters.items() if not np.ndim(value)}
    derived, reference = (sign * value.number + 0.0 for value in (trial.dual, trial.primal))
    return OptimaPair(trial.instance.kind, numbers, derived, reference, trial.agrees)
