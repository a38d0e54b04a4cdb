"""Solves any statement as a general convex program, with the general certificate."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from optml.certificate import CONDITIONS, Certificate
from optml.certificate.program_certificate import PROGRAM_TOL, ProgramCertificate
from optml.certificate.standard_form import Answer
from optml.certificate.verdict import DEFAULT_TOL
from optml.convex.results import ProgramSolution
from optml.convex.solving import solve
from optml.core.arrays import Floats, Matrix
from optml.core.validation import as_floats
from optml.kernels.base_space import Expansion
from optml.kernels.grams import FeatureGram
from optml.problems.program import Program
from optml.solvers import backends
from optml.svm import programs
from optml.svm.fitting import Settings
from optml.svm.stated.intercepts import room_in_program
from optml.svm.stated.stated_fit import StatedFit, StatedTask
from optml.symbolic import algebra

_ROUNDING = 1e-13  # relative; what solving the optimum's equations leaves of a 0
_LINEAR = 1e-9  # relative; a decision function that is this near to a plane at a test point is one


def features_of(task: StatedTask) -> Matrix:
    """The rows' own features, or a factor Φ of a kernel's matrix, K = ΦΦᵀ. The data must not have been centred."""
    programs.require_fits(task.data, len(task.rows), len(task.rows), "primal")
    features = task.data.space.features(task.rows)[0]
    return sparse.csr_array(features) if sparse.issparse(features) else features


def solve_program(program: Program, settings: Settings) -> ProgramSolution:
    """The general certificate's own tolerance stands in for the standard form's default."""
    solver = "CLARABEL" if settings.solver == "native" else settings.solver
    limits = backends.limit_options(solver, settings.max_iter, settings.time_limit)
    tol = PROGRAM_TOL if settings.tol == DEFAULT_TOL else settings.tol
    return solve(program, solver, tol=tol, options=limits | dict(settings.options or {}), polish=settings.polish)


def as_certificate(judged: ProgramCertificate, task: StatedTask) -> Certificate:
    """The general certificate in the shape that fitted models keep. Its two objectives are the proved bounds."""
    (low, high), space = judged.bounds, task.data.space
    primal, dual = (high, low) if task.formulation.statement.sign > 0 else (low, high)
    return Certificate(
        primal=primal,
        dual=dual,
        gap=judged.least_gap if judged.ok and not judged.proved else judged.gap,
        residuals=judged.residuals,
        worst_points=dict.fromkeys(CONDITIONS),
        tol=judged.tol,
        notes=(*space.notes, *judged.notes),
        statements=task.formulation.conditions,
        convex=space.convex and (judged.proved or not judged.ok),
    )


def fit_as_program(task: StatedTask, settings: Settings) -> StatedFit:
    formulation, features = task.formulation, features_of(task)
    derived, program = formulation.derived, formulation.program("rewritten", features, task.y, task.weights)
    solution = solve_program(program, settings)
    known = {variable.name() for variable in program.problem.variables()}
    values = {name: solution.value(name) for name in derived.rewritten.unknown_names if name in known}
    prices = zip(map(algebra.name_of, derived.surpluses), program.constraints.values(), strict=True)
    multipliers = {name: solution.multiplier(each) for name, each in prices if name in derived.statement.unknown_names}

    if settings.polish and solution.certificate.ok:
        values |= _with_exact_zeros(task, features, values)
    plane = _plane(task, features, values)
    w, square, offset = plane or (np.zeros(features.shape[1]), 0.0, 0.0)
    if isinstance(task.data.space.gram, FeatureGram):
        expansion = Expansion(np.zeros(0, dtype=np.int64), np.zeros(0), w, offset)
    else:  # Φ's columns are orthogonal, so w = Φᵀβ is solved column by column
        expansion = Expansion(task.rows, features @ (w / (features**2).sum(axis=0).clip(1e-300)), None, offset)
    has_own_axes = task.data.kernel.name == "linear"
    shown = [u for u in derived.primal.unknowns if has_own_axes or algebra.FEATURES not in algebra.dimensions_of(u)]
    slack = np.asarray(values.get("xi", ()))
    assert solution.report is not None
    return StatedFit(
        answer=Answer(np.zeros(0), np.zeros(0)),
        expansion=expansion,
        certificate=as_certificate(solution.certificate, task),
        report=solution.report,
        raw_certificate=None if solution.raw_certificate is None else as_certificate(solution.raw_certificate, task),
        limit=None,
        solved_by=solution.solved_by,
        values={name: values[name] for name in map(algebra.name_of, shown) if name in values},
        objective=solution.objective,
        multipliers=lambda: multipliers,
        slack=(lambda: slack) if slack.shape == task.rows.shape else None,
        square=square,
        squared_norm=lambda: float(w @ w),
        has_decision=plane is not None,
        room=partial(room_in_program, program.problem, formulation.intercept_factors),
    )


def _with_exact_zeros(task: StatedTask, features: Matrix, values: dict[str, Any]) -> dict[str, Floats]:
    """The vectors of f, without the entries that move it by less than its rounding, as at a kink of ‖w‖₁."""
    factors, scalars = task.formulation.plane_factors or {}, task.formulation.intercept_factors
    sizes = np.ravel(np.sqrt((features * features).sum(axis=0) / features.shape[0]))
    effects = {name: np.abs(values[name]) * sizes for name in factors if name not in scalars}
    size = max([np.abs(task.y).max(), *(effect.max() for effect in effects.values())])
    is_noise = {name: (effect < _ROUNDING * size) & (sizes > 0) for name, effect in effects.items()}
    return {name: np.where(noise, 0.0, values[name]) for name, noise in is_noise.items()}


def _plane(task: StatedTask, features: Matrix, values: dict[str, Any]) -> tuple[Floats, float, float] | None:
    """f(x) as w·x + square·x·x + offset, if the statement has an f of that shape."""
    decision, width = task.formulation.decision, features.shape[1]
    if decision is None:
        return None
    letters = {name: as_floats(value, name, np.ndim(value)) for name, value in task.formulation.parameters.items()}
    letters |= values | {"x": features, "y": task.y, "t": task.y}
    if decision.vector is not None:
        vector = values[decision.vector]
        linear, square, offset = map(float, decision.coefficients(letters, vector @ vector))
        return linear * vector, square, offset
    # As with w = u − v, or w = Σ aⱼxⱼ: f is read off at the origin and along each axis, and checked at one more point.
    probe = np.sin(np.arange(1.0, width + 1))
    points = sparse.vstack([sparse.csr_array((1, width)), sparse.eye_array(width), probe[None]], format="csr")
    found = np.ravel(decision(points.toarray(), letters))
    offset, w = float(found[0]), found[1:-1] - found[0]
    return (w, 0.0, offset) if abs(found[-1] - w @ probe - offset) <= _LINEAR * np.abs(found).sum() else None
