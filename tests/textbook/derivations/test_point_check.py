"""check_kkt judges a point and multipliers in exact arithmetic."""

import json

import pytest
import sympy as sp

import optml
from optml.cli.output import jsonable

LP = "maximise 3 u + 2 v over u, v subject to wood: u + v <= 4, u + 3 v <= 6, u >= 0, v >= 0"
DISC = "minimise x + y subject to x^2 + y^2 <= 1"


@pytest.mark.parametrize(
    ("point", "multipliers", "failed"),
    [
        ([4, 0], [3, 0, 0, 1], []),
        ({"v": 0, "u": "8/2"}, "(3, 0, 0, 1)", []),
        ([4, 0], [3, 0, 0, "1.000000000000000001"], ["stationarity"]),
        ([3, 1], ["7/2", "-1/2", 0, 0], ["dual feasibility"]),
        ([3, 0], [3, 0, 0, 1], ["complementary slackness"]),
        ([5, -1], [3, 0, 0, 1], ["primal feasibility", "complementary slackness"]),
        ([3, 1], None, ["stationarity"]),
    ],
)
def test_each_condition_can_fail(point, multipliers, failed):
    result = optml.check_kkt(LP, point, multipliers)
    assert (result.failed, bool(result)) == (failed, not failed)
    assert ("optimal" in str(result)) == (not failed)
    assert json.loads(json.dumps(jsonable(result)))["failed"] == failed


def test_multipliers_are_found_and_roots_stay_exact():
    assert optml.check_kkt(LP, [4, 0]).multipliers == (3, 0, 0, 1)
    assert optml.check_kkt(DISC, "-1/sqrt(2), -√2/2", ["1/√2"]).objective == -sp.sqrt(2)
    assert not optml.check_kkt(DISC, [-0.7071, -0.7071], [0.7071])


@pytest.mark.parametrize(("multiplier", "ok"), [(2, True), (-2, True), (1, False)])
def test_an_equation_takes_either_sign_convention(multiplier, ok):
    result = optml.check_kkt("min x^2 + y^2 s.t. x + y = a", [1, 1], [multiplier], parameters={"a": 2})
    assert result.ok == ok


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LP, [1]), "2 numbers"),
        ((LP, [4, 0], [1]), "4 numbers"),
        ((LP, {"u": 1, "z": 0}), "each of u, v"),
        (("soft", [1]), "in scalars"),
        (("min |x| s.t. x >= -1", [0]), "slack variable"),
        (("min x - log(x)", [-1]), "not defined"),
        (("min -x^2 s.t. x >= 1", [1]), "not convex"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(optml.InputError, match=message):
        optml.check_kkt(*arguments)


def test_a_typed_point_may_name_its_unknowns():
    program = "min x1^2 + 2 x2^2 s.t. x1 + x2 >= 3"
    assert optml.check_kkt(program, "x2 = 1, x1 = 2").ok
    assert not optml.check_kkt(program, "x2 = 2, x1 = 1").ok
