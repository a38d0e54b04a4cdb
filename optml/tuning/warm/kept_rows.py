"""A kernel matrix whose rows are computed when they are first needed, and then serve every C, fold and pair."""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place
from optml.core.threads import checkpoint
from optml.kernels.grams import BLOCK_ENTRIES, TiledGram, copy_entries
from optml.tuning.warm.distances import write_rbf_rows

_ALL_AT_ONCE = 6e4  # nanoseconds; a matrix that takes less is quicker to make whole than to ask for in parts


class NoRoom(Exception):
    """More rows are needed than the memory that was set aside can hold."""


class KeptRows:
    """The row for column c is `values[slots[c]]`, once it has been fetched; until then its slot is −1.

    Entries are those of `gram`. An RBF kernel's come from the squared `distances`, if those are given.
    """

    def __init__(self, gram: TiledGram, distances: Floats | None, space: Floats) -> None:
        self.gram, self.distances = gram, distances
        self.count = count = gram.points.count
        capacity = min(count, len(space) // count)
        self.values = space[: capacity * count].reshape(capacity, count)
        self.columns, self.slots, self.n_kept = np.arange(count), np.full(count, -1), 0
        self.largest_entry = float(gram.sizes.max()) ** 2
        if capacity == count and count * count * gram.cost < _ALL_AT_ONCE:
            self.fetch(np.ones(count, dtype=bool))

    def fetch(self, wanted: np.ndarray) -> None:
        """Keep the rows of the columns that are flagged."""
        missing = np.flatnonzero(wanted & (self.slots < 0))
        if self.n_kept + len(missing) > len(self.values):
            raise NoRoom
        step = max(1, BLOCK_ENTRIES // self.count)
        for start in range(0, len(missing), step):
            checkpoint()
            rows = missing[start : start + step]
            out = self.values[self.n_kept : self.n_kept + len(rows)]
            if self.distances is None:
                self.gram.write_block(rows, self.columns, out)
            else:
                write_rbf_rows(self.distances, self.gram.formula.gamma, rows, out)
            self.slots[rows] = np.arange(self.n_kept, self.n_kept + len(rows))
            self.n_kept += len(rows)

    def block(self, columns: Ints) -> Floats:
        """K[columns, columns], whose rows are kept."""
        out, places = np.empty((len(columns), len(columns))), np.arange(len(columns))
        copy_entries(self.values, self.slots[columns], columns, out, places, places)
        return out

    def add(self, starts: Ints, columns: Ints, change: Floats, products: Floats) -> None:
        """To each line of `products`, add Σ change × row over that line's part of the variables."""
        if self.n_kept < self.count:
            wanted = np.zeros(self.count, dtype=bool)
            wanted[columns[change != 0]] = True
            self.fetch(wanted)
        _add_to_each(self.values, self.slots[columns], starts, change, products)


@compiled_in_place
def _add_to_each(values: Floats, slots: Ints, starts: Ints, change: Floats, products: Floats) -> None:
    for line in range(len(products)):
        first, last = starts[line], starts[line + 1]
        add_rows(values, slots[first:last], change[first:last], products[line])


@compiled_in_place
def add_rows(values: Floats, slots: Ints, change: Floats, out: Floats) -> None:
    """out += change @ values[slots]. Rows are taken two at a time, which halves the passes over `out`."""
    waiting = -1
    for k in range(len(slots)):
        if change[k] == 0:
            continue
        if waiting < 0:
            waiting = k
            continue
        first, second, first_change, second_change = (
            values[slots[waiting]],
            values[slots[k]],
            change[waiting],
            change[k],
        )
        for j in range(len(out)):
            out[j] += first_change * first[j] + second_change * second[j]
        waiting = -1
    if waiting >= 0:
        last, last_change = values[slots[waiting]], change[waiting]
        for j in range(len(out)):
            out[j] += last_change * last[j]
