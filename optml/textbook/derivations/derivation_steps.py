"""Lays the computed steps of a dual out as a page. The words here only join formulas; they state none."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import Expr, expand, holds, name_of, relation, substitute
from optml.symbolic.lagrange import Dual, Elimination, isolated
from optml.symbolic.statement import Statement
from optml.textbook.derivations.written_out import GivenPoints

L = sp.Symbol("L")
_CARRIED = {"classes": " with labels {} = ±1", "values": " with real targets {}"}


@dataclass(frozen=True)
class Line:
    """A formula after a short label, or a sentence if there is no formula. With `ranges` it holds for every index."""

    words: str
    formula: Expr | None = None
    ranges: bool = True


@dataclass(frozen=True)
class Step:
    """A heading and its lines."""

    title: str
    lines: tuple[Line, ...]


def general_steps(dual: Dual) -> list[Step]:
    """The derivation for any number of points in any dimension."""
    steps = {
        "The primal": _primal(dual),
        "The Lagrangian": _lagrangian(dual),
        "Stationarity": _stationarity(dual),
        "Elimination": _elimination(dual),
        "The dual": _dual(dual),
        "The KKT conditions": _kkt(dual),
        "From the dual back to the primal": _recovery(dual),
    }
    return [Step(f"{number}. {title}", tuple(lines)) for number, (title, lines) in enumerate(steps.items(), 1)]


def written_out_steps(dual: Dual, points: GivenPoints) -> list[Step]:
    """The same formulas on given values."""

    def lines(label: str, formulas: Iterable[Expr]) -> list[Line]:
        return _labelled(label, [row for formula in formulas for row in points.write_out(formula)])

    primal, place = dual.rewritten, "your points" if dual.primal.has_data else "your values"
    is_polynomial = algebra.degree(dual.objective, dual.variables) <= 2
    objective = expand(dual.objective) if is_polynomial else dual.objective
    steps = {
        "The primal": lines(primal.sense, [primal.objective]) + lines("subject to", primal.constraints),
        "The Lagrangian": lines("", [relation(L, "==", dual.lagrangian)]),
        "Stationarity": lines("", (condition for step in dual.eliminations for condition in step.conditions)),
        "The dual": lines(dual.statement.sense, [objective]) + lines("subject to", dual.constraints),
        "Complementary slackness": lines("", dual.complementary_slackness),
    }
    written_out = [Step(f"{title} on {place}", tuple(lines)) for title, lines in steps.items() if lines]
    return [Step(place.capitalize(), tuple(_data(dual, points))), *written_out]


def step_with_values(dual: Dual, parameters: Mapping[str, Any]) -> Step:
    """The general dual with numbers for its scalar parameters."""
    given = [entry for entry in dual.primal.parameters if entry.is_Symbol and entry.name in parameters]
    numbers = {entry: sp.Rational(parameters[entry.name]) for entry in given}
    objective, *constraints = (
        algebra.on_both_sides(lambda side: side.xreplace(numbers), part) for part in (dual.objective, *dual.constraints)
    )
    title = f"The dual with {_names(dual, (relation(letter, '==', value) for letter, value in numbers.items()))}"
    return Step(title, (Line(dual.statement.sense, objective), *_labelled("subject to", constraints)))


def _labelled(label: str, formulas: Sequence[Expr]) -> list[Line]:
    return [Line("" if place else label, formula) for place, formula in enumerate(formulas)]


def _names(dual: Dual, formulas: Iterable[Expr]) -> str:
    *others, last = map(dual.notation().write, formulas)
    return f"{', '.join(others)} and {last}" if others else last


def _program(statement: Statement) -> list[Line]:
    return [Line(statement.sense, statement.objective), *_labelled("subject to", statement.constraints)]


def _exact(value: Any) -> Expr:
    return sp.Tuple(*map(_exact, value)) if np.ndim(value) else sp.Rational(value)


def _data(dual: Dual, points: GivenPoints) -> Iterator[Line]:
    for row, point in enumerate(() if points.X is None else points.X):
        formula = relation(sp.Symbol(f"x_{row + 1}"), "==", _exact(point))
        carried = sp.Symbol(f"{name_of(dual.primal.data[-1])}_{row + 1}")
        if points.y is None:
            yield Line("", formula)
        elif dual.primal.target == "classes":
            yield Line(f"{dual.notation().write(carried)} = {'+1' if points.y[row] > 0 else '−1'}", formula)
        else:  # a target may be too long for a label
            yield from (Line("", formula), Line("", relation(carried, "==", _exact(points.y[row]))))
    yield from (Line("", relation(sp.Symbol(name), "==", _exact(value))) for name, value in points.parameters.items())


def _primal(dual: Dual) -> Iterator[Line]:
    primal, sentences = dual.primal, []
    if primal.has_data:
        carried = _CARRIED[primal.target].format(_names(dual, primal.data[1:])) if primal.target else ""
        sentences.append(f"The data are n points xᵢ{carried}.")
    sentences.append(f"The unknown{'s are' if primal.unknowns[1:] else ' is'} {_names(dual, primal.unknowns)}.")
    kinds = {
        "Taken as positive": [entry for entry in primal.parameters if entry.is_positive],
        "Taken as symmetric and positive definite": [
            entry for entry in primal.parameters if isinstance(algebra.letter_of(entry), algebra.Definite)
        ],
        "It is assumed that": primal.assumptions,
    }
    sentences += [f"{words}: {_names(dual, letters)}." for words, letters in kinds.items() if letters]
    yield Line(" ".join(sentences))
    yield from _program(primal)
    if dual.stand_ins:
        yield Line("So that each unknown can be eliminated alone, new ones stand for parts of it. At the optimum:")
        yield from (Line("", relation(stand_in.unknown, "==", stand_in.meaning)) for stand_in in dual.stand_ins)
    if dual.rewritten.constraints != primal.constraints or dual.rewritten.objective != primal.objective:
        yield Line("The same problem is:")
        yield from _program(dual.rewritten)


def _lagrangian(dual: Dual) -> Iterator[Line]:
    if not dual.surpluses:
        yield Line("There is no constraint, so L is the objective.")
    else:
        free = [multiplier for multiplier in dual.surpluses if multiplier not in dual.signed_multipliers]
        quantity = "≥ 0" if not free else "= 0" if not dual.signed_multipliers else "≥ 0 or = 0"
        verb = "subtract" if dual.primal.sign > 0 else "add"
        words = f"Write each constraint as a quantity {quantity}, and {verb} it times its multiplier: "
        signs = f" The multiplier of an equation may have either sign: {_names(dual, free)}." if free else ""
        yield Line(f"{words}{_names(dual, dual.surpluses)}.{signs}")
    yield Line("", relation(L, "==", dual.lagrangian))
    if (multiplied_out := expand(dual.lagrangian)) != dual.lagrangian:
        yield Line("Multiplied out:")
        yield Line("", relation(L, "==", multiplied_out))


def _extreme(dual: Dual) -> str:
    return "least" if dual.primal.sign > 0 else "greatest"


def _stationarity(dual: Dual) -> Iterator[Line]:
    yield Line(f"Where L is {_extreme(dual)}, its derivative by each primal unknown is 0.")
    for step in dual.eliminations:
        if step.gradient is None:
            name = dual.notation().write(step.variable)
            yield Line(f"For {name} the conjugate of its function takes the derivative's place. L is {_extreme(dual)}")
            yield from _labelled("where", step.conditions)
            continue
        yield Line("", relation(algebra.Slope(step.variable), "==", step.gradient))
        yield from _labelled("zero when", step.conditions)


def _elimination(dual: Dual) -> Iterator[Line]:
    for step in dual.eliminations:
        yield from _how_it_leaves(dual, step)
        yield Line("", relation(L, "==", step.remainder))
    for multiplier, value in dual.solved_multipliers.items():
        name = dual.notation().write(multiplier)
        if multiplier in dual.idle_multipliers:
            yield Line(f"The multiplier {name} has only its sign to keep, and raising it never helps. So it is 0.")
        elif multiplier in dual.signed_multipliers:
            yield Line(f"The multiplier {name} has left L. Only its sign remains, as a constraint:")
            yield from (Line("", relation(multiplier, "==", value)), Line("so", relation(value, ">=")))
        else:
            yield Line(f"The multiplier {name} has left L, and can always be chosen to meet its equation:")
            yield Line("", relation(multiplier, "==", value))


def _how_it_leaves(dual: Dual, step: Elimination) -> Iterator[Line]:
    name, extremum = dual.notation().write(step.variable), "minimum" if dual.primal.sign > 0 else "maximum"
    if step.kind == "linear":
        yield Line(f"L is linear in {name}, so it has a {extremum} only if ∂L/∂{name} = 0. Then {name} drops out:")
        return
    if step.constraints:
        yield Line(f"L is bounded in {name} only if")
        yield from _labelled("", step.constraints)
    yield Line(
        f"Substitute for {name}, and collect terms:" if step.value is not None else f"Its {extremum} over {name} is:"
    )


def _dual(dual: Dual) -> Iterator[Line]:
    yield from _program(dual.statement)
    if dual.is_cone and dual.primal.objective == 0:
        yield Line(
            "Every positive multiple of a feasible point is feasible, so this optimum is 0 or unbounded. That is "
            "Farkas' alternative: either the primal's constraints can be met, or the dual's can be met with"
        )
        yield Line("", relation(dual.objective, ">" if dual.primal.sign > 0 else "<"))
        yield Line("and never both.")
    if dual.takes_kernel and holds(sp.Tuple(dual.objective, *dual.constraints), dual.primal.data[:1]):
        yield Line("The points occur only in dot products, so this dual takes a kernel: put K(xᵢ, xⱼ) for xᵢ·xⱼ.")
    elif dual.primal.has_data and not dual.takes_kernel:
        yield Line("As it stands this dual takes no kernel. It needs the coordinates, and not only xᵢ·xⱼ, in")
        yield Line("", dual.kernel_obstacle)


def _kkt(dual: Dual) -> Iterator[Line]:
    primal = dual.rewritten
    conditions = {
        "Primal feasibility:": primal.constraints,
        "Dual feasibility:": [relation(multiplier, ">=") for multiplier in dual.signed_multipliers],
        "Stationarity:": [condition for step in dual.eliminations for condition in step.conditions],
        "Complementary slackness:": dual.complementary_slackness,
    }
    if all(algebra.degree(algebra.surplus(constraint), primal.unknowns) <= 1 for constraint in primal.constraints):
        yield Line("For a convex primal with affine constraints, a solution is optimal exactly when these hold.")
    else:
        yield Line(
            "A solution that meets these is optimal. Every optimum meets them if some feasible point keeps the curved "
            "constraints strictly, which is Slater's condition."
        )
    for name, formulas in conditions.items():
        yield from [Line(name), *_labelled("", formulas)] if formulas else ()


def _recovery(dual: Dual) -> Iterator[Line]:
    steps = [step for step in dual.eliminations if step.variable in dual.primal.unknowns]
    given = [step for step in steps if step.value is not None]
    if given:
        yield Line("Stationarity gives")
        for step in given:
            yield Line("", relation(step.variable, "==", substitute(step.value, dual.solved_multipliers)))
    rest = [step.variable for step in steps if step.value is None]
    if not rest:
        return
    yield Line(f"Complementary slackness gives {_names(dual, rest)}: a multiplier above 0 makes its constraint tight.")
    scalars = [unknown for unknown in rest if unknown.is_Symbol]
    for multiplier, slack in dual.surpluses.items() if dual.primal.has_data else ():
        if holds(slack, scalars) and algebra.indices_of(multiplier):
            yield from _tight(dual, multiplier, slack, scalars)


def _tight(dual: Dual, multiplier: Expr, slack: Expr, scalars: Sequence[Expr]) -> Iterator[Line]:
    """A constraint on a point where it is an equation and its slack is known, solved for its scalar if it has one."""
    needs = [multiplier] * (multiplier in dual.signed_multipliers)
    for step in dual.eliminations:
        if algebra.indices_of(step.variable) != algebra.indices_of(multiplier) or not holds(slack, [step.variable]):
            continue
        floors = [other for other, kept in dual.surpluses.items() if kept == step.variable]
        if step.value is not None:
            slack = substitute(slack, {step.variable: substitute(step.value, dual.solved_multipliers)})
        elif floors or step.kind == "kink":
            slack = substitute(slack, {step.variable: 0})
            needs += (
                [substitute(floors[0], dual.solved_multipliers)] if floors else map(algebra.surplus, step.constraints)
            )
    held = [scalar for scalar in scalars if holds(slack, [scalar])]
    factor = algebra.gradient(slack, held[0])
    is_solved = len(held) == 1 and factor.is_nonzero and not holds(factor, scalars)
    strict = [isolated(relation(need, ">"), list(dual.surpluses)) for need in needs]
    yield Line(f"On any point with {_names(dual, strict)}:" if strict else "On any point:")
    formula = relation(held[0], "==", expand(held[0] - slack / factor)) if is_solved else relation(slack, "==")
    yield Line("", formula, ranges=False)
