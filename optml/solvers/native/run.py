"""The settings and the step count of one solve."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats
from optml.core.threads import checkpoint


class Diverged(Exception):
    """The multipliers grow without limit along `ray`, or past what float64 can resolve."""

    def __init__(self, ray: Floats) -> None:
        super().__init__()
        self.ray = ray


@dataclass
class Run:
    """A step is one SMO update, one pivot or one Newton step. `progress` is told the steps and the KKT violation."""

    tol: float = DEFAULT_TOL
    max_steps: int | None = None
    shrinking: bool = True
    progress: Callable[[int, float], None] | None = None
    steps: int = 0
    needs_margin: bool = False  # whether to give up on an answer whose w sinks into rounding
    margin_lost: bool = False  # whether that has happened
    by_passes: bool = False  # whether each step of a linear fit must be a pass over the rows, so never SMO's
    enough: float = 0.0  # a KKT violation at which the kernel solver stops, short of `tol`

    def allowance(self, wanted: int) -> int:
        """How many of the wanted steps may still be taken."""
        checkpoint()
        return wanted if self.max_steps is None else max(0, min(wanted, self.max_steps - self.steps))

    @contextmanager
    def at_tol(self, tol: float) -> Iterator[None]:
        before, self.tol = self.tol, tol
        try:
            yield
        finally:
            self.tol = before

    @contextmanager
    def for_a_correction(self, enough: float) -> Iterator[None]:
        """A correction to an answer is meant to be near 0, so it has no margin to lose and no size of its own."""
        before = self.needs_margin, self.enough
        self.needs_margin, self.enough = False, max(enough, self.enough)
        try:
            yield
        finally:
            self.needs_margin, self.enough = before

    @property
    def exhausted(self) -> bool:
        return self.allowance(1) == 0

    def report(self, violation: float) -> None:
        if self.progress is not None:
            self.progress(self.steps, violation)
