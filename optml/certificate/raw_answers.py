"""Judges a solver's untouched answer at the accuracy that a comparison asks for.

A raw answer has no exact zeros. For an SVM, complementary slackness therefore sets no bar of its own: the gap is the
sum of its terms. Any other program is held to its whole certificate.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optml.certificate.kkt import certify
from optml.certificate.program_certificate import ProgramCertificate
from optml.certificate.recomputed import recompute
from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.verdict import WORST_GAP, Certificate
from optml.core.arrays import EPS, Bools, Floats, Matrix
from optml.kernels.grams import FeatureGram

_ROUNDINGS = 4  # a miss of up to this many times the check's own rounding may be the check's fault
_ZERO_WITHIN = 1e3  # times its gap, an optimum cannot be told from 0


class Judgement(NamedTuple):
    """An answer that is not `proved` may be `one_sided`, if the form that was given is solved but the other form's
    answer from it is not. It is `in_doubt` if no fault beyond the accuracy is certain."""

    proved: bool
    one_sided: bool
    in_doubt: bool
    error: float
    primal: float
    dual: float
    gap: float
    residual: float
    residuals: dict[str, float]


def judge_program(certificate: ProgramCertificate, accuracy: float, maximises: bool) -> Judgement:
    """`primal` is the answer's value, and `dual` the proved bound on the far side of the optimum."""
    certificate = replace(certificate, tol=accuracy)
    return Judgement(
        proved=certificate.proved,
        one_sided=False,
        in_doubt=certificate.ok,
        error=max(certificate.error, certificate.gap) if certificate.proved else certificate.error,
        primal=certificate.objective,
        dual=certificate.bounds[maximises],
        gap=certificate.gap,
        residual=max(certificate.residuals.values()),
        residuals=certificate.residuals,
    )


@dataclass(frozen=True)
class Measurement:
    """An answer to an SVM or to the perceptron's LP. `rounding` is the part of these figures that float64 can cause.

    `share` is the largest multiplier over the largest cap, and `size` a typical size of the objective's terms.
    `on_factor` is a kernel primal's objective at the solver's own w, where `primal` is that of the model, from α.
    """

    primal: float
    dual: float
    gap: float
    residuals: dict[str, float]
    rounding: float = 0.0
    share: float = 1.0
    size: float = 1.0
    on_factor: float | None = None
    convex: bool = True

    @classmethod
    def of(cls, certificate: Certificate) -> "Measurement":
        figures = certificate.primal, certificate.dual, certificate.gap, certificate.residuals, certificate.rounding
        return cls(*figures, convex=certificate.convex)

    def judged(self, accuracy: float, form: str, optimum: float | None, optimum_gap: float = 0.0) -> Judgement:
        """In the light of the optimum, where one is proved to within `optimum_gap`."""
        known = self._given(optimum)
        residual = max(size for name, size in known.residuals.items() if name != "complementary_slackness")
        error = max(known.gap, residual)
        own_error = math.inf
        if optimum and form == "primal":
            own_error = abs((self.primal if self.on_factor is None else self.on_factor) / optimum - 1) - optimum_gap
        elif optimum and form == "dual":
            own_error = max(abs(self.dual / optimum - 1) - optimum_gap, residual)
        return Judgement(
            proved=bool(error <= accuracy) and self.convex,
            one_sided=bool(own_error <= accuracy),
            in_doubt=bool(error <= max(accuracy, min(accuracy + _ROUNDINGS * known.rounding, WORST_GAP))),
            error=error,
            primal=self.primal,
            dual=self.dual,
            gap=known.gap,
            residual=residual,
            residuals=known.residuals,
        )

    def _given(self, optimum: float | None) -> "Measurement":
        if optimum is None:
            return self
        if optimum:  # multipliers that are slightly infeasible can close the gap above the optimum
            excess = (self.primal - optimum) / abs(optimum)
            return replace(self, gap=max(self.gap, min(excess, 1.0)))
        # An optimum of 0 has no size to measure against, and its multipliers may be all 0, or not unique.
        residuals = {name: size * min(self.share, 1.0) for name, size in self.residuals.items()}
        gap = max(abs(self.primal), abs(self.dual)) / self.size if self.gap < math.inf else math.inf
        return replace(self, gap=gap, residuals=residuals, rounding=0.0)


def optimum_from(certificate: Certificate, form: StandardForm, answer: Answer) -> float:
    """The value of a proved answer, or exactly 0 if it cannot be told from that."""
    blur = max(_ZERO_WITHIN * abs(certificate.primal - certificate.dual), EPS * np.abs(answer.beta).sum() * form.unit)
    return 0.0 if abs(certificate.dual) <= blur else certificate.primal


def carries_weight(alpha: Floats, clearance: Floats) -> Bools:
    """Which multipliers count as non-zero, with no fixed cut-off.

    At the optimum, either α or the point's `clearance` beyond its margin is 0. The relatively smaller is taken for it.
    """
    return alpha > np.abs(alpha).max() * np.maximum(clearance, 0.0)


def measure_svm(form: StandardForm, answer: Answer, signs: Floats) -> tuple[Measurement, Bools]:
    """The figures of an answer whose α is signs × β, and which of its multipliers carry weight."""
    certificate, alpha = certify(form, answer), signs * answer.beta
    residuals = dict(certificate.residuals)
    if isinstance(gram := form.gram, FeatureGram):
        # Solvers measure w = Σβx as a whole. Feature by feature, any noise on a constant one would fail it.
        alike = FeatureGram(gram.points, np.full_like(gram.magnitudes, gram.magnitudes.max() or 1.0))
        residuals["stationarity"] = certify(replace(form, gram=alike), answer).residuals["stationarity"]
    cap = float(form.width.max())
    share, size = float(np.abs(alpha).max()) / cap, form.unit * max(cap, float(np.abs(form.sums).sum()))
    measurement = replace(Measurement.of(certificate), residuals=residuals, share=share, size=size)
    clearance = -signs * recompute(form, answer).slope / certificate.unit
    return measurement, carries_weight(alpha, clearance)


def measure_least_slack(X: Matrix, y: Floats, margins: Floats, alpha: Floats) -> tuple[Measurement, Bools]:
    """The same for the perceptron's LP. Σαyx is taken as it is, so each feature of X must have a spread near 1."""
    slack, clearance = np.maximum(1 - margins, 0.0), np.maximum(margins - 1, 0.0)
    primal, dual, largest = float(slack.sum()), float(alpha.sum()), float(np.abs(alpha).max())
    imbalance = max(np.abs((alpha * y) @ X).max(), abs(alpha @ y))
    products = np.abs(alpha) @ clearance + np.abs(1 - alpha) @ slack
    residuals = {
        "primal_feasibility": 0.0,  # the slacks are the least that the plane needs
        "dual_feasibility": float(max(0.0, -alpha.min(), alpha.max() - 1)) / (largest or 1.0),
        "stationarity": float(imbalance / (np.abs(alpha).sum() or 1.0)),
        "complementary_slackness": float(products) / max(primal, 1.0),
    }
    gap = abs(primal - dual) / (max(primal, abs(dual)) or 1.0)
    return Measurement(primal, dual, gap, residuals, share=largest), carries_weight(alpha, clearance)
