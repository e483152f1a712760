"""The brains that an episode in Python is handed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.genome import Io, Species
from protocol.networks.kind import Network
from protocol.networks.machinery.soundness import is_finite, unsound_step
from protocol.support.errors import UserError

if TYPE_CHECKING:
    from evolver.search.seam import InputRanges

SEEDS = 2**32  # as many as any library takes
KEEPS_OUTPUTS = 0.8  # the chance at each step. Outputs that changed at every step would mostly cancel out
LEAST_SPREAD = 0.25  # of the farthest that an input strays, for one that is seldom away from its middle


class UnsoundInput(UserError):
    """A brain was given a NaN or an infinity."""

    def __init__(self, message: str = "the inputs should be finite in float32, not NaN or infinity") -> None:
        super().__init__(message)


class EpisodeBrain:
    """What one episode gets its outputs from."""

    def __init__(self, channels: NDArray[np.float32]) -> None:
        self.channels = channels  # the inputs, which may be filled in place
        self.trial = 0

    @property
    def seed(self) -> int:
        """The number that decides all of this episode's randomness."""
        return self.trial % SEEDS

    def reset(self) -> None:
        """Forget all that has happened. An episode's brain begins that way."""

    def think(self) -> list[float]:
        """Take one step on `channels`, and return the outputs."""
        raise NotImplementedError

    def step(self, inputs: ArrayLike) -> list[float]:
        """Take one step on these inputs, and return the outputs, which are within ±1."""
        values = np.asarray(inputs)
        if values.shape != self.channels.shape:
            raise UserError(f"expected inputs of shape {self.channels.shape}, not {values.shape}")
        self.channels[:] = values
        return self.think()


Play: TypeAlias = Callable[[EpisodeBrain], float]  # it plays the brain's trial, and returns the score


class NetworkBrain(EpisodeBrain):
    """A network, which takes `repeats` compiled steps on each set of inputs."""

    def __init__(self, species: Species, network: Network, repeats: int) -> None:
        from sim.engine.stepper import UNSOUND_INPUT, Stepper

        plan = species.plan
        self._kind = species.kind
        self.stepper = Stepper(species.kind, network, plan.channels, repeats)
        self._step = self.stepper.step
        self._outputs = self.stepper.state[0, : plan.outputs]
        self._input_fault = UNSOUND_INPUT
        super().__init__(self.stepper.channels)

    def reset(self) -> None:
        self.stepper.begin(self.trial)

    def think(self) -> list[float]:
        if fault := self._step():
            raise UnsoundInput() if fault == self._input_fault else unsound_step(self._kind.step)
        outputs: list[float] = self._outputs.tolist()
        return outputs


class RandomBrain(EpisodeBrain):
    """It gives random outputs, and keeps the inputs that it is `shown`. It is for trying a task out."""

    def __init__(self, io: Io, trial: int) -> None:
        super().__init__(np.zeros(io.inputs, np.float32))
        self.trial = trial
        self.shown: list[list[float]] = []
        self.score: float | None = None
        self._io = io
        self._rng = np.random.default_rng(trial)
        self._outputs = self._rng.uniform(-1, 1, io.outputs)

    def think(self) -> list[float]:
        if not is_finite(self.channels):
            raise UnsoundInput()
        self.shown.append(self.channels.tolist())
        if self._rng.random() > KEEPS_OUTPUTS:
            self._outputs = self._rng.uniform(-1, 1, len(self._outputs))
        outputs: list[float] = self._outputs.tolist()
        return outputs

    def is_repeated_by(self, play: Callable[["RandomBrain"], float | None]) -> bool:
        """Play its trial again with a fresh brain, and say whether the inputs and the score are the same."""
        again = RandomBrain(self._io, self.trial)
        return play(again) == self.score and again.shown == self.shown


def ranges_shown_to(brains: list[RandomBrain]) -> "InputRanges":
    """Return the usual middle and spread of each input. One that never changed is given its own size, or 1."""
    from evolver.search.seam import InputRanges

    rows = [row for brain in brains for row in brain.shown] or [[0.0] * len(brains[0].channels)]
    shown = np.array(rows)
    centres = shown.mean(axis=0)
    spreads = np.maximum(shown.std(axis=0), LEAST_SPREAD * np.abs(shown - centres).max(axis=0))
    is_constant = np.ptp(shown, axis=0) == 0
    return InputRanges(centres, np.where(is_constant, np.maximum(np.abs(centres), 1.0), spreads))
