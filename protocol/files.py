"""Reading small files with a limit, and writing files that are never seen half-written."""

import os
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


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(f"{path}: cannot write: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def check_replaceable(path: Path, mark: bytes, what: str) -> None:
    """A command overwrites only its own earlier output, which starts with `mark`."""
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(mark)) != mark:
                raise UserError(f"{path} exists, and is not {what}; name another file")
