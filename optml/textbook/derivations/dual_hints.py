"""Names the mistake in a dual by finding a repair after which it agrees with the primal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import cvxpy as cp

from optml.textbook.derivations.dual_pair import Pair, Trial, UnusableProgram
from optml.textbook.derivations.instances import Instance

_MOST_CONSTRAINTS = 5  # a dual with more has one for each point, and its numbering changes with the data


@dataclass(frozen=True)
class Repair:
    """A change to a dual. Only repairs to different parts are combined."""

    part: str
    hint: str
    curvature: float = 1.0
    bounds: Callable[[Instance], float] = lambda _: 1.0
    cost: float = 1.0
    add: Callable[[Any, Instance], Any] | None = None
    drop: int | None = None


def _box(alpha: Any, instance: Instance) -> Any:
    return alpha <= instance.C


_HALF = "The dual's quadratic term is twice too large: a ½ is lost there, or the primal has ‖w‖² for ½‖w‖²."
_REPAIRS = (
    Repair("curvature", _HALF, curvature=0.5),
    Repair("curvature", "The dual's quadratic term is half of what this primal calls for.", curvature=2.0),
    Repair("balance", "The dual lacks Σ αᵢyᵢ = 0, which comes from ∂L/∂b = 0.", add=lambda a, on: on.y @ a == 0),
    Repair("lower", "The dual lacks αᵢ ≥ 0, the sign of an inequality's multiplier.", add=lambda a, _: a >= 0),
    Repair("upper", "The bound on α is twice too large, as with 2C for C.", bounds=lambda _: 0.5),
    Repair("upper", "The bound on α is half of what it should be, as with C/2 for C.", bounds=lambda _: 2.0),
    Repair("upper", "The bound on α is n times too small, as with C/n for C.", bounds=lambda on: len(on.y)),
    Repair("upper", "The bound on α is n times too large, as with C for C/n.", bounds=lambda on: 1 / len(on.y)),
)
_REPAIRS_WITH_COST = (
    Repair("upper", "The bound on α is 1 where it should be C.", bounds=lambda on: on.C),
    Repair("upper", "The bound on α is 1/C where it should be C.", bounds=lambda on: on.C**2),
    Repair("upper", "The dual lacks αᵢ ≤ C, or has a looser bound. It comes from ∂L/∂ξᵢ = 0.", add=_box),
    Repair("upper", "The dual needs 2C where it has C, as with 1/(2C) for 1/(4C).", cost=2.0),
    Repair("upper", "The dual needs C/2 where it has C, as with 1/(4C) for 1/(2C).", cost=0.5),
    Repair("curvature", _HALF, curvature=0.5, cost=0.5),  # the squared hinge, whose term in 1/C is quadratic too
)


def hint(pair: Pair, counterexample: Trial, others: Sequence[Trial]) -> str:
    """One repair, or two, that settles the counterexample and every other trial; failing that, the side at fault."""
    repairs = list(_candidates(pair, counterexample.instance))
    trials = [counterexample, *sorted(others, key=lambda trial: trial.agrees is not False)]
    pairs = [both for both in combinations(repairs, 2) if both[0].part != both[1].part]
    for attempt in [*((repair,) for repair in repairs), *pairs]:
        if _settles(pair, attempt, trials):
            return " ".join(repair.hint for repair in attempt)
    return _direction(counterexample)


def _candidates(pair: Pair, instance: Instance) -> Iterator[Repair]:
    yield from _REPAIRS
    if pair.takes_cost:
        yield from _REPAIRS_WITH_COST
    n_constraints = len(pair.dual.build(instance).constraints)
    for position in range(n_constraints if n_constraints <= _MOST_CONSTRAINTS else 0):
        text = f"Constraint {position + 1} in the dual's list does not follow from this primal: remove it."
        yield Repair(f"constraint {position}", text, drop=position)
        if pair.takes_cost:
            yield Repair(
                "upper", f"Constraint {position + 1} in the dual's list should be αᵢ ≤ C.", add=_box, drop=position
            )


def _settles(pair: Pair, repairs: Sequence[Repair], trials: Sequence[Trial]) -> bool:
    """Whether the repaired dual agrees on the first trial, and disagrees on none."""
    try:
        verdicts = (_retry(pair, repairs, trial).agrees for trial in trials)
        return next(verdicts) is True and all(verdict is not False for verdict in verdicts)
    except UnusableProgram:
        return False


def _retry(pair: Pair, repairs: Sequence[Repair], trial: Trial) -> Trial:
    instance = trial.instance
    problem = pair.dual.build(replace(instance, C=instance.C * math.prod(repair.cost for repair in repairs)))
    dropped = [repair.drop for repair in repairs]
    constraints = [constraint for position, constraint in enumerate(problem.constraints) if position not in dropped]
    for alpha in [variable for variable in problem.variables() if variable.size == len(instance.y)][:1]:
        constraints += [repair.add(cp.vec(alpha, order="C"), instance) for repair in repairs if repair.add]
    form = pair.dual.compile(cp.Problem(problem.objective, constraints))
    for repair in repairs:
        form = form.scaled(repair.curvature, repair.bounds(instance))
    return replace(trial, dual=-form.minimum())


def _direction(trial: Trial) -> str:
    if trial.dual.number == -math.inf:
        return "The dual is infeasible, yet the dual of a feasible, bounded SVM admits α = 0. Check its constraints."
    if trial.dual.number > trial.primal.number:
        return "The dual exceeds the primal, against weak duality: it lacks a constraint or its objective is too large."
    return "The dual falls short of the primal: a constraint is too tight, or its objective is too small."
