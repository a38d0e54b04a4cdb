"""The commands solve, check, derive, trace, verify and exercise."""

import pytest
from known import WORKED

import optml
from optml.textbook.claims import CLAIMS

THREE, XOR = "3,3:+ 4,3:+ 1,1:-", "-1,-1:+ 1,1:+ -1,1:- 1,-1:-"
CASES = {case["id"]: case for case in WORKED["svm"]}


def arguments(case):
    points = " ".join(f"{','.join(row)}:{label}" for row, label in zip(case["X"], case["y"], strict=True))
    options = {"-C": case["C"]} | {f"--{key}".replace("name", "kernel"): v for key, v in case["kernel"].items()}
    return f"'{points}' " + " ".join(f"{name} {value}" for name, value in options.items() if value)


@pytest.mark.parametrize("name", CASES)
def test_solve_gives_the_worked_fractions(result_of, name):
    expect = {key: value for key, value in CASES[name]["expect"].items() if key != "alpha_vertices"}
    result = result_of(f"solve {arguments(CASES[name])}")
    assert {key: result[key] for key in expect} == expect


@pytest.mark.parametrize("answer", WORKED["answers"], ids=lambda answer: answer["id"])
def test_check_grades_the_worked_answers(result_of, answer):
    claim = {name: ",".join(value) if isinstance(value, list) else value for name, value in answer["claim"].items()}
    options = " ".join(f"--{name} {value}" for name, value in claim.items() if value)
    result = result_of(f"check {arguments(CASES[answer['problem']])} {options}", code=int(answer["verdict"] == "wrong"))
    assert result["grade"] == answer["verdict"]


@pytest.mark.parametrize(
    "data", [THREE, "'(3, 3): +1; (4, 3): +1; (1, 1): −1'", "'3,3:yes 4,3:yes' 1,1:no", "6/2,3.0:1 4,3:1 1,1:0"]
)
def test_inline_spellings(result_of, data):
    assert result_of(f"solve {data}")["b"] == "-2"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("3,3,1\n4,3,1\n1,1,-1\n", ""),
        ("x1 x2 y\n6/2 3 +\n4 3 +\n1 1 -\n", ""),
        ("side;a;b;note\n1;3;3,0;p\n1;4;3;q\n0;1;1;r\n", "--target side --ignore note"),
    ],
)
def test_points_from_a_file(result_of, tmp_path, text, options):
    (tmp_path / "points.txt").write_text(text)
    result = result_of(f"solve points.txt {options}")
    assert (result["w"], result["b"]) == (["1/2", "1/2"], "-2")


def test_the_output_states_the_margin_and_the_positive_class(run):
    assert run(f"solve {THREE}")[1].startswith("Hard margin")
    assert run(f"check {THREE} --b -2")[1].startswith("Hard margin")
    out = run("solve -1:healthy 1:sick -C 1/4 --loss squared_hinge")[1]
    assert out.startswith("Soft margin with C = 1/4 and the squared hinge") and "'sick' is y = +1" in out


def test_weights_multiply_c(result_of):
    assert result_of("solve 1:+ -1:- -C 1/8 --weights 2,2")["objective"] == "3/8"


def test_inseparable_points(run, result_of):
    result = result_of(f"solve {XOR}")
    assert (result["separable"], result["point"], result["weights"]) == (False, ["0", "0"], ["1/2"] * 4)
    assert "(0, 0) lies in the convex hulls" in run(f"solve {XOR}")[1]
    assert result_of(f"check {XOR} --w 1,1", code=1)["witness"]["point"] == ["0", "0"]


def test_trailing_zeros_reach_the_grader(result_of):
    assert result_of("check 3/2:+ -3/2:- --w 0.67 --b 0")["grade"] == "rounded"
    assert result_of("check 3/2:+ -3/2:- --w 0.6700 --b 0")["grade"] == "rescaled"


@pytest.mark.parametrize("case", WORKED["perceptron"], ids=lambda case: case["id"])
def test_trace_gives_the_worked_table(result_of, case):
    order = case["order"].split("-")[0] if isinstance(case["order"], str) else ",".join(case["order"])
    steps = result_of(f"trace {arguments(case | {'C': None, 'kernel': {}})} --order {order}")["steps"]
    assert [{"i": str(step["index"] + 1), "w": step["w"], "b": step["b"]} for step in steps] == case["expect"]["trace"]


def test_trace_finds_a_bad_step(result_of):
    assert result_of(f"trace {THREE} --step 3,3:1 --step 2,2:0")["ok"]
    assert result_of(f"trace {THREE} --step 3,3:1 --step -2,2:0", code=1)["bad_step"]["number"] == 2
    assert result_of(f"trace {THREE} --w0 -1,2 --b0 -1/2")["start"]["b"] == "-1/2"


def test_the_perceptron_is_solved_and_checked_as_a_linear_program(result_of):
    assert "optml trace" in result_of(f"solve {THREE} --model perceptron")["notes"][-1]
    assert result_of(f"check {THREE} --model perceptron --w 1,1 --b -3 --plot line.png")["grade"] == "exact"
    assert result_of(f"check {THREE} --model perceptron --w 1,1 --b 0", code=1)["grade"] == "wrong"


def test_a_statement_s_values_keep_their_order(result_of):
    values = result_of("solve 'min z^2 + a^2 + m^2 over z, a, m s.t. z + 2a + 3m >= 14'")["values"]
    assert list(values.items()) == [("z", "1"), ("a", "2"), ("m", "3")]


def test_derive(run, result_of):
    assert result_of(f"derive soft {THREE} -C 1/2")["points"]["y"] == [1, 1, -1]
    assert run("derive hard --latex")[:2] == (0, optml.derive("hard").latex() + "\n")


def test_verify_fails_when_a_claim_does(result_of, monkeypatch):
    name = next(iter(CLAIMS))
    assert [claim["name"] for claim in result_of(f"verify {name}")["claims"]] == [name]
    monkeypatch.setattr(type(CLAIMS[name]), "is_backed_by", lambda *_: False)
    assert result_of(f"verify {name}", code=1)["failed"] == [name]


def test_exercise(run, result_of):
    expected = optml.exercise(3, "b-interval")
    assert result_of("exercise --seed 3 --trap b-interval")["X"] == expected.X
    assert run("exercise --seed 3 --trap b-interval --format latex")[1] == expected.latex() + "\n"
    assert run("exercise --seed 3 --trap b-interval --format markdown --no-key")[1] == expected.markdown(False) + "\n"


@pytest.mark.parametrize("line", [f"solve {XOR}", f"check {THREE} --w 0,1 --b -2", f"trace {THREE}"])
def test_plot(run, tmp_path, line):
    assert run(f"{line} --plot picture.png") == run(line)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve missing.csv", "is not a file"),
        ("solve 3,3:+ 4,3", "Point 2"),
        ("solve 3,3:+,1,1:-", "Separate the points by spaces"),
        ("solve 3,3:+ 1:-", "differ in length"),
        ("solve 3,x:+ 1,1:-", "'x', which is not a number"),
        ("solve 1/0:+ 1:-", "not a number"),
        ("solve 1:+ 2:+", "two classes"),
        ("solve 1:a 2:b 3:c", "two classes"),
        (f"solve {THREE} -C -1", "positive"),
        (f"solve {THREE} --loss squared_hinge", "Give -C"),
        (f"solve {THREE} --degree 2", "--kernel poly"),
        (f"solve {THREE} --target 1", "no columns"),
        (f"solve {THREE} --plot picture.txt", "picture format"),
        (f"check {THREE}", "nothing to check"),
        (f"check {THREE} --w 1,2,3", "must hold 2"),
        (f"trace {THREE} --order 0,1", "from 1 to 3"),
        (f"trace {THREE} --step 3,3", "a colon"),
        ("derive wide", "unknown"),
        ("derive hard --latex --json", "--json"),
        ("verify no-such-thing", "no claim"),
        ("exercise --trap none", "unknown"),
        (f"grade answers.csv --points '{THREE}' --model perceptron", "sheet DATA --perceptron"),
        ("sheet --students 30", "--variants 30"),
    ],
)
def test_bad_input(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "") and message in err


def test_other_books_conventions_stay_exact(result_of):
    assert result_of(f"solve {THREE} --lambda 1/7")["problem"]["C"] == "7/3"
    assert result_of(f"solve {XOR} --kernel rbf --sigma 'sqrt(3)'")["problem"]["kernel"] == "exp(−1/6 ‖x − z‖²)"
    assert result_of("solve 1:+ -5:- --no-intercept")["w"] == ["1"]
    assert result_of("check 1:+ -5:- --no-intercept --w 1 --alpha 1,0")["grade"] == "exact"


def test_solve_gives_f_and_its_values(run, result_of):
    result = result_of(f"solve {XOR} --kernel '(x.z + 1)^2' --at '2,3 sqrt(2),1'")
    assert (result["f"], result["f_at"], result["feature_w"][1]) == ("x₁x₂", ["6", "sqrt(2)"], "sqrt(2)/2")
    assert "100000000/1525549 ≈ 65.550172" in run("solve 0.3858,0.4687:+ 0.4871,0.611:-")[1]


@pytest.mark.parametrize(
    "data", ["0:- 'sqrt(2):+'", "'（0）：-；（√2）：+'", "'0:- \\frac{2}{\\sqrt{2}}:+'", "roots.csv"]
)
def test_roots_in_the_data(result_of, tmp_path, data):
    (tmp_path / "roots.csv").write_text("x,y\n0,-1\nsqrt(2),1\n")
    assert result_of(f"solve {data}")["w"] == ["sqrt(2)"]


def test_check_takes_every_part_and_can_withhold_the_solution(run, result_of):
    assert result_of(f"check {THREE} --margin √2 --support 1,3 --boundary '-x1 - x2 + 4 = 0'")["grade"] == "exact"
    assert result_of("check 0:1/2 1:2 3:2.5 --model nu-svr -C 2 --w 2/3 --b 11/12 --tube 5/12")["grade"] == "exact"
    code, out, _ = run(f"check {THREE} --w 1,0 --no-solution")
    assert code == 1 and "1/2" not in out and "1/2" in run(f"check {THREE} --w 1,0")[1]


@pytest.mark.parametrize(
    "text",
    [
        "# exercise 1\n3,3:+\n4, 3: +  # far\n\n1,1:-\n",
        "(3, 3): +1, (4, 3): +1, (1, 1): -1\n",
        "3,3:+ 4,3:+ 1,1:o\n",
        "Obs.,X1,X2,Y\n1,3,3,Red\n2,4,3,Red\n3,1,1,Blue\n",
        "i x1 x2 y\n0 3 3 +\n1 4 3 +\n2 1 1 -\n",
    ],
)
def test_a_file_as_a_student_copies_it(result_of, tmp_path, text):
    (tmp_path / "points.txt").write_text(text)
    result = result_of("solve points.txt")
    assert (result["w"], result["b"]) == (["1/2", "1/2"], "-2")


@pytest.mark.parametrize(("header", "noted"), [("", True), ("hours,z,y\n", True), ("x1,x2,y\n", False)])
def test_a_feature_that_counts_the_rows_is_kept(result_of, tmp_path, header, noted):
    (tmp_path / "points.csv").write_text(f"{header}1,0,-1\n2,0,1\n3,0,1\n")
    result = result_of("solve points.csv")
    assert result["w"] == ["2", "0"]
    assert any("--ignore 1" in note for note in result["notes"]) == noted


def test_signs_in_the_first_column_are_not_taken_for_a_feature(run, result_of, tmp_path):
    (tmp_path / "points.csv").write_text("1,3,3\n1,4,3\n-1,1,1\n")
    code, _, err = run("solve points.csv")
    assert code == 2 and "--target 1 or --target 3" in err
    assert result_of("solve points.csv --target 1")["b"] == "-2"


def test_plus_is_the_positive_class_in_the_library_too():
    X, y = [[3, 3], [4, 3], [1, 1]], ["+", "+", "-"]
    assert optml.SVMProblem(X, y, C=None).solve_exact().b == -2
    assert optml.trace(X, y).b == -3
    assert optml.separability(X, y).classes.tolist() == ["-", "+"]


def test_a_textbooks_kernel_is_not_rescaled(result_of):
    kernel = "--kernel poly --degree 2 --coef0 1"
    assert result_of(f"check {XOR} {kernel} --alpha 1/8,1/8,1/8,1/8")["grade"] == "exact"
    assert result_of(f"trace {XOR} {kernel} --form dual")["gram"][0] == ["9", "1", "1", "1"]
    assert result_of(f"solve {XOR} {kernel} --gamma scale")["alpha"] == ["1/2"] * 4


def test_steps_choose_their_own_order_unless_one_is_given(result_of):
    assert result_of(f"trace {THREE} --step 4,3:1 --step 3,2:0")["ok"]
    assert result_of(f"trace {THREE} --step 4,3:1 --order first", code=1)["bad_step"]["number"] == 1


def test_a_number_beyond_float64_is_printed(run):
    assert "≈1e+400" in run("trace 1e400:+ -1:-")[1]


WITH_LAMBDA = "'1,2:+ 2,3:+ 3,3:+ 2,1:- 3,2:-' --lambda 0.1 --no-intercept"  # C = 2, and the objective is 29/10


@pytest.mark.parametrize(
    ("parts", "grade"),
    [
        ("--objective 0.29 --alpha 0,0,.2,.06,.2 --w -1.2,1.4", "exact"),
        ("--objective 0.29 --alpha 2,3/5,2", "exact"),
        ("--objective 2.9 --alpha 1/5,3/50,1/5", "exact"),
        ("--objective 0.31", "wrong"),
        ("--alpha 0,0,.2,.1,.2", "wrong"),
    ],
)
def test_a_question_with_lambda_may_be_answered_on_its_own_scale(result_of, parts, grade):
    assert result_of(f"check {WITH_LAMBDA} {parts}", code=int(grade == "wrong"))["grade"] == grade


def test_a_class_is_marked_on_the_scale_of_lambda_only_if_it_was_set(result_of, tmp_path):
    (tmp_path / "answers.csv").write_text("student,objective\nA,0.29\nB,2.9\n")
    for problem, marks in ((WITH_LAMBDA, [1, 1]), (WITH_LAMBDA.replace("--lambda 0.1", "-C 2"), [0, 1])):
        assert [row["mark"] for row in result_of(f"grade answers.csv --points {problem}")["rows"]] == marks


def test_marks_never_replace_the_key_that_is_found_beside_the_answers(run, tmp_path):
    run("sheet --variants 1")
    key = (tmp_path / "sheet/key.json").read_bytes()
    assert run("grade sheet/answers.csv --out sheet/key.json --force")[0] == 2
    assert (tmp_path / "sheet/key.json").read_bytes() == key
