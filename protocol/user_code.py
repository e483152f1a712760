"""A user's own Python file, run only because the user named it, with its mistakes traced to its own lines."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from protocol.errors import UserError
from protocol.files import read_limited
from protocol.maths import PORTABLE

MAX_BYTES = 1024 * 1024
MODULE_PREFIX = "gasnet_user_"


class Source(NamedTuple):
    """It travels to an experiment's workers, which may not see our files."""

    path: str
    text: bytes

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(str(path.resolve()), read_limited(path, MAX_BYTES, "Python file"))

    @property
    def name(self) -> str:
        return Path(self.path).stem

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.replace(b"\r\n", b"\n")).hexdigest()[:12]

    def blame(self, line: int | None, reason: str) -> UserError:
        return UserError(f"{Path(self.path).name}{f', line {line}' if line else ''}: {reason}")

    def explain(self, error: Exception) -> UserError | None:
        """None if the error has nothing to do with this file."""
        if isinstance(error, SyntaxError) and error.filename == self.path:
            return self.blame(error.lineno, error.msg)
        if lines := [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path
        ]:
            return self.blame(lines[-1], f"{type(error).__name__}: {error}")
        # Numba nests its messages, and the innermost place comes first.
        text = re.sub(r"\x1b\[\d+m", "", str(error))
        if place := re.search(rf'{re.escape(Path(self.path).name)}(?: \(|", line )(\d+)', text):
            heading = (
                r"(?:Untyped|Unknown|No implementation|Cannot|Can't|Invalid|Use of|Unsupported|No conversion)[^\n]*"
            )
            reasons = re.findall(heading, text[: place.start()])
            reason = reasons[-1][:160] if reasons else "it is outside the Python that numba supports"
            return self.blame(int(place[1]), f"this can't be compiled: {reason}")
        return None


def code_digest(source: Source) -> str:
    """What genomes and runs remember of a file that has been executed, to notice when it changes."""
    return source.digest


def is_same_code(remembered: str, loaded: str) -> bool:
    """Whether a digest that was stored, perhaps by an earlier release, stands for the code that is loaded now."""
    return remembered == loaded


@contextmanager
def explained(*sources: Source) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        for source in sources:
            if explanation := source.explain(error):
                raise explanation from error
        raise


def execute(source: Source) -> Any:
    """Run the file, and let compiled code call its functions.

    Compiled code is cached under the module's name, so that holds a hash of the text and of the constants,
    which the file may have read from elsewhere.
    """
    module = sys.modules[MODULE_PREFIX] = ModuleType(MODULE_PREFIX)
    module.__file__ = source.path
    with explained(source):
        exec(compile(source.text, source.path, "exec"), vars(module))
    kinds = (int, float, tuple, np.ndarray)
    constants = [
        value.tobytes() if isinstance(value, np.ndarray) else value
        for value in vars(module).values()
        if isinstance(value, kinds)
    ]
    name = MODULE_PREFIX + hashlib.sha256(source.text + repr(constants).encode()).hexdigest()[:12]
    if name not in sys.modules:
        module.__name__, sys.modules[name] = name, module
        for value in vars(module).values():
            if inspect.isfunction(value) and value.__module__ == MODULE_PREFIX:
                value.__module__ = name
                PORTABLE.extend({value} - set(PORTABLE))
    return sys.modules[name]
