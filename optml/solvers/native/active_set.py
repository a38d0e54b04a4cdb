"""Solves one dense block to rounding level by an active-set method, whatever its conditioning.

The members are the variables that move together. A Newton step takes them to the optimum of their face or to a
bound, where one leaves; at the optimum, the worst violator joins. The factor carries a ridge at the level of the
kernel's rounding, so a singular face is no special case: along a flat direction the step is huge and ends at a bound.
"""

import numpy as np
from scipy.linalg import lapack

from optml.core.arrays import EPS, Floats, Ints
from optml.core.compiled import compiled, inlined
from optml.core.threads import interruptible
from optml.solvers.native import factor
from optml.solvers.native.run import Run
from optml.solvers.native.switching import LONG_FACTORING

_REFINEMENTS = 4  # Newton steps on one face before its residual is put down to rounding
_IDLE_STEPS = 20  # steps of length 0 in a row, after which the method is taken to be cycling
_LOOSE_FACE = 1e-3  # of an outsider's violation; a face need not be solved further before that one joins
_DEPENDENT = 100  # times the ridge; a smaller pivot means that the variable depends on the others
_DIVERGING = 1e12  # times the goal; a multiplier that causes so much rounding will never come back
_LONG_CALL = 1e8  # operations between two looks at Ctrl-C
_LEAST_BEND = 0.01  # of what the ridge adds to a curvature; one below that is rounding


def solve_block(K: Floats, sizes: Floats, gradient: Floats, block: tuple, goal: float, run: Run) -> None:
    """Move β, in place, until the violation is `goal` or rounding bars the way.

    `block` is (β, lo, hi, groups, number of sums).
    """
    count, n_sums = len(K), block[-1]
    # Where sums are kept, a constant added to K changes no step, and makes K definite if it is so on Σd = 0.
    shift = (abs(float(np.sort(K.diagonal())[count // 2])) or 1.0) if n_sums else 0.0
    R = np.empty_like(K)
    ridge = _free_part(K, sizes, shift, *block[:3], R)

    def decompose() -> tuple[Floats, Ints, int, int]:
        return lapack.dpstrf(R.T, tol=_DEPENDENT * ridge.min(), lower=True, overwrite_a=True)

    # Pivoted Cholesky picks free variables that are independent. The others wait, and join if they violate.
    _, order, rank, _ = interruptible(decompose) if count > LONG_FACTORING else decompose()
    members, state = order.astype(np.int64) - 1, np.array([rank, 0, 0])
    remaining = 100 + 30 * count  # pivots; far more than it takes unless rounding makes it cycle
    while remaining > 0:
        budget = run.allowance(min(remaining, 1 + int(_LONG_CALL / ((state[0] + 100) * count))))
        steps = _pivot(K, R, members, state, shift, ridge, gradient, *block, goal, budget)
        run.steps += steps
        remaining = remaining - steps if steps == budget > 0 else 0


@compiled
def _free_part(K: Floats, sizes: Floats, shift: float, beta: Floats, lo: Floats, hi: Floats, out: Floats) -> Floats:
    """Put K + shift + ridge on the free variables, and 0 elsewhere, in `out`'s upper triangle. Returns the ridge."""
    ridge, free = np.empty(len(K)), np.empty(len(K))
    for i in range(len(K)):
        ridge[i] = 4 * EPS * np.sqrt(len(K)) * ((sizes[i] * sizes[i] + shift) or 1.0)
        free[i] = lo[i] < beta[i] < hi[i]
    for i in range(len(K)):
        source, target, others = K[i, i:], out[i, i:], free[i:]
        for k in range(len(source)):
            target[k] = (source[k] + shift) * free[i] * others[k]
        out[i, i] += free[i] * ridge[i]
    return ridge


@compiled
def _pivot(
    K: Floats,
    R: Floats,
    members: Ints,
    state: Ints,
    shift: float,
    ridge: Floats,
    g: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    groups: Ints,
    n_groups: int,
    goal: float,
    budget: int,
) -> int:
    """Take up to `budget` steps; fewer means finished. `state` is (members, steps on this face, idle steps)."""
    count = len(beta)
    sides, pull, residual = np.empty((1 + n_groups, count)), np.empty(count), np.empty(count)
    own_groups = np.empty(count, np.int64)
    for steps in range(budget):
        size = state[0]
        on_face, outside, entering = _price(members, size, g, beta, lo, hi, groups, n_groups, residual)
        if on_face <= max(goal / 4, _LOOSE_FACE * outside) or state[1] >= _REFINEMENTS:
            if outside <= goal / 2 or state[2] > _IDLE_STEPS:
                return steps
            for k in range(size):
                sides[0, k] = K[entering, members[k]] + shift
            factor.append(R, size, sides, K[entering, entering] + shift + ridge[entering], ridge[entering])
            members[size] = entering
            state[0], state[1], size = size + 1, 0, size + 1

        for k in range(size):
            sides[0, k], own_groups[k] = residual[members[k]], groups[members[k]]
        factor.solve_keeping_sums(R, size, own_groups, n_groups, sides)
        length = _advance(K, members, size, sides[0], ridge, residual, g, beta, lo, hi, pull)
        state[1], state[2] = state[1] + 1, 0 if length > 0 else state[2] + 1
        for k in range(size - 1, -1, -1):
            i = members[k]
            if abs(beta[i]) * ridge[i] > _DIVERGING * goal and hi[i] - lo[i] == np.inf:  # the caller looks into it
                return steps
            if (beta[i] == lo[i] and sides[0, k] < 0) or (beta[i] == hi[i] and sides[0, k] > 0):
                factor.remove(R, state[0], k)
                state[0], state[1] = state[0] - 1, 0
                for later in range(k, state[0]):
                    members[later] = members[later + 1]
    return budget


@inlined
def _price(
    members: Ints, size: int, g: Floats, beta: Floats, lo: Floats, hi: Floats, groups: Ints, n_groups: int, r: Floats
) -> tuple[float, float, int]:
    """Set r = g − b. Returns the members' largest residual, the others' largest violation, and whose that is."""
    for i in range(len(g)):
        r[i] = g[i]
    for group in range(n_groups):
        total, number, top = 0.0, 0, -np.inf
        for k in range(size):
            if groups[members[k]] == group:
                total, number = total + g[members[k]], number + 1
        if number == 0:
            for i in range(len(g)):
                if groups[i] == group and beta[i] < hi[i]:
                    top = max(top, g[i])
        level = total / number if number else top
        for i in range(len(g)):
            if groups[i] == group:
                r[i] = g[i] - level if level > -np.inf else 0.0  # where none can rise, none can fall
    on_face, outside, entering = 0.0, 0.0, 0
    for k in range(size):
        on_face = max(on_face, abs(r[members[k]]))
    for i in range(len(g)):
        violation = max(r[i] if beta[i] < hi[i] else 0.0, -r[i] if beta[i] > lo[i] else 0.0)
        if violation > outside:
            is_member = False
            for k in range(size if violation <= on_face else 0):
                is_member |= members[k] == i
            if not is_member:
                outside, entering = violation, i
    return on_face, outside, entering


@inlined
def _advance(
    K: Floats,
    members: Ints,
    size: int,
    d: Floats,
    ridge: Floats,
    r: Floats,
    g: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    pull: Floats,
) -> float:
    """Go along d to the best point or the first bound. Returns the length of the step."""
    for i in range(len(g)):
        pull[i] = 0.0
    for k in range(size):
        row, change = K[members[k]], d[k]
        for i in range(len(g)):
            pull[i] += change * row[i]
    slope, curvature, least, length, blocker = 0.0, 0.0, 0.0, np.inf, -1
    for k in range(size):
        i = members[k]
        slope += d[k] * r[i]
        curvature += d[k] * pull[i]
        least += ridge[i] * d[k] * d[k]
        room = ((hi[i] if d[k] > 0 else lo[i]) - beta[i]) / d[k]
        if d[k] != 0 and room < length:
            length, blocker = room, k
    if not slope > 0:
        return 0.0
    best = slope / max(curvature, _LEAST_BEND * least)
    if best < length:
        length, blocker = best, -1
    for k in range(size):
        i = members[k]
        beta[i] = (hi[i] if d[k] > 0 else lo[i]) if k == blocker else min(max(beta[i] + length * d[k], lo[i]), hi[i])
    for i in range(len(g)):
        g[i] -= length * pull[i]
    return length
