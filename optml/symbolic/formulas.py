"""Turns parsed trees into expressions in index notation."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, IDENTITY, POINTS, Entry, Expr, Index, Maximum, Norm, Total
from optml.symbolic.shapes import Shapes, factors_of
from optml.symbolic.spelling import MARKS
from optml.symbolic.syntax import Node, Parsed
from optml.symbolic.tokens import CLASS_CONDITION, FUNCTION_OF_UNKNOWNS

MAX_EXPONENT = 100  # of a formula with letters
MAX_DIGITS = 1_000  # of any number, typed or computed
_MAX_BITS = MAX_DIGITS * 10 // 3
_COUNTER = "?"  # the dimension of an index, until its uses have settled it
_UNDEFINED_FUNCTION = re.compile(f"[fgh]{FUNCTION_OF_UNKNOWNS}")
_INFINITY = ("inf", "infty", "infinity", "∞", "oo")
_ELEMENTARY = {"exp": sp.exp, "log": sp.log, "ln": sp.log, "tanh": sp.tanh, "sin": sp.sin, "cos": sp.cos}
_OF_ONE: dict[str, Callable[[Expr], Expr]] = _ELEMENTARY | {
    "sqrt": sp.sqrt,
    "abs": algebra.absolute,
    "phi": lambda point: point,
    "pos": lambda value: Maximum(0, value),
    "relu": lambda value: Maximum(0, value),
    "softplus": lambda value: sp.log(1 + sp.exp(value)),
    "huber": lambda value: algebra.Huber(value, sp.S.One),
}
_OF_TWO: dict[str, Callable[[Expr, Expr], Expr]] = {
    "huber": algebra.Huber,
    "pinball": lambda value, level: Maximum(level * value, (level - 1) * value),
    "log": lambda value, base: sp.log(value) / sp.log(base),
    "root": lambda value, order: value ** (1 / order),
}
_BY_ARITY: dict[int, Mapping[str, Callable[..., Expr]]] = {1: _OF_ONE, 2: _OF_TWO}
POINT = sp.Symbol("x", real=True)


@dataclass(frozen=True)
class Vocabulary:
    """What a text may take for granted: letters by name, names for the lengths of dimensions, and index letters."""

    letters: Mapping[str, Expr] = field(default_factory=dict)
    sizes: Mapping[str, str] = field(default_factory=dict)
    indices: frozenset[str] = frozenset("ijk")

    @property
    def has_data(self) -> bool:
        return self.sizes.get("n") == POINTS and "x" in self.letters and len(self.letters["x"].args) == 3


class Value(NamedTuple):
    """An expression, and its indices that are not written: one for a vector, and two for a matrix."""

    expression: Expr
    axes: tuple[Expr, ...] = ()


def index_letters(parsed: Parsed, known: Collection[str]) -> frozenset[str]:
    """The letters that count: those that a sum or a range binds, and any under a point x."""
    found = {*known, *(index for index, _ in parsed.sizes)}
    for node in parsed.tree.walk():
        if node.kind in ("total", "extreme"):
            found.update(_range_of(node)[0])
        elif node.kind == "letter" and node.text == "x":
            found.update(set(node.below) & set("lmn"))
    return frozenset(found)


def with_plain_names(node: Node, indices: Collection[str]) -> Node:
    """Subscripts that are no indices become part of the name, as in "x_1", "C_+" and "xi_1*"."""
    if node.kind != "letter":
        return replace(node, parts=tuple(with_plain_names(part, indices) for part in node.parts))
    below, tag = [], ""
    for script in node.below:
        if re.fullmatch(r"[yt]_\{?[a-z]\}?", script):  # a cost for each class
            return Node("by_class", node.text, (Node("letter", script[0], at=node.at, below=(script.strip("}")[-1],)),))
        characters = script.replace(",", "")
        if all(char in indices or not char.isalpha() for char in characters):
            below += [char for char in characters if char in indices]
            characters = "".join(char for char in characters if char not in indices)
        tag += characters
    stem = node.text.rstrip(MARKS)
    return replace(node, text=stem + "_" * bool(tag) + tag + node.text[len(stem) :], below=tuple(below))


def _range_of(node: Node) -> tuple[list[str], str, str]:
    """The indices of a sum or maximum, the name of its last value, and what else is written under it."""
    below, _, above = node.text.partition("^^") if node.kind == "total" else (node.text[4:], "", "")
    if between := re.fullmatch(r"1(?:≤|<=)([a-z,]+)(?:≤|<=)(\w+)", below):
        below, above = between.groups()
    if condition := re.search(CLASS_CONDITION, below):
        return [re.findall("[a-z]", condition[0])[1]], above, condition[0]
    head = re.match(r"((?:[a-z](?:=1)?,?)*)(?:∈\[(?:1,)?(\w+)\]|(?:2,)?(?:…|:),?(\w+)|∈\(1,…,(\w+)\))?", below)
    assert head is not None
    return re.findall("[a-z]", head[1]), above or head[2] or head[3] or head[4] or "", below[head.end() :]


class Builder:
    """Builds the formulas of one text. Its indices get their dimensions in `settle`, once every use has been seen."""

    def __init__(
        self, parsed: Parsed, vocabulary: Vocabulary, shapes: Shapes, symbol: Callable[[str], Expr] | None = None
    ) -> None:
        self.parsed, self.vocabulary, self.shapes = parsed, vocabulary, shapes
        self.symbol = symbol or (lambda name: sp.Symbol(name, real=True))
        self.definitions: dict[str, tuple[Node, Node]] = {}
        self.takes_derivatives = False
        self.scope: dict[str, Expr] = {}
        self.free: list[Expr] = []
        self.sizes = dict(vocabulary.sizes)
        self.limits = {size for _, size in parsed.sizes} | {
            _range_of(node)[1] for node in parsed.tree.walk() if node.kind in ("total", "extreme")
        }
        self._parents: dict[object, object] = {}
        self._indices: list[Expr] = []
        self._unwritten: set[Expr] = set()
        self._dimensions: dict[object, str] = {}
        for name, entry in vocabulary.letters.items():
            for place, dimension in enumerate(algebra.dimensions_of(entry)):
                self._parents[name, place] = dimension
        self._parents |= {("size", name): dimension for name, dimension in vocabulary.sizes.items()}

    # Dimensions: a union-find over indices, the places of letters, names of sizes, and (as strings) known dimensions.

    def _root(self, key: object) -> object:
        while key in self._parents:
            key = self._parents[key]
        return key

    def _join(self, node: Node, one: object, other: object) -> None:
        one, other = sorted([self._root(one), self._root(other)], key=lambda key: isinstance(key, str))
        if isinstance(one, str) and one != other:
            raise self.parsed.fault(node, "this joins two things of different lengths.")
        if one != other:
            self._parents[one] = other

    def _index(self, written: bool = False) -> Expr:
        self._indices.append(algebra.fresh(_COUNTER))
        if not written:
            self._unwritten.add(self._indices[-1])
        return self._indices[-1]

    def _named(self, node: Node, name: str) -> Expr:
        if name not in self.scope:
            self.scope[name] = self._index(written=True)
            self.free.append(self.scope[name])
            sizes = {size for index, size in self.parsed.sizes if index == name and size}
            if len(sizes) == 1:
                self._join(node, self.scope[name], ("size", sizes.pop()))
        return self.scope[name]

    def settle(self) -> None:
        """Name every dimension. With data, an index that nothing ties down runs over the points."""
        limits = {self._root(("size", name)): name for name in sorted(self.limits) if name}
        hidden = {self._root(index) for index in self._unwritten}
        points_have_limit = POINTS in limits
        taken = {*self.shapes.ranks, *self.limits, *self.sizes, "d"}
        spare = (name for name in [*"nmpqrs", *(f"m_{k}" for k in range(len(self._indices)))] if name not in taken)
        for root in map(self._root, self._indices):
            if isinstance(root, str) or root in self._dimensions:
                continue
            if self.vocabulary.has_data and root not in hidden and not (root in limits and points_have_limit):
                self._dimensions[root] = POINTS
            else:
                self._dimensions[root] = "~" * (root in hidden) + (limits.get(root) or next(spare))
        for name in self.limits:
            root = self._root(("size", name))
            if name and (isinstance(root, str) or root in self._dimensions):
                self.sizes[name] = self._dimension(root)
        self.sizes = {name.lstrip("~"): name for name in self._dimensions.values()} | self.sizes

    def _dimension(self, key: object) -> str:
        root = self._root(key)
        return root if isinstance(root, str) else self._dimensions[root]

    def entry(self, name: str) -> Expr:
        """The entry that stands for a whole letter."""
        if name in self.vocabulary.letters:
            return self.vocabulary.letters[name]
        dimensions = [self._dimension((name, place)) for place in range(self.shapes.ranks[name])]
        return algebra.generic(self.symbol(name), dimensions)

    def finished(self, *expressions: Expr) -> list[Expr]:
        """The sides of one formula, with settled indices."""
        names: dict[Expr, Expr] = {}
        used: list[str] = []
        for index in sorted({index for part in expressions for index in algebra.free_indices(part)}, key=str):
            names[index] = algebra.free_index(self._dimension(index), used.count(self._dimension(index)))
            used.append(self._dimension(index))
        for index in sorted({index for part in expressions for index in part.atoms(Index)} - set(names), key=str):
            names[index] = algebra.fresh(self._dimension(index))
        for name, dimension in self.sizes.items():
            names[algebra.size("?" + name)] = algebra.size(dimension)
        return [_with_norms(part.xreplace(names)) for part in expressions]

    # Values

    def sides(self, nodes: Iterable[Node], only: Node | None = None) -> list[Value]:
        """The sides of one formula, which share their free indices. `only` limits it to one class."""
        self.scope, self.free, nodes = {}, [], list(nodes)
        values = self._aligned(nodes[0], [self.value(node) for node in nodes])
        factor = self._indicator(only, only.text) if only else 1
        return [Value(factor * value.expression, value.axes) for value in values]

    def value(self, node: Node) -> Value:
        build = getattr(self, "_" + node.kind, None)
        if build is None:
            what = "a list cannot stand here" if node.kind == "several" else f"{node.text} must stand on a letter"
            raise self.parsed.fault(node, what + ".")
        value = build(node)
        if value.expression.has(sp.zoo, sp.nan, sp.I) or value.expression.is_real is False:
            raise self.parsed.fault(node, "this is not a finite real number.")
        if any(max(abs(part.p), part.q).bit_length() > _MAX_BITS for part in value.expression.atoms(sp.Rational)):
            raise self._too_large(node)
        return value

    def _too_large(self, node: Node) -> Exception:
        return self.parsed.fault(node, f"this number has more than {MAX_DIGITS:,} digits.")

    def _scalar(self, node: Node) -> Expr:
        value = self.value(node)
        if value.axes:
            raise self.parsed.fault(node, "expected a number here, not a vector.")
        return value.expression

    def _aligned(self, node: Node, values: Sequence[Value]) -> list[Value]:
        """The values on the same axes. A number stands for as many copies as are needed."""
        axes = max((value.axes for value in values), key=len)
        if any(len(value.axes) not in (0, len(axes)) for value in values):
            raise self.parsed.fault(node, "a vector and a matrix cannot be added or compared.")
        return [Value(self._on(node, value, axes), axes) for value in values]

    def _on(self, node: Node, value: Value, axes: Sequence[Expr]) -> Expr:
        pairs = dict(zip(value.axes, axes, strict=False))
        for pair in pairs.items():
            self._join(node, *pair)
        return value.expression.xreplace(pairs)

    def _number(self, node: Node) -> Value:
        digits, _, exponent = node.text.lower().partition("e")
        if len(node.text) > MAX_DIGITS or abs(int(exponent or 0)) + len(digits) > MAX_DIGITS:
            raise self._too_large(node)
        return Value(sp.Rational(Fraction(node.text)))

    def _letter(self, node: Node) -> Value:
        name, known = node.text, self.vocabulary.letters
        if name not in known and not node.below:
            if name in self.sizes or name in self.limits:
                return Value(algebra.size("?" + name))
            if name in self.scope or (name in "ij" and self.vocabulary.has_data):
                raise self.parsed.fault(node, f"{name} is an index. Write it as a subscript, as in y_{name}.")
        call = _UNDEFINED_FUNCTION.match(self.parsed.typed, node.at)
        if call and name not in known and call[0][0] == name[0]:  # a defined one has given its place to other letters
            raise self.parsed.fault(node, f"{call[0]} is not defined. Write its formula in its place.")
        rank = self.shapes.ranks[name]
        if not len(node.below) <= rank <= 2:
            most = "at most two indices, written or not" if rank > 2 else "fewer indices elsewhere"
            raise self.parsed.fault(node, f"{name} has {most}.")
        axes = tuple(self._index() for _ in range(rank - len(node.below)))
        indices = (*(self._named(node, index) for index in node.below), *axes)
        if name in self.definitions:
            return Value(self._defined(name, indices), axes)
        if name not in known and rank == 2 and (name == "I" or (self.vocabulary.has_data and name in ("K", "X"))):
            return Value(self._customary(node, indices), axes)
        for place, index in enumerate(indices):
            self._join(node, index, (name, place))
        return Value(Entry(algebra.letter_of(known[name]) if name in known else self.symbol(name), *indices), axes)

    def _customary(self, node: Node, indices: Sequence[Expr]) -> Expr:
        """The identity I, the matrix X of the points, and their Gram matrix K."""
        if node.text == "I":
            self._join(node, *indices)
            return Entry(IDENTITY, *indices)
        feature = self._index() if node.text == "K" else indices[1]
        self._join(node, feature, FEATURES)
        rows = indices if node.text == "K" else indices[:1]
        for row in rows:
            self._join(node, row, POINTS)
        entries = sp.Mul(*(Entry(POINT, row, feature) for row in rows))
        return Total(entries, feature) if node.text == "K" else entries

    def _defined(self, name: str, indices: Sequence[Expr]) -> Expr:
        """A letter that a "where" clause defines. While it is being read, it is undefined, so none refers to itself."""
        (head, body), outer = self.definitions.pop(name), self.scope
        self.scope = dict(zip(head.below, indices, strict=False))
        expression = self._on(body, self.value(body), indices[len(head.below) :])
        self.definitions[name], self.scope = (head, body), outer
        return expression

    def _by_class(self, node: Node) -> Value:
        label = self._scalar(node.parts[0])
        return Value(sp.Add(*(self.symbol(f"{node.text}_{s}") * (1 + int(s + "1") * label) / 2 for s in "+-")))

    def _indicator(self, node: Node, text: str) -> Expr:
        """1 on the class that a condition such as y_i = −1 names, and 0 on the other."""
        condition = re.fullmatch(CLASS_CONDITION, text)
        if condition is None or text[0] not in self.vocabulary.letters:
            raise self.parsed.fault(node, "a sum runs over every index, or over one class, as in sum_{i: y_i = 1}.")
        label = self._scalar(Node("letter", text[0], at=node.at, below=(re.findall("[a-z]", text)[1],)))
        return (1 - label) / 2 if condition["sign"] == "-" or condition["side"] == "<" else (1 + label) / 2

    def _sum(self, node: Node) -> Value:
        values = self._aligned(node, [self.value(part) for part in node.parts])
        return Value(sp.Add(*(value.expression for value in values)), values[0].axes)

    def _negative(self, node: Node) -> Value:
        expression, axes = self.value(node.parts[0])
        return Value(-expression, axes)

    def _fraction(self, node: Node) -> Value:
        expression, axes = self.value(node.parts[0])
        return Value(expression / self._scalar(node.parts[1]), axes)

    def _transpose(self, node: Node) -> Value:
        (base,) = node.parts
        is_ones = base.kind == "number" or (base.text == "e" and "e" not in self.shapes.unknowns and not base.below)
        if is_ones and base.text not in self.vocabulary.letters:
            return Value(self._scalar(base) if base.kind == "number" else sp.S.One, (self._index(written=True),))
        expression, axes = self.value(base)
        return Value(expression, axes[::-1])

    def _product(self, node: Node) -> Value:
        """Neighbouring vectors and matrices are multiplied as such, from the left."""
        factors = factors_of(node)
        parts: list[Expr] = []
        axes: list[Expr] = []
        bound: list[Expr] = []
        for place, (sign, factor) in enumerate(factors):
            if sign == "/":
                parts.append(1 / self._scalar(factor))
                continue
            value = self.value(factor)
            starts_pair = factor.kind == "transpose" and len(value.axes) == 1 and place + 1 < len(factors)
            is_ones = factor.text == "1" and factor.kind == "number" and factors[place - 1][1].kind == "transpose"
            if axes and (is_ones or (value.axes and not starts_pair)):
                bound.append(axes.pop())
                parts.append(self._on(factor, value, bound[-1:]))
                axes += value.axes[1:]
            else:
                parts.append(value.expression)
                axes += value.axes
        inside = [part for part in parts if set(bound) & set(algebra.free_indices(part))]
        outside = [part for part in parts if part not in inside]
        return Value(sp.Mul(*outside, Total(sp.Mul(*inside), *bound)), tuple(axes))

    def _inner(self, node: Node) -> Value:
        left, right = self._aligned(node, [self.value(part) for part in node.parts])
        return Value(Total(left.expression * right.expression, *left.axes))

    def _power(self, node: Node) -> Value:
        base, exponent = node.parts[0], self._scalar(node.parts[1])
        if base.kind == "letter" and base.text == "e" and not base.below and "e" not in self.shapes.unknowns:
            return Value(self._exponential(node, exponent))
        if base.kind == "power" and not re.search(
            r"[)\]}]\s*(\^|\*\*)[\s({\[-]*$", self.parsed.typed[: node.parts[1].at]
        ):
            raise self.parsed.fault(node.parts[1], "a power of a power needs brackets.")
        expression, axes = self.value(base)
        if len(axes) == 2 and exponent == -1:
            place = (self._index(), self._index())
            for index in (axes[1], *place):
                self._join(node, index, axes[0])
            return Value(algebra.Inverse(expression, *axes, *place), place)
        if axes and (exponent != 2 or len(axes) > 1):
            raise self.parsed.fault(node, "a vector or matrix has no such power. Use a norm, or write an index.")
        if exponent.is_number:
            sizes = [max(abs(part.p), part.q).bit_length() for part in expression.atoms(sp.Rational)]
            limit = _MAX_BITS if expression.is_number else MAX_EXPONENT
            inner = max((abs(power.exp) for power in expression.atoms(sp.Pow) if power.exp.is_number), default=1)
            if abs(exponent) * inner > limit or abs(exponent) * max(sizes, default=1) > 2 * _MAX_BITS:
                raise self.parsed.fault(node.parts[1], "this power is too large.")
            if exponent.is_Rational and exponent.q > _MAX_BITS:
                raise self.parsed.fault(node.parts[1], "this power has too many digits.")
        return Value(Total(expression**exponent, *axes))

    def _exponential(self, node: Node, exponent: Expr) -> Expr:
        if any(abs(part) > _MAX_BITS for part in [exponent, *exponent.atoms(sp.Rational)] if part.is_number):
            raise self.parsed.fault(node, "this power is too large.")
        return sp.exp(exponent)

    def _absolute(self, node: Node) -> Value:
        expression, axes = self.value(node.parts[0])
        return Value(algebra.absolute(expression), axes)

    def _norm(self, node: Node) -> Value:
        text = {"": "2", "H": "2", "K": "2", "F": "2"}.get(node.text, node.text)
        if text not in _INFINITY and not (re.fullmatch(r"\d{1,3}([./][1-9]\d?)?", text) and Fraction(text) >= 1):
            raise self.parsed.fault(node, f"a norm's subscript is a number from 1 up, or inf, and not {text}.")
        if node.parts[0].kind == "several" and text == "2":
            parts = map(self.value, node.parts[0].parts)
            return Value(sp.sqrt(sp.Add(*(Total(part.expression**2, *part.axes) for part in parts))))
        expression, axes = self.value(node.parts[0])
        if len(axes) == 2:
            raise self.parsed.fault(node, "a norm takes a vector, and this is a matrix.")
        if not axes:
            return Value(algebra.absolute(expression))
        return Value(Norm(expression, axes[0], sp.oo if text in _INFINITY else sp.Rational(Fraction(text))))

    def _component(self, node: Node) -> Value:
        value = self.value(node.parts[0])
        if len(value.axes) < len(node.text) or not node.text.isalpha():
            raise self.parsed.fault(node, f"this has no entry {node.text}.")
        written = [self._named(node, index) for index in node.text]
        return Value(self._on(node, value, written), value.axes[len(written) :])

    def _under(self, node: Node) -> tuple[Value, list[Expr]]:
        """The body of a sum or maximum, and its indices. With none written, it takes those that are not yet bound."""
        names, limit, condition = _range_of(node)
        outer, n_free = dict(self.scope), len(self.free)
        if not names:
            written = {index for part in node.walk() for index in part.below}
            written -= {name for part in node.parts[0].walk() if part.kind == "total" for name in _range_of(part)[0]}
            names = sorted(name for name in written if name not in outer or outer[name] in self.free)
        indices = [self._index(written=True) for _ in names]
        self.scope |= dict(zip(names, indices, strict=True))
        expression, axes = self.value(node.parts[0])
        if condition:
            expression *= self._indicator(node, condition)
        for index in indices * bool(limit):
            self._join(node, index, ("size", limit))
        self.scope = outer | {name: index for name, index in self.scope.items() if index in self.free[n_free:]}
        if not indices and not axes:
            raise self.parsed.fault(node, "nothing after this sign has an index to run over.")
        return (Value(expression, axes), indices) if indices else (Value(expression), list(axes))

    def _total(self, node: Node) -> Value:
        if (limit := _range_of(node)[1]) and not limit.isalpha():
            raise self.parsed.fault(node, f"a sum runs to a letter such as n, not to {limit}. Or write its terms out.")
        (expression, axes), indices = self._under(node)
        return Value(Total(expression, *indices), axes)

    def _extreme(self, node: Node) -> Value:
        (expression, axes), indices = self._under(node)
        if _range_of(node)[2]:
            raise self.parsed.fault(node, "a maximum runs over every index.")
        sign = 1 if node.text.startswith("max") else -1
        expression *= sign
        for index in indices:
            expression = algebra.Largest(expression, index)
        return Value(sign * expression, axes)

    def _derivative(self, node: Node) -> Value:
        expression, axes = self.value(node.parts[0])
        if not self.takes_derivatives:
            raise self.parsed.fault(node, "a derivative can stand only in a step of a derivation.")
        return Value(algebra.Slope(expression), axes)

    def _call(self, node: Node) -> Value:
        name, _, below = node.text.partition("_")
        parts = list(node.parts)
        if below:
            parts.append(Node("number" if re.fullmatch(r"\d+\.?\d*", below) else "letter", below, at=node.at))
            self.shapes.ranks.setdefault(below, 0)
        if name == "dot" and len(parts) == 2:
            return self._inner(node)
        if name == "norm" and len(parts) <= 2:
            return self._norm(replace(node, text=(parts[1].text or "?") if parts[1:] else ""))
        if name in ("max", "min") and len(parts) == 1:
            return self._extreme(replace(node, kind="extreme", text=name + "_"))
        values = self._aligned(node, [self.value(part) for part in parts])
        arguments = [value.expression for value in values]
        if name in ("max", "min"):
            sign = 1 if name == "max" else -1
            return Value(sign * Maximum(*(sign * argument for argument in arguments)), values[0].axes)
        if name == "exp" and len(parts) == 1:
            return Value(self._exponential(node, *arguments), values[0].axes)
        function = _BY_ARITY.get(len(parts), {}).get(name)
        if function is None:
            raise self.parsed.fault(node, f"{name} does not take {len(parts)} argument{'s' * (len(parts) > 1)}.")
        return Value(function(*arguments), values[0].axes)


def _with_norms(expression: Expr) -> Expr:
    """Each norm in one form: √(Σ u²) is ‖u‖ and max |u| is ‖u‖∞. Σ |u| is ‖u‖₁ only where the index is not written."""
    if not expression.args or isinstance(expression, Entry):
        return expression
    expression = expression.func(*map(_with_norms, expression.args))
    if isinstance(expression, sp.Abs):
        return algebra.absolute(expression.args[0])
    if isinstance(expression, Norm) and expression.order == 1 and not expression.bound[0].is_hidden:
        return Total(algebra.absolute(expression.body), *expression.bound)
    inner, root = expression.as_base_exp() if expression.is_Pow else (expression, sp.S.One)
    if not isinstance(inner, Total | algebra.Largest) or len(inner.bound) > 1:
        return expression
    base, order = inner.body.as_base_exp() if inner.body.is_Pow else (inner.body, sp.S.One)
    is_absolute = isinstance(base, Maximum) and base.is_absolute
    if order * root != 1 or not (order.is_Rational and order >= 1 and (is_absolute or order.is_even)):
        return expression
    entries = base.inside if is_absolute else base
    if isinstance(inner, algebra.Largest):
        return Norm(entries, *inner.bound, sp.oo)
    return Norm(entries, *inner.bound, order) if order > 1 or inner.bound[0].is_hidden else expression
