"""The seam that every world fills."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from protocol.layout import MAX_NODES
from protocol.maths import Real, Reals, Records, portable
from sim.engine.vectors.rows import rows_from
from sim.random import Bits

Rules: TypeAlias = Any  # the record that `sim.worlds.rules.as_rules` makes, with a field for each setting

BLOCKS = 8
# A few rows more than needed, so that the same row of two blocks falls in different cache sets.
BLOCK_ROWS = MAX_NODES + 5
IN_USE = BLOCKS * BLOCK_ROWS  # the row of a world's memory that is 1 in the lanes whose scores are wanted
EXTRA = IN_USE + 1  # the first of any extra rows


class World(NamedTuple):
    """A world is five portable functions, which run a vector of trials side by side, one in each lane.

    The engine calls `draw` and `start` once. At each tick it calls `sense`, steps the network, and calls `act`.
    When every trial has ended, or the ticks have run out, it calls `score`. None of the five may allocate an array.

    `draw(rules, keys)` returns the draws: a named tuple of Reals that holds what is fixed for each trial, such as
    where its targets are.

    `start(rules, draws, sensors, memory)` prepares the memory, and returns the first body. A body is a named tuple of
    Reals that holds what changes in a trial. It must have a field `running`, which is 1 until the trial ends, then 0.

    `sense(rules, draws, body, keys, tick, sensors, memory, inputs)` sets `inputs[sensor.node]` for every sensor,
    and returns nothing.

    `act(rules, draws, body, tick, outputs, memory)` returns the body after this tick. `outputs[n]` is the value of the
    network's output n. A trial that has ended is still sensed and acted on while others run, but its score must
    not change.

    `score(rules, draws, body, memory)` returns each trial's score. Unless its task says otherwise, that is from 0 to
    1, and only a success scores 1.

    The other arguments are these:

    - `rules` is the record of the world's settings. Its `ticks` is the most that a trial may take.
    - `keys` stand for the trials. Every random number must come from them, through `sim.random.noise` or `uniform`,
      with a draw number below 2**31.
    - `tick` counts from 0.
    - `sensors` are the network's, each with its `node`, and either a pixel's `row` and `column` or a `channel`.
      Pruning may drop some, so key a sensor's noise by its node and not by its place in the list.
    - `memory` is BLOCKS blocks of BLOCK_ROWS rows for the world's own use; see `block`. It starts uninitialised.
      The row IN_USE follows, for a world that can save work in spare lanes, and then any `extra_rows`.
    """

    name: str  # compiled code is cached under it, so no two worlds may share one
    draw: Callable[[Rules, Bits], Any]
    start: Callable[[Rules, Any, Records, Reals], Any]
    sense: Callable[[Rules, Any, Any, Bits, int, Records, Reals, Reals], None]
    act: Callable[[Rules, Any, Any, int, Reals, Reals], Any]
    score: Callable[[Rules, Any, Any, Reals], Real]
    draw_names: tuple[str, ...]  # the fields of the draws, in order
    body_names: tuple[str, ...]  # the fields of the body, in order
    extra_rows: int = 0


@portable
def block(memory: Reals, number: int) -> Reals:
    """Return the rows of the memory from the start of this block. A row holds one Real."""
    return rows_from(memory, number * BLOCK_ROWS)
