"""From a network's outputs, each from -1 to 1, to an action in one of Gymnasium's spaces."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from gymnasium.spaces import Box, Discrete


class DiscreteActions:
    """Two actions are one output's sign. More are the largest of as many outputs."""

    def __init__(self, space: Discrete[Any]) -> None:
        self._first = int(space.start)
        self._is_pair = space.n == 2
        self.outputs = 1 if self._is_pair else int(space.n)

    def action(self, outputs: NDArray[np.float64] | list[float]) -> int:
        """Return the number of the chosen action."""
        choice = outputs[0] > 0 if self._is_pair else np.argmax(outputs)
        return self._first + int(choice)


class BoundedActions:
    """Each output is scaled to the bounds of one value of the action."""

    def __init__(self, space: Box) -> None:
        self._space = space
        # The box's own type may not hold its width.
        self._low = space.low.astype(float)
        self._half_width = (space.high.astype(float) - space.low) / 2
        self.outputs = int(space.low.size)

    def action(self, outputs: ArrayLike) -> NDArray[Any]:
        """Return the action, which is never outside the bounds."""
        space = self._space
        shaped = np.asarray(outputs, float).reshape(space.shape)
        values = self._low + (shaped + 1) * self._half_width
        if np.dtype(space.dtype).kind != "f":
            values = np.frompyfunc(round, 1, 1)(values)  # Python's integers are exact, however large the bounds
        within_bounds = np.minimum(np.maximum(values, space.low), space.high)
        return np.asarray(within_bounds, space.dtype)
