"""The pattern generator's world, which only counts the steps that the output gets right."""

from typing import NamedTuple

from protocol.maths import Real, Reals, Records, portable, where
from sim.engine.world import Rules, World
from sim.random import Bits
from sim.vector_maths import to_floats


class Draws(NamedTuple):
    """Nothing is random here, so the draws only supply a vector from which to make the body."""

    zero: Real


class Body(NamedTuple):
    """The body counts the steps at which the output was rightly on, and those at which it was rightly off."""

    right_on: Real
    right_off: Real
    running: Real


@portable
def draw(rules: Rules, keys: Bits) -> Draws:
    """Return a vector of zeros."""
    return Draws(to_floats(keys & 0))


@portable
def start(rules: Rules, draws: Draws, sensors: Records, memory: Reals) -> Body:
    """Start both counts at 0."""
    return Body(right_on=draws.zero, right_off=draws.zero, running=draws.zero + 1.0)


@portable
def sense(
    rules: Rules, draws: Draws, body: Body, keys: Bits, tick: int, sensors: Records, memory: Reals, inputs: Reals
) -> None:
    """There is nothing to sense."""


@portable
def act(rules: Rules, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
    """Count this step if the output is right."""
    is_on = where(outputs[0] > 0.0, 1.0, 0.0)
    should_be_on = tick % (rules.on + rules.off) < rules.on
    if should_be_on:
        return Body(body.right_on + is_on, body.right_off, body.running)
    return Body(body.right_on, body.right_off + (1.0 - is_on), body.running)


@portable
def score(rules: Rules, draws: Draws, body: Body, memory: Reals) -> Real:
    """Return the share that was right. On and off steps weigh half each, so any constant output scores 0.5."""
    on_share = body.right_on / (rules.on * rules.cycles)
    off_share = body.right_off / (rules.off * rules.cycles)
    return (on_share + off_share) * 0.5


PATTERN = World("pattern", draw, start, sense, act, score, Draws._fields, Body._fields)
