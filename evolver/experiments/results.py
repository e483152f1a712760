"""An experiment's finished runs, as samples, tables and CSV files."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from evolver.core.measure import COMMON_SUCCESS
from evolver.core.problem import returns_of
from evolver.core.settings import Settings
from evolver.experiments.job import FinishedRun
from evolver.experiments.plan import ExperimentPlan
from evolver.experiments.statistics import Comparison, Sample, compare, corrected
from evolver.experiments.store import Store
from evolver.support.tables import Table, escape, to_csv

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
    plan: ExperimentPlan
    settings: dict[str, Settings]
    outcomes: dict[str, list[FinishedRun]]  # of the conditions that have any

    @classmethod
    def load(cls, store: Store) -> "Results":
        manifest = store.manifest()
        outcomes: dict[str, list[FinishedRun]] = {}
        for outcome in store.outcomes(manifest.plan):
            outcomes.setdefault(outcome.condition, []).append(outcome)
        results = cls(manifest.plan, manifest.settings, outcomes)
        lacks_success = any(run.success is None for run in results.runs)
        return results._measured_by_score() if manifest.plan.measure == "success" and lacks_success else results

    @property
    def runs(self) -> list[FinishedRun]:
        """Every finished run, condition after condition."""
        return [outcome for outcomes in self.outcomes.values() for outcome in outcomes]

    @cached_property
    def _as_returns(self) -> dict[str, Callable[[float], float] | None]:
        return {name: returns_of(self.settings[name].task) for name in self.outcomes}

    def mean_return(self, outcome: FinishedRun) -> float | None:
        """Return a run's score as a mean return, or None if its task is no Gymnasium environment."""
        as_return = self._as_returns[outcome.condition]
        return as_return(outcome.score) if as_return else None

    @property
    def _is_in_returns(self) -> bool:
        return self.plan.measure == "score" and all(self._as_returns.values())

    @property
    def label(self) -> str:
        """What the values of `samples` are."""
        return "mean return in fresh episodes" if self._is_in_returns else LABELS[self.plan.measure]

    def _measured_by_score(self) -> "Results":
        return replace(self, plan=self.plan.model_copy(update={"measure": "score", "published": {}}))

    def by_score(self) -> "Results | None":
        """Return the same runs measured by score, if the plan's measure can't tell how good some of them are."""
        if self.plan.measure == "score":
            return None
        if self.is_effort:
            has_gaps = not all(run.solved for run in self.runs)
        else:
            has_gaps = any((run.success or 0.0) < COMMON_SUCCESS for run in self.runs)
        return self._measured_by_score() if has_gaps or any(self._as_returns.values()) else None

    @property
    def is_effort(self) -> bool:
        """Whether the measure is a cost of success, which a run that was cut off has only partly paid."""
        return self.plan.measure in ("generations", "trials")

    def _value(self, outcome: FinishedRun, level: float | None) -> tuple[float, bool]:
        if self._is_in_returns and (mean_return := self.mean_return(outcome)) is not None:
            return mean_return, False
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
        return f"{value:,.0f}" if self.is_effort or abs(value) >= 1000 else f"{value:.3f}"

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
        ours, label, level = self.samples(), self.label.capitalize(), self.plan.easier_success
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
        if scores := self.by_score():
            tables += [
                scores._summary_table(scores.label.capitalize(), scores.samples()),
                scores._tests_table(f"Mann-Whitney U, by {scores.label}", scores.samples()),
            ]
        return [table for table in tables if table.rows]

    def _runs_csv(self, store: Store) -> bytes:
        has_returns = any(self._as_returns.values())
        rows = []
        for run in self.runs:
            row = [getattr(run, column) for column in COLUMNS]
            row.append(store.genome_path(run.condition, run.repeat).relative_to(store.path).as_posix())
            rows.append([*row, self.mean_return(run)] if has_returns else row)
        return to_csv([*COLUMNS, "file", "mean_return"] if has_returns else [*COLUMNS, "file"], rows)

    def save(self, store: Store, more: list[Table], tell: Callable[[str], None]) -> str:
        """Write the CSV files and the tables, and return the tables' text."""
        store.save_table("results.csv", self._runs_csv(store), tell)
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
