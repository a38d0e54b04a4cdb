"""What a student wrote down for one step of SMO, and whether it agrees with a step."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from optml.core.errors import InputError
from optml.core.validation import whole
from optml.svm.irrationals import read_exact, stand_in
from optml.textbook.tracing.hand_data import listed
from optml.textbook.tracing.hand_smo import Bound, Pair, SmoStep

QUANTITIES = ("E", "eta", "L", "H", "unclipped", "alpha", "b", "dual")  # in the order in which they are worked out
_DECIMAL = re.compile(r"[^\d.]*\d*\.(\d+)\s*")
_LEAST_PLACES = 2  # 0.3 is not taken as a rounding of 1/4
_FLOAT_ERROR = Fraction(1, 10**9)  # relative; what a student's own program may lose to rounding
_INFINITY = ("inf", "infinity", "∞", "+inf", "+∞")


@dataclass(frozen=True)
class Written:
    """A number as a student wrote it. A decimal stands for any value less than a unit of its last place away."""

    value: Bound
    reach: Fraction

    @classmethod
    def of(cls, typed: object, name: str, exact: bool) -> "Written":
        """If the step is not `exact`, a whole number too may be a rounding."""
        if str(typed).strip().lower() in _INFINITY:
            return cls(math.inf, Fraction(0))
        value, decimal = stand_in(read_exact(typed, name)), _DECIMAL.fullmatch(str(typed))
        if exact and not decimal and not isinstance(typed, float | np.floating):
            return cls(value, Fraction(0))
        places = max(len(decimal[1]) if decimal else 0, _LEAST_PLACES)
        return cls(value, max(Fraction(1, 10**places), _FLOAT_ERROR * max(abs(value), Fraction(1))))

    def stands_for(self, truth: Bound | None) -> bool:
        if truth is None or isinstance(truth, float) or isinstance(self.value, float):
            return truth == self.value
        return truth == self.value or abs(truth - self.value) < self.reach


@dataclass(frozen=True)
class SmoClaim:
    """The numbers written for each quantity, and the pair if it was named."""

    numbers: dict[str, list[Written]]
    pair: Pair | None

    def wrong_quantities(self, step: SmoStep) -> list[str]:
        """Those that differ from the step's, in the order of the working."""
        return [name for name in QUANTITIES if name in self.numbers and not self._agrees(name, step)]

    def written(self, name: str) -> object:
        values = [number.value for number in self.numbers[name]]
        return values if len(values) > 1 else values[0]

    def _agrees(self, name: str, step: SmoStep) -> bool:
        truth = getattr(step, name)
        truths = truth if isinstance(truth, tuple) else (truth,)
        numbers = self.numbers[name]
        if name == "eta" and numbers[0].stands_for(-truth):  # some books define η as 2Kᵢⱼ − Kᵢᵢ − Kⱼⱼ
            return True
        return all(number.stands_for(value) for number, value in zip(numbers, truths, strict=True))


def read_smo_claims(claimed: Iterable[Any] | None, n_points: int, exact: bool) -> list[SmoClaim]:
    """Each claim is a pair (α, b), or a dict of any of the QUANTITIES and "pair"."""
    try:
        steps = [] if claimed is None else [_named(step) for step in claimed]
    except (TypeError, ValueError):
        raise InputError(
            'claimed must list one pair (α, b) for each step, such as [(["1/4", 0, "1/4"], -2)], or one dict.'
        ) from None
    return [_read_claim(step, number, n_points, exact) for number, step in enumerate(steps, 1)]


def read_pair(pair: Any, n_points: int) -> Pair:
    """Two different indices."""
    if isinstance(pair, str) or np.shape(np.array(pair, dtype=object)) != (2,):
        raise InputError(f"A pair is two point indices, such as (0, 2), not {pair!r}.")
    i, j = (whole(index, "Each index of a pair", 0) for index in pair)
    if max(i, j) >= n_points:
        raise InputError(f"A pair holds the index {max(i, j)}, but the points have the indices 0 to {n_points - 1}.")
    if i == j:
        raise InputError(f"A pair names point {i + 1} twice. SMO moves two different multipliers.")
    return i, j


def _named(step: Any) -> dict[str, Any]:
    if isinstance(step, Mapping):
        return dict(step)
    alpha, b = step
    return {"alpha": alpha, "b": b}


def _read_claim(step: dict[str, Any], number: int, n_points: int, exact: bool) -> SmoClaim:
    pair = step.pop("pair", None)
    unknown = [name for name in step if name not in QUANTITIES]
    if unknown or not (step or pair is not None):
        holds = f"holds {unknown[0]!r}" if unknown else "is empty"
        raise InputError(f"Step {number} {holds}. A step may hold pair, {', '.join(QUANTITIES)}.")
    numbers = {}
    for name, typed in step.items():
        length = {"E": 2, "alpha": n_points}.get(name, 1)
        entries = np.array(listed(typed) if length > 1 else typed, dtype=object).ravel().tolist()
        if len(entries) != length:
            wanted = "be one number" if length == 1 else f"have {length} entries"
            raise InputError(f"{name} of step {number} must {wanted}, but it has {len(entries)}.")
        numbers[name] = [Written.of(entry, f"{name} of step {number}", exact) for entry in entries]
    return SmoClaim(numbers, None if pair is None else read_pair(pair, n_points))
