"""Judges many soft-margin problems in one pass, such as the pairs of a hundred classes.

Each figure is that of `kkt.py` for this one case: p = y = ±1, 0 ≤ yβ ≤ cap, and Σβ = 0. The problems lie end to end,
and a sum or a maximum is taken over each one's own stretch. An answer that does not pass here is not rejected: it is
left to `certify`, which knows the harder cases.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optml.certificate.kkt import CONSTANT
from optml.certificate.plane import CANCELLATION
from optml.core.arrays import EPS, Bools, Floats, Ints
from optml.kernels.grams import TiledGram
from optml.kernels.tiles import kernel_products


@dataclass(frozen=True)
class SoftMargins:
    """Problem k has the variables from starts[k] to starts[k + 1]. Each belongs to one of the `rows` of `gram`."""

    gram: TiledGram
    rows: Ints
    y: Floats
    caps: Floats
    starts: Ints

    @cached_property
    def owner(self) -> Ints:
        """Each variable's problem."""
        return np.arange(len(self.starts) - 1).repeat(self.starts[1:] - self.starts[:-1])

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        ends = self.y * self.caps
        return np.minimum(ends, 0.0), np.maximum(ends, 0.0)

    @cached_property
    def typical_squares(self) -> Floats:
        """Each problem's mean size of K(x, x)."""
        return self.total(self.gram.sizes[self.rows] ** 2) / (self.starts[1:] - self.starts[:-1])

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts[:-1])

    def largest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts[:-1])

    def times(self, beta: Floats) -> Floats:
        """Kβ, within each problem."""
        support = (beta != 0).nonzero()[0]
        ends = np.empty((len(self.starts), 2), dtype=np.int64)
        ends[:, 0], ends[:, 1] = self.starts, support.searchsorted(self.starts)
        return kernel_products(self.gram.formula, self.gram.points, self.rows, self.rows[support], beta[support], ends)


def judge_each(problems: SoftMargins, beta: Floats, b: Floats, names: Ints, tol: float) -> tuple[Bools, Floats]:
    """Which answers pass, and their figures as the lines of a `CertificateTable`. Row i is called names[i] there."""
    owner, total, largest, (lo, hi) = problems.owner, problems.total, problems.largest, problems.bounds
    with np.errstate(all="ignore"):  # a wild answer must fail, not warn
        values, sizes, bounds = problems.times(beta), np.abs(beta), problems.gram.error_bounds[problems.rows]
        noise = np.sqrt(total((beta * bounds) ** 2))[owner] * bounds + EPS * np.abs(b)[owner]
        r = problems.y - (values + b[owner])
        bound = np.where(r > 0, hi, lo)  # the β at which βr is largest
        distance, mass = np.abs(r), total(sizes)

        half_norm, linear = 0.5 * total(beta * values), total(problems.y * beta)
        primal, dual = half_norm + total(bound * r), linear - half_norm
        primal_noise = total((distance <= noise) * noise * problems.caps)
        dual_noise = np.sqrt(total((beta * noise) ** 2)) + EPS * np.abs(linear)
        scale = np.maximum(np.abs(primal), np.abs(dual))
        rounding = (primal_noise + dual_noise) / scale
        gap = np.abs(primal - dual) / scale + rounding

        visible = CANCELLATION / problems.typical_squares  # a larger error in β would visibly change f
        sum_error = np.abs(total(beta)) / np.minimum(mass, visible)
        off_bound = np.abs(bound - beta) / np.minimum(problems.caps, np.minimum(largest(sizes), visible)[owner])
        slackness = np.minimum(distance + noise / CANCELLATION, off_bound)
        worst_slackness = largest(slackness)

        inside = largest(np.maximum(lo - beta, beta - hi)) <= 0
        varies = largest(np.abs(values)) > CONSTANT * np.minimum(1.0, mass * problems.typical_squares)
        passes = inside & varies & (np.maximum(gap, np.maximum(sum_error, worst_slackness)) <= tol)

    at_worst, worst_rows = (slackness == worst_slackness[owner]).nonzero()[0][::-1], np.zeros(len(b), dtype=np.int64)
    worst_rows[owner[at_worst]] = names[problems.rows[at_worst]]
    figures = primal, dual, gap, np.maximum(largest(noise), rounding), sum_error, worst_slackness, worst_rows
    return passes, np.array(figures).T
