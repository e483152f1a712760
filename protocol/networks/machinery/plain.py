"""One network, stepped in plain Python."""

from collections import namedtuple
from collections.abc import Iterable
from typing import Any

import numpy as np

from protocol.layout import MAX_NODES
from protocol.maths import Records
from protocol.networks.kind import NOISE, Network, NetworkKind, State, input_places
from protocol.networks.machinery.soundness import check_state


def _plain(value: Any) -> Any:
    """Turn a record's field into Python's own types, but keep floats as float32, so that they round alike."""
    if isinstance(value, np.ndarray):
        return tuple(map(_plain, value))
    return value if isinstance(value, np.float32) else value.item()


def _as_tuples(records: Records) -> list[Any]:
    """Turn records into named tuples, whose fields are read fifteen times faster."""
    row = namedtuple("row", records.dtype.names)  # type: ignore[misc]
    return [row(*map(_plain, record)) for record in records]


def _zeros(count: int) -> list[np.float32]:
    return [np.float32(0)] * count


class Noise:
    """Numbers within ±1 for a noisy kind. The generator is simple, so that an exported brain can have it too."""

    MULTIPLIER = 1664525
    INCREMENT = 1013904223

    def __init__(self, seed: int) -> None:
        self._state = seed

    def draw(self, count: int) -> list[float]:
        """Return the next numbers. Each has 24 bits, and so is exact in float32."""
        drawn = []
        for _ in range(count):
            self._state = (self._state * self.MULTIPLIER + self.INCREMENT) % 2**32
            drawn.append((self._state >> 8) / 2**23 - 1)
        return drawn


class PlainNetwork:
    """A network with its state. It needs no compiler, and gives the same bits as the compiled step."""

    def __init__(self, kind: NetworkKind, network: Network) -> None:
        self._step = kind.step
        self._needs_checking = not kind.is_built_in
        self.network = Network(*map(_as_tuples, network))
        self._state_type = kind.state_type
        self._size = max(MAX_NODES, len(network.nodes))
        self._inputs = _zeros(NOISE + self._size)  # for the sensors, and then for the noise
        self._places = input_places(kind, self.network)
        self.noise_inputs = len(self._places) - len(network.sensors)
        self.reset()

    def _blank_state(self) -> State:
        state: State = self._state_type(*(_zeros(self._size) for _ in self._state_type._fields))
        return state

    def reset(self) -> None:
        """Set the whole state to 0, as at the start of a trial."""
        self.state = self._blank_state()
        self._spare = self._blank_state()

    def step(self, sensed: Iterable[Any]) -> State:
        """Advance on a value for each sensor, and then `noise_inputs` more. The result lasts until the next step."""
        for place, value in zip(self._places, sensed, strict=True):
            self._inputs[place] = np.float32(value)
        self._step(self.network, self._inputs, self.state, self._spare)
        if self._needs_checking:
            check_state(self._step, self._spare)
        self.state, self._spare = self._spare, self.state
        return self.state
