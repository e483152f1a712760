"""One genome in its world, with the means to run it edited, or under other rules."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from evolver.problem import build_problem, world_of
from evolver.search.seam import Scores
from evolver.settings import Settings
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.trace import Trace
from sim.probing import draws_of, network_scorer, trace
from sim.random import Trials, fresh_trials, stream


class Lab:
    """Every analysis draws the same trials, so that differences are paired."""

    def __init__(self, genome: Genome, settings: Settings, workers: int) -> None:
        self.genome, self.settings, self._workers = settings.species.with_genes(genome.array), settings, workers
        self.problem = build_problem(settings, workers)
        self.world, self.rules = world_of(settings)
        self.network = self.genome.network()

    def trials(self, count: int) -> Trials:
        return fresh_trials(stream(0, "analysis"), count if self.problem.noisy else 1)

    def scores(self, cases: Sequence[tuple[Network, Any]], count: int) -> Scores:
        """A row for each network and its rules."""
        scorer, plan, trials = network_scorer(self.genome.kind, self.world), self.genome.plan, self.trials(count)
        with ThreadPoolExecutor(self._workers) as pool:
            return np.array(list(pool.map(lambda case: scorer(case[0], plan, case[1], trials), cases)))

    def traces(self, trials: Trials) -> Iterator[Trace]:
        return trace(self.genome.kind, self.network, self.world, self.rules, trials)

    def draws(self, trials: Trials) -> dict[str, Any]:
        return draws_of(self.genome.kind, self.network, self.world, self.rules, trials)
