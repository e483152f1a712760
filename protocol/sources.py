"""A fingerprint of the source code, which changes with any edit even when the version does not."""

import hashlib
from functools import cache
from importlib import import_module
from pathlib import Path


@cache
def source_hash(*packages: str) -> str:
    folders = [Path(folder) for package in packages for folder in import_module(package).__path__]
    files = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
