"""Errors that name a place in a user's code."""

from pathlib import Path
from typing import Any

from protocol.support.errors import UserError


def place(path: str, line: int | None) -> str:
    """A file and its line, as messages give them."""
    return Path(path).name + (f", line {line}" if line else "")


def error_at(path: str, line: int | None, reason: str) -> UserError:
    """The error for a mistake on this line, or in the file as a whole."""
    return UserError(f"{place(path, line)}: {reason}")


def error_in(function: Any, reason: str) -> UserError:
    """The error for a function whose result is wrong. The reason follows the function's name."""
    code = function.__code__
    return error_at(code.co_filename, code.co_firstlineno, f"{function.__name__} {reason}")
