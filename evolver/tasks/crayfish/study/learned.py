"""The structures that one condition of an experiment learned."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evolver.core.conditions import Condition
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.probes import Levels, Robustness, levels_of, robustness
from evolver.tasks.crayfish.study import published
from sim.worlds.crayfish.settings import Crayfish

FINAL_GENERATIONS = 10  # over which the fitness that runs end with is averaged


class Learned:
    """What the runs of one condition found. Each run has a genome of one structure."""

    def __init__(self, condition: Condition, workers: int) -> None:
        self.name = condition.name
        self.world = Crayfish.model_validate(condition.task.species.task_settings)
        self.pond = Pond(self.world, workers)
        self.genes = np.array([run.load_genome().array for run in condition.runs])  # [run, 1, link]
        self.levels = levels_of(self.genes[:, 0])  # [run, link]
        self.mean_levels: Levels = self.levels.mean(axis=0)
        self.published_levels = published.mean_levels(self.world)
        shortest = min(len(run.curve) for run in condition.runs)
        curves = np.array([run.curve[:shortest] for run in condition.runs])
        # Each of these four is [run, point of the curve].
        generations, _, means, spreads = np.moveaxis(curves, -1, 0)
        self.generations: NDArray[np.float64] = generations.mean(axis=0)
        self.mean_fitness: NDArray[np.float64] = means.mean(axis=0)
        self.relative_spread: NDArray[np.float64] = (spreads / np.maximum(means, 1e-9)).mean(axis=0)
        self.final_fitness = float(self.mean_fitness[-FINAL_GENERATIONS:].mean())

    @cached_property
    def robustness(self) -> list[Robustness]:
        """The robustness test of each run's structure."""
        return [robustness(self.pond, genes) for genes in self.genes]
