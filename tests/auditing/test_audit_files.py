"""Audits of model files, the reader of LIBSVM's format, and the command."""

import io
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import scale

import optml
from optml.estimators import ESTIMATORS
from optml.io.models.libsvm_import import read_libsvm_model
from optml.io.tables import limits

ORDER = np.random.default_rng(0).permutation(178)
X = scale(datasets.load_wine().data)[ORDER]
Y = np.array([7, -1, 3])[datasets.load_wine().target[ORDER]]
# The optimum for the points 0, 1, 3, 4 with labels −1, −1, 1, 1 is f(x) = x − 2.
LINE = [[0], [1], [3], [4]], [-1, -1, 1, 1]
BY_HAND = (
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\nnr_sv 1 1\nSV\n0.5 1:3\n-0.5 1:1\n"
)


@pytest.fixture
def train(tmp_path):
    """Runs svm-train, and leaves the files `data` and `model` in tmp_path."""
    if not shutil.which("svm-train"):
        pytest.skip("needs LIBSVM's svm-train")

    def train(options, X, y, zero_based=False):
        datasets.dump_svmlight_file(X, y, str(tmp_path / "data"), zero_based=zero_based)
        subprocess.run(["svm-train", "-q", *options.split(), "data", "model"], cwd=tmp_path, check=True)
        return tmp_path / "model"

    return train


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("options", "name", "given"),
    [
        ("-c 2", "svc", {"C": 2}),
        ("-c 0.1 -t 0 -w7 3 -b 1", "svc", {"C": 0.1, "class_weight": {7: 3}}),
        ("-s 1 -n 0.3 -t 1 -r 1", "nu-svc", {"nu": 0.3}),
        ("-s 2 -n 0.2", "one-class", {"nu": 0.2}),
        ("-s 3 -c 2 -p 0.5", "svr", {"C": 2, "epsilon": 0.5}),
        ("-s 4 -c 2 -n 0.4", "nu-svr", {"C": 2, "nu": 0.4}),
    ],
)
def test_svm_train_is_cleared_on_its_own_problem_only(train, options, name, given, layout):
    rows, y = np.vstack([X, X[:60]]), np.concatenate([Y, Y[:30], np.roll(Y[30:60], 1)])  # copies, half relabelled
    path, rows = train(options, rows, y), layout(rows)
    kernel = {"kernel": "linear"} if "-t 0" in options else {"kernel": "poly", "coef0": 1} if "-t 1" in options else {}
    best = ESTIMATORS[name](gamma="auto", **kernel, **given).fit(rows, y)
    result = optml.audit(path, rows[::-1], y[::-1], **given)  # a file does not store the order
    assert result.verdict == "loose" and result.diagnosis.optimum == pytest.approx(best.certificate_.primal)
    for missing in given:
        with pytest.raises(optml.InputError, match=missing):
            optml.audit(path, rows, y, **{key: value for key, value in given.items() if key != missing})
        for factor in (0.5, 1.5) if missing != "class_weight" else ():
            with pytest.raises(optml.InputError, match=missing):
                optml.audit(path, rows, y, **given | {missing: factor * given[missing]})
    with pytest.raises(optml.InputError, match="not among the rows"):
        optml.audit(path, 1.001 * rows, y, **given)


@pytest.mark.parametrize("sign", [1, -1])
def test_either_class_may_come_first(train, sign):
    y = np.where(Y == 7, sign, -sign) + 5
    assert optml.audit(train("", X, y), X, y, C=1).diagnosis.largest_change < 0.01


def test_features_from_zero_and_precomputed_kernels(train):
    padded = np.column_stack([np.zeros(len(Y)), X > 1])
    for rows in (X, padded):
        assert optml.audit(train("", rows, Y, zero_based=True), rows, Y, C=1).ok
    numbered = np.column_stack([1 + np.arange(len(Y)), X @ X.T])
    path = train("-t 4", numbered, Y, zero_based=True)
    assert optml.audit(path, numbered, Y, C=1).ok and optml.audit(path, X @ X.T, Y, C=1).ok


def test_extra_rows_are_asked_about(train):
    with pytest.raises(optml.InputError, match="exactly its rows"):
        optml.audit(train("", X[:100], Y[:100]), X, Y, C=1)


def test_support_vectors_that_lost_their_digits(train):
    rows, y = 1e6 + 0.33 * np.arange(12.0)[:, None], np.arange(12) // 3 % 2
    diagnosis = optml.audit(train("-g 4", rows, y), rows, y, C=1).diagnosis
    assert diagnosis.verdict == "wrong" and "digits" in diagnosis.causes


@pytest.mark.parametrize(("kind", "given"), [(optml.SVC, {}), (optml.NuSVR, {"nu": 0.3})])
def test_a_file_with_six_digits(kind, given, tmp_path):
    def shortened(word):
        index, colon, value = word.rpartition(":")
        return word if word[0].isalpha() else f"{index}{colon}{float(value):g}"

    optml.export_libsvm(kind(C=1 / 3, **given).fit(X, Y), path := tmp_path / "model")
    path.write_text("".join(" ".join(map(shortened, line.split())) + "\n" for line in path.read_text().splitlines()))
    assert optml.audit(path, X, Y, C=1 / 3, **given).verdict == "loose"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_saved_and_exported_models(name, tmp_path):
    model = ESTIMATORS[name]().fit(X, Y)
    optml.save(model, tmp_path / "saved")
    assert optml.audit(tmp_path / "saved", X, Y).verdict == "optimal"
    optml.export_libsvm(model, tmp_path / "exported")
    given = {key: value for key, value in model.formulation().parameters.items() if key != "loss"}
    result = optml.audit(tmp_path / "exported", X, Y, **given)
    assert result.ok and result.certificate.primal == pytest.approx(model.certificate_.primal)


def test_damaged_files_give_only_our_errors(tmp_path):
    path, rng, outcomes = tmp_path / "model", np.random.default_rng(0), set()
    optml.export_libsvm(optml.SVC(kernel="poly").fit(X[:12, :2], Y[:12]), path)
    junk = ["", "-1", "0", "1e308", "1e-320", "nan", "9" * 30, "2", "1:1", "0:2", "16777216:1", "SV", "\n", "#", "é"]
    junk += ["precomputed", "sigmoid", "nu_svc", "one_class", "1:1e200", "\0"]
    for text, data in [(BY_HAND, LINE), (path.read_text(), (X[:12, :2], Y[:12]))]:
        for _ in range(300):
            lines = [line.split() for line in text.splitlines()]
            words = lines[rng.integers(len(lines))]
            at = rng.integers(len(words))
            words[at : at + int(rng.random() < 0.8)] = [junk[rng.integers(len(junk))]]
            damaged = "".join(" ".join(words) + "\n" for words in lines).encode()
            path.write_bytes(damaged[: rng.integers(len(damaged))] if rng.random() < 0.1 else damaged)
            try:
                outcomes.add(optml.audit(path, *data, C=1).verdict)
            except optml.InputError:
                outcomes.add("refused")
    assert {"refused", "wrong"} <= outcomes


def test_every_cut_is_noticed():
    for length in range(len(BY_HAND)):
        with pytest.raises(optml.InputError, match="damaged"):
            read_libsvm_model(io.BytesIO(BY_HAND[:length].encode()))


def test_size_limits(monkeypatch):
    def refused(text, error=optml.SizeLimitError):
        with pytest.raises(error):
            read_libsvm_model(io.BytesIO(text.encode()))

    refused(BY_HAND.replace("nr_class 2", "nr_class 2000000000"))
    refused(BY_HAND.replace("1:3", "2000000000:3"))
    refused(BY_HAND.replace("total_sv 2", "total_sv 2000000001").replace("sv 1 1", "sv 1 2000000000"), optml.InputError)
    for name, limit in (("MAX_LINE", 15), ("MAX_BYTES", 50)):
        with monkeypatch.context() as patch:
            patch.setattr(limits, name, limit)
            refused(BY_HAND)


def test_the_command_on_a_libsvm_file(run, result_of):
    Path("data").write_text("-1 1:0\n-1 1:1\n1 1:3\n1 1:4\n")
    Path("right").write_text(BY_HAND)
    Path("wrong").write_text(BY_HAND.replace("rho 2", "rho 3.5"))
    Path("pickled").write_bytes(pickle.dumps(optml.SVC()))
    Path("weights").write_text("1\n2\n2\n1\n")
    result = result_of("audit right data -C 1")
    assert (result["verdict"], result["objective"], result["certified"]) == ("optimal", 0.5, True)
    assert result_of("audit right data -C 0.25 --sample-weight weights")["ok"]
    assert result_of("audit right data -C 0.25 --class-weight 1=2,-1=2")["ok"]
    diagnosis = result_of("audit wrong data -C 1", code=1)["diagnosis"]
    assert (diagnosis["objective"], diagnosis["differing"], list(diagnosis["causes"])) == (2.5, [2], ["intercept"])
    for line, message in [
        ("right data", "does not store C"),
        ("right data -C 0.25", "above its bound"),
        ("right data -C 1 --nu 0.5", "has no nu"),
        ("right data -C 1 --class-weight 1", "such as 1=10"),
        ("right data -C 1 --class-weight 5=1", "model's labels"),
        ("right data -C 1 --sample-weight data", "one number a line"),
        ("pickled data", "pickle is never opened"),
        ("absent data", "cannot be read"),
    ]:
        code, out, err = run(f"audit {line}")
        assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize("options", ["", "--model svr --target 1", "--model one-class"])
def test_the_command_on_a_saved_model(run, options):
    assert run(f"fit iris --out saved {options}")[0] == 0
    code, out, _ = run("audit saved iris")
    assert code == 0 and "the model is optimal" in out
