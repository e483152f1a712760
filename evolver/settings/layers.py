"""Where a run's settings come from, and the order in which those sources override one another."""

import copy
import json
import os
import reprlib
from pathlib import Path
from typing import TypeAlias

from evolver.catalogue import DEFAULT_TASK, configure, require_task, task_types
from evolver.core.settings import VERSION, Values
from evolver.core.task import Task
from protocol.genome import Genome
from protocol.support.errors import UserError, advice
from protocol.support.settings import overlay, read_toml
from protocol.user_code.loading import code_digest

# Values laid out like a settings file, such as {"robot": {"delay_ticks": 0}}; or such a file's path; or nothing.
Config: TypeAlias = Values | str | os.PathLike[str] | None

GENOME = "the genome"
SHAPE_OF_GENOME = ("task", "model", "wiring", "io", "behaviours", "structures")


def read_named_files(values: Values, folder: Path) -> None:
    """Replace the names of files in these values by what the files hold. The names are relative to `folder`."""
    for task_type in task_types():
        task_type.read_named_files(values, folder)


def values_in(config: Config) -> Values:
    """Return a config's values, unchecked, with the files that they name read in."""
    if config is None or isinstance(config, dict):
        values = copy.deepcopy(config or {})
        read_named_files(values, Path())
    else:
        values = read_toml(Path(config), VERSION)
        read_named_files(values, Path(config).parent)
    return values


def task_from(
    config: Config = None,
    flags: Values | None = None,
    genome: Genome | None = None,
    rig: Path | None = None,
    has_own_search: bool = False,
) -> Task:
    """Return the task that a config, some flags, a genome and a rig's file describe together. See `layered_task`."""
    source = "settings" if config is None or isinstance(config, dict) else config
    return layered_task(values_in(config), source, flags, genome, rig, has_own_search)


def layered_task(
    from_file: Values,
    source: object,
    flags: Values | None = None,
    genome: Genome | None = None,
    rig: Path | None = None,
    has_own_search: bool = False,
) -> Task:
    """Merge the layers. From the weakest, they are the genome's world, the preset, the file, the rig and the flags.

    Raise UserError, naming the layer at fault, if the result is wrong or doesn't fit the genome.
    """
    flags = flags or {}
    of_flags = advice(command="the command line", python="the arguments")
    from_genome = _settings_in(genome) if genome else {}
    chosen = overlay({"task": DEFAULT_TASK, "preset": "default"}, from_genome, from_file, flags)
    task_type = require_task(chosen["task"], source if "task" in from_file else of_flags)
    from_preset = _preset(task_type, chosen["preset"], of_flags if "preset" in flags else source)
    # Each layer is checked before the next goes on, so that it is blamed for its own mistakes.
    values = overlay(from_genome, from_preset, from_file, {"task": chosen["task"]})
    task = configure(values, source)
    if rig:
        values = overlay(values, task.settings_for_rig(rig))
        configure(values, f"the world for {rig}")
    values = overlay(values, flags)
    task = configure(values, of_flags)
    if has_own_search:
        values = overlay(task.settings_for_own_search(), values)
        task = configure(values, source)
    if suitable := task.suitable_settings():
        task = configure(overlay(suitable, values), source)
    _check_preset_holds(task, source)
    if genome:
        _check_fits(genome, task)
    # Stored with a run, these make an edit to the user's own code count as a change of settings.
    digests = tuple(code_digest(file) for file in task.own_files.values())
    return task.with_settings(code=digests or None)


def _preset(task_type: type[Task], name: object, source: object) -> Values:
    if not (isinstance(name, str) and name in task_type.presets):
        known = " or ".join(map(repr, task_type.presets))
        raise UserError(f"{source}: preset = {reprlib.repr(name)}: for this task it should be {known}")
    return task_type.presets[name]


def _settings_in(genome: Genome) -> Values:
    values = require_task(genome.task, GENOME).settings_in(genome)
    configure(values, GENOME)
    return values


def _check_preset_holds(task: Task, source: object) -> None:
    """A file of printed defaults sets every key, and would silently undo a preset. A preset's first key defines it."""
    name = task.settings.preset
    if name == "default":
        return
    section, values = next(iter(task.presets[name].items()))
    key, wanted = next(iter(values.items()))
    found = getattr(getattr(task.settings, section), key)
    if found != wanted:
        way = advice(command=f"start from `evolver defaults --preset {name}`", python="leave that key out")
        raise UserError(f"{source}: {section}.{key} = {json.dumps(found)} undoes the preset {name!r}; {way}")


def _check_fits(genome: Genome, task: Task) -> None:
    species = task.species
    for key in SHAPE_OF_GENOME:
        found = getattr(genome, key)
        wanted = getattr(species, key)
        if found != wanted:
            raise UserError(f"the genome's {key} is {found!r}, but the settings ask for {wanted!r}")
