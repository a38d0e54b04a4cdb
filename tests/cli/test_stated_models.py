"""--model takes a statement wherever it takes a name."""

import numpy as np
import pytest
from samples import blobs

import optml

THREE = "'3,3:+ 4,3:+ 1,1:-'"
MEAN_HINGE = "min lambda/2 ||w||^2 + 1/n sum_i max(0, 1 - y_i (w.x_i + b)) over w, b"
COSTS = "min 1/2 ||w||^2 + A sum_i max(0, 1 - y_i (w.x_i + b)) over w, b"
X, Y = blobs(30, distance=1.0)


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, last in (("classes.csv", Y), ("values.csv", X[:, 0] + np.sin(X[:, 1]))):
        rows = np.column_stack([X[:, :2], last])
        np.savetxt(tmp_path / name, rows, "%.6g", ",", header="a,c,target", comments="")
    (tmp_path / "own.txt").write_text(MEAN_HINGE, encoding="utf-8-sig")


def test_solve_takes_a_name_a_text_or_a_file(result_of):
    classic = result_of(f"solve {THREE} --lambda 3")
    for model in (f"'{MEAN_HINGE}' --lambda 3", "own.txt --set λ=3", f"'{COSTS}' --set A=1/9"):
        found = result_of(f"solve {THREE} --model {model} --at 0,0")
        assert (found["w"], found["f_at"]) == (classic["w"], [found["b"]])
    assert result_of("solve '0,0 2,0 1,1/2' --model svdd --plot ball.png")["values"] == {"c": ["1", "0"], "R": "1"}


def test_solve_falls_back_to_floats_or_to_a_witness(result_of):
    logistic = result_of(f"solve {THREE} --model logistic")
    assert isinstance(logistic["objective"], float) and "floating point" in logistic["notes"][-1]
    assert result_of(f"solve {THREE} --model ls-svm --kernel rbf").keys() >= {"lower", "upper"}
    assert result_of("solve '0,0 2,0' --model svdd -C 1/4")["kind"] == "unbounded"


def test_solve_takes_a_statement_without_data(result_of):
    assert result_of("solve 'minimise x^2 + 2 z^2 subject to x + z = 1'")["objective"] == "2/3"
    matrices = "solve 'max c.z over z s.t. A z <= d, z >= 0' --set c=1,1 --set 'A=2,1;1,3' --set d=[1,1]"
    assert result_of(matrices)["objective"] == "3/5"
    assert result_of("solve 'min exp(x) - x'")["objective"] == pytest.approx(1)
    assert result_of("solve 'min x s.t. x >= 2, x <= 1'")["kind"] == "infeasible"


def test_check_and_grade(result_of, tmp_path):
    ball = "check '0,0 2,0 1,1/2' --model svdd --value c=1,0"
    assert result_of(f"{ball} --value R=1 --support 1,2")["grade"] == "exact"
    assert result_of(f"{ball} --value R=2 --plot a.png", code=1)["grades"] == {"c": "exact", "R": "wrong"}
    (tmp_path / "answers.csv").write_text('student,w,b\nA,"1/2,1/2",-2\nB,"1/2,1/2",2\n')
    marks = result_of(f"grade answers.csv --points {THREE} --model '{COSTS}' --set A=10")
    assert [row["mark"] for row in marks["rows"]] == [1, 0.5]


def test_a_fitted_statement_is_told_truly_and_predicts(run, result_of):
    classic = result_of("fit classes.csv --kernel linear -C 2 --cv 0")
    stated = result_of(f"fit classes.csv --model '{COSTS}' --set A=2 --out own.optml --report page.html")
    assert stated["objective"] == pytest.approx(classic["objective"]) and stated["params"]["A"] == 2
    assert (stated["model"], stated["n_support"]) == ("statement", classic["n_support"])
    lasso = result_of("fit classes.csv --model l1-svm --cv 0")
    assert (lasso["n_support"], lasso["solved_by"]) == (None, "CLARABEL")
    assert run("predict own.optml classes.csv")[0] == 0
    for line in ("export own.optml own.model", "audit own.optml classes.csv"):
        code, _, error = run(line)
        assert code == 2 and "from a statement" in error


def test_tune_searches_letters(result_of):
    quick = "--method grid --cv 2"
    found = result_of(f"tune values.csv --model quantile -C 2 --space tau=0.5,0.99 {quick}")["params"]
    assert (found["C"], found["tau"]) == (2, 0.5)
    assert result_of(f"tune classes.csv --model '{COSTS}' --space A=1,2 {quick}")["params"]["A"] in (1, 2)
    assert result_of(f"tune classes.csv --model own.txt {quick}")["params"]["lambda"] > 0


def test_a_registered_name_is_saved_as_its_text(tmp_path):
    optml.register("saved-costs", COSTS, defaults={"A": 3})
    model = optml.Classifier("saved-costs").fit(X, Y)
    optml.save(model, tmp_path / "model.optml")
    loaded = optml.load(tmp_path / "model.optml")
    assert (loaded.statement, loaded.parameters) == (COSTS, {"A": 3})
    assert loaded.fit(X, Y).coef_ == pytest.approx(model.coef_)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"solve {THREE} --model '{COSTS}'", "--set A=1"),
        (f"fit classes.csv --model '{COSTS}'", "--set A=1"),
        (f"tune classes.csv --model '{COSTS}'", "--set A=1"),
        (f"solve {THREE} --model ls-svm --nu 0.3", "no nu"),
        (f"solve {THREE} --model ls-svm -C 1 --set C=2", "twice"),
        (f"solve {THREE} --model l1-svm --kernel rbf", "cannot take a kernel"),
        (f"solve '{COSTS}'", "--model"),
        (f"solve {THREE} --model missing.txt", "not a file"),
        ("fit classes.csv --set tau=1", "no tau"),
        ("fit classes.csv --model logistic --no-intercept", "--no-intercept"),
        ("fit classes.csv --model svdd", "one-class"),
    ],
)
def test_mistakes_are_named(run, line, message):
    code, _, error = run(line)
    assert code == 2 and message in error
