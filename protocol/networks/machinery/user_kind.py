"""A kind of network from a user's file."""

import inspect
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from protocol.layout import TOP
from protocol.motion import MOTORS
from protocol.networks.kind import NetworkKind, Plan
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.own_parts import checked_ranges, decode_with, layout_with, state_type_with
from protocol.networks.machinery.plain import PlainNetwork
from protocol.networks.machinery.soundness import checking
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched

SOURCES: dict[str, Source] = {}  # the file of each kind that has been loaded, by the kind's name

_PARTS = ("layout", "decode", "step")
_CONSTANTS = ("HAS_GAS", "NOISY", "LIKE", "GENES", "STATE")
_FOR_RANDOMNESS = "set NOISY = True, and read inputs[NOISE + node.id]"
_TRY_OUT_NODES = 24
_TRY_OUT_STEPS = 5


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _try_out(kind: NetworkKind) -> None:
    """Decode and step a random genome of each wiring in plain Python, where a mistake has a line."""
    rng = np.random.default_rng(0)
    for points in (False, True):
        plan = Plan(points, gas=True, camera=True, channels=0, outputs=MOTORS, prune=False)
        layout = kind.layout(plan)
        shape = (_TRY_OUT_NODES, layout.width_at(_TRY_OUT_NODES))
        genes = rng.standard_normal(shape, np.float32) if layout.is_real else rng.integers(0, TOP + 1, shape, np.int8)
        brain = PlainNetwork(kind, kind.decode(genes, plan))
        for _ in range(_TRY_OUT_STEPS):
            brain.step(rng.random(len(brain.network.sensors) + brain.noise_inputs))


def _named_in(module: ModuleType, name: str, part: Any) -> Any:
    """Give a function or class a name in the user's module, by which a kernel's cache finds it.

    If the module has been loaded before, the one that it got then is returned.
    """
    part.__module__ = module.__name__
    part.__qualname__ = name
    return vars(module).setdefault(name, part)


def _base_of(source: Source, module: ModuleType) -> NetworkKind:
    name = getattr(module, "LIKE", "gasnet")
    built_in = [kind.name for kind in KINDS.values() if kind.is_built_in]
    if name not in built_in:
        raise source.blame(None, f"LIKE should be one of {', '.join(built_in)}, not {name!r}")
    return KINDS[name]


def _kind_in(source: Source, module: ModuleType) -> NetworkKind:
    if not any(hasattr(module, part) for part in _PARTS):
        raise source.blame(None, "a network's file should define step, decode or layout")
    base = _base_of(source, module)
    layout, decode, step = (getattr(module, part, getattr(base, part)) for part in _PARTS)
    for part, function in (("decode", decode), ("step", step)):
        if not inspect.isfunction(function):
            raise source.blame(None, f"{part} should be a plain function")
    has_own_step = step.__module__ == module.__name__
    if not has_own_step and (hasattr(module, "GENES") or hasattr(module, "STATE")):
        raise source.blame(None, "it should define a step, to use its GENES and STATE")
    if decode.__module__ == module.__name__:
        decode = _named_in(module, "checked_decode", checking(decode))
    if ranges := checked_ranges(source, getattr(module, "GENES", {})):
        layout = layout_with(layout, ranges)
        decode = _named_in(module, "decode_with_genes", decode_with(decode, ranges, base.is_full))
    state_type = base.state_type
    if hasattr(module, "STATE"):
        state_type = _named_in(module, "OwnState", state_type_with(source, state_type, module.STATE))
    has_gas = bool(getattr(module, "HAS_GAS", base.has_gas))
    noisy = bool(getattr(module, "NOISY", base.noisy))
    return NetworkKind(
        source.name,
        layout,
        decode,
        step,
        has_gas,
        noisy,
        is_built_in=False,
        is_full=base.is_full,
        state_type=state_type,
    )


def _checked_kind(source: Source) -> NetworkKind:
    kind = _kind_in(source, execute(source, (*_PARTS, *_CONSTANTS), _FOR_RANDOMNESS))
    with explained(source):
        try:
            watched([partial(_try_out, kind)], file_names([source]))
        except (TypeError, AttributeError) as error:
            raise source.explain(error) or source.blame(None, str(error)) from error
    return kind


def load_network(source: Source) -> str:
    """Run the file, add its kind to the catalogue, and return the kind's name, which is the file's.

    Whatever the file leaves out is that of the kind that it is LIKE. A mistake raises a UserError that names the line.
    """
    if source.name in KINDS.keys() - SOURCES.keys():
        raise source.blame(None, f"{source.name} is the name of a built-in network; rename the file")
    with loading(source, KINDS, SOURCES):
        KINDS[source.name] = _checked_kind(source)
        SOURCES[source.name] = source
    return source.name
