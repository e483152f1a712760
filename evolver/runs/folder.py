"""The folder that holds one run. A lock keeps a second command out, and no run overwrites another."""

import filecmp
import itertools
import json
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evolver.core.settings import Settings
from evolver.support.folders import check_empty, locked
from protocol.genome import Genome, load_genome
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.support.files import write_atomically
from protocol.support.outputs import write_setting_aside
from protocol.support.sources import fingerprint

RUNS, BEST = Path("runs"), Path("best.msgpack")
VERSION = 2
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

    @contextmanager
    def begun(self, settings: Settings, ancestor: Genome | None) -> Iterator[None]:
        """Start a run here, and hold the folder. A run that is refused before its first generation leaves nothing."""
        self.check_unused()
        with locked(self.path):
            self.check_unused()
            try:
                if ancestor:
                    write_atomically(self.ancestor, ancestor.pack())
                write_atomically(self.settings, settings.as_toml().encode())
                yield
            except UserError:
                if not self.log.exists():
                    for path in (self.settings, self.ancestor, self.versions):
                        path.unlink(missing_ok=True)
                raise

    def how_to_go_on(self, settings: Settings) -> str:
        """Advice for a run that can't be resumed. It leaves this folder as it is."""
        command = ["evolver", "run", "--config", self.settings, *settings.own_flags]
        if self.best.exists():
            return f"go on from its best genome in a new run: {command_to_paste(*command, '--from', self.best)}"
        ancestor = ["--from", self.ancestor] if self.ancestor.exists() else []
        return f"repeat it as a new run: {command_to_paste(*command, *ancestor)}"

    def check_nothing_to_lose(self, settings: Settings) -> None:
        """Without a checkpoint, a run starts again, which is harmless only if it had hardly begun."""
        logged = 0
        if self.log.exists():
            with self.log.open("rb") as log:
                logged = len(list(itertools.islice(log, 3)))
        if self.best.exists() or logged > 2:  # the heading and generation 0 come before the first checkpoint
            raise UserError(f"{self.checkpoint} is missing; {self.how_to_go_on(settings)}")

    def save_best(self, genome: Genome, tell: Callable[[str], None]) -> None:
        """Replace the run's earlier best. A file that the user has put in its place is kept."""
        write_setting_aside(self.best, genome.pack(), "run's genome", tell)

    def load_ancestor(self) -> Genome | None:
        return load_genome(self.ancestor) if self.ancestor.exists() else None

    def load_versions(self) -> list[Any]:
        """Each set of code and libraries that has worked on the run."""
        try:
            return list(json.loads(self.versions.read_bytes())["used"]) if self.versions.exists() else []
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.versions}: damaged; delete it to go on") from error

    def record_versions(self) -> bool:
        """Add today's code and libraries to those that worked on the run. Return whether they are new to it."""
        today: dict[str, Any] = {name: version(name) for name in LIBRARIES}
        today |= {"python": platform.python_version(), "source": fingerprint()}
        used = self.load_versions()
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
