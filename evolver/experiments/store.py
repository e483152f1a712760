"""An experiment's folder: what was asked, and a pair of files for each finished run."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from evolver.core.settings import Settings
from evolver.experiments.job import FinishedRun
from evolver.experiments.plan import ExperimentPlan
from protocol.genome import Genome, load_genome
from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically
from protocol.support.outputs import set_aside, write_setting_aside
from protocol.support.settings import ModelType, check_version, validate
from protocol.support.sources import fingerprint

VERSION = 2
MAX_BYTES = 16 * 1024**2


class Manifest(BaseModel):
    format: Literal["gasnet-experiment"] = "gasnet-experiment"
    code: str
    plan: ExperimentPlan
    settings: dict[str, Settings]  # in full, of every condition that has ever run here

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if missing := self.plan.conditions.keys() - self.settings.keys():
            raise ValueError(f"the settings of {min(missing)!r} are missing")
        return self

    def differs(self, condition: str, plan: ExperimentPlan, settings: Settings) -> bool:
        """A later version may have other defaults, and what the plan left to them is no change."""
        if condition in self.settings:
            settings = settings.with_code_of(self.settings[condition])
        if self.code != fingerprint() and condition in self.plan.conditions:
            return self.plan.asks(condition) != plan.asks(condition) and self.settings[condition] != settings
        return self.settings.get(condition, settings) != settings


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
    def __init__(self, path: Path) -> None:
        self.path, self.manifest_path = path, path / "experiment.json"

    def manifest(self) -> Manifest:
        return _read(self.manifest_path, Manifest)

    def _stem(self, condition: str, repeat: int) -> Path:
        readable = "-".join(re.findall("[a-z0-9]+", condition.lower()))
        return self.path / "runs" / f"{readable}-{hashlib.sha256(condition.encode()).hexdigest()[:6]}-{repeat}"

    def _outcome_path(self, condition: str, repeat: int) -> Path:
        return self._stem(condition, repeat).with_suffix(".json")

    def genome_path(self, condition: str, repeat: int) -> Path:
        return self._stem(condition, repeat).with_suffix(".msgpack")

    def genome(self, outcome: FinishedRun) -> Genome:
        return load_genome(self.genome_path(outcome.condition, outcome.repeat))

    def has(self, condition: str, repeat: int) -> bool:
        return self._outcome_path(condition, repeat).exists()

    def pending(self, plan: ExperimentPlan) -> list[tuple[str, int]]:
        """Repeat by repeat, so that an unfinished experiment is still balanced."""
        runs = [(name, repeat) for repeat in range(1, plan.repeats + 1) for name in plan.conditions]
        return [run for run in runs if not self.has(*run)]

    def _check_is_same_experiment(self, old: ExperimentPlan, plan: ExperimentPlan) -> None:
        """Two plans whose files have one name would share this folder, and the second's tables replace the first's."""
        for name in old.conditions:
            if name not in plan.conditions and any(self.has(name, repeat) for repeat in range(1, old.repeats + 1)):
                raise UserError(f"{self.path}: holds runs of {name!r}, which this plan lacks; use another --out")
        if plan.title != old.title and plan.conditions.keys() != old.conditions.keys():
            raise UserError(f"{self.path}: holds another experiment, {old.title or 'untitled'!r}; use another --out")

    def adopt(self, plan: ExperimentPlan, settings: dict[str, Settings]) -> ExperimentPlan:
        """Take on this plan, unless it would mix runs that don't belong together. Repeats never shrink."""
        old = self.manifest() if self.manifest_path.exists() else None
        if not any(self.path.glob("runs/*.json")):
            old = None  # there is nothing to mix with
        if old:
            self._check_is_same_experiment(old.plan, plan)
            plan = plan.model_copy(update={"repeats": max(plan.repeats, old.plan.repeats)})
            changed = [name for name in settings if old.differs(name, plan, settings[name])]
            if changed or plan.seed != old.plan.seed:
                what = f"settings for {changed[0]!r}" if changed else "seed"
                raise UserError(f"{self.path}: its runs had other {what}; use another --out")
            if old.code != fingerprint() and self.pending(plan):
                raise UserError(f"{self.path}: its runs came from other code ({old.code}); use another --out")
        (self.path / "runs").mkdir(exist_ok=True)
        known = {**settings, **old.settings} if old else settings
        _write(self.manifest_path, Manifest(code=old.code if old else fingerprint(), plan=plan, settings=known))
        return plan

    def save(self, fields: dict[str, Any], genome: bytes) -> FinishedRun:
        outcome = FinishedRun.model_validate(fields)
        path = self.genome_path(outcome.condition, outcome.repeat)
        if path.exists() and path.read_bytes() != genome:
            set_aside(path)
        write_atomically(path, genome)
        _write(self._outcome_path(outcome.condition, outcome.repeat), outcome)  # last: it marks the run done
        return outcome

    def save_table(self, name: str, data: bytes, tell: Callable[[str], None]) -> None:
        """Write one of the files of results. One that the user has edited is kept under another name."""
        write_setting_aside(self.path / name, data, "table of results", tell)

    def outcomes(self, plan: ExperimentPlan) -> Iterator[FinishedRun]:
        for name in plan.conditions:
            for repeat in range(1, plan.repeats + 1):
                if self.has(name, repeat):
                    outcome = _read(path := self._outcome_path(name, repeat), FinishedRun)
                    if (outcome.condition, outcome.repeat) != (name, repeat):
                        raise UserError(f"{path}: holds another run than its name says")
                    yield outcome
