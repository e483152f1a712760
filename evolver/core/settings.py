"""The settings of a run."""

import reprlib
import secrets
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evolver.search.settings import SearchSettings
from evolver.support.limits import MAX_SEED
from evolver.tasks.gym import environment as gym
from evolver.tasks.user_file.task_file import TASKS
from protocol.genome import CRAYFISH, GANTRY, Io, Role, Species, Wiring
from protocol.networks.inhibition import MODEL
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.catalogue import KINDS
from protocol.scene import Robot, Scene, check_starts
from protocol.support.errors import UserError
from protocol.support.settings import Number, SettingsSection, Whole, to_toml
from protocol.user_code.loading import Source, code_digest
from protocol.user_code.own_files import flag_for, is_edited
from sim.worlds.crayfish.settings import BEHAVIOURS, Crayfish
from sim.worlds.gantry.settings import Trial
from sim.worlds.pattern.settings import Pattern

VERSION = 1
MAX_COUNT = 10**12

SECTIONS_OF_TASKS = {
    GANTRY: {"network", "robot", "scene", "trial"},
    "pattern": {"network", "pattern"},
    CRAYFISH: {"crayfish"},
}


class NetworkSettings(SettingsSection):
    model: str = Field(
        "gasnet", description='"gasnet", "plexus", "receptor", "four_gas", "binary", "veto", or the name of your own.'
    )
    wiring: Wiring = Field("segments", description='How links grow: "segments" or "points".')
    gas: bool = Field(True, description="Whether gases are emitted, in the networks that have them.")


class StopSettings(SettingsSection):
    rule: Literal["confidence", "paper"] = Field(
        "confidence",
        description='"confidence": fresh trials show `success` with `confidence`.\n'
        '"paper": 30 fresh trials in a row succeed, and then `success` of 512 more.\n'
        'The crayfish never stops early. It exports its best by validation, or with "paper" its last leader.',
    )
    success: Number = Field(0.995, ge=0.01, le=0.999, description="The share of trials that must succeed.")
    confidence: Number = Field(0.95, ge=0.5, le=0.9999, description="How sure of that the run must be.")
    evaluations: Whole = Field(
        10_000_000, ge=1, le=MAX_COUNT, description="The budget. One evaluation is 16 trials of one genome."
    )
    generations: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] | None = Field(
        None, examples=[1000], description="Stop after this many generations at the latest."
    )


class Settings(SettingsSection):
    task: str = Field("gantry", description='"gantry", "pattern", "crayfish", "gym:ID", or the name of your own.')
    preset: Literal["default", "paper"] = Field(
        "default", description='"default" or "paper". It supplies the settings that this file leaves out.'
    )
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)] | None = Field(
        None,
        examples=[1],
        description="The same seed gives the same genome. Left out, it is drawn at random.",
    )
    code: tuple[str, ...] | None = Field(None, description="Hashes of your own task and network. Set by the program.")
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    stop: StopSettings = Field(default_factory=StopSettings)
    robot: Robot = Field(default_factory=Robot)
    scene: Scene = Field(default_factory=Scene)
    trial: Trial = Field(default_factory=Trial)
    pattern: Pattern = Field(default_factory=Pattern)
    crayfish: Crayfish = Field(default_factory=Crayfish)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.task not in (*SECTIONS_OF_TASKS, *TASKS) and not self.task.startswith(gym.PREFIX):
            known = ", ".join([*SECTIONS_OF_TASKS, f"{gym.PREFIX}ID", *TASKS])
            raise ValueError(
                f"unknown task {reprlib.repr(self.task)} (known here: {known}); one of your own needs --task FILE"
            )
        if self.network.model not in KINDS:
            model = reprlib.repr(self.network.model)
            raise ValueError(
                f"unknown network.model {model} (known here: {', '.join(KINDS)}); one of your own needs --network FILE"
            )
        is_for_crayfish = self.search.method in ("distribution", "thesis")
        if is_for_crayfish != (self.task == CRAYFISH) and "search" in self.model_fields_set:
            raise ValueError(f"search.method = {self.search.method!r} is not for the {self.task} task")
        check_starts(self.robot, self.scene)
        if self.trial.eye_error_mm >= self.robot.eye_height_mm:
            raise ValueError("trial.eye_error_mm should be less than robot.eye_height_mm")
        return self

    @property
    def species(self) -> Species:
        if self.task == CRAYFISH:
            world, structures = self.crayfish.model_dump(exclude_none=True), len(self.crayfish.open_contexts) or 1
            return Species(
                model=MODEL, behaviours=BEHAVIOURS, structures=structures, task=CRAYFISH, task_settings=world
            )
        network = self.network.model_dump() | {"gas": self.network.gas and KINDS[self.network.model].has_gas}
        network["code"] = {role: code_digest(source) for role, source in self.own_files.items()} or None
        if self.task == GANTRY:
            return Species(**network, robot=self.robot, scene=self.scene, trial=self.trial.model_dump(mode="json"))
        if self.task != "pattern":
            return Species(**network, task=self.task, io=(TASKS.get(self.task) or gym.gym_task(self.task)).io)
        return Species(**network, task=self.task, io=Io(inputs=0, outputs=1), task_settings=self.pattern.model_dump())

    @property
    def unused_sections(self) -> set[str]:
        return set().union(*SECTIONS_OF_TASKS.values()) - SECTIONS_OF_TASKS.get(self.task, {"network"})

    @property
    def sources(self) -> tuple[Source | None, Source | None]:
        """Of the task and of the network, where they are the user's own."""
        return TASKS[self.task].source if self.task in TASKS else None, user_kind.SOURCES.get(self.network.model)

    @property
    def own_files(self) -> dict[Role, Source]:
        """The same, by their roles, and without those that are built in."""
        roles: tuple[Role, Role] = ("task", "network")
        return {role: source for role, source in zip(roles, self.sources, strict=True) if source}

    @property
    def own_flags(self) -> list[str | Path]:
        """The words that name those files again, in a command to paste."""
        return [word for role, source in self.own_files.items() for word in flag_for(role, source)]

    @property
    def remembered_code(self) -> dict[Role, str]:
        """The digests that these settings were stored with, by their roles."""
        return dict(zip(self.own_files, self.code or (), strict=False))

    def with_code_of(self, stored: "Settings") -> "Settings":
        """Ready to compare with stored settings, whose digests of unedited files may have an older form."""
        remembered = stored.remembered_code
        if any(is_edited(remembered.get(role), source) for role, source in self.own_files.items()):
            return self
        return self.model_copy(update={"code": stored.code})

    def seeded(self) -> "Settings":
        """Ready to run."""
        if self.task == CRAYFISH and not self.crayfish.open_contexts:
            raise UserError("every context has a structure, so there is nothing to evolve")
        return self if self.seed is not None else self.model_copy(update={"seed": secrets.randbelow(10**9)})

    def as_toml(self) -> str:
        return to_toml(self, VERSION, self.unused_sections)
