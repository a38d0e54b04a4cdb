"""Solves a derived dual on data, and compares its optimum with programs that were written without it."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp

from optml.core.arrays import EPS, Floats
from optml.core.display import Report, Table
from optml.core.errors import SolverError
from optml.core.rationals import to_fraction, to_fractions
from optml.perceptron.separability import separability
from optml.problems.family import FAMILY
from optml.problems.perceptron import feasibility
from optml.svm.problem import SVMProblem
from optml.textbook.derivations.checked_value import HORIZON, TOLERANCE, ConicForm, Value, describe, same
from optml.textbook.derivations.instances import KINDS, Instance, seeded_instances
from optml.textbook.derivations.instantiation import Points
from optml.textbook.derivations.lagrange import Dual
from optml.textbook.derivations.notation import TEXT
from optml.textbook.derivations.primals import Primal
from optml.textbook.derivations.sums import C, Expr, epsilon, expand, i, nu, xi

_VERDICTS = {True: "agree", False: "DIFFER", None: "undecided"}


@dataclass(frozen=True)
class Comparison:
    """The derived dual's optimum beside the reference's. Both are inf where the dual is unbounded."""

    data: str
    parameters: dict[str, float]
    derived: float
    reference: float
    agrees: bool | None  # None where float64 cannot settle it


@dataclass(frozen=True, repr=False)
class Confirmation(Report):
    """The numerical test of a derived dual, on seeded data and on the user's points."""

    reference: str
    comparisons: tuple[Comparison, ...]

    @property
    def ok(self) -> bool:
        """Whether all seeded data agree, and the user's do not disagree."""
        return all(row.agrees or (row.agrees is None and row.data not in KINDS) for row in self.comparisons)

    def tables(self) -> list[Table]:
        letters = [TEXT.letter(name) for name in self.comparisons[0].parameters]
        header = ("data", *letters, "derived dual", "reference", "")
        rows = [
            (
                row.data,
                *(f"{value:.6g}" for value in row.parameters.values()),
                describe(row.derived, -math.inf),
                describe(row.reference, -math.inf),
                _VERDICTS[row.agrees],
            )
            for row in self.comparisons
        ]
        outcome = f"Confirmed: the optima agree to {TOLERANCE:.2%}." if self.ok else "NOT confirmed."
        notes = [f"The reference is {self.reference}. {outcome}"]
        if self.ok and not all(row.agrees for row in self.comparisons):
            notes.append("The solver could not settle your numbers, so this rests on the seeded data alone.")
        return [Table("Numerical check", header, rows, notes)]

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "reference": self.reference, "comparisons": list(map(vars, self.comparisons))}


def confirm(dual: Dual, points: Points | None, parameters: dict[Expr, Fraction]) -> Confirmation:
    """Compare on the user's points, if any, and always on seeded data, where every constraint comes to matter."""
    primal = dual.primal
    cases = [(instance.kind, _exact(instance, primal)) for instance in islice(seeded_instances(0), len(KINDS))]
    if points is not None:
        labels = points.y if primal.target == "classes" else None
        cases.insert(0, ("your points", replace(points, parameters=_trial_values(primal, labels, 1) | parameters)))
    elif parameters:  # on classes of one size, which allow every ν
        even = cases[-1][1]
        cases.insert(0, ("your values", replace(even, parameters=even.parameters | parameters)))
    if primal.model:
        reference = "the cvxpy program of SVMProblem.dual()"
    else:
        reference = "0 where optml.separability and the cvxpy linear program find a plane, and else unbounded"
    return Confirmation(reference, tuple(_compare(dual, name, data) for name, data in cases))


def _exact(instance: Instance, primal: Primal) -> Points:
    X, labels = to_fractions(instance.X, "X", 2), instance.y.astype(int)
    y = {"classes": labels, "values": X[:, 0] / 2 + labels * (1 + np.arange(len(X)) % 3), None: None}[primal.target]
    return Points(X, y, _trial_values(primal, labels, instance.C))


def _trial_values(primal: Primal, labels: np.ndarray | None, cost: float) -> dict[Expr, Fraction]:
    """ν is near the largest that the labels allow, where the ν-SVM most often has a margin."""
    largest = 1 if labels is None else 1 - Fraction(abs(int(labels.sum())), len(labels))
    values = {C: to_fraction(cost), nu: Fraction(4, 5) * largest, epsilon: Fraction(1, 10)}
    return {letter: values[letter] for letter in primal.parameters}


def _compare(dual: Dual, name: str, points: Points) -> Comparison:
    primal, settings = dual.primal, {letter.name: float(value) for letter, value in points.parameters.items()}
    X, y = _in_floats(points, primal)
    derived_form = ConicForm.of(_as_cvxpy(dual, points))
    for unit, size, reference in _references(primal, X, y, settings):
        derived = _maximum(derived_form, unit, size)
        agrees = same(derived, reference)
        if agrees is False and EPS * unit / size * np.abs(derived_form.P).sum() > TOLERANCE / 100:
            continue  # far from the origin, rounding the coefficients to float64 can change the optimum
        if agrees is not None and (xi[i] in primal.variables or _fits_separability(reference, X, y)):
            scale = unit * size
            return Comparison(name, settings, scale * derived.number + 0.0, scale * reference.number + 0.0, agrees)
    return Comparison(name, settings, math.nan, math.nan, None)


def _in_floats(points: Points, primal: Primal) -> tuple[Floats, Any]:
    """The data, after the exact shifts that keep the true optimum. They save digits."""
    X = points.X - points.X[0] if primal.model is None or FAMILY[primal.model].movable else points.X
    if points.y is None:
        return X.astype(float), None
    return X.astype(float), (points.y - points.y[0] * (primal.target == "values")).astype(float)


def _references(primal: Primal, X: Floats, y: Any, settings: dict[str, Any]) -> Iterator[tuple[float, float, Value]]:
    """A unit that may suit α, the size of f, and the true optimum in those terms, whatever the user's own units.

    α is about that size / spread² where f fits the points, and about its cap where it cannot.
    """
    if primal.model is None:
        yield 1.0, 1.0, _plane_search(X, y)
        return
    no_slack: dict[str, Any] = {} if xi[i] in primal.variables else {"C": math.inf}
    problem = SVMProblem(X, y, loss=primal.loss, model=primal.model, **settings | no_slack)
    form, size, cap = ConicForm.of(problem.dual().problem), problem.task().form.unit, problem.C
    apart = size / (float(X.var(axis=0).sum()) or 1.0)
    units, n_zeros = [apart] if no_slack else [min(apart, cap), math.sqrt(apart * cap), cap], 0
    for unit in units:
        value = _maximum(form, unit, size)
        n_zeros += value.number == 0
        if value.number != 0 or n_zeros == len(units):  # in one unit, 0 may only mean too small to resolve
            yield unit, size, value


def _plane_search(X: Floats, y: Floats) -> Value:
    """0 if the perceptron's linear program finds a plane, and inf if there is none with a margin that float64 sees."""
    spread = np.ptp(X, axis=0)
    program = feasibility(X / np.where(spread > 0, spread, 1.0), y)
    bounded = [*program.problem.constraints, cp.abs(program.w) / HORIZON <= 1]
    return ConicForm.of(cp.Problem(program.problem.objective, bounded)).minimum()


def _maximum(form: ConicForm, unit: float, size: float) -> Value:
    """The optimum, with α measured in `unit` and the objective in `unit` × `size`."""
    return -replace(form, q=form.q / size).scaled(curvature=unit / size, bounds=1 / unit).minimum()


def _fits_separability(value: Value, X: Floats, y: Floats) -> bool:
    """Without slacks, the optimum is finite exactly when the classes can be separated."""
    try:
        return separability(X, y).separable == math.isfinite(value.number)
    except SolverError:
        return False


def _as_cvxpy(dual: Dual, points: Points) -> Any:
    """The written-out dual as a cvxpy problem, coefficient by coefficient."""
    unknowns = [member for variable in dual.variables for member in points.write_out(variable)]
    places = {unknown: place for place, unknown in enumerate(unknowns)}
    z = cp.Variable(len(unknowns))

    quadratic, linear, constant = _coefficients(points.write_out(expand(dual.objective))[0], places)
    objective = cp.quad_form(z, quadratic) + linear @ z + constant
    constraints = []
    for kind, compare in {"==": operator.eq, ">=": operator.ge, "<=": operator.le}.items():
        sides = [expand(relation.lhs - relation.rhs) for relation in dual.constraints if relation.rel_op == kind]
        rows = [_affine(row, places) for side in sides for row in points.write_out(side)]
        if rows:
            matrix = _reduced(rows) if kind == "==" else np.array(rows, dtype=float)
            constraints.append(compare(matrix[:, :-1] @ z + matrix[:, -1], 0))
    return cp.Problem(cp.Maximize(objective), constraints)


def _affine(polynomial: Expr, places: dict[Expr, int]) -> list[Expr]:
    """The exact coefficient of each unknown, then the constant."""
    coefficients = polynomial.as_coefficients_dict()
    return [coefficients.get(monomial, sp.S.Zero) for monomial in (*places, sp.S.One)]


def _reduced(equations: list[list[Expr]]) -> Floats:
    """Orthonormal equations with the same solutions. Exact elimination first removes the data's offset and units."""
    echelon, pivots = sp.Matrix(equations).to_DM().to_field().rref()
    independent = np.array(echelon.to_Matrix().tolist(), dtype=float)[: len(pivots)]
    units = np.append(np.ones(independent.shape[1] - 1), np.abs(independent[:, -1]).max(initial=0) or 1.0)
    return np.linalg.qr((independent / units).T)[0].T * units


def _coefficients(polynomial: Expr, places: dict[Expr, int]) -> tuple[Floats, Floats, float]:
    """Q, p and r of the polynomial zᵀQz + pᵀz + r."""
    one = len(places)  # the place of a last unknown that equals 1, and makes every term quadratic
    matrix = np.zeros((one + 1, one + 1))
    for term in sp.Add.make_args(polynomial):
        number, monomial = term.as_coeff_Mul()
        powers = monomial.as_powers_dict().items()
        row, column, *_ = [places[unknown] for unknown, power in powers if unknown != 1 for _ in range(power)] + [
            one
        ] * 2
        matrix[row, column] += float(number)
    return (matrix + matrix.T)[:one, :one] / 2, matrix[:one, one], matrix[one, one]
