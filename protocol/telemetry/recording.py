"""A recording: a header, telemetry messages and an end mark, one msgpack map after another.

Each map is numbered and sealed, so every byte is under a checksum, and a map that is missing leaves a gap in the
numbers. Version 1 has neither seals nor an end mark.
"""

import itertools
import queue
import reprlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack

from protocol.support.errors import UserError
from protocol.support.formats import has_format
from protocol.support.settings import check_version
from protocol.telemetry import seals
from protocol.telemetry.messages import MAX_MESSAGE_BYTES, AnyMessage, as_message

FORMAT = "gasnet-recording"
VERSION = 2
END = "end"  # the type of the map that closes a recording
BACKLOG = 20_000  # messages that wait for the disk
ROOM_WAIT_S = 5  # how long closing waits for room in the backlog
CLOSE_S = 10  # and then for the backlog to be written
TICKS_PER_SPARE_GENOME = 100
HEAD_BYTES = 1024 * 1024  # a recording whose header is damaged is known by a seal in this much of it
HEADER_BYTES = 4096  # the most that a header may take
MOST_PLACES_NAMED = 10

_NOT_MSGPACK = (ValueError, TypeError, msgpack.UnpackException)

Warn = Callable[[str], None]
_Found = Iterator[tuple[AnyMessage, dict[str, Any]]]  # each message, and the map that it was read from


class Recorder:
    """A recorder writes on a thread, so that a slow disk holds nobody up. Each message goes straight to the system."""

    def __init__(self, path: Path, tell: Warn) -> None:
        try:
            self._file = path.open("xb")
        except FileExistsError:
            raise UserError(f"{path} already exists; name a new file for the recording") from None
        self.path = path
        self.dropped = 0
        self._tell = tell
        self._numbers = itertools.count()
        self._waiting: queue.Queue[tuple[bytes, int] | None] = queue.Queue(BACKLOG)
        self.write(msgpack.packb({"format": FORMAT, "version": VERSION}))
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def write(self, payload: bytes) -> None:
        """Add a packed map. One that the disk has no time for still takes a number, so that readers miss it."""
        try:
            self._waiting.put_nowait((payload, next(self._numbers)))
        except queue.Full:
            self.dropped += 1

    def _run(self) -> None:
        waiting = iter(self._waiting.get, None)
        try:
            with self._file:
                for payload, number in waiting:
                    self._file.write(seals.seal(payload, number))
                    self._file.flush()
                end_mark = msgpack.packb({"type": END})
                self._file.write(seals.seal(end_mark, next(self._numbers)))
        except OSError as error:
            self._tell(f"{self.path}: the recording has stopped: {error.strerror}")
            for _ in waiting:
                self.dropped += 1

    def close(self) -> None:
        """Write what still waits, and then the end mark."""
        with suppress(queue.Full):
            self._waiting.put(None, timeout=ROOM_WAIT_S)
        self._thread.join(CLOSE_S)
        if self.dropped:
            self._tell(f"{self.path} lacks {self.dropped:,} messages that the disk did not take.")


def is_spare_genome_due(ticks_recorded: int) -> bool:
    """Return whether to record a run's genome message again. Its ticks need it, so one copy is too few."""
    return ticks_recorded % TICKS_PER_SPARE_GENOME == 1


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 tick" or "1,200 ticks"."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def _first_map(data: bytes) -> dict[str, Any]:
    """Return the map that the data starts with, or an empty one."""
    items = msgpack.Unpacker(max_buffer_size=len(data))
    with suppress(*_NOT_MSGPACK):
        items.feed(data)
        item = items.unpack()
        if isinstance(item, dict):
            return item
    return {}


def _has_seals(head: bytes) -> bool:
    return any(seals.find_sealed([head]))


def is_recording(path: Path) -> bool:
    """Return whether a file is a recording, even one whose header is damaged."""
    if has_format(path, FORMAT):
        return True
    with path.open("rb") as file:
        return _has_seals(file.read(HEAD_BYTES))


def read_recording(path: Path, warn: Warn) -> Iterator[AnyMessage]:
    """Yield every message that can be trusted, and tell `warn` of all that is lost."""
    unknown_field = None
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        rest = iter(lambda: file.read(MAX_MESSAGE_BYTES), b"")
        chunks = itertools.chain(_in_chunks(head), rest)
        is_sealed = _is_sealed(head, path)
        found = _SealedReader(path, warn).read(chunks) if is_sealed else _read_version_1(chunks, path, warn)
        for message, fields in found:
            unknown_fields = fields.keys() - message.model_fields_set
            if unknown_fields:
                unknown_field = unknown_fields.pop()
            yield message
    if unknown_field is not None:
        warn(f"{path}: left out fields that this version doesn't know, such as {reprlib.repr(unknown_field)}")


def _is_sealed(head: bytes, path: Path) -> bool:
    """Tell the versions apart, and refuse any other file."""
    header = _first_map(head[:HEADER_BYTES])
    is_ours = header.get("format") == FORMAT
    is_plain = is_ours and seals.KEY not in header and isinstance(header.get("version"), int)
    # Where there are seals, the header is believed only if its own seal holds, which the reader finds out.
    if not is_plain and _has_seals(head):
        return True
    if not is_ours:
        raise UserError(f"{path}: not a recording (its format is not {FORMAT!r})")
    check_version(header.get("version"), VERSION, path)
    return not (is_plain and header["version"] == 1)


def _in_chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + MAX_MESSAGE_BYTES] for start in range(0, len(data), MAX_MESSAGE_BYTES))


def _read_version_1(chunks: Iterable[bytes], path: Path, warn: Warn) -> _Found:
    """Yield every message up to the first that is damaged or cut off. Nothing vouches for those after it."""
    items = msgpack.Unpacker(max_buffer_size=4 * MAX_MESSAGE_BYTES)
    good = 0  # the end of the last whole map
    size = 0
    with suppress(*_NOT_MSGPACK):
        for chunk in chunks:
            size += len(chunk)
            items.feed(chunk)
            for fields in items:
                is_header = good == 0
                message = as_message(fields)
                if message:
                    yield message, fields
                elif not is_header:
                    raise ValueError
                good = items.tell()
    # A damaged length can swallow the messages after it, which looks just like a file that was cut off.
    if size > good:
        warn(f"{path}: cut off or damaged at byte {good:,}; only what comes before is used")


class _SealedReader:
    """One pass through a recording of version 2, with an account of what is lost."""

    def __init__(self, path: Path, warn: Warn) -> None:
        self._path = path
        self._warn = warn
        self._size = 0
        self._good = 0  # the end of the last whole map
        self._next_number = 0
        self._has_ended = False
        self._places = 0  # at which something is wrong
        self._lost = 0
        self._unknown = 0

    def read(self, chunks: Iterable[bytes]) -> _Found:
        """Yield the messages whose seals hold."""
        for sealed in seals.find_sealed(self._measured(chunks)):
            self._check_place(sealed)
            fields = _first_map(sealed.data)
            fields.pop(seals.KEY, None)
            self._has_ended = fields.get("type") == END
            if sealed.number == 0:
                check_version(fields.get("version"), VERSION, self._path)
                continue
            message = as_message(fields)
            if message:
                yield message, fields
            elif not self._has_ended:
                self._unknown += 1
        self._sum_up()

    def _measured(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._size += len(chunk)
            yield chunk

    def _say(self, text: str) -> None:
        self._warn(f"{self._path}: {text}")

    def _check_place(self, sealed: seals.Sealed) -> None:
        """Account for whatever should have come between the last whole map and this one."""
        if sealed.number == 0 and self._has_ended:  # two recordings have been joined
            self._next_number = 0
        lost = max(0, sealed.number - max(1, self._next_number))  # number 0 is the header, and no message
        self._lost += lost
        if sealed.start != self._good:
            self._name_place(f"damaged at byte {self._good:,}, which costs {counted(lost, 'message')}")
        elif sealed.number > self._next_number:
            self._name_place(f"lacks {counted(lost, 'message')} at byte {self._good:,}")
        elif sealed.number < self._next_number:
            self._name_place(f"what starts at byte {sealed.start:,} is repeated or out of place")
        self._good = sealed.start + len(sealed.data)
        self._next_number = sealed.number + 1

    def _name_place(self, text: str) -> None:
        self._places += 1
        if self._places <= MOST_PLACES_NAMED:
            self._say(text)

    def _sum_up(self) -> None:
        if self._places > MOST_PLACES_NAMED:
            self._say(f"in all, damage at {self._places:,} places costs {counted(self._lost, 'message')}")
        if self._unknown:
            self._say(f"left out {counted(self._unknown, 'message')} that this version can't read")
        if self._size > self._good:
            self._say(f"cut off or damaged at byte {self._good:,}; the last {self._size - self._good:,} bytes are lost")
        elif not self._has_ended:
            self._say("has no end mark, so it was cut off, or its writer was killed or is still at work")
