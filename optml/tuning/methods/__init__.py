"""How candidates are proposed. A method is a function `search(evaluator, options, rng)`, named in `METHODS`.

It hands points to the evaluator until it is content, and returns nothing: the evaluator keeps the record and picks
the winner. When a budget is spent the evaluator raises `BudgetSpent`, which the method lets pass. A method draws only
from `rng`, because a search resumes by running it again on the recorded scores.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TypeAlias

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.core.validation import one_of, whole

Method: TypeAlias = Callable[..., None]

METHODS = {"pso": "swarm:search", "ga": "genetic:search", "grid": "grid_search:search", "gradient": "gradient:search"}


@dataclass
class MethodOptions:
    """A method stops after `n_iterations`, or after `patience` in a row that gain no more than `ftol`.

    `n_particles` is the size of a swarm or a population. `per_feature` asks for one RBF width for each feature.
    """

    n_particles: int
    n_iterations: int
    patience: int
    inertia: float
    cognitive: float
    social: float
    ftol: float = 1e-12
    per_feature: bool = False

    def __post_init__(self) -> None:
        self.n_particles = whole(self.n_particles, "n_particles", 1)
        self.n_iterations = whole(self.n_iterations, "n_iterations", 1)
        self.patience = whole(self.patience, "patience", 1)
        for name in ("inertia", "cognitive", "social"):
            weight = to_float(getattr(self, name), name)
            if not 0 <= weight < math.inf:
                raise InputError(f"{name} must be a finite number of at least 0, not {weight!r}.")
            setattr(self, name, weight)

    def has_stalled(self, least_costs: Sequence[float]) -> bool:
        """Given the least cost so far after each iteration."""
        if len(least_costs) <= self.patience:
            return False
        return least_costs[-1] >= least_costs[-1 - self.patience] - self.ftol


def find_method(name: str | Method) -> Method:
    if callable(name):
        return name
    return resolve_name(f"{__name__}.{METHODS[one_of(name, 'method', METHODS)]}")


def latin_hypercube(n_points: int, n_axes: int, rng: np.random.Generator, usual: Floats | None = None) -> Floats:
    """Points in the unit cube, one in each slice of every axis, so that even a few cover it.

    The one nearest to `usual` moves onto it, along the axes where that is not NaN.
    """
    strata = rng.permuted(np.indices((n_points, n_axes))[0], axis=0)
    points = (strata + rng.random(strata.shape)) / n_points
    if usual is not None:
        nearest = np.nansum((points - usual) ** 2, axis=1).argmin()
        points[nearest] = np.where(np.isnan(usual), points[nearest], usual)
    return points
