"""A problem of the SVM family with its numbers exactly as they were typed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat

from optml.certificate.exact_form import ExactForm, Vector, fraction, rational
from optml.core.arrays import Floats
from optml.core.errors import IndefiniteKernelError, InputError, SizeLimitError
from optml.core.rationals import exact_gamma, to_float, to_fraction, to_fractions
from optml.kernels.spec import Kernel
from optml.problems.family import FAMILY, parameter_names
from optml.problems.formulation import Formulation, Terms

MAX_POINTS = 1_000
MAX_ENTRIES = 100_000  # of X
MAX_CHECKED_POINTS = 100  # where positive semidefiniteness must itself be proved
_BITS = 200  # of each RBF value


@dataclass(frozen=True)
class ExactProblem:
    """C is None for the hard margin. Every number is a Fraction. A parameter that the model lacks is not used."""

    X: list[list[Fraction]]
    y: list[Any]
    C: Fraction | None
    weights: list[Fraction]
    kernel: str
    gamma: Fraction
    degree: int
    coef0: Fraction
    loss: str
    model: str = "svc"
    nu: Fraction | None = None
    epsilon: Fraction | None = None
    intercept: bool = True

    @classmethod
    def read(cls, typed: Mapping[str, Any], y: Floats, kernel: Kernel, formulation: Formulation) -> "ExactProblem":
        if kernel.name in ("sigmoid", "callable"):
            raise InputError(f"Exact arithmetic needs a linear, poly, rbf or precomputed kernel, not {kernel.name}.")
        if kernel.scales is not None:
            raise InputError("Exact arithmetic needs one gamma for all features. Scale the features instead.")
        n_rows, width = np.shape(typed["X"])
        limit = MAX_POINTS if kernel.is_mercer else MAX_CHECKED_POINTS
        if n_rows > limit or n_rows * width > MAX_ENTRIES:
            raise SizeLimitError(
                f"Exact arithmetic with this kernel is limited to {limit:,} points and {MAX_ENTRIES:,} numbers, "
                f"but X is {n_rows:,} × {width:,}. Use solve(), whose certificate is in floating point."
            )
        X = to_fractions(typed["X"], "X", 2)
        given = 1 if typed["sample_weight"] is None else typed["sample_weight"]
        weights = to_fractions([given] * n_rows if np.ndim(given) == 0 else given, "sample_weight", 1)
        hard = typed["C"] is None or math.isinf(to_float(typed["C"], "C"))
        C = None if hard else to_fraction(typed["C"], "C")
        gamma = exact_gamma(typed["gamma"], X, weights) if kernel.name in ("poly", "rbf") else Fraction(1)
        coef0 = to_fraction(typed["coef0"], "coef0") if kernel.name == "poly" else Fraction(0)
        targets = to_fractions(np.ravel(typed["y"]), "y", 1) if formulation.target == "values" else y.astype(int)
        own: Any = {name: to_fraction(typed[name], name) for name in ("nu", "epsilon") if hasattr(formulation, name)}
        shape = kernel.name, gamma, kernel.degree, coef0, getattr(formulation, "loss", "hinge"), formulation.name
        return cls(X.tolist(), targets.tolist(), C, weights.tolist(), *shape, **own, intercept=formulation.intercept)

    @cached_property
    def formulation(self) -> Formulation:
        values = vars(self) | {"C": self.C or math.inf}
        return FAMILY[self.model](*(values[name] for name in parameter_names(self.model)), intercept=self.intercept)

    @cached_property
    def terms(self) -> Terms:
        y = np.array(self.y, dtype=object)
        self.formulation.check(y, np.array(self.weights, dtype=object))
        terms = self.formulation.terms(y)
        return terms._replace(signs=terms.signs.astype(int).astype(object))

    @cached_property
    def cost(self) -> list[Fraction | None]:
        """C × weight for each point; None is infinite."""
        return [None if weight and self.C is None else weight * (self.C or 0) for weight in self.weights]

    @cached_property
    def form(self) -> ExactForm:
        terms, zero = self.terms, fmpq(0)
        rows = [i % len(self.y) for i in range(len(terms.p))]
        weights, signs = [self.weights[i] for i in rows], terms.signs
        caps = [zero if not w else None if terms.cap == math.inf else rational(terms.cap * w) for w in weights]
        lo = [zero if sign > 0 else cap and -cap for sign, cap in zip(signs, caps, strict=True)]
        hi = [zero if sign < 0 else cap for sign, cap in zip(signs, caps, strict=True)]
        ridge = [rational(terms.ridge / weight) if weight else zero for weight in weights]
        groups = [int(sign > 0 and len(terms.shares) > 1) for sign in signs]
        sums = [rational(share * sum(self.weights)) for share in terms.shares]
        K, radius = self._gram()
        K = K if len(rows) == len(K) else [row + row for row in K + K]
        return ExactForm(K, list(map(rational, terms.p)), lo, hi, ridge, groups, sums, radius)

    @cached_property
    def _points(self) -> fmpq_mat:
        return fmpq_mat([[rational(entry) for entry in row] for row in self.X])

    def _gram(self) -> tuple[list[Vector], fmpq]:
        X = self._points
        K = (X if self.kernel == "precomputed" else X * X.transpose()).tolist()
        gamma, coef0 = rational(self.gamma), rational(self.coef0)
        if self.kernel == "rbf":
            return _enclosed_rbf(K, gamma)
        if self.kernel == "poly":
            K = [[(gamma * entry + coef0) ** self.degree for entry in row] for row in K]
        if self.kernel == "precomputed" or self.coef0 < 0:
            _prove_convex(K, [i for i, weight in enumerate(self.weights) if weight], self.formulation.movable)
        return K, fmpq(0)

    def beta(self, alpha: Sequence[Fraction]) -> Vector:
        return [rational(value) * sign for value, sign in zip(alpha, self.terms.signs, strict=True)]

    def alpha(self, beta: Vector) -> list[Fraction]:
        return [fraction(value) * sign for value, sign in zip(beta, self.terms.signs, strict=True)]

    def coefficients(self, alpha: Sequence[Fraction]) -> list[Fraction]:
        """Each point's factor in w: αy, or α − α*."""
        beta = self.beta(alpha)
        return [fraction(sum(beta[i :: len(self.y)])) for i in range(len(self.y))]

    def values(self, alpha: Sequence[Fraction]) -> list[Fraction]:
        """Σⱼ αⱼyⱼ K(xⱼ, xᵢ) at each point: f without b."""
        return [fraction(value) for value in self.form.times(self.beta(alpha))[: len(self.y)]]

    def w(self, alpha: Sequence[Fraction]) -> list[Fraction] | None:
        """Σ αyx, for the linear kernel."""
        if self.kernel != "linear":
            return None
        factors = fmpq_mat([list(map(rational, self.coefficients(alpha)))])
        return [fraction(entry) for entry in (factors * self._points).entries()]


def _enclosed_rbf(inner: list[Vector], gamma: fmpq) -> tuple[list[Vector], fmpq]:
    """A rational matrix and a radius within which ball arithmetic proves the true one to lie.

    The diagonal is raised by enough to keep the matrix positive definite whatever the rounding did.
    """
    size, grid = len(inner), 2**_BITS
    K, error = [[fmpq(0)] * size for _ in inner], arb(0)
    with ctx.workprec(_BITS + 40):
        for i in range(size):
            for j in range(i):
                ball = arb(-gamma * (inner[i][i] + inner[j][j] - 2 * inner[i][j])).exp() * grid
                whole = ball.mid().floor().unique_fmpz()
                K[i][j] = K[j][i] = fmpq(whole, grid)
                error = max(error, (ball - whole).abs_upper())
        radius = fmpq(size * (error.ceil().unique_fmpz() + 1), grid)
    for i in range(size):
        K[i][i] = 1 + radius
    return K, radius


def _prove_convex(K: list[Vector], rows: list[int], movable: bool) -> None:
    """A symmetric matrix is semidefinite exactly when the signs of its characteristic polynomial alternate."""
    if any(K[i][j] != K[j][i] for i in rows for j in rows):
        raise InputError("The kernel matrix is not exactly symmetric, which exact arithmetic needs.")
    first, *rest = rows
    on_plane = [[K[i][j] - K[i][first] - K[first][j] + K[first][first] for j in rest] for i in rest]
    matrix = fmpq_mat(on_plane if movable else [[K[i][j] for j in rows] for i in rows])
    if any(coefficient < 0 for coefficient in (-matrix).charpoly().coeffs()):
        raise IndefiniteKernelError(
            "The kernel matrix, exactly as typed, is indefinite, so no gap can prove an answer. "
            'Type its entries exactly, or use solve() with indefinite="clip".'
        )
