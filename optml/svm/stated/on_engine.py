"""Solves a statement whose dual is the standard form, on the native engine."""

import time
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse

from optml.certificate import Certificate
from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats, Ints
from optml.core.errors import UnboundedError
from optml.kernels.base_space import Expansion
from optml.kernels.grams import FeatureGram, Gram, non_zero_terms
from optml.kernels.points import Points
from optml.problems.stated import StatedFormulation
from optml.solvers.backends import SolverReport
from optml.solvers.native import engine
from optml.solvers.native.run import Run
from optml.svm.fitting import Settings, solve_form
from optml.svm.stated.intercepts import SumMultipliers
from optml.svm.stated.stated_fit import StatedFit, StatedTask
from optml.symbolic.box import Box
from optml.symbolic.decision import SQUARED_NORM

_ROUNDING = 1e-12  # relative; a sum that misses its range by less is feasible


class RaisedGram(Gram):
    """K + constant, as for an intercept that is penalised."""

    def __init__(self, inner: Gram, constant: float) -> None:
        self.inner, self.constant, self.cost = inner, constant, inner.cost

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return self.inner.block(rows, columns) + self.constant

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return self.inner.product(rows, columns, coefficients) + self.constant * coefficients.sum()

    @property
    def sizes(self) -> Floats:
        return np.sqrt(self.inner.sizes**2 + self.constant)


def _raised(gram: Gram, constant: float) -> Gram:
    """Explicit features get one more, which is the same at every point."""
    if not constant or not isinstance(gram, FeatureGram):
        return RaisedGram(gram, constant) if constant else gram
    matrix, column = gram.points.matrix, np.full((gram.points.count, 1), np.sqrt(constant))
    wider = np.hstack([matrix, column]) if gram.points.dense else sparse.hstack([matrix, column], format="csr")
    return FeatureGram(Points(wider), np.append(gram.magnitudes, np.sqrt(constant)))


@dataclass(frozen=True)
class BoxTask:
    """The standard form of a task. Its p is the box's less `shift`, which keeps digits and moves only b."""

    task: StatedTask
    box: Box
    form: StandardForm
    shift: float

    @classmethod
    def of(cls, task: StatedTask, tight: bool = True) -> "BoxTask":
        formulation, recognised = task.formulation, task.formulation.box
        assert recognised is not None
        y, diagonal = task.y if formulation.target else None, task.diagonal() if recognised.needs_diagonal else None
        box = recognised.evaluate(y, formulation.parameters, len(task.rows), task.weights, diagonal, tight=tight)
        shift = float(np.median(box.p)) if formulation.movable and formulation.target == "values" else 0.0
        gram, groups = _raised(task.data.gram, float(box.constant)), box.groups.astype(np.int64)
        lo, hi = _within_sums(box.lo, box.hi, groups, box.sums)
        form = StandardForm(gram, task.rows[box.rows], box.p - shift, lo, hi, box.ridge, groups, box.sums + 0.0)
        return cls(task, box, form, shift)

    @property
    def suits_engine(self) -> bool:
        """The certificate knows infinite prices only as a hard margin has them, where p points to the open side."""
        form = self.form
        rises, falls = (np.isinf(end) & (form.ridge == 0) for end in (form.hi, form.lo))
        is_margin = np.where(rises, (form.p > 0) & ~falls, ~falls | (form.p < 0))
        return bool(self.box.constant >= 0 and is_margin.all() and not (form.may_diverge and form.has_budget))

    def require_feasible(self) -> None:
        form = self.form
        if not form.has_budget and form.lo.max() <= 0 <= form.hi.min():  # β = 0 will do
            return
        least, most = (np.bincount(form.groups, end)[: len(form.sums)] for end in (form.lo, form.hi))
        slack = _ROUNDING * np.abs(form.sums)
        if (form.lo > form.hi).any():
            reason = "a multiplier's lower bound is above its upper bound"
        elif len(missed := np.flatnonzero((form.sums < least - slack) | (form.sums > most + slack))):
            wanted, ends = abs(form.sums[missed[0]]), sorted(abs(end[missed[0]]) for end in (least, most))
            reason = f"a sum must come to {wanted:.9g}, and the bounds keep it from {ends[0]:.9g} to {ends[1]:.9g}"
        else:
            return
        raise unbounded(self.task.formulation, reason)

    def described(self, certificate: Certificate) -> Certificate:
        """In the statement's words and units, and with the caller's row numbers."""
        data, box = self.task.data, self.box
        primal, dual = (float(box.offset + box.scale * value) for value in (certificate.primal, certificate.dual))
        certificate = replace(certificate, primal=primal, dual=dual, convex=data.space.convex)
        notes = data.space.notes + certificate.notes
        return certificate.for_rows(data.kept[self.task.rows], notes, self.task.formulation.conditions)

    def fit_of(self, answer: Answer, certificate: Certificate, report: SolverReport, limit: str | None) -> StatedFit:
        task, box, form, beta = self.task, self.box, self.form, answer.beta
        # The part of f that comes from the constant beside K belongs to the intercept, not to the vector.
        w = answer.w if answer.w is None or not box.constant else answer.w[:-1]

        @cache
        def gradient() -> Floats:
            """It takes a pass over the kernel, which an estimator can do without."""
            return engine.gradient_at(form, answer)

        def values() -> Floats:
            return form.p - gradient() - form.ridge * beta

        def vector_squared() -> float:
            return float(beta @ values() - box.constant * beta.sum() ** 2 if w is None else w @ w)

        def slack() -> Floats:
            r = form.p - values() - form.per_variable(answer.b)
            priced = np.where(r > 0, form.hi, form.lo) != 0
            past = np.where(priced & ((form.ridge > 0) | ~form.free(beta)), np.abs(r), 0.0)
            return past.reshape(-1, len(task.rows)).max(axis=0)

        needs_norm = task.formulation.is_ball or any(each.has(SQUARED_NORM) for each in box.grouping.scalars.values())
        squared_norm = vector_squared() if needs_norm else 0.0
        named = box.unknowns(beta, answer.b + self.shift, squared_norm)
        letters = {**box.values.letters, **named}
        decision = task.formulation.decision
        has_decision = decision is not None and decision.vector is not None
        linear, square, offset = (
            decision.coefficients(letters, squared_norm) if decision and has_decision else (1, 0, 0)
        )

        def offset_at(b: Floats) -> float:
            scalars = box.unknowns(beta, b, squared_norm)
            return sum(factor * scalars[name] for name, factor in task.formulation.intercept_factors.items())

        def room() -> tuple[float, float]:
            ranges = [sorted(form.intercept_range(beta, gradient(), group)) for group in range(len(form.sums))]
            low, high = SumMultipliers(box, beta, [(a, c) for a, c in ranges]).range_of(offset_at)
            noise = certificate.tol * certificate.unit
            return (low - offset_at(answer.b), high - offset_at(answer.b)) if high - low > noise else (0.0, 0.0)

        coefficients = beta.reshape(-1, len(task.rows)).sum(axis=0)
        vector = Expansion(*non_zero_terms(task.rows, coefficients), w, 0.0)
        return StatedFit(
            answer=answer,
            expansion=vector.times(float(linear))._replace(offset=float(offset)),
            certificate=self.described(certificate),
            report=replace(report, objective=float(box.offset + box.scale * certificate.dual)),
            raw_certificate=None,
            limit=limit,
            objective=float(box.offset + box.scale * certificate.primal),
            values=named | ({box.form.vector: w} if task.data.kernel.name == "linear" else {}),
            multipliers=lambda: box.multipliers(beta),
            slack=slack,
            square=float(square),
            squared_norm=lambda: float(linear) ** 2 * vector_squared(),
            has_decision=has_decision,
            room=room,
        )


def unbounded(formulation: StatedFormulation, reason: str) -> UnboundedError:
    """The error for a dual that no multipliers satisfy."""
    values = ", ".join(f"{name}={value}" for name, value in formulation.parameters.items() if not np.ndim(value))
    return UnboundedError(
        f"With {values or 'these data'}, the primal is unbounded, because no multipliers meet the dual's constraints: "
        f"{reason}. The dual needs {', '.join(filter(None, formulation.conditions[1:3]))}."
    )


def _within_sums(lo: Floats, hi: Floats, groups: Ints, sums: Floats) -> tuple[Floats, Floats]:
    """Where all of a group's variables have one sign, their sum bounds each of them."""
    lo, hi = lo + 0.0, hi + 0.0
    for group, total in enumerate(sums):
        own = groups == group
        if (lo[own] >= 0).all():
            hi[own & np.isinf(hi)] = 2 * max(total, 0.0)  # twice, so that no variable sits at this added bound
        if (hi[own] <= 0).all():
            lo[own & np.isinf(lo)] = 2 * min(total, 0.0)
    return lo, hi


def fit_on_engine(task: StatedTask, settings: Settings) -> StatedFit | None:
    """None if this box does not suit the engine. A sum that is an inequality is left out first, and then made tight."""
    assert task.formulation.box is not None
    began = time.perf_counter()
    for tight in (False, True) if task.formulation.box.has_inequality else (True,):
        posed = BoxTask.of(task, tight)
        if not posed.suits_engine:
            if tight:
                return None
            continue
        posed.require_feasible()
        run = Run(settings.tol, settings.max_iter, settings.shrinking, settings.progress)
        answer, certificate = solve_form(posed.form, run, None)
        reached = _ROUNDING * np.abs(answer.beta).sum()  # a sum that reaches its limit may have a multiplier
        if tight or (certificate.ok and posed.box.inequality(answer.beta, answer.b) > reached):
            break
    report = SolverReport(
        "native", "user_limit" if run.exhausted else "finished", None, run.steps, time.perf_counter() - began
    )
    fit = posed.fit_of(answer, certificate, report, f"max_iter={run.max_steps}" if run.exhausted else None)
    if not (tight and task.formulation.box.has_inequality):
        return fit
    multiplier = posed.box.inequality(answer.beta, answer.b + posed.shift)  # if it is negative, the sum was not tight
    return fit if multiplier >= -settings.tol * certificate.unit * abs(posed.box.scale) else None
