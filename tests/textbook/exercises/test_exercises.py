"""Each exercise has the trap that was asked for, a right answer, and a key whose arithmetic holds."""

import random
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC
from typeset import compile_latex

import optml
from optml.core.handwriting import combination
from optml.textbook.exercises import recipes as exercise_points
from optml.textbook.exercises.recipes import TOPICS, TRAPS

KINDS = [*TOPICS, *TRAPS]
SOLVABLE = [kind for kind in KINDS if kind not in ("perceptron", "not-separable")]


@cache
def exercises(kind):
    return [optml.exercise(seed, **{"trap" if kind in TRAPS else "topic": kind}) for seed in [*range(9), 10**30]]


def gram(task):
    inner = np.array(task.X) @ np.array(task.X).T
    return (inner + 1) ** 2 if task.topic == "kernel" else inner


def margins(task):
    return task.y * (gram(task) @ (np.array(task.answer.alpha) * task.y) + task.answer.b)


def alpha_spread(task):
    """How far each α can move among the hard margin's optima, by linear programs."""
    y, alpha = np.array(task.y), np.array(task.answer.alpha, dtype=float)
    equations = np.vstack([gram(task) * y, y, np.ones(len(y))])
    return [
        -sum(linprog(sign * row, A_eq=equations, b_eq=equations @ alpha).fun for sign in (1, -1))
        for row in np.eye(len(y))
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_points_are_few_small_and_differ_by_seed(kind):
    for task in exercises(kind):
        assert 3 <= len(task.X) == len(set(map(tuple, task.X))) <= 6
        assert np.abs(task.X).max() <= 4 and np.array_equal(task.X, task.problem.X)
    assert len({str(task.X) for task in exercises(kind)}) == len(exercises(kind))


@pytest.mark.parametrize("kind", SOLVABLE)
def test_the_answer_is_tidy_and_agrees_with_libsvm(kind):
    for task in exercises(kind):
        model = SVC(C=float(task.C or 1000), kernel="precomputed", tol=1e-9).fit(gram(task), task.y)
        assert model.decision_function(gram(task)) * task.y == pytest.approx(margins(task).astype(float), abs=1e-3)
        assert max(value.denominator for value in [*task.answer.alpha, *(task.answer.w or ()), task.answer.b]) <= 16
        assert task.answer.certificate.gap == 0


@pytest.mark.parametrize("kind", ["svm", "kernel", "zero-alpha", "alpha-not-unique"])
def test_alpha_is_unique_unless_that_is_the_trap(kind):
    for task in exercises(kind)[:4]:
        assert (max(alpha_spread(task)) > 1e-6) == (kind == "alpha-not-unique")


@pytest.mark.parametrize(("kind", "idle"), [("svm", 0), ("kernel", 0), ("at-bound", 0), ("zero-alpha", 1)])
def test_margin_points_with_alpha_zero(kind, idle):
    for task in exercises(kind):
        assert sum((margins(task) == 1) & (np.array(task.answer.alpha) == 0)) == idle


def test_forcing_every_point_onto_the_margin_gives_a_negative_alpha():
    for task in exercises("negative-alpha"):
        y = np.array(task.y)
        forced = np.linalg.solve(np.block([[gram(task) * y, np.ones((3, 1))], [y, 0]]), [*y, 0])
        assert forced[:3].min() < -1e-6
        assert f"point {forced[:3].argmin() + 1} is negative" in task.markdown()


def test_at_bound_has_multipliers_at_c_and_below_it():
    for task in exercises("at-bound"):
        assert task.C in task.answer.alpha and min(margins(task)) < 1
        assert any(0 < value < task.C for value in task.answer.alpha)


def test_b_is_optimal_on_the_whole_interval_and_nowhere_else():
    for task in exercises("b-interval"):
        (low, high), step = task.answer.b_interval, Fraction(1, 100)
        products = np.array(task.X) @ task.answer.w
        slack = [np.maximum(1 - task.y * (products + b), 0).sum() for b in (low - step, low, high, high + step)]
        assert low < high and slack[0] > slack[1] == slack[2] < slack[3]
        bounds = re.findall(r"b ([≤≥]) (\S+)$", task.text().replace("−", "-"), re.MULTILINE)
        assert max(Fraction(value) for sign, value in bounds if sign == "≥") == low
        assert min(Fraction(value) for sign, value in bounds if sign == "≤") == high


def test_the_witness_is_in_both_hulls():
    for task in exercises("not-separable"):
        for sign in (1, -1):
            weights = task.answer.weights * (np.array(task.y) == sign)
            assert sum(weights) == 1 and min(weights) >= 0
            assert list(weights @ task.X) == list(task.answer.point)


def test_a_kernel_exercise_needs_its_kernel():
    for task in exercises("kernel"):
        assert np.count_nonzero(np.diff(np.array(task.y)[np.argsort(np.ravel(task.X))])) == 2


def test_the_perceptron_key_follows_the_rule_in_the_question():
    for task in exercises("perceptron"):
        w, b, updated = np.zeros(2, dtype=int), 0, []
        for i in list(range(len(task.y))) * 10:
            if task.y[i] * (w @ task.X[i] + b) <= 0:
                w, b, updated = w + task.y[i] * np.array(task.X[i]), b + task.y[i], [*updated, str(i + 1)]
        assert (task.answer.w, task.answer.b) == (tuple(w), b) and 4 <= len(updated) <= 7
        assert re.findall(r"mistake is point (\d)", task.text()) == updated


def value_of(side, known):
    """Reads a printed sum such as "−1/4 + 2α₅ − 1/2 (4, 1)"."""
    total = 0
    for sign, size, symbol in re.findall(r"(^−?| [+−] )([\d/]*)(?: ?(α.|b|\([^)]*\)))?", side):
        if symbol.startswith("("):
            known = known | {symbol: np.array([Fraction(part) for part in symbol[1:-1].replace("−", "-").split(",")])}
        total = total + Fraction(size or 1) * known.get(symbol, 1) * (-1 if "−" in sign else 1)
    return total


def false_equations(text, answer):
    """The key's linear equations that the answer does not satisfy, and the number of those that were read."""
    known = {f"α{'₁₂₃₄₅₆'[i]}": value for i, value in enumerate(answer.alpha)} | {"b": answer.b}
    text = re.sub(r"A guess that fails.*?solve again", "", text, flags=re.DOTALL).replace("w = Σ αᵢyᵢxᵢ = ", "")
    lines = [part.strip() for line in text.splitlines() for part in line.split(",  ")]
    equations = [line.split(" = ") for line in lines if re.fullmatch(r"[−+ \d/αb₁-₆(),]+ = [−+ \d/α₁-₆(),]+", line)]
    return [pair for pair in equations if np.any(value_of(pair[0], known) != value_of(pair[1], known))], len(equations)


@pytest.mark.parametrize("kind", SOLVABLE)
def test_the_equations_printed_in_the_key_hold_at_the_optimum(kind):
    for task in exercises(kind):
        false, count = false_equations(task.text(), task.answer)
        assert not false and count >= (1 if kind == "b-interval" else 7)
        objectives = re.findall(r"^ +(?:½‖w‖²|Σ αᵢ − ½‖w‖²) .* ?= (\S+)$|^ +½‖w‖² = (\S+)$", task.text(), re.MULTILINE)
        assert [Fraction("".join(value)) for value in objectives] == [task.answer.objective] * 2


def test_the_equations_fail_at_a_wrong_answer():
    task = exercises("svm")[0]
    assert false_equations(task.text(), replace(task.answer, b=task.answer.b + 1))[0]


def test_the_expanded_kernel_classifier_has_the_right_values():
    for task in exercises("kernel"):
        polynomial = (
            re.search(r"The optimum is f\(x\) = (.*?)\. ", task.text())[1].replace("x²", "α₂").replace("x", "α₁")
        )
        values = [value_of(polynomial, {"α₁": x, "α₂": x * x}) for (x,) in task.X]
        assert values == list(margins(task) * task.y)


def test_sums_are_written_as_by_hand():
    assert combination([(-1, "a"), (0, "c"), (Fraction(1, 2), "b"), (-1, "")]) == "−a + 1/2 b − 1"
    assert combination([(0, "a")]) == "0"


def test_a_seed_always_gives_the_same_exercise_and_leaves_global_randomness_alone():
    state = random.getstate()
    assert optml.exercise(np.int64(3), "alpha-not-unique").latex() == exercises("alpha-not-unique")[3].latex()
    assert random.getstate() == state
    assert exercises("svm")[1].X == [[0, 4], [2, 3], [2, 2], [2, 4], [-2, 0]], "sheets already handed out would change"


@pytest.mark.parametrize("form", ["text", "markdown", "latex"])
def test_the_question_hides_the_key_and_the_trap(form):
    questions = [getattr(exercises(kind)[0], form)(key=False) for kind in ("svm", "not-separable", "zero-alpha")]
    assert len({question.split("unique?")[0] for question in questions}) == 1
    assert not any("Key" in question for question in questions)
    assert "Key 1" in getattr(exercises("svm")[0], form)()


def test_as_dict_holds_the_key_and_a_notebook_does_not():
    task = exercises("at-bound")[0]
    facts = task.as_dict()
    assert facts["answer"]["alpha"] == task.answer.alpha and facts["C"] == task.C
    assert task.markdown().endswith(f"{facts['question']}\n\n{facts['key']}\n")
    assert task._repr_markdown_().endswith(f"{facts['question']}\n") and task._repr_html_() is None
    assert "Key" not in repr(task) + str(task)


@pytest.mark.parametrize("kind", KINDS)
def test_the_latex_compiles(kind, tmp_path):
    assert all(task.latex().isascii() and "U+" not in task.latex() for task in exercises(kind))
    assert compile_latex(exercises(kind)[0].latex(), tmp_path).read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"seed": None}, "seed"),
        ({"trap": "hard"}, "zero-alpha"),
        ({"topic": "svr"}, "perceptron"),
        ({"topic": "kernel", "trap": "at-bound"}, "Only the topic 'svm'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(optml.InputError, match=message):
        optml.exercise(**arguments)


def test_the_search_for_an_exercise_ends():
    with pytest.raises(optml.SolverError, match="another seed"):
        exercise_points.find(exercise_points.Recipe(lambda rng: [], bool), random.Random(0))
