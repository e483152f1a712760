"""The user's other files, which Python would import once and never read again."""

import importlib
import re
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from protocol.user_code.captures import is_users, public_values
from protocol.user_code.code_hash import CodeHash, text_of


class _Seen(NamedTuple):
    """A module as it was when a user's file was last run."""

    module: ModuleType
    text: bytes
    values: str | None  # their hash, or None if the user's own program imported the module


_SEEN: dict[str, _Seen] = {}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) [^(\n]*(?:\([^)]*\))?", re.MULTILINE)


def is_installed(path: str) -> bool:
    """Return whether the file is among the installed packages."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    return any(Path(path).is_relative_to(folder) for folder in folders)


def own_modules() -> dict[str, ModuleType]:
    """Return the modules that were imported from the user's own Python files."""
    found = {}
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or name.startswith("__") or not is_users(module):
            continue
        spec = vars(module).get("__spec__")
        path = str(getattr(spec, "origin", ""))
        if path.endswith(".py") and not is_installed(path):
            found[name] = module
    return found


def _text(module: ModuleType) -> bytes:
    return text_of(str(module.__file__))


def _values_hash(module: ModuleType) -> str:
    return CodeHash(public_values(module), {}, exact=True).digest


def _imports_any(text: bytes, names: set[str]) -> bool:
    """Return whether a module's text has an import that mentions one of these modules."""
    words = {word.decode() for line in _IMPORT.findall(text) for word in re.findall(rb"\w+", line)}
    return any(name.rpartition(".")[2] in words for name in names)


def _forget_edited() -> None:
    """Make Python forget each edited module, and those that import it."""
    replaced = [name for name, seen in _SEEN.items() if sys.modules.get(name) is not seen.module]
    for name in replaced:
        del _SEEN[name]
    stale = {name for name, seen in _SEEN.items() if _text(seen.module) != seen.text}
    while stale:
        for name in stale:
            forget_module(name)
        stale = {name for name, seen in _SEEN.items() if _imports_any(seen.text, stale)}


def forget_module(name: str) -> None:
    """Make the next import of this module read its file again."""
    # Python trusts its bytecode if the file's size and second are the same.
    with suppress(OSError, AttributeError, TypeError):
        Path(sys.modules[name].__cached__).unlink()
    _take_out(name)
    _SEEN.pop(name, None)


def _take_out(name: str) -> None:
    module = sys.modules.pop(name)
    package, _, last = name.rpartition(".")
    if getattr(sys.modules.get(package), last, None) is module:  # `from package import last` would find it there
        delattr(sys.modules[package], last)


def _put_back(name: str, module: ModuleType) -> None:
    sys.modules[name] = module
    package, _, last = name.rpartition(".")
    if package in sys.modules:
        vars(sys.modules[package]).setdefault(last, module)


@contextmanager
def fresh_imports() -> Iterator[dict[str, bytes]]:
    """Within this, the user's modules are imported again if they may be out of date.

    Those that an earlier load imported may have read data, so they run again even if they were not edited,
    unless the user's program has since set values in them. Afterwards, the program has the modules that it had.
    The dictionary then holds the text of each file that was imported, by its path.
    """
    _forget_edited()
    hidden = {name: seen for name, seen in _SEEN.items() if seen.values}
    if any(_values_hash(seen.module) != seen.values for seen in hidden.values()):
        hidden = {}
    for name in hidden:
        _take_out(name)
    importlib.invalidate_caches()
    before = set(sys.modules)
    wrote_no_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    texts: dict[str, bytes] = {}
    try:
        yield texts
    finally:
        sys.dont_write_bytecode = wrote_no_bytecode
        imported = [module for name, module in own_modules().items() if name not in before]
        texts.update({str(module.__file__): _text(module) for module in imported})
        for name, seen in hidden.items():
            _put_back(name, seen.module)
        for name, module in own_modules().items():
            if name not in _SEEN:
                values = None if name in before else _values_hash(module)
                _SEEN[name] = _Seen(module, _text(module), values)
