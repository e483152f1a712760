"""A kind of network from a user's file."""

import inspect
from functools import cache, partial
from typing import Any

import numpy as np

from protocol.networks import gasnet
from protocol.networks.kind import NetworkKind, Plan
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import checking
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched

SOURCES: dict[str, Source] = {}
_PARTS = ("layout", "decode", "step")
_FOR_RANDOMNESS = "set NOISY = True, and read inputs[NOISE + node.id]"


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _try_out(kind: NetworkKind) -> None:
    """In plain Python, where a mistake has a line."""
    rng = np.random.default_rng(0)
    for points in (False, True):
        plan = Plan(points, gas=True, camera=True, channels=0, outputs=4, prune=False)
        brain = PlainNetwork(kind, kind.decode(rng.integers(0, 101, (24, kind.layout(plan).width), np.int8), plan))
        for _ in range(5):
            brain.step(rng.random(len(brain.network.sensors) + brain.noise_inputs))


@cache
def _checked_decode(module: Any) -> Any:
    """A kernel's cache finds a function by its name, so this one is given a name in the user's module."""
    decode = module.checked_decode = checking(module.decode)
    decode.__module__, decode.__qualname__ = module.__name__, "checked_decode"
    return decode


def _checked_kind(source: Source) -> NetworkKind:
    module = execute(source, (*_PARTS, "HAS_GAS", "NOISY"), _FOR_RANDOMNESS)
    if not any(hasattr(module, part) for part in _PARTS):
        raise source.blame(None, "a network's file should define step, decode or layout")
    layout, decode, step = (getattr(module, part, getattr(gasnet, part)) for part in _PARTS)
    for part, function in (("decode", decode), ("step", step)):
        if not inspect.isfunction(function):
            raise source.blame(None, f"{part} should be a plain function")
    if decode.__module__ == module.__name__:
        decode = _checked_decode(module)
    has_gas, noisy = bool(getattr(module, "HAS_GAS", True)), bool(getattr(module, "NOISY", False))
    # Pruning relies on the built-in rules, and would silently be wrong for others.
    kind = NetworkKind(source.name, layout, decode, step, has_gas, noisy, is_built_in=False)
    with explained(source):
        try:
            watched([partial(_try_out, kind)], file_names([source]))
        except (TypeError, AttributeError) as error:
            raise source.explain(error) or source.blame(None, str(error)) from error
    return kind


def load_network(source: Source) -> str:
    """Whatever the file leaves out is the GasNet's. Returns the kind's name, which is the file's."""
    if source.name in KINDS.keys() - SOURCES.keys():
        raise source.blame(None, f"{source.name} is the name of a built-in network; rename the file")
    with loading(source, KINDS, SOURCES):
        KINDS[source.name], SOURCES[source.name] = _checked_kind(source), source
    return source.name
