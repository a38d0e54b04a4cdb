"""Program files: against published optima, against HiGHS's reader, and there and back."""

import csv
import gzip
from decimal import Decimal
from fractions import Fraction

import cvxpy as cp
import highspy
import numpy as np
import pytest
from known import real_data
from samples import blobs
from scipy import io, sparse

import optml

SUFFIXES = ["mps", "qps", "mat"]
SMALL = """\
NAME small
OBJSENSE
    MAX
ROWS
 N profit
 L wood
 G orders
 E up
 E down
 N unused
COLUMNS
 chairs profit 0.1 wood 1
 chairs orders 1e-30 unused 7
 desks profit 2D0 up 1
 desks orders 1 down 1
 debt profit 1
RHS
 b profit -5 wood 0.3
 b up 0.1 down 0.7
RANGES
 r wood 0.1 up 0.2
 r down -0.6
BOUNDS
 UP limits debt -1
 LO limits desks -9.999999999999998e19
QUADOBJ
 desks desks -2
 chairs chairs -1e-20
ENDATA
"""


def read(tmp_path, text, name="a.mps"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return optml.read_program(tmp_path / name)


def published(folder):
    with real_data(f"{folder}/optima.csv").open() as file:
        return {row["name"]: row["published"] for row in csv.DictReader(file)}


def in_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    return highs


def test_every_number_arrives_as_the_file_has_it(tmp_path):
    problem = read(tmp_path, SMALL)
    held = problem.matrices
    assert held.A.toarray().tolist() == [[1, 0, 0], [1e-30, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert (held.row_low.tolist(), held.row_high.tolist()) == ([0.2, 0, 0.1, 0.1], [0.3, np.inf, 0.3, 0.7])
    assert (held.low.tolist(), held.high.tolist()) == ([0, -np.inf, -np.inf], [np.inf, np.inf, -1])
    assert problem.names["x"] == ["chairs", "desks", "debt"] and problem.names["rows at most"] == ["wood", "up", "down"]
    by_hand = 5 + Fraction("0.03") + Fraction("0.6") - 1 - Fraction("0.09") - Fraction("0.045e-20")
    assert optml.solve_exact(problem).objective == by_hand


def test_files_as_other_tools_save_them(tmp_path):
    expected = optml.solve_exact(read(tmp_path, SMALL)).objective
    variants = {
        "windows.MPS": b"\xef\xbb\xbf" + SMALL.replace("\n", "\r\n").encode(),
        "packed.qps.gz": gzip.compress(SMALL.encode()),
        "latin.mps": b"* M\xe9sz\xe1ros\n\n" + SMALL.replace(" ", "\t").encode(),
        "inline.mps": SMALL.replace("OBJSENSE\n   ", "OBJSENSE"),
        "pulp.mps": "*SENSE:Maximize\n" + SMALL.replace("OBJSENSE\n    MAX\n", ""),
        "unnamed.mps": SMALL.replace("\n b ", "\n ").replace("limits ", ""),
        "cplex.qps": SMALL.replace("QUADOBJ", "QMATRIX"),
    }
    for name, content in variants.items():
        assert optml.solve_exact(read(tmp_path, content, name)).objective == expected, name


def test_fixed_columns_may_have_spaces_in_their_names(tmp_path):
    entry = "    {:<8}  {:<8}  {:>12}".format
    lines = ["ROWS", " N  COST", " G  ROW 1", "COLUMNS", entry("MY X", "COST", 2), entry("MY X", "ROW 1", 3)]
    problem = read(tmp_path, "\n".join([*lines, "RHS", entry("", "ROW 1", 1), "ENDATA"]))
    assert (optml.solve_exact(problem).objective, problem.names["x"]) == (Fraction(2, 3), ["MY X"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENDATA\n", "", "cut short"),
        ("b up 0.1", "b upp 0.1", "Line 19: 'upp' is not listed"),
        ("wood 0.3", "wood 0,3", "Line 18: '0,3' is not a number"),
        ("wood 0.3", "wood nan", "not a number"),
        ("wood 1\n", "wood inf\n", "NaN or infinite"),
        ("unused 7", "wood 7", "'wood' and 'chairs' is given twice"),
        (" debt profit", " m 'MARKER' 'INTORG'\n debt profit", "integer"),
        ("UP limits debt -1", "BV limits debt", "integer"),
        ("UP limits debt -1", "LO limits debt 1e30", "debt must lie between"),
        (" b up", " c up", "two sets"),
        ("QUADOBJ", "QCMATRIX wood", "quadratic constraints"),
        ("QUADOBJ", "QMATRIX\n desks chairs 1", "not symmetric"),
        ("RANGES", "SOS", "not a section"),
        (SMALL, "a,b\n1,2\n", "Line 1"),
        (SMALL, "ENDATA", "no variables"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, old, new, message):
    with pytest.raises(optml.InputError, match=f"a.mps: .*{message}"):
        read(tmp_path, SMALL.replace(old, new))


def test_faulty_mat_files_and_paths(tmp_path):
    good = {"P": np.eye(2), "q": [1, 1], "A": [[1, 1]], "l": [1], "u": [1e20]}
    io.savemat(tmp_path / "good.mat", good)
    assert optml.solve_exact(optml.read_program(tmp_path / "good.mat")).objective == Fraction(5, 4)
    for change, message in [({"q": [1]}, "sizes"), ({"u": "many"}, "real numbers"), ({"l": [np.nan]}, "between")]:
        io.savemat(tmp_path / "bad.mat", good | change)
        with pytest.raises(optml.InputError, match=message):
            optml.read_program(tmp_path / "bad.mat")
    with pytest.raises(optml.InputError, match="damaged"):
        read(tmp_path, (tmp_path / "good.mat").read_bytes()[:200], "cut.mat")
    with pytest.raises(optml.InputError, match="cannot be read"):
        optml.read_program(tmp_path / "absent.mps")


def hand_written():
    x, M = cp.Variable(3, name="a name"), cp.Variable((2, 2), name="a name", nonneg=True)
    gain = 0.1 * x[0] + 0.2 * x[0] - cp.sum_squares(x - [1, 2, 3]) - cp.norm1(x) - cp.sum(M) + 7.5
    limits = [cp.sum(x) == 1e-30 * M[0, 1] + 1, x <= [np.inf, -0.25, 5], x[1] <= -0.5, M[0] >= x[:2]]
    return cp.Problem(cp.Maximize(gain), limits)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_written_file_reads_back_to_the_same_exact_optimum(tmp_path, suffix):
    free = cp.Variable()
    for problem in (hand_written(), read(tmp_path, SMALL), cp.Problem(cp.Minimize(free**2 + free))):
        written = optml.write_program(problem, tmp_path / f"b.{suffix}")
        expected = optml.solve_exact(problem).objective
        assert (optml.solve_exact(optml.read_program(written.path)).objective, written.n_rounded) == (expected, 0)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize(("model", "kernel"), [("svc", "linear"), ("nu-svc", "rbf"), ("svr", "poly")])
def test_highs_solves_a_written_svm_to_its_optimum(tmp_path, model, kernel, form):
    X, y = blobs(12, 2, distance=1.0)
    problem = optml.SVMProblem(X + 1, y, model=model, kernel=kernel)
    optml.write_program(problem, tmp_path / "svm.mps", form)
    highs = in_highs(tmp_path / "svm.mps")
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(problem.solve(solver="native").objective, rel=1e-4)


def test_what_cannot_be_written_is_refused_or_counted(tmp_path):
    x, path = cp.Variable(2), tmp_path / "a.mps"
    assert optml.write_program(cp.Problem(cp.Minimize(x[0] / 3), [x >= 1]), path).n_rounded == 1
    before = path.read_bytes()
    refused = {
        "cone": cp.Problem(cp.Minimize(cp.norm(x))),
        "infinite": cp.Problem(cp.Maximize(x[0]), [x <= 1e19]),
        "whole numbers": cp.Problem(cp.Minimize(cp.Variable(integer=True))),
    }
    for message, problem in refused.items():
        with pytest.raises(optml.InputError, match=message):
            optml.write_program(problem, path)
    with pytest.raises(optml.InputError, match="End it in"):
        optml.write_program(hand_written(), tmp_path / "a.csv")
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["afiro", "adlittle", "bore3d", "lotfi", "galenet", "forest6", "gas11"])
def test_netlib_has_its_published_optima_and_highs_reads_the_same_matrix(name):
    path, expected = real_data(f"lp/{name}.mps"), published("lp")[name]
    problem, theirs = optml.read_program(path), in_highs(path).getLp()
    held, stored = problem.matrices, theirs.a_matrix_
    A = sparse.csc_array((stored.value_, stored.index_, stored.start_), held.A.shape)
    assert abs(A - held.A).max() <= 1e-9  # HiGHS drops what is smaller
    assert [held.row_high.tolist(), held.low.tolist()] == [list(theirs.row_upper_), list(theirs.col_lower_)]
    if expected in ("infeasible", "unbounded"):
        with pytest.raises((optml.InfeasibleError, optml.UnboundedError)) as raised:
            optml.solve_exact(problem)
        assert (raised.value.witness.kind, raised.value.witness.proved) == (expected, True)
    else:
        assert abs(optml.solve_exact(problem).objective / Fraction(Decimal(expected)) - 1) < 1e-30


@pytest.mark.parametrize("name", ["HS21", "HS76", "DUALC1", "QRECIPE", "CVXQP1_S"])
def test_maros_meszaros_has_its_published_optima_also_as_qps(tmp_path, name):
    problem = optml.read_program(real_data(f"qp/{name}.mat"))
    optimum = optml.solve_exact(problem).objective
    assert float(optimum) == pytest.approx(float(published("qp")[name]), rel=1e-7)
    optml.write_program(problem, tmp_path / "a.qps")
    assert optml.solve_exact(optml.read_program(tmp_path / "a.qps")).objective == optimum


def test_a_program_that_is_not_convex_is_refused_by_optml_and_by_cvxpy():
    problem = optml.read_program(real_data("qp/VALUES.mat"))
    assert not problem.is_dcp()
    with pytest.raises(optml.NotConvexError):
        optml.solve(problem)


def test_comments_are_passed_over_and_squares_after_endata_are_not(tmp_path):
    text = SMALL.replace("QUADOBJ", "ENDATA\nNAME small\nQUADOBJ").replace("debt profit 1", "debt profit 1 $ a note")
    expected = optml.solve_exact(read(tmp_path, SMALL)).objective
    assert optml.solve_exact(read(tmp_path, text + "Written by hand\n")).objective == expected
    for damaged, cause in [(text[: text.index("desks -2") + 3], "cut short"), (text.replace("2D0", "2_0"), "number")]:
        with pytest.raises(optml.InputError, match=cause):
            read(tmp_path, damaged)


def test_a_mat_file_may_have_an_empty_p_but_no_constraints_that_would_be_lost(tmp_path):
    parts = {"P": np.zeros((0, 0)), "q": [1], "A": [[2]], "l": [3], "u": [8]}
    io.savemat(tmp_path / "a.mat", parts)
    assert optml.solve_exact(optml.read_program(tmp_path / "a.mat")).objective == Fraction(3, 2)
    io.savemat(tmp_path / "a.mat", parts | {"lb": [2]})
    with pytest.raises(optml.InputError, match="lb, which would be left out"):
        optml.read_program(tmp_path / "a.mat")
