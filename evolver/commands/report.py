"""`evolver report`."""

from pathlib import Path

import numpy as np

from evolver.analysis.lab import Lab
from evolver.experiments.results import Results
from evolver.experiments.store import Store
from evolver.progress import compile_notice
from evolver.recordings import load_flights
from evolver.report.animation import animate
from evolver.report.canvas import house_style
from evolver.report.charts import learning_picture
from evolver.report.of_crayfish import crayfish_sections
from evolver.report.of_experiment import experiment_sections
from evolver.report.of_genome import genome_sections
from evolver.report.of_recording import recording_sections
from evolver.report.page import MARK, Report, Section
from evolver.run_folder import RunFolder
from evolver.subject import load_subject
from protocol.errors import UserError
from protocol.files import check_replaceable, write_atomically
from protocol.recording import is_recording


def _of_genome(path: Path, config: Path | None, workers: int) -> list[Section]:
    genome, settings = load_subject(path, config)
    if genome.behaviours:
        return crayfish_sections(genome, settings, workers)
    return genome_sections(Lab(genome, settings, workers))


def _of_run(folder: RunFolder, config: Path | None, workers: int) -> list[Section]:
    try:
        # A run that is going, or was killed, may end in half a line.
        lines = folder.log.read_text("utf-8-sig").split("\n")[:-1]
        learning = Section(
            "Evolution", pictures=[learning_picture(np.genfromtxt(lines, delimiter=",", names=True, ndmin=1))]
        )
    except (ValueError, IndexError) as error:
        raise UserError(f"{folder.log}: not a run's log, or it has no generation yet") from error
    if not folder.best.exists():
        return [learning]
    summary, *rest = _of_genome(folder.best, config or folder.settings, workers)
    return [summary, learning, *rest]


def _build(path: Path, config: Path | None, workers: int) -> Report:
    store, folder, name = Store(path), RunFolder(path), path.resolve().name
    if store.manifest_path.is_file():
        results = Results.load(store)
        if not results.outcomes:
            raise UserError(f"{path}: no run of this experiment has finished yet")
        return Report(results.plan.title or f"Experiment {name}", experiment_sections(store, results, workers))
    if folder.settings.is_file():
        return Report(f"Run {name}", _of_run(folder, config, workers))
    if path.is_dir():
        raise UserError(f"{path}: neither a run's folder nor an experiment's")
    if is_recording(path):
        return Report(f"Recording {name}", recording_sections(load_flights(path)))
    return Report(f"Genome {name}", _of_genome(path, config, workers))


def report(
    path: Path, out: Path | None, figures: Path | None, gif: Path | None, config: Path | None, workers: int
) -> None:
    out = out or (path / "report.html" if path.is_dir() else path.with_suffix(".html"))
    check_replaceable(out, MARK.encode(), "a report")
    if gif:
        check_replaceable(gif, b"GIF8", "a GIF")
    with compile_notice(), house_style():
        built = _build(path, config, workers)
        if gif and not built.replay:
            raise UserError(f"{path}: has no replay to save as a GIF")
        files = built.files()
        write_atomically(out, built.html(files))
        print(f"Wrote {out}")
        if gif and built.replay:
            write_atomically(gif, animate(built.replay))
            print(f"Wrote {gif}")
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        for name, formats in files.items():
            for extension, data in formats.items():
                write_atomically(figures / f"{name}.{extension}", data)
        print(f"Wrote {len(files)} figures in {figures}")
