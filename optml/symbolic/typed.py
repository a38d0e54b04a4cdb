"""Numbers, lists, equations and kernels as people type them: in plain text, Greek or LaTeX. All are read exactly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from optml.core.errors import InputError
from optml.core.rationals import to_fraction, to_fractions
from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, Expr
from optml.symbolic.formulas import Builder, Vocabulary, with_plain_names
from optml.symbolic.shapes import Shapes
from optml.symbolic.spelling import Spelled
from optml.symbolic.syntax import Node, Parsed, parse, spell
from optml.symbolic.values import Array, Values

_CONSTANTS = {"pi": sp.pi, "e": sp.E}
_POINT_PAIRS = (("x", "z"), ("x", "y"), ("x", "x'"), ("x_i", "x_j"), ("u", "v"), ("x_1", "x_2"), ("s", "t"), ("a", "b"))
_CELLS_AT_ONCE = 2**22  # of the differences x − z, which a formula may need for every pair and feature


def read_number(text: object) -> Expr:
    """One exact real number, as a sympy expression. `.is_Rational` says whether `Fraction(r.p, r.q)` holds it.

    >>> read_number("1/√2"), read_number(r"\\frac{1}{2}"), read_number("-0.67"), read_number(1e-3)
    (sqrt(2)/2, 1/2, -67/100, 1/1000)
    """
    if isinstance(text, sp.Expr) and text.is_number and text.is_real:
        return text
    if not isinstance(text, str):
        return sp.Rational(to_fraction(text))
    parsed = parse(text)
    return _number(parsed, _sides(parsed, "one number", 1)[0])


def read_numbers(text: str) -> list[Expr]:
    """A list of exact numbers, with or without brackets, and with commas, semicolons or spaces between them.

    >>> read_numbers("(-1, 2)"), read_numbers("[1; 1/2]"), read_numbers("3 -4")
    ([-1, 2], [1, 1/2], [3, -4])
    """
    parsed = _parsed_list(text)
    if parsed is None:
        return []
    nodes = [_single(parsed, item, "a list of numbers", 1)[0] for item in parsed.tree.parts]
    return [_number(parsed, entry) for node in nodes for entry in _entries(node)]


@dataclass(frozen=True)
class ListedNumber:
    """A number of a list, with the numerals that it was typed in and the letters that it was said to equal."""

    value: Expr
    numerals: tuple[str, ...]
    names: tuple[str, ...]


def read_listed_numbers(text: str) -> list[ListedNumber]:
    """As `read_numbers`, for an answer: it may say what it gives, and its digits tell how it was rounded.

    >>> [(n.names, n.numerals) for n in read_listed_numbers("α₁ = α₃ = 0.250, α₂ = 0")]
    [(('alpha_1', 'alpha_3'), ('0.250',)), (('alpha_2',), ('0',))]
    """
    parsed = _parsed_list(text)
    if parsed is None:
        return []
    found = []
    for item in parsed.tree.parts:
        sides = _single(parsed, item, "a list of numbers", (len(item.parts[1].parts) + 1) // 2)
        at = next((k for k, side in enumerate(sides) if not _has_unknowns(side)), len(sides) - 1)
        names = tuple("_".join((side.text, *side.below)) for side in sides[:at] if side.kind == "letter")
        for entry in _entries(sides[at]):
            numerals = tuple(node.text for node in entry.walk() if node.kind == "number")
            found.append(ListedNumber(_number(parsed, entry), numerals, names))
    return found


def _parsed_list(text: str) -> Parsed | None:
    spelled = spell(text.replace("&", ",") if isinstance(text, str) else text)
    if re.fullmatch(r"[\s()\[\]{}]*", spelled.text):
        return None
    spelled = spelled.rewritten(r"^\s*(?:≈|\\approx|array(?=\())|(?<=\d)…", " ").rewritten(r"≈|\\approx", "=")
    spelled = spelled.rewritten(r"^\s*[<⟨](.*)[>⟩]\s*$", r"(\1)").rewritten(r"(?<=\d)\.(?=[\s,\]])", "")
    next_entry = r"[-+]?(?:\.?\d|frac)|[^\W\d]+[\d_{}]*\s*="
    spelled = spelled.rewritten(rf"(?<=[\d)}}])\s+(?={next_entry})|(?<=[\d)}}])\s*\n\s*(?=[^\s)\]])", ",")
    return parse(text, spelled=spelled)


def _has_unknowns(node: Node) -> bool:
    return any(part.kind == "letter" and part.text not in _CONSTANTS for part in node.walk())


def read_equation(text: str) -> Expr:
    """The left side less the right, as a sympy expression in real symbols. `x1`, `x_1` and `x₁` are all named "x1".

    >>> read_equation("x₂ = x_1/2 + 1")
    -x1/2 + x2 - 1
    """
    parsed = parse(text, spelled=_with_coordinates(spell(text)))
    sides = [with_plain_names(side, ()) for side in _sides(parsed, "one equation", 2)]
    shapes = Shapes(sides, [], {node.text: 0 for side in sides for node in side.walk()}, ())
    builder = Builder(parsed, Vocabulary(), shapes, lambda name: sp.Symbol(name.replace("_", ""), real=True))
    left, right = (value.expression for value in builder.sides(sides))
    return _in_plain_sympy(left - right)


def read_name(text: str) -> str:
    """The one name of a letter, however it is spelled: "lambda" for λ and "C_1" for C1."""
    parsed = parse(text)
    (node,) = _sides(parsed, "a letter", 1)
    if node.kind != "letter":
        raise parsed.fault(node, "expected a letter.")
    return with_plain_names(node, "ij").text


@dataclass(frozen=True)
class KernelFormula:
    """A function of two points. `formula(X, Z)` is its matrix in floats, and `formula.exact(X, Z)` is exact.

    `parameters` names its other letters, whose values both take as a mapping.
    """

    text: str
    expression: Expr
    points: tuple[str, str]
    parameters: tuple[str, ...]
    coordinates: Mapping[str, tuple[int, int]]  # for a letter such as z_2: which point, and which column

    def __call__(self, X: ArrayLike, Z: ArrayLike, parameters: Mapping[str, float] | None = None) -> Array:
        left, right = (np.atleast_2d(np.asarray(part, dtype=float)) for part in (X, Z))
        blocks = np.array_split(left, min(len(left), 1 + len(left) * right.size // _CELLS_AT_ONCE) or 1)
        return np.vstack([self._matrix(block, right, parameters or {}, float) for block in blocks])

    def exact(self, X: ArrayLike, Z: ArrayLike, parameters: Mapping[str, object] | None = None) -> Array:
        """An object array: of Fractions where the value is rational, and else of sympy numbers."""
        exact = {name: to_fraction(value, name) for name, value in (parameters or {}).items()}
        matrix = self._matrix(to_fractions(X, "X", 2), to_fractions(Z, "Z", 2), exact, Fraction)
        return np.frompyfunc(lambda v: Fraction(v.p, v.q) if isinstance(v, sp.Rational) else v, 1, 1)(matrix)

    def _matrix(self, X: Array, Z: Array, parameters: Mapping[str, Any], number: Any) -> Array:
        letters = {**parameters, **dict(zip(self.points, (X, Z), strict=True))}
        for name, (point, column) in self.coordinates.items():
            if not 0 <= column < X.shape[1]:
                raise InputError(f"The kernel uses {name}, but the points have {X.shape[1]} coordinates.")
            letters[name] = (X, Z)[point][:, column]
        axes = [algebra.free_index(dimension) for dimension in ("left", "right", FEATURES)]
        if axes[2] in algebra.free_indices(self.expression) and X.shape[1] > 1:
            raise InputError(f"The kernel {self.text} gives a vector, not a number. Use x.z or ||x - z||.")
        values = Values(letters, {"left": len(X), "right": len(Z), FEATURES: X.shape[1]}, number)
        return np.array(values(self.expression, axes)[:, :, 0])


def read_formula(text: str) -> KernelFormula:
    """A kernel in x and z (or x and y, x and x', xᵢ and xⱼ, u and v), with or without "K(x, z) =" before it.

    >>> read_formula("(x.z + 1)^2")([[1, 2]], [[1, 0], [0, 1]]).tolist()
    [[4.0, 9.0]]
    """
    parsed = parse(text, spelled=spell(text).rewritten(r"^\s*\w+\s*\([^()]*,[^()]*\)\s*=", " "))
    tree = with_plain_names(_sides(parsed, "one formula", 1)[0], ())
    names = {node.text for node in tree.walk() if node.kind == "letter"}
    stems = names | {re.sub(r"_\d+", "", name) for name in names}
    points = next((pair for pair in _POINT_PAIRS if stems >= set(pair)), _POINT_PAIRS[0])
    vocabulary = Vocabulary({name: algebra.generic(sp.Symbol(name, real=True), [FEATURES]) for name in points})
    builder = Builder(parsed, vocabulary, Shapes([tree], [], dict.fromkeys(names, 0) | dict.fromkeys(points, 1), ()))
    (value,) = builder.sides([tree])
    builder.settle()
    (expression,) = builder.finished(value.expression)

    coordinates = {}
    for name in names - set(points):
        if (column := re.search(r"_(\d+)", name)) and name.replace(column[0], "") in points:
            coordinates[name] = (points.index(name.replace(column[0], "")), int(column[1]) - 1)
    rows = [algebra.free_index("left"), algebra.free_index("right")]
    on_rows = {
        entry: algebra.Entry(algebra.letter_of(entry), rows[points.index(algebra.name_of(entry))], entry.args[1])
        for entry in expression.atoms(algebra.Entry)
    }
    for name, (point, _) in coordinates.items():
        on_rows[builder.symbol(name)] = algebra.Entry(builder.symbol(name), rows[point])
    others = {letter.name for letter in algebra.letters_in(expression)} - {*points, *coordinates}
    return KernelFormula(text, expression.xreplace(on_rows), points, tuple(sorted(others)), coordinates)


def _with_coordinates(spelled: Spelled) -> Spelled:
    """Some books write the first coordinate as x^(1)."""
    return spelled.rewritten(r"(?<=x)\s*\^\s*(?:\{\((\d+)\)\}|\((\d+)\))", r"_{\1\2}")


def _sides(parsed: Parsed, wanted: str, count: int) -> list[Node]:
    first, *others = parsed.tree.parts
    if others:
        raise parsed.fault(others[0], f"expected {wanted}, and this is a second. A decimal is written as 0.5.")
    return _single(parsed, first, wanted, count)


def _single(parsed: Parsed, item: Node, wanted: str, count: int) -> list[Node]:
    chain = item.parts[1]
    sides, relations = chain.parts[::2], chain.parts[1::2]
    if chain.kind != "chain" or len(sides) != count or any(sign.text != "==" for sign in relations):
        raise parsed.fault(relations[-1] if relations else chain, f"expected {wanted}.")
    return list(sides)


def _entries(node: Node) -> list[Node]:
    """The numbers of a list, which may be transposed or have a factor in front."""
    if node.kind == "several":
        return [entry for part in node.parts for entry in _entries(part)]
    for place, part in enumerate(node.parts if node.kind in ("product", "negative", "fraction", "transpose") else ()):
        if len(entries := _entries(part)) > 1:
            if node.kind == "transpose":
                return entries
            return [Node(node.kind, "", (*node.parts[:place], e, *node.parts[place + 1 :]), e.at) for e in entries]
    return [node]


def _number(parsed: Parsed, node: Node) -> Expr:
    for part in node.walk():
        if part.kind == "letter" and (part.text not in _CONSTANTS or part.below):
            raise parsed.fault(part, "expected a number, such as 3, -0.67, 1/3 or sqrt(2).")
    builder = Builder(parsed, Vocabulary(), Shapes([node], [], dict.fromkeys(_CONSTANTS, 0), ()), _CONSTANTS.get)
    number = _in_plain_sympy(builder.sides([node])[0].expression)
    if not (number.is_number and number.is_real):
        raise parsed.fault(node, "this is not a finite real number.")
    return number


def _in_plain_sympy(expression: Expr) -> Expr:
    return expression.replace(algebra.Maximum, sp.Max)
