"""Progress of a run: a live line on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from evolver.core.evolution import Row
from evolver.core.settings import StopSettings
from evolver.runs.runner import Watcher
from sim.engine.compile import on_first_compile

LINE_EVERY_S = 2.0


def compile_notice() -> AbstractContextManager[None]:
    """Return a context in which the user is told, once, if anything has to be compiled."""
    message = "Compiling for this computer. That takes some seconds, and is skipped once it is cached."
    return on_first_compile(lambda: print(message, file=sys.stderr, flush=True))


def _text(row: Row, is_noisy: bool) -> str:
    if row.validated_return is not None:
        best = f"mean return {row.validated_return:.4g}"
    elif is_noisy and row.validated_success is not None:
        best = f"success {row.validated_success:.1%}, score {row.validated_score:.3f}"
    else:
        best = f"score {row.validated_score:.3f}"
    return f"generation {row.generation:,}, {row.evaluations:,} evaluations, best {best}"


def _share_of_budget(row: Row, stop: StopSettings) -> float:
    of_generations = row.generation / stop.generations if stop.generations else 0.0
    return max(row.evaluations / stop.evaluations, of_generations)


@contextmanager
def _plain_lines(is_noisy: bool) -> Iterator[Watcher]:
    due = 0.0

    def watch(row: Row, seconds: float) -> None:
        nonlocal due
        if seconds >= due:
            print(f"{seconds:4.0f} s  {_text(row, is_noisy)}", flush=True)
            due = seconds + LINE_EVERY_S

    yield watch


@contextmanager
def _live_line(stop: StopSettings, is_noisy: bool) -> Iterator[Watcher]:
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    with Progress(TimeElapsedColumn(), "{task.description}", BarColumn(12), "of budget") as progress:
        bar = progress.add_task("starting", total=1.0)

        def watch(row: Row, seconds: float) -> None:
            progress.update(bar, completed=_share_of_budget(row, stop), description=_text(row, is_noisy))

        yield watch


def show_progress(stop: StopSettings, is_noisy: bool) -> AbstractContextManager[Watcher]:
    """Return a context that gives a run's watcher. Success is shown only where trials differ from one another."""
    return _live_line(stop, is_noisy) if sys.stdout.isatty() else _plain_lines(is_noisy)
