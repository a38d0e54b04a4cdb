"""Sparse linear equations in exact rationals: Gaussian elimination while it is cheap, then flint on the dense rest."""

import heapq
from collections import defaultdict
from math import lcm

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat, nmod_mat

from optml.certificate.conic.entries import Entries
from optml.certificate.conic.exact_arrays import Rationals
from optml.core.arrays import Bools
from optml.core.errors import SizeLimitError

_CHEAP = 100  # operations for one pivot; past that, flint's dense methods are faster
_DENSE_ROWS = 400  # a larger rest is eliminated further while a pivot costs less than this, too
_PRIME = 2**61 - 1  # ranks are found modulo this; whoever calls checks the result
_SECOND = 2e6  # units of work that take about a second


class ExactBudget:
    """The work that exact arithmetic may still do. It is counted, not timed, so that every run ends alike."""

    def __init__(self, seconds: float) -> None:
        self.left = seconds * _SECOND

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise SizeLimitError(
                "This problem needs too much work in exact arithmetic: its fractions would have very many digits. "
                "Use solve(), which proves bounds in floating point."
            )

    def spend_on_dense(self, size: int, bits: float, n_sides: int = 1) -> None:
        """One factorisation modulo a prime, then one product for each word of the solution's size × bits."""
        words = 1 + bits / 60
        self.spend(size**3 * (1 + words * (1 + words) * n_sides) / 1500)


class SparseElimination:
    """The equations M d = right. Where they are dependent, an independent set of them is kept."""

    def __init__(self, M: Entries, right: Rationals | None, budget: ExactBudget) -> None:
        self.n_unknowns, self.budget = M.shape[1], budget
        self.right = [fmpq(0)] * M.shape[0] if right is None else list(right.values)
        self.equations: list[dict[int, fmpq]] = [{} for _ in range(M.shape[0])]
        self.users: dict[int, set[int]] = defaultdict(set)  # the waiting equations that hold each unknown
        for row, column, value in zip(M.rows.tolist(), M.columns.tolist(), M.values.values, strict=True):
            if value:
                self.equations[row][column] = value
                self.users[column].add(row)
        budget.spend(len(M.rows))
        self.pivots: list[tuple[int, int]] = []
        self._eliminate(_CHEAP)
        if sum(map(bool, self.users.values())) > _DENSE_ROWS:
            self._eliminate(_DENSE_ROWS)
        self._choose_dense_rest()

    def _best_pivot(self, column: int) -> tuple[int, int]:
        """Markowitz's cost, and the shortest equation that holds this unknown."""
        row = min(self.users[column], key=lambda row: len(self.equations[row]))
        return (len(self.equations[row]) - 1) * (len(self.users[column]) - 1), row

    def _eliminate(self, dearest: int) -> None:
        while queue := [(self._best_pivot(column)[0], column) for column, users in self.users.items() if users]:
            heapq.heapify(queue)
            before = len(self.pivots)
            while queue and queue[0][0] <= dearest:
                listed, column = heapq.heappop(queue)
                if not self.users[column]:
                    continue
                cost, row = self._best_pivot(column)
                if cost > listed:
                    heapq.heappush(queue, (cost, column))
                    continue
                self._pivot(row, column)
                for other in self.equations[row]:
                    if 0 < len(self.users[other]) <= 2:  # a costlier change waits for the next sweep
                        heapq.heappush(queue, (self._best_pivot(other)[0], other))
            if len(self.pivots) == before:
                return

    def _pivot(self, row: int, column: int) -> None:
        equation = self.equations[row]
        for unknown in equation:
            self.users[unknown].discard(row)
        others = [(unknown, value) for unknown, value in equation.items() if unknown != column]
        words = 1 + (equation[column].height_bits() + self.right[row].height_bits()) / 500
        self.budget.spend((1 + len(self.users[column])) * (1 + len(others)) * words**1.5)
        for target_row in self.users.pop(column):
            target = self.equations[target_row]
            factor = target.pop(column) / equation[column]
            self.right[target_row] -= factor * self.right[row]
            for unknown, value in others:
                if changed := target.get(unknown, 0) - factor * value:
                    target[unknown] = changed
                    self.users[unknown].add(target_row)
                else:
                    del target[unknown]
                    self.users[unknown].discard(target_row)
        self.pivots.append((row, column))

    def _choose_dense_rest(self) -> None:
        rows = sorted(set().union(*self.users.values()))
        columns = [column for column, users in self.users.items() if users]
        self.dense_rows, self.dense_columns = [], []
        if rows:
            self.budget.spend(len(rows) * len(columns) * (1 + min(len(rows), len(columns)) / 750))
            matrix = nmod_mat(self._whole_numbers(rows, columns)[0], _PRIME)
            self.dense_columns = [columns[k] for k in _leading_columns(matrix)]
            full = len(self.dense_columns) == len(rows)
            self.dense_rows = rows if full else [rows[k] for k in _leading_columns(matrix.transpose())]

    def _whole_numbers(self, rows: list[int], columns: list[int]) -> tuple[fmpz_mat, list[int], float]:
        """These equations with their denominators cleared, each one's factor, and the mean bits of an equation."""
        place = {column: k for k, column in enumerate(columns)}
        matrix, factors, bits = fmpz_mat(len(rows), len(columns)), [], 0
        for i, row in enumerate(rows):
            own = [(place[column], value) for column, value in self.equations[row].items() if column in place]
            factors.append(lcm(*(int(value.q) for _, value in own)))
            whole = [(k, (value * factors[-1]).p) for k, value in own]
            bits += max(value.bit_length() for _, value in whole)
            for k, value in whole:
                matrix[i, k] = value
        return matrix, factors, bits / len(rows)

    def independent(self) -> Bools:
        """Which equations are kept. Each of the others is a combination of these."""
        kept = np.zeros(len(self.equations), dtype=bool)
        kept[[row for row, _ in self.pivots] + self.dense_rows] = True
        return kept

    def solution(self) -> Rationals:
        """A solution of the kept equations, with 0 for each unknown that they leave open."""
        d = [fmpq(0)] * self.n_unknowns
        if self.dense_rows:
            matrix, factors, bits = self._whole_numbers(self.dense_rows, self.dense_columns)
            self.budget.spend_on_dense(len(factors), bits)
            right = [self.right[row] * factor for row, factor in zip(self.dense_rows, factors, strict=True)]
            values = fmpq_mat(matrix).solve(fmpq_mat(len(right), 1, right)).entries()
            for column, value in zip(self.dense_columns, values, strict=True):
                d[column] = value
        for row, column in reversed(self.pivots):
            equation = self.equations[row]
            known = sum((value * d[unknown] for unknown, value in equation.items()), fmpq(0))
            d[column] = (self.right[row] - known) / equation[column]
            self.budget.spend(len(equation) * (1 + d[column].height_bits() / 500) ** 1.5)
        return Rationals.listed(d)


def _leading_columns(matrix: nmod_mat) -> list[int]:
    echelon, rank = matrix.rref()
    leading, column = [], 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        leading.append(column)
    return leading
