"""Compares a dual with the derived one by normal form: up to renaming, sign, scale and eliminated multipliers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, dimensions_of, expand, holds, is_zero, sign_of, substitute
from optml.symbolic.epigraphs import with_standard_indices
from optml.symbolic.lagrange import Dual, isolated, solutions, with_value, without_slack_multipliers
from optml.symbolic.notation import Notation
from optml.symbolic.statement import Statement

# The search stops at these. A dual that it misses is still tested on data.
_MOST_FORMS, _MOST_SCALES, _MOST_ATTEMPTS = 8, 8, 150


class Slack(NamedTuple):
    """What a constraint keeps ≥ 0, or at 0."""

    value: Expr
    is_equation: bool
    constraint: Expr


@dataclass(frozen=True)
class Differences:
    """Where one formula or program departs from another. Each pair is (found, expected), and either may be None."""

    terms: tuple[tuple[Expr | None, Expr | None], ...] = ()
    constraints: tuple[tuple[Expr | None, Expr | None], ...] = ()

    def __len__(self) -> int:
        return len(self.terms) + len(self.constraints)

    def sentences(self, notation: Notation, subject: str) -> list[str]:
        def sentence(kind: str, found: Expr | None, expected: Expr | None) -> str:
            if found is None:
                return f"{subject} lacks the {kind} {notation.write(expected)}."
            if expected is None:
                return f"{subject} has a {kind} too many: {notation.write(found)}."
            return f"{subject} has {notation.write(found)} in place of {notation.write(expected)}."

        return [sentence("term", *pair) for pair in self.terms] + [sentence("constraint", *p) for p in self.constraints]


def compare_with_dual(dual: Dual, claimed: Statement) -> Differences | None:
    """The fewest differences, in the claimed dual's letters; none proves it. None if the unknowns do not correspond."""
    derived = _forms([dual.statement, without_slack_multipliers(dual.unreduced)[0], dual.unreduced])
    attempts = (
        _differences(mine, theirs, change)
        for theirs, mine in product(_forms([claimed]), derived)
        if sorted(map(dimensions_of, mine.unknowns)) == sorted(map(dimensions_of, theirs.unknowns))
        for change in islice(_changes(mine, theirs), _MOST_ATTEMPTS // 3)
    )
    best = None
    for found in islice(attempts, _MOST_ATTEMPTS):
        if best is None or len(found) < len(best):
            best = found
        if not found:
            break
    return best


def _forms(statements: Sequence[Statement]) -> list[Statement]:
    """The statements, and what is left of them when equations are used to remove unknowns, depth first."""
    forms = list(dict.fromkeys(statements))
    waiting = forms[:1]
    while waiting and len(forms) < _MOST_FORMS:
        parent = waiting.pop()
        options = sorted(solutions(parent), key=lambda option: holds(parent.objective, option[:1]))
        children = [child for option in options[:2] if (child := with_value(parent, *option)) not in forms]
        forms += children
        waiting += reversed(children)
    slim = without_slack_multipliers(forms[0])[0]
    return list(dict.fromkeys([slim, *forms]))


def _changes(mine: Statement, theirs: Statement) -> Iterator[dict[Expr, Expr]]:
    """Ways to write each derived multiplier as a multiple of one of theirs, likeliest first."""
    options = [_options(mine, unknown, theirs) for unknown in mine.unknowns]

    def extended(place: int, taken: frozenset[Expr]) -> Iterator[dict[Expr, Expr]]:
        if place == len(options):
            yield {}
            return
        for other, scale in options[place]:
            if other not in taken:
                for rest in extended(place + 1, taken | {other}):
                    yield {mine.unknowns[place]: scale * other, **rest}

    return extended(0, frozenset())


def _options(mine: Statement, unknown: Expr, theirs: Statement) -> list[tuple[Expr, Expr]]:
    """Their unknowns of the same shape, with a scale. Where some make the objectives agree along it, only those."""
    labels = [
        label
        for label in mine.data[1:]
        if mine.target == "classes" and algebra.indices_of(label) == algebra.indices_of(unknown)
    ]
    signs = [sp.S.One, sp.S.NegativeOne, *labels, *(-label for label in labels)]
    candidates, fitting = [], []
    for other in [other for other in theirs.unknowns if dimensions_of(other) == dimensions_of(unknown)]:
        ratios = [own / their for own, their in product(_units(mine, unknown), _units(theirs, other))]
        candidates += [(other, sign) for sign in signs[: 1 if unknown in mine.nonnegative else 2]]
        for scale in [
            size * sign for size in list(dict.fromkeys([sp.S.One, *ratios]))[:_MOST_SCALES] for sign in signs
        ]:
            along_mine = substitute(_along(mine, unknown), {unknown: scale * other})
            keeps_sign = (unknown in mine.nonnegative and other in theirs.nonnegative) <= (sign_of(scale) == 1)
            if keeps_sign and is_zero(along_mine - _along(theirs, other)):
                fitting.append((other, scale))
    fitting.sort(key=lambda option: option[1] not in signs)
    return fitting + [candidate for candidate in candidates if candidate not in fitting] * (len(fitting) < 2)


def _gain(statement: Statement) -> Expr:
    """The objective as one to maximise, so that a dual may minimise the negative."""
    return _with_plain_logarithms(-statement.sign * statement.objective)


def _along(statement: Statement, unknown: Expr) -> Expr:
    """The objective's terms that hold this unknown and no other."""
    others = [other for other in statement.unknowns if other != unknown]
    terms = sp.Add.make_args(_gain(statement))
    return sp.Add(*(term for term in terms if holds(term, [unknown]) and not holds(term, others)))


def _units(statement: Statement, unknown: Expr) -> list[Expr]:
    """Sizes that scale with the unknown: its bounds, and what the objective's coefficients make of it."""
    units = []
    for slack, *_ in _slacks(statement):
        parts = _by_monomial(slack, statement.unknowns)
        units += [parts[1] / size for key, size in parts.items() if 1 in parts and holds(key, [unknown])]
    for key, size in _by_monomial(_along(statement, unknown), statement.unknowns).items():
        if (order := algebra.degree(key, [unknown])) in (1, 2):
            units.append((size * (sign_of(size) or 1)) ** sp.Rational(-1, int(order)))
    return [unit * sign for unit in units if not unit.atoms(algebra.Index) and (sign := sign_of(unit))]


def _by_monomial(normal: Expr, unknowns: Sequence[Expr]) -> dict[Expr, Expr]:
    """The coefficient of each part that holds unknowns."""
    parts: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(normal) if normal != 0 else ():
        key = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if holds(factor, unknowns)))
        parts[key] += term / key
    return dict(parts)


def _with_plain_logarithms(expression: Expr) -> Expr:
    """log(1 − α/C) as log(C − α) − log C."""

    def plain(argument: Expr) -> Expr:
        factors = sp.Mul.make_args(algebra.as_fraction(sp.factor, argument))
        positive = sp.Mul(*(abs(f) if f.is_number else f for f in factors if f.is_positive or f.is_number))
        return sp.log(expand(argument / positive)) + sp.expand_log(sp.log(positive))

    return expand(expression.replace(sp.log, plain) if expression.has(sp.log) else expression)


def _slacks(statement: Statement) -> list[Slack]:
    """Each constraint in normal form. |u| ≤ c and ‖u‖∞ ≤ c are two bounds, and ‖u‖ ≤ c is ‖u‖² ≤ c²."""
    slacks = []
    for constraint in statement.constraints:
        slack = expand(algebra.surplus(constraint))
        cases = [slack] if constraint.rel_op == "==" else _cases(slack, statement)
        slacks += [Slack(expand(with_standard_indices(case)), constraint.rel_op == "==", constraint) for case in cases]
    return slacks


def _cases(slack: Expr, statement: Statement) -> list[Expr]:
    for part, weight in _by_monomial(slack, statement.unknowns).items():
        rest = expand(slack - weight * part)
        if sign_of(weight) != -1:
            continue
        if isinstance(part, algebra.Maximum):
            return [rest + weight * case for case in part.args]
        if isinstance(part, algebra.Norm) and part.order.is_infinite:
            entry = part.body.xreplace({part.bound[0]: algebra.free_index(part.bound[0].dimension, 9)})
            return [rest + weight * entry, rest - weight * entry]
        if isinstance(part, algebra.Norm) and part.order == 2 and rest.is_nonnegative:
            return [rest**2 - weight**2 * part**2]
    return [slack]


def _rules(slacks: Sequence[Slack], unknowns: Sequence[Expr]) -> list[tuple[Expr, Expr]]:
    """For each single equation, a monomial that it removes, and the equation scaled to do so."""
    rules: list[tuple[Expr, Expr]] = []
    for slack in [slack for slack, is_equation, _ in slacks if is_equation and not algebra.free_indices(slack)]:
        parts = _by_monomial(slack := _reduced(slack, rules, unknowns), unknowns)
        for key in [key for key in parts if key != 1][:1]:
            rules.append((key, slack / parts[key]))
    return rules


def _reduced(normal: Expr, rules: Sequence[tuple[Expr, Expr]], unknowns: Sequence[Expr]) -> Expr:
    for key, equation in rules:
        normal = expand(normal - _by_monomial(normal, unknowns).get(key, 0) * equation)
    return normal


def multiple_of(one: Expr, other: Expr, unknowns: Sequence[Expr]) -> Expr | None:
    """The constant r with one = r·other, for two normal forms."""
    first, second = _by_monomial(one, unknowns), _by_monomial(other, unknowns)
    if set(first) != set(second) or not first:
        return sp.S.One if one == other else None
    key = min(first, key=lambda key: (key == 1, len(sp.Add.make_args(first[key]))))
    ratio = first[key] / second[key]
    ratio = algebra.as_fraction(sp.cancel, ratio) if first[key].is_Add or second[key].is_Add else ratio
    return ratio if is_zero(one - ratio * other) else None


def _unmatched(slacks: Sequence[Slack], others: Sequence[Slack], unknowns: Sequence[Expr]) -> list[Expr]:
    """The constraints that are not among the others, given the others' equations."""
    rules = _rules(others, unknowns)
    known = [(_reduced(slack, rules, unknowns), is_equation) for slack, is_equation, _ in others]

    signed = [
        u
        for u in unknowns
        if any((u - slack).is_nonnegative and not holds(u - slack, unknowns) for slack, *_ in others)
    ]

    def is_known(slack: Expr, is_equation: bool) -> bool:
        if is_zero(slack) or (not is_equation and sign_of(slack, signed) == 1):
            return True
        ratios = [(multiple_of(slack, other, unknowns), kind) for other, kind in known if kind >= is_equation]
        return any(r is not None and (r.is_nonzero if kind else sign_of(r) == 1 and r.is_nonzero) for r, kind in ratios)

    return list(dict.fromkeys(c for slack, kind, c in slacks if not is_known(_reduced(slack, rules, unknowns), kind)))


def term_differences(found: Expr, expected: Expr, unknowns: Sequence[Expr]) -> Differences:
    """The terms of two normal forms whose coefficients differ."""
    if is_zero(found - expected):
        return Differences()
    first, second = _by_monomial(found, unknowns), _by_monomial(expected, unknowns)
    keys = [key for key in first | second if not is_zero(first.get(key, 0) - second.get(key, 0))]
    both = [(first[key] * key, second[key] * key) for key in keys if key in first and key in second]
    extra, missing = (
        [parts[key] * key for key in keys if key not in other] for parts, other in ((first, second), (second, first))
    )
    return Differences((*both, *_paired(extra, missing, unknowns)))


def _paired(extra: list[Expr], missing: list[Expr], unknowns: Sequence[Expr]) -> list[tuple[Expr | None, Expr | None]]:
    """Something too many and something missing are one slip if they are of the same kind."""

    def kind(formula: Expr) -> tuple[float, tuple[Expr, ...], frozenset[Expr]]:
        body = algebra.surplus(formula) if formula.is_Relational else formula
        return (
            algebra.degree(body, unknowns),
            algebra.free_indices(body),
            algebra.letters_in(body) & set(map(algebra.letter_of, unknowns)),
        )

    pairs: list[tuple[Expr | None, Expr | None]] = []
    for found in extra:
        twin = next((expected for expected in missing if kind(expected) == kind(found)), None)
        missing = [expected for expected in missing if expected is not twin]
        pairs.append((found, twin))
    return pairs + [(None, expected) for expected in missing]


def _differences(mine: Statement, theirs: Statement, change: Mapping[Expr, Expr]) -> Differences:
    unknowns, claimed = theirs.unknowns, _slacks(theirs)
    derived = [slack._replace(value=expand(substitute(slack.value, change))) for slack in _slacks(mine)]
    extra, missing = _unmatched(claimed, derived, unknowns), _unmatched(derived, claimed, unknowns)
    missing = [isolated(algebra.on_both_sides(lambda side: substitute(side, change), c), unknowns) for c in missing]
    found, expected = _gain(theirs), _with_plain_logarithms(substitute(_gain(mine), change))
    terms = Differences()
    if not is_zero(_reduced(expand(found - expected), _rules(derived, unknowns), unknowns)):
        terms = term_differences(expand(-theirs.sign * found), expand(-theirs.sign * expected), unknowns)
        if algebra.degree(theirs.objective, unknowns) > 2:
            terms = _whole_terms(
                theirs.objective, mine.sign * theirs.sign * substitute(mine.objective, change), unknowns
            )
    return Differences(terms.terms, tuple(_paired(extra, missing, unknowns)))


def _whole_terms(found: Expr, expected: Expr, unknowns: Sequence[Expr]) -> Differences:
    """Logarithms and ratios are unreadable when multiplied out, so their terms are compared as they are written."""
    sides = [{expand(term): term for term in sp.Add.make_args(side)} for side in (found, expected)]
    extra, missing = ([term for key, term in one.items() if key not in other] for one, other in (sides, sides[::-1]))
    return Differences(tuple(_paired(extra, missing, unknowns)) or ((found, expected),))
