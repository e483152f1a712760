"""From a network's outputs, each from -1 to 1, to an action in one of Gymnasium's spaces."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from gymnasium.spaces import Box, Discrete


class DiscreteActions:
    """Two actions are one output's sign. More are the largest of as many outputs."""

    def __init__(self, space: Discrete[Any]) -> None:
        self._first = int(space.start)
        self._is_pair = bool(space.n == 2)
        self.outputs = 1 if self._is_pair else int(space.n)

    @property
    def in_words(self) -> str:
        """What `action` does."""
        if self._is_pair:
            return f"The action is {self._first + 1} if the output is above 0, and otherwise {self._first}."
        return f"The largest output chooses the action, counting from {self._first}."

    def action(self, outputs: list[float]) -> int:
        """Return the number of the chosen action."""
        choice = outputs[0] > 0 if self._is_pair else outputs.index(max(outputs))
        return self._first + choice


class BoundedActions:
    """Each output is scaled to the bounds of one value of the action."""

    def __init__(self, space: Box) -> None:
        self._dtype = space.dtype
        self._shape = space.shape
        self._is_whole = np.dtype(space.dtype).kind != "f"
        # These are Python's own numbers. They are quicker than NumPy's for so few, and its integers are exact.
        lows = space.low.ravel().tolist()
        highs = space.high.ravel().tolist()
        self._bounds = [(low, high, (float(high) - low) / 2) for low, high in zip(lows, highs, strict=True)]
        self.outputs = len(lows)

    @property
    def in_words(self) -> str:
        """What `action` does."""
        spans = ", ".join(f"{low:g} to {high:g}" for low, high, _ in self._bounds)
        return f"Each output, from -1 to 1, is scaled to give the action: {spans}."

    def action(self, outputs: list[float]) -> NDArray[Any]:
        """Return the action, which is never outside the bounds."""
        values = []
        for output, (low, high, half_width) in zip(outputs, self._bounds, strict=True):
            value = low + (output + 1) * half_width
            if self._is_whole:
                value = round(value)
            values.append(low if value < low else high if value > high else value)
        action = np.array(values, self._dtype)
        return action if len(self._shape) == 1 else action.reshape(self._shape)
