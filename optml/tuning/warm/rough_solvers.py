"""Two ways to take a fold's problems from one candidate to the next. Neither proves anything."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optml.certificate.standard_form import Answer
from optml.core import threads
from optml.core.arrays import EPS, Floats, Ints
from optml.kernels.base_space import Expansion
from optml.solvers.native.active_set import solve_block
from optml.solvers.native.rough import RoughSolve
from optml.solvers.native.run import Run
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO, RIDGE, P
from optml.tuning.warm import rounds
from optml.tuning.warm.kept_rows import KeptRows, add_rows
from optml.tuning.warm.unit_problems import Start, UnitProblems

_MOST_EXACT_ROUNDS = 30  # for one problem; past these, rounding bars the way
_LARGE_MULTIPLIER = 100  # times the one that moves f by its unit; the dust that it leaves does nothing to f
_SAFE_FROM_ROUNDING = 100  # times the rounding of Kβ, which is updated many times and never computed afresh


class RoughSolver(ABC):
    """Call `begin` for each candidate, and then `solve` with ever finer goals until the `values` will do."""

    start: Start | None = None  # the answer so far

    @abstractmethod
    def begin(self, problems: UnitProblems, cost: float, start: Start | None) -> None:
        """Turn to these problems at this C. Without a `start`, it goes on from its own last answer."""

    @abstractmethod
    def solve(self, goal: float) -> float:
        """Returns the KKT violation, which is above the goal where rounding bars the way."""

    @abstractmethod
    def values(self) -> Floats:
        """The test rows' decision values, with a column for each problem."""


class EngineSolver(RoughSolver):
    """For any kernel and size. It keeps only the multipliers; `decide` turns answers into the test rows' values."""

    def __init__(self, decide: Callable[[list[Expansion]], Floats]) -> None:
        self.decide = decide

    def begin(self, problems: UnitProblems, cost: float, start: Start | None) -> None:
        self.problems, self.cost = problems, cost
        u = problems.first_point(start or self.start, cost)
        self.solves = [
            RoughSolve(replace(form, p=form.p / cost, ridge=form.ridge / cost), problems.own(u, problem))
            for problem, form in enumerate(problems.forms)
        ]

    def solve(self, goal: float) -> float:
        solved = [own.reach(goal / self.cost) for own in self.solves]
        self.answers = [Answer(self.cost * answer.beta, self.cost * answer.b) for answer, _ in solved]
        self.start = Start(np.concatenate([answer.beta for answer, _ in solved]), self.cost)
        return self.cost * max(violation for _, violation in solved)

    def values(self) -> Floats:
        pairs = zip(self.problems.tasks, self.answers, strict=True)
        return self.decide([task.expansion(answer) for task, answer in pairs])


class KeptSolver(RoughSolver):
    """For a kernel matrix that fits in memory. It keeps Ku at every column from one C to the next, so that only the
    multipliers that change cost anything, and the test rows' values come with no further work.

    `columns_of` gives the matrix's column for each row of the problems' training set.
    """

    def __init__(self, kernel: KeptRows, columns_of: Ints, test_columns: Ints) -> None:
        self.kernel, self.columns_of, self.test_columns = kernel, columns_of, test_columns
        self.problems: UnitProblems | None = None

    def begin(self, problems: UnitProblems, cost: float, start: Start | None) -> None:
        if problems is not self.problems:
            self._lay_out(problems)
        own, self.start = self.start, None  # until this candidate is solved, the products belong to no answer
        if start is None and own is not None:
            factors = problems.factors(own, cost)
            known = own.u * factors.repeat(problems.sizes)
            self.products *= factors[:, None]
            u = problems.feasible(known)
            self.kernel.add(problems.starts, self.columns, u - known, self.products)
        else:
            u = problems.first_point(start, cost)
            self.products: Floats = np.zeros((len(problems.forms), self.kernel.count))
            self.kernel.add(problems.starts, self.columns, u, self.products)
        self.table[BETA], self.table[P], self.table[RIDGE] = u, problems.p / cost, problems.ridge / cost
        self.cost, self.unit = cost, problems.unit / cost
        self.least_size = min(problems.largest_bound, _LARGE_MULTIPLIER * self.unit / self.kernel.largest_entry)
        self.progress = np.zeros((rounds.N_ROUNDS + 1, len(problems.forms)))

    def _lay_out(self, problems: UnitProblems) -> None:
        self.problems, self.starts, self.shifts = problems, problems.starts, problems.shifts
        self.columns, self.n_groups = self.columns_of[problems.rows], problems.sums.shape[1]
        self.table = np.empty((P + 1, len(problems.p)))
        self.table[LO], self.table[HI], self.table[GROUP] = problems.lo, problems.hi, problems.groups
        self.room = rounds.Room.made_for(int(problems.sizes.max()), self.n_groups)

    def solve(self, goal: float) -> float:
        kernel, goal, self.start = self.kernel, goal / self.cost, None
        arrays = kernel.values, kernel.slots, self.table, self.starts, self.columns, self.products, self.progress
        wanted, exact_rounds = np.zeros(kernel.count, dtype=bool), Counter[int]()
        status, problem = rounds.PAUSED, 0
        while status != rounds.DONE:
            threads.checkpoint()
            status, problem, size = rounds.run_rounds(
                *arrays, problem, goal, self.unit, self.least_size, self.room, wanted
            )
            if status == rounds.LACKS_ROWS:
                kernel.fetch(wanted)
            elif status == rounds.CRAWLS:
                exact_rounds[problem] += 1
                if exact_rounds[problem] > _MOST_EXACT_ROUNDS:
                    return np.inf
                self._solve_exactly(problem, self.room.chosen[:size], goal)
        u = self.table[BETA].copy()
        self.start = Start(u, self.cost)
        mass = np.add.reduceat(np.abs(u), self.starts[:-1]).max()
        rounding = _SAFE_FROM_ROUNDING * EPS * mass * kernel.largest_entry
        return self.cost * float(np.maximum(self.progress[rounds.VIOLATION].max(), rounding))

    def values(self) -> Floats:
        at_test = self.products.T[self.test_columns] + self.progress[rounds.INTERCEPT]
        return self.cost * at_test + self.shifts

    def _solve_exactly(self, problem: int, variables: Ints, goal: float) -> None:
        """Where SMO crawls, the engine's active-set method finishes the working set."""
        kernel, own, columns = self.kernel, self.table.take(variables, axis=1), self.columns[variables]
        K = kernel.block(columns)
        K.flat[:: len(K) + 1] += own[RIDGE]
        sizes = np.sqrt(kernel.gram.sizes[columns] ** 2 + own[RIDGE])
        block = own[BETA], own[LO], own[HI], own[GROUP].astype(np.int64), self.n_groups
        solve_block(K, sizes, own[GRADIENT], block, goal, Run())
        add_rows(kernel.values, kernel.slots[columns], own[BETA] - self.table[BETA, variables], self.products[problem])
        self.table[BETA, variables] = own[BETA]
