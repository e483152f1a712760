"""The seam that every world fills."""

from collections.abc import Callable
from typing import Any, NamedTuple

from protocol.layout import MAX_NODES
from protocol.maths import Reals, portable
from sim.engine.rows import rows_from

BLOCKS = 8
# A few rows more than needed, so that the same row of two blocks falls in different cache sets.
BLOCK_ROWS = MAX_NODES + 5


class World(NamedTuple):
    """Five portable functions that run a vector of trials side by side.

    `rules` is the record of the world's settings, with `ticks` as the most that a trial may take.
    `draws` is a namedtuple of what is fixed for a trial, and `body` one of what changes. The body's
    `running` is 1 until the trial ends, and from then on its score must not change.
    `memory` is BLOCKS blocks of rows for the world's own use.
    """

    name: str
    draw: Callable[..., Any]  # (rules, keys) -> draws
    start: Callable[..., Any]  # (rules, draws, sensors, memory) -> body
    sense: Callable[..., Any]  # (rules, draws, body, keys, tick, sensors, memory, inputs) -> None
    act: Callable[..., Any]  # (rules, draws, body, tick, outputs, memory) -> body
    score: Callable[..., Any]  # (rules, draws, body, memory) -> 0..1, where only a success scores 1
    draw_names: tuple[str, ...]
    body_names: tuple[str, ...]


@portable
def block(memory: Reals, number: int) -> Reals:
    return rows_from(memory, number * BLOCK_ROWS)
