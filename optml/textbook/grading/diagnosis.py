"""Puts a diagnosis together: what is right, the likely cause, the broken conditions and the optimum."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice

from optml.certificate import Witness
from optml.core.display import show
from optml.svm.exact import ExactSolution
from optml.textbook.grading import broken, rounding, slips, variants
from optml.textbook.grading.conditions import Conditions
from optml.textbook.grading.grades import EXACT, RESCALED, ROUNDED, WRONG, grade_parts, worst
from optml.textbook.grading.key import Key
from optml.textbook.grading.wording import SYMBOLS, listed, number, points, subject, vector

_MOST_ON_MARGIN = 8  # for listing the corners of the optimal α


def diagnose(
    state: Conditions, key: Key, grades: dict[str, str], scale: Fraction | None, convention: str | None
) -> Iterator[str]:
    """The sentences of the diagnosis."""
    if worst(grades) in (EXACT, ROUNDED):
        yield from _acceptance(state, key, grades)
        return
    if scale is not None:
        yield from _rescaling(state, grades, scale)
    if wrong := [name for name, grade in grades.items() if grade == WRONG]:
        yield from _rejection(state, key, grades, wrong, convention)
    else:
        yield from islice(chain(variants.other_problems(state, key), _lost_factor(state, key, grades)), 1)
        yield "Full marks if only the boundary was asked for."
    if convention:
        yield f"If the convention was {convention}, the answer is right."
    yield from _optimum(key, [name for name, grade in grades.items() if grade in (RESCALED, WRONG)])


def no_optimum(witness: Witness) -> str:
    used = [i for i, weight in enumerate(witness.weights) if weight]
    where = "a point of the feature space" if witness.point is None else f"the point {show(witness.point)}"
    return (
        f"No answer is right, because the data are not separable and a hard margin does not exist: {where} lies in "
        f"the convex hulls of both classes, as a mean of {points(used)}. Use a finite C."
    )


def _acceptance(state: Conditions, key: Key, grades: dict[str, str]) -> Iterator[str]:
    if worst(grades) == EXACT:
        yield f"Right: {subject(list(grades))} optimal, and every KKT condition holds exactly."
    else:
        yield from rounding.right_rounding(state, key)
    if "b" in grades and _b_interval(key):
        yield f"Every b in {_b_interval(key)} is optimal."
    if "alpha" in grades and isinstance(key.solution, ExactSolution) and not key.alpha_unique:
        if len(key.solution.optimal_set.loose) <= _MOST_ON_MARGIN:
            corners = listed(map(vector, key.solution.alpha_vertices))
            yield f"α is not unique: the optimal α are the convex combinations of {corners}."
        else:
            yield "α is not unique, and this is one of the optimal α."


def _rescaling(state: Conditions, grades: dict[str, str], scale: Fraction) -> Iterator[str]:
    digits = 8 if 1000 * abs(scale - 1) < 1 else 4
    factor, inverse = (f"{float(c):.{digits}g}" if state.answer.in_decimals else number(c) for c in (scale, 1 / scale))
    shape = "line" if "w" in grades else "boundary"
    what = f"The {shape} is the optimal one" if "b" in grades else "w has the optimal direction"
    where = "the smallest y·f is" if state.problem.C is None else "the optimal margin lies at y·f ="
    names = listed(SYMBOLS[name] for name, grade in grades.items() if grade == RESCALED or name == "b")
    times = {2: "twice", Fraction(1, 2): "half"}.get(1 / scale, f"{inverse} times")
    yield f"{what}, but it is not normalised: {where} {factor}, not 1."
    yield f"Multiply {names} by {inverse}. As written, 2/‖w‖ gives {times} the true width."


def _lost_factor(state: Conditions, key: Key, grades: dict[str, str]) -> Iterator[str]:
    return slips.alpha_slips(state, key) if grades.get("alpha") == RESCALED else iter(())


def _rejection(
    state: Conditions, key: Key, grades: dict[str, str], wrong: list[str], convention: str | None
) -> Iterator[str]:
    right = [name for name, grade in grades.items() if grade in (EXACT, ROUNDED)]
    yield (f"{subject(right)} right; " if right else "") + f"{subject(wrong)} wrong."
    if convention and wrong != ["b"]:  # read our way, its numbers would break conditions that say nothing useful
        return
    only_b = wrong == ["b"]
    causes = _causes(state, key, wrong)
    yield from causes
    if "alpha" in wrong:
        yield from broken.alpha_faults(state, key)
    if RESCALED not in grades.values():
        yield from broken.stationarity_fault(state)
        yield from broken.margin_faults(state)
        if only_b or "w" in wrong or "w" not in grades:
            yield from broken.objective_fault(state, key)
    if only_b:
        yield from _intercept_recipe(state, key)
    if not causes:
        yield from rounding.near_miss(key, state.answer)


def _causes(state: Conditions, key: Key, wrong: list[str]) -> list[str]:
    """One explanation of the whole answer, or else one for each wrong part. b is not blamed for following from w."""
    whole = rounding.truncation(key, state.answer, wrong)
    if wrong != ["b"]:
        whole = chain(whole, variants.other_problems(state, key))
    if found := list(islice(whole, 1)):
        return found
    finders = {"alpha": slips.alpha_slips, "w": slips.w_slips}
    if "w" not in wrong and ("w" in state.answer.parts or "alpha" not in wrong):
        finders["b"] = slips.b_slips
    found = [slip for name, find in finders.items() if name in wrong for slip in islice(find(state, key), 1)]
    return found or list(_shifted_line(state, key))


def _shifted_line(state: Conditions, key: Key) -> Iterator[str]:
    """A multiple of the optimal w, with a b that does not go with it."""
    answer = state.answer
    if not {"w", "b"} <= set(answer.parts) or grade_parts(key, answer)[1]:
        return
    if grade_parts(key, answer.scaled(w=-1, b=-1))[1]:
        yield "The line is the optimal one, but the labels are flipped and it is not normalised."
    elif grade_parts(key, answer.scaled(b=-1))[1]:
        yield "Read as w·x − b, the line is the optimal one, though not normalised."
    elif scale := grade_parts(key, answer.only("w"))[1]:
        yield f"w is {number(scale, answer)} times the optimal w, but b is not scaled alike, so the line has moved."


def _intercept_recipe(state: Conditions, key: Key) -> Iterator[str]:
    free = slips.free_points(state, key)
    if not free:
        yield "No support vector is free, so b is fixed only by the inequalities on y·f."
    elif state.problem.C is not None and state.problem.loss == "squared_hinge":
        yield f"Use b = y(1 − slack) − w·x at {points(free, 'or')}."
    else:
        i = free[0]
        value = number(key.values[i]) if key.values[i] >= 0 else f"({number(key.values[i])})"
        yield (
            f"Use y − w·x at a free support vector ({points(free, 'or')}): "
            f"from point {i + 1}, b = {state.problem.y[i]} - {value} = {number(key.b)}."
        )


def _b_interval(key: Key) -> str | None:
    low, high = map(number, key.b_interval)
    return None if key.b_interval[0] == key.b_interval[1] else f"[{low}, {high}]"


def _optimum(key: Key, names: list[str]) -> Iterator[str]:
    texts = {
        "w": f"w = {vector(key.w or [])}",
        "b": f"any b in {_b_interval(key)}" if _b_interval(key) else f"b = {number(key.b)}",
        "alpha": f"α = {vector(key.alpha)}",
    }
    among = ", among other optimal α" if "alpha" in names and not key.alpha_unique else ""
    yield f"The optimum has {listed(texts[name] for name in names)}{among}."
