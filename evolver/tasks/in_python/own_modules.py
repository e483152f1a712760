"""What another process must know of the user's modules, which it imports for itself.

It would miss an edit made since it imported one, and any value set after an import, as in `simulator.MASS = 2`.
"""

import hashlib
import io
import os
import socket
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple, Self

import cloudpickle

from protocol.user_code.captures import public_values
from protocol.user_code.code_hash import text_of
from protocol.user_code.imports import forget_module, own_modules

LARGEST_VALUE = 1024**2  # bytes; anything larger is taken to be data that an import reads

_last_digests: dict[str, bytes] = {}  # those that this process was last sent


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > LARGEST_VALUE:
            raise OverflowError()
        return super().write(data)


def _as_bytes(value: object) -> bytes | None:
    """Return a value as bytes, or None if it is large or can't be copied."""
    file = _SmallFile()
    try:
        cloudpickle.dump(value, file)
    except Exception:
        return None
    return file.getvalue()


def _data_in(module: ModuleType) -> Iterator[tuple[str, object, str, object]]:
    """Yield the full name, owner, name and value of all the data in a module and in its classes."""
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    owners: list[ModuleType | type] = [module, *classes]
    for owner in owners:
        for name, value in public_values(owner).items():
            is_code = callable(value) or isinstance(value, ModuleType) or hasattr(type(value), "__get__")
            if not is_code and not (name.startswith("_") and owner is not module):
                yield f"{module.__name__}:{owner.__name__}.{name}", owner, name, value


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


class OwnModules(NamedTuple):
    """The user's modules, as one process has them."""

    process: tuple[str, int]
    digests: dict[str, bytes]  # of each one's text
    values: dict[str, bytes | None]

    @classmethod
    def here(cls) -> Self:
        """Return those of this process."""
        modules = own_modules()
        digests = {name: hashlib.sha256(text_of(str(module.__file__))).digest() for name, module in modules.items()}
        values = {key: _as_bytes(value) for module in modules.values() for key, _, _, value in _data_in(module)}
        return cls(_this_process(), digests, values)

    def forget_if_edited(self) -> None:
        """Make this process import the user's modules again, if one that it has was edited."""
        if self.process == _this_process():
            return
        imported = own_modules()
        if any(self.digests.get(name) != _last_digests.get(name) for name in imported):
            for name in imported:
                forget_module(name)
        _last_digests.clear()
        _last_digests.update(self.digests)

    def set_values(self) -> None:
        """Give these values to the modules that this process has imported. Equal ones keep their identity."""
        if self.process == _this_process():
            return
        for module in own_modules().values():
            for key, owner, name, value in list(_data_in(module)):
                wanted = self.values.get(key)
                if wanted and wanted != _as_bytes(value):
                    setattr(owner, name, cloudpickle.loads(wanted))
