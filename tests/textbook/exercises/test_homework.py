"""Exercises mark what they ask, and a class gets sheets, keys and marks."""

import csv
import json
from fractions import Fraction
from functools import cache
from random import Random

import pytest
from typeset import compile_latex

import optml
from optml.textbook.exercises.recipes import TOPICS, TRAPS

NAMES = [r"\input{secret} & 100% $x_1$", "=HYPERLINK(1)", "Zoë #3", "张三", *(f"Student {k}" for k in range(26))]
THREE = "3,3:+ 4,3:+ 1,1:-"


@cache
def homework():
    return optml.sheet(NAMES, ["svm", "perceptron"], title="Week 3 & 4", seed=5)


def keyed_rows(sheet):
    tasks = [task for variant in sheet.variants for task in variant]
    return [row | task.short_key for row, task in zip(sheet.blank_answers, tasks, strict=True)]


def test_thirty_variants_differ_compile_and_pass_their_own_marking(tmp_path):
    sheet = homework()
    assert len({str(tasks[0].X) for tasks in sheet.variants}) == 30
    assert [row.mark for row in optml.grade(keyed_rows(sheet), sheet).rows] == [1] * 60
    assert set(optml.grade(keyed_rows(sheet)[:4], sheet).totals.values()) == {2}
    for page in (sheet, sheet.key):
        assert r"\input" not in page.latex() and compile_latex(page.latex(), tmp_path).exists()


def test_the_students_pages_hold_no_key_and_no_seed():
    sheet = optml.sheet(2, ["zero-alpha"], seed=987654)
    for text in (sheet.latex(), sheet.markdown(), repr(sheet)):
        assert "987654" not in text and "Key" not in text and "zero" not in text
    assert "987654" not in json.dumps(sheet.as_dict())
    assert optml.sheet(3).text() != optml.sheet(3).text()


@pytest.mark.parametrize("kind", [*TOPICS, *TRAPS])
def test_each_key_passes_and_another_students_does_not(kind):
    first, second = (tasks[0] for tasks in optml.sheet(2, [kind], seed=1).variants)
    assert first.check(**first.short_key).grade == second.check(**second.short_key).grade == "exact"
    assert set(first.asked) <= set(first.short_key) or kind == "not-separable"
    borrowed = optml.grade([second.short_key], first).rows[0]
    assert borrowed.mark < 1


STYLES = [
    str,
    lambda v: f"{float(v):.2f}",
    lambda v: f"{float(v):.6f}",
    lambda v: rf"\frac{{{v.numerator}}}{{{v.denominator}}}",
    lambda v: str(v).translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
    lambda v: str(v).replace("-", "−"),
]
LISTS = ["({})", "[{}]", "{}", r"\left({}\right)^T", "（{}）"]


def test_a_class_that_types_in_thirty_ways_gets_full_marks(run, tmp_path):
    sheet = homework()
    (tmp_path / "key.json").write_text(json.dumps(sheet.as_dict()))
    rows = [["Name", "Question", "w", "b", "α", "Support vectors", "margin", "unique"]]
    for k, (name, (task, _)) in enumerate(zip(NAMES, sheet.variants, strict=True)):
        best, write, wrap = task.answer, STYLES[k % 6], LISTS[k % 5].format
        alphas = [
            wrap(", ".join(map(write, best.alpha))),
            wrap(", ".join(write(best.alpha[i]) for i in best.support)),
            ", ".join(f"α{i + 1} = {write(best.alpha[i])}" for i in best.support),
        ]
        margins = [
            f"1/sqrt({best.squared_norm})",
            f"{best.margin:.3f}",
            rf"\sqrt{{{1 / best.squared_norm}}}",
            f"1/√({best.squared_norm})",
        ]
        support = " ".join(f"{'x' * (k % 2)}{i + 1}" for i in best.support)
        rows.append(
            [
                name.upper(),
                1,
                wrap(", ".join(map(write, best.w))),
                write(best.b),
                alphas[k // 2 % 3],
                support,
                margins[k % 4],
                "Yes",
            ]
        )
    with open(tmp_path / "answers.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    assert "30 of 30 rows have full marks" in run("grade answers.csv --out marks.csv --out-of 10")[1]
    marked = list(csv.DictReader((tmp_path / "marks.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {row["mark"] for row in marked} == {"10"} and marked[1]["Name"] == "'=HYPERLINK(1)"


def test_a_bad_row_costs_only_itself(result_of, tmp_path):
    lines = [
        "student,w,b",
        'right,"(1/2, 1/2)",-2',
        "unquoted,(1/2, 1/2),-2",
        'open quote,"(1/2, 1/2),-2',
        "unreadable,\\frac{1,-2",
        "too many,1/2,1/2,-2",
        "short,1/2 1/2",
        "rescaled,1 1,-4",
        "blank,,",
        'last,"1/2,1/2",-2',
    ]
    (tmp_path / "answers.csv").write_text("\n".join(lines))
    rows = result_of(f"grade answers.csv --points '{THREE}'")["rows"]
    assert [row["mark"] for row in rows] == [1, 1, 1, 0.5, None, 0.5, 0.5, 0, 1]
    assert rows[3]["grades"] == {"b": "exact", "w": "unreadable"} and rows[5]["grades"]["b"] == "missing"


def test_feedback_can_withhold_the_solution():
    task = optml.exercise(0)
    shown, hidden = (optml.grade([{"seed": 0, "w": "9,9", "b": "9"}], solution=flag).rows[0] for flag in (True, False))
    assert shown.mark == hidden.mark == 0 and "optimum" in shown.feedback and "optimum" not in hidden.feedback
    assert task.short_key["w"] in shown.feedback and task.short_key["w"] not in hidden.feedback


def test_rows_find_their_variant():
    sheet = homework()
    right = keyed_rows(sheet)[10]
    rows = [right | {"variant": "1"}, right | {"student": "Who", "variant": ""}, right | {"question": "3"}]
    assert [row.mark for row in optml.grade(rows, sheet).rows] == [1, None, None]


def test_saying_that_there_is_no_solution():
    rows = [{"w": "not separable", "b": "-"}]
    marks = [optml.grade(rows, optml.exercise(1, trap)).rows[0].mark for trap in ("not-separable", None)]
    assert marks == [1, 0]


def test_the_perceptron_is_marked_on_its_run():
    task = optml.exercise(2, topic="perceptron")
    run, widest = task.answer, task.problem.solve_exact()
    steps = [(step.w, step.b) for step in run.steps]
    line = f"{run.w[0]} x1 + ({run.w[1]}) x2 = {-run.b}"
    assert task.check(w=run.w, b=run.b, alpha=run.alpha, steps=steps, boundary=line).grade == "exact"
    assert "question asks where the run ends" in task.check(w=widest.w, b=widest.b).diagnosis
    assert "state after update 2" in task.check(w=steps[1][0], b=steps[1][1]).diagnosis
    assert "3 updates given are right" in task.check(steps=steps[:3]).diagnosis
    assert "Update 2 is the first" in task.check(steps=[steps[0], (steps[1][0], 9), *steps[2:]]).diagnosis
    assert task.check(steps=[*steps, steps[-1]]).grade == "wrong"


def test_worked_keys_for_any_small_problem(tmp_path):
    tasks = []
    for seed in range(24):
        rng = Random(seed)
        X = [[rng.randint(-2, 2) for _ in range(1 + seed % 3)] for _ in range(rng.randint(2, 7))]
        kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": seed % 3} if seed % 4 == 0 else {}
        y = [1, -1, *(rng.choice([1, -1]) for _ in X[2:])]
        tasks.append(optml.exercise(problem=optml.SVMProblem(X, y, C=rng.choice([None, 1, Fraction(1, 4)]), **kernel)))
    tasks.append(optml.exercise(problem=optml.SVMProblem([[0, 0], ["√2", "√2"]], [1, -1], C=None)))
    sheet = optml.Sheet.from_dict(json.loads(json.dumps(optml.sheet(1, tasks).as_dict())))
    assert all(task.check(**task.short_key).ok for task in sheet.variants[0])
    assert "U+" not in sheet.key.latex() and compile_latex(sheet.key.latex(), tmp_path).exists()


def test_the_sheet_command_writes_four_files_and_replaces_none(run, result_of, tmp_path):
    (tmp_path / "class.csv").write_text("id,Name\n1,Ada\n2,Ben\n")
    files = result_of(f"sheet {THREE} --students class.csv --questions kernel")["files"]
    assert [(tmp_path / name).exists() for name in files] == [True] * 4
    before = (tmp_path / "sheet/key.json").read_text()
    code, _, err = run("sheet --variants 2")
    assert code == 2 and "--force" in err and (tmp_path / "sheet/key.json").read_text() == before
    assert [row["cells"]["student"] for row in result_of("grade sheet/answers.csv")["rows"]] == [
        "Ada",
        "Ada",
        "Ben",
        "Ben",
    ]
    assert run("grade sheet/answers.csv --out sheet/key.tex")[0] == 2
    assert run("grade sheet/answers.csv --out marks.csv")[0] == run("grade sheet/answers.csv --out marks.csv")[0] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sheet --questions svr", "zero-alpha"),
        ("sheet -C 1", "Give DATA"),
        ("sheet --variants 9999", "limited"),
        ("sheet 0:+ 1:- 2:+ --perceptron", "does not stop"),
        ("sheet 0:+ 1:- --kernel rbf", "use solve"),
        ("sheet --students twice.txt", "told apart"),
        ("grade twice.txt --points '0:+ 1:-'", "No column holds an answer"),
        ("grade w.csv", "what they answer"),
        ("grade w.csv --key w.csv", "not the key"),
    ],
)
def test_bad_input(run, tmp_path, line, message):
    (tmp_path / "twice.txt").write_text("Ada\nada\n")
    (tmp_path / "w.csv").write_text("w\n1\n")
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err
