"""What an experiment is to do: conditions × repeats, from a TOML file or a built-in name."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evolver.core.settings import Settings
from evolver.settings.layers import combine, with_structures
from evolver.support.limits import MAX_REPEATS, MAX_SEED
from protocol.support.errors import UserError
from protocol.support.settings import Number, Pair, SettingsSection, Whole, overlay, read_toml, validate

VERSION = 1
MAX_CONDITIONS = 100
BUILT_IN = Path(__file__).with_name("builtin")

Name = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f]+$")]
PlanMeasure = Literal["generations", "trials", "success", "score"]


class ExperimentPlan(SettingsSection):
    title: str = Field("", max_length=200)
    repeats: Whole = Field(10, ge=1, le=MAX_REPEATS)
    seed: Whole = Field(0, ge=0, le=MAX_SEED)
    measure: PlanMeasure = "generations"
    easier_success: Annotated[Number, Field(gt=0, lt=1)] | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    conditions: dict[Name, dict[str, Any]] = Field(min_length=1, max_length=MAX_CONDITIONS)
    compare: list[Pair[str]] | None = None
    published: dict[str, Annotated[list[Number], Field(min_length=1)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_its_own_conditions(self) -> Self:
        for key, names in (("compare", [name for pair in self.pairs for name in pair]), ("published", self.published)):
            if unknown := [name for name in names if name not in self.conditions]:
                raise ValueError(f"{key} names {unknown[0]!r}, which is not one of the conditions")
        if any("seed" in table for table in (self.settings, *self.conditions.values())):
            raise ValueError("seed belongs at the top of the file; each run's own is derived from it")
        return self

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Unless the file says otherwise, the first condition is compared with each of the others."""
        first, *others = self.conditions
        return [(first, other) for other in others] if self.compare is None else self.compare

    def asks(self, condition: str) -> dict[str, Any]:
        return overlay(self.settings, self.conditions[condition])

    def resolve(self, source: object) -> dict[str, Settings]:
        resolved = {name: combine(self.asks(name), f"{source}, condition {name!r}") for name in self.conditions}
        for name, settings in resolved.items() if self.easier_success else ():
            if settings.stop.rule != "paper" or (self.easier_success or 0) > settings.stop.success:
                raise UserError(
                    f"{source}: easier_success needs the paper's stopping rule, at a higher level, in {name!r}"
                )
        if self.measure != "score" and any(settings.task == "crayfish" for settings in resolved.values()):
            raise UserError(f'{source}: the crayfish has no success to measure by; set measure = "score"')
        return resolved

    def seed_of(self, condition: str, repeat: int) -> int:
        """Runs are independent across conditions, and keep their seeds when repeats or conditions are added."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {repeat} {condition}".encode()).digest()[:6])


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def find_plan(name: str) -> Path:
    if name in built_in_names():
        return BUILT_IN / f"{name}.toml"
    if not Path(name).is_file():
        raise UserError(f"{name}: neither a file nor a built-in experiment ({', '.join(built_in_names())})")
    return Path(name)


def load_plan(path: Path, repeats: int | None = None) -> ExperimentPlan:
    plan = validate(
        ExperimentPlan, read_toml(path, VERSION) | ({"repeats": repeats} if repeats is not None else {}), path
    )
    for table in (plan.settings, *plan.conditions.values()):
        with_structures(table, path)
    return plan
