"""The tables of Li (2006), for the worlds that the thesis studied."""

import csv
from pathlib import Path

from evolver.tasks.crayfish.probes import Levels
from evolver.tasks.crayfish.structure_file import read_coefficients, read_numbers
from protocol.networks.inhibition import as_links, structure_of
from protocol.networks.kind import Genes
from sim.worlds.crayfish.settings import Crayfish

FOLDER = Path(__file__).with_name("thesis")
CENTRE = Crayfish(environment="centre")
CORNER = Crayfish(environment="corner")
CHANGING = Crayfish(environment="changing")

_MEAN_TABLES = {
    CENTRE: "table2",
    CORNER: "table5_2",
    Crayfish(environment="new centre"): "table8",
    Crayfish(environment="random"): "table9",
    Crayfish(fitness="survival"): "table14",
}
_FILTERED_MEAN_TABLES = {CENTRE: "table4"}


def mean_levels(world: Crayfish, filtered: bool = False) -> Levels | None:
    """Return each link's mean over the structures that the thesis learned in this world, or None if it has none.

    With `filtered`, the mean is over those that passed its robustness test.
    """
    tables = _FILTERED_MEAN_TABLES if filtered else _MEAN_TABLES
    if world not in tables:
        return None
    levels: Levels = as_links(read_numbers(FOLDER / f"{tables[world]}_mean.csv"))
    return levels


def structure(name: str) -> Genes:
    """Return the structure in one of the thesis's tables."""
    genes: Genes = structure_of(read_coefficients(FOLDER / f"{name}.csv"))
    return genes


def rows(name: str) -> list[dict[str, str]]:
    """Return the rows of one of the thesis's tables of results."""
    with (FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
