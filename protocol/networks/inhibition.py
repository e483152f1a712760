"""A behaviour network, in which behaviours inhibit one another and the most active one acts (Li 2006).

`coefficients[inhibited, inhibiting]` is how strongly one holds another down. A *structure* says only
whether each link is weak, medium or strong. A gene is one structure, row by row, less the diagonal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.layout import Layout
from protocol.maths import Real, Reals, portable, where

MODEL = "inhibition"
WEAK, MEDIUM, STRONG = range(3)
USUAL = np.array([0.1, 0.5, 0.9], np.float32)  # the coefficient that stands for each level
SPREAD = 0.1  # a level's coefficients lie within this of the usual one
# The coefficients at which one level gives way to the next.
WEAK_UP_TO = 0.3
STRONG_FROM = 0.7

MOST_EXCITATION = 20.0
INHIBITS_FROM = 1.0  # a behaviour that is less active inhibits no other
ACTS_FROM = 4.0  # and one that is less active than this can't be chosen
REST = -1.0  # the choice when nothing is active enough


def layout(behaviours: Sequence[str], structures: int) -> Layout:
    """Return the layout of a genome that has one gene for each structure, and one variable for each link."""
    links = tuple(f"{source}→{target}" for target in behaviours for source in behaviours if source != target)
    return Layout(links, frozenset(), fixed=structures, least=structures, most=structures, top=STRONG)


def as_matrices(values: NDArray[Any], diagonal: float = 0.0) -> NDArray[Any]:
    """Rearrange values from [..., link] to [..., inhibited, inhibiting]."""
    count = round(values.shape[-1] ** 0.5 + 0.5)  # there are count × (count - 1) links
    matrices = np.full((*values.shape[:-1], count, count), diagonal, np.result_type(values, diagonal))
    matrices[..., ~np.eye(count, dtype=bool)] = values
    return matrices


def as_links(matrices: NDArray[Any]) -> NDArray[Any]:
    """Rearrange values from [..., inhibited, inhibiting] to [..., link], leaving out the diagonal."""
    return matrices[..., ~np.eye(matrices.shape[-1], dtype=bool)]


def coefficients_of(genes: NDArray[Any], rng: np.random.Generator | None = None) -> NDArray[np.float32]:
    """Return the usual network for each structure or, given a generator, a random one of that structure."""
    offsets = rng.uniform(-SPREAD, SPREAD, genes.shape) if rng else 0.0
    return as_matrices(np.asarray(USUAL[genes] + offsets, np.float32))


def by_context(evolved: NDArray[np.float32], given: Sequence[ArrayLike | None]) -> NDArray[np.float32]:
    """Return [network, context, link]. A context that is given no coefficients takes the next of the evolved ones.

    Those are [network, structure, inhibited, inhibiting].
    """
    supplied = iter(np.swapaxes(evolved, 0, 1))
    shape = evolved[:, 0].shape
    contexts = [next(supplied) if table is None else np.broadcast_to(table, shape) for table in given]
    return np.stack(contexts, axis=1).astype(np.float32).reshape(len(evolved), len(contexts), -1)


def structure_of(coefficients: NDArray[Any]) -> NDArray[np.int8]:
    """Return the level of each link: WEAK, MEDIUM or STRONG."""
    links = as_links(np.round(coefficients.astype(float), 6))
    return np.select([links <= WEAK_UP_TO, links < STRONG_FROM], [WEAK, MEDIUM], STRONG).astype(np.int8)


@portable
def step(count: int, coefficients: Reals, excitations: Reals, activations: Reals, gated: Reals) -> Real:
    """Update all the activations at once, and return the number of the behaviour that acts.

    `coefficients` is flat, and `gated` is room for `count` values. A tie goes to the later behaviour.
    """
    for behaviour in range(count):
        gated[behaviour] = where(activations[behaviour] >= INHIBITS_FROM, activations[behaviour], 0.0)
    chosen = REST
    best = ACTS_FROM
    for behaviour in range(count):
        remaining = where(excitations[behaviour] < MOST_EXCITATION, excitations[behaviour], MOST_EXCITATION)
        for other in range(count):
            if other != behaviour:
                remaining = remaining - coefficients[behaviour * count + other] * gated[other]
        activations[behaviour] = where(remaining > 0.0, remaining, 0.0)
        leads = remaining >= best
        chosen = where(leads, behaviour, chosen)
        best = where(leads, remaining, best)
    return chosen


def respond(networks: Sequence[Reals], inputs: Reals, last_activations: Reals) -> list[Real]:
    """Take one step outside any world, given the flat coefficients of each context.

    The inputs are the excitations and then, if there are several contexts, the number of the one that applies.
    The outputs are the number of the behaviour that acts, and then the activations.
    """
    count = len(last_activations)
    coefficients = networks[0]
    for number in range(1, len(networks)):
        applies = inputs[count] > number - 0.5
        coefficients = [where(applies, own, other) for own, other in zip(networks[number], coefficients, strict=True)]
    activations = list(last_activations)
    chosen = step(count, coefficients, inputs, activations, [0.0] * count)
    return [chosen, *activations]
