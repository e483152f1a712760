"""What an experiment is to do: conditions × repeats, from a TOML file or a built-in name."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evolver.core.settings import Values
from evolver.core.task import Task
from evolver.settings.layers import layered_task, read_named_files
from evolver.support.limits import MAX_REPEATS, MAX_SEED
from protocol.support.errors import UserError
from protocol.support.settings import Number, Pair, SettingsSection, Whole, overlay, read_toml, validate

VERSION = 1
MAX_CONDITIONS = 100
SEED_BYTES = 6
BUILT_IN = Path(__file__).with_name("builtin")

ConditionName = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f]+$")]
PlanMeasure = Literal["generations", "trials", "success", "score"]


class ExperimentPlan(SettingsSection):
    """A plan, as its file gives it."""

    title: str = Field("", max_length=200)
    repeats: Whole = Field(10, ge=1, le=MAX_REPEATS)
    seed: Whole = Field(0, ge=0, le=MAX_SEED)
    measure: PlanMeasure = "generations"
    easier_success: Annotated[Number, Field(gt=0, lt=1)] | None = None
    settings: Values = Field(default_factory=dict)
    conditions: dict[ConditionName, Values] = Field(min_length=1, max_length=MAX_CONDITIONS)
    compare: list[Pair[str]] | None = None
    published: dict[str, Annotated[list[Number], Field(min_length=1)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_its_own_conditions(self) -> Self:
        compared = [name for pair in self.pairs for name in pair]
        for key, names in (("compare", compared), ("published", list(self.published))):
            for name in names:
                if name not in self.conditions:
                    raise ValueError(f"{key} names {name!r}, which is not one of the conditions")
        if any("seed" in table for table in (self.settings, *self.conditions.values())):
            raise ValueError("seed belongs at the top of the file; each run's own is derived from it")
        return self

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The conditions to compare. Unless the file says otherwise, they are the first with each of the others."""
        if self.compare is not None:
            return self.compare
        first, *others = self.conditions
        return [(first, other) for other in others]

    def asks(self, condition: str) -> Values:
        """Return the settings that the plan gives for a condition. The rest are left to the defaults."""
        return overlay(self.settings, self.conditions[condition])

    def tasks(self, source: object) -> dict[str, Task]:
        """Return each condition's task. Raise UserError, naming `source`, if one is wrong or doesn't suit the plan."""
        tasks = {name: layered_task(self.asks(name), f"{source}, condition {name!r}") for name in self.conditions}
        for name, task in tasks.items():
            stop = task.settings.stop
            if self.easier_success and (stop.rule != "paper" or self.easier_success > stop.success):
                needed = "the paper's stopping rule, at a higher level"
                raise UserError(f"{source}: easier_success needs {needed}, in {name!r}")
            if self.measure != "score" and not task.goal:
                reason = f"the {task.settings.task} task has no success to measure by"
                raise UserError(f'{source}: {reason}; set measure = "score"')
        return tasks

    def seed_of(self, condition: str, repeat: int) -> int:
        """Return a run's seed. Runs are independent, and keep their seeds when repeats or conditions are added."""
        digest = hashlib.sha256(f"{self.seed} {repeat} {condition}".encode()).digest()
        return int.from_bytes(digest[:SEED_BYTES])


def built_in_names() -> list[str]:
    """Return the names of the plans that come with the toolkit."""
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def find_plan(name: str) -> Path:
    """Return the file of a built-in plan, or of the user's."""
    if name in built_in_names():
        return BUILT_IN / f"{name}.toml"
    if not Path(name).is_file():
        raise UserError(f"{name}: neither a file nor a built-in experiment ({', '.join(built_in_names())})")
    return Path(name)


def load_plan(path: Path, repeats: int | None = None) -> ExperimentPlan:
    """Read a plan's file, and any files that it names. `repeats` overrides its own."""
    values = read_toml(path, VERSION)
    if repeats is not None:
        values["repeats"] = repeats
    plan = validate(ExperimentPlan, values, path)
    for table in (plan.settings, *plan.conditions.values()):
        read_named_files(table, path.parent)
    return plan
