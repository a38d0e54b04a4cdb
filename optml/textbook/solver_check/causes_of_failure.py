"""Says what is wrong with a solver's answer, and which common bug would give it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optml.core.arrays import Floats
from optml.textbook.solver_check.assessment import LIMITS_OF_SMO, Assessment

_ALIKE = 1e-2  # relative; an answer this close to what a known bug gives is put down to that bug


def diagnosis(run: Assessment, alike: list[Assessment], seconds: float) -> str:
    """A few sentences on a run that has a fault. `alike` are the runs on larger problems that have the same one."""
    alpha = run.reply.alpha
    if run.fault == "no end":
        return f"It did not return within {seconds:g} s. Does a step that changes nothing count as a change?"
    if run.reply.crash:
        return f"{run.reply.crash.removesuffix('.')}.{_degenerate_hint([run, *alike])}"
    if run.fault == "not finite":
        return f"The answer holds NaN or infinity.{_degenerate_hint([run, *alike])}"
    if alpha is None:
        return _wrong_plane(run)
    facts, advice = _EXPLANATIONS[str(run.fault)](run, alpha)
    return f"{facts} {_known_bug(run, alike) or advice}".strip()


def short(values: float | Floats) -> str:
    """A number or a vector, to four digits."""
    if np.ndim(values):
        return f"({', '.join(map(short, np.asarray(values)))})"
    return f"{round(float(values), 10) + 0.0:.4g}"


def _alike(found: float | Floats, wanted: float | Floats) -> bool:
    return bool(np.abs(found - wanted).max() <= _ALIKE * max(np.abs(wanted).max(), _ALIKE))


def _known_bug(run: Assessment, alike: list[Assessment]) -> str | None:
    """On two points many bugs give one answer. So the bug must also explain most of the larger failures."""
    votes = Counter(text for other in alike for text in set(_bugs_that_fit(other)))
    text = max(_bugs_that_fit(run), key=votes.__getitem__, default=None)
    return text if text and 2 * votes[text] > len(alike) else None


def _bugs_that_fit(run: Assessment) -> list[str]:
    alpha, b = run.reply.alpha, run.reply.b
    if alpha is None or run.fault in LIMITS_OF_SMO:
        return []
    if run.fault == "b" and b is not None:
        return [text for text, value in _other_intercepts(run, alpha) if _alike(b, value)]
    return [text for text, value in _other_optima(run) if _alike(alpha, value)]


def _free(run: Assessment, alpha: Floats) -> np.ndarray:
    room = _ALIKE * alpha.max()
    return (alpha > room) & (alpha < (run.problem.C or math.inf) - room)


def _degenerate_hint(runs: list[Assessment]) -> str:
    """What all of these problems have in common, if anything."""
    if all(run.problem.has_equal_points for run in runs):
        return " Two points here are equal, so their η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ is 0, and the Gram matrix is singular."
    if not any(_free(run, run.problem.optimum.alpha).any() for run in runs):
        return " Here no α lies strictly between 0 and C, so b cannot come from such a point."
    return ""


def _other_optima(run: Assessment) -> Iterator[tuple[str, Floats]]:
    problem, best = run.problem, run.problem.optimum.alpha
    yield "No step was taken: check the test for a KKT violation, L and H, and the sign of η.", 0 * best
    yield "These are the products αᵢyᵢ. Return α itself, which is never negative.", best * problem.y
    yield "α is half the optimal one: is the ½ missing from ½ ΣΣ αᵢαⱼyᵢyⱼKᵢⱼ?", best / 2
    yield "α is twice the optimal one: is the ½ in the objective applied twice?", best * 2
    if problem.C is not None:
        n = len(problem.y)
        for name, C in {"C/n": problem.C / n, "n·C": problem.C * n, "1/C": 1 / problem.C, "1": 1.0}.items():
            yield f"It is the optimum for {name} in place of C.", replace(problem, C=C).optimum.alpha
        if problem.kernel != "linear":
            linear = replace(problem, kernel="linear").optimum.alpha
            yield "It is the optimum for the linear kernel: is x·z used somewhere in place of K?", linear


def _other_intercepts(run: Assessment, alpha: Floats) -> Iterator[tuple[str, float]]:
    values, support = run.margin_intercepts, alpha > _ALIKE * alpha.max()
    rule = "Only a point with 0 < α < C must lie on the margin."
    yield "It seems never to be set.", 0.0
    yield "Its sign is reversed: here f = Σ αyK + b, where Platt's paper subtracts b.", -run.problem.optimum.b
    yield f"It is the mean over all support vectors, also those with α = C. {rule}", values[support].mean()
    yield f"It is the mean over all points. {rule}", values.mean()
    for value in np.unique(values[support & ~_free(run, alpha)]):
        yield f"It comes from a point with α = C. {rule}", value


def _b_facts(run: Assessment) -> str:
    low, high = map(short, run.problem.optimum.b_interval)
    wanted = f"be {low}" if low == high else f"lie between {low} and {high}"
    return f"b is {short(run.reply.b or 0.0)} and must {wanted}."


# Each of the following returns what is wrong, and what to do about it if no known bug fits.


def _out_of_bounds(run: Assessment, alpha: Floats) -> tuple[str, str]:
    cap = run.problem.C or math.inf
    worst = int(np.maximum(-alpha, alpha - cap).argmax())
    bound = "below 0" if alpha[worst] < 0 else f"above C = {short(cap)}"
    advice = "In SMO, αⱼ must be clipped to [L, H], whose formulas depend on whether the two labels agree."
    return f"α of point {worst + 1} is {short(alpha[worst])}, which is {bound}.", advice


def _unbalanced(run: Assessment, alpha: Floats) -> tuple[str, str]:
    advice = "In SMO, αᵢ changes by −yᵢyⱼ Δαⱼ, where Δαⱼ is taken after clipping."
    return f"Σαy is {short(alpha @ run.problem.y)}, and must be 0.", advice


def _not_optimal(run: Assessment, alpha: Floats) -> tuple[str, str]:
    violations = run.violations(alpha)
    i, j = sorted(np.unravel_index(violations.argmax(), violations.shape))
    dual, best = run.problem.svm.certify(alpha).dual, run.problem.optimum.objective
    advice = f"A step on points {i + 1} and {j + 1} would raise it: check η, E, L and H for them, and when you stop."
    advice = advice if violations.max() > 0 else "Some α stop a little short of their bound: check when you stop."
    return f"α is feasible, but its dual value is {dual:.6g} and the optimum is {best:.6g}.", advice


def _wrong_b(run: Assessment, alpha: Floats) -> tuple[str, str]:
    advice = "Take b = yᵢ − Σⱼ αⱼyⱼKᵢⱼ from a point with 0 < αᵢ < C."
    if not _free(run, alpha).any():
        advice = "No α lies strictly between 0 and C here, so take b from the inequalities of the KKT conditions."
    return f"α is optimal to {run.tol:g}, but {_b_facts(run)}", advice


def _wrong_w(run: Assessment, alpha: Floats) -> tuple[str, str]:
    problem = run.problem
    return f"α is optimal to {run.tol:g}, but w must be Σ αᵢyᵢxᵢ = {short((alpha * problem.y) @ problem.X)}.", ""


def _midpoint_b(run: Assessment, alpha: Floats) -> tuple[str, str]:
    advice = (
        "SMO takes b from its last pair alone, even if both are at a bound. To mend that, work b out again at the "
        "end, from the KKT conditions of all points."
    )
    return _wrong_b(run, alpha)[0], advice


def _equal_points(run: Assessment, alpha: Floats) -> tuple[str, str]:
    advice = "Their η is 0, and simplified SMO skips such a pair. Platt moves αⱼ to the better end of [L, H]."
    return "Only a step on two equal points could still raise the dual.", advice


def _early_stop(run: Assessment, alpha: Floats) -> tuple[str, str]:
    advice = (
        "Random partners can miss the one pair that helps. Allow more passes, or try every partner before you stop."
    )
    return f"The answer differs from run to run, and the best run reached only {run.accuracy:.2g}.", advice


_EXPLANATIONS = {
    "bounds": _out_of_bounds,
    "balance": _unbalanced,
    "not optimal": _not_optimal,
    "b": _wrong_b,
    "w": _wrong_w,
    "midpoint b": _midpoint_b,
    "equal points": _equal_points,
    "early stop": _early_stop,
}


def _wrong_plane(run: Assessment) -> str:
    best, reached = run.problem.optimum, run.certificate.primal if run.certificate else math.inf
    if best.w is not None and run.reply.w is not None and _alike(run.reply.w, best.w):
        low, high = best.b_interval
        opposite = -(run.reply.b or 0.0)
        is_reversed = _alike(opposite, min(max(opposite, low), high))
        advice = "Is its sign reversed? Here f = w·x + b." if is_reversed else "Is b penalised along with w?"
        return f"w is optimal, but {_b_facts(run)} {advice}"
    if reached == math.inf:
        return "This plane does not separate the points."
    return (
        f"This plane has the objective ½‖w‖² + C Σξ = {short(reached)}, and the optimum is {short(best.objective)}. "
        "Is C or the loss scaled in another way, or does the solver stop too soon?"
    )
