"""Copies of a loop, for other processes to play. They travel between our own processes, and never into a file."""

import sys

import cloudpickle

from evolver.tasks.in_python.loop import Batch, Played, PythonLoop
from protocol.networks.machinery.user_kind import load_network
from protocol.user_code.captures import is_users
from protocol.user_code.code_hash import text_of
from protocol.user_code.imports import is_installed

AUDIT_FACTOR = 4  # batches 1, 4, 16 and so on are audited

_IMPORTED: dict[str, tuple[str, bytes]] = {}  # the path and the text of each module that a copy has needed


class UnfitCopy(Exception):
    """The simulator can't be used in another process. The message says why."""


def packed(loop: PythonLoop) -> bytes:
    """Return the loop as bytes. Unlike pickle, this takes lambdas, and functions from a script or a notebook."""
    try:
        return bytes(cloudpickle.dumps(loop))
    except Exception as error:
        raise UnfitCopy(f"it can't be copied ({type(error).__name__}: {error})") from error


def unpacked(data: bytes) -> PythonLoop:
    """Undo `packed`, and load any network of the user's."""
    # This process may outlast an edit to the user's modules.
    if any(text_of(path) != text for path, text in _IMPORTED.values()):
        for name in _IMPORTED:
            sys.modules.pop(name, None)
        _IMPORTED.clear()
    before = set(sys.modules)
    loop: PythonLoop = cloudpickle.loads(data)
    for name in sys.modules.keys() - before:
        path = getattr(sys.modules[name], "__file__", None)
        if path and is_users(sys.modules[name]) and not is_installed(path):
            _IMPORTED[name] = path, text_of(path)
    for source in loop.sources:
        load_network(source)
    return loop


class Audit:
    """It replays a few of a copy's episodes with the original. A copy may lack settings that were made after import."""

    def __init__(self, loop: PythonLoop) -> None:
        self._loop = loop
        self._batches = 0
        self._next_due = 1

    def check(self, batch: Batch, played: Played) -> None:
        """Raise UnfitCopy if the best of these scores is not the original's, unless that can't repeat itself either."""
        self._batches += bool(played)
        if self._batches != self._next_due:
            return
        self._next_due *= AUDIT_FACTOR
        best = max(played, key=played.__getitem__)
        original = self._loop.play_some(batch, [best])[best]
        if original == played[best]:
            return
        for _ in range(AUDIT_FACTOR):
            if self._loop.play_some(batch, [best])[best] != original:
                self._next_due = 0
                return
        raise UnfitCopy(f"a copy of it scored {played[best]:g} in an episode where it scores {original:g}")
