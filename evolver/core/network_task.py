"""What all tasks share whose genomes grow into a network of nodes, of whichever kind the settings name."""

from __future__ import annotations

import reprlib
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from evolver.core.settings import Settings, Values
from evolver.core.task import Assessment, Task
from protocol.genome import Genome, Io, Role, Species, Wiring
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.catalogue import KINDS
from protocol.support.settings import SettingsSection
from protocol.user_code.loading import Source, code_digest

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from sim.random import Stream

CIRCUIT_NODES = 16  # left to grow, circuits gather dozens of pixels, which slow the search and add little


class NetworkSettings(SettingsSection):
    """The kind of network to evolve."""

    model: str = Field(
        "gasnet", description='"gasnet", "plexus", "receptor", "four_gas", "binary", "veto", or the name of your own.'
    )
    wiring: Wiring = Field("segments", description='How links grow: "segments" or "points".')
    gas: bool = Field(True, description="Whether gases are emitted, in the networks that have them.")


class NetworkTaskSettings(Settings):
    """The settings of a task that takes any kind of network."""

    network: NetworkSettings = Field(default_factory=NetworkSettings)

    @model_validator(mode="after")
    def _model_is_known(self) -> Self:
        if self.network.model not in KINDS:
            model = reprlib.repr(self.network.model)
            known = ", ".join(KINDS)
            raise ValueError(
                f"unknown network.model {model} (known here: {known}); one of your own needs --network FILE"
            )
        return self

    @model_validator(mode="after")
    def _wiring_suits_search(self) -> Self:
        is_chosen = "wiring" in self.network.model_fields_set
        if self.search.method == "circuits" and is_chosen and self.network.wiring != "points":
            raise ValueError('search.method = "circuits" needs network.wiring = "points"')
        return self


class NetworkTask(Task):
    """A task for a network of nodes. It supplies `species`, given the task's `io`.

    A section of the settings that is named after the task is stored in each genome.
    """

    settings_type: ClassVar[type[Settings]] = NetworkTaskSettings
    settings: NetworkTaskSettings

    @property
    @abstractmethod
    def io(self) -> Io | None:
        """The number of the network's inputs and outputs. It is None for a robot with a camera and four motors."""

    def world_for_genome(self) -> dict[str, Any]:
        """Return the fields in which a genome remembers this task's world."""
        own_section = self.settings.model_dump(include=set(self.world_sections)).get(self.settings.task)
        return {"task_settings": own_section}

    @property
    def species(self) -> Species:
        network = self.settings.network
        digests = {role: code_digest(source) for role, source in self.own_files.items()}
        return Species(
            model=network.model,
            wiring=network.wiring,
            gas=network.gas and KINDS[network.model].has_gas,
            task=self.settings.task,
            io=self.io,
            code=digests or None,
            **self.world_for_genome(),
        )

    @classmethod
    def settings_in(cls, genome: Genome) -> Values:
        network = genome.model_dump(include=set(NetworkSettings.model_fields))
        return super().settings_in(genome) | {"network": network}

    @property
    def prefers_circuits(self) -> bool:
        """Whether "circuits" is the best search for this task, for a user who names none."""
        return False

    def suitable_settings(self) -> Values:
        network = self.settings.network
        search = self.settings.search
        may_have_points = network.wiring == "points" or "wiring" not in network.model_fields_set
        is_editable = may_have_points and KINDS[network.model].is_built_in
        is_left_open = "method" not in search.model_fields_set
        if search.method == "circuits" or (self.prefers_circuits and is_editable and is_left_open):
            return {"network": {"wiring": "points"}, "search": {"method": "circuits", "most_nodes": CIRCUIT_NODES}}
        return {}

    @property
    def world_sections(self) -> list[str]:
        return [name for name in super().world_sections if name != "network"]

    @property
    def own_files(self) -> dict[Role, Source]:
        source = user_kind.SOURCES.get(self.settings.network.model)
        return {"network": source} if source else {}

    def assess(self, genome: Genome, problem: Problem, trials: int, rng: Stream) -> Assessment:
        tally = problem.measure(genome.array, trials, rng)
        has_gas = bool(self.species.gas)
        details: dict[str, Any] = {"gas": has_gas}
        if self.as_return:
            details["mean_return"] = self.as_return(tally.mean_score)
        world = self.summary
        if has_gas != genome.gas:
            world += ", gas switched on" if has_gas else ", gas switched off"
        return Assessment(tally, tally, details, f"Genome {genome}, on the {world}:\n{self.describe(tally)}.")
