"""Reading small files with a limit, and writing files that are never seen half-written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocol.errors import UserError


def read_limited(path: Path, limit: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"{path}: cannot read the {what}: {error.strerror}") from error
    if len(data) > limit:
        raise UserError(f"{path}: too large for a {what} (the limit is {limit // 1024:,} KiB)")
    return data


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in any failure, which the system's own error for a full disk does not."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{path}: cannot write: {error.strerror}") from error


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new.

    A file keeps the permissions that it has. A new one that is `private` can be read by its owner alone.
    """
    draft = path.with_name(f".{path.name[:50]}.{os.getpid()}.draft")
    try:
        with writing(path):
            draft.touch(0o600 if private or path.exists() else 0o666)
            with draft.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def check_replaceable(path: Path, mark: bytes, what: str) -> None:
    """A command overwrites only its own earlier output, which starts with `mark`."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(mark)) != mark:
                raise UserError(f"{path} exists, and is not {what}; name another file")
