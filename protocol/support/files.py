"""Reading small files with a limit, and writing files that are never seen half-written."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocol.support.errors import UserError

DRAFT_SUFFIX = ".gasnet-draft"
_MOST_NAME_IN_DRAFT = 50  # characters, so that a long name still leaves room for the suffix


def read_limited(path: Path, limit: int, what: str) -> bytes:
    """Return a file's bytes. If it is unreadable or over `limit` bytes, raise a UserError that calls it a `what`."""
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
    """Yield a hidden file beside `path` that holds the data. It is removed afterwards, unless it has been renamed."""
    draft = path.with_name(f".{path.name[:_MOST_NAME_IN_DRAFT]}.{secrets.token_hex(4)}{DRAFT_SUFFIX}")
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
    """Write a file so that, after a crash or a full disk, it holds either its old content or all of the new.

    This replaces whatever is there, and keeps its permissions. For a path that a user may have taken, see
    `protocol.support.outputs`.
    """
    is_replacing = path.exists()
    with writing(path), drafted(path, data, private=is_replacing) as draft:
        if is_replacing:
            shutil.copymode(path, draft)
        draft.replace(path)
