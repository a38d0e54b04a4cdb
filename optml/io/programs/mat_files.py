"""qpbenchmark's MATLAB files: minimise ½ xᵀPx + qᵀx + r subject to l ≤ Ax ≤ u, where A ends in the identity."""

from typing import Any, BinaryIO

import numpy as np
from scipy import io, sparse

from optml.convex.affine import MAX_ENTRIES
from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.programs.matrix_program import MatrixProgram, as_bounds

_PARTS = ("P", "q", "A", "l", "u")
_OTHER_CONSTRAINTS = ("lb", "ub", "G", "h", "b", "Aeq", "beq")  # as quadprog and qpsolvers name them
_INFINITY = 1e20
_NEGATED = "maximise"  # the format only minimises, so a maximum is stored negated, with this flag for optml


def holds_program(path: str) -> bool:
    """Whether a .mat file has a program in it, and not a table of data."""
    try:
        return {name for name, *_ in io.whosmat(path)} >= {"P", "q", "A"}
    except Exception:  # scipy raises many kinds; reading the file as data will name the fault
        return False


def read_mat(file: BinaryIO) -> MatrixProgram:
    content = _loaded(file)
    q, low, high = (_vector(content[name]) for name in ("q", "l", "u"))
    r, n = _vector(content.get("r", np.zeros(1))), len(q)
    P, A = sparse.csc_array(content["P"], dtype=float), sparse.csr_array(content["A"], dtype=float)
    if P.shape == (0, 0):  # MATLAB's [] stands for a part that is absent
        P = sparse.csc_array((n, n))
    if A.shape == (0, 0):
        A = sparse.csr_array((0, n))
    if P.shape != (n, n) or A.shape != (len(low), n) or len(high) != len(low) or len(r) != 1:
        sizes = f"P is {P.shape} and A is {A.shape}, and q, l, u and r have {n}, {len(low)}, {len(high)} and {len(r)}"
        raise InputError(f"The sizes do not fit together: {sizes} entries.")

    n_rows = len(low) - n
    if n_rows < 0 or (A[n_rows:] != sparse.eye_array(n)).nnz:  # the variables have no bounds of their own
        n_rows, low, high = len(low), np.append(low, np.full(n, -np.inf)), np.append(high, np.full(n, np.inf))
    low, high = as_bounds(low), as_bounds(high)
    sign = -1 if _NEGATED in content and _vector(content[_NEGATED]).any() else 1
    return MatrixProgram(
        P=sign * P,
        q=sign * q,
        r=sign * float(r[0]),
        A=A[:n_rows],
        row_low=low[:n_rows],
        row_high=high[:n_rows],
        low=low[n_rows:],
        high=high[n_rows:],
        maximise=sign < 0,
        column_names=[f"x{number}" for number in range(1, n + 1)],
        row_names=[f"row{number}" for number in range(1, n_rows + 1)],
    )


def _loaded(file: BinaryIO) -> dict[str, Any]:
    wanted = (*_PARTS, "r", _NEGATED, *_OTHER_CONSTRAINTS)
    try:
        listed = [(shape, kind) for name, shape, kind in io.whosmat(file) if name in wanted]
        sizes = [max(shape) if kind == "sparse" else np.prod(shape, dtype=float) for shape, kind in listed]
        if max(sizes, default=0) > MAX_ENTRIES:
            raise SizeLimitError(f"An array has over {MAX_ENTRIES:,} entries, which is past optml's limit.")
        content = {name: part for name, part in io.loadmat(file, variable_names=wanted).items() if name in wanted}
        for part in filter(sparse.issparse, content.values()):
            part.tocsc().check_format(full_check=True)
    except (SizeLimitError, MemoryError):
        raise
    except Exception as error:  # scipy raises many kinds
        raise InputError(f"The MATLAB file is damaged, or was saved with -v7.3 and not -v7 ({error}).") from None
    if missing := [name for name in _PARTS if name not in content]:
        raise InputError(f"It has no {missing[0]}. A program has P, q, A, l and u, as qpbenchmark stores them.")
    if unread := [name for name in _OTHER_CONSTRAINTS if name in content and min(content[name].shape)]:
        raise InputError(f"It has {unread[0]}, which would be left out. State every constraint as rows of l ≤ Ax ≤ u.")
    if others := [name for name, part in content.items() if part.dtype.kind not in "biuf" or part.ndim != 2]:
        raise InputError(f"{others[0]} is not a matrix or vector of real numbers.")
    return content


def _vector(part: Any) -> Floats:
    if min(part.shape) > 1:
        raise InputError(f"q, l and u must be vectors, but one has the shape {part.shape}.")
    return np.asarray(part.toarray() if sparse.issparse(part) else part, dtype=float).ravel()


def write_mat(program: MatrixProgram, file: BinaryIO) -> None:
    sign, n = -1 if program.maximise else 1, len(program.q)
    A = sparse.vstack([program.A, sparse.eye_array(n)], format="csc")
    content = {"n": n, "m": A.shape[0], "P": sign * program.P, "q": sign * program.q, "r": sign * program.r, "A": A}
    content["l"] = np.append(program.row_low, program.low).clip(-_INFINITY, _INFINITY)
    content["u"] = np.append(program.row_high, program.high).clip(-_INFINITY, _INFINITY)
    # The flag comes first, where it also marks the file as one that optml wrote.
    io.savemat(file, {_NEGATED: int(program.maximise), **content}, oned_as="column")
