"""Turn plain functions into cached machine code."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import register_jitable

import sim.rows  # noqa: F401  (teaches numba the vector types)
from protocol.maths import PORTABLE, Function

# No fastmath: results must not depend on the processor. NumPy's error model drops the tests for ÷ 0.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _source_hash(package: str) -> bytes:
    spec = find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    files = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def kernel(function: Function, variant: str = "") -> Function:
    """Compile `function` on its first call, or load it from the cache. It runs without the GIL.

    Numba watches only the function's own file, and would silently run the old code of an edited callee.
    It names cache files after the function, so the name takes a hash of every source that may be called.
    Closures of one function need a `variant` each, to keep their files apart.
    """
    while PORTABLE:
        register_jitable(forceinline=True, **_OPTIONS)(PORTABLE.pop())
    packages = sorted({"protocol", "sim", function.__module__.rpartition(".")[0]} - {""})
    digest = hashlib.sha256(b"".join(map(_source_hash, packages))).hexdigest()[:12]
    function.__qualname__ = f"{function.__name__}_{variant}_{digest}"
    compiled: Function = njit(cache=True, nogil=True, **_OPTIONS)(function)
    return compiled


def without_allocation(function: Function) -> Function:
    """A helper that allocates nothing, so that it and all that it calls can skip reference counting."""
    register_jitable(_nrt=False, **_OPTIONS)(function)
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
