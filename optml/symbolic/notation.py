"""Writes expressions in a textbook's order and notation, as plain text or as LaTeX. Both read back."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, Entry, Expr, Inverse, Maximum, Norm, Total, free_indices, name_of
from optml.symbolic.spelling import ACCENTS, GREEK, LOWERED, RAISED

_INDEX_LETTERS = "ijklmrspt"
_NAME = re.compile(r"([A-Za-z]+)(?:_([^*'\u0300-\u030f]+))?(.*)", re.DOTALL)

Letters = Mapping[Expr, str]  # the indices that are written out, and the letter of each


@dataclass(frozen=True)
class Notation:
    """The spelling of each construct. The layout of an expression is the same in all notations."""

    letter: Callable[[str], str]
    accent: Callable[[str, str], str]
    subscript: Callable[[str], str]
    power: Callable[[str], str]
    fraction: Callable[[str, str], str]
    coefficient: Callable[[str], str]
    sum_sign: Callable[[str, str], str]
    function: Callable[[str], str]
    root: Callable[[str], str]
    every: Callable[[str, str], str]
    symbols: Mapping[str, str]
    unknowns: tuple[str, ...] = ("w", "b", "rho", "epsilon", "xi")
    multipliers: tuple[str, ...] = ("alpha", "mu", "lambda", "beta")

    def ordering(self, unknowns: Iterable[Expr] = (), multipliers: Iterable[Expr] = ()) -> "Notation":
        """The same notation, with terms in the order of these letters."""
        return replace(self, unknowns=tuple(map(name_of, unknowns)), multipliers=tuple(map(name_of, multipliers)))

    def write(self, formula: Expr) -> str:
        """The expression or relation as one string."""
        return " ".join(self.pieces(formula))

    def quantified(self, formula: Expr) -> str:
        """As `write`, followed by the range of each free index."""
        return " ".join(self.pieces(formula, ranges=True))

    def pieces(self, formula: Expr, ranges: bool = False) -> list[str]:
        """The expression or relation, cut where a line may break: before each term."""
        formula, shown = sp.sympify(formula), frozenset[Expr]()
        while True:
            writer = _Writer(self, shown)
            letters = writer.with_letters({}, free_indices(formula))
            try:
                *pieces, last = writer.pieces(formula, letters)
            except _NeedsIndex as needed:
                shown |= needed.indices
                continue
            for index, letter in letters.items() if ranges else ():
                last += self.every(letter, writer.name(algebra.size(index.dimension)))
            return [*pieces, last]


class _NeedsIndex(Exception):
    """Vector notation cannot say this, so these indices must be written out."""

    def __init__(self, *indices: Expr) -> None:
        self.indices = frozenset(indices)


@dataclass(frozen=True)
class _Writer:
    style: Notation
    shown: frozenset[Expr]

    def with_letters(self, letters: Letters, indices: Iterable[Expr]) -> dict[Expr, str]:
        """Letters for those of the indices that are written. The entries of a vector are counted from k."""
        chosen = dict(letters)
        for index in indices:
            if not index.is_hidden or index in self.shown:
                candidates = _INDEX_LETTERS[2 * (index.dimension == FEATURES) :]
                chosen[index] = next(letter for letter in candidates if letter not in chosen.values())
        return chosen

    def pieces(self, formula: Expr, letters: Letters, is_vector: bool = False) -> list[str]:
        """Among vectors, a scalar unknown is written times a vector of ones."""
        symbols, is_vector = self.style.symbols, is_vector or len(_axes(formula, letters)) == 1
        if formula.is_Relational:
            first, *rest = self.pieces(formula.rhs, letters, is_vector)
            return [*self.pieces(formula.lhs, letters, is_vector), f"{symbols[formula.rel_op]} {first}", *rest]
        if isinstance(formula, sp.Tuple):
            return ("(" + f"{symbols[',']}\n".join(self.write(part, letters) for part in formula) + ")").splitlines()
        pieces: list[str] = []
        for term in self._ordered_terms(formula):
            is_negative = term.as_coeff_Mul()[0].is_negative
            sign = (f"{symbols['-']} " if is_negative else "+ ") if pieces else (symbols["-"] if is_negative else "")
            ones = " 1" if is_vector and not _axes(term, letters) and self._ranks(term) else ""
            pieces.append(sign + self._term(term, letters) + ones)
        return pieces

    def write(self, formula: Expr, letters: Letters) -> str:
        return " ".join(self.pieces(formula, letters))

    def name(self, letter: Expr, indices: str = "") -> str:
        return _spelled(
            self.style.letter, self.style.accent, self.style.subscript, self.style.power, letter.name, indices
        )

    def _term(self, term: Expr, letters: Letters) -> str:
        """A product without its sign."""
        number, rest = term.as_coeff_Mul()
        number = sp.Rational(number)
        factors = [factor for factor in sp.Mul.make_args(rest) if factor != 1]
        below = [1 / factor for factor in factors if factor.is_Pow and factor.exp.is_negative]
        above = [factor for factor in factors if not (factor.is_Pow and factor.exp.is_negative)]
        if axes := [axis for factor in below for axis in _axes(factor, letters)]:
            raise _NeedsIndex(*axes)
        denominator = str(number.q) * (number.q != 1) + self._product(below, (), letters, number.q == 1).lstrip()
        if len(below) == 1 and below[0].is_Add and number.q == 1:
            denominator = self.write(below[0], letters)
        text, numerator = self._product(above, (), letters, not below and abs(number) == 1), str(abs(number.p))
        if not denominator:
            return (text if numerator == "1" and text else _joined([numerator, text])).strip()
        if below and text and not any(self._has_sum_sign(factor) for factor in above):
            return self.style.fraction(text.strip() if numerator == "1" else _joined([numerator, text]), denominator)
        fraction = self.style.fraction(numerator, denominator)
        return _joined([self.style.coefficient(fraction), text]) if text else fraction

    def _has_sum_sign(self, factor: Expr) -> bool:
        return isinstance(factor, Total) and any(not index.is_hidden or index in self.shown for index in factor.bound)

    def _product(self, factors: Sequence[Expr], bound: Sequence[Expr], letters: Letters, bare: bool = False) -> str:
        """Numbers, then products of vectors, which the hidden indices in `bound` join, and last a sum sign."""
        factors, bound = list(factors), list(bound)
        for factor in [f for f in factors if isinstance(f, Total) and not self._has_sum_sign(f)]:
            if not set(factor.bound) & set(bound) and not _axes(factor, letters):
                factors.remove(factor)
                factors += sp.Mul.make_args(factor.body)
                bound += factor.bound
        factors.sort(key=self._factor_rank)
        vectors = [factor for factor in factors if _axes(factor, letters)]
        last = [
            factor for factor in factors if self._has_sum_sign(factor) and (vectors in ([], [factor]) and not bound)
        ]
        last = last[-1:]
        scalars = [factor for factor in factors if factor not in vectors + last]
        chains = self._chains([factor for factor in vectors if factor not in last], bound, letters)
        is_alone = len(scalars) + len(chains) + len(last) == 1
        parts = [self._factor(factor, letters) for factor in scalars]
        for chain, is_dot in chains:
            parts.append(
                f"({chain})"
                if (is_dot and not (is_alone and bare))
                or (len(chains) > 1 and not chain.startswith(self.style.symbols["‖"]))
                else chain
            )
        return _joined([*parts, *(" " + self._sum(factor, letters) for factor in last)])

    def _sum(self, total: Expr, letters: Letters) -> str:
        inner = self.with_letters(letters, total.bound)
        hidden = [index for index in total.bound if index not in inner]
        signs = "".join(
            self.style.sum_sign(inner[index], self.name(algebra.size(index.dimension)))
            for index in total.bound
            if index in inner
        )
        if not signs:
            return self._product(sp.Mul.make_args(total.body), hidden, inner, bare=True)
        if total.body.is_Add or total.body.could_extract_minus_sign():
            return f"{signs} ({self.write(Total(total.body, *hidden), inner)})"
        return f"{signs} {self.write(Total(total.body, *hidden), inner)}"

    def _chains(self, factors: Sequence[Expr], bound: Sequence[Expr], letters: Letters) -> list[tuple[str, bool]]:
        """Each run of vectors and matrices, such as w·x, Aᵀν or xᵀPx, and whether it is written with a dot."""
        symbols, links = self.style.symbols, []
        for factor in factors:
            is_square = factor.is_Pow and factor.exp == 2 and set(_axes(factor, letters)) <= set(bound)
            links += [factor.base] * 2 if is_square else [factor]
        axes = [axis for link in links for axis in _axes(link, letters)]
        for axis in {*axes, *bound}:
            is_plain = all(_is_vector(link) for link in links if axis in _axes(link, letters))
            if not is_plain or not 1 <= axes.count(axis) <= 1 + (axis in bound):
                raise _NeedsIndex(axis)
        chains = []
        links.sort(key=lambda link: self._starts_chain(link, letters))
        while links:
            loose = [a for link in links for a in _axes(link, letters) if axes.count(a) == 1]
            opening = min(loose, key=lambda axis: (axis in bound, axis.name), default=None)
            first = next((link for link in links if opening in _axes(link, letters)), links[0])
            if opening is None and len(_axes(first, letters)) > 1:
                raise _NeedsIndex(*_axes(first, letters))
            run, axis = [], opening
            while first is not None:
                links.remove(first)
                run.append((first, axis))
                axis = next((other for other in _axes(first, letters) if other != axis), None)
                first = next((link for link in links if axis in _axes(link, letters)), None)
            written = [self._link(link, start, letters) for link, start in run]
            if opening is not None:
                ones = f"1{symbols['T']}" if opening in bound else ""
                chains.append((ones + _joined(written, spaced=False) + " 1" * (axis in bound), False))
            elif len(run) == 2 and run[0][0] == run[1][0]:
                chains.append((self._bars(run[0][0], letters) + self.style.power("2"), False))
            elif len(run) == 2 and _axes(run[0][0], letters)[0].dimension == FEATURES:
                chains.append((symbols["·"].join(written), True))
            else:
                chains.append((written[0] + symbols["T"] + _joined(written[1:], spaced=False), False))
        return chains

    def _starts_chain(self, link: Expr, letters: Letters) -> tuple[Any, ...]:
        """w·x, but cᵀx and λᵀ(b − Ax)."""
        axes, is_unknown = _axes(link, letters), bool(self._ranks(link))
        written = [letters[index] for index in free_indices(link) if index in letters]
        return (
            len(axes),
            not isinstance(link, Entry),
            is_unknown != (axes[0].dimension == FEATURES),
            written,
            self._ranks(link),
        )

    def _link(self, link: Expr, start: Expr | None, letters: Letters) -> str:
        """A vector, or a matrix whose rows run over `start`."""
        axes, text = _axes(link, letters), self._factor(link, letters)
        if len(axes) < 2 or isinstance(algebra.letter_of(link), algebra.Definite):
            return text
        if not isinstance(link, Entry | Inverse):
            return (
                text
                if start == axes[0] or link == link.xreplace(dict(zip(axes, axes[::-1], strict=True)))
                else f"{text}{self.style.symbols['T']}"
            )
        rows, columns = link.args[-2:]
        is_turned = rows != start and link != link.func(*link.args[:-2], columns, rows)
        return (f"({text})" if isinstance(link, Inverse) and is_turned else text) + self.style.symbols["T"] * is_turned

    def _bars(self, vector: Expr, letters: Letters) -> str:
        return self.style.symbols["‖"] + self.write(vector, letters) + self.style.symbols["‖"]

    def _factor(self, factor: Expr, letters: Letters) -> str:
        style = self.style
        if factor.is_Symbol:
            return self.name(factor)
        if isinstance(factor, Entry):
            written = [letters.get(index, "") for index in algebra.indices_of(factor)]
            if sorted(written, key=bool, reverse=True) != written:
                raise _NeedsIndex(*_axes(factor, letters))
            return self.name(algebra.letter_of(factor), "".join(written))
        if isinstance(factor, algebra.Slope):
            return style.fraction(style.symbols["∂"] + "L", style.symbols["∂"] + self.write(factor.args[0], letters))
        if factor.is_Pow:
            return self._power(factor, letters)
        if isinstance(factor, algebra.Binder):
            return self._binder(factor, letters)
        if isinstance(factor, Maximum) and factor.is_absolute:
            return f"|{min((self.write(side, letters) for side in factor.args), key=len)}|"
        if factor == sp.E:
            return style.function("exp") + "(1)"
        if factor.is_Add or factor.is_Mul or factor.is_Number:
            return f"({self.write(factor, letters)})"
        name = {Maximum: "max", sp.Max: "max"}.get(factor.func, factor.func.__name__.lower())
        return f"{style.function(name)}({', '.join(self.write(part, letters) for part in factor.args)})"

    def _power(self, power: Expr, letters: Letters) -> str:
        if power.exp == sp.S.Half:
            return self.style.root(self.write(power.base, letters))
        base = self._factor(power.base, letters)
        is_raised = re.search(r"[*⁺⁻'²]$|\^\{[^{}]*\}$", base)
        exponent = str(power.exp) if power.exp.is_Rational else self.write(power.exp, letters)
        return (f"({base})" if is_raised else base) + self.style.power(exponent)

    def _binder(self, binder: Expr, letters: Letters) -> str:
        style, inner = self.style, self.with_letters(letters, binder.bound)
        if isinstance(binder, Total):
            text = self._sum(binder, letters)
            return text if not self._has_sum_sign(binder) and _axes(binder, letters) else f"({text})"
        if isinstance(binder, Inverse):
            ends = [letters.get(index) for index in binder.args[3:]]
            if any(ends) and not ends[0]:
                raise _NeedsIndex(binder.args[3])
            matrix = _Writer(style, self.shown - set(binder.bound))._factor(binder.body, letters) + style.power("-1")
            return f"({matrix}){style.subscript(''.join(filter(None, ends)))}" if any(ends) else matrix
        (index,) = binder.bound
        if isinstance(binder, Norm) and index not in inner:
            order = style.symbols["∞"] if binder.order.is_infinite else str(binder.order)
            return self._bars(binder.body, letters) + style.subscript(order) * (binder.order != 2)
        if isinstance(binder, Norm):
            entries = algebra.absolute(binder.body)
            if binder.order.is_infinite:
                return self._binder(algebra.Largest(entries, index), letters)
            return self._factor(Total(entries**binder.order, index) ** (1 / binder.order), letters)
        if index not in inner:
            return f"{style.function('max')}({self.write(binder.body, letters)})"
        body = self._factor(binder.body, inner) if binder.body.is_Add else self.write(binder.body, inner)
        return f"({style.function('max')}{style.subscript(inner[index])} {body})"

    def _rank(self, entry: Expr) -> tuple[Any, ...] | None:
        """Where an unknown stands: multipliers first, then by letter, and α₂ before α₂* before α₁₀."""
        return _rank(name_of(entry), self.style.multipliers, self.style.unknowns)

    def _ranks(self, term: Expr) -> list[tuple[Any, ...]]:
        """Of the unknowns of a term, as often as they are multiplied."""
        if term.is_Symbol or isinstance(term, Entry):
            rank = None if isinstance(term, algebra.Index | algebra.Size) else self._rank(term)
            return [rank] if rank else []
        if term.is_Pow:
            return self._ranks(term.base) * (abs(int(term.exp)) if term.exp.is_Integer else 2)
        if term.is_Add:
            return max(map(self._ranks, term.args), key=lambda ranks: (len(ranks), [-rank[1] for rank in ranks]))
        return sorted(rank for part in term.args for rank in self._ranks(part))

    def _factor_rank(self, factor: Expr) -> tuple[Any, ...]:
        """Parameters, n, single unknowns, multipliers, labels, other families, brackets, functions, and sums."""
        base = factor.base if factor.is_Pow else factor
        indices = [index.name for index in free_indices(base)]
        if base.is_Symbol or isinstance(base, Entry):
            rank = self._rank(base)
            if base.is_Symbol:
                return (2 if rank else isinstance(base, algebra.Size), rank or (), base.name, indices)
            return (3 if rank and not rank[0] else 6 if rank else 5, rank or (), name_of(base), indices)
        ranks = self._ranks(base)
        if base.is_Add and all(not rank[0] for rank in ranks):
            return (5.5 if ranks else 0.5, (), "", indices)
        return (
            (7 + (not base.is_Add) + isinstance(base, Total), (), "", indices)
            if not base.is_number
            else (-1, (), "", [])
        )

    def _ordered_terms(self, expression: Expr) -> list[Expr]:
        """Primal terms first, then rising degree in the multipliers; a constant last, unless it spares a minus sign."""

        def key(term: Expr) -> tuple[Any, ...]:
            ranks = self._ranks(term)
            multipliers = [rank for rank in ranks if not rank[0]]
            primal = ranks[len(multipliers) :]
            has_point = any(name_of(entry) == "x" for entry in term.atoms(Entry))
            return (not ranks, term.is_Number, len(multipliers), multipliers, not primal, primal, has_point)

        terms = sorted(sp.Add.make_args(expression), key=key)
        if terms[0].as_coeff_Mul()[0].is_negative:
            for term in [term for term in terms if self._may_lead(term, terms)][:1]:
                terms.remove(term)
                terms.insert(0, term)
        return terms

    def _may_lead(self, term: Expr, terms: Sequence[Expr]) -> bool:
        """Whether a term may go first to spare a minus sign: a constant, a like sum, or one of two primal terms."""
        ranks = self._ranks(term)
        if term.as_coeff_Mul()[0].is_negative:
            return False
        if not ranks or any(rank[0] for rank in ranks):
            return not ranks or len(terms) == 2
        return terms[0].has(Total) and len(ranks) <= len(self._ranks(terms[0]))


def _axes(factor: Expr, letters: Letters) -> list[Expr]:
    """The indices that make a factor a vector or a matrix."""
    return [index for index in free_indices(factor) if index not in letters]


def _is_vector(link: Expr) -> bool:
    return link.is_Add or isinstance(link, Entry | Total | Inverse | Maximum | algebra.Slope)


def _joined(parts: Sequence[str], spaced: bool = True) -> str:
    """Factors side by side, with a space only where two would run into one word or number."""
    text = ""
    for part in parts:
        is_word = re.match(r"[a-z]{2}|\d", part) or re.search(r"[a-z]{2}$", text)
        would_merge = spaced and re.fullmatch("[A-Za-z]{2}", text[-1:] + part[:1])
        text += " " * bool(text and part[:1].strip() and (is_word or would_merge)) + part
    return text


@lru_cache(4096)
def _rank(name: str, multipliers: tuple[str, ...], unknowns: tuple[str, ...]) -> tuple[Any, ...] | None:
    stem, tag, marks = (part or "" for part in _NAME.fullmatch(name).groups())  # type: ignore[union-attr]
    for is_primal, names in enumerate((multipliers, unknowns)):
        if name in names or (stem in names and (tag.isdigit() or not tag)):
            stems = [_NAME.fullmatch(other)[1] for other in names]  # type: ignore[index]
            return is_primal, stems.index(stem), tag.zfill(9), marks
    return None


@lru_cache(4096)
def _spelled(
    letter: Callable[[str], str],
    accent: Callable[[str, str], str],
    subscript: Callable[[str], str],
    power: Callable[[str], str],
    name: str,
    indices: str,
) -> str:
    stem, tag, marks = (part or "" for part in _NAME.fullmatch(name).groups())  # type: ignore[union-attr]
    text = letter(stem)
    for word, mark in ACCENTS.items():
        text = accent(word, text) if mark in marks else text
    raised = tag if indices and tag in ("+", "-") else ""
    if tag.isalpha() and indices:
        text, tag = f"{{{text}{subscript(tag)}}}", ""
    below = ("" if raised else tag) + indices
    text += subscript(below) if below else ""
    for mark in raised + "".join(mark for mark in marks if mark in "*'"):
        text += mark if mark == "'" or (mark == "*" and text[-1] in LOWERED.values()) else power(mark)
    return text


def _text_script(text: str, table: Mapping[str, str], sign: str) -> str:
    if set(text) <= set(table):
        return "".join(table[char] for char in text)
    return sign + (text if len(text) == 1 else f"({text})" if sign == "^" else f"{{{text}}}")


def _text_fraction(above: str, below: str) -> str:
    is_one_factor = below.isdigit() or below[0] == "∂" or re.fullmatch(r"\w[₀-ₜᵢⱼ²³]*", below)
    return f"{above}/{below}" if is_one_factor else f"{above}/({below})"


def _latex_letter(name: str) -> str:
    if name in GREEK:
        return f"{{\\{name.replace('epsilon', 'varepsilon')}}}"
    return name if len(name) == 1 else rf"\mathit{{{name}}}"


TEXT = Notation(
    letter=lambda name: GREEK.get(name, name),
    accent=lambda word, text: text + ACCENTS[word],
    subscript=lambda text: _text_script(text, LOWERED, "_"),
    power=lambda text: _text_script(text, {char: RAISED[char] for char in "0123456789+-"}, "^"),
    fraction=_text_fraction,
    coefficient=lambda fraction: "½" if fraction == "1/2" else f"({fraction})",
    sum_sign=lambda index, _: "Σ" + LOWERED[index],
    function=str,
    root=lambda text: f"√{text}" if text.isdigit() else f"√({text})",
    every=lambda index, last: f",   {index} = 1, …, {last}",
    symbols={"==": "=", ">": ">", "<": "<", ">=": "≥", "<=": "≤", "-": "−", "T": "ᵀ"} | {s: s for s in ",‖·∂∞"},
)
LATEX = Notation(
    letter=_latex_letter,
    accent=lambda word, text: rf"\{word}{{{text.strip('{}')}}}",
    subscript=lambda text: f"_{{{text}}}",
    power=lambda text: r"^{\ast}" if text == "*" else f"^{{{text}}}",
    fraction=lambda above, below: rf"\frac{{{above}}}{{{below}}}",
    coefficient=str,
    sum_sign=lambda index, last: rf"\sum_{{{index}=1}}^{{{last}}}",
    function=lambda name: rf"\operatorname{{{name}}}" if name == "huber" else f"\\{name}",
    root=lambda text: rf"\sqrt{{{text}}}",
    every=lambda index, last: rf",\qquad {index} = 1, \dots, {last}",
    symbols={"==": "=", ">": ">", "<": "<", ">=": r"\geq", "<=": r"\leq", "-": "-", "T": r"^{\top}"}
    | {",": r",\allowbreak", "‖": r"\Vert ", "·": r"\cdot ", "∂": r"\partial ", "∞": r"\infty"},
)


def spelled(name: str) -> str:
    """A letter's name as it is printed: λ for "lambda"."""
    return TEXT.write(sp.Symbol(name))
