"""The linear equations that a guess at the active set leaves for α and b."""

from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq_mat

from optml.certificate.exact_form import fraction, rational
from optml.core.handwriting import combination, indexed, written
from optml.svm.exact_problem import ExactProblem
from optml.svm.exact_solution import ExactSolution

Row = list[Fraction]  # the coefficients of the unknowns, then the right-hand side


def on_margin(solution: ExactSolution) -> list[int]:
    """The points with y·f = 1."""
    return [i for i, (sign, f) in enumerate(zip(solution.problem.y, solution.decision, strict=True)) if sign * f == 1]


class MarginEquations:
    """f(xᵢ) = yᵢ for each `active` point, and Σ αy = 0. The `capped` points have α = C, and all others α = 0."""

    def __init__(self, problem: ExactProblem, active: Sequence[int], capped: Sequence[int] = ()) -> None:
        self.unknowns = [*(indexed("α", i) for i in active), "b"]
        y, K, C = problem.y, problem.form.K, problem.C or Fraction(0)
        self.margins: list[Row] = []
        for i in active:
            known = C * sum(y[j] * fraction(K[i][j]) for j in capped)
            self.margins.append([*(y[j] * fraction(K[i][j]) for j in active), Fraction(1), y[i] - known])
        self.balance: Row = [*(Fraction(y[j]) for j in active), Fraction(0), -C * sum(y[j] for j in capped)]

    def as_stated(self) -> list[str]:
        return [self._equation(row) for row in [*self.margins, self.balance]]

    def reduced(self) -> list[str]:
        """The margin equations less the first, which removes b, and with the first α removed through the balance."""
        differences = [_minus(row, self.margins[0], Fraction(1)) for row in self.margins[1:]]
        return [self._equation(_minus(row, self.balance, row[0] / self.balance[0])) for row in differences]

    def solved(self) -> list[str]:
        """Each unknown as a number or, if the equations are dependent, in terms of those that they leave open."""
        lines = []
        for row in self._echelon():
            pivot = row.index(Fraction(1))
            rest = [(-value, name) for value, name in zip(row[pivot + 1 :], self.unknowns[pivot + 1 :], strict=False)]
            lines.append(f"{self.unknowns[pivot]} = {combination([(row[-1], ''), *rest])}")
        return lines

    def left_open(self) -> list[int]:
        """The places, among the unknowns, of those that the equations do not settle."""
        settled = {row.index(Fraction(1)) for row in self._echelon()}
        return [place for place in range(len(self.unknowns)) if place not in settled]

    def unique_solution(self) -> Row | None:
        """The active α and then b, if the equations settle them."""
        rows = self._echelon()
        settled = len(rows) == len(self.unknowns) and rows[-1][-2] == 1
        return [row[-1] for row in rows] if settled else None

    def _echelon(self) -> list[Row]:
        matrix, rank = fmpq_mat([list(map(rational, row)) for row in [*self.margins, self.balance]]).rref()
        return [list(map(fraction, row)) for row in matrix.tolist()[:rank]]

    def _equation(self, row: Row) -> str:
        return f"{combination(zip(row[:-1], self.unknowns, strict=True))} = {written(row[-1])}"


def _minus(row: Row, other: Row, times: Fraction) -> Row:
    return [value - times * entry for value, entry in zip(row, other, strict=True)]
