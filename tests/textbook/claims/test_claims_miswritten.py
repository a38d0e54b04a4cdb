"""`verify` fails when one of the package's programs is miswritten, and only then."""

from dataclasses import replace

import cvxpy as cp
import pytest

import optml
from optml.problems import perceptron
from optml.problems.registry import MODELS
from optml.problems.svm import SVM


def restated(program, objective=None, **changes):
    """The program with another objective, or with constraints replaced. None removes one."""
    constraints = {name: kept for name, kept in (program.constraints | changes).items() if kept is not None}
    goal = program.problem.objective if objective is None else type(program.problem.objective)(objective)
    return replace(program, problem=cp.Problem(goal, list(constraints.values())), constraints=constraints)


def goal(program):
    return program.problem.objective.expr


def without(name):
    return lambda program, *_: restated(program, **{name: None})


def dual_loses_half(p, *_):
    return restated(p, 2 * goal(p) - cp.sum(p.alpha)) if p.w is None else restated(p, goal(p) - cp.sum_squares(p.w) / 2)


def only_gram_form_loses_balance(p, svm, features, *_):
    return p if features is not None else restated(p, balance=None)


def cap_doubled(p, svm, features, y, weights, *_):
    return restated(p, cap=p.alpha <= 2 * svm.C * weights) if "cap" in p.constraints else p


def cap_over_n(p, svm, features, y, weights, *_):
    return restated(p, cap=p.alpha <= svm.C * weights / len(y)) if "cap" in p.constraints else p


def ridge_doubled(p, svm, features, y, weights, *_):
    return p if svm.loss == "hinge" else restated(p, goal(p) - (1 / (4 * svm.C * weights)) @ cp.square(p.alpha))


def primal_loses_half(p, *_):
    return restated(p, goal(p) + cp.sum_squares(p.w) / 2)


def intercept_penalised(p, *_):
    return restated(p, goal(p) + cp.square(p.b) / 2)


def intercept_fixed(p, *_):
    return restated(p, through_origin=p.b == 0)


def margin_of(least):
    def mistake(p, *arguments):
        X, y = arguments[1:3] if isinstance(arguments[0], SVM) else arguments[:2]
        return restated(p, margin=cp.multiply(y, X @ p.w + p.b) >= least)

    return mistake


MISTAKES = {
    "dual: lost ½": (SVM, "dual", dual_loses_half, "hard-margin-dual soft-margin-dual strong-duality"),
    "dual: no Σαy = 0": (SVM, "dual", without("balance"), "hard-margin-dual soft-margin-dual strong-duality"),
    "dual: no Σαy = 0 for kernels": (SVM, "dual", only_gram_form_loses_balance, "strong-duality"),
    "dual: no α ≥ 0": (SVM, "dual", without("nonnegative"), "hard-margin-dual soft-margin-dual"),
    "dual: no α ≤ C": (SVM, "dual", without("cap"), "soft-margin-dual strong-duality"),
    "dual: α ≤ 2C": (SVM, "dual", cap_doubled, "soft-margin-dual strong-duality"),
    "dual: α ≤ C/n": (SVM, "dual", cap_over_n, "soft-margin-dual"),
    "dual: α²/2C": (SVM, "dual", ridge_doubled, "strong-duality"),
    "primal: lost ½": (SVM, "primal", primal_loses_half, "widest-margin strong-duality"),
    "primal: no ξ ≥ 0": (SVM, "primal", without("nonnegative"), "strong-duality"),
    "primal: b penalised": (SVM, "primal", intercept_penalised, "widest-margin strong-duality"),
    "primal: y·f ≥ 0": (SVM, "primal", margin_of(0), "widest-margin"),
    "feasibility: y·f ≥ 0": (perceptron, "feasibility", margin_of(0), "farkas-alternative"),
    "feasibility: y·f ≥ 1/1000": (perceptron, "feasibility", margin_of(1e-3), "farkas-alternative"),
    "feasibility: no b": (perceptron, "feasibility", intercept_fixed, "farkas-alternative"),
    "slack: no ξ ≥ 0": (perceptron, "least_slack", without("slack_nonnegative"), "least-slack-duality"),
    "slack: no b": (perceptron, "least_slack", intercept_fixed, "least-slack-duality"),
    "slack dual: no Σαy = 0": (perceptron, "least_slack_dual", without("balance"), "least-slack-duality"),
    "slack dual: no Σαyx = 0": (perceptron, "least_slack_dual", without("same_mean"), "least-slack-duality"),
    "slack dual: α ≤ 2": (
        perceptron,
        "least_slack_dual",
        lambda p, *_: restated(p, upper=p.alpha <= 2),
        "least-slack-duality",
    ),
    "γ: lost ½": (perceptron, "novikoff_margin", lambda p, *_: restated(p, 2 * goal(p)), "novikoff"),
    "γ: b is free": (perceptron, "novikoff_margin", lambda p, *_: restated(p, cp.sum_squares(p.w) / 2), "novikoff"),
}


def miswrite(monkeypatch, module, name, mistake):
    right = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: mistake(right(*arguments), *arguments))


@pytest.mark.parametrize(("module", "name", "mistake", "claims"), MISTAKES.values(), ids=MISTAKES)
def test_a_miswritten_program_fails_its_claims(monkeypatch, module, name, mistake, claims):
    miswrite(monkeypatch, module, name, mistake)
    report = optml.verify(claims.split())
    assert not report.ok and report.failed == claims.split()
    for result in report.results.values():  # by a wrong number, not by a crash
        assert not all(finding.ok for finding in result.findings), result


def test_the_whole_catalogue_fails_only_where_the_program_is_used(monkeypatch):
    miswrite(monkeypatch, SVM, "dual", cap_doubled)
    assert optml.verify().failed == ["soft-margin-dual", "strong-duality"]


def test_restating_a_program_unchanged_fails_nothing(monkeypatch):
    for module, name in {mistake[:2] for mistake in MISTAKES.values()}:
        miswrite(monkeypatch, module, name, lambda program, *_: restated(program, goal(program)))
    assert optml.verify({claim for *_, claims in MISTAKES.values() for claim in claims.split()}).ok


@pytest.mark.parametrize(("formulation", "claim"), [("hard", "hard-margin-dual"), ("soft", "soft-margin-dual")])
def test_a_miswritten_symbolic_primal_fails_the_proof(monkeypatch, formulation, claim):
    lost_half = MODELS[formulation].statement.replace("1/2 ", "")
    monkeypatch.setitem(MODELS, formulation, replace(MODELS[formulation], statement=lost_half))
    first = optml.verify(claim).results[claim].findings[0]
    assert first.kind == "proof" and not first.ok
