"""An optimisation problem in symbols."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from optml.symbolic import algebra
from optml.symbolic.algebra import POINTS, Expr, letter_of, name_of
from optml.symbolic.formulas import Vocabulary
from optml.symbolic.notation import LATEX, TEXT, Notation

Target = Literal["classes", "values"]
DATA_LETTERS = ("x", "y", "t")
_LABEL_WIDTH = 12


@dataclass(frozen=True, repr=False)
class Statement:
    """Minimise or maximise `objective` over `unknowns`. It prints as text that reads back.

    Attributes
    ----------
    sense : str
        "minimise" or "maximise".
    objective : sympy expression
    unknowns : tuple of sympy expressions
        One entry for each letter, such as b, wₖ or ξᵢ.
    constraints : tuple of sympy relations
        One with a free index holds for each of its values.
    names : tuple of str
        For each constraint its label, or "constraint 1" and so on.
    data, parameters : tuple of sympy expressions
        The points and their labels or targets, and all other letters that are given.
    assumptions : tuple of sympy relations
        What the parameters must satisfy, besides that scalars are positive.
    sizes, indices
        The text's names for the lengths of dimensions, and its index letters.
    is_dual : bool
        Whether the unknowns are multipliers. A row of weight k then has one multiplier for all its k copies.
    """

    sense: str
    objective: Expr
    unknowns: tuple[Expr, ...]
    constraints: tuple[Expr, ...] = ()
    names: tuple[str, ...] = ()
    data: tuple[Expr, ...] = ()
    parameters: tuple[Expr, ...] = ()
    assumptions: tuple[Expr, ...] = ()
    sizes: Mapping[str, str] = field(default_factory=dict, hash=False)
    indices: frozenset[str] = frozenset("ijk")
    is_dual: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes the objective one to minimise."""
        return 1 if self.sense == "minimise" else -1

    @property
    def has_data(self) -> bool:
        return bool(self.data)

    @property
    def is_concrete(self) -> bool:
        """Whether every letter is a scalar unknown."""
        return not (self.data or self.parameters or any(map(algebra.indices_of, self.unknowns)))

    @property
    def target(self) -> Target | None:
        """What the points carry: "classes", "values" or nothing."""
        carried = [letter_of(entry) for entry in self.data if name_of(entry) != "x"]
        if not carried:
            return None
        return "classes" if isinstance(carried[0], algebra.Sign) else "values"

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(map(name_of, self.parameters))

    @property
    def unknown_names(self) -> tuple[str, ...]:
        return tuple(map(name_of, self.unknowns))

    @property
    def nonnegative(self) -> tuple[Expr, ...]:
        """The unknowns that a constraint of their own keeps at 0 or above."""
        floors = [algebra.surplus(constraint) for constraint in self.constraints if constraint.rel_op != "=="]
        return tuple(
            unknown
            for unknown in self.unknowns
            if any(
                not algebra.holds(unknown - floor, self.unknowns) and (unknown - floor).is_nonnegative
                for floor in floors
            )
        )

    def vocabulary(self, more: Iterable[Expr] = ()) -> Vocabulary:
        """What another text about this problem may take for granted: the given letters, and `more`."""
        letters = {name_of(entry): entry for entry in (*self.data, *self.parameters, *more)}
        return Vocabulary(letters, {**self.sizes, **({"n": POINTS} if self.data else {})}, self.indices)

    def notation(self, base: Notation = TEXT) -> Notation:
        """A notation that orders terms by this statement's unknowns."""
        return base.ordering(multipliers=self.unknowns) if self.is_dual else base.ordering(self.unknowns)

    def lines(self, base: Notation = TEXT) -> list[tuple[str, str]]:
        """Each line's keyword and formula."""
        notation = self.notation(base)
        lines = [(self.sense, notation.write(self.objective))]
        if self.unknowns:
            lines.append(("over", ", ".join(map(notation.write, self.unknowns))))
        for place, constraint in enumerate(self.constraints):
            lines.append(("" if place else "subject to", notation.quantified(constraint)))
        return lines

    def latex(self) -> str:
        """An aligned environment, for math mode."""
        rows = [
            rf"\text{{{keyword}}} \quad & {formula}" if keyword else f"& {formula}"
            for keyword, formula in self.lines(LATEX)
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def __repr__(self) -> str:
        return "\n".join(keyword.ljust(_LABEL_WIDTH) + formula for keyword, formula in self.lines())

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"
