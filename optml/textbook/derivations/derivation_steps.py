"""Lays the computed steps of a dual out as a page. The words here only join formulas; they state none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from optml.textbook.derivations.instantiation import Points
from optml.textbook.derivations.lagrange import Dual, equation
from optml.textbook.derivations.notation import TEXT
from optml.textbook.derivations.sums import Expr, expand, gather, t, x, y

L = sp.Symbol("L")
_CARRIED = {"classes": " with labels yᵢ = ±1", "values": " with real targets tᵢ", None: ""}


@dataclass(frozen=True)
class Line:
    """A formula after a short label, or a sentence if there is no formula."""

    words: str
    formula: Expr | None = None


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
    }
    return [Step(f"{number}. {title}", tuple(lines)) for number, (title, lines) in enumerate(steps.items(), 1)]


def written_out_steps(dual: Dual, points: Points) -> list[Step]:
    """The same formulas on given points."""

    def lines(label: str, formulas: Iterable[Expr]) -> list[Line]:
        return _labelled(label, [row for formula in formulas for row in points.write_out(formula)])

    primal = dual.primal
    steps = {
        "The primal": lines("minimise", [primal.objective]) + lines("subject to", primal.constraints),
        "The Lagrangian": lines("", [equation(L, dual.lagrangian)]),
        "Stationarity": lines("", (step.condition for step in dual.eliminations)),
        "The dual": lines("maximise", [dual.objective]) + lines("subject to", dual.constraints),
        "Complementary slackness": lines("", dual.complementary_slackness),
    }
    written_out = [Step(f"{title} on your points", tuple(lines)) for title, lines in steps.items()]
    return [Step("Your points", tuple(_data(points, primal.target))), *written_out]


def step_with_values(dual: Dual, parameters: dict[Expr, Fraction]) -> Step:
    """The general dual with numbers for its parameters."""
    numbers = {letter: sp.Rational(value) for letter, value in parameters.items()}
    objective, *constraints = (part.xreplace(numbers) for part in (dual.objective, *dual.constraints))
    title = f"The dual with {_names(equation(*pair) for pair in numbers.items())}"
    return Step(title, (Line("maximise", objective), *_labelled("subject to", constraints)))


def _labelled(label: str, formulas: Sequence[Expr]) -> list[Line]:
    return [Line("" if place else label, formula) for place, formula in enumerate(formulas)]


def _names(variables: Iterable[Expr]) -> str:
    *others, last = map(TEXT.write, variables)
    return f"{', '.join(others)} and {last}" if others else last


def _data(points: Points, target: str | None) -> Iterator[Line]:
    for number, point in enumerate(points.X, 1):
        formula = equation(x[number], sp.Tuple(*point))
        if points.y is None:
            yield Line("", formula)
        elif target == "classes":
            yield Line(f"{TEXT.write(y[number])} = {'+1' if points.y[number - 1] > 0 else '−1'}", formula)
        else:  # a target may be too long for a label
            yield from (Line("", formula), Line("", equation(t[number], points.y[number - 1])))
    yield from (Line("", equation(*pair)) for pair in points.parameters.items())


def _primal(dual: Dual) -> Iterator[Line]:
    primal = dual.primal
    yield Line(f"The data are n points xᵢ{_CARRIED[primal.target]}. The unknowns are {_names(primal.variables)}.")
    yield Line("minimise", primal.objective)
    yield from _labelled("subject to", primal.constraints)


def _lagrangian(dual: Dual) -> Iterator[Line]:
    yield Line(
        f"Write each constraint as a quantity ≥ 0, and subtract it times its multiplier: {_names(dual.surpluses)}."
    )
    yield Line("", equation(L, dual.lagrangian))
    yield Line("Multiplied out:")
    yield Line("", equation(L, expand(dual.lagrangian)))


def _stationarity(dual: Dual) -> Iterator[Line]:
    yield Line("Where L is least, its derivative by each primal unknown is 0.")
    for step in dual.eliminations:
        yield Line("", equation(sp.Derivative(L, step.variable), step.gradient))
        yield Line("zero when", step.condition)


def _elimination(dual: Dual) -> Iterator[Line]:
    for step in dual.eliminations:
        name = TEXT.write(step.variable)
        if step.value is None:
            yield Line(f"L is linear in {name}, so it has a minimum only if ∂L/∂{name} = 0. Then {name} drops out:")
        else:
            yield Line(f"Substitute for {name}, and collect terms:")
        yield Line("", equation(L, gather(step.remainder)))
    for multiplier, value in dual.solved_multipliers.items():
        yield Line(f"The multiplier {TEXT.write(multiplier)} has left L. Only its sign remains, as a constraint:")
        yield Line("", equation(multiplier, value))
        yield Line("so", sp.Ge(value, 0, evaluate=False))


def _dual(dual: Dual) -> Iterator[Line]:
    yield Line("maximise", dual.objective)
    yield from _labelled("subject to", dual.constraints)
    if dual.is_cone:
        yield Line(
            "Every positive multiple of a feasible point is feasible, so this maximum is 0 or unbounded. That is "
            "Farkas' alternative: either the primal's constraints can be met, or the dual's can be met with"
        )
        yield Line("", sp.Gt(dual.objective, 0, evaluate=False))
        yield Line("and never both.")


def _kkt(dual: Dual) -> Iterator[Line]:
    conditions = {
        "Primal feasibility:": dual.primal.constraints,
        "Dual feasibility:": [multiplier >= 0 for multiplier in dual.surpluses],
        "Stationarity:": [step.condition for step in dual.eliminations],
        "Complementary slackness:": dual.complementary_slackness,
    }
    yield Line("For a convex primal with affine constraints, a solution is optimal exactly when these hold.")
    for name, formulas in conditions.items():
        yield Line(name)
        yield from _labelled("", formulas)
