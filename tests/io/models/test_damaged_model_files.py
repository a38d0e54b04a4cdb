"""A model file that is cut short, foreign, newer or damaged gives our own error, and never reaches a compiled loop."""

import contextlib
import copy
import io
import json
import pickle
import random
import struct
import warnings
import zipfile

import numpy as np
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import optml
from optml import SVC, InputError, NuSVR, OneClassSVM, Perceptron
from optml.io.models.archive import read_archive, write_archive

X = np.random.default_rng(0).normal(size=(20, 3))
Y = X[:, 0].argsort().argsort() // 4
MODELS = {
    "sparse": lambda: SVC().fit(sparse.csr_array(X * (np.abs(X) > 0.6)), Y),
    "pipeline": lambda: make_pipeline(SimpleImputer(), StandardScaler(), MinMaxScaler(), NuSVR(kernel="poly")).fit(
        X, Y
    ),
    "precomputed": lambda: OneClassSVM(kernel="precomputed").fit(X @ X.T + 1),
    "calibrated": lambda: SVC(kernel="linear", probability=True).fit(X, np.array(["a", "b"])[Y % 2]),
    "perceptron": lambda: Perceptron("dual", kernel="rbf", gamma=5).fit(X, Y),
}


@pytest.fixture
def path(tmp_path):
    optml.save(MODELS["sparse"](), tmp_path / "model")
    return tmp_path / "model"


def document_of(path):
    return read_archive(io.BytesIO(path.read_bytes()))


def rewrite(path, document):
    with path.open("wb") as file:
        write_archive(file, document)


def replace_member(path, name, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in (members | {name: content}).items():
            archive.writestr(member, data, compression if member == name else zipfile.ZIP_STORED)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_file_cut_anywhere_says_so(path):
    whole = path.read_bytes()
    for size in [*range(50), *range(50, len(whole), 97), *range(len(whole) - 30, len(whole))]:
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="cut short"):
            optml.load(path)


def test_a_changed_byte_is_noticed_or_changes_nothing(path):
    whole, expected, chance, refused = path.read_bytes(), optml.load(path).decision_function(X), random.Random(0), 0
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[chance.choice([chance.randrange(len(whole)), -chance.randrange(1, 1500)])] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            assert np.array_equal(optml.load(path).decision_function(X), expected)
        except InputError:
            refused += 1
    assert refused > 200


def test_foreign_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "arrays.npz", X=X)
    (tmp_path / "pickle").write_bytes(pickle.dumps(SVC()))
    (tmp_path / "libsvm").write_text("svm_type c_svc\nkernel_type rbf\n")
    with zipfile.ZipFile(tmp_path / "other", "w") as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{file.name}: This is not an optml model file"):
            optml.load(file)
    for file in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot be read"):
            optml.load(file)


def test_a_newer_version_asks_for_an_update(path):
    replace_member(path, "model.json", json.dumps({"format": "optml-model", "version": 3, "new": {"$array": "?"}}))
    with pytest.raises(InputError, match=r"version 3.*Update optml"):
        optml.load(path)


def test_unknown_fields_and_parameters_are_passed_over(path):
    document, expected = document_of(path), optml.load(path).predict(X)
    document["comment"] = document["estimator"]["parameters"]["retired"] = 1
    del document["estimator"]["parameters"]["cache_size"]
    rewrite(path, document)
    assert np.array_equal(optml.load(path).predict(X), expected)


OFFSETS = "estimator/function/offsets.npy"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            OFFSETS,
            npy(np.zeros(10)).replace(b"(10,), }" + b" " * 12, b"(10000000000000,), }"),
            "entries that it claims",
        ),
        (OFFSETS, npy(np.array([{}], dtype=object)), "neither numbers nor text"),
        (OFFSETS, npy(np.zeros(9)), r"offsets must be of shape \(10,\)"),
        (OFFSETS, npy(np.full(10, np.nan)), "finite"),
        ("model.json", "[" * 100_000, "damaged"),
    ],
    ids=["huge", "pickled", "short", "nan", "deep"],
)
def test_a_bad_member_is_refused(path, name, content, message):
    replace_member(path, name, content)
    with pytest.raises(InputError, match=message):
        optml.load(path)


def test_sizes_beyond_the_files_own_are_refused(path):
    whole = bytearray(path.read_bytes())
    struct.pack_into("<II", whole, whole.index(b"PK\x01\x02") + 20, 2**31, 2**31)
    replace_member(path, OFFSETS, npy(np.zeros(10**6)), zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="is compressed"):
        optml.load(path)
    path.write_bytes(whole)
    with pytest.raises(InputError, match="more bytes than the file holds"):
        optml.load(path)


@pytest.mark.parametrize("matrix", ["vectors", "coefficients"])
@pytest.mark.parametrize(
    ("field", "at", "value"),
    [("columns", 0, -1), ("columns", 0, 10), ("row_starts", 1, 10**6), ("row_starts", 0, 1), ("row_starts", -2, 0)],
)
def test_an_index_out_of_place_is_refused(path, matrix, field, at, value):
    document = document_of(path)
    document["estimator"]["function"][matrix][field][at] = value
    rewrite(path, document)
    with pytest.raises(InputError, match=f"estimator.function.{matrix}.{field} must be"):
        optml.load(path)


def places(node):
    """Every (container, key) of a document, but only the first of many pairs' certificates."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key][:1] if key == "pairs" else node[key])


def spoiled(value, chance):
    options = [None, True, -1, 0, 7, 10**400, 2**40, 0.5, np.nan, np.inf, "", "rbf", "sum", [], [[1]], {}, np.zeros(2)]
    if isinstance(value, np.ndarray) and chance.random() < 0.8:
        options = [value[:-1], value[..., :0], value.T, value[None], value.astype(str), np.concatenate([value, value])]
        if value.dtype.kind in "if":
            options += [-value - 1, value + 1000, value[::-1], value.astype(np.float32), value.astype(np.int8)]
    return chance.choice(options)


@pytest.mark.parametrize("name", [*MODELS, "command line"])
def test_a_wrong_field_is_refused_or_harmless(run, tmp_path, name):
    path, chance, refused = tmp_path / "model", random.Random(name), 0
    rows = {"precomputed": X @ X.T, "command line": np.array([[1.0, "u"]], dtype=object)}.get(name, X)
    if name == "command line":
        (tmp_path / "data.csv").write_text("a,b,label\n" + "1,u,p\n2,v,q\n?,u,q\n" * 4)
        run("fit data.csv --out model")
    else:
        optml.save(MODELS[name](), path)
    original = document_of(path)
    for _ in range(150):
        document = copy.deepcopy(original)
        node, key = chance.choice(list(places(document)))
        node[key] = spoiled(node[key], chance)
        rewrite(path, document)
        try:
            model = optml.load(path)
        except InputError:
            refused += 1
            continue
        with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
            assert len(model.predict(rows)) == len(rows)
    assert 60 < refused < 150
