"""Names what kept a model from the optimum. Each cause is given only with the measurement that shows it."""

import numpy as np

from optml.auditing.evidence import LIBSVM_TOL, Evidence
from optml.certificate.stored_answers import NEGLIGIBLE, TOLERABLE
from optml.kernels.points import Points

_UNEVEN = 100  # a ratio of ranges, or a range, from which features count as unscaled
_NOTABLE = 0.1  # of the worst miss; a smaller effect is not named as its cause
_FAR = 10  # ranges away from the origin


def causes_of(pair: Evidence) -> dict[str, str]:
    """For the pair that is furthest from optimal. The likeliest comes first."""
    stored, found = pair.stored, {}
    if pair.divisor <= 0:
        return {"nu": "The margin ρ is not positive, so the model's signs are arbitrary or reversed. Raise nu."}
    if not pair.check.feasible:
        return {"altered": f"{_infeasibility(pair)} No solver leaves that, so the model was changed after its fit."}
    if stored.stopped_at is not None:
        found["max_iter"] = f"The solver stopped at max_iter={stored.stopped_at}. Raise that limit or leave it out."
    notable = max(pair.tolerance / 2, _NOTABLE * pair.check.worst)
    if pair.float32_error > notable:
        found["float32"] = (
            "LIBSVM keeps kernel values in float32. That rounding alone moves f by "
            f"{pair.float32_error / pair.unit:.2g} here, which no tolerance can mend."
        )
    if pair.cancellation > notable:
        found["cancellation"] = "LIBSVM takes distances from the points' norms, which here cancel to a few digits."
    if found and not pair.acceptable and (scale := _bad_scale(pair)):
        found["scale"] = f"{scale} Standardise the features."
    if pair.check.worst <= 2 * pair.tolerance or (pair.acceptable and not found):
        found["tolerance"] = _tolerance(pair)
    if not found and pair.only_intercept_is_off:
        shifted = ", or y is shifted" if pair.task.formulation.target == "values" else ""
        found["intercept"] = f"The multipliers are right and only the intercept is off. It was changed{shifted}."
    if not found and stored.tol is None:
        found["unknown"] = (
            "The file does not store its tolerance. Either svm-train had a large -e or reached its limit of steps, "
            "or the file was changed, or y is not what it was trained on."
        )
    return found or {
        "altered": "Neither tolerance nor rounding accounts for it. The model was changed after its fit, or y is not "
        "what it was trained on."
    }


def cause_of_drift(pair: Evidence, drift: float) -> dict[str, str]:
    """Why the model does not predict with its multipliers and the training rows."""
    start = f"The model's own f(x) is up to {drift:.2g} away from that of its multipliers"
    if pair.stored.tol is None:
        return {"digits": f"{start}: the file keeps too few digits of the support vectors. Centre and scale the data."}
    if (
        pair.stored.kernel.name == "precomputed"
        and pair.stored.libsvm
        and len(pair.task.data.kept) < pair.task.data.X.shape[0]
    ):
        return {"zero_weights": f"{start}: with weights of 0, scikit-learn reads the wrong columns. Drop those rows."}
    return {"altered": f"{start}, so its attributes were changed after its fit."}


def _infeasibility(pair: Evidence) -> str:
    if outside := np.count_nonzero(pair.check.above_cap | pair.check.negative):
        return f"{outside:,} of the multipliers lie outside their bounds."
    return f"The multipliers break {pair.certificate.worst_equation}."


def _tolerance(pair: Evidence) -> str:
    tol = pair.stored.tol
    start = f"The solver stopped at its tolerance{'' if tol is None else f', tol={tol:g}'}"
    if pair.acceptable:
        return f"{start}. That is normal."
    if pair.stored.libsvm and TOLERABLE * pair.unit / 2 < LIBSVM_TOL:
        advice = {"values": "scale the targets", "classes": "raise nu", None: "choose another kernel or a larger nu"}
        return (
            f"{start}, which is absolute, and the scale of f is only {pair.unit:.2g}. "
            f"Set tol to {NEGLIGIBLE * pair.unit:.0e}, or {advice[pair.task.formulation.target]}."
        )
    return f"{start}, which is too coarse. Lower it to {LIBSVM_TOL:g}."


def _bad_scale(pair: Evidence) -> str | None:
    if pair.stored.kernel.name in ("precomputed", "callable"):
        return None
    low, high = Points(pair.task.data.X).column_ranges()
    ranges, distances = high - low, np.maximum(low, -high)
    varying = np.flatnonzero(ranges)
    if not len(varying):
        return None
    widest, furthest = int(ranges.argmax()), int(distances.argmax())
    if distances[furthest] > _FAR * ranges[widest]:
        span = f"{low[furthest]:.10g} to {high[furthest]:.10g}"
        return f"Feature {furthest + 1} is far from the origin for its scale: {span}."
    if ranges[widest] > _UNEVEN * min(1.0, float(np.median(ranges[varying]))):
        span = f"{ranges[varying].min():.2g} to {ranges[widest]:.2g}"
        return f"The features are not on a scale near 1: their ranges go from {span}."
    return None
