"""The worked statements and the exercises: each derives, its right dual is accepted, and its wrong one is refuted."""

import json
from itertools import islice

import numpy as np
import pytest
from duality_exercises import EXERCISES
from known import ROOT
from retyping import retyped
from typeset import compile_latex

import optml
from optml.cli.output import jsonable
from optml.symbolic.lagrange import dualise
from optml.symbolic.posing import to_cvxpy
from optml.textbook.derivations.text_pair import TextPair

WORKED = json.loads((ROOT / "tests/cases/statements.json").read_text(encoding="utf-8"))
CASES = {case["id"]: case for case in WORKED["on_data"] + WORKED["plain"]}
SPELLINGS = ["plain", "Greek", "LaTeX"]


def is_proved(pair):
    return pair.differences is not None and not pair.differences


def optimum(statement, case):
    data = (np.array(WORKED["data"]["X"]), WORKED["data"].get(case["target"])) if statement.has_data else (None, None)
    return to_cvxpy(statement, *data, case.get("parameters")).problem.solve("CLARABEL")


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", CASES)
def test_each_spelling_is_the_same_problem(name, spelling):
    case = CASES[name]
    primal, right, wrong = (retyped(case[key], spelling) for key in ("primal", "dual", "wrong_dual"))
    pair = TextPair.of(primal, right)
    assert is_proved(pair) and not is_proved(TextPair.of(primal, wrong))
    assert str(pair.primal) == str(TextPair.of(case["primal"], right).primal)
    if "optimum" in case and spelling == "plain":
        for statement in (pair.primal, pair.dual, dualise(pair.primal).statement):
            assert optimum(statement, case) == pytest.approx(case["optimum"], abs=2e-6)


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_dual_is_refuted_by_a_true_counterexample(name):
    result = optml.check_dual(CASES[name]["primal"], CASES[name]["wrong_dual"])
    found, pair = result.counterexample, TextPair.of(CASES[name]["primal"], CASES[name]["wrong_dual"])
    assert (result.verdict, result.proved) == ("disagree", False)
    assert "derived dual" in result.hint and result.hint in str(result)
    values = [to_cvxpy(s, found.X, found.y, found.parameters).problem.solve("SCS") for s in (pair.primal, pair.dual)]
    assert [found.primal, found.dual] == pytest.approx(values, rel=1e-3, abs=1e-3)
    assert found.primal != pytest.approx(found.dual, rel=1e-4)
    assert json.loads(json.dumps(jsonable(result)))["verdict"] == "disagree"


@pytest.mark.parametrize(("case", "spelling"), list(zip(WORKED["derivations"], SPELLINGS * 2, strict=False)))
def test_the_first_wrong_line(case, spelling):
    steps = [retyped(step, spelling) for step in case["steps"]]
    result = optml.check_derivation(retyped(CASES[case["primal"]]["primal"], spelling), steps)
    assert result.first_wrong == case["first_wrong"]


@pytest.mark.parametrize("name", EXERCISES)
def test_an_exercise_has_the_dual_that_a_book_gives(name):
    primal, dual, has_derived_form = EXERCISES[name]
    pair = TextPair.of(primal, dual)
    assert is_proved(pair) == has_derived_form
    for claim in [pair] if has_derived_form else [pair, TextPair(pair.primal, dualise(pair.primal).statement)]:
        verdicts = [claim.trial(instance).agrees for instance in islice(pair.instances(0), 2)]
        assert True in verdicts and False not in verdicts


@pytest.mark.parametrize("name", ["regression with hats", "a cost for each class", "a QP", "the elastic net"])
def test_a_page_compiles(name, tmp_path):
    derivation = optml.derive(EXERCISES[name][0])
    assert derivation.ok and "[U+" not in derivation.latex()
    assert compile_latex(derivation.latex(), tmp_path).exists()


def test_a_right_dual_is_proved():
    result = optml.check_dual("soft", CASES["soft"]["dual"])
    assert (result.verdict, result.proved, result.n_agreed) == ("agree", True, 10)
    assert str(result).startswith("Proved")


def test_a_dual_in_another_form_is_tested_and_not_called_proved():
    dual = "max sum_i (a_i t_i - epsilon |a_i|) - 1/2 a^T K a s.t. |a_i| <= C, sum_i a_i = 0"
    result = optml.check_dual("svr", dual, n_instances=10)
    assert (result.verdict, result.proved) == ("agree", False)


def test_one_right_optimum_is_not_enough():
    result = optml.check_dual(CASES["small-lp"]["primal"], CASES["small-lp"]["dual"].replace(">= 2", ">= 1"))
    assert result.verdict == "inconclusive" and "p + 3q ≥ 1 in place of p + 3q ≥ 2" in result.hint


def test_a_dual_that_is_not_concave_is_refuted_at_a_feasible_point():
    result = optml.check_dual("soft", CASES["soft"]["dual"].replace("- 1/2", "+ 1/2"))
    assert result.counterexample.dual > result.counterexample.primal
    assert "at a feasible point" in str(result)


def test_a_dual_that_needs_labels_says_so():
    primal = "minimise 1/2 ||w||^2 + C/2 sum_i (y_i - w.x_i - b)^2"
    assert optml.check_dual(primal, CASES["ls-svm"]["dual"]).only_for == "classes"
    assert not optml.check_dual(primal, CASES["ls-svm"]["dual"], target="values")


def test_a_letter_that_the_primal_lacks_is_refused():
    with pytest.raises(optml.InputError, match="letter C"):
        optml.check_dual("hard", CASES["soft"]["dual"])
