"""Does switching structure by context help, in a world whose food moves between the centre and the corner?"""

from typing import Any

import numpy as np

from evolver.experiments.statistics import mean_margin
from evolver.support.tables import Table
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.published import CHANGING
from protocol.networks.inhibition import coefficients_of
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import Crayfish

LIVES = 4096
FAR = 150  # from the food. The shelter is 113 from the centre, and 325 from the corner


def _switching(rules: list[dict[str, Any]]) -> Crayfish:
    contexts = [{"name": "centre"}, {"name": "corner"}]
    return Crayfish(environment="changing", contexts=contexts, rules=[{"context": "corner", **rule} for rule in rules])


def _with_interval(values: Any, sign: str = "") -> str:
    margin = mean_margin(values)
    # Only a difference, which is shown with its sign, can be negative.
    low = values.mean() - margin if sign else max(values.mean() - margin, 0.0)
    return f"{values.mean():{sign}.3f} ({low:{sign}.3f} to {values.mean() + margin:{sign}.3f})"


def switching_table(centre: Any, corner: Any, changing: Any, workers: int) -> Table:
    """Each argument is [run, 1, link]. Run n of the centre is paired with run n of the corner."""
    count, every = min(map(len, (centre, corner, changing))), CHANGING.move_every
    both = np.concatenate([centre[:count], corner[:count]], axis=1)
    by_clock = _switching(
        [{"step": (first, first + every - 1)} for first in range(every, CHANGING.lifespan, 2 * every)]
    )
    entries = {
        "switching when the food moves": (by_clock, both),
        f"switching when the food is over {FAR} away": (_switching([{"food_distance": (FAR, 1000)}]), both),
        "the centre's structure throughout": (CHANGING, centre),
        "the corner's structure throughout": (CHANGING, corner),
        "one evolved for the changing world": (CHANGING, changing),
    }
    trials = fresh_trials(stream(0, "switching"), LIVES)[None]
    fitness = [
        Pond(world, workers).live(coefficients_of(genes[:count]), trials).scores.mean(axis=1)
        for world, genes in entries.values()
    ]
    rows = [
        [name, _with_interval(own), _with_interval(own - fitness[0], "+") if place else ""]
        for place, (name, own) in enumerate(zip(entries, fitness, strict=True))
    ]
    note = f"Intervals are 95%, over {count} runs' structures, each with the same {LIVES:,} lives."
    return Table(
        "Switching by context, in the changing world", ["structure", "fitness", "less the first row's"], rows, note
    )
