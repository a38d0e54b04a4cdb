"""The optimum of a statement in fractions: through its program for the linear kernel, and its box for other kernels."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from optml.certificate import CONDITIONS, Certificate
from optml.certificate.exact import certify_exactly
from optml.certificate.exact_form import ExactForm, dot, fraction, rational
from optml.convex.solving import solve_exact
from optml.core.errors import CertificationError, InfeasibleError, InputError, UnboundedError
from optml.problems.stated import StatedFormulation
from optml.solvers import exact
from optml.svm.exact_problem import ExactProblem
from optml.svm.stated.stated_solution import StatedExactSolution
from optml.symbolic import algebra


def solve_statement_exactly(formulation: StatedFormulation, data: ExactProblem) -> StatedExactSolution:
    """`data` has the points, targets, weights and kernel as they were typed. Rows of weight 0 are left out."""
    rows = np.array(data.used)
    own = formulation.on_rows(rows, len(data.y))
    y, weights = (np.array(values, dtype=object)[rows] for values in (data.y, data.weights))
    if data.kernel == "linear" and not data.has_irrationals:
        objective, values, multipliers = _through_program(own, np.array(data.X, dtype=object)[rows], y, weights)
    else:
        objective, values, multipliers = _through_box(own, data, y, weights)

    def plain(name: str, value: Any) -> Any:
        if name in formulation.letters_of_points and np.shape(value) == rows.shape:
            value, known = np.full(len(data.y), Fraction(0)), value
            value[rows] = known
        return value.tolist() if isinstance(value, np.ndarray) else value

    named = ({name: plain(name, value) for name, value in part.items()} for part in (values, multipliers))
    zeros, nowhere = dict.fromkeys(CONDITIONS, 0), dict.fromkeys(CONDITIONS)
    certificate = Certificate(objective, objective, 0, zeros, nowhere, tol=0, statements=formulation.conditions)
    return StatedExactSolution(objective, next(named), next(named), certificate, formulation)


def _through_program(formulation: StatedFormulation, X: Any, y: Any, weights: Any) -> tuple[Fraction, dict, dict]:
    derived, program = formulation.derived, formulation.program("rewritten", X, y, weights)
    solution = solve_exact(program)
    known = {variable.name() for variable in program.problem.variables()}
    values = {name: solution.value(name) for name in derived.primal.unknown_names if name in known}
    prices = zip(map(algebra.name_of, derived.surpluses), program.constraints.values(), strict=True)
    kept = derived.statement.unknown_names
    return solution.objective, values, {name: solution.multiplier(each) for name, each in prices if name in kept}


def _through_box(
    formulation: StatedFormulation, data: ExactProblem, y: Any, weights: Any
) -> tuple[Fraction, dict, dict]:
    recognised, (K, radius) = formulation.box, data.gram()
    if recognised is None or radius:
        why = "this kernel's values are irrational" if radius else "its dual is not a box with up to two sums"
        raise InputError(f"This problem has no exact answer with this kernel, because {why}. Use solve().")
    diagonal = [fraction(K[i][i]) for i in data.used]
    for tight in (False, True) if recognised.has_inequality else (True,):
        targets, counts = y if formulation.target else None, len(diagonal)
        box = recognised.evaluate(
            targets, formulation.parameters, counts, weights, np.array(diagonal), exact=True, tight=tight
        )
        rows, constant = [data.used[k] for k in box.rows], rational(box.constant)
        lo, hi = ([None if abs(end) == math.inf else rational(end) for end in ends] for ends in (box.lo, box.hi))
        p, ridge, sums = ([rational(value) for value in values] for values in (box.p, box.ridge, box.sums))
        gram = [[K[i][j] + constant for j in rows] for i in rows]
        form = ExactForm(gram, p, lo, hi, ridge, box.groups.tolist(), sums, radius)
        try:
            beta = exact.maximise(form, [rational(0)] * len(p))
        except exact.Unbounded:
            if not tight:
                continue
            raise InfeasibleError("The dual is unbounded, so no point meets the primal's constraints.") from None
        ranges = [exact.intercept_range(form, beta, group) for group in range(len(sums))]
        b = [sum(ends) / len(ends) for ends in ([end for end in pair if end is not None] for pair in ranges)]
        shares, offsets = np.array([fraction(value) for value in beta]), [fraction(value) for value in b]
        if tight or box.inequality(shares, offsets) >= 0:
            break
    certificate = certify_exactly(form, beta, b)
    if certificate.residuals["stationarity"]:
        raise UnboundedError("No multipliers meet the dual's constraints, so the primal is unbounded.")
    if not certificate.ok:
        raise CertificationError("The exact solver's answer failed its own certificate.", certificate)
    squared_norm = fraction(dot(beta, form.times(beta))) - box.constant * shares.sum() ** 2
    return (
        box.offset + box.scale * certificate.dual,
        box.unknowns(shares, offsets, squared_norm),
        box.multipliers(shares),
    )
