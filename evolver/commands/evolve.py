"""The body of `evolver run`: evolve with progress on show, export the genome, and say what to do next."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evolver.commands.progress import compile_notice, show_progress
from evolver.core.evolution import Ending, Evolution
from evolver.core.settings import Settings
from evolver.runs.announcer import Announcer
from evolver.runs.folder import BEST, RunFolder, may_replace_best
from evolver.runs.runner import carry_on
from evolver.tasks.user_file.task_file import TASKS
from protocol.genome import GANTRY, Genome
from protocol.scene import FASTEST_HZ, SLOWEST_HZ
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


def _export(genome: Genome, folder: RunFolder, refresh_best: bool) -> Path:
    # Asked first: on a resumed run, the only other copy may be the one that is about to be replaced.
    replaceable = refresh_best and may_replace_best()
    folder.save_best(genome, print)
    print(f"Saved {folder.best}")
    if replaceable or (refresh_best and may_replace_best()):
        write_atomically(BEST, genome.pack())
        print(f"Saved ./{BEST}")
        return BEST
    if refresh_best:
        print(f"Left ./{BEST} alone, because no run under runs/ has a copy of it.")
    return folder.best


def _reason(evolution: Evolution, ending: Ending | None) -> str:
    stop = evolution.settings.stop
    short = "Stopped short of the goal" if evolution.problem.goal else "Finished"
    return {
        Ending.SOLVED: f"Solved: {evolution.problem.goal}",
        Ending.BUDGET: f"{short}: the budget of {stop.evaluations:,} evaluations is spent",
        Ending.GENERATIONS: f"{short}: the limit on generations is reached",
        None: "Interrupted",
    }[ending]


def _is_uncompiled(settings: Settings) -> bool:
    return settings.task in TASKS and TASKS[settings.task].uncompiled


def _resuming_command(settings: Settings, folder: RunFolder) -> str:
    plainly = ["--uncompiled"] if _is_uncompiled(settings) else []
    return command_to_paste("evolver", "run", "--resume", folder.path, *settings.own_flags, *plainly)


def _next_command(settings: Settings, genome: Path) -> str:
    if _is_uncompiled(settings):  # a report needs a task that compiles
        return command_to_paste("evolver", "evaluate", genome, *settings.own_flags, "--uncompiled")
    if settings.task == GANTRY and SLOWEST_HZ <= settings.robot.tick_hz <= FASTEST_HZ:
        return command_to_paste("controller", "--genome", genome, *settings.own_flags)
    return command_to_paste("evolver", "report", genome, *settings.own_flags)


def evolve(folder: RunFolder, settings: Settings, workers: int, broker: Broker | None, refresh_best: bool) -> int:
    if folder.record_versions():
        print("The code or its libraries changed since this run began, so the seed alone may not repeat it.")
    evolution = Evolution(settings, folder.load_ancestor(), workers)
    problem = evolution.problem
    print(f"Evolving in {folder.path}: {problem.summary}, seed {settings.seed}", flush=True)
    announcer = Announcer(broker, folder.path, problem.summary) if broker else None
    with _polite_interrupts() as interrupted, compile_notice():
        with show_progress(settings.stop, problem) as watch:
            last = carry_on(evolution, folder, [watch, announcer.watch] if announcer else [watch], interrupted.is_set)
        genome, tally = evolution.result(last.snapshot)
        ending, row = evolution.ending(last.snapshot), evolution.summarise(last.snapshot)
        effort = f"{row.generation:,} generations, {row.evaluations:,} evaluations, {last.seconds:.1f} s"
        print(f"{_reason(evolution, ending)} ({effort}).")
        print(f"Genome {genome}: {problem.describe(tally)}.")
        path = _export(genome, folder, refresh_best)
    if announcer:
        announcer.finish(ending.value if ending else "interrupted", row, last.seconds)
    print(f"Next: {_next_command(settings, path) if ending else _resuming_command(settings, folder)}")
    return 0 if ending else INTERRUPTED
