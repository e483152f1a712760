"""The genome that a command is given, which for the crayfish may be a table in a CSV file."""

import os
from pathlib import Path
from typing import Any

from evolver.crayfish.structure_file import SUFFIXES, read_coefficients
from evolver.gathering import gather
from evolver.settings import Settings
from protocol.errors import UserError
from protocol.genome import CRAYFISH, Genome, load_genome
from protocol.networks.inhibition import structure_of
from sim.crayfish.settings import Crayfish


def load_any_genome(path: Path) -> Genome:
    if path.suffix.lower() not in SUFFIXES:
        return load_genome(path)
    return Settings(task=CRAYFISH).species.with_genes(structure_of(read_coefficients(path))[None])


def load_subject(subject: Genome | str | os.PathLike[str], config: Any) -> tuple[Genome, Settings]:
    """To be measured as it is: a table's own coefficients are used, and not just the levels nearest to them."""
    if isinstance(subject, Genome):
        return subject, gather(config, genome=subject)
    genome = load_any_genome(path := Path(subject))
    settings = gather(config, genome=genome)
    if path.suffix.lower() in SUFFIXES:
        world, table = settings.crayfish, read_coefficients(path).tolist()
        if not world.open_contexts:
            raise UserError(f"{config}: every context has a structure, so none is left for {path}")
        contexts = [context.model_dump() | {"structure": context.structure or table} for context in world.all_contexts]
        settings = settings.model_copy(update={"crayfish": Crayfish(**world.model_dump() | {"contexts": contexts})})
    return genome, settings
