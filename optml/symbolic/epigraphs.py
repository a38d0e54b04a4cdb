"""Rewrites a convex statement with new unknowns, until its Lagrangian can be minimised over one unknown at a time.

Afterwards each unknown is linear, or quadratic, or the sole unknown in one function of the table.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import sympy as sp

from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import (
    Expr,
    Maximum,
    expand,
    free_indices,
    holds,
    letter_of,
    name_of,
    relation,
    sign_of,
    weighted_sum,
)
from optml.symbolic.convexity import Piece, Splitter
from optml.symbolic.functions import Call
from optml.symbolic.statement import Statement

_SLACKS = ("xi", "xi*", "zeta", "zeta*", "s")
_RESIDUALS = ("e", "r", "u")
_OTHERS = ("u", "v", "s", "r", "z")


@dataclass(frozen=True)
class StandIn:
    """A new unknown, and what it stands for."""

    unknown: Expr
    meaning: Expr


def unused(wishes: Sequence[str], taken: Iterable[str]) -> str:
    """The first name that is free, or else the first with a number."""
    taken = set(taken)
    numbered = (f"{wishes[0].rstrip('*')}_{number}" for number in count(2))
    return next(name for names in (wishes, numbered) for name in names if name not in taken)


def names_in(statement: Statement) -> set[str]:
    """Every name that a new letter must avoid. x is taken where x₁ is."""
    names = {*map(name_of, (*statement.unknowns, *statement.data, *statement.parameters)), *statement.sizes}
    return names | {name.partition("_")[0] for name in names}


def sole_unknown(argument: Expr, unknowns: Sequence[Expr]) -> tuple[Expr, Expr, Expr] | None:
    """If the argument is a·u + k for one entry u that is under no sum: u, a and k."""
    varying = [term for term in sp.Add.make_args(expand(argument)) if holds(term, unknowns)]
    entries = {factor for term in varying for factor in sp.Mul.make_args(term) if holds(factor, unknowns)}
    if len(entries) != 1 or letter_of(entry := entries.pop()) not in map(letter_of, unknowns):
        return None
    return entry, sp.Add(*(term / entry for term in varying)), expand(argument) - sp.Add(*varying)


def with_stand_ins(statement: Statement) -> tuple[Statement, tuple[StandIn, ...]]:
    """An equivalent statement, and its new unknowns. A formula that needs no change stays as it was typed."""
    rewriter = _Rewriter(statement)
    objective = rewriter.expression(statement.objective, statement.sign)
    constraints: list[tuple[str, Expr]] = []
    while rewriter.waiting:
        name, constraint = rewriter.waiting.pop(0)
        constraints += rewriter.constraint(name, constraint)
    names = [name for name, _ in constraints]
    numbered = [
        name if names.count(name) == 1 else f"{name} {names[: k + 1].count(name)}" for k, name in enumerate(names)
    ]
    rewritten = replace(
        statement,
        objective=objective,
        unknowns=tuple(rewriter.unknowns),
        constraints=tuple(constraint for _, constraint in constraints),
        names=tuple(numbered),
    )
    return rewritten, tuple(rewriter.stand_ins)


class _Rewriter:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.unknowns = statement, list(statement.unknowns)
        self.nonnegative = list(statement.nonnegative)
        self.splitter = replace(Splitter.of(statement), unknowns=self.unknowns, nonnegative=self.nonnegative)
        self.waiting = list(zip(statement.names, statement.constraints, strict=True))
        self.stand_ins: list[StandIn] = []
        self.owners: dict[Expr, object] = {}  # the one function that each unknown is left in
        formulas = [(statement.objective, statement.sign)]
        formulas += [(algebra.surplus(c), -1) for c in statement.constraints if c.rel_op != "=="]
        for formula, curvature in formulas:
            for piece in self.splitter.split(formula, curvature)[1]:
                if self._is_plain_square(piece):
                    self.owners |= dict.fromkeys(algebra.letters_in(piece.call.arguments[0]), "square")

    def _is_plain_square(self, piece: Piece) -> bool:
        """Whether completing the square removes it: it holds one unknown, or only scalars and no index."""
        argument = piece.call.arguments[0]
        if piece.call.kind not in ("square", "form") or not self.splitter.is_affine(argument):
            return False
        return not argument.atoms(algebra.Index) or sole_unknown(argument, self.unknowns) is not None

    def constraint(self, name: str, constraint: Expr) -> Iterator[tuple[str, Expr]]:
        if constraint.rel_op == "==":
            is_affine = self.splitter.is_affine(algebra.surplus(constraint))
            yield name, constraint if is_affine else algebra.on_both_sides(expand, constraint)
            return
        excess = -algebra.surplus(constraint)
        affine, pieces = self.splitter.split(excess, 1)
        if len(pieces) == 1 and pieces[0].call.kind in ("max", "largest") and not pieces[0].indices:
            for case in self._cases(pieces[0].call, free_indices(excess)):  # a maximum is small if each case is
                yield from self.constraint(
                    name, with_standard_indices(relation(expand(-affine), ">=", pieces[0].weight * case))
                )
            return
        curved = self._curved(pieces)
        yield name, constraint if curved is None else with_standard_indices(relation(expand(-affine), ">=", curved))

    def _cases(self, call: Call, taken: Sequence[Expr]) -> list[Expr]:
        if call.kind == "largest":
            return [
                call.arguments[0].xreplace({call.bound[0]: algebra.free_index(call.bound[0].dimension, 1 + len(taken))})
            ]
        return sorted(call.arguments, key=self._case_order)

    def _case_order(self, case: Expr) -> tuple[bool, bool]:
        """A constant comes last, and tᵢ − f before f − tᵢ, so that w is Σ (αᵢ − αᵢ*)xᵢ."""
        varying = [term for term in sp.Add.make_args(expand(case)) if holds(term, self.unknowns)]
        return not varying, not all(term.could_extract_minus_sign() for term in varying)

    def expression(self, expression: Expr, curvature: int) -> Expr:
        affine, pieces = self.splitter.split(expression, curvature)
        curved = self._curved(pieces)
        return expression if curved is None else affine + curved

    def _curved(self, pieces: list[Piece]) -> Expr | None:
        """The sum of the pieces in terms of new unknowns, or None if all can stay."""
        apart = [part for piece in pieces for part in self._apart(piece)]
        rewritten = [self._piece(piece) for piece in apart]
        if apart == pieces and all(new is None for new in rewritten):
            return None
        parts = [new if new is not None else old.expression for old, new in zip(apart, rewritten, strict=True)]
        return sp.Add(*parts)

    def _apart(self, piece: Piece) -> list[Piece]:
        """max(0, |r| − ε) is max(0, r − ε) + max(0, −r − ε), since one of them is 0. So is any power of it."""
        call = piece.call
        is_power = call.kind in ("square", "positive power", "size power") and isinstance(call.arguments[0], Maximum)
        if call.kind != "max" and not is_power:
            return [piece]
        cases = [case for part in (call.arguments[0].args if is_power else call.arguments) for case in self._flat(part)]
        sides = sorted((case for case in cases if case != 0), key=self._case_order)
        if (len(cases), len(sides)) != (3, 2) or sign_of(expand(sides[0] + sides[1])) not in (0, -1):
            return [piece]
        arguments = [(Maximum(0, side),) if is_power else (sp.S.Zero, side) for side in sides]
        return [replace(piece, call=replace(call, arguments=one)) for one in arguments]

    def _flat(self, case: Expr) -> list[Expr]:
        affine, pieces = self.splitter.split(case, 1)
        if len(pieces) == 1 and pieces[0].call.kind == "max" and not pieces[0].indices:
            return [affine + pieces[0].weight * inner for inner in pieces[0].call.arguments]
        return [case]

    def _piece(self, piece: Piece) -> Expr | None:
        """The piece in terms of a new unknown, or None if it can stay."""
        call = as_kink(piece.call, self.unknowns) or piece.call
        if self._is_plain_square(piece):
            return None
        if call.kind in ("max", "largest"):
            return weighted_sum(piece.weight, self._stand_in(call.expression, ">="), piece.indices)
        if call.kind == "length":  # √q is the least value of q/(2s) + s/2
            (squares,), length = call.arguments, self._stand_in(call.expression, None)
            self.owners[length] = "ratio"
            if (constant := self.splitter.pieces(squares)[0]) != 0:
                squares += self._stand_in(sp.sqrt(constant), "==") ** 2 - constant
            return self.expression(piece.weight * (squares / length + length) / 2, sign_of(piece.weight) or 1)
        if call.kind == "ratio":  # once the square is completed, what is left is linear in the denominator
            above, below = self._stand_in(call.arguments[0], "=="), call.arguments[1]
            if self.owners.get(below) != "ratio":
                below = self._stand_in(below, "==")
                self._keep_nonnegative()
            self.unknowns.sort(key=lambda unknown: letter_of(unknown) == letter_of(below))
            return weighted_sum(piece.weight, above**2 / below, piece.indices)
        if call.function.least is None and call.kind not in ("square", "form"):
            term = self.statement.notation().write(piece.expression)
            raise InputError(f"The problem is convex, but no conjugate is known for its term {term}.")
        (argument,) = call.arguments
        if call.function.least and self._may_stay(call):
            return None
        kind = (
            "=="
            if self.splitter.is_affine(argument)
            else {1: ">=", -1: "<="}[self.splitter.needed_curvature(piece, argument)]
        )
        unknown = self._stand_in(argument, kind, turned=call.function.trend * call.function.curvature < 0)
        return replace(piece, call=replace(call, arguments=(unknown,))).expression

    def _may_stay(self, call: Call) -> bool:
        """Whether the function has an unknown to itself."""
        (argument,) = call.arguments
        found = sole_unknown(argument, self.unknowns)
        if found is None or set(free_indices(argument)) != set(algebra.indices_of(found[0])) or not found[1].is_nonzero:
            return False
        if not set(call.bound) <= set(free_indices(argument)) or set(call.bound) & set(free_indices(found[1])):
            return False
        names = {index: algebra.free_index(index.dimension) for index in free_indices(argument)}
        shape = (call.kind, call.constants, expand(argument.xreplace(names)))
        return self.owners.setdefault(letter_of(found[0]), shape) == shape

    def _stand_in(self, meaning: Expr, kind: str | None, turned: bool = False) -> Expr:
        """A new unknown with the indices of what it stands for, and the constraint that ties them.

        That is `turned` round where its multiplier would otherwise come out negative. With no `kind` it is only ≥ 0.
        """
        indices = sorted(free_indices(meaning), key=lambda index: index.is_hidden)
        is_family = bool(indices) and not indices[-1].is_hidden
        wishes = (_RESIDUALS if kind == "==" else _SLACKS) if is_family else _OTHERS
        name = unused(wishes, names_in(self.statement) | set(map(name_of, self.unknowns)))
        unknown = algebra.generic(sp.Symbol(name, real=True), [index.dimension for index in indices])
        meaning = algebra.renamed(meaning, dict(zip(indices, algebra.indices_of(unknown), strict=True)))
        self.unknowns.append(unknown)
        self.stand_ins.append(StandIn(unknown, meaning))
        if kind is None:
            self._keep_nonnegative()
        else:
            sides = (meaning, unknown) if turned and kind == "==" else (unknown, meaning)
            self.waiting.append((name, relation(sides[0], kind, sides[1])))
        return algebra.Entry(letter_of(unknown), *indices)

    def _keep_nonnegative(self) -> None:
        """The newest unknown."""
        unknown = self.stand_ins[-1].unknown
        self.nonnegative.append(unknown)
        self.waiting.append((f"{name_of(unknown)} >= 0", relation(unknown, ">=")))


def with_standard_indices(constraint: Expr) -> Expr:
    """An expression or relation with the free indices that it would have if it were read."""
    indices = free_indices(constraint)
    standard = algebra.indices_of(algebra.generic(sp.Dummy(), [index.dimension for index in indices]))
    return algebra.on_both_sides(lambda side: side.xreplace(dict(zip(indices, standard, strict=True))), constraint)


def as_kink(call: Call, unknowns: Sequence[Expr]) -> Call | None:
    """max(a·u, b·u), such as |u| or the pinball loss, has a conjugate and needs no slack."""
    if call.kind != "max" or len(call.arguments) != 2 or any(algebra.degree(a, unknowns) != 1 for a in call.arguments):
        return None
    first, second = call.arguments
    u = sp.Mul(*(factor for factor in sp.Mul.make_args(first) if holds(factor, unknowns)))
    if u.is_Add and not all(term.could_extract_minus_sign() for term in u.args if holds(term, unknowns)):
        u = -u
    slopes = [algebra.as_fraction(sp.cancel, expand(side) / expand(u)) for side in (first, second)]
    order = sign_of(slopes[1] - slopes[0])
    if not order or any(holds(slope, unknowns) or free_indices(slope) for slope in slopes):
        return None
    return Call("kink", (u,), tuple(slopes[::order]))
