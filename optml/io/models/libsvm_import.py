"""Reads a model file in LIBSVM's format, as svm-train writes it."""

import io
from collections.abc import Callable, Collection
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.estimators.class_weights import MAX_CLASSES
from optml.io.models.libsvm_format import SVM_TYPES, LibsvmModel
from optml.io.tables import limits
from optml.kernels.spec import KERNELS, Kernel, make_kernel
from optml.problems.family import FAMILY

START = b"svm_type"
_MODELS = {theirs: ours for ours, theirs in SVM_TYPES.items()}
_KERNELS = {"polynomial" if name == "poly" else name: name for name in KERNELS}
_KERNEL_FIELDS = {"poly": ("gamma", "degree", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}
_FIELDS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv"}
_UNUSED_FIELDS = {"probA", "probB", "prob_density_marks"}


def read_libsvm_model(file: BinaryIO) -> LibsvmModel:
    """Column i of `vectors` is the file's feature i. No size that the file declares is trusted beyond its own."""
    if file.seek(0, io.SEEK_END) > limits.MAX_BYTES:
        raise SizeLimitError(f"The model file is past the limit of {limits.MAX_BYTES / 2**30:g} GiB.")
    file.seek(0)
    header = _Header(file)
    model = _MODELS[header.word("svm_type", _MODELS)]
    [n_classes], [n_vectors] = header.numbers("nr_class", 1, int), header.numbers("total_sv", 1, int)
    if n_classes > MAX_CLASSES:
        raise SizeLimitError(f"The model has more classes than the limit of {MAX_CLASSES:,}. Is its target a label?")
    has_classes = FAMILY[model].target == "classes"
    if n_classes < 2 or (n_classes > 2 and not has_classes):
        raise _damaged(f"nr_class must be {'at least ' * has_classes}2")
    rho = np.array(header.numbers("rho", n_classes * (n_classes - 1) // 2, float))
    labels, counts = [], []
    if has_classes:
        labels, counts = header.numbers("label", n_classes, int), header.numbers("nr_sv", n_classes, int)
        if len(set(labels)) < n_classes:
            raise _damaged("a label occurs twice")
        if min(counts) < 0 or sum(counts) != n_vectors:
            raise _damaged("nr_sv does not add up to total_sv")
    kernel = _kernel(header)
    coefficients, vectors = _support_vectors(file, n_vectors, n_classes - 1)
    return LibsvmModel(model, kernel, labels, counts, rho, coefficients, vectors)


class _Header:
    """The lines before "SV", each a name and its values."""

    def __init__(self, file: BinaryIO) -> None:
        self.fields: dict[str, list[str]] = {}
        while (words := _line(file).decode("ascii", "replace").split()) != ["SV"]:
            if not words:
                raise _damaged("its header ends before the line SV")
            if words[0] in self.fields or words[0] not in _FIELDS | _UNUSED_FIELDS:
                raise _damaged(f"its header has an unknown or repeated line, {words[0][:30]!r}")
            self.fields[words[0]] = words[1:]

    def word(self, name: str, choices: Collection[str]) -> str:
        word = " ".join(self.fields.get(name, []))
        if word not in choices:
            raise _damaged(f"{name} must be one of {', '.join(choices)}")
        return word

    def numbers(self, name: str, count: int, kind: Callable[[str], Any]) -> list[Any]:
        try:
            numbers = [kind(word) for word in self.fields.get(name, [])]
        except ValueError:
            numbers = []
        if len(numbers) != count or not all(abs(number) < (2**31 if kind is int else np.inf) for number in numbers):
            raise _damaged(f"{name} must hold {count:,} {'whole' if kind is int else 'finite'} number(s)")
        return numbers


def _kernel(header: _Header) -> Kernel:
    name = _KERNELS[header.word("kernel_type", _KERNELS)]
    given = {field: header.numbers(field, 1, float)[0] for field in _KERNEL_FIELDS.get(name, ())}
    return make_kernel(name, np.zeros((1, 1)), np.ones(1), **given)


def _support_vectors(file: BinaryIO, count: int, n_coefficients: int) -> tuple[Floats, sparse.csr_array]:
    from sklearn.datasets import load_svmlight_file

    coefficients, points = [], []
    while line := _line(file):
        if words := line.split(None, n_coefficients):
            coefficients.append(words[:n_coefficients])
            points.append(b"0 " + b"".join(words[n_coefficients:]).strip())
    if len(points) != count:
        raise _damaged(f"it has {len(points):,} support vectors, but total_sv is {count:,}")
    try:
        values = np.array([[float(word) for word in words] for words in coefficients]).reshape(count, n_coefficients)
        X = load_svmlight_file(io.BytesIO(b"\n".join(points)), zero_based=True)[0]
    except (ValueError, OverflowError, IndexError):
        raise _damaged(
            f"each line after SV must hold {n_coefficients} coefficient(s), then index:value pairs with rising indices"
        ) from None
    if X.shape[1] > limits.MAX_FEATURES + 1:
        raise SizeLimitError(f"A support vector has an index past the limit of {limits.MAX_FEATURES:,}.")
    if not (np.isfinite(values).all() and np.isfinite(X.data).all()):
        raise _damaged("a support vector or coefficient is NaN or infinite")
    return values, sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)


def _line(file: BinaryIO) -> bytes:
    line = file.readline(limits.MAX_LINE + 1)
    if len(line) > limits.MAX_LINE:
        raise SizeLimitError(f"A line of the model file is past the limit of {limits.MAX_LINE:,} characters.")
    if line and not line.endswith(b"\n"):
        raise _damaged("its last line is cut short")
    return line


def _damaged(how: str) -> InputError:
    return InputError(f"The LIBSVM model file is damaged: {how}. Copy it again, or train again.")
