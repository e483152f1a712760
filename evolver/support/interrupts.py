"""Signals that ask a run to end after its generation, and don't break into it."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from protocol.user_code.watchdog import giving_up_when


@contextmanager
def _asking(numbers: Sequence[signal.Signals], afterwards: Any) -> Iterator[threading.Event]:
    asked = threading.Event()

    def handle(number: int, frame: object) -> None:
        asked.set()
        signal.signal(number, afterwards)

    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        with giving_up_when(asked):
            yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def first_signal_asks() -> AbstractContextManager[threading.Event]:
    """For a command, whose first Ctrl-C or SIGTERM sets the event. The second kills at once, which is safe too."""
    return _asking((signal.SIGINT, signal.SIGTERM), signal.SIG_DFL)


def first_ctrl_c_asks() -> AbstractContextManager[threading.Event]:
    """For the API, whose second Ctrl-C raises. A program that handles Ctrl-C in its own way is left to do so."""
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    can_handle = is_usual and threading.current_thread() is threading.main_thread()
    return _asking((signal.SIGINT,) if can_handle else (), signal.default_int_handler)
