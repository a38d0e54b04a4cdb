"""Saving and loading: what comes back, what is refused, and what a failure leaves behind."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from known import ROOT
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

import optml
from optml import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 60, 4)) * [1, 2, 1, 0.2] + [0, 0, 0, 3]
VALUES = X[:, 0] - X[:, 1] / 2 + rng.normal(size=60) / 4
RANKS = VALUES.argsort().argsort()
TWO, THREE, FIVE = RANKS // 30, RANKS // 20, RANKS // 12
KERNELS = {
    "linear": {"kernel": "linear"},
    "rbf": {},
    "a width a feature": {"gamma": [0.5, 0.1, 0, 2]},
    "monomials": {"kernel": "poly", "degree": 2, "coef0": 1},
    "poly": {"kernel": "poly", "degree": 6, "gamma": 0.05, "coef0": 1},
    "sigmoid": {"kernel": "sigmoid", "indefinite": "clip", "gamma": 0.05},
    "precomputed": {"kernel": "precomputed"},
}


@pytest.fixture
def again(tmp_path):
    def again(model):
        optml.save(model, tmp_path / "model")
        return optml.load(tmp_path / "model")

    return again


def assert_identical(first, second):
    assert sparse.issparse(first) == sparse.issparse(second)
    first, second = (np.asarray(a.toarray() if sparse.issparse(a) else a) for a in (first, second))
    assert (first.dtype, first.shape) == (second.dtype, second.shape)
    assert first.tolist() == second.tolist() if first.dtype == object else first.tobytes() == second.tobytes()


def assert_same_outputs(model, loaded, rows):
    for method in ("predict", "decision_function", "score_samples", "predict_proba"):
        assert hasattr(loaded, method) == hasattr(model, method)
        if hasattr(model, method):
            assert_identical(getattr(model, method)(rows), getattr(loaded, method)(rows))


def assert_same_state(model, loaded):
    """Every public attribute, so that one added to an estimator later cannot be forgotten in its file."""
    assert type(loaded) is type(model) and repr(loaded.get_params()) == repr(model.get_params())
    for name, value in vars(model).items():
        if name in ("certificate_", "raw_certificate_", "report_"):
            assert getattr(loaded, name) == value
        elif name.endswith("_") and name != "solutions_":
            assert_identical(value, getattr(loaded, name))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_every_svm_comes_back_bit_for_bit(again, kernel, layout):
    train, new = (X @ X.T, NEW @ X.T) if kernel == "precomputed" else (X, NEW)
    cases = (SVC, TWO), (SVC, FIVE), (NuSVC, THREE), (SVR, VALUES), (NuSVR, VALUES), (OneClassSVM, None)
    for kind, y in cases:
        model = kind(**KERNELS[kernel]).fit(layout(train), y)
        loaded = again(model)
        assert_same_state(model, loaded)
        assert_same_outputs(model, loaded, layout(new))
        assert_same_outputs(model, loaded, train[:1])


@pytest.mark.parametrize(
    "model",
    [
        SVC(C=np.inf, decision_function_shape="ovo"),
        SVC(class_weight={0: 2.0, 2: 0.5}, break_ties=True, loss="squared_hinge"),
        SVC(probability=True),
        SVR(epsilon=50),  # no support vectors
        Perceptron(max_iter=20),
        Perceptron("lp"),
        Perceptron("dual", kernel="rbf"),
    ],
    ids=repr,
)
def test_other_settings_come_back(again, model):
    loaded = again(model.fit(X, THREE))
    assert_same_state(model, loaded)
    assert_same_outputs(model, loaded, NEW)
    assert_same_outputs(model, clone(loaded).fit(X, THREE), NEW)


def test_a_perceptron_keeps_its_report_and_a_precomputed_kernel(again):
    model = Perceptron(max_iter=5).fit(X, TWO, coef_init=[1, 0, 0, 0])
    assert again(model).report(X, TWO) == model.report(X, TWO)
    model = Perceptron("dual", kernel="precomputed", max_iter=5).fit(X @ X.T, TWO)
    assert_same_outputs(model, again(model), NEW @ X.T)


def test_numpy_numbers_and_fractions_are_parameters_too(again):
    loaded = again(SVC(C=Fraction(1, 4), degree=np.int64(2), gamma=np.arange(4.0)).fit(X, TWO))
    assert (loaded.C, loaded.degree, loaded.gamma) == (0.25, 2, [0, 1, 2, 3])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([2**63 + 1, 3], dtype=np.uint64),
        np.array([-1, 1], dtype=np.int8),
        np.array([-1, 1], dtype=np.float32),
        np.array(["1", "好瓜\n\ud800"]),
        np.array(["=1", "nan"], dtype=object),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(again, labels):
    model = SVC().fit(X, labels[TWO])
    assert_identical(again(model).predict(NEW), model.predict(NEW))


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False, with_std=False), MaxAbsScaler()],
        [MinMaxScaler((-1, 2), clip=True), "passthrough"],
        [RobustScaler(quantile_range=(10, 90)), make_pipeline(MaxAbsScaler(), MinMaxScaler())],
        [SimpleImputer(), StandardScaler(), PCA(0.7, whiten=True)],
        [SimpleImputer(), PCA(2, svd_solver="full")],
        [],
    ],
    ids=lambda steps: "-".join(type(step).__name__ for step in steps),
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_pipeline_keeps_its_steps_and_feature_names(again, steps, dtype):
    train, new = (pd.DataFrame(rows.astype(dtype), columns=["a", "b", "ç", "d"]) for rows in (X, NEW))
    train.iloc[::7, 1] = new.iloc[::5, 1] = np.nan
    model = make_pipeline(*steps, SimpleImputer(), Normalizer(), SVC(probability=True)).fit(train, TWO)
    loaded = again(model)
    assert_same_outputs(model, loaded, new)
    assert_same_outputs(model, loaded, new.astype(np.float64))
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(new[["b", "a", "ç", "d"]])


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("options", [{"strategy": "median"}, {"strategy": "constant", "fill_value": 7}])
def test_an_imputer_may_drop_or_fill_an_empty_column(again, options):
    train = np.column_stack([np.full(60, np.nan), X])
    model = make_pipeline(SimpleImputer(**options), SVC()).fit(train, TWO)
    assert_same_outputs(model, again(model), np.column_stack([NEW[:, 0], NEW]))


def test_a_search_is_saved_as_its_winner(again):
    search = optml.SVMSearch(make_pipeline(StandardScaler(), SVC()), {"C": [0.01, 10]}, "grid", cv=2).fit(X, TWO)
    loaded = again(search)
    assert isinstance(loaded, Pipeline) and loaded[-1].C == search.best_params_["C"] == 10
    assert_identical(loaded.decision_function(NEW), search.decision_function(NEW))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SVC(), "SVC has not been fitted"),
        (lambda: optml.SVMSearch(SVC()), "SVMSearch has not been fitted"),
        (lambda: Pipeline([("a", StandardScaler()), ("b", SVC().fit(X, TWO))]), "StandardScaler has not been fitted"),
        (lambda: svm.SVC().fit(X, TWO), "sklearn.svm"),
        (lambda: "text", "builtins.str"),
        (lambda: SVC(kernel=lambda A, B: A @ B.T).fit(X, TWO), "kernel that is a function"),
        (lambda: SVC(random_state=np.random.RandomState(0)).fit(X, TWO), "random_state is a RandomState"),
        (lambda: make_pipeline(KernelPCA(2), SVC()).fit(X, TWO), "'kernelpca', a KernelPCA"),
        (lambda: make_pipeline(make_column_transformer((KernelPCA(1), [0])), SVC()).fit(X, TWO), "a KernelPCA"),
        (lambda: make_pipeline(SimpleImputer(strategy=np.max), SVC()).fit(X, TWO), "strategy is a function"),
        (lambda: SVC().fit(X, TWO).set_params(kernel="linear"), "changed"),
        (lambda: make_pipeline(StandardScaler().fit(X[:, :2]), SVC().fit(X, TWO)), "could not be loaded again"),
    ],
)
def test_what_cannot_be_stored_is_refused_by_name(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        optml.save(make(), tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_the_file_can_be_used_as_documented_without_optml(tmp_path):
    model = SVR(gamma=0.3).fit(X, VALUES)
    optml.save(model, tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as file:
        estimator = json.loads(file["model.json"])["estimator"]
        vectors, beta, b = (
            file[estimator["function"][key]["$array"]] for key in ("vectors", "coefficients", "offsets")
        )
    K = np.exp(-estimator["kernel"]["gamma"] * ((NEW[:, None] - vectors) ** 2).sum(axis=2))
    assert (K @ beta + b)[:, 0] == pytest.approx(model.predict(NEW))


def test_saving_a_loaded_model_gives_the_same_bytes(run, tmp_path):
    run("fit iris --out first")
    optml.save(optml.load("first"), "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_the_version_1_file_stays_readable():
    """Never remake it. Its made-up fruit is small under a weight of 110 and large from 150."""
    path = ROOT / "tests/cases/version-1/fruit.optml"
    assert json.loads(zipfile.ZipFile(path).read("model.json"))["version"] == 1
    model = optml.load(path)
    rows = np.array([[90.0, "green"], [np.nan, "red"], [170.0, "blue"]], dtype=object)
    assert model.predict(rows).tolist() == ["small", "medium", "large"]
    assert model.decision_function(rows)[1] == pytest.approx(
        [-0.233308796602, 2.274197806911, 0.767546727635], rel=1e-9
    )
    assert model[-1].certificate_.ok and model.schema_.target.name == "size"


KILLED_WHILE_SAVING = """
import os, signal, sys
from optml.io.models import archive, atomic
import numpy as np

write_array = archive.npy.write_array
def write_and_die(member, *arguments, **options):
    write_array(member, *arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
archive.npy.write_array = write_and_die

import optml
optml.save(optml.load(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_while_saving_leaves_the_old_file_whole(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    optml.save(SVC().fit(X, TWO), old)
    optml.save(SVC().fit(X, FIVE), new)
    before = old.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, new, old]).returncode == -signal.SIGKILL
    [draft] = tmp_path.glob(".optml-*.tmp")
    assert draft.stat().st_size > 0 and old.read_bytes() == before


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        optml.save(SVC().fit(X, TWO), tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"] and (tmp_path / "model").read_text() == "old"


def test_saving_keeps_a_link_and_the_files_permissions(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    optml.save(SVC().fit(X, TWO), tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert isinstance(optml.load(tmp_path / "real"), SVC)


@pytest.mark.parametrize("solver", ["randomized", "arpack"])
def test_a_pca_by_iteration_comes_back_to_rounding(again, solver):
    model = make_pipeline(PCA(3, svd_solver=solver, random_state=0), SVC()).fit(X, TWO)
    np.testing.assert_allclose(again(model).decision_function(NEW), model.decision_function(NEW), atol=1e-13)


def mixed_frame(numbers, colours):
    frame = pd.DataFrame(numbers.copy(), columns=["a", "b", "c", "d"])
    frame.iloc[::7, 1] = np.nan
    colour = pd.Series(np.resize(np.array(colours, dtype=object), 60))
    return frame.assign(colour=colour, doors=np.resize([2, 4, 4, 5], 60), name=[f"n{at}" for at in range(60)])


COLOURS = ["red", "green", "red", np.nan, "Blue", "red", "green"]
MIXED, NEW_MIXED = mixed_frame(X, COLOURS), mixed_frame(NEW, ["pink", *COLOURS])
FILLED = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
ONE_HOT = OneHotEncoder(handle_unknown="ignore")
COLUMN_TRANSFORMERS = {
    "names": make_column_transformer(
        (FILLED, ["b", "a"]), (make_pipeline(SimpleImputer(strategy="most_frequent"), ONE_HOT), ["colour"])
    ),
    "selectors and a remainder": ColumnTransformer(
        [("out", "drop", ["name", "b"]), ("hot", ONE_HOT, make_column_selector("colour|doors"))],
        remainder=MinMaxScaler(),
        transformer_weights={"hot": 0.5},
    ),
    "indices, masks and slices": make_column_transformer(
        ("passthrough", [0, -2]),
        (PCA(1), slice("c", "d")),
        (StandardScaler(), []),
        (SimpleImputer(), MIXED.columns == "b"),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2), [4]),
    ),
    "sparse, with rare categories": make_column_transformer(
        (OneHotEncoder(min_frequency=16, handle_unknown="infrequent_if_exist"), ["doors", "colour"]),
        (OneHotEncoder(drop="first", dtype=np.float32), ["doors"]),
        (make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), ONE_HOT), ["colour"]),
        ("drop", ["b", "name"]),
        remainder="passthrough",
        sparse_threshold=1,
    ),
}


@pytest.mark.parametrize("kind", COLUMN_TRANSFORMERS)
def test_a_users_column_transformer_is_saved_and_serves_the_command_line(again, result_of, kind):
    model = make_pipeline(clone(COLUMN_TRANSFORMERS[kind]), SVC()).fit(MIXED, THREE)
    loaded = again(again(model))
    assert_same_outputs(model, loaded, NEW_MIXED)
    assert_identical(loaded[0].get_feature_names_out(), model[0].get_feature_names_out())
    assert_same_outputs(model, clone(loaded).fit(MIXED, THREE), NEW_MIXED)
    NEW_MIXED.iloc[:, ::-1].to_csv("new.csv", index=False)
    values = result_of("predict model new.csv --decision-values")["decision_values"]
    np.testing.assert_array_equal(np.transpose(list(values.values())), model.decision_function(NEW_MIXED))
