"""The section of a report on how a run went."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evolver.catalogue import configure, find_task
from evolver.core.settings import VERSION
from evolver.core.task import Task
from evolver.drawing.canvas import BLUE, FAINT, INK, VERMILION, WIDTH, Picture, new_figure, show_whole_numbers
from evolver.drawing.section import Section
from evolver.runs.checkpoint import has_old_fitness
from evolver.runs.folder import RunFolder
from evolver.runs.log.generation_log import KEY, GenerationLog
from protocol.support.errors import UserError
from protocol.support.settings import read_toml

MOST_POINTS = 500
MARKED_POINTS = 10  # a curve with fewer has a mark on each


class _Curves:
    """The columns of a run's log, averaged down to as many points as a chart can show."""

    def __init__(self, log: Mapping[str, Sequence[float]], across: str) -> None:
        self._log = log
        self._across = across
        count = len(log[KEY])
        self._groups = np.array_split(np.arange(count), min(count, MOST_POINTS))
        self._marker = "o" if count < MARKED_POINTS else ""
        self.generations_per_point = len(self._groups[0])

    def has(self, column: str) -> bool:
        return bool(np.isfinite(self._log.get(column, ())).any())

    def are_shares(self, *columns: str) -> bool:
        values = np.concatenate([self._log.get(column, ()) for column in columns])
        return not ((values < 0) | (values > 1)).any()

    def is_ever_positive(self, column: str) -> bool:
        return bool(np.nansum(self._log.get(column, ())))

    def _averaged(self, column: str) -> list[float]:
        values = np.array(self._log[column])
        return [values[group].mean() for group in self._groups]

    def draw(self, axes: Axes, column: str, **style: Any) -> None:
        if self.has(column):
            axes.plot(self._averaged(self._across), self._averaged(column), marker=self._marker, **style)


def _draw_scores(curves: _Curves, axes: Axes, unit: str) -> None:
    curves.draw(axes, "best_fitness", color=FAINT, linewidth=0.7, label=f"best {unit}")
    curves.draw(axes, "mean_fitness", color=BLUE, linestyle="--", linewidth=1, label=f"mean {unit}")
    curves.draw(axes, "validated_score", color=VERMILION, linewidth=2, label=f"validated {unit}")
    axes.set_ylabel(unit)
    if not curves.are_shares("best_fitness", "mean_fitness", "validated_score"):
        return
    if curves.is_ever_positive("validated_success"):
        curves.draw(axes, "validated_success", color=INK, linewidth=1.5, linestyle=":", label="validated success")
        axes.set_ylabel("score or success (share)")
    curves.draw(axes, "v1_best_fitness", color=FAINT, linewidth=0.7, linestyle=":", label="best fitness (older log)")
    curves.draw(axes, "v1_mean_fitness", color=BLUE, linewidth=1, linestyle=":", label="mean fitness (older log)")
    axes.set_ylim(0, None)


def learning_picture(log: Mapping[str, Sequence[float]], task: Task | None = None) -> Picture:
    """Draw the columns of a run's CSV, in the units of its task, which may be unknown here."""
    is_by_episodes = bool(task and task.counts_episodes and np.isfinite(log.get("episodes", [np.nan])).all())
    across = "episodes" if is_by_episodes else KEY
    curves = _Curves(log, across)
    figure, (top, bottom) = new_figure(WIDTH, 4.2, 2, sharex=True, height_ratios=[3, 1.2])
    _draw_scores(curves, top, task.score_name if task else "score")
    figure.legend(handles=top.lines, loc="outside upper center", ncols=3)
    has_nodes = curves.has("validated_success") or bool(task and task.counts_episodes)
    column, label = ("mean_nodes", "mean nodes") if has_nodes else ("fitness_sd", "SD of score")
    curves.draw(bottom, column, color=INK, linewidth=1)
    bottom.set(xlabel=across, ylabel=label)
    show_whole_numbers(bottom.xaxis, 8)
    caption = "The run's progress."
    if curves.generations_per_point > 1:
        caption += f" Each point is the mean of about {curves.generations_per_point} generations."
    return Picture("learning", caption, figure)


def _task_of(folder: RunFolder) -> Task | None:
    """The log can be drawn even where the task is a user's that hasn't been named."""
    name = read_toml(folder.settings, VERSION).get("task")
    return configure({"task": name}, folder.settings) if find_task(name) else None


def learning_section(folder: RunFolder) -> Section:
    """Draw the learning curves from the run's log, which may be of an older version, edited, or still growing."""
    task = _task_of(folder)
    convert = task.from_first_release if task else None
    log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), convert).read()
    if not log[KEY]:
        raise UserError(f"{folder.log}: not a run's log, or it has no generation yet")
    return Section("Evolution", pictures=[learning_picture(log, task)])
