"""A kind of network from a user's file."""

import numpy as np

from protocol.networks import gasnet
from protocol.networks.brain import Brain
from protocol.networks.catalogue import KINDS
from protocol.networks.kind import NetworkKind, Plan
from protocol.user_code import Source, execute, explained

SOURCES: dict[str, Source] = {}
_PARTS = ("layout", "decode", "step")


def _try_out(kind: NetworkKind) -> None:
    """In plain Python, where a mistake has a line."""
    rng = np.random.default_rng(0)
    for points in (False, True):
        plan = Plan(points, gas=True, camera=True, channels=0, outputs=4, prune=False)
        brain = Brain(kind, kind.decode(rng.integers(0, 101, (24, kind.layout(plan).width), np.int8), plan))
        for _ in range(5):
            brain.step(rng.random(len(brain.network.sensors) + brain.noise_inputs))


def load_network(source: Source) -> str:
    """Whatever the file leaves out is the GasNet's. Returns the kind's name, which is the file's."""
    if source.name in KINDS.keys() - SOURCES.keys():
        raise source.blame(None, f"{source.name} is the name of a built-in network; rename the file")
    module = execute(source)
    if not any(hasattr(module, part) for part in _PARTS):
        raise source.blame(None, "a network's file should define step, decode or layout")
    layout, decode, step = (getattr(module, part, getattr(gasnet, part)) for part in _PARTS)
    has_gas, noisy = bool(getattr(module, "HAS_GAS", True)), bool(getattr(module, "NOISY", False))
    # Pruning relies on the built-in rules, and would silently be wrong for others.
    kind = NetworkKind(source.name, layout, decode, step, has_gas, noisy, prunable=False)
    with explained(source):
        try:
            _try_out(kind)
        except (TypeError, AttributeError) as error:
            raise source.explain(error) or source.blame(None, str(error)) from error
    KINDS[source.name], SOURCES[source.name] = kind, source
    return source.name
