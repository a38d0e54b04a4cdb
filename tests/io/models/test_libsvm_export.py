"""Exported models, judged by LIBSVM's own svm-predict and svm-scale."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

import optml
from optml import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(1)
UNITS = rng.normal(size=(300, 4)) * (rng.random((300, 4)) > 0.2)
ROWS = np.column_stack([UNITS * [1, 50, 0.01, 2] + [0, 0, 0, 40], np.full(300, 3.0)])  # the first 80 train
VALUES = (UNITS[:, 0] + UNITS[:, 1] * UNITS[:, 2] / 2 + UNITS[:, 3] + rng.normal(size=300) / 5)[:80]
RANKS = VALUES.argsort().argsort()
TWO, FOUR = np.array([7, -3])[RANKS // 40], np.array([5, 2, 9, -1])[RANKS // 20]
FAMILY = [(SVC, TWO), (SVC, FOUR), (NuSVC, TWO), (NuSVC, FOUR), (SVR, VALUES), (NuSVR, VALUES), (OneClassSVM, None)]


@pytest.fixture
def libsvm(tmp_path, monkeypatch):
    """LIBSVM's predictions for the file `rows`, by the exported file `model` and its ranges, if it has any."""
    if not (shutil.which("svm-predict") and shutil.which("svm-scale")):
        pytest.skip("needs LIBSVM's svm-predict and svm-scale")
    monkeypatch.chdir(tmp_path)
    dump_svmlight_file(ROWS, np.zeros(len(ROWS)), "rows", zero_based=False)

    def predict(export, rows="rows"):
        if export["range_file"]:
            with open("scaled", "w") as scaled:
                subprocess.run(["svm-scale", "-r", export["range_file"], rows], stdout=scaled, check=True)
        data = "scaled" if export["range_file"] else rows
        subprocess.run(["svm-predict", "-q", data, export["model_file"], "predicted"], check=True)
        return np.loadtxt("predicted")

    return predict


def assert_agrees(libsvm, model, ranges, rows=ROWS):
    export, ours = optml.export_libsvm(model, "model").as_dict(), model.predict(rows)
    assert bool(export["range_file"]) == ranges and len(set(ours)) > 1
    assert libsvm(export) == pytest.approx(ours, abs=1e-3 if ranges else 1e-8)  # svm-scale prints six digits


@pytest.mark.parametrize(("kind", "y"), FAMILY)
@pytest.mark.parametrize(
    "kernel",
    [{"kernel": "linear"}, {}, {"gamma": [0.3, 0.1, 0, 0.2, 1]}, {"kernel": "poly", "degree": 2, "coef0": 1.5}],
    ids=["linear", "rbf", "widths", "poly"],
)
def test_every_model_after_scaling(libsvm, kind, y, kernel):
    scaler = MinMaxScaler((1, 4)) if kind is OneClassSVM else StandardScaler()
    model = make_pipeline(scaler, kind(**kernel)).fit(ROWS[:80], y)
    assert_agrees(libsvm, model, ranges=kernel != {"kernel": "linear"})


@pytest.mark.parametrize(("kind", "y"), FAMILY)
def test_every_model_on_sparse_rows_without_scaling(libsvm, kind, y):
    assert_agrees(libsvm, kind(gamma=0.01).fit(sparse.csr_array(ROWS[:80]), y), ranges=False)


@pytest.mark.parametrize("last", [SVC(), SVC(kernel="linear"), Perceptron(max_iter=9)], ids=repr)
@pytest.mark.parametrize("y", [TWO, FOUR])
def test_a_chain_of_steps(libsvm, last, y):
    model = make_pipeline(SimpleImputer(), MaxAbsScaler(), RobustScaler(), MinMaxScaler((-2, 1)), last)
    assert_agrees(libsvm, model.fit(ROWS[:80], y), ranges=last.kernel != "linear")


def test_a_sigmoid_kernel_that_needs_no_clipping(libsvm):
    model = make_pipeline(StandardScaler(), SVC(100, kernel="sigmoid", gamma=0.01, coef0=-1))
    assert_agrees(libsvm, model.fit(ROWS[:12], TWO[:12]), ranges=True)


def test_a_precomputed_kernel(libsvm):
    K = UNITS @ UNITS[:80].T
    dump_svmlight_file(np.column_stack([np.arange(1, 301), K + 1]), np.zeros(300), "rows", zero_based=True)
    assert_agrees(libsvm, SVC(kernel="precomputed").fit(K[:80] + 1, FOUR), ranges=False, rows=K + 1)


def test_the_command_numbers_text_labels_on_request(libsvm, run, result_of, tmp_path):
    lines = [",".join(map(str, [*row, "yes" if label > 0 else "no"])) for row, label in zip(ROWS, TWO, strict=False)]
    (tmp_path / "train.csv").write_text("\n".join(["a,b,c,d,e,label", *lines]))
    run("fit train.csv --out saved")
    code, _, err = run("export saved model")
    assert code == 2 and "--number-labels" in err and not (tmp_path / "model").exists()
    export = result_of("export saved model --number-labels")
    assert export["labels"] == {"0": "no", "1": "yes"}
    assert np.array(["no", "yes"])[libsvm(export).astype(int)].tolist() == optml.load("saved").predict(ROWS).tolist()


def test_features_numbered_from_0_keep_their_numbers(libsvm, run, result_of):
    dump_svmlight_file(ROWS[:80], TWO, "from0", zero_based=True)
    run("fit from0 --kernel linear --out linear")
    assert (
        libsvm(result_of("export linear model"), "from0").tolist() == optml.load("linear").predict(ROWS[:80]).tolist()
    )
    run("fit from0 --out rbf")
    assert "svm-scale drops feature 0" in run("export rbf model")[2]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (make_pipeline(Normalizer(), SVC()), TWO, "Normalizer"),
        (make_pipeline(MinMaxScaler(clip=True), SVC()), TWO, "MinMaxScaler"),
        (make_pipeline(SimpleImputer(missing_values=0), SVC()), TWO, "SimpleImputer"),
        (make_pipeline(StandardScaler(), SVC(kernel="sigmoid", indefinite="clip")), TWO, "clipped"),
        (SVC(kernel=lambda A, B: A @ B.T / 1000), TWO, "a function"),
        (SVC(break_ties=True), FOUR, "break_ties"),
        (SVC(), TWO * 2**31, "32-bit"),
        (Perceptron("dual", kernel="rbf"), TWO, "kernel perceptron"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_libsvm_cannot_express_is_refused(tmp_path, model, y, message):
    with pytest.raises(InputError, match=f"cannot express.*{message}"):
        optml.export_libsvm(model.fit(ROWS[:80], y), tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_a_sum_that_would_lose_its_digits_is_refused(tmp_path):
    model = SVC(kernel="poly", degree=3, gamma=1).fit(UNITS[:80, :2] + 300, TWO)
    with pytest.raises(InputError, match="loses too many digits"):
        optml.export_libsvm(model, tmp_path / "model")


def test_a_range_file_that_no_longer_applies_is_pointed_out(tmp_path):
    optml.export_libsvm(make_pipeline(StandardScaler(), SVC()).fit(ROWS[:80], TWO), tmp_path / "model")
    with pytest.warns(UserWarning, match="earlier export"):
        optml.export_libsvm(SVC().fit(ROWS[:80], TWO), tmp_path / "model")


def test_categories_are_refused_and_the_saved_model_is_never_replaced(run, tmp_path):
    (tmp_path / "data.csv").write_text("a,b,label\n" + "1,u,0\n2,v,1\n" * 4)
    run("fit data.csv --out mixed")
    assert "categories" in run("export mixed model")[2]
    run("fit iris --out model.range")
    for output in ("model", "model.range"):
        assert "is an input" in run("export model.range", output)[2]
    assert not (tmp_path / "model").exists() and optml.load("model.range")
