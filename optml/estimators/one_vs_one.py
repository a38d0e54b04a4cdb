"""Fits every pair of classes, and turns the pairs' decisions into one. Without classes there is one "pair"."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from optml.certificate.standard_form import Answer
from optml.core import threads
from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled
from optml.core.progress import progress
from optml.kernels.base_space import Expansion
from optml.problems.formulation import Formulation
from optml.svm.fitting import Settings, fit, warm_start
from optml.svm.pair_fits import PairFits
from optml.svm.small_pairs import SmallPairs
from optml.svm.training import TrainingSet

_DUST = 1e-14  # of a multiplier: what rounding can leave of it once its copies are filled
_WORTH_THREADS = 100  # rows in a class


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """(negative, positive) in scikit-learn's order and signs: the later class is positive only if there are two."""
    return [(0, 1)] if n_classes <= 2 else [(j, i) for i in range(n_classes) for j in range(i + 1, n_classes)]


@lru_cache(maxsize=4)
def _pair_table(n_classes: int) -> Ints:
    return np.array(class_pairs(n_classes))


def fit_pairs(
    data: TrainingSet,
    formulation: Formulation,
    settings: Settings,
    cache_size: float,
    earlier: list[Answer],
    verbose: bool,
) -> PairFits:
    """`earlier` holds answers to start from, one for each pair, or nothing."""
    n_classes = data.n_classes
    plain, data = data, data.cached(cache_size) if settings.solver == "native" else data
    pairs = _pair_table(n_classes)

    if formulation.needs_margin:  # an infeasible ν is refused before any pair is solved
        formulation.check(*_least_even_pair(data))

    with progress(counting="pairs", total=len(pairs), shown=bool(verbose), keep=True) as bar:

        def report(steps: int, violation: float) -> None:
            bar.update(f"step {steps:,}, KKT violation {violation:.1e}")

        if bar.is_shown:
            settings = replace(settings, progress=report)

        small, is_warm = SmallPairs(data, formulation, settings, pairs), len(earlier) == len(pairs)
        fits = small.no_fits()

        def fit_batch(batch: Ints) -> None:
            fits.add_batch(small.fit(batch))
            bar.update(done=int(np.count_nonzero(fits.certified)))

        def fit_one(index: int) -> None:
            task = data.task(formulation, tuple(pairs[index].tolist()))
            result = fit(task, settings, warm_start(task, earlier[index]) if is_warm else fits.answer_from_batch(index))
            if steps := int(fits.steps[index]):  # a batch took those
                report = replace(result.report, iterations=(result.report.iterations or 0) + steps)
                result = replace(result, report=report)
            fits.add(index, result)
            bar.advance()

        threads.each(fit_batch, [] if is_warm else small.batches())
        left = (~fits.certified).nonzero()[0].tolist()
        # The cache and cvxpy are for one thread, and tiny pairs are mostly Python, which threads only slow down.
        if data is not plain or settings.solver != "native" or len(data.labels) < _WORTH_THREADS * n_classes:
            for index in left:
                fit_one(index)
        else:
            threads.each(fit_one, left)
        return fits


def _least_even_pair(data: TrainingSet) -> tuple[Floats, Floats]:
    """The lightest and the heaviest class, each as one weighted point."""
    totals = np.bincount(data.labels, data.weights)
    return np.array([-1.0, 1.0]), np.array([totals.min(), totals.max()])


def support_layout(
    data: TrainingSet, formulation: Formulation, expansions: list[Expansion], factors: Floats
) -> tuple[Ints, Floats]:
    """The support vectors, class by class, and their coefficients in LIBSVM's layout: a row for each other class."""
    rows = np.concatenate([each.rows for each in expansions])
    used = np.zeros(len(data.labels), dtype=bool)
    used[rows] = True
    support = used[data.first_copy].nonzero()[0]
    support = support[np.argsort(data.labels[support].astype(np.uint16), kind="stable")]
    column = np.empty(len(used), dtype=np.int64)
    column[support] = np.arange(len(support))
    coefficients = np.zeros((max(data.n_classes - 1, 1), len(support)))
    scales = np.ones(coefficients.shape)
    pair = np.arange(len(expansions)).repeat([len(each.rows) for each in expansions])
    own = data.labels[rows]
    other = _pair_table(data.n_classes).sum(axis=1)[pair] - own
    places = other - (other > own), column[rows]
    coefficients[places] = np.concatenate([each.beta for each in expansions])
    scales[places] = factors[pair]
    if np.array_equal(data.first_copy[support], support):
        return support, coefficients * scales

    firsts, cap = column[data.first_copy[support]], formulation.copies_cap
    totals = coefficients[:, firsts]
    shared = data.shared_out(totals, support, np.inf) if cap is None else _packed(data, totals, support, cap)
    coefficients = shared * scales[:, firsts]
    needed = coefficients.any(axis=0)
    return support[needed], coefficients[:, needed]


def _packed(data: TrainingSet, values: Floats, rows: Ints, cap: float) -> Floats:
    """Equal rows were solved as one, whose multiplier is in `values`. Each copy in turn takes all that it may."""
    first, weights = data.first_copy[rows], data.weights[rows]
    if cap == np.inf:
        return np.where(first == rows, values, 0.0)
    before = np.zeros(len(rows))  # the weight of each row's earlier copies
    _add_up_copies(first, weights, np.zeros(len(data.first_copy)), before)
    left, room, dust = np.abs(values) - cap * before, cap * weights, _DUST * np.abs(values)
    return np.sign(values) * np.where(left <= dust, 0.0, np.where(left >= room - dust, room, left))


@compiled
def _add_up_copies(first: Ints, weights: Floats, totals: Floats, before: Floats) -> None:
    for i in range(len(first)):
        before[i] = totals[first[i]]
        totals[first[i]] += weights[i]


@compiled
def class_scores(decisions: Floats, n_classes: int, tie_break: bool) -> Floats:
    """Each class's votes. The tie-break adds its summed decision values, squeezed into (−1/3, 1/3)."""
    scores, confidence = np.zeros((len(decisions), n_classes)), np.empty(n_classes)
    for row in range(len(decisions)):
        pair = 0
        for i in range(n_classes):
            confidence[i] = 0.0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                value = decisions[row, pair]
                scores[row, i] += value > 0
                scores[row, j] += value <= 0
                confidence[i] += value
                confidence[j] -= value
                pair += 1
        for i in range(n_classes if tie_break else 0):
            scores[row, i] += confidence[i] / (3 * (abs(confidence[i]) + 1))
    return scores
