"""Follows a student's own letters and sign convention, from their Lagrangian to the derived one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations, product

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, dimensions_of, expand, gradient, holds, name_of, substitute
from optml.symbolic.epigraphs import with_standard_indices
from optml.symbolic.equivalence import multiple_of, term_differences
from optml.symbolic.lagrange import Dual
from optml.symbolic.statement import Statement

_MOST_GUESSES = 200


class WrongLine(Exception):
    """Why a line does not follow."""


@dataclass(frozen=True)
class Letters:
    """For each of the student's letters, the derived letter and the factor between them: theirs = factor·ours.

    `sign` is −1 if their L is that of the negated objective. `reversed` lists their multipliers that are ≤ 0.
    """

    meanings: Mapping[Expr, tuple[Expr, Expr]]
    lagrangian: Expr | None = None
    sign: int = 1
    reversed: tuple[Expr, ...] = ()

    def to_derived(self, expression: Expr) -> Expr:
        return substitute(expression, {theirs: factor * ours for theirs, (ours, factor) in self.meanings.items()})

    def to_theirs(self, expression: Expr) -> Expr:
        return substitute(expression, {ours: theirs / factor for theirs, (ours, factor) in self.meanings.items()})

    def with_usual_signs(self) -> "Letters":
        """As if each reversed multiplier had been meant to be ≥ 0."""
        meanings = {theirs: (ours, -f if theirs in self.reversed else f) for theirs, (ours, f) in self.meanings.items()}
        turned = substitute(self.lagrangian, {theirs: -theirs for theirs in self.reversed})
        return Letters(meanings, turned, self.sign)


def guesses(
    new: Sequence[Expr], ours: Sequence[Expr], either_sign: Sequence[Expr]
) -> Iterator[dict[Expr, tuple[Expr, Expr]]]:
    """Each way to take the new letters for some of ours that have the same shapes."""
    for choice in islice(permutations(ours, len(new)), _MOST_GUESSES):
        if list(map(dimensions_of, choice)) == list(map(dimensions_of, new)):
            for signs in product(*((1, -1) if letter in either_sign else (1,) for letter in choice)):
                yield dict(zip(new, zip(choice, map(sp.Integer, signs), strict=True), strict=True))


def read_lagrangian(dual: Dual, lagrangian: Expr, new: Sequence[Expr]) -> Letters:
    """What the new letters of a Lagrangian mean. Raises WrongLine if it is not the primal's."""
    stand_ins = [stand_in.unknown for stand_in in dual.stand_ins]
    readings = [
        (dual.rewritten, {theirs: (ours, sign) for ours, (theirs, sign) in guess.items()})
        for guess in guesses(stand_ins, new, new)
    ]
    if dual.rewritten.constraints != dual.primal.constraints and set(dual.primal.constraints) <= set(
        dual.rewritten.constraints
    ):
        readings.append((dual.primal, {}))
    failures = []
    for (primal, meanings), sign in product(readings, (1, -1) if dual.primal.sign < 0 else (1,)):
        try:
            return _matched(dual, primal, Letters(meanings, lagrangian, sign), new)
        except WrongLine as failure:
            failures.append(failure)
    if not failures:
        raise WrongLine(
            "The primal has a maximum or absolute value. Give it slack variables first, as a line of its own."
        )
    raise min(failures, key=lambda failure: "objective" in str(failure))


def _matched(dual: Dual, primal: Statement, letters: Letters, new: Sequence[Expr]) -> Letters:
    multipliers = [letter for letter in new if letter not in letters.meanings]
    notation = dual.notation().ordering([*primal.unknowns, *letters.meanings], multipliers)
    unknowns = [*dual.primal.unknowns, *letters.meanings]
    lagrangian = expand(letters.lagrangian)
    if algebra.degree(sp.Add(*(t for t in sp.Add.make_args(lagrangian) if holds(t, multipliers))), multipliers) > 1:
        raise WrongLine(
            f"L must be linear in its multipliers, which here are {', '.join(map(notation.write, multipliers))}."
        )
    rest = expand(substitute(lagrangian, dict.fromkeys(multipliers, 0)))
    differences = term_differences(rest, expand(letters.to_theirs(letters.sign * primal.objective)), unknowns)
    if differences:
        raise WrongLine(" ".join(differences.sentences(notation, "The objective in L")))

    waiting = {
        ours: constraint
        for ours, constraint in zip(dual.surpluses, dual.rewritten.constraints, strict=True)
        if constraint in primal.constraints
    }
    meanings, reversed_ones = dict(letters.meanings), []
    for theirs in multipliers:
        factor = expand(with_standard_indices(-letters.sign * dual.primal.sign * gradient(lagrangian, theirs)))
        slacks = {ours: expand(letters.to_theirs(dual.surpluses[ours])) for ours in waiting}
        ratios = {
            ours: multiple_of(factor, slack, unknowns)
            for ours, slack in slacks.items()
            if dimensions_of(ours) == dimensions_of(theirs)
        }
        ours = next((ours for ours, ratio in ratios.items() if ratio is not None and ratio.is_nonzero), None)
        if ours is None:
            raise WrongLine(_no_constraint(theirs, factor, slacks, unknowns, notation.write))
        meanings[theirs] = (ours, sp.S.One / ratios[ours])
        if waiting.pop(ours).rel_op != "==" and algebra.sign_of(ratios[ours]) != 1:
            reversed_ones.append(theirs)
    for constraint in waiting.values():
        raise WrongLine(
            f"L has no multiplier for {notation.write(algebra.on_both_sides(letters.to_theirs, constraint))}."
        )
    return Letters(meanings, letters.lagrangian, letters.sign, tuple(reversed_ones))


def _no_constraint(
    theirs: Expr, factor: Expr, slacks: Mapping[Expr, Expr], unknowns: Sequence[Expr], write: Callable[[Expr], str]
) -> str:
    if not slacks:
        return (
            f"L has more multipliers than the primal has constraints, or {name_of(theirs)} is not one of its letters."
        )
    candidates = [sign * slack for slack in slacks.values() for sign in (1, -1)]
    nearest = min(candidates, key=lambda slack: len(term_differences(factor, expand(slack), unknowns)))
    return (
        f"In L, {write(theirs)} multiplies {write(factor)}, but the nearest constraint gives {write(expand(nearest))}."
    )
