"""Hashes of the project's source code, which change with any edit even when the version does not."""

import hashlib
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ("protocol", "sim", "evolver")  # each package may call only itself and those before it
_DIGITS = 12


@cache
def _package_hash(package: str) -> str:
    digest = hashlib.sha256()
    for path in sorted((ROOT / package).rglob("*.py"), key=Path.as_posix):
        name = path.relative_to(ROOT).as_posix()
        # As text, so that a checkout with other line endings is the same code.
        text = path.read_text("utf-8")
        digest.update(f"{name}\0{text}\0".encode())
    return digest.hexdigest()


def reachable_hash(module: str) -> str:
    """Return a hash of every file that code in this module could call.

    It covers whole packages, so no list of files can fall behind when one is added or moved.
    """
    package = module.partition(".")[0]
    packages = LAYERS[: LAYERS.index(package) + 1] if package in LAYERS else LAYERS
    hashes = "".join(map(_package_hash, packages))
    return hashlib.sha256(hashes.encode()).hexdigest()[:_DIGITS]


def fingerprint() -> str:
    """Return a hash of all the code that a run uses. Installs that share it evolve the same genomes."""
    return reachable_hash(LAYERS[-1])
