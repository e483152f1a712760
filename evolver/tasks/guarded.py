"""Compiled scoring of a user's code, which has no line numbers, with any fault traced back to its line."""

import numpy as np

from evolver.search.population import Population
from evolver.search.seam import Evaluate, Scores
from evolver.tasks.python_loop import PythonLoop
from evolver.tasks.task_file import TaskFile
from protocol.genome import Species
from sim.random import Trials, trial_key


def uncompiled(species: Species, task: TaskFile) -> Evaluate:
    def key(trial: int) -> int:
        with np.errstate(over="ignore"):
            return int(trial_key(np.uint64(trial)))

    return PythonLoop(species, lambda trial, lane: task.episode(key(trial)))


class Guarded:
    def __init__(self, compiled: Evaluate, species: Species, task: TaskFile) -> None:
        self._compiled, self._plain, self._source = compiled, uncompiled(species, task), task.source

    def _attempt(self, population: Population, trials: Trials) -> Scores | None:
        try:
            scores = self._compiled(population, trials)
        except (ArithmeticError, LookupError, ValueError, AssertionError, RuntimeError):
            return None
        return scores if 0 <= scores.min() <= scores.max() <= 1 else None

    def __call__(self, population: Population, trials: Trials) -> Scores:
        if (scores := self._attempt(population, trials)) is not None:
            return scores
        for member in range(population.size):
            one, own = population.take([member]), trials[member * len(trials) // population.size]
            for trial in own.reshape(-1, 1, 1) if self._attempt(one, own[None]) is None else ():
                if self._attempt(one, trial) is None:
                    self._plain(one, trial)
        raise self._source.blame(None, "it fails when compiled, but not in plain Python; try --uncompiled")
