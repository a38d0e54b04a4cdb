"""`optml solve FILE` and `optml export-qp`."""

from fractions import Fraction

import pytest

from optml.cli.output import jsonable

DIET = "ROWS\n N cost\n G need\nCOLUMNS\n oats cost 0.1 need 3\n rice cost 1 need 1\nRHS\n b need 1\n{}ENDATA\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "diet.mps").write_text(DIET.format(""))
    (tmp_path / "tight.mps").write_text(DIET.format("BOUNDS\n UP b oats 0.1\n UP b rice 0.1\n"))
    (tmp_path / "loose.mps").write_text(DIET.format("BOUNDS\n FR b rice\n"))


def test_an_exact_answer_has_the_files_names(run, result_of):
    result = result_of("solve diet.mps --exact")
    assert (result["status"], result["objective"], result["values"]) == (
        "optimal",
        "1/30",
        {"oats": "1/3", "rice": "0"},
    )
    assert result["multipliers"]["rows at least"] == {"need": "1/30"}
    assert "0." + "0" + "3" * 32 in run("solve diet.mps --exact")[1]


def test_a_solvers_own_figures_come_with_its_answer(run, result_of):
    result = result_of("solve diet.mps --solver highs")
    assert (result["solved_by"], result["report"]["status"], result["raw_certificate"]["ok"]) == (
        "HIGHS",
        "optimal",
        True,
    )
    assert result["certificate"]["bounds"][0] <= 1 / 30 <= result["certificate"]["bounds"][1]
    assert "HIGHS's own answer" in run("solve diet.mps --solver highs")[1]


@pytest.mark.parametrize("options", ["", "--exact"])
def test_no_optimum_comes_with_a_witness(run, result_of, options):
    weights = result_of(f"solve tight.mps {options}")["witness"]["multipliers"]
    need, caps = Fraction(weights["rows at least"]["need"]), map(Fraction, weights["upper bounds"].values())
    assert need > sum(caps) / 10
    oats, rice = map(Fraction, result_of(f"solve loose.mps {options}")["witness"]["direction"].values())
    assert oats / 10 + rice < 0 <= 3 * oats + rice
    assert "is infeasible" in run("solve tight.mps")[1] and "is unbounded" in run("solve loose.mps")[1]


def test_a_fraction_of_any_length_is_written():
    assert jsonable(Fraction(1, 10**5000)) == "1/1" + "0" * 5000


@pytest.mark.parametrize(
    ("options", "name"),
    [("--kernel linear", "a.qps"), ("--model nu-svc --form primal", "a.mat"), ("--model svr", "a.mps")],
)
def test_an_exported_svm_has_the_optimum_that_fit_finds(result_of, tmp_path, options, name):
    (tmp_path / "data.csv").write_text("a,b,y\n" + "".join(f"{k % 5},{k % 7},{k % 3 % 2}\n" for k in range(20)))
    for _ in range(2):  # its own file may be replaced
        result_of(f"export-qp data.csv {name} {options}")
    expected = result_of(f"fit data.csv {options.removesuffix('--form primal')}")["objective"]
    assert result_of(f"solve {name}")["objective"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "line",
    [
        "solve absent.mps",
        "solve diet.mps -C 1",
        "solve diet.mps tight.mps",
        "solve diet.mps --exact --solver OSQP",
        "solve diet.mps --solver simplex",
        "solve 0:+ 1:- --solver OSQP",
        "export-qp iris a.txt",
        "export-qp iris diet.mps",
        "export-qp iris a.qps --model perceptron --form both",
    ],
)
def test_bad_input_ends_with_2_and_loses_nothing(run, tmp_path, line):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (2, "", 1) and (tmp_path / "diet.mps").read_text() == DIET.format("")
