"""Named values over time, in panels that share their time axis."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from evolver.drawing.canvas import WIDTH, new_figure, series_style

MOST_LINES = 8  # in one panel


def timelines(panels: Sequence[tuple[str, Mapping[str, Any]]], times: Any, time_label: str) -> Figure:
    """Draw each panel's first lines, by name. One whose only line has no name is drawn low, with no legend."""
    shown = [(title, lines) for title, lines in panels if lines]
    heights = [0.6 if "" in lines else 1.5 for _, lines in shown]
    figure, grid = new_figure(WIDTH, sum(heights) + 0.6, len(shown), sharex=True, height_ratios=heights, squeeze=False)
    for axes, (title, lines) in zip(grid.flat, shown, strict=True):
        names = list(lines)[:MOST_LINES]
        drawn = []
        for index, name in enumerate(names):
            values = lines[name]
            drawn += axes.plot(times[: len(values)], values, linewidth=1, **series_style(index))
        axes.set_ylabel(title)
        if any(names):
            axes.legend(drawn, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
    grid[-1, 0].set_xlabel(time_label)
    return figure
