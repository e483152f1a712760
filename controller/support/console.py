"""The terminal, kept at arm's length: a paused or closed one never holds up the loop."""

import asyncio
import math
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TextIO

from controller.support.fault import Stopped
from protocol.support.errors import UserError
from protocol.system import terminal
from protocol.system.signals import HANG_UP

LONGEST_ANSWER = 1000
LIVE_EVERY_S = 0.2
LINE_EVERY_S = 2.0  # where text can't be replaced
ROUNDING_S = 1e-6


def _read_line() -> bytes:
    """Read byte by byte. A buffered reader would hold a lock at the exit, and keep keys that were pressed too early."""
    line = b""
    with suppress(OSError):
        while not line.endswith(b"\n") and len(line) < LONGEST_ANSWER:
            byte = os.read(terminal.KEYBOARD, 1)
            if not byte:
                break
            line += byte
    return line


class Console:
    """It writes on a thread of its own, in order. Only what `show` is given may ever be dropped."""

    def __init__(self, stream: TextIO) -> None:
        self.is_terminal = stream.isatty() and terminal.allow_redrawing(stream.fileno())
        self._stream = stream
        self.has_keyboard = terminal.has_keyboard()
        self._erase = ""  # what removes the live text, if that was the last to be written
        self._shown_at_s = math.inf
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="console", daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    def _write(self, text: str, is_live: bool = False) -> None:
        with suppress(OSError, ValueError):
            self._stream.write(f"{self._erase}{text}\n")
            self._stream.flush()
        lines = text.count("\n") + 1
        self._erase = f"\x1b[{lines}F\x1b[J" if is_live else ""

    def say(self, text: str) -> None:
        """Write a line that stays."""
        self._jobs.put(partial(self._write, text))

    def is_time_to_show(self, seconds: float) -> bool:
        """Return whether to `show` a trial that is this old: at its start, and at intervals from then on."""
        every_s = LIVE_EVERY_S if self.is_terminal else LINE_EVERY_S
        if 0 < seconds - self._shown_at_s < every_s - ROUNDING_S:
            return False
        self._shown_at_s = seconds
        return True

    def show(self, text: str) -> None:
        """Write text that the next output replaces. It is dropped if the terminal is behind."""
        if self._jobs.empty():
            self._jobs.put(partial(self._write, text, self.is_terminal))

    def _pose(self, question: str) -> None:
        """Write the question where the operator can see it, and forget every key that was pressed before."""
        if not self.has_keyboard:
            self._write(question)
            return
        terminal.write_to_screen("\r")  # this waits for a terminal that is paused
        terminal.forget_typed_keys()
        # Output may be going to a file, or through a pipe that holds it back.
        if self.is_terminal or not terminal.write_to_screen(f"{question}\n"):
            self._write(question)

    async def ask(self, question: str) -> str:
        """Wait for a line. On a terminal, only one that is typed after the question has appeared will do."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[bytes] = loop.create_future()

        def deliver(line: bytes) -> None:
            if not answer.done():
                answer.set_result(line)

        def listen() -> None:
            line = _read_line()
            with suppress(RuntimeError):  # the run is already over
                loop.call_soon_threadsafe(deliver, line)

        self._jobs.put(partial(self._pose, question))
        # A daemon, so that an unanswered question can't hold up the exit.
        self._jobs.put(threading.Thread(target=listen, name="question", daemon=True).start)
        line = await answer
        if line:
            return line.decode(errors="replace").strip()
        if self.has_keyboard and not terminal.has_keyboard():
            raise Stopped("the terminal was closed", HANG_UP.exit_code)
        raise UserError("an answer was needed, but the input has ended")

    def close(self, patience_s: float | None = None) -> None:
        """Wait until everything is written. A terminal that is paused gets it when it is resumed."""
        self._jobs.put(None)
        self._thread.join(patience_s)
