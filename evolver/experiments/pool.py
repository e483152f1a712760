"""Where an experiment's runs happen: in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from multiprocessing.synchronize import Semaphore
from typing import Any, NamedTuple

from evolver.core.task import Task
from evolver.experiments.job import run_job
from evolver.experiments.plan import ExperimentPlan
from protocol.support.errors import UserError
from protocol.support.sources import fingerprint
from protocol.user_code.watchdog import Stuck, on_stall

CONNECT_S = 10
ROUNDS = 3  # a process that dies takes its whole executor with it, so the rest get a new one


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
    """Give an executor of fresh processes, which are killed if the experiment is cut short."""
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
    """Give an executor on a running cluster, once its workers are known to have this version of the project."""
    try:
        from distributed import Client
    except ImportError:
        raise UserError('Dask needs the cluster extra: pip install ".[cluster]" in the project\'s folder') from None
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


class EndedJob(NamedTuple):
    """A run that has come back from a worker."""

    condition: str
    repeat: int
    result: tuple[dict[str, Any], bytes] | None  # what `run_job` returned
    failure: str = ""  # why there is no result


@dataclass(frozen=True)
class Pool:
    """The means to carry out any of one experiment's runs."""

    plan: ExperimentPlan
    tasks: dict[str, Task]
    open_executor: Callable[[], AbstractContextManager[Executor]]

    def _arguments(self, condition: str, repeat: int) -> tuple[Any, ...]:
        task = self.tasks[condition]
        settings = task.settings.model_dump() | {"seed": self.plan.seed_of(condition, repeat)}
        return condition, repeat, settings, fingerprint(), task.own_files

    def carry_out(self, runs: list[tuple[str, int]], on_end: Callable[[EndedJob], None]) -> None:
        """Run each condition and repeat, and hand it to `on_end` as it ends. An error there cancels the rest."""
        for rounds_left in reversed(range(ROUNDS)):
            if not runs:
                return
            with self.open_executor() as executor:
                futures = {executor.submit(run_job, *self._arguments(*run)): run for run in runs}
                runs = []
                for future in as_completed(futures):
                    condition, repeat = futures[future]
                    try:
                        ended = EndedJob(condition, repeat, future.result())
                    except (Exception, CancelledError) as error:
                        if isinstance(error, BrokenExecutor) and rounds_left:
                            runs.append((condition, repeat))
                            continue
                        failure = str(error) if isinstance(error, UserError) else repr(error)
                        ended = EndedJob(condition, repeat, None, failure)
                    on_end(ended)
