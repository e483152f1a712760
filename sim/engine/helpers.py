"""A quicker way to compile the functions that kernels call.

Numba optimises each such function, and makes machine code of it, as if Python might call it. Ours are only ever inlined
into a kernel, which is then optimised whole. So both steps are skipped here.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_ENVIRONMENT = "_ZN08NumbaEnv"  # how the names of numba's per-function variables begin


class _InlinedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Leave it to the kernel."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Leave it to the kernel."""

    def _finalize_final_module(self) -> None:
        """Keep the code for kernels to link, and make machine code only of the variables that numba will set."""
        self._finalized = True
        code = self._get_module_for_linking()
        self._finalize_dynamic_globals()
        names = [variable.name for variable in code.global_variables if variable.name.startswith(_ENVIRONMENT)]
        variables = binding.parse_assembly("\n".join(f'@"{name}" = common global ptr null' for name in names))
        variables.triple = code.triple
        variables.data_layout = code.data_layout
        self._codegen._add_module(variables)


class HelperCompiler(Compiler):  # type: ignore[misc]
    """This is numba's own compiler, for a function that only compiled code will call."""

    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _InlinedLibrary(target.codegen(), "helper"), *others)
