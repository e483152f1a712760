"""A kind of network from a user's file."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType

import numpy as np

from protocol.layout import TOP
from protocol.motion import MOTORS
from protocol.networks import gasnet
from protocol.networks.kind import Genes, Network, NetworkKind, Plan
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import checking
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched

SOURCES: dict[str, Source] = {}  # the file of each kind that has been loaded, by the kind's name

_PARTS = ("layout", "decode", "step")
_FOR_RANDOMNESS = "set NOISY = True, and read inputs[NOISE + node.id]"
_TRY_OUT_NODES = 24
_TRY_OUT_STEPS = 5


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _try_out(kind: NetworkKind) -> None:
    """Decode and step a random genome of each wiring in plain Python, where a mistake has a line."""
    rng = np.random.default_rng(0)
    for points in (False, True):
        plan = Plan(points, gas=True, camera=True, channels=0, outputs=MOTORS, prune=False)
        genes = rng.integers(0, TOP + 1, (_TRY_OUT_NODES, kind.layout(plan).width), np.int8)
        brain = PlainNetwork(kind, kind.decode(genes, plan))
        for _ in range(_TRY_OUT_STEPS):
            brain.step(rng.random(len(brain.network.sensors) + brain.noise_inputs))


@cache
def _checked_decode(module: ModuleType) -> Callable[[Genes, Plan], Network]:
    """Return the module's `decode`, wrapped so that it refuses a NaN."""
    decode = checking(module.decode)
    # A kernel's cache finds a function by its name, so this one is given a name in the user's module.
    decode.__module__ = module.__name__
    decode.__qualname__ = "checked_decode"
    setattr(module, decode.__qualname__, decode)
    return decode


def _checked_kind(source: Source) -> NetworkKind:
    module = execute(source, (*_PARTS, "HAS_GAS", "NOISY"), _FOR_RANDOMNESS)
    if not any(hasattr(module, part) for part in _PARTS):
        raise source.blame(None, "a network's file should define step, decode or layout")
    layout = getattr(module, "layout", gasnet.layout)
    decode = getattr(module, "decode", gasnet.decode)
    step = getattr(module, "step", gasnet.step)
    for part, function in (("decode", decode), ("step", step)):
        if not inspect.isfunction(function):
            raise source.blame(None, f"{part} should be a plain function")
    if decode.__module__ == module.__name__:
        decode = _checked_decode(module)
    has_gas = bool(getattr(module, "HAS_GAS", True))
    noisy = bool(getattr(module, "NOISY", False))
    kind = NetworkKind(source.name, layout, decode, step, has_gas, noisy, is_built_in=False)
    with explained(source):
        try:
            watched([partial(_try_out, kind)], file_names([source]))
        except (TypeError, AttributeError) as error:
            raise source.explain(error) or source.blame(None, str(error)) from error
    return kind


def load_network(source: Source) -> str:
    """Run the file, add its kind to the catalogue, and return the kind's name, which is the file's.

    Whatever the file leaves out is the GasNet's. A mistake in it raises a UserError that names the line.
    """
    if source.name in KINDS.keys() - SOURCES.keys():
        raise source.blame(None, f"{source.name} is the name of a built-in network; rename the file")
    with loading(source, KINDS, SOURCES):
        KINDS[source.name] = _checked_kind(source)
        SOURCES[source.name] = source
    return source.name
