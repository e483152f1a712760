"""The settings that every task has. Each task adds sections of its own, in a subclass of `Settings`."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from evolver.search.settings import SearchSettings
from evolver.support.limits import MAX_SEED
from protocol.support.settings import Number, SettingsSection, Whole, to_toml

VERSION = 1
MAX_COUNT = 10**12
LARGEST_GOAL = 1e38  # a score is a float32

LIMITS = ("episodes", "evaluations", "generations")  # the keys of [stop] that may be raised, to extend a run

Values: TypeAlias = dict[str, Any]  # settings as a file lays them out, before they are checked

PRESETS: dict[str, Values] = {
    "default": {},
    "paper": {
        "search": {"method": "paper", "side": 10, "first_nodes": (13, 15)},
        "stop": {"rule": "paper", "success": 0.9, "generations": 10_000, "evaluations": MAX_COUNT},
    },
}


class StopSettings(SettingsSection):
    """When a run ends."""

    rule: Literal["confidence", "paper"] = Field(
        "confidence",
        description='"confidence": fresh trials show `success` with `confidence`.\n'
        '"paper": 30 fresh trials in a row succeed, and then `success` of 512 more.\n'
        'A behaviour network never stops early. It is picked by validation, or with "paper" is the last leader.',
    )
    success: Number = Field(0.995, ge=0.01, le=0.999, description="The share of trials that must succeed.")
    confidence: Number = Field(0.95, ge=0.5, le=0.9999, description="How sure of that the run must be.")
    goal: Annotated[Number, Field(ge=-LARGEST_GOAL, le=LARGEST_GOAL)] | None = Field(
        None, examples=[200.0], description="A mean score to reach, in place of the task's own goal."
    )
    episodes: Annotated[Whole, Field(ge=1, le=MAX_COUNT)] | None = Field(
        None, examples=[100_000], description="A budget in episodes. An episode is one trial of one genome."
    )
    evaluations: Whole = Field(
        10_000_000,
        ge=1,
        le=MAX_COUNT,
        description="A budget in evaluations. One evaluation is 16 trials of one genome.",
    )
    generations: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] | None = Field(
        None, examples=[1000], description="Stop after this many generations at the latest."
    )


class Settings(SettingsSection):
    """All that decides a run's result, laid out as in a settings file."""

    search_methods: ClassVar[tuple[str, ...]] = ("islands", "circuits", "paper", "cma")  # that suit this task's genomes

    task: str = Field(description="The name of a built-in task, or of your own. `evolver run --help` lists them.")
    preset: str = Field("default", description="It supplies the settings that this file leaves out.")
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)] | None = Field(
        None,
        examples=[1],
        description="The same seed gives the same genome. Left out, it is drawn at random.",
    )
    code: tuple[str, ...] | None = Field(None, description="Hashes of your own task and network. Set by the program.")
    search: SearchSettings = Field(default_factory=SearchSettings)
    stop: StopSettings = Field(default_factory=StopSettings)

    @model_validator(mode="after")
    def _search_suits_task(self) -> Self:
        if "search" in self.model_fields_set and self.search.method not in self.search_methods:
            raise ValueError(f"search.method = {self.search.method!r} is not for the {self.task} task")
        return self

    def first_change_from(self, other: "Settings") -> str | None:
        """Return the first key that differs, leaving aside a run's limits. The user's code is compared apart."""
        left_aside: dict[str, Any] = {"code": True, "stop": set(LIMITS)}
        others = other.model_dump(exclude=left_aside)
        return next(
            (key for key, value in self.model_dump(exclude=left_aside).items() if value != others.get(key)), None
        )

    def as_toml(self) -> str:
        """Return a settings file that holds every value, each under its meaning."""
        return to_toml(self, VERSION)
