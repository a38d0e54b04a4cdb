"""A fold's problems, one for each pair of classes, posed once at C = 1 for every C.

With β = C·u, the bounds and sums of u do not depend on C, while p and the ridge are divided by it. So a multiplier at
its bound follows that bound from one C to the next, with no work at all.
"""

from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats
from optml.svm.training import Task

_FEW_CAPPED = 1 / 8  # of the support vectors; with fewer at their bound, C hardly matters and β stays as it is
_ROUNDING = 1e-11  # of the multipliers' total size; a sum that is off by less counts as kept


class Start(NamedTuple):
    """An answer: the u of all the problems in a row, and the C that it is for."""

    u: Floats
    cost: float


class UnitProblems:
    """The variables of all problems lie end to end, from each of `starts` to the next."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks, self.forms = tasks, [task.form for task in tasks]
        self.sizes = np.array([len(form.p) for form in self.forms])
        self.starts = np.concatenate([[0], self.sizes.cumsum()])
        self.rows, self.p, self.lo, self.hi, self.ridge, self.groups = (
            np.concatenate([getattr(form, name) for form in self.forms])
            for name in ("rows", "p", "lo", "hi", "ridge", "groups")
        )
        self.sums = np.array([form.sums for form in self.forms])
        self.shifts = np.array([task.shift for task in tasks])
        self.unit = min(form.unit for form in self.forms)
        self._ends = np.abs(self.lo + self.hi)
        self.largest_bound = float(self._ends.max())
        self._sum_of = np.arange(len(tasks)).repeat(self.sizes) * self.sums.shape[1] + self.groups

    def own(self, values: Floats, problem: int) -> Floats:
        """One problem's part of an array with an entry for each variable."""
        return values[self.starts[problem] : self.starts[problem + 1]]

    def suits(self, start: Start | None) -> bool:
        return start is not None and len(start.u) == len(self.p)

    def factors(self, start: Start, cost: float) -> Floats:
        """What to multiply each problem's u by, for another C: 1 if β follows C, and else what leaves β as it is."""
        ratio, size, firsts = start.cost / cost, np.abs(start.u), self.starts[:-1]
        if self.sums.any():
            return np.ones(len(firsts))
        n_capped, n_support = np.add.reduceat(size == self._ends, firsts), np.add.reduceat(size > 0, firsts)
        stays = n_capped <= _FEW_CAPPED * n_support
        if ratio > 1:
            stays &= ~np.logical_or.reduceat(ratio * size > self._ends, firsts)
        return np.where(stays, ratio, 1.0)

    def feasible(self, u: Floats) -> Floats:
        """A feasible point near u. An answer to the same problems at another C is one already."""
        u = np.minimum(np.maximum(u, self.lo), self.hi)
        if not self.sums.size:  # a model with no intercept
            return u
        shortfalls = self.sums - np.bincount(self._sum_of, u, self.sums.size).reshape(self.sums.shape)
        allowed = _ROUNDING * np.add.reduceat(np.abs(u), self.starts[:-1])
        for problem in np.flatnonzero(np.abs(shortfalls).max(axis=1) > allowed).tolist():
            self.own(u, problem)[:] = self.forms[problem].feasible(self.own(u, problem))
        return u

    def first_point(self, start: Start | None, cost: float) -> Floats:
        """Where to begin at this C."""
        if start is None or not self.suits(start):
            return self.feasible(np.zeros(len(self.p)))
        return self.feasible(start.u * self.factors(start, cost).repeat(self.sizes))
