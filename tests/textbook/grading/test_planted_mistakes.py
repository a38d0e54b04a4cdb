"""`check` on seeded problems: optimal answers pass, others fail, and each kind of mistake is named."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from student_answers import MISTAKES, cases, typed

RIGHT = ("exact", "rounded", "converged")


def subsets(answer):
    names = [name for name, part in answer.items() if part is not None]
    return [{name: answer[name] for name in some} for size in (1, 2, 3) for some in combinations(names, size)]


def test_every_part_of_every_optimum_is_exact():
    assert any(not case.best.alpha_unique for case in cases(False))
    for case in cases(False):
        answer = case.any_optimum()
        assert case.is_optimal(**answer)
        assert {case.problem.check(**some).grade for some in subsets(answer)} == {"exact"}


@pytest.mark.parametrize(
    "write", [float, lambda v: f"{float(v):.2f}", lambda v: f"{float(v):.5f}", lambda v: f"{round(v * 1000)}/1000"]
)
def test_every_rounded_optimum_passes_and_breaks_no_condition(write):
    for case in cases(False):
        for some in subsets(typed(case.any_optimum(), write)):
            result = case.problem.check(**some)
            assert result.grade in RIGHT and "fails" not in repr(result)


@pytest.mark.parametrize("solver", ["native", "CLARABEL"])
def test_a_solvers_output_passes(solver):
    for case in cases(False)[:25]:
        found = case.problem.solve(solver=solver)
        assert case.problem.check(found.w, found.b, found.alpha).grade in RIGHT


def test_a_changed_answer_passes_exactly_when_it_is_still_optimal():
    for case in cases(False):
        answer = case.any_optimum()
        name = case.rng.choice([name for name, part in answer.items() if part is not None])
        change = np.array([case.rng.choice([0, 0, 1, -1]) for _ in np.ravel(answer[name])]) * Fraction(1, 21)
        answer[name] = answer[name] + (change[0] if name == "b" else change)
        result = case.problem.check(**answer)
        assert (result.grade in RIGHT) == case.is_optimal(**answer) == ("fails" not in repr(result))


def test_a_wrong_last_digit_fails():
    for case in cases(False):
        if case.best.alpha_unique:
            alpha = [round(value, 3) for value in case.alpha]
            alpha[case.rng.randrange(len(alpha))] += Fraction(case.rng.choice([2, -2]), 1000)
            assert case.problem.check(alpha=[f"{float(value):.3f}" for value in alpha]).grade == "wrong"


@pytest.mark.parametrize("phrase", MISTAKES)
def test_each_kind_of_mistake_is_named(phrase):
    made = [(case, answer) for case in cases(True) if (answer := MISTAKES[phrase](case))]
    results = [case.problem.check(**answer) for case, answer in made]
    failed = [result.diagnosis for result in results if result.grade not in RIGHT]  # some slips change nothing
    assert len(failed) >= 3
    assert [diagnosis for diagnosis in failed if phrase not in diagnosis] == []
