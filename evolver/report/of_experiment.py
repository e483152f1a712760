"""The sections of a report on an experiment."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from evolver.drawing.canvas import (
    BLUE,
    FAINT,
    INK,
    VERMILION,
    WIDTH,
    Picture,
    new_figure,
    series_style,
    show_whole_numbers,
)
from evolver.drawing.section import Section
from evolver.experiments.results import Results
from evolver.experiments.statistics import Sample
from evolver.experiments.tables import comparison_tables


def _paint_sample(axes: Axes, row: int, sample: Sample, published: Sample | None) -> dict[str, Line2D]:
    """Paint one condition's runs on its row, and return each kind of mark that was used, by its meaning."""
    marks = {}
    heights = row + np.linspace(-0.22, 0.22, len(sample.values) + 2)[1:-1]
    kinds = (("a run", ~sample.censored, "o", BLUE), ("a run that was cut off", sample.censored, ">", VERMILION))
    for meaning, chosen, marker, colour in kinds:
        if chosen.any():
            [marks[meaning]] = axes.plot(sample.values[chosen], heights[chosen], marker, color=colour, markersize=3.5)
    median, _, _ = sample.median()
    if np.isfinite(median):
        [marks["median"]] = axes.plot(median, row, "|", color=INK, markersize=22, markeredgewidth=1.5)
    if published:
        below = np.full(len(published.values), row + 0.36)
        [marks["published"]] = axes.plot(published.values, below, "x", color=FAINT, markersize=4)
    return marks


def _distributions_picture(results: Results, name: str) -> Picture:
    samples = results.samples()
    published = results.published()
    figure, axes = new_figure(WIDTH, 0.55 * len(samples) + 1.2)
    marks: dict[str, Line2D] = {}
    for row, (condition, sample) in enumerate(samples.items()):
        marks |= _paint_sample(axes, row, sample, published.get(condition))
    axes.set_yticks(range(len(samples)), [textwrap.fill(condition, 24) for condition in samples])
    axes.set(xlabel=results.label, ylim=(len(samples) - 0.4, -0.6))
    _, right = axes.get_xlim()
    if right > 100:
        show_whole_numbers(axes.xaxis)
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=4, markerscale=0.8)
    return Picture(name, "Every run of every condition.", figure)


def _solved_picture(results: Results) -> Picture:
    samples = results.samples()
    figure, axes = new_figure(WIDTH, 3.2 + 0.2 * (len(samples) // 3))
    end = max(sample.values.max() for sample in samples.values())
    lines = []
    for index, sample in enumerate(samples.values()):
        efforts, shares = sample.solved_by()
        if shares[-1] == 1:  # with every run solved, the curve is known to the end
            efforts = np.append(efforts, end)
            shares = np.append(shares, 1)
        lines += axes.step([0, *efforts], [0, *(100 * shares)], where="post", **series_style(index))
    axes.set(xlabel=results.plan.measure, ylabel="runs solved (%)", ylim=(-2, 102))
    show_whole_numbers(axes.xaxis)
    figure.legend(lines, [textwrap.shorten(name, 32) for name in samples], loc="outside upper center", ncols=3)
    return Picture("solved", "Kaplan-Meier curves: the share of runs solved by each point.", figure)


def _comparison_section(results: Results) -> Section:
    pictures = [_distributions_picture(results, "distributions")]
    if results.is_effort:
        pictures.append(_solved_picture(results))
    if by_score := results.by_score():
        pictures.append(_distributions_picture(by_score, "scores"))
    return Section("Results", pictures=pictures, tables=comparison_tables(results))


def experiment_sections(results: Results, workers: int) -> list[Section]:
    """Compare the conditions, and then let each task analyse its own."""
    groups = results.by_task_type()
    of_tasks = []
    for task_type, conditions in groups.items():
        of_tasks += task_type.experiment_sections(conditions, workers)
    # Bare scores that the plan doesn't compare may each be on a scale of their own.
    has_nothing_to_compare = not results.plan.pairs and not any(task_type.has_success for task_type in groups)
    if of_tasks and has_nothing_to_compare:
        return of_tasks
    return [_comparison_section(results), *of_tasks]
