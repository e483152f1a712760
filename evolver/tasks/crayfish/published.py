"""The tables of Li (2006), for the worlds that the thesis studied."""

import csv
from pathlib import Path
from typing import Any

from evolver.tasks.crayfish.structure_file import read_coefficients, read_numbers
from protocol.networks.inhibition import as_links, structure_of
from sim.worlds.crayfish.settings import Crayfish

FOLDER = Path(__file__).with_name("thesis")
CENTRE, CORNER, CHANGING = (Crayfish(environment=name) for name in ("centre", "corner", "changing"))

_MEAN_TABLES = {
    CENTRE: "table2",
    CORNER: "table5_2",
    Crayfish(environment="new centre"): "table8",
    Crayfish(environment="random"): "table9",
    Crayfish(fitness="survival"): "table14",
}


def mean_levels(world: Crayfish, filtered: bool = False) -> Any | None:
    """Of each link, from 1 to 3, over the structures learned in this world. Filtered, those of Table 4."""
    name = ("table4" if world == CENTRE else None) if filtered else _MEAN_TABLES.get(world)
    return as_links(read_numbers(FOLDER / f"{name}_mean.csv")) if name else None


def structure(name: str) -> Any:
    return structure_of(read_coefficients(FOLDER / f"{name}.csv"))


def rows(name: str) -> list[dict[str, str]]:
    with (FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
