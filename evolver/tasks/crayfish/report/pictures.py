"""Figures of the crayfish's structures and lives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from evolver.drawing.canvas import BLUE, DASHES, FAINT, INK, SERIES, VERMILION, WIDTH, Picture, new_figure
from evolver.experiments.statistics import mean_margin
from evolver.tasks.crayfish.probes import CHOICES, summed_inhibition
from evolver.tasks.crayfish.study import Learned
from protocol.networks.inhibition import ACTS_FROM, MOST_EXCITATION, as_matrices
from sim.worlds.crayfish.settings import BEHAVIOURS, SIDE


def _grid(count: int, height: float, **options: Any) -> tuple[Any, list[Any]]:
    columns = min(count, 2)
    figure, grid = new_figure(
        WIDTH if columns > 1 else 4.4, height * -(-count // 2), -(-count // 2), columns, squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.set_visible(False)
    return figure, list(grid.flat[:count])


def matrices_picture(groups: dict[str, Any]) -> Picture:
    """Each group is levels[structure, link]."""
    figure, panels = _grid(len(groups), 3.7)
    for axes, (name, levels) in zip(panels, groups.items(), strict=True):
        means, spreads = as_matrices(levels.mean(axis=0), np.nan), as_matrices(levels.std(axis=0))
        axes.imshow(means, "Blues", vmin=0.8, vmax=3.2)
        for (row, column), mean in np.ndenumerate(means):
            if row != column:
                text = f"{mean:.1f}\n±{spreads[row, column]:.1f}" if len(levels) > 1 else f"{mean:.0f}"
                axes.text(column, row, text, ha="center", va="center", size=7, color="white" if mean > 2.2 else INK)
        axes.set_xticks(range(len(BEHAVIOURS)), BEHAVIOURS, rotation=45, ha="right", rotation_mode="anchor", size=7)
        axes.set_yticks(range(len(BEHAVIOURS)), BEHAVIOURS, size=7)
        axes.set(title=name, xlabel="inhibiting", ylabel="inhibited")
    return Picture(
        "inhibition", "Each link's level, from 1 (weak) to 3 (strong); over several runs, its mean ± SD.", figure
    )


def summed_picture(groups: dict[str, Any]) -> Picture:
    figure, panels = _grid(len(groups), 2.5, sharey=True)
    places = np.arange(len(BEHAVIOURS))
    for axes, (name, levels) in zip(panels, groups.items(), strict=True):
        bars = [
            axes.bar(
                places + shift, sums.mean(axis=0), 0.38, yerr=sums.std(axis=0) if len(levels) > 1 else None, **style
            )
            for sums, shift, style in zip(
                summed_inhibition(levels),
                (-0.2, 0.2),
                ({"color": BLUE}, {"color": "white", "edgecolor": VERMILION, "hatch": "////"}),
                strict=True,
            )
        ]
        axes.set_xticks(places, BEHAVIOURS, rotation=45, ha="right", rotation_mode="anchor", size=7)
        axes.set(title=name, ylabel="sum of six levels")
    figure.legend(bars, ["given to others", "received"], loc="outside upper center", ncols=2)
    return Picture(
        "summed",
        "Summed inhibition. The thesis ranks behaviours by what they give. Any bars are the SD over runs.",
        figure,
    )


def choices_picture(counts: Any) -> Picture:
    figure, axes = new_figure(4.0, 2.6)
    margins = mean_margin(counts)
    axes.bar_label(axes.barh(CHOICES, counts.mean(axis=0), xerr=margins, color=BLUE), fmt="%.0f", padding=3, size=8)
    axes.set(xlabel="steps per life", ylim=(len(CHOICES) - 0.4, -0.6))
    axes.margins(x=0.12)
    return Picture(
        "choices", f"How often each behaviour is chosen, over {len(counts)} lives, with 95% intervals.", figure
    )


def convergence_picture(conditions: Sequence[Learned]) -> Picture:
    figure, axes = new_figure(WIDTH, 3.2)
    lines = []
    for index, one in enumerate(conditions):
        generations, _, mean, _ = one.curves.mean(axis=0).T
        lines += axes.plot(
            generations,
            100 * mean / mean[-10:].mean(),
            color=SERIES[index % len(SERIES)],
            linestyle=DASHES[index % len(DASHES)],
        )
    axes.set(xlabel="generation", ylabel="mean fitness (% of its final level)")
    figure.legend(lines, [one.name for one in conditions], loc="outside upper center", ncols=3)
    return Picture("convergence", "The population's mean fitness, averaged over runs.", figure)


def paint_life(panels: Sequence[Any], replay: dict[str, Any], frame: int) -> None:
    """As player.js does."""
    (pond, bars, energy), life = panels, replay["trials"][0]
    pond.add_patch(Rectangle(replay["shelter"][:2], *replay["shelter"][2:], facecolor="#d3d9e0", edgecolor=FAINT))
    for key, colour, marker in (("food", SERIES[2], "D"), ("crayfish", BLUE, "o"), ("predator", VERMILION, "^")):
        pond.plot(*life[key][frame], marker, color=colour)
    pond.set(xlim=(0, SIDE), ylim=(0, SIDE), aspect=1, xlabel="x", ylabel="y", title=f"step {life['steps'][frame]:,}")
    bars.barh(
        BEHAVIOURS,
        life["activations"][frame],
        color=[VERMILION if name == life["choices"][frame] else BLUE for name in BEHAVIOURS],
    )
    bars.axvline(ACTS_FROM, color=FAINT, linestyle="--")
    bars.set(xlim=(0, MOST_EXCITATION), ylim=(len(BEHAVIOURS) - 0.4, -0.6), xlabel="activation")
    energy.plot(life["steps"][: frame + 1], life["energy"][: frame + 1], color=BLUE)
    energy.set(xlim=(0, life["steps"][-1]), ylim=(0, max(2.5, *life["energy"])), xlabel="step", ylabel="energy")
