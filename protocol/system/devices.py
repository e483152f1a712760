"""What each system has in the way of ports, cameras and file permissions."""

import os
import socket
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

HAS_VIDEO_FILES = sys.platform == "linux"  # whether cameras are in /dev
HAS_PORT_DESCRIPTORS = sys.platform != "win32"  # whether an event loop can watch a serial port
HAS_PSEUDO_TERMINALS = sys.platform != "win32"
MAY_REUSE_ADDRESSES = sys.platform != "win32"  # there, that would let a server take a port that is in use

if sys.platform == "win32":
    import ctypes

    PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)

    def set_for_ffmpeg(name: str, value: str) -> None:
        """Set a variable of the environment. FFmpeg's library reads it from an older C runtime than Python's."""
        os.environ[name] = value
        ctypes.cdll.msvcrt._wputenv(f"{name}={value}")

    def open_pseudo_terminal() -> tuple[int, str]:
        """There are none here."""
        raise NotImplementedError

    def is_readable_by_all(path: Path) -> bool:
        """Return False. A file takes its permissions from its folder here, and a user's folders are private."""
        return False

    @contextmanager
    def channel_to_ffmpeg() -> Iterator[tuple[str, Callable[[], BinaryIO]]]:
        """Give an address for FFmpeg to read, and what opens the other end. Its library here can't see our pipes."""
        with socket.create_server(("127.0.0.1", 0)) as server:

            def open_writer() -> BinaryIO:
                connection, _ = server.accept()
                with connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    return connection.makefile("wb")

            yield f"tcp://127.0.0.1:{server.getsockname()[1]}", open_writer

else:
    import pty
    import termios
    import tty

    PORT_ERRORS: tuple[type[Exception], ...] = (OSError, termios.error)

    def set_for_ffmpeg(name: str, value: str) -> None:
        """Set a variable of the environment."""
        os.environ[name] = value

    def open_pseudo_terminal() -> tuple[int, str]:
        """Make a serial port. Return the descriptor of the device's end, which never blocks, and the host's path."""
        device, host = pty.openpty()
        tty.setraw(host)
        path = os.ttyname(host)
        os.close(host)
        os.set_blocking(device, False)
        return device, path

    def is_readable_by_all(path: Path) -> bool:
        """Return whether every user of the computer may read a file."""
        return bool(path.stat().st_mode & stat.S_IROTH)

    @contextmanager
    def channel_to_ffmpeg() -> Iterator[tuple[str, Callable[[], BinaryIO]]]:
        """Give an address for FFmpeg to read, and what opens the other end."""
        reading_end, writing_end = os.pipe()
        with os.fdopen(reading_end, "rb"):
            yield f"pipe:{reading_end}", lambda: os.fdopen(writing_end, "wb")
