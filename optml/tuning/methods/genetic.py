"""A real-coded genetic algorithm from pymoo: tournaments, simulated binary crossover, polynomial mutation, elitism."""

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM

from optml.core.errors import InputError
from optml.tuning.evaluator import Evaluator
from optml.tuning.methods import MethodOptions, latin_hypercube

_SPREAD = 4  # of children about their parents; pymoo's 15 and 20 keep them too close for a dozen generations


def search(evaluator: Evaluator, options: MethodOptions, rng: np.random.Generator) -> None:
    """The genes lie in the unit cube, so an axis of no width is no special case."""
    if options.n_particles < 2:
        raise InputError("A genetic algorithm needs two parents. Set n_particles, its population, to at least 2.")
    low, high = evaluator.space.low, evaluator.space.high
    founders = latin_hypercube(options.n_particles, len(low), rng, evaluator.space.usual)
    algorithm = GA(options.n_particles, founders, crossover=SBX(eta=_SPREAD), mutation=PM(eta=_SPREAD))
    problem = Problem(n_var=len(low), n_obj=1, xl=0.0, xu=1.0)
    algorithm.setup(problem, seed=int(rng.integers(2**31)), termination=("n_gen", options.n_iterations))
    least_costs: list[float] = []
    while algorithm.has_next() and not options.has_stalled(least_costs):
        children = algorithm.ask()
        if children is None:  # no child differs from its parents
            return
        scores = evaluator.scores(low + (high - low) * children.get("X"))
        costs = np.nan_to_num(-scores, nan=np.finfo(float).max)
        algorithm.tell(infills=children.set("F", costs[:, None]))
        least_costs.append(min([costs.min(), *least_costs[-1:]]))
