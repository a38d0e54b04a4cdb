"""The options with which solve, check and grade state a problem on a few points. Its numbers stay exact."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Letters, Target, given, text
from optml.cli.textbook_options import (
    Coef0,
    Cost,
    Degree,
    Epsilon,
    Gamma,
    Kernel,
    Loss,
    Model,
    Nu,
    Sigma,
    Weights,
    kernel_options,
    numbers,
    points_of,
)
from optml.cli.typed_text import is_stated, with_settings
from optml.core.errors import InputError

if TYPE_CHECKING:
    from optml.svm.problem import SVMProblem

_WORDS = ("scale", "auto", "inf", "infinity")  # what an option for a number also takes


@dataclass(frozen=True)
class ProblemOptions:
    """The defaults are a textbook's: a hard margin, and gamma = 1."""

    model: Model = None
    cost: Cost = None
    strength: Annotated[
        str | None, text("--lambda", "NUMBER", "In place of -C: minimise lambda/2 ||w||^2 + the mean loss.")
    ] = None
    nu: Nu = None
    epsilon: Epsilon = None
    letters: Letters = None
    loss: Loss = None
    no_intercept: Annotated[bool, Option("--no-intercept", help="Fix b at 0.")] = False
    weights: Weights = None
    kernel: Kernel = "linear"
    gamma: Gamma = None
    sigma: Sigma = None
    degree: Degree = None
    coef0: Coef0 = None
    target: Target = None
    ignore: Ignore = None
    header: Header = None
    encoding: Encoding = None

    def pose(self, data: list[str]) -> "tuple[SVMProblem, list[str]]":
        """The problem on DATA, and notes on what was decided in reading it."""
        from optml.core.validation import one_of
        from optml.problems.family import FAMILY

        if is_stated(self.model):
            return self._pose_statement(str(self.model), data)
        if self.model == "perceptron":
            problem, notes = self._pose_statement(self.model, data)
            return problem, [*notes, "This is the perceptron's linear program. For its updates, use optml trace."]
        if self.letters:
            raise InputError("--set is for the letters of a statement. This model takes -C, --nu and --epsilon.")
        model = one_of(self.model or "svc", "--model", FAMILY)
        points = points_of(data, self.target, self.ignore, self.header, self.encoding, FAMILY[model].target)
        weights, notes = numbers(self.weights, "--weights"), list(points.notes)
        cost = self._cost(len(points.X) if weights is None else sum(map(Fraction, weights)), notes)
        parameters = given(C=cost, nu=_exact(self.nu, "--nu"), epsilon=_exact(self.epsilon, "--epsilon"))
        if model == "svc" and parameters.setdefault("C", None) is None and self.loss:
            raise InputError("A hard margin has no loss. Give -C as well, or leave out --loss.")
        parameters |= given(loss=self.loss and self.loss.replace("-", "_"), sample_weight=weights)
        parameters |= self._kernel()
        return optml.SVMProblem(points.X, points.y, model=model, intercept=not self.no_intercept, **parameters), notes

    def values(self) -> dict[str, Any]:
        """Of a statement's letters. --lambda then sets the letter λ, and does not stand for C."""
        typed = given(C=self.cost, nu=self.nu, epsilon=self.epsilon, **{"lambda": self.strength})
        if any(value.lower() in _WORDS for value in typed.values()):
            raise InputError("A statement's letters must be finite numbers. For a hard margin, leave the slack out.")
        return with_settings({name: Fraction(str(_exact(value, name))) for name, value in typed.items()}, self.letters)

    def _pose_statement(self, model: str, data: list[str]) -> "tuple[SVMProblem, list[str]]":
        from optml.problems.stated import StatedFormulation

        if self.loss or self.no_intercept:
            raise InputError("A statement has its own loss and intercept. Leave out --loss and --no-intercept.")
        carried = StatedFormulation.unset(model).target
        points = points_of(data, self.target, self.ignore, self.header, self.encoding, carried)
        settings = self._kernel() | given(sample_weight=numbers(self.weights, "--weights"), parameters=self.values())
        return optml.SVMProblem(points.X, points.y, model=model, **settings), list(points.notes)

    def _cost(self, n_points: Fraction | int, notes: list[str]) -> str | None:
        from optml.core.conventions import cost_from_lambda
        from optml.svm.irrationals import read_rational

        if self.strength is None:
            return _exact(self.cost, "-C")
        if self.cost is not None:
            raise InputError("--lambda takes the place of -C. Give only one of them.")
        strength = read_rational(self.strength, "--lambda")
        notes.append(f"C = 1/(λn) for λ = {strength}. With λ and the mean loss, α and the objective are λ times these.")
        return str(cost_from_lambda(strength, n_points))

    def _kernel(self) -> dict[str, Any]:
        gamma, coef0 = _exact(self.gamma, "--gamma"), _exact(self.coef0, "--coef0")
        return kernel_options(self.kernel, self.sigma, gamma=gamma, degree=self.degree, coef0=coef0)


def _exact(typed: str | None, option: str) -> str | None:
    """A fraction, as text: a model then refuses a parameter that it lacks, even at the default value."""
    from optml.svm.irrationals import read_rational

    return typed if typed is None or typed.lower() in _WORDS else str(read_rational(typed, option))
