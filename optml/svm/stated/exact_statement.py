"""The optimum of a statement in fractions: through its program for the linear kernel, and otherwise through its box."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from optml.certificate import CONDITIONS, Certificate
from optml.certificate.exact_form import ExactForm, Vector, dot, fraction, rational
from optml.certificate.exact_kkt import certify_exactly
from optml.convex.solving import solve_exact
from optml.core.errors import CertificationError, InfeasibleError, NotExactError
from optml.core.rationals import rounded
from optml.problems.program import Program
from optml.problems.stated import StatedFormulation
from optml.solvers import exact_active_set
from optml.solvers.optimal_set import OptimalSet
from optml.svm.exact_problem import ExactProblem
from optml.svm.irrationals import simplified
from optml.svm.stated.intercepts import SumMultipliers
from optml.svm.stated.on_engine import unbounded
from optml.svm.stated.stated_exact_solution import StatedEnclosure, StatedExactSolution
from optml.symbolic import algebra
from optml.symbolic.box import Box

Guess = Callable[[], np.ndarray | None]  # the multipliers in floats, end to end; it raises if there is no optimum

_FROM_ZERO = 12  # points; so few are solved sooner than the engine is loaded
_MAX_REPAIRED = 80  # free multipliers of an irrational kernel; with more, the floating-point ones give the enclosure
_AT_BOUND = 1e-12  # relative; a float that is this near to a bound stands for it
_DIGITS = 30  # of an enclosure's ends
_NO_VALUE = 1e-40  # what enclosing the kernel leaves of a 0


def solve_statement_exactly(formulation: StatedFormulation, data: ExactProblem, guess: Guess) -> StatedExactSolution:
    """`data` has the points, targets, weights and kernel as they were typed. Rows of weight 0 are left out."""
    if data.kernel == "linear" and not data.has_irrationals and not (formulation.is_ball and formulation.box):
        return _through_program(formulation, data)
    if formulation.box is None:
        raise NotExactError(
            "This problem has no exact answer with this kernel or these points, because its dual is not a box with "
            "up to two sums. Use solve()."
        )
    return _through_box(formulation, data, guess)


def exact_program(formulation: StatedFormulation, data: ExactProblem, form: str) -> Program:
    """For the linear kernel, on the rows of positive weight, with the numbers as they were typed."""
    own, y, weights = _on_used_rows(formulation, data)
    return own.program(form, np.array(data.X, dtype=object)[data.used], y, weights)


def _on_used_rows(formulation: StatedFormulation, data: ExactProblem) -> tuple[StatedFormulation, Any, Any]:
    y, weights = (np.array(values, dtype=object)[data.used] for values in (data.y, data.weights))
    return formulation.on_rows(np.array(data.used), len(data.y)), y, weights


def _on_all_rows(values: Any, data: ExactProblem) -> list[Any]:
    spread = np.full(len(data.y), Fraction(0))
    spread[data.used] = values
    return spread.tolist()


def _solution(
    formulation: StatedFormulation, data: ExactProblem, objective: Any, values: dict, multipliers: dict, **more: Any
) -> StatedExactSolution:
    def plain(name: str, value: Any) -> Any:
        if name in formulation.letters_of_points and np.shape(value) == (len(data.used),):
            return _on_all_rows(value, data)
        return value.tolist() if isinstance(value, np.ndarray) else value

    values, multipliers = ({name: plain(name, value) for name, value in part.items()} for part in (values, multipliers))
    zeros, nowhere = dict.fromkeys(CONDITIONS, 0), dict.fromkeys(CONDITIONS)
    certificate = Certificate(objective, objective, 0, zeros, nowhere, tol=0, statements=formulation.conditions)
    return StatedExactSolution(objective, values, multipliers, certificate, formulation, data, **more)


def _through_program(formulation: StatedFormulation, data: ExactProblem) -> StatedExactSolution:
    derived, program = formulation.derived, exact_program(formulation, data, "rewritten")
    solution = solve_exact(program)
    known = {variable.name() for variable in program.problem.variables()}
    values = {name: solution.value(name) for name in derived.primal.unknown_names if name in known}
    prices = zip(map(algebra.name_of, derived.surpluses), program.constraints.values(), strict=True)
    multipliers = {name: solution.multiplier(each) for name, each in prices if name in derived.statement.unknown_names}
    plane = {}
    if factors := formulation.plane_factors:
        terms = [factor * values[name] for name, factor in factors.items()]
        w = np.sum([term for term in terms if np.ndim(term)], axis=0)
        b = sum((term for term in terms if not np.ndim(term)), Fraction(0))
        plane = {"w": list(w), "b": b, "squared_norm": w @ w}
    return _solution(formulation, data, solution.objective, values, multipliers, **plane)


def _through_box(formulation: StatedFormulation, data: ExactProblem, guess: Guess) -> StatedExactSolution:
    box, form, beta = _solved_box(formulation, data, guess)
    shares = np.array([fraction(value) for value in beta])
    ranges = [_as_range(*exact_active_set.intercept_range(form, beta, group)) for group in range(len(form.sums))]
    offsets = SumMultipliers(box, shares, ranges)
    certificate = certify_exactly(form, beta, [rational(value) for value in offsets.middle])
    if not (certificate.ok or form.radius) or box.inequality(shares, offsets.middle) < 0:
        raise CertificationError("The exact solver's answer failed its own certificate.", certificate)

    squared_norm = fraction(dot(beta, form.times(beta))) - box.constant * shares.sum() ** 2
    coefficients = shares.reshape(-1, len(data.used)).sum(axis=0)
    values, decision = box.unknowns(shares, list(offsets.middle), squared_norm), formulation.decision
    if data.kernel == "linear":
        vector = coefficients @ np.array(data.points, dtype=object)[data.used]
        values = {box.form.vector: list(map(simplified, vector))} | values
    known: dict[str, Any] = {}
    if decision is not None and decision.vector is not None:

        def parts_at(b: Any) -> tuple[Any, ...]:
            letters = {**box.values.letters, **box.unknowns(shares, list(b), squared_norm)}
            return decision.coefficients(letters, squared_norm, exact=True)

        linear, known["square"], known["b"] = parts_at(offsets.middle)
        known["b_interval"] = offsets.range_of(lambda b: parts_at(b)[2])
        known["squared_norm"] = linear**2 * squared_norm
        known["coefficients"] = _on_all_rows(linear * coefficients, data)
        if data.kernel == "linear":
            known["w"] = [simplified(linear * entry) for entry in values[box.form.vector]]
    if not form.radius and not box.form.has_inequality:
        known["optimal_betas"] = box, OptimalSet(form, beta, [rational(value) for value in offsets.middle])
    ends = sorted(box.offset + box.scale * value for value in (certificate.dual, certificate.primal))
    solution = _solution(formulation, data, ends[0], values, box.multipliers(shares), **known)
    return _enclosure(solution, *ends) if form.radius else solution


def _solved_box(formulation: StatedFormulation, data: ExactProblem, guess: Guess) -> tuple[Box, ExactForm, Vector]:
    """A sum that is an inequality is left out first, and then made tight."""
    own, y, weights = _on_used_rows(formulation, data)
    recognised, (K, radius) = own.box, data.gram()
    assert recognised is not None
    if radius and recognised.needs_diagonal and data.kernel != "rbf":
        raise NotExactError("This problem has no exact answer, because it needs K(x, x), which is irrational here.")
    diagonal = np.array([Fraction(1) if radius else fraction(K[i][i]) for i in data.used])
    alpha = guess() if radius or len(data.used) > _FROM_ZERO else None
    for tight in (False, True) if recognised.has_inequality else (True,):
        box = recognised.evaluate(
            y if own.target else None, own.parameters, len(diagonal), weights, diagonal, exact=True, tight=tight
        )
        rows, constant = [data.used[k] for k in box.rows], rational(box.constant)
        lo, hi = ([None if abs(end) == math.inf else rational(end) for end in ends] for ends in (box.lo, box.hi))
        p, ridge, sums = ([rational(value) for value in values] for values in (box.p, box.ridge, box.sums))
        gram = [[K[i][j] + constant for j in rows] for i in rows]
        form = ExactForm(gram, p, lo, hi, ridge, box.groups.tolist(), sums, radius)
        beta = form.feasible(_start(box, alpha, data))
        if (box.lo > box.hi).any() or any(sum(beta[i] for i in form.members(g)) != s for g, s in enumerate(sums)):
            guess()  # the same refusal in floats has a witness
            raise unbounded(formulation, "within their bounds, they cannot reach a sum")
        try:
            if not radius or len(form.free(beta)) <= _MAX_REPAIRED:
                beta = exact_active_set.maximise(form, beta)
        except exact_active_set.Unbounded:
            if not tight:
                continue
            guess()
            raise InfeasibleError("The dual is unbounded, so no point meets the primal's constraints.") from None
        if tight or box.inequality(np.array([fraction(value) for value in beta]), [Fraction(0)] * len(sums)) > 0:
            break
    return box, form, beta


def _start(box: Box, alpha: np.ndarray | None, data: ExactProblem) -> Vector:
    if alpha is None:
        return [fmpq(0)] * len(box.p)
    beta = box.beta_for(alpha.reshape(-1, len(data.y))[:, data.used].ravel()).astype(float)
    near = _AT_BOUND * np.abs(beta).max()
    start = []
    for value, low, high in zip(beta, box.lo, box.hi, strict=True):
        start.append(rational(low if value - low <= near else high if high - value <= near else Fraction(value)))
    return start


def _as_range(low: fmpq | None, high: fmpq | None) -> tuple[Any, Any]:
    ends = -math.inf if low is None else fraction(low), math.inf if high is None else fraction(high)
    return min(ends), max(ends)


def _enclosure(solution: StatedExactSolution, lower: Any, upper: Any) -> StatedEnclosure:
    def in_floats(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: in_floats(entry) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(in_floats, value))
        return None if value is None else float(value) * (abs(float(value)) > _NO_VALUE) + 0.0

    names = ("values", "multipliers", "w", "b", "square", "squared_norm", "b_interval", "coefficients")
    near = replace(solution, certificate=None, **{name: in_floats(getattr(solution, name)) for name in names})
    lower, upper = (
        end if abs(end) == math.inf else Fraction(rounded(end, way, _DIGITS))
        for end, way in ((lower, "down"), (upper, "up"))
    )
    finite = [end for end in (lower, upper) if abs(end) < math.inf]
    return StatedEnclosure(**vars(replace(near, objective=sum(finite) / len(finite))), lower=lower, upper=upper)
