"""Finds which letters are vectors and matrices, from how they are used."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise

from optml.symbolic.spelling import GREEK
from optml.symbolic.syntax import Node

OPERATORS = ("TIMES", "DOT", "SLASH")
_ELEMENTWISE = ("sum", "negative", "absolute", "chain", "total", "extreme")


def factors_of(product: Node) -> list[tuple[str, Node]]:
    """Each factor, after the sign that stands before it: "*", ".", "·", "@", "/" or nothing."""
    signs = ["", *(part.text if part.kind in OPERATORS else "" for part in product.parts)]
    return [(sign, part) for sign, part in zip(signs, product.parts, strict=False) if part.kind not in OPERATORS]


class Shapes:
    """`ranks` holds each letter's number of indices, written or not: 0 for b, 1 for w and ξᵢ, and 2 for A and xᵢ.

    The trees' letters must have only indices in `below`. A letter that nothing shows to be a vector is a scalar.
    """

    def __init__(
        self, trees: Sequence[Node], scalars: Sequence[Node], known: Mapping[str, int], unknowns: Collection[str]
    ) -> None:
        self.ranks, self.unknowns = dict(known), unknowns
        nodes = [node for tree in trees for node in tree.walk()]
        self.written: dict[str, int] = {}
        for node in nodes:
            if node.kind == "letter":
                self.written[node.text] = max(self.written.get(node.text, 0), len(node.below))
        for node in scalars:
            for term in node.parts if node.kind == "sum" else [node]:
                self._want_scalar(term, bare=True)
        for node in nodes:
            self._read_marks(node)
        for node in scalars:
            self._want_scalar(node)
        while any(self._learns(rule, nodes) for rule in (self._multiply, self._add, self._take_for_matrix)):
            pass  # a weaker rule speaks only when the stronger ones have nothing left to say
        self.ranks = self.written | self.ranks

    def _learns(self, rule: Callable[[Node], None], nodes: Sequence[Node]) -> bool:
        before = len(self.ranks)
        for node in reversed(nodes):
            rule(node)
        return len(self.ranks) > before

    def rank(self, node: Node) -> int | None:
        """How many of the node's indices are not written, or None while that is open."""
        if node.kind == "letter":
            if node.text in self.ranks:
                return self.ranks[node.text] - len(node.below)
            return self.written[node.text] - len(node.below) or None
        if node.kind == "product":
            ranks = [self.rank(factor) for _, factor in factors_of(node)]
            if any(ranks):
                return 1 if ranks.count(1) % 2 else 0 if 1 in ranks else 2
            return None if None in ranks else 0
        if node.kind in ("transpose", "fraction", "derivative"):
            return 1 if node.kind == "transpose" and node.parts[0].kind == "number" else self.rank(node.parts[0])
        if node.kind == "power":
            return 2 if self.rank(node.parts[0]) == 2 else 0
        if node.kind in _ELEMENTWISE or (node.kind == "call" and node.text not in ("dot", "norm")):
            ranks = [self.rank(part) for part in node.parts]
            if node.text in ("^^", "max", "min") and len(ranks) == 1 and not _has_index(node):
                return 0  # sum(v) and max(v) run over the entries
            return max(filter(None, ranks), default=None if None in ranks else 0)
        return 0

    def _read_marks(self, node: Node) -> None:
        """What a norm, a dot or a transpose says outright."""
        if node.kind in ("norm", "inner", "component") or (node.kind == "call" and node.text in ("dot", "norm")):
            for part in node.parts[: 1 if node.text == "norm" else 2]:
                self._want_vector(part)
        elif node.kind == "transpose":
            if _is_capital(node.parts[0]):
                self.ranks.setdefault(node.parts[0].text, 2)
            self._want_vector(node.parts[0])
        elif node.kind == "product":
            factors = factors_of(node)
            for place, (sign, factor) in enumerate(factors):
                if sign in (".", "@") and not _is_capital(factors[place - 1][1]):
                    self._want_vector(factors[place - 1][1])
                    self._want_column([factor for _, factor in factors[place:]])
                if factor.kind == "transpose":
                    self._want_column([factor for sign, factor in factors[place + 1 :] if sign != "/"])

    def _want_column(self, factors: Sequence[Node]) -> None:
        """After a transpose come matrices, and then a vector."""
        for place, factor in enumerate(factors):
            is_last = place == len(factors) - 1
            matrices = [node for node in factor.walk() if _is_capital(node) and self.rank(node) != 0]
            if is_last and not _is_capital(factor) and factor.kind != "power":
                self._want_vector(factor)
            elif matrices and not is_last:
                for matrix in matrices:
                    self.ranks.setdefault(matrix.text, 2)
            elif self.rank(factor) != 0 and factor.kind != "transpose":
                return self._want_vector(factor)

    def _want_vector(self, node: Node) -> None:
        if node.kind == "letter":
            if self.rank(node) is None:
                self.ranks[node.text] = len(node.below) + 1
        elif node.kind == "product":
            factors = [factor for sign, factor in factors_of(node) if sign != "/"]
            open_ones = [factor for factor in factors if self.rank(factor) is None]
            if self.rank(node) != 1 and open_ones and factors[-1].text != "1":
                self._want_vector(open_ones[-1])
        elif node.kind in ("sum", "negative", "total") or node.text == "phi":
            for part in node.parts:
                self._want_vector(part)
        elif node.kind == "fraction":
            self._want_vector(node.parts[0])

    def _want_scalar(self, node: Node, bare: bool = False) -> None:
        """With `bare`, only if the node is a letter or its negative."""
        if node.kind == "letter" and self.rank(node) is None:
            self.ranks[node.text] = len(node.below)
        elif bare:
            for part in node.parts if node.kind == "negative" else ():
                self._want_scalar(part, bare)
        elif node.kind in ("sum", "negative", "fraction", "total") and node.text != "^^":
            for part in node.parts:
                self._want_scalar(part)
        elif node.kind == "product" and not any(self.rank(factor) for _, factor in factors_of(node)):
            for sign, factor in factors_of(node) * all(part.text != "·" for part in node.parts):
                if sign not in (".", "@"):
                    self._want_scalar(factor)
        elif node.kind == "product" and self.rank(node) == 1:  # only a dot product can make a number of λ·w
            for (_, left), (sign, _) in pairwise(factors_of(node)):
                if sign == "·" and left.kind == "letter" and not left.below and not _is_capital(left):
                    self._want_vector(left)

    def _add(self, node: Node) -> None:
        """What is added to a vector, or compared with one, is a vector."""
        if node.kind in ("sum", "chain") and self.rank(node) == 1:
            for part in node.parts:
                if part.text not in (*GREEK, "C") or part.text in self.unknowns:  # the ε in Ax ≤ ε is a number
                    self._want_vector(part)
        if node.kind in ("sum", "chain") and self.rank(node) == 2:
            self.ranks |= {part.text: 2 for part in node.walk() if _is_capital(part) and self.rank(part) is None}

    def _take_for_matrix(self, node: Node) -> None:
        """Ax is a matrix times a vector, where nothing else says what A and the unknown x are."""
        for left, right in pairwise(node.parts if node.kind == "product" else ()):
            is_unknown = right.kind == "letter" and right.text in self.unknowns and not right.below
            if (
                _is_capital(left)
                and is_unknown
                and self.rank(left) is self.rank(right) is None
                and right.text.isalpha()
            ):
                self.ranks |= {left.text: 2, right.text: 1}

    def _multiply(self, node: Node) -> None:
        """A capital before a vector is a matrix. An unknown beside a point is a vector."""
        factors = factors_of(node) if node.kind == "product" else []
        for place in range(len(factors) - 1):
            (_, left), (sign, right) = factors[place : place + 2]
            rest = Node("product", parts=tuple(factor for _, factor in factors[place + 1 :]))
            if sign == "/":
                continue
            base = left.parts[0] if left.kind == "power" else left
            if _is_capital(base) and self.rank(base) is None and self.rank(rest) and self.rank(right):
                self.ranks[base.text] = 2
            for one, other in ((left, right), (right, left)):
                is_bare = one.kind == "letter" and not one.below and self.rank(other) == 1
                meets_point = one.text in self.unknowns and any(
                    part.text == "x" and part.below for part in other.walk()
                )
                if is_bare and (meets_point or (sign == "·" and one.text not in GREEK and one.text.islower())):
                    self._want_vector(one)


def _is_capital(node: Node) -> bool:
    return node.kind == "letter" and node.text[0].isupper() and not node.below


def _has_index(node: Node) -> bool:
    return any(part.below for part in node.walk())
