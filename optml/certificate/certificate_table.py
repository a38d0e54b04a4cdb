"""The certificates of many problems as one table of figures. A thousand classes have half a million pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from optml.certificate.verdict import CONDITIONS, Certificate
from optml.core.arrays import Floats

# The table's columns. The two conditions of feasibility hold exactly, so they need none.
PRIMAL, DUAL, GAP, ROUNDING, SUM_ERROR, SLACKNESS, WORST_POINT = range(7)
N_FIGURES = 7


@dataclass(frozen=True, eq=False)
class CertificateTable:
    """A line of `figures` for each problem, in the words of `like`. Those in `others` have a certificate instead."""

    like: Certificate
    figures: Floats
    others: dict[int, Certificate]

    def __getitem__(self, index: int) -> Certificate:
        return self.others[index] if index in self.others else self._filled_in(self.figures[index])

    def over_pairs(self, names: Sequence[tuple[Any, Any]]) -> Certificate:
        """As `Certificate.over_pairs`, without making each pair's certificate until it is asked for."""
        parts = list(self.others.values())
        if len(parts) < len(self.figures):
            lines = np.delete(self.figures, list(self.others), axis=0) if parts else self.figures
            merged = lines.max(axis=0)
            merged[[PRIMAL, DUAL]] = lines[:, : DUAL + 1].sum(axis=0)
            merged[WORST_POINT] = lines[lines[:, SLACKNESS].argmax(), WORST_POINT]
            parts.append(self._filled_in(merged))
        return Certificate.over_pairs(_ByName(names, self), parts)

    def _filled_in(self, line: Floats) -> Certificate:
        primal, dual, gap, rounding, sum_error, slackness, point = line.tolist()
        residuals = dict(zip(CONDITIONS, (0.0, 0.0, sum_error, slackness), strict=True))
        points = dict(zip(CONDITIONS, (None, None, None, int(point) if slackness else None), strict=True))
        return replace(
            self.like, primal=primal, dual=dual, gap=gap, residuals=residuals, worst_points=points, rounding=rounding
        )


class _ByName(Mapping[tuple[Any, Any], Certificate]):
    def __init__(self, names: Sequence[tuple[Any, Any]], table: CertificateTable) -> None:
        self._names, self._table = names, table

    @cached_property
    def _places(self) -> dict[tuple[Any, Any], int]:
        return {name: index for index, name in enumerate(self._names)}

    def __getitem__(self, name: tuple[Any, Any]) -> Certificate:
        return self._table[self._places[name]]

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))
