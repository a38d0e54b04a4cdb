"""The native engine: against the cvxpy programs, and on the inputs that take each of its paths."""

import tracemalloc

import numpy as np
import pytest
from flint import arb_mat, ctx
from samples import assert_optimal, awkward, blobs, gram
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_iris, make_classification, make_moons

import optml
from optml.kernels import tiles
from optml.kernels.duplicates import first_copies
from optml.kernels.grams import TiledGram
from optml.kernels.points import Points
from optml.solvers import backends
from optml.solvers.native import decomposition, engine


@pytest.mark.parametrize("batch", range(6))
def test_agrees_with_the_cvxpy_programs(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        X, y, options = awkward(seed)
        problem = optml.SVMProblem(X, y, **options)
        s = problem.solve(solver="native")
        assert_optimal(gram(problem), y, s.alpha, s.b, problem.C * problem.sample_weight, problem.loss)
        assert s.objective == pytest.approx(backends.run(problem.dual().problem).objective, rel=1e-7)


LINEAR_METHODS = {
    "newton": lambda: engine.newton.solve,
    "kernel": engine.ThroughTheKernel,
    "coordinates": lambda: engine._by_coordinates,
    "rotated": lambda: engine._on_rotated_features,
}


@pytest.mark.parametrize("method", LINEAR_METHODS)
def test_each_linear_method_alone_is_right(method, monkeypatch):
    monkeypatch.setattr(engine, "_methods", lambda form, run, start: [LINEAR_METHODS[method]()])
    for seed in range(0, 240, 3):
        X, y, options = awkward(seed)
        problem = optml.SVMProblem(X, y, **options)
        s = problem.solve(solver="native")
        assert_optimal(X @ X.T, y, s.alpha, s.b, problem.C * problem.sample_weight, problem.loss)


def assert_model_optimal(model, X, y):
    """Recompute a binary model's gap with numpy alone."""
    beta = model.dual_coef_.toarray()[0] if sparse.issparse(X) else model.dual_coef_[0]
    if model.kernel == "linear":
        w = sparse.csr_array(model.coef_).toarray()[0]
        f, primal_norm, dual_norm = X @ w, w @ w, np.sum((beta @ model.support_vectors_) ** 2)
    else:
        f = np.exp(-model.gamma * cdist(X, model.support_vectors_, "sqeuclidean")) @ beta
        primal_norm = dual_norm = beta @ f[model.support_]
    primal = primal_norm / 2 + model.C * np.maximum(1 - (2 * y - 1) * (f + model.intercept_), 0).sum()
    assert np.abs(beta).max() <= model.C and abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    assert primal == pytest.approx(np.abs(beta).sum() - dual_norm / 2, rel=1e-8) and model.certificate_.ok


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((7000, 6), {"gamma": 0.3}),  # sampling, shrinking and catching up
        ((3000, 6), {"gamma": 0.3, "shrinking": False}),
        ((2500, 4), {"gamma": 0.01, "C": 1e5}),  # SMO crawls, and the free set is singular
        ((2500, 300), {"gamma": 0.003}),  # the cache
        ((2500, 300), {"gamma": 0.003, "cache_size": 2}),  # the cache, overflowing
        ((20_000, 10), {"kernel": "linear"}),
        ((3000, 10), {"kernel": "linear", "C": 1e9}),
        ((100, 3000), {"kernel": "linear"}),
        ((2200, 350), {"kernel": "linear", "C": 0.1}),
    ],
)
def test_larger_problems(shape, options):
    X, y = make_classification(*shape, flip_y=0.05, random_state=0)
    assert_model_optimal(optml.SVC(**options).fit(X, y), X, y)


def test_float32_only_finds_the_way(monkeypatch):
    X, y = make_classification(2500, 10, flip_y=0.05, random_state=0)
    used, coarse = [], TiledGram.coarse
    monkeypatch.setattr(TiledGram, "coarse", lambda gram: used.append(coarse(gram)) or used[-1])
    model = optml.SVC(gamma=0.1).fit(X + 1e4, y)
    assert used[0].points.raw[0].dtype == np.float32
    assert_model_optimal(model, X + 1e4, y)
    # Even a float32 matrix that is plainly wrong only costs time.
    monkeypatch.setattr(TiledGram, "coarse", lambda gram: coarse(TiledGram(Points(1.1 * X), gram.formula)))
    assert_model_optimal(optml.SVC(gamma=0.1).fit(X, y), X, y)


def test_a_smooth_kernel_is_solved_on_its_factor():
    steps = []
    for seed in range(7):
        X = np.random.default_rng(seed).uniform(-3, 3, size=(2500, 1))
        model = optml.NuSVR(C=10).fit(X, np.sin(X[:, 0]))
        assert model.certificate_.ok and model.predict(X) == pytest.approx(np.sin(X[:, 0]), abs=1e-3)
        steps.append(model.n_iter_)
    assert np.median(steps) < 200_000  # SMO alone takes millions, and rounding leaves it the odd one to finish


def test_a_polynomial_far_from_the_origin_needs_no_newton_steps(monkeypatch):
    rng = np.random.default_rng(0)
    X, targets = 100 + rng.normal(size=(60, 10)), rng.normal(size=60)
    monkeypatch.setattr(engine.newton, "solve", None)
    model = optml.SVR(kernel="poly", degree=4, C=1e3).fit(X, targets)
    assert model.certificate_.ok and np.abs(model.predict(X) - targets).max() == pytest.approx(0.1)


def test_a_tiny_nu_on_many_rows_is_refused_with_one_that_works():
    X, y = make_moons(1500, noise=0.3, random_state=0)
    with pytest.raises(optml.NuError, match="has a margin") as refusal:
        optml.NuSVC(nu=0.005).fit(X, y)
    assert optml.NuSVC(nu=refusal.value.nu_min).fit(X, y).score(X, y) > 0.85


def test_more_free_variables_than_one_block_holds(monkeypatch):
    monkeypatch.setattr(decomposition, "EXACT_BLOCK", 60)
    X, y = make_classification(2500, 6, random_state=0)
    assert_model_optimal(optml.SVC(C=10, gamma=0.5).fit(X, y), X, y)


@pytest.mark.parametrize("C", [1, 1000])
def test_wide_sparse_input_stays_sparse(C):
    X = sparse.random_array((6000, 200_000), density=1e-4, rng=0, format="csr")
    y = (X @ np.random.default_rng(0).normal(size=200_000) > 0).astype(int)
    optml.SVC(kernel="linear", C=C).fit(X, y)  # compiles, which would count as memory
    tracemalloc.start()
    model = optml.SVC(kernel="linear", C=C).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_model_optimal(model, X, y)
    assert peak < 100e6  # the dense data would take 9.6 GB, and its Gram matrix 290 MB


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear", "C": 1e10},
        {"kernel": "linear", "C": np.inf},
        {"kernel": "rbf", "C": 1e6},
        {"kernel": "poly", "degree": 7, "C": 100},
        {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1},  # needs its monomials
    ],
)
def test_ill_conditioned_problems_in_raw_units(options):
    X, y = load_breast_cancer(return_X_y=True)
    model = optml.SVC(**options).fit(X, y)
    assert model.certificate_.ok and model.score(X, y) > 0.9


def test_a_high_degree_polynomial_matches_the_exact_optimum():
    X, y = load_iris(return_X_y=True)
    problem = optml.SVMProblem(X[50::2, 2:], y[50::2], kernel="poly", degree=6, gamma=1, coef0=1)
    assert problem.solve(solver="native").objective == pytest.approx(float(problem.solve_exact().objective), rel=1e-8)


def test_a_newton_step_that_jumps_over_the_band(monkeypatch):
    monkeypatch.setattr(engine, "_methods", lambda form, run, start: [engine.newton.solve])
    for seed in range(30):
        X, y = make_moons(53, noise=0.3, random_state=seed)
        assert_model_optimal(optml.SVC(kernel="linear", C=0.0083).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
def test_inseparable_hard_margins_are_refused(kernel):
    X, y = blobs(300, distance=0.3)
    if kernel == "rbf":
        X[1] = X[0]
    with pytest.raises(optml.NotSeparableError) as caught:
        optml.SVC(C=np.inf, kernel=kernel).fit(X @ X.T if kernel == "precomputed" else X, y)
    signed = caught.value.witness.weights * y
    K = gram(optml.SVMProblem(X, y, kernel=kernel.replace("precomputed", "linear")))
    assert abs(signed @ K @ signed) < 1e-12 and np.abs(signed).sum() == pytest.approx(2)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_warm_start_saves_steps_and_changes_nothing(kernel):
    X, y = make_classification(3000, 8, random_state=0)
    model = optml.SVC(kernel=kernel, warm_start=True).fit(X, y)
    cold = optml.SVC(kernel=kernel, C=1.01).fit(X, y)
    assert model.set_params(C=1.01).fit(X, y).n_iter_ < cold.n_iter_
    assert model.decision_function(X) == pytest.approx(cold.decision_function(X), abs=1e-6)
    assert model.fit(X[::-1], y[::-1]).certificate_.ok and model.fit(X[:500, :3], y[:500]).certificate_.ok


@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [7, 9])
def test_tiles_match_numpy_to_rounding(left, right, width):
    rng = np.random.default_rng(0)
    A, B = (rng.normal(size=(n, width)) * (rng.random((n, width)) < 0.5) for n in (101, 67))
    rows, columns, weights = rng.permutation(101), rng.permutation(67), rng.normal(size=(67, 3))
    for formula, K in [
        (tiles.KernelFormula(0.7, 0.0, -1), np.exp(-0.7 * cdist(A, B, "sqeuclidean"))),
        (tiles.KernelFormula(0.7, 2.0, 3), (0.7 * A @ B.T + 2) ** 3),
    ]:
        K, sides = K[np.ix_(rows, columns)], (Points(left(A)), rows, Points(right(B)), columns)
        assert tiles.kernel_block(formula, *sides) == pytest.approx(K, rel=1e-13, abs=1e-14)
        for coefficients in (weights[:, 0], weights, sparse.csr_array(weights.clip(0))):
            assert tiles.kernel_product(formula, *sides, coefficients) == pytest.approx(K @ coefficients, rel=1e-11)


@pytest.mark.parametrize(
    ("offset", "farthest", "by_norms"), [(0, 1, True), (1.5, 1, True), (0, 8, True), (1e6, 1, False), (0, 1e3, False)]
)
def test_distances_come_from_norms_only_where_that_keeps_the_digits(offset, farthest, by_norms):
    X = np.random.default_rng(0).normal(size=(200, 40)) + offset
    X[0] *= farthest
    X[1] = X[0] + 1e-3
    matrix, rows = TiledGram(Points(X), tiles.KernelFormula(1 / 40, 0.0, -1)), np.arange(200)
    errors = np.abs(matrix.block(rows, rows) - np.exp(-cdist(X, X, "sqeuclidean") / 40))
    assert tiles.uses_norms(matrix.formula, matrix.points) == by_norms
    assert (errors <= np.outer(matrix.error_bounds, matrix.error_bounds)).all() and errors.max() < 1e-13


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("degree", [-1, 1, 5])
@pytest.mark.parametrize("width", [1, 9, 300])
def test_the_rounding_bound_holds_in_any_order_of_summation(width, degree, layout):
    X = np.random.default_rng(width).normal(size=(6, width)) + 1.5
    X[1], X[2] = X[0] + 1e-3, np.where(np.arange(width), 1.05e-8, 1.0)  # each of its small squares is rounded away
    gamma, rows = 1 / width, np.arange(6)
    with ctx.workprec(200):
        points = arb_mat(X.tolist())
        inner = points * points.transpose()
        exact = [
            [
                (gamma * inner[i, j] + 1) ** degree
                if degree > 0
                else (gamma * (2 * inner[i, j] - inner[i, i] - inner[j, j])).exp()
                for j in range(6)
            ]
            for i in range(6)
        ]
    for order in np.arange(width), np.arange(width)[::-1], np.random.default_rng(0).permutation(width):
        matrix = TiledGram(Points(layout(X[:, order])), tiles.KernelFormula(gamma, 1.0, degree))
        errors = np.array((arb_mat(matrix.block(rows, rows).tolist()) - arb_mat(exact)).tolist(), dtype=float)
        assert (np.abs(errors) <= np.outer(matrix.error_bounds, matrix.error_bounds)).all()
        if finer := matrix.compensated():
            values = [finer.product(rows, rows[[j]], np.ones(1)).tolist() for j in rows]
            errors = np.array((arb_mat(values) - arb_mat(exact)).tolist(), dtype=float)
            assert (np.abs(errors) <= np.outer(finer.error_bounds, finer.error_bounds)).all()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_fit_that_norms_leave_uncertified_is_solved_again_by_differences(layout, monkeypatch, tmp_path):
    X, y = blobs(100, 20)
    X = X * (np.random.default_rng(0).random(X.shape) < 0.5)
    expected, sizes = optml.SVC(gamma=0.05).fit(X, y).decision_function(X), TiledGram.error_bounds.func

    def blurred(self):
        return sizes(self) * (1e4 if tiles.uses_norms(self.formula, self.points) else 1)

    monkeypatch.setattr(TiledGram, "error_bounds", property(blurred))
    monkeypatch.setattr(TiledGram, "compensated", lambda gram: None)
    model = optml.SVC(gamma=0.05).fit(layout(X), y)
    assert model.certificate_.ok and model.decision_function(X) == pytest.approx(expected, abs=1e-10)
    optml.save(model, tmp_path / "model.optml")
    loaded, values = optml.load(tmp_path / "model.optml"), model.decision_function(X)
    assert (loaded.decision_function(X) == values).all()
    with monkeypatch.context() as patch:
        patch.setattr(tiles, "uses_norms", lambda formula, points: False)
        assert (model.decision_function(X) == values).all()  # so it predicts by differences too
    monkeypatch.setattr("optml.svm.training.TrainingSet.finer", lambda data: None)
    with pytest.warns(optml.CertificateWarning):
        optml.SVC(gamma=0.05).fit(layout(X), y)


def test_the_exponential_is_accurate_over_its_range():
    x = np.append(np.linspace(0, 11, 5000), [20, 1e150])[:, None]
    values = tiles.kernel_block(
        tiles.KernelFormula(1.0, 0.0, -1), Points(np.zeros((1, 1))), np.arange(1), Points(x), np.arange(5002)
    )
    assert np.abs(values[0] - np.exp(-(x[:, 0] ** 2))).max() < 4e-16 and values[0, 0] == 1 and values[0, -1] == 0


def test_pairs_share_cached_rows(monkeypatch):
    X, y = make_classification(600, 300, n_informative=10, n_classes=5, random_state=0)
    computed, block = [], TiledGram.block

    def counted(self, rows, columns):
        computed.append(len(rows) * len(columns))
        return block(self, rows, columns)

    monkeypatch.setattr(TiledGram, "block", counted)
    shared = optml.SVC().fit(X, y)
    assert 0 < sum(computed) <= 600**2  # ten separate pairs would compute 1.6 times that
    monkeypatch.setattr("optml.svm.training.TrainingSet.cached", lambda data, megabytes: data)
    assert shared.decision_function(X) == pytest.approx(optml.SVC().fit(X, y).decision_function(X), abs=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_duplicates_need_the_same_values_and_label(layout):
    X = layout(np.array([[1.0, 0], [0, 1], [1, -0.0], [1, 0], [0, 1 + 1e-15], [0, 1]]))
    assert list(first_copies(X, np.array([0, 0, 0, 1, 0, 0]))) == [0, 1, 0, 3, 4, 1]
