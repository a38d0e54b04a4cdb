"""Names the mistake in a dual by finding a repair after which it agrees with the primal."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import cvxpy as cp

from optml.textbook.derivations.function_pair import FunctionPair, rebuilt
from optml.textbook.derivations.instances import Instance
from optml.textbook.derivations.paired_optima import Trial, UnusableProgram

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
    Repair("upper", "The bound on α is n times too small, as with C/n for C.", bounds=lambda on: on.n_points),
    Repair("upper", "The bound on α is n times too large, as with C for C/n.", bounds=lambda on: 1 / on.n_points),
)
_ZERO_SUM = Repair("balance", "The dual lacks Σ αᵢ = 0, which comes from ∂L/∂b = 0.", add=lambda a, _: cp.sum(a) == 0)
_REPAIRS_WITH_COST = (
    Repair("upper", "The bound on α is 1 where it should be C.", bounds=lambda on: on.C),
    Repair("upper", "The bound on α is 1/C where it should be C.", bounds=lambda on: on.C**2),
    Repair("upper", "The dual lacks αᵢ ≤ C, or has a looser bound. It comes from ∂L/∂ξᵢ = 0.", add=_box),
    Repair("upper", "The dual needs 2C where it has C, as with 1/(2C) for 1/(4C).", cost=2.0),
    Repair("upper", "The dual needs C/2 where it has C, as with 1/(4C) for 1/(2C).", cost=0.5),
    Repair("curvature", _HALF, curvature=0.5, cost=0.5),  # the squared hinge, whose term in 1/C is quadratic too
)


def hint(pair: FunctionPair, counterexample: Trial, others: Sequence[Trial]) -> str:
    """One repair, or two, that settles the counterexample and every other trial; failing that, the side at fault."""
    repairs = list(_candidates(pair, counterexample.instance))
    trials = [counterexample, *sorted(others, key=lambda trial: trial.agrees is not False)]
    pairs = [both for both in combinations(repairs, 2) if both[0].part != both[1].part]
    for attempt in [*((repair,) for repair in repairs), *pairs]:
        if _settles(pair, attempt, trials):
            return " ".join(repair.hint for repair in attempt)
    return counterexample.direction


def _candidates(pair: FunctionPair, instance: Instance) -> Iterator[Repair]:
    yield from (repair for repair in _REPAIRS if pair.target == "classes" or repair.add is None)
    if pair.target == "values":
        yield _ZERO_SUM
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


def _settles(pair: FunctionPair, repairs: Sequence[Repair], trials: Sequence[Trial]) -> bool:
    """Whether the repaired dual agrees on the first trial, and disagrees on none."""
    try:
        verdicts = (_retry(pair, repairs, trial).agrees for trial in trials)
        return next(verdicts) is True and all(verdict is not False for verdict in verdicts)
    except UnusableProgram:
        return False


def _retry(pair: FunctionPair, repairs: Sequence[Repair], trial: Trial) -> Trial:
    instance = trial.instance
    problem = pair.dual.build(instance.having(C=instance.C * math.prod(repair.cost for repair in repairs)))
    dropped = [repair.drop for repair in repairs]
    constraints = [constraint for position, constraint in enumerate(problem.constraints) if position not in dropped]
    for alpha in [variable for variable in problem.variables() if variable.size == instance.n_points][:1]:
        constraints += [repair.add(cp.vec(alpha, order="C"), instance) for repair in repairs if repair.add]
    curvature = math.prod(repair.curvature for repair in repairs)
    bounds = math.prod(repair.bounds(instance) for repair in repairs)
    return replace(
        trial, dual=-pair.dual.minimum(_rescaled(cp.Problem(problem.objective, constraints), curvature, bounds))
    )


def _rescaled(problem: cp.Problem, curvature: float, bounds: float) -> cp.Problem:
    """The quadratic term, and the constants of the constraints, multiplied.

    The variables keep their constraints and stand for α/bounds. Then f(curvature·α)/curvature keeps a linear term.
    """

    def scaled(node: Any, _: Sequence[Any]) -> Any:
        return curvature * bounds * node if isinstance(node, cp.Variable) else None

    objective = rebuilt(problem.objective.expr, scaled) / curvature
    return cp.Problem(type(problem.objective)(objective), problem.constraints)
