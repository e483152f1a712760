"""Score structures, or any coefficients, in a crayfish's world."""

import math
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.scoring.intervals import Scale
from evolver.scoring.measure import LOT, Tally
from evolver.scoring.simulator import share_out
from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.networks.inhibition import by_context, coefficients_of
from protocol.networks.kind import Genes
from sim.engine.vectors.lanes import WIDTH
from sim.random import Stream, Trials, fresh_trials
from sim.worlds.crayfish.lives import RECORD_COLUMNS, live_all, record_lives
from sim.worlds.crayfish.settings import Crayfish, crayfish_rules

TRIALS_PER_LIFE = 16  # a life is about as much work as this many trials of other tasks

Coefficients: TypeAlias = NDArray[np.float32]  # each network's are [open context, inhibited, inhibiting]
Life: TypeAlias = dict[str, NDArray[np.float32]]  # step by step up to its last, by column


class Lives(NamedTuple):
    """How some networks did. Each array is [network, trial]."""

    scores: Scores
    steps: Scores


class LifeTallies(NamedTuple):
    """How one genome did in many lives."""

    scores: Tally
    mean_steps: float
    survivors: Tally  # a success here is a life that lasted to the end


class Pond:
    """One of the crayfish's worlds. It is a problem's `evaluate`."""

    def __init__(self, world: Crayfish, workers: int) -> None:
        self.world = world
        self.scale = Scale(0.0, float(world.lifespan) if world.fitness == "survival" else math.inf)
        self._rules = crayfish_rules(world)
        self._workers = workers

    def __call__(self, population: Population, trials: Trials) -> Scores:
        return self.live(coefficients_of(population.genes), trials).scores

    def _networks(self, coefficients: Coefficients) -> NDArray[np.float32]:
        """Put in the structures that the settings give, and return [network, context, link]."""
        return by_context(coefficients, [context.structure for context in self.world.all_contexts])

    def live(self, coefficients: Coefficients, trials: Trials) -> Lives:
        """Run some networks, which are split evenly between the rows of trials."""
        results = np.empty((len(coefficients), trials.shape[1], 2), np.float32)
        totals = results[..., 0]
        steps = results[..., 1]
        arguments = (self._networks(coefficients), self._rules, trials, results)
        share_out(live_all, arguments, TRIALS_PER_LIFE * steps.size, self._workers)
        if self.world.fitness == "survival":
            return Lives(steps.copy(), steps)
        return Lives(totals / np.float32(self.world.lifespan), steps)

    def measure(self, genes: Genes, count: int, rng: Stream) -> LifeTallies:
        """Run one genome in fresh lives."""
        lifespan = self.world.lifespan
        scores = Tally()
        shares_lived = Tally()
        for done in range(0, count, LOT):
            trials = fresh_trials(rng, min(LOT, count - done))
            lives = self.live(coefficients_of(genes[None]), trials[None])
            scores += Tally.of(lives.scores)
            shares_lived += Tally.of(lives.steps / np.float32(lifespan))
        return LifeTallies(replace(scores, scale=self.scale), shares_lived.mean_score * lifespan, shares_lived)

    def recorded_lives(self, coefficients: Coefficients, trials: Trials) -> list[Life]:
        """Run one network, and keep every step of each life."""
        [network] = self._networks(coefficients[None])
        lives = []
        for first in range(0, len(trials), WIDTH):
            batch = trials[first : first + WIDTH]
            record = record_lives(network, self._rules, batch)
            for lane in range(len(batch)):
                length = np.count_nonzero(record[:, RECORD_COLUMNS.index("alive"), lane]) + 1
                columns = record[:length, :, lane].T.copy()
                lives.append(dict(zip(RECORD_COLUMNS, columns, strict=True)))
        return lives
