"""Keeps compiled loops on disk, for exactly the sources and the vector width that they were compiled from.

numba's own cache looks only at a function's own file. It misses a changed helper or constant in another file, and the
stale code then corrupts memory. numba has no public way to change that, so this subclasses its cache.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from optml.core.simd import WIDTH


def _digest_of_sources() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


SOURCES = _digest_of_sources()  # taken now, so that an upgrade during a run cannot label old code as new


class SealedFiles:
    """One file for each signature of a function. A file starts with a seal: a hash of its code and of the sources.

    A file that is stale, cut short or damaged has the wrong seal, and is compiled again and replaced.
    """

    def __init__(self, folder: Path, name: str, sources: bytes) -> None:
        self.folder, self.name, self.sources = folder, name, sources

    def _path(self, key: Any) -> Path:
        variant = repr((key, WIDTH, sys.implementation.cache_tag))
        return self.folder / f"{self.name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.nbc"

    def _seal(self, path: Path, code: bytes) -> bytes:
        return hashlib.sha256(self.sources + path.name.encode() + code).digest()

    def load(self, key: Any) -> Any:
        """The compiled code, or None if it has to be compiled."""
        path = self._path(key)
        with suppress(OSError):
            content = path.read_bytes()
            seal, code = content[: len(self.sources)], content[len(self.sources) :]
            if seal == self._seal(path, code):
                return pickle.loads(code)  # numba's format, and sealed as our own output
        _say_that_loops_compile()
        return None

    def save(self, key: Any, data: Any) -> None:
        """Write the file whole, then give it its name, so that another process never reads half of it."""
        path, code = self._path(key), dumps(data)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(self._seal(path, code) + code)
            os.replace(draft, path)


class CodeCache(FunctionCache):
    """numba's cache, in sealed files. It raises RuntimeError if no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = SealedFiles(Path(self.cache_path), f"{function.__module__}.{function.__name__}", SOURCES)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process a compilation
            super().save_overload(sig, data)


@cache
def _say_that_loops_compile() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("optml is compiling its inner loops. They are kept for later runs.", file=sys.stderr)
