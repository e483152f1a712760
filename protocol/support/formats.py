"""Tell a msgpack file of ours by the name of its format, with which every one begins."""

from pathlib import Path

import msgpack

_NAME_WITHIN_BYTES = 64


def has_format(path: Path, name: str) -> bool:
    """Return whether the file begins by naming this format. The rest may be damaged, or of any version."""
    with path.open("rb") as file:
        return msgpack.packb(name) in file.read(_NAME_WITHIN_BYTES)
