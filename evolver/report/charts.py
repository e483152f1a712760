"""Charts of measurements: analyses, learning curves and experiments."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from evolver.analysis.lesions import Lesions
from evolver.core.measure import SCORE, SUCCESS, Measure, Tally, telling_measure
from evolver.drawing.canvas import BLUE, DASHES, FAINT, INK, LINE, SERIES, VERMILION, WIDTH, Picture, new_figure
from evolver.experiments.statistics import Sample
from evolver.tasks.gantry.failures import Failures, Sweep
from evolver.tasks.gantry.steering import Blindfold

MOST_LESIONS, MOST_POINTS = 24, 500
AXIS_LABELS = {SUCCESS: "success (%)", SCORE: "score (points)"}


def _with_intervals(
    axes: Any, places: Sequence[Any], tallies: Sequence[Tally], measure: Measure, style: str, failures: bool = False
) -> None:
    middle, low, high = 100 * np.array([tally.estimate(measure) for tally in tallies]).T
    values, errors = (
        (100 - middle, [high - middle, middle - low]) if failures else (middle, [middle - low, high - middle])
    )
    axes.errorbar(places, values, errors, fmt=style, color=BLUE, markersize=3, linewidth=1)


def _plain_numbers(axis: Any, ticks: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(ticks, integer=True))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def lesions_picture(lesions: Lesions) -> Picture:
    unit = lesions.measures[0]
    figure, grid = new_figure(WIDTH, 0.17 * min(MOST_LESIONS, len(lesions.each)) + 0.9, 1, 3, sharex=True)
    groups = {"nodes": ("node",), "links": ("link",), "senses and gas": ("pixel", "emitter", "gas")}
    for axes, (title, parts) in zip(grid, groups.items(), strict=True):
        everything = [lesion for lesion in lesions.each if lesion.part in parts]
        shown = everything[:MOST_LESIONS]
        axes.axvline(0, color=LINE)
        for row, lesion in enumerate(shown):
            style = {"color": VERMILION} if lesion.matters else {"color": FAINT, "markerfacecolor": "white"}
            loss = lesion.losses[unit]
            margins = [[100 * (loss.cost - loss.low)], [100 * (loss.high - loss.cost)]]
            axes.errorbar(100 * loss.cost, row, xerr=margins, fmt="o", markersize=4, **style)
        axes.set_yticks(range(len(shown)), [lesion.name for lesion in shown], size=8)
        more = f" (top {len(shown)} of {len(everything)})" if len(shown) < len(everything) else ""
        axes.set(ylim=(max(len(shown), 1) - 0.4, -0.6), title=title + more, xlabel=f"{unit} lost (points)")
    return Picture(
        "lesions",
        "What switching off each part costs, with 95% intervals. Filled points surely cost over a hundredth "
        "of its success or of its score.",
        figure,
    )


def blindfold_picture(test: Blindfold, measure: Measure) -> Picture:
    figure, axes = new_figure(4.0, 2.6)
    _with_intervals(axes, [100 * share for share in test.tallies], list(test.tallies.values()), measure, "o-")
    axes.set(xlabel="way left when the targets vanish (%)", ylabel=AXIS_LABELS[measure], ylim=(-2, 102))
    return Picture("blindfold", "A ballistic controller stays high to the right.", figure)


def failures_picture(found: Failures) -> Picture:
    measure = telling_measure(found.overall.success)
    figure, grid = new_figure(WIDTH, 3.9, 2, 4, sharey=True)
    for axes, (label, tallies) in zip(grid.flat, found.by.items(), strict=True):
        _with_intervals(axes, list(tallies), list(tallies.values()), measure, "o", failures=True)
        axes.set(xlabel=label, xlim=(-0.5, len(tallies) - 0.5))
        axes.tick_params("x", labelsize=7, labelrotation=60 if len(tallies) > 3 else 0)
    for axes in grid[:, 0]:
        axes.set(ylabel="failures (%)" if measure == SUCCESS else "score missed (points)", ylim=(0, None))
    what = "How often it fails" if measure == SUCCESS else "How far its score falls short"
    return Picture("failures", f"{what} under each condition, with 95% intervals.", figure)


def sweeps_picture(sweeps: Sequence[Sweep], measure: Measure) -> Picture:
    figure, grid = new_figure(WIDTH, 3.7, 2, 4, sharey=True)
    for axes, sweep in zip(grid.flat, sweeps, strict=True):
        axes.axvspan(*sweep.evolved, color=LINE, linewidth=2)
        _with_intervals(axes, list(sweep.tallies), list(sweep.tallies.values()), measure, "o-")
        axes.set(
            xlabel=sweep.label,
            ylim=(-3, 103),
            xlim=np.array([min(sweep.tallies), max(sweep.tallies)])
            + np.ptp(list(sweep.tallies)) * np.array([-0.05, 0.05]),
        )
    for axes in grid[:, 0]:
        axes.set_ylabel(AXIS_LABELS[measure])
    return Picture(
        "robustness",
        f"{measure.capitalize()} with one thing held at a value, with 95% intervals. Grey is the evolved range.",
        figure,
    )


def learning_picture(log: Mapping[str, Sequence[float]]) -> Picture:
    """Draw the columns of a run's CSV: as returns where it has those, and otherwise as scores beside success."""
    figure, (top, bottom) = new_figure(WIDTH, 4.2, 2, sharex=True, height_ratios=[3, 1.2])
    count = len(log["generation"])
    groups = np.array_split(np.arange(count), min(count, MOST_POINTS))

    def has(column: str) -> bool:
        return bool(np.isfinite(log.get(column, ())).any())

    def smoothed(column: str) -> Any:
        values = np.array(log[column])
        return [values[group].mean() for group in groups]

    def draw(axes: Any, column: str, **style: Any) -> None:
        if has(column):
            axes.plot(smoothed("generation"), smoothed(column), marker="o" if count < 10 else "", **style)

    unit, suffix = ("return", "return") if has("validated_return") else ("score", "fitness")
    draw(top, f"best_{suffix}", color=FAINT, linewidth=0.7, label=f"best {unit}")
    draw(top, f"mean_{suffix}", color=BLUE, linestyle="--", linewidth=1, label=f"mean {unit}")
    draw(top, f"validated_{unit}", color=VERMILION, linewidth=2, label=f"validated {unit}")
    top.set_ylabel(unit)
    if unit == "score":
        if np.nansum(log.get("validated_success", ())):
            draw(top, "validated_success", color=INK, linewidth=1.5, linestyle=":", label="validated success")
            top.set_ylabel("score or success (share)")
        draw(top, "v1_best_fitness", color=FAINT, linewidth=0.7, linestyle=":", label="best fitness (older log)")
        draw(top, "v1_mean_fitness", color=BLUE, linewidth=1, linestyle=":", label="mean fitness (older log)")
        top.set_ylim(0, None)
    figure.legend(handles=top.lines, loc="outside upper center", ncols=3)
    is_network = has("validated_success") or unit == "return"
    column, label = ("mean_nodes", "mean nodes") if is_network else ("fitness_sd", "SD of score")
    draw(bottom, column, color=INK, linewidth=1)
    bottom.set(xlabel="generation", ylabel=label)
    _plain_numbers(bottom.xaxis, 8)
    averaged = f" Each point is the mean of about {len(groups[0])} generations." if len(groups[0]) > 1 else ""
    return Picture("learning", f"The run's progress.{averaged}", figure)


def distributions_picture(
    samples: dict[str, Sample], published: dict[str, Sample], label: str, title: str = "distributions"
) -> Picture:
    figure, axes = new_figure(WIDTH, 0.55 * len(samples) + 1.2)
    marks: dict[str, Any] = {}
    for row, (name, sample) in enumerate(samples.items()):
        heights = row + np.linspace(-0.22, 0.22, len(sample.values) + 2)[1:-1]
        for kind, chosen, style in (("a run", ~sample.censored, "o"), ("a run that was cut off", sample.censored, ">")):
            if chosen.any():
                colour = BLUE if style == "o" else VERMILION
                [marks[kind]] = axes.plot(sample.values[chosen], heights[chosen], style, color=colour, markersize=3.5)
        if np.isfinite(median := sample.median()[0]):
            [marks["median"]] = axes.plot(median, row, "|", color=INK, markersize=22, markeredgewidth=1.5)
        if name in published:
            values = published[name].values
            [marks["published"]] = axes.plot(values, np.full(len(values), row + 0.36), "x", color=FAINT, markersize=4)
    axes.set_yticks(range(len(samples)), [textwrap.fill(name, 24) for name in samples])
    axes.set(xlabel=label, ylim=(len(samples) - 0.4, -0.6))
    if axes.get_xlim()[1] > 100:
        _plain_numbers(axes.xaxis)
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=4, markerscale=0.8)
    return Picture(title, "Every run of every condition.", figure)


def solved_picture(samples: dict[str, Sample], label: str) -> Picture:
    figure, axes = new_figure(WIDTH, 3.2 + 0.2 * (len(samples) // 3))
    lines, end = [], max(sample.values.max() for sample in samples.values())
    for index, sample in enumerate(samples.values()):
        values, shares = sample.solved_by()
        if shares[-1] == 1:
            values, shares = np.append(values, end), np.append(shares, 1)
        style: Any = {"color": SERIES[index % len(SERIES)], "linestyle": DASHES[index % len(DASHES)]}
        lines += axes.step([0, *values], [0, *100 * shares], where="post", **style)
    axes.set(xlabel=label, ylabel="runs solved (%)", ylim=(-2, 102))
    _plain_numbers(axes.xaxis)
    figure.legend(lines, [textwrap.shorten(name, 32) for name in samples], loc="outside upper center", ncols=3)
    return Picture("solved", "Kaplan-Meier curves: the share of runs solved by each point.", figure)
