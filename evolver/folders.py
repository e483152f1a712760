"""Output folders that one command holds at a time, and that never take over someone's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from protocol.errors import UserError
from protocol.files import DRAFT_SUFFIX


def check_empty(folder: Path) -> None:
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder}: not empty; pick another --out")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and clear away what a killed command left half-written."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".gasnet-lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"{folder}: another command is running in this folder") from error
    try:
        for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
            draft.unlink()
        yield
    finally:
        lock.release()
