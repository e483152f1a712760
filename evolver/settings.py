"""The settings of a run, and the order in which their sources override one another."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evolver.search.settings import SearchSettings
from protocol.errors import UserError
from protocol.genome import GANTRY, Genome, Io, Species, Wiring
from protocol.networks.catalogue import KINDS
from protocol.scene import Robot, Scene, check_starts
from protocol.settings import Number, Section, Whole, overlay, read_toml, to_toml, validate
from sim.gantry.settings import Trial
from sim.pattern.settings import Pattern

VERSION = 1
MAX_SEED = 2**63 - 1
MAX_COUNT = 10**12

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "search": {"method": "paper", "side": 10, "first_nodes": (13, 15)},
        "stop": {"rule": "paper", "success": 0.9, "generations": 10_000, "evaluations": MAX_COUNT},
        "robot": {"delay_ticks": (0.0, 0.0)},
    },
}


class NetworkSettings(Section):
    model: Literal["gasnet", "plexus", "receptor", "four_gas", "binary", "veto"] = Field(
        "gasnet", description='"gasnet", "plexus", "receptor", "four_gas", "binary" or "veto".'
    )
    wiring: Wiring = Field("segments", description='How links grow: "segments" or "points".')
    gas: bool = Field(True, description="Whether gases are emitted, in the networks that have them.")


class Stop(Section):
    rule: Literal["confidence", "paper"] = Field(
        "confidence",
        description='"confidence": fresh trials show `success` with `confidence`.\n'
        '"paper": 30 fresh trials in a row succeed, and then `success` of 512 more.',
    )
    success: Number = Field(0.99, ge=0.01, le=0.999, description="The share of trials that must succeed.")
    confidence: Number = Field(0.95, ge=0.5, le=0.9999, description="How sure of that the run must be.")
    evaluations: Whole = Field(
        2_500_000, ge=1, le=MAX_COUNT, description="The budget. One evaluation is 16 trials of one genome."
    )
    generations: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] | None = Field(
        None, examples=[1000], description="Stop after this many generations at the latest."
    )


class Settings(Section):
    task: Literal["gantry", "pattern"] = Field("gantry", description='"gantry" or "pattern".')
    preset: Literal["default", "paper"] = Field(
        "default", description='"default" or "paper". It supplies the settings that this file leaves out.'
    )
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)] | None = Field(
        None,
        examples=[1],
        description="The same seed gives the same genome. Left out, it is drawn at random.",
    )
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    stop: Stop = Field(default_factory=Stop)
    robot: Robot = Field(default_factory=Robot)
    scene: Scene = Field(default_factory=Scene)
    trial: Trial = Field(default_factory=Trial)
    pattern: Pattern = Field(default_factory=Pattern)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        check_starts(self.robot, self.scene)
        if self.trial.eye_error_mm >= self.robot.eye_height_mm:
            raise ValueError("trial.eye_error_mm should be less than robot.eye_height_mm")
        return self

    @property
    def species(self) -> Species:
        network = self.network.model_dump() | {"gas": self.network.gas and KINDS[self.network.model].has_gas}
        if self.task == GANTRY:
            return Species(**network, robot=self.robot, scene=self.scene)
        return Species(**network, task=self.task, io=Io(inputs=0, outputs=1), task_settings=self.pattern.model_dump())

    def as_toml(self) -> str:
        return to_toml(self, VERSION)


def _settings_in(genome: Genome) -> dict[str, Any]:
    carried = genome.model_dump(include={"task", "robot", "scene"}, exclude_none=True)
    if genome.task_settings:
        carried[genome.task] = genome.task_settings
    return {**carried, "network": genome.model_dump(include={"model", "wiring", "gas"})}


def _check_fits(genome: Genome, settings: Settings) -> None:
    for key in ("task", "model", "wiring", "io"):
        has, wanted = getattr(genome, key), getattr(settings.species, key)
        if has != wanted:
            raise UserError(f"the genome's {key} is {has!r}, but the settings ask for {wanted!r}")


def gather(config: Path | None = None, flags: dict[str, Any] | None = None, genome: Genome | None = None) -> Settings:
    return combine(read_toml(config, VERSION) if config else {}, config or "settings", flags, genome)


def combine(
    from_file: dict[str, Any], source: object, flags: dict[str, Any] | None = None, genome: Genome | None = None
) -> Settings:
    """Flags override the file, the file its preset, and the preset what the genome was evolved for."""
    from_genome = _settings_in(genome) if genome else {}
    preset = overlay(from_file, flags or {}).get("preset", "default")
    from_preset = PRESETS.get(str(preset), {})
    validate(Settings, from_genome, "the genome")
    validate(Settings, overlay(from_genome, from_preset, from_file), source)
    settings = validate(Settings, overlay(from_genome, from_preset, from_file, flags or {}), "the command line")
    # A file of printed defaults sets every key, and would silently undo the preset.
    if settings.search.method != from_preset.get("search", {}).get("method", settings.search.method):
        raise UserError(
            f"{source}: search.method = {settings.search.method!r} undoes the preset {preset!r}; "
            f"start from `evolver defaults --preset {preset}`"
        )
    if genome:
        _check_fits(genome, settings)
    return settings
