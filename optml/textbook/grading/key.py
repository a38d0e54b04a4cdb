"""The answer key: every optimal w, b and α of a problem."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from optml.certificate.exact_form import fraction
from optml.core.errors import PrecisionError
from optml.kernels.spec import Kernel
from optml.problems.svm import SVM
from optml.solvers.exact import intercept_range
from optml.svm.exact import Enclosure, ExactSolution, solve_exactly
from optml.svm.exact_problem import ExactProblem
from optml.svm.training import Task, TrainingSet
from optml.textbook.grading.answer import ZERO, Answer, Part

_FLOAT_ERROR = Fraction(1, 10**12)  # relative, of an enclosure's α and b
_WIDEST_ENCLOSURE = Fraction(1, 10**7)


@dataclass(frozen=True)
class Key:
    """`alpha` is one optimal α. `values` is w·φ(x) at each point, which all optima share."""

    problem: ExactProblem
    solution: ExactSolution | Enclosure
    w: list[Fraction] | None
    alpha: list[Fraction]
    b_interval: tuple[Fraction, Fraction]
    values: list[Fraction]
    objective: Fraction

    @classmethod
    def of(cls, problem: ExactProblem) -> "Key":
        """Solve the problem. Raises NotSeparableError for a hard margin that does not exist."""
        found = solve_exactly(problem, lambda: _in_floats(problem))
        if isinstance(found, ExactSolution):
            values = [f - found.b for f in found.decision]
            return cls(problem, found, found.w, found.alpha, found.b_interval, values, found.objective)
        if found.upper - found.lower > _WIDEST_ENCLOSURE * found.lower:
            raise PrecisionError(
                "float64 precision cannot enclose this optimum closely enough. Raise gamma or lower C."
            )
        pairs = zip(found.alpha, problem.cost, strict=True)
        alpha = [cost if cost is not None and value == float(cost) else Fraction(value) for value, cost in pairs]
        low, high = sorted(map(fraction, intercept_range(problem.form, problem.beta(alpha))))
        if problem.form.free(problem.beta(alpha)):  # the two ends then differ by rounding alone
            low = high = Fraction(found.b)
        return cls(problem, found, None, alpha, (low, high), problem.values(alpha), found.lower)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.solution, ExactSolution)

    @property
    def alpha_unique(self) -> bool:
        if isinstance(self.solution, ExactSolution):
            return self.solution.alpha_unique
        return not any(len(rows) > 1 and any(self.alpha[i] for i in rows) for rows in self._copies())

    @property
    def b(self) -> Fraction:
        return sum(self.b_interval, ZERO) / 2

    @property
    def has_tie(self) -> bool:
        """Whether a point lies on the margin with α at a bound. Solvers approach such an optimum slowly."""
        points = zip(self.problem.y, self.values, self.alpha, self.problem.cost, caps(self.problem), strict=True)
        return any(cost != 0 and y * (f + self.b) == 1 and alpha in (0, cap) for y, f, alpha, cost, cap in points)

    def admits(self, name: str, part: Part) -> bool:
        """Whether some optimum lies within the part's ranges."""
        if name == "w":
            return self.w is not None and part.covers(self.w)
        if name == "b":
            doubt = 0 if self.is_exact else _FLOAT_ERROR * max(Fraction(1), *self.alpha)
            return part.low[0] - doubt <= self.b_interval[1] and self.b_interval[0] <= part.high[0] + doubt
        if isinstance(self.solution, ExactSolution):
            return self.solution.alpha_within(part.low, part.high) is not None
        return self._admits_shared(part)

    def accepts(self, answer: Answer) -> bool:
        return all(self.admits(name, part) for name, part in answer.parts.items())

    def _copies(self) -> list[list[int]]:
        """The rows that can trade α. Under RBF these are copies of one point, and the squared hinge has none."""
        groups = defaultdict(list)
        for i, (row, sign) in enumerate(zip(self.problem.X, self.problem.y, strict=True)):
            groups[i if self.problem.form.ridge[i] else (*row, sign)].append(i)
        return list(groups.values())

    def _admits_shared(self, part: Part) -> bool:
        doubt = _FLOAT_ERROR * max(self.alpha)
        low = [max(value - doubt, ZERO) for value in part.low]
        high = [
            v + doubt if c is None else min(v + doubt, c) for v, c in zip(part.high, caps(self.problem), strict=True)
        ]
        return all(map(Fraction.__le__, low, high)) and all(
            sum(low[i] for i in rows) <= sum(self.alpha[i] for i in rows) <= sum(high[i] for i in rows)
            for rows in self._copies()
        )


def caps(problem: ExactProblem) -> list[Fraction | None]:
    """The upper bound on each α; None is infinite."""
    return [None if cost and problem.loss == "squared_hinge" else cost for cost in problem.cost]


def _in_floats(problem: ExactProblem) -> Task:
    kernel = Kernel(problem.kernel, float(problem.gamma), problem.degree, float(problem.coef0))
    X, weights = np.array(problem.X, dtype=float), np.array(problem.weights, dtype=float)
    labels = (np.array(problem.y) > 0).astype(np.int64)
    return TrainingSet(X, labels, weights, kernel).task(SVM(float(problem.C or "inf"), problem.loss), merged=False)
