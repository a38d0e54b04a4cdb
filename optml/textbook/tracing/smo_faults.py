"""Which pair a student's step of SMO was taken on, and why the step is wrong."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, permutations
from typing import Any

from optml.textbook.tracing.hand_smo import EndlessStep, HandSmo, Pair, SmoStep
from optml.textbook.tracing.printing import brief
from optml.textbook.tracing.smo_claims import QUANTITIES, SmoClaim

_PAIRS_TRIED = 400  # every pair of 20 points
_PAIRS_TRIED_FOR_SLIPS = 40
_SLIPS_NAMED = 3  # several can give the same numbers, above all when they leave α where it was
_SYMBOLS = {"E": "(Eᵢ, Eⱼ)", "eta": "η", "unclipped": "αⱼ before clipping", "alpha": "α", "dual": "the dual value"}
_FORMULAS = {
    "E": "E = f(x) − y, with the α and b of the step before.",
    "eta": "η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ.",
    "L": "L = max(0, αⱼ − αᵢ) if the labels differ, and max(0, αᵢ + αⱼ − C) if they agree.",
    "H": "H = min(C, C + αⱼ − αᵢ) if the labels differ, and min(C, αᵢ + αⱼ) if they agree.",
    "unclipped": "It is αⱼ + yⱼ(Eᵢ − Eⱼ)/η.",
    "alpha": "Clip αⱼ + yⱼ(Eᵢ − Eⱼ)/η to [L, H], and then add −yᵢyⱼ Δαⱼ to αᵢ.",
    "b": "bᵢ = b − Eᵢ − yᵢ Δαᵢ Kᵢᵢ − yⱼ Δαⱼ Kᵢⱼ, and bⱼ is alike.",
    "dual": "It is Σα − ½ ΣΣ αₖαₗyₖyₗKₖₗ.",
}

Slip = tuple[str, dict[str, Any]]  # what went wrong, and the intermediate results that it changes


def chosen_pair(machine: HandSmo, state: SmoStep, claim: SmoClaim, otherwise: Pair) -> Pair:
    """The pair whose step gives the claim: rightly, or else by a slip. Failing both, the likeliest one."""
    pairs = list(islice(_likely_pairs(state, claim, otherwise), _PAIRS_TRIED))
    right = (pair for pair in pairs if _gives(machine, state, pair, claim))
    slipped = (pair for pair in pairs[:_PAIRS_TRIED_FOR_SLIPS] if _slip_behind(machine, state, pair, claim))
    return next(chain(right, slipped, pairs))


def wrong_step(machine: HandSmo, state: SmoStep, pair: Pair, claim: SmoClaim) -> str:
    """The first wrong quantity with its right value, and the slip that gives the claimed one."""
    right = machine.step(state, pair)
    name = claim.wrong_quantities(right)[0]
    symbol, truth = _SYMBOLS.get(name, name), getattr(right, name)
    if truth is None:
        return f"Here η = {brief(right.eta)}, so nothing is divided by it: αⱼ goes to the better end of [L, H]."
    cause = _slip_behind(machine, state, pair, claim) or _other_cause(machine, state, pair, claim) or _FORMULAS[name]
    found = f"{symbol} = {brief(truth)}, not {brief(claim.written(name))}".replace("= ≈", "≈ ")
    return f"The step on i = {pair[0] + 1} and j = {pair[1] + 1} gives {found}. {cause}"


def _changed(state: SmoStep, claim: SmoClaim) -> list[int]:
    written = claim.numbers.get("alpha", [])
    return [k for k, number in enumerate(written) if not number.stands_for(state.alpha[k])]


def _likely_pairs(state: SmoStep, claim: SmoClaim, otherwise: Pair) -> Iterator[Pair]:
    """Those that hold the most changed multipliers come first."""
    changed = _changed(state, claim)
    if len(changed) >= 2:
        return permutations(changed, 2)
    if not changed:
        return chain([otherwise], permutations(range(len(state.alpha)), 2))
    (k,) = changed
    partners = dict.fromkeys([*otherwise, *range(len(state.alpha))])
    return (pair for other in partners if other != k for pair in ((other, k), (k, other)))


def _gives(machine: HandSmo, state: SmoStep, pair: Pair, claim: SmoClaim, **slipped: Any) -> bool:
    with suppress(EndlessStep):
        return not claim.wrong_quantities(machine.step(state, pair, **slipped))
    return False


def _slip_behind(machine: HandSmo, state: SmoStep, pair: Pair, claim: SmoClaim) -> str | None:
    """The slips that explain most of the claim. They must explain all of it up to the first wrong result."""
    try:
        right = machine.step(state, pair)
    except EndlessStep:
        return None
    reaches = {}
    for text, slipped in chain(_slips_in_alpha(machine, state, pair, right), _slips_in_b(machine, state, pair, right)):
        with suppress(EndlessStep):
            reaches[text] = _right_so_far(claim, machine.step(state, pair, **slipped))
    furthest = max(reaches.values())
    if furthest <= _right_so_far(claim, right):
        return None
    likeliest = [text for text, reach in reaches.items() if reach == furthest]
    return f"Likely slip: {' Or: '.join(likeliest[:_SLIPS_NAMED])}"


def _right_so_far(claim: SmoClaim, step: SmoStep) -> int:
    """How many quantities of the working come before the first on which the claim and the step differ."""
    return min(map(QUANTITIES.index, claim.wrong_quantities(step)), default=len(QUANTITIES))


def _slips_in_alpha(machine: HandSmo, state: SmoStep, pair: Pair, right: SmoStep) -> Iterator[Slip]:
    (i, j), y, K = pair, machine.y, machine.K
    E_i, E_j = state.errors[i], state.errors[j]
    same_label = y[i] == y[j]
    if right.unclipped is not None:
        yield "αⱼ was not clipped to [L, H].", {"segment": (-math.inf, math.inf)}
    yield "αⱼ was clipped to [0, C], but αᵢ must stay in that box too: clip to [L, H].", {"segment": (0, machine.C)}
    yield "yⱼ is missing: αⱼ grows by yⱼ(Eᵢ − Eⱼ)/η.", {"slope": E_i - E_j}
    yield "a sign is reversed: E = f(x) − y, and αⱼ grows by yⱼ(Eᵢ − Eⱼ)/η.", {"E": (-E_i, -E_j)}
    labels = "agree" if same_label else "differ"
    other_case = machine.segment(state, pair, not same_label)
    yield f"L and H come from the wrong case: these two labels {labels}.", {"segment": other_case}
    yield "αᵢ was not updated: it changes by −yᵢyⱼ Δαⱼ, which keeps Σαy = 0.", {"alpha_i": state.alpha[i]}
    opposite = 2 * state.alpha[i] - right.alpha[i]
    yield "αᵢ moved the wrong way: it changes by −yᵢyⱼ Δαⱼ, which keeps Σαy = 0.", {"alpha_i": opposite}
    yield "the 2 is missing from η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ.", {"eta": K[i, i] + K[j, j] - K[i, j]}
    yield "2Kᵢⱼ was added, but η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ.", {"eta": K[i, i] + K[j, j] + 2 * K[i, j]}
    yield "the labels are missing from E = f(x) − y.", {"E": (E_i + y[i], E_j + y[j])}
    yield "b is missing from E = f(x) − y.", {"E": (E_i - state.b, E_j - state.b)}
    if state.alpha != (0,) * len(y):
        yield "E was not brought up to date: it uses the α and b of the step before.", {"E": (-y[i], -y[j])}


def _slips_in_b(machine: HandSmo, state: SmoStep, pair: Pair, right: SmoStep) -> Iterator[Slip]:
    b_i, b_j = (right.b - right.errors[k] for k in pair)
    free = [letter for letter, k in zip("ᵢⱼ", pair, strict=True) if machine.is_free(right.alpha[k])]
    if right.alpha == state.alpha:
        choice = "α did not move, so b stays as it was."
    elif free:
        choice = f"0 < α{free[0]} < C, so b = b{free[0]}."
    else:
        choice = "Both multipliers are at a bound, so b is midway between bᵢ and bⱼ."
    yield "b was not updated.", {"b": state.b}
    yield "b has the wrong sign: here f = Σ αyK + b, where Platt's paper subtracts b.", {"b": -right.b}
    yield f"that is bᵢ. {choice}", {"b": b_i}
    yield f"that is bⱼ. {choice}", {"b": b_j}
    yield f"that is midway between bᵢ and bⱼ. {choice}", {"b": (b_i + b_j) / 2}
    yield "the old b is missing from bᵢ = b − Eᵢ − yᵢ Δαᵢ Kᵢᵢ − yⱼ Δαⱼ Kᵢⱼ.", {"b": right.b - state.b}


def _other_cause(machine: HandSmo, state: SmoStep, pair: Pair, claim: SmoClaim) -> str | None:
    for i, j in islice(_likely_pairs(state, claim, pair), _PAIRS_TRIED):
        if _gives(machine, state, (i, j), claim):
            return f"That is the step on i = {i + 1} and j = {j + 1}."
    strangers = [k for k in _changed(state, claim) if k not in pair]
    return f"Only the pair's two multipliers change, but that of point {strangers[0] + 1} did." if strangers else None
