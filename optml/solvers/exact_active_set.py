"""Solves the standard form in exact rationals, by an active-set method from any starting point.

Every step starts with all moving variables strictly inside their bounds, or with a newcomer that heads inwards, so
the objective rises strictly. No face's optimum is met twice, and the method ends.
"""

from flint import fmpq

from optml.certificate.exact_form import ExactForm, Vector, dot, reduced_rows
from optml.core.errors import SizeLimitError


class Unbounded(Exception):
    """The objective grows for ever along `ray`."""

    def __init__(self, ray: Vector) -> None:
        super().__init__()
        self.ray = ray


def maximise(form: ExactForm, start: Vector, max_moving: int | None = None) -> Vector:
    """An optimal β. K must be positive semidefinite on the directions that keep the sums."""
    beta = form.feasible(start)
    gradient = form.gradient(beta)
    newcomers: list[int] = []
    while True:
        moving = form.free(beta) + newcomers
        if max_moving is not None and len(moving) > max_moving:
            raise SizeLimitError(f"An exact step is limited to {max_moving} free multipliers here.")
        if moving and not _step(form, beta, gradient, moving):
            newcomers = []
        elif not (newcomers := _violators(form, beta, gradient)):
            return beta


def intercept_range(form: ExactForm, beta: Vector, group: int = 0) -> tuple[fmpq | None, fmpq | None]:
    """The optimal values of a group's b, for an optimal beta. None is infinite."""
    gradient = form.gradient(beta)
    top, bottom = form.extremes(beta, gradient, group)
    return None if top is None else gradient[top], None if bottom is None else gradient[bottom]


def _violators(form: ExactForm, beta: Vector, gradient: Vector) -> list[int]:
    """At a face's optimum: the worst variable at a bound, or the worst pair if their group has no free one."""
    if not form.sums:
        wrong = [i for i, slope in enumerate(gradient) if slope and form.can_move(beta, i, slope > 0)]
        return [max(wrong, key=lambda i: abs(gradient[i]))] if wrong else []
    free = form.free(beta)
    for group in range(len(form.sums)):
        top, bottom = form.extremes(beta, gradient, group)
        if top is None or bottom is None or gradient[top] <= gradient[bottom]:
            continue
        b = next((gradient[i] for i in free if form.groups[i] == group), None)
        return [top, bottom] if b is None else [top if gradient[top] - b >= b - gradient[bottom] else bottom]
    return []


def _step(form: ExactForm, beta: Vector, gradient: Vector, moving: list[int]) -> bool:
    """Move towards the optimum over these variables, in place. Returns whether it was reached before a bound."""
    changes, endless = _direction(form, gradient, moving)
    direction = [fmpq(0)] * len(beta)
    limits = [] if endless else [fmpq(1)]
    for i, change in zip(moving, changes, strict=True):
        direction[i] = change
        if change and (room := form.room(beta, i, change > 0)) is not None:
            limits.append(room / abs(change))
    if not limits:
        raise Unbounded(direction)
    length = min(limits)
    for i, pull in enumerate(form.times(direction)):
        beta[i] += length * direction[i]
        gradient[i] -= length * (pull + form.ridge[i] * direction[i])
    return not endless and length == 1


def _direction(form: ExactForm, gradient: Vector, moving: list[int]) -> tuple[Vector, bool]:
    """The step to the face's optimum or, if it has none, a direction without curvature along which D rises."""
    groups = sorted({form.groups[i] for i in moving}) if form.sums else []
    size, zero = len(moving) + len(groups), fmpq(0)
    right = [gradient[i] for i in moving] + [zero] * len(groups)
    system = [[form.K[i][j] for j in moving] + [int(form.groups[i] == g) for g in groups] for i in moving]
    system += [[int(form.groups[j] == g) for j in moving] + [0] * len(groups) for g in groups]
    for k, i in enumerate(moving):
        system[k][k] += form.ridge[i]
    rows, pivots = reduced_rows([[*row, value] for row, value in zip(system, right, strict=True)])

    def column(j: int) -> Vector:
        entries = dict(zip(pivots, (row[j] for row in rows), strict=True))
        return [entries.get(k, zero) for k in range(size)]

    if size not in pivots:
        return column(size)[: len(moving)], False
    # The system is symmetric and has no solution, so some vector of its null space is not orthogonal to `right`.
    for j in sorted(set(range(size)) - set(pivots)):
        null = column(j)
        null[j] = fmpq(-1)
        if slope := dot(null, right):
            break
    return [entry if slope > 0 else -entry for entry in null[: len(moving)]], True
