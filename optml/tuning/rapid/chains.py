"""One task: candidates that share a kernel, solved in turn on one fold, each from the answer before."""

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from optml.certificate.standard_form import Answer
from optml.core.arrays import Floats
from optml.core.validation import as_matrix, positive
from optml.estimators.one_vs_one import class_pairs
from optml.kernels.grams import FeatureGram
from optml.solvers.native import rough
from optml.svm.training import TrainingSet
from optml.tuning.cross_validation import FIT_FAILURES, CrossValidation, FoldScore, failed
from optml.tuning.rapid import distances
from optml.tuning.rapid.scoring import outcome_of, precision_needed
from optml.tuning.rapid.starts import Start, carried_over

ON_ONE_KERNEL = ("C", "nu", "epsilon")  # what may differ within a chain
_FIRST_TRY = {"classes": 1e-2, "values": 2e-3}  # KKT violation, in the problem's unit
_FINEST = 1e-8


class Chain(NamedTuple):
    fold: int
    candidates: list[dict[str, Any]]  # under the model's own names
    start: Start | None


def solve_chain(folds: CrossValidation, chain: Chain) -> list[tuple[FoldScore, Start | None]]:
    """Each candidate's outcome, and its answer if that can serve as a start."""
    solver, results = _Solver(folds, chain), []
    for params in chain.candidates:
        try:
            with np.errstate(all="ignore"):
                results.append((solver.outcome(params), solver.start))
        except FIT_FAILURES as error:
            results.append((failed(error), None))
    return results


class _Solver:
    def __init__(self, folds: CrossValidation, chain: Chain) -> None:
        self.model, self.scorer, self.score_name = copy(folds.model), folds.scorer, folds.score_name
        self.fold, self.start = folds.fold(chain.fold), chain.start
        self.train, self.test = self.fold.train, self.fold.test
        fits = folds.kept and len(folds.splits) * len(folds.data.y) ** 2 <= distances.KEPT_DISTANCES
        self.may_share = fits and "class_weight" not in chain.candidates[0]
        self.data: TrainingSet | None = None
        self.model.warm_start, self.model.verbose = True, False

    def outcome(self, params: dict[str, Any]) -> FoldScore:
        model = self.model
        vars(model).update(params)
        values = self._rough_values()
        certified = False
        if values is None:
            values = model.fit(self.train.X, self.train.y, self.train.weights)._model(as_matrix(self.test.X))
            self.start, certified = None, model.certificate_.ok
        outcome = outcome_of(model, values, self.test, self.score_name, self.scorer)
        return replace(outcome, certified=True) if certified else outcome

    def _rough_values(self) -> Floats | None:
        """None where only a whole fit will do: Newton's method on explicit features is no faster for stopping early,
        and it takes a certificate to tell that there is no margin, or that float64 has too few digits."""
        model, formulation = self.model, self.model.formulation()
        if formulation.needs_margin or getattr(formulation, "C", 0) == np.inf or model.kernel == "linear":
            return None
        data = self.data or self._prepare(formulation)
        if isinstance(data.gram, FeatureGram):
            return None
        tasks = [data.task(formulation, pair) for pair in class_pairs(data.n_classes)]
        betas = self._first_betas(tasks)
        goal = _FIRST_TRY[formulation.target] * min(task.form.unit for task in tasks)
        finest = _FINEST * max(task.form.unit for task in tasks)
        while True:
            solved = [rough.solve(task.form, goal, beta) for task, beta in zip(tasks, betas, strict=True)]
            answers: list[Answer] = [answer for answer, _ in solved]
            betas, violation = [answer.beta for answer in answers], max(violation for _, violation in solved)
            if not violation <= goal:
                return None
            values = self.decide([task.expansion(answer) for task, answer in zip(tasks, answers, strict=True)])
            needed = max(precision_needed(model, values, self.test, self.score_name), finest)
            if not violation > needed:
                self.start = Start(
                    np.concatenate([answer.beta for answer in answers], dtype=np.float32), tasks[0].terms.cap
                )
                return values
            goal = max(needed / 3, finest)

    def _prepare(self, formulation: Any) -> TrainingSet:
        model, kept = self.model, self.fold.distances
        shares = self.may_share and model.kernel == "rbf" and isinstance(model.gamma, Real)
        if not (shares and kept):
            data = model._training_set(self.train.X, self.train.y, self.train.weights, formulation)
            points = as_matrix(self.test.X)
            if not (shares and distances.are_worth_keeping(data.X)):
                self.data, self.decide = data.cached(model.cache_size), lambda found: data.space.model(found)(points)
                return self.data
            kept[:] = [distances.Distances(model, data, points)]
        gamma = positive(model.gamma, "gamma")
        vars(model).update({name: value for name, value in vars(kept[0].model).items() if name.endswith("_")})
        self.data, self.decide = kept[0].training_set(gamma), partial(kept[0].values, gamma)
        return self.data

    def _first_betas(self, tasks: list[Any]) -> list[Floats | None]:
        sizes = [len(task.form.p) for task in tasks]
        if self.start is None or len(self.start.beta) != sum(sizes):
            return [None] * len(tasks)
        betas, ends = self.start.beta, accumulate(sizes)
        return [
            carried_over(betas[end - size : end], self.start.cap, task.form, task.terms.cap)
            for task, size, end in zip(tasks, sizes, ends, strict=True)
        ]
