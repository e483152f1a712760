"""An experiment's finished runs, as a task is shown them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from evolver.core.task import Task
from protocol.genome import Genome


class ConditionRun(NamedTuple):
    """One finished run."""

    repeat: int
    solved: bool
    success: float | None  # in fresh trials; None if the task has no such thing
    score: float
    curve: Sequence[tuple[int, float, float, float]]  # a generation, and its best fitness, mean fitness and SD
    load_genome: Callable[[], Genome]


class Condition(NamedTuple):
    """The finished runs that share one set of settings. There is at least one."""

    name: str
    task: Task
    runs: list[ConditionRun]
