"""Saying which world a genome is measured in, and whether that is still the one that it was evolved for."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evolver.core.settings import SECTIONS_OF_TASKS, Settings
from evolver.settings.layers import gather
from protocol.genome import GANTRY, Genome, Role
from protocol.user_code.own_files import is_edited

LONGEST_VALUE = 80  # characters; a crayfish's contexts can hold whole tables


def _world_of(settings: Settings) -> dict[str, Any]:
    """Each setting of the task's world, under a name such as `trial.ticks`."""
    sections = settings.model_dump(mode="json", include=SECTIONS_OF_TASKS.get(settings.task, set()) - {"network"})
    return {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}


def _differences(settings: Settings, other: Settings) -> dict[str, Any]:
    others = _world_of(other)
    return {key: value for key, value in _world_of(settings).items() if value != others[key]}


def _listed(values: dict[str, Any]) -> str:
    shown = {key: textwrap.shorten(json.dumps(value), LONGEST_VALUE) for key, value in values.items()}
    return ", ".join(f"{key} = {text}" for key, text in shown.items())


def edited_files(remembered: dict[Role, str] | None, settings: Settings) -> list[str]:
    """The names of the user's files that are no longer what `remembered` has the digests of."""
    sources = settings.own_files.items()
    return [Path(source.path).name for role, source in sources if is_edited((remembered or {}).get(role), source)]


@dataclass(frozen=True)
class WorldReport:
    """What a reader must know, to take a figure for what it is."""

    unusual: dict[str, Any]  # the settings that differ from the defaults
    evolved_with: dict[str, Any]  # the genome's own values of the settings that have been overridden
    edited: list[str]  # the user's files that have changed since
    is_assumed: bool = False  # whether the genome doesn't say what its trials were like, so that the default stands in

    @classmethod
    def of(cls, settings: Settings, genome: Genome | None = None) -> "WorldReport":
        """Compare settings with the defaults, and with what a genome was evolved for."""
        unusual = _differences(settings, Settings(task=settings.task))
        if not genome:
            return cls(unusual, {}, [])
        evolved_with = _differences(gather(genome=genome), settings)
        lacks_trial = genome.task == GANTRY and not genome.trial
        if lacks_trial:
            evolved_with = {key: value for key, value in evolved_with.items() if not key.startswith("trial.")}
        is_assumed = lacks_trial and not any(key.startswith("trial.") for key in unusual)
        return cls(unusual, evolved_with, edited_files(genome.code, settings), is_assumed)

    @property
    def notes(self) -> list[str]:
        """Sentences to show. There are none for a genome in its own world, if that is the default one."""
        notes = []
        if self.unusual:
            notes.append(f"This world differs from the default: {_listed(self.unusual)}.")
        if self.evolved_with:
            notes.append(f"The genome was evolved for another, with {_listed(self.evolved_with)}.")
        if self.is_assumed:
            notes.append("The genome doesn't say which [trial] it was evolved for, so this is the default one.")
        for name in self.edited:
            notes.append(f"{name}, or something that it reads, has been edited since the genome was evolved.")
        return notes
