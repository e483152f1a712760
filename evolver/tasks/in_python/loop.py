"""Score genomes in episodes that run in Python, one after another."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Scores
from evolver.tasks.in_python.brains import NetworkBrain, Play
from protocol.genome import Species
from protocol.networks.kind import Genes, Network
from protocol.user_code.loading import Source, compiled_from, file_names
from protocol.user_code.watchdog import watched
from sim.engine.stepper import compiled_decoder
from sim.random import Trials, row_of_member

Played: TypeAlias = dict[int, float]  # the scores of some of a batch's episodes, by their numbers
Answer = TypeVar("Answer")


class Batch(NamedTuple):
    """Episodes to play. They are numbered member by member, and then trial by trial."""

    members: Sequence[Genes | Network]
    trials: Trials  # as `Evaluate` takes them

    @property
    def size(self) -> int:
        """The number of episodes."""
        return len(self.members) * int(self.trials.shape[1])


class PythonLoop:
    """It plays episodes in this process."""

    def __init__(self, species: Species, play: Play, sources: Iterable[Source], steps_per_input: int = 1) -> None:
        """`sources` are the user's files, if any, to which faults are traced."""
        self.species = species
        self.sources = list(sources)
        self.steps_per_input = steps_per_input
        self.play = play
        self._brain: NetworkBrain | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return PythonLoop, (self.species, self.play, self.sources, self.steps_per_input)

    def brain_for(self, member: Genes | Network) -> NetworkBrain:
        """Return the brain of a genome, or of a network that is already decoded."""
        species = self.species
        network = member if isinstance(member, Network) else compiled_decoder(species.kind)(member, species.plan)
        return NetworkBrain(species, network, self.steps_per_input)

    def scores_of(self, batch: Batch, numbers: Iterable[int]) -> Iterator[tuple[int, float]]:
        """Play these of a batch's episodes, and yield each one's number and score."""
        last_member = None
        for number in numbers:
            member, place = divmod(number, batch.trials.shape[1])
            if member != last_member or not self._brain:
                self._brain = self.brain_for(batch.members[member])
                last_member = member
            self._brain.trial = int(batch.trials[row_of_member(member, len(batch.members), len(batch.trials)), place])
            self._brain.reset()
            yield number, self.play(self._brain)

    def play_some(self, batch: Batch, numbers: Iterable[int]) -> Played:
        """Play these of a batch's episodes."""
        return self.watched(lambda: dict(self.scores_of(batch, numbers)))

    def play_all(self, batch: Batch) -> Played:
        """Play all of a batch's episodes."""
        return self.play_some(batch, range(batch.size))

    def _progress(self) -> object:
        brain = self._brain
        return brain and (brain, brain.trial, brain.stepper.ticks)

    def watched(self, job: Callable[[], Answer]) -> Answer:
        """Do a job that plays episodes. If a user's file takes part, a fault in it is traced, and Ctrl-C is heard."""
        if not self.sources:
            return job()
        with compiled_from(*self.sources):
            if sys.gettrace():  # a debugger follows only this thread
                return job()
            [answer] = watched([job], file_names(self.sources), progress=self._progress)
        return answer


class EpisodeScorer:
    """A problem's `evaluate`, given what plays a whole batch."""

    def __init__(self, play_all: Callable[[Batch], Played]) -> None:
        self._play_all = play_all

    def __call__(self, population: Population, trials: Trials) -> Scores:
        return self.scores([population.member(place) for place in range(population.size)], trials)

    def scores(self, members: Sequence[Genes | Network], trials: Trials) -> Scores:
        """Return the scores of genomes, or of networks that are already decoded."""
        batch = Batch(members, trials)
        played = self._play_all(batch)
        scores = np.array([played[number] for number in range(batch.size)], np.float32)
        return scores.reshape(len(members), trials.shape[1])
