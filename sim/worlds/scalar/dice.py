"""The random numbers of a user's task."""

from typing import Any

from protocol.maths import portable

# The state is kept to 32 bits, so that Python's integers and compiled ones agree.
_LOW_32_BITS = 0xFFFFFFFF
_STEP = 0x9E3779B9  # 2**32 divided by the golden ratio


@portable
def uniform(state: Any, low: float, high: float) -> float:
    """Return a random number from `low` to `high`, for a task to use. The same trial always draws the same ones.

    `state` is the one that the task's function was given.
    """
    state.dice = (state.dice + _STEP) & _LOW_32_BITS
    # Three shifts and two multiplications hash that counter.
    bits = ((state.dice ^ (state.dice >> 16)) * 0x21F0AAAD) & _LOW_32_BITS
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & _LOW_32_BITS
    bits = bits ^ (bits >> 15)
    return float(low + (high - low) * bits / 2**32)
