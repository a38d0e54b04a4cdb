"""Which variables to work on next, and which to set aside."""

import numpy as np

from optml.core.arrays import Bools, Floats, Ints
from optml.core.compiled import compiled, inlined


@compiled
def survey(
    active: Ints,
    gradient: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    groups: Ints,
    n_groups: int,
    sizes: Floats,
    p: Floats,
) -> tuple[Floats, Floats, float, int, int, tuple[float, ...]]:
    """All that the driver needs to know between rounds.

    For each group, the largest gradient that may rise and the smallest that may fall; how far out of order those are
    at worst; how many variables are free, and how many could join in no improving pair; and the totals: Σ|β|, the free
    variables' width, the size of the terms in Kβ, pᵀβ and βᵀKβ.
    """
    top, bottom, violation, n_free, free_widths = np.empty(n_groups), np.empty(n_groups), 0.0, 0, 0.0
    for group in range(n_groups):
        highest, lowest = -np.inf, np.inf
        for i in active:
            rises, falls = (groups[i] == group) & (beta[i] < hi[i]), (groups[i] == group) & (beta[i] > lo[i])
            highest = max(highest, gradient[i] if rises else -np.inf)
            lowest = min(lowest, gradient[i] if falls else np.inf)
            n_free, free_widths = n_free + (rises & falls), free_widths + (hi[i] - lo[i] if rises & falls else 0.0)
        top[group], bottom[group] = highest, lowest
        violation = max(violation, highest - lowest)
    n_idle, mass, squares, largest = 0, 0.0, 0.0, 0.0
    for i in active:
        n_idle += _is_idle(gradient[i], beta[i], lo[i], hi[i], top[groups[i]], bottom[groups[i]])
        largest = max(largest, sizes[i] if beta[i] != 0 else 0.0)
    linear = quadratic = 0.0
    for i in range(len(beta)):
        mass, squares = mass + abs(beta[i]), squares + (beta[i] * sizes[i]) ** 2
        linear, quadratic = linear + beta[i] * p[i], quadratic + beta[i] * (p[i] - gradient[i])
    totals = mass, free_widths, np.sqrt(squares) * largest, linear, quadratic
    return top, bottom, violation, n_free, n_idle, totals


@inlined
def _is_idle(gradient: float, beta: float, lo: float, hi: float, top: float, bottom: float) -> bool:
    return ((beta <= lo) & (gradient < bottom)) | ((beta >= hi) & (gradient > top))


@compiled
def idle(
    active: Ints, gradient: Floats, beta: Floats, lo: Floats, hi: Floats, groups: Ints, top: Floats, bottom: Floats
) -> Bools:
    """Which of the active variables sit at a bound with a gradient beyond their group's top or bottom."""
    flags = np.empty(len(active), np.bool_)
    for k, i in enumerate(active):
        flags[k] = _is_idle(gradient[i], beta[i], lo[i], hi[i], top[groups[i]], bottom[groups[i]])
    return flags


@compiled
def still_free(variables: Ints, beta: Floats, lo: Floats, hi: Floats, groups: Ints, group: int, limit: int) -> Ints:
    """The first `limit` of the variables that are free and in the group."""
    kept, count = np.empty(limit, np.int64), 0
    for i in variables:
        if count < limit and lo[i] < beta[i] < hi[i] and groups[i] == group:
            kept[count], count = i, count + 1
    return kept[:count]


@compiled
def without(active: Ints, chosen: Ints, n_variables: int) -> Ints:
    taken, rest, count = np.zeros(n_variables, np.bool_), np.empty(len(active) + 1, np.int64), 0
    for i in chosen:
        taken[i] = True
    for i in active:
        rest[count] = i
        count += not taken[i]
    return rest[:count]


@compiled
def choose(
    active: Ints,
    gradient: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    groups: Ints,
    group: int,
    kept: Ints,
    size: int,
) -> Ints:
    """The group's worst violators from both ends, followed by `kept`: at most `size` variables in all."""
    taken, chosen, count = np.zeros(len(beta), np.bool_), np.empty(size, np.int64), 0
    for i in kept:
        taken[i] = True
    keys, heap = np.empty(size + 1), np.empty(size + 1, np.int64)
    for side in (1.0, -1.0):
        wanted = (size - len(kept)) // 2 if side > 0 else size - len(kept) - count
        bound = hi if side > 0 else lo
        for k in range(wanted + 1):
            keys[k], heap[k] = -np.inf, -1
        for i in active:
            key = side * gradient[i] if beta[i] != bound[i] else -np.inf
            if key > keys[0] and groups[i] == group and not taken[i]:
                _replace_smallest(keys, heap, wanted, key, i)
        for k in range(wanted):
            if heap[k] >= 0:
                chosen[count], taken[heap[k]] = heap[k], True
                count += 1
    for k in range(len(kept)):
        chosen[count + k] = kept[k]
    return chosen[: count + len(kept)]


@inlined
def _replace_smallest(keys: Floats, heap: Ints, size: int, key: float, item: int) -> None:
    parent, child = 0, 1
    while child < size:
        child += (child + 1 < size) & (keys[child + 1] < keys[child])
        if keys[child] >= key:
            break
        keys[parent], heap[parent] = keys[child], heap[child]
        parent, child = child, 2 * child + 1
    keys[parent], heap[parent] = key, item
