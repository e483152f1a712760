"""A task's parameters: the constants that its file names in PARAMETERS, which settings may then change."""

import ast
from types import ModuleType
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, StrictBool, create_model

from evolver.core.network_task import NetworkTaskSettings
from protocol.support.settings import Number, SettingsSection, Whole
from protocol.user_code.loading import Source

MOST_PARAMETERS = 64
MAX_STEPS = 100_000
LARGEST_WHOLE = 2**53  # values travel as float64
_READER = "_gasnet_parameter"

Parameters: TypeAlias = dict[str, bool | int | float]


def _reads(tree: ast.Module, name: str) -> list[ast.Name]:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]


def _bindings(tree: ast.Module, name: str) -> list[ast.Name | ast.arg]:
    """Return each place where the name is assigned, or is an argument."""
    found: list[ast.Name | ast.arg] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.arg) and node.arg == name:
            found.append(node)
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store):
            found.append(node)
    return found


def _checked_default(source: Source, tree: ast.Module, module: ModuleType, name: str) -> bool | int | float:
    value = getattr(module, name, None)
    default = value.item() if isinstance(value, np.generic) else value
    bindings = _bindings(tree, name)
    if not (isinstance(default, int | float) and bindings) or name.startswith("_") or hasattr(SettingsSection, name):
        raise source.blame(None, f"PARAMETERS names {name!r}, so the file should set that to a number, True or False")
    if name in ("INPUTS", "OUTPUTS", "GOAL_SCORE"):
        raise source.blame(None, f"{name} can't be among the PARAMETERS")
    if len(bindings) > 1:
        raise source.blame(max(node.lineno for node in bindings), f"{name} is a parameter, so it may be set only once")
    if name != "STEPS" and not _reads(tree, name):
        raise source.blame(bindings[0].lineno, f"{name} is a parameter, but nothing in this file uses it")
    return default


def declared_parameters(source: Source, module: ModuleType) -> Parameters:
    """Return the default of each parameter, in the file's order."""
    names = getattr(module, "PARAMETERS", ())
    names = (names,) if isinstance(names, str) else names  # the comma in ("NOISE",) is easily left out
    tree = ast.parse(source.text)
    if not (isinstance(names, tuple | list) and all(isinstance(name, str) for name in names)):
        if _reads(tree, "PARAMETERS"):  # it is a constant like any other
            return {}
        raise source.blame(None, 'PARAMETERS should name some of the file\'s constants, such as ("NOISE", "MASS")')
    if len(names) > MOST_PARAMETERS:
        raise source.blame(None, f"PARAMETERS should have at most {MOST_PARAMETERS} names")
    return {name: _checked_default(source, tree, module, name) for name in names}


class _LookingUp(ast.NodeTransformer):
    def __init__(self, defaults: Parameters) -> None:
        self._defaults = defaults

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """Turn a use of a parameter into a call that looks its value up."""
        if node.id not in self._defaults or not isinstance(node.ctx, ast.Load):
            return node
        place = list(self._defaults).index(node.id)
        call = ast.parse(f"{type(self._defaults[node.id]).__name__}({_READER}({place}))", mode="eval").body
        for part in ast.walk(call):
            ast.copy_location(part, node)
        return call


def with_lookups(source: Source, module: ModuleType) -> ast.Module | None:
    """Return the file's code with each parameter looked up where it is used, or None if it has no parameter."""
    defaults = declared_parameters(source, module)
    if not defaults:
        return None
    tree: ast.Module = _LookingUp(defaults).visit(ast.parse(source.text))
    futures = [place for place, line in enumerate(tree.body) if getattr(line, "module", None) == "__future__"]
    importing = ast.parse(f"from sim.worlds.scalar.parameters import parameter as {_READER}").body[0]
    tree.body.insert(max(futures, default=-1) + 1, importing)
    return tree


def _field(name: str, default: bool | int | float) -> tuple[Any, Any]:
    if isinstance(default, bool):
        return StrictBool, default
    if isinstance(default, float):
        return Number, default
    least, most = (1, MAX_STEPS) if name == "STEPS" else (-LARGEST_WHOLE, LARGEST_WHOLE)
    return Annotated[Whole, Field(ge=least, le=most)], default


def settings_with(source: Source, defaults: Parameters) -> type[NetworkTaskSettings]:
    """Return the class of the task's settings. Its parameters are a section that is named after it."""
    if not defaults:
        return NetworkTaskSettings
    name = source.name
    if name in NetworkTaskSettings.model_fields or hasattr(NetworkTaskSettings, name) or name.startswith("_"):
        raise source.blame(
            None, f"its PARAMETERS can't have a section of the settings called [{name}]; rename the file"
        )
    fields: dict[str, Any] = {key: _field(key, default) for key, default in defaults.items()}
    section = create_model("ParameterSettings", __base__=SettingsSection, **fields)
    own: dict[str, Any] = {name: (section, Field(default_factory=section))}
    return create_model("FileSettings", __base__=NetworkTaskSettings, **own)
