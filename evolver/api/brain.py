"""`evolver.Brain`."""

from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from evolver.api.arguments import checked_genome
from evolver.core.task import Task
from evolver.runs.genomes import load_in_world
from protocol.brain import brain_of
from protocol.genome import Genome


class Brain:
    """A genome's network, to step in plain Python. It gives the same bits as it did in evolution."""

    def __init__(self, genome: Genome, seed: int = 0, *, task: Any = None) -> None:
        """Decode a genome. `seed` is for a kind of network that takes noise.

        `act` needs `task`, if the genome was evolved for an environment that was passed as an object.
        A network of your own is refused if its file has been edited since the genome was evolved.
        """
        self._brain = brain_of(checked_genome(genome), seed)
        self._genome = genome
        self._given = task

    def reset(self) -> None:
        """Forget all that has happened, to begin a new trial."""
        self._brain.reset()

    def step(self, inputs: ArrayLike) -> list[float]:
        """Take one step on the task's inputs, and return its outputs.

        A robot with a camera takes a 40 × 40 image with values from 0 to 1, and gives its four motors.
        """
        return self._brain.think(self._brain.values_in(inputs))

    def act(self, observation: Any) -> Any:
        """Return the action for an environment's observation, in the forms that the environment itself uses."""
        return self._task.act(self.step, observation)

    @cached_property
    def _task(self) -> Task:
        return load_in_world(self._genome, None, self._given).task
