"""Writes sympy expressions in a textbook's order and notation, as plain text or as LaTeX."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp

from optml.textbook.derivations.sums import MULTIPLIERS, C, Dot, Expr, b, base, epsilon, n, nu, rho, t, w, x, xi, y

_FACTOR_ORDER = tuple(letter.name for letter in (C, nu, n, epsilon, rho, b, *MULTIPLIERS, y, t, xi, w))
_TERM_ORDER = tuple(letter.name for letter in (*MULTIPLIERS, w, b, rho, epsilon, xi))
_SPECIAL_LETTERS = dict(
    zip(("alpha", "beta", "epsilon", "lambda", "mu", "nu", "xi", "rho", "partial"), "αβελμνξρ∂", strict=True)
)
_SUBSCRIPTS = str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Notation:
    """The spelling of each construct. The layout of an expression is the same in all notations."""

    letter: Callable[[str], str]
    subscript: Callable[[str], str]
    power: Callable[[str], str]
    fraction: Callable[[str, str], str]
    coefficient: Callable[[str], str]
    sum_sign: Callable[[str], str]
    star: str
    for_each_point: str
    norm: str
    dot: str
    minus: str
    comma: str
    relations: dict[str, str]

    def write(self, expression: Expr) -> str:
        """The expression or relation as one string."""
        return " ".join(self.pieces(expression))

    def pieces(self, expression: Expr) -> list[str]:
        """The expression or relation, cut where a line may break: before each term."""
        if expression.is_Relational:
            first, *rest = self.pieces(expression.rhs)
            return [*self.pieces(expression.lhs), f"{self.relations[expression.rel_op]} {first}", *rest]
        if isinstance(expression, sp.Tuple):
            return ("(" + f"{self.comma}\n".join(map(self.write, expression)) + ")").splitlines()
        pieces: list[str] = []
        for term in _ordered_terms(expression):
            negative = term.as_coeff_Mul()[0].is_negative
            sign = (f"{self.minus} " if negative else "+ ") if pieces else (self.minus if negative else "")
            pieces.append(sign + self._product(term))
        return pieces

    def _product(self, term: Expr) -> str:
        number, rest = term.as_coeff_Mul()
        factors = sorted((factor for factor in sp.Mul.make_args(rest) if factor != 1), key=_factor_rank)
        below = [1 / factor for factor in factors if factor.is_Pow and factor.exp.is_negative]
        above = [factor for factor in factors if not (factor.is_Pow and factor.exp.is_negative)]
        denominator = "".join([str(number.q)] * (number.q != 1) + [self._factor(factor, True) for factor in below])
        letters = "".join(self._factor(factor, len(above) == 1) for factor in above)
        numerator = str(abs(number.p))
        if not denominator:
            return (letters if numerator == "1" and letters else numerator + letters).strip()
        if below and letters and not term.has(sp.Sum):
            return self.fraction(letters if numerator == "1" else numerator + letters, denominator)
        fraction = self.fraction(numerator, denominator)
        return self.coefficient(fraction) + letters if letters else fraction

    def _factor(self, factor: Expr, alone: bool) -> str:
        if isinstance(factor, sp.Indexed):
            name, starred, _ = factor.base.name.partition("*")
            return self.letter(name) + self.subscript(_spelled(factor.indices[0])) + self.star * len(starred)
        if isinstance(factor, sp.Sum):
            summand = self._factor(factor.function, True) if factor.function.is_Add else self.write(factor.function)
            return " " + "".join(self.sum_sign(index.name) for index in factor.variables) + " " + summand
        if isinstance(factor, sp.Derivative):
            return self.fraction(
                *(self.letter("partial") + self.write(part) for part in (factor.expr, *factor.variables))
            )
        if isinstance(factor, Dot):
            left, right = map(self.write, factor.args)
            if left == right:
                return f"{self.norm}{left}{self.norm}{self.power('2')}"
            return f"{left}{self.dot}{right}" if alone else f"({left}{self.dot}{right})"
        if factor.is_Pow:
            root = self._factor(factor.base, False)
            return (f"({root})" if root.endswith(self.star) else root) + self.power(_spelled(factor.exp))
        return self.letter(factor.name) if factor.is_Symbol else f"({self.write(factor)})"


TEXT = Notation(
    letter=lambda name: _SPECIAL_LETTERS.get(name, name),
    subscript=lambda index: index.translate(_SUBSCRIPTS),
    power=lambda exponent: exponent.translate(_SUPERSCRIPTS),
    fraction=lambda above, below: (
        f"{above}/{below}" if below.isdigit() or len(below) == 1 or below[0] == "∂" else f"{above}/({below})"
    ),
    coefficient=lambda fraction: "½" if fraction == "1/2" else f"({fraction})",
    sum_sign=lambda index: "Σ" + index.translate(_SUBSCRIPTS),
    star="*",
    for_each_point=",   i = 1, …, n",
    norm="‖",
    dot="·",
    minus="−",
    comma=",",
    relations={"==": "=", ">": ">", ">=": "≥", "<=": "≤"},
)
LATEX = Notation(
    letter=lambda name: f"{{\\{name.replace('eps', 'vareps')}}}" if name in _SPECIAL_LETTERS else name,
    subscript=lambda index: f"_{{{index}}}",
    power=lambda exponent: f"^{{{exponent}}}",
    fraction=lambda above, below: rf"\frac{{{above}}}{{{below}}}",
    coefficient=str,
    sum_sign=lambda index: rf"\sum_{{{index}=1}}^{{n}}",
    star=r"^{\ast}",
    for_each_point=r",\qquad i = 1, \dots, n",
    norm=r"\Vert ",
    dot=r"\cdot ",
    minus="-",
    comma=r",\allowbreak",
    relations={"==": "=", ">": ">", ">=": r"\geq", "<=": r"\leq"},
)


_spelled = cache(str)  # sympy builds a new printer for every call


def _factor_rank(factor: Expr) -> tuple[Any, ...]:
    root = factor.as_base_exp()[0]
    if base(root) == x or not (root.is_Symbol or root.is_Indexed):  # brackets, then points, then sums
        return (len(_FACTOR_ORDER), isinstance(root, sp.Sum), base(root) == x)
    return _rank(root, _FACTOR_ORDER)


@cache
def _rank(symbol: Expr, order: tuple[str, ...]) -> tuple[Any, ...]:
    """Where a symbol stands: by its letter, then by its index, α₂ before α₂* before α₁₀."""
    letter, starred, _ = base(symbol).name.partition("*")
    index = str(symbol.indices[0]) if symbol.is_Indexed else ""
    return (order.index(letter) if letter in order else -1, letter, index.zfill(9), starred)


def _unknowns(term: Expr) -> Iterable[Expr]:
    """The multipliers and primal variables of a term, as often as they are multiplied."""
    if term.is_Symbol or term.is_Indexed:
        return [term] if _rank(term, _TERM_ORDER)[0] >= 0 else []
    if term.is_Pow:
        return [*_unknowns(term.base)] * abs(int(term.exp))
    return [unknown for part in term.args for unknown in _unknowns(part)]


def _ordered_terms(expression: Expr) -> list[Expr]:
    """Primal terms first, then rising degree in the multipliers; a constant last, unless it spares a minus sign."""

    def key(term: Expr) -> tuple[Any, ...]:
        ranks = sorted(_rank(unknown, _TERM_ORDER) for unknown in _unknowns(term))
        multipliers = [rank for rank in ranks if rank[0] < len(MULTIPLIERS)]
        primal = ranks[len(multipliers) :]
        return (term.is_Number, len(multipliers), multipliers, not primal, primal)

    terms = sorted(sp.Add.make_args(expression), key=key)
    if terms[0].could_extract_minus_sign() and not (_unknowns(terms[-1]) or terms[-1].could_extract_minus_sign()):
        terms.insert(0, terms.pop())
    return terms
