"""One trial, tick by tick."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Trace:
    """A trace holds what the network and the world did in one trial.

    Each array has a row per tick. Columns are node ids, and hold 0 where a node has no such value.
    `inputs` is the step's whole input vector, so a noisy kind's goes on past the nodes.
    """

    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    levels: NDArray[np.float32]
    body: dict[str, NDArray[np.float32]]  # the world after each tick, by name
    draws: dict[str, float]  # what was fixed for the trial, by name
    score: float
