"""numba's compiler, without the work that our loops do not need. That halves the wait on a first fit.

numba optimises each function three times, and makes machine code for a helper that is only ever inlined. It has no
option for either, so these classes override its steps. If numba renames a step, it just takes that step again.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LoopLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat these."""
        module.data_layout = str(self.codegen.target_data)


class _HelperLibrary(_LoopLibrary):
    def _optimize_final_module(self) -> None:
        """A helper is optimised as part of its caller, and this linkage asks for no machine code of its own."""
        for function in self.get_defined_functions():
            if any(b"alwaysinline" in attribute for attribute in function.attributes):
                function.linkage = "available_externally"


class LoopCompiler(Compiler):
    library_class: type = _LoopLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(LoopCompiler):
    library_class = _HelperLibrary


@contextmanager
def collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that Python would search all of memory for cycles, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
