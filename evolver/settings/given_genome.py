"""The genome that a command is given: a genome's file, a run's folder, or for the crayfish a table in a CSV file."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from evolver.core.settings import Settings
from evolver.runs.folder import RunFolder
from evolver.settings.layers import gather
from evolver.settings.world_notes import WorldReport
from evolver.tasks.crayfish.structure_file import SUFFIXES, read_coefficients
from protocol.genome import CRAYFISH, Genome, load_genome
from protocol.networks.inhibition import structure_of
from protocol.support.errors import UserError
from sim.worlds.crayfish.settings import Crayfish


class Subject(NamedTuple):
    """A genome, and the world to measure it in."""

    genome: Genome
    settings: Settings
    world: WorldReport


def genome_file(path: Path) -> Path:
    """A run's folder stands for its best genome."""
    if not path.is_dir():
        return path
    folder = RunFolder(path)
    if not folder.settings.is_file():
        raise UserError(f"{path}: neither a genome nor a run's folder")
    if not folder.best.exists():
        raise UserError(f"{path}: this run has saved no genome yet; finish it with `evolver run --resume`")
    return folder.best


def load_any_genome(path: Path) -> Genome:
    """Read a genome from any of the three."""
    path = genome_file(path)
    if path.suffix.lower() not in SUFFIXES:
        return load_genome(path)
    return Settings(task=CRAYFISH).species.with_genes(structure_of(read_coefficients(path))[None])


def _with_exact_table(settings: Settings, path: Path, config: Any) -> Settings:
    """A table is measured as it is: by its own coefficients, and not just the levels nearest to them."""
    world = settings.crayfish
    table = read_coefficients(path).tolist()
    if not world.open_contexts:
        raise UserError(f"{config}: every context has a structure, so none is left for {path}")
    contexts = [context.model_dump() | {"structure": context.structure or table} for context in world.all_contexts]
    return settings.model_copy(update={"crayfish": Crayfish(**world.model_dump() | {"contexts": contexts})})


def load_subject(given: Genome | str | os.PathLike[str], config: Any) -> Subject:
    """The world is the one that the genome was evolved for, with whatever `config` changes."""
    if isinstance(given, Genome):
        settings = gather(config, genome=given)
        return Subject(given, settings, WorldReport.of(settings, given))
    path = genome_file(Path(given))
    subject = load_subject(load_any_genome(path), config)
    if path.suffix.lower() not in SUFFIXES:
        return subject
    # A table was evolved for no world.
    return Subject(subject.genome, _with_exact_table(subject.settings, path, config), WorldReport.of(subject.settings))
