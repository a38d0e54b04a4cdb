"""The ways in which inner loops are compiled, or for a hand-sized problem run as they are."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher

from optml.core.code_cache import CodeCache
from optml.core.hand_sized import is_sparing
from optml.core.quick_compiler import HelperCompiler, LoopCompiler, collector_paused

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},  # sums may be reordered, to vectorise; inf and NaN keep their meaning
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SMALL = 20_000  # entries in a loop's largest argument: the kernel rows of a hand-sized regression
_PATIENCE = 300_000  # such entries in all; by then Python has taken about as long as compiling the loop would


def _largest_size(value: object) -> int:
    if isinstance(value, tuple):
        return max(map(_largest_size, value), default=0)
    return value.size if isinstance(value, np.ndarray) else 0


class _Loop(CPUDispatcher):
    interpreted = 0  # entries that it has run through as Python

    def _compile_for_args(self, *arguments: Any, **keywords: Any) -> Callable[..., Any]:
        """numba calls this when it has no code for these arguments, and then calls what this returns."""
        size = _largest_size(arguments)
        if is_sparing() and size <= _SMALL and self.interpreted <= _PATIENCE:
            self.interpreted += size
            return np.errstate(all="ignore")(self.py_func)
        with collector_paused():
            return super()._compile_for_args(*arguments, **keywords)


class _Helper(CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it again for each constant that it is given."""
        return super().get_call_template([types.unliteral(argument) for argument in arguments], keywords)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    loop = _Loop(function, targetoptions=_OPTIONS | options, pipeline_class=LoopCompiler)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        loop._cache = CodeCache(function)
    return loop


def compiled_in_place(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """As `compiled`, for a loop that makes no array. It skips reference counting, which is slow in a hot loop."""
    return compiled(function, _nrt=False, **options)


def compiled_search(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `compiled_in_place`, for a loop that looks for the largest of numbers. It vectorises, as it meets no NaN."""
    return compiled_in_place(function, fastmath={"reassoc", "contract", "nsz", "nnan"})


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that makes no array, compiled into each loop that calls it."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return _Helper(function, targetoptions=options, pipeline_class=HelperCompiler)
