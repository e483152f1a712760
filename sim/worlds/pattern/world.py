"""The pattern generator's world, which only counts the steps that the output gets right."""

from typing import Any, NamedTuple

from protocol.maths import Real, Reals, Records, portable, where
from sim.engine.lanes import to_floats
from sim.engine.world import World
from sim.random import Bits


class Draws(NamedTuple):
    zero: Real  # nothing is random


class Body(NamedTuple):
    right_on: Real
    right_off: Real
    running: Real


@portable
def draw(rules: Any, keys: Bits) -> Draws:
    return Draws(to_floats(keys & 0))


@portable
def start(rules: Any, draws: Draws, sensors: Records, memory: Reals) -> Body:
    return Body(draws.zero, draws.zero, draws.zero + 1.0)


@portable
def sense(
    rules: Any,
    draws: Draws,
    body: Body,
    keys: Bits,
    tick: int,
    sensors: Records,
    memory: Reals,
    inputs: Reals,
) -> None:
    """There is nothing to sense."""


@portable
def act(rules: Any, draws: Draws, body: Body, tick: int, outputs: Reals, memory: Reals) -> Body:
    is_on = where(outputs[0] > 0.0, 1.0, 0.0)
    if tick % (rules.on + rules.off) < rules.on:
        return Body(body.right_on + is_on, body.right_off, body.running)
    return Body(body.right_on, body.right_off + (1.0 - is_on), body.running)


@portable
def score(rules: Any, draws: Draws, body: Body, memory: Reals) -> Real:
    """On and off steps weigh half each, so any constant output scores 0.5."""
    return (body.right_on / (rules.on * rules.cycles) + body.right_off / (rules.off * rules.cycles)) * 0.5


PATTERN = World("pattern", draw, start, sense, act, score, Draws._fields, Body._fields)
