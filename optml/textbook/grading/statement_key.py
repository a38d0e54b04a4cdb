"""The answer key of a statement: one optimum, and whether another lies within given limits.

That is asked by solving the problem again within the limits. It has an optimum there if its objective is no worse.
"""

import math
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from optml.certificate.exact_form import rational
from optml.certificate.rounded import ZERO, Rounded
from optml.convex.solving import solve, solve_exact
from optml.core.errors import CertificationError, InputError, NoOptimumError, NotExactError, SolverError
from optml.svm.expansion import Monomial, kernel_weights
from optml.svm.irrationals import STAND_IN_ERROR, square_root, stand_in
from optml.svm.stated.exact_statement import exact_program
from optml.svm.stated.stated_exact_solution import StatedEnclosure, StatedExactSolution
from optml.textbook.grading.answer_key import Span, common_factor
from optml.textbook.grading.submission import Polynomial

if TYPE_CHECKING:
    from optml.svm.stated.stated_problem import StatedProblem

Limits = tuple[Sequence[Any], Sequence[Any]]  # the least and the greatest value of each entry; None is no limit

_ENCLOSED = Fraction(1, 10**12)  # relative error of an enclosure's numbers
_SOLVED = Fraction(1, 10**5)  # and of a cone solver's: about the root of its error in the objective
_SAME_OBJECTIVE = 1e-10  # relative, where there are only floats
_SHARP = 1e-9  # the tolerance of those solves
_CLEARLY = Fraction(1, 1000)  # of the largest multiplier: in floats, one this large is not 0
_POSITIVE = Fraction(1, 10**9)  # the same in fractions


class StatementKey:
    """`known` has one optimum's numbers by name, and `error` is their relative error.

    `reliance` rises to a solver's error whenever a "yes" rests on floats. The grader sets it back before it asks.
    """

    def __init__(self, problem: "StatedProblem") -> None:
        self.problem, self.formulation, self.data = problem, problem.formulation, problem.exact
        self.solution: Any
        try:
            self.solution = problem.solve_exact()
            self.error = _ENCLOSED if isinstance(self.solution, StatedEnclosure) else ZERO
        except NotExactError:
            with warnings.catch_warnings(action="ignore"):
                self.solution, self.error = problem.solve(solver="native", tol=_SHARP), _SOLVED
        best, self.reliance = self.solution, self.error
        self.families = [name for name in best.multipliers if name in self.formulation.letters_of_points]
        has_f = self.formulation.decision is not None
        of_f = {"w": best.w, "b": best.b} if has_f and not self.formulation.is_ball else {}
        named = of_f | {"alpha": best.alpha if self.families else None} | best.values | best.multipliers
        named |= {"objective": best.objective}
        self.known = {name: _fractions(value) for name, value in named.items() if value is not None}
        self.is_rational = not self.error and self.data.kernel == "linear" and not self.data.has_irrationals

    def size(self, name: str) -> Fraction:
        """What an error in this part is relative to. An intercept near 0 takes its size from the targets."""
        least = max(map(abs, self.data.y)) if name == "b" else 0
        return Fraction(max(least, *map(abs, self.known[name])) or 1)

    def doubt(self, name: str) -> Fraction:
        return (self.error or STAND_IN_ERROR * self.data.has_irrationals) * self.size(name)

    def matches(self, name: str, part: Rounded) -> bool:
        """Whether the known optimum lies within the part's ranges, or a known optimal intercept does."""
        part = part.widened(self.doubt(name))
        if name == "b" and self._b_is_the_intercept and (ends := self.solution.b_interval):
            return ends[0] <= part.high[0] and part.low[0] <= ends[1]
        return part.covers(self.known[name])

    def admits(self, parts: Mapping[str, Rounded]) -> bool:
        """Whether one optimum lies within all of these parts' ranges."""
        if len(parts) == 1 and self.matches(*next(iter(parts.items()))):
            return True
        open_parts = {name: part for name, part in parts.items() if not self._is_unique(name)}
        if not all(self.matches(name, parts[name]) for name in parts.keys() - open_parts.keys()):
            return False
        if all(part.widened(self.doubt(name)).covers(self.known[name]) for name, part in open_parts.items()):
            return True
        if open_parts.keys() == {"b"} and self._b_is_the_intercept and self.solution.b_interval:
            return self.matches("b", parts["b"])
        limits: dict[str, Limits] = {name: (part.low, part.high) for name, part in open_parts.items()}
        dual = {name: limits.pop(name) for name in list(limits) if self._is_multiplier(name)}
        return all(self._has_optimum(each) for each in (limits, dual) if each)

    def has_support(self, points: Collection[int]) -> bool:
        """Whether these are the support vectors of some optimum. The optima are convex, so each is tried by itself."""
        if sorted(points) == list(self.solution.support):
            return True
        n, is_exact = len(self.data.y), self.is_rational or self._betas is not None
        least = (_POSITIVE if is_exact else _CLEARLY) * max(map(self.size, self.families))
        free = [None if i in points else ZERO for i in range(n)]
        elsewhere_zero: dict[str, Limits] = dict.fromkeys(self.families, (free, free))

        def can_be_used(i: int) -> bool:
            above, below = ([*free[:i], end, *free[i + 1 :]] for end in (least, -least))
            choices = [{name: ends} for name in self.families for ends in ((above, free), (free, below))]
            return any(self._has_optimum(elsewhere_zero | choice) for choice in choices)

        return self._has_optimum(elsewhere_zero) and all(map(can_be_used, points))

    @cached_property
    def margin(self) -> Fraction | None:
        """Half the width of the band between the classes, or 1/‖w‖ where there is none. None if w = 0."""
        return self.margin_at({})

    def margin_at(self, changed: Mapping[str, list[Fraction]]) -> Fraction | None:
        """The same, with other values for some letters."""
        own = sum(value**2 for value in changed["w"]) if "w" in changed else self.solution.squared_norm
        if (squared_norm := Fraction(own or 0)) <= self.error**2:
            return None
        scalars = {name: values[0] for name, values in {**self.known, **changed}.items() if len(values) == 1}
        band = self.formulation.decision.band(self.formulation.scalars | scalars, exact=True)
        return ((band[1] - band[0]) / 2 if band else 1) / square_root(squared_norm)

    @cached_property
    def moving_parts_of_margin(self) -> set[str]:
        """Of w and the letters that place the margins, those that differ between optima."""
        letters = {letter.name for edge in self.formulation.decision.edges for letter in edge.free_symbols}
        return {name for name in ({"w"} | letters) & self.known.keys() if self._moves(name)}

    def _moves(self, name: str) -> bool:
        step, values = (_POSITIVE if self.is_rational else _CLEARLY) * self.size(name), self.known[name]
        free = [None] * len(values)
        for k, value in enumerate([] if self._is_unique(name) else values):
            above, below = ([*free[:k], end, *free[k + 1 :]] for end in (value + step, value - step))
            if self._has_optimum({name: (above, free)}) or self._has_optimum({name: (free, below)}):
                return True
        return False

    @cached_property
    def polynomial(self) -> dict[Monomial, Fraction]:
        """f without b, by powers of the features."""
        weights, best, width = kernel_weights(self.data), self.solution, len(self.data.X[0])
        if best.b is None or (self.formulation.is_ball and best.w is None):
            raise InputError("For this statement and kernel, f is not multiplied out. Give its letters instead.")
        if best.w is None:
            pairs = list(zip(_fractions(best.coefficients), self.data.X, strict=True))
            moments = {key: sum(c * math.prod(map(pow, x, key)) for c, x in pairs) for key in weights}
            return {key: weight * moments[key] for key, weight in weights.items()}
        axes = np.eye(width, dtype=int)
        terms = {(0,) * width: ZERO} | dict(zip(map(tuple, axes.tolist()), _fractions(best.w), strict=True))
        if self.formulation.is_ball:
            square = best.square if isinstance(best, StatedExactSolution) else best.model.square
            terms |= dict.fromkeys(map(tuple, (2 * axes).tolist()), Fraction(square))
        return terms

    def admits_function(self, part: Polynomial, any_scale: bool) -> bool:
        """Whether an optimal f has these coefficients, or with `any_scale` a multiple of them that is not constant."""
        part = part.with_terms(self.polynomial)
        signed = [part, part.times(-1)] if any_scale else [part]
        if any_scale and not any(value for value, key in zip(part.values, part.monomials, strict=True) if any(key)):
            return False
        for spans in map(self._spans, signed):
            if common_factor(spans) if any_scale else all(a <= high and low <= c for a, c, low, high in spans):
                return True
        if self.solution.w is None or self.formulation.is_ball or not self.formulation.plane_factors:
            return False
        keys = [key for key in self.polynomial if any(key)] + [(0,) * len(self.data.X[0])]
        if any(value and key not in keys for value, key in zip(part.values, part.monomials, strict=True)):
            return False
        places = [part.monomials.index(key) for key in keys]

        def within(each: Polynomial) -> Callable[[Mapping[str, Any]], list[cp.Constraint]]:
            def constraints(variables: Mapping[str, Any]) -> list[cp.Constraint]:
                w, b = self._plane(variables)
                scale = cp.Variable() if any_scale else cp.Constant(1)
                limits = [each.low[k] for k in places], [each.high[k] for k in places]
                return [scale >= float(_CLEARLY**2), *_within([*w, b], limits, scale)]

            return constraints

        return any(self._is_optimal_with("rewritten", within(each)) for each in signed)

    def _spans(self, part: Polynomial) -> list[Span]:
        b = stand_in(_fractions(self.solution.b)[0])
        low, high = (self.formulation.has_standard_form and self.solution.b_interval) or (b, b)
        size = max(abs(b), *map(abs, self.polynomial.values()))
        doubt = (self.error or STAND_IN_ERROR * self.data.has_irrationals) * size
        spans: list[Span] = []
        for key, least, most in zip(part.monomials, part.low, part.high, strict=True):
            value = self.polynomial.get(key, ZERO)
            below, above = (ZERO, ZERO) if any(key) else (_exact(low), _exact(high))
            spans.append((value + below - doubt, value + above + doubt, least, most))
        return spans

    @property
    def _b_is_the_intercept(self) -> bool:
        return "b" not in self.solution.values or self.formulation.intercept_factors == {"b": 1}

    @property
    def _betas(self) -> Any:
        return getattr(self.solution, "optimal_betas", None)

    def _is_multiplier(self, name: str) -> bool:
        return name in self.solution.multipliers or (name == "alpha" and name not in self.solution.values)

    def _is_unique(self, name: str) -> bool:
        """The objective is. So is the vector of a box, whose square the objective holds."""
        box = self.formulation.box
        return name == "objective" or (box is not None and name == box.vector)

    def _has_optimum(self, limits: Mapping[str, Limits]) -> bool:
        """The limits are all on the primal's unknowns, or all on the dual's."""
        used, n = self.data.used, len(self.data.y)
        if "alpha" in limits and "alpha" not in self.solution.values | self.solution.multipliers:
            low, high = limits["alpha"]
            parts = {name: (low[k * n :][:n], high[k * n :][:n]) for k, name in enumerate(self.families)}
            limits = {name: ends for name, ends in limits.items() if name != "alpha"} | parts
        limits = dict(limits)
        for name in limits.keys() & self.formulation.letters_of_points:
            low, high = limits[name]
            if any((low[i] or 0) > 0 or (high[i] or 0) < 0 for i in range(n) if i not in used):
                return False
            limits[name] = [low[i] for i in used], [high[i] for i in used]
        is_dual = self._is_multiplier(next(iter(limits)))
        if is_dual and self._betas is not None:
            return self._has_optimal_beta(limits)

        def constraints(variables: Mapping[str, Any]) -> list[cp.Constraint]:
            named = variables if is_dual else dict(zip("wb", self._plane(variables), strict=True)) | dict(variables)
            return [each for name, ends in limits.items() for each in _within(cp.vec(named[name], "C"), ends)]

        is_of_f = not is_dual and not limits.keys() <= self.solution.values.keys()
        if is_of_f and not self.formulation.plane_factors:
            return False
        return self._is_optimal_with("dual" if is_dual else "rewritten", constraints)

    def _has_optimal_beta(self, limits: Mapping[str, Limits]) -> bool:
        box, optimal = self._betas
        no_limits = ([None] * len(self.data.used),) * 2
        ends = [[end for name in self.families for end in limits.get(name, no_limits)[side]] for side in (0, 1)]
        rises = box.beta_for(np.full(len(box.p), Fraction(1))) > box.beta_for(np.full(len(box.p), ZERO))

        def as_beta(alpha: list[Any]) -> np.ndarray:
            betas = box.beta_for(np.array([end or ZERO for end in alpha]))
            return np.array([None if end is None else rational(beta) for end, beta in zip(alpha, betas, strict=True)])

        first, second = map(as_beta, ends)
        low, high = np.where(rises, first, second), np.where(rises, second, first)
        return optimal.point_within(low.tolist(), high.tolist()) is not None

    def _plane(self, variables: Mapping[str, Any]) -> tuple[Any, Any]:
        """f's w and b, in a program's variables."""
        w, b = cp.Constant(0), cp.Constant(0)
        for name, factor in (self.formulation.plane_factors or {}).items():
            term = factor.numerator * variables[name] / factor.denominator
            w, b = (w + term, b) if term.ndim else (w, b + term)
        return w, b

    def _is_optimal_with(self, form: str, constraints: Callable[[Mapping[str, Any]], list[cp.Constraint]]) -> bool:
        if self.is_rational:
            whole = exact_program(self.formulation, self.data, form).problem
        else:
            whole = (self.problem.dual() if form == "dual" else self.problem.primal()).problem
        variables = {variable.name(): variable for variable in whole.variables()}
        limited = cp.Problem(whole.objective, [*whole.constraints, *constraints(variables)])
        best = self.solution.objective
        try:
            try:
                if self.is_rational:
                    return bool(solve_exact(limited).objective == best)
            except NotExactError:
                pass
            with warnings.catch_warnings(action="ignore"):
                found = solve(limited, tol=_SHARP)
        except (NoOptimumError, CertificationError, SolverError):
            return False
        is_optimal = found.certificate.ok and abs(found.objective - best) <= _SAME_OBJECTIVE * abs(best)
        self.reliance = _SOLVED if is_optimal else self.reliance
        return is_optimal


def _within(entries: Any, limits: Limits, scale: Any = None) -> list[cp.Constraint]:
    """Each side is multiplied by its limit's denominator, so that floats hold the constraint exactly."""
    scale, constraints = cp.Constant(1) if scale is None else scale, []
    for sign, ends in zip((1, -1), limits, strict=True):
        for k, end in enumerate(ends):
            if end is not None:
                whole = max(abs(end.numerator), end.denominator) < 2**53
                above, below = (end.numerator, end.denominator) if whole else (float(end), 1)
                constraints.append(sign * (below * entries[k] - above * scale) >= 0)
    return constraints


def _exact(value: Any) -> Any:
    return value if abs(value) == math.inf else _fractions(value)[0]


def _fractions(value: Any) -> list[Fraction]:
    cells = np.array(value, dtype=object).ravel().tolist()
    return [Fraction(cell) if isinstance(cell, int | float) else stand_in(cell) for cell in cells]
