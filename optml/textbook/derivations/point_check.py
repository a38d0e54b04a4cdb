"""`check_kkt`: tests a proposed point and multipliers against a concrete program's KKT conditions, exactly."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import sympy as sp

from optml.core.display import Report, Table
from optml.core.errors import InputError, SizeLimitError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr
from optml.symbolic.binding import named_parameters
from optml.symbolic.statement import Statement
from optml.symbolic.typed import read_listed_numbers, read_name, read_number, read_numbers
from optml.textbook.derivations.named import statement_of

_MOST_SUBSETS = 2_000  # of the tight constraints, in the search for multipliers

Numbers = Mapping[str, Any] | Sequence[Any] | str | float


@dataclass(frozen=True)
class Condition:
    """One of the KKT conditions at a point: its kind, what it says, the value that decides it, and whether it holds."""

    kind: str
    formula: str
    value: Expr
    holds: bool


@dataclass(frozen=True, repr=False)
class KKTCheck(Report):
    """The outcome of `check_kkt`. It is true if `ok`.

    Attributes
    ----------
    conditions : tuple of Condition
        Each has a `kind`, a `formula`, the exact `value` of its left side less its right, and whether it `holds`.
    multipliers : tuple of sympy numbers or None
        One for each constraint: yours, or those that were found. None if there are none that fit the point.
    objective : sympy number
        Its value at the point.
    ok : bool
        Whether every condition holds. The program is convex, so the point is then optimal.
    failed : list of str
        The kinds of condition that fail.
    notes : tuple of str

    Examples
    --------
    >>> import optml
    >>> optml.check_kkt("minimise x^2 subject to x >= 1", point=[1], multipliers=[1]).failed
    ['stationarity']
    """

    conditions: tuple[Condition, ...]
    multipliers: tuple[Expr, ...] | None
    objective: Expr
    notes: tuple[str, ...] = ()

    @property
    def failed(self) -> list[str]:
        return list(dict.fromkeys(condition.kind for condition in self.conditions if not condition.holds))

    @property
    def ok(self) -> bool:
        return not self.failed

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        """What is printed."""
        title = f"The KKT conditions hold exactly, so the point is optimal, with the value {self.objective}"
        rows = [(c.kind, c.formula, c.value, "ok" if c.holds else "FAILS") for c in self.conditions]
        header = ("condition", "", "left − right", "")
        return [
            Table(
                title if self.ok else f"The KKT conditions fail in {' and '.join(self.failed)}",
                header,
                rows,
                self.notes,
            )
        ]

    def as_dict(self) -> dict[str, Any]:
        """The attributes, for JSON."""
        names = ("ok", "failed", "objective", "multipliers", "notes")
        return {name: getattr(self, name) for name in names} | {"conditions": list(map(vars, self.conditions))}


def check_kkt(
    program: str, point: Numbers, multipliers: Numbers | None = None, *, parameters: Mapping[str, Any] | None = None
) -> KKTCheck:
    """Check a point and multipliers against the KKT conditions of a convex program in scalars, in exact arithmetic.

    Parameters
    ----------
    program : str
        A statement whose unknowns are scalars.
    point : list, dict or str
        The unknowns in the order of "over", or by name. Numbers may be typed as "1/3" or "sqrt(2)".
    multipliers : list, dict or str, optional
        One for each constraint, in their order or by their labels. An inequality's is ≥ 0, and the equations' may
        follow either sign convention. Without them, multipliers are looked for.
    parameters : dict, optional
        The values of any other letters.

    Returns
    -------
    KKTCheck

    Examples
    --------
    >>> import optml
    >>> result = optml.check_kkt("minimise x + y subject to x^2 + y^2 <= 1", ["-1/sqrt(2)", "-1/sqrt(2)"])
    >>> result.ok, result.multipliers
    (True, (sqrt(2)/2,))
    """
    statement = statement_of(program)
    if statement.has_data or any(map(algebra.indices_of, (*statement.unknowns, *statement.parameters))):
        raise InputError("check_kkt takes a program in scalars, such as x1 and x2. For an SVM use SVMProblem.check.")
    if isinstance(point, str) and "=" in point:
        point = {name: number.value for number in read_listed_numbers(point) for name in number.names}
    by_name = {read_name(key): value for key, value in point.items()} if isinstance(point, Mapping) else point
    at = dict(zip(statement.unknowns, _numbers(by_name, statement.unknown_names, "point"), strict=True))
    given = named_parameters(statement, parameters)
    at |= dict(zip(statement.parameters, _numbers(given, statement.parameter_names, "parameters"), strict=True))
    for assumption in (*statement.assumptions, *(algebra.relation(letter, ">=") for letter in statement.parameters)):
        if _sign(_value(algebra.surplus(assumption), at, statement)) < 0:
            raise InputError(
                f"The statement needs {statement.notation().write(assumption)}, and these values break it."
            )

    judge = _Judge(statement, at)
    if multipliers is None:
        return judge.with_found_multipliers()
    numbers = _numbers(multipliers, statement.names, "multipliers")
    turned = [-m if c.rel_op == "==" else m for m, c in zip(numbers, statement.constraints, strict=True)]
    result, other = judge.verdict(numbers), judge.verdict(turned)
    if result.ok or not other.ok:
        return result
    note = "The equations' multipliers have the sign for which L adds multiplier × (left − right)."
    return KKTCheck(other.conditions, tuple(numbers), other.objective, (note,))


def _numbers(typed: Numbers, names: Sequence[str], what: str) -> list[Expr]:
    if isinstance(typed, Mapping):
        if set(typed) != set(names):
            raise InputError(f"The {what} must have a value for each of {', '.join(names)}, and for nothing else.")
        typed = [typed[name] for name in names]
    if isinstance(typed, str):
        numbers = read_numbers(typed)
    else:
        numbers = list(map(read_number, typed if isinstance(typed, Iterable) else [typed]))
    if len(numbers) != len(names):
        raise InputError(f"The {what} must have {len(names)} numbers, for {', '.join(names)}, and not {len(numbers)}.")
    return numbers


def _value(expression: Expr, at: Mapping[Expr, Expr], statement: Statement) -> Expr:
    value = sp.simplify(expression.xreplace(at))
    if not (value.is_number and value.is_real):
        raise InputError(f"{statement.notation().write(expression)} is not defined at this point.")
    return value


def _sign(number: Expr) -> int:
    return 0 if number == 0 or number.equals(0) else 1 if number > 0 else -1


class _Judge:
    def __init__(self, statement: Statement, at: Mapping[Expr, Expr]) -> None:
        self.statement, self.at, self.write = statement, at, statement.notation().write
        self.slacks = [_value(algebra.surplus(constraint), at, statement) for constraint in statement.constraints]
        self.pull = self._gradient(statement.sign * statement.objective)

    def _gradient(self, expression: Expr) -> Expr:
        """At the point. A maximum is its largest argument there, if it has only one."""

        def largest(*cases: Expr) -> Expr:
            top = _value(algebra.Maximum(*cases), self.at, self.statement)
            winners = [case for case in cases if _sign(_value(case - top, self.at, self.statement)) == 0]
            if len(winners) > 1:
                kink = self.write(algebra.Maximum(*cases))
                raise InputError(f"{kink} has no derivative at this point. Write it with a slack variable.")
            return winners[0]

        smooth = expression.replace(algebra.Maximum, largest)
        return sp.Matrix(
            [_value(algebra.gradient(smooth, u), self.at, self.statement) for u in self.statement.unknowns]
        )

    def _normal(self, place: int) -> Expr:
        return self._gradient(algebra.surplus(self.statement.constraints[place]))

    def _feasibility(self) -> list[Condition]:
        return [
            Condition(
                "primal feasibility",
                self.write(c),
                -slack if c.rel_op == "<=" else slack,
                _sign(slack) in ((0,) if c.rel_op == "==" else (0, 1)),
            )
            for c, slack in zip(self.statement.constraints, self.slacks, strict=True)
        ]

    def verdict(self, multipliers: Sequence[Expr]) -> KKTCheck:
        statement, conditions = self.statement, self._feasibility()
        rows = [(k, m, f"λ{k + 1}") for k, m in enumerate(multipliers) if statement.constraints[k].rel_op != "=="]
        conditions += [Condition("dual feasibility", f"{name} ≥ 0", m, _sign(m) >= 0) for _, m, name in rows]
        slope = self.pull - sum((m * self._normal(k) for k, m in enumerate(multipliers) if m != 0), 0 * self.pull)
        for unknown, value in zip(statement.unknowns, map(sp.simplify, statement.sign * slope), strict=True):
            conditions.append(Condition("stationarity", f"∂L/∂{self.write(unknown)} = 0", value, _sign(value) == 0))
        for k, multiplier, name in rows:
            formula = f"{name}({self.write(algebra.surplus(statement.constraints[k]))}) = 0"
            value = sp.simplify(multiplier * self.slacks[k])
            conditions.append(Condition("complementary slackness", formula, value, _sign(value) == 0))
        return KKTCheck(tuple(conditions), tuple(multipliers), _value(statement.objective, self.at, statement))

    def with_found_multipliers(self) -> KKTCheck:
        """If any multipliers fit, some do whose constraints have independent gradients. So few subsets need trying."""
        tight = [place for place, slack in enumerate(self.slacks) if _sign(slack) == 0]
        sizes = range(min(len(tight), len(self.pull)) + 1)
        subsets = list(islice((subset for size in sizes for subset in combinations(tight, size)), _MOST_SUBSETS + 1))
        if len(subsets) > _MOST_SUBSETS:
            raise SizeLimitError("Too many constraints are tight to search for multipliers. Give them.")
        normals = {place: self._normal(place) for place in tight}
        for subset in subsets:
            unknown = {place: sp.Dummy() for place in subset}
            residual = self.pull - sum((unknown[place] * normals[place] for place in subset), 0 * self.pull)
            solutions = sp.linsolve(list(residual), list(unknown.values())) if subset else [()]
            for solution in [solution for solution in solutions if all(value.is_number for value in solution)]:
                found = dict(zip(subset, map(sp.simplify, solution), strict=True))
                result = self.verdict([found.get(place, sp.S.Zero) for place in range(len(self.slacks))])
                if set(result.failed) <= {"primal feasibility"}:
                    return result
        none = Condition("stationarity", "for no multipliers of the right signs", None, False)
        return KKTCheck((*self._feasibility(), none), None, _value(self.statement.objective, self.at, self.statement))
