"""The commands fit and tune, and what all commands share."""

import gc
import json
import os
import re
import shlex
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import typer
from known import real_data
from sklearn import metrics, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from optml import CertificationError, load
from optml.cli import app
from optml.cli.output import exit_code_of, jsonable, print_result


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "optml", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "fit" in done.stdout and "tune" in done.stdout
    assert "typer" in done.stderr and "numpy" not in done.stderr


def test_json_is_strict():
    value = {
        np.int64(1): np.array([Fraction(1, 3), np.float32(0.5)]),
        "ends": (np.inf, -np.inf, np.nan),
        "ok": np.True_,
    }
    assert json.dumps(jsonable(value)) == '{"1": ["1/3", 0.5], "ends": ["inf", "-inf", null], "ok": true}'


def test_a_failed_check_ends_with_1(capsys):
    def uncertifiable():
        raise CertificationError("too\nfar \x1b[31m")

    assert exit_code_of(uncertifiable) == 1
    assert capsys.readouterr().err == "error: too far \\x1b[31m\n"
    with pytest.raises(typer.Exit) as stop:
        print_result({"ok": False}, True, passed=False)
    assert stop.value.exit_code == 1 and json.loads(capsys.readouterr().out) == {"ok": False}


def test_a_hard_margin_on_the_textbooks_three_points(result_of, tmp_path):
    """w = (1/2, 1/2), so the objective is 1/4."""
    (tmp_path / "points.csv").write_text("note,side,x1,x2,row\na,1,3,3,1\nb,1,4,3,2\nc,-1,1,1,3\n")
    options = ["--kernel", "linear", "-C", "inf", "--scale", "none", "--target", "side", "--ignore", "note,5"]
    for solver in ("native", "CLARABEL"):
        result = result_of("fit", tmp_path / "points.csv", *options, "--solver", solver)
        assert result["objective"] == pytest.approx(0.25) and result["certified"] and result["gap"] <= 1e-8
        assert (result["n_samples"], result["n_features"], result["n_support"]) == (3, 2, 2)


def test_the_linear_svm_on_unscaled_breast_cancer(result_of):
    result = result_of("fit", "breast-cancer", "--kernel", "linear", "-C", "100", "--scale", "none")
    assert result["objective"] == pytest.approx(2892.0885, abs=1e-4)


def test_sparse_data_is_scaled_but_not_centred(result_of, tmp_path):
    """The points become (1, 0, 0) and (0, 0, 1), √2 apart, so ½‖w‖² = 1."""
    (tmp_path / "thin").write_text("1 1:10\n-1 3:500\n")
    assert result_of("fit", tmp_path / "thin", "--kernel", "linear", "-C", "inf")["objective"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "options", "percent"),
    [
        ("svmguide1", "--scale none --gamma auto", 66.925),
        ("svmguide1", "--scale minmax --gamma auto", 96.125),  # published: 96.15, see below
        ("svmguide1", "--scale minmax -C 2 --gamma 2", 96.875),
        ("svmguide3", "--scale none --gamma auto", 2.43902),
        ("svmguide3", "--scale minmax --gamma auto", 12.1951),
        ("svmguide3", "--scale minmax -C 128 --gamma 1/8", 87.8049),
    ],
)
def test_the_table_of_hsu_chang_and_lin(result_of, name, options, percent):
    """One row lies 2e-4 from a boundary. LIBSVM gets it right at its default tol, and wrong, as we do, at 1e-10."""
    result = result_of("fit", real_data(f"libsvm/{name}"), "--test", real_data(f"libsvm/{name}.t"), *options.split())
    assert 100 * result["test_accuracy"] == pytest.approx(percent, abs=1e-4)


def test_tune_prints_a_winner_that_fit_reproduces(run, result_of):
    arguments = ["tune", "breast-cancer", "--particles", "6", "--iterations", "3", "--seed", "1"]
    tuned = result_of(*arguments)
    best = tuned["best_params"]
    assert tuned["best_score"] > 0.96 and tuned["certified"]
    fitted = result_of("fit", "breast-cancer", "-C", best["C"], "--gamma", best["gamma"])
    assert fitted["objective"] == pytest.approx(tuned["objective"])
    code, out, err = run(*arguments, "--progress")
    assert code == 0 and "18/18" in err
    for part in (f"{best['C']:g}", f"{best['gamma']:g}", f"{tuned['best_score']:.4f}", "Certificate", "duality gap"):
        assert part in out


def test_tune_keeps_what_is_given(result_of):
    result = result_of("tune", "iris", "-C", "3", "--particles", "3", "--iterations", "2", "--cv", "3", "--jobs", "1")
    assert result["space"]["C"] == [3] and result["best_params"]["C"] == 3 and result["n_folds"] == 3


def test_the_sigmoid_kernel_is_clipped_unless_that_is_refused(run, result_of):
    result = result_of("fit iris --kernel sigmoid --coef0 1")
    assert result["certified"] and any("positive" in note for note in result["certificate"]["notes"])
    code, _, err = run("fit iris --kernel sigmoid --coef0 1 --indefinite raise")
    assert code == 2 and "clip" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv", "no such file"),
        ("fit iris -C 0", "C must be a positive"),
        ("fit iris --gamma wide", "--gamma is 'wide'"),
        ("fit iris --kernel precomputed", "one column for each training row"),
        ("fit iris --lambda 1 -C 1", "only one of them"),
        ("fit iris --sigma 1 --gamma 1", "only one of them"),
        ("fit iris --sigma 1 --kernel poly", "poly kernel has no sigma"),
        ("fit iris --lambda 0", "lambda must be a positive"),
        ("fit iris --model nu-svc --lambda 1", "nu-svc has no lambda"),
        ("fit iris --model svr --class-weight balanced", "Leave out --class-weight"),
        ("fit iris --class-weight 7=2", "the classes are 0, 1, 2"),
        ("fit iris --class-weight 2", "LABEL=NUMBER"),
        ("fit iris --cv 1", "at least 2 folds"),
        ("fit iris --cv 60", "too few rows"),
        ("fit iris --max-updates 5", "needs --model perceptron"),
        ("fit iris --model perceptron -C 1", "perceptron has no C"),
        ("fit iris --model perceptron --form pocket --kernel rbf", "--form dual"),
        ("tune iris --model perceptron", "compares its forms"),
        ("fit iris --kernel linear --gamma 1", "has no gamma"),
        ("fit iris --scale robust", "scale='robust' is unknown"),
        ("fit iris --loss log", "loss='log' is unknown"),
        ("fit iris --solver [red]X", "[red]X"),
        ("fit iris --test wine", "sepal length"),
        ("fit iris --model tree", "model='tree' is unknown"),
        ("fit iris --nu 0.5", "svc has no nu"),
        ("fit iris --model nu-svc -C 1", "Leave out -C"),
        ("fit iris --model svr --loss hinge", "svr has no loss"),
        ("fit - --test -", "only once"),
        ("fit iris --colour red", "No such option: --colour"),
        ("fit iris -C high", "See optml fit --help"),
        ("fit", "Missing argument"),
        ("fly", "No such command"),
        ("fit iris --kernel linear -C inf", "separ"),
        ("tune iris --solver nope", "nope"),
        ("tune iris --cv 60", "cannot be split"),
    ],
)
def test_bad_input_ends_with_2_and_one_line(run, arguments, message):
    code, out, err = run(*arguments.split())
    assert (code, out) == (2, "")
    assert err.startswith("error: ") and err.count("\n") == 1 and message in err


@pytest.fixture
def houses(tmp_path):
    """Train and test files whose price is a quantity. Returns X and y of both."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2, 60, 2))
    y = X[..., 0] - X[..., 1] ** 2 + rng.normal(size=(2, 60)) / 10
    for name, *part in zip(("train.csv", "test.csv"), X, y, strict=True):
        np.savetxt(tmp_path / name, np.column_stack(part), delimiter=",", header="size,age,price", comments="")
    return X, y


def test_a_quantity_needs_a_regression_model(run, houses):
    code, _, err = run("fit train.csv")
    assert code == 2 and "--model svr" in err


def test_a_wide_target_warns_that_the_default_cost_is_too_small(run, houses, tmp_path):
    (tmp_path / "dear.csv").write_text("size,price\n1,1000\n2,3000\n")
    assert "Pass -C 1000," in run("fit dear.csv --model svr")[2]
    assert run("fit dear.csv --model svr -C 1")[2] == run("fit train.csv --model svr")[2] == ""


@pytest.mark.parametrize(
    ("options", "peer"),
    [("svr -C 3 --epsilon 0.3", svm.SVR(C=3, epsilon=0.3)), ("nu-svr -C 3 --nu 0.2", svm.NuSVR(C=3, nu=0.2))],
)
def test_regression_scores_as_libsvm_does(result_of, houses, options, peer):
    X, y = houses
    result = result_of(f"fit train.csv --test test.csv --model {options}")
    predicted = make_pipeline(StandardScaler(), peer.set_params(tol=1e-9)).fit(X[0], y[0]).predict(X[1])
    scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [score(y[1], predicted) for score in scores]
    assert [result[f"test_{name}"] for name in ("rmse", "mae", "r2")] == pytest.approx(expected, rel=1e-5)


def test_nu_bounds_the_outliers_and_the_support_vectors(result_of, houses):
    result = result_of("fit train.csv --model one-class --nu 0.25 --test test.csv")
    assert result["n_features"] == 3 and 0.75 <= result["train_inliers"] < 1 and result["n_support"] >= 15
    assert result_of("fit train.csv --model one-class --target price")["n_features"] == 2
    assert result_of("fit breast-cancer --model nu-svc --nu 0.6")["n_support"] >= 0.6 * 569


@pytest.mark.parametrize(("model", "searched"), [("svr", {"C", "epsilon", "gamma"}), ("nu-svr", {"C", "nu", "gamma"})])
def test_tune_serves_other_models_and_saves_the_winner(result_of, houses, model, searched):
    tuned = result_of(f"tune train.csv --model {model} --particles 2 --iterations 1 --cv 2 --test test.csv --out best")
    assert set(tuned["best_params"]) == searched
    assert result_of("predict best test.csv")["rmse"] == tuned["test_rmse"]


@pytest.mark.parametrize("command", ["fit", "tune"])
@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("absent/model", "does not exist"),
        (".", "is a folder"),
        ("-", "not the name"),
        ("train.csv", "is an input"),
        ("link", "is an input"),
        ("train.csv/model", "does not exist"),
        ("x" * 300, "cannot be written"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_out_is_refused_before_the_data_is_read(run, tmp_path, command, out, message):
    for name in ("train.csv", "test.csv"):
        (tmp_path / name).write_text("not data")
    (tmp_path / "link").hardlink_to(tmp_path / "test.csv")
    code, _, err = run(command, "train.csv", "--test", "test.csv", "--out", out)
    assert code == 2 and message in err and len(list(tmp_path.iterdir())) == 3


def test_every_command_shows_an_example_that_parses(run):
    group = typer.main.get_command(app)
    for name, command in group.commands.items():
        assert f"  optml {name} " in run("--help")[1]
        examples = re.findall(rf"^ +optml {name} (.*)", run(name, "--help")[1], re.MULTILINE)
        assert examples
        for example in examples:
            command.make_context(name, shlex.split(example))


def test_the_collector_runs_again_after_the_imports(run):
    assert run("fit iris")[0] == 0 and gc.isenabled()


def test_no_arguments_show_the_help(run):
    assert run("") == run("--help") and run("")[0] == 0


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (MemoryError(), 2), (KeyError("odd"), 3)])
def test_other_endings_take_one_line(run, monkeypatch, tmp_path, error, code):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("optml.cli.jobs.fit_job.fit_model", fail)
    found, out, err = run("fit iris --out model")
    assert (found, out, err.count("\n")) == (code, "", 1) and not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes")
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "optml", "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_progress_shows_only_on_a_terminal(run, monkeypatch):
    assert run("fit iris --out model")[2] == run("predict model iris --out labels")[2] == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "pairs" in run("fit iris --out model")[2] and not load("model")[-1].verbose
    assert "150 rows" in run("predict model iris --out labels")[2]


@pytest.mark.parametrize(
    "arguments",
    [
        "saved/Raisin_Dataset.xlsx",
        "saved/credit-g.arff",
        "saved/watermelon3.0_gbk.csv --encoding gbk",
        "saved/watermelon3.0a_bom_noheader.csv",
        "saved/wisc_bc_data.csv",
        "tables/abalone.data --model svr",
        "horse/horse-colic.data --target 24",
        "libsvm/heart_scale",
    ],
)
def test_real_files_train_and_predict_alike(result_of, arguments):
    name, *options = arguments.split()
    fitted = result_of("fit", real_data(name), *options, "--out", "model")
    score = "rmse" if "svr" in options else "accuracy"
    predicted = result_of("predict model", real_data(name), *(options if "--encoding" in options else []))
    assert fitted["certified"] and predicted[score] == fitted[f"train_{score}"]
