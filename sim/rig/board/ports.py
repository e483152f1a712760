"""The board's end of its connection to a host: a serial port, or a socket on loopback."""

import os
import socket
from contextlib import suppress

from protocol.system.devices import open_pseudo_terminal

READ_BYTES = 4096


class TerminalEnd:
    """A pseudo-terminal, which a host opens as it would a board's USB port."""

    resets_board = True  # when a host opens it

    def __init__(self) -> None:
        self._descriptor, self.address = open_pseudo_terminal()

    def read(self) -> bytes | None:
        """Return whatever has arrived, or None if no host has it open."""
        try:
            return os.read(self._descriptor, READ_BYTES)
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def write(self, data: bytes) -> None:
        """Send whatever there is room for."""
        with suppress(OSError):
            os.write(self._descriptor, data)

    def close(self) -> None:
        """Vanish."""
        os.close(self._descriptor)


class SocketEnd:
    """A TCP port, as a board on Wi-Fi has. It serves one host at a time."""

    resets_board = False

    def __init__(self) -> None:
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.setblocking(False)
        self._host: socket.socket | None = None
        self.address = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def _admit(self) -> None:
        with suppress(OSError):
            newcomer, _ = self._server.accept()
            if self._host:
                newcomer.close()
                return
            newcomer.setblocking(False)
            newcomer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._host = newcomer

    def _from_host(self) -> bytes | None:
        if not self._host:
            return None
        try:
            return self._host.recv(READ_BYTES) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def read(self) -> bytes | None:
        """Return whatever has arrived, or None if no host is connected."""
        data = self._from_host()
        if data is None and self._host:
            self._host.close()
            self._host = None
        if not data:  # a host that has just left may have its last words still to be read
            self._admit()
        return data

    def write(self, data: bytes) -> None:
        """Send whatever there is room for."""
        if self._host:
            with suppress(OSError):
                self._host.send(data)

    def close(self) -> None:
        """Vanish."""
        self._server.close()
        if self._host:
            self._host.close()


BoardEnd = TerminalEnd | SocketEnd
