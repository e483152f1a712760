"""What `evolver run` adds to a run: progress, Ctrl-C, a copy of the genome, and what to do next."""

import sys
from functools import partial
from pathlib import Path

from evolver.runs.announcer import Announcer
from evolver.runs.folder import BEST, RUNS, RunFolder
from evolver.runs.progress import compile_notice, result_lines, show_progress
from evolver.runs.runner import Runner
from evolver.support.interrupts import first_signal_asks
from protocol.genome import Genome
from protocol.support.command import INTERRUPTED, command_to_paste
from protocol.support.files import write_atomically
from protocol.telemetry.broker import Broker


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


def run_on_show(
    runner: Runner, folder: RunFolder, broker: Broker | None, copies_best: bool, rig: Path | None = None
) -> int:
    """Carry out a run in its folder, and return the exit code. With `copies_best`, it also writes ./best.msgpack.

    `rig` is the file of the rig that it evolves for, if any.
    """
    task = runner.task
    print(f"Evolving in {folder.path}: {task.summary}, seed {task.settings.seed}", flush=True)
    if task.search_summary:
        print(task.search_summary, flush=True)
    earlier_best = folder.best.read_bytes() if folder.best.is_file() else None
    announcer = Announcer(broker, folder.path, task) if broker else None
    with first_signal_asks() as interrupted, compile_notice():
        with show_progress(task, runner.problem.noisy, sys.stdout) as show:
            watchers = [show, announcer.watch] if announcer else [show]
            result = runner.run(watchers, partial(print, flush=True), lambda *_: interrupted.is_set())
        print("\n".join(result_lines(result)))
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
