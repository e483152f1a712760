"""A recording: a header, and then telemetry messages, one msgpack map after another."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgpack

from protocol.errors import UserError
from protocol.settings import check_version
from protocol.telemetry import MAX_MESSAGE_BYTES, AnyMessage, as_message

FORMAT, VERSION = "gasnet-recording", 1
BACKLOG = 20_000


class Recorder:
    """Writes on a thread, so that a slow disk holds nobody up. Each message goes straight to the system."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        try:
            self._file = path.open("xb")
        except FileExistsError:
            raise UserError(f"{path} already exists; name a new file for the recording") from None
        self.path, self.dropped, self._tell = path, 0, tell
        self._waiting: queue.Queue[bytes] = queue.Queue(BACKLOG)
        self.write(msgpack.packb({"format": FORMAT, "version": VERSION}))
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def write(self, payload: bytes) -> None:
        try:
            self._waiting.put_nowait(payload)
        except queue.Full:
            self.dropped += 1

    def _run(self) -> None:
        try:
            with self._file:
                while payload := self._waiting.get():
                    self._file.write(payload)
                    self._file.flush()
        except OSError as error:
            self._tell(f"{self.path}: the recording has stopped: {error.strerror}")
            while self._waiting.get():
                self.dropped += 1

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put(b"", timeout=5)
        self._thread.join(10)
        if self.dropped:
            self._tell(f"{self.path} lacks {self.dropped:,} messages that the disk did not take.")


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(64)


def read_recording(path: Path, warn: Callable[[str], None]) -> Iterator[AnyMessage]:
    """Every message up to the first that is damaged or cut off."""
    with path.open("rb") as file:
        items = msgpack.Unpacker(file, max_buffer_size=4 * MAX_MESSAGE_BYTES, read_size=MAX_MESSAGE_BYTES)
        try:
            header = next(items, None)
        except (ValueError, TypeError, msgpack.UnpackException):
            header = None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise UserError(f"{path}: not a recording (its format is not {FORMAT!r})")
        check_version(header.get("version"), VERSION, path)
        good = items.tell()
        with suppress(ValueError, TypeError, msgpack.UnpackException):
            for fields in items:
                if not (message := as_message(fields)):
                    break
                good = items.tell()
                yield message
        # A damaged length can swallow the messages after it, which looks just like a file that was cut off.
        if file.tell() > good:
            warn(f"{path}: cut off or damaged at byte {good:,}; only what comes before is used")
