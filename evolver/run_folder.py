"""The folder that holds one run. A lock keeps a second command out, and no run overwrites another."""

import filecmp
import itertools
import json
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evolver.folders import check_empty
from evolver.settings import Settings
from protocol.errors import UserError
from protocol.files import write_atomically
from protocol.genome import Genome, load_genome
from protocol.sources import fingerprint

RUNS, BEST = Path("runs"), Path("best.msgpack")
VERSION = 1
LIBRARIES = ("gasnet-robotics", "numpy", "numba", "llvmlite", "scipy", "msgpack", "pydantic")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / BEST
        self.settings = path / "settings.toml"  # written last at the start: with it, the run exists
        self.ancestor = path / "ancestor.msgpack"
        self.versions = path / "versions.json"
        self.log = path / "generations.csv"
        self.checkpoint = path / "checkpoint.msgpack"

    @classmethod
    def new(cls, task: str) -> "RunFolder":
        RUNS.mkdir(exist_ok=True)
        name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{re.sub(r'[^A-Za-z0-9_]+', '-', task)}"
        for attempt in itertools.count(1):
            path = RUNS / (name if attempt == 1 else f"{name}-{attempt}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        return cls(path)

    def check_unused(self) -> None:
        if self.settings.exists():
            raise UserError(f"{self.path}: already holds a run; continue it with --resume, or pick another --out")
        check_empty(self.path)

    def begin(self, settings: Settings, ancestor: Genome | None) -> None:
        self.check_unused()
        if ancestor:
            write_atomically(self.ancestor, ancestor.pack())
        self.save_settings(settings)

    def save_settings(self, settings: Settings) -> None:
        write_atomically(self.settings, settings.as_toml().encode())

    def load_ancestor(self) -> Genome | None:
        return load_genome(self.ancestor) if self.ancestor.exists() else None

    def record_versions(self) -> bool:
        """Add today's code and libraries to those that worked on the run. Return whether they are new to it."""
        today: dict[str, Any] = {name: version(name) for name in LIBRARIES}
        today |= {"python": platform.python_version(), "source": fingerprint()}
        try:
            used = list(json.loads(self.versions.read_bytes())["used"]) if self.versions.exists() else []
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.versions}: damaged; delete it to go on") from error
        if today in used:
            return False
        record = {"format": "gasnet-run", "version": VERSION, "used": [*used, today]}
        write_atomically(self.versions, json.dumps(record, indent=2).encode() + b"\n")
        return bool(used)


def may_replace_best() -> bool:
    """Whether ./best.msgpack is absent, or is a copy of a genome that a run under runs/ still holds."""
    if not BEST.is_file():
        return not BEST.exists()
    return any(filecmp.cmp(BEST, kept, shallow=False) for kept in RUNS.glob("*/*.msgpack") if kept.is_file())
