"""One genome in episodes that run in Python, for analyses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from evolver.analysis.lab import Lab
from evolver.core.task import Task
from evolver.drawing.scene import SceneMark
from evolver.search.seam import Scores
from evolver.tasks.in_python.brains import NetworkBrain
from evolver.tasks.in_python.loop import EpisodeScorer, PythonLoop
from protocol.genome import Genome
from protocol.networks.kind import Network
from protocol.trace import Trace
from sim.random import Trials

MOST_WATCHED_STEPS = 1000


@dataclass
class WatchedEpisode:
    """The opening of an episode, step by step."""

    score: float = 0.0
    steps: int = 0  # that were played, which may be more than were kept
    inputs: list[NDArray[np.float32]] = field(default_factory=list)
    nodes: list[NDArray[np.float32]] = field(default_factory=list)  # each is a stepper's state
    # A task's file also gives these.
    states: list[dict[str, float]] = field(default_factory=list)
    scenes: list[list[SceneMark]] = field(default_factory=list)


class WatchedBrain(NetworkBrain):
    """A brain that keeps its first steps."""

    def __init__(self, loop: PythonLoop, network: Network, trial: int) -> None:
        super().__init__(loop.species, network, loop.steps_per_input)
        self.episode = WatchedEpisode()
        self.trial = trial
        self.reset()

    def think(self) -> list[float]:
        outputs = super().think()
        self.episode.steps += 1
        if self.episode.steps <= MOST_WATCHED_STEPS:
            self.episode.inputs.append(self.channels.copy())
            self.episode.nodes.append(self.stepper.state.copy())
        return outputs


def watch_episode(loop: PythonLoop, network: Network, trial: int) -> WatchedEpisode:
    """Play one episode, and keep its opening."""
    brain = loop.watched(lambda: WatchedBrain(loop, network, trial))
    brain.episode.score = loop.watched(lambda: loop.play(brain))
    return brain.episode


class EpisodeLab(Lab):
    """Runs one genome in a simulator's episodes."""

    def __init__(self, task: Task, genome: Genome, workers: int, loop: PythonLoop) -> None:
        super().__init__(task, genome, workers)
        self.loop = loop

    def scores_of(self, networks: Sequence[Network], count: int) -> Scores:
        scorer = self.problem.evaluate
        assert isinstance(scorer, EpisodeScorer)
        return scorer.scores(networks, self.trials(count)[None])

    def traces(self, trials: Trials) -> Iterator[Trace]:
        sensors = self.network.sensors
        for trial in trials:
            episode = watch_episode(self.loop, self.network, int(trial))
            outputs, levels, *_ = np.stack(episode.nodes, axis=1)
            inputs = np.zeros_like(outputs)
            inputs[:, sensors["node"]] = np.array(episode.inputs)[:, sensors["channel"]]
            yield Trace(inputs, outputs, levels, {}, {}, episode.score)
