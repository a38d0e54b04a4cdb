"""Solves for explicit features by the kernel methods, where the Gram matrix costs less than a Hessian in w."""

from dataclasses import replace

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.kernels.grams import FeatureGram, Gram, MatrixGram
from optml.solvers.native import decomposition, ridge_system
from optml.solvers.native.run import Run
from optml.solvers.native.smo import makes_rows_on_demand

_REFINEMENTS = 2  # each gains about as many digits as the first solve kept
_HARMLESS = 1e-3  # of tol; with less rounding in f than this, there is nothing to refine


class ThroughTheKernel:
    """A method for one problem. It keeps the Gram matrix between attempts."""

    def __init__(self) -> None:
        self._held: tuple[Gram, Ints] | None = None

    def __call__(self, form: StandardForm, run: Run, start: Answer | None) -> Answer:
        assert isinstance(form.gram, FeatureGram)
        points, (gram, rows) = form.gram.points, self._kernel_of(form)
        method = ridge_system.solve if ridge_system.applies(form) else decomposition.solve
        in_kernel = replace(form, gram=gram, rows=rows)
        answer = method(in_kernel, run, start)
        beta, b, w = answer.beta, answer.b, points.combine(form.rows, answer.beta)

        # Where Σβφ cancels, a float β is too coarse for f. A correction to β is small, so w can take all its digits.
        rounding = EPS * float(np.linalg.norm(beta)) * form.typical_square
        harmless = _HARMLESS * run.tol * form.unit
        for _ in range(_REFINEMENTS if rounding > harmless and not run.exhausted else 0):
            slopes = form.p - points.dot(form.rows, w) - form.ridge * beta - form.per_variable(b)
            rest = replace(in_kernel, p=slopes, lo=form.lo - beta, hi=form.hi - beta, sums=np.zeros(len(form.sums)))
            with run.for_a_correction(harmless):
                change = method(rest, run, None)
            beta, b, w = (
                _corrected(form, rest, beta, change.beta),
                b + change.b,
                w + points.combine(form.rows, change.beta),
            )
        return Answer(beta, b, w)

    def _kernel_of(self, form: StandardForm) -> tuple[Gram, Ints]:
        if makes_rows_on_demand(form.gram, len(form.rows)):
            return form.gram, form.rows
        if self._held is None:
            distinct, places = np.unique(form.rows, return_inverse=True)
            self._held = MatrixGram(form.gram.block(distinct, distinct), form.gram.sizes[distinct]), places
        return self._held


def _corrected(form: StandardForm, rest: StandardForm, beta: Floats, change: Floats) -> Floats:
    """β + change, exactly at a bound where the change is."""
    inside = np.minimum(np.maximum(beta + change, form.lo), form.hi)
    return np.where(change == rest.lo, form.lo, np.where(change == rest.hi, form.hi, inside))
