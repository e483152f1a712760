"""An experiment's finished runs, as samples, tables and CSV files."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from evolver.experiments.job import Outcome
from evolver.experiments.plan import Plan
from evolver.experiments.statistics import Comparison, Sample, compare, corrected
from evolver.experiments.store import Store
from evolver.settings import Settings
from evolver.tables import Table, escape, to_csv

LISTED_RUNS = 10
COLUMNS = (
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
LABELS = {
    "generations": "generations to success",
    "trials": "trials simulated to success",
    "success": "success in fresh trials",
    "score": "mean score in fresh trials",
}


@dataclass(frozen=True)
class Results:
    plan: Plan
    settings: dict[str, Settings]
    outcomes: dict[str, list[Outcome]]  # of the conditions that have any

    @classmethod
    def load(cls, store: Store) -> "Results":
        manifest = store.manifest()
        outcomes: dict[str, list[Outcome]] = {}
        for outcome in store.outcomes(manifest.plan):
            outcomes.setdefault(outcome.condition, []).append(outcome)
        return cls(manifest.plan, manifest.settings, outcomes)

    @property
    def is_effort(self) -> bool:
        """Whether the measure is a cost of success, which a run that was cut off has only partly paid."""
        return self.plan.measure in ("generations", "trials")

    def _value(self, outcome: Outcome, level: float | None) -> tuple[float, bool]:
        if level and self.is_effort:
            for generation, trials, success in outcome.tests:
                if success >= level:
                    return generation if self.plan.measure == "generations" else trials, False
        return getattr(outcome, self.plan.measure), self.is_effort and not outcome.solved

    def samples(self, level: float | None = None) -> dict[str, Sample]:
        """With a `level`, each run counts as solved once it passed the paper's test at that level."""
        return {
            name: Sample(*map(np.array, zip(*(self._value(outcome, level) for outcome in outcomes), strict=True)))
            for name, outcomes in self.outcomes.items()
        }

    def published(self) -> dict[str, Sample]:
        """A published figure at the limit on generations is a run that was cut off."""
        limits = {
            name: self.plan.measure == "generations" and own.stop.generations for name, own in self.settings.items()
        }
        return {
            name: Sample(np.array(values), np.array(values) >= (limits[name] or math.inf))
            for name, values in self.plan.published.items()
        }

    def _number(self, value: float, sample: Sample) -> str:
        if math.isnan(value):
            return "?"
        if math.isinf(value):
            return f">{sample.values[sample.censored].min():,.0f}"
        return f"{value:,.0f}" if self.is_effort or value >= 1000 else f"{value:.3f}"

    def _runs_table(self, samples: dict[str, Sample]) -> Table:
        """Laid out like the paper's Table 1."""
        columns = []
        for name, sample in samples.items():
            shown = [self._number(value, sample) for value in np.sort(sample.ranked)]
            if name in self.plan.published:
                theirs = self.published()[name]
                given = [self._number(value, theirs) for value in np.sort(theirs.ranked)]
                shown = [f"{ours} ({other})" for ours, other in zip_longest(shown, given, fillvalue="")]
            columns.append(shown)
        rows = [[str(rank), *cells] for rank, cells in enumerate(zip_longest(*columns, fillvalue=""), 1)]
        note = "Published figures are in brackets." if self.plan.published else ""
        return Table("Each run, in order", ["run", *samples], rows, note)

    def _summary_table(self, title: str, samples: dict[str, Sample]) -> Table:
        rows = []
        for name, sample in samples.items():
            median, low, high = (self._number(value, sample) for value in sample.median())
            values = sample.values
            spread = [
                values.mean(),
                values.std(ddof=1) if len(values) > 1 else math.nan,
                sample.ranked.min(),
                sample.ranked.max(),
            ]
            count = f"{np.count_nonzero(~sample.censored)} of {len(values)}" if self.is_effort else str(len(values))
            rows.append([name, count, median, f"{low} to {high}", *(self._number(value, sample) for value in spread)])
        note = "Mean and SD count a run that was cut off at its limit, so they understate it."
        head = [
            "condition",
            "solved" if self.is_effort else "runs",
            "median",
            "95% interval",
            "mean",
            "SD",
            "least",
            "most",
        ]
        return Table(title, head, rows, note if any(sample.censored.any() for sample in samples.values()) else "")

    def comparisons(self, samples: dict[str, Sample]) -> dict[tuple[str, str], Comparison]:
        enough = {name for name, sample in samples.items() if len(sample.values) > 1}
        return {pair: compare(samples[pair[0]], samples[pair[1]]) for pair in self.plan.pairs if set(pair) <= enough}

    def _tests_table(self, title: str, samples: dict[str, Sample]) -> Table:
        tests = self.comparisons(samples)
        adjusted = zip(
            *(corrected([getattr(test, name) for test in tests.values()]) for name in ("p", "log_rank_p")), strict=True
        )
        rows = [
            [
                " against ".join(pair),
                "{:.2f}, {:.2f}".format(*test.mean_ranks),
                f"{test.u:.1f}",
                f"{test.p:.2g} ({p:.2g})",
                "{:.2f} ({:.2f} to {:.2f})".format(test.first_lower, *test.interval),
                f"{test.log_rank_p:.2g} ({log_rank_p:.2g})",
            ][: None if self.is_effort else -1]
            for (pair, test), (p, log_rank_p) in zip(tests.items(), adjusted, strict=True)
        ]
        head = [
            "comparison",
            "mean ranks",
            "U",
            "p (adjusted)",
            "chance that the first is lower",
            "log-rank p (adjusted)",
        ]
        return Table(title, head[: None if self.is_effort else -1], rows)

    def tables(self) -> list[Table]:
        ours, label, level = self.samples(), LABELS[self.plan.measure].capitalize(), self.plan.easier_success
        views = {"": ours}
        if level and self.is_effort:
            views[f", with the success level at {level:.0%}"] = self.samples(level)
        if self.plan.published:
            views[", as published"] = self.published()
        tables = [self._runs_table(ours)] if max(len(runs) for runs in self.outcomes.values()) <= LISTED_RUNS else []
        for suffix, samples in views.items():
            tables += [
                self._summary_table(label + suffix, samples),
                self._tests_table("Mann-Whitney U" + suffix, samples),
            ]
        return [table for table in tables if table.rows]

    def save(self, store: Store, more: list[Table], tell: Callable[[str], None]) -> str:
        """Write the CSV files and the tables, and return the tables' text."""
        runs = [outcome for outcomes in self.outcomes.values() for outcome in outcomes]
        files = [store.genome_path(run.condition, run.repeat).relative_to(store.path).as_posix() for run in runs]
        rows = [[*(getattr(run, column) for column in COLUMNS), file] for run, file in zip(runs, files, strict=True)]
        store.save_table("results.csv", to_csv([*COLUMNS, "file"], rows), tell)
        if self.is_effort:
            curves = [
                (name, *point)
                for name, sample in self.samples().items()
                for point in zip(*sample.solved_by(), strict=True)
            ]
            store.save_table("solved.csv", to_csv(["condition", self.plan.measure, "share_solved"], curves), tell)
        text = "\n\n".join(
            [f"# {escape(self.plan.title or store.path.name)}", *(table.markdown() for table in self.tables() + more)]
        )
        store.save_table("results.md", f"{text}\n".encode(errors="replace"), tell)
        return text
