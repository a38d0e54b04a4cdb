"""Algebra in index notation, for any number of points in any dimension.

Every expression is a scalar. A vector is an `Entry` with an index, so w·xᵢ is `Total(wₖ xᵢₖ, k)`. Each index runs over
a named dimension. A name that starts with "~" marks one that is written in vector notation, without its index.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cmp_to_key, lru_cache
from itertools import count, permutations, product
from math import factorial, prod
from typing import Any, TypeAlias

import sympy as sp

from optml.core.errors import InputError, SizeLimitError

Expr: TypeAlias = Any  # a sympy expression; sympy has no type annotations
Term: TypeAlias = tuple[Expr, tuple[Expr, ...]]  # a product, and the indices that it is summed over

POINTS, FEATURES = "n", "~d"
MAX_TERMS = 5_000  # of a formula that is multiplied out
MAX_SPELLINGS = 720  # the orders of six indices in one sum
_CACHED = 4096
_FRESH = count()
_BY_STRUCTURE = cmp_to_key(sp.Basic.compare)


class Index(sp.Symbol):
    """Named "dimension.tag"."""

    @property
    def dimension(self) -> str:
        return str(self.name.partition(".")[0])

    @property
    def is_hidden(self) -> bool:
        return bool(self.name.startswith("~"))


class Size(sp.Symbol):
    """The length of a dimension."""


class Sign(sp.Symbol):
    """A letter whose entries are ±1."""


class Definite(sp.Symbol):
    """A symmetric, positive definite matrix."""


IDENTITY = Definite("I", real=True)


class _Real(sp.Expr):
    is_commutative = True
    is_real = True
    is_number = False

    def _sympystr(self, printer: Any) -> str:
        from optml.symbolic.notation import TEXT  # which is built on this module

        return TEXT.write(self)

    def _latex(self, printer: Any) -> str:
        from optml.symbolic.notation import LATEX

        return LATEX.write(self)


class Entry(_Real):
    """A letter with its indices."""

    def __new__(cls, letter: Expr, *indices: Expr) -> Expr:
        if isinstance(letter, Definite):
            indices = tuple(sorted(indices, key=lambda index: index.name))
        if letter == IDENTITY and indices[0] == indices[1]:
            return sp.S.One
        return super().__new__(cls, letter, *indices) if indices else letter

    def _eval_is_extended_positive(self) -> bool | None:
        return self.args[0].is_positive

    def _eval_is_zero(self) -> bool | None:
        return self.args[0].is_zero

    def _eval_power(self, exponent: Expr) -> Expr:
        if isinstance(self.args[0], Sign) and exponent.is_Integer:
            return self if exponent % 2 else sp.S.One
        return None


class Binder(_Real):
    """An expression that runs its body over the `bound` indices."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def bound(self) -> tuple[Expr, ...]:
        return self.args[1:2]


class Total(Binder):
    """Total(body, *indices) is the sum over them."""

    def __new__(cls, body: Expr, *indices: Expr) -> Expr:
        return super().__new__(cls, body, *indices) if indices and body != 0 else body

    @property
    def bound(self) -> tuple[Expr, ...]:
        return self.args[1:]

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.body.is_nonnegative or None

    def _eval_is_extended_positive(self) -> bool | None:
        return self.body.is_positive or None


class Largest(Binder):
    """Largest(body, index) is the maximum over it."""


class Norm(Binder):
    """Norm(body, index, p), where p may be infinite."""

    is_nonnegative = True

    @property
    def order(self) -> Expr:
        return self.args[2]

    def _eval_power(self, exponent: Expr) -> Expr:
        if exponent != self.order:
            return None
        return Total(absolute(self.body) ** exponent, *self.bound)


class Inverse(Binder):
    """Inverse(body, k, l, row, column) is one entry of the inverse of the matrix that the body is in k and l."""

    def __new__(cls, body: Expr, first: Expr, second: Expr, *place: Expr) -> Expr:
        if body == body.xreplace({first: second, second: first}):
            place = tuple(sorted(place, key=lambda index: index.name))
        return super().__new__(cls, body, first, second, *place)

    @property
    def bound(self) -> tuple[Expr, ...]:
        return self.args[1:3]


class Maximum(_Real):
    """The largest of its arguments. |u| is Maximum(u, −u)."""

    def __new__(cls, *arguments: Expr) -> Expr:
        distinct = list(dict.fromkeys(map(sp.sympify, arguments)))
        if len(distinct) == 1 or all(argument.is_number for argument in distinct):
            return sp.Max(*distinct)
        return super().__new__(cls, *sorted(distinct, key=_BY_STRUCTURE))

    @property
    def is_absolute(self) -> bool:
        return len(self.args) == 2 and self.args[0] + self.args[1] == 0

    @property
    def inside(self) -> Expr:
        """The u of |u|."""
        return min(self.args, key=lambda side: side.could_extract_minus_sign())

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.is_absolute or any(argument.is_nonnegative for argument in self.args) or None

    def _eval_power(self, exponent: Expr) -> Expr:
        return self.args[0] ** exponent if exponent.is_even and self.is_absolute else None


class Huber(_Real):
    """Huber(u, δ) is u²/2 for |u| ≤ δ, and δ|u| − δ²/2 beyond."""

    is_nonnegative = True


class Slope(_Real):
    """Slope(u) is ∂L/∂u, before it is worked out."""


def absolute(expression: Expr) -> Expr:
    return Maximum(expression, -expression)


def size(dimension: str) -> Expr:
    return Size(dimension.lstrip("~"), positive=True)


def fresh(dimension: str) -> Expr:
    """An index that occurs nowhere yet."""
    return Index(f"{dimension}._{next(_FRESH):09}")


def free_index(dimension: str, place: int = 0) -> Expr:
    """The index of a formula that holds for every member of a dimension. No sum is ever over it."""
    return Index(f"{dimension}.0{place}")


def generic(letter: Expr, dimensions: Sequence[str]) -> Expr:
    """The entry that stands for the whole letter: ξᵢ, wₖ or b."""
    return Entry(letter, *(free_index(name, dimensions[:place].count(name)) for place, name in enumerate(dimensions)))


def letter_of(entry: Expr) -> Expr:
    return entry.args[0] if isinstance(entry, Entry) else entry


def name_of(entry: Expr) -> str:
    return str(letter_of(entry).name)


def indices_of(entry: Expr) -> tuple[Expr, ...]:
    return entry.args[1:] if isinstance(entry, Entry) else ()


def dimensions_of(entry: Expr) -> tuple[str, ...]:
    return tuple(index.dimension for index in indices_of(entry))


@lru_cache(_CACHED)
def _free(expression: Expr) -> frozenset[Expr]:
    if isinstance(expression, Index):
        return frozenset([expression])
    inside = frozenset().union(*map(_free, expression.args))
    return inside - set(expression.bound) if isinstance(expression, Binder) else inside


def free_indices(expression: Expr) -> tuple[Expr, ...]:
    """The indices that no sum binds, those that are written first."""
    return tuple(sorted(_free(expression), key=lambda index: index.name))


@lru_cache(_CACHED)
def letters_in(expression: Expr) -> frozenset[Expr]:
    if expression.is_Symbol:
        return frozenset() if isinstance(expression, Index) else frozenset([expression])
    return frozenset().union(*map(letters_in, expression.args))


def holds(expression: Expr, unknowns: Iterable[Expr]) -> bool:
    """Whether any of the letters occurs, with whatever indices."""
    return not letters_in(expression).isdisjoint(map(letter_of, unknowns))


def renamed(expression: Expr, indices: Mapping[Expr, Expr]) -> Expr:
    """With other free indices. Bound ones get new names first, so that none is caught."""
    bound = {index for binder in expression.atoms(Binder) for index in binder.bound} - _free(expression)
    return expression.xreplace({index: fresh(index.dimension) for index in bound} | dict(indices))


def total(body: Expr, indices: Iterable[Expr]) -> Expr:
    """The sum over indices that are free in the body."""
    names = {index: fresh(index.dimension) for index in indices}
    return Total(body.xreplace(names), *names.values())


def weighted_sum(weight: Expr, body: Expr, indices: Sequence[Expr]) -> Expr:
    """Σ weight·body, with those factors in front that do not depend on the indices."""
    factors = [*sp.Mul.make_args(weight), *sp.Mul.make_args(body)]
    inside = [factor for factor in factors if not _free(factor).isdisjoint(indices)]
    outside = [factor for factor in factors if _free(factor).isdisjoint(indices)]
    return sp.Mul(*outside, total(sp.Mul(*inside), indices))


def substitute(expression: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Put values in place of letters, all at once. A value for ξᵢ also gives ξⱼ."""
    changes = {letter: renamed(sp.sympify(value), {}) for letter, value in values.items() if letter.is_Symbol}
    families = {letter_of(entry): entry for entry in values if not entry.is_Symbol}
    for entry in expression.atoms(Entry):
        if (pattern := families.get(letter_of(entry))) is not None:
            places = dict(zip(indices_of(pattern), indices_of(entry), strict=True))
            changes[entry] = renamed(sp.sympify(values[pattern]), places)
    return expression.xreplace(changes)


def terms(expression: Expr, powers: bool = True) -> list[Term]:
    """The expression multiplied out; its `powers` too, unless they are to be kept. Each sum gets new indices."""
    if isinstance(expression, Total):
        names = {index: fresh(index.dimension) for index in expression.bound}
        inner = terms(expression.body.xreplace(names), powers)
        return [(term, (*names.values(), *indices)) for term, indices in inner]
    if expression.is_Add:
        return [term for part in expression.args for term in terms(part, powers)]
    if expression.is_Mul:
        factors = [terms(factor, powers) for factor in expression.args]
    elif powers and expression.is_Pow and expression.exp.is_Integer and expression.exp > 1:
        factors = [terms(expression.base) for _ in range(expression.exp)]
    else:
        return [(expression, ())]
    if prod(map(len, factors)) > MAX_TERMS:
        raise SizeLimitError(f"Multiplied out, a formula has more than {MAX_TERMS:,} terms.")
    return [
        (sp.Mul(*(term for term, _ in choice)), tuple(index for _, indices in choice for index in indices))
        for choice in product(*factors)
    ]


@lru_cache(_CACHED)
def expand(expression: Expr) -> Expr:
    """The normal form: multiplied out, with equal terms collected. Equal polynomials come out identical."""
    return sp.Add(*(summed(term, indices) for term, indices in terms(expression)))


def summed(term: Expr, indices: Sequence[Expr]) -> Expr:
    """A product under its sum signs, in one spelling: constants in front, and indices in a fixed order."""
    term, indices = _contracted(term, list(indices))
    term = _with_normal_arguments(term)
    used = [index for index in indices if index in _free(term)]
    constant = sp.Mul(*(size(index.dimension) for index in indices if index not in used))
    if not used:
        return constant * term
    inside = [factor for factor in sp.Mul.make_args(term) if not _free(factor).isdisjoint(used)]
    constant *= sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor not in inside))
    return constant * _spelling(sp.Mul(*inside), used)


def _spelling(body: Expr, indices: Sequence[Expr]) -> Expr:
    groups = defaultdict(list)
    for index in indices:
        groups[index.dimension].append(index)
    if prod(factorial(len(group)) for group in groups.values()) > MAX_SPELLINGS:
        raise SizeLimitError("A term is summed over more than six indices.")
    level, dimensions = _height(body) + 1, sorted(groups)
    names = [Index(f"{name}.{level}{place}") for name in dimensions for place in range(len(groups[name]))]
    spellings = []
    for orders in product(*(permutations(groups[name]) for name in dimensions)):
        ordered = [index for order in orders for index in order]
        spellings.append(_with_normal_arguments(body.xreplace(dict(zip(ordered, names, strict=True)))))
    return Total(min(spellings, key=_BY_STRUCTURE), *names)


@lru_cache(_CACHED)
def _height(expression: Expr) -> int:
    """How many sums lie inside each other. Indices are named by it, so that an inner sum never reuses an outer's."""
    return isinstance(expression, Binder) + max(map(_height, expression.args), default=0)


def _with_normal_arguments(term: Expr) -> Expr:
    return sp.Mul(*map(_normal_factor, sp.Mul.make_args(term)))


def _normal_factor(factor: Expr) -> Expr:
    if factor.is_Atom or isinstance(factor, Entry):
        return factor
    if not isinstance(factor, Binder) or isinstance(factor, Total):
        return expand(factor) if isinstance(factor, Total) else factor.func(*map(expand, factor.args))
    apart = {index: fresh(index.dimension) for index in factor.bound}
    body = expand(factor.body.xreplace(apart))
    names = {new: Index(f"{new.dimension}.{_height(body) + 1}{place}") for place, new in enumerate(apart.values())}
    body, rest = expand(body.xreplace(names)), factor.args[1 + len(names) :]
    if isinstance(factor, Norm):
        body = min(body, expand(-body), key=lambda side: (side.could_extract_minus_sign(), _BY_STRUCTURE(side)))
    if isinstance(factor, Inverse) and body.is_Mul:
        scale, body = body.as_independent(*names.values(), as_Add=False)
        return Inverse(body, *names.values(), *rest) / scale
    return factor.func(body, *names.values(), *rest)


def _contracted(term: Expr, indices: list[Expr]) -> tuple[Expr, list[Expr]]:
    """Σₗ Iₖₗ vₗ is vₖ, and Σₗ Pₖₗ P⁻¹ₗₘ is Iₖₘ."""
    for factor in sp.Mul.make_args(term):
        base = factor.as_base_exp()[0]
        if letter_of(base) == IDENTITY:
            for gone, kept in permutations(indices_of(base)):
                if gone in indices:
                    return _contracted(term.xreplace({gone: kept}), [index for index in indices if index != gone])
        if isinstance(factor, Inverse) and isinstance(letter_of(factor.body), Definite):
            for shared, end in permutations(factor.args[3:]):
                others = [other for other in sp.Mul.make_args(term / factor) if shared in _free(other)]
                if shared in indices and [letter_of(other) for other in others] == [letter_of(factor.body)]:
                    (start,) = _free(others[0]) - {shared}
                    rest = [index for index in indices if index != shared]
                    return _contracted(term / factor / others[0] * Entry(IDENTITY, start, end), rest)
    return term, indices


def gather(expression: Expr, families: Sequence[Expr]) -> Expr:
    """Join the sums of a normal form that differ only in one of these letters, as in Σ (αᵢ − αᵢ*)xᵢ."""
    slot, alike, others = sp.Symbol("~", real=True), defaultdict(list), []
    for term in sp.Add.make_args(expression):
        entries = [entry for entry in term.atoms(Entry) if holds(entry, families)]
        if len(entries) == 1 and degree(term, families) == 1 and not _free(entries[0]) & _free(term):
            number, pattern = expand(term.xreplace({letter_of(entries[0]): slot})).as_coeff_Mul()
            alike[pattern].append((list(map(letter_of, families)).index(letter_of(entries[0])), number))
        else:
            others.append(term)
    for pattern, members in alike.items():
        (entry,) = (entry for entry in pattern.atoms(Entry) if letter_of(entry) == slot)
        first = min(members)[1]
        joined = sp.Add(*(number / first * Entry(letter_of(families[k]), *indices_of(entry)) for k, number in members))
        others.append(first * pattern.xreplace({entry: joined}))
    return sp.Add(*others)


def as_fraction(rewrite: Callable[[Expr], Expr], expression: Expr) -> Expr:
    """Apply one of sympy's rewritings of rational functions, with sums and functions held as they are."""
    held = {part: sp.Dummy() for part in sorted(expression.atoms(_Real, sp.Function), key=_BY_STRUCTURE)}
    return rewrite(expression.xreplace(held)).xreplace({dummy: part for part, dummy in held.items()})


def is_zero(expression: Expr) -> bool:
    """Whether the expression is 0 for all values, as far as clearing denominators and multiplying out can show."""
    normal = expand(sp.sympify(expression))
    powers = [factor for term in sp.Add.make_args(normal) for factor in sp.Mul.make_args(term) if factor.is_Pow]
    denominators = [
        p for p in powers if p.exp.is_Integer and p.exp < 0 and (p.base.is_Add or isinstance(p.base, Total))
    ]
    if not denominators:
        return bool(normal == 0)
    deepest = min(denominators, key=lambda power: power.exp)
    return is_zero(sp.Add(*(term / deepest for term in sp.Add.make_args(normal))))


def gradient(expression: Expr, unknown: Expr) -> Expr:
    """The derivative by a scalar, or by the entry of a family or vector that `unknown` is."""
    return expand(_derivative(expression, unknown))


def _derivative(expression: Expr, unknown: Expr) -> Expr:
    if not holds(expression, [unknown]):
        return sp.S.Zero
    if letter_of(expression) == letter_of(unknown):
        pairs = zip(indices_of(expression), indices_of(unknown), strict=True)
        return sp.Mul(*(Entry(IDENTITY, *pair) for pair in pairs))
    if isinstance(expression, Total):
        return Total(_derivative(expression.body, unknown), *expression.bound)
    if isinstance(expression, Norm) and expression.order == 2:
        return _derivative(expression**2, unknown) / (2 * expression)
    if isinstance(expression, _Real):
        raise InputError(f"{expression} has no derivative everywhere.")
    places = [sp.Dummy() if holds(part, [unknown]) else part for part in expression.args]
    outer, back = expression.func(*places), dict(zip(places, expression.args, strict=True))
    inner = {place: _derivative(part, unknown) for place, part in back.items() if place != part}
    return sp.Add(*(sp.powsimp(outer.diff(place)).xreplace(back) * slope for place, slope in inner.items()))


def degree(expression: Expr, unknowns: Sequence[Expr]) -> float:
    """As a polynomial in the unknowns, as written. It is infinite for any other function of them."""
    if not holds(expression, unknowns):
        return 0
    if expression.is_Symbol or isinstance(expression, Entry):
        return 1
    if isinstance(expression, Total):
        return degree(expression.body, unknowns)
    if expression.is_Add or expression.is_Mul:
        degrees = [degree(part, unknowns) for part in expression.args]
        return max(degrees) if expression.is_Add else sum(degrees)
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return int(expression.exp) * degree(expression.base, unknowns)
    return float("inf")


def sign_of(expression: Expr, nonnegative: Sequence[Expr] = ()) -> int | None:
    """1 if the expression is never negative, −1 if never positive, 0 if both, and None if its letters leave it open."""
    known = {letter_of(entry): sp.Dummy(positive=True) for entry in nonnegative}
    expression = sp.sympify(expression).xreplace(known)
    labels = [entry for entry in expression.atoms(Entry) if isinstance(letter_of(entry), Sign)]
    labels = [label for label in labels if _free(label) <= _free(expression)]
    choices = product((sp.S.One, sp.S.NegativeOne), repeat=len(labels))
    cases = [expression.xreplace(dict(zip(labels, signs, strict=True))) for signs in choices]
    never_negative = all(case.is_nonnegative or expand(case).is_nonnegative for case in cases)
    never_positive = all(case.is_nonpositive or expand(case).is_nonpositive for case in cases)
    return int(bool(never_negative)) - int(bool(never_positive)) if never_negative or never_positive else None


def relation(left: Expr, kind: str, right: Expr = 0) -> Expr:
    """left "<=", "==" or ">=" right, kept as written."""
    return sp.Rel(sp.sympify(left), sp.sympify(right), kind, evaluate=False)


def on_both_sides(change: Callable[[Expr], Expr], formula: Expr) -> Expr:
    """An expression changed, or each side of a relation."""
    if formula.is_Relational:
        return relation(change(formula.lhs), formula.rel_op, change(formula.rhs))
    return change(formula)


def surplus(constraint: Expr) -> Expr:
    """What an inequality keeps ≥ 0, or an equation keeps at 0."""
    return constraint.rhs - constraint.lhs if constraint.rel_op in ("<=", "<") else constraint.lhs - constraint.rhs
