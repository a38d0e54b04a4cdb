"""`derive`: the dual and the KKT conditions of a statement, computed from its primal."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from optml.core.display import Formula, Page, Section, Table
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_float, to_fraction, to_fractions
from optml.core.validation import as_signs, as_targets, positive
from optml.problems.family import formulate
from optml.problems.perceptron import feasibility
from optml.svm.problem import SVMProblem
from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, dimensions_of, name_of
from optml.symbolic.binding import named_parameters
from optml.symbolic.lagrange import Dual, dualise
from optml.symbolic.notation import LATEX, TEXT
from optml.symbolic.statement import Statement, Target
from optml.symbolic.values import Array
from optml.textbook.derivations.confirmation import Confirmation, confirm
from optml.textbook.derivations.derivation_steps import Line, Step, general_steps, step_with_values, written_out_steps
from optml.textbook.derivations.instances import Instance
from optml.textbook.derivations.named import HAND_WRITTEN, is_name, statement_of, title_of
from optml.textbook.derivations.written_out import GivenPoints

MAX_MULTIPLIERS, MAX_FEATURES = 200, 60  # the written-out dual in 200 multipliers has 20,300 terms
MAX_DIGITS = 60  # of a numerator or denominator; a longer one does not fit on a line


@dataclass(frozen=True, repr=False)
class Derivation(Page):
    """A derivation. It prints as text, is typeset in a notebook, and `latex()` gives a document.

    Attributes
    ----------
    formulation : str
        The name or statement that was given.
    dual : Dual
        It prints as a statement. Its `lagrangian`, `objective` and `constraints` are sympy expressions, and
        `takes_kernel` says whether the points occur only in dot products.
    points : Points or None
        Your `X` and `y`, as exact fractions.
    parameters : dict
        The values that were given, by name.
    confirmation : Confirmation
        Its `comparisons` hold the dual's and the primal's optimum on each data set.
    ok : bool
        Whether those optima agree.

    Examples
    --------
    >>> import optml
    >>> print(optml.derive("minimise x^2 + y^2 subject to x + y >= 2").dual)
    maximise    2λ − ½λ²
    over        λ
    subject to  λ ≥ 0
    """

    formulation: str
    dual: Dual
    points: GivenPoints | None
    parameters: dict[str, Any]
    confirmation: Confirmation

    @property
    def title(self) -> str:
        return f"The dual of {title_of(self.formulation)}"

    @property
    def ok(self) -> bool:
        return self.confirmation.ok

    @cached_property
    def steps(self) -> list[Step]:
        """The page from top to bottom, without the numerical check."""
        steps = general_steps(self.dual)
        if self.points is not None:
            return steps + written_out_steps(self.dual, self.points)
        has_numbers = any(not np.ndim(value) for value in self.parameters.values())
        return [*steps, step_with_values(self.dual, self.parameters)] if has_numbers else steps

    def sections(self) -> list[Section | Table]:
        """What is printed."""
        steps = [Section(step.title, list(map(self._block, step.lines))) for step in self.steps]
        return [*steps, *self.confirmation.tables()]

    def _block(self, line: Line) -> str | Formula:
        if line.formula is None:
            return line.words
        text, latex = (self.dual.notation(base).pieces(line.formula, line.ranges) for base in (TEXT, LATEX))
        return Formula(text, latex, line.words or " ")  # the space keeps it under the formula above

    def as_dict(self) -> dict[str, Any]:
        """Every line as text and as LaTeX, with the dual and the numerical check, for JSON."""

        def entry(line: Line) -> dict[str, Any]:
            forms = {"text": TEXT, "latex": LATEX} if line.formula is not None else {}
            written = {
                name: " ".join(self.dual.notation(base).pieces(line.formula, line.ranges))
                for name, base in forms.items()
            }
            return {"words": line.words} | written

        write, names = self.dual.notation().write, self.dual.primal.parameter_names
        return {
            **{name: self.parameters.get(name) for name in names},
            "formulation": self.formulation,
            "ok": self.ok,
            "dual": {
                "objective": write(self.dual.objective),
                "constraints": list(map(write, self.dual.constraints)),
                "statement": str(self.dual),
                "takes_kernel": self.dual.takes_kernel,
            },
            "points": self.points and {"X": self.points.X, "y": self.points.y},
            "steps": [{"title": step.title, "lines": list(map(entry, step.lines))} for step in self.steps],
            "confirmation": self.confirmation.as_dict(),
        }


def derive(
    formulation: str,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    C: float | str | Fraction | None = None,
    *,
    nu: float | str | Fraction | None = None,
    epsilon: float | str | Fraction | None = None,
    parameters: Mapping[str, Any] | None = None,
    target: Target | None = None,
) -> Derivation:
    """Compute the Lagrangian, stationarity, the elimination, the dual and the KKT conditions of a convex problem.

    The dual is then solved on data, and its optimum compared with the primal's.

    Parameters
    ----------
    formulation : str
        A statement, or a model's name such as "hard", "soft", "squared-hinge", "perceptron", "nu-svc",
        "svr", "nu-svr" or "one-class".
    X, y : array-like, optional
        Points, and their labels or targets. Every formula is then also written out on them, in exact fractions.
    C, nu, epsilon : number or str, optional
        Values for these letters, such as 0.67 or "1/3". One that is left out stays a letter.
    parameters : dict, optional
        Values for any letters by name, vectors and matrices too.
    target : {"classes", "values"}, optional
        What the points carry, if that is not what their letter says: "values" for a regression written with yᵢ.

    Returns
    -------
    Derivation

    Examples
    --------
    >>> import optml
    >>> derivation = optml.derive("minimise 1/2 ||w||^2 + C sum_i max(0, 1 - y_i w.x_i) over w")
    >>> derivation.as_dict()["dual"]["constraints"], derivation.ok
    (['αᵢ ≥ 0', 'αᵢ ≤ C'], True)
    """
    primal = statement_of(formulation, target)
    typed = {name: value for name, value in {"C": C, "nu": nu, "epsilon": epsilon}.items() if value is not None}
    given = _read_parameters(formulation, primal, typed | dict(parameters or {}))
    if not primal.has_data and X is not None:
        raise InputError("This statement has no data points xᵢ. Leave X out, and give its letters as `parameters`.")
    if primal.target is None and y is not None:
        raise InputError(f"{_called(formulation)} takes no labels. Leave y out.")
    if primal.target is not None and (X is None) != (y is None):
        raise InputError("X and y go together. Give both, or neither for the general derivation alone.")
    dual = dualise(primal)
    points = _read_points(X, y, dual, given)

    yours = Instance("your values", parameters=given, lengths=_lengths(primal, given)) if given else None
    if points is not None and points.X is not None:
        yours = Instance("your points", points.X, points.y, given)
    if points is not None and formulation == "nu-svc" and "nu" in given:
        SVMProblem(points.X, points.y, model="nu-svc", nu=given["nu"])  # refuses a ν that these labels do not allow
    has_program = formulation in HAND_WRITTEN or formulation == "perceptron"
    confirmation = confirm(dual, yours, partial(_hand_written, formulation) if has_program and not target else None)
    return Derivation(str(formulation), dual, points, given, confirmation)


def _called(formulation: str) -> str:
    return f'The formulation "{formulation}"' if is_name(formulation) else "The statement"


def _hand_written(name: str, instance: Instance) -> cp.Problem:
    if name == "perceptron":
        return feasibility(instance.X, np.asarray(instance.y)).problem
    return SVMProblem(instance.X, instance.y, **HAND_WRITTEN[name], **instance.parameters).primal().problem


def _read_parameters(formulation: str, primal: Statement, typed: dict[str, Any]) -> dict[str, Any]:
    if is_name(formulation) and "C" in typed and math.isinf(positive(typed["C"], "C", infinite=True)):
        if "C" in primal.parameter_names:
            hint = ' An infinite C is the formulation "hard".' * (primal.target == "classes")
            raise InputError(f"{_called(formulation)} needs a finite C.{hint}")
        del typed["C"]
    given: dict[str, Any] = {}
    ranks = {name_of(entry): len(dimensions_of(entry)) for entry in primal.parameters}
    for name, value in named_parameters(primal, typed).items():
        if formulation in HAND_WRITTEN:
            formulate(HAND_WRITTEN[formulation]["model"], True, **{name: to_float(value, name)})  # checks its range
        given[name] = to_fractions(value, name, ranks[name]) if ranks[name] else to_fraction(value, name)
        _require_short(np.ravel(given[name]))
    return given


def _lengths(primal: Statement, given: Mapping[str, Any]) -> dict[str, int]:
    pairs = [
        zip(dimensions_of(e), np.shape(given[name_of(e)]), strict=True)
        for e in primal.parameters
        if name_of(e) in given
    ]
    return dict(pair for each in pairs for pair in each)


def _read_points(X: Any, y: Any, dual: Dual, given: dict[str, Any]) -> GivenPoints | None:
    """What is needed to write the derivation out, if every length is known."""
    primal, lengths = dual.primal, _lengths(dual.primal, given)
    if X is not None:
        shape = X.shape if hasattr(X, "shape") else np.array(X, dtype=object).shape
        families = sum(POINTS in dimensions_of(multiplier) for multiplier in dual.variables)
        limit = MAX_MULTIPLIERS // max(families, 1)
        if len(shape) == 2 and (shape[0] > limit or shape[1] > MAX_FEATURES):
            raise SizeLimitError(
                f"This derivation is written out for at most {limit} points with {MAX_FEATURES} features, and X has "
                f"{shape[0]:,} with {shape[1]:,}. Give fewer, or leave X out: the general formulas hold for any size."
            )
        X = to_fractions(X, "X", 2)
        if not X.size:
            raise InputError("X is empty. Give one point a row, such as [[3, 3], [4, 3], [1, 1]].")
        _require_short([*X.flat, *(X * X).sum(axis=1)])
        y, lengths = _read_y(y, len(X), primal.target), lengths | {POINTS: len(X), FEATURES: X.shape[1]}
    elif max(lengths.values(), default=0) > MAX_FEATURES:
        return None
    needed = {index.dimension for index in dual.lagrangian.atoms(algebra.Index)}
    is_writable = lengths and needed <= set(lengths) and (X is not None or not primal.has_data)
    if X is not None and not is_writable:
        raise InputError("To write this statement out on points, give its vectors and matrices in `parameters` too.")
    return GivenPoints(X, y, given, lengths) if is_writable else None


def _read_y(y: Any, n_points: int, target: Target | None) -> Array | None:
    if target != "values":
        return None if y is None else as_signs(y, n_points)[1].astype(int)
    as_targets(y, n_points)
    targets = to_fractions(np.array(y, dtype=object).ravel(), "y", 1)
    _require_short(targets)
    return targets


def _require_short(fractions: Iterable[Fraction]) -> None:
    if any(max(abs(fraction.numerator), fraction.denominator) >= 10**MAX_DIGITS for fraction in fractions):
        raise SizeLimitError(
            f"Written out exactly, these numbers or their products need more than {MAX_DIGITS} digits. "
            "Round them, or change their units."
        )
