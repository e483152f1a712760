"""The folder that holds one run. A lock keeps a second command out, and no run overwrites another."""

import itertools
import json
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from evolver.core.task import Task
from evolver.support.folders import check_empty, locked
from protocol.genome import Genome, load_genome
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError, advice
from protocol.support.files import write_atomically
from protocol.support.outputs import write_setting_aside
from protocol.support.sources import fingerprint

RUNS = Path("runs")
BEST = Path("best.msgpack")
VERSION = 2
LIBRARIES = ("gasnet-robotics", "numpy", "numba", "llvmlite", "scipy", "cmaes", "msgpack", "pydantic")
LINES_BEFORE_CHECKPOINT = 2  # the log's heading and generation 0 are written before the first one


class RunFolder:
    """The files of one run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / BEST
        self.settings = path / "settings.toml"  # written last at the start: with it, the run exists
        self.ancestor = path / "ancestor.msgpack"
        self.versions = path / "versions.json"
        self.log = path / "generations.csv"
        self.checkpoint = path / "checkpoint.msgpack"

    def how_to_go_on(self, task: Task) -> str:
        """Return advice for a run that can't be resumed. Following it leaves this folder as it is."""
        command = ["evolver", "run", "--config", self.settings, *task.own_flags]
        arguments = f"config={str(self.settings)!r}"
        start = next((path for path in (self.best, self.ancestor) if path.exists()), None)
        if start:
            command += ["--from", start]
            arguments += f", ancestor=evolver.load({str(start)!r})"
        aim = "go on from its best genome in a new run" if start == self.best else "repeat it as a new run"
        return f"{aim}: {advice(command=command_to_paste(*command), python=f'evolver.evolve({arguments})')}"

    def check_nothing_to_lose(self, task: Task) -> None:
        """Refuse to start again without a checkpoint, which is harmless only if the run had hardly begun."""
        if self.best.exists() or self._has_logged_past_first_checkpoint():
            raise UserError(f"{self.checkpoint} is missing; {self.how_to_go_on(task)}")

    def _has_logged_past_first_checkpoint(self) -> bool:
        if not self.log.exists():
            return False
        with self.log.open("rb") as log:
            return any(itertools.islice(log, LINES_BEFORE_CHECKPOINT, None))

    def save_best(self, genome: Genome, tell: Callable[[str], None]) -> None:
        """Replace the run's earlier best. A file that the user has put in its place is kept."""
        write_setting_aside(self.best, genome.pack(), "run's genome", tell)

    def load_ancestor(self) -> Genome | None:
        """Return the genome that the run started from, if it had one."""
        return load_genome(self.ancestor) if self.ancestor.exists() else None

    def load_versions(self) -> list[object]:
        """Return each set of code and libraries that has worked on the run."""
        if not self.versions.exists():
            return []
        try:
            return list(json.loads(self.versions.read_bytes())["used"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.versions}: damaged; delete it to go on") from error

    def record_versions(self) -> bool:
        """Add today's code and libraries to those that worked on the run. Return whether others came before them."""
        today = {name: version(name) for name in LIBRARIES}
        today |= {"python": platform.python_version(), "source": fingerprint()}
        used = self.load_versions()
        if today in used:
            return False
        record = {"format": "gasnet-run", "version": VERSION, "used": [*used, today]}
        write_atomically(self.versions, json.dumps(record, indent=2).encode() + b"\n")
        return bool(used)


def _make_folder_under_runs(task: Task) -> Path:
    RUNS.mkdir(exist_ok=True)
    plain_name = re.sub(r"[^A-Za-z0-9_]+", "-", task.settings.task)
    name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{plain_name}"
    path = RUNS / name
    for attempt in itertools.count(2):
        with suppress(FileExistsError):
            path.mkdir()
            break
        path = RUNS / f"{name}-{attempt}"
    return path


def _check_unused(folder: RunFolder) -> None:
    if folder.settings.exists():
        ways = advice(command="--resume, or pick another --out", python="`resume`, or pick another `out`")
        raise UserError(f"{folder.path}: already holds a run; continue it with {ways}")
    check_empty(folder.path)


@contextmanager
def new_run_folder(path: Path | None, task: Task, ancestor: Genome | None) -> Iterator[RunFolder]:
    """Start a run at `path`, or else in a new folder under runs/, and hold the folder.

    A run that is refused before its first generation leaves nothing.
    """
    folder = RunFolder(path or _make_folder_under_runs(task))
    _check_unused(folder)
    with locked(folder.path, is_new=path is None):
        _check_unused(folder)
        try:
            if ancestor:
                write_atomically(folder.ancestor, ancestor.pack())
            write_atomically(folder.settings, task.settings.as_toml().encode())
            yield folder
        except UserError:
            if not folder.log.exists():
                for written in (folder.settings, folder.ancestor, folder.versions):
                    written.unlink(missing_ok=True)
            raise


def genome_file(path: Path) -> Path:
    """Return the best genome's file if `path` is a run's folder, and otherwise `path` itself."""
    if not path.is_dir():
        return path
    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: neither a genome nor a run's folder")
    if not folder.best.exists():
        way = advice(command="`evolver run --resume`", python="evolver.evolve(resume=...)")
        raise UserError(f"{path}: this run has saved no genome yet; finish it with {way}")
    return folder.best
