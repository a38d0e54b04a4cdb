"""Kernels that need not be positive semidefinite: what is proved, what is repaired and what is refused."""

import numpy as np
import pytest
from samples import blobs
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel

import optml
from optml.kernels import indefinite, lanczos, landmarks, mercer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * RNG.normal(size=300) > 0
VALID = {"linear": X @ X.T, "rbf": rbf_kernel(X, gamma=0.02), "repeated rows": rbf_kernel(X[np.arange(300) % 7])}

ROUNDINGS = {
    "6 decimals": lambda K: K.round(6),
    "2 decimals": lambda K: K.round(2),
    "4 digits": np.vectorize(lambda value: float(f"{value:.4g}")),
    "float32": lambda K: K.astype(np.float32),
    "float16": lambda K: K.astype(np.float16),
    "decimals in float32": lambda K: K.round(3).astype(np.float32),
}


@pytest.fixture(params=["decomposed", "factored", "searched"])
def size(request, monkeypatch):
    """Lowers the limits, so that 300 rows take the path of a small, a large or a very large matrix."""
    if request.param != "decomposed":
        monkeypatch.setattr(mercer, "MERCER_LIMIT", 100)
    if request.param == "searched":
        monkeypatch.setattr(indefinite, "PROOF_LIMIT", 200)
        monkeypatch.setattr(indefinite, "_SAMPLE", 20)
    return request.param


def as_function(K):
    """The kernel and the rows that give the same matrix through a function."""
    return (lambda A, B: K[np.ix_(A[:, 0], B[:, 0])]), np.arange(len(K))[:, None]


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("name", VALID)
def test_a_matrix_that_is_valid_up_to_its_digits_is_accepted(name, rounding, size):
    K = ROUNDINGS[rounding](VALID[name])
    model, exact = (optml.SVC(kernel="precomputed").fit(matrix, Y) for matrix in (K, VALID[name]))
    assert model.certificate_.ok and np.mean(model.predict(K) == exact.predict(VALID[name])) > 0.93


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_does_not_excuse_an_indefinite_matrix(rounding, size):
    K = ROUNDINGS[rounding](sigmoid_kernel(X, gamma=0.5, coef0=0))
    for kernel, rows in ("precomputed", K), as_function(K):
        with pytest.raises(optml.IndefiniteKernelError, match="clip"):
            optml.SVC(kernel=kernel).fit(rows, Y)


def test_one_wrong_entry_is_found(size):
    K = VALID["rbf"].round(6)
    K[3, 5] = K[5, 3] = K[3, 5] + 0.5
    lowest = np.linalg.eigvalsh(mercer.double_centred(K)[0])[0]
    for kernel, rows in ("precomputed", K), as_function(K):
        with pytest.raises(optml.IndefiniteKernelError) as caught:
            optml.SVC(kernel=kernel).fit(rows, Y)
        assert lowest - 1e-9 <= caught.value.min_eigenvalue < 0.5 * lowest


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_mercer_check_allows_for_the_digits(rounding):
    assert optml.mercer_check(ROUNDINGS[rounding](VALID["linear"]), "precomputed").ok
    assert not optml.mercer_check(ROUNDINGS[rounding](np.tanh(VALID["linear"])), "precomputed").convex


def test_coarse_numbers_are_meant_exactly():
    assert not optml.mercer_check([[1, 0.8], [0.8, 0.6]], "precomputed").ok
    assert not optml.mercer_check([[2, 3], [3, 4]], "precomputed").ok


def test_values_that_were_rounded_apart_count_as_symmetric():
    K = VALID["rbf"].round(3)
    K[0, 1] += 0.001
    assert optml.SVC(kernel="precomputed").fit(K.round(3), Y).certificate_.ok
    K[0, 1] += 0.01
    with pytest.raises(optml.InputError, match="not symmetric"):
        optml.SVC(kernel="precomputed").fit(K.round(3), Y)


def test_optimal_is_printed_only_where_convexity_is_proved(size):
    expected = optml.SVMProblem(X, Y).solve().objective
    for kernel, rows in ("precomputed", VALID["linear"]), as_function(VALID["linear"]):
        certificate = optml.SVC(kernel=kernel).fit(rows, Y).certificate_
        assert certificate.ok and certificate.primal == pytest.approx(expected)
        assert certificate.proved == ("optimal" in str(certificate)) == (size != "searched")


@pytest.mark.parametrize("balanced", [False, True])
def test_lanczos_gives_a_true_curvature(balanced):
    K = np.tanh(VALID["linear"]) - 3
    value, direction = lanczos.lowest_direction(K.__matmul__, len(K), balanced, 6)
    assert value == pytest.approx(direction @ K @ direction)
    assert value == pytest.approx(np.linalg.eigvalsh(mercer.double_centred(K)[0] if balanced else K)[0], rel=1e-6)


@pytest.mark.parametrize("options", [{"kernel": "sigmoid"}, {"kernel": "poly", "coef0": -1}])
def test_a_built_in_kernel_is_clipped_by_estimators_only(options, size):
    certificate = optml.SVC(**options).fit(X, Y).certificate_
    assert certificate.ok and "clipped" in str(certificate)
    assert ("landmark" in str(certificate)) == (size != "decomposed")
    with pytest.raises(optml.IndefiniteKernelError):
        optml.SVC(indefinite="raise", **options).fit(X, Y)
    with pytest.raises(optml.IndefiniteKernelError):
        optml.SVMProblem(X, Y, **options).solve()


def test_with_every_row_a_landmark_the_model_is_the_clipped_one(monkeypatch):
    K, weights = sigmoid_kernel(X, gamma=0.3, coef0=0), np.arange(300) > 9
    expected = optml.SVC(kernel="sigmoid", gamma=0.3).fit(X, Y, weights).decision_function(X)
    monkeypatch.setattr(mercer, "MERCER_LIMIT", 100)
    for kernel, rows in ("sigmoid", X), ("precomputed", K), as_function(K):
        model = optml.SVC(kernel=kernel, gamma=0.3, indefinite="clip").fit(rows, Y, weights)
        assert model.decision_function(rows) == pytest.approx(expected, abs=1e-3)


def test_a_few_landmarks_predict_as_well_and_can_be_saved(monkeypatch, tmp_path):
    X, y = blobs(1200, distance=1.0)
    whole = optml.SVC(kernel="sigmoid").fit(X[::2], y[::2])
    monkeypatch.setattr(mercer, "MERCER_LIMIT", 100)
    monkeypatch.setattr(landmarks, "LANDMARKS", 100)
    model = optml.SVC(kernel="sigmoid").fit(X[::2], y[::2])
    assert np.mean(model.predict(X[1::2]) == whole.predict(X[1::2])) > 0.97
    optml.save(model, tmp_path / "model")
    assert np.array_equal(optml.load(tmp_path / "model").decision_function(X), model.decision_function(X))
