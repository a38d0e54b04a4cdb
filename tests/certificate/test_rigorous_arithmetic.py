"""The pieces that proofs rest on, against exact arithmetic, and on inputs where they must refuse."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq, fmpq_mat
from scipy import sparse

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.cones import Exponential, Power, SecondOrder, Semidefinite
from optml.certificate.conic.curvature import is_semidefinite
from optml.certificate.conic.definite import least_eigenvalue
from optml.certificate.conic.elimination import ExactBudget, SparseElimination
from optml.certificate.conic.enclosure import Dependent, enclose_correction
from optml.certificate.conic.entries import Entries
from optml.certificate.conic.exact_arrays import Rationals
from optml.certificate.conic.square_root import square_root
from optml.core.errors import SizeLimitError


def entries(matrix, kind):
    rows, columns = np.nonzero(matrix)
    return Entries(rows, columns, kind.of(matrix[rows, columns].astype(float)), matrix.shape)


def assert_holds(balls, exact):
    for value, middle, radius in zip(exact.values, balls.middle, balls.radius, strict=True):
        assert abs(Fraction(int(value.p), int(value.q)) - Fraction(middle)) <= radius


@pytest.mark.parametrize("size", [50, 9000])
def test_balls_hold_the_exact_result_under_cancellation(size):
    rng = np.random.default_rng(size)
    data, groups = rng.normal(size=(3, size)) * 10.0 ** rng.integers(-8, 9, (3, size)), rng.integers(0, 3, size)

    def formula(a, b, c):
        return ((a + b) * c.reciprocal() - a * c).summed(groups, 4)

    assert_holds(formula(*map(Balls.of, data)), formula(*map(Rationals.of, data)))


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("seed", range(10))
def test_a_singular_matrix_is_never_proved_definite(seed, store):
    F = np.random.default_rng(seed).integers(-8, 9, (12, 11)) / 16
    assert least_eigenvalue(store(F @ F.T), 0.0) == 0
    assert 0 < least_eigenvalue(store(F @ F.T + 2.0**-20 * np.eye(12)), 0.0) <= 2.0**-20
    assert least_eigenvalue(store(F @ F.T + 2.0**-20 * np.eye(12)), doubt=2.0**-20) == 0


@pytest.mark.parametrize("seed", range(20))
def test_an_enclosure_holds_the_exact_solution(seed):
    rng = np.random.default_rng(seed)
    M = np.round(rng.normal(size=(8, 8)) * (rng.random((8, 8)) < 0.3) + np.eye(8), 3)
    residual = np.round(rng.normal(size=8), 3)
    exact = SparseElimination(entries(M, Rationals), -Rationals.of(residual), ExactBudget(1)).solution()
    assert not (entries(M, Rationals).times(exact) + Rationals.of(residual)).signs().any()
    assert_holds(enclose_correction(entries(M, Balls), Balls.of(residual), np.ones(8)), exact)
    M[0] = M[1]
    with pytest.raises(Dependent):
        enclose_correction(entries(M, Balls), Balls.of(residual), np.ones(8))


def test_dense_dependent_equations_are_solved_and_the_work_is_limited():
    rng = np.random.default_rng(0)
    M = rng.integers(-9, 10, (30, 24)) @ rng.integers(-9, 10, (24, 28))
    right = Rationals.of(M @ np.arange(28.0))
    system = SparseElimination(entries(M, Rationals), right, ExactBudget(1))
    assert (
        system.independent().sum() == 24 and not (entries(M, Rationals).times(system.solution()) - right).signs().any()
    )
    with pytest.raises(SizeLimitError):
        SparseElimination(entries(M, Rationals), right, ExactBudget(1e-4)).solution()


@pytest.mark.parametrize("seed", range(10))
def test_semidefiniteness_is_decided_exactly(seed):
    F = np.random.default_rng(seed).integers(-3, 4, (7, 4))
    P = entries(F @ F.T, Rationals)
    corner = Entries(np.array([6]), np.array([6]), Rationals.listed([fmpq(1, 10**40)]), (7, 7))
    assert is_semidefinite(P, ExactBudget(1)) and is_semidefinite(Entries.added([P, corner], (7, 7)), ExactBudget(1))
    is_needed = fmpq_mat(F[:6].tolist()).rank() < 4
    assert is_semidefinite(Entries.added([P, -corner], (7, 7)), ExactBudget(1)) == is_needed


@pytest.mark.parametrize("rank", [2, 5])
def test_the_square_root_is_enclosed(rank):
    F = np.random.default_rng(rank).integers(-3, 4, (5, rank))
    root = square_root(entries((F @ F.T) @ (F @ F.T), Balls))
    assert_holds(root.values, Rationals.of((F @ F.T).ravel() + 0.0))
    assert root.values.radius.max() < 1e-4


def test_no_point_just_outside_a_cone_is_proved_inside():
    rows, steps = np.arange(3)[None], np.random.default_rng(0).uniform(0.1, 3, (200, 2))
    edges = [
        (SecondOrder(rows), lambda a, b: (a**2 + b**2).sqrt(), lambda a, b, edge: [edge, a, b], -1),
        (Exponential(rows), lambda a, b: b * (a / b).exp(), lambda a, b, edge: [a, b, edge], -1),
        (Power(rows, np.array([[0.25, 0.75]])), lambda a, b: (a * b**3).root(4), lambda a, b, edge: [a, b, edge], 1),
        (Semidefinite(rows), lambda a, b: a**2 / b, lambda a, b, edge: [b, a, edge], -1),
    ]
    for cones, boundary, point, outwards in edges:
        for a, b in steps:
            with ctx.workprec(200):
                edge = float(boundary(arb(a), arb(b)))
            assert not cones.holds(Balls(np.array([point(a, b, np.nextafter(edge, outwards * np.inf))]))).any()
            assert cones.holds(Balls(np.array([point(a, b, edge * (1 - outwards * 1e-8))]))).all()
