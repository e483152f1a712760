"""A user's own Python file, run only because the user named it, with its mistakes traced to its own lines."""

import ast
import hashlib
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from protocol.support.errors import UserError
from protocol.support.files import read_limited
from protocol.user_code.blame import error_at
from protocol.user_code.code_hash import CodeHash
from protocol.user_code.frozen_code import Freezer
from protocol.user_code.hidden_state import chance_in, refuse_hidden_state
from protocol.user_code.imports import fresh_imports

MAX_BYTES = 1024 * 1024
MODULE_PREFIX = "gasnet_user_"

_TEXT_DIGEST_DIGITS = 12
_COLOUR_CODE = re.compile(r"\x1b\[\d+m")
_NUMBA_REASON = re.compile(
    r"(?:Untyped|Unknown|No implementation|Cannot|Can't|Invalid|Use of|Unsupported|No conversion)[^\n]*"
)
_LONGEST_REASON = 160


class Source(NamedTuple):
    """A user's file, with its text. That travels to an experiment's workers, which may not see our files."""

    path: str
    text: bytes

    @classmethod
    def read(cls, path: Path) -> "Source":
        """Read a file without running it, or raise a UserError."""
        return cls(str(path.resolve()), read_limited(path, MAX_BYTES, "Python file"))

    @property
    def name(self) -> str:
        """The file's name less its suffix, which is the name of the task or network that it defines."""
        return Path(self.path).stem

    @property
    def digest(self) -> str:
        """A hash of the text alone, which is what the first release stored. See `code_digest`."""
        text = self.text.replace(b"\r\n", b"\n")
        return hashlib.sha256(text).hexdigest()[:_TEXT_DIGEST_DIGITS]

    def blame(self, line: int | None, reason: str) -> UserError:
        """Return the error for a mistake on this line, or in the file as a whole."""
        return error_at(self.path, line, reason)

    def explain(self, error: Exception) -> UserError | None:
        """Return an error that names the line at fault, or None if this one has nothing to do with the file."""
        if isinstance(error, SyntaxError) and error.filename == self.path:
            return self.blame(error.lineno, error.msg)
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if frame.f_code.co_filename == self.path or is_users_frame(frame):
                return error_at(frame.f_code.co_filename, line, f"{type(error).__name__}: {error}")
        paths = _LOADED[self].paths if self in _LOADED else [self.path]
        return _compile_error(error, paths)


def _compile_error(error: Exception, paths: Sequence[str]) -> UserError | None:
    """Cut a message of numba's down to one line, or return None if it names none of these files."""
    text = _COLOUR_CODE.sub("", str(error))
    names = "|".join(re.escape(Path(path).name) for path in paths)
    # Numba nests its messages, and the innermost place comes first.
    place = re.search(rf'\b({names})(?: \(|", line )(\d+)', text)
    if not place:
        return None
    file_name, line = place.groups()
    reasons = _NUMBA_REASON.findall(text[: place.start()])
    reason = reasons[-1][:_LONGEST_REASON] if reasons else "it is outside the Python that numba supports"
    return error_at(file_name, int(line), f"this can't be compiled: {reason}")


class _Loaded(NamedTuple):
    """What is known of a file since it was last executed."""

    digest: str
    paths: list[str]  # of the file, and of the others whose functions it calls


_LOADED: dict[Source, _Loaded] = {}
_LOADING = threading.RLock()  # a cluster's worker may begin several runs at once


def is_users_frame(frame: FrameType) -> bool:
    """Return whether a frame runs a function of a user's task or network, from whichever file."""
    return str(frame.f_globals.get("__name__")).startswith(MODULE_PREFIX)


def file_names(sources: Sequence[Source | None]) -> str:
    """Name the files that may be at fault, for a message."""
    return " or ".join(Path(source.path).name for source in sources if source)


def code_digest(source: Source) -> str:
    """Return what genomes and runs remember of a file that has been executed, to notice when it changes.

    It covers the file's code, the values that its functions capture, and the other files whose functions they call.
    """
    return _LOADED[source].digest


def is_same_code(remembered: str, loaded: str) -> bool:
    """Return whether a stored digest, perhaps an earlier release's, stands for the code that is loaded now."""
    of_texts = [source.digest for source, known in _LOADED.items() if known.digest == loaded]
    return remembered in (loaded, *of_texts)


class CompiledFault(UserError):
    """A user's compiled code raised an error, which has no line."""


@contextmanager
def compiled_from(*sources: Source) -> Iterator[None]:
    """Act like `explained`, round a kernel that calls these files. Its errors are theirs, even without a line."""
    try:
        with explained(*sources):
            yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise CompiledFault(f"{file_names(sources)}: {type(error).__name__}: {error}") from error


@contextmanager
def explained(*sources: Source) -> Iterator[None]:
    """Turn an error that comes from one of these files into one line that names the place."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        for source in sources:
            explanation = source.explain(error)
            if explanation:
                raise explanation from error
        raise


class _Execution(NamedTuple):
    """What came of executing a file once."""

    module: ModuleType
    defined: dict[str, Any]  # the parts that were asked for
    exact: CodeHash  # of those parts
    imported: dict[str, bytes]  # the texts of the user's other files, by path


def _run(source: Source, parts: Sequence[str], rewritten: ast.Module | None = None) -> _Execution:
    module = ModuleType(MODULE_PREFIX)
    sys.modules[MODULE_PREFIX] = module
    module.__file__ = source.path
    with explained(source), fresh_imports() as imported:
        exec(compile(rewritten or source.text, source.path, "exec"), vars(module))
    defined = {part: vars(module)[part] for part in parts if part in vars(module)}
    return _Execution(module, defined, CodeHash(defined, {source.path: source.text}, exact=True), imported)


def _freeze(module: ModuleType, defined: dict[str, Any], name: str) -> None:
    """Make it the module called `name`, with frozen copies as its parts."""
    frozen = ModuleType(name)
    sys.modules[name] = frozen
    vars(frozen).update(vars(module), __name__=name)
    freezer = Freezer(name)
    try:
        for part, value in defined.items():
            copy = freezer.freeze(value)
            setattr(frozen, part, copy)
            if inspect.isfunction(copy) and copy is not value:
                copy.__name__ = part
                copy.__qualname__ = part  # a kernel's cache finds it by this name
        freezer.compile_declared()
    except BaseException:
        del sys.modules[name]
        raise


@contextmanager
def loading(source: Source, *registries: dict[str, Any]) -> Iterator[None]:
    """Load one file at a time. Should this load fail, an earlier one in the registries must not stand in for it."""
    with _LOADING:
        try:
            yield
        except BaseException:
            for registry in registries:
                registry.pop(source.name, None)
            raise


def execute(
    source: Source,
    parts: Sequence[str],
    for_randomness: str,
    rewrite: Callable[[ModuleType], ast.Module | None] = lambda module: None,
) -> ModuleType:
    """Run the file, and return a module in which compiled code may call the functions among `parts`.

    Compiled code is cached under the module's name, so that holds a hash of all that those functions capture.
    `for_randomness` is the advice for a function that draws random numbers of its own.
    `rewrite` is shown the module, and may return code to run in the file's place. The hashes are still the file's.
    """
    module, defined, exact, imported = _run(source, parts)
    for function in exact.functions:
        refuse_hidden_state(function, for_randomness)
    unseeded = chance_in(exact.texts | imported)
    # Only a second run can tell whether the constants were drawn with a seed.
    if unseeded and _run(source, parts).exact.digest != exact.digest:
        raise unseeded
    name = MODULE_PREFIX + exact.digest
    rewritten = rewrite(module)
    if name not in sys.modules:
        to_freeze = _run(source, parts, rewritten) if rewritten else _Execution(module, defined, exact, imported)
        with explained(source):
            _freeze(to_freeze.module, to_freeze.defined, name)
    portable_hash = CodeHash(defined, exact.texts, exact=False)
    _LOADED[source] = _Loaded(portable_hash.digest, list(exact.texts))
    return sys.modules[name]
