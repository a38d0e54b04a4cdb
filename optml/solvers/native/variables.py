"""Some of a problem's variables side by side in one table, which is how the kernel methods' loops read them."""

from functools import cached_property

import numpy as np

from optml.certificate.standard_form import StandardForm
from optml.core.arrays import Bools, Floats, Ints

# The lines of a table, which has a column for each variable. The gradient is p − Kβ − ridge·β.
GRADIENT, BETA, LO, HI, RIDGE, GROUP, P, SIZE = range(8)


class Variables:
    """`ids` are their places in the form, and `rows` their data rows."""

    def __init__(self, ids: Ints, rows: Ints, table: Floats) -> None:
        self.ids, self.rows, self.table = ids, rows, table
        self.gradient, self.beta = table[GRADIENT], table[BETA]

    @classmethod
    def of(cls, form: StandardForm, beta: Floats) -> "Variables":
        """All of the form's, with the gradient that they would have at β = 0."""
        table = np.array([form.p, beta, form.lo, form.hi, form.ridge, form.groups, form.p, form.gram.sizes[form.rows]])
        return cls(np.arange(len(beta)), form.rows, table)

    @classmethod
    def joined(cls, parts: list["Variables"]) -> "Variables":
        ids, rows = np.concatenate([part.ids for part in parts]), np.concatenate([part.rows for part in parts])
        return cls(ids, rows, np.concatenate([part.table for part in parts], axis=1))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Ints) -> "Variables":
        return Variables(self.ids[positions], self.rows[positions], self.table.take(positions, axis=1))

    def split(self, flags: Bools) -> tuple["Variables", "Variables"]:
        """Those that are flagged, and the others."""
        return self.take(flags.nonzero()[0]), self.take((~flags).nonzero()[0])

    def free(self) -> Bools:
        return (self.table[LO] < self.beta) & (self.beta < self.table[HI])

    @cached_property
    def groups(self) -> Ints:
        return self.table[GROUP].astype(np.int64)
