"""`evolver.export`."""

from pathlib import Path

from evolver.api.arguments import PathLike
from evolver.api.files import loaded
from evolver.catalogue import find_task
from protocol.genome import Genome
from protocol.support.outputs import check_writable, write_output


def export(genome: Genome | PathLike, path: PathLike) -> None:
    """Write a genome as one file that needs nothing else: a C header if `path` ends in .h, or Python if in .py.

    It replaces a file from an earlier export, unless that has been edited.
    """
    from evolver.standalone.source import source_of

    genome = loaded(genome)
    path = Path(path)
    check_writable(path)
    task_type = find_task(genome.task)
    notes = task_type.notes_on_use(genome) if task_type else []
    write_output(path, source_of(genome, path, notes).encode(), "exported brain")
