"""Call a user's functions on a thread of their own, so that one which hangs can't keep the robot from being stopped."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Caller:
    """One thread, which takes its calls in order. Unlike a pool's, it can't hold up the exit."""

    def __init__(self, explain: Callable[[BaseException], Exception]) -> None:
        """`explain` turns what a call raises into what its future will."""
        self._explain = explain
        self._calls: queue.SimpleQueue[tuple[str, Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self.busy_with: str | None = None  # the name of the call that is under way
        threading.Thread(target=self._work, name="robot", daemon=True).start()

    def _work(self) -> None:
        while True:
            name, function, future = self._calls.get()
            self.busy_with = name
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except BaseException as error:
                    future.set_exception(self._explain(error))
            self.busy_with = None

    def call(self, name: str, function: Callable[[], Any]) -> asyncio.Future[Any]:
        """Queue a call. If its future is cancelled before it begins, it never does."""
        future: Future[Any] = Future()
        self._calls.put((name, function, future))
        return asyncio.wrap_future(future)
