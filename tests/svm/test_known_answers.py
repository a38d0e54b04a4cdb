"""Worked examples and pitfalls, under default settings, through every way of solving."""

from fractions import Fraction

import numpy as np
import pytest
from known import PITFALLS, WORKED, floats, real_data
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MinMaxScaler

import optml

WAYS = [("dual", "native"), *((form, s) for form in ("primal", "dual") for s in ("CLARABEL", "OSQP", "SCS", "HIGHS"))]
SOLVABLE = [name for name, case in PITFALLS.items() if "decision" in case["expect"]]


def worked_problem(case):
    kernel = {name: value for name, value in case["kernel"].items() if value and name != "name"}
    return optml.SVMProblem(case["X"], case["y"], C=case["C"], kernel=case["kernel"]["name"], **kernel)


def fractions(value):
    return [fractions(entry) for entry in value] if isinstance(value, list | tuple) else Fraction(value)


@pytest.mark.parametrize("way", WAYS, ids="-".join)
@pytest.mark.parametrize("case", WORKED["svm"], ids=lambda case: case["id"])
def test_worked_examples(case, way):
    s, expected = worked_problem(case).solve(*way), case["expect"]
    assert s.certificate.ok
    for name in expected.keys() & {"objective", "w", "b", "b_interval", "alpha"}:
        assert getattr(s, name) == pytest.approx(floats(expected[name]), rel=1e-9, abs=1e-9)
    if "alpha" in expected:
        assert list(s.support) == list(np.flatnonzero(floats(expected["alpha"])))


@pytest.mark.parametrize("case", WORKED["svm"], ids=lambda case: case["id"])
def test_worked_examples_fraction_for_fraction(case):
    s = worked_problem(case).solve_exact()
    assert s.certificate.gap == 0 and isinstance(s.objective, Fraction)
    for name, expected in case["expect"].items():
        assert fractions(getattr(s, name)) == fractions(expected)


@pytest.mark.parametrize("way", WAYS, ids="-".join)
@pytest.mark.parametrize("name", SOLVABLE)
@pytest.mark.filterwarnings("ignore:.*from the native engine")
def test_pitfalls(name, way):
    case, expected = PITFALLS[name], PITFALLS[name]["expect"]
    s = optml.SVMProblem(case["X"], case["y"], **case["params"]).solve(*way)
    assert s.certificate.ok and s.b == pytest.approx(expected.get("b", expected.get("b_midpoint")), rel=1e-9, abs=1e-9)
    for field in expected.keys() & {"objective", "w", "b_interval", "decision", "alpha", "support"}:
        assert getattr(s, field) == pytest.approx(np.array(expected[field]), rel=1e-9, abs=1e-9)


def fitted(case):
    params = dict(case["params"])
    weights = params.pop("sample_weight", None)
    return optml.SVC(**params | {"C": params["C"] or np.inf}).fit(case["X"], case["y"], weights)


@pytest.mark.parametrize("name", SOLVABLE)
def test_pitfalls_through_the_estimator(name):
    case, expected = PITFALLS[name], PITFALLS[name]["expect"]
    model = fitted(case)
    assert model.certificate_.ok and model.certificate_.primal == pytest.approx(expected["objective"], rel=1e-9)
    assert model.decision_function(case["X"]) == pytest.approx(expected["decision"], abs=1e-9)
    if expected["alpha_unique"]:
        assert sorted(model.support_) == expected["support"]
        assert model.dual_coef_[0] == pytest.approx(np.multiply(expected["alpha"], case["y"])[model.support_])


@pytest.mark.parametrize("way", WAYS, ids="-".join)
def test_a_hard_margin_on_inseparable_data_gives_a_witness(way):
    case = PITFALLS["hard-not-separable"]
    X, y = np.array(case["X"]), np.array(case["y"])
    with pytest.raises(optml.NotSeparableError, match=r"not separable.*finite C") as caught:
        optml.SVMProblem(X, y, **case["params"]).solve(*way)
    witness = caught.value.witness
    for side in (y > 0, y < 0):
        assert witness.weights[side].min() >= 0 and witness.weights[side].sum() == pytest.approx(1)
        assert witness.weights[side] @ X[side] == pytest.approx(witness.point)


def test_a_class_with_no_weight_is_left_out():
    case = PITFALLS["zero-weight-class"]
    model, expected = fitted(case), case["expect"]
    assert list(model.predict(case["X"])) == expected["predict"]
    assert (*model.coef_[0], *model.intercept_) == pytest.approx([*expected["w"], expected["b"]])


@pytest.mark.parametrize("name", ["sigmoid-indefinite", "sigmoid-rank-error"])
def test_an_indefinite_kernel_is_clipped_or_refused_on_request(name):
    case = PITFALLS[name]
    X = np.array(case["X"])
    K, centring = np.tanh(0.25 * X @ X.T), np.eye(len(X)) - 1 / len(X)
    with pytest.raises(optml.IndefiniteKernelError, match='indefinite="clip"') as caught:
        optml.SVC(**case["params"], indefinite="raise").fit(X, case["y"])
    assert caught.value.min_eigenvalue == pytest.approx(np.linalg.eigvalsh(centring @ K @ centring)[0])

    model = optml.SVC(**case["params"]).fit(X, case["y"])
    values, vectors = np.linalg.eigh(K)
    positive = optml.SVMProblem((vectors * values.clip(0)) @ vectors.T, case["y"], C=10, kernel="precomputed").solve()
    assert model.decision_function(X) == pytest.approx(positive.decision, abs=1e-7)
    assert model.certificate_.ok and "clipped" in str(model.certificate_)


@pytest.mark.parametrize(
    ("name", "scaled", "parameters", "percent"),
    [
        ("svmguide1", False, {}, 66.925),
        ("svmguide1", True, {}, 96.15),
        ("svmguide1", True, {"C": 2, "gamma": 2}, 96.875),
        ("svmguide3", False, {}, 2.43902),
        ("svmguide3", True, {}, 12.1951),
        ("svmguide3", True, {"C": 128, "gamma": 0.125}, 87.8049),
    ],
)
def test_the_accuracies_of_hsu_chang_and_lin(name, scaled, parameters, percent):
    X, y = load_svmlight_file(real_data(f"libsvm/{name}"))
    X_test, y_test = load_svmlight_file(real_data(f"libsvm/{name}.t"), n_features=X.shape[1])
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X.toarray())
        X, X_test = (scaler.transform(sparse.csr_array(part).toarray()) for part in (X, X_test))
    model = optml.SVC(**{"gamma": "auto"} | parameters).fit(X, y)
    differing = round(percent / 100 * len(y_test)) - np.count_nonzero(model.predict(X_test) == y_test)
    if (name, percent) == ("svmguide1", 96.15):  # one row is nearer the boundary than LIBSVM's tolerance of 1e-3
        wrong = model.predict(X_test) != y_test
        assert differing == 1 and np.abs(model.decision_function(X_test)[wrong]).min() < 1e-3
    else:
        assert differing == 0
