"""Searches, runs and the `evolver` command. The names below load when first used, so that `--help` stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evolver.api import Brain, evaluate, evolve, experiment, figures, load, load_network, load_task, save
    from protocol.support.errors import UserError
    from sim.worlds.scalar.dice import uniform

__all__ = [
    "Brain",
    "UserError",
    "evaluate",
    "evolve",
    "experiment",
    "figures",
    "load",
    "load_network",
    "load_task",
    "save",
    "uniform",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evolver' has no attribute {name!r}")
    return getattr(import_module("sim.worlds.scalar.dice" if name == "uniform" else "evolver.api"), name)
