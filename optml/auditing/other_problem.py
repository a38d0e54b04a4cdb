"""Tells a wrong answer from the right answer to another problem.

Whatever C, ν and the weights are, an optimum has Σβ = 0 and no support vector on the safe side of its margin, and the
free ones lie exactly on it. An answer that has all this, and still fails, differs only in its bounds.
"""

import numpy as np

from optml.auditing.evidence import Evidence
from optml.auditing.trained_problem import HOW_TO_GIVE
from optml.certificate.stored_answers import NEGLIGIBLE, PRINTED
from optml.core.errors import InputError

_UNKNOWN_TOLERANCE = 5 * NEGLIGIBLE  # of the unit
_BY_CHANCE = 2  # multipliers may be equal without being at a bound, as those of a lone pair are


def refuse_other_problem(pair: Evidence, weighted: bool, drifted: bool) -> None:
    """Raise if this answer, which is not acceptable, shows that it was trained on something else than was given."""
    if drifted and getattr(pair.task.data.space, "projection", None):  # clipping depends on every row and weight
        raise InputError(f"The model's kernel matrix was clipped on other rows or weights. {_ask(pair, weighted)}")
    could_be_an_optimum = pair.check.balanced and not pair.check.negative.any() and pair.divisor > 0
    if drifted or not could_be_an_optimum or not pair.coefficients.any():
        return
    margins = _Margins(pair)
    if pair.solver_explains:  # the margins then tell nothing, but a solver never leaves its bounds
        other_bounds = not pair.check.feasible or _shared_bound(pair) is not None
    else:
        other_bounds = margins.fit_some_bounds()
    if other_bounds:
        raise InputError(f"The model was trained on another problem: {_sign(pair)}. {_ask(pair, weighted)}")
    epsilon = getattr(pair.task.formulation, "epsilon", None)
    other_tube = epsilon is not None and margins.fit_some_tube()
    # With free support vectors on one side only, another ε looks like another intercept. A stored ε is believed.
    if pair.solver_explains or (pair.only_intercept_is_off and (pair.stored.parameters or not other_tube)):
        return
    if other_tube:
        raise InputError(
            f"The support vectors lie on a tube of half-width near {max(epsilon + margins.floor, 0.0):.2g}, but "
            f"epsilon is {epsilon:g}. Give the targets and the epsilon that the model was trained on."
        )
    untouched = pair.check.feasible and _shared_bound(pair) is None
    if pair.stored.kernel.name == "precomputed" and untouched:
        raise InputError(
            "The multipliers do not fit this Gram matrix, and the model keeps no rows to compare it with. Give the "
            "matrix that it was trained on, in the same order, and sample_weight if any was 0."
        )
    if pair.task.formulation.target == "values" and untouched and pair.check.worst > pair.unit:
        raise InputError(
            "The multipliers are feasible but have no bearing on these targets. Give y as the model was trained on "
            "it: in the same order, and after any scaling or other transform."
        )


class _Margins:
    """`floor` is the least slack of a support vector, and `ceiling` the largest of any other point."""

    def __init__(self, pair: Evidence) -> None:
        task, self.pair = pair.task, pair
        slacks = task.by_row(pair.check.slacks() + task.form.ridge * pair.check.alpha)
        used = task.by_row(task.terms.signs) * pair.coefficients > 0
        self.floors = np.where(used, slacks, np.inf).min(axis=1)  # in regression, above the tube and below
        self.floor, self.ceiling = self.floors.min(), slacks[~used].max(initial=-np.inf)
        # The ν-SVM's ρ comes from the weights, so with other weights the size of its tolerance is not known.
        self.near = max(pair.reach, _UNKNOWN_TOLERANCE * pair.unit * task.formulation.needs_margin)
        # Free support vectors all have the same slack, and bounded ones seldom do.
        self.some_are_free = np.count_nonzero(slacks[used] <= self.floor + self.near) > 1 and not task.form.ridge.any()

    def fit_some_bounds(self) -> bool:
        task = self.pair.task
        if task.formulation.target == "values" and len(task.form.sums) == 2:  # ν-SVR chooses its tube
            return self.fit_some_tube() and not self.pair.only_intercept_is_off
        sides_hold = self.ceiling - self.near <= 0 <= self.floor
        midway = abs(self.floor + self.ceiling) <= self.near  # where a solver puts the margin if none is free
        return bool(abs(self.floor) <= self.near or (sides_hold and (midway or not self.some_are_free)))

    def fit_some_tube(self) -> bool:
        return bool(np.ptp(self.floors) <= self.near or self.ceiling <= self.floor + self.near)


def _shared_bound(pair: Evidence) -> float | None:
    """A value below their cap that the largest multipliers share exactly, as only those at a bound do."""
    shares = np.abs(pair.coefficients * pair.divisor) / pair.task.weights
    for side in (pair.coefficients > 0, pair.coefficients < 0):
        top = shares[side].max(initial=0.0)
        if 0 < top < (1 - PRINTED) * pair.task.terms.cap and np.count_nonzero(shares[side] == top) > _BY_CHANCE:
            return float(top)
    return None


def _sign(pair: Evidence) -> str:
    """The plainest evidence."""
    check = pair.check
    if check.above_cap.any():
        at = int(np.argmax(check.alpha / check.caps))
        return f"point {pair.rows[at] + 1} has α = {check.alpha[at]:.6g}, above its bound of {check.caps[at]:.6g}"
    if not check.stationary:
        return f"its multipliers add up to {check.alpha.sum():.6g}, not to {np.abs(pair.task.form.sums).sum():.6g}"
    if (bound := _shared_bound(pair)) is not None:
        return f"its multipliers stop at {bound:.6g}, below their bound of {pair.task.terms.cap:.6g}"
    at = int(check.misses.argmax())
    return f"it is optimal only if some points, such as point {pair.rows[at] + 1}, count less or were not there"


def _ask(pair: Evidence, weighted: bool) -> str:
    weights = "Check sample_weight" if weighted else "Pass sample_weight= (--sample-weight) if it had weights"
    names = [name for name in ("C", "nu") if hasattr(pair.task.formulation, name)]
    if pair.stored.parameters:
        return f"{weights}, and check that y and its {' and '.join(names)} are as they were in the fit."
    classes = "" if pair.classes is None else "svm-train's -w in class_weight= (--class-weight), "
    return (
        f"Give its own {' and '.join(HOW_TO_GIVE[name] for name in names)}, {classes}and exactly its rows. {weights}."
    )
