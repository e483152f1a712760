"""The sections of a report on an experiment."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from evolver.analysis.lab import Lab
from evolver.analysis.lesions import lesion
from evolver.core.measure import Tally
from evolver.experiments.job import FinishedRun
from evolver.experiments.results import Results
from evolver.experiments.store import Store
from evolver.report import charts
from evolver.report.page import Section
from evolver.support.tables import Table
from evolver.tasks.crayfish.report.sections import study_sections
from evolver.tasks.crayfish.study import Study
from evolver.tasks.gantry import steering
from evolver.tasks.gym import environment as gym
from protocol.genome import CRAYFISH, GANTRY

TRIALS = 1024


class Winner(NamedTuple):
    outcome: FinishedRun
    strategy: str
    steering: str
    nodes: int  # that matter
    pixels: int
    needs_gas: bool


def _examine(lab: Lab, outcome: FinishedRun) -> Winner:
    lesions, strategy, verdict = lesion(lab, ("node", "pixel", "gas"), TRIALS), "", ""
    if lab.genome.task == GANTRY:
        strategy = steering.strategy(steering.telling_pairs(lab, lesions), outcome.success or 0.0)
        verdict = steering.blindfold(lab, TRIALS).verdict
    counts = (len(lesions.that_matter(part)) for part in ("node", "pixel"))
    return Winner(outcome, strategy, verdict, next(counts), next(counts), lesions.needs_gas)


def _overview(name: str, winners: list[Winner]) -> list[str]:
    def spread(values: list[int]) -> str:
        return f"{np.median(values):g} ({min(values)} to {max(values)})"

    strategies = Counter(winner.strategy for winner in winners)
    gas = Tally(len(winners), sum(winner.needs_gas for winner in winners))
    return [
        name,
        str(len(winners)),
        " / ".join(str(strategies[kind]) for kind in (steering.OFFSET, steering.STACKED, "both", "neither")),
        str(sum(winner.steering == "ballistic" for winner in winners)),
        spread([winner.nodes for winner in winners]),
        spread([winner.pixels for winner in winners]),
        "{} ({:.0%} to {:.0%})".format(gas.successes, *gas.interval),
    ]


def _winning_runs(results: Results) -> dict[str, list[FinishedRun]]:
    """Return the runs that were solved. If none was, as where a score never reaches 1, each run's best counts."""
    examinable = {
        name: runs
        for name, runs in results.outcomes.items()
        if results.settings[name].task != CRAYFISH and not results.settings[name].task.startswith(gym.PREFIX)
    }
    solved = {name: [run for run in runs if run.solved] for name, runs in examinable.items()}
    return solved if any(solved.values()) else examinable


def winners_tables(store: Store, results: Results, workers: int) -> list[Table]:
    winners = {
        name: [_examine(Lab(store.genome(run), results.settings[name], workers), run) for run in runs]
        for name, runs in _winning_runs(results).items()
    }
    head = [
        "condition",
        "winners",
        "offset / stacked / both / neither",
        "ballistic",
        "nodes that matter",
        "pixels that matter",
        "need gas",
    ]
    note = "Nodes and pixels are median and range. Offset and stacked pairs are the paper's two strategies."
    if not any(one.outcome.solved for own in winners.values() for one in own):
        note += " No run was solved, so the winners are the best genomes of all the runs."
    each = [
        [
            name,
            str(one.outcome.repeat),
            one.outcome.genome,
            f"{one.outcome.success:.1%}",
            f"{one.outcome.score:.3f}",
            *map(str, one[1:5]),
            "yes" * one.needs_gas,
        ]
        for name, own in winners.items()
        for one in own
    ]
    columns = [
        "condition",
        "repeat",
        "genome",
        "success",
        "score",
        "strategy",
        "steering",
        "nodes that matter",
        "pixels that matter",
        "needs gas",
    ]
    overview = [_overview(name, own) for name, own in winners.items() if own]
    return [Table("By condition", head, overview, note), Table("Each winner", columns, each)] if each else []


def experiment_sections(store: Store, results: Results, workers: int) -> list[Section]:
    samples, label = results.samples(), results.label
    study = Study(store, results, workers)
    if study.conditions and not results.plan.pairs:
        return study_sections(study)
    pictures = [charts.distributions_picture(samples, results.published(), label)]
    if results.is_effort:
        pictures.append(charts.solved_picture(samples, results.plan.measure))
    if scores := results.by_score():
        pictures.append(charts.distributions_picture(scores.samples(), {}, scores.label, "scores"))
    sections = [Section("Results", pictures=pictures, tables=results.tables())]
    if tables := winners_tables(store, results, workers):
        sections.append(Section("The winners", tables=tables))
    return sections + (study_sections(study) if study.conditions else [])
