"""A bounded cache of kernel rows, shared by all the pairs of a one-vs-one fit."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.kernels.grams import BLOCK_ENTRIES, Gram, MatrixGram, copy_entries, sum_of_rows

WORTH_CACHING = 5.0  # nanoseconds; a cheaper entry is computed faster than it is written to memory and read back


class _Shelf:
    """Cached rows K[i, members] for one class's members, in a ring where the oldest gives way."""

    def __init__(self, members: Ints, n_rows: int, capacity: int) -> None:
        self.members = members
        self.values = np.empty((capacity, len(members)))  # memory is taken only as rows are written
        self.slot_of = np.full(n_rows, -1)
        self.owner = np.full(capacity, -1)
        self.written = 0

    def fill(self, write: Callable[[Ints, "_Shelf", Floats], None], wanted: Ints, evict: bool) -> None:
        """Store as many of the wanted rows as there is room for."""
        capacity, step = len(self.owner), max(64, BLOCK_ENTRIES // len(self.members))
        room = max(capacity - self.written, capacity // 2 if evict else 0)
        missing = np.unique(wanted[self.slot_of[wanted] < 0])[:room]
        while len(missing):
            first = self.written % capacity
            rows, missing = np.split(missing, [min(step, capacity - first)])
            evicted = self.owner[first : first + len(rows)]
            self.slot_of[evicted[evicted >= 0]] = -1
            write(rows, self, self.values[first : first + len(rows)])
            evicted[:], self.slot_of[rows] = rows, first + np.arange(len(rows))
            self.written += len(rows)


class CachedGram(Gram):
    """Keeps rows of an expensive Gram matrix, split by class: K[i, class c] serves every pair that c is in.

    It is for one thread at a time; the work inside each call is still spread over threads.
    """

    def __init__(self, source: Gram, classes: Ints, megabytes: float) -> None:
        self.source, self.classes, self.cost = source, classes, MatrixGram.cost
        capacity = int(min(len(classes), megabytes * 2**20 / (8 * len(classes))))
        self.shelves = [_Shelf(np.flatnonzero(classes == c), len(classes), capacity) for c in range(classes.max() + 1)]
        self.position = np.empty(len(classes), dtype=np.int64)
        for shelf in self.shelves:
            self.position[shelf.members] = np.arange(len(shelf.members))

    def _by_shelf(self, rows: Ints) -> list[tuple[_Shelf, Ints]]:
        classes = self.classes[rows]
        return [(self.shelves[c], np.flatnonzero(classes == c)) for c in np.flatnonzero(np.bincount(classes))]

    def _write_rows(self, rows: Ints, shelf: _Shelf, out: Floats) -> None:
        """out = K[rows, members]. K is symmetric, so a member whose own row is cached already has its entries."""
        mirrors = self._by_shelf(rows)
        is_known = np.logical_and.reduce([mirror.slot_of[shelf.members] >= 0 for mirror, _ in mirrors])
        known, fresh = is_known.nonzero()[0], (~is_known).nonzero()[0]
        if len(fresh):  # the few rows are the side that the tiles copy into panels
            computed = self.source.block(shelf.members[fresh], rows)
            copy_entries(computed, np.arange(len(fresh)), np.arange(len(rows)), out.T, fresh, np.arange(len(rows)))
        for mirror, part in mirrors:
            slots = mirror.slot_of[shelf.members[known]]
            copy_entries(mirror.values, slots, self.position[rows[part]], out.T, known, part)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        out = np.empty((len(rows), len(columns)))
        for shelf, part in self._by_shelf(columns):
            if 2 * len(part) > len(shelf.members):
                shelf.fill(self._write_rows, rows, evict=True)
            slots = shelf.slot_of[rows]
            hit, miss = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
            copy_entries(shelf.values, slots[hit], self.position[columns[part]], out, hit, part)
            if len(miss):
                fresh = self.source.block(rows[miss], columns[part])
                copy_entries(fresh, np.arange(len(miss)), np.arange(len(part)), out, miss, part)
        return out

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        out = np.empty(len(rows))
        for shelf, part in self._by_shelf(rows):
            # Evicting means computing whole rows, which is waste once most variables are shrunk away.
            shelf.fill(self._write_rows, columns, evict=2 * len(part) > len(shelf.members))
            slots = shelf.slot_of[columns]
            hit = slots >= 0
            out[part] = sum_of_rows(shelf.values, slots[hit], coefficients[hit], self.position[rows[part]])
            if not hit.all():
                out[part] += self.source.product(rows[part], columns[~hit], coefficients[~hit])
        return out

    @property
    def sizes(self) -> Floats:
        return self.source.sizes

    def compensated(self) -> Gram | None:
        return self.source.compensated()

    @cached_property
    def error_bounds(self) -> Floats:
        return self.source.error_bounds
