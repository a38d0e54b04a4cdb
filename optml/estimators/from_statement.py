"""A statement as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from optml.certificate import DEFAULT_TOL
from optml.core import threads
from optml.core.errors import InputError
from optml.estimators import one_vs_one
from optml.estimators.class_weights import ClassWeight
from optml.estimators.classifier import KernelClassifier
from optml.estimators.machine import Gamma, KernelChoice, KernelMachine
from optml.estimators.regressors import KernelRegressor
from optml.problems.registry import CATALOGUE, MODELS, is_statement, model_for
from optml.svm.fitting import Settings
from optml.svm.pair_fits import PairFits
from optml.svm.training import TrainingSet

if TYPE_CHECKING:
    from optml.svm.stated.stated_fit import StatedFit

_PREFIX = "parameters__"


class StatementMachine(KernelMachine):
    """What `Classifier` and `Regressor` share. Each of the statement's parameters is one of the estimator's too."""

    statement: str
    parameters: Mapping[str, Any] | None
    target: ClassVar[Any]
    shrinking, warm_start, verbose = True, False, False

    def formulation(self) -> Any:
        """The statement with its parameters checked.

        Returns
        -------
        StatedFormulation

        Examples
        --------
        >>> import optml
        >>> optml.Regressor("quantile", parameters={"tau": 0.9}).formulation().parameters
        {'C': 1, 'tau': 0.9}
        """
        from optml.problems.stated import StatedFormulation

        formulation = StatedFormulation.of(self.statement, self.parameters, self._reading_of_y(), C=1.0)
        if formulation.target != self.target:
            wanted = "labels y_i" if self.target == "classes" else "targets t_i"
            raise InputError(f"A {type(self).__name__} needs a statement with {wanted}, and this one has none.")
        if formulation.decision is None:
            raise InputError("This statement has no decision function, such as w.x + b, so it cannot predict.")
        return formulation

    def _reading_of_y(self) -> Any:
        """A regressor's own text may call its targets yᵢ."""
        return (
            "values"
            if self.target == "values" and isinstance(self.statement, str) and is_statement(self.statement)
            else None
        )

    def _letters(self) -> dict[str, Any]:
        """Each parameter of the statement with its value, or None if it has none yet."""
        from optml.symbolic.binding import named_parameters
        from optml.symbolic.reading import read_statement

        try:
            named = model_for(self.statement)
            statement = read_statement(named.statement, self._reading_of_y())
            letters = {name: 1.0 if name == "C" else None for name in statement.parameter_names}
            return letters | dict(named.defaults) | named_parameters(statement, self.parameters)
        except (InputError, AttributeError):  # `fit` is where scikit-learn expects a bad parameter to be refused
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments and, if `deep`, each of the statement's parameters as "parameters__NAME".

        Parameters
        ----------
        deep : bool

        Returns
        -------
        dict

        Examples
        --------
        >>> import optml
        >>> optml.Regressor("quantile").get_params()["parameters__tau"]
        0.5
        """
        own = {f"{_PREFIX}{name}": value for name, value in self._letters().items()} if deep else {}
        return super().get_params(deep=False) | own

    def set_params(self, **params: Any) -> Self:
        """Set the constructor's arguments, or one of the statement's parameters as "parameters__tau" or "tau".

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self

        Examples
        --------
        >>> import optml
        >>> optml.Regressor("quantile").set_params(tau=0.9).parameters
        {'tau': 0.9}
        """
        arguments = super().get_params(deep=False)
        for name in params.keys() & arguments.keys():
            setattr(self, name, params.pop(name))
        letters = self._letters() if params else {}
        for key, value in params.items():
            if (name := key.removeprefix(_PREFIX)) not in letters:
                raise InputError(f"{key!r} is no parameter. The statement has {', '.join(letters) or 'none'}.")
            if value is not letters[name] and not (isinstance(value, int | float) and value == letters[name]):
                self.parameters = {**(self.parameters or {}), name: value}
        return self

    def _spelt_out(self) -> dict[str, Any]:
        """What takes the place of a registered name in a model file, since another process will not know the name."""
        named = model_for(self.statement)
        if named.name not in MODELS.keys() - CATALOGUE:
            return {}
        return {"statement": named.statement, "parameters": self._letters()}

    def _thin_out(self, data: TrainingSet, formulation: Any, fits: PairFits) -> None:
        """A statement's multipliers are kept as they were found."""

    def _fit_pairs(self, data: TrainingSet, formulation: Any, settings: Settings, earlier: list[Any]) -> PairFits:
        from optml.svm.stated.fitting_statements import fit_statement
        from optml.svm.stated.stated_fit import StatedTask

        if not formulation.treats_copies_alike:
            raise InputError("An estimator's parameters cannot have a value for each point. Use sample_weight.")
        cached = data.cached(self.cache_size) if formulation.has_standard_form else data
        form = "dual" if formulation.has_standard_form else "primal"

        def fit_pair(pair: tuple[int, int]) -> "StatedFit":
            fit = fit_statement(StatedTask.of(cached, formulation, pair), replace(settings, form=form))
            if fit.square or not fit.has_decision:
                raise InputError(
                    "An estimator needs a decision function that is linear in the features, as w.x + b is."
                )
            return fit

        pairs = one_vs_one.class_pairs(data.n_classes)
        in_threads = cached is data and settings.solver == "native" and formulation.has_standard_form
        solved = threads.each(fit_pair, pairs) if in_threads and len(pairs) > 1 else list(map(fit_pair, pairs))
        fits = PairFits(len(pairs), solved[0].certificate, None)
        for index, fit in enumerate(solved):
            fits.add(index, fit)
        return fits


class Classifier(StatementMachine, KernelClassifier):
    """A classifier that is stated as in a book. Several classes are fitted one against one.

    Parameters
    ----------
    statement : str
        A primal with labels y_i, or a name from the catalogue such as "ls-svm", "l1-svm" or "logistic".
    parameters : dict, optional
        Values for the statement's letters. A search reaches one as "parameters__tau" or "tau". C is 1 unless given.
    kernel, degree, gamma, coef0
        As in `SVC`. A statement whose dual takes no kernel needs "linear", which is the default here.
    tol : float
        The certificate's tolerance. A statement that the native engine cannot take has 1e-6 by default.
    cache_size, max_iter, solver, indefinite, n_jobs
        As in `SVC`. "native" uses Clarabel where the dual is not a box with up to two sums.
    class_weight, probability, decision_function_shape, break_ties
        As in `SVC`.

    Attributes
    ----------
    certificate_ : Certificate
        The proof of optimality.
    classes_, coef_, intercept_, support_, support_vectors_, dual_coef_, solved_by_
        As in `SVC`. A linear model that is no sum over the points has no support vectors.

    Examples
    --------
    >>> import optml
    >>> text = "minimise 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w.x_i + b))^2 over w, b"
    >>> model = optml.Classifier(text, parameters={"C": 10}, kernel="rbf").fit([[0], [1], [2]], ["a", "b", "a"])
    >>> print(model.predict([[0.9]]), model.certificate_.ok)
    ['b'] True
    """

    model, target = "classifier", "classes"

    def __init__(
        self,
        statement: str = "svc",
        parameters: Mapping[str, Any] | None = None,
        *,
        kernel: KernelChoice = "linear",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = DEFAULT_TOL,
        cache_size: float = 500,
        max_iter: int = -1,
        solver: str = "native",
        indefinite: str = "auto",
        n_jobs: int | None = None,
        class_weight: ClassWeight = None,
        probability: bool = False,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
    ) -> None:
        self._remember(locals())


class Regressor(StatementMachine, KernelRegressor):
    """A regressor that is stated as in a book.

    Parameters
    ----------
    statement : str
        A primal with targets t_i or y_i, or a name from the catalogue such as "quantile" or "ridge".
    parameters : dict, optional
        Values for the statement's letters. A search reaches one as "parameters__tau" or "tau". C is 1 unless given.
    kernel, degree, gamma, coef0
        As in `SVC`. A statement whose dual takes no kernel needs "linear", which is the default here.
    tol : float
        The certificate's tolerance. A statement that the native engine cannot take has 1e-6 by default.
    cache_size, max_iter, solver, indefinite, n_jobs
        As in `SVC`. "native" uses Clarabel where the dual is not a box with up to two sums.

    Attributes
    ----------
    certificate_ : Certificate
        The proof of optimality.
    coef_, intercept_, support_, support_vectors_, dual_coef_, solved_by_
        As in `SVR`. A linear model that is no sum over the points has no support vectors.

    Examples
    --------
    >>> import optml
    >>> model = optml.Regressor("quantile", parameters={"tau": 0.9, "C": 10}).fit([[0], [0], [1], [1]], [0, 1, 2, 3])
    >>> print(model.predict([[0], [1]]).round(6))
    [1. 3.]
    """

    model, target = "regressor", "values"

    def __init__(
        self,
        statement: str = "ridge",
        parameters: Mapping[str, Any] | None = None,
        *,
        kernel: KernelChoice = "linear",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = DEFAULT_TOL,
        cache_size: float = 500,
        max_iter: int = -1,
        solver: str = "native",
        indefinite: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._remember(locals())
