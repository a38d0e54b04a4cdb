"""SMO's trace, as data and as a table."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from flint import fmpq

from optml.certificate import Certificate
from optml.certificate.exact_form import ExactForm, rational
from optml.certificate.exact_kkt import certify_exactly
from optml.core.display import Report, Table, show
from optml.core.rationals import rounded
from optml.textbook.tracing import printing
from optml.textbook.tracing.hand_smo import HandSmo, SmoStep
from optml.textbook.tracing.printing import BadStep, brief
from optml.textbook.tracing.smo_rules import extreme_pair

Ending = Literal["done", "limit", "endless", "fault"]

_HEADER = ("step", "i, j", "Eᵢ", "Eⱼ", "η", "L", "H", "unclipped", "αⱼ", "αᵢ", "b", "dual")
_RULE_NAMES = {None: "the pairs given", "max-violation": "maximal violating pairs", "platt": "Platt's pairs"}
_BOUND_DIGITS = 7
_LISTED = 20  # multipliers or weights in a sentence


class SmoTrace(Report):
    """The steps of SMO, as ``optml.trace(form="smo")`` returns them. Every number is a Fraction.

    Attributes
    ----------
    start : SmoStep
        The state before any step, with `alpha`, `b`, `w`, `dual`, and each point's `errors` and `margins`.
    steps : list of SmoStep
        The state after each step, with its working: `pair`, `E`, `eta`, `L`, `H` and `unclipped`.
    alpha, b, w, dual
        Those of the last state. A kernel has no w.
    updates : int
        The number of steps.
    violation : Fraction
        By how much the worst pair still violates the KKT conditions.
    converged : bool
        Whether the rule stopped by itself, or the pairs given left a violation of at most `tol`.
    certificate : Certificate or None
        The exact judgement of the last α and b. It is None unless the Gram matrix is shown to be semidefinite.
    exact : bool
        False once a kernel value or a multiplier has been rounded to 60 digits.
    ok : bool
        Whether every claimed step is right.
    bad_step : BadStep or None
        The `number`, the `pair` and the `reason` of the first that is not.
    gram : ndarray
        The kernel's value on each pair of points.

    Examples
    --------
    >>> import optml
    >>> (step,) = optml.trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1], form="smo", pairs=[(0, 2)]).steps
    >>> print(step.eta, step.unclipped, step.b, step.dual)
    8 1/4 -2 1/4
    """

    form = "smo"

    def __init__(
        self,
        machine: HandSmo,
        states: list[SmoStep],
        rule: str | None,
        tol: Fraction,
        ending: Ending,
        bad_step: BadStep | None,
        replayed: bool,
    ) -> None:
        self._machine, self._last, self._ending = machine, states[-1], ending
        self.X, self.y, self.C = machine.X, machine.y.astype(int), machine.C
        self.gram, self.kernel = machine.gram.values, machine.gram.formula
        self.rule, self.tol = rule, tol
        self.start, *self.steps = states
        self.updates = len(self.steps)
        last = self._last
        self.alpha, self.b, self.w, self.dual, self.exact = last.alpha, last.b, last.w, last.dual, last.exact
        self.violation = max(extreme_pair(machine, last)[1], Fraction(0))
        self.converged = self.violation <= tol or (rule is not None and ending == "done")
        self.bad_step, self.replayed = bad_step, replayed

    @property
    def ok(self) -> bool:
        return self.bad_step is None

    @cached_property
    def certificate(self) -> Certificate | None:
        gram, zero = self._machine.gram, fmpq(0)
        if not gram.semidefinite:
            return None
        cap = None if math.inf == self.C else rational(self.C)
        labels = self.y.tolist()
        form = ExactForm(
            K=[list(map(rational, row)) for row in gram.values],
            p=list(map(fmpq, labels)),
            lo=[zero if label > 0 else cap and -cap for label in labels],
            hi=[cap if label > 0 else zero for label in labels],
            ridge=[zero] * len(labels),
            groups=[0] * len(labels),
            sums=[zero],
            radius=rational(gram.error),
        )
        beta = [rational(alpha * label) for alpha, label in zip(self.alpha, labels, strict=True)]
        return certify_exactly(form, beta, [rational(self.b)])

    def tables(self) -> list[Table]:
        margin = "a hard margin" if math.inf == self.C else f"C = {show(self.C)}"
        title = f"SMO with {margin}, on {'your pairs' if self._own_pairs() else _RULE_NAMES[self.rule]}"
        rows = printing.shortened([(number, step) for number, step in enumerate([self.start, *self.steps])])
        notes = [self._outcome(), *self._judgement(), *printing.verdict(self.bad_step, self.replayed)]
        steps = Table(title, _HEADER, [_row(*row) for row in rows], [note.replace("= ≈", "≈ ") for note in notes])
        return [*printing.gram_tables(self.gram, self.kernel, self._machine.gram.exact), steps]

    def as_dict(self) -> dict[str, Any]:
        names = ("form", "kernel", "rule", "C", "tol", "exact", "converged", "updates", "ok")
        certificate = self.certificate
        numbers = {
            **{name: getattr(self, name) for name in ("alpha", "b", "w", "dual", "violation", "gram")},
            "bounds": certificate and (certificate.dual, certificate.primal),
            "start": _entry(self.start),
            "steps": [_entry(step) for step in self.steps],
        }
        return {
            **{name: getattr(self, name) for name in names},
            **{name: value if self.exact else printing.in_floats(value) for name, value in numbers.items()},
            "optimal": bool(certificate and certificate.ok),
            "bad_step": self.bad_step and asdict(self.bad_step),
        }

    def _own_pairs(self) -> bool:
        return self.replayed and self.rule is None

    def _outcome(self) -> str:
        values = {"α": self.alpha, "w": self.w}
        parts = [f"{name} = {brief(value)}" for name, value in values.items() if value and len(value) <= _LISTED]
        return f"After {printing.counted(self.updates, 'step')}: {', '.join([*parts, f'b = {brief(self.b)}'])}."

    def _judgement(self) -> list[str]:
        if self._ending == "endless":
            return ["The dual rises without bound along the next pair, so there is no hard margin. Give a C."]
        certificate = self.certificate
        if certificate is None:
            return [self._violation(), "Nothing is proved: the Gram matrix is not shown to be positive semidefinite."]
        if certificate.ok:
            return [f"This is optimal: the primal and the dual objective are both {brief(self.dual)}."]
        lower = rounded(certificate.dual, "down", _BOUND_DIGITS)
        upper = rounded(certificate.primal, "up", _BOUND_DIGITS)
        bounds = f"lies between {lower:g} and {upper:g}" if upper.is_finite() else f"is at least {lower:g}"
        doubt = [] if upper.is_finite() or self._ending != "limit" else ["The classes may have no hard margin."]
        return [self._violation(), f"The optimal value {bounds}.", *doubt]

    def _violation(self) -> str:
        last = self._last
        (i, j), _ = extreme_pair(self._machine, last)
        if self.violation:
            stop = f" The limit of {printing.counted(self.updates, 'step')} is reached." * (self._ending == "limit")
            size = f"{brief(self.violation)}{f', within tol = {show(self.tol)}' * (self.violation <= self.tol)}"
            return f"Points {i + 1} and {j + 1} still violate the KKT conditions by {size}.{stop}"
        low, high = brief(last.b - last.errors[i]), brief(last.b - last.errors[j])
        if low == high == brief(last.b) or last.errors[j] <= 0 <= last.errors[i]:
            return "No pair violates the KKT conditions."
        wanted = f"b = {low}" if low == high else f"b between {low} and {high}"
        return f"No pair can improve α, but b looks at the last pair only. The KKT conditions need {wanted}."


def _row(number: object, step: object) -> Sequence[object]:
    if not isinstance(step, SmoStep):
        return [number] * len(_HEADER)
    if step.pair is None or step.E is None:
        return [number, *[""] * (len(_HEADER) - 3), brief(step.b), brief(step.dual)]
    i, j = step.pair
    working = *step.E, step.eta, step.L, step.H, step.unclipped, step.alpha[j], step.alpha[i], step.b, step.dual
    return [number, f"{i + 1}, {j + 1}", *map(brief, working)]


def _entry(step: SmoStep) -> dict[str, Any]:
    return {name: getattr(step, name) for name in ("pair", "E", "eta", "L", "H", "unclipped", "alpha", "b", "dual")}
