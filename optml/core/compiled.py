"""The ways in which inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from optml.core.code_cache import CodeCache

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    loop = numba.njit(function, **_OPTIONS | options)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        loop._cache = CodeCache(function)
    return loop


def compiled_in_place(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """As `compiled`, for a loop that makes no array. It skips reference counting, which is slow in a hot loop."""
    return compiled(function, _nrt=False, **options)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small helper that makes no array, compiled into each loop that calls it."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
