"""Has LLVM optimise an entry point once, together with all of its kernels.

By itself, numba optimises each kernel and makes machine code for it, along with all that it calls. That
repeats at every level of calls, and only the entry point's code is ever run.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library that stops at LLVM's intermediate code."""

    inlining = "noinline"

    @property
    def codegen(self) -> Any:
        # There is no machine code in which to store the address of an environment.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen

    def add_ir_module(self, module: Any) -> None:
        kernel = next(function for function in module.functions if not function.is_declaration)
        kernel.attributes.add(self.inlining)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Optimise only what the kernel defines. numba would set up its passes for each declaration too."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InlinedKernelLibrary(_KernelLibrary):
    inlining = "alwaysinline"


class _EntryPointLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # An internal function is passed only the arrays that it uses.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _pipeline(library_class: type[JITCodeLibrary]) -> type[Compiler]:
    class Pipeline(Compiler):  # type: ignore[misc]
        def __init__(self, typing_context: Any, target_context: Any, _library: Any, *others: Any) -> None:
            library = library_class(target_context.codegen(), library_class.__name__)
            library.enable_object_caching()
            super().__init__(typing_context, target_context, library, *others)

    return Pipeline


KERNEL, INLINED_KERNEL, ENTRY_POINT = map(
    _pipeline, (_KernelLibrary, _InlinedKernelLibrary, _EntryPointLibrary)
)
