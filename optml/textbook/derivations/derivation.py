"""`derive`: the dual and the KKT conditions of a formulation, computed from its primal."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from optml.core import latex
from optml.core.display import Report, Table
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_fraction, to_fractions
from optml.core.validation import as_signs, as_targets, one_of, positive
from optml.problems.family import formulate
from optml.textbook.derivations import sums
from optml.textbook.derivations.confirmation import Confirmation, confirm
from optml.textbook.derivations.derivation_steps import Line, Step, general_steps, step_with_values, written_out_steps
from optml.textbook.derivations.instantiation import Points
from optml.textbook.derivations.lagrange import Dual, dualize
from optml.textbook.derivations.notation import LATEX, TEXT, Notation
from optml.textbook.derivations.primals import PRIMALS, Primal

MAX_MULTIPLIERS, MAX_FEATURES = 200, 60  # the written-out dual in 200 multipliers has 20,300 terms
MAX_DIGITS = 60  # of a numerator or denominator; a longer one does not fit on a line
_TEXT_WIDTH = 100
_LABEL_WIDTH = 14


@dataclass(frozen=True, repr=False)
class Derivation(Report):
    """A derivation that prints as text, renders in a notebook, and gives a LaTeX document with `latex()`."""

    formulation: str
    dual: Dual
    points: Points | None
    parameters: dict[sums.Expr, Fraction]
    confirmation: Confirmation

    @property
    def title(self) -> str:
        return f"The dual of {self.dual.primal.title}"

    @property
    def ok(self) -> bool:
        """Whether the numerical check confirmed the derived dual."""
        return self.confirmation.ok

    @cached_property
    def parts(self) -> list[Step | Table]:
        """The page from top to bottom."""
        parts: list[Step | Table] = [*general_steps(self.dual)]
        if self.points is not None:
            parts += written_out_steps(self.dual, self.points)
        elif self.parameters:
            parts.append(step_with_values(self.dual, self.parameters))
        return [*parts, *self.confirmation.tables()]

    def tables(self) -> list[Table]:
        return [Table(self.title, (), []), *(_text(part) if isinstance(part, Step) else part for part in self.parts)]

    def latex(self) -> str:
        """A complete document for pdflatex."""
        return latex.document(self.title, (block for part in self.parts for block in _latex(part)))

    def _repr_markdown_(self) -> str:
        return "\n\n".join([f"### {self.title}", *(block for part in self.parts for block in _markdown(part))])

    def _repr_html_(self) -> Any:
        """Nothing, since a notebook would prefer HTML, and not all notebooks typeset formulas there."""

    def as_dict(self) -> dict[str, Any]:
        def entry(line: Line) -> dict[str, Any]:
            forms = {"text": TEXT, "latex": LATEX} if line.formula is not None else {}
            return {"words": line.words} | {name: " ".join(_pieces(line, form)) for name, form in forms.items()}

        steps = [part for part in self.parts if isinstance(part, Step)]
        return {
            "formulation": self.formulation,
            "ok": self.ok,
            "dual": {
                "objective": TEXT.write(self.dual.objective),
                "constraints": list(map(TEXT.write, self.dual.constraints)),
            },
            "points": self.points and {"X": self.points.X, "y": self.points.y},
            **{letter.name: self.parameters.get(letter) for letter in self.dual.primal.parameters},
            "steps": [{"title": step.title, "lines": list(map(entry, step.lines))} for step in steps],
            "confirmation": self.confirmation.as_dict(),
        }


def derive(
    formulation: str, X: Any = None, y: Any = None, C: Any = None, *, nu: Any = None, epsilon: Any = None
) -> Derivation:
    """Compute the Lagrangian, stationarity, the elimination, the dual and the KKT conditions of a primal.

    `formulation` is "hard", "soft", "squared-hinge", "perceptron", "nu-svc", "svr", "nu-svr" or "one-class". With
    points X and their labels or targets y, every formula is also written out on them in exact fractions; C, ν and ε
    stay letters there unless they are given. The dual is then solved and compared with the package's cvxpy program: see
    `.confirmation` and `.ok`.
    """
    primal = PRIMALS[one_of(formulation, "formulation", PRIMALS)]
    parameters = _read_parameters(formulation, {sums.C: C, sums.nu: nu, sums.epsilon: epsilon})
    if primal.target is None and y is not None:
        raise InputError(f'The formulation "{formulation}" takes no labels. Leave y out.')
    if primal.target is not None and (X is None) != (y is None):
        raise InputError("X and y go together. Give both, or neither for the general derivation alone.")
    dual = dualize(primal)
    points = None if X is None else _read_points(X, y, dual, parameters)
    return Derivation(formulation, dual, points, parameters, confirm(dual, points, parameters))


def _read_parameters(formulation: str, typed: dict[sums.Expr, Any]) -> dict[sums.Expr, Fraction]:
    primal, given = PRIMALS[formulation], {letter: value for letter, value in typed.items() if value is not None}
    if sums.C in given and math.isinf(positive(given[sums.C], "C", infinite=True)):
        if sums.C in primal.parameters:
            hint = ' An infinite C is the formulation "hard".' * (primal.model == "svc")
            raise InputError(f'The formulation "{formulation}" needs a finite C.{hint}')
        del given[sums.C]
    for letter in given:
        if letter not in primal.parameters:
            others = " or ".join(f'"{name}"' for name, other in PRIMALS.items() if letter in other.parameters)
            raise InputError(f'The formulation "{formulation}" has no {letter} to set. Leave it out, or use {others}.')
    if primal.model:
        formulate(primal.model, **{letter.name: value for letter, value in given.items()})  # checks their ranges
    parameters = {letter: to_fraction(value, letter.name) for letter, value in given.items()}
    _require_short(parameters.values())
    return parameters


def _read_points(X: Any, y: Any, dual: Dual, parameters: dict[sums.Expr, Fraction]) -> Points:
    shape, limit = (
        X.shape if hasattr(X, "shape") else np.array(X, dtype=object).shape,
        MAX_MULTIPLIERS // len(dual.variables),
    )
    if len(shape) == 2 and (shape[0] > limit or shape[1] > MAX_FEATURES):
        raise SizeLimitError(
            f"This derivation is written out for at most {limit} points with {MAX_FEATURES} features, and X has "
            f"{shape[0]:,} with {shape[1]:,}. Give fewer, or leave X out: the general formulas hold for any size."
        )
    cells = to_fractions(X, "X", 2)
    if not cells.size:
        raise InputError("X is empty. Give one point a row, such as [[3, 3], [4, 3], [1, 1]].")
    points = Points(cells, _read_y(y, len(cells), dual.primal), parameters)
    _require_short(cells.flat)
    _require_short(entry for row in points.gram for entry in row)
    return points


def _read_y(y: Any, n_points: int, primal: Primal) -> np.ndarray | None:
    if primal.target != "values":
        return None if y is None else as_signs(y, n_points)[1].astype(int)
    as_targets(y, n_points)
    targets = to_fractions(np.array(y, dtype=object).ravel(), "y", 1)
    _require_short(targets)
    return targets


def _require_short(fractions: Iterable[Any]) -> None:
    if any(max(abs(fraction.numerator), fraction.denominator) >= 10**MAX_DIGITS for fraction in fractions):
        raise SizeLimitError(
            f"Written out exactly, these numbers or their products need more than {MAX_DIGITS} digits. "
            "Round them, or change their units."
        )


def _pieces(line: Line, notation: Notation) -> list[str]:
    *pieces, last = notation.pieces(line.formula)
    return [*pieces, last + notation.for_each_point * sums.is_pointwise(line.formula)]


def _text(step: Step) -> Table:
    rows = []
    for line in step.lines:
        if line.formula is None:
            rows += textwrap.wrap(line.words, _TEXT_WIDTH)
            continue
        rows.append(line.words.ljust(_LABEL_WIDTH))
        for term in _unbroken(_pieces(line, TEXT)):
            if len(rows[-1]) + len(term) > _TEXT_WIDTH and rows[-1][_LABEL_WIDTH:].strip():
                rows.append(" " * (_LABEL_WIDTH + 1))
            rows[-1] += term
    return Table(step.title, (), [(row,) for row in rows])


def _unbroken(pieces: list[str]) -> Iterator[str]:
    """Each term after a space. Only one that would fill half a line may break inside its brackets."""
    for place, piece in enumerate(pieces):
        term = " " * bool(place) + piece
        yield from re.split(r"(?= [+−] )", term) if 2 * len(term) > _TEXT_WIDTH else [term]


def _latex(part: Step | Table) -> list[str]:
    if isinstance(part, Table):
        return [part.latex()]
    blocks = [latex.section(part.title)]
    for line in part.lines:
        sentence = line.formula is None
        blocks.append(latex.escape(line.words) if sentence else latex.formula(_pieces(line, LATEX), line.words))
    return blocks


def _markdown(part: Step | Table) -> list[str]:
    """Each term is a formula of its own, so that the browser can wrap a long polynomial."""
    if isinstance(part, Table):
        return [part._repr_html_()]
    blocks = [f"#### {part.title}"]
    for line in part.lines:
        pieces = [] if line.formula is None else _pieces(line, LATEX)
        terms = [rf"$\displaystyle {'{}' if place else ''}{piece}$" for place, piece in enumerate(pieces)]
        blocks.append(" ".join(["&emsp;"] * bool(terms) + [line.words, *terms]))
    return blocks
