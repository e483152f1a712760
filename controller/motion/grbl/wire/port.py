"""The connection to a board, read and written without ever blocking the loop."""

import asyncio
import errno
import os
import queue
import socket
import struct
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol
from urllib.parse import urlsplit

import serial

from controller.support.fault import Fault
from protocol.rig.rig_file import BoardSettings
from protocol.support.errors import address_to_show
from protocol.system.devices import HAS_PORT_DESCRIPTORS, PORT_ERRORS

READ_BYTES = 4096
CONNECT_S = 5.0
STALLED_S = 0.5  # a port that has taken or given nothing for this long is not working
CANCEL_AGAIN_S = 0.05
SOCKET_SCHEME = "socket://"


class Port(Protocol):
    """What a board needs of its connection."""

    is_remote: bool  # whether a network may delay its bytes

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        """From now on, pass on whatever arrives and whatever goes wrong."""

    def write(self, data: bytes) -> None:
        """Send bytes without waiting. A failure goes to `on_fault`."""

    def close(self) -> None:
        """Let go of the connection, and drop whatever is unsent."""


_MISSING = "it doesn't exist; is the board plugged in?"
_TAKEN = "another program is using it"
_HINTS = {
    errno.ENOENT: _MISSING,
    errno.EACCES: "permission denied; join the dialout group, or install the udev rule",
    errno.EAGAIN: _TAKEN,
}
_HINTS_BY_WORDS = {"FileNotFoundError": _MISSING, "PermissionError": _TAKEN}  # a COM port's error has no number


def _open_serial(settings: BoardSettings, read_s: float | None) -> serial.Serial:
    try:
        return serial.Serial(settings.port, settings.baud, timeout=read_s, exclusive=True)
    except (OSError, ValueError) as error:
        by_words = next((hint for words, hint in _HINTS_BY_WORDS.items() if words in str(error)), error)
        reason = _HINTS.get(getattr(error, "errno", None) or 0, by_words)
        raise Fault(f"cannot open the port {settings.port}: {reason}") from error


def _close_serial(port: serial.Serial) -> None:
    with suppress(*PORT_ERRORS):
        # Closing would wait for unsent moves, and a board that woke up later would run them.
        if port.out_waiting:
            port.reset_output_buffer()
    port.close()


class _NamedPort:
    is_remote = False

    def __init__(self, name: str) -> None:
        self._name = name
        self._loop = asyncio.get_running_loop()

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        self._on_data = on_data
        self._on_fault = on_fault

    def _fail(self, how: str) -> None:
        self._on_fault(Fault(f"the port {self._name} {how}"))


class _WatchedPort(_NamedPort, ABC):
    """A port that the event loop itself can watch."""

    _descriptor: int

    @abstractmethod
    def _take(self) -> bytes:
        """Return what has arrived, which is nothing if the port has closed."""

    @abstractmethod
    def _give(self, data: bytes) -> int:
        """Send as much as there is room for, and return how much that was."""

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        """Read on the event loop from now on."""
        super().listen(on_data, on_fault)
        self._loop.add_reader(self._descriptor, self._read)

    def _read(self) -> None:
        try:
            data = self._take()
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._on_data(data)
        else:
            self._vanish()

    def _vanish(self) -> None:
        self._loop.remove_reader(self._descriptor)
        self._fail("vanished")

    def write(self, data: bytes) -> None:
        """Send bytes, or else report a fault."""
        try:
            written = self._give(data)
        except BlockingIOError:
            written = 0
        except OSError:
            self._vanish()
            return
        if written < len(data):
            self._fail("stopped taking data")


class SerialPort(_WatchedPort):
    """A serial port that is ours alone."""

    def __init__(self, settings: BoardSettings) -> None:
        super().__init__(settings.port)
        self._serial = _open_serial(settings, read_s=0)
        self._descriptor = self._serial.fileno()

    def _take(self) -> bytes:
        return os.read(self._descriptor, READ_BYTES)

    def _give(self, data: bytes) -> int:
        return os.write(self._descriptor, data)  # `Serial.write` would spin on a full buffer

    def close(self) -> None:
        """Stop reading, and close the port."""
        self._loop.remove_reader(self._descriptor)
        _close_serial(self._serial)


class SocketPort(_WatchedPort):
    """A board on the network. pyserial's own would hold small writes back, and each jog is one."""

    is_remote = True

    def __init__(self, settings: BoardSettings) -> None:
        super().__init__(address_to_show(settings.port))
        try:
            address = urlsplit(settings.port)
            if not (address.hostname and address.port) or "@" in address.netloc or address.query:
                raise ValueError()
            self._socket = socket.create_connection((address.hostname, address.port), CONNECT_S)
        except ValueError:
            raise Fault(f"the port {self._name} should be {SOCKET_SCHEME}HOST:PORT; FluidNC listens on 23") from None
        except OSError as error:
            raise Fault(f"cannot open the port {self._name}: {error.strerror or 'it did not answer'}") from error
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._descriptor = self._socket.fileno()
        self._heard_at = self._loop.time()

    def _take(self) -> bytes:
        self._heard_at = self._loop.time()
        return self._socket.recv(READ_BYTES)

    def _give(self, data: bytes) -> int:
        return self._socket.send(data)

    def close(self) -> None:
        """Hang up. If the network is down, drop what is unsent, or the board would run it when that came back."""
        self._loop.remove_reader(self._descriptor)
        if self._loop.time() - self._heard_at > STALLED_S:
            with suppress(OSError):
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.close()


class ThreadedPort(_NamedPort):
    """A serial port that no loop can watch, such as COM3. One thread reads it, and another writes."""

    def __init__(self, settings: BoardSettings) -> None:
        super().__init__(settings.port)
        self._serial = _open_serial(settings, read_s=None)
        self._serial.write_timeout = STALLED_S
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._is_open = True
        self._threads = [threading.Thread(target=work, name="port", daemon=True) for work in (self._read, self._write)]

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        """Start the threads."""
        super().listen(on_data, on_fault)
        for thread in self._threads:
            thread.start()

    def _on_loop(self, call: Callable[[], None]) -> None:
        def call_if_open() -> None:
            if self._is_open:
                call()

        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(call_if_open)

    def _read(self) -> None:
        try:
            while self._is_open:
                if data := self._serial.read(self._serial.in_waiting or 1):
                    self._on_loop(partial(self._on_data, data))
        except PORT_ERRORS:
            self._on_loop(partial(self._fail, "vanished"))

    def _write(self) -> None:
        while (data := self._unsent.get()) and self._is_open:
            try:
                self._serial.write(data)
            except serial.SerialTimeoutException:
                self._on_loop(partial(self._fail, "stopped taking data"))
            except PORT_ERRORS:
                self._on_loop(partial(self._fail, "vanished"))

    def write(self, data: bytes) -> None:
        """Hand the bytes to the writing thread."""
        self._unsent.put(data)

    def close(self) -> None:
        """Allow the last bytes a moment, since they may be a stop. Then end the threads, and close the port."""
        reader, writer = self._threads
        self._unsent.put(b"")
        if writer.is_alive():
            writer.join(STALLED_S)
        self._is_open = False
        while reader.is_alive():  # a cancel that comes between two reads is lost
            self._serial.cancel_read()
            reader.join(CANCEL_AGAIN_S)
        _close_serial(self._serial)


def open_port(settings: BoardSettings) -> Port:
    """Open the port that a rig file names, or raise `Fault`."""
    if settings.port.lower().startswith(SOCKET_SCHEME):
        return SocketPort(settings)
    return SerialPort(settings) if HAS_PORT_DESCRIPTORS else ThreadedPort(settings)
