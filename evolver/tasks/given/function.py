"""A user's function as a simulator."""

import random
import reprlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from evolver.tasks.in_python.brains import EpisodeBrain, RandomBrain
from evolver.tasks.in_python.task import OwnSimulator
from protocol.genome import Io, IoNames
from protocol.networks.machinery.soundness import LARGEST
from protocol.support.errors import UserError

TRY_OUT_EPISODES = 4


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the two generators that a simulator may use without being handed them, and put them back afterwards."""
    pythons = random.getstate()
    numpys = np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)


def name_of(function: Callable[..., Any]) -> str:
    """Return the name that a function goes by in genomes and messages."""
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


class ScoringFunction(OwnSimulator):
    """A function that is handed a brain, and returns its score in one episode. Its errors are let through."""

    def __init__(self, function: Callable[[Any], Any], io: Io, names: IoNames | None) -> None:
        self.name = name_of(function)
        self.io = io
        self.names = names
        self._function = function

    def play(self, brain: EpisodeBrain) -> float:
        with _seeded(brain.seed):
            score = self._function(brain)
        if not (isinstance(score, Real | np.bool_) and abs(float(score)) <= LARGEST):
            raise UserError(
                f"{self.name} should return one number that is finite in float32, not {reprlib.repr(score)}"
            )
        return float(score)

    def try_out(self) -> list[RandomBrain]:
        brains = [RandomBrain(self.io, trial) for trial in range(TRY_OUT_EPISODES)]
        for brain in brains:
            brain.score = self.play(brain)
        if not any(brain.shown for brain in brains):
            raise UserError(f"{self.name} never called brain.step(inputs), so every brain would score the same")
        if not brains[0].is_repeated_by(self.play):
            for brain in brains:
                brain.score = None  # it would tell nothing about which simulator this is
        return brains
