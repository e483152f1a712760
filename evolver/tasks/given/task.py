"""The task of a simulator that was handed to the API. Its genomes and runs hold its name, but can't hold it."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Self

from pydantic import Field

from evolver.core.network_task import NetworkTaskSettings
from evolver.core.settings import Values
from evolver.tasks.in_python.task import OwnSimulator, SimulatorTask
from protocol.genome import Genome, Io, IoNames
from protocol.support.errors import UserError, advice
from protocol.support.settings import Number

if TYPE_CHECKING:
    from evolver.drawing.section import Section

PREFIX = "python:"
SECTION = "python"


class GivenSection(Io):
    """What is known of the simulator. It is set by the program."""

    goal: Number | None = None  # an environment's own


class GivenSettings(NetworkTaskSettings):
    """The settings of a run, with what is known of its simulator."""

    python: GivenSection = Field(default_factory=lambda: GivenSection(inputs=0, outputs=1))


def settings_for(simulator: OwnSimulator) -> Values:
    """Return the settings that name this simulator."""
    return {"task": PREFIX + simulator.name, SECTION: simulator.io.model_dump() | {"goal": simulator.goal}}


class GivenTask(SimulatorTask):
    """It can be described from its settings alone, but only run once it has been handed its simulator."""

    name = f"{PREFIX}NAME"
    settings_type = GivenSettings
    settings: GivenSettings
    _given: OwnSimulator | None = None

    @classmethod
    def names(cls) -> list[str]:
        return []

    @classmethod
    def answers_to(cls, name: str) -> bool:
        return name.startswith(PREFIX)

    @classmethod
    def section_of(cls, name: str) -> str:
        return SECTION

    @property
    def world_sections(self) -> list[str]:
        return []

    def world_for_genome(self) -> dict[str, object]:
        return {}

    @classmethod
    def settings_in(cls, genome: Genome) -> Values:
        return super().settings_in(genome) | {SECTION: genome.io and genome.io.model_dump()}

    def with_simulator(self, simulator: OwnSimulator) -> Self:
        """Return the same task, ready to run in this simulator."""
        ready = copy.copy(self)
        ready._given = simulator
        return ready

    @property
    def simulator(self) -> OwnSimulator:
        if not self._given:
            name = self.settings.task.removeprefix(PREFIX)
            way = advice(command="use the Python API, and pass it as `task`", python="pass it as `task`")
            raise UserError(f"this needs {name}, a function or an environment in Python, which no file can hold; {way}")
        return self._given

    @property
    def own_goal_score(self) -> float | None:
        return self.settings.python.goal

    @property
    def io(self) -> Io:
        return Io(inputs=self.settings.python.inputs, outputs=self.settings.python.outputs)

    @property
    def io_names(self) -> IoNames | None:
        return self._given.names if self._given else None

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        if self._given:
            return super().report_sections(genome, workers)
        from evolver.drawing.geometry import network_geometry
        from evolver.drawing.network_pictures import network_picture
        from evolver.drawing.section import Section

        text = [
            f"Genome {genome}: {genome.model}, for the {self.summary}.",
            "Its simulator is not here, so nothing was measured. For more, call evolver.figures(genome, task=...).",
        ]
        return [Section("In short", text, [network_picture(network_geometry(genome, genome.network()))])]
