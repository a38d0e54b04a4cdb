"""Claims about the SVM's Lagrangian, its dual and its multipliers."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

import sympy as sp
from numpy.random import Generator

from optml.core.display import show
from optml.symbolic.algebra import FEATURES, POINTS, Expr, expand, substitute
from optml.symbolic.lagrange import Dual, dualise
from optml.symbolic.notation import TEXT
from optml.textbook.claims.claim import Findings, Topic, counterexample, proof, remark, sample
from optml.textbook.claims.identities import (
    DUAL_OBJECTIVE,
    WEIGHTED_SUM,
    C,
    alpha,
    b,
    f,
    identical,
    norm_squared,
    total,
    w,
    x,
    xi,
    y,
)
from optml.textbook.claims.raw_optima import near, reaches
from optml.textbook.claims.small_data import PAIR, TRIO, XOR, Data, overlapping, plane_of, points, separable
from optml.textbook.derivations.derivation import derive
from optml.textbook.derivations.named import statement_of
from optml.textbook.derivations.written_out import GivenPoints

topic = Topic("duality")

_BALANCE = total(alpha * y)
_SLACKNESS = total(alpha * (y * f(x) - 1))
_LAGRANGIAN = norm_squared(w) / 2 - _SLACKNESS
_ON_TRIO = GivenPoints(TRIO.X, TRIO.y, {}, {POINTS: len(TRIO.X), FEATURES: TRIO.X.shape[1]})
_KERNELS: tuple[dict[str, Any], ...] = (
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "gamma": "1/4", "coef0": 1},
    {"kernel": "rbf", "gamma": "1/2"},
)


def _is_textbook_dual(dual: Dual, *bounds: Expr) -> bool:
    constraints = {(relation.rel_op, expand(relation.lhs - relation.rhs)) for relation in dual.constraints}
    expected = {("==", expand(_BALANCE)), *((bound.rel_op, bound.lhs - bound.rhs) for bound in bounds)}
    return identical(dual.objective, DUAL_OBJECTIVE) and constraints == expected


def _dual_gives_optimum(data: Data) -> bool:
    best, dual = data.optimum(), data.svm().dual()
    X, labels = data.floats
    return reaches(dual, best.objective) and near((dual.alpha.value * labels) @ X, best.w)


@topic.true(
    "The Lagrangian ½‖w‖² − Σα(y·f − 1) is stationary where w = Σαyx and Σαy = 0. "
    "The dual maximises Σα − ½ ΣΣ αᵢαⱼyᵢyⱼ xᵢ·xⱼ subject to α ≥ 0 and Σαy = 0.",
    basis="proved",
)
def hard_margin_dual(rng: Generator) -> Findings:
    derivation = derive("hard")
    dual = derivation.dual
    yield proof(
        "Eliminating w and b from the primal's Lagrangian gives this w, this objective and these constraints.",
        identical(dual.lagrangian, _LAGRANGIAN)
        and identical(dual.eliminations[0].value, WEIGHTED_SUM)
        and _is_textbook_dual(dual, alpha >= 0),
    )
    yield remark("Solved on data, the derived dual agrees with the cvxpy primal.", derivation.ok)
    yield sample("The cvxpy dual gives the exact optimum and w", [TRIO, *separable(rng)], _dual_gives_optimum)
    yield remark(f"On the inseparable {XOR} the dual is unbounded.", reaches(XOR.svm().dual(), math.inf))


@topic.conditional(
    "Relaxing the constraints to y·f ≥ 1 − ξ, at a price C for slack, changes the dual only by the bound α ≤ C.",
    condition="the price is C Σξ, and ξ ≥ 0.",
    basis="proved",
)
def soft_margin_dual(rng: Generator) -> Findings:
    soft = statement_of("soft")
    yield proof(
        "Eliminating w, b and ξ gives the hard margin's objective, with 0 ≤ α ≤ C and Σαy = 0.",
        _is_textbook_dual(dualise(soft), alpha >= 0, alpha <= C),
    )
    yield sample("The cvxpy dual gives the exact optimum and w", overlapping(rng), _dual_gives_optimum)
    cost = Fraction(1, 4)
    data = replace(PAIR, C=cost)
    largest = max(data.optimum(loss="squared_hinge").alpha)
    yield counterexample(f"With the price C Σξ², {data} has α = {largest}.", largest > cost)
    objective = substitute(soft.objective, {xi: 1 - y * f(x)})
    flat = _ON_TRIO.write_out(expand(substitute(objective, {w: 0})))[0]
    yield counterexample(
        f"Without ξ ≥ 0, the objective on {TRIO} at w = 0 can be {TEXT.write(flat)}, which has no lower bound.",
        flat.diff(b).is_nonzero,
    )


@topic.false(
    "The SVM's solution minimises the Lagrangian, so its derivatives in w, b and α are all 0 there, "
    "and that is why α(y·f − 1) = 0.",
    instead="it is a saddle point, a maximum over α ≥ 0. The derivative in α need only vanish where α > 0.",
)
def lagrangian_minimum(rng: Generator) -> Findings:
    written = _ON_TRIO
    lagrangian, multipliers = written.write_out(_LAGRANGIAN)[0], written.write_out(alpha)
    unknowns = [*written.write_out(w), b, *multipliers]
    stationary = sp.solve([lagrangian.diff(unknown) for unknown in unknowns], unknowns)
    found = [stationary[multiplier] for multiplier in multipliers]
    yield counterexample(f"On {TRIO}, all derivatives vanish only at α = {show(found)}.", min(found) < 0)
    best = TRIO.optimum()
    optimum = dict(zip(unknowns, [*plane_of(best), *best.alpha], strict=True))
    slopes = [lagrangian.diff(multiplier).subs(optimum) for multiplier in multipliers]
    yield counterexample(
        f"At the optimum α = {show(best.alpha)}, the derivatives in α are {show(slopes)}.", min(slopes) < 0
    )


@topic.true(
    "No feasible α has a dual value above that of a feasible (w, b). "
    "The two are equal exactly when w = Σαyx and every α(y·f − 1) = 0.",
    basis="proved",
)
def complementary_slackness(rng: Generator) -> Findings:
    gap = norm_squared(w) / 2 - DUAL_OBJECTIVE
    yield proof(
        "Primal − dual = ½‖w − Σαyx‖² + Σα(y·f − 1) − b Σαy. The last sum is 0, and no other term is negative.",
        identical(gap, norm_squared(w - WEIGHTED_SUM) / 2 + _SLACKNESS - b * _BALANCE),
    )

    def is_complementary(data: Data) -> bool:
        best = data.optimum()
        return not any(best.alpha * (data.margins(plane_of(best)) - 1))

    yield sample("Every α(y·f − 1) is exactly 0 at the optimum", separable(rng), is_complementary)


@topic.true(
    "The primal and the dual have the same optimal value: for the hard margin on separable data, "
    "the hinge and the squared hinge, with any Mercer kernel.",
    basis="sampled",
)
def strong_duality(rng: Generator) -> Findings:
    def has_no_gap(case: tuple[Data, dict[str, Any]]) -> bool:
        problem = case[0].svm(**case[1])
        exact = problem.solve_exact().objective
        return reaches(problem.primal(), exact) and reaches(problem.dual(), exact)

    noisy = overlapping(rng)
    for name, sets, loss in [
        ("hard margin", separable(rng)[:3], "hinge"),
        ("hinge", noisy[:3], "hinge"),
        ("squared hinge", noisy[3:6], "squared_hinge"),
    ]:
        cases = [(data, {"loss": loss, **kernel}) for data, kernel in product(sets, _KERNELS)]
        yield sample(f"For the {name} and three kernels, both cvxpy programs reach the exact value", cases, has_no_gap)


@topic.conditional(
    "The dual has a unique solution α.",
    condition="the points with y·f = 1 are affinely independent in the feature space.",
    basis="sampled",
)
def unique_alpha(rng: Generator) -> Findings:
    def is_independent(data: Data) -> bool:
        on_margin = data.signed[data.margins(plane_of(data.optimum())) == 1]
        return bool(sp.Matrix(on_margin.tolist()).rank() == len(on_margin))

    independent = filter(is_independent, [TRIO, *separable(rng), *overlapping(rng)])
    yield sample("With independent margin points α is unique", independent, lambda data: data.optimum().alpha_unique)
    twins, square = points((1, +1), (1, +1), (-1, -1)), points(*((u, v, u) for u in (1, -1) for v in (1, -1)))
    for data in (twins, square):
        best = data.optimum()
        yield counterexample(
            f"On {data}, α can be {' or '.join(map(show, best.alpha_vertices))}. Each gives w = {show(best.w)}.",
            len(best.alpha_vertices) > 1 and all(best.problem.w(vertex) == best.w for vertex in best.alpha_vertices),
        )


@topic.false(
    "The support vectors, the points with α > 0, are the points on the margin.",
    instead="a margin point can have α = 0, and a soft margin's support vector can lie inside the margin. "
    "The support vectors alone do fix w.",
)
def support_vectors(rng: Generator) -> Findings:
    data = points((0, 0, +1), (1, 0, +1), (0, 1, -1))
    best = data.optimum()
    yield counterexample(
        f"All of {data} lie on the margin, and the only optimal α is {show(best.alpha)}.",
        set(data.margins(plane_of(best))) == {1} and best.alpha_unique and 0 in best.alpha,
    )
    data = replace(PAIR, C=Fraction(1))
    best = data.optimum()
    yield counterexample(
        f"On {data}, α = {show(best.alpha)} and ξ = {show(best.slack)}.", any(best.slack[k] for k in best.support)
    )

    def others_are_idle(data: Data) -> bool:
        best = data.optimum()
        return replace(data, rows=tuple(data.rows[k] for k in best.support)).optimum().w == best.w

    yield sample("Dropping all other points leaves w as it was", separable(rng) + overlapping(rng), others_are_idle)
