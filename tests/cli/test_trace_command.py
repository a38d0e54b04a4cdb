"""`optml trace` for SMO, and without an intercept."""

import json

import pytest

from optml.cli import main

THREE = "3,3:+ 4,3:+ 1,1:-"
SMO = "trace", THREE, "--form", "smo"


def result(capsys, *arguments):
    code = main([*arguments, "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_pairs_count_from_one_and_the_margin_is_hard_without_a_cost(capsys):
    code, run = result(capsys, *SMO, "--pairs", "2,3 1,2", "--pairs", "(1, 3)")
    assert code == 0 and run["C"] == "inf" and [step["pair"] for step in run["steps"]] == [[1, 2], [0, 1], [0, 2]]
    assert result(capsys, *SMO, "-C", "1/10", "--pairs", "platt")[1]["alpha"] == ["1/10", "0", "1/10"]


@pytest.mark.parametrize(
    ("step", "code"), [("1/4,0,1/4:-2", 0), ("1/4,0,1/4:2", 1), ("pair=3,1; E=1,-1; η=8; H=∞", 0), ("eta=14", 1)]
)
def test_steps_of_smo_are_marked(capsys, step, code):
    assert result(capsys, *SMO, "--step", step)[0] == code


def test_no_intercept(capsys, tmp_path):
    arguments = (
        "trace",
        "-1,-1:+ 1,0:- -1,1.5:+",
        "--no-intercept",
        "--step",
        "-1,-1",
        "--plot",
        str(tmp_path / "a.png"),
    )
    code, run = result(capsys, *arguments)
    assert code == 0 and (run["w"], run["b"], run["intercept"]) == (["-2", "1/2"], "0", False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*SMO, "--pairs", "1,4"), "from 1 to 3"),
        ((*SMO, "--pairs", "1"), "pairs of"),
        (("trace", THREE, "-C", "2"), "SMO"),
    ],
)
def test_bad_options(capsys, arguments, words):
    assert main(arguments) == 2 and words in capsys.readouterr().err


@pytest.mark.parametrize(("second", "code"), [("w = (2, 2), b = 0", 0), ("w=2,2; b=0", 0), ("w=(2,2) b=1", 1)])
def test_a_perceptron_step_may_be_typed_as_it_is_printed(capsys, second, code):
    assert result(capsys, "trace", THREE, "--step", "3,3:1", "--step", second)[0] == code


def test_sigma_stands_for_gamma(capsys):
    rbf = *SMO, "--kernel", "rbf", "--pairs", "1,3"
    assert result(capsys, *rbf, "--sigma", "2") == result(capsys, *rbf, "--gamma", "1/8") != result(capsys, *rbf)
