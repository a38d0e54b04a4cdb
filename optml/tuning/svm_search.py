"""A scikit-learn meta-estimator that tunes an SVM and certifies the winner."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from optml.certificate import Certificate
from optml.core.arrays import Floats
from optml.core.display import Table
from optml.core.errors import InputError
from optml.core.progress import progress
from optml.io.models.atomic import FilePath
from optml.tuning import metadata_routing, nested_cv, search_inputs, search_report
from optml.tuning.checkpoint import Checkpoint
from optml.tuning.criteria import make_criterion
from optml.tuning.default_ranges import DefaultRanges
from optml.tuning.evaluator import Budget, Evaluator
from optml.tuning.identity import Identity
from optml.tuning.methods import Method, MethodOptions, find_method
from optml.tuning.pipelines import Estimator, last_step
from optml.tuning.sample import Features, Metadata
from optml.tuning.scorers import Scorer, Scoring
from optml.tuning.search_inputs import Seed
from optml.tuning.search_space import SearchSpace
from optml.tuning.splits import Folding
from optml.tuning.study import Study
from optml.tuning.trials import results_table
from optml.tuning.workers import BudgetSpent, Workers, quiet_fits

_ITERATIONS_AN_AXIS = 4  # with ten particles, about as many candidates for two axes as a usual grid has


def _winner_has(method: str) -> Callable[["SVMSearch"], bool]:
    return lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), method)


def _given(**metadata: object) -> Metadata:
    return {name: value for name, value in metadata.items() if value is not None}


class SVMSearch(MetaEstimatorMixin, BaseEstimator):
    """Search for the parameters with the best score, then refit on all rows and certify the winner.

    The search never scales the data. Pass a Pipeline, and its steps are fitted on each fold's training rows.

    Parameters
    ----------
    estimator : estimator
        An optml model, another scikit-learn estimator, or a Pipeline that ends in one.
    space : dict, optional
        Maps a parameter to `(low, high)` for a log range, to a list of values, or to None for a range that suits the
        kernel and the data's units. A bare name addresses the last step, or an entry of its `parameters`. "lambda"
        may stand for C, and "sigma" for gamma. By default C, nu, epsilon and gamma are searched, where the model has
        them.
    method : {"pso", "ga", "grid", "gradient"} or callable, default="pso"
        How candidates are proposed: by a particle swarm, a genetic algorithm, a grid, descent on a smooth bound, or a
        function of `(evaluator, options, rng)`.
    criterion : {"kfold", "loo", "span", "radius_margin", "sv_rate"}, default="kfold"
        How a candidate is judged: by cross-validation, by leave-one-out, or by an estimate or a bound from one fit.
    cv : int, splitter or list of (train, test) indices, default=5
        The folds of "kfold". A number means folds in row order, stratified for classes. Rows that are sorted by a
        real target are dealt among the folds in turn.
    scoring : str or callable, optional
        A scikit-learn name, or a function of `(model, X, y)`; higher is better. By default, accuracy or R².
    n_jobs : int, optional
        Fits that run at once; by default, one for each core. It changes no score.
    random_state : int, RandomState or Generator, optional
        The method's seed. numpy's global state is never used.
    max_evaluations : int, optional
        The most candidates to score.
    max_seconds : float, optional
        The time after which no more fits are begun. The first candidate and the winner's refit always finish.
    checkpoint : path, optional
        A file that the search keeps its results in, and resumes from.
    nested : int, splitter or list of (train, test) indices, optional
        Outer folds, for a score free of the optimism in `best_score_`.
    prune : bool, optional
        Whether to give up a candidate once its first folds show that it is unlikely to win. It then has no mean
        score. By default a grid scores every fold, and the other methods prune.
    return_train_score : bool, default=False
        Whether "kfold" also scores each fold's training rows. Every candidate is then fitted in full on every fold.
    per_feature : bool, default=False
        With `method="gradient"`, tune one RBF width for each feature.
    n_particles : int, default=10
        The size of the swarm or the population.
    n_iterations : int, optional
        The most steps of the method; by default 4 for each parameter, and at least 8.
    patience : int, default=5
        Stop after this many steps in a row without a better score.
    inertia : float, default=0.7298
        The share of its velocity that a particle keeps.
    cognitive : float, default=1.496
        The pull towards a particle's own best position.
    social : float, default=1.496
        The pull towards the swarm's best position.
    verbose : bool, optional
        Whether to show a progress bar on stderr; by default, only in a terminal.

    Attributes
    ----------
    best_params_ : dict
        The winner, under the names that the space uses.
    best_score_ : float
        Its score. As the best of many, it is optimistic.
    best_index_ : int
        Its row in `cv_results_`.
    best_estimator_ : estimator
        The winner, refitted on all rows.
    certificate_ : Certificate
        The proof that this fit is optimal for its parameters.
    cv_results_ : dict
        GridSearchCV's columns, with a row for each candidate, and `iteration`, `certified`, `dropped` and `error`.
        Whatever was not measured is NaN.
    scorer_ : callable
        The scorer, a function of `(model, X, y)`.
    refit_time_ : float
        Seconds that the winner's refit took.
    multimetric_ : bool
        False, since a search has one score.
    space_ : dict
        The ranges and lists that were searched.
    on_edge_ : dict
        "low" or "high", for each of the winner's parameters that lies at an end of its range.
    nested_scores_ : ndarray or None
        A score for each outer fold.
    history_ : ndarray
        The best score after each step.
    path_ : list of list of int
        The rows of `cv_results_` that each step visited.
    stopped_by_ : {"max_evaluations", "max_seconds"} or None
        The budget that ended the search.
    method_name_ : str
        The method's name.
    score_name_ : str
        What the score is, such as "cross-validated accuracy".
    n_splits_ : int
        The number of folds, or 0 for a bound.
    rows_dealt_ : bool
        Whether the rows were sorted by their target, and so were dealt among the folds.
    n_failed_ : int
        The number of candidates that could not be fitted or scored.
    classes_ : ndarray
        The winner's classes.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray
        Their names, if X had any.

    Examples
    --------
    >>> import optml
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> search = optml.SVMSearch(optml.SVC(), {"C": [0.01, 1], "sigma": [1, 10]}, method="grid").fit(X, y)
    >>> search.best_params_, round(search.best_score_, 2), search.certificate_.ok
    ({'C': 1, 'sigma': 1}, 0.98, True)
    """

    # The search only passes these on, so it is its estimator, scorer and splitter that ask for them.
    __metadata_request__fit = {"sample_weight": UNUSED, "groups": UNUSED}  # noqa: RUF012
    __metadata_request__score = {"sample_weight": UNUSED}  # noqa: RUF012

    def __init__(
        self,
        estimator: Estimator,
        space: Mapping[str, Any] | None = None,
        method: str | Method = "pso",
        criterion: str = "kfold",
        cv: Folding = 5,
        scoring: Scoring = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        *,
        max_evaluations: int | None = None,
        max_seconds: float | None = None,
        checkpoint: FilePath | None = None,
        nested: Folding = None,
        prune: bool | None = None,
        return_train_score: bool = False,
        per_feature: bool = False,
        n_particles: int = 10,
        n_iterations: int | None = None,
        patience: int = 5,
        inertia: float = 0.7298,
        cognitive: float = 1.496,
        social: float = 1.496,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.method = method
        self.criterion = criterion
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.max_evaluations = max_evaluations
        self.max_seconds = max_seconds
        self.checkpoint = checkpoint
        self.nested = nested
        self.prune = prune
        self.return_train_score = return_train_score
        self.per_feature = per_feature
        self.n_particles = n_particles
        self.n_iterations = n_iterations
        self.patience = patience
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.verbose = verbose

    def fit(
        self,
        X: Features,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: object,
    ) -> Self:
        """Run the search, and refit the winner on all rows.

        With scikit-learn's metadata routing on, each argument after `y` goes to those who request it instead.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, or with `kernel="precomputed"` their square kernel matrix.
        y : array-like of shape (n_samples,)
            Their classes or targets. A one-class model needs 1 for normal rows and −1 for outliers.
        sample_weight : array-like of shape (n_samples,), optional
            Weights for the last step's fit and for the score.
        groups : array-like of shape (n_samples,), optional
            Each row's group, for the splitter. A number of folds then keeps each group whole.
        **params : dict
            Further arguments of the estimator's `fit`.

        Returns
        -------
        SVMSearch
            This search.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, "grid", cv=2).fit(X, y)
        >>> search.best_params_
        {'C': 1}
        """
        metadata = _given(sample_weight=sample_weight, groups=groups, **params)
        budget = Budget(self.max_evaluations, self.max_seconds)
        study, space = self._study(X, y, metadata)
        outer_folds = nested_cv.outer_folds(self.nested, study)
        with quiet_fits():
            evaluator, stopped_by = self._explore(study, SearchSpace(space, DefaultRanges(study)), budget)
        if evaluator.failures():
            warnings.warn(f"Candidates were skipped. {evaluator.failure_summary()}", FitFailedWarning, stacklevel=2)
        results = results_table(list(evaluator.trials.values()), study.train_scores)
        best = int(results["rank_test_score"].argmin())
        started = time.perf_counter()
        winner = study.data.fit(study.candidate(results["params"][best]))
        refit_time = time.perf_counter() - started
        nested_scores = nested_cv.nested_scores(self, study, metadata, outer_folds) if outer_folds else None

        self.cv_results_, self.best_index_ = results, best
        self.best_estimator_, self.refit_time_ = winner, refit_time
        self.best_params_: dict[str, Any] = results["params"][best]
        self.best_score_ = float(results["mean_test_score"][best])
        self.nested_scores_, self.stopped_by_ = nested_scores, stopped_by
        self._describe(evaluator)
        return self

    def _study(self, X: Features, y: ArrayLike | None, metadata: Metadata) -> tuple[Study, Mapping[str, Any]]:
        """What the search is about, checked, and its space as it was written."""
        search_inputs.require_instance(self.estimator)
        routes = metadata_routing.fit_routes(self, metadata)
        data = search_inputs.checked_data(self.estimator, X, y, routes, self.scoring)
        space, parameters = search_inputs.checked_space(self.estimator, self.space)
        if self.return_train_score and self.criterion != "kfold":
            raise InputError('return_train_score=True needs folds. Use criterion="kfold", or leave it out.')
        study = Study(
            self.estimator,
            data,
            parameters,
            cv=list(self.cv) if isinstance(self.cv, Iterator) else self.cv,
            routes=routes,
            scoring=self.scoring,
            scorer=Scorer(self.estimator, self.scoring),
            workers=Workers(self.n_jobs),
            prune=self.method != "grid" if self.prune is None else bool(self.prune),
            train_scores=bool(self.return_train_score),
        )
        return study, space

    def _options(self, space: SearchSpace) -> MethodOptions:
        if self.per_feature and self.method in ("pso", "ga", "grid"):
            raise InputError('One width for each feature is too many axes to search blindly. Use method="gradient".')
        n_iterations = self.n_iterations
        if n_iterations is None:
            n_iterations = _ITERATIONS_AN_AXIS * max(len(space.axes), 2)
        pulls = self.inertia, self.cognitive, self.social
        return MethodOptions(self.n_particles, n_iterations, self.patience, *pulls, per_feature=self.per_feature)

    def _explore(self, study: Study, space: SearchSpace, budget: Budget) -> tuple[Evaluator, str | None]:
        """Returns the record, and the name of the budget that ended the search, if one did."""
        method, options = find_method(self.method), self._options(space)
        criterion = make_criterion(self.criterion, study)
        seed = search_inputs.as_seed(self.random_state)
        checkpoint, stopped_by = None, None
        if self.checkpoint is not None:
            chosen_seed = None if self.random_state is None else seed
            identity = Identity(criterion, space, self.method, self.criterion, options, chosen_seed)
            checkpoint = Checkpoint(self.checkpoint, criterion, space, identity, seed)
            seed = checkpoint.seed
        with progress(counting="Candidates", total=budget.max_evaluations, shown=self.verbose, keep=True) as bar:
            evaluator = Evaluator(space, criterion, budget, checkpoint, bar)
            try:
                method(evaluator, options, np.random.default_rng(seed))
            except BudgetSpent as spent:
                stopped_by = str(spent)
            evaluator.settle()
        return evaluator, stopped_by

    def _describe(self, evaluator: Evaluator) -> None:
        """Set the attributes that say how the search went."""
        criterion = evaluator.criterion
        self.space_, self.on_edge_ = evaluator.space.written(), evaluator.space.edges(self.best_params_)
        self.history_, self.path_ = evaluator.history(), evaluator.visits()
        self.score_name_, self.n_splits_, self.rows_dealt_ = criterion.label, criterion.n_splits, criterion.rows_dealt
        self.scorer_, self.multimetric_ = evaluator.study.scorer.function, False
        self.method_name_ = getattr(self.method, "__name__", str(self.method))
        self.n_failed_ = len(evaluator.failures())

    def tables(self) -> list[Table]:
        """The result, for people: `print(*search.tables())`.

        Returns
        -------
        list of Table
            The winner, its score, and notes on what to make of them.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, "grid", cv=2).fit(X, y)
        >>> "best C" in str(search.tables()[0])
        True
        """
        check_is_fitted(self)
        return [search_report.table(self)]

    def as_dict(self) -> dict[str, Any]:
        """The same result, for JSON.

        Returns
        -------
        dict
            Plain numbers, text and lists.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, "grid", cv=2).fit(X, y)
        >>> search.as_dict()["n_candidates"]
        2
        """
        check_is_fitted(self)
        return search_report.facts(self)

    def predict(self, X: Features) -> np.ndarray:
        """The winner's predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            A class or a value for each row.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, cv=2).fit(X, y)
        >>> search.predict([[1], [8]]).tolist()
        [0, 1]
        """
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(_winner_has("decision_function"))
    def decision_function(self, X: Features) -> Floats:
        """The winner's decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            f(x) for each row, or with more than two classes a score for each class.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, cv=2).fit(X, y)
        >>> (search.decision_function([[1], [8]]) > 0).tolist()
        [False, True]
        """
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    @available_if(_winner_has("predict_proba"))
    def predict_proba(self, X: Features) -> Floats:
        """The winner's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            A column for each class.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(probability=True), {"C": [1]}, cv=2).fit(X, y)
        >>> search.predict_proba([[1], [8]]).shape
        (2, 2)
        """
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    @available_if(_winner_has("predict_log_proba"))
    def predict_log_proba(self, X: Features) -> Floats:
        """The winner's class probabilities, as logarithms.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            A column for each class.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(probability=True), {"C": [1]}, cv=2).fit(X, y)
        >>> search.predict_log_proba([[1], [8]]).shape
        (2, 2)
        """
        check_is_fitted(self)
        return self.best_estimator_.predict_log_proba(X)

    @available_if(_winner_has("score_samples"))
    def score_samples(self, X: Features) -> Floats:
        """The winner's scores of how normal each row is.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            A score for each row; outliers have the lowest.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [-1, 1, 1, 1, 1, 1, 1, -1]
        >>> search = optml.SVMSearch(optml.OneClassSVM(), {"nu": [0.5]}, cv=2, scoring="roc_auc").fit(X, y)
        >>> search.score_samples([[5], [50]]).argmin().item()
        1
        """
        check_is_fitted(self)
        return self.best_estimator_.score_samples(X)

    def score(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object) -> float:
        """The winner's score on these rows, by the same `scoring` as the search.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their classes or targets.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.
        **params : dict
            Further arguments of the scorer.

        Returns
        -------
        float
            The score; higher is better.

        Examples
        --------
        >>> import optml
        >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
        >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10]}, "grid", cv=2).fit(X, y)
        >>> search.score([[1], [8]], [0, 0])
        0.5
        """
        check_is_fitted(self)
        score_params = metadata_routing.score_routes(self, _given(sample_weight=sample_weight, **params))
        scorer = Scorer(self.best_estimator_, self.scoring)
        return scorer(self.best_estimator_, search_inputs.as_sample(X, y, score_params))

    def get_metadata_routing(self) -> MetadataRouter:
        """Who may request metadata, for scikit-learn's metadata routing.

        Returns
        -------
        MetadataRouter
            It routes to the estimator, the scorer and the splitters.

        Examples
        --------
        >>> import optml
        >>> optml.SVMSearch(optml.SVC()).get_metadata_routing().consumes("fit", ["groups"])
        {'groups'}
        """
        return metadata_routing.router_of(self)

    @property
    def certificate_(self) -> Certificate:
        """The proof that the refitted winner is optimal for its parameters."""
        return last_step(self.best_estimator_)[1].certificate_

    @property
    def classes_(self) -> np.ndarray:
        """The winner's classes."""
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The features' names, if X had any."""
        return self.best_estimator_.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        return deepcopy(get_tags(self.estimator))
