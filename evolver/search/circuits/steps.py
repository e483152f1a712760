"""Random steps, of which short ones are likelier than long ones."""

from protocol.layout import TOP
from protocol.maths import portable
from sim.random import Stream, unit


@portable
def step_length(span: tuple[float, float], rng: Stream) -> float:
    """Return a length in this range. Each doubling of the length is as likely as any other."""
    least, most = span
    return float(least * (most / least) ** unit(rng))


@portable
def nudged(value: int, span: tuple[float, float], rng: Stream) -> int:
    """Return a variable's value after a step up or down, whose length is in this range."""
    step = round(step_length(span, rng))
    moved = value + step if unit(rng) < 0.5 else value - step
    return min(max(moved, 0), TOP)
