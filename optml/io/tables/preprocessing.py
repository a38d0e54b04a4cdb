"""Imputing, scaling and encoding, as a scikit-learn step that is fitted on training rows and saved with the model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.tables.limits import MAX_FEATURES, require_cells_fit
from optml.io.tables.schema import is_list_of, is_one_of
from optml.io.tables.spelling import listed

if TYPE_CHECKING:
    from optml.io.tables.dataset import Dataset

SCALINGS = {
    "standard": "to mean 0 and variance 1",
    "minmax": "to [-1, 1]",
    "maxabs": "divided by each feature's largest magnitude",
    "none": "none",
}
Steps = list[tuple[str, "Preprocessor"]]
State = tuple[dict[str, Any], dict[str, Floats]]
_ARRAYS = ("fill", "centre", "spread")


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turns the X of `read_data` into finite numbers.

    A number x becomes (x − centre_) / spread_, and a missing one counts as fill_, the column's mean.
    The columns at the indices `categorical` follow the numbers, as one unscaled 0/1 feature for each of `categories_`.
    A category that `fit` did not see gives zeros. Sparse data stays sparse, so its `scale` is "maxabs" or "none".
    """

    def __init__(self, scale: str = "standard", categorical: Sequence[int] = ()) -> None:
        self.scale = scale
        self.categorical = categorical

    @property
    def scaling(self) -> str:
        """The scaling in words."""
        return SCALINGS[self.scale]

    @property
    def n_features_out_(self) -> int:
        return len(self.fill_) + sum(map(len, self.categories_))

    def fit(self, X: Any, y: Any = None) -> "Preprocessor":
        one_of(self.scale, "scale", SCALINGS)
        X = _as_table(X)
        numbers = self._numbers(X)
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if names := _names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.categories_ = [sorted(set(_words(X, index)[1])) for index in self.categorical]
        with np.errstate(all="ignore"):
            self.fill_ = _means(numbers)
            _require_finite(self.fill_)
            self.centre_, self.spread_ = _centre_and_spread(self._filled(numbers), self.scale)
        _require_finite(self.centre_, self.spread_)
        return self

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        X = _as_table(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(f"X has {X.shape[1]} columns, but the training data had {self.n_features_in_}.")
        names, known = _names(X), list(getattr(self, "feature_names_in_", ()))
        if names and known and names != known:
            raise InputError(f"X has the columns {listed(names)}. Give the training data's, in order: {listed(known)}.")
        numbers = self._filled(self._numbers(X))
        if sparse.issparse(numbers):
            scaled = numbers.data / self.spread_[numbers.indices]
            return sparse.csr_array((scaled, numbers.indices.copy(), numbers.indptr.copy()), shape=numbers.shape)
        if self.scale != "none":
            with np.errstate(over="ignore"):  # the estimator refuses what overflows
                numbers = numbers - self.centre_
                numbers /= self.spread_
        return self._with_categories(numbers, X) if self.categories_ else numbers

    def _numbers(self, X: Any) -> Matrix:
        if sparse.issparse(X):
            if self.scale in ("maxabs", "none"):
                return X
            require_cells_fit(*X.shape)
            return X.toarray()
        if len(self.categorical):
            X = X.take(np.delete(np.arange(X.shape[1]), self.categorical), axis=1)
        try:
            return np.asarray(X, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"X holds text where numbers belong ({error}). Read it with read_data.") from None

    def _filled(self, numbers: Matrix) -> Matrix:
        if sparse.issparse(numbers) or not (missing := np.isnan(numbers)).any():
            return numbers
        return np.where(missing, self.fill_, numbers)

    def _with_categories(self, numbers: Floats, X: Any) -> Floats:
        require_cells_fit(len(X), self.n_features_out_)
        encoded, start = np.zeros((len(X), self.n_features_out_)), numbers.shape[1]
        encoded[:, :start] = numbers
        for index, categories in zip(self.categorical, self.categories_, strict=True):
            features = {category: start + at for at, category in enumerate(categories)}
            codes, words = _words(X, index)
            ones = np.array([features.get(word, -1) for word in words])[codes]
            encoded[ones >= 0, ones[ones >= 0]] = 1
            start += len(categories)
        return encoded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def preprocessor(dataset: "Dataset", scale: str = "standard") -> Steps:
    """The unfitted steps for this data set, as in `Pipeline([*preprocessor(data), ("svm", SVC())])`."""
    if one_of(scale, "scale", SCALINGS) != "none" and sparse.issparse(dataset.X):
        scale = "maxabs"  # centring would fill in every zero
    categorical = tuple(at for at, column in enumerate(dataset.schema.features) if column.kind == "category")
    return [("prepare", Preprocessor(scale, categorical))]


def state(steps: Steps) -> State:
    """Fitted steps, such as `pipeline.steps[:-1]`, as a dict in JSON's types and a dict of float arrays."""
    step = _only(steps)
    facts = {"scale": step.scale, "categorical": list(map(int, step.categorical)), "categories": step.categories_}
    return facts, {name: getattr(step, f"{name}_") for name in _ARRAYS}


def restore(saved: State) -> Steps:
    """The inverse of `state`, bit for bit. Anything that `state` cannot have given raises an InputError."""
    facts, arrays = saved
    if not _is_valid(facts, arrays):
        raise InputError("The saved preprocessing is damaged. Fit and save the model again.")
    step = Preprocessor(facts["scale"], tuple(facts["categorical"]))
    step.fill_, step.centre_, step.spread_ = (arrays[name] for name in _ARRAYS)
    step.categories_ = facts["categories"]
    step.n_features_in_ = len(step.fill_) + len(step.categories_)
    return [("prepare", step)]


def affine_map(steps: Steps) -> tuple[Floats, Floats] | None:
    """(factor, offset) such that the fitted steps give x·factor + offset, to rounding, for a row with nothing missing.

    None if they encode categories. Sparse data has the offset 0.
    """
    step = _only(steps)
    return None if step.categories_ else (1 / step.spread_, 0.0 - step.centre_ / step.spread_)


def _only(steps: Steps) -> Preprocessor:
    if len(steps) != 1 or not isinstance(steps[0][1], Preprocessor):
        raise InputError("Only the steps that optml.preprocessor gives can be saved. Build the Pipeline from them.")
    check_is_fitted(steps[0][1])
    return steps[0][1]


def _as_table(X: Any) -> Any:
    if not isinstance(X, pd.DataFrame):
        X = sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must be a table with one point a row, but its shape is {X.shape}.")
    return X


def _names(X: Any) -> list[str]:
    """A DataFrame's column names, if they are text."""
    names = list(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _words(X: Any, index: int) -> tuple[Ints, list[str]]:
    """Each row's code in a column, and the word that each code stands for."""
    codes, words = pd.factorize(X.iloc[:, index] if isinstance(X, pd.DataFrame) else X[:, index], use_na_sentinel=False)
    return codes, list(map(str, words))


def _means(numbers: Matrix) -> Floats:
    """Each column's mean over the values that it has, or 0 if it has none."""
    if sparse.issparse(numbers):
        return np.bincount(numbers.indices, numbers.data, numbers.shape[1]) / numbers.shape[0]
    present = ~np.isnan(numbers)
    return numbers.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1)


def _centre_and_spread(numbers: Matrix, scale: str) -> tuple[Floats, Floats]:
    zeros = np.zeros(numbers.shape[1])
    if scale == "none" or not len(zeros):
        return zeros, zeros + 1
    if scale == "maxabs":
        return zeros, MaxAbsScaler().fit(numbers).scale_
    if scale == "standard":
        scaler = StandardScaler().fit(numbers)
        _require_finite(scaler.var_)
        return scaler.mean_, scaler.scale_
    scaler = MinMaxScaler((-1, 1)).fit(numbers)
    return scaler.data_min_ + 1 / scaler.scale_, 1 / scaler.scale_


def _require_finite(*statistics: Floats) -> None:
    if not all(np.isfinite(values).all() for values in statistics):
        raise InputError("A feature holds numbers too large to scale. Correct them, or write them in a larger unit.")


def _is_valid(facts: Any, arrays: Any) -> bool:
    if not (isinstance(facts, dict) and facts.keys() == {"scale", "categorical", "categories"}):
        return False
    indices, categories = facts["categorical"], facts["categories"]
    vectors = [arrays.get(name) for name in _ARRAYS]
    return (
        is_one_of(SCALINGS, facts["scale"])
        and all(isinstance(vector, np.ndarray) and vector.dtype == np.float64 for vector in vectors)
        and all(vector.shape == (vectors[0].size,) and np.isfinite(vector).all() for vector in vectors)
        and bool((arrays["spread"] > 0).all())
        and is_list_of(int, indices)
        and 0 < (width := len(vectors[0]) + len(indices)) <= MAX_FEATURES
        and all(0 <= index < width for index in indices)
        and type(categories) is list
        and len(categories) == len(indices)
        and all(is_list_of(str, words) for words in categories)
    )
