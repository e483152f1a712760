"""Writing a command's output without ever replacing a file of the user's.

Each folder that we write to has a hidden list of the checksums of what we wrote there. A file that isn't on the list
is the user's, and so is one that they have edited since. An entry also has the `kind` of its file, such as "report",
so that a slip in a command can't put one kind of output in the place of another.
"""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from protocol.support.errors import UserError
from protocol.support.files import drafted, write_atomically, writing

LIST_NAME = ".gasnet-outputs"
LIST_HEADING = b"gasnet-outputs 1: checksums of the files here that may be written again\n"
_ENTRY_DIGITS = 24


def _entry(path: Path, content_hash: str, kind: str) -> bytes:
    """Return the line of the list that vouches for a file of this name, content and kind."""
    checksum = hashlib.sha256(os.fsencode(f"{path.name} {content_hash} {kind}")).hexdigest()
    return f"{checksum[:_ENTRY_DIGITS]}\n".encode()


def _hash_of(path: Path) -> str | None:
    """Return the hash of a plain file that can be read, and None for anything else."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_replaceable(path: Path, kind: str) -> bool:
    if not os.path.lexists(path):
        return True
    content_hash = _hash_of(path)
    with suppress(OSError), path.with_name(LIST_NAME).open("rb") as entries:
        return content_hash is not None and _entry(path, content_hash, kind) in entries
    return False


def _holds(path: Path, data: bytes) -> bool:
    return _hash_of(path) == hashlib.sha256(data).hexdigest()


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def free_name(path: Path) -> Path:
    """Return the first of `path`, NAME-2, NAME-3 and so on at which there is nothing."""
    return next(name for name in _numbered(path) if not os.path.lexists(name))


def check_writable(path: Path) -> None:
    """Refuse a path whose folder is missing or read-only. Call it before any long work."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UserError(f"{path} is in no folder that can be written to")


def check_replaceable(path: Path, kind: str) -> None:
    """Refuse a path that holds a file of the user's. Call it before any long work, and before the first write."""
    if not _is_replaceable(path, kind):
        raise UserError(f"{path} exists, and is not an unedited {kind} of ours; name another file, or delete it")


def write_output(path: Path, data: bytes, kind: str) -> None:
    """Write a file that may be written again, for as long as nobody edits it."""
    if not _holds(path, data):
        check_replaceable(path, kind)
        write_atomically(path, data)
    if not _is_replaceable(path, kind):
        list_path = path.with_name(LIST_NAME)
        with writing(list_path), list_path.open("ab") as entries:
            heading = b"" if entries.tell() else LIST_HEADING
            entries.write(heading + _entry(path, hashlib.sha256(data).hexdigest(), kind))


def write_new(path: Path, data: bytes, *, private: bool = False) -> bool:
    """Write a file, unless the path is taken, even by another command at this very moment. Return whether we did."""
    with writing(path), drafted(path, data, private=private) as draft:
        return place_new(draft, path)


def place_new(draft: Path, path: Path) -> bool:
    """Rename a finished file, unless the path is taken. Return whether we did."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    draft.replace(path)
    return True


def write_under_free_name(path: Path, data: bytes) -> Path:
    """Write to `path`, or else to NAME-2 and so on, and return where. A file with the same bytes will do."""
    names = _numbered(path)
    while True:
        name = next(names)
        if _holds(name, data) or write_new(name, data):
            return name


def set_aside(path: Path) -> Path:
    """Rename a file to NAME-kept, or the next name that is free, and return its new path."""
    aside = free_name(path.with_stem(f"{path.stem}-kept"))
    with writing(aside):
        return path.rename(aside)


def write_setting_aside(path: Path, data: bytes, kind: str, tell: Callable[[str], None]) -> None:
    """Write a file whose name is fixed. If the user's is there, it is renamed first, and `tell` hears of that."""
    if not (_is_replaceable(path, kind) or _holds(path, data)):
        aside = set_aside(path)
        tell(f"Kept the {path.name} that was there as {aside}.")
    write_output(path, data, kind)
