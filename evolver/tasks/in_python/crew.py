"""Play episodes on all of this computer's cores.

Helpers are processes that outlast a run, since each takes a second to start. This process never waits for one to
start: it plays too, and all claim their episodes from one counter. A score doesn't depend on who plays it.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from evolver.tasks.in_python.copies import Audit, UnfitCopy, packed, unpacked
from evolver.tasks.in_python.loop import Batch, Played, PythonLoop
from protocol.networks.kind import Genes, Network

SECONDS_PER_HELPER = 0.1  # one more is started for each such time that has gone on episodes
COUNTER_BYTES = 8
LONGEST_IDLE_S = 600  # after which a helper leaves


class _Briefing(NamedTuple):
    """All that a helper needs to play a task."""

    loop: bytes
    member: Genes | Network  # to load the kernels with
    import_path: list[str]
    folder: Path


class _Counter:
    """The number of the next episode. It waits in a socket, and a process takes it out and puts the next one back."""

    def __init__(self) -> None:
        self._inlet, self._outlet = socket.socketpair()
        self._put(0)

    def _put(self, number: int) -> None:
        self._inlet.sendall(number.to_bytes(COUNTER_BYTES))

    def _take(self) -> int:
        return int.from_bytes(self._outlet.recv(COUNTER_BYTES))

    def restart(self) -> None:
        self._take()
        self._put(0)

    def claims(self, size: int) -> Iterator[int]:
        """Yield the number of each episode that nobody has claimed yet."""
        while True:
            number = self._take()
            self._put(number + 1)
            if number >= size:
                return
            yield number

    def close(self) -> None:
        self._inlet.close()
        self._outlet.close()


def _leave_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)


def _serve(orders: Connection, lifeline: Connection, counter: _Counter) -> None:
    """Be a helper. Each order is answered with what was played, and with any trouble."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, args=(lifeline,), daemon=True).start()
    threadpool_limits(1)
    with suppress(EOFError, OSError):
        orders.send(({}, ""))
        while orders.poll(LONGEST_IDLE_S):
            order = orders.recv()
            played: Played = {}
            trouble = ""
            try:
                if isinstance(order, _Briefing):
                    sys.path[:] = order.import_path
                    os.chdir(order.folder)
                    loop = unpacked(order.loop)
                    loop.brain_for(order.member)
                else:
                    played.update(loop.scores_of(order, counter.claims(order.size)))
            except Exception as error:
                trouble = f"{type(error).__name__}: {error}"
            orders.send((played, trouble))


class _Helper:
    """One helper, as the process that started it sees it."""

    def __init__(self, context: Any, counter: _Counter) -> None:
        self.orders, far_end = context.Pipe()
        lifeline, self._lifeline = context.Pipe(duplex=False)
        self._process = context.Process(target=_serve, args=(far_end, lifeline, counter), daemon=True)
        self._process.start()
        far_end.close()
        lifeline.close()
        self.briefing: _Briefing | None = None
        self.owes_answer = True  # a new one is sent nothing until it says that it is up
        self.used_at = time.monotonic()

    def send(self, order: _Briefing | Batch) -> None:
        self.owes_answer = True
        with suppress(OSError):  # `answer` will find that it has gone
            self.orders.send(order)

    def answer(self) -> tuple[Played, str]:
        """Wait for what it played, and for any trouble that it had."""
        self.owes_answer = False
        self.used_at = time.monotonic()
        try:
            played, trouble = self.orders.recv()
        except (EOFError, OSError):
            return {}, "its process died"
        return played, trouble

    def dismiss(self) -> None:
        self._process.terminate()
        self._lifeline.close()
        self.orders.close()


class _Helpers:
    """This process's helpers. One crew at a time may use them."""

    def __init__(self) -> None:
        from loky.backend import get_context

        # Unlike the standard library's, loky's processes don't run the user's script again.
        self._context = get_context("loky")
        self.counter = _Counter()
        self.all: list[_Helper] = []
        self.lock = threading.Lock()

    def begin_batch(self) -> None:
        """Dismiss them if any is about to leave, and count the episodes from 0."""
        if any(time.monotonic() - helper.used_at > LONGEST_IDLE_S / 2 for helper in self.all):
            self.dismiss()
        self.counter.restart()

    def take_on(self, count: int) -> None:
        """Have at least this many."""
        while len(self.all) < count:
            self.all.append(_Helper(self._context, self.counter))

    def dismiss(self) -> None:
        for helper in self.all:
            helper.dismiss()
        self.all = []
        self.counter.close()
        self.counter = _Counter()  # one of them may have held its number


@cache
def _helpers_of(process: int) -> _Helpers:
    """A forked process must not use its parent's."""
    return _Helpers()


class Crew:
    """It plays a loop's episodes here and in helpers. If the helpers can't, it says why, and goes on alone."""

    def __init__(self, loop: PythonLoop, workers: int) -> None:
        self._loop = loop
        self._most_helpers = 0 if multiprocessing.current_process().daemon else workers - 1  # a daemon may start none
        self._audit = Audit(loop)
        self._briefing: _Briefing | None = None
        self._seconds = 0.0

    def play_all(self, batch: Batch) -> Played:
        """Play all of a batch's episodes."""
        if not self._most_helpers or batch.size < 2:
            return self._loop.play_all(batch)
        helpers = _helpers_of(os.getpid())
        if not helpers.lock.acquire(blocking=False):
            return self._loop.play_all(batch)
        try:
            return self._play_together(helpers, batch)
        except UnfitCopy as trouble:
            helpers.dismiss()
            self._most_helpers = 0
            played = self._loop.play_all(batch)  # a fault of the simulator's own is raised here, with its traceback
            print(f"The simulator runs on one core from here on, because {trouble}.", file=sys.stderr)
            return played
        except BaseException:
            helpers.dismiss()
            raise
        finally:
            helpers.lock.release()

    def _play_together(self, helpers: _Helpers, batch: Batch) -> Played:
        helpers.begin_batch()
        playing: list[_Helper] = []
        played = self._loop.play_some(batch, self._own_claims(helpers, batch, playing))
        elsewhere: Played = {}
        for helper in playing:
            elsewhere |= self._answer_of(helper)
        self._audit.check(batch, elsewhere)
        return played | elsewhere

    def _own_claims(self, helpers: _Helpers, batch: Batch, playing: list[_Helper]) -> Iterator[int]:
        """Yield this process's episodes. Before each, set to work any helper that has become ready."""
        for number in helpers.counter.claims(batch.size):
            began = time.monotonic()
            useful = min(self._most_helpers, batch.size - 1)
            if len(playing) < useful:
                self._enlist(helpers, useful, batch, playing)
            yield number
            self._seconds += time.monotonic() - began

    def _enlist(self, helpers: _Helpers, useful: int, batch: Batch, playing: list[_Helper]) -> None:
        helpers.take_on(min(useful, int(self._seconds / SECONDS_PER_HELPER)))
        for helper in helpers.all[:useful]:
            if helper in playing or (helper.owes_answer and not helper.orders.poll()):
                continue
            if not self._briefing:
                self._briefing = _Briefing(packed(self._loop), batch.members[0], list(sys.path), Path.cwd())
            is_briefed = helper.briefing is self._briefing
            if helper.owes_answer and is_briefed:
                self._answer_of(helper)
            elif helper.owes_answer:
                helper.answer()  # it is for an earlier crew, or only says that the helper is up
            if is_briefed:
                playing.append(helper)
            helper.briefing = self._briefing
            helper.send(batch if is_briefed else self._briefing)

    def _answer_of(self, helper: _Helper) -> Played:
        played, trouble = helper.answer()
        if trouble:
            raise UnfitCopy(f"it failed in another process ({trouble})")
        return played
