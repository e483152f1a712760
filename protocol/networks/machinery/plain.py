"""One network, stepped in plain Python."""

from collections import namedtuple
from collections.abc import Iterable
from typing import Any

import numpy as np

from protocol.layout import MAX_NODES
from protocol.networks.kind import Network, NetworkKind, State, input_places
from protocol.networks.machinery.soundness import check_state


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return tuple(map(_plain, value))
    return value if isinstance(value, np.float32) else value.item()


def _as_tuples(records: Any) -> list[Any]:
    """Fields of a namedtuple are read fifteen times faster than those of a NumPy record."""
    row = namedtuple("row", records.dtype.names)  # type: ignore[misc]
    return [row(*map(_plain, record)) for record in records]


def _zeros() -> list[np.float32]:
    return [np.float32(0)] * MAX_NODES


class PlainNetwork:
    def __init__(self, kind: NetworkKind, network: Network) -> None:
        self._step, self._is_users = kind.step, not kind.is_built_in
        self.network = Network(*map(_as_tuples, network))
        self._inputs, self._places = _zeros() * 2, input_places(kind, self.network)
        self.noise_inputs = len(self._places) - len(network.sensors)
        self.reset()

    def reset(self) -> None:
        self.state, self._spare = State(_zeros(), _zeros()), State(_zeros(), _zeros())

    def step(self, sensed: Iterable[Any]) -> State:
        """Advance on a value for each sensor, and then `noise_inputs` more. The result lasts until the next step."""
        for place, value in zip(self._places, sensed, strict=True):
            self._inputs[place] = np.float32(value)
        self._step(self.network, self._inputs, self.state, self._spare)
        if self._is_users:
            check_state(self._step, self._spare)
        self.state, self._spare = self._spare, self.state
        return self.state
