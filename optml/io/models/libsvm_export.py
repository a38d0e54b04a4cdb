"""Puts a fitted model in LIBSVM's terms. Its files hold no preprocessing, so scaling is folded in or set beside."""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.estimators.from_statement import StatementMachine
from optml.estimators.linear import LinearMachine
from optml.estimators.perceptron_estimator import Perceptron
from optml.io.models.atomic import FilePath, replacing, require_writable
from optml.io.models.libsvm_format import LibsvmModel, range_lines
from optml.io.models.model_files import fitted_steps
from optml.io.models.schemas import checked_schema
from optml.io.models.steps import Steps, affine_map
from optml.kernels.spec import Kernel

_CHECKED_VECTORS = 200
_SVM_SCALE_ROUNDING = 1e-5  # svm-scale may print as few as six digits
_AGREEMENT = 1e-6  # between LIBSVM's sum and our decision values, relative to their size


@dataclass(frozen=True, repr=False)
class Export(Report):
    """The files that `export_libsvm` wrote. It prints as the commands that use them.

    Attributes
    ----------
    model_file : str
        The model, for svm-predict.
    range_file : str or None
        The ranges for svm-scale -r, if rows must be scaled first.
    labels : dict
        The model's own label for each number that svm-predict prints.

    Examples
    --------
    >>> import tempfile, optml
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     optml.export_libsvm(optml.SVC().fit([[0], [1]], [-1, 1]), f"{folder}/model").range_file is None
    True
    """

    model_file: str
    range_file: str | None
    labels: dict[int, Any]

    def as_dict(self) -> dict[str, Any]:
        """The attributes, as `--json` gives them."""
        return dict(vars(self))

    def tables(self) -> list[Table]:
        """What is printed."""
        rows = [("model", self.model_file), *([("ranges", self.range_file)] if self.range_file else [])]
        rows += [(f"label {number}", label) for number, label in self.labels.items() if label != number]
        use = f"svm-predict DATA {self.model_file} OUTPUT"
        if self.range_file:
            use = f"svm-scale -r {self.range_file} DATA > SCALED, then {use.replace('DATA', 'SCALED', 1)}"
        return [Table("Exported to LIBSVM's format", [], rows, [f"To predict: {use}"])]


def export_libsvm(
    model: BaseEstimator, path: FilePath, *, number_labels: bool = False, keep: FilePath | None = None
) -> Export:
    """Write a model for svm-predict. A kernel model that scales its data also gets `path`.range, for svm-scale -r.

    Parameters
    ----------
    model : estimator
        A fitted estimator of optml's, or a Pipeline that only scales and shifts before one.
    path : str or path
        The LIBSVM model file.
    number_labels : bool
        Whether to number the classes from 0. LIBSVM's labels are whole numbers, so any others need this.
    keep : str or path, optional
        A file that neither output may replace.

    Returns
    -------
    Export
        The files that were written, and the numbering of the classes.

    Examples
    --------
    >>> import tempfile, optml
    >>> model = optml.SVC().fit([[0], [1]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     optml.export_libsvm(model, f"{folder}/model", number_labels=True).labels
    {0: 'no', 1: 'yes'}
    """
    steps = fitted_steps(model)
    schema, estimator = checked_schema(model, steps, None), steps[-1][1]
    first_index = 1 if schema is None else schema.first_index
    try:
        labels = _labels(estimator, number_labels)
        exported, scaling = _expressed(steps, list(labels))
        if scaling and first_index == 0:
            raise InputError("svm-scale drops feature 0. Number the features from 1, or fit with --scale none")
    except InputError as error:
        raise InputError(f"LIBSVM's format cannot express this model: {error}.") from None
    if exported.model == "one-class":
        exported = replace(exported, rho=exported.rho - _boundary_width(estimator, bool(scaling)))
    range_file = f"{path}.range" if scaling else None
    for output in filter(None, [path, range_file]):
        require_writable(output, [keep])
    with replacing(path) as file:
        file.writelines(exported.lines(first_index))
        if scaling and range_file:
            with replacing(range_file) as ranges:
                ranges.writelines(range_lines(*scaling))
    if not scaling and Path(f"{path}.range").exists():
        warnings.warn(f"{path}.range is from an earlier export. This model takes unscaled rows.", stacklevel=2)
    return Export(str(path), range_file, labels)


def _labels(estimator: BaseEstimator, numbered: bool) -> dict[int, Any]:
    classes = getattr(estimator, "classes_", np.empty(0))
    if numbered and not len(classes):
        raise InputError("it has no classes to number. Leave out --number-labels")
    if not numbered and not (classes.dtype.kind in "biuf" and (np.abs(classes.astype(float)) < 2**31).all()):
        raise InputError("its labels are not 32-bit whole numbers. Number them from 0 with --number-labels")
    return {at if numbered else int(label): label for at, label in enumerate(classes.tolist())}


def _expressed(steps: Steps, labels: list[int]) -> tuple[LibsvmModel, tuple[Floats, Floats] | None]:
    """The model, and the (factor, offset) that rows must go through first, if there is one."""
    *before, (_, estimator) = steps
    if isinstance(estimator, StatementMachine):
        raise InputError("it is from a statement, and the format has only the five classic models. Use optml predict")
    factor, offset = affine_map(before, steps[0][1].n_features_in_)
    if len(labels) > 2 and getattr(estimator, "break_ties", False):
        raise InputError("LIBSVM gives a tied vote to the first class. Set break_ties=False")
    if isinstance(estimator, LinearMachine) or estimator.kernel == "linear":
        return _planes(estimator, labels, factor, offset), None
    if isinstance(estimator, Perceptron):
        raise InputError("it is a kernel perceptron. Fit an SVM, or a linear perceptron")
    if estimator._kernel.function is not None:
        raise InputError('its kernel is a function. Use kernel="precomputed" with it')
    scales = np.array(estimator._kernel.scales or 1.0)
    factor, offset = factor * scales, offset * scales
    scaling = (factor, offset) if (factor != 1).any() or offset.any() else None
    if scaling and estimator.kernel == "precomputed":
        raise InputError("it scales a precomputed kernel matrix. Fit without the scaling")
    return _support_vectors(estimator, labels, scales), scaling


def _planes(estimator: BaseEstimator, labels: list[int], factor: Floats, offset: Floats) -> LibsvmModel:
    """Each w, with the scaling folded in, stands as the one support vector of its pair of classes."""
    weights = np.atleast_2d(_dense(estimator.coef_))
    intercepts = np.broadcast_to(estimator.intercept_, len(weights))
    if len(labels) <= 2:
        counts, coefficients = [1, 0], np.ones((1, 1))
    else:
        first, second = np.array(list(combinations(range(len(labels)), 2))).T
        if isinstance(estimator, Perceptron | LinearMachine):  # the class of the largest score wins all of its votes
            weights, intercepts = weights[first] - weights[second], intercepts[first] - intercepts[second]
        counts = list(range(len(labels)))[::-1]
        coefficients = sparse.csr_array((np.ones(len(first)), (np.arange(len(first)), second - 1)))
    kind = getattr(estimator, "model", "svc").removeprefix("linear-")
    rho = -(intercepts + weights @ offset)
    order = labels[::-1] if len(labels) == 2 else labels
    return LibsvmModel(kind, Kernel("linear"), order, counts, rho, coefficients, weights * factor)


def _support_vectors(svm: BaseEstimator, labels: list[int], scales: Floats) -> LibsvmModel:
    coefficients, counts = _dense(svm.dual_coef_).T, svm.n_support_.tolist()
    if svm.kernel == "precomputed":
        vectors = svm.support_[:, None] + 1
    else:
        _require_same_values(svm, coefficients)
        vectors = sparse.csr_array(svm.support_vectors_) * scales
    if svm.kernel == "precomputed" and svm.indefinite == "clip":
        raise InputError('its kernel matrix may have been clipped. Fit with indefinite="raise"')
    order = np.arange(len(coefficients))
    if len(labels) == 2:  # in LIBSVM the positive class comes first
        order, labels, counts = np.roll(order, -counts[0]), labels[::-1], counts[::-1]
    kernel, rho = replace(svm._kernel, scales=None), -svm.intercept_
    vectors = vectors.tocsr() if sparse.issparse(vectors) else vectors
    return LibsvmModel(svm.model, kernel, labels, counts, rho, coefficients[order], vectors[order])


def _boundary_width(svm: BaseEstimator, scaled: bool) -> float:
    """Our one-class SVM counts its boundary as inside and LIBSVM does not, so rho is lowered by this much."""
    return max(svm.boundary_width_, _SVM_SCALE_ROUNDING * svm.certificate_.unit if scaled else 0.0)


def _require_same_values(svm: BaseEstimator, coefficients: Floats) -> None:
    """LIBSVM sums kernel values over the support vectors. Refuse where that sum is not this model's function."""
    vectors = svm.support_vectors_
    if not vectors.shape[0]:
        return
    sample = vectors[:: 1 + vectors.shape[0] // _CHECKED_VECTORS]
    K, ends = svm._kernel.matrix(sample, vectors), np.cumsum(svm.n_support_)
    sums = [K[:, end - n : end] @ coefficients[end - n : end] for end, n in zip(ends, svm.n_support_, strict=True)]
    pairs = [sums[i][:, j - 1] + sums[j][:, i] for i, j in combinations(range(len(sums)), 2)]
    theirs, ours = (np.column_stack(pairs) if pairs else sums[0]) + svm.intercept_, svm._model(sample)
    if np.abs(theirs - ours).max() > _AGREEMENT * max(np.abs(ours).max(), svm.certificate_.unit):
        if svm.indefinite != "raise" and not svm._kernel.is_mercer:
            raise InputError("its kernel matrix was clipped. Use a Mercer kernel such as RBF")
        raise InputError("a sum over its support vectors loses too many digits. Scale the features, and fit again")


def _dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
