"""Which method to use, and when to give up SMO for the active-set method.

Costs are rough nanoseconds, counted and not timed, so that a fit takes the same steps on every run.
"""

import math
from dataclasses import dataclass

from optml.core.compiled import inlined
from optml.core.simd import MAX_TAG

EXACT_BLOCK = 4096  # free variables; their block and its factor take 300 MB
ROUND_COST = 3e4  # of the Python in one round
LARGEST_FACTOR = 5000  # rows of a matrix that is held whole and factorised: 200 MB
LONG_FACTORING = 2500  # rows; a larger factor takes long enough to be waited for on another thread
_STIFF = 1e4  # C·K(x, x); past this SMO crawls, unless there are few rows for each feature

# Of the exact method's cost. SMO is stuck once it has spent the first without halving that cost, or the second without
# cutting the violation by ten.
_PATIENCE_WITH_COST, _PATIENCE_WITH_VIOLATION = 0.4, 5
_NEWCOMERS = 30  # that join the free variables in a block, as a rule
_LEAVING = 0.3  # the share of the undecided that do leave their bound


def suits_smo(n_rows: int, width: int, stiffness: float) -> bool:
    """For a linear kernel, SMO beats Newton's method on wide data, and on small data unless C is large."""
    if n_rows <= min(2 * width, LARGEST_FACTOR):
        return True
    is_small = n_rows <= min(8 * width + 600, MAX_TAG)  # a line through the sizes at which the two were level
    return is_small and stiffness < _STIFF


@inlined
def step_cost(size: int) -> float:
    """Of one SMO step on a working set of this size."""
    return 60 + 0.25 * size


def block_cost(size: int, pivots: float, entry_cost: float) -> float:
    """Of one round of the active-set method: making the block, factorising it, and a few passes over it for a pivot."""
    return 3 * ROUND_COST + size**2 * (2 + entry_cost + size / 150 + 0.6 * pivots)


def exact_cost(n_active: int, n_free: int, n_undecided: int, violation: float, entry_cost: float) -> float:
    """Of finishing by the active-set method from here. The undecided are at a bound, but could yet leave it."""
    size = min(n_free, EXACT_BLOCK) + _NEWCOMERS
    pivots = 3 + _LEAVING * n_undecided + size * min(1.0, 3 * violation)  # far off, every free variable may change
    blocks = 3 * (n_free / EXACT_BLOCK) ** 2 if n_free > EXACT_BLOCK else 1.0
    return blocks * block_cost(size, pivots, entry_cost) + _LEAVING * n_undecided * n_active * entry_cost


@dataclass
class Ledger:
    """What SMO has spent since it last cut the violation by ten, and since the exact method's cost last halved."""

    violation: float = math.inf
    exact_cost: float = math.inf
    on_decade: float = 0.0
    on_halving: float = 0.0

    def spend(self, cost: float) -> None:
        self.on_decade += cost
        self.on_halving += cost

    def favours_exact(self, violation: float, goal: float, exact_cost: float) -> bool:
        """Whether SMO will neither finish sooner, nor go on making the exact method cheaper by more than it spends."""
        decades_left = math.log10(violation / goal)
        stuck = self.on_halving > _PATIENCE_WITH_COST * exact_cost
        stuck |= self.on_decade > _PATIENCE_WITH_VIOLATION * exact_cost
        if stuck and self.on_decade * max(decades_left, 1.0) > exact_cost:
            return True
        if not 0.5 < exact_cost / self.exact_cost < 2:
            self.exact_cost, self.on_halving = exact_cost, 0.0
        if violation < 0.1 * self.violation:
            self.violation, self.on_decade = violation, 0.0
        return False
