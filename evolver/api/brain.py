"""`evolver.Brain`."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evolver.api.arguments import checked_genome
from evolver.core.task import Task
from evolver.runs.genomes import load_in_world
from protocol.genome import Genome
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import is_finite
from protocol.networks.wiring import IMAGE
from protocol.support.errors import UserError


class Brain:
    """A genome's network, to step in plain Python. It gives the same bits as it did in evolution."""

    def __init__(self, genome: Genome, seed: int = 0, *, task: Any = None) -> None:
        """Decode a genome. `seed` is for a kind of network that takes noise.

        `act` needs `task`, if the genome was evolved for an environment that was passed as an object.
        A network of your own is refused if its file has been edited since the genome was evolved.
        """
        if checked_genome(genome).behaviours:
            raise UserError("a behaviour network is stepped by protocol.networks.inhibition.step")
        genome.check_network_is_unedited()
        self._genome = genome
        self._given = task
        self._plan = genome.plan
        self._network = PlainNetwork(genome.kind, genome.network())
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        """Forget all that has happened, to begin a new trial."""
        self._network.reset()

    def step(self, inputs: ArrayLike) -> list[float]:
        """Take one step on the task's inputs, and return its outputs.

        A robot with a camera takes a 40 × 40 image with values from 0 to 1, and gives its four motors.
        """
        values = np.asarray(inputs)
        expected = (IMAGE, IMAGE) if self._plan.camera else (self._plan.channels,)
        if values.shape != expected:
            raise UserError(f"expected inputs of shape {expected}, not {values.shape}")
        if not is_finite(values):
            raise UserError("the inputs should be finite in float32, not NaN or infinity")
        sensors = self._network.network.sensors
        if self._plan.camera:
            sensed = [values[sensor.row, sensor.column] for sensor in sensors]
        else:
            sensed = [values[sensor.channel] for sensor in sensors]
        noise = self._rng.uniform(-1, 1, self._network.noise_inputs)
        state = self._network.step([*sensed, *noise])
        return [float(output) for output in state.output[: self._plan.outputs]]

    def act(self, observation: Any) -> Any:
        """Return the action for an environment's observation, in the forms that the environment itself uses."""
        return self._task.act(self.step, observation)

    @cached_property
    def _task(self) -> Task:
        return load_in_world(self._genome, None, self._given).task
