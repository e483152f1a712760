"""Work out what a path holds, and build its report."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from evolver.drawing.canvas import house_style
from evolver.drawing.section import Section
from evolver.experiments.results import Results
from evolver.experiments.store import Store
from evolver.recordings.runs import load_recording
from evolver.report.of_experiment import experiment_sections
from evolver.report.of_recording import recording_sections
from evolver.report.of_run import learning_section
from evolver.report.page import Report
from evolver.runs.folder import RunFolder
from evolver.runs.genomes import load_in_world
from evolver.settings.layers import Config
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.telemetry.recording import is_recording


def _with_notes(sections: list[Section], notes: list[str]) -> list[Section]:
    """Put the notes just after the first paragraph, since they bear on every figure."""
    first, *rest = sections
    return [replace(first, text=[*first.text[:1], *notes, *first.text[1:]]), *rest]


def _of_genome(given: Genome | Path, config: Config, workers: int, simulator: Any) -> list[Section]:
    genome, task, world = load_in_world(given, config, simulator)
    return _with_notes(task.report_sections(genome, workers), world.notes)


def _of_experiment(results: Results, workers: int) -> list[Section]:
    if not results.outcomes:
        raise UserError(f"{results.store.path}: no run of this experiment has finished yet")
    edited = {name for task in results.tasks.values() for name in task.edited_files(task.stored_digests)}
    notes = [f"{name} has been edited since these runs. The winners are analysed with the new one." for name in edited]
    return _with_notes(experiment_sections(results, workers), sorted(notes))


def _of_run(folder: RunFolder, config: Config, workers: int, simulator: Any) -> list[Section]:
    learning = learning_section(folder)
    if not folder.best.exists():
        return [learning]
    summary, *rest = _of_genome(folder.best, config, workers, simulator)
    return [summary, learning, *rest]


def _of_path(path: Path, config: Config, workers: int, simulator: Any) -> Report:
    name = path.resolve().name
    if Store(path).manifest_path.is_file():
        results = Results.load(Store(path))
        return Report(results.plan.title or f"Experiment {name}", _of_experiment(results, workers))
    if RunFolder(path).settings.is_file():
        return Report(f"Run {name}", _of_run(RunFolder(path), config, workers, simulator))
    if path.is_dir():
        raise UserError(f"{path}: neither a run's folder nor an experiment's")
    if is_recording(path):
        return Report(f"Recording {name}", recording_sections(load_recording(path)))
    return Report(f"Genome {name}", _of_genome(path, config, workers, simulator))


def build_report(given: Genome | str | os.PathLike[str], config: Config, workers: int, simulator: Any = None) -> Report:
    """Return the report on a genome, or on the genome, run, experiment or recording at a path.

    `simulator` is as for `load_in_world`.
    """
    with house_style():
        if isinstance(given, Genome):
            return Report(f"Genome {given.id}", _of_genome(given, config, workers, simulator))
        return _of_path(Path(given), config, workers, simulator)
