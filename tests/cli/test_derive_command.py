"""`optml derive` takes a name, a text or a file, and marks a dual, a derivation or a point."""

import pytest

PRIMAL = '"min x^2 + y^2 s.t. x + y >= a"'


def test_a_statement_in_a_file_on_points(result_of, tmp_path):
    (tmp_path / "model.txt").write_text("min ½‖w‖² + C Σᵢ pinball(tᵢ − w·xᵢ, τ)\n", encoding="utf-8-sig")
    result = result_of("derive model.txt 1:2 2:3 --set tau=1/4 -C 2")
    assert (result["tau"], result["points"]["y"], result["dual"]["takes_kernel"]) == ("1/4", ["2", "3"], True)


@pytest.mark.parametrize(
    ("options", "code", "printed"),
    [
        ('--dual "max a u - u^2/2 s.t. u >= 0"', 0, "Proved"),
        ('--dual "max a u - u^2 s.t. u >= 0"', 1, "−u² in place of −½u²"),
        ("--steps right.txt", 0, "Every line follows"),
        ("--steps wrong.txt", 1, "Line 2 is the first"),
        ("--point 1,1 --multipliers 2 --set a=2", 0, "optimal"),
        ("--point 2,0 --set a=2", 1, "stationarity"),
    ],
)
def test_marking(run, tmp_path, options, code, printed):
    for name, line in {"right.txt": "x = u/2", "wrong.txt": "x = u"}.items():
        (tmp_path / name).write_text(f"L = x^2 + y^2 + u (a - x - y)\n{line}\n")
    found = run(f"derive {PRIMAL} {options}")
    assert found[0] == code and printed in found[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"min x^2 s.t. x >= * 1"', "\n  min x^2 s.t. x >= * 1\n" + " " * 20 + "^"),
        ("missing.txt", "is not a file"),
        ("soft --steps missing.txt", "is not a file"),
        ("latin.txt", "--encoding"),
        ("soft --dual a --steps b", "only one of"),
        ("soft --dual a -C 1", "Leave out"),
        ("soft --set C", "tau=0.3"),
        (f"{PRIMAL} 1,2 3,4", "no data points"),
    ],
)
def test_refusals(run, tmp_path, line, message):
    (tmp_path / "latin.txt").write_bytes("min x² + ½".encode("cp1252"))
    code, out, err = run(f"derive {line}")
    assert (code, out) == (2, "") and message in err
