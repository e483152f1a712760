"""Compiled scoring of a user's code, which has no line numbers, with any fault traced back to its line."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

import numpy as np

from evolver.core.python_loop import PythonLoop
from evolver.search.population import Population
from evolver.search.seam import Evaluate, Scores
from evolver.tasks.user_file.task_file import TaskFile
from protocol.genome import Species
from protocol.user_code.loading import CompiledFault
from sim.random import Trials, trial_key


def uncompiled(species: Species, task: TaskFile) -> PythonLoop:
    """Scoring with the task in plain Python."""

    def key(trial: int) -> int:
        with np.errstate(over="ignore"):
            return int(trial_key(np.uint64(trial)))

    return PythonLoop(species, lambda trial, lane: task.episode(key(trial)), task=task.source)


def attempt(compiled: Callable[[], Scores]) -> Scores | None:
    """The scores, or None if the user's code raised an error or gave a score that is not from 0 to 1."""
    try:
        scores = compiled()
    except CompiledFault:
        return None
    return scores if 0 <= scores.min() <= scores.max() <= 1 else None


def find_fault(
    task: TaskFile, compiled: Callable[[Trials], Scores], plain: Callable[[Trials], Scores], trials: Trials
) -> NoReturn:
    """Raise the error of a trial that fails when compiled, with the line that plain Python gives it."""
    while len(trials) > 1:
        first, second = np.array_split(trials, 2)
        trials = first if attempt(partial(compiled, first)) is None else second
    plain(trials)
    compiled(trials)  # a fault in the network, which is never uncompiled, has only this error
    raise task.source.blame(None, "it fails when compiled, but not in plain Python; try --uncompiled")


def _one_row(evaluate: Evaluate, population: Population, trials: Trials) -> Scores:
    return evaluate(population, trials[None])


class Guarded:
    """Scoring that ends at the first fault in a user's task."""

    def __init__(self, compiled: Evaluate, species: Species, task: TaskFile) -> None:
        self._compiled, self._plain, self._task = compiled, uncompiled(species, task), task

    def __call__(self, population: Population, trials: Trials) -> Scores:
        if (scores := attempt(partial(self._compiled, population, trials))) is not None:
            return scores
        for member in range(population.size):
            one, own = population.take([member]), trials[member * len(trials) // population.size]
            compiled = partial(_one_row, self._compiled, one)
            if attempt(partial(compiled, own)) is None:
                find_fault(self._task, compiled, partial(_one_row, self._plain, one), own)
        raise self._task.source.blame(None, "it failed once, but not when the same trials were repeated")
