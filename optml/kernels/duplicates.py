"""Finds rows that are exactly equal, with a hash table."""

import numpy as np

from optml.core.arrays import Ints, Matrix
from optml.core.compiled import compiled_in_place, inlined
from optml.kernels.points import Rows, as_rows, row_span

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads a product's bits well
_HALF = np.uint64(32)


def first_copies(X: Matrix, labels: Ints) -> Ints:
    """For each row, the index of the first row that has the same values and the same label."""
    rows, count = as_rows(X), len(labels)
    slots = np.full(2 << count.bit_length(), -1, dtype=np.int32)  # at least half stay empty
    first = np.empty(count, dtype=np.int64)
    _find_copies(rows, rows[0].view(np.uint64), labels, np.empty(count, dtype=np.uint64), slots, first)
    return first


@compiled_in_place
def _find_copies(rows: Rows, bits: np.ndarray, labels: Ints, keys: np.ndarray, slots: np.ndarray, first: Ints) -> None:
    values, columns, starts, _ = rows
    for i in range(len(labels)):
        start, stop = row_span(rows, i)
        key = np.uint64(labels[i])
        for k in range(start, stop):
            column = np.uint64(columns[k]) if len(starts) else k - start
            key += _scrambled(bits[k] + column * _GOLDEN) if values[k] != 0 else np.uint64(0)  # −0 counts as 0
        keys[i] = _scrambled(key)
    mask = len(slots) - 1
    for i in range(len(labels)):
        slot = np.int64(keys[i] >> _HALF) & mask
        while slots[slot] >= 0:
            j = np.int64(slots[slot])
            if keys[j] == keys[i] and labels[j] == labels[i] and _equal(rows, i, j):
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = i
        first[i] = slots[slot]


@inlined
def _scrambled(key: np.uint64) -> np.uint64:
    """The high half is copied down first, since small whole numbers differ only there."""
    key = (key ^ (key >> _HALF)) * _GOLDEN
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
