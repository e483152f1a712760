"""What a user is shown of a run: a live line on a terminal or plain lines anywhere else, and then how it ended."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TextIO

from evolver.core.evolution import TRIALS_PER_EVALUATION, Ending, Row
from evolver.core.settings import StopSettings
from evolver.core.task import Task
from evolver.runs.runner import RunResult, Watcher
from evolver.scoring.wording import in_own_units
from sim.engine.compile import on_first_compile

LINE_EVERY_S = 2.0


def compile_notice() -> AbstractContextManager[None]:
    """Return a context in which the user is told, once, if anything has to be compiled."""
    message = "Compiling for this computer. That takes some seconds, and is skipped once it is cached."
    return on_first_compile(lambda: print(message, file=sys.stderr, flush=True))


def _effort(task: Task, row: Row) -> str:
    return f"{row.episodes:,} episodes" if task.counts_episodes else f"{row.evaluations:,} evaluations"


def _text(task: Task, is_noisy: bool, row: Row) -> str:
    if not task.has_success or row.validated_success is None:
        best = f"{'mean ' if is_noisy else ''}{task.score_name} {in_own_units(row.validated_score)[0]}"
    elif is_noisy and (row.validated_success or not task.counts_episodes):
        best = f"success {row.validated_success:.1%}, score {row.validated_score:.3f}"
    else:
        best = f"score {row.validated_score:.3f}"
    return f"generation {row.generation:,}, {_effort(task, row)}, best {best}"


def _episodes_in_budget(stop: StopSettings) -> int:
    of_evaluations = stop.evaluations * TRIALS_PER_EVALUATION
    return min(of_evaluations, stop.episodes or of_evaluations)


def _share_of_budget(row: Row, stop: StopSettings) -> float:
    of_generations = row.generation / stop.generations if stop.generations else 0.0
    return max(row.episodes / _episodes_in_budget(stop), of_generations)


@contextmanager
def _plain_lines(text: Callable[[Row], str], output: TextIO) -> Iterator[Watcher]:
    due = 0.0

    def watch(row: Row, seconds: float) -> None:
        nonlocal due
        if seconds >= due:
            print(f"{seconds:4.0f} s  {text(row)}", file=output, flush=True)
            due = seconds + LINE_EVERY_S

    yield watch


@contextmanager
def _live_line(text: Callable[[Row], str], output: TextIO, stop: StopSettings) -> Iterator[Watcher]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (TimeElapsedColumn(), "{task.description}", BarColumn(12), "of budget")
    # The user's own prints are moved above the line, unless they are bound for somewhere else.
    with Progress(*columns, console=Console(file=output), redirect_stdout=sys.stdout.isatty()) as progress:
        bar = progress.add_task("starting", total=1.0)

        def watch(row: Row, seconds: float) -> None:
            progress.update(bar, completed=_share_of_budget(row, stop), description=text(row))

        yield watch


def show_progress(task: Task, is_noisy: bool, output: TextIO) -> AbstractContextManager[Watcher]:
    """Return a context that gives a run's watcher. Success is shown only where trials differ from one another."""
    text = partial(_text, task, is_noisy)
    return _live_line(text, output, task.settings.stop) if output.isatty() else _plain_lines(text, output)


def _why_it_ended(task: Task, ending: Ending | None) -> str:
    unsolved = "Stopped short of the goal" if task.goal else "Finished"
    stop = task.settings.stop
    episodes = _episodes_in_budget(stop)
    is_in_episodes = task.counts_episodes or episodes == stop.episodes
    budget = f"{episodes:,} episodes" if is_in_episodes else f"{stop.evaluations:,} evaluations"
    match ending:
        case Ending.SOLVED:
            return f"Solved: {task.goal}"
        case Ending.BUDGET:
            return f"{unsolved}: the budget of {budget} is spent"
        case Ending.GENERATIONS:
            return f"{unsolved}: the limit on generations is reached"
        case None:
            return "Interrupted"


def result_lines(result: RunResult) -> list[str]:
    """Say why a run ended, what it took, and how good its genome is."""
    task = result.task
    row = result.last_row
    effort = f"{row.generation:,} generations, {_effort(task, row)}, {result.seconds:.1f} s"
    lines = [
        f"{_why_it_ended(task, result.ending)} ({effort}).",
        f"Genome {result.genome}: {task.describe(result.tally)}.",
    ]
    if result.ending is Ending.SOLVED and result.is_slow and result.tally.scale.is_random:
        lines.append("Those episodes were its stopping test, so they flatter it a little. Evaluate it to get others.")
    if result.ending is Ending.BUDGET and task.counts_episodes and task.has_success and not result.tally.successes:
        lines.append("No trial scored 1. If none can, give the task a GOAL_SCORE that it can reach, or None.")
    return lines
