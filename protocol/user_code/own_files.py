"""What commands need to know of a user's own task or network, once it has been loaded."""

import os
from pathlib import Path

from protocol.user_code.loading import Source, code_digest, is_same_code


def is_edited(remembered: str | None, source: Source) -> bool:
    """Return whether a file has changed since a digest was taken of it. With no digest, it counts as unchanged."""
    return remembered is not None and not is_same_code(remembered, code_digest(source))


def flag_for(role: str, source: Source | None) -> list[str | Path]:
    """Return the words that name the file again, in a command to paste."""
    return [f"--{role}", Path(os.path.relpath(source.path))] if source else []
