"""Compiled scoring of a user's code, which has no line numbers, with any fault traced back to its line."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

import numpy as np

from evolver.analysis.lab import WorldLab
from evolver.core.task import Task
from evolver.search.population import Population
from evolver.search.seam import Evaluate, Scores
from evolver.tasks.in_python.brains import EpisodeBrain
from evolver.tasks.in_python.loop import EpisodeScorer, PythonLoop
from evolver.tasks.user_file.parameters import Parameters
from evolver.tasks.user_file.task_file import TaskFile
from protocol.genome import Genome
from protocol.maths import Records
from protocol.networks.kind import Network
from protocol.support.errors import advice
from protocol.user_code.loading import CompiledFault, Source
from sim.engine.world import World
from sim.random import Trials, row_of_member, trial_key


def key_of(trial: int) -> int:
    """Return the number that a trial's dice start from."""
    with np.errstate(over="ignore"):
        return int(trial_key(np.uint64(trial)))


def plain_loop(task: Task, file: TaskFile, parameters: Parameters) -> PythonLoop:
    """Return what plays the task's trials in plain Python."""

    def play(brain: EpisodeBrain) -> float:
        score = file.play(brain, key_of(brain.trial), parameters)
        assert score is not None
        return score

    return PythonLoop(task.species, play, task.own_files.values())


def _attempt(compiled: Callable[[], Scores]) -> Scores | None:
    """Return the scores, or None if the user's code raised an error or gave a score that is NaN or infinite."""
    try:
        scores = compiled()
    except CompiledFault:
        return None
    return scores if np.isfinite(scores).all() else None


def _raise_fault(
    source: Source, compiled: Callable[[Trials], Scores], plain: Callable[[Trials], Scores], trials: Trials
) -> NoReturn:
    """Find a trial that fails when compiled, and raise its error with the line that plain Python gives it."""
    while len(trials) > 1:
        first_half, second_half = np.array_split(trials, 2)
        first_half_fails = _attempt(partial(compiled, first_half)) is None
        trials = first_half if first_half_fails else second_half
    plain(trials)
    compiled(trials)  # a fault in the network, which is never uncompiled, has only this error
    way = advice(command="--uncompiled", python="load_task(path, uncompiled=True)")
    raise source.blame(None, f"it fails when compiled, but not in plain Python; try {way}")


def _in_one_row(evaluate: Evaluate, population: Population, trials: Trials) -> Scores:
    return evaluate(population, trials[None])


class GuardedSimulator:
    """A problem's `evaluate` that ends at the first fault in a user's task."""

    def __init__(self, compiled: Evaluate, plain: Evaluate, source: Source) -> None:
        self._compiled = compiled
        self._plain = plain
        self._source = source

    def __call__(self, population: Population, trials: Trials) -> Scores:
        scores = _attempt(partial(self._compiled, population, trials))
        if scores is not None:
            return scores
        for member in range(population.size):
            alone = population.take([member])
            own_trials = trials[row_of_member(member, population.size, len(trials))]
            compiled = partial(_in_one_row, self._compiled, alone)
            if _attempt(partial(compiled, own_trials)) is None:
                _raise_fault(self._source, compiled, partial(_in_one_row, self._plain, alone), own_trials)
        raise self._source.blame(None, "it failed once, but not when the same trials were repeated")


class GuardedLab(WorldLab):
    """A lab that ends at the first fault in a user's task."""

    def __init__(
        self, task: Task, genome: Genome, world: World, rules: Records, workers: int, loop: PythonLoop
    ) -> None:
        super().__init__(task, genome, world, rules, workers)
        self.loop = loop

    def watched_scores(self, network: Network, rules: Records, trials: Trials) -> Scores:
        compiled = partial(super().watched_scores, network, rules)
        scores = _attempt(partial(compiled, trials))
        if scores is None:
            plain = EpisodeScorer(self.loop.play_all)
            _raise_fault(
                self.task.own_files["task"], compiled, lambda some: plain.scores([network], some[None]), trials
            )
        return scores
