"""`optml predict`: which rows and columns it reads, and what it writes."""

import csv
import io
import os
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

import optml
from optml.io.models.predictions import cell, csv_lines

TRAIN = "id,weight,colour,kind\n" + "".join(
    f"{k},{weight},{colour},{'big' if weight > 5 else 'small'}\n"
    for k, (weight, colour) in enumerate(zip([1, 9, 2, 8, 3, 7] * 2, ["red", "red", "green", "green"] * 3, strict=True))
)


@pytest.fixture
def predict(run, tmp_path):
    """Run predict on this text, with a model that calls a weight over 5 big."""
    (tmp_path / "train.csv").write_text(TRAIN)
    assert run("fit train.csv --kernel linear --out model")[0] == 0

    def predict(text, options=""):
        (tmp_path / "new.csv").write_text(text)
        return run(f"predict model new.csv {options}")

    return predict


def test_columns_are_matched_by_name_and_no_target_is_needed(predict):
    code, out, err = predict("colour;note;weight\nred;a;8,5\nblue;b;0\ngreen;c;1\nred;d;20\n")
    assert (code, out) == (0, "prediction\nbig\nsmall\nsmall\nbig\n")
    assert "4 rows" in err and "accuracy" not in err


def test_rows_without_a_label_are_predicted_but_not_scored(predict):
    code, out, err = predict("weight,colour,kind\n9,red,big\n1,red,\n1,red,big\n8,red,?\n")
    assert (code, out.split()[1:]) == (0, ["big", "small", "small", "big"]) and "50% (1 of 2)" in err


def test_csv_is_not_written_under_a_workbooks_name(predict, tmp_path):
    code, _, err = predict("weight,colour\n9,red\n", "--out labels.xlsx")
    assert code == 2 and "End --out in .csv" in err and not (tmp_path / "labels.xlsx").exists()


def test_a_target_of_another_name_can_be_named(predict):
    text = "truth,weight,colour\nbig,9,red\n"
    assert "100% (1 of 1)" in predict(text, "--target truth")[2]
    assert "no column named 'turth'" in predict(text, "--target turth")[2]
    assert "one of the model's features" in predict(text, "--target weight")[2]


def test_json_holds_the_predictions_unless_a_file_does(predict, result_of, tmp_path):
    result = result_of("predict model train.csv --decision-values")
    assert result["predictions"] == ["small", "big"] * 6 and (result["accuracy"], result["n_samples"]) == (1, 12)
    assert "predictions" not in result_of("predict model train.csv --decision-values --out labels.csv")
    written = pd.read_csv(tmp_path / "labels.csv", converters={"decision": float})
    assert written.to_dict("list") == {"prediction": result["predictions"], **result["decision_values"]}
    assert written["decision"].gt(0).tolist() == [True, False] * 6


def test_standard_input_is_read(predict, run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"weight,colour\n9,red\n")))
    assert run("predict model -")[1] == "prediction\nbig\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [("colour,size\nred,1\n", "'weight'"), ("weight,colour\n1,red\n2,red\n9x,red\n", "9x"), ("weight,colour\n", "")],
)
def test_a_failure_leaves_the_output_as_it_was(predict, tmp_path, text, message):
    (tmp_path / "labels.csv").write_text("prediction\nold\n")
    code, out, err = predict(text, "--out labels.csv")
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert (tmp_path / "labels.csv").read_text() == "prediction\nold\n" and not list(tmp_path.glob(".optml*"))


@pytest.mark.parametrize("out", ["model", "new.csv", "./new.csv"])
def test_an_input_is_never_written_over(predict, tmp_path, out):
    code, _, err = predict(TRAIN, f"--out {out}")
    assert code == 2 and "is an input" in err and (tmp_path / "new.csv").read_text() == TRAIN and optml.load("model")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_written_to_and_not_replaced(predict, tmp_path):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    predict("weight,colour\n9,red\n", "--out pipe")
    assert os.read(reader, 100) == b"prediction\nbig\n" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_many_batches_keep_their_order_and_their_scores(run, result_of, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = 1e9 + np.sort(X[:, 0]) + X[:, 1]
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "target": y}).to_csv(tmp_path / "data.csv", index=False)
    run("fit data.csv --model svr --out model")
    monkeypatch.setattr("optml.io.tables.reader._VALUES_A_BATCH", 70)
    result, expected = result_of("predict model data.csv"), optml.load("model").predict(X)
    assert result["predictions"] == expected.tolist()
    assert run("predict model data.csv")[1].split() == ["prediction", *map(str, expected.tolist())]
    assert result["r2"] == pytest.approx(metrics.r2_score(y, expected), rel=1e-6)
    assert "decision values" in run("predict model data.csv --decision-values")[2]


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "-inf", "-1\n"])
def test_a_formula_becomes_text(label):
    assert next(csv.reader([cell(label)])) == [f"'{label}"]


@pytest.mark.parametrize("label", ["-1", "+1", "-0.5e-3", "+", "-", "a=b", 'say "a,b"', "a;=1", "two\nlines", ""])
def test_any_other_label_is_kept(label):
    assert all(next(csv.reader([cell(label)], delimiter=mark)) == [label] for mark in ",;")


def test_control_characters_do_not_reach_a_terminal():
    assert csv_lines([np.array(["\x1b[2J"]), np.array([-1])], for_terminal=True) == "\\x1b[2J,-1\n"


def test_the_command_guards_its_labels(run, tmp_path):
    (tmp_path / "data.csv").write_text("a,label\n" + "1,=cmd()\n9,safe\n" * 3)
    run("fit data.csv --out model")
    assert run("predict model data.csv")[1].split()[1:3] == ["'=cmd()", "safe"]


X = np.random.default_rng(0).normal(size=(30, 2))
FRAME = pd.DataFrame(X, columns=["a", "b"])


@pytest.mark.parametrize(
    "y", [X[:, 0] > 0, np.sign(X[:, 0]), np.array(["p", "q", "r"])[X[:, 0].argsort().argsort() // 10]]
)
def test_a_model_from_python_finds_its_named_columns(result_of, tmp_path, y):
    model = optml.SVC().fit(FRAME, y)
    optml.save(model, tmp_path / "model")
    FRAME.assign(truth=y)[["truth", "b", "a"]].to_csv(tmp_path / "data.csv", index=False)
    result = result_of("predict model data.csv --target truth")
    assert result["predictions"] == model.predict(FRAME).tolist() and result["accuracy"] == model.score(FRAME, y)


def test_a_model_without_names_reads_by_position(result_of, tmp_path):
    y = np.where(X[:, 0] > 0, 1, -1)
    model = optml.Perceptron("lp").fit(X, y)
    optml.save(model, tmp_path / "model")
    np.savetxt("table", X)
    dump_svmlight_file(X, y, "libsvm", zero_based=False)
    assert result_of("predict model table")["predictions"] == y.tolist()
    assert result_of("predict model libsvm")["accuracy"] == 1


def test_a_missing_value_needs_an_imputer(run, tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n3,?\n")
    optml.save(optml.OneClassSVM().fit(FRAME), "model")
    assert "missing values in 'b'" in run("predict model data.csv")[2]
    optml.save(make_pipeline(SimpleImputer(), optml.OneClassSVM()).fit(FRAME), "model")
    assert run("predict model data.csv")[0] == 0


def test_python_can_save_and_reuse_how_the_data_was_read(predict, tmp_path):
    data = optml.read_data("train.csv")
    model = Pipeline([*optml.preprocessor(data), ("svm", optml.SVC())]).fit(data.X, data.y)
    optml.save(model, "model")
    assert predict("9,red\n1,green\n")[1].split()[1:] == ["big", "small"]
    optml.save(model, "model", like=data)
    assert predict("colour,weight\nred,9\n")[1].split()[1:] == ["big"]
    loaded = optml.load("model")
    assert loaded.predict(optml.read_data("new.csv", like=loaded.schema_).X).tolist() == ["big"]
    with pytest.raises(optml.InputError, match="fitted on"):
        optml.save(model, "model", like=optml.read_data("iris"))


@pytest.fixture
def noisy(run):
    """Models with and without probabilities, of the classes no and yes."""
    FRAME.assign(label=np.where(X[:, 0] + np.sin(9 * X[:, 1]) > 0, "yes", "no")).to_csv("data.csv", index=False)
    assert run("fit data.csv --probability --out calibrated")[0] == run("fit data.csv --out plain")[0] == 0


def test_probabilities_are_written_for_each_class(run, result_of, noisy):
    expected = optml.load("calibrated").predict_proba(X)
    assert (
        run("predict calibrated data.csv --proba --out p.csv")[0] == run("predict plain data.csv --out p.csv")[0] == 0
    )
    written = pd.read_csv(io.StringIO(run("predict calibrated data.csv --proba")[1]))
    assert written[["probability no", "probability yes"]].to_numpy() == pytest.approx(expected)
    assert result_of("predict calibrated data.csv --proba")["probabilities"]["yes"] == pytest.approx(expected[:, 1])


@pytest.mark.parametrize(("typed", "label", "column"), [("0.4", "yes", 1), ("no=0.4", "no", 0)])
def test_a_threshold_moves_the_answers_and_their_scores(result_of, noisy, typed, label, column):
    chosen = optml.load("calibrated").predict_proba(X)[:, column] >= 0.4
    result = result_of(f"predict calibrated data.csv --threshold {typed}")
    assert np.array_equal(np.array(result["predictions"]) == label, chosen) and 0 < chosen.sum() < len(X)
    assert np.sum(result["confusion"]["counts"], axis=0)[column] == chosen.sum()


def test_without_probabilities_a_threshold_is_a_decision_value(run, result_of, noisy):
    values = optml.load("plain").decision_function(X)
    predictions = result_of("predict plain data.csv --threshold -0.5")["predictions"]
    assert predictions == np.where(values >= -0.5, "yes", "no").tolist()
    assert "is a decision value" in run("predict plain data.csv --threshold 0.3")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plain data.csv --proba", "--probability"),
        ("calibrated data.csv --threshold 2", "Give 0 to 1"),
        ("calibrated data.csv --threshold maybe=0.2", "the classes are no, yes"),
    ],
)
def test_an_option_that_does_not_suit_the_model_is_refused(run, noisy, line, message):
    code, out, err = run(f"predict {line}")
    assert (code, out) == (2, "") and message in err


def test_an_empty_row_inside_the_table_gets_an_empty_prediction(predict, result_of, monkeypatch):
    text = "weight,colour\n,\n9,red\n\n,\n1,red\n8,green\n,\n\n"
    expected = [None, "big", None, None, "small", "big"]
    for rows_a_batch in (2**20, 1):
        monkeypatch.setattr("optml.io.tables.reader._VALUES_A_BATCH", rows_a_batch)
        written = pd.read_csv(io.StringIO(predict(text, "--decision-values")[1]), keep_default_na=False)
        assert written["prediction"].tolist() == [label or "" for label in expected]
        assert len(pd.read_csv(io.StringIO(predict(text)[1]))) == len(expected)
        result = result_of("predict model new.csv --decision-values")
        assert result["predictions"] == expected and result["decision_values"]["decision"][2] is None


PEOPLE = pd.DataFrame({"age": 40 + 9 * X[:, 0], "income": 50_000 + 9000 * X[:, 1], "score": X.sum(axis=1)})
PEOPLE = PEOPLE.assign(id=range(1, 31), label=(X[:, 0] > 0).astype(int))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("age income score", None),
        ("id age income score", None),
        ("age income score label", None),
        ("id age income score label", None),
        ("income age score", "column 1 looks like the training column 'income', not like 'age'"),
        ("age income label", "holds only labels"),
        ("id age income", "cannot be matched"),
        ("age income score id", "cannot be matched"),
    ],
)
def test_columns_without_names_are_matched_only_with_confidence(run, result_of, names, message):
    PEOPLE[["id", "age", "income", "score", "label"]].to_csv("train.csv", index=False)
    run("fit train.csv --out model")
    PEOPLE[names.split()].to_csv("new.csv", index=False, header=False)
    if message is None:
        assert result_of("predict model new.csv")["predictions"] == result_of("predict model train.csv")["predictions"]
    else:
        code, out, err = run("predict model new.csv")
        assert (code, out) == (2, "") and message in err and "--by-position" in err
        assert run("predict model new.csv --by-position")[0] == 0


def test_outliers_and_placeholder_labels_are_no_reason_to_refuse(run, result_of):
    FRAME.assign(label=1 + (X[:, 0] > 0)).to_csv("train.csv", index=False)
    run("fit train.csv --out model")
    (FRAME + 100).assign(label=0).to_csv("new.csv", index=False, header=False)
    assert len(run("predict model new.csv")[1].split()) == 31


def test_other_names_are_refused_unless_the_order_is_vouched_for(predict):
    assert predict("mass,hue\n9,red\n")[0] == 2
    assert predict("mass,hue\n9,red\n", "--by-position")[1].split() == ["prediction", "big"]


def test_kept_columns_stay_as_typed_and_in_their_rows(predict, result_of):
    text = 'code,weight,colour,note\n007,9.50,red,"=1+1"\n,,,\n1e3,1,red,"a,b"\n'
    code, out, _ = predict(text, "--keep code --keep note,weight")
    rows = [["007", "'=1+1", "9.50", "big"], [""] * 4, ["1e3", "a,b", "1", "small"]]
    assert code == 0 and list(csv.reader(io.StringIO(out))) == [["code", "note", "weight", "prediction"], *rows]
    assert result_of("predict model new.csv --keep note")["kept"] == {"note": ["=1+1", None, "a,b"]}
    assert "cod'" in predict(text, "--keep cod")[2]
    assert "its own column" in predict(text.replace("note", "prediction"), "--keep prediction")[2]


@pytest.mark.parametrize("column", ["id", "ID", "1"])
def test_predictions_with_kept_columns_are_replaced_by_the_same_command(predict, column):
    assert [predict(TRAIN, f"--keep {column} --out labels.csv")[0] for _ in range(2)] == [0, 0]
    assert "--force" in predict(TRAIN, "--out labels.csv")[2]


def test_an_index_is_not_taken_for_a_feature_of_a_model_without_names(run):
    optml.save(optml.SVR().fit(X, X[:, 0]), "model")
    FRAME.to_csv("new.csv")
    code, _, err = run("predict model new.csv")
    assert code == 2 and "named like an identifier" in err
