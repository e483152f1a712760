"""Turn plain functions into cached machine code."""

import gc
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock
from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

import sim.engine.vectors.rows  # noqa: F401  (teaches numba the vector types)
from protocol.maths import BORROWING, PORTABLE, Function
from protocol.support.sources import reachable_hash
from protocol.user_code.loading import MODULE_PREFIX
from sim.engine.helpers import HelperCompiler

OBJECTS_PER_COLLECTION = 500_000
LONGEST_TURN_S = 60  # that a process waits for another to compile a kernel

# No fastmath: results must not depend on the processor. NumPy's error model drops the tests for ÷ 0.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS = _OPTIONS | {"pipeline_class": HelperCompiler}
_UNCOUNTED_OPTIONS = _HELPER_OPTIONS | {"_nrt": False}  # with no reference counting, and so no new arrays
# A user's mistake should raise, as it would in Python, and not overwrite memory. Those checks run faster
# if the user's functions are optimised on their own first.
_USERS_OPTIONS = _OPTIONS | {"error_model": "python", "boundscheck": True, "_nrt": True}


class _ExpendableCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compile, and never the command."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code. If it can't be read, empty the cache and return None."""
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Cache the code, if the disk allows."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Compiling makes so many lasting objects that looking for garbage among them takes a fifth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _take_turns(compiled: Any, name: str) -> None:
    """An experiment's workers all start at once. Let one compile a kernel, while the others wait for the cache."""
    load_or_compile = compiled.compile
    lock_name = f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock"
    lock = FileLock(Path(compiled._cache.cache_path, lock_name), timeout=LONGEST_TURN_S)

    def in_turn(signature: Any) -> Any:
        # Numba's own lock comes first, or two threads could each hold the one that the other wants.
        with global_compiler_lock, _seldom_collecting(), ExitStack() as turn:
            with suppress(OSError):  # a time-out is one too, and costs only a second compile
                turn.enter_context(lock)
            return load_or_compile(signature)

    compiled.compile = in_turn


def _options_for(helper: Callable[..., Any]) -> dict[str, Any]:
    if helper.__module__.startswith(MODULE_PREFIX):
        return _USERS_OPTIONS
    if helper in BORROWING:
        return _UNCOUNTED_OPTIONS
    return _HELPER_OPTIONS


def _register_portable_functions() -> None:
    """Let compiled code call each function that has been marked as portable since the last call."""
    while PORTABLE:
        helper = PORTABLE.pop()
        register_jitable(forceinline=True, **_options_for(helper))(helper)


def kernel(function: Function, label: str = "") -> Function:
    """Compile `function` on its first call, or load it from the cache. It runs without the GIL.

    Numba watches only the function's own file, and would silently run the old code of an edited callee.
    It names cache files after the function, so the name takes a hash of every source that may be called.
    Closures of one function need a `label` each, to keep their files apart.
    """
    _register_portable_functions()
    function.__qualname__ = f"{function.__name__}_{label}_{reachable_hash(function.__module__)}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no folder that it may write to
        compiled._cache = _ExpendableCache(function)
        _take_turns(compiled, function.__qualname__)
    return cast(Function, compiled)


def inner_loop(function: Function, label: str) -> Function:
    """Let kernels call this closure. It may not allocate, so it and its callees skip reference counting.

    A kernel's cache key is a pickle of what it captures, which is stable only for functions that can be
    found by name. So the closure is given a name in its module.
    """
    function.__qualname__ = f"{function.__name__}_{label}"
    setattr(sys.modules[function.__module__], function.__qualname__, function)
    register_jitable(**_UNCOUNTED_OPTIONS)(function)
    return function


class _FirstCompileListener(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        self._has_announced = False

    def on_start(self, compiling: event.Event) -> None:
        """Announce this compile, if it is the first."""
        if not self._has_announced:
            self._has_announced = True
            self._announce()

    def on_end(self, compiling: event.Event) -> None:
        """Do nothing. Numba requires the method."""


@contextmanager
def on_first_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, should anything have to be compiled rather than loaded."""
    with event.install_listener("numba:compile", _FirstCompileListener(announce)):
        yield
