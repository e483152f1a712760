"""Score genomes in a world that runs in Python, round the same compiled step."""

import sys
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from protocol.networks.kind import Network
from protocol.networks.machinery.soundness import check_state
from protocol.networks.machinery.user_kind import SOURCES
from protocol.user_code.loading import Source, compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.lanes import WIDTH
from sim.engine.stepper import Stepper, compiled_decoder
from sim.random import Trials

# It yields the inputs, is sent the outputs, and returns the score.
Episode: TypeAlias = Generator[Any, Any, float]


class PythonLoop:
    def __init__(
        self, species: Species, episode: Callable[[int, int], Episode], thinking: int = 1, task: Source | None = None
    ) -> None:
        """`episode(trial, lane)` begins one. No two that run at once share a lane.

        The network takes `thinking` steps on each set of inputs. `task` is the user's file, if there is one.
        """
        self._thinking = thinking
        self._species, self._plan, self._episode = species, species.plan, episode
        self._sources = [source for source in (task, SOURCES.get(species.model)) if source]
        self._steps = 0

    def _side_by_side(self, network: Network, trials: Trials) -> Any:
        stepper, scores = Stepper(self._species.kind, network, self._plan.channels, trials), np.empty(len(trials))
        running, outputs = {lane: self._episode(int(trial), lane) for lane, trial in enumerate(trials)}, None
        while running:
            for lane, episode in list(running.items()):
                try:
                    stepper.channels[: self._plan.channels, lane] = episode.send(
                        None if outputs is None else outputs[lane]
                    )
                except StopIteration as end:
                    scores[lane] = end.value
                    del running[lane]
            for _ in range(self._thinking):
                stepper.step()
                if not self._species.kind.is_built_in:
                    check_state(self._species.kind.step, stepper.state_of(list(running)))
            self._steps += 1
            outputs = stepper.outputs[: self._plan.outputs].T.astype(float)
        return scores

    def _watched(self, job: Callable[[], Scores]) -> Scores:
        if not self._sources:
            return job()
        with compiled_from(*self._sources):
            if sys.gettrace():  # a debugger follows only this thread
                return job()
            return watched([job], file_names(self._sources), progress=lambda: self._steps)[0]

    def score_network(self, network: Network, trials: Trials) -> Scores:
        """The scores of a network that is already decoded, in up to a vector of trials."""
        return self._watched(partial(self._side_by_side, network, trials))

    def __call__(self, population: Population, trials: Trials) -> Scores:
        return self._watched(partial(self._score_all, population, trials))

    def _score_all(self, population: Population, trials: Trials) -> Scores:
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        for member, row in enumerate(scores):
            network = compiled_decoder(self._species.kind)(population.member(member), self._plan)
            own = trials[member * len(trials) // population.size]
            for first in range(0, len(own), WIDTH):
                row[first : first + WIDTH] = self._side_by_side(network, own[first : first + WIDTH])
        return scores
