"""What all tasks share whose genomes grow into a network of nodes, of whichever kind the settings name."""

from __future__ import annotations

import reprlib
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from evolver.core.settings import Settings, Values
from evolver.core.task import Assessment, Task
from protocol.genome import Genome, Io, IoNames, Role, Species, Wiring
from protocol.networks.machinery import user_kind
from protocol.networks.machinery.catalogue import CTRNN, KINDS
from protocol.support.errors import how_to_load
from protocol.support.settings import SettingsSection
from protocol.user_code.loading import Source, code_digest

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from sim.random import Stream

CMA_TRIALS = 4
USUAL_HIDDEN = 4  # where the search doesn't choose
GASNET_KEYS = {"network": {"wiring", "gas"}, "search": {"method", "side", "islands", "first_nodes"}}
CIRCUIT_NODES = 16  # left to grow, circuits gather dozens of pixels, which slow the search and add little


class NetworkSettings(SettingsSection):
    """The kind of network to evolve."""

    model: str = Field(
        "gasnet",
        description='"gasnet", "plexus", "receptor", "four_gas", "binary", "veto", or the name of your own.\n'
        '"ctrnn" and "full_gasnet" are fully connected, with real weights.',
    )
    wiring: Wiring = Field("segments", description='How links grow: "segments" or "points". A full network has all.')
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
                f"unknown network.model {model} (known here: {known}); one of your own needs {how_to_load('network')}"
            )
        return self

    @model_validator(mode="after")
    def _wiring_suits_search(self) -> Self:
        is_chosen = "wiring" in self.network.model_fields_set
        if self.search.method == "circuits" and is_chosen and self.network.wiring != "points":
            raise ValueError('search.method = "circuits" needs network.wiring = "points"')
        return self

    @model_validator(mode="after")
    def _genes_suit_search(self) -> Self:
        model = self.network.model
        method = self.search.method
        if "method" not in self.search.model_fields_set or "model" not in self.network.model_fields_set:
            return self
        if KINDS[model].is_full and method != "cma":
            raise ValueError(f'network.model = "{model}" has real genes, so it needs search.method = "cma"')
        if method == "cma" and not KINDS[model].is_full:
            raise ValueError(
                f'search.method = "cma" needs a network.model with real genes, such as "ctrnn", not "{model}"'
            )
        return self


class NetworkTask(Task):
    """A task for a network of nodes. It supplies `species`, given the task's `io`.

    A section of the settings that is named after the task is stored in each genome.
    """

    settings_type: ClassVar[type[Settings]] = NetworkTaskSettings
    prefers_ctrnn: ClassVar[bool] = False  # whether that is the best network, for a user who names none
    settings: NetworkTaskSettings

    @property
    @abstractmethod
    def io(self) -> Io | None:
        """The number of the network's inputs and outputs. It is None for a robot with a camera and four motors."""

    @property
    def io_names(self) -> IoNames | None:
        """What the task calls its inputs and outputs, if it names any."""
        return None

    def world_for_genome(self) -> dict[str, Any]:
        """Return the fields in which a genome remembers this task's world."""
        own_section = self.settings.model_dump(include=set(self.world_sections)).get(
            self.section_of(self.settings.task)
        )
        return {"task_settings": own_section}

    @property
    def species(self) -> Species:
        network = self.settings.network
        digests = {role: code_digest(source) for role, source in self.own_files.items()}
        return Species(
            model=network.model,
            wiring=None if KINDS[network.model].is_full else network.wiring,
            gas=network.gas and KINDS[network.model].has_gas,
            task=self.settings.task,
            io=self.io,
            names=self.io_names,
            code=digests or None,
            **self.world_for_genome(),
        )

    @classmethod
    def settings_in(cls, genome: Genome) -> Values:
        network = genome.model_dump(include=set(NetworkSettings.model_fields), exclude_none=True)
        if genome.kind.is_full and not genome.kind.has_gas:  # it was not switched off, and may be on for another kind
            del network["gas"]
        return super().settings_in(genome) | {"network": network}

    @property
    def prefers_circuits(self) -> bool:
        """Whether "circuits" is the best search for this task, for a user who names none."""
        return False

    @property
    def suitable_model(self) -> str:
        """The kind of network to evolve. A user who has set anything that only a GasNet has, gets one."""
        settings = self.settings
        if "model" in settings.network.model_fields_set:
            return settings.network.model
        wants_gasnet = any(getattr(settings, name).model_fields_set & keys for name, keys in GASNET_KEYS.items())
        if settings.search.method == "cma" or (self.prefers_ctrnn and not wants_gasnet):
            return CTRNN.name
        return settings.network.model

    def settings_for_own_search(self) -> Values:
        """The helpers for writing a search are for whole genes, and so for the GasNet."""
        return {"network": {"model": "gasnet"}}

    def suitable_settings(self) -> Values:
        if KINDS[self.suitable_model].is_full:
            # Only a CTRNN is tried in shapes that leave its own variables idle, and only where its inputs are given.
            search_chooses_shape = self.suitable_model == CTRNN.name and self.io is not None
            hidden = {} if search_chooses_shape else {"hidden": USUAL_HIDDEN}
            return {
                "network": {"model": self.suitable_model},
                "search": {"method": "cma", "trials": CMA_TRIALS, **hidden},
            }
        network = self.settings.network
        search = self.settings.search
        may_have_points = network.wiring == "points" or "wiring" not in network.model_fields_set
        is_editable = may_have_points and KINDS[network.model].is_built_in
        is_left_open = "method" not in search.model_fields_set
        if search.method == "circuits" or (self.prefers_circuits and is_editable and is_left_open):
            return {"network": {"wiring": "points"}, "search": {"method": "circuits", "most_nodes": CIRCUIT_NODES}}
        return {}

    @property
    def search_summary(self) -> str | None:
        if not (self.prefers_ctrnn or self.settings.search.method == "cma"):
            return None
        chosen = f'network.model = "{self.settings.network.model}" and search.method = "{self.settings.search.method}"'
        until = self.goal or "its budget is spent, since the task names no goal"
        return f"It uses {chosen}, and goes on until {until}."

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
        if self.score_name != "score":
            details[f"mean_{self.score_name}"] = tally.mean_score
        world = self.summary
        if has_gas != genome.gas:
            world += ", gas switched on" if has_gas else ", gas switched off"
        return Assessment(tally, tally, details, f"Genome {genome}, on the {world}:\n{self.describe(tally)}.")
