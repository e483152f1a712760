"""Turn plain functions into cached machine code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

import sim.rows  # noqa: F401  (teaches numba the vector types)
from protocol.maths import BORROWING, PORTABLE, Function
from protocol.sources import KERNEL_SOURCES, RESULT_SOURCES, source_hash
from protocol.user_code import MODULE_PREFIX

# No fastmath: results must not depend on the processor. NumPy's error model drops the tests for ÷ 0.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_UNCOUNTED = _OPTIONS | {"_nrt": False}
# A user's mistake should raise, as it would in Python, and not overwrite memory.
_USERS_OPTIONS = _OPTIONS | {"error_model": "python", "boundscheck": True, "_nrt": True}


class _ExpendableCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compile, and never the command."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Function, variant: str = "") -> Function:
    """Compile `function` on its first call, or load it from the cache. It runs without the GIL.

    Numba watches only the function's own file, and would silently run the old code of an edited callee.
    It names cache files after the function, so the name takes a hash of every source that may be called.
    Closures of one function need a `variant` each, to keep their files apart.
    """
    while PORTABLE:
        helper = PORTABLE.pop()
        is_users = helper.__module__.startswith(MODULE_PREFIX)
        options = _USERS_OPTIONS if is_users else _UNCOUNTED if helper in BORROWING else _OPTIONS
        register_jitable(forceinline=True, **options)(helper)
    sources = KERNEL_SOURCES if function.__module__.startswith("sim.") else RESULT_SOURCES
    function.__qualname__ = f"{function.__name__}_{variant}_{source_hash(*sources)}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _ExpendableCache(function)
    return cast(Function, compiled)


def inner_loop(function: Function, variant: str) -> Function:
    """A closure for kernels to call. It may not allocate, so it and its callees skip reference counting.

    A kernel's cache key is a pickle of what it captures, which is stable only for functions that can be
    found by name. So the closure is given a name in its module.
    """
    function.__qualname__ = f"{function.__name__}_{variant}"
    setattr(sys.modules[function.__module__], function.__qualname__, function)
    register_jitable(**_UNCOUNTED)(function)
    return function


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, should anything have to be compiled rather than loaded."""
    waiting = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            while waiting:
                waiting.pop()()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
