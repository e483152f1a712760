"""Does switching structure by context help, in a world whose food moves between the centre and the corner?"""

import numpy as np
from numpy.typing import NDArray

from evolver.scoring.intervals import mean_margin
from evolver.support.tables import Table
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.crayfish.study.published import CHANGING
from protocol.networks.inhibition import coefficients_of
from protocol.networks.kind import Genes
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import Crayfish

LIVES = 4096
FAR = 150  # from the food. The shelter is 113 from the centre, and 325 from the corner
FURTHEST = 1000


def _switching_world(when_corner: list[dict[str, tuple[int, int]]]) -> Crayfish:
    """Return the changing world, where the corner's structure is used whenever one of these rules holds."""
    contexts = [{"name": "centre"}, {"name": "corner"}]
    rules = [{"context": "corner", **rule} for rule in when_corner]
    return Crayfish(environment="changing", contexts=contexts, rules=rules)


def _mean_fitness(values: NDArray[np.float32]) -> str:
    mean = values.mean()
    margin = mean_margin(values)
    return f"{mean:.3f} ({max(mean - margin, 0.0):.3f} to {mean + margin:.3f})"


def _mean_difference(values: NDArray[np.float32]) -> str:
    mean = values.mean()
    margin = mean_margin(values)
    return f"{mean:+.3f} ({mean - margin:+.3f} to {mean + margin:+.3f})"


def switching_table(centre: Genes, corner: Genes, changing: Genes, workers: int) -> Table:
    """Compare switching with fixed structures, given the genomes that runs in three worlds found.

    Each argument is [run, 1, link]. Run n of the centre is paired with run n of the corner.
    """
    count = min(len(centre), len(corner), len(changing))
    both = np.concatenate([centre[:count], corner[:count]], axis=1)
    every = CHANGING.move_every
    moves_to_corner = range(every, CHANGING.lifespan, 2 * every)
    by_clock = _switching_world([{"step": (first, first + every - 1)} for first in moves_to_corner])
    by_distance = _switching_world([{"food_distance": (FAR, FURTHEST)}])
    entries = {
        "switching when the food moves": (by_clock, both),
        f"switching when the food is over {FAR} away": (by_distance, both),
        "the centre's structure throughout": (CHANGING, centre),
        "the corner's structure throughout": (CHANGING, corner),
        "one evolved for the changing world": (CHANGING, changing),
    }
    trials = fresh_trials(stream(0, "switching"), LIVES)[None]
    fitness = {}
    for name, (world, genes) in entries.items():
        lives = Pond(world, workers).live(coefficients_of(genes[:count]), trials)
        fitness[name] = lives.scores.mean(axis=1)
    first, *others = fitness
    rows = [[first, _mean_fitness(fitness[first]), ""]]
    rows += [[name, _mean_fitness(fitness[name]), _mean_difference(fitness[name] - fitness[first])] for name in others]
    note = f"Intervals are 95%, over {count} runs' structures, each with the same {LIVES:,} lives."
    head = ["structure", "fitness", "less the first row's"]
    return Table("Switching by context, in the changing world", head, rows, note)
