"""Where an experiment's runs happen: in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.synchronize import Semaphore

from protocol.support.errors import UserError
from protocol.support.sources import fingerprint
from protocol.user_code.watchdog import Stuck, on_stall

CONNECT_S = 10


def _prepare_worker(stalls: Semaphore) -> None:
    """Leave Ctrl-C to the parent, and never outlive it. `stalls` counts the workers that seem stuck."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_stall(lambda seems_stuck: stalls.release() if seems_stuck else stalls.acquire(block=False))
    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def local_processes(workers: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    stalls = context.Semaphore(0)
    executor = ProcessPoolExecutor(workers, context, _prepare_worker, (stalls,))
    try:
        yield executor
    except BaseException as ending:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        if isinstance(ending, KeyboardInterrupt) and stalls.acquire(block=False):
            raise Stuck("your task or network") from None
        raise
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str, tell: Callable[[str], None]) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError(
            '--scheduler needs the cluster extra: pip install ".[cluster]" in the project\'s folder'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {str(error).splitlines()[0]}") from error
    with client:
        # Workers that join later are checked by each job.
        try:
            found = client.run(fingerprint)
        except Exception as error:
            raise UserError(f"a worker cannot run this version of the project: {error!r}") from error
        for worker, code in found.items():
            if code != fingerprint():
                raise UserError(
                    f"worker {worker} has another version of the project (code {code}, not {fingerprint()})"
                )
        tell(f"{len(found)} workers at {address}." if found else f"Waiting for workers to join {address}.")
        yield client.get_executor(pure=False)
