"""Each constant and each constraint of each cvxpy program, changed by 1%, must be exposed."""

import cvxpy as cp
import numpy as np
import pytest
from samples import blobs

import optml
from optml.problems import perceptron, radius
from optml.problems.program import Program

X, Y = blobs(14, distance=0.5, seed=3)
T = X[:, 0] + np.sin(3 * X[:, 1]) + 0.5
PROBLEMS = {
    "hard": lambda: optml.SVMProblem(X + 1.5 * Y[:, None] + 1, Y, C=None),
    "soft": lambda: optml.SVMProblem(X, Y, C=0.7),
    "squared": lambda: optml.SVMProblem(X, Y, C=0.7, loss="squared_hinge"),
    "nu-svc": lambda: optml.SVMProblem(X, Y, model="nu-svc", nu=0.66),
    "svr": lambda: optml.SVMProblem(X, T, model="svr", C=0.7, epsilon=0.2),
    "nu-svr": lambda: optml.SVMProblem(X, T, model="nu-svr", C=0.7, nu=0.45),
    "one-class": lambda: optml.SVMProblem(X + 3, model="one-class", nu=0.3),
}


def constants(node):
    return [node] if isinstance(node, cp.Constant) else [found for arg in node.args for found in constants(arg)]


def with_constant(node, old, new):
    if node is old:
        return new
    return node.copy([with_constant(arg, old, new) for arg in node.args]) if node.args else node


def mutated(program, index):
    """The program with its change number `index`, or None once there are no more."""
    objective, constraints = program.problem.objective, program.constraints
    changes = [("objective", objective.copy([1.01 * objective.expr]))]
    for name, part in [("objective", objective), *constraints.items()]:
        for old in constants(part):
            if np.any(old.value) and name not in ("balance", "same_mean"):  # a multiple of 0 = 0 is no change
                changes.append((name, with_constant(part, old, cp.Constant(1.01 * old.value))))
    for name, constraint in constraints.items():
        changes.append((name, constraint.copy([constraint.args[0] - 0.01, constraint.args[1]])))
    if index >= len(changes):
        return None
    parts = {"objective": objective, **constraints} | dict([changes[index]])
    named = {name: value for name, value in vars(program).items() if name not in ("problem", "constraints")}
    return Program.of(parts.pop("objective"), parts, **named)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_no_mutant_is_quietly_solved(name, form, monkeypatch):
    problem = PROBLEMS[name]()
    kind, best = type(problem.formulation), problem.solve(form)
    right, exposed = getattr(kind, form), 0
    for index in range(100):
        if mutated(right(problem.formulation, X, problem.y, np.ones(14)), index) is None:
            break
        monkeypatch.setattr(kind, form, lambda *arguments, k=index: mutated(right(*arguments), k))
        try:
            quiet = problem.solve(form)
        except optml.FormulationError as error:
            exposed += "disagree" in str(error)
        else:  # only a change that leaves the optimum where it was may pass, such as ξ ≥ −0.01 with squared slack
            assert quiet.report.objective == pytest.approx(best.objective, rel=1e-6) and quiet.raw_certificate.ok
    assert exposed >= index - 1 >= 4


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_lost_constraint_is_an_error(kernel, monkeypatch):
    problem = optml.SVMProblem(X, Y, kernel=kernel)
    right = type(problem.formulation).dual

    def unbalanced(*arguments):
        program = right(*arguments)
        constraints = {name: each for name, each in program.constraints.items() if name != "balance"}
        return Program.of(program.problem.objective, constraints, w=program.w, alpha=program.alpha)

    monkeypatch.setattr(type(problem.formulation), "dual", unbalanced)
    with pytest.raises(optml.FormulationError, match="disagree"):
        problem.solve()


OTHERS = {  # each has a twin that is written apart from it
    "least slack": (lambda: perceptron.least_slack(X, Y), lambda: perceptron.least_slack_dual(X, Y)),
    "ball": (lambda: radius.primal(X + 1), lambda: radius.dual((X + 1) @ (X + 1).T)),
}


@pytest.mark.parametrize("name", OTHERS)
def test_the_other_programs_meet_their_duals_and_no_mutant_does(name):
    primal, dual = (write().problem.solve("CLARABEL") for write in OTHERS[name])
    assert primal == pytest.approx(dual, rel=1e-7)
    for write in OTHERS[name]:
        mutants = [program for index in range(30) if (program := mutated(write(), index)) is not None]
        same = [each for each in mutants if each.problem.solve("CLARABEL") == pytest.approx(primal, rel=1e-6)]
        assert len(same) <= 2 < len(mutants) - 2  # rescaling x, or the labels inside y·(w·x + b), leaves an LP's value
