"""Output folders that one command holds at a time, and that never take over someone's files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from protocol.support.errors import UserError, out_argument
from protocol.support.files import DRAFT_SUFFIX

LOCK_NAME = ".gasnet-lock"


def check_empty(folder: Path) -> None:
    """Refuse a folder with files in it. Hidden ones, which file managers and git leave, are let be."""
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(f"{folder}: not empty; pick another {out_argument()}")


@contextmanager
def locked(folder: Path, *, is_new: bool = False) -> Iterator[None]:
    """Hold a folder for the length of the block, or raise a `UserError` if another command holds it.

    The folder is made if need be, and what a killed command left half-written in it is cleared away.
    If the command is refused, the lock's file and the folder go again, provided that they are new and unused.
    `is_new` says that the caller has only just made the folder.
    """
    lock_path = folder / LOCK_NAME
    is_new_folder = is_new or not folder.exists()
    is_new_lock = not lock_path.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_path, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"{folder}: another command is running in this folder") from error
    try:
        for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
            draft.unlink()
        yield
    except UserError:
        with suppress(OSError):  # Windows refuses, but there the release removes it
            if is_new_lock:
                lock_path.unlink()
        lock.release()
        with suppress(OSError):
            if is_new_folder:
                folder.rmdir()
        raise
    finally:
        lock.release()
