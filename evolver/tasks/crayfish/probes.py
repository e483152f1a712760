"""What the thesis measures of a structure."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evolver.tasks.crayfish.pond import Pond
from protocol.networks.inhibition import REST, as_matrices, coefficients_of
from protocol.networks.kind import Genes
from sim.random import fresh_trials, stream
from sim.worlds.crayfish.settings import BEHAVIOURS

NETWORKS = 100
LIVES = 100  # of each network
WATCHED_LIVES = 192
CHOICES = (*BEHAVIOURS, "REST")

Levels: TypeAlias = NDArray[np.float64]  # of links, on the last axis: from 1 (weak) to 3 (strong)


class Robustness(NamedTuple):
    """How random networks of one structure do."""

    fitness: NDArray[np.float32]  # of each
    steps: float  # lived, on average


def levels_of(genes: Genes) -> Levels:
    """Return genes, which count from 0, as the levels that the thesis writes."""
    return genes.astype(np.float64) + 1


def robustness(pond: Pond, genes: Genes, networks: int = NETWORKS) -> Robustness:
    """Test whether it is the structure that counts, rather than its exact coefficients, as in section 5.3."""
    rng = stream(0, "robustness", genes.tobytes().hex())
    copies = np.tile(genes, (networks, 1, 1))
    coefficients = coefficients_of(copies, np.random.default_rng(rng))
    trials = fresh_trials(rng, networks * LIVES).reshape(networks, LIVES)
    lives = pond.live(coefficients, trials)
    return Robustness(lives.scores.mean(axis=1), float(lives.steps.mean()))


def choices_per_life(pond: Pond, genes: Genes) -> NDArray[np.int64]:
    """Return the steps spent on each of CHOICES, as [life, choice]."""
    lives = pond.recorded_lives(coefficients_of(genes), fresh_trials(stream(0, "choices"), WATCHED_LIVES))
    choices = (*range(len(BEHAVIOURS)), REST)
    return np.array([[np.count_nonzero(life["choice"] == choice) for choice in choices] for life in lives])


def summed_inhibition(levels: Levels) -> tuple[Levels, Levels]:
    """Return what each behaviour gives, which the thesis calls its priority, and what it receives."""
    matrices = as_matrices(levels)
    return matrices.sum(axis=-2), matrices.sum(axis=-1)
