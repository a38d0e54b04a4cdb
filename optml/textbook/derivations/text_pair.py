"""A primal and a claimed dual, both typed as statements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from optml.core.errors import InputError, NotConvexError
from optml.symbolic import algebra
from optml.symbolic.convexity import require_convex
from optml.symbolic.equivalence import Differences, compare_with_dual
from optml.symbolic.lagrange import dualise
from optml.symbolic.reading import parse_text, read_any
from optml.symbolic.statement import Statement, Target
from optml.textbook.derivations.instances import Instance, instances_of
from optml.textbook.derivations.named import statement_of
from optml.textbook.derivations.optima import minimum_of
from optml.textbook.derivations.paired_optima import Trial, UnusableProgram

_MOST_NAMED = 3  # differences in a hint; past that the two have little in common
_COST = sp.Symbol("C", real=True)


@dataclass(frozen=True)
class TextPair:
    primal: Statement
    dual: Statement

    @classmethod
    def of(cls, primal_text: str | Statement, dual_text: str, target: Target | None = None) -> "TextPair":
        primal = statement_of(primal_text, target)
        dual = read_any(parse_text(dual_text, "statement"), primal.vocabulary())
        if _COST in dual.unknowns and _COST.name not in primal.unknown_names:  # as an unknown, it would bound nothing
            primal = replace(primal, parameters=(*primal.parameters, sp.Symbol(_COST.name, positive=True)))
            dual = read_any(parse_text(dual_text, "statement"), primal.vocabulary())
        if strangers := [name for name in dual.parameter_names if name not in primal.parameter_names]:
            raise InputError(
                f"The dual has the letter {strangers[0]}, which is neither one of its unknowns nor given in the primal."
            )
        return cls(primal, replace(dual, is_dual=True))

    @property
    def target(self) -> Target | None:
        return self.primal.target

    @cached_property
    def is_convex(self) -> bool:
        """Whether the claimed dual is seen to be. If not, only slow local search can try it."""
        try:
            return bool(require_convex(self.dual))
        except NotConvexError:
            return False

    def is_regression(self) -> bool:
        """Whether the primal only adds its label to things, so that a real target would make sense too."""
        dual, labels = dualise(self.primal), self.primal.data[1:]
        terms = [
            term for constraint in dual.rewritten.constraints for term, _ in algebra.terms(algebra.surplus(constraint))
        ]
        with_label = [term for term in terms if algebra.holds(term, labels)]
        return bool(with_label) and not any(algebra.holds(term, dual.rewritten.unknowns) for term in with_label)

    def instances(self, seed: int) -> Iterator[Instance]:
        return instances_of(self.primal, seed)

    def trial(self, instance: Instance) -> Trial:
        try:
            values = instance.values_for(self.primal)
            if loose := [u for u in self.dual.unknowns if not set(algebra.dimensions_of(u)) <= set(values.lengths)]:
                raise InputError(f"nothing in the primal gives the length of {algebra.name_of(loose[0])}")
            return Trial(instance, minimum_of(self.primal, values), -minimum_of(self.dual, values))
        except InputError as error:
            raise UnusableProgram(str(error).rstrip(".")) from error

    @cached_property
    def differences(self) -> Differences | None:
        """From the derived dual. None if the two cannot be laid side by side."""
        try:
            return compare_with_dual(dualise(self.primal), self.dual)
        except InputError:  # no conjugate is known, or the normal form is too large
            return None

    @property
    def hint(self) -> str | None:
        if self.differences is None:
            return None
        sentences = self.differences.sentences(self.dual.notation(), "Beside the derived dual, yours")
        sentences[1:] = self.differences.sentences(self.dual.notation(), "It")[1:_MOST_NAMED]
        return " ".join(sentences) or None
