"""Particle swarm optimisation on pyswarms' operators, with a private random stream and no logging.

Each step is  v ← w·v + c₁·r₁·(own best − x) + c₂·r₂·(swarm's best − x),  x ← x + v,  with r₁, r₂ uniform on [0, 1].
The velocity is clamped to half the width of the box, and the position to the box.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import SolverError
from optml.tuning.evaluator import Evaluator
from optml.tuning.methods import MethodOptions, latin_hypercube

_IMPORT_LOCK = threading.Lock()


@dataclass(frozen=True)
class SwarmResult:
    """The best point found, the best cost after each iteration, and how many evaluations were not finite."""

    position: Floats
    cost: float
    history: Floats
    n_failed: int


class NoCandidateError(SolverError):
    """Every point that the swarm tried had an infinite or NaN cost."""


def search(evaluator: Evaluator, options: MethodOptions, rng: np.random.Generator) -> None:
    space = evaluator.space
    with suppress(NoCandidateError):  # the evaluator knows why they failed, and says so
        minimise(lambda x: -evaluator.scores(x), space.low, space.high, options, rng, space.usual)


def minimise(
    costs_of: Callable[[Floats], Floats],
    low: Floats,
    high: Floats,
    settings: MethodOptions,
    rng: np.random.Generator,
    usual: Floats | None = None,
) -> SwarmResult:
    """Minimise over the box [low, high]. `costs_of` takes one position a row; a cost that is not finite is skipped."""
    with _IMPORT_LOCK:
        backend, star = _pyswarms()
    swarm = _new_swarm(backend, low, high, settings, rng, usual)
    history: list[float] = []
    n_failed = 0
    for _ in range(settings.n_iterations):
        costs = np.asarray(costs_of(swarm.position), dtype=np.float64)
        n_failed += int((~np.isfinite(costs)).sum())
        swarm.current_cost = np.where(np.isfinite(costs), costs, np.inf)
        swarm.pbest_pos, swarm.pbest_cost = backend.operators.compute_pbest(swarm)
        swarm.best_pos, swarm.best_cost = star.compute_gbest(swarm)
        history.append(float(swarm.best_cost))
        if settings.has_stalled(history):
            break
        if np.isfinite(swarm.best_cost):
            _move(backend.operators, swarm, low, high, rng)
        else:  # there is nothing to move towards yet
            swarm = _new_swarm(backend, low, high, settings, rng, None)
    if not np.isfinite(history[-1]):
        raise NoCandidateError(f"No candidate could be evaluated: all {n_failed} costs were infinite or NaN.")
    return SwarmResult(swarm.best_pos, history[-1], np.array(history), n_failed)


@cache
def _pyswarms() -> tuple[Any, Any]:
    """Import pyswarms. Its modules and constructors would each replace the root log handlers and open ./report.log."""
    with mock.patch("logging.config.dictConfig"):
        from pyswarms import backend
        from pyswarms.backend.topology import Star

        return backend, Star()


def _new_swarm(
    backend: Any, low: Floats, high: Floats, settings: MethodOptions, rng: np.random.Generator, usual: Floats | None
) -> Any:
    shape = (settings.n_particles, len(low))
    position = np.clip(low + (high - low) * latin_hypercube(*shape, rng, usual), low, high)
    return backend.Swarm(
        position,
        (high - low) * rng.uniform(-0.5, 0.5, shape),
        options={"w": settings.inertia, "c1": settings.cognitive, "c2": settings.social},
        pbest_cost=np.full(shape[0], np.inf),
        best_pos=position[0],
    )


def _move(operators: Any, swarm: Any, low: Floats, high: Floats, rng: np.random.Generator) -> None:
    # pyswarms draws from numpy's global state, so its own code is run with `np.random` bound to our generator.
    private = {**vars(operators), "np": SimpleNamespace(random=rng)}
    compute_velocity = FunctionType(operators.compute_velocity.__code__, private)
    fastest = (high - low) / 2
    swarm.velocity = compute_velocity(swarm, (-fastest, fastest), lambda v, clamp, **_: v.clip(*clamp), None)
    swarm.position = operators.compute_position(swarm, (low, high), lambda x, bounds: x.clip(*bounds))
