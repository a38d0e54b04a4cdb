"""Runs SMO by hand on given pairs or by a rule, and marks a student's steps."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.textbook.tracing.hand_data import require_table_fits
from optml.textbook.tracing.hand_smo import EndlessStep, HandSmo, Pair, SmoStep
from optml.textbook.tracing.printing import BadStep
from optml.textbook.tracing.smo_claims import SmoClaim, read_pair, read_smo_claims
from optml.textbook.tracing.smo_faults import chosen_pair, wrong_step
from optml.textbook.tracing.smo_rules import RULES, extreme_pair
from optml.textbook.tracing.smo_trace import Ending, SmoTrace

DEFAULT_RULE = "max-violation"


def run_smo(
    machine: HandSmo,
    start: SmoStep,
    pairs: str | Sequence[Sequence[int]] | None,
    claimed: Iterable[Any] | None,
    max_steps: int,
    tol: Fraction,
) -> SmoTrace:
    """With no `pairs`, a claimed step may take any pair, and the other steps follow the default rule."""
    n = len(machine.y)
    claims = read_smo_claims(claimed, n, start.exact)
    states = [start]
    if pairs is None or isinstance(pairs, str):
        rule = one_of(DEFAULT_RULE if pairs is None else pairs, "pairs", RULES)
        source, limit = RULES[rule](machine, lambda: states[-1], tol), max_steps
    else:
        listed = _read_pairs(pairs, n)
        rule, source, limit = None, iter(listed), len(listed)
    require_table_fits(n, limit)

    ending: Ending = "limit"
    bad_step = None
    try:
        for number, claim in enumerate(claims, 1):
            due = _free_choice(machine, states[-1], claim) if pairs is None else next(source, None)
            bad_step = _fault(machine, states[-1], due, claim, number, rule)
            if bad_step or due is None:
                return SmoTrace(machine, states, rule, tol, "fault", bad_step, replayed=True)
            states.append(machine.step(states[-1], _as_claimed(machine, states[-1], due, claim)))
        ending = _carry_on(machine, states, source, limit)
    except EndlessStep:
        ending = "endless"
        if len(states) <= len(claims):
            bad_step = BadStep(len(states), None, "The dual has no maximum along this pair, so no step can be taken.")
    return SmoTrace(machine, states, rule, tol, ending, bad_step, replayed=bool(claims))


def _carry_on(machine: HandSmo, states: list[SmoStep], source: Iterator[Pair], limit: int) -> Ending:
    for pair in source:
        if len(states) > limit:
            return "limit"
        states.append(machine.step(states[-1], pair))
    return "done"


def _free_choice(machine: HandSmo, state: SmoStep, claim: SmoClaim) -> Pair:
    if claim.pair is not None:
        return claim.pair
    i, j = extreme_pair(machine, state)[0]
    return chosen_pair(machine, state, claim, otherwise=(i, j) if i != j else (0, 1))


def _as_claimed(machine: HandSmo, state: SmoStep, due: Pair, claim: SmoClaim) -> Pair:
    """The pair in the student's order. Either order gives the same α and b, but with other E, L and H on the way."""
    if claim.pair is not None:
        return claim.pair
    orders = due, (due[1], due[0])
    return min(orders, key=lambda pair: bool(claim.wrong_quantities(machine.step(state, pair))))


def _fault(
    machine: HandSmo, state: SmoStep, due: Pair | None, claim: SmoClaim, number: int, rule: str | None
) -> BadStep | None:
    if due is None:
        reason = "No pair is named for this step." if rule is None else "The rule finds no pair, so SMO has stopped."
        return BadStep(number, None, reason)
    if claim.pair is not None and set(claim.pair) != set(due):
        wanted, taken = (" and ".join(str(k + 1) for k in pair) for pair in (due, claim.pair))
        return BadStep(number, None, f"The next pair is points {wanted}, not {taken}.", due)
    pair = _as_claimed(machine, state, due, claim)
    if claim.wrong_quantities(machine.step(state, pair)):
        return BadStep(number, None, wrong_step(machine, state, pair, claim), pair)
    return None


def _read_pairs(pairs: Sequence[Sequence[int]], n_points: int) -> list[Pair]:
    if not hasattr(pairs, "__len__"):
        raise InputError(f"pairs must be {' or '.join(map(repr, RULES))}, or a list such as [(0, 2)], not {pairs!r}.")
    return [read_pair(pair, n_points) for pair in pairs]
