"""Score structures, or any coefficients, in a crayfish's world."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evolver.core.intervals import Scale
from evolver.core.measure import LOT, Tally
from evolver.core.simulator import share_out
from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.networks.inhibition import coefficients_of
from sim.engine.lanes import WIDTH
from sim.random import Stream, Trials, fresh_trials
from sim.worlds.crayfish.lives import COLUMNS, live_all, tape_lives
from sim.worlds.crayfish.settings import Crayfish, crayfish_rules


class Lives(NamedTuple):
    scores: Scores  # [member, trial]
    steps: Scores


class Pond:
    def __init__(self, world: Crayfish, workers: int) -> None:
        self.world, self._rules, self._workers = world, crayfish_rules(world), workers
        self.scale = Scale(0.0, float(world.lifespan) if world.fitness == "survival" else math.inf)

    def _networks(self, coefficients: Any) -> Any:
        """From [member, open context, 7, 7] to [member, context, link], with the settings' own structures put in."""
        supplied = iter(np.swapaxes(coefficients, 0, 1))
        parts = [
            next(supplied)
            if context.structure is None
            else np.broadcast_to(context.structure, coefficients[:, 0].shape)
            for context in self.world.all_contexts
        ]
        return np.stack(parts, axis=1).astype(np.float32).reshape(len(coefficients), len(parts), -1)

    def live(self, coefficients: Any, trials: Trials) -> Lives:
        results = np.empty((len(coefficients), trials.shape[1], 2), np.float32)
        share_out(
            live_all, (self._networks(coefficients), self._rules, trials, results), results.size * 8, self._workers
        )
        totals, steps = results[..., 0], results[..., 1]
        return Lives(
            steps.copy() if self.world.fitness == "survival" else totals / np.float32(self.world.lifespan), steps
        )

    def __call__(self, population: Population, trials: Trials) -> Scores:
        return self.live(coefficients_of(population.genes), trials).scores

    def measure(self, genes: Any, count: int, rng: Stream) -> tuple[Tally, float, Tally]:
        """The scores, the mean steps lived, and the share that lived to the end."""
        scores, spans = Tally(), Tally()
        for done in range(0, count, LOT):
            lives = self.live(coefficients_of(genes[None]), fresh_trials(rng, min(LOT, count - done))[None])
            scores, spans = (
                scores + Tally.of(lives.scores),
                spans + Tally.of(lives.steps / np.float32(self.world.lifespan)),
            )
        return replace(scores, scale=self.scale), spans.mean_score * self.world.lifespan, spans

    def tapes(self, coefficients: Any, trials: Trials) -> list[dict[str, Any]]:
        """Each life, step by step up to its last, by column."""
        found = []
        for first in range(0, len(trials), WIDTH):
            tape = tape_lives(self._networks(coefficients[None])[0], self._rules, trials[first : first + WIDTH])
            for lane in range(min(WIDTH, len(trials) - first)):
                end = np.count_nonzero(tape[:, COLUMNS.index("alive"), lane]) + 1
                found.append(dict(zip(COLUMNS, tape[:end, :, lane].T.copy(), strict=True)))
        return found
