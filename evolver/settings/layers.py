"""Where a run's settings come from, and the order in which those sources override one another."""

import copy
import os
from pathlib import Path
from typing import Any

from evolver.core.settings import MAX_COUNT, VERSION, Settings
from evolver.tasks.crayfish.structure_file import SUFFIXES, read_coefficients
from evolver.tasks.gym import environment as gym
from protocol.genome import CRAYFISH, GANTRY, Genome, load_genome
from protocol.networks.inhibition import coefficients_of
from protocol.support.errors import UserError
from protocol.support.settings import overlay, read_toml, validate
from protocol.user_code.loading import code_digest
from sim.worlds.crayfish.settings import BEHAVIOURS

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "search": {"method": "paper", "side": 10, "first_nodes": (13, 15)},
        "stop": {"rule": "paper", "success": 0.9, "generations": 10_000, "evaluations": MAX_COUNT},
        "robot": {"delay_ticks": (0.0, 0.0)},
    },
}

# The crayfish has no level of success to stop at, so its searches run for a set time.
CRAYFISH_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"search": {"method": "distribution", "side": 14, "trials": 48}, "stop": {"generations": 80}},
    "paper": {
        "search": {"method": "thesis", "side": 10, "trials": 100},
        "stop": {"rule": "paper", "generations": 80, "evaluations": MAX_COUNT},
    },
}
# Gymnasium's environments are a thousand times slower than compiled ones.
GYM_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"search": {"islands": 2, "side": 8, "trials": 2, "first_nodes": 16}, "stop": {"evaluations": 10_000}},
    "paper": {"search": PRESETS["paper"]["search"] | {"trials": 2}, "stop": {"evaluations": 10_000}},
}


def _settings_in(genome: Genome) -> dict[str, Any]:
    carried = genome.model_dump(include={"task", "robot", "scene", "trial"}, exclude_none=True)
    if genome.task_settings:
        carried[genome.task] = genome.task_settings
    return (
        carried if genome.behaviours else {**carried, "network": genome.model_dump(include={"model", "wiring", "gas"})}
    )


def _check_fits(genome: Genome, settings: Settings) -> None:
    for key in ("task", "model", "wiring", "io", "behaviours", "structures"):
        has, wanted = getattr(genome, key), getattr(settings.species, key)
        if has != wanted:
            raise UserError(f"the genome's {key} is {has!r}, but the settings ask for {wanted!r}")


def with_structures(values: dict[str, Any], source: Path) -> dict[str, Any]:
    """Read in the structures that contexts name, so that stored settings never depend on another file."""
    world = values.get("crayfish")
    contexts = world.get("contexts") if isinstance(world, dict) else None
    for context in contexts if isinstance(contexts, list) else ():
        if isinstance(context, dict) and isinstance(name := context.get("structure"), str):
            path = source.parent / name
            if path.suffix.lower() in SUFFIXES:
                context["structure"] = read_coefficients(path).tolist()
            elif (genome := load_genome(path)).behaviours == BEHAVIOURS and genome.structures == 1:
                context["structure"] = coefficients_of(genome.array)[0].astype(float).round(6).tolist()
            else:
                raise UserError(f"{path}: not a crayfish genome of one structure")
    return values


def read_settings(config: dict[str, Any] | str | os.PathLike[str] | None) -> tuple[dict[str, Any], object]:
    """The values, and what to call their source."""
    if config is None or isinstance(config, dict):
        return with_structures(copy.deepcopy(config or {}), Path("settings")), "settings"
    return with_structures(read_toml(Path(config), VERSION), Path(config)), config


def gather(config: Any = None, flags: dict[str, Any] | None = None, genome: Genome | None = None) -> Settings:
    return combine(*read_settings(config), flags, genome)


def combine(
    from_file: dict[str, Any], source: object, flags: dict[str, Any] | None = None, genome: Genome | None = None
) -> Settings:
    """Flags override the file, the file its preset, and the preset what the genome was evolved for."""
    from_genome = _settings_in(genome) if genome else {}
    preset = overlay(from_file, flags or {}).get("preset", "default")
    task = overlay(from_genome, from_file, flags or {}).get("task", GANTRY)
    from_preset = (
        CRAYFISH_PRESETS if task == CRAYFISH else GYM_PRESETS if str(task).startswith(gym.PREFIX) else PRESETS
    ).get(str(preset), {})
    validate(Settings, from_genome, "the genome")
    validate(Settings, {"task": task}, source if "task" in from_file else "the command line")
    validate(Settings, overlay(from_genome, from_preset, from_file, {"task": task}), source)
    settings = validate(Settings, overlay(from_genome, from_preset, from_file, flags or {}), "the command line")
    # A file of printed defaults sets every key, and would silently undo the preset.
    if preset == "paper" and settings.search.method != from_preset["search"]["method"]:
        raise UserError(
            f"{source}: search.method = {settings.search.method!r} undoes the preset {preset!r}; "
            f"start from `evolver defaults --preset {preset}`"
        )
    if genome:
        _check_fits(genome, settings)
    # Stored with a run, these make an edit to the user's own code count as a change of settings.
    return settings.model_copy(update={"code": tuple(map(code_digest, settings.own_files.values())) or None})
