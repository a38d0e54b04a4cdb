"""All the optimal β of an exact problem: a polytope, explored with the simplex method under Bland's rule.

Every optimum has the same Kβ, so the same gradient. A variable whose gradient differs from b is held at its bound;
the others may move in any way that keeps Kβ and the sums.
"""

import copy
from collections.abc import Iterator, Sequence

from flint import fmpq

from optml.certificate.exact_form import Bounds, ExactForm, Vector, reduced_rows


class OptimalSet:
    """`beta` is always one optimal point. Questions are answered on copies, so it stays the same."""

    def __init__(self, form: ExactForm, beta: Vector, b: Vector) -> None:
        gradient = form.gradient(beta)
        on_margin = (i for i, offset in enumerate(form.per_variable(b)) if gradient[i] == offset)
        self.loose = [i for i in on_margin if not form.ridge[i] and (form.lo[i] is None or form.lo[i] != form.hi[i])]
        self.beta, self.lo, self.hi = list(beta), list(form.lo), list(form.hi)
        equations = [[form.K[i][j] for j in self.loose] for i in self.loose]
        if b:  # differences of rows are then enough, and are all that is fixed if K is semidefinite only on Σβ = 0
            equations = [[a - c for a, c in zip(row, equations[0], strict=True)] for row in equations[1:]]
        equations += [[int(form.groups[j] == group) for j in self.loose] for group in range(len(b))]
        rows, pivots = reduced_rows(equations) if self.loose else ([], [])
        self.rows = {
            self.loose[k]: dict(zip(self.loose, row, strict=True)) for k, row in zip(pivots, rows, strict=True)
        }
        for i in self.loose:  # a vertex has tidy fractions, whatever the starting point had
            if i not in self.rows and self.beta[i] not in (self.lo[i], self.hi[i]):
                self._move(i, -1 if self.lo[i] is not None else 1)

    def _copy(self) -> "OptimalSet":
        twin = copy.copy(self)
        twin.beta, twin.lo, twin.hi, twin.rows = list(self.beta), list(self.lo), list(self.hi), dict(self.rows)
        return twin

    def _room(self, i: int, upwards: bool) -> fmpq | None:
        bound = self.hi[i] if upwards else self.lo[i]
        return None if bound is None else abs(bound - self.beta[i])

    def _move(self, entering: int, way: int) -> None:
        """Move a non-basic variable as far as it goes, and exchange it with the basic one that stops it."""
        rates = {i: -way * row[entering] for i, row in self.rows.items() if row[entering]} | {entering: fmpq(way)}
        rooms = {i: self._room(i, rate > 0) for i, rate in rates.items()}
        length, leaving = min((room / abs(rates[i]), i) for i, room in rooms.items() if room is not None)
        for i, rate in rates.items():
            self.beta[i] += length * rate
        if leaving == entering:
            return
        old = self.rows.pop(leaving)
        new = {j: entry / old[entering] for j, entry in old.items()}
        for i, row in self.rows.items():
            if factor := row[entering]:
                self.rows[i] = {j: entry - factor * new[j] for j, entry in row.items()}
        self.rows[entering] = new

    def _push(self, i: int, way: int, once: bool = False) -> bool:
        """Take variable i as far that way as it goes, or only until it has moved. Returns whether it did."""
        before = self.beta[i]
        while self._room(i, way > 0) != 0 and not (once and self.beta[i] != before):
            helpers = [(i, way)]
            if i in self.rows:
                helpers = [(j, -way if entry > 0 else way) for j, entry in self.rows[i].items() if entry and j != i]
            helper = next(((j, sign) for j, sign in helpers if self._room(j, sign > 0) != 0), None)
            if helper is None:
                break
            self._move(*helper)
        return self.beta[i] != before

    def is_single_point(self) -> bool:
        twin = self._copy()
        return not any(twin._push(i, way, once=True) for i in self.loose for way in (1, -1))

    def zero_patterns(self) -> list[set[bool]]:
        """For each variable that has 0 as a bound, the truth values that "it is 0" takes over the set."""
        twin, seen = self._copy(), [{value == 0} for value in self.beta]
        for i in self.loose:
            outwards = 1 if self.lo[i] == 0 else -1
            if len(seen[i]) == 1 and twin._push(i, outwards if True in seen[i] else -outwards, once=True in seen[i]):
                for j in self.loose:
                    seen[j].add(twin.beta[j] == 0)
        return seen

    def range_of(self, i: int) -> tuple[fmpq, fmpq]:
        twin, ends = self._copy(), []
        for way in (-1, 1):
            if i in self.loose:
                twin._push(i, way)
            ends.append(twin.beta[i])
        return ends[0], ends[1]

    def _confine(self, i: int, low: fmpq | None, high: fmpq | None) -> bool:
        """Keep only the points with low ≤ βᵢ ≤ high. Returns whether there are any."""
        for bound, way, behind, ahead in ((low, 1, self.lo, self.hi), (high, -1, self.hi, self.lo)):
            if bound is None or (behind[i] is not None and way * (bound - behind[i]) <= 0):
                continue
            if way * (bound - self.beta[i]) > 0:
                if i not in self.loose or (ahead[i] is not None and way * (bound - ahead[i]) > 0):
                    return False
                limit, ahead[i] = ahead[i], bound
                self._push(i, way)
                ahead[i] = limit
                if self.beta[i] != bound:
                    return False
            behind[i] = bound
        return True

    def point_within(self, low: Bounds, high: Bounds) -> Vector | None:
        """An optimal β inside this box, if there is one."""
        twin = self._copy()
        return twin.beta if all(twin._confine(i, *ends) for i, ends in enumerate(zip(low, high, strict=True))) else None

    def vertices(self) -> list[Vector]:
        return sorted({tuple(map(str, vertex)): vertex for vertex in self._vertices(self.loose, ())}.values())

    def _vertices(self, undecided: Sequence[int], inside: tuple[int, ...]) -> Iterator[Vector]:
        """Each variable is at a bound or `inside`. It is a vertex when those inside cannot move."""
        if not undecided:
            if self.is_single_point():
                yield self.beta
            return
        i, *rest = undecided
        for bound in (self.lo[i], self.hi[i]):
            if bound is not None and (twin := self._copy())._confine(i, bound, bound):
                yield from twin._vertices(rest, inside)
        if len(inside) < len(self.rows):
            yield from self._vertices(rest, (*inside, i))
