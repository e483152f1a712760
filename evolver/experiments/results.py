"""An experiment's finished runs, as samples to compare."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from evolver.core.conditions import Condition, ConditionRun
from evolver.core.task import Task
from evolver.experiments.job import FinishedRun
from evolver.experiments.plan import ExperimentPlan
from evolver.experiments.statistics import Comparison, Sample, compare
from evolver.experiments.store import Store
from evolver.scoring.measure import COMMON_SUCCESS

LABELS = {
    "generations": "generations to success",
    "trials": "trials simulated to success",
    "success": "success in fresh trials",
    "score": "mean score in fresh trials",
}


def _up_to_date(run: FinishedRun, task: Task) -> FinishedRun:
    convert = task.from_first_release if run.version == 1 else None
    return run.model_copy(update={"score": convert(run.score)}) if convert else run


@dataclass(frozen=True)
class Results:
    """What an experiment has found so far."""

    store: Store
    plan: ExperimentPlan
    tasks: dict[str, Task]  # of each condition
    outcomes: dict[str, list[FinishedRun]]  # of the conditions that have any

    @classmethod
    def load(cls, store: Store) -> Self:
        """Read every finished run in an experiment's folder."""
        manifest = store.manifest()
        finished = {name: list(store.finished(manifest.plan, name)) for name in manifest.plan.conditions}
        tasks = store.tasks(manifest)
        outcomes = {name: [_up_to_date(run, tasks[name]) for run in runs] for name, runs in finished.items() if runs}
        results = cls(store, manifest.plan, tasks, outcomes)
        if manifest.plan.measure == "success" and any(run.success is None for run in results.runs):
            return results._measured_by_score()
        return results

    @property
    def runs(self) -> list[FinishedRun]:
        """Every finished run, condition after condition."""
        return [run for runs in self.outcomes.values() for run in runs]

    def by_task_type(self) -> dict[type[Task], list[Condition]]:
        """Return the conditions that have finished runs, sorted for each class of task to analyse its own."""
        groups: dict[type[Task], list[Condition]] = {}
        for name, runs in self.outcomes.items():
            task = self.tasks[name]
            shown = [
                ConditionRun(run.repeat, run.solved, run.success, run.score, run.curve, partial(self.store.genome, run))
                for run in runs
            ]
            groups.setdefault(type(task), []).append(Condition(name, task, shown))
        return groups

    @property
    def is_in_own_units(self) -> bool:
        """Whether any run's scores are in its task's own units, and not from 0 to 1."""
        return any(run.success is None or not self.tasks[run.condition].has_success for run in self.runs)

    @property
    def label(self) -> str:
        """What the values of `samples` are."""
        names = {self.tasks[condition].score_name for condition in self.outcomes}
        is_return = self.plan.measure == "score" and names == {"return"}
        return "mean return in fresh episodes" if is_return else LABELS[self.plan.measure]

    @property
    def is_effort(self) -> bool:
        """Whether the measure is a cost of success, which a run that was cut off has only partly paid."""
        return self.plan.measure in ("generations", "trials")

    def _measured_by_score(self) -> Self:
        return replace(self, plan=self.plan.model_copy(update={"measure": "score", "published": {}}))

    def by_score(self) -> Self | None:
        """Return the same runs measured by score, if the plan's measure can't tell how good some of them are."""
        if self.plan.measure == "score":
            return None
        if self.is_effort:
            has_gaps = not all(run.solved for run in self.runs)
        else:
            has_gaps = any((run.success or 0.0) < COMMON_SUCCESS for run in self.runs)
        return self._measured_by_score() if has_gaps or self.is_in_own_units else None

    def _value(self, run: FinishedRun, level: float | None) -> tuple[float, bool]:
        """Return a run's measure, and whether the run was cut off before that was known."""
        if level and self.is_effort:
            for generation, trials, success in run.tests:
                if success >= level:
                    effort = generation if self.plan.measure == "generations" else trials
                    return effort, False
        return getattr(run, self.plan.measure), self.is_effort and not run.solved

    def samples(self, level: float | None = None) -> dict[str, Sample]:
        """Return each condition's measures. With a `level`, a run is solved once it passed the paper's test at that."""
        samples = {}
        for name, runs in self.outcomes.items():
            values, cut_off = zip(*(self._value(run, level) for run in runs), strict=True)
            samples[name] = Sample(np.array(values), np.array(cut_off))
        return samples

    def published(self) -> dict[str, Sample]:
        """Return the published figures. One at the limit on generations is of a run that was cut off."""
        samples = {}
        for name, figures in self.plan.published.items():
            values = np.array(figures)
            limit = self.tasks[name].settings.stop.generations if self.plan.measure == "generations" else None
            samples[name] = Sample(values, values >= (limit or math.inf))
        return samples

    def comparisons(self, samples: dict[str, Sample]) -> dict[tuple[str, str], Comparison]:
        """Test each of the plan's pairs of conditions, where both have at least two runs."""
        has_enough = {name for name, sample in samples.items() if len(sample.values) > 1}
        pairs = [(first, second) for first, second in self.plan.pairs if {first, second} <= has_enough]
        return {(first, second): compare(samples[first], samples[second]) for first, second in pairs}
