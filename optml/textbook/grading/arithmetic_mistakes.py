"""Mistakes in working out one part of a C-SVM. Each is named only if making it reproduces the answer's numbers."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from optml.certificate.exact_form import fraction
from optml.certificate.rounded import ZERO, Fault, Rounded
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.wording import Hint, cap_name, number, points

_MOST_SUPPORT = 20  # with more, the search over pairs of terms is slow and finds chance matches
_HALF = Fraction(1, 2)
_TERM_MISTAKES: dict[Fraction | int, str] = {
    _HALF: "counted once instead of twice",
    -1: "given the wrong sign",
    0: "left out",
    2: "doubled",
}


def in_b(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    """For a wrong b beside a right w or α."""
    b, y = state.answer.parts["b"], state.problem.y
    shown = number(b.values[0], state.answer)
    if not key.ranges:
        yield Hint("This problem has no intercept, so b is 0.")
        return
    if key.admits("b", b.times(-1)):
        yield Hint("b has the wrong sign.")
    if state.problem.model != "svc":
        return
    for values in (key.values, state.values.values):  # the second is from w or α as rounded
        offers = [sign - value for sign, value in zip(y, values, strict=True)]
        for rows, which in _averaged_sets(state, key):
            if b.covers([sum((offers[i] for i in rows), ZERO) / len(rows)]):
                yield f"{shown} is the mean of y − w·x over {which}."
        for i in sorted(state.problem.used, key=lambda i: i not in key.support):
            if b.covers([offers[i]]):
                yield f"{shown} is y − w·x at point {i + 1}, {_why_not(state, key, i)}."
    for i in key.support:
        formulas = {"−y − w·x": -y[i] - key.values[i], "−w·x": -key.values[i], "y + w·x": y[i] + key.values[i]}
        for formula, value in formulas.items():
            if b.covers([value]) and key.can_be_free(i):
                yield f"{shown} is {formula} at point {i + 1}, in place of y − w·x."


def _averaged_sets(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[tuple[list[int], str]]:
    used, alpha = state.problem.used, (state.alpha and key.alpha_within(state.alpha)) or key.alpha
    support = [i for i in used if alpha[i] > key.doubt("alpha")]
    if capped := [i for i in support if alpha[i] == state.alpha_bounds(i)[1]]:
        including = f"including {points(capped)} with α = {cap_name(state.problem)}"
        yield support, f"all {len(support)} support vectors, {including}"
    elif state.problem.form.ridge[support[0]]:
        yield support, "the support vectors, but under the squared hinge they lie inside the margin"
    off_margin = [i for i in used if not key.admits("b", Rounded.exactly([state.problem.y[i] - key.values[i]]))]
    if set(off_margin) & set(key.touching):
        yield key.touching, f"all {len(key.touching)} points on or inside the margin"
    if off_margin:
        yield used, f"all {len(used)} points, including those that are not on the margin"


def _why_not(state: EvaluatedAnswer, key: AnswerKey, i: int) -> str:
    if key.admits("b", Rounded.exactly([state.problem.y[i] - key.values[i]])):
        return "computed from rounded numbers; round only at the end"
    if i not in key.support:
        return "which is not a support vector"
    if state.problem.form.ridge[i]:
        return "which under the squared hinge lies inside the margin"
    return f"which has α = {cap_name(state.problem)} and lies inside the margin"


def in_w(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    w = state.answer.parts["w"]
    if key.admits("w", w.times(-1)):
        yield Hint("w has the wrong sign.")
    if key.admits("w", Rounded(w.values[::-1], w.radii[::-1])):
        yield Hint("The entries of w are in reverse order.")
    if state.alpha and state.w_follows_alpha:
        if key.admits("alpha", state.alpha) and w.covers(state.w_from_alpha.values):
            yield Hint("w was computed from the rounded α; round only at the end.")
        return
    if state.problem.formulation.target != "classes" or not any(w.values):  # many sums are 0 by chance
        return
    alpha, columns = state.alpha or Rounded.exactly(key.alpha), list(zip(*state.problem.X, strict=True))
    if w.overlaps(alpha.through(columns)):
        yield Hint("w is Σαx: the labels y were left out of Σαyx.")
    signs = [Fraction(sign * bool(value)) for sign, value in zip(state.problem.y, alpha.values, strict=True)]
    if w.covers(Rounded.exactly(signs).through(columns).values):
        yield Hint("w is Σyx over the points with α ≠ 0: α was left out of Σαyx.")


def in_alpha(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    alpha = state.answer.parts["alpha"]
    if state.problem.formulation.target == "classes" and key.admits("alpha", state.problem.signed(alpha)):
        yield Hint("α carries the signs of the labels.")
    yield from _miswritten_dual(state)
    total, optimal = sum(alpha.values, ZERO), sum(key.alpha, ZERO)
    if total > 0 and optimal > 0 and total != optimal and key.admits("alpha", alpha.times(optimal / total)):
        yield f"α is {number(total / optimal, state.answer)} times an optimal α."
    if sorted(alpha.values) == sorted(key.alpha):
        yield Hint("α has the right values at the wrong points: list them in the order of the data.")


def _miswritten_dual(state: EvaluatedAnswer) -> Iterator[str]:
    if state.problem.model != "svc" or not 1 < len(state.free) <= len(state.support) <= _MOST_SUPPORT:
        return
    at_cap = [i for i in state.support if i not in state.free]
    is_feasible = state.is_balanced and not {Fault.BELOW_BOUND, Fault.ABOVE_BOUND} & set(state.faults)
    if is_feasible and not state.one_offset_fits(state.dual_values, state.free, at_cap):
        for mistake, values in _miswritten_terms(state):
            if state.one_offset_fits(values, state.free, at_cap):
                yield Hint(f"On its support vectors, this α solves the equations of the dual with {mistake}.")


def _miswritten_terms(state: EvaluatedAnswer) -> Iterator[tuple[str, Rounded]]:
    """Mistakes in the quadratic term, each with the Σⱼ αⱼyⱼK(xⱼ, xᵢ) that it would give."""
    support, y, K = state.support, state.problem.y, state.problem.form.K
    alpha, right = state.answer.parts["alpha"].values, state.dual_values

    def changed(terms: Sequence[tuple[int, int]], factor: Fraction | int) -> Rounded:
        values = list(right.values)
        for i, j in {*terms, *((j, i) for i, j in terms)}:
            values[i] += (factor - 1) * fraction(K[i][j]) * alpha[j] * y[j]
        return Rounded(values, right.times(max(factor, 1)).radii)

    pairs, squares = list(combinations(support, 2)), [(i, i) for i in support]
    yield "the ½ before its quadratic term lost", right.times(2)
    yield "the ½ before its quadratic term applied twice", right.times(_HALF)
    yield "the labels yᵢyⱼ left out of its quadratic term", changed([(i, j) for i, j in pairs if y[i] != y[j]], -1)
    for factor, mistake in _TERM_MISTAKES.items():
        for i, j in pairs:
            yield f"the α{i + 1}·α{j + 1} term {mistake}", changed([(i, j)], factor)
        yield f"every cross term {mistake}", changed(pairs, factor)
    yield "the ½ lost from its squared terms", changed(squares, 2)
    for i in support:
        yield f"the ½ lost from the α{i + 1}² term", changed([(i, i)], 2)
