"""The random numbers of a user's task."""

from typing import Any

from protocol.maths import portable


@portable
def uniform(state: Any, low: float, high: float) -> float:
    """Return a random number from `low` to `high`, for a task to use. The same trial always draws the same ones.

    `state` is the one that the task's function was given.
    """
    # In 32 bits, so that Python's integers and compiled ones agree.
    state.dice = (state.dice + 0x9E3779B9) & 0xFFFFFFFF
    bits = ((state.dice ^ (state.dice >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return float(low + (high - low) * (bits ^ (bits >> 15)) / 2**32)
