"""What the thesis measures of a structure."""

from typing import Any, NamedTuple

import numpy as np

from evolver.tasks.crayfish.pond import Pond
from protocol.networks.inhibition import REST, as_matrices, coefficients_of
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import BEHAVIOURS

NETWORKS, LIVES, WATCHED_LIVES = 100, 100, 192
CHOICES = (*BEHAVIOURS, "REST")


class Robustness(NamedTuple):
    fitness: Any  # of each random network of the structure's kind
    steps: float


def robustness(pond: Pond, genes: Any, networks: int = NETWORKS) -> Robustness:
    """Section 5.3: is it the structure that counts, rather than its exact coefficients?"""
    rng = stream(0, "robustness", genes.tobytes().hex())
    coefficients = coefficients_of(np.tile(genes, (networks, 1, 1)), np.random.default_rng(rng))
    lives = pond.live(coefficients, fresh_trials(rng, networks * LIVES).reshape(networks, LIVES))
    return Robustness(lives.scores.mean(axis=1), float(lives.steps.mean()))


def choices_per_life(pond: Pond, genes: Any) -> Any:
    """[life, choice]: the steps spent on each of CHOICES."""
    tapes = pond.tapes(coefficients_of(genes), fresh_trials(stream(0, "choices"), WATCHED_LIVES))
    return np.array(
        [[np.count_nonzero(tape["choice"] == choice) for choice in (*range(len(BEHAVIOURS)), REST)] for tape in tapes]
    )


def summed_inhibition(levels: Any) -> tuple[Any, Any]:
    """What each behaviour gives, which the thesis calls its priority, and what it receives."""
    matrices = as_matrices(levels)
    return matrices.sum(axis=-2), matrices.sum(axis=-1)
