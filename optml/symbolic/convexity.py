"""Splits an expression into an affine part and weighted functions of the table, and so shows that it is convex."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from optml.core.errors import NotConvexError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, degree, expand, free_indices, holds, relation, sign_of, total
from optml.symbolic.functions import Call, recognise
from optml.symbolic.squares import as_squares
from optml.symbolic.statement import Statement

_FIRST_PLACE = 10  # for a piece's indices, clear of those that its formula has free


class NotConvexTerm(NotConvexError):
    """A statement cannot be shown to be convex. `term` is the one at fault."""

    def __init__(self, message: str, term: Expr = None) -> None:
        super().__init__(message)
        self.term = term


@dataclass(frozen=True)
class Piece:
    """Σ weight·call, summed over `indices`. The weight holds no unknown."""

    weight: Expr
    call: Call
    indices: tuple[Expr, ...] = ()

    @property
    def expression(self) -> Expr:
        return algebra.weighted_sum(self.weight, self.call.expression, self.indices)


@dataclass
class Splitter:
    """Splits the expressions of one statement. `assumptions` collects what their convexity needs of the parameters."""

    unknowns: Sequence[Expr]
    nonnegative: Sequence[Expr] = ()
    data: Sequence[Expr] = ()
    assumptions: list[Expr] = field(default_factory=list)

    @classmethod
    def of(cls, statement: Statement) -> "Splitter":
        return cls(statement.unknowns, statement.nonnegative, statement.data, list(statement.assumptions))

    def is_affine(self, expression: Expr) -> bool:
        return degree(expression, self.unknowns) <= 1

    def is_sum_of_squares(self, expression: Expr) -> bool:
        if degree(expression, self.unknowns) != 2 or free_indices(expression):
            return False
        constant, pieces = self.pieces(expression)
        are_squares = all(piece.call.kind == "square" and sign_of(piece.weight) == 1 for piece in pieces)
        return are_squares and not holds(constant, self.unknowns) and sign_of(constant) in (0, 1)

    def split(self, expression: Expr, curvature: int) -> tuple[Expr, list[Piece]]:
        """The affine part and the pieces of an expression that is convex (1) or concave (−1). Raises if it is not."""
        if self.is_affine(expression):
            return expression, []
        before = list(self.assumptions)
        try:
            return self._checked(expression, curvature, powers=False)
        except NotConvexTerm as error:
            self.assumptions[:] = before
            try:  # one square may make up for another
                return self._checked(expand(expression), curvature, powers=True)
            except NotConvexTerm:
                raise error from None

    def _checked(self, expression: Expr, curvature: int, powers: bool) -> tuple[Expr, list[Piece]]:
        affine, pieces = self.pieces(expression, powers)
        for piece in pieces:
            self._require_sign(piece, piece.weight * curvature * piece.call.function.curvature)
            self._require_domain(piece)
            for argument in piece.call.arguments if piece.call.kind != "length" else ():
                if not self.is_affine(argument):
                    self.split(argument, self.needed_curvature(piece, argument))
        return affine, pieces

    def needed_curvature(self, piece: Piece, argument: Expr) -> int:
        """How an argument must bend for the function of it to bend as the function does."""
        function = piece.call.function
        trend = sign_of(argument) if function.even else function.trend
        if not trend:
            raise NotConvexTerm("is a function of something that is not linear", piece.expression)
        return trend * function.curvature

    def _require_sign(self, piece: Piece, weight: Expr) -> None:
        sign = sign_of(weight)
        if sign is None and not holds(weight, self.data):
            self._assume(
                relation(expand(sp.numer(algebra.as_fraction(sp.together, weight)).as_content_primitive()[1]), ">=")
            )
        elif (sign is None or sign < 0) and not all(map(self.is_affine, piece.call.arguments)):
            raise NotConvexTerm("cannot be shown to bend that way", piece.expression)
        elif sign is None or sign < 0:
            raise NotConvexTerm("bends the wrong way" + " for some data" * (sign is None), piece.expression)

    def _require_domain(self, piece: Piece) -> None:
        """x³ and 1/x are convex only where x is not negative, and the statement must say that it is not."""
        call = piece.call
        if call.kind.endswith("power") and not call.constants[0].is_number:
            self._assume(relation(call.constants[0], ">", 1))
        is_defined_below = call.kind in ("positive power", "negative power") and call.constants[0].is_Integer
        if (is_defined_below or call.kind == "ratio") and sign_of(call.arguments[-1], self.nonnegative) != 1:
            raise NotConvexTerm("bends both ways, unless a constraint keeps its base ≥ 0", piece.expression)

    def _assume(self, condition: Expr) -> None:
        names = {index: algebra.free_index(index.dimension) for index in free_indices(condition)}
        condition = algebra.on_both_sides(lambda side: side.xreplace(names), condition)
        if condition not in self.assumptions:
            self.assumptions.append(condition)

    def pieces(self, expression: Expr, powers: bool = False) -> tuple[Expr, list[Piece]]:
        """As `split`, whichever way each piece bends."""
        affine, others = [], []
        products: list[algebra.Term] = []
        squares: list[algebra.Term] = []
        for term, indices in algebra.terms(expression, powers):
            varying = [factor for factor in sp.Mul.make_args(term) if holds(factor, self.unknowns)]
            if self.is_affine(term):
                affine.append(algebra.Total(term, *indices))
            elif degree(term, self.unknowns) == 2 and not (len(varying) == 1 and varying[0].base.is_Add):
                (products if len(varying) > 1 else squares).append((term, indices))
            else:
                others.append((term, indices))
        pieces: list[Piece] = []
        if products:
            form = sp.Add(*(algebra.Total(term, *indices) for term, indices in products + squares))
            pieces += self._squares(form)
        for (atom, indices), weight in self._grouped(others if products else squares + others).items():
            pieces += self._of_atom(atom, indices, weight) if not algebra.is_zero(weight) else []
        return sp.Add(*affine), pieces

    def _grouped(self, terms: Sequence[algebra.Term]) -> dict[algebra.Term, Expr]:
        """What multiplies each function. A logarithm or a denominator takes all the rest of its term as weight."""
        groups: dict[algebra.Term, Expr] = defaultdict(lambda: sp.S.Zero)
        for term, indices in terms:
            curved = [factor for factor in sp.Mul.make_args(term) if not self.is_affine(factor)]
            leading = [f for f in curved if isinstance(f, sp.log) or (f.is_Pow and f.exp == -1)]
            if not curved:
                raise NotConvexTerm("is a product of unknowns", algebra.Total(term, *indices))
            atom = (leading or curved)[0]
            inside = [index for index in free_indices(atom) if index in indices]
            taken = set(free_indices(algebra.Total(term, *indices)))
            places = (
                place for place in range(_FIRST_PLACE, 100) if not any(i.name.endswith(f".0{place}") for i in taken)
            )
            names = {index: algebra.free_index(index.dimension, next(places)) for index in inside}
            weight = algebra.Total(term / atom, *(index for index in indices if index not in inside))
            groups[_spelled_once(atom.xreplace(names), groups), tuple(names.values())] += weight.xreplace(names)
        return groups

    def _of_atom(self, atom: Expr, indices: tuple[Expr, ...], weight: Expr) -> Iterator[Piece]:
        whole = total(weight * atom, indices)
        if not holds(weight, self.unknowns):
            is_length = atom.is_Pow and atom.exp == sp.S.Half and self.is_sum_of_squares(atom.base)
            if (call := Call("length", (atom.base,)) if is_length else recognise(atom, self.unknowns)) is None:
                raise NotConvexTerm("is no function that is known to be convex or concave", whole)
            yield Piece(expand(weight), call, indices)
        elif isinstance(atom, sp.log) and self.is_affine(weight):
            yield self._entropy(weight, atom.args[0], indices, whole)
        elif atom.is_Pow and atom.exp == -1 and self.is_affine(atom.base):
            constant, squares = self.pieces(weight)
            if holds(constant, self.unknowns) or any(piece.call.kind != "square" for piece in squares):
                raise NotConvexTerm("is a ratio of unknowns", whole)
            yield from self._of_atom(atom, indices, constant) if constant != 0 else ()
            for piece in squares:
                yield Piece(piece.weight, Call("ratio", (*piece.call.arguments, atom.base)), indices + piece.indices)
        else:
            raise NotConvexTerm("is a product of unknowns", whole)

    def _entropy(self, u: Expr, v: Expr, indices: tuple[Expr, ...], whole: Expr) -> Piece:
        """u log v, where v is a multiple of u, or u over something affine, or that upside down."""
        ratio, product = (algebra.as_fraction(sp.cancel, expand(u) * expand(v) ** power) for power in (-1, 1))
        if not holds(ratio, self.unknowns) and self.is_affine(v):
            return Piece(ratio, Call("entropy", (v,)), indices)
        for other, side in ((ratio, 1), (product, -1)):
            sign = sign_of(other, self.nonnegative) or sign_of(u, self.nonnegative)
            if sign and self.is_affine(other):
                return Piece(sp.Integer(side * sign), Call("relative entropy", (sign * u, sign * other)), indices)
        raise NotConvexTerm("is a product of unknowns", whole)

    def _squares(self, form: Expr) -> Iterator[Piece]:
        squares, rest = as_squares(form, self.unknowns)
        if not algebra.is_zero(rest):
            raise NotConvexTerm("is a product of unknowns that no square makes up for", rest)
        for coefficient, half, metric in squares:
            if not metric.ends:
                yield Piece(coefficient * metric.weight, Call("square", (half,)), metric.shared)
                continue
            weight, matrix = metric.weight.as_independent(*metric.ends, as_Add=False)
            inverted = matrix.body if isinstance(matrix, algebra.Inverse) else matrix
            if not all(isinstance(algebra.letter_of(e), algebra.Definite) for e in inverted.atoms(algebra.Entry)):
                raise NotConvexTerm("has a matrix that may not be positive definite", form)
            yield Piece(coefficient * weight, Call("form", (half,), (matrix,), metric.ends), metric.shared)


def _spelled_once(atom: Expr, groups: dict[algebra.Term, Expr]) -> Expr:
    """The same function as an earlier term spelled it."""
    return next((other for other, _ in groups if other.func == atom.func and expand(other) == expand(atom)), atom)


def require_convex(statement: Statement) -> Statement:
    """The statement, with what its convexity assumes of the parameters. Raises NotConvexTerm with the term at fault."""
    splitter, notation = Splitter.of(statement), statement.notation()
    goal = f"To {statement.sense} it, the objective must be {'convex' if statement.sign > 0 else 'concave'}"
    tasks = [(goal, statement.objective, statement.sign)]
    for constraint in statement.constraints:
        text = notation.write(constraint)
        if constraint.rel_op != "==":
            tasks.append((f"The constraint {text} must describe a convex set", -algebra.surplus(constraint), 1))
        elif not splitter.is_affine(expand(algebra.surplus(constraint))):
            raise NotConvexTerm(f"The problem is not convex: the equation {text} is not linear.", constraint)
    for demand, expression, curvature in tasks:
        try:
            splitter.split(expression, curvature)
        except NotConvexTerm as error:
            message = (
                f"The problem is not convex as written. {demand}, but the term {notation.write(error.term)} {error}."
            )
            raise NotConvexTerm(message + _advice(statement, error.term), error.term) from None
    return replace(statement, assumptions=tuple(splitter.assumptions))


def _advice(statement: Statement, term: Expr) -> str:
    base, exponent = term.as_coeff_Mul()[1].as_base_exp()
    if exponent == 2 and base in statement.unknowns and base.is_Symbol:
        letter = statement.notation().write(base)
        return f" If {letter} occurs only as {letter}², take that square as the unknown: write {letter} for it."
    if any(isinstance(power.base, algebra.Norm) and power.exp.is_negative for power in term.atoms(sp.Pow)):
        return " To maximise 1/‖w‖, minimise ½‖w‖²."
    return ""
