"""Charts of the gantry's analyses."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from evolver.drawing.canvas import BLUE, LINE, WIDTH, Picture, new_figure
from evolver.scoring.measure import SCORE, SUCCESS, Measure, Tally, telling_measure
from evolver.tasks.gantry.failures import Failures
from evolver.tasks.gantry.steering import Blindfold
from evolver.tasks.gantry.sweeps import Sweep

AXIS_LABELS = {SUCCESS: "success (%)", SCORE: "score (points)"}
SHORTFALL_LABELS = {SUCCESS: "failures (%)", SCORE: "score missed (points)"}


def _in_points(tallies: Iterable[Tally], measure: Measure) -> NDArray[np.float64]:
    """Return a row for each tally: its measure, and the two ends of the interval."""
    return np.array([[100 * value for value in tally.estimate(measure)] for tally in tallies])


def _plot(axes: Axes, places: Sequence[float] | Sequence[str], estimates: NDArray[np.float64], style: str) -> None:
    middles = estimates[:, 0]
    ends = np.sort(estimates[:, 1:], axis=1)
    margins = [middles - ends[:, 0], ends[:, 1] - middles]
    axes.errorbar(places, middles, margins, fmt=style, color=BLUE, markersize=3, linewidth=1)


def blindfold_picture(test: Blindfold, measure: Measure) -> Picture:
    """Chart how a genome does when the targets vanish."""
    figure, axes = new_figure(4.0, 2.6)
    _plot(axes, [100 * share for share in test.tallies], _in_points(test.tallies.values(), measure), "o-")
    axes.set(xlabel="way left when the targets vanish (%)", ylabel=AXIS_LABELS[measure], ylim=(-2, 102))
    return Picture("blindfold", "A ballistic controller stays high to the right.", figure)


def failures_picture(found: Failures) -> Picture:
    """Chart how far a genome falls short under each condition."""
    measure = telling_measure(found.overall.success)
    figure, grid = new_figure(WIDTH, 3.9, 2, 4, sharey=True)
    for axes, (label, tallies) in zip(grid.flat, found.by.items(), strict=True):
        _plot(axes, list(tallies), 100 - _in_points(tallies.values(), measure), "o")
        axes.set(xlabel=label, xlim=(-0.5, len(tallies) - 0.5))
        axes.tick_params("x", labelsize=7, labelrotation=60 if len(tallies) > 3 else 0)
    for axes in grid[:, 0]:
        axes.set(ylabel=SHORTFALL_LABELS[measure], ylim=(0, None))
    what = "How often it fails" if measure == SUCCESS else "How far its score falls short"
    return Picture("failures", f"{what} under each condition, with 95% intervals.", figure)


def sweeps_picture(sweeps: Sequence[Sweep], measure: Measure) -> Picture:
    """Chart how a genome does inside and outside the ranges that it was evolved for."""
    figure, grid = new_figure(WIDTH, 3.7, 2, 4, sharey=True)
    for axes, sweep in zip(grid.flat, sweeps, strict=True):
        values = list(sweep.tallies)
        axes.axvspan(*sweep.evolved, color=LINE, linewidth=2)
        _plot(axes, values, _in_points(sweep.tallies.values(), measure), "o-")
        margin = 0.05 * np.ptp(values)
        axes.set(xlabel=sweep.label, ylim=(-3, 103), xlim=(min(values) - margin, max(values) + margin))
    for axes in grid[:, 0]:
        axes.set_ylabel(AXIS_LABELS[measure])
    caption = f"{measure.capitalize()} with one thing held at a value, with 95% intervals. Grey is the evolved range."
    return Picture("robustness", caption, figure)
