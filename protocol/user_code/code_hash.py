"""Hashes of a user's code together with every value that it captures.

Each value is turned into a *description*: nested tuples and lists of text and numbers, whose own text is hashed.
Genomes and runs store portable hashes, so a change to any description would make every user's file seem edited.
"""

import ast
import hashlib
import inspect
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.support.sources import reachable_hash
from protocol.user_code.captures import (
    PROJECT,
    captures,
    home_of,
    is_users,
    jitted_function,
    nested_code,
    public_values,
)

# Computers disagree on the last bits of a sine or a logarithm, so a portable hash keeps about 11 digits.
_PORTABLE_BITS = 36
_DIGITS = 16


def _syntax(node: object) -> object:
    """Describe a syntax tree without its layout and docstrings, or the empty fields that newer Pythons add."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_only_text(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {name: _syntax(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
    return type(node).__name__, sorted(fields.items())


def _is_only_text(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _Parsed(NamedTuple):
    """A file's syntax, and all the code that it compiles to. Both are empty if it is no Python."""

    syntax: str
    code: list[CodeType]


@lru_cache(maxsize=64)
def _parsed(text: bytes) -> _Parsed:
    try:
        tree = ast.parse(text)
        code = compile(text, "", "exec")
        return _Parsed(ascii(_syntax(tree)), list(nested_code(code)))
    except (SyntaxError, ValueError):
        return _Parsed("", [])


def text_of(path: str) -> bytes:
    """Return the text of a file, which is empty if the file can't be read."""
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


def _rounded(numbers: NDArray[Any]) -> NDArray[np.float64]:
    fractions, exponents = np.frexp(numbers.astype(np.float64))
    with np.errstate(over="ignore"):
        rounded = np.ldexp(np.rint(fractions * 2.0**_PORTABLE_BITS), exponents - _PORTABLE_BITS)
    # Processors also disagree on the sign of a NaN.
    return np.where(np.isnan(rounded), np.nan, rounded)


class CodeHash:
    """A hash of some values, and of all that the user's functions among them can reach.

    An `exact` hash changes with anything that could change compiled code or its messages. Otherwise it is
    portable: the same in any folder, on any computer and Python, and whatever the comments and layout.
    """

    def __init__(self, values: Mapping[str, Any], texts: Mapping[str, bytes], *, exact: bool) -> None:
        """`texts` has, by path, the files that count as a whole. Others are read when a function leads to them."""
        self.texts = dict(texts)
        self.functions: list[FunctionType] = []  # the user's functions that were reached
        self.borrowed: list[Any] = []  # and the libraries' functions, ours among them
        self._exact = exact
        self._open: list[int] = []  # the ids of the values that are being described, from the outermost inwards
        self._done: dict[FunctionType, str] = {}
        described = self._named(values)
        files = sorted(text.hex() if exact else _parsed(text).syntax for text in self.texts.values())
        self.digest = _hash((described, files))

    def _named(self, values: Mapping[str, Any]) -> object:
        return [(name, self._describe(values[name])) for name in sorted(values)]

    def _describe(self, value: Any) -> object:
        if id(value) in self._open:
            return "within itself", self._open.index(id(value))
        self._open.append(id(value))
        description = self._describe_new(value)
        self._open.pop()
        return description

    def _describe_new(self, value: Any) -> object:
        kind = type(value).__name__
        if isinstance(value, Enum):
            return value.name, self._describe(type(value))
        if isinstance(value, np.ndarray | np.generic | float | complex):
            return kind, self._numbers(np.asarray(value))
        if value is None or isinstance(value, int | str | bytes | range | slice | np.dtype):
            return ascii(value)
        if isinstance(value, tuple | list):
            return kind, getattr(value, "_fields", None), [self._describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return kind, sorted(ascii(self._describe(item)) for item in value)
        if isinstance(value, Mapping):
            return kind, [(self._describe(key), self._describe(item)) for key, item in value.items()]
        if isinstance(value, PurePath):
            return value.name
        if callable(value):
            return self._callable(value)
        if isinstance(value, ModuleType):
            return self._named(public_values(value)) if is_users(value) else value.__name__
        return self._object(value)

    def _numbers(self, array: NDArray[Any]) -> object:
        if array.dtype.names:
            return [(name, self._numbers(array[name])) for name in array.dtype.names]
        if array.dtype.hasobject:
            return self._describe(array.tolist())
        kept = array
        if array.dtype.kind in "fc" and not self._exact:
            kept = _rounded(np.stack([array.real, array.imag]))
        return array.dtype.str, array.shape, hashlib.sha256(kept.tobytes()).hexdigest()

    def _callable(self, value: Any) -> object:
        inner = jitted_function(value)
        if inner:
            # Declared signatures cast the arguments. The others only record how it has been called so far.
            declared = [] if getattr(value, "_can_compile", True) else value.nopython_signatures
            options = getattr(value, "targetoptions", {}), getattr(value, "locals", {}), declared
            return self._describe(inner), (self._describe(options) if self._exact else None)
        if isinstance(value, partial):
            return self._describe((value.func, value.args, value.keywords))
        if not is_users(value):
            self.borrowed.append(value)
            name = getattr(value, "__name__", None) or getattr(value, "name", type(value).__name__)
            return self._origin(home_of(value)), str(name)
        if inspect.isfunction(value):
            return self._function(value)
        if inspect.ismethod(value):
            return self._describe((value.__func__, value.__self__))
        return self._class(value) if isinstance(value, type) else self._object(value)

    def _origin(self, module: str) -> str | None:
        """Describe where a library's function, or one of ours, comes from. That may change between versions."""
        if not self._exact:
            return None
        is_ours = module.partition(".")[0] in PROJECT
        return f"{module} {reachable_hash(module)}" if is_ours else module

    def _class(self, kind: type) -> object:
        if issubclass(kind, Enum):
            return kind.__name__, self._named({name: member.value for name, member in kind.__members__.items()})
        if issubclass(kind, tuple):
            fields = getattr(kind, "_fields", None)
            defaults = getattr(kind, "_field_defaults", None)
            return kind.__name__, self._describe([fields, defaults])
        own = {name: value for name, value in public_values(kind).items() if not name.startswith("_abc")}
        methods = getattr(getattr(kind, "class_type", None), "jit_methods", {})  # of numba's jitclass
        return kind.__name__, self._named(own | methods), self._describe(kind.__bases__)

    def _object(self, value: Any) -> object:
        if isinstance(value, property):
            return self._describe(value.fget)
        if str(type(value).__module__).startswith("numba.core.typing"):
            return str(value)
        if not (is_users(type(value)) or isinstance(value, SimpleNamespace)):
            return type(value).__name__
        return self._describe(type(value)), self._describe(object.__getstate__(value))

    def _function(self, function: FunctionType) -> str:
        if function not in self._done:
            self.functions.append(function)
            captured = {".".join(capture.names): capture.value for capture in captures(function)}
            defaults = self._describe((function.__defaults__, function.__kwdefaults__))
            self._done[function] = _hash((self._code(function.__code__), self._named(captured), defaults))
        return self._done[function]

    def _code(self, code: CodeType) -> object:
        path = code.co_filename
        if path not in self.texts:
            self.texts[path] = text_of(path)
        in_file = _parsed(self.texts[path]).code
        if code in in_file and not self._exact:
            namesakes = [other for other in in_file if other.co_qualname == code.co_qualname]
            return code.co_qualname, namesakes.index(code)
        # Only the bytecode can tell what a function does if it has no file, or its file has since been edited.
        return Path(path).name, [self._bytecode(part) for part in nested_code(code)]

    def _bytecode(self, code: CodeType) -> object:
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        return code.co_code, code.co_names, code.co_varnames, code.co_firstlineno, self._describe(constants)


def _hash(description: object) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:_DIGITS]
