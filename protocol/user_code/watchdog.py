"""Run a user's code on other threads, so that Ctrl-C is heard even if the code never returns.

Python handles a signal only on its main thread, and never while that thread is in compiled code.
"""

import ctypes
import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any, TypeVar

from protocol.user_code.blame import place
from protocol.user_code.loading import is_users_frame

PATIENCE_S = 2.0  # without progress for this long, code seems stuck
_LOOK_EVERY_S = 0.05
_STACK_BYTES = 32 * 1024**2  # a task's states are kept on the stack, and may hold arrays
_COLLECTOR_LOCK = threading.Lock()

Result = TypeVar("Result")


class Stuck(KeyboardInterrupt):
    """Ctrl-C came while a user's code was making no progress."""

    def __init__(self, where: str) -> None:
        super().__init__(f"interrupted; the code in {where} seems stuck in an endless loop")


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Hold off the collector, which Python 3.11 may run halfway through reading another thread's stack.

    That lets the other thread run on and free the frame that is being read, which crashes the process.
    """
    with _COLLECTOR_LOCK:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


class _Worker(threading.Thread):
    """A thread that Python doesn't wait for at exit, as it would for a pool's."""

    def __init__(self) -> None:
        super().__init__(name="user code", daemon=True)
        # An order is a job, and the queue to join when it is done. None ends the thread.
        self.orders: SimpleQueue[tuple[Callable[[], Any], SimpleQueue[_Worker]] | None] = SimpleQueue()
        self.result: Any = None
        self.error: BaseException | None = None
        usual = threading.stack_size(_STACK_BYTES)
        try:
            self.start()
        finally:
            threading.stack_size(usual)

    def run(self) -> None:
        """Carry out each order, keeping its result or its error."""
        with suppress(KeyboardInterrupt):
            for job, finished in iter(self.orders.get, None):
                try:
                    self.result = job()
                    self.error = None
                except BaseException as error:
                    self.result = None
                    self.error = error
                finished.put(self)

    def frames(self) -> list[FrameType]:
        """Return what the thread is running in Python, from the innermost call outwards."""
        with _without_garbage_collection():
            innermost = sys._current_frames().get(self.ident or 0)
            return [frame for frame, _ in traceback.walk_stack(innermost)] if innermost else []

    def is_compiling(self) -> bool:
        """Return whether numba is at work on the thread, which may take long without being stuck."""
        return any(frame.f_globals.get("__name__") == "numba.core.dispatcher" for frame in self.frames())

    def dismiss(self) -> None:
        """End the thread as soon as it next runs any Python."""
        if self.is_alive():
            ident = ctypes.c_ulong(self.ident or 0)
            error = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, error)
        self.orders.put(None)


_IDLE: SimpleQueue[_Worker] = SimpleQueue()
_stall_listeners: list[Callable[[bool], object]] = []
_requests_to_end: list[threading.Event] = []


def _forget_workers() -> None:
    """Empty the pool, since a forked process has none of its parent's threads."""
    while not _IDLE.empty():
        _IDLE.get()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


def on_stall(listener: Callable[[bool], object]) -> None:
    """From now on, call `listener(True)` when code begins to seem stuck, and `listener(False)` if it moves again."""
    _stall_listeners.append(listener)


def _idle_worker() -> _Worker:
    try:
        return _IDLE.get_nowait()
    except Empty:
        return _Worker()


@contextmanager
def giving_up_when(asked: threading.Event) -> Iterator[None]:
    """Stop waiting for stuck code once `asked` is set. It is for a command whose Ctrl-C only sets that event."""
    _requests_to_end.append(asked)
    try:
        yield
    finally:
        _requests_to_end.remove(asked)


class _Watch:
    """One lot of jobs, under way."""

    def __init__(self, jobs: Sequence[Callable[[], Any]], progress: Callable[[], object]) -> None:
        self._finished: SimpleQueue[_Worker] = SimpleQueue()
        self.workers = [_idle_worker() for _ in jobs]
        self.busy = list(self.workers)
        self._progress = progress
        self._reached = progress()
        self._moved_at = time.monotonic()
        self.seems_stuck = False
        for worker, job in zip(self.workers, jobs, strict=True):
            worker.orders.put((job, self._finished))

    def wait_briefly(self) -> None:
        """Wait until the jobs are done, or until it is time for another look."""
        with suppress(Empty):
            while self.busy:
                self.busy.remove(self._finished.get(timeout=_LOOK_EVERY_S))

    def look(self) -> None:
        """Judge whether the jobs seem stuck, and tell the listeners of any change."""
        reached = self._progress()
        if reached != self._reached or not self.busy or any(worker.is_compiling() for worker in self.busy):
            self._reached = reached
            self._moved_at = time.monotonic()
        was_stuck = self.seems_stuck
        self.seems_stuck = time.monotonic() - self._moved_at > PATIENCE_S
        if was_stuck != self.seems_stuck:
            for listener in _stall_listeners:
                listener(self.seems_stuck)

    def wait(self) -> None:
        """Wait until the jobs are done, or seem stuck when the command has been asked to end."""
        while self.busy:
            self.wait_briefly()
            self.look()
            if self.seems_stuck and any(asked.is_set() for asked in _requests_to_end):
                raise KeyboardInterrupt

    def line(self) -> str | None:
        """Return where the user's code is, if that is in plain Python."""
        frames = [frame for worker in self.busy for frame in worker.frames() if is_users_frame(frame)]
        return place(frames[0].f_code.co_filename, frames[0].f_lineno) if frames else None

    def abandon(self) -> None:
        """End the workers, and wait for those that are not stuck."""
        for worker in self.workers:
            worker.dismiss()
        while self.busy and not self.seems_stuck:
            self.busy[0].join(_LOOK_EVERY_S)
            self.busy = [worker for worker in self.busy if worker.is_alive()]
            self.look()


def watched(
    jobs: Sequence[Callable[[], Result]],
    files: str,
    progress: Callable[[], object] = lambda: None,
    stop: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Run the jobs side by side, and return their results. `files` names the user's code that they run.

    `progress()` changes for as long as they get on. After Ctrl-C, `stop()` asks compiled code to return early.
    """
    watch = _Watch(jobs, progress)
    try:
        watch.wait()
    except BaseException as ending:
        where = watch.line() or files
        stop()
        watch.abandon()
        if watch.seems_stuck and isinstance(ending, KeyboardInterrupt):
            raise Stuck(where) from None
        raise
    results = [worker.result for worker in watch.workers]
    errors = [worker.error for worker in watch.workers if worker.error]
    for worker in watch.workers:
        _IDLE.put(worker)
    if errors:
        raise errors[0]
    return results
