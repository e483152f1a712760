"""Errors that name a place in a user's code."""

from collections.abc import Callable
from pathlib import Path

from protocol.support.errors import UserError


def place(path: str, line: int | None) -> str:
    """Return a file's name and any line, as messages give them."""
    name = Path(path).name
    return f"{name}, line {line}" if line else name


def error_at(path: str, line: int | None, reason: str) -> UserError:
    """Return the error for a mistake on this line, or in the file as a whole."""
    return UserError(f"{place(path, line)}: {reason}")


def error_in(function: Callable[..., object], reason: str) -> UserError:
    """Return the error for a function whose result is wrong. The reason follows the function's name."""
    code = function.__code__
    return error_at(code.co_filename, code.co_firstlineno, f"{function.__name__} {reason}")
