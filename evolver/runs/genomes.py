"""The genome that a command is given: in its file, in a run's folder, or in a format that one task has."""

import os
from pathlib import Path
from typing import NamedTuple

from evolver.catalogue import task_types
from evolver.core.task import Task
from evolver.runs.folder import genome_file
from evolver.settings.layers import Config, task_from
from evolver.settings.world_notes import WorldNotes
from protocol.genome import Genome, load_genome


class GenomeInWorld(NamedTuple):
    """A genome, and the task to measure it in."""

    genome: Genome
    task: Task
    world: WorldNotes


def load_any_genome(path: Path) -> Genome:
    """Read a genome from any of the three places."""
    path = genome_file(path)
    for task_type in task_types():
        if genome := task_type.read_own_format(path):
            return genome
    return load_genome(path)


def load_in_world(given: Genome | str | os.PathLike[str], config: Config) -> GenomeInWorld:
    """Put a genome, or the one at a path, in the world that it was evolved for, with whatever `config` changes."""
    genome = given if isinstance(given, Genome) else load_any_genome(Path(given))
    task = task_from(config, genome=genome)
    for_format = None if isinstance(given, Genome) else task.for_own_format(genome_file(Path(given)), config)
    if for_format:  # such a file was evolved for no world
        return GenomeInWorld(genome, for_format, WorldNotes.of(task))
    return GenomeInWorld(genome, task, WorldNotes.of(task, genome))
