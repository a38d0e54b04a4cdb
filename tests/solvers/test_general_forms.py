"""The engine on every shape of the standard form: no sum, free multipliers, a bound for each side, any linear term."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from optml.certificate.standard_form import StandardForm
from optml.kernels.spaces import embed
from optml.kernels.spec import Kernel
from optml.solvers.native import engine
from optml.solvers.native.run import Run

SHAPES = ["hinge", "squared hinge", "tube", "free", "quantile", "huber", "ball"]


def posed(shape, n_sums, kernel, count, width, seed=0, layout=np.asarray, density=1.0):
    """A form, and its data."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width)) * (rng.random((count, width)) < density)
    targets = X @ rng.normal(size=width) / np.sqrt(width * density) + 0.5 * rng.normal(size=count) + 0.3
    signs, C, rows = np.where(targets > 0, 1.0, -1.0), 10.0 ** rng.uniform(-1, 1), np.arange(count)
    kernel = Kernel(kernel, 1 / (width * density), degree=2, coef0=1.0)
    gram = embed(kernel, layout(X), rows, np.ones(count), "raise", movable=False, finest=False).gram
    sides = np.repeat([1.0, -1.0], count)
    p, ends, ridge, total = {
        "hinge": (signs, (0, C * signs), 0, 0),
        "squared hinge": (signs, (0, np.inf * signs), 1 / C, 0),
        "tube": (np.tile(targets, 2) - 0.1 * sides, (0, C * sides), 0, 0),
        "free": (targets, (-np.inf, np.inf), 1 / C, 0),
        "quantile": (targets, (-0.7 * C, 0.3 * C), 0, 0),
        "huber": (targets, (-C, C), 1 / C, 0),
        "ball": (gram.diagonal / 2, (0, 5 / count), 0, 1),
    }[shape]
    lo, hi, ridge = (np.full(len(p), part, dtype=float) for part in (np.minimum(*ends), np.maximum(*ends), ridge))
    groups, sums = np.zeros(len(p), dtype=np.int64), np.full(n_sums, float(total))
    return StandardForm(gram, np.resize(rows, len(p)), p, lo, hi, ridge, groups, sums), kernel.matrix(X, X)


def optimum(form, K):
    beta, K = cp.Variable(len(form.p)), K[np.ix_(form.rows, form.rows)] + np.diag(form.ridge)
    low, high = np.isfinite(form.lo), np.isfinite(form.hi)
    constraints = [beta[low] >= form.lo[low], beta[high] <= form.hi[high], *(cp.sum(beta) == s for s in form.sums)]
    objective = cp.Maximize(form.p @ beta - cp.quad_form(beta, K, assume_PSD=True) / 2)
    return cp.Problem(objective, [each for each in constraints if each.size]).solve("CLARABEL")


def assert_kkt(form, K, answer):
    beta = answer.beta
    slope = form.p - (K @ np.bincount(form.rows, beta))[form.rows] - form.ridge * beta - answer.b.sum()
    assert len(answer.b) == len(form.sums) and (form.lo <= beta).all() and (beta <= form.hi).all()
    assert np.abs(form.sums - beta.sum()).max(initial=0) <= 1e-8 * np.abs(beta).sum()
    assert max(slope[beta < form.hi].max(initial=0), -slope[beta > form.lo].min(initial=0)) <= 1e-7 * form.unit


@pytest.mark.parametrize("n_sums", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_small_forms_agree_with_cvxpy(kernel, shape, n_sums):
    for seed, (count, width) in enumerate([(6, 1), (30, 3), (25, 40)]):
        form, K = posed(shape, n_sums, kernel, count, width, seed)
        answer, certificate = engine.solve(form, Run())
        assert certificate.ok and certificate.dual == pytest.approx(optimum(form, K), rel=1e-6, abs=1e-7)
        assert_kkt(form, K, answer)


@pytest.mark.parametrize("n_sums", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kernel", "count", "width", "density"),
    [("rbf", 2100, 5, 1), ("linear", 1000, 8, 1), ("linear", 1000, 40, 0.1), ("linear", 400, 800, 0.02)],
)
def test_larger_forms_meet_their_conditions(kernel, count, width, density, shape, n_sums):
    form, K = posed(shape, n_sums, kernel, count, width, 0, np.asarray if density == 1 else sparse.csr_array, density)
    answer, certificate = engine.solve(form, Run())
    assert certificate.ok
    assert_kkt(form, K, answer)
