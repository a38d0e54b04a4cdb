"""Solves the standard form through its kernel, one working set at a time, without ever holding the whole matrix.

SMO improves small working sets. Once it would cost more to let SMO finish than to solve the free variables outright,
because it is close or because it crawls, the working set becomes the free set and the active-set method takes over.
Variables that are unlikely to move are set aside, and their gradients catch up later in one product.
"""

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.core.simd import MAX_TAG
from optml.solvers.native import switching, working_set
from optml.solvers.native.active_set import solve_block
from optml.solvers.native.run import Diverged, Run
from optml.solvers.native.smo import Limits, makes_rows_on_demand, smo
from optml.solvers.native.switching import EXACT_BLOCK, ROUND_COST, Ledger

SMO_BLOCK = 768
WHOLE = MAX_TAG + 1  # up to this many variables, SMO takes them all as its working set
FIRST_SAMPLE = 6000  # a larger problem is solved roughly on half its rows first, and that half likewise
_FAINTEST = 2e6  # times the rounding: the least size of f at which a margin can be certified


def solve(form: StandardForm, run: Run, start: Answer | None) -> Answer:
    state = State(form, run, start)
    state.optimise()
    return Answer(state.beta, form.intercepts(state.beta, state.gradient))


class State:
    def __init__(self, form: StandardForm, run: Run, start: Answer | None) -> None:
        self.form, self.run, self.gram, self.rows = form, run, form.gram, form.rows
        count = len(form.rows)
        self.beta = form.feasible(np.zeros(count) if start is None else start.beta)
        self.everything = self.active = np.arange(count)
        self.sizes = form.gram.sizes[form.rows]
        cold = not np.count_nonzero(self.beta)
        self.gradient = form.p.copy() if cold else self._fresh_gradient(self.active)
        self.last_set = self.active[:0]
        self.set_aside: list[tuple[Ints, Floats]] = []  # variables, with the β that their gradient is for
        self.unseen: list[Ints] = []  # halves that the sample has yet to take in
        if cold and run.shrinking and count > FIRST_SAMPLE:
            order = np.random.default_rng(0).permutation(count)
            while len(order) > FIRST_SAMPLE:
                order, later = np.array_split(order, 2)
                self.unseen.append(np.sort(later))
            self.active = np.sort(order)

    def optimise(self) -> None:
        ledger = Ledger()
        review_at = 0.05  # what was set aside early is looked at again, once, before the fine work
        exact_rounds, stalls, best, stay_exact = 0, 0, np.inf, False
        while not self.run.exhausted and stalls < 3 and exact_rounds < 200 + len(self.beta) // 10:
            violation, goal = self._survey()
            if self.unseen and violation < 1.5 * self.unit:
                self._take_in(self.unseen.pop())
                ledger = Ledger()
                continue
            done = not violation > goal or (self.run.needs_margin and self.unit < _FAINTEST * self.noise)
            switch = not (done or stay_exact) and ledger.favours_exact(violation, goal, self._exact_cost(violation))
            review = violation < review_at * self.unit
            if len(self.active) < len(self.beta) and (done or switch or review):
                self._catch_up()
                review_at = 0.0 if review else review_at
            elif done:
                return
            elif switch or stay_exact:
                self._shrink(violation)
                gained = self._exact_round(goal)
                stalls = 0 if gained or violation < 0.5 * best else stalls + 1
                stay_exact, exact_rounds = self.n_free < EXACT_BLOCK, exact_rounds + 1
                best, ledger = min(best, violation), Ledger()
            else:
                self._shrink(violation)
                ledger.spend(self._smo_round(violation, goal))
        self._catch_up()

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.active, self.gradient, self.beta, self.form.lo, self.form.hi, self.form.groups

    def _survey(self) -> tuple[float, float]:
        """The largest difference of gradients in any pair that could improve, and the one at which to stop.

        That is where the gap comes within tol, or the level of rounding if that is higher.
        """
        form = self.form
        found = working_set.survey(*self._arrays(), len(form.sums), self.sizes, form.p)
        self.top, self.bottom, violation, self.n_free, self.n_idle, totals = found
        mass, free_widths, terms, linear, quadratic = totals
        self.n_undecided = len(self.active) - self.n_idle - self.n_free
        self.noise = EPS * (2 * terms + form.p_size)
        if form.may_diverge and not self.noise < 1e-3 * form.unit:
            raise Diverged(self.beta)
        self.unit = max(form.unit_at(abs(quadratic), mass), self.noise) or form.unit
        self.violation = violation
        self.run.report(violation / self.unit)
        # The gap is at most the violation times the free variables' widths, and is measured against D.
        level = min(self.unit, abs(2 * linear - quadratic) / mass) if mass else self.unit
        share = mass / free_widths if mass < free_widths < np.inf else 1.0
        return violation, max(0.1 * self.run.tol * level * share, self.run.enough, self.noise, 1e-300)

    def _exact_cost(self, violation: float) -> float:
        counts = len(self.active), self.n_free, self.n_undecided
        return switching.exact_cost(*counts, violation / self.unit, self.gram.cost)

    def _set_idle_aside(self, caution: float, least_share: float) -> None:
        idle = working_set.idle(*self._arrays(), self.top + caution, self.bottom - caution)
        if np.count_nonzero(idle) > least_share * len(self.active):
            self.set_aside.append((self.active[idle], self.beta.copy()))
            self.active = self.active[~idle]

    def _shrink(self, violation: float) -> None:
        if self.run.shrinking and len(self.active) > WHOLE and self.n_idle > 0.25 * len(self.active):
            self._set_idle_aside(0.5 * violation + 0.01 * self.unit, 0.2)

    def _take_in(self, variables: Ints) -> None:
        """Double the sample. The rough answer so far already tells which rows lie far from the margin."""
        self.gradient[variables] = self._fresh_gradient(variables)
        self.active = np.sort(np.concatenate([self.active, variables]))
        self._set_idle_aside(0.0, 0.0)

    def _catch_up(self) -> None:
        for variables, old_beta in self.set_aside:
            self.gradient[variables] -= self.form.pull(variables, self.everything, self.beta - old_beta)
        for variables in self.unseen:
            self.gradient[variables] = self._fresh_gradient(variables)
        self.active, self.set_aside, self.unseen = self.everything, [], []

    def _fresh_gradient(self, variables: Ints) -> Floats:
        own = self.form.p[variables] - self.form.ridge[variables] * self.beta[variables]
        return own - self.form.pull(variables, self.everything, self.beta)

    def _move(self, chosen: Ints, values: Floats, gradients: Floats) -> Floats:
        """Give the chosen variables new values and gradients, and update the other active ones. Returns the change."""
        change = values - self.beta[chosen]
        if len(others := working_set.without(self.active, chosen, len(self.beta))):
            self.gradient[others] -= self.form.pull(others, chosen, change)
        self.beta[chosen], self.gradient[chosen] = values, gradients
        return change

    def _smo_round(self, violation: float, goal: float) -> float:
        """Returns what it cost, or little of that while the work is to find support vectors: that is no crawl."""
        form, count = self.form, len(self.active)
        if count <= 2 * SMO_BLOCK or (count <= WHOLE and makes_rows_on_demand(self.gram, count)):
            chosen = self.active  # nothing outside the working set can undo its work, so it goes far
            cheap_steps = int(5 * ROUND_COST / switching.step_cost(count))
            limits = max(0.005 * violation, goal / 2), max(2e-3 * goal, self.run.enough / 5, self.noise), cheap_steps
        else:
            self.last_set = chosen = np.concatenate([self._next_set(group) for group in range(len(form.sums))])
            limits = max(0.15 * violation, goal / 2), goal, 0
        variables = self.gradient, self.beta, form.lo, form.hi, form.ridge, form.groups
        budget = self.run.allowance(max(2 * len(chosen), 1500))
        values, gradients, steps = smo(self.gram, self.rows[chosen], chosen, variables, Limits(*limits, budget))
        self.run.steps += max(steps, 1)
        entries = np.count_nonzero(self._move(chosen, values, gradients)) * count
        cost = ROUND_COST + entries * self.gram.cost + steps * switching.step_cost(len(chosen)) + 10 * count
        searching = steps < len(chosen) < count and 2 * self.n_free < len(chosen) and violation > 0.1 * self.unit
        return 0.05 * cost if searching else cost

    def _next_set(self, group: int) -> Ints:
        """A group's share of a working set: its worst violators, and those of the last set that are still free."""
        size = SMO_BLOCK // len(self.form.sums)
        kept = working_set.still_free(self.last_set, *self._arrays()[2:], group, size // 2)
        return working_set.choose(*self._arrays(), group, kept, size)

    def _exact_set(self) -> Ints:
        """The free variables, or the worst of them if they are too many, and the likeliest newcomers."""
        form, free = self.form, self.form.free(self.beta).nonzero()[0]
        if len(free) > EXACT_BLOCK:
            middle = (self.top + self.bottom)[form.groups[free]] / 2
            free = free[np.argsort(-np.abs(self.gradient[free] - middle))[:EXACT_BLOCK]]
        newcomers = 32 + len(free) // 16 + min(self.n_undecided, 256)
        kept = [free[form.groups[free] == group] for group in range(len(form.sums))]
        sets = [working_set.choose(*self._arrays(), g, own, len(own) + newcomers) for g, own in enumerate(kept)]
        return np.concatenate(sets)

    def _exact_round(self, goal: float) -> bool:
        """Returns whether it gained more than rounding."""
        form, chosen = self.form, self._exact_set()
        before = self._fresh_gradient(chosen) if goal < 1e3 * self.noise else self.gradient[chosen]
        after, values, rows, ridge = before.copy(), self.beta[chosen], self.rows[chosen], form.ridge[chosen]
        K = self.gram.block(rows, rows)
        K.flat[:: len(K) + 1] += ridge
        block = values, form.lo[chosen], form.hi[chosen], form.groups[chosen]
        solve_block(K, np.sqrt(self.sizes[chosen] ** 2 + ridge), after, block, goal, self.run)
        change = self._move(chosen, values, after)
        return bool(change @ (before + after) > goal * np.abs(change).sum())
