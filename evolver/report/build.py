"""Work out what a path holds, and build its report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evolver.analysis.lab import Lab
from evolver.api import evaluate
from evolver.drawing.canvas import house_style
from evolver.drawing.geometry import network_geometry
from evolver.drawing.network_pictures import network_picture
from evolver.experiments.results import Results
from evolver.experiments.store import Store
from evolver.recordings.runs import load_recording
from evolver.report.of_experiment import experiment_sections
from evolver.report.of_recording import recording_sections
from evolver.report.of_run import learning_section
from evolver.report.page import Report, Section
from evolver.runs.folder import RunFolder
from evolver.settings.given_genome import load_subject
from evolver.settings.world_notes import edited_files
from evolver.tasks.crayfish.report.sections import crayfish_sections
from evolver.tasks.gantry.sections import genome_sections
from evolver.tasks.gym import environment as gym
from protocol.genome import Genome
from protocol.support.errors import UserError
from protocol.telemetry.recording import is_recording


def _with_notes(sections: list[Section], notes: list[str]) -> list[Section]:
    """The notes go at the top, since they bear on every figure."""
    first, *rest = sections
    return [replace(first, text=[*first.text[:1], *notes, *first.text[1:]]), *rest]


def _of_genome(path: Any, config: Any, workers: int) -> list[Section]:
    genome, settings, world = load_subject(path, config)
    if genome.task.startswith(gym.PREFIX):
        picture = network_picture(network_geometry(genome, genome.network()))
        return [Section("In short", [str(evaluate(genome, config=config))], [picture])]
    if genome.behaviours:
        return _with_notes(crayfish_sections(genome, settings, workers), world.notes)
    return _with_notes(genome_sections(Lab(genome, settings, workers)), world.notes)


def _of_experiment(store: Store, results: Results, workers: int) -> list[Section]:
    edited = {name for own in results.settings.values() for name in edited_files(own.remembered_code, own)}
    notes = [f"{name} has been edited since these runs. The winners are analysed with the new one." for name in edited]
    return _with_notes(experiment_sections(store, results, workers), sorted(notes))


def _of_run(folder: RunFolder, config: Any, workers: int) -> list[Section]:
    learning = learning_section(folder)
    if not folder.best.exists():
        return [learning]
    summary, *rest = _of_genome(folder.best, config, workers)
    return [summary, learning, *rest]


def build_report(subject: Any, config: Any, workers: int) -> Report:
    with house_style():
        if isinstance(subject, Genome):
            return Report(f"Genome {subject.id}", _of_genome(subject, config, workers))
        return _of_path(Path(subject), config, workers)


def _of_path(path: Path, config: Any, workers: int) -> Report:
    store, folder, name = Store(path), RunFolder(path), path.resolve().name
    if store.manifest_path.is_file():
        results = Results.load(store)
        if not results.outcomes:
            raise UserError(f"{path}: no run of this experiment has finished yet")
        return Report(results.plan.title or f"Experiment {name}", _of_experiment(store, results, workers))
    if folder.settings.is_file():
        return Report(f"Run {name}", _of_run(folder, config, workers))
    if path.is_dir():
        raise UserError(f"{path}: neither a run's folder nor an experiment's")
    if is_recording(path):
        return Report(f"Recording {name}", recording_sections(load_recording(path)))
    return Report(f"Genome {name}", _of_genome(path, config, workers))
