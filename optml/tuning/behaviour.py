"""Whether the estimator and the scorer still do what they did when a checkpoint was written.

No digest can tell that: a function may have been edited, or may read a value that has changed. So a few recorded
candidates are fitted again. Their models must give the same values, and must get the same scores.
"""

import numpy as np
from sklearn.base import is_classifier, is_regressor

from optml.core.arrays import Floats
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.search_space import Choices, Key, SearchSpace
from optml.tuning.study import Params, Study

_PROBE_ROWS = 200  # enough for any change in a kernel or a step to show, and a fit on them takes a moment
_SAME = 1e-5  # relative; certified fits on two machines agree far more closely
_BORDERLINE_ROWS = 2.5  # in a fold, by which a rough score may differ from a whole fit's
_ROUGH_VALUES = 0.01  # relative; the same for a score of real values


def witnesses(space: SearchSpace, results: dict[Key, Evaluation]) -> list[Key]:
    """The first scored candidate, and the first with each listed function or step, so that all of those get run."""
    first: dict[tuple[int, int] | None, Key] = {}
    for key, result in results.items():
        if result.error:
            continue
        first.setdefault(None, key)
        for place, axis in enumerate(space.axes.values()):
            if isinstance(axis, Choices) and _has_code(axis.values[key[place]]):
                first.setdefault((place, key[place]), key)
    return list(dict.fromkeys(first.values()))


def _has_code(value: object) -> bool:
    return callable(value) or hasattr(value, "get_params")


def responses(study: Study, params: Params) -> Floats:
    """The values of the candidate's model on a sample of the rows, when fitted to those. Empty if there are none."""
    n_rows = len(study.data.y)
    rows = np.sort(np.random.default_rng(0).permutation(n_rows)[:_PROBE_ROWS])
    sample = study.data.rows(rows, rows, study.estimator)
    try:
        model = sample.fit(study.candidate(params))
        methods = ["decision_function", "predict_proba", *(["predict"] if is_regressor(model) else [])]
        found = [np.ravel(getattr(model, name)(sample.X))[:_PROBE_ROWS] for name in methods if hasattr(model, name)]
        return np.concatenate([np.empty(0), *found])
    except FIT_FAILURES:
        return np.empty(0)


def find_change(
    criterion: Criterion, space: SearchSpace, results: dict[Key, Evaluation], recorded: dict[Key, Floats]
) -> str | None:
    """What no longer behaves as recorded, in words. Whatever draws random numbers cannot be judged, and passes."""
    study = criterion.study
    for key, before in recorded.items():
        params = space.candidate(key)
        now = responses(study, params)
        if _same_values(now, before):
            continue
        if not _same_values(now, responses(study, params)):
            return None
        return f"it differs in estimator. With {params}, a kernel function or a step now gives other values"
    for key in _to_score_again(results):
        params = space.candidate(key)
        now_scored = criterion.confirm(params)
        if _same_scores(criterion, now_scored, results[key]):
            continue
        if not _same_scores(criterion, now_scored, criterion.confirm(params)):
            return None
        scores = f"{results[key].score:.4f} and now scores {now_scored.score:.4f}"
        return f"it differs in scoring or estimator. The candidate {params} scored {scores}"
    return None


def _same_values(now: Floats, before: Floats) -> bool:
    if now.shape != before.shape:
        return False
    return not len(now) or bool(np.abs(now - before).max() <= _SAME * np.abs(before).max())


def _to_score_again(results: dict[Key, Evaluation]) -> list[Key]:
    """The best and a middling one. Two scores often agree on a perfect model, and on a constant one."""
    by_score = {result.score: key for key, result in results.items() if not (result.error or result.dropped)}
    scores = sorted(by_score)
    return [by_score[score] for score in dict.fromkeys([*scores[-1:], *scores[(len(scores) - 1) // 2 :][:1]])]


def _same_scores(criterion: Criterion, now: Evaluation, before: Evaluation) -> bool:
    new, old = (np.array([result.score, *result.fold_scores]) for result in (now, before))
    if now.error or new.shape != old.shape:
        return False
    allowed = _SAME * np.abs(old).max()
    if before.rough and is_classifier(criterion.study.estimator):
        y = criterion.study.data.y
        smallest_class = np.unique(y, return_counts=True)[1].min()
        share = 1.0 if criterion.study.scorer.name == "accuracy" else smallest_class / len(y)
        allowed = _BORDERLINE_ROWS / (share * min(len(test) for _, test in criterion.splits))
    elif before.rough:
        allowed = _ROUGH_VALUES * max(np.abs(old).max(), criterion.study.scorer.name == "r2")
    return bool(np.abs(new - old).max() <= allowed)
