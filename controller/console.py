"""The terminal, kept at arm's length: a blocked or closed one never holds up the loop."""

import asyncio
import os
import queue
import threading
from contextlib import suppress
from typing import TextIO

from protocol.errors import UserError

BACKLOG = 1000


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self.is_terminal = stream, stream.isatty()
        self._waiting: queue.Queue[tuple[str, bool] | None] = queue.Queue(BACKLOG)
        self._thread = threading.Thread(target=self._write, name="console", daemon=True)
        self._thread.start()

    def _write(self) -> None:
        erase = ""
        while item := self._waiting.get():
            text, is_live = item
            with suppress(OSError, ValueError):
                self._stream.write(f"{erase}{text}\n")
                self._stream.flush()
            erase = f"\x1b[{text.count(chr(10)) + 1}F\x1b[J" if is_live else ""

    def say(self, text: str) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait((text, False))

    def show(self, text: str) -> None:
        """Text that the next output replaces. It is dropped if the terminal is behind."""
        if self._waiting.empty():
            self._waiting.put_nowait((text, self.is_terminal))

    async def ask(self, question: str) -> str:
        self.say(question)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[bytes] = loop.create_future()

        # A daemon thread, and no buffered reader, so that an unanswered question can't hold up the exit.
        def read_line() -> None:
            line = b""
            with suppress(OSError):
                while not line.endswith(b"\n") and len(line) < 1000 and (byte := os.read(0, 1)):
                    line += byte
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(lambda: None if answer.done() else answer.set_result(line))

        threading.Thread(target=read_line, name="question", daemon=True).start()
        if not (line := await answer):
            raise UserError("an answer was needed, but the input has ended")
        return line.decode(errors="replace").strip()

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(1.0)
