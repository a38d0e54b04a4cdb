"""UCI's horse colic data, in the form with 299 training and 67 test rows.

The data are by Mary McLeish and Matt Cecile, University of Guelph, donated by Will Taylor: DOI 10.24432/C58W23.
"""

import io
import os
import tempfile
import time
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError

URL = "https://archive.ics.uci.edu/static/public/47/horse+colic.zip"
_ROWS = {"horse-colic.data": 300, "horse-colic.test": 68}
_COLUMNS = 28
_FEATURES = [0, 1, *range(3, 22)]  # without the hospital number, and without what is known only afterwards
_OUTCOME, _LIVED = 22, 1
_MAX_BYTES = 1_000_000  # the two files have 31 kB
_SECONDS = 20


class HorseColic(NamedTuple):
    """The horse colic data, as `load_horse_colic` gives it.

    Attributes
    ----------
    X_train, X_test : ndarray
        299 and 67 rows of 21 features, with 0 for a missing value.
    y_train, y_test : ndarray
        1 if the horse lived, else 0.

    Examples
    --------
    >>> HorseColic._fields
    ('X_train', 'y_train', 'X_test', 'y_test')
    """

    X_train: Floats
    y_train: Ints
    X_test: Floats
    y_test: Ints


def load_horse_colic(folder: str | os.PathLike[str] | None = None) -> HorseColic:
    """Read UCI's horse colic data, in the form with 299 training and 67 test rows.

    Parameters
    ----------
    folder : str or path, optional
        Where horse-colic.data and horse-colic.test are. By default it is the folder that OPTML_DATA names.
        With neither, they are downloaded from UCI once, into optml's folder under XDG_CACHE_HOME or ~/.cache.

    Returns
    -------
    HorseColic
        `X_train`, `y_train`, `X_test` and `y_test`.

    Examples
    --------
    >>> import optml
    >>> X_train, y_train, X_test, y_test = optml.load_horse_colic()  # doctest: +SKIP
    >>> X_train.shape  # doctest: +SKIP
    (299, 21)
    """
    named = folder or os.environ.get("OPTML_DATA")
    home = Path(named or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "optml").expanduser()
    if not all((home / name).is_file() for name in _ROWS):
        if named:
            raise _unavailable("The horse colic files were not found", home)
        _download(home)
    train, test = (_parse(home / name) for name in _ROWS)
    return HorseColic(*train, *test)


def _parse(path: Path) -> tuple[Floats, Ints]:
    try:
        with path.open("rb") as file:
            table = _table(file.read(_MAX_BYTES), path.name)
    except (OSError, ValueError) as error:
        raise _unavailable(f"{path} cannot be used ({error})", path.parent) from None
    table = table[~np.isnan(table[:, _OUTCOME])]
    return np.ascontiguousarray(np.nan_to_num(table[:, _FEATURES])), (table[:, _OUTCOME] == _LIVED).astype(np.int64)


def _table(content: bytes, name: str) -> Floats:
    """The file's cells, with NaN for "?"."""
    rows = [line.split() for line in content.replace(b"?", b"nan").splitlines() if line.strip()]
    if len(rows) != _ROWS[name] or any(len(row) != _COLUMNS for row in rows):
        raise ValueError(f"UCI's {name} has {_ROWS[name]} rows of {_COLUMNS} values")
    return np.array(rows, dtype=np.float64)


def _download(home: Path) -> None:
    """Both files are checked before either is kept, and each appears whole or not at all."""
    try:
        files = _unpack(_fetch())
        for name, content in files.items():
            _table(content, name)
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
                Path(scratch, name).replace(home / name)
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
        raise _unavailable(f"The horse colic data could not be downloaded ({error})", home) from None


def _fetch() -> bytes:
    content, deadline = b"", time.monotonic() + _SECONDS
    with urlopen(URL, timeout=_SECONDS) as response:
        while part := response.read1(65_536):
            content += part
            if len(content) > _MAX_BYTES or time.monotonic() > deadline:
                raise ValueError("the reply is too large or too slow")
    return content


def _unpack(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        if not members.keys() >= _ROWS.keys():
            raise ValueError("the archive lacks a file")
        return {name: archive.open(members[name]).read(_MAX_BYTES) for name in _ROWS}


def _unavailable(cause: str, home: Path) -> InputError:
    return InputError(
        f"{cause}. Take {' and '.join(_ROWS)} from {URL} and put them in {home}, or set OPTML_DATA to their folder."
    )
