"""Solves the standard form through its kernel, one working set at a time, without ever holding the whole matrix.

SMO improves small working sets. Once it would cost more to let SMO finish than to solve the free variables outright,
because it is close or because it crawls, the working set becomes the free set and the active-set method takes over.
Variables that are unlikely to move are set aside, and their gradients catch up later in one product.

A large problem starts in float32, which is twice as fast. When that has given what it can, the variables near the
margin get new gradients in float64, and the others stay aside.
"""

import math
from collections.abc import Callable

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.kernels.grams import Gram, TiledGram, non_zero_terms
from optml.solvers.native import low_rank, switching, working_set
from optml.solvers.native.active_set import solve_block
from optml.solvers.native.run import Diverged, Run
from optml.solvers.native.smo import LARGEST_SET, Limits, makes_rows_on_demand, smo
from optml.solvers.native.switching import EXACT_BLOCK, ROUND_COST, Ledger
from optml.solvers.native.variables import GRADIENT, HI, LO, RIDGE, SIZE, P, Variables

SMO_BLOCK = 768  # variables in a working set; their kernel rows then just fit the processor's cache
_HELD_BLOCK = 384  # fewer, where each entry has to be fetched from far away in memory
WHOLE = LARGEST_SET  # up to this many variables, SMO takes them all as its working set
FIRST_SAMPLE = WHOLE  # a larger problem is solved roughly on half its rows first, and that half likewise

# Violations, in the problem's unit.
_SAMPLE_SOLVED = 1.5  # or rather in the mean |p|; a sample then tells which rows lie far from the margin
_REVIEW_AT = 0.15  # what was set aside early is looked at again, once, before the fine work
_SEARCHING = 0.1  # above this, rounds mostly find new support vectors

# What a round of SMO leaves of the violation. Variables outside a working set would undo any finer work.
_LEFT_BY_A_PART, _LEFT_BY_THE_WHOLE = 0.15, 0.005
_LEFT_AT_BEST, _FREE_STEPS = 0.01, 200  # it goes on towards this while its steps cost less than the round's Python
_GAP_SHARE = 0.1  # of tol, which leaves the rest for rounding
_IDEAL = 2e-3  # of the goal; SMO goes that far while it is cheap, so that equal problems give equal models
_FAINTEST = 2e6  # times the rounding: the least size of f at which a margin can be certified
_FADING = 1e11  # times the rounding; f is then as small beside its terms as it is at C = 1e5
_UNRESOLVED = 1e-3  # of the unit; multipliers that cause more rounding than this are diverging
_FEWEST_STEPS = 1500  # that a round of SMO is allowed; fewer would be mostly Python
_CHEAP_ROUNDS = 5  # rounds' worth of Python, which is what finishing by the active-set method costs at least
_NEAR_ROUNDING = 1e3  # times the rounding; the drift of a gradient that was often updated would show in such a goal
_LEAST_CAUTION = 0.01  # of the unit, since gradients still move when the violation is small
_SEARCH_DISCOUNT = 0.05  # of a round's cost
_MAX_STALLS = 3  # exact rounds in a row that gain nothing but rounding
_TINY = 1e-300

_FLOAT32_EPS = float(np.finfo(np.float32).eps)
_FLOAT32_UNITS = 1e-6, 1e9  # the squares of gradients then stay within its range
_COARSE_GOAL = 0.15  # of float32's rounding as estimated, which as a rule is ten times what it is
_TOO_COARSE = 0.05  # of the unit; with more rounding than this, float32 would mislead
_LARGEST_SPREAD = 16  # times the working set: the pool of violators that it is drawn from
_CAUTION = 0.2  # times the violation: how far a variable must be from moving, to be set aside


def solve(form: StandardForm, run: Run, start: Answer | None, in_float32: bool = True) -> Answer:
    state = State(form, run, start, in_float32)
    for rank in low_rank.RANKS if low_rank.applies(form) and not run.needs_margin else ():
        if state.optimise(patience=low_rank.cost(form, rank)):
            break
        if (beta := low_rank.solve(form, run, rank)) is not None:
            state = State(form, run, Answer(beta, form.sums), in_float32=False)
            state.optimise()
            break
    else:
        state.optimise()
    return Answer(state.beta, form.intercepts(state.beta, state.gradient))


class State:
    """Each variable is `active`, `aside` with the β that its gradient is for, or in a half that is still `unseen`.

    `gram` is the matrix in use. A gradient that came from float32 is off by up to `blur`, and `sharp` flags the others.
    """

    def __init__(self, form: StandardForm, run: Run, start: Answer | None, in_float32: bool = True) -> None:
        self.form, self.run, self.n_sums = form, run, len(form.sums)
        count = len(form.rows)
        self.beta = form.feasible(np.zeros(count) if start is None else start.beta)
        in_range = _FLOAT32_UNITS[0] < form.unit < _FLOAT32_UNITS[1] and not (form.may_diverge or form.outlying)
        self.gram = (form.gram.coarse() if in_float32 and in_range and count > WHOLE else None) or form.gram
        self.blur, self.sharp = 0.0, np.full(count, not self.is_coarse)
        self.aside: list[tuple[Variables, Floats]] = []
        self.aside_totals, self.spread = np.zeros(4), 1.0
        self.unseen: list[Variables] = []
        self.typical_p = min(float(np.abs(form.p).sum()) / count, form.unit) or form.unit

        self.stay_exact, self.exact_rounds, self.stalls, self.least_violation = False, 0, 0, np.inf
        self.ledger, self.spent = Ledger(), 0.0  # `spent` leaves out the work of finding support vectors
        if start is not None and not run.enough:  # it may be so near that one round of SMO costs more than finishing
            self.ledger.spend(_FEWEST_STEPS * switching.step_cost(min(count, SMO_BLOCK)))
        active = Variables.of(form, self.beta)
        if np.count_nonzero(self.beta):
            self._refresh(active)
        elif run.shrinking and count > FIRST_SAMPLE:
            by_row = np.arange(count).reshape(2 if form.twice else 1, -1).T  # a row's two variables stay together
            order = by_row[np.random.default_rng(0).permutation(len(by_row))]
            while order.size > FIRST_SAMPLE:
                order, later = np.array_split(order, 2)
                self.unseen.append(active.take(np.sort(later, axis=None)))
            active = active.take(np.sort(order, axis=None))
        self._activate(active)

    @property
    def is_coarse(self) -> bool:
        return self.gram is not self.form.gram

    def optimise(self, patience: float = np.inf) -> bool:
        """Returns whether it finished, within about so many nanoseconds in all. If not, it may be called again.

        Once it has, `beta` and `gradient` are those of all the variables.
        """
        review_at, is_current = _REVIEW_AT, False  # whether no variable has moved since all were last looked at
        while not (self.run.exhausted or self._is_stalled()):
            if self.spent > patience:
                return False
            violation, goal = self._survey()
            if self.unseen and violation < _SAMPLE_SOLVED * self.typical_p:
                self._take_in(self.unseen.pop())
                continue
            done = not violation > goal or self.run.margin_lost
            switch = not (done or self.stay_exact) and self._favours_exact(goal)
            review = violation < review_at * self.unit
            outgrown = self.is_coarse and (switch or self._needs_float64(done))

            if (self.aside or self.unseen) and not is_current and (done or switch or review or outgrown):
                self._catch_up()
                review_at, is_current = 0.0 if review else review_at, True
            elif outgrown:
                self.gram = self.form.gram
                self._sharpen()
            elif done:
                break
            else:
                self._shrink(violation)
                (self._exact_round if switch or self.stay_exact else self._smo_round)(violation, goal)
                is_current = False
        if (self.aside or self.unseen) and not is_current:
            self._catch_up()
        self.gradient = np.empty(len(self.beta))
        for part in self.active, *(part for part, _ in self.aside):
            self.gradient[part.ids] = part.gradient
        return True

    def _is_stalled(self) -> bool:
        """Each exact round takes in dozens of variables, so that too many rounds mean a cycle."""
        return self.stalls >= _MAX_STALLS or self.exact_rounds >= 200 + len(self.beta) // 10

    def _favours_exact(self, goal: float) -> bool:
        return self.ledger.favours_exact(self.violation, goal, self._exact_cost(self.violation))

    def _needs_float64(self, done: bool) -> bool:
        if self.stay_exact or self.blur > _TOO_COARSE * self.unit:
            return True
        return self.blur > self.run.enough if done else self.violation < _COARSE_GOAL * self.blur

    def _survey(self) -> tuple[float, float]:
        """The largest difference of gradients in any pair that could improve, and the one at which to stop.

        That is where the gap comes within tol, or the level of rounding if that is higher.
        """
        form, found = self.form, working_set.survey(self.active, self.n_sums)
        self.found, self.violation = found, found.violation
        mass, squares, linear, quadratic = (found.totals + self.aside_totals).tolist()
        rounding = 2 * math.sqrt(squares) * found.largest_size + form.p_size
        self.noise = EPS * rounding
        if self.is_coarse:
            self.blur = max(self.blur, _FLOAT32_EPS * rounding)
        if form.may_diverge and not self.noise < _UNRESOLVED * form.unit:
            raise Diverged(self.beta)
        self.unit = max(form.unit_at(abs(quadratic), mass), self.noise) or form.unit
        self.run.report(self.violation / self.unit)
        if self.run.needs_margin:
            self.run.margin_lost = self.unit < _FAINTEST * self.noise
            self.stay_exact |= self._is_fading() and found.n_free < SMO_BLOCK
        # The gap is at most the violation times the free variables' widths, and is measured against D.
        level = min(self.unit, abs(2 * linear - quadratic) / mass) if mass else self.unit
        share = mass / found.free_widths if mass < found.free_widths < np.inf else 1.0
        return self.violation, max(_GAP_SHARE * self.run.tol * level * share, self.run.enough, self.noise, _TINY)

    @property
    def n_undecided(self) -> int:
        """Variables that are at a bound, but could yet leave it."""
        return len(self.active) - self.found.n_idle - self.found.n_free

    def _is_fading(self) -> bool:
        """Whether w is shrinking towards 0, with no optimum in sight. SMO would take ever longer over each digit."""
        return self.unit < min(_FADING * self.noise, 0.1 * self.violation)

    def _exact_cost(self, violation: float) -> float:
        counts = len(self.active), self.found.n_free, self.n_undecided
        return switching.exact_cost(*counts, violation / self.unit, self.form.gram.cost)

    def _activate(self, variables: Variables) -> None:
        self.active, self.last_set = variables, variables.ids[:0]
        self._pull_on_active: Callable[[Ints, Floats], Floats] | None = None

    def _set_idle_aside(self, caution: float, least_share: float) -> None:
        idle = working_set.idle(self.active, self.found, caution)
        n_idle = int(np.count_nonzero(idle))
        if least_share * len(idle) < n_idle < len(idle):
            resting, active = self.active.split(idle)
            self.aside.append((resting, self.beta.copy()))
            self.aside_totals += working_set.survey(resting, self.n_sums).totals
            last_set = (np.cumsum(~idle) - 1)[self.last_set[~idle[self.last_set]]]
            self._activate(active)
            self.last_set, self.found = last_set, self.found._replace(n_idle=max(self.found.n_idle - n_idle, 0))

    def _shrink(self, violation: float) -> None:
        """Only if a quarter of the variables may go, and a fifth do: each time costs a copy of the others."""
        if self.run.shrinking and len(self.active) > WHOLE and self.found.n_idle > 0.25 * len(self.active):
            self._set_idle_aside(_CAUTION * violation + _LEAST_CAUTION * self.unit, 0.2)

    def _take_in(self, variables: Variables) -> None:
        """Double the sample. The rough answer so far already tells which rows lie far from the margin."""
        self._refresh(variables)
        self._activate(Variables.joined([self.active, variables]))
        self._set_idle_aside(0.0, 0.0)
        self.ledger = Ledger()

    def _catch_up(self) -> None:
        """Bring every variable's gradient up to date, and make active all that could move."""
        for part, old_beta in self.aside:
            gram = self.gram if self.sharp[part.ids].all() else self.form.gram.coarse() or self.gram
            self.sharp[part.ids] &= gram is self.form.gram
            part.gradient -= self._pull(gram, part.rows)(self.form.rows, self.beta - old_beta)
        for part in self.unseen:
            self._refresh(part)
        self._activate(Variables.joined([self.active, *(part for part, _ in self.aside), *self.unseen]))
        self.aside, self.unseen, self.aside_totals = [], [], np.zeros(4)
        if self.blur and not self.is_coarse:
            self._sharpen()

    def _sharpen(self) -> None:
        """Set aside the variables that float32 shows to be idle, and give the others their gradients in float64."""
        self.found = working_set.survey(self.active, self.n_sums)
        self._activate(self.active)
        self._set_idle_aside(2 * self.blur + _CAUTION * self.found.violation, 0.0)
        blurred = (~self.sharp[self.active.ids]).nonzero()[0]
        if len(blurred):
            part = self.active.take(blurred)
            self._refresh(part)
            self.active.gradient[blurred], self.sharp[part.ids] = part.gradient, True

    def _refresh(self, variables: Variables) -> None:
        """Compute their gradients from nothing."""
        own = variables.table[P] - variables.table[RIDGE] * variables.beta
        variables.gradient[:] = own - self._pull(self.gram, variables.rows)(self.form.rows, self.beta)

    def _pull(self, gram: Gram, rows: Ints, often: bool = False) -> Callable[[Ints, Floats], Floats]:
        """The function (columns, β) → K[rows, columns] @ β. Two variables of one row share their kernel values."""
        places = None
        if self.form.twice:
            is_used = np.bincount(rows) > 0
            rows, places = is_used.nonzero()[0], (np.cumsum(is_used) - 1)[rows]
        product = gram.product_at(rows) if often else lambda *terms: gram.product(rows, *terms)

        def pull(columns: Ints, beta: Floats) -> Floats:
            if places is None:
                return product(*non_zero_terms(columns, beta))
            net = np.bincount(columns, beta).astype(np.float64, copy=False)
            return product(*non_zero_terms(np.arange(len(net)), net))[places]

        return pull

    def _adopt(self, chosen: Ints, moved: Variables) -> Floats:
        """Take over the new β of the active variables at these positions, and update gradients. Returns the change."""
        active, change = self.active, moved.beta - self.active.beta[chosen]
        if len(chosen) < len(active):
            self._pull_on_active = self._pull_on_active or self._pull(self.gram, active.rows, often=True)
            active.gradient -= self._pull_on_active(moved.rows, change)
        active.beta[chosen] = self.beta[moved.ids] = moved.beta
        active.gradient[chosen] = moved.gradient
        return change

    def _smo_round(self, violation: float, goal: float) -> None:
        count, floor = len(self.active), 0.5 * _COARSE_GOAL * self.blur if self.is_coarse else self.noise
        if count <= 2 * SMO_BLOCK or (count <= WHOLE and makes_rows_on_demand(self.gram, count)):
            chosen = np.arange(count)
            enough = max(_LEFT_BY_THE_WHOLE * violation, goal / 2)
            ideal = max(_IDEAL * goal, self.run.enough / 5, floor)
            limits = max(enough, ideal), ideal, int(_CHEAP_ROUNDS * ROUND_COST / switching.step_cost(count))
        else:
            self.last_set = chosen = self._next_set()
            limits = max(_LEFT_BY_A_PART * violation, goal / 2), max(_LEFT_AT_BEST * violation, goal / 2), _FREE_STEPS
        moved, budget = self.active.take(chosen), self.run.allowance(max(2 * len(chosen), _FEWEST_STEPS))
        levels = self._levels()[moved.groups] if violation < self.unit else 0.0  # gradients keep more digits without b
        moved.gradient -= levels
        steps = smo(self.gram, moved.rows, moved.table, self.n_sums, Limits(*limits, budget))
        moved.gradient += levels
        self.run.steps += max(steps, 1)
        n_moved = np.count_nonzero(self._adopt(chosen, moved))

        # The worst violators are often neighbours, so that a few steps satisfy them all. A wider pool then does better.
        self.spread = min(self.spread * 4, _LARGEST_SPREAD) if 4 * n_moved < len(chosen) else max(self.spread / 2, 1)
        cost = ROUND_COST + n_moved * count * self.gram.cost + steps * switching.step_cost(len(chosen)) + 3 * count
        mostly_new = steps < len(chosen) < count and 2 * self.found.n_free < len(chosen)
        if mostly_new and violation > _SEARCHING * self.unit:  # the work is to find support vectors, which is no crawl
            cost *= _SEARCH_DISCOUNT
        self.ledger.spend(cost)
        self.spent += cost

    def _levels(self) -> Floats:
        """Each group's b, roughly."""
        middle = (self.found.top + self.found.bottom) / 2
        return np.where(np.isfinite(middle), middle, 0.0) if self.n_sums else np.zeros(1)

    def _next_set(self) -> Ints:
        """The worst violators, and for up to half of the set, those of the last one that are still free."""
        table, last = self.active.table, self.last_set
        beta = self.active.beta[last]
        size = SMO_BLOCK if isinstance(self.gram, TiledGram) else _HELD_BLOCK
        kept = last[(table[LO][last] < beta) & (beta < table[HI][last])][: size // 2]
        return working_set.choose(self.active, self.found, kept, size - len(kept), self.spread)

    def _exact_set(self) -> Ints:
        """The free variables, or the worst of them if they are too many, and the likeliest newcomers."""
        active = self.active
        free = active.free().nonzero()[0]
        if len(free) > EXACT_BLOCK:
            off_level = np.abs(active.gradient[free] - self._levels()[active.groups[free]])
            free = free[np.argsort(-off_level)[:EXACT_BLOCK]]
        newcomers = 32 + len(free) // 16 + min(self.n_undecided, 256)  # each costs a column, and may save a round
        return working_set.choose(active, self.found, free, newcomers * max(self.n_sums, 1))

    def _exact_round(self, violation: float, goal: float) -> None:
        chosen = self._exact_set()
        moved = self.active.take(chosen)
        if goal < _NEAR_ROUNDING * self.noise:
            self._refresh(moved)
        before, table = moved.gradient.copy(), moved.table
        K = self.gram.block(moved.rows, moved.rows)
        K.flat[:: len(K) + 1] += table[RIDGE]
        block = moved.beta, table[LO], table[HI], moved.groups, self.n_sums
        steps_before = self.run.steps
        solve_block(K, np.sqrt(table[SIZE] ** 2 + table[RIDGE]), table[GRADIENT], block, goal, self.run)
        self.spent += switching.block_cost(len(chosen), self.run.steps - steps_before, self.gram.cost)
        change = self._adopt(chosen, moved)
        gained = change @ (before + moved.gradient) > goal * np.abs(change).sum()  # more than rounding
        self.stalls = 0 if gained or violation < 0.5 * self.least_violation else self.stalls + 1
        self.least_violation, self.exact_rounds = min(self.least_violation, violation), self.exact_rounds + 1
        self.stay_exact, self.ledger = self.found.n_free < EXACT_BLOCK, Ledger()
