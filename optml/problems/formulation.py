"""What every member of the SVM family provides: its two cvxpy programs, and its dual in the standard form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.problems.conditions import conditions_in_words
from optml.problems.program import Program


class Terms(NamedTuple):
    """A dual in the standard form, for rows of weight 1. The numbers may be floats or Fractions.

    The variables run through the rows once or twice, as β = sign × α with 0 ≤ α ≤ cap. `shares` holds each group's sum
    over the number of rows; two groups are the negative variables and the positive ones. With no intercept
    there is no sum.
    """

    signs: np.ndarray
    p: np.ndarray
    cap: Any
    shares: tuple[Any, ...]
    ridge: Any = 0

    def for_weights(self, weights: np.ndarray) -> "BoxVariables":
        """A row's weight scales its bounds and divides its ridge. Every weight must be positive."""
        sums = np.multiply(self.shares, weights.sum())
        if len(self.p) > len(weights):
            weights = np.tile(weights, 2)
        ends = self.signs * (self.cap * weights)
        groups = (self.signs > 0).astype(np.int64) if len(sums) == 2 else np.zeros(len(weights), dtype=np.int64)
        return BoxVariables(self.p, np.minimum(ends, 0), np.maximum(ends, 0), self.ridge / weights, groups, sums)


class BoxVariables(NamedTuple):
    """The standard form without its kernel, in floats or in Fractions. An open bound is infinite in both."""

    p: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    ridge: np.ndarray
    groups: np.ndarray
    sums: np.ndarray


@dataclass(frozen=True)
class Formulation(ABC):
    """A frozen dataclass of parameters. `y` holds ±1 for classes, the targets for values, and zeros otherwise."""

    name: ClassVar[str]  # as in --model
    title: ClassVar[str]
    target: ClassVar[str | None]  # "classes", "values" or None
    has_standard_form: ClassVar[bool] = True
    needs_margin: ClassVar[bool] = False  # whether w = 0 makes the answer useless
    intercept: bool = field(default=True, kw_only=True)  # False holds b at 0

    @property
    def parameters(self) -> dict[str, Any]:
        """The keyword arguments that state this problem again. The usual intercept goes without saying."""
        return {name: value for name, value in vars(self).items() if name != "intercept" or not value}

    @property
    def copies_cap(self) -> Any:
        """The bound on one row's α, where equal rows may share their total in any way. A ridge makes shares unique."""
        terms = self.terms(np.ones(1))
        return None if np.any(terms.ridge) else terms.cap

    @property
    def movable(self) -> bool:
        """Whether shifting all points changes only the intercept."""
        return self.intercept

    @property
    def conditions(self) -> tuple[str, str, str, str]:
        """The KKT conditions, in the certificate's order."""
        return _conditions_of(self)

    @abstractmethod
    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        """The program in w."""

    @abstractmethod
    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        """The program in α. It takes the features, or None and their Gram matrix."""

    @abstractmethod
    def terms(self, y: np.ndarray) -> Terms:
        """The same dual, for the engine, the exact solver and the certificate."""

    def check(self, y: np.ndarray, weights: np.ndarray) -> None:  # noqa: B027
        """Refuse parameters that leave these rows with no feasible point."""

    def if_constant(self, has_support: bool) -> str:
        """Why the optimum can have w = 0, and what to change."""
        if self.target == "classes":
            return "No plane does better than one class for all. Weight the classes, or choose another kernel."
        return "No plane fits the targets better than a constant. Choose another kernel."

    def named(self, intercept: Any, level: Any) -> dict[str, Any]:
        """The primal's free variables beside w. Each group's multiplier is intercept + sign × level."""
        return {"b": intercept}

    def unnamed(self, named: Mapping[str, Any]) -> tuple[Any, Any]:
        """The intercept and the level: the inverse of `named`."""
        return named["b"], 0


@lru_cache(64)
def _conditions_of(formulation: Formulation) -> tuple[str, str, str, str]:
    terms, letters = formulation.terms(np.ones(1)), [*formulation.parameters, *formulation.named(0, 0)]
    return conditions_in_words(formulation.target, letters, terms.cap, bool(terms.ridge), len(terms.shares))


def weight_vector(alpha: Any, signs: Floats, features: Matrix | None, gram: Any) -> tuple[Any, Any]:
    """w = Σ αᵢ signᵢ xᵢ and ‖w‖², as cvxpy expressions. With a Gram matrix there is no w, only its norm."""
    import cvxpy as cp

    if features is None:
        return None, cp.quad_form(alpha, np.outer(signs, signs) * gram, assume_PSD=True)
    w = features.T @ cp.multiply(signs, alpha)
    return w, cp.sum_squares(w)
