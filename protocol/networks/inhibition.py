"""A behaviour network, in which behaviours inhibit one another and the most active one acts (Li 2006).

`coefficients[inhibited, inhibiting]` is how strongly one holds another down. A *structure* says only
whether each link is weak, medium or strong. A gene is one structure, row by row, less the diagonal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.layout import Layout
from protocol.maths import Real, Reals, portable, where

MODEL = "inhibition"
WEAK, MEDIUM, STRONG = range(3)
USUAL = np.array([0.1, 0.5, 0.9], np.float32)  # the coefficient that stands for each level
SPREAD = 0.1  # a level's coefficients lie within this of the usual one
WEAK_UP_TO, STRONG_FROM = 0.3, 0.7

MOST_EXCITATION, INHIBITS_FROM, ACTS_FROM = 20.0, 1.0, 4.0
REST = -1.0  # the choice when nothing is active enough


def layout(behaviours: Sequence[str], structures: int) -> Layout:
    links = tuple(f"{source}→{target}" for target in behaviours for source in behaviours if source != target)
    return Layout(links, frozenset(), fixed=structures, least=structures, most=structures, top=STRONG)


def as_matrices(values: NDArray[Any], diagonal: float = 0.0) -> NDArray[Any]:
    """From [..., link] to [..., inhibited, inhibiting]."""
    count = round(values.shape[-1] ** 0.5 + 0.5)
    matrices = np.full((*values.shape[:-1], count, count), diagonal, np.result_type(values, diagonal))
    matrices[..., ~np.eye(count, dtype=bool)] = values
    return matrices


def as_links(matrices: NDArray[Any]) -> NDArray[Any]:
    return matrices[..., ~np.eye(matrices.shape[-1], dtype=bool)]


def coefficients_of(genes: NDArray[Any], rng: np.random.Generator | None = None) -> NDArray[np.float32]:
    """The usual network for each structure or, given a generator, a random one of its kind."""
    offsets = rng.uniform(-SPREAD, SPREAD, genes.shape) if rng else 0.0
    return as_matrices(np.asarray(USUAL[genes] + offsets, np.float32))


def structure_of(coefficients: NDArray[Any]) -> NDArray[np.int8]:
    links = as_links(np.round(coefficients.astype(float), 6))
    return np.select([links <= WEAK_UP_TO, links < STRONG_FROM], [WEAK, MEDIUM], STRONG).astype(np.int8)


@portable
def step(count: int, coefficients: Reals, excitations: Reals, activations: Reals, gated: Reals) -> Real:
    """Update all the activations at once, and return the number of the behaviour that acts.

    `coefficients` is flat, and `gated` is room for `count` values. A tie goes to the later behaviour.
    """
    for behaviour in range(count):
        gated[behaviour] = where(activations[behaviour] >= INHIBITS_FROM, activations[behaviour], 0.0)
    chosen, best = REST, ACTS_FROM
    for behaviour in range(count):
        left = where(excitations[behaviour] < MOST_EXCITATION, excitations[behaviour], MOST_EXCITATION)
        for other in range(count):
            if other != behaviour:
                left = left - coefficients[behaviour * count + other] * gated[other]
        activations[behaviour] = where(left > 0.0, left, 0.0)
        chosen, best = where(left >= best, behaviour, chosen), where(left >= best, left, best)
    return chosen
