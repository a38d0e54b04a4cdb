"""Whether what a solver said of its own run was true. The certificate has judged its answer; this only finds words."""

from optml.certificate.raw_answers import Judgement
from optml.certificate.verdict import WORST_GAP
from optml.comparison.case import HEADROOM, Truth

TRUE, UNTRUE, NO_CLAIM = "true", "untrue", "no claim"
ONE_SIDED, LOOSE, UNDECIDED = "one-sided", "loose", "undecided"
_DENIALS = {
    "infeasible": {"infeasible"},
    "unbounded": {"unbounded"},
    "infeasible_or_unbounded": {"infeasible", "unbounded"},
}


def verdict(status: str, form: str, judgement: Judgement | None, truth: Truth, asked: float | None) -> str:
    """`asked` is the tolerance that the solver was given, or None if optml does not know how to give it one."""
    if status == "optimal":
        return UNTRUE if judgement is None or truth.has_no_optimum else _of_answer(judgement, asked)
    if status not in _DENIALS:
        return NO_CLAIM
    possible = _possible_statuses(form, truth)
    if possible <= _DENIALS[status]:
        return TRUE
    return UNDECIDED if possible & _DENIALS[status] else UNTRUE


def _of_answer(judgement: Judgement, asked: float | None) -> str:
    if judgement.proved:
        return TRUE
    if judgement.one_sided:
        return ONE_SIDED
    if judgement.in_doubt:
        return UNDECIDED
    return LOOSE if judgement.error <= (WORST_GAP if asked is None else HEADROOM * asked) else UNTRUE


def _possible_statuses(form: str, truth: Truth) -> set[str]:
    """By weak duality, a feasible point of either form keeps the other from being unbounded."""
    own, other = (truth.bounded, truth.feasible) if form == "dual" else (truth.feasible, truth.bounded)
    possible = {
        "optimal": not truth.has_no_optimum,
        "infeasible": own is not True,
        "unbounded": own is not False and other is not True,
    }
    return {status for status, may_hold in possible.items() if may_hold}
