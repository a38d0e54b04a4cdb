"""An answer as it is graded: each number with the range of values that it may be a rounding of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from optml.certificate.rounded import ZERO, Factors, Rounded
from optml.core.validation import whole
from optml.svm.expansion import Monomial
from optml.textbook.grading.precision import MAX_DIGITS, TypedNumber, rounded_places

TypedPart = list[TypedNumber] | dict[Monomial, TypedNumber]  # a vector, or a polynomial's coefficients
VARIABLES = ("w", "b", "rho", "epsilon", "alpha")  # of the primal and the dual; the other parts follow from them


@dataclass(frozen=True)
class Polynomial(Rounded):
    """The coefficients of f, or of a boundary's equation."""

    monomials: list[Monomial]

    def with_terms(self, monomials: Iterable[Monomial]) -> "Polynomial":
        """The same polynomial, with a 0 for each of these terms that it lacks."""
        missing = [monomial for monomial in monomials if monomial not in self.monomials]
        zeros = [ZERO] * len(missing)
        return Polynomial(self.values + zeros, self.radii + zeros, self.monomials + missing)


@dataclass(frozen=True)
class Submission:
    """`parts` are the numbers, by name. `unrounded` are the same, taken at their word.

    `facts` are what else was stated: "support", "unique", "separable" and an infinite "margin". `places` are the
    decimals at which the numbers were read, and `from_solver` says that there are more than anyone works to by hand.
    """

    parts: dict[str, Rounded]
    unrounded: dict[str, Rounded] = field(default_factory=dict)
    facts: dict[str, bool | list[int]] = field(default_factory=dict)
    places: frozenset[int] = frozenset()
    in_decimals: bool = False
    from_solver: bool = False

    @classmethod
    def of(cls, typed: Mapping[str, TypedPart], decimals: int | None) -> "Submission":
        """From the numbers as they were typed. `decimals` says how they were rounded; None reads it from them."""
        decimals = None if decimals is None else min(whole(decimals, "decimals", 0), MAX_DIGITS)
        lists = {name: list(part.values()) if isinstance(part, dict) else part for name, part in typed.items()}
        places = rounded_places(lists, decimals)

        def part(name: str, radii: list[Fraction]) -> Rounded:
            values, source = [number.value for number in lists[name]], typed[name]
            return Polynomial(values, radii, list(source)) if isinstance(source, dict) else Rounded(values, radii)

        numbers = [number for entries in lists.values() for number in entries]
        return cls(
            parts={name: part(name, list(map(TypedNumber.radius, lists[name], places[name]))) for name in lists},
            unrounded={name: part(name, [number.error for number in lists[name]]) for name in lists},
            places=frozenset(count for counts in places.values() for count in counts if count is not None),
            in_decimals=any(number.is_decimal for number in numbers),
            from_solver=any(number.is_from_solver for number in numbers),
        )

    def scaled(self, **factors: Factors) -> "Submission":
        """The answer with the named parts multiplied."""

        def multiplied(parts: dict[str, Rounded]) -> dict[str, Rounded]:
            return {name: part.times(factors.get(name, 1)) for name, part in parts.items()}

        return replace(self, parts=multiplied(self.parts), unrounded=multiplied(self.unrounded))

    def only(self, *names: str) -> "Submission":
        parts = {name: part for name, part in self.parts.items() if name in names}
        return replace(self, parts=parts, facts={name: fact for name, fact in self.facts.items() if name in names})

    def value(self, name: str) -> Fraction:
        """A part that is one number."""
        return self.parts[name].values[0]

    @property
    def lead(self) -> str | None:
        """The part that gives the direction of f, if there is one."""
        return next((name for name in ("w", "alpha") if name in self.parts), None)

    @property
    def is_telling(self) -> bool:
        """Whether it says enough to point at a cause. A single number matches some other problem by chance."""
        return bool({"w", "alpha", "boundary", "f"} & self.parts.keys())
