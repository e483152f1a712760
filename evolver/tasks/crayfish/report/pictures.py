"""Figures of the crayfish's structures and choices."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from evolver.drawing.canvas import BLUE, INK, VERMILION, WIDTH, Picture, new_figure, series_style
from evolver.scoring.intervals import mean_margin
from evolver.tasks.crayfish.probes import CHOICES, Levels, summed_inhibition
from evolver.tasks.crayfish.study.learned import Learned
from protocol.networks.inhibition import as_matrices
from sim.worlds.crayfish.settings import BEHAVIOURS

PLACES = np.arange(len(BEHAVIOURS))
BAR_WIDTH = 0.38
DARK_FROM = 2.2  # the level from which a cell needs white text


def _panels(count: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    """Return a figure with this many panels, two to a row."""
    rows = math.ceil(count / 2)
    columns = min(count, 2)
    width = WIDTH if columns > 1 else 4.4
    figure, grid = new_figure(width, height * rows, rows, columns, squeeze=False, sharey=share_y)
    for spare in grid.flat[count:]:
        spare.set_visible(False)
    return figure, list(grid.flat[:count])


def _name_behaviours_below(axes: Axes) -> None:
    axes.set_xticks(PLACES, BEHAVIOURS, rotation=45, ha="right", rotation_mode="anchor", size=7)


def _paint_matrix(axes: Axes, levels: Levels) -> None:
    means = as_matrices(levels.mean(axis=0), np.nan)
    spreads = as_matrices(levels.std(axis=0))
    axes.imshow(means, "Blues", vmin=0.8, vmax=3.2)
    for (row, column), mean in np.ndenumerate(means):
        if row != column:
            text = f"{mean:.1f}\n±{spreads[row, column]:.1f}" if len(levels) > 1 else f"{mean:.0f}"
            axes.text(column, row, text, ha="center", va="center", size=7, color="white" if mean > DARK_FROM else INK)
    _name_behaviours_below(axes)
    axes.set_yticks(PLACES, BEHAVIOURS, size=7)


def matrices_picture(groups: dict[str, Levels]) -> Picture:
    """Draw each group of structures as one table. A group is [structure, link]."""
    figure, panels = _panels(len(groups), 3.7)
    for axes, (name, levels) in zip(panels, groups.items(), strict=True):
        _paint_matrix(axes, levels)
        axes.set(title=name, xlabel="inhibiting", ylabel="inhibited")
    caption = "Each link's level, from 1 (weak) to 3 (strong); over several runs, its mean ± SD."
    return Picture("inhibition", caption, figure)


def _spread_over_runs(sums: Levels) -> Levels | None:
    return sums.std(axis=0) if len(sums) > 1 else None


def summed_picture(groups: dict[str, Levels]) -> Picture:
    """Chart the inhibition that each behaviour gives and receives, in each group of structures."""
    figure, panels = _panels(len(groups), 2.5, share_y=True)
    for axes, (name, levels) in zip(panels, groups.items(), strict=True):
        given, received = summed_inhibition(levels)
        given_bars = axes.bar(PLACES - 0.2, given.mean(axis=0), BAR_WIDTH, yerr=_spread_over_runs(given), color=BLUE)
        received_bars = axes.bar(
            PLACES + 0.2,
            received.mean(axis=0),
            BAR_WIDTH,
            yerr=_spread_over_runs(received),
            color="white",
            edgecolor=VERMILION,
            hatch="////",
        )
        _name_behaviours_below(axes)
        axes.set(title=name, ylabel="sum of six levels")
    keys = [given_bars[0], received_bars[0]]
    figure.legend(keys, ["given to others", "received"], loc="outside upper center", ncols=2)
    caption = "Summed inhibition. The thesis ranks behaviours by what they give. Any bars are the SD over runs."
    return Picture("summed", caption, figure)


def choices_picture(counts: NDArray[np.int64]) -> Picture:
    """Chart the steps spent on each behaviour, given them as [life, choice]."""
    figure, axes = new_figure(4.0, 2.6)
    bars = axes.barh(CHOICES, counts.mean(axis=0), xerr=mean_margin(counts), color=BLUE)
    axes.bar_label(bars, fmt="%.0f", padding=3, size=8)
    axes.set(xlabel="steps per life", ylim=(len(CHOICES) - 0.4, -0.6))
    axes.margins(x=0.12)
    caption = f"How often each behaviour is chosen, over {len(counts)} lives, with 95% intervals."
    return Picture("choices", caption, figure)


def convergence_picture(conditions: Sequence[Learned]) -> Picture:
    """Chart how each condition's fitness rose."""
    figure, axes = new_figure(WIDTH, 3.2)
    lines = []
    for index, learned in enumerate(conditions):
        percentages = 100 * learned.mean_fitness / learned.final_fitness
        lines += axes.plot(learned.generations, percentages, **series_style(index))
    axes.set(xlabel="generation", ylabel="mean fitness (% of its final level)")
    figure.legend(lines, [learned.name for learned in conditions], loc="outside upper center", ncols=3)
    return Picture("convergence", "The population's mean fitness, averaged over runs.", figure)
