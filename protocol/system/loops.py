"""Clocks, and event loops that keep time and can watch sockets on every system."""

import asyncio
import selectors
import sys
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

if sys.platform == "win32":
    import ctypes

    # Before Python 3.13, `monotonic` moves in steps of 16 ms here.
    now = time.perf_counter

    def time_asleep() -> float:
        """Return the time that `now` has left out. Here it runs on while the computer sleeps."""
        return 0.0

    class _Loop(asyncio.SelectorEventLoop):
        def __init__(self, selector: selectors.BaseSelector) -> None:
            super().__init__(selector)
            # The loop runs any timer that is due within this.
            self._clock_resolution = time.get_clock_info("perf_counter").resolution
            ctypes.windll.winmm.timeBeginPeriod(1)  # or waits would end only every 16 ms

        def time(self) -> float:
            return now()

else:
    now = time.monotonic
    _Loop = asyncio.SelectorEventLoop

    def time_asleep() -> float:
        """Return the time that `now` has left out, because the computer was asleep."""
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) - now()


def new_loop() -> asyncio.AbstractEventLoop:
    """Return a loop whose clock is `now`. Windows' usual one can't watch a socket, as MQTT's client needs."""
    return _Loop(selectors.DefaultSelector())


def run_loop(job: Coroutine[Any, Any, Result]) -> Result:
    """Do as `asyncio.run` does, on a `new_loop`."""
    with asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(job)


def run_precisely(job: Coroutine[Any, Any, Result]) -> Result:
    """Do the same on select, which waits in microseconds where epoll rounds up to milliseconds."""
    with asyncio.Runner(loop_factory=lambda: _Loop(selectors.SelectSelector())) as runner:
        return runner.run(job)
