"""The optimum of an SVM in fractions, or a rigorous enclosure of its objective where the kernel is irrational."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from optml.certificate import Certificate, Witness
from optml.certificate.exact_form import Vector, dot, fraction, rational
from optml.certificate.exact_kkt import certify_exactly
from optml.core.display import Report, Table
from optml.core.errors import CertificationError, NotSeparableError, NuError, OptmlError, SizeLimitError
from optml.core.handwriting import approximately, is_short, root_text, with_decimal, written
from optml.core.rationals import rounded
from optml.problems.formulation import Formulation
from optml.solvers import exact_active_set
from optml.solvers.optimal_set import OptimalSet
from optml.svm import expansion, smallest_nu
from optml.svm.exact_problem import ExactProblem
from optml.svm.fitting import Settings, fit
from optml.svm.inseparable import no_plane_through_origin, not_separable
from optml.svm.irrationals import Exact, simplified
from optml.svm.solution import fields_of, point_rows, summary
from optml.svm.training import Task

MAX_VERTEX_POINTS = 14  # on the margin; vertices grow exponentially with them
_MAX_REPAIRED = 80  # free RBF multipliers; with more, the floating-point ones give the enclosure
_FROM_ZERO = 12  # points; so few are solved sooner than the engine is loaded
_DIGITS = 30  # of an enclosure's ends
_PRINTED = 30  # points, or terms of f
_ENDLESS = 10**40  # multipliers this large stand for a dual that only the enclosure's radius keeps bounded
_OPEN = (-math.inf, math.inf)


@dataclass(frozen=True, repr=False)
class ExactSolution(Report):
    """An optimum in fractions, with a duality gap of exactly 0. `SVMProblem.solve_exact` returns it.

    Attributes
    ----------
    problem : ExactProblem
        The problem, with its numbers as they were typed.
    alpha : list of Fraction
        One optimal α. In regression, the plain multipliers of all points and then the starred ones.
    w : list of Fraction or None
        For the linear kernel. Where the points hold roots, so may w: those entries are sympy numbers.
    b : Fraction
        The middle of `b_interval`.
    b_interval : pair of Fraction
        Every optimal b.
    decision, slack : list of Fraction
        f at each point, and each slack.
    squared_norm, objective : Fraction
        ‖w‖², and the optimal value.
    support : list of int
        The support vectors of `alpha`, from 0.
    certificate : Certificate
        The proof.
    optimal_set : OptimalSet
        All optimal multipliers. The methods below ask it.
    coefficients : list of Fraction
        Each point's factor in f: αy, or α − α*.
    rho, epsilon : Fraction or None
        In the models that have them as variables.

    Examples
    --------
    >>> import optml
    >>> best = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None).solve_exact()
    >>> print(*best.w, best.b, *best.decision_function([[0, 5]]))
    1/2 1/2 -2 1/2
    """

    problem: ExactProblem
    alpha: list[Fraction]
    w: list[Exact] | None
    b: Fraction
    b_interval: tuple[Fraction | float, Fraction | float]
    decision: list[Fraction]
    slack: list[Fraction]
    squared_norm: Fraction
    support: list[int]
    objective: Fraction
    certificate: Certificate
    optimal_set: OptimalSet
    coefficients: list[Fraction]
    rho: Fraction | None = None
    epsilon: Fraction | None = None

    @property
    def formulation(self) -> Formulation:
        """The model with its parameters."""
        return self.problem.formulation

    @property
    def margin(self) -> float:
        """1/‖w‖ or ρ/‖w‖, which is seldom rational. `squared_norm` is ‖w‖² exactly."""
        level = 1 if self.rho is None else self.rho
        return level * float(self.squared_norm) ** -0.5 if self.squared_norm else math.inf

    @cached_property
    def alpha_unique(self) -> bool:
        """Whether only one α is optimal."""
        return self.optimal_set.is_single_point()

    @cached_property
    def support_status(self) -> list[str]:
        """For each point, whether it is a support vector "always", "sometimes" or "never", over all optimal α."""
        patterns, n = self.optimal_set.zero_patterns(), len(self.problem.y)
        by_point = [patterns[i::n] for i in range(n)]
        return ["always" if {False} in own else "sometimes" if {False, True} in own else "never" for own in by_point]

    def alpha_range(self, index: int) -> tuple[Fraction, Fraction]:
        """The least and the greatest optimal value of one multiplier.

        Parameters
        ----------
        index : int
            The multiplier, from 0.

        Examples
        --------
        >>> import optml
        >>> twins = optml.SVMProblem([[1], [1], [-1]], [1, 1, -1], C=None)
        >>> print(*twins.solve_exact().alpha_range(0))
        0 1/2
        """
        low, high = sorted(abs(fraction(end)) for end in self.optimal_set.range_of(index))
        return low, high

    @cached_property
    def alpha_vertices(self) -> list[list[Fraction]]:
        """The optimal α are exactly the convex combinations of these."""
        if self.alpha_unique:
            return [self.alpha]
        if len(self.optimal_set.loose) > MAX_VERTEX_POINTS:
            raise SizeLimitError(f"Vertices are listed for up to {MAX_VERTEX_POINTS} margin points. Use alpha_range.")
        return sorted(map(self.problem.alpha, self.optimal_set.vertices()))

    def alpha_within(self, low: Sequence[Fraction], high: Sequence[Fraction]) -> list[Fraction] | None:
        """An optimal α with low ≤ α ≤ high, if there is one.

        Parameters
        ----------
        low, high : list of Fraction
            A bound for each multiplier.

        Examples
        --------
        >>> import optml
        >>> twins = optml.SVMProblem([[1], [1], [-1]], [1, 1, -1], C=None)
        >>> print(*twins.solve_exact().alpha_within([0, 0, 0], [0, 1, 1]))
        0 1/2 1/2
        """
        ends = [sorted(pair) for pair in zip(self.problem.beta(low), self.problem.beta(high), strict=True)]
        beta = self.optimal_set.point_within([pair[0] for pair in ends], [pair[1] for pair in ends])
        return None if beta is None else self.problem.alpha(beta)

    def decision_function(self, X: ArrayLike) -> list[Exact]:
        """f at new points, exactly.

        Parameters
        ----------
        X : array of shape (m, d)
            The points. With a precomputed kernel, each row holds the kernel values with the problem's points.

        Examples
        --------
        >>> import optml
        >>> best = optml.SVMProblem([[1], [-1]], [1, -1], C=None).solve_exact()
        >>> print(*best.decision_function([["1/3"], ["sqrt(2)"]]))
        1/3 sqrt(2)
        """
        rows = self.problem.kernel_rows(X)
        return [simplified(sum(self.coefficients[i] * row[i] for i in self.support) + self.b) for row in rows]

    @cached_property
    def polynomial(self) -> dict[tuple[int, ...], Exact]:
        """f multiplied out, for a linear or polynomial kernel: the key (2, 1) has the coefficient of x₁²x₂."""
        return expansion.with_constant(expansion.expanded(self.problem, self.alpha), self.b)

    @property
    def feature_map(self) -> dict[tuple[int, ...], Exact]:
        """φ with K(x, z) = φ(x)·φ(z), as the factor before each monomial."""
        return expansion.feature_plane(self.problem, self.alpha)[0]

    @property
    def feature_w(self) -> list[Exact]:
        """The w with f(x) = w·φ(x) + b, in the order of `feature_map`."""
        return expansion.feature_plane(self.problem, self.alpha)[1]

    def tables(self) -> list[Table]:
        facts = [(name, with_decimal(value)) for name, value in summary(self, self.w)]
        if self.squared_norm and (self.rho is None or self.rho > 0):
            margin = root_text((self.rho or 1) ** 2 / self.squared_norm)
            facts = [(name, margin if name.startswith("margin") else value) for name, value in facts]
        facts.append(("‖w‖²", with_decimal(self.squared_norm)))
        facts.append(("α", "unique" if self.alpha_unique else "not unique; the table shows one optimal α"))
        status = self.support_status
        shown = [i for i in range(len(status)) if len(status) <= _PRINTED or status[i] != "never"]
        header, rows = point_rows(self, self.problem.y, shown)
        rows = [[*map(with_decimal, row), status[i]] for row, i in zip(rows, shown, strict=True)]
        points = Table("Points", [*header, "support vector"], rows)
        return [Table("Exact optimum", (), facts), points, *self._function_tables(), *self.certificate.tables()]

    def as_dict(self) -> dict[str, Any]:
        return fields_of(self, "alpha_unique", "support_status") | self._function

    @cached_property
    def _function(self) -> dict[str, Any]:
        """f, and for a polynomial kernel φ and its w, where they are short enough to read."""
        if (expansion.term_count(self.problem) or math.inf) > _PRINTED:
            return {}
        found: dict[str, Any] = {"f": expansion.polynomial_text(self.polynomial)}
        if self.problem.kernel == "poly" and self.problem.coef0 >= 0:
            features = [expansion.polynomial_text({powers: factor}) for powers, factor in self.feature_map.items()]
            found |= {"feature_map": features, "feature_w": self.feature_w}
        return found

    def _function_tables(self) -> list[Table]:
        if not (found := self._function):
            return []
        rows = [("f(x)", "=", found["f"])]
        if not all(map(is_short, self.polynomial.values())):
            near = {powers: float(approximately(value)) for powers, value in self.polynomial.items()}
            rows.append(("", "≈", expansion.polynomial_text(near)))
        if "feature_w" in found:
            rows.append(("φ(x)", "=", f"({', '.join(found['feature_map'])})"))
            rows.append(("w", "=", written(with_decimal(found["feature_w"]))))
        return [Table("The function", (), rows)]


@dataclass(frozen=True, repr=False)
class Enclosure(Report):
    """Proved bounds on the optimal objective. `SVMProblem.solve_exact` returns it where the Gram matrix is irrational.

    Attributes
    ----------
    lower, upper : Fraction
        The optimal objective lies between them.
    alpha : list of float
        The floats nearest the answer that proves the bounds.
    b : float
        Its intercept.
    rho, epsilon : float or None
        In the models that have them as variables.
    problem : ExactProblem
        The problem, with its numbers as they were typed.

    Examples
    --------
    >>> import optml
    >>> best = optml.SVMProblem([[0], [1]], [1, -1], C=None, kernel="rbf", gamma=1).solve_exact()
    >>> print(round(float(best.lower), 6), best.upper - best.lower < 1e-25)
    1.581977 True
    """

    lower: Fraction
    upper: Fraction | float
    alpha: list[float]
    b: float
    rho: float | None = None
    epsilon: float | None = None
    problem: ExactProblem = field(kw_only=True)

    @property
    def objective(self) -> Fraction | float:
        """The middle of the enclosure."""
        return (self.lower + self.upper) / 2

    @property
    def w(self) -> list[float] | None:
        """For the linear kernel, in floats."""
        w = self.problem.w(list(map(Fraction, self.alpha)))
        return None if w is None else [float(entry) for entry in w]

    def decision_function(self, X: ArrayLike) -> list[float]:
        """f at new points, in floats.

        Parameters
        ----------
        X : array of shape (m, d)
            The points.

        Examples
        --------
        >>> import optml
        >>> best = optml.SVMProblem([[0], [1]], [1, -1], C=None, kernel="rbf", gamma=1).solve_exact()
        >>> round(best.decision_function([[0]])[0], 9)
        1.0
        """
        coefficients = np.array(self.problem.coefficients(list(map(Fraction, self.alpha))), dtype=float)
        return (np.array(self.problem.kernel_rows(X), dtype=float) @ coefficients + self.b).tolist()

    def tables(self) -> list[Table]:
        ends = [("at least", rounded(self.lower, "down", _DIGITS)), ("at most", rounded(self.upper, "up", _DIGITS))]
        note = "The Gram matrix is irrational, so the optimum is enclosed by ball arithmetic."
        named = {"α": self.alpha, "w": self.w, "b": self.b, "ρ": self.rho, "ε": self.epsilon}
        near = [(name, value) for name, value in named.items() if value is not None]
        return [Table("Optimal objective", (), ends, [note]), Table("The answer, to floating point", (), near)]

    def as_dict(self) -> dict[str, Any]:
        names = ("lower", "upper", "alpha", "w", "b", "rho", "epsilon")
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def solve_exactly(problem: ExactProblem, in_floats: Callable[[], Task] | None = None) -> ExactSolution | Enclosure:
    """Start from the floating-point active set of the same problem, unmerged, and repair it in rationals."""
    form, in_floats = problem.form, in_floats or problem.in_floats
    if problem.separates_distinct_points and problem.C is None and problem.formulation.target == "classes":
        _refuse_conflicts(problem)
    beta = form.feasible(_floating_start(problem, in_floats))
    try:
        if not form.radius or len(form.free(beta)) <= _MAX_REPAIRED:
            beta = exact_active_set.maximise(form, beta)
    except exact_active_set.Unbounded as unbounded:
        raise _refusal(problem, unbounded.ray) from None
    if problem.has_irrationals and form.radius and max(map(abs, beta)) > _ENDLESS:
        fit(in_floats(), Settings())  # raises the witness, which an irrational Gram matrix has only in floats
    if problem.formulation.needs_margin and dot(beta, form.times(beta)) <= 2 * form.radius * sum(map(abs, beta)) ** 2:
        raise smallest_nu.refusal(in_floats())
    ranges = [exact_active_set.intercept_range(form, beta, group) for group in range(len(form.sums))]
    b = [sum(ends) / len(ends) for ends in ([end for end in pair if end is not None] for pair in ranges)]
    intercept, level = (fraction(b[0] + b[-1]) / 2, fraction(b[-1] - b[0]) / 2) if b else (Fraction(0), Fraction(0))
    named = problem.formulation.named(intercept, level) | {"b": intercept}
    if form.radius:
        bounds = certify_exactly(form, beta, b)
        lower, upper = rounded(bounds.dual, "down", _DIGITS), rounded(bounds.primal, "up", _DIGITS)
        alpha = [float(value) for value in problem.alpha(beta)]
        near: dict[str, Any] = {name: float(value) for name, value in named.items()}
        return Enclosure(
            Fraction(lower), Fraction(upper) if upper.is_finite() else math.inf, alpha, problem=problem, **near
        )
    ends = [[side if end is None else fraction(end) for end, side in zip(pair, _OPEN, strict=True)] for pair in ranges]
    low, high = (sum(column) / len(ranges) for column in zip(*ends, strict=True)) if b else (intercept, intercept)
    return _solution(problem, OptimalSet(form, beta, b), b, (low, high), named)


def _solution(
    problem: ExactProblem, optimal: OptimalSet, b: Vector, b_interval: tuple[Any, Any], named: dict[str, Fraction]
) -> ExactSolution:
    form, n = problem.form, len(problem.y)
    certificate = certify_exactly(form, optimal.beta, b).for_rows(np.arange(n), (), problem.formulation.conditions)
    if not certificate.ok:
        raise CertificationError("The exact solver's answer failed its own certificate.", certificate)
    alpha, values = problem.alpha(optimal.beta), form.times(optimal.beta)
    residuals = [p - value - offset for p, value, offset in zip(form.p, values, form.per_variable(b), strict=True)]
    intercept, coefficients = named["b"], problem.coefficients(alpha)
    return ExactSolution(
        problem=problem,
        alpha=alpha,
        w=problem.w(alpha),
        b_interval=b_interval,
        decision=[fraction(value) + intercept for value in values[:n]],
        slack=[max(value, Fraction(0)) for value in problem.alpha(residuals)],
        squared_norm=fraction(dot(optimal.beta, values)),
        support=[i for i, value in enumerate(coefficients) if value],
        objective=certificate.primal,
        certificate=certificate,
        optimal_set=optimal,
        coefficients=coefficients,
        **named,
    )


def _floating_start(problem: ExactProblem, in_floats: Callable[[], Task]) -> Vector:
    """The native engine's β, with multipliers at a bound put exactly there; or its witness; or else zeros."""
    form = problem.form
    beta = [fmpq(0)] * len(form.p)
    if len(problem.y) <= _FROM_ZERO:
        return beta
    try:
        task = in_floats()
        guess = np.nan_to_num(fit(task, Settings(tol=1e-11)).answer.beta)
    except NotSeparableError as error:
        return problem.beta([Fraction(weight) * 2**100 for weight in error.witness.weights])
    except NuError:
        raise
    except OptmlError:
        return beta
    variables = np.arange(len(beta)).reshape(-1, len(problem.y))[:, task.data.kept[task.rows]].ravel()
    for i, value, low, high in zip(variables, guess, task.form.lo, task.form.hi, strict=True):
        beta[i] = form.lo[i] if value == low else form.hi[i] if value == high else rational(value)
    return beta


def _refuse_conflicts(problem: ExactProblem) -> None:
    """Under RBF, only equal points with different labels are inseparable."""
    first: dict[tuple[Fraction, ...], int] = {}
    for i, row in enumerate(problem.X):
        if problem.weights[i] and problem.y[j := first.setdefault(tuple(row), i)] != problem.y[i]:
            raise _refusal(problem, [fmpq(sign * (k in (i, j))) for k, sign in enumerate(problem.y)])


def _refusal(problem: ExactProblem, ray: Vector) -> OptmlError:
    """Along the ray Σβφ(x) = 0 and Σβ = 0, so it weighs both classes to the same point."""
    if not problem.intercept:
        return no_plane_through_origin(np.array(problem.alpha(ray)) / fraction(sum(map(abs, ray))), np.array(problem.y))
    half = sum(map(abs, ray)) / 2
    weights = problem.alpha([value / half for value in ray])
    if not problem.separates_distinct_points and (sum(ray) or dot(ray, problem.form.times(ray)) or min(weights) < 0):
        return CertificationError("The exact solver's witness failed its check.")
    point = problem.w([weight * (sign > 0) for weight, sign in zip(weights, problem.y, strict=True)])
    witness = Witness(np.array(weights), np.array(problem.y), None if point is None else np.array(point), Fraction(0))
    return not_separable(problem.kernel, witness)
