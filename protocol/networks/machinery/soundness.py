"""Checks on what a user's code gives a network or makes of it, where a NaN would pass for a number."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from protocol.maths import portable
from protocol.networks.kind import Genes, Network, Plan
from protocol.support.errors import UserError
from protocol.user_code.blame import error_in

FINITE_INPUTS = "should give numbers that are finite in float32, not NaN or infinity"
LARGEST = float(np.finfo(np.float32).max)


def unsound_step(step: Callable[..., object]) -> UserError:
    """Return the error for a step that has left the finite numbers."""
    return error_in(step, "should give every node a finite output, level and state, not NaN or infinity")


def check_state(step: Callable[..., object], values: Any) -> None:
    """Raise unless the outputs and levels that this step gave are all finite."""
    if not is_finite(values):
        raise unsound_step(step)


def is_finite(values: Any) -> bool:
    """Return whether the values are all finite in float32, which is how a network holds them."""
    return bool((np.abs(values, dtype=float) <= LARGEST).all())


@portable
def _is_sound(network: Network) -> bool:
    """Return whether the network's numbers are finite. One that is not spoils their sum."""
    total = 0.0
    for link in network.links:
        total += float(link.weight)
    for cloud in network.clouds:
        total += float(cloud.weight)
    for node in network.nodes:
        total += float(node.gain) + float(node.bias) + float(node.rate)
        total += float(node.index.sum()) + float(node.headroom.sum())
        if math.isnan(node.threshold):  # it is infinite in a node that senses everything
            return False
    return math.isfinite(total)


def checking(decode: Callable[[Genes, Plan], Network]) -> Callable[[Genes, Plan], Network]:
    """Wrap a user's `decode` so that it refuses a NaN. No output would show one, as `tanh` makes a number of it."""
    unsound = str(error_in(decode, "should give finite weights, gains and biases, not NaN or infinity"))

    @portable
    def checked_decode(genes: Genes, plan: Plan) -> Network:
        network = decode(genes, plan)
        if not _is_sound(network):
            raise UserError(unsound)
        return network

    return checked_decode
