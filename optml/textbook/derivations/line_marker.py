"""Marks the lines of a derivation one after another, and says why one does not follow."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, takewhile

from optml.core.errors import NotConvexError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, Slope, expand, free_indices, holds, name_of, relation
from optml.symbolic.convexity import require_convex
from optml.symbolic.equivalence import term_differences
from optml.symbolic.lagrange import dualise, isolated
from optml.symbolic.notation import Notation
from optml.symbolic.reading import ChainedRelation, parse_text, read_any, read_formulas
from optml.symbolic.statement import Statement
from optml.symbolic.syntax import parse, spell
from optml.textbook.derivations.dual_check import check_dual
from optml.textbook.derivations.instances import KINDS, instances_of
from optml.textbook.derivations.kkt_points import KKTPoints
from optml.textbook.derivations.optima import minimum_of, same
from optml.textbook.derivations.student_letters import Letters, WrongLine, guesses, read_lagrangian

_EXTREME = r"(?:min|inf|max|sup)\s*_\s*(?:\{[^{}]*\}|\w+)\s*"
_NAME = r"([LgWDQqJθ])\u0303?(?:_\{?[A-Zdp]\}?)?\s*(?:\((?:[^()]|\([^()]*\))*\))?"  # such as L_D or W(α)
NAMES_L = rf"^\s*(?:(?:(?:{_EXTREME})?{_NAME}\s*=\s*)+|=)"  # a line that starts with "=" goes on from the last
STARTS_STATEMENT = r"(?i)\s*(?:arg\s*)?(?:min|max)(?:imi[sz]e)?(?![a-z])"
_LETTER = r"([^\W\d_]+\d*(?:_\{?\w\}?)?)"
_SLOPE_OF_L = rf"^\s*L_(?!\{{?[A-Zdp]\b)\{{?{_LETTER}\}}?(?=\s*=)"  # L_w, but L_D is a name of L
_SLOPE_OF_DUAL = (
    rf"^\s*(?:[gWDq]'\s*\(\s*{_LETTER}\s*\)|[∂d]\s*[gWDq]\s*/\s*[∂d]\s*{_LETTER}"
    rf"|frac\{{\s*[∂d]\s*[gWDq]\s*\}}\{{\s*[∂d]\s*{_LETTER}\s*\}})"
)
_ARROW = "[⇒⟹→]|=>|->"
_MOST_NAMED = 3  # terms in a reason


class LineMarker:
    """`mark` raises WrongLine for a line that does not follow from the primal and the lines before it."""

    def __init__(self, primal: Statement) -> None:
        self.notes: list[str] = []
        self.lagrangian_line = 0
        self._start(primal)

    def _start(self, primal: Statement) -> None:
        self.dual = dualise(primal)
        self.points, self.letters = KKTPoints(self.dual), Letters({})
        self.last_form: Expr | None = None  # of L, as the student wrote it

    @property
    def unknowns(self) -> list[Expr]:
        """The primal's unknowns, in the student's letters."""
        stand_ins = [theirs for theirs, (ours, _) in self.letters.meanings.items() if ours not in self.dual.surpluses]
        return [*self.dual.primal.unknowns, *stand_ins]

    @property
    def multipliers(self) -> list[Expr]:
        return [theirs for theirs, (ours, _) in self.letters.meanings.items() if ours in self.dual.surpluses]

    @property
    def lagrangian(self) -> Expr:
        """The student's, or the derived one in their letters."""
        if self.letters.lagrangian is None:
            return self.letters.to_theirs(self.dual.lagrangian)
        return self.letters.lagrangian

    @property
    def dual_function(self) -> Expr:
        """The student's last form of L if no unknown is left in it, or else the derived one in their letters."""
        if self.last_form is not None and not holds(self.last_form, self.unknowns):
            return self.last_form
        return self.letters.sign * self.letters.to_theirs(self.dual.objective)

    @property
    def notation(self) -> Notation:
        return self.dual.notation().ordering(self.unknowns, [*self.multipliers, *self.dual.surpluses])

    def mark(self, line: str, number: int) -> None:
        spelled, vocabulary = spell(line), self.dual.primal.vocabulary(self.unknowns + self.multipliers)
        is_of_dual = bool(re.match(_SLOPE_OF_DUAL, spelled.text))
        spelled = spelled.rewritten(_SLOPE_OF_L, r" ∇{\1}").rewritten(_SLOPE_OF_DUAL, r" ∇{\1\2\3}")
        head = re.match(NAMES_L, spelled.text)
        is_l = head is not None and (head[1] in (None, "L") or head[1].replace("θ", "theta") not in vocabulary.letters)
        if not is_l and re.match(STARTS_STATEMENT, spelled.text):
            self._statement(line)
            return
        body = spelled.rewritten(NAMES_L, " ") if is_l else spelled
        chains, new = read_formulas(parse(line, spelled=body), vocabulary, bare=is_l)
        first = chains[0].sides[0]
        if is_l and self.letters.lagrangian is None and holds(first, self.unknowns):
            self.letters, self.lagrangian_line, new = read_lagrangian(self.dual, first, new), number, []
            self.notes += [f"With the signs in this L, {self.notation.write(m)} ≤ 0." for m in self.letters.reversed]
        if is_l:
            self._under_some_guess(new, partial(self._forms_of_l, chains))
        else:
            has_arrow = bool(re.search(_ARROW, spelled.text))
            self._under_some_guess(new, partial(self._relations, chains, has_arrow, is_of_dual))

    def blame(self, line: str, number: int, why: str) -> tuple[int, str]:
        """A line that would be right but for the sign of a multiplier shows that the slip is in the Lagrangian."""
        if not self.letters.reversed:
            return number, why
        name = self.notation.write(self.letters.reversed[0])
        self.letters = self.letters.with_usual_signs()
        try:
            self.mark(line, number)
        except WrongLine:
            return number, why
        conflict = f"As written it needs {name} ≤ 0, but line {number} takes {name} ≥ 0."
        return self.lagrangian_line, f"The term with {name} has the wrong sign in L. {conflict}"

    def _under_some_guess(self, new: Sequence[Expr], check: Callable[[], None]) -> None:
        """Without a Lagrangian to say so, new letters are whichever multipliers make the line right."""
        if new and self.letters.lagrangian is not None:
            raise WrongLine(f"The letter {self.notation.write(new[0])} is in neither the primal nor L.")
        before, taken = self.letters, [ours for ours, _ in self.letters.meanings.values()]
        letters = (*self.dual.surpluses, *(stand_in.unknown for stand_in in self.dual.stand_ins))
        ours = [letter for letter in letters if letter not in taken]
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
        primal = self.dual.primal
        stated = read_any(parse_text(line, "statement"), primal.vocabulary())
        looks_primal = stated.sense == primal.sense and stated.unknown_names[:1] == primal.unknown_names[:1]
        if looks_primal and self.letters.lagrangian is None:
            self._restated_primal(stated)
            return
        result = check_dual(primal, line)
        if not result.ok:
            verdict = "This is not the dual." if result.counterexample else "This cannot be confirmed as the dual."
            raise WrongLine(f"{verdict} {result.hint or ''}".strip())
        if set(map(name_of, stated.nonnegative)) & set(map(name_of, self.letters.reversed)):
            raise WrongLine("Its multipliers have the other sign than in L.")

    def _restated_primal(self, stated: Statement) -> None:
        primal = self.dual.primal
        try:
            stated = require_convex(stated)
        except NotConvexError as error:
            raise WrongLine(str(error)) from None
        for instance in islice(instances_of(primal, 0), len(KINDS)):
            values = instance.values_for(primal)
            if same(minimum_of(primal, values), minimum_of(stated, values)) is False:
                raise WrongLine("This is not the same problem as the primal: its optimal value differs.")
        self._start(stated)

    def _ours(self, formula: Expr) -> Expr:
        return algebra.on_both_sides(self.letters.to_derived, formula)

    def _forms_of_l(self, chains: Sequence[ChainedRelation]) -> None:
        """Every form of L must equal the first, wherever stationarity holds."""
        for side in chains[0].sides:
            is_same = algebra.is_zero(side - self.lagrangian)
            if not is_same and not self.points.holds_when_stationary(self._ours(relation(side, "==", self.lagrangian))):
                raise WrongLine(self._why_not_l(expand(side)))
        self.last_form = chains[0].sides[-1]
        self._relations(chains[1:], has_arrow=False)

    def _relations(self, chains: Sequence[ChainedRelation], has_arrow: bool, is_of_dual: bool = False) -> None:
        """In "αᵢ > 0 ⇒ …", what follows need hold only where the first part does."""
        premise: list[Expr] = []
        letters = self.multipliers + self.unknowns
        name, function = ("the dual function", self.dual_function) if is_of_dual else ("L", self.lagrangian)
        for place, (sides, signs) in enumerate(chains):
            values = [side.replace(Slope, partial(algebra.gradient, function)) for side in sides]
            formulas = [relation(a, sign, b) for (a, b), sign in zip(pairwise(values), signs, strict=True)]
            if isinstance(sides[0], Slope) and 0 not in sides:
                failed = [formula for formula in formulas if not self.points.holds_everywhere(self._ours(formula))]
            else:
                failed = [formula for formula in formulas if not self._follows(formula, premise)]
            if isinstance(sides[0], Slope) and (failed or not self._are_the_slope(values)):
                raise WrongLine(self._why_not_slope(name, function, *sides[0].args))
            varying = [side for side in sides if holds(side, letters)]
            is_case = has_arrow and place < len(chains) - 1 and len(varying) == 1 and varying[0] in letters
            if failed and not is_case:
                raise WrongLine(self._why_not(failed[0]))
            premise += formulas if failed else []

    def _are_the_slope(self, values: Sequence[Expr]) -> bool:
        """What stands between a derivative and "= 0" must be that derivative. Books often drop its sign there."""
        if self.letters.lagrangian is None:  # its scale is then not known
            return True
        slope, *others = values
        return all(
            any(self.points.holds_everywhere(self._ours(relation(slope, "==", sign * other))) for sign in (1, -1))
            for other in takewhile(lambda value: value != 0, others)
        )

    def _follows(self, formula: Expr, premise: Sequence[Expr]) -> bool:
        points, ours = self.points, self._ours(formula)
        if premise or formula.rel_op != "==":
            return points.holds_at_optima(ours, list(map(self._ours, premise)))
        if points.holds_when_stationary(ours):
            return True
        mixes = holds(formula, self.unknowns) and holds(formula, self.multipliers)
        is_slackness = 0 in (formula.lhs, formula.rhs) and algebra.surplus(formula).is_Mul
        if self.dual.primal.is_concrete and mixes and not is_slackness:
            return False  # with one optimum, a wrong formula may fit it by luck
        if formula.lhs in self.unknowns and formula.lhs.is_Symbol and free_indices(formula):
            return points.holds_for_some_point(ours)  # as b = yⱼ − w·xⱼ does
        return points.holds_at_optima(ours)

    def _why_not_l(self, found: Expr) -> str:
        stages = [self.dual.lagrangian, *(step.remainder for step in self.dual.eliminations), self.dual.objective]
        expected = [expand(self.letters.sign * self.letters.to_theirs(stage)) for stage in stages]
        nearest = min((term_differences(found, stage, self.unknowns + self.multipliers) for stage in expected), key=len)
        sentences = nearest.sentences(self.notation, "It")[:_MOST_NAMED]
        return " ".join(["This is not L, even where stationarity holds.", *sentences])

    def _why_not_slope(self, name: str, function: Expr, letter: Expr) -> str:
        write, slope = self.notation.write, algebra.gather(algebra.gradient(function, letter), self.multipliers)
        return f"This does not follow. The derivative of {name} by {write(letter)} is {write(slope)}."

    def _why_not(self, formula: Expr) -> str:
        write, to_theirs = self.notation.write, self.letters.to_theirs
        held = [step for step in self.dual.eliminations if holds(self._ours(formula), [step.variable])]
        if len(held) == 1 and held[0].value is not None and formula.rel_op == "==":
            unknown = next(unknown for unknown in self.unknowns if holds(formula, [unknown]))
            value = algebra.gather(expand(to_theirs(held[0].value)), self.multipliers)
            condition = relation(expand(to_theirs(held[0].variable)), "==", value)
            return f"This does not follow. Stationarity in {write(unknown)} gives {write(condition)}."
        nearest = self._nearest_condition(formula, in_multipliers=not held)
        advice = "" if nearest is None else f" The nearest that does is {write(nearest)}."
        return f"This does not follow from the KKT conditions.{advice}"

    def _nearest_condition(self, formula: Expr, in_multipliers: bool) -> Expr | None:
        dual, to_theirs = self.dual, partial(algebra.on_both_sides, self.letters.to_theirs)
        if in_multipliers:
            known = [isolated(to_theirs(c), self.multipliers) for c in dual.constraints + dual.unreduced.constraints]
        else:
            known = list(map(to_theirs, (*dual.rewritten.constraints, *dual.complementary_slackness)))

        def distance(condition: Expr) -> tuple[bool, bool, int]:
            other_kind = (condition.rel_op == "==") != (formula.rel_op == "==")
            other_letters = algebra.letters_in(condition) ^ algebra.letters_in(formula)
            return other_kind, free_indices(condition) != free_indices(formula), len(other_letters)

        return min(known, key=distance, default=None)
