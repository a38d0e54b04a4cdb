"""Programs of every cone with planted optima: the bounds hold them, wrong answers fail, and the dual meets them."""

import numpy as np
import pytest
from planted import KINDS, planted

import optml

cases = pytest.mark.parametrize(("kind", "seed"), [(kind, seed) for kind in KINDS for seed in range(6)])


def judged(case):
    certificate = optml.certify(case.problem)
    assert certificate.bounds[0] <= case.optimum <= certificate.bounds[1]
    return certificate


@cases
def test_the_optimum_is_proved_with_or_without_its_multipliers(kind, seed):
    case = planted(kind, seed)
    case.x.value = case.best
    assert judged(case).proved and all(np.all(dual.value is None) for dual in case.constraint("tight").dual_variables)
    case.fill()
    assert judged(case).proved and "optimal" in str(judged(case)).splitlines()[0]


@cases
def test_each_fault_is_named(kind, seed):
    case = planted(kind, seed)
    case.fill(loose=[[0, -0.1, 0]])
    assert judged(case).worst["dual_feasibility"][1:3] == ("loose", (1,))
    case.fill(loose=[[0, 0, 0.1]])
    assert judged(case).worst["complementary_slackness"][1:3] == ("loose", (2,))
    case.fill(level=[[-2.1]])
    certificate = judged(case)
    assert certificate.failed == ["stationarity"] and certificate.worst["stationarity"].name == "x"
    assert not certificate.proved and "optimal" not in str(certificate).splitlines()[0]
    case.fill(x=np.where(np.arange(len(case.best)) == 1, 8.5, case.best))
    assert ("primal_feasibility", "box", (len(case.best) + 1,)) in [found[:3] for found in judged(case).findings]
    if "cone" in case.multipliers:
        case.fill(cone=[-np.array(value) for value in case.multipliers["cone"]])
        assert judged(case).worst["dual_feasibility"].name == "cone"


@cases
def test_a_moved_point_fails_even_with_the_best_multipliers(kind, seed):
    case = planted(kind, seed)
    case.x.value = case.best + 1e-2 * np.random.default_rng(seed).normal(size=len(case.best))
    assert not judged(case).ok


@cases
def test_solve_and_the_dual_reach_the_optimum(kind, seed):
    case = planted(kind, seed)
    for problem in (case.problem, optml.dual(case.problem)):
        solution = optml.solve(problem)
        assert solution.certificate.proved and solution.solved_by == "CLARABEL"
        assert solution.objective == pytest.approx(case.optimum, rel=1e-7, abs=1e-7) == problem.value
        assert optml.certify(problem).proved
    if kind in ("lp", "qp"):
        assert optml.solve_exact(case.problem).objective == case.optimum
        assert optml.solve_exact(optml.dual(case.problem)).objective == case.optimum
