"""Copies of a loop, for other processes to play. They travel between our own processes, and never into a file."""

import cloudpickle

from evolver.tasks.in_python.loop import Batch, Played, PythonLoop
from evolver.tasks.in_python.own_modules import OwnModules
from protocol.networks.machinery.user_kind import load_network

AUDIT_FACTOR = 4  # batches 1, 4, 16 and so on are audited


class UnfitCopy(Exception):
    """The simulator can't be used in another process. The message says why."""


def packed(loop: PythonLoop) -> bytes:
    """Return the loop as bytes. Unlike pickle, this takes lambdas, and functions from a script or a notebook."""
    try:
        return bytes(cloudpickle.dumps((OwnModules.here(), cloudpickle.dumps(loop))))
    except Exception as error:
        raise UnfitCopy(f"it can't be copied ({type(error).__name__}: {error})") from error


def unpacked(data: bytes) -> PythonLoop:
    """Undo `packed`, and load any network of the user's."""
    modules, packed_loop = cloudpickle.loads(data)
    modules.forget_if_edited()
    loop: PythonLoop = cloudpickle.loads(packed_loop)
    modules.set_values()
    for source in loop.sources:
        load_network(source)
    return loop


class Audit:
    """It replays a few of a copy's episodes with the original, since some things don't travel with a copy."""

    def __init__(self, loop: PythonLoop) -> None:
        self._loop = loop
        self._batches = 0
        self._next_due = 1

    def check(self, batch: Batch, played: Played) -> None:
        """Raise UnfitCopy if the best or the worst of these scores is not the original's."""
        self._batches += bool(played)
        if self._batches != self._next_due:
            return
        self._next_due *= AUDIT_FACTOR
        for number in {max(played, key=played.__getitem__), min(played, key=played.__getitem__)}:
            self._replay(batch, number, played[number])

    def _replay(self, batch: Batch, number: int, score: float) -> None:
        original = self._loop.play_some(batch, [number])[number]
        if original == score:
            return
        for _ in range(AUDIT_FACTOR):
            if self._loop.play_some(batch, [number])[number] != original:
                self._next_due = 0  # the original can't repeat itself either
                return
        raise UnfitCopy(f"a copy of it scored {score:g} in an episode where it scores {original:g}")
