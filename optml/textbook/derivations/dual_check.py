"""`check_dual`: proves that a dual is the derived one, or looks for data on which its optimum is not the primal's."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.core.display import Report, Table, show
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import one_of, whole
from optml.symbolic.notation import spelled
from optml.symbolic.statement import Statement, Target
from optml.textbook.derivations import function_hints
from optml.textbook.derivations.function_pair import FunctionPair
from optml.textbook.derivations.instances import COSTS, KINDS, Instance, shrink, with_extreme_weights
from optml.textbook.derivations.optima import TOLERANCE, describe
from optml.textbook.derivations.paired_optima import Trial, UnusableProgram
from optml.textbook.derivations.text_pair import TextPair

ROUND = len(KINDS) * len(COSTS)  # every kind with every cost
MAX_INSTANCES = 10_000
_ENOUGH = 0.7  # the share of instances that must be decided before agreement is reported
_TRIALS_FOR_A_HINT = 2 * len(KINDS)
_KIND_OF_Y = {"classes": "labels y = ±1", "values": "real targets y"}

Pair = FunctionPair | TextPair


@dataclass(frozen=True)
class Counterexample:
    """Values on which a primal and a claimed dual have different optima.

    Attributes
    ----------
    X, y : ndarray or None
        The points, and their labels or targets. A plain program has neither.
    parameters : dict
        The value of every other given letter.
    primal, dual : float
        The optimal values, signed as the primal's. An infeasible primal and an unbounded dual are the same infinity.
    sense : str
        Whether the primal is to "minimise" or to "maximise".
    is_optimum : bool
        False if only a feasible point of the dual was found. `dual` is then its value, which already passes the primal.
    """

    X: Floats | None
    y: Floats | None
    parameters: Mapping[str, Any]
    primal: float
    dual: float
    sense: str = "minimise"
    is_optimum: bool = True

    @property
    def C(self) -> float | None:
        """The cost, or None if the programs take none."""
        return self.parameters.get("C")

    def as_dict(self) -> dict[str, Any]:
        """The fields, for JSON."""
        return {name: getattr(self, name) for name in ("X", "y", "C", "parameters", "primal", "dual")}

    def tables(self, hint: str | None) -> list[Table]:
        numbers = [f"{spelled(name)} = {value:g}" for name, value in self.parameters.items() if not np.ndim(value)]
        arrays = [(spelled(name), value) for name, value in self.parameters.items() if np.ndim(value)]
        title = "Not its dual: the optimal values differ" + " on these points" * (self.X is not None)
        title += f", with {', '.join(numbers)}" if numbers else ""
        tables = [Table(title, (), arrays)]
        if self.X is not None:
            is_label = self.y is not None and (abs(self.y) == 1).all()
            carried = [] if self.y is None else [[f"{value:+.0f}" if is_label else show(value) for value in self.y]]
            rows = list(zip(range(1, len(self.X) + 1), self.X, *carried, strict=True))
            tables = [Table(title, ("point", "x", "y")[: len(rows[0])], rows), *[Table("", (), arrays)] * bool(arrays)]
        infeasible = math.inf if self.sense == "minimise" else -math.inf
        dual = describe(self.dual, -infeasible) + ("" if self.is_optimum else " at a feasible point")
        values = [("primal", describe(self.primal, infeasible)), ("dual", dual)]
        return [*tables, Table("Optimal values", (), values, [f"Hint: {hint}"])]


@dataclass(frozen=True, repr=False)
class DualCheck(Report):
    """The outcome of `check_dual`. It is true if `ok`.

    Attributes
    ----------
    verdict : str
        "agree", "disagree" or "inconclusive".
    ok : bool
        Whether the verdict is "agree".
    proved : bool
        Whether the dual is the derived one for all data, up to renaming, sign, scale and eliminated multipliers.
    counterexample : Counterexample or None
    hint : str or None
        The mistake, where one is found.
    n_instances, n_agreed : int
        The instances that were tried, up to the first disagreement, and those on which the optima agreed.
    undecided : dict
        The number of instances that settled nothing, by their reason.
    only_for : str or None
        "classes" or "values", if both kinds of y were tried and the dual held for just one.

    Examples
    --------
    >>> import optml
    >>> result = optml.check_dual("minimise x^2 subject to x >= 1", "maximise a - a^2/4 subject to a >= 0")
    >>> result.verdict, result.proved
    ('agree', True)
    """

    n_agreed: int
    undecided: dict[str, int] = field(default_factory=dict)
    counterexample: Counterexample | None = None
    hint: str | None = None
    proved: bool = False
    only_for: Target | None = None

    @property
    def verdict(self) -> str:
        if self.counterexample is not None:
            return "disagree"
        is_evidence = self.n_agreed > 1 and self.n_agreed >= _ENOUGH * self.n_instances  # one optimum can be luck
        return "agree" if self.proved or is_evidence else "inconclusive"

    @property
    def ok(self) -> bool:
        return self.verdict == "agree"

    @property
    def n_instances(self) -> int:
        return self.n_agreed + sum(self.undecided.values()) + (self.counterexample is not None)

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        """What is printed."""
        kind = (
            f'It holds only for {_KIND_OF_Y[self.only_for]}; pass target="{self.only_for}" if that is all you mean.'
            if self.only_for
            else ""
        )
        if self.counterexample is not None:
            return self.counterexample.tables(f"{self.hint} {kind}".strip())
        if self.proved:
            title = "Proved: this is the dual, up to the names, signs and scales of its multipliers."
            return [Table(title, (), [], [kind])]
        count = f"the optimal values agree to {TOLERANCE:.0e} on {self.n_agreed} of {self.n_instances} instances"
        notes = [f"Undecided on {times}: {reason}." for reason, times in self.undecided.items()]
        if self.ok:
            return [Table(f"Agreement: {count}.", (), [], [*notes, "This is evidence, not proof.", kind])]
        if self.n_agreed == self.n_instances == 1:
            title = "Inconclusive: the optimal value is right, but this is not the dual in any form that was derived."
        else:
            title = f"Inconclusive: no counterexample, but {count} only."
        return [Table(title, (), [], [*notes, f"Hint: {self.hint}" if self.hint else ""])]

    def as_dict(self) -> dict[str, Any]:
        """The attributes, for JSON."""
        names = ("verdict", "ok", "proved", "n_instances", "n_agreed", "undecided", "hint", "only_for")
        found = self.counterexample
        return {name: getattr(self, name) for name in names} | {"counterexample": found and found.as_dict()}


def check_dual(
    primal: str | Statement | Callable[..., Any],
    dual: str | Callable[..., Any],
    *,
    target: Target | None = None,
    n_instances: int = ROUND,
    seed: int = 0,
) -> DualCheck:
    """Mark a dual: prove it, or find a small instance on which its optimum is not the primal's.

    Parameters
    ----------
    primal, dual : str or callable
        Two statements, of which the primal may be a name such as "soft". Or two functions of (X, y) or (X, y, C) that
        return a cvxpy.Problem or an object with `.problem`. The dual may maximise, or minimise the negative.
    target : {"classes", "values"}, optional
        Whether y holds labels ±1 or real targets. Without it a statement means what its letters say, and functions are
        tried on both kinds: a primal that only adds y to things is judged as a regression.
    n_instances : int, default 70
        How many data sets to try, from 10 to 10,000. A text that is proved, or not convex, is tried on 10.
    seed : int, default 0
        Of the data sets.

    Returns
    -------
    DualCheck

    Examples
    --------
    >>> import optml
    >>> mine = "max sum_i a_i - 1/2 ||sum_i a_i y_i x_i||^2 s.t. 0 <= a_i <= C/n, sum_i a_i y_i = 0"
    >>> result = optml.check_dual("soft", mine)
    >>> result.verdict, result.hint
    ('disagree', 'Beside the derived dual, yours has aᵢ ≤ C/n in place of aᵢ ≤ C.')
    """
    n_instances, seed = whole(n_instances, "n_instances", len(KINDS)), whole(seed, "seed", 0)
    if n_instances > MAX_INSTANCES:
        raise SizeLimitError(f"n_instances is limited to {MAX_INSTANCES:,}. For more, run again with another seed.")
    if isinstance(primal, str | Statement) != isinstance(dual, str):
        raise InputError("Give the primal and the dual in the same way: as two texts, or each must be a function.")
    if target is not None:
        one_of(target, "target", _KIND_OF_Y)
    pair, other = _pairs(primal, dual, target)
    result = _judged(pair, n_instances, seed)
    if other is None or result.verdict == "inconclusive":
        return result
    try:
        trials, _ = _tried(other, islice(other.instances(seed), len(KINDS)))
    except UnusableProgram:
        return result
    verdicts = {trial.agrees for trial in trials}
    if result.ok and False in verdicts:
        return replace(result, only_for=pair.target)
    return replace(result, only_for=other.target) if not result.ok and verdicts - {None} == {True} else result


def _pairs(primal: Any, dual: Any, target: Target | None) -> tuple[Pair, Pair | None]:
    """The pair to judge, and the same pair on the other kind of y, if that is to be tried too."""
    if isinstance(dual, str):
        texts = TextPair.of(primal, dual, target)
        may_differ = target is None and texts.target == "classes" and texts.differences is not None
        is_open = may_differ and isinstance(primal, str) and texts.is_regression()
        return texts, TextPair.of(primal, dual, "values") if is_open else None
    functions = FunctionPair.of(primal, dual)
    if target is not None:
        return replace(functions, target=target), None
    on_values = replace(functions, target="values")
    return (on_values, functions) if functions.is_regression() else (functions, on_values)


def _tried(pair: Pair, instances: Iterable[Instance], stop: bool = True) -> tuple[list[Trial], list[Exception]]:
    """The trials, up to the first that disagrees if told to `stop`, and the errors. Raises if there are only errors."""
    trials: list[Trial] = []
    errors: list[Exception] = []
    for instance in instances:
        try:
            trials.append(pair.trial(instance))
        except UnusableProgram as error:
            errors.append(error)
            continue
        if stop and trials[-1].agrees is False:
            break
    if errors and not trials:
        raise UnusableProgram(f"No instance could be tried: {errors[0]}.") from errors[0]
    return trials, errors


def _judged(pair: Pair, n_instances: int, seed: int) -> DualCheck:
    is_text = isinstance(pair, TextPair)
    proved = isinstance(pair, TextPair) and pair.differences is not None and not pair.differences
    is_slow = isinstance(pair, TextPair) and not pair.is_convex
    stream = pair.instances(seed)
    trials, errors = _tried(pair, islice(stream, len(KINDS) if proved or is_slow else n_instances))
    n_agreed = sum(trial.agrees is True for trial in trials)
    undecided = Counter(trial.obstacle for trial in trials if trial.agrees is None and not (is_text and trial.is_void))
    if errors:
        undecided[f"a program was unusable; at first, {errors[0]}"] = len(errors)
    if is_text and not (proved or is_slow) and trials[-1].agrees is not False:
        extreme = _decided(pair, with_extreme_weights(islice(stream, len(KINDS))))
        trials += [trial for trial in extreme if not trial.agrees][:1]
    if trials[-1].agrees is False:
        counterexample, hint = _explained(
            pair, trials[-1], _decided(pair, islice(stream, 0 if is_slow else _TRIALS_FOR_A_HINT))
        )
        return DualCheck(n_agreed, dict(undecided), counterexample, hint)
    result = DualCheck(n_agreed, dict(undecided), proved=proved)
    return replace(result, hint=pair.hint) if isinstance(pair, TextPair) and not result.ok else result


def _decided(pair: Pair, instances: Iterable[Instance]) -> list[Trial]:
    try:
        return [trial for trial in _tried(pair, instances, stop=False)[0] if trial.agrees is not None]
    except UnusableProgram:
        return []


def _explained(pair: Pair, failure: Trial, others: Sequence[Trial]) -> tuple[Counterexample, str]:
    """Shrink the plainest failure, and name the mistake."""
    found = [min([failure, *(trial for trial in others if not trial.agrees)], key=_complexity)]

    def fails(instance: Instance) -> bool:
        smaller = [trial for trial in _decided(pair, [instance]) if not trial.agrees]
        found.extend(smaller)
        return bool(smaller)

    small, last = shrink(found[0].instance, fails), found[-1]
    if isinstance(pair, FunctionPair):
        parameters = small.parameters if pair.takes_cost else {}
        counterexample = Counterexample(small.X, small.y, parameters, last.primal.number, last.dual.number)
        return counterexample, function_hints.hint(pair, last, [failure, *others])
    values = [pair.primal.sign * value.number for value in (last.primal, last.dual)]
    counterexample = Counterexample(
        small.X, small.y, small.parameters, values[0], values[1], pair.primal.sense, not last.dual.reach
    )
    return counterexample, pair.hint or last.direction


def _complexity(trial: Trial) -> tuple[bool, int]:
    """Whole numbers are plainer than fractions, and few plainer than many."""
    arrays = [trial.instance.X] if trial.instance.X is not None else list(trial.instance.parameters.values())
    return any(np.any(np.mod(array, 1)) for array in arrays), sum(map(np.size, arrays))
