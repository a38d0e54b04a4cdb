"""Finds rows that are exactly equal."""

import numpy as np

from optml.core.arrays import Ints, Matrix
from optml.core.compiled import compiled, inlined
from optml.kernels.points import Rows, as_rows, row_span


def first_copies(X: Matrix, labels: Ints) -> Ints:
    """For each row, the index of the first row that has the same values and the same label."""
    return _first_copies(as_rows(X), labels)


@compiled
def _first_copies(rows: Rows, labels: Ints) -> Ints:
    values, columns, starts, width = rows
    n_slots = 4
    while n_slots < 2 * len(labels):
        n_slots *= 2
    mixers, state = np.empty(width, np.uint64), np.uint64(1)
    for column in range(width):
        state = _scrambled(state + np.uint64(column))
        mixers[column] = state | np.uint64(1)
    keys, table, first = np.empty(len(labels), np.uint64), np.zeros(n_slots, np.int32), np.empty(len(labels), np.int64)
    for i in range(len(labels)):
        start, stop = row_span(rows, i)
        key = np.uint64(labels[i])
        if len(starts):
            for k in range(start, stop):
                key += _folded(values[k]) * mixers[columns[k]]
        else:
            for k in range(stop - start):
                key += _folded(values[start + k]) * mixers[k]
        keys[i] = _scrambled(key)
    for i in range(len(labels)):
        slot = np.int64(keys[i] & np.uint64(n_slots - 1))
        while table[slot]:  # a slot holds a row's index plus 1
            j = table[slot] - 1
            if keys[j] == keys[i] and labels[j] == labels[i] and _equal(rows, i, j):
                break
            slot = (slot + 1) & (n_slots - 1)
        if not table[slot]:
            table[slot] = i + 1
        first[i] = table[slot] - 1
    return first


@inlined
def _folded(value: float) -> np.uint64:
    """A number's bits, with the high half copied down, since small whole numbers differ only there. −0 counts as 0."""
    bits = np.float64(value).view(np.uint64) if value != 0 else np.uint64(0)
    return bits ^ (bits >> np.uint64(32))


@inlined
def _scrambled(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> np.uint64(29))


@inlined
def _equal(rows: Rows, i: int, j: int) -> bool:
    values, columns, starts, _ = rows
    (start, stop), (other, other_stop) = row_span(rows, i), row_span(rows, j)
    if stop - start != other_stop - other:
        return False
    for k in range(stop - start):
        if values[start + k] != values[other + k] or (len(starts) and columns[start + k] != columns[other + k]):
            return False
    return True
