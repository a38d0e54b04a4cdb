"""A problem of the SVM family with its numbers exactly as they were typed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from optml.certificate.exact_form import ExactForm, Vector, fraction, rational
from optml.certificate.rounded import Rounded
from optml.core.arrays import Floats
from optml.core.errors import IndefiniteKernelError, InputError, SizeLimitError
from optml.core.rationals import exact_gamma, to_float, to_fraction, to_fractions
from optml.kernels.mercer import require_symmetric
from optml.kernels.spec import Kernel
from optml.problems.family import FAMILY, parameter_names
from optml.problems.formulation import Formulation, Terms
from optml.svm.irrationals import STAND_IN_ERROR, Exact, read_exact_table, simplified, stand_in
from optml.svm.training import Task, TrainingSet

if TYPE_CHECKING:
    from optml.symbolic.typed_kernel import TypedKernel

MAX_POINTS = 1_000
MAX_ENTRIES = 100_000  # of X
MAX_CHECKED_POINTS = 100  # where positive semidefiniteness must itself be proved
MAX_IRRATIONAL_POINTS = 100  # each kernel value is then simplified as a formula
_BITS = 200  # of each irrational kernel value


@dataclass(frozen=True)
class ExactProblem:
    """C is None for the hard margin. Every number is a Fraction. A parameter that the model lacks is not used.

    Where the points hold numbers such as √2, they are in `irrational_X`, and X has their stand-ins.
    """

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
    irrational_X: list[list[Exact]] | None = None
    typed_kernel: "TypedKernel | None" = None  # of the kernel "formula", which is none of those with a name

    @classmethod
    def read(cls, typed: Mapping[str, Any], y: Floats, kernel: Kernel, formulation: Formulation) -> "ExactProblem":
        if kernel.name in ("sigmoid", "callable") and kernel.typed is None:
            raise InputError(
                f"Exact arithmetic needs a linear, poly, rbf or precomputed kernel, or a formula, not {kernel.name}."
            )
        if kernel.typed and kernel.typed.built_in:
            typed = {**typed, "gamma": kernel.typed.built_in.gamma, "coef0": kernel.typed.built_in.coef0}
        if kernel.scales is not None:
            raise InputError("Exact arithmetic needs one gamma for all features. Scale the features instead.")
        n_rows, width = np.shape(typed["X"])
        limit = MAX_POINTS if kernel.is_mercer else MAX_CHECKED_POINTS
        if n_rows > limit or n_rows * width > MAX_ENTRIES:
            raise SizeLimitError(
                f"Exact arithmetic with this kernel is limited to {limit:,} points and {MAX_ENTRIES:,} numbers, "
                f"but X is {n_rows:,} × {width:,}. Use solve(), whose certificate is in floating point."
            )
        X = read_exact_table(typed["X"], "X")
        irrational_X = None if all(isinstance(entry, Fraction) for entry in X.flat) else X.tolist()
        if irrational_X and (n_rows > MAX_IRRATIONAL_POINTS or not kernel.is_mercer):
            raise SizeLimitError(
                f"Exact arithmetic takes irrational numbers in up to {MAX_IRRATIONAL_POINTS} points, with a linear or "
                "rbf kernel or a poly kernel with coef0 ≥ 0. Round them, or use solve()."
            )
        given = 1 if typed["sample_weight"] is None else typed["sample_weight"]
        weights = to_fractions([given] * n_rows if np.ndim(given) == 0 else given, "sample_weight", 1)
        hard = typed["C"] is None or math.isinf(to_float(typed["C"], "C"))
        C = None if hard else to_fraction(typed["C"], "C")
        has_gamma = kernel.name in ("poly", "rbf")
        gamma = stand_in(simplified(exact_gamma(typed["gamma"], X, weights))) if has_gamma else Fraction(1)
        coef0 = to_fraction(typed["coef0"], "coef0") if kernel.name == "poly" else Fraction(0)
        targets = to_fractions(np.ravel(typed["y"]), "y", 1) if formulation.target == "values" else y.astype(int)
        own: Any = {name: to_fraction(typed[name], name) for name in ("nu", "epsilon") if hasattr(formulation, name)}
        name = "formula" if kernel.function else kernel.name
        shape = name, gamma, kernel.degree, coef0, getattr(formulation, "loss", "hinge"), formulation.name
        own |= {"intercept": formulation.intercept, "irrational_X": irrational_X}
        own["typed_kernel"] = kernel.typed if kernel.function else None
        rows = [list(map(stand_in, row)) for row in X] if irrational_X else X.tolist()
        return cls(rows, targets.tolist(), C, weights.tolist(), *shape, **own)

    def in_floats(self) -> Task:
        """The same problem for the engine, with no rows merged."""
        kernel = Kernel(self.kernel, float(self.gamma), self.degree, float(self.coef0))
        if self.typed_kernel:
            kernel = Kernel("callable", function=self.typed_kernel, typed=self.typed_kernel)
        X, y, weights = (np.array(values, dtype=float) for values in (self.X, self.y, self.weights))
        parameters = vars(self.formulation).items()
        floats: dict[str, Any] = {name: float(value) for name, value in parameters if isinstance(value, Fraction)}
        formulation = replace(self.formulation, **floats)
        labels = (y > 0).astype(np.int64) if formulation.target == "classes" else y
        return TrainingSet(X, labels, weights, kernel, movable=formulation.movable).task(formulation, merged=False)

    @property
    def points(self) -> Sequence[Sequence[Exact]]:
        return self.irrational_X or self.X

    @property
    def is_hard_margin(self) -> bool:
        return self.model == "svc" and self.C is None

    @property
    def has_irrationals(self) -> bool:
        return self.irrational_X is not None

    @cached_property
    def used(self) -> list[int]:
        """The points of positive weight."""
        return [i for i, weight in enumerate(self.weights) if weight]

    def variables_of(self, point: int) -> range:
        """The point's multipliers: one, or two in regression."""
        return range(point, len(self.terms.signs), len(self.y))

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
        """A row of weight 0 keeps its variables, held at 0."""
        weights = np.array([weight or Fraction(1) for weight in self.weights], dtype=object)
        p, lo, hi, ridge, groups, sums = self.terms.for_weights(weights)
        is_used = np.resize([weight > 0 for weight in self.weights], len(p))
        lo, hi, ridge = (np.where(is_used, values, 0) for values in (lo, hi, ridge))
        K, radius = self.gram()
        K = K if len(p) == len(K) else [row + row for row in K + K]
        return ExactForm.of(K, p, lo, hi, ridge, groups, sums * sum(self.weights) / weights.sum(), radius)

    @cached_property
    def _points(self) -> fmpq_mat:
        return fmpq_mat([[rational(entry) for entry in row] for row in self.X])

    def gram(self) -> tuple[list[Vector], fmpq]:
        if self.typed_kernel:
            return self._formula_gram(self.typed_kernel)
        if self.has_irrationals:
            known = self._rational_gram()
            return (known, fmpq(0)) if known else self._enclosed_gram()
        X = self._points
        K = (X if self.kernel == "precomputed" else X * X.transpose()).tolist()
        gamma, coef0 = rational(self.gamma), rational(self.coef0)
        if self.kernel == "rbf":
            with ctx.workprec(_BITS + 40):
                return _enclosed(len(K), lambda i, j: arb(-gamma * (K[i][i] + K[j][j] - 2 * K[i][j])).exp())
        if self.kernel == "poly":
            K = [[(gamma * entry + coef0) ** self.degree for entry in row] for row in K]
        if self.kernel == "precomputed" or self.coef0 < 0:
            _prove_convex(K, self.used, self.formulation.movable)
        return K, fmpq(0)

    def _formula_gram(self, kernel: "TypedKernel") -> tuple[list[Vector], fmpq]:
        from optml.symbolic.typed_kernel import as_ball

        points = np.array(self.X, dtype=object)
        values = kernel.exact(points, points)
        require_symmetric(values.astype(float))
        if all(isinstance(value, Fraction) for value in values.flat):
            K = [list(map(rational, row)) for row in values]
            _prove_convex(K, self.used, self.formulation.movable)
            return K, fmpq(0)
        with ctx.workprec(4 * _BITS):
            K, radius = _enclosed(len(points), lambda i, j: arb(as_ball(values[i, j])))
        lowered = [[entry - 2 * radius * int(i == j) for j, entry in enumerate(row)] for i, row in enumerate(K)]
        distinct = list({tuple(self.X[i]): i for i in self.used}.values())
        try:
            _prove_convex(lowered, distinct, self.formulation.movable)
        except IndefiniteKernelError:
            raise IndefiniteKernelError(
                "This kernel's values are irrational, and its matrix is indefinite or singular, so exact arithmetic "
                "can prove no answer. Use solve(), or look for a counterexample with mercer_check."
            ) from None
        return K, radius

    @property
    def separates_distinct_points(self) -> bool:
        """Whether the Gram matrix is definite, but for copies of one point."""
        return self.kernel == "rbf" or (self.kernel == "formula" and bool(self.form.radius))

    def _rational_gram(self) -> list[Vector] | None:
        """The Gram matrix of irrational points, if it is rational itself."""
        K = [[fmpq(0)] * len(self.X) for _ in self.X]
        for i, first in enumerate(self.points):
            for j, second in enumerate(self.points[: i + 1]):
                entry = self.kernel_value(first, second)
                if not isinstance(entry, Fraction):
                    return None
                K[i][j] = K[j][i] = rational(entry)
        return K

    def _enclosed_gram(self) -> tuple[list[Vector], fmpq]:
        gamma, coef0 = rational(self.gamma), rational(self.coef0)
        with ctx.workprec(4 * _BITS):
            X = arb_mat(self._points) * arb(1, rational(STAND_IN_ERROR))
            inner = X * X.transpose()

            def entry(i: int, j: int) -> arb:
                if self.kernel == "rbf":
                    return (-gamma * (inner[i, i] + inner[j, j] - 2 * inner[i, j])).exp()
                return (
                    math.prod([gamma * inner[i, j] + coef0] * self.degree, start=arb(1))
                    if self.kernel == "poly"
                    else inner[i, j]
                )

            return _enclosed(len(self.X), entry)

    def kernel_value(self, x: Sequence[Exact], z: Sequence[Exact]) -> Exact | float:
        """K(x, z), exactly but for RBF and other irrational kernels."""
        if self.typed_kernel:
            value = self.typed_kernel.exact(*(np.array([list(map(stand_in, point))]) for point in (x, z)))[0, 0]
            return value if isinstance(value, Fraction) else float(value)
        if self.kernel == "rbf":
            return math.exp(-self.gamma * sum((stand_in(a) - stand_in(c)) ** 2 for a, c in zip(x, z, strict=True)))
        inner = simplified(sum(a * c for a, c in zip(x, z, strict=True)))
        return simplified((self.gamma * inner + self.coef0) ** self.degree) if self.kernel == "poly" else inner

    def kernel_rows(self, X: Any) -> list[list[Exact | float]]:
        """For each new point, its kernel values with the problem's. A precomputed kernel is given them."""
        new = read_exact_table(X, "X").tolist()
        if any(len(z) != len(self.X[0]) for z in new):
            raise InputError(f"Each point needs {len(self.X[0])} coordinates, but these have {len(new[0])}.")
        return new if self.kernel == "precomputed" else [[self.kernel_value(x, z) for x in self.points] for z in new]

    def signed(self, alpha: Rounded) -> Rounded:
        """β from α, or α from β."""
        return alpha.times(list(self.terms.signs))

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

    def w(self, alpha: Sequence[Fraction]) -> list[Exact] | None:
        """Σ αyx, for the linear kernel."""
        if self.kernel != "linear":
            return None
        if self.has_irrationals:
            return list(map(simplified, np.array(self.coefficients(alpha)) @ np.array(self.points, dtype=object)))
        factors = fmpq_mat([list(map(rational, self.coefficients(alpha)))])
        return [fraction(entry) for entry in (factors * self._points).entries()]


def _enclosed(size: int, entry: Callable[[int, int], arb]) -> tuple[list[Vector], fmpq]:
    """A rational matrix and a radius within which ball arithmetic proves the true one to lie.

    The diagonal is raised by enough to keep the matrix positive definite whatever the rounding did.
    """
    grid = 2**_BITS
    K, error = [[fmpq(0)] * size for _ in range(size)], arb(0)
    for i in range(size):
        for j in range(i + 1):
            ball = entry(i, j) * grid
            whole = ball.mid().floor().unique_fmpz()
            K[i][j] = K[j][i] = fmpq(whole, grid)
            error = max(error, (ball - whole).abs_upper())
    step = fmpq(error.ceil().unique_fmpz() + 1, grid)
    for i in range(size):
        K[i][i] += size * step
    return K, (size + 1) * step


def _prove_convex(K: list[Vector], rows: list[int], movable: bool) -> None:
    """A symmetric matrix is semidefinite exactly when the signs of its characteristic polynomial alternate."""
    if any(K[i][j] != K[j][i] for i in rows for j in rows):
        raise InputError("The kernel matrix is not exactly symmetric, which exact arithmetic needs.")
    first, *rest = rows
    on_plane = [[K[i][j] - K[i][first] - K[first][j] + K[first][first] for j in rest] for i in rest]
    matrix = fmpq_mat(on_plane if movable else [[K[i][j] for j in rows] for i in rows])
    if any(coefficient < 0 for coefficient in (-matrix).charpoly().coeffs()):
        raise IndefiniteKernelError(
            "The kernel matrix on these points is indefinite, so no gap can prove an answer. Choose a Mercer kernel, "
            'or use solve() with indefinite="clip". If you typed the matrix, do not round its entries.'
        )
