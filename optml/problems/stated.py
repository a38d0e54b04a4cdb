"""A formulation that is given as a statement. Its dual, its programs and its standard form are all derived."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.core.rationals import to_fraction
from optml.problems.family import DEFAULTS
from optml.problems.program import Program
from optml.problems.registry import model_for
from optml.symbolic import algebra
from optml.symbolic.binding import named_parameters
from optml.symbolic.box import BoxForm, box_form
from optml.symbolic.decision import Decision, decision_function, follows_shifts
from optml.symbolic.lagrange import Dual, dualise
from optml.symbolic.reading import read_statement
from optml.symbolic.statement import Statement, Target
from optml.symbolic.values import Values

if TYPE_CHECKING:
    import cvxpy as cp

_PARTS = {"w": "w", "b": "b", "xi": "slack", "alpha": "alpha", "rho": "rho", "epsilon": "epsilon"}  # of a Program


@dataclass(frozen=True)
class StatedFormulation:
    """It has the attributes of a `Formulation` that do not need one written by hand."""

    name: str
    title: str
    text: str
    parameters: Mapping[str, Any]
    reads_y_as: Target | None = None
    needs_margin = False
    copies_cap = None

    @classmethod
    def of(
        cls, model: str, parameters: Mapping[str, Any] | None, target: Target | None = None, **usual: Any
    ) -> "StatedFormulation":
        """`usual` holds C, nu and epsilon as `SVMProblem` got them. They count for the letters of those names."""
        named = model_for(model)
        statement = read_statement(named.statement, target)
        if not statement.has_data:
            raise InputError("This statement has no data points x_i. Use optml.solve or optml.solve_exact for it.")
        if not isinstance(parameters, Mapping | None):
            raise InputError(f'parameters must be a dict, such as {{"C": 1}}, not a {type(parameters).__name__}.')
        given = named_parameters(statement, parameters)
        changed = {name: value for name, value in usual.items() if value != DEFAULTS[name]}
        if twice := changed.keys() & given.keys():
            raise InputError(f"{min(twice)} is given twice, by itself and in parameters. Give it once.")
        fallbacks = {name: value for name, value in usual.items() if name in statement.parameter_names}
        values = fallbacks | dict(named.defaults) | named_parameters(statement, changed) | given
        if missing := [name for name in statement.parameter_names if name not in values]:
            raise InputError(f"Give a value for {' and '.join(missing)}, as in parameters={{{missing[0]!r}: 1}}.")
        return cls(named.name, named.title, named.statement, values, target)

    @classmethod
    def unset(cls, model: str) -> "StatedFormulation":
        """With only the model's own defaults, for questions that need no values."""
        named = model_for(model)
        return cls(named.name, named.title, named.statement, named.defaults)

    def __getstate__(self) -> dict[str, Any]:
        """What was derived is derived again."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def statement(self) -> Statement:
        return read_statement(self.text, self.reads_y_as)

    @cached_property
    def derived(self) -> Dual:
        return dualise(self.statement)

    @property
    def target(self) -> Target | None:
        return self.statement.target

    @property
    def box(self) -> BoxForm | None:
        return box_form(self.derived)

    @property
    def has_standard_form(self) -> bool:
        return self.box is not None

    @property
    def decision(self) -> Decision | None:
        return _decision_of(self.derived)

    @property
    def intercept(self) -> bool:
        """Whether f(0) can be other than 0."""
        return self.decision is None or self.decision.vector is None or self.decision.parts[2] != 0

    @property
    def is_ball(self) -> bool:
        return self.decision is not None and self.decision.vector is not None and self.decision.parts[1] != 0

    @property
    def scalars(self) -> dict[str, Fraction]:
        """The parameters that are one number each."""
        return {name: to_fraction(value, name) for name, value in self.parameters.items() if not np.ndim(value)}

    @cached_property
    def plane_factors(self) -> dict[str, Fraction] | None:
        """Each unknown's factor in the w or the b of f = w·x + b, if f is such a sum. For u − v they are 1 and −1."""
        return None if self.decision is None else self.decision.factors(self.statement.unknowns, self.scalars)

    @cached_property
    def intercept_factors(self) -> dict[str, float]:
        """The scalar unknowns that f(x) adds, each with its factor there."""
        if self.decision is None:
            return {}
        scalars = [unknown for unknown in self.statement.unknowns if not algebra.indices_of(unknown)]
        factors = {algebra.name_of(unknown): self.decision.expression.coeff(unknown) for unknown in scalars}
        values = Values(self.scalars, {})
        return {name: float(values(factor)) for name, factor in factors.items() if factor != 0}

    @property
    def free_centre(self) -> str | None:
        """The letter of a ball's centre, if nothing else changes when all points move alike."""
        name = self.decision.vector if self.decision and self.is_ball else None
        return name if name and _follows_shifts(self.derived, name) else None

    @cached_property
    def movable(self) -> bool:
        """Shifting all points changes only the intercept if Σβ = 0 and the points occur only in βᵀKβ."""
        if (box := self.box) is None or box.needs_diagonal:
            return False
        groupings = [box.tight] if box.loose is None else [box.tight, box.loose]
        return all(grouping.sums and algebra.is_zero(sum(grouping.sums)) for grouping in groupings)

    @property
    def conditions(self) -> tuple[str, ...]:
        return _conditions_of(self.derived)

    @cached_property
    def letters_of_points(self) -> set[str]:
        """The unknowns, multipliers and parameters that have one entry for each point."""
        entries = (*self.derived.rewritten.unknowns, *self.derived.variables, *self.statement.parameters)
        return {algebra.name_of(entry) for entry in entries if algebra.POINTS in algebra.dimensions_of(entry)}

    @property
    def treats_copies_alike(self) -> bool:
        """Whether equal rows may be merged: no parameter has a value of its own for each point."""
        return not self.letters_of_points & set(self.statement.parameter_names)

    def at(self, **changed: Any) -> "StatedFormulation":
        """With other values for these parameters."""
        return replace(self, parameters={**self.parameters, **changed})

    def on_rows(self, rows: Ints, n_rows: int) -> "StatedFormulation":
        """With those parameters cut to these of the user's rows."""
        parameters = dict(self.parameters)
        for entry in self.statement.parameters:
            for axis, dimension in enumerate(algebra.dimensions_of(entry)):
                values = np.asarray(parameters[name := algebra.name_of(entry)])
                if dimension == algebra.POINTS and (values.ndim <= axis or values.shape[axis] != n_rows):
                    raise InputError(f"{name} must hold one value for each of the {n_rows} points.")
                parameters[name] = values.take(rows, axis) if dimension == algebra.POINTS else parameters[name]
        return replace(self, parameters=parameters)

    def check(self, y: np.ndarray, weights: np.ndarray) -> None:
        """Refuse a parameter that is not a finite number now, not at the first solve."""
        for name, value in self.parameters.items():
            if value is None or (isinstance(value, float) and not math.isfinite(value)):
                raise InputError(
                    f"{name} must be a finite number in a statement. For a hard margin, leave the slack out."
                )

    def require_kernel(self, name: str) -> None:
        if name != "linear" and not self.derived.takes_kernel:
            obstacle = self.derived.notation().write(self.derived.kernel_obstacle)
            raise InputError(
                f"This problem cannot take a kernel: its dual needs the features themselves, in {obstacle}. "
                "Use the linear kernel."
            )

    def program(self, form: str, features: Matrix, y: Any, weights: Floats) -> Program:
        """The "primal" as it was typed, the primal "rewritten" with a constraint for each multiplier, or the "dual"."""
        from optml.symbolic.posing import to_cvxpy

        statements = {"primal": lambda: self.statement, "rewritten": lambda: self.derived.rewritten}
        statement = statements.get(form, lambda: self.derived.statement)()
        counts = None if all(weight == 1 for weight in weights) else weights
        posed = to_cvxpy(statement, features, y if self.target else None, self.parameters, counts)
        parts = {part: posed.variables.get(letter) for letter, part in _PARTS.items()}
        return Program.of(posed.problem.objective, posed.constraints, **parts)


_follows_shifts = lru_cache(256)(follows_shifts)


@lru_cache(256)
def _decision_of(dual: Dual) -> Decision | None:
    return decision_function(dual)


@lru_cache(256)
def _conditions_of(dual: Dual) -> tuple[str, ...]:
    """In the certificate's order and grouping, where the dual's sums count as stationarity."""
    texts, write = dual.kkt_conditions(), dual.notation().write
    sums = [each for each in dual.constraints if each.rel_op == "==" and not algebra.free_indices(each)]
    bounds = ", ".join(write(each) for each in dual.constraints if each not in sums)
    stationarity = ", ".join(filter(None, [texts["stationarity"], *map(write, sums)]))
    return texts["primal feasibility"], bounds, stationarity, texts["complementary slackness"]


def plain_program(text: str, parameters: Mapping[str, Any]) -> "cp.Problem":
    """A statement without data letters, as a cvxpy problem."""
    from optml.symbolic.posing import to_cvxpy

    statement = read_statement(text)
    if statement.has_data:
        raise InputError("This statement has data points x_i. Use optml.SVMProblem(X, y, model=statement) for it.")
    posed = to_cvxpy(statement, parameters=parameters)
    return Program.of(posed.problem.objective, posed.constraints).problem
