"""Reading small files with a limit, and writing files that are never seen half-written."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocol.support.errors import UserError

DRAFT_SUFFIX = ".gasnet-draft"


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


@contextmanager
def drafted(path: Path, data: bytes, *, private: bool = False) -> Iterator[Path]:
    """A hidden file beside `path` that holds all of the data. It is removed afterwards, unless it has been renamed."""
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}{DRAFT_SUFFIX}")
    try:
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new. It keeps its permissions.

    This replaces whatever is there. For a path that a user may have taken, see `protocol.support.outputs`.
    """
    is_replacing = path.exists()
    with writing(path), drafted(path, data, private=is_replacing) as draft:
        if is_replacing:
            shutil.copymode(path, draft)
        draft.replace(path)
