"""`trace`: the perceptron or SMO, one step at a time in exact arithmetic."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from optml.core.errors import InputError
from optml.core.rationals import to_float, to_fraction
from optml.core.validation import as_signs, flag, one_of, whole
from optml.textbook.tracing.hand_data import Number, hand_points, positive_fraction
from optml.textbook.tracing.hand_gram import hand_gram
from optml.textbook.tracing.hand_perceptron import HandPerceptron
from optml.textbook.tracing.hand_smo import HandSmo
from optml.textbook.tracing.perceptron_run import run_perceptron
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.smo_run import run_smo
from optml.textbook.tracing.smo_trace import SmoTrace

_SMO_TOL = "1/1000"  # as in Platt's paper and in LIBSVM


@overload
def trace(
    X: ArrayLike,
    y: ArrayLike,
    *,
    form: Literal["primal", "dual"] = ...,
    order: str | Sequence[int] | None = ...,
    eta: Number = ...,
    intercept: bool = ...,
    w0: ArrayLike | None = ...,
    b0: Number = ...,
    alpha0: ArrayLike | None = ...,
    kernel: str | Callable[..., Any] = ...,
    gamma: Number = ...,
    degree: Number = ...,
    coef0: Number = ...,
    claimed: Iterable[Any] | None = ...,
    max_updates: int = ...,
) -> Trace: ...
@overload
def trace(
    X: ArrayLike,
    y: ArrayLike,
    *,
    form: Literal["smo"],
    C: Number | None = ...,
    pairs: str | Sequence[Sequence[int]] | None = ...,
    tol: Number = ...,
    b0: Number = ...,
    alpha0: ArrayLike | None = ...,
    kernel: str | Callable[..., Any] = ...,
    gamma: Number = ...,
    degree: Number = ...,
    coef0: Number = ...,
    claimed: Iterable[Any] | None = ...,
    max_updates: int = ...,
) -> SmoTrace: ...
def trace(
    X: ArrayLike,
    y: ArrayLike,
    *,
    form: str = "primal",
    order: str | Sequence[int] | None = None,
    eta: Number = 1,
    intercept: bool = True,
    w0: ArrayLike | None = None,
    b0: Number = 0,
    alpha0: ArrayLike | None = None,
    C: Number | None = 1,
    pairs: str | Sequence[Sequence[int]] | None = None,
    tol: Number = _SMO_TOL,
    kernel: str | Callable[..., Any] = "linear",
    gamma: Number = "scale",
    degree: Number = 3,
    coef0: Number = 0,
    claimed: Iterable[Any] | None = None,
    max_updates: int = 2_000,
) -> Trace | SmoTrace:
    """Work the perceptron or SMO in fractions, as by hand, and find the first wrong step in your own table.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points. Numbers count as they are typed: "1/3", "0.67", or 0.1 as one tenth.
    y : array-like of shape (n_samples,)
        Two labels, of which the larger is y = +1.
    form : {"primal", "dual", "smo"}, default="primal"
        The perceptron in w, the perceptron in α, or sequential minimal optimisation of the SVM's dual.
    order : "first", "cyclic" or list of int, optional
        The perceptron's next point: always the first mistake, the next mistake after the last update, or these
        indices. Without it, a claimed step may update on any mistake, and the other steps take the first.
    eta : number, default=1
        The perceptron's step size.
    intercept : bool, default=True
        False gives the perceptron through the origin, whose b stays at 0.
    w0 : array-like of shape (n_features,), optional
        The perceptron's first w.
    b0 : number, default=0
        The first b.
    alpha0 : array-like of shape (n_samples,), optional
        The first α of the dual form or of SMO.
    C : number or None, default=1
        SMO's bound on α. None is the hard margin.
    pairs : "max-violation", "platt" or list of (int, int), optional
        SMO's rule, or the indices (i, j) of each step, of which αⱼ is clipped. Without it, a claimed step may take any
        pair, and the other steps take the maximal violating one.
    tol : number, default="1/1000"
        The violation of the KKT conditions at which SMO's rules stop.
    kernel : str or callable, default="linear"
        "linear", "poly", "rbf", "sigmoid", "precomputed", a formula such as "(x.z + 1)^2", or a function of two
        vectors. The primal form takes only the first.
    gamma : number, "scale" or "auto", default="scale"
        As in `SVC`, for a named kernel.
    degree : int, default=3
        The power of the polynomial kernel, (gamma x·z + coef0)^degree.
    coef0 : number, default=0
        The constant in the polynomial and sigmoid kernels.
    claimed : list, optional
        Your (w, b) after each step, or (alpha, b) in the dual form and in SMO. Without an intercept, b may be left out.
        A step of SMO may also be a dict with any of "pair", "E", "eta", "L", "H", "unclipped", "alpha", "b" and "dual",
        and its decimals may be rounded. The first wrong step ends the trace.
    max_updates : int, default=2000
        Where a rule is stopped if it neither ends nor repeats itself.

    Returns
    -------
    Trace or SmoTrace
        `steps`, the last `alpha`, `w` and `b`, and `ok` and `bad_step` for your own steps. It prints as a table.

    Examples
    --------
    >>> import optml
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> run = optml.trace(X, y)
    >>> print(run.updates, *run.w, run.b)
    7 1 1 -3
    >>> print(*optml.trace(X, y, form="smo", C=1, pairs=[(0, 2)]).alpha)
    1/4 0 1/4
    >>> optml.trace(X, y, claimed=[([3, 3], 1), ([2, 2], 1)]).bad_step.number
    2
    """
    form = one_of(form, "form", ("primal", "dual", "smo"))
    points = hand_points(X)
    signs = as_signs(y, len(points))[1].astype(int)
    gram = hand_gram(points, kernel, gamma, degree, coef0)
    step_size, limit = positive_fraction(eta, "eta"), whole(max_updates, "max_updates", 1)
    cost = math.inf if C is None or to_float(C, "C") == math.inf else positive_fraction(C, "C")
    intercept = flag(intercept, "intercept")

    if form != "smo":
        _refuse({"C": cost != 1, "pairs": pairs is not None, "tol": tol != _SMO_TOL}, 'SMO. Add form="smo"')
        perceptron = HandPerceptron(points, signs, gram, form, step_size, intercept)
        return run_perceptron(perceptron, perceptron.start(w0, b0, alpha0), order, claimed, limit)

    misplaced = {"order": order is not None, "eta": step_size != 1, "w0": w0 is not None}
    _refuse(misplaced, "the perceptron. SMO takes pairs and alpha0; give one of those")
    if not intercept:
        raise InputError("SMO moves pairs to keep Σαy = 0, which only an intercept asks for. Keep the intercept.")
    tolerance = to_fraction(tol, "tol")
    if tolerance < 0:
        raise InputError(f"tol must be 0 or more, not {tol!r}.")
    smo = HandSmo(points, signs, gram, cost)
    return run_smo(smo, smo.start(alpha0, b0), pairs, claimed, limit, tolerance)


def _refuse(given: dict[str, bool], owner: str) -> None:
    for name, is_given in given.items():
        if is_given:
            raise InputError(f"{name} belongs to {owner}, or leave {name} out.")
