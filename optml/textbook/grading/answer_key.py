"""The answer key: every optimum of a problem, and whether one of them lies within given ranges."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from flint import fmpq

from optml.certificate.exact_form import ExactForm, Vector, dot, fraction, rational
from optml.certificate.rounded import ZERO, Rounded, bounds_of
from optml.core.errors import NotSeparableError, PrecisionError
from optml.solvers.exact_active_set import intercept_range
from optml.solvers.optimal_set import OptimalSet
from optml.svm.exact_problem import ExactProblem
from optml.svm.exact_solution import Enclosure, ExactSolution, solve_exactly
from optml.svm.expansion import Monomial, expanded
from optml.svm.irrationals import STAND_IN_ERROR, square_root, stand_in
from optml.textbook.grading.submission import Polynomial

Interval = tuple[Fraction | float, Fraction | float]  # a float is infinite
Span = tuple[Fraction | float, Fraction | float, Fraction, Fraction]  # an optimal range's ends, then a typed one's

_FLOAT_ERROR = Fraction(1, 10**12)  # relative, of an enclosure's α, which is given in floats
_B_PLACES = 12  # of an enclosure's b; further decimals are noise, and would show 0 as 1e-17
_ON_MARGIN = Fraction(1, 10**8)  # how near an enclosure's f must be to the margin: it sums many such errors
_WIDEST_ENCLOSURE = Fraction(1, 10**7)  # relative; a wider one does not settle the digits that people type
_NO_RANK = fmpq(1, 10**40)  # a pivot this small, relatively, is what enclosing the Gram matrix added
_CLEARLY = 1000  # times its doubt, a multiplier is positive even if all the others take their doubt from it
_POSITIVE = Fraction(1, 10**60)  # of the largest α; no exact multiplier that counts is smaller


@dataclass(frozen=True)
class AnswerKey:
    """`optimal_set` holds every optimal β, and `ranges` the optimal multipliers of each sum.

    `error` is the relative error of the key's numbers: 0, unless the Gram matrix is irrational.
    """

    problem: ExactProblem
    solution: ExactSolution | Enclosure
    optimal_set: OptimalSet
    ranges: list[Interval]
    error: Fraction

    @classmethod
    def of(cls, problem: ExactProblem, solution: ExactSolution | Enclosure | None = None) -> "AnswerKey":
        """Solve the problem. Raises NotSeparableError for a hard margin that does not exist."""
        solution = solution or solve_exactly(problem)
        if isinstance(solution, ExactSolution):
            optimal = solution.optimal_set
            return cls(problem, solution, optimal, _ranges(problem.form, optimal.beta), ZERO)
        if solution.upper - solution.lower > _WIDEST_ENCLOSURE * abs(solution.lower) + _FLOAT_ERROR**2:
            raise PrecisionError("float64 cannot enclose this optimum closely enough. Raise gamma or lower C.")
        form, beta, b = _rational_twin(problem, solution)
        return cls(problem, solution, OptimalSet(form, beta, b), _ranges(form, beta), _FLOAT_ERROR)

    @property
    def is_exact(self) -> bool:
        return not self.error

    @cached_property
    def alpha(self) -> list[Fraction]:
        """One optimal α."""
        return self.problem.alpha(self.optimal_set.beta)

    @cached_property
    def alpha_unique(self) -> bool:
        return self.optimal_set.is_single_point()

    @cached_property
    def w(self) -> list[Fraction] | None:
        w = self.problem.w(self.alpha)
        return None if w is None else self._without_noise([stand_in(entry) for entry in w])

    @cached_property
    def values(self) -> list[Fraction]:
        """f without b at each point, which all optima share."""
        return self.problem.values(self.alpha)

    @cached_property
    def squared_norm(self) -> Fraction:
        beta = self.optimal_set.beta
        found = fraction(dot(beta, self.problem.form.times(beta)))
        noise = self.doubt("alpha") ** 2 * self._largest_kernel_value * len(beta)
        return found if found > noise else ZERO

    @cached_property
    def offsets(self) -> list[Fraction]:
        """One optimal multiplier for each sum: the middle of its range, or its finite end."""
        finite = [[end for end in ends if isinstance(end, Fraction)] or [ZERO] for ends in self.ranges]
        return [sum(ends, ZERO) / len(ends) for ends in finite]

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The optimal values of b, of ρ or ε if the model has one, of the margin and of the objective."""
        ranges = self.ranges or [(ZERO, ZERO)]
        (first_low, first_high), (last_low, last_high) = ranges[0], ranges[-1]
        intercepts = (first_low + last_low) / 2, (first_high + last_high) / 2
        levels = ((last_low - first_high) / 2, (last_high - first_low) / 2) if len(ranges) > 1 else (ZERO, ZERO)
        one_end, other_end = map(self.problem.formulation.named, intercepts, levels)
        found = {name: (min(value, other_end[name]), max(value, other_end[name])) for name, value in one_end.items()}
        found["b"] = intercepts
        if self.squared_norm:
            norm, (low, high) = square_root(self.squared_norm), found.get("rho", (1, 1))
            found["margin"] = low / norm, high / norm
        return found | {"objective": (self.objective, self.objective)}

    @property
    def b(self) -> Fraction:
        return (self.offsets[0] + self.offsets[-1]) / 2 if self.offsets else ZERO

    @property
    def objective(self) -> Fraction:
        return Fraction(self.solution.objective)

    @cached_property
    def polynomial(self) -> dict[Monomial, Fraction]:
        """f without b, by powers of the features."""
        terms = expanded(self.problem, self.alpha)
        return dict(zip(terms, self._without_noise(list(map(stand_in, terms.values()))), strict=True))

    @cached_property
    def alpha_size(self) -> Fraction:
        return max(map(abs, self.alpha)) or Fraction(1)

    @cached_property
    def unit(self) -> Fraction:
        """The size of f that matters: 1 for a classifier, half the targets' range, or else about ρ."""
        p = [fraction(value) for value in self.problem.form.p]
        mass = sum(map(abs, self.alpha)) or 1
        return (max(p) - min(p)) / 2 or max(map(abs, p)) or self.squared_norm / mass or Fraction(1)

    @cached_property
    def reach(self) -> Fraction:
        """How far w moves f over the points. Where w = 0, how far it could."""
        if not self.squared_norm:
            return min(self.unit, self.alpha_size * self._largest_kernel_value) or self.unit
        spread = (max(self.values) - min(self.values)) / 2
        return spread if spread > self.doubt("b") and self.ranges else max(map(abs, self.values))

    def doubt(self, name: str) -> Fraction:
        """How far the key's own value of this part may be from the true one."""
        if name == "alpha":
            return self.error * self.alpha_size
        if name in ("b", "rho", "epsilon"):
            return self.error and self.error * max(self.unit, self.alpha_size * self._largest_kernel_value)
        if name == "objective":
            return self.error * abs(self.objective)
        if name == "margin":
            ends = [abs(end) for end in self.intervals.get("margin", ()) if isinstance(end, Fraction)]
            return max(self.error, STAND_IN_ERROR) * max(ends, default=ZERO)
        if name == "point":
            return ZERO
        entries = (self.w or []) if name == "w" else self.polynomial.values()
        relative = self.error or (STAND_IN_ERROR if self.problem.has_irrationals else ZERO)
        return relative * max([self.unit, *map(abs, entries)])

    def admits(self, name: str, part: Rounded) -> bool:
        """Whether some optimum lies within the part's ranges."""
        if name == "alpha":
            return self.alpha_within(part) is not None
        if name == "boundary":
            return any(common_factor(self.spans(name, part.times(sign))) for sign in (1, -1))
        spans = self.spans(name, part)
        return bool(spans) and all(least <= high and low <= most for least, most, low, high in spans)

    def admits_together(self, parts: dict[str, Rounded]) -> bool:
        """Whether one optimum has both this b and this ρ or ε, given that each is optimal alone."""
        level = next((name for name in ("rho", "epsilon") if name in parts), None)
        if len(self.ranges) < 2 or level is None or "b" not in parts:
            return True
        b, value = self.problem.formulation.unnamed({name: parts[name].values[0] for name in ("b", level)})
        radius = parts["b"].radii[0] + parts[level].radii[0] + self.doubt("b")
        pairs = zip((b - value, b + value), self.ranges, strict=True)
        return all(low - radius <= offset <= high + radius for offset, (low, high) in pairs)

    def spans(self, name: str, part: Rounded) -> list[Span]:
        """Each entry's optimal range beside its typed one. There are none if the optimum has no such part."""
        if isinstance(part, Polynomial):
            part = part.with_terms(self.polynomial)
            optimal = [self._coefficient(monomial) for monomial in part.monomials]
            if name == "boundary" and not self.squared_norm:
                return []
        elif name == "w":
            optimal = [(value, value) for value in self.w or []]
        else:
            optimal = [self.intervals[name]] if name in self.intervals else []
        part = part.widened(self.doubt(name))
        return [(*ends, low, high) for ends, low, high in zip(optimal, part.low, part.high, strict=False)]

    def alpha_within(self, part: Rounded) -> list[Fraction] | None:
        """An optimal α within the part's ranges, if there is one."""
        beta = self.problem.signed(part).widened(self.doubt("alpha"))
        found = self.optimal_set.point_within(list(map(rational, beta.low)), list(map(rational, beta.high)))
        return None if found is None else self.problem.alpha(found)

    def status(self, point: int) -> str:
        """Whether the point is a support vector "always", "sometimes" or "never", over all optimal α."""
        doubt = self.doubt("alpha")
        ranges = [tuple(map(fraction, self.optimal_set.range_of(i))) for i in self.problem.variables_of(point)]
        if all(-doubt <= low and high <= doubt for low, high in ranges):
            return "never"
        return "always" if any(low > doubt or high < -doubt for low, high in ranges) else "sometimes"

    @cached_property
    def support(self) -> list[int]:
        """The support vectors of `alpha`."""
        doubt = self.doubt("alpha")
        return [i for i, value in enumerate(self.problem.coefficients(self.alpha)) if abs(value) > doubt]

    @cached_property
    def touching(self) -> list[int]:
        """The points on the margin or past it, which some books call the support vectors."""
        n = len(self.problem.y)
        return sorted({*self.support, *(i % n for i in self.optimal_set.loose)})

    def has_support(self, points: Collection[int]) -> bool:
        """Whether these are the support vectors of some optimal α. The set is convex, so each is tried by itself."""
        if sorted(points) == self.support:
            return True
        n, doubt = len(self.problem.y), self.doubt("alpha")
        limits = [None if i % n in points else rational(doubt) for i in range(len(self.alpha))]
        low, high = [limit and -limit for limit in limits], limits
        least = rational(max(_CLEARLY * doubt, _POSITIVE * self.alpha_size))

        def can_be_used(i: int) -> bool:
            return bool(
                self.optimal_set.point_within([*low[:i], least, *low[i + 1 :]], high)
                or self.optimal_set.point_within(low, [*high[:i], -least, *high[i + 1 :]])
            )

        found = self.optimal_set.point_within(low, high)
        return found is not None and all(
            any(abs(found[i]) >= least or can_be_used(i) for i in self.problem.variables_of(point)) for point in points
        )

    def can_be_free(self, i: int) -> bool:
        """Whether some optimal α has this variable strictly between its bounds."""
        (low, high), doubt = bounds_of(self.problem.form, i), self.doubt("alpha")
        least, most = map(fraction, self.optimal_set.range_of(i))
        return most > low + doubt and least < high - doubt

    @property
    def is_unique(self) -> bool:
        """Whether there is only one optimal α, and one b."""
        return self.alpha_unique and all(high - low <= self.doubt("b") for low, high in self.ranges)

    @cached_property
    def is_separable(self) -> bool:
        """Whether a hard margin exists on these points."""
        if self.problem.is_hard_margin:
            return True
        try:
            solve_exactly(replace(self.problem, model="svc", C=None, loss="hinge"))
        except NotSeparableError:
            return False
        return True

    @cached_property
    def _largest_kernel_value(self) -> Fraction:
        return fraction(max(abs(row[i]) for i, row in enumerate(self.problem.form.K)))

    def _coefficient(self, monomial: Monomial) -> Interval:
        value = self.polynomial.get(monomial, ZERO)
        low, high = (ZERO, ZERO) if any(monomial) else self.intervals["b"]
        return value + low, value + high

    def _without_noise(self, values: list[Fraction]) -> list[Fraction]:
        noise = self.error * max([self.unit, *map(abs, values)]) / 10
        return [value if abs(value) > noise else ZERO for value in values]


def common_factor(spans: Sequence[Span]) -> Fraction | None:
    """The middle of the positive c for which c times each optimal range meets the typed one."""
    limits = [limit for least, most, low, high in spans for limit in ((least, high), (-most, -low))]  # each is a·c ≤ d
    limits = [(a, d) for a, d in limits if math.isfinite(a)]
    lower = max((Fraction(d / a) for a, d in limits if a < 0), default=ZERO)
    upper = min((Fraction(d / a) for a, d in limits if a > 0), default=ZERO)
    if any(a == 0 and d < 0 for a, d in limits) or not 0 < lower <= upper:
        return None
    return (lower + upper) / 2


def _ranges(form: ExactForm, beta: Vector) -> list[Interval]:
    found = [intercept_range(form, beta, group) for group in range(len(form.sums))]
    return [
        (-math.inf if low is None else fraction(low), math.inf if high is None else fraction(high))
        for low, high in found
    ]


def _rational_twin(problem: ExactProblem, enclosure: Enclosure) -> tuple[ExactForm, Vector, Vector]:
    """A rational form with the same optimal set as the enclosed one, to within floats, and an optimum (β, b) of it.

    Near-ties with a bound or with the margin become ties, and K keeps only its null space among the margin's points.
    """
    form = problem.form
    beta = problem.beta([Fraction(value) for value in enclosure.alpha])
    noise = rational(_FLOAT_ERROR) * max(map(abs, beta)) / 100
    for i, bounds in enumerate(zip(form.lo, form.hi, strict=True)):
        beta[i] = next((bound for bound in bounds if bound is not None and abs(beta[i] - bound) <= noise), beta[i])

    finite = [[end for end in ends if isinstance(end, Fraction)] for ends in _ranges(form, beta)]
    b = [rational(round(sum(ends, ZERO) / len(ends), _B_PLACES)) for ends in finite]
    gradient, offsets = form.gradient(beta), form.per_variable(b)
    free = set(form.free(beta))
    tied = [i for i in range(len(beta)) if i in free or abs(gradient[i] - offsets[i]) <= rational(_ON_MARGIN)]
    for i in tied:
        gradient[i] = offsets[i]

    K = [[fmpq(0)] * len(beta) for _ in beta]
    for i, row in zip(tied, _with_true_rank(problem, tied), strict=True):
        for j, entry in zip(tied, row, strict=True):
            K[i][j] = entry
    twin = replace(form, K=K)
    p = [old + wanted - found for old, wanted, found in zip(form.p, gradient, twin.gradient(beta), strict=True)]
    return replace(twin, p=p), beta, b


def _with_true_rank(problem: ExactProblem, variables: list[int]) -> list[Vector]:
    """A semidefinite matrix with the null space that the true K has on these variables."""
    if problem.separates_distinct_points:
        points = [problem.X[i % len(problem.y)] for i in variables]
        names = [points.index(point) for point in points]
        return [[fmpq(int(first == second)) for second in names] for first in names]
    full = [[problem.form.K[i][j] for j in variables] for i in variables]
    rest = full
    largest = max((row[k] for k, row in enumerate(full)), default=0)
    while rest:  # Cholesky's elimination, which leaves what the large pivots do not explain
        k = max(range(len(rest)), key=lambda k: rest[k][k])
        if rest[k][k] <= _NO_RANK * largest:
            break
        pivot = rest[k]
        rest = [[entry - row[k] * other / pivot[k] for entry, other in zip(row, pivot, strict=True)] for row in rest]
    return [[a - c for a, c in zip(*rows, strict=True)] for rows in zip(full, rest, strict=True)]
