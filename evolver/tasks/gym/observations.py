"""From an observation in one of Gymnasium's spaces to a network's inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.layout import MAX_INPUTS
from protocol.support.errors import UserError

LARGEST_BOUND = 1e3  # an observation's bound that is any larger says nothing of its usual size


class Observations:
    """A number is divided by its bound. A choice, such as a square of a grid, has an input for each value."""

    def __init__(self, name: str, space: Any) -> None:
        """Raise UserError, naming the environment, if the space can't be laid out as inputs."""
        from gymnasium import spaces

        if not getattr(space, "is_np_flattenable", False):
            raise UserError(f"{name}: its observations should be numbers or choices, not {type(space).__name__}")
        self.inputs = int(spaces.flatdim(space))
        if self.inputs > MAX_INPUTS:
            raise UserError(f"{name}: its observations need {self.inputs:,} inputs, and the limit is {MAX_INPUTS}")
        flat: Any = spaces.flatten_space(space)
        bounds = np.maximum(np.abs(flat.low), np.abs(flat.high))
        self._name = name
        self._space = space
        self._flatten = spaces.flatten
        self._is_vector = isinstance(space, spaces.Box) and len(space.shape) == 1
        self._divisors = np.where((bounds > 0) & (bounds < LARGEST_BOUND), bounds, 1)

    @property
    def in_words(self) -> str:
        """What `fill` does."""
        what = "The observation" if self._is_vector else "The observation, flattened as Gymnasium does,"
        return f"{what} is divided by these to give the inputs: {', '.join(map(str, self._divisors))}."

    def fill(self, channels: NDArray[np.float32], observation: Any) -> None:
        """Put what the network senses of an observation into `channels`."""
        values = np.asarray(observation if self._is_vector else self._flattened(observation))
        if values.shape != channels.shape:
            raise UserError(f"{self._name}: expected an observation of shape {channels.shape}, not {values.shape}")
        np.divide(values, self._divisors, channels)

    def _flattened(self, observation: Any) -> Any:
        try:
            return self._flatten(self._space, observation)
        except (LookupError, TypeError, ValueError) as error:
            raise UserError(f"{self._name}: the observation {observation!r} is not in {self._space}") from error
