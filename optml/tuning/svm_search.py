"""A scikit-learn meta-estimator that tunes an SVM and certifies the winner."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from optml.core.display import Table
from optml.core.errors import InputError
from optml.core.progress import progress
from optml.tuning import nested_cv as nested
from optml.tuning import search_inputs as inputs
from optml.tuning import search_report as report
from optml.tuning.checkpoint import Checkpoint, identity
from optml.tuning.criteria import make_criterion
from optml.tuning.cross_validation import make_scorer
from optml.tuning.default_ranges import defaults_for
from optml.tuning.evaluator import Budget, BudgetSpent, Evaluator
from optml.tuning.methods import MethodOptions, find_method
from optml.tuning.pipelines import last_step, weight_arguments
from optml.tuning.search_space import SearchSpace
from optml.tuning.study import Study
from optml.tuning.trials import results_table
from optml.tuning.workers import Workers, quiet_fits


def _winner_has(method: str) -> Callable[[Any], bool]:
    return lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), method)


class SVMSearch(MetaEstimatorMixin, BaseEstimator):
    """Search for the parameters with the best score, then refit on all rows.

    `space` maps a parameter to (low, high) for a log range, to a list of values, or to None for a range that suits the
    kernel and the data's units. By default C, nu, epsilon and gamma are searched, where the model has them. The search
    never scales: pass a Pipeline, where a bare name addresses the last step.

    method : "pso", "ga", "grid", "gradient", or a function as `optml.tuning.methods` describes.
    criterion : "kfold", with scikit-learn's `cv` and `scoring`; "loo"; or a bound: "sv_rate", "radius_margin", "span".
    n_jobs : fits that run at once (None: all cores). It does not change the result.
    max_evaluations, max_seconds : budgets. `patience` also stops a method after that many iterations without a gain.
    checkpoint : a file that the search keeps its results in, and resumes from.
    nested : outer folds, for a score free of the optimism in `best_score_`.
    prune : give up a candidate once its first folds show that it cannot win.
    per_feature : with method="gradient", tune one RBF width for each feature.
    n_particles, n_iterations : the size of the swarm or population, and its most steps (None: 4 for each parameter).
    inertia, cognitive, social : the swarm's w, c₁ and c₂.
    verbose : a progress bar on stderr; None shows it only in a terminal.

    Fitted: `best_params_`, `best_score_`, `best_index_`, `best_estimator_`, `certificate_`, `cv_results_`, `space_`,
    `on_edge_`, `nested_scores_`, `history_`, `path_`, `stopped_by_`, `method_name_`, `score_name_`, `n_splits_`
    and `n_failed_`.
    """

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any] | None = None,
        method: Any = "pso",
        criterion: str = "kfold",
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        *,
        max_evaluations: int | None = None,
        max_seconds: float | None = None,
        checkpoint: Any = None,
        nested: Any = None,
        prune: bool = True,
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
        self.per_feature = per_feature
        self.n_particles = n_particles
        self.n_iterations = n_iterations
        self.patience = patience
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Run the search. `sample_weight` goes to the last step and to the score, and `groups` to the splitter."""
        data = inputs.checked_data(self.estimator, X, y, sample_weight, self.scoring)
        space, names = inputs.checked_space(self.estimator, self.space)
        cv = list(self.cv) if isinstance(self.cv, Iterator) else self.cv
        study = Study(self.estimator, data, names, cv, groups, self.scoring, Workers(self.n_jobs), self.prune)
        outer = nested.outer_folds(self.nested, study)
        with quiet_fits():
            evaluator, stopped_by = self._explore(study, SearchSpace(space, defaults_for(study)))
        if evaluator.failures():
            warnings.warn(f"Candidates were skipped. {evaluator.failure_summary()}", FitFailedWarning, stacklevel=2)
        results = results_table(list(evaluator.trials.values()))
        best = int(results["rank_test_score"].argmin())
        winner = study.candidate(results["params"][best])
        winner.fit(data.X, data.y, **weight_arguments(winner, data.weights))
        self.nested_scores_ = nested.nested_scores(self, study, outer) if outer else None
        self.cv_results_, self.best_index_, self.best_estimator_ = results, best, winner
        self.best_params_, self.best_score_ = results["params"][best], float(results["mean_test_score"][best])
        self.space_, self.on_edge_ = evaluator.space.written(), evaluator.space.edges(self.best_params_)
        self.history_, self.path_, self.stopped_by_ = evaluator.history(), evaluator.visits(), stopped_by
        self.score_name_, self.n_splits_ = evaluator.criterion.label, evaluator.criterion.n_splits
        self.method_name_ = getattr(self.method, "__name__", str(self.method))
        self.n_failed_ = len(evaluator.failures())
        return self

    def _explore(self, study: Study, space: SearchSpace) -> tuple[Evaluator, str | None]:
        """Returns the record, and the name of the budget that ended the search, if one did."""
        method, budget = find_method(self.method), Budget(self.max_evaluations, self.max_seconds)
        if self.per_feature and self.method in ("pso", "ga", "grid"):
            raise InputError('One width for each feature is too many axes to search blindly. Use method="gradient".')
        weights = self.inertia, self.cognitive, self.social
        n_iterations = 4 * max(len(space.axes), 2) if self.n_iterations is None else self.n_iterations
        options = MethodOptions(self.n_particles, n_iterations, self.patience, *weights, per_feature=self.per_feature)
        criterion, seed = make_criterion(self.criterion, study), inputs.as_seed(self.random_state)
        checkpoint, stopped_by = None, None
        if self.checkpoint is not None:
            settings = self.method, self.criterion, self.n_particles, weights, self.prune, self.per_feature
            chosen_seed = None if self.random_state is None else seed
            checkpoint = Checkpoint(self.checkpoint, identity(criterion, space, settings, chosen_seed), seed)
            seed = checkpoint.seed
        with progress(counting="Candidates", total=budget.max_evaluations, shown=self.verbose, keep=True) as bar:
            evaluator = Evaluator(
                space, criterion, budget, checkpoint, lambda done, caption: bar.update(caption, done=done)
            )
            try:
                method(evaluator, options, np.random.default_rng(seed))
            except BudgetSpent as spent:
                stopped_by = str(spent)
            evaluator.settle()
        return evaluator, stopped_by

    def tables(self) -> list[Table]:
        """The result, for people: `print(*search.tables())`."""
        check_is_fitted(self)
        return [report.table(self)]

    def as_dict(self) -> dict[str, Any]:
        """The same result, for JSON."""
        check_is_fitted(self)
        return report.facts(self)

    def predict(self, X: Any) -> np.ndarray:
        """The winner's predictions."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(_winner_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The winner's decision values."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    @available_if(_winner_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The winner's class probabilities."""
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The winner's score on these rows, by the same `scoring` as the search."""
        check_is_fitted(self)
        data = inputs.as_part(X, y, sample_weight)
        return float(
            make_scorer(self.best_estimator_, self.scoring)(self.best_estimator_, data.X, data.y, data.weights)
        )

    @property
    def certificate_(self) -> Any:
        """The proof that the refitted winner is optimal for its parameters."""
        return last_step(self.best_estimator_)[1].certificate_

    @property
    def classes_(self) -> np.ndarray:
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.best_estimator_.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        return deepcopy(get_tags(self.estimator))
