"""An experiment's folder: what was asked, and a pair of files for each finished run."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from evolver.catalogue import configure
from evolver.core.settings import Values
from evolver.core.task import Task
from evolver.experiments.job import FinishedRun
from evolver.experiments.plan import ExperimentPlan
from protocol.genome import Genome, load_genome
from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically
from protocol.support.outputs import set_aside, write_setting_aside
from protocol.support.settings import ModelType, check_version, validate

VERSION = 2
MAX_BYTES = 16 * 1024**2


class Manifest(BaseModel):
    """What an experiment's runs were asked to do, and which code did it."""

    format: Literal["gasnet-experiment"] = "gasnet-experiment"
    code: str  # the fingerprint of the code that began it
    later_code: list[str] = []  # and of those that have since been shown to give the same results
    plan: ExperimentPlan
    settings: dict[str, Values]  # in full, of every condition that has ever run here

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if missing := self.plan.conditions.keys() - self.settings.keys():
            raise ValueError(f"the settings of {min(missing)!r} are missing")
        return self


def _read(path: Path, model: type[ModelType]) -> ModelType:
    try:
        fields = json.loads(read_limited(path, MAX_BYTES, "experiment's file"))
        version = fields["version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path}: damaged") from error
    check_version(version, VERSION, path)
    return validate(model, fields, path)


def _write(path: Path, model: BaseModel) -> None:
    write_atomically(path, json.dumps({"version": VERSION, **model.model_dump()}).encode() + b"\n")


class Store:
    """The files of one experiment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_path = path / "experiment.json"

    def manifest(self) -> Manifest:
        """Read what was asked."""
        return _read(self.manifest_path, Manifest)

    def save_manifest(self, manifest: Manifest) -> None:
        """Write what is asked, and make room for the runs."""
        (self.path / "runs").mkdir(exist_ok=True)
        _write(self.manifest_path, manifest)

    def tasks(self, manifest: Manifest) -> dict[str, Task]:
        """Return the task of each of the plan's conditions, with the settings that were stored for it."""
        return {name: configure(manifest.settings[name], self.manifest_path) for name in manifest.plan.conditions}

    def _stem(self, condition: str, repeat: int) -> Path:
        readable = "-".join(re.findall("[a-z0-9]+", condition.lower()))
        unique = hashlib.sha256(condition.encode()).hexdigest()[:6]
        return self.path / "runs" / f"{readable}-{unique}-{repeat}"

    def _run_path(self, condition: str, repeat: int) -> Path:
        return self._stem(condition, repeat).with_suffix(".json")

    def genome_path(self, condition: str, repeat: int) -> Path:
        """Return where a run's genome is kept."""
        return self._stem(condition, repeat).with_suffix(".msgpack")

    def genome(self, run: FinishedRun) -> Genome:
        """Read a run's genome."""
        return load_genome(self.genome_path(run.condition, run.repeat))

    def has(self, condition: str, repeat: int) -> bool:
        """Say whether a run has finished."""
        return self._run_path(condition, repeat).exists()

    def has_any_run(self) -> bool:
        """Say whether any run has finished here, under whichever plan."""
        return any(self.path.glob("runs/*.json"))

    def pending(self, plan: ExperimentPlan) -> list[tuple[str, int]]:
        """Return the runs still to do. They go repeat by repeat, so that an unfinished experiment is balanced."""
        runs = [(name, repeat) for repeat in range(1, plan.repeats + 1) for name in plan.conditions]
        return [(name, repeat) for name, repeat in runs if not self.has(name, repeat)]

    def finished(self, plan: ExperimentPlan, condition: str) -> Iterator[FinishedRun]:
        """Yield a condition's finished runs, in order."""
        for repeat in range(1, plan.repeats + 1):
            if self.has(condition, repeat):
                path = self._run_path(condition, repeat)
                run = _read(path, FinishedRun)
                if (run.condition, run.repeat) != (condition, repeat):
                    raise UserError(f"{path}: holds another run than its name says")
                yield run

    def save(self, fields: dict[str, Any], genome: bytes) -> FinishedRun:
        """Keep what a job returned."""
        run = FinishedRun.model_validate(fields)
        path = self.genome_path(run.condition, run.repeat)
        if path.exists() and path.read_bytes() != genome:
            set_aside(path)
        write_atomically(path, genome)
        _write(self._run_path(run.condition, run.repeat), run)  # last, since it marks the run as done
        return run

    def save_table(self, name: str, data: bytes, tell: Callable[[str], None]) -> None:
        """Write one of the files of results. One that the user has edited is kept under another name."""
        write_setting_aside(self.path / name, data, "table of results", tell)
