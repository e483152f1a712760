"""What `evolver run` adds to a run: progress, Ctrl-C, a copy of the genome, and what to do next."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from evolver.commands.progress import compile_notice, show_progress
from evolver.core.evolution import Ending
from evolver.core.task import Task
from evolver.runs.announcer import Announcer
from evolver.runs.folder import BEST, RUNS, RunFolder
from evolver.runs.runner import Runner, RunResult
from protocol.genome import Genome
from protocol.support.command import INTERRUPTED, command_to_paste
from protocol.support.files import write_atomically
from protocol.telemetry.broker import Broker
from protocol.user_code.watchdog import giving_up_when


@contextmanager
def _polite_interrupts() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the generation finish. The second kills at once, which is safe too."""
    asked = threading.Event()

    def handle(number: int, frame: object) -> None:
        asked.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with giving_up_when(asked):
            yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _may_replace_best(replaced_in_folder: bytes | None) -> bool:
    """Say whether ./best.msgpack is absent, or a copy of a genome that a run under runs/ holds or has just bettered."""
    if not BEST.is_file():
        return not BEST.exists()
    copy = BEST.read_bytes()
    kept = (path for path in RUNS.glob("*/*.msgpack") if path.is_file() and path.stat().st_size == len(copy))
    return copy == replaced_in_folder or any(path.read_bytes() == copy for path in kept)


def _copy_best(genome: Genome, folder: RunFolder, replaced_in_folder: bytes | None) -> Path:
    """Put the genome in ./best.msgpack if nothing is lost by that, and return the handiest path to it."""
    if not _may_replace_best(replaced_in_folder):
        print(f"Left ./{BEST} alone, because no run under runs/ has a copy of it.")
        return folder.best
    write_atomically(BEST, genome.pack())
    print(f"Saved ./{BEST}")
    return BEST


def _why_it_ended(task: Task, ending: Ending | None) -> str:
    unsolved = "Stopped short of the goal" if task.goal else "Finished"
    match ending:
        case Ending.SOLVED:
            return f"Solved: {task.goal}"
        case Ending.BUDGET:
            return f"{unsolved}: the budget of {task.settings.stop.evaluations:,} evaluations is spent"
        case Ending.GENERATIONS:
            return f"{unsolved}: the limit on generations is reached"
        case None:
            return "Interrupted"


def _print_result(task: Task, result: RunResult) -> None:
    row = result.last_row
    effort = f"{row.generation:,} generations, {row.evaluations:,} evaluations, {result.seconds:.1f} s"
    print(f"{_why_it_ended(task, result.ending)} ({effort}).")
    print(f"Genome {result.genome}: {task.describe(result.tally)}.")


def run_on_show(
    runner: Runner, folder: RunFolder, broker: Broker | None, copies_best: bool, rig: Path | None = None
) -> int:
    """Carry out a run in its folder, and return the exit code. With `copies_best`, it also writes ./best.msgpack.

    `rig` is the file of the rig that it evolves for, if any.
    """
    task = runner.task
    print(f"Evolving in {folder.path}: {task.summary}, seed {task.settings.seed}", flush=True)
    earlier_best = folder.best.read_bytes() if folder.best.is_file() else None
    announcer = Announcer(broker, folder.path, task.summary) if broker else None
    with _polite_interrupts() as interrupted, compile_notice():
        with show_progress(task.settings.stop, runner.problem.noisy) as show:
            watchers = [show, announcer.watch] if announcer else [show]
            result = runner.run(watchers, partial(print, flush=True), interrupted.is_set)
        _print_result(task, result)
        print(f"Saved {folder.best}")
        path = _copy_best(result.genome, folder, earlier_best) if copies_best else folder.best
    if announcer:
        state = result.ending.value if result.ending else "interrupted"
        announcer.finish(state, result.last_row, result.seconds)
    if not result.ending:
        print(f"Next: {command_to_paste('evolver', 'run', '--resume', folder.path, *task.resume_flags)}")
        return INTERRUPTED
    print(f"Next: {command_to_paste(*task.next_command(path, rig))}")
    return 0
