"""`check_derivation`: finds the first line of a student's derivation that does not follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from optml.core.display import Report, Table
from optml.core.errors import InputError, NotConvexError, SizeLimitError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, expand, holds, name_of
from optml.symbolic.convexity import require_convex
from optml.symbolic.equivalence import term_differences
from optml.symbolic.lagrange import dualise, isolated
from optml.symbolic.notation import Notation
from optml.symbolic.reading import parse_text, read_any, read_formulas
from optml.symbolic.spelling import StatementError
from optml.symbolic.statement import Statement, Target
from optml.symbolic.syntax import parse, spell
from optml.symbolic.values import Values
from optml.textbook.derivations.dual_check import check_dual
from optml.textbook.derivations.instances import KINDS, instances_of
from optml.textbook.derivations.kkt_points import KKTPoints
from optml.textbook.derivations.named import statement_of
from optml.textbook.derivations.optima import minimum_of, same
from optml.textbook.derivations.student_letters import Letters, WrongLine, guesses, read_lagrangian

MAX_STEPS = 100
_EXACT = 1e-7  # relative, for a formula at a point that was computed directly
_AT_OPTIMUM = 1e-3  # a solver's unknowns are only as good as the square root of its gap
_MOSTLY = 0.7  # the share of the optima that have a support vector on the margin, at the least

_ARGUMENTS = r"(?:\((?:[^()]|\([^()]*\))*\))?"
_HEAD = rf"(?:(?:min|inf|max|sup)\s*_\s*(?:\{{[^{{}}]*\}}|\w+)\s*)?([LgWDQqJθ])\u0303?(?:_\{{?[A-Zdp]\}}?)?\s*{_ARGUMENTS}\s*="
_STARTS_STATEMENT = r"(?i)\s*(?:arg\s*)?(?:min|max)(?:imi[sz]e)?(?![a-z])"


@dataclass(frozen=True, repr=False)
class DerivationCheck(Report):
    """The outcome of `check_derivation`. It is true if `ok`.

    Attributes
    ----------
    steps : tuple of str
        The lines as they were given.
    first_wrong : int or None
        The number of the first line that does not follow, counted from 1. Later lines are not marked.
    why : str or None
        What is wrong with it.
    notes : tuple of str
        Remarks on lines that are right, such as an unusual sign convention.
    ok : bool
        Whether every line follows.

    Examples
    --------
    >>> import optml
    >>> optml.check_derivation("minimise x^2 subject to x >= 1", ["L = x^2 + a (1 - x)", "x = a/2"]).ok
    True
    """

    steps: tuple[str, ...]
    first_wrong: int | None = None
    why: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.first_wrong is None

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        """What is printed."""
        last = self.first_wrong or len(self.steps) + 1
        marks = ["right" if k < last else "WRONG" if k == last else "" for k in range(1, len(self.steps) + 1)]
        rows = [
            (k + 1, mark, " ".join(step.split())) for k, (mark, step) in enumerate(zip(marks, self.steps, strict=True))
        ]
        if self.ok:
            return [Table("Every line follows", (), rows, self.notes)]
        return [Table(f"Line {self.first_wrong} is the first that is wrong", (), rows, [str(self.why)])]

    def as_dict(self) -> dict[str, Any]:
        """The attributes, for JSON."""
        return {name: getattr(self, name) for name in ("ok", "first_wrong", "why", "notes", "steps")}


def check_derivation(primal: str, steps: Sequence[str] | str, *, target: Target | None = None) -> DerivationCheck:
    """Mark a derivation of a dual line by line, in the student's own letters and sign convention.

    Parameters
    ----------
    primal : str
        A statement, or a name such as "soft".
    steps : list of str, or one text with a step on each line
        Each is the Lagrangian or a later form of it ("L = ..."), a derivative, a condition, the primal with slack
        variables, or the dual.
    target : {"classes", "values"}, optional
        What the points carry, if that is not what their letter says.

    Returns
    -------
    DerivationCheck

    Examples
    --------
    >>> import optml
    >>> steps = ["L = 1/2 ||w||^2 - sum_i a_i (y_i (w.x_i + b) - 1)", "w = sum_i a_i x_i"]
    >>> result = optml.check_derivation("hard", steps)
    >>> result.first_wrong, result.why
    (2, 'This does not follow. Stationarity in w gives w = Σᵢ aᵢyᵢxᵢ.')
    """
    lines = _lines(steps)
    marker = _Marker(statement_of(primal, target))
    for number, line in enumerate(lines, 1):
        try:
            marker.mark(line, number)
        except WrongLine as wrong:
            return DerivationCheck(lines, *marker.blame(line, number, str(wrong)))
        except StatementError as error:
            raise StatementError(f"Line {number} cannot be read. {error}", error.position) from None
    return DerivationCheck(lines, notes=tuple(marker.notes))


def _lines(steps: Sequence[str] | str) -> tuple[str, ...]:
    """In one text, a statement's "over" and "subject to" and the constraints after them belong to its first line."""
    if isinstance(steps, str):
        lines: list[str] = []
        for line in filter(str.strip, steps.splitlines()):
            starts, is_in_statement = (
                re.match(_STARTS_STATEMENT, spell(text).text) for text in (line, "".join(lines[-1:]))
            )
            if lines and is_in_statement and not starts and not re.match(rf"\s*{_HEAD}", spell(line).text):
                lines[-1] += "\n" + line
            else:
                lines.append(line)
        steps = lines
    if not isinstance(steps, Sequence) or not steps or not all(isinstance(step, str) for step in steps):
        raise InputError('Give the steps as a list of texts, such as ["L = ...", "w = ..."].')
    if len(steps) > MAX_STEPS:
        raise SizeLimitError(f"A derivation has at most {MAX_STEPS} lines.")
    return tuple(steps)


class _Marker:
    def __init__(self, primal: Statement) -> None:
        self.notes, self.lagrangian_line = list[str](), 0
        self._start(primal)

    def _start(self, primal: Statement) -> None:
        self.dual = dualise(primal)
        self.points, self.letters = KKTPoints(self.dual), Letters({})

    @property
    def unknowns(self) -> list[Expr]:
        """The primal's unknowns, in the student's letters."""
        stand_ins = [theirs for theirs, (ours, _) in self.letters.meanings.items() if ours not in self.dual.surpluses]
        return [*self.dual.primal.unknowns, *stand_ins]

    @property
    def multipliers(self) -> list[Expr]:
        return [theirs for theirs, (ours, _) in self.letters.meanings.items() if ours in self.dual.surpluses]

    @property
    def notation(self) -> Notation:
        return self.dual.notation().ordering(self.unknowns, [*self.multipliers, *self.dual.surpluses])

    def blame(self, line: str, number: int, why: str) -> tuple[int, str]:
        """A line that would be right but for the sign of a multiplier shows that the slip is in the Lagrangian."""
        if turned := self.letters.reversed:
            self.letters = self.letters.with_usual_signs()
            try:
                self.mark(line, number)
            except WrongLine:
                return number, why
            name = self.notation.write(turned[0])
            return self.lagrangian_line, (
                f"The term with {name} has the wrong sign in L. As written it needs {name} ≤ 0, but line {number} takes {name} ≥ 0."
            )
        return number, why

    def mark(self, line: str, number: int) -> None:
        spelled = spell(line)
        head = re.match(rf"\s*(?:(?:{_HEAD}\s*)+|=)", spelled.text)
        known = {*self.dual.primal.vocabulary(self.unknowns + self.multipliers).letters}
        is_head = head is not None and (head[1] in (None, "L") or {"θ": "theta"}.get(head[1], head[1]) not in known)
        if not is_head and re.match(_STARTS_STATEMENT, spelled.text):
            return self._statement(line)
        if is_head:
            spelled = spelled.rewritten(rf"^\s*(?:(?:{_HEAD}\s*)+|=)", " ")
        vocabulary = self.dual.primal.vocabulary(self.unknowns + self.multipliers)
        chains, new = read_formulas(parse(line, spelled=spelled), vocabulary, bare=is_head)
        if is_head and self.letters.lagrangian is None and holds(chains[0][0][0], self.unknowns):
            self.letters, self.lagrangian_line = read_lagrangian(self.dual, chains[0][0][0], new), number
            self.notes += [f"With the signs in this L, {self.notation.write(m)} ≤ 0." for m in self.letters.reversed]
            new = []
        check = (
            self._values_of_l
            if is_head
            else partial(self._relations, is_rule=bool(re.search("[⇒⟹→]|=>|->", spelled.text)))
        )
        self._under_some_guess(new, partial(check, chains))

    def _under_some_guess(self, new: Sequence[Expr], check: Any) -> None:
        """Without a Lagrangian to say so, new letters are whichever multipliers make the line right."""
        if new and self.letters.lagrangian is not None:
            raise WrongLine(f"The letter {self.notation.write(new[0])} is in neither the primal nor L.")
        before, taken = self.letters, [ours for ours, _ in self.letters.meanings.values()]
        ours = [m for m in (*self.dual.surpluses, *(s.unknown for s in self.dual.stand_ins)) if m not in taken]
        failures = []
        for guess in guesses(new, ours, [letter for letter in ours if letter not in self.dual.signed_multipliers]):
            self.letters = replace(before, meanings={**before.meanings, **guess})
            try:
                return check()
            except WrongLine as failure:
                failures.append(failure)
        self.letters = before
        raise failures[0] if failures else WrongLine(f"No constraint is left for {self.notation.write(new[0])}.")

    def _statement(self, line: str) -> None:
        """The primal in other words, or the dual."""
        primal = self.dual.primal
        stated = read_any(parse_text(line, "statement"), primal.vocabulary())
        is_primal = stated.sense == primal.sense and stated.unknown_names[:1] == primal.unknown_names[:1]
        if not is_primal or self.letters.lagrangian is not None:
            result = check_dual(primal, line)
            if not result.ok:
                raise WrongLine(result.hint or str(result))
            if self.letters.reversed and set(map(name_of, stated.nonnegative)) & set(
                map(name_of, self.letters.reversed)
            ):
                raise WrongLine("Its multipliers have the wrong sign.")
            return
        try:
            stated = require_convex(stated)
        except NotConvexError as error:
            raise WrongLine(str(error)) from None
        for instance in islice(instances_of(primal, 0), len(KINDS)):
            values = instance.values_for(primal)
            if same(minimum_of(primal, values), minimum_of(stated, values)) is False:
                raise WrongLine("This is not the same problem as the primal: its optimal value differs.")
        self._start(stated)

    def _lagrangian(self) -> Expr:
        """In the student's letters."""
        return (
            self.letters.to_theirs(self.dual.lagrangian) if self.letters.lagrangian is None else self.letters.lagrangian
        )

    def _truth(self, formula: Expr, point: Values, tolerance: float) -> Any:
        """Where a relation holds, over its free indices."""
        axes = algebra.free_indices(formula)
        left, right = (point(self.letters.to_derived(side), axes) for side in (formula.lhs, formula.rhs))
        slack = (right - left) if "<" in formula.rel_op else (left - right)
        room = tolerance * (1 + abs(left) + abs(right))
        return {"==": abs(slack) <= room, "<": slack > room, ">": slack > room}.get(
            formula.rel_op, slack >= -room
        ) | np.isnan(slack)

    def _always(self, formula: Expr, points: Sequence[Values]) -> bool:
        tolerance = _AT_OPTIMUM if points is self.points.optimal else _EXACT
        return bool(points) and all(self._truth(formula, point, tolerance).all() for point in points)

    def _values_of_l(self, chains: Sequence[tuple[list[Expr], list[str]]]) -> None:
        """Every form of L must equal the first, wherever stationarity holds."""
        for side in chains[0][0]:
            formula = algebra.relation(side, "==", self._lagrangian())
            if not algebra.is_zero(algebra.surplus(formula)) and not self._always(formula, self.points.stationary):
                raise WrongLine(self._why_not_l(expand(side)))
        self._relations(chains[1:], is_rule=False)

    def _why_not_l(self, found: Expr) -> str:
        letters = [*self.unknowns, *self.multipliers]
        stages = [self.dual.lagrangian, *(step.remainder for step in self.dual.eliminations), self.dual.objective]
        expected = [expand(self.letters.sign * self.letters.to_theirs(stage)) for stage in stages]
        nearest = min((term_differences(found, stage, letters) for stage in expected), key=len)
        return " ".join(["This is not L, even where stationarity holds.", *nearest.sentences(self.notation, "It")[:3]])

    def _relations(self, chains: Sequence[tuple[list[Expr], list[str]]], is_rule: bool) -> None:
        """In "αᵢ > 0 ⇒ …", what follows need hold only where the first part does."""
        premise: list[Expr] = []
        for place, (sides, signs) in enumerate(chains):
            is_definition = sides[0].func == algebra.Slope and 0 not in sides
            slopes = [
                side.replace(algebra.Slope, lambda unknown: algebra.gradient(self._lagrangian(), unknown))
                for side in sides
            ]
            formulas = [
                algebra.relation(left, sign, right) for (left, right), sign in zip(pairwise(slopes), signs, strict=True)
            ]
            failed = [formula for formula in formulas if not self._follows(formula, premise, is_definition)]
            is_case = any(side in (*self.multipliers, *self.unknowns) for side in sides) and is_rule
            if (
                failed
                and is_case
                and place < len(chains) - 1
                and sum(holds(side, self.multipliers + self.unknowns) for side in sides) == 1
            ):
                premise += formulas
            elif failed:
                raise WrongLine(self._why_not(failed[0], sides[0]))

    def _follows(self, formula: Expr, premise: Sequence[Expr], is_definition: bool) -> bool:
        points, is_equation = self.points, formula.rel_op == "=="
        if is_definition:
            return self._always(formula, points.arbitrary)
        if premise:
            return all(self._holds_given(formula, premise, point) for point in points.optimal)
        if is_equation and self._always(formula, points.stationary):
            return True
        if not points.optimal:
            raise InputError(
                "The primal has no optimum on any data that was tried, so its conditions cannot be marked."
            )
        letters = [letter for letter in (*self.unknowns, *self.multipliers) if holds(formula, [letter])]
        mixes = holds(formula, self.unknowns) and holds(formula, self.multipliers)
        is_slackness = 0 in (formula.lhs, formula.rhs) and algebra.surplus(formula).is_Mul
        if is_equation and self.dual.primal.is_concrete and mixes and not is_slackness:
            return False  # with one optimum, a wrong formula may fit it by luck
        if self._always(formula, points.optimal):
            return True
        is_from_one_point = (
            is_equation and formula.lhs in letters and formula.lhs.is_Symbol and algebra.free_indices(formula)
        )
        return (
            bool(is_from_one_point)
            and np.mean([self._truth(formula, p, _AT_OPTIMUM).any() for p in points.optimal]) >= _MOSTLY
        )

    def _holds_given(self, formula: Expr, premise: Sequence[Expr], point: Values) -> bool:
        """An equation in the premise is read strictly, so that a point near its edge is not counted."""
        met = [self._truth(part, point, _AT_OPTIMUM / 1000 if part.rel_op == "==" else _AT_OPTIMUM) for part in premise]
        return bool(np.all(self._truth(formula, point, 10 * _AT_OPTIMUM) | ~np.all(np.broadcast_arrays(*met), axis=0)))

    def _why_not(self, formula: Expr, first: Expr) -> str:
        notation, to_theirs = self.notation, partial(algebra.on_both_sides, self.letters.to_theirs)
        if first.func == algebra.Slope:
            slope = algebra.gather(algebra.gradient(self._lagrangian(), first.args[0]), self.multipliers)
            return f"This does not follow. The derivative of L by {notation.write(first.args[0])} is {notation.write(slope)}."
        ours = self.letters.to_derived(algebra.surplus(formula))
        held = [step for step in self.dual.eliminations if holds(ours, [step.variable])]
        if len(held) == 1 and held[0].value is not None and formula.rel_op == "==":
            name = notation.write(next(u for u in self.unknowns if holds(formula, [u])))
            value = algebra.gather(expand(self.letters.to_theirs(held[0].value)), self.multipliers)
            theirs = expand(self.letters.to_theirs(held[0].variable))
            return f"This does not follow. Stationarity in {name} gives {notation.write(algebra.relation(theirs, '==', value))}."
        if held:
            known = [to_theirs(c) for c in (*self.dual.rewritten.constraints, *self.dual.complementary_slackness)]
        else:
            known = [
                isolated(to_theirs(c), self.multipliers)
                for c in (*self.dual.constraints, *self.dual.unreduced.constraints)
            ]
        alike = [
            c
            for c in known
            if (c.rel_op == "==") == (formula.rel_op == "==")
            and algebra.free_indices(c) == algebra.free_indices(formula)
        ]
        nearest = sorted(alike or known, key=lambda c: len(algebra.letters_in(c) ^ algebra.letters_in(formula)))
        return "This does not follow from the KKT conditions." + "".join(
            f" The nearest that does is {notation.write(c)}." for c in nearest[:1]
        )
