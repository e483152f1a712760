"""The section of a report on how a run went."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evolver.catalogue import configure, find_task
from evolver.core.settings import VERSION
from evolver.drawing.canvas import BLUE, FAINT, INK, VERMILION, WIDTH, Picture, new_figure, show_whole_numbers
from evolver.drawing.section import Section
from evolver.runs.checkpoint import has_old_fitness
from evolver.runs.folder import RunFolder
from evolver.runs.generation_log import KEY, GenerationLog
from protocol.support.errors import UserError
from protocol.support.settings import read_toml

MOST_POINTS = 500
MARKED_POINTS = 10  # a curve with fewer has a mark on each


class _Curves:
    """The columns of a run's log, averaged down to as many points as a chart can show."""

    def __init__(self, log: Mapping[str, Sequence[float]]) -> None:
        self._log = log
        count = len(log[KEY])
        self._groups = np.array_split(np.arange(count), min(count, MOST_POINTS))
        self._marker = "o" if count < MARKED_POINTS else ""
        self.generations_per_point = len(self._groups[0])

    def has(self, column: str) -> bool:
        return bool(np.isfinite(self._log.get(column, ())).any())

    def is_ever_positive(self, column: str) -> bool:
        return bool(np.nansum(self._log.get(column, ())))

    def _averaged(self, column: str) -> list[float]:
        values = np.array(self._log[column])
        return [values[group].mean() for group in self._groups]

    def draw(self, axes: Axes, column: str, **style: Any) -> None:
        if self.has(column):
            axes.plot(self._averaged(KEY), self._averaged(column), marker=self._marker, **style)


def _draw_progress(curves: _Curves, axes: Axes, unit: str, population_suffix: str) -> None:
    curves.draw(axes, f"best_{population_suffix}", color=FAINT, linewidth=0.7, label=f"best {unit}")
    curves.draw(axes, f"mean_{population_suffix}", color=BLUE, linestyle="--", linewidth=1, label=f"mean {unit}")
    curves.draw(axes, f"validated_{unit}", color=VERMILION, linewidth=2, label=f"validated {unit}")
    axes.set_ylabel(unit)


def _draw_scores(curves: _Curves, axes: Axes) -> None:
    _draw_progress(curves, axes, "score", "fitness")
    if curves.is_ever_positive("validated_success"):
        curves.draw(axes, "validated_success", color=INK, linewidth=1.5, linestyle=":", label="validated success")
        axes.set_ylabel("score or success (share)")
    curves.draw(axes, "v1_best_fitness", color=FAINT, linewidth=0.7, linestyle=":", label="best fitness (older log)")
    curves.draw(axes, "v1_mean_fitness", color=BLUE, linewidth=1, linestyle=":", label="mean fitness (older log)")
    axes.set_ylim(0, None)


def learning_picture(log: Mapping[str, Sequence[float]]) -> Picture:
    """Draw the columns of a run's CSV: as returns where it has those, and otherwise as scores beside success."""
    curves = _Curves(log)
    figure, (top, bottom) = new_figure(WIDTH, 4.2, 2, sharex=True, height_ratios=[3, 1.2])
    if curves.has("validated_return"):
        _draw_progress(curves, top, "return", "return")
    else:
        _draw_scores(curves, top)
    figure.legend(handles=top.lines, loc="outside upper center", ncols=3)
    has_nodes = curves.has("validated_success") or curves.has("validated_return")
    column, label = ("mean_nodes", "mean nodes") if has_nodes else ("fitness_sd", "SD of score")
    curves.draw(bottom, column, color=INK, linewidth=1)
    bottom.set(xlabel="generation", ylabel=label)
    show_whole_numbers(bottom.xaxis, 8)
    caption = "The run's progress."
    if curves.generations_per_point > 1:
        caption += f" Each point is the mean of about {curves.generations_per_point} generations."
    return Picture("learning", caption, figure)


def _as_return(folder: RunFolder) -> Callable[[float], float] | None:
    """The log can be drawn even where the task is a user's that hasn't been named."""
    name = read_toml(folder.settings, VERSION).get("task")
    return configure({"task": name}, folder.settings).as_return if find_task(name) else None


def learning_section(folder: RunFolder) -> Section:
    """Draw the learning curves from the run's log, which may be of an older version, edited, or still growing."""
    log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), _as_return(folder)).read()
    if not log[KEY]:
        raise UserError(f"{folder.log}: not a run's log, or it has no generation yet")
    return Section("Evolution", pictures=[learning_picture(log)])
