"""Imputing, scaling and encoding by scikit-learn's own transformers, put together for a data set."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from optml.core.arrays import Matrix
from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.tables.cell_text import listed
from optml.io.tables.limits import require_cells_fit

if TYPE_CHECKING:
    from optml.io.tables.dataset import Dataset

SCALINGS = {
    "standard": "to mean 0 and variance 1",
    "minmax": "to [-1, 1]",
    "maxabs": "divided by each feature's largest magnitude",
    "none": "none",
}
Features: TypeAlias = Matrix | pd.DataFrame


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turns the X of `read_data` into finite numbers. `optml.preprocessor` makes the right one for a data set.

    Parameters
    ----------
    scale : {"standard", "minmax", "maxabs", "none"}
        How numbers are scaled. A missing one first gets its column's mean. Only the last two keep data sparse.
    categorical : sequence of int
        The columns of categories. They follow the numbers, as one unscaled 0/1 feature for each category.

    Attributes
    ----------
    transformer_ : ColumnTransformer or Pipeline
        What does the work: a ColumnTransformer with the parts "numbers" and "categories", or without categories
        just the Pipeline for the numbers.
    n_features_in_ : int
        The width of X.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.

    Examples
    --------
    >>> import optml
    >>> data = optml.read_data("iris")
    >>> [(name, step)] = optml.preprocessor(data)
    >>> step.fit(data.X).transformer_["scale"].mean_.round(1)
    array([5.8, 3.1, 3.8, 1.2])
    """

    def __init__(self, scale: str = "standard", categorical: Sequence[int] = ()) -> None:
        self.scale = scale
        self.categorical = categorical

    @property
    def scaling(self) -> str:
        """The scaling in words."""
        return SCALINGS[self.scale]

    @property
    def categories_(self) -> list[list[str]]:
        """The categories that each column in `categorical` had in the fit. Any other gives zeros."""
        if not len(self.categorical):
            return []
        return [words.tolist() for words in self.transformer_.named_transformers_["categories"].categories_]

    def fit(self, X: Features, y: ArrayLike | None = None) -> Self:
        """Learn the means, scales and categories of X. `y` is not used."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Features, y: ArrayLike | None = None) -> Matrix:
        """Learn from X, and give its rows as an estimator takes them. `y` is not used."""
        self.__dict__.pop("feature_names_in_", None)
        if names := _names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        X = self._without_names(X)
        self.n_features_in_ = X.shape[1]
        self.transformer_ = self._transformer()
        if not self._needs_only_scaling(X):
            return self.transformer_.fit_transform(X)
        self.transformer_["impute"].fit(X.sum(axis=0)[None] / X.shape[0])  # the same means, from one row
        return self.transformer_[1:].fit_transform(X)

    def transform(self, X: Features) -> Matrix:
        """The rows of X as an estimator takes them."""
        check_is_fitted(self, "transformer_")
        names, known = _names(X), list(getattr(self, "feature_names_in_", ()))
        if names and known and names != known:
            raise InputError(f"X has the columns {listed(names)}. Give the training data's, in order: {listed(known)}.")
        X = self._without_names(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(f"X has {X.shape[1]} columns, but the training data had {self.n_features_in_}.")
        if not self._needs_only_scaling(X):
            return self.transformer_.transform(X)
        scaler = self.transformer_.named_steps.get("scale", "passthrough")
        return X if scaler == "passthrough" else scaler.transform(X)

    def _needs_only_scaling(self, X: Features) -> bool:
        """The imputer is slow even where nothing is missing."""
        is_plain = isinstance(self.transformer_, Pipeline) and not len(self.categorical)
        return is_plain and bool(np.isfinite((X.data if sparse.issparse(X) else X).sum()))

    def _transformer(self) -> ColumnTransformer | Pipeline:
        scalers = {"standard": StandardScaler(), "minmax": MinMaxScaler((-1, 1)), "maxabs": MaxAbsScaler()}
        scaler = scalers.get(one_of(self.scale, "scale", SCALINGS), "passthrough")
        numbers = Pipeline([("impute", SimpleImputer(keep_empty_features=True)), ("scale", scaler)])
        if not len(self.categorical):
            return numbers
        numeric = np.delete(np.arange(self.n_features_in_), self.categorical)
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        return ColumnTransformer([("numbers", numbers, numeric), ("categories", encoder, list(self.categorical))])

    def _without_names(self, X: Features) -> Features:
        """X for the transformer. A table's names may repeat or be empty, which scikit-learn would refuse."""
        if sparse.issparse(X):
            if self.scale in ("maxabs", "none"):
                return sparse.csr_array(X, dtype=np.float64)
            require_cells_fit(*X.shape)
            X = X.toarray()
        if np.ndim(X) != 2 or 0 in np.shape(X):
            raise InputError(f"X must be a table with one point a row, but its shape is {np.shape(X)}.")
        if len(self.categorical):
            return pd.DataFrame(X).set_axis(range(np.shape(X)[1]), axis=1)
        try:
            return np.asarray(X, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"X holds text where numbers belong ({error}). Read it with read_data.") from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def preprocessor(dataset: "Dataset", scale: str = "standard") -> list[tuple[str, Preprocessor]]:
    """The unfitted steps that impute, scale and encode a data set, as the command line puts them before a model.

    Parameters
    ----------
    dataset : Dataset
        The result of `read_data`.
    scale : {"standard", "minmax", "maxabs", "none"}
        How numbers are scaled: to mean 0 and variance 1, to [-1, 1], by their largest magnitude, or not at all.
        Sparse data is never centred, so for it the first two mean "maxabs".

    Returns
    -------
    list of (str, transformer)
        The first steps of a Pipeline. A precomputed kernel gets none.

    Examples
    --------
    >>> import optml
    >>> from sklearn.pipeline import Pipeline
    >>> data = optml.read_data("wine")
    >>> model = Pipeline([*optml.preprocessor(data), ("svm", optml.SVC())]).fit(data.X, data.y)
    >>> model.score(data.X, data.y)
    1.0
    """
    if one_of(scale, "scale", SCALINGS) != "none" and sparse.issparse(dataset.X):
        scale = "maxabs"  # centring would fill in every zero
    categorical = tuple(at for at, column in enumerate(dataset.schema.features) if column.kind == "category")
    return [] if dataset.schema.precomputed else [("prepare", Preprocessor(scale, categorical))]


def _names(X: Features) -> list[str]:
    """A DataFrame's column names, if they are text."""
    names = list(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []
