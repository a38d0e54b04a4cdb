"""How SMO chooses its pairs. A rule is shown the current state each time, and ties go to the first point."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from optml.textbook.tracing.hand_smo import NOISE, EndlessStep, HandSmo, Pair, SmoStep

CurrentState = Callable[[], SmoStep]


def extreme_pair(machine: HandSmo, state: SmoStep) -> tuple[Pair, Fraction]:
    """The maximal violating pair, and by how much it violates: α is optimal exactly when that is not above 0.

    i has the least E of the points whose αy can rise, and j the greatest of those whose αy can fall.
    """
    errors = _comparable_errors(state)
    below_cap = [alpha < machine.C for alpha in state.alpha]
    above_zero = [alpha > 0 for alpha in state.alpha]
    rising = [k for k, label in enumerate(machine.y) if (below_cap if label > 0 else above_zero)[k]]
    falling = [k for k, label in enumerate(machine.y) if (above_zero if label > 0 else below_cap)[k]]
    i, j = min(rising, key=errors.__getitem__), max(falling, key=errors.__getitem__)
    return (i, j), errors[j] - errors[i]


def max_violation(machine: HandSmo, current: CurrentState, tol: Fraction) -> Iterator[Pair]:
    """The rule of Keerthi and others, on which LIBSVM's is built."""
    while True:
        pair, violation = extreme_pair(machine, current())
        if violation <= tol:
            return
        yield pair


def platt(machine: HandSmo, current: CurrentState, tol: Fraction) -> Iterator[Pair]:
    """Sweep over all points, then over those with 0 < α < C until they settle, and so on until nothing changes."""
    every_point = True
    while True:
        changed = False
        for j in range(len(machine.y)):
            state = current()
            if (every_point or machine.is_free(state.alpha[j])) and _violates(machine, state, j, tol):
                i = next((i for i in _partners(machine, state, j) if moves(machine, state, (i, j))), None)
                if i is not None:
                    changed = True
                    yield i, j
        if every_point and not changed:
            return
        every_point = not every_point and not changed


def moves(machine: HandSmo, state: SmoStep, pair: Pair) -> bool:
    """Whether a step on the pair changes α."""
    try:
        return machine.step(state, pair).alpha != state.alpha
    except EndlessStep:
        return True


def _violates(machine: HandSmo, state: SmoStep, k: int, tol: Fraction) -> bool:
    surplus, alpha = state.margins[k] - 1, state.alpha[k]
    return (surplus < -tol and alpha < machine.C) or (surplus > tol and alpha > 0)


def _partners(machine: HandSmo, state: SmoStep, j: int) -> Iterator[int]:
    """The free point of largest |Eᵢ − Eⱼ|, then all free points, then all; in order, where Platt's are random."""
    errors = _comparable_errors(state)
    free = [k for k, alpha in enumerate(state.alpha) if machine.is_free(alpha)]
    farthest = [max(free, key=lambda k: abs(errors[k] - errors[j]))] if len(free) > 1 else []
    return (i for i in dict.fromkeys([*farthest, *free, *range(len(errors))]) if i != j)


def _comparable_errors(state: SmoStep) -> list[Fraction]:
    """The errors, so that a tie stays a tie after rounding."""
    return list(state.errors) if state.exact else [round(error / NOISE) * NOISE for error in state.errors]


RULES = {"max-violation": max_violation, "platt": platt}
