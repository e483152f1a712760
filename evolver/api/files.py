"""Loading users' code, and reading and writing genomes."""

from pathlib import Path

from evolver import catalogue
from evolver.api.arguments import PathLike, checked_genome, genome_or_path
from evolver.runs.genomes import load_any_genome
from protocol.genome import Genome, is_genome_file
from protocol.networks.machinery import user_kind
from protocol.support.errors import UserError
from protocol.support.outputs import write_setting_aside
from protocol.user_code.loading import Source


def load_task(path: PathLike, *, uncompiled: bool = False) -> str:
    """Run a task's Python file, and return the name by which `evolve`, settings and genomes know it.

    The name is the file's, without `.py`. Loading the file again replaces the task. With `uncompiled`, the task runs
    in plain Python, where a debugger can follow it.
    """
    return catalogue.load_task(Source.read(Path(path)), uncompiled)


def load_network(path: PathLike) -> str:
    """Run a network's Python file, and return the name by which `evolve`, settings and genomes know it.

    The name is the file's, without `.py`. Loading the file again replaces the network.
    """
    return user_kind.load_network(Source.read(Path(path)))


def load(path: PathLike) -> Genome:
    """Read a genome from its file, from a run's folder, or from a table of a behaviour network's structure.

    No code is run. A genome with a network of your own can be read once `load_network` has been called.
    """
    return load_any_genome(Path(path))


def loaded(given: Genome | PathLike) -> Genome:
    """Return the genome that was given, or else the one at that path."""
    checked = genome_or_path(given)
    return checked if isinstance(checked, Genome) else load(checked)


def save(genome: Genome, path: PathLike) -> None:
    """Write a genome's file.

    It replaces a file from an earlier `save`. Any other genome there is kept as NAME-kept, and a file that is no
    genome is refused.
    """
    path = Path(path)
    if path.exists() and not is_genome_file(path):
        raise UserError(f"{path} exists, and is not a genome; name another file")
    write_setting_aside(path, checked_genome(genome).pack(), "saved genome", print)
