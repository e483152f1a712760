"""The serial port, read and written without ever blocking the loop."""

import asyncio
import errno
import os
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import serial

from controller.support.fault import Fault
from protocol.rig.rig_file import BoardSettings

READ_BYTES = 4096


class Port(Protocol):
    """What a board needs of its connection."""

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        """From now on, pass on whatever arrives and whatever goes wrong."""

    def write(self, data: bytes) -> None:
        """Send bytes without waiting. A failure goes to `on_fault`."""

    def close(self) -> None:
        """Let go of the connection, and drop whatever is unsent."""


_HINTS = {
    errno.ENOENT: "it doesn't exist; is the board plugged in?",
    errno.EACCES: "permission denied; join the dialout group, or install the udev rule",
    errno.EAGAIN: "another program is using it",
}


class SerialPort:
    """A port that is ours alone. Making one opens it, or raises `Fault`."""

    def __init__(self, settings: BoardSettings) -> None:
        self._name = settings.port
        self._loop = asyncio.get_running_loop()
        try:
            self._serial = serial.Serial(settings.port, settings.baud, timeout=0, exclusive=True)
        except (OSError, ValueError) as error:
            reason = _HINTS.get(getattr(error, "errno", None) or 0, error)
            raise Fault(f"cannot open the port {settings.port}: {reason}") from error
        self._descriptor = self._serial.fileno()

    def listen(self, on_data: Callable[[bytes], None], on_fault: Callable[[Fault], None]) -> None:
        """Read on the event loop from now on."""
        self._on_data = on_data
        self._on_fault = on_fault
        self._loop.add_reader(self._descriptor, self._read)

    def _read(self) -> None:
        try:
            data = os.read(self._descriptor, READ_BYTES)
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
        self._on_fault(Fault(f"the port {self._name} vanished"))

    def write(self, data: bytes) -> None:
        """Write to the descriptor itself, since `Serial.write` spins on a full buffer."""
        try:
            written = os.write(self._descriptor, data)
        except BlockingIOError:
            written = 0
        except OSError:
            self._vanish()
            return
        if written < len(data):
            self._on_fault(Fault(f"the port {self._name} stopped taking data"))

    def close(self) -> None:
        """Stop reading, and close the port."""
        self._loop.remove_reader(self._descriptor)
        with suppress(OSError, termios.error):
            # Closing would wait for unsent moves, and a board that woke up later would run them.
            if self._serial.out_waiting:
                self._serial.reset_output_buffer()
        self._serial.close()
