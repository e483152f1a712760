"""Searches, runs and the `evolver` command. The names below load when first used, so that `--help` stays quick."""

from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evolver.api import Brain, evaluate, evolve, experiment, export, figures, load, load_network, load_task, save
    from protocol.support.errors import UserError
    from sim.worlds.scalar.dice import uniform

__all__ = [
    "Brain",
    "UserError",
    "evaluate",
    "evolve",
    "experiment",
    "export",
    "figures",
    "load",
    "load_network",
    "load_task",
    "save",
    "uniform",
]

# The check is loaded by its path, since a file of the user's may be hiding `protocol`.
_shadowing = ModuleType("shadowing")
SourceFileLoader("shadowing", str(Path(__file__).parents[1] / "protocol/support/shadowing.py")).exec_module(_shadowing)
_shadowing.refuse_shadows(__file__)


def __getattr__(name: str) -> Any:
    """Import a name of the Python API when it is first used."""
    if name not in __all__:
        raise AttributeError(f"module 'evolver' has no attribute {name!r}")
    from protocol.system.processor import why_no_compiler

    if reason := why_no_compiler():
        raise ImportError(reason)
    home = "sim.worlds.scalar.dice" if name == "uniform" else "evolver.api"
    return getattr(import_module(home), name)
