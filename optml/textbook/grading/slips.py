"""Slips in working out one part. Each is named only if making it reproduces the answer's numbers."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from optml.certificate.exact_form import fraction
from optml.textbook.grading.answer import ZERO, Part
from optml.textbook.grading.conditions import NEGATIVE, Conditions, combine, overlap
from optml.textbook.grading.key import Key
from optml.textbook.grading.wording import cap_name, number, points

_MOST_SUPPORT = 20  # with more, the search over pairs of terms is slow and finds chance matches
_HALF = Fraction(1, 2)
_TERM_SLIPS: dict[Fraction | int, str] = {
    _HALF: "counted once instead of twice",
    -1: "given the wrong sign",
    0: "left out",
    2: "doubled",
}


def b_slips(state: Conditions, key: Key) -> Iterator[str]:
    """For a wrong b beside a right w or α."""
    b, y = state.b, state.problem.y
    shown = number(b.values[0], state.answer)
    if key.admits("b", b.times(-1)):
        yield "b has the wrong sign."
    for values in (key.values, state.values.values):  # the second is from w or α as rounded
        offers = [sign - value for sign, value in zip(y, values, strict=True)]
        for rows, which in _averaged_sets(state, key):
            if b.covers([sum((offers[i] for i in rows), ZERO) / len(rows)]):
                yield f"{shown} is the mean of y − w·x over {which}."
        for i in sorted(state.used, key=lambda i: not key.alpha[i]):
            if b.covers([offers[i]]):
                yield f"{shown} is y − w·x at point {i + 1}, {_why_not(state, key, i)}."
    for i in free_points(state, key):
        for value, formula in (
            (-y[i] - key.values[i], "−y − w·x"),
            (-key.values[i], "−w·x"),
            (y[i] + key.values[i], "y + w·x"),
        ):
            if b.covers([value]):
                yield f"{shown} is {formula} at point {i + 1}, in place of y − w·x."


def free_points(state: Conditions, key: Key) -> list[int]:
    """The optimum's support vectors below their bound, by the answer's own α if it has one."""
    return state.free if state.alpha else [i for i in state.used if key.alpha[i] not in (0, state.caps[i])]


def _averaged_sets(state: Conditions, key: Key) -> Iterator[tuple[list[int], str]]:
    inside = [i for i in state.used if state.problem.y[i] * (key.values[i] + key.b) <= 1]
    for rows in [state.support] if state.alpha else [[i for i in state.used if key.alpha[i]], inside]:
        bound = [i for i in rows if key.alpha[i] == state.caps[i]]
        if bound:
            cap = cap_name(state.problem)
            yield rows, f"all {len(rows)} support vectors, including {points(bound)} with α = {cap}"
        elif rows and state.problem.C and state.problem.loss == "squared_hinge":
            yield rows, "the support vectors, but under the squared hinge they lie inside the margin"
    yield state.used, f"all {len(state.used)} points, including those that are not on the margin"


def _why_not(state: Conditions, key: Key, i: int) -> str:
    if key.admits("b", Part.exactly([state.problem.y[i] - key.values[i]])):
        return "computed from rounded numbers; round only at the end"
    if not key.alpha[i]:
        return "which is not a support vector"
    if key.alpha[i] == state.caps[i]:
        return f"which has α = {cap_name(state.problem)} and lies inside the margin"
    return "which under the squared hinge lies inside the margin"


def w_slips(state: Conditions, key: Key) -> Iterator[str]:
    w, columns = state.answer.parts["w"], list(zip(*state.problem.X, strict=True))
    alpha = state.alpha or Part.exactly(key.alpha)
    if key.admits("w", w.times(-1)):
        yield "w has the wrong sign: it must point towards the class +1."
    if key.admits("w", Part(w.values[::-1], w.radii[::-1])):
        yield "The entries of w are in reverse order."
    if state.alpha and state.w_follows_alpha:
        if key.admits("alpha", alpha) and w.covers(state.w_from_alpha.values):
            yield "w was computed from the rounded α; round only at the end."
        return
    if overlap(w, combine(columns, alpha)):
        yield "w is Σαx: the labels y were left out of Σαyx."
    signs = [Fraction(sign * bool(value)) for sign, value in zip(state.problem.y, alpha.values, strict=True)]
    if w.covers(combine(columns, Part.exactly(signs)).values):
        yield "w is Σyx over the support vectors: α was left out of Σαyx."


def alpha_slips(state: Conditions, key: Key) -> Iterator[str]:
    alpha = state.answer.parts["alpha"]
    if key.admits("alpha", alpha.times(state.problem.y)):
        yield "α carries the signs of the labels."
    if state.is_balanced and not state.with_fault(NEGATIVE) and not state.one_intercept_fits(state.dual_values):
        for slip, values in _miswritten_duals(state):
            if state.one_intercept_fits(values):
                yield f"This α solves the dual with {slip}."
    total = sum(alpha.values, ZERO)
    if total > 0 and key.admits("alpha", alpha.times(sum(key.alpha, ZERO) / total)):
        yield f"α is {number(total / sum(key.alpha), state.answer)} times an optimal α."
    if sorted(alpha.values) == sorted(key.alpha):
        yield "α has the right values at the wrong points: list them in the order of the data."


def _miswritten_duals(state: Conditions) -> Iterator[tuple[str, Part]]:
    """Slips in the quadratic term, each with the Σⱼ αⱼyⱼK(xⱼ, xᵢ) that it would give."""
    support, y, K = state.support, state.problem.y, state.problem.form.K
    if not 1 < len(state.free) <= len(support) <= _MOST_SUPPORT:
        return
    alpha, right = state.answer.parts["alpha"].values, state.dual_values

    def changed(terms: Sequence[tuple[int, int]], factor: Fraction | int) -> Part:
        values = list(right.values)
        for i, j in {*terms, *((j, i) for i, j in terms)}:
            values[i] += (factor - 1) * fraction(K[i][j]) * alpha[j] * y[j]
        return Part(values, right.widened(2 if factor == 2 else 1).radii)

    pairs, squares = list(combinations(support, 2)), [(i, i) for i in support]
    yield "the ½ before its quadratic term lost", right.times(2)
    yield "the ½ before its quadratic term applied twice", right.times(_HALF)
    yield "the labels yᵢyⱼ left out of its quadratic term", changed([(i, j) for i, j in pairs if y[i] != y[j]], -1)
    for factor, slip in _TERM_SLIPS.items():
        for i, j in pairs:
            yield f"the α{i + 1}·α{j + 1} term {slip}", changed([(i, j)], factor)
        yield f"every cross term {slip}", changed(pairs, factor)
    yield "the ½ lost from its squared terms", changed(squares, 2)
    for i in support:
        yield f"the ½ lost from the α{i + 1}² term", changed([(i, i)], 2)
