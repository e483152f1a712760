"""Progress of a run: a live line on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from evolver.core.evolution import Row
from evolver.core.problem import Problem
from evolver.core.settings import StopSettings
from sim.engine.compile import on_first_compile

LINE_EVERY_S = 2.0


def compile_notice() -> AbstractContextManager[None]:
    message = "Compiling for this computer. That takes some seconds, and is skipped once it is cached."
    return on_first_compile(lambda: print(message, file=sys.stderr, flush=True))


def _text(row: Row, problem: Problem) -> str:
    if row.validated_return is not None:
        best = f"mean return {row.validated_return:.4g}"
    elif problem.noisy and row.validated_success is not None:
        best = f"success {row.validated_success:.1%}, score {row.validated_score:.3f}"
    else:
        best = f"score {row.validated_score:.3f}"
    return f"generation {row.generation:,}, {row.evaluations:,} evaluations, best {best}"


@contextmanager
def _plain(problem: Problem) -> Iterator[Callable[[Row, float], None]]:
    due = 0.0

    def watch(row: Row, seconds: float) -> None:
        nonlocal due
        if seconds >= due:
            print(f"{seconds:4.0f} s  {_text(row, problem)}", flush=True)
            due = seconds + LINE_EVERY_S

    yield watch


@contextmanager
def _live(stop: StopSettings, problem: Problem) -> Iterator[Callable[[Row, float], None]]:
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    with Progress(TimeElapsedColumn(), "{task.description}", BarColumn(12), "of budget") as progress:
        task = progress.add_task("starting", total=1.0)

        def watch(row: Row, seconds: float) -> None:
            spent = max(row.evaluations / stop.evaluations, row.generation / (stop.generations or float("inf")))
            progress.update(task, completed=spent, description=_text(row, problem))

        yield watch


def show_progress(stop: StopSettings, problem: Problem) -> AbstractContextManager[Callable[[Row, float], None]]:
    return _live(stop, problem) if sys.stdout.isatty() else _plain(problem)
