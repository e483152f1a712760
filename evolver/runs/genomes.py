"""The genome that a command is given: in its file, in a run's folder, or in a format that one task has."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from evolver.catalogue import Given, task_types
from evolver.core.task import Task
from evolver.runs.folder import genome_file
from evolver.settings.layers import Config, task_from
from evolver.settings.world_notes import WorldNotes
from protocol.genome import Genome, IoNames, load_genome
from protocol.support.errors import UserError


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


def _in_simulator(genome: Genome, config: Config, simulator: Any) -> GenomeInWorld:
    if not genome.io:
        raise UserError(f"a genome for the {genome.task} task can't run in a function or an environment")
    names = genome.names or IoNames()
    given = Given(simulator, names.inputs or genome.io.inputs, names.outputs or genome.io.outputs)
    moved = genome.model_copy(update={"task": given.settings["task"], "task_settings": None})
    task = given.attached_to(task_from(config, given.settings, moved))
    return GenomeInWorld(moved, task, WorldNotes({}, edited=task.edited_files(genome.code)))


def load_in_world(given: Genome | str | os.PathLike[str], config: Config, simulator: Any = None) -> GenomeInWorld:
    """Put a genome, or the one at a path, in the world that it was evolved for, with whatever `config` changes.

    `simulator` is a function or an environment to take that world's place. The genome's own task's name does nothing.
    """
    genome = given if isinstance(given, Genome) else load_any_genome(Path(given))
    if isinstance(simulator, str) and simulator != genome.task:
        raise UserError(f"the genome is for the {genome.task} task, and not for {simulator!r}")
    if not isinstance(simulator, str | None):
        return _in_simulator(genome, config, simulator)
    task = task_from(config, genome=genome)
    for_format = None if isinstance(given, Genome) else task.for_own_format(genome_file(Path(given)), config)
    if for_format:  # such a file was evolved for no world
        return GenomeInWorld(genome, for_format, WorldNotes.of(task))
    return GenomeInWorld(genome, task, WorldNotes.of(task, genome))
