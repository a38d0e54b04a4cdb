"""How near a solver's answer came to the optimum, where it is no rounding of it."""

from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction

from optml.certificate.rounded import SOLVER_ACCURACY, ZERO, Rounded, can_be_optimal, kernel_values
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.submission import Submission

# Three decimals or fewer may be hand work. They get what is left of a solver's error after rounding: a last digit.
_SHORT_ACCURACY = Fraction(1, 1000)
_FARTHEST_B = 10  # in margins; a lone b that is larger gets no more allowance, or that would pass the margin itself
_SHARP = 40  # rounded numbers fix a direction only if the largest is this many times its rounding
_NEGLIGIBLE = Fraction(1, 1000)  # a rounding this far below the error does not raise it to the next step
_STEPS = range(-900, 300)  # of 1, 2, 5, 10, 20, ..., from 1e-300 to 1e100


def allowance(answer: Submission) -> Fraction:
    """The relative error up to which this answer counts as converged."""
    if answer.from_solver:
        return SOLVER_ACCURACY
    return _SHORT_ACCURACY if answer.places and answer.in_decimals else ZERO


def is_sharp(part: Rounded) -> bool:
    return _SHARP * max(part.radii) <= max(map(abs, part.values))


def is_near(key: AnswerKey, answer: Submission, name: str, error: Fraction) -> bool:
    """Whether the part is optimal to this relative error, beyond its rounding."""
    part = loosened(key, answer, name, error)
    if name != "alpha":
        return key.admits(name, part) and (name != "boundary" or is_sharp(answer.parts[name]))
    form, beta = key.problem.form, key.problem.signed(answer.parts[name])
    if key.admits(name, part):
        return _gives_optimal_values(key, kernel_values(form, beta), error)
    # Where the kernel matrix is nearly singular, α can be far off while f and every condition are not.
    values = kernel_values(form, Rounded.exactly(beta.values))
    return (
        answer.from_solver
        and can_be_optimal(form, key.problem.signed(part), values.widened(error * key.unit))
        and _gives_optimal_values(key, values, error)
    )


def f_is_near(key: AnswerKey, answer: Submission, error: Fraction) -> bool:
    """Whether w (or α) and b give the optimal f together. Far from the origin, each can be near while f is not."""
    if "b" not in answer.parts or answer.lead is None:
        return True
    shift = _shift(key, values_of(key, answer), error * max(key.unit, key.reach))
    if shift is None:
        return False
    b = answer.parts["b"]
    return key.admits("b", Rounded([b.values[0] + shift.values[0]], [b.radii[0] + shift.radii[0]]))


def values_of(key: AnswerKey, answer: Submission) -> Rounded:
    if answer.lead == "w":
        return answer.parts["w"].through(key.problem.X)
    return kernel_values(key.problem.form, key.problem.signed(answer.parts["alpha"]))


def accuracy(key: AnswerKey, answer: Submission, names: list[str]) -> Fraction:
    """The relative error of these converged parts, with their rounding, as a round number that bounds it."""

    def suffices(error: Fraction) -> bool:
        return all(is_near(key, answer, name, error) for name in names) and f_is_near(key, answer, error)

    beyond_rounding, rounding = least_step(suffices), ZERO
    for name in names:
        pairs = zip(answer.parts[name].radii, sizes(key, answer, name), strict=True)
        rounding = max(rounding, *(radius / size for radius, size in pairs))
    if rounding < _NEGLIGIBLE * beyond_rounding:
        return beyond_rounding
    return least_step(lambda error: error >= beyond_rounding + rounding)


def distance(key: AnswerKey, answer: Submission, name: str) -> Fraction:
    """A round number that bounds the error of each entry, against the nearest optimum."""
    return least_step(lambda error: key.admits(name, answer.unrounded[name].widened(error)))


def least_step(suffices: Callable[[Fraction], bool]) -> Fraction:
    """The least of 1, 2 or 5 times a power of ten that suffices."""

    def step(index: int) -> Fraction:
        return (1, 2, 5)[index % 3] * Fraction(10) ** (index // 3)

    return step(_STEPS.start + bisect_left(_STEPS, True, key=lambda index: suffices(step(index))))


def loosened(key: AnswerKey, answer: Submission, name: str, error: Fraction) -> Rounded:
    """The part with a solver's relative error added to its rounding."""
    part = answer.parts[name]
    amounts = [error * size for size in sizes(key, answer, name)]
    if not answer.from_solver:
        amounts = [min(amount, 2 * radius) for amount, radius in zip(amounts, part.radii, strict=True)]
    return part.widened(amounts)


def sizes(key: AnswerKey, answer: Submission, name: str) -> list[Fraction]:
    """What a solver's error in each entry is relative to. An entry near 0 takes its size from the problem."""
    values = answer.parts[name].values
    if name == "alpha":
        return [key.alpha_size] * len(values)
    if name == "w":
        spreads = [
            (max(column) - min(column)) / 2 or abs(column[0]) or 1 for column in zip(*key.problem.X, strict=True)
        ]
        return [max(abs(value), key.reach / spread) for value, spread in zip(values, spreads, strict=True)]
    if name in ("b", "rho", "epsilon"):
        size = max(key.unit, abs(key.b), *map(abs, key.values))
        return [size if name == "b" and answer.lead else min(size, _FARTHEST_B * key.unit)]
    return [max(map(abs, values)) or key.unit] * len(values)


def _gives_optimal_values(key: AnswerKey, values: Rounded, error: Fraction) -> bool:
    """Whether these are the optimum's f without b, but for a constant if there is a b to take it up."""
    shift = _shift(key, values, error * key.reach)
    return shift is not None and (bool(key.ranges) or shift.covers([ZERO]))


def _shift(key: AnswerKey, values: Rounded, error: Fraction) -> Rounded | None:
    """The constants by which these values can exceed the optimum's at every point."""
    loose = values.widened(error + key.doubt("b"))
    used = key.problem.used
    floors, ceilings = loose.low, loose.high
    low, high = max(floors[i] - key.values[i] for i in used), min(ceilings[i] - key.values[i] for i in used)
    return Rounded([(low + high) / 2], [(high - low) / 2]) if low <= high else None
