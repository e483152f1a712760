"""A registered Gymnasium environment as a task."""

from collections.abc import Callable

from pydantic import Field, JsonValue

from evolver.core.network_task import NetworkTaskSettings
from evolver.tasks.gym.environment import Environment, environment_named
from evolver.tasks.in_python.task import SimulatorTask
from protocol.genome import GYM_PREFIX, Genome, Io
from protocol.support.errors import UserError
from protocol.support.settings import SettingsSection, validate

# The first release stored a score that was 1 at the threshold, and 4 more for each threshold's worth of return.
OLD_SCORE_PER_THRESHOLD = 4
OLD_USUAL_THRESHOLD = 100.0  # where an environment's own is missing or 0


class GymSection(SettingsSection):
    """How the environment is made."""

    kwargs: dict[str, JsonValue] = Field(default_factory=dict, description="Keyword arguments for `gymnasium.make`.")


class GymSettings(NetworkTaskSettings):
    """The settings of a run, with the environment's."""

    gym: GymSection = Field(default_factory=GymSection)


class GymTask(SimulatorTask):
    """Any registered environment whose observations are numbers or choices, and whose actions are one or the other."""

    name = f"{GYM_PREFIX}ID"
    settings_type = GymSettings
    score_name = "return"
    settings: GymSettings

    @classmethod
    def answers_to(cls, name: str) -> bool:
        return name.startswith(GYM_PREFIX)

    @classmethod
    def section_of(cls, name: str) -> str:
        return "gym"

    @classmethod
    def notes_on_use(cls, genome: Genome) -> list[str]:
        try:
            section = validate(GymSection, genome.task_settings or {}, "the genome")
            environment = environment_named(genome.task.removeprefix(GYM_PREFIX), section.kwargs)
        except UserError:  # it may be registered only in the user's own script
            return super().notes_on_use(genome)
        steps = genome.kind.steps_to_answer
        repeats = [f"Take {steps} steps on each observation, and act on the last."] if steps > 1 else []
        return [*environment.notes_on_use, *repeats]

    @property
    def simulator(self) -> Environment:
        return environment_named(self.settings.task.removeprefix(GYM_PREFIX), self.settings.gym.kwargs)

    @property
    def io(self) -> Io:
        return self.simulator.io

    @property
    def from_first_release(self) -> Callable[[float], float] | None:
        try:
            threshold = self.simulator.goal or 0
        except UserError:  # where the environment is unknown, stored results can still be shown as they are
            return None
        return_per_score = (abs(threshold) or OLD_USUAL_THRESHOLD) / OLD_SCORE_PER_THRESHOLD
        return lambda score: (score - 1) * return_per_score + threshold
