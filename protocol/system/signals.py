"""The ways in which a person or the system asks a program to end."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple


class EndRequest(NamedTuple):
    """One such way."""

    name: str
    number: int  # of the signal

    @property
    def exit_code(self) -> int:
        """The code that a shell gives a program which this has ended."""
        return 128 + self.number


Listener = Callable[[EndRequest], object]

CTRL_C = EndRequest("Ctrl-C", signal.SIGINT)
TERMINATE = EndRequest("SIGTERM", signal.SIGTERM)

if sys.platform == "win32":
    import ctypes
    import subprocess
    import time
    from functools import cache

    HANG_UP = EndRequest("the closing of its window", 1)
    USUAL_REQUESTS = (CTRL_C, TERMINATE, EndRequest("Ctrl-Break", signal.SIGBREAK), HANG_UP)
    ALL_REQUESTS = SERVERS_REQUESTS = USUAL_REQUESTS
    # For `subprocess.Popen`: they keep Ctrl-C from reaching the child.
    DEAF_CHILD: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    _FIRST_CLOSING_EVENT = 2  # from here up: the window is closed, the user logs off, or the system shuts down
    _GRACE_S = 5.0  # the most that Windows allows
    _on_closing: list[Callable[[], None]] = []

    def _on_console_event(event: int) -> bool:
        """Windows ends the program as soon as this returns, so it waits for the program to end by itself."""
        if event >= _FIRST_CLOSING_EVENT:
            for tell in _on_closing:
                tell()
            time.sleep(_GRACE_S)
        return False

    @cache  # which also keeps the handler alive
    def _watch_for_closing() -> object:
        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(_on_console_event)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        return handler

    def _listen(request: EndRequest, listener: Listener, cleanup: ExitStack) -> None:
        loop = asyncio.get_running_loop()

        def tell(*_: object) -> None:
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(listener, request)

        if request is HANG_UP:
            _watch_for_closing()
            _on_closing.append(tell)
            cleanup.callback(_on_closing.remove, tell)
        else:
            before = signal.signal(request.number, tell)
            cleanup.callback(signal.signal, request.number, before)

    def outlast_hang_ups() -> None:
        """Let the program finish its work though its window closes. Here it has a few seconds for that."""
        _watch_for_closing()

else:
    HANG_UP = EndRequest("SIGHUP", signal.SIGHUP)
    USUAL_REQUESTS = (CTRL_C, TERMINATE, HANG_UP)
    SERVERS_REQUESTS = (CTRL_C, TERMINATE)  # a server may have been told to ignore a hang-up, by nohup
    # A program that moves a robot must not be suspended, or quit on the spot.
    ALL_REQUESTS = (*USUAL_REQUESTS, EndRequest("SIGQUIT", signal.SIGQUIT), EndRequest("SIGTSTP", signal.SIGTSTP))
    DEAF_CHILD: dict[str, Any] = {"start_new_session": True}

    def _listen(request: EndRequest, listener: Listener, cleanup: ExitStack) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(request.number, listener, request)
        cleanup.callback(loop.remove_signal_handler, request.number)

    def outlast_hang_ups() -> None:
        """Let the program finish its work though its terminal closes, which may signal twice."""
        signal.signal(signal.SIGHUP, lambda number, frame: None)


@contextmanager
def hearing(requests: Sequence[EndRequest], listener: Listener) -> Iterator[None]:
    """Within the block, these requests go to `listener` on the running loop, and don't end the program."""
    with ExitStack() as cleanup:
        for request in requests:
            _listen(request, listener, cleanup)
        yield
