"""Score genomes in a world that runs in Python, round the same compiled step."""

import sys
from collections.abc import Callable, Generator, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.search.population import Population
from evolver.search.seam import Scores
from protocol.genome import Species
from protocol.networks.kind import Network
from protocol.networks.machinery.soundness import check_state
from protocol.user_code.loading import Source, compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.lanes import WIDTH
from sim.engine.stepper import Stepper, compiled_decoder
from sim.random import Trials, row_of_member

# One trial in Python. It yields the inputs, is sent the outputs, and returns the score.
Episode: TypeAlias = Generator[NDArray[np.float64], NDArray[np.float64], float]


class PythonLoop:
    """A problem's `evaluate`, for episodes in Python. It plays up to a vector of them side by side."""

    def __init__(
        self,
        species: Species,
        begin_episode: Callable[[int, int], Episode],
        sources: Iterable[Source],
        steps_per_input: int = 1,
    ) -> None:
        """`begin_episode` takes a trial and a lane. No two episodes that run at once share a lane.

        `sources` are the user's files, if any, to which faults are traced.
        """
        self._kind = species.kind
        self._plan = species.plan
        self._begin_episode = begin_episode
        self._sources = list(sources)
        self._steps_per_input = steps_per_input
        self._steps = 0

    def __call__(self, population: Population, trials: Trials) -> Scores:
        return self._watched(partial(self._score_all, population, trials))

    def score_network(self, network: Network, trials: Trials) -> Scores:
        """Return the scores of a network that is already decoded, in up to a vector of trials."""
        return self._watched(partial(self._side_by_side, network, trials))

    def _watched(self, job: Callable[[], Scores]) -> Scores:
        if not self._sources:
            return job()
        with compiled_from(*self._sources):
            if sys.gettrace():  # a debugger follows only this thread
                return job()
            [scores] = watched([job], file_names(self._sources), progress=lambda: self._steps)
        return scores

    def _score_all(self, population: Population, trials: Trials) -> Scores:
        decode = compiled_decoder(self._kind)
        scores = np.empty((population.size, trials.shape[1]), np.float32)
        for member in range(population.size):
            network = decode(population.member(member), self._plan)
            own_trials = trials[row_of_member(member, population.size, len(trials))]
            for first in range(0, len(own_trials), WIDTH):
                batch = slice(first, first + WIDTH)
                scores[member, batch] = self._side_by_side(network, own_trials[batch])
        return scores

    def _side_by_side(self, network: Network, trials: Trials) -> Scores:
        channels = self._plan.channels
        stepper = Stepper(self._kind, network, channels, trials)
        scores = np.empty(len(trials), np.float32)
        running = {lane: self._begin_episode(int(trial), lane) for lane, trial in enumerate(trials)}
        outputs = None
        while running:
            for lane, episode in list(running.items()):
                try:
                    inputs = next(episode) if outputs is None else episode.send(outputs[lane])
                except StopIteration as end:
                    scores[lane] = end.value
                    del running[lane]
                else:
                    stepper.channels[:channels, lane] = inputs
            for _ in range(self._steps_per_input):
                stepper.step()
                if not self._kind.is_built_in:
                    check_state(self._kind.step, stepper.state_of(list(running)))
            self._steps += 1
            outputs = stepper.outputs[: self._plan.outputs].T.astype(float)
        return scores
