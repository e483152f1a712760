"""An experiment's results as tables, and as the files in its folder."""

import math
from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from evolver.experiments.results import Results
from evolver.experiments.statistics import Sample, corrected
from evolver.scoring.wording import decimals_for
from evolver.support.tables import Table, escape, to_csv

LISTED_RUNS = 10  # with more in a condition, the runs aren't listed one by one
CSV_COLUMNS = (
    "condition",
    "repeat",
    "seed",
    "solved",
    "generations",
    "trials",
    "seconds",
    "success",
    "score",
    "nodes",
    "genome",
)
UNKNOWN = "?"


def _number(results: Results, value: float, sample: Sample) -> str:
    if math.isnan(value):
        return UNKNOWN
    if math.isinf(value):
        return f">{sample.values[sample.censored].min():,.0f}"
    is_large = results.is_effort or abs(value) >= 1000
    decimals = max(3, decimals_for(np.abs(sample.values).max(), 3)) if results.is_in_own_units else 3
    return f"{value:,.0f}" if is_large else f"{value:.{decimals}f}"


def _in_order(results: Results, sample: Sample) -> list[str]:
    return [_number(results, value, sample) for value in np.sort(sample.ranked)]


def _runs_table(results: Results, samples: dict[str, Sample]) -> Table:
    """Lay the runs out like the paper's Table 1."""
    published = results.published()
    columns = []
    for name, sample in samples.items():
        column = _in_order(results, sample)
        if name in published:
            pairs = zip_longest(column, _in_order(results, published[name]), fillvalue="")
            column = [f"{ours} ({theirs})" for ours, theirs in pairs]
        columns.append(column)
    rows = [[str(rank), *cells] for rank, cells in enumerate(zip_longest(*columns, fillvalue=""), 1)]
    note = "Published figures are in brackets." if published else ""
    return Table("Each run, in order", ["run", *samples], rows, note)


def _summary_row(results: Results, name: str, sample: Sample) -> list[str]:
    values = sample.values
    count = f"{np.count_nonzero(~sample.censored)} of {len(values)}" if results.is_effort else str(len(values))
    median, low, high = [_number(results, value, sample) for value in sample.median()]
    interval = "too few runs" if low == high == UNKNOWN else f"{low} to {high}"
    deviation = values.std(ddof=1) if len(values) > 1 else math.nan
    spread = (values.mean(), deviation, sample.ranked.min(), sample.ranked.max())
    return [name, count, median, interval, *(_number(results, value, sample) for value in spread)]


def _summary_table(results: Results, title: str, samples: dict[str, Sample]) -> Table:
    counted = "solved" if results.is_effort else "runs"
    head = ["condition", counted, "median", "95% interval", "mean", "SD", "least", "most"]
    rows = [_summary_row(results, name, sample) for name, sample in samples.items()]
    note = ""
    if any(sample.censored.any() for sample in samples.values()):
        note = "Mean and SD count a run that was cut off at its limit, so they understate it."
    return Table(title, head, rows, note)


def _tests_table(results: Results, title: str, samples: dict[str, Sample]) -> Table:
    tests = results.comparisons(samples)
    adjusted = corrected([test.p for test in tests.values()])
    adjusted_log_rank = corrected([test.log_rank_p for test in tests.values()])
    head = ["comparison", "mean ranks", "U", "p (adjusted)", "chance that the first is lower"]
    if results.is_effort:
        head.append("log-rank p (adjusted)")
    rows = []
    for place, (pair, test) in enumerate(tests.items()):
        row = [
            " against ".join(pair),
            "{:.2f}, {:.2f}".format(*test.mean_ranks),
            f"{test.u:.1f}",
            f"{test.p:.2g} ({adjusted[place]:.2g})",
            "{:.2f} ({:.2f} to {:.2f})".format(test.first_lower, *test.interval),
        ]
        if results.is_effort:
            row.append(f"{test.log_rank_p:.2g} ({adjusted_log_rank[place]:.2g})")
        rows.append(row)
    return Table(title, head, rows)


def comparison_tables(results: Results) -> list[Table]:
    """Return the tables that compare the conditions, whatever their tasks."""
    ours = results.samples()
    views = {"": ours}
    level = results.plan.easier_success
    if level and results.is_effort:
        views[f", with the success level at {level:.0%}"] = results.samples(level)
    if results.plan.published:
        views[", as published"] = results.published()
    tables = []
    if max(len(runs) for runs in results.outcomes.values()) <= LISTED_RUNS:
        tables.append(_runs_table(results, ours))
    for suffix, samples in views.items():
        tables.append(_summary_table(results, results.label.capitalize() + suffix, samples))
        tables.append(_tests_table(results, "Mann-Whitney U" + suffix, samples))
    if by_score := results.by_score():
        tables.append(_summary_table(by_score, by_score.label.capitalize(), by_score.samples()))
        tables.append(_tests_table(by_score, f"Mann-Whitney U, by {by_score.label}", by_score.samples()))
    return [table for table in tables if table.rows]


def _runs_csv(results: Results) -> bytes:
    store = results.store
    head = [*CSV_COLUMNS, "file"]
    rows = []
    for run in results.runs:
        row = [getattr(run, column) for column in CSV_COLUMNS]
        row.append(store.genome_path(run.condition, run.repeat).relative_to(store.path).as_posix())
        rows.append(row)
    return to_csv(head, rows)


def _solved_csv(results: Results) -> bytes:
    rows = []
    for name, sample in results.samples().items():
        efforts, shares = sample.solved_by()
        rows += [(name, effort, share) for effort, share in zip(efforts, shares, strict=True)]
    return to_csv(["condition", results.plan.measure, "share_solved"], rows)


def save_results(results: Results, workers: int, tell: Callable[[str], None]) -> str:
    """Write the CSV files and the tables, with any that the tasks add. Return the tables' text."""
    store = results.store
    tables = comparison_tables(results)
    for task_type, conditions in results.by_task_type().items():
        tables += task_type.experiment_tables(conditions, workers)
    title = f"# {escape(results.plan.title or store.path.name)}"
    text = "\n\n".join([title, *(table.markdown() for table in tables)])
    store.save_table("results.csv", _runs_csv(results), tell)
    if results.is_effort:
        store.save_table("solved.csv", _solved_csv(results), tell)
    store.save_table("results.md", f"{text}\n".encode(errors="replace"), tell)
    return text
