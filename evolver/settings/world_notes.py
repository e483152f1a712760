"""Saying which world a genome is measured in, and whether that is still the one that it was evolved for."""

import json
import textwrap
from dataclasses import dataclass, field
from typing import Any, Self

from evolver.catalogue import configure
from evolver.core.task import Task
from evolver.settings.layers import task_from
from protocol.genome import Genome

LONGEST_VALUE = 80  # characters; a setting can hold whole tables


def _world_of(task: Task) -> dict[str, Any]:
    """Return each setting of the task's world, under a name such as `trial.ticks`."""
    sections = task.settings.model_dump(mode="json", include=set(task.world_sections))
    return {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}


def _differences(task: Task, other: Task) -> dict[str, Any]:
    other_world = _world_of(other)
    return {name: value for name, value in _world_of(task).items() if value != other_world[name]}


def _section_of(name: str) -> str:
    return name.partition(".")[0]


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {textwrap.shorten(json.dumps(value), LONGEST_VALUE)}" for name, value in values.items())


@dataclass(frozen=True)
class WorldNotes:
    """What a reader must know, to take a figure for what it is."""

    unusual: dict[str, Any]  # the settings that differ from the defaults
    evolved_with: dict[str, Any] = field(default_factory=dict)  # the genome's own values of overridden settings
    edited: list[str] = field(default_factory=list)  # the user's files that have changed since
    assumed: list[str] = field(default_factory=list)  # sections that the genome lacks, so that the defaults stand in

    @classmethod
    def of(cls, task: Task, genome: Genome | None = None) -> Self:
        """Compare a task's settings with the defaults, and with what a genome was evolved for."""
        unusual = _differences(task, configure({"task": task.settings.task}, "the defaults"))
        if not genome:
            return cls(unusual)
        unknown_sections = task.sections_unknown_to(genome)
        overridden = _differences(task_from(genome=genome), task)
        evolved_with = {name: value for name, value in overridden.items() if _section_of(name) not in unknown_sections}
        changed_sections = set(map(_section_of, unusual))
        assumed = [section for section in unknown_sections if section not in changed_sections]
        return cls(unusual, evolved_with, task.edited_files(genome.code), assumed)

    @property
    def notes(self) -> list[str]:
        """Sentences to show. There are none for a genome in its own world, if that is the default one."""
        notes = []
        if self.unusual:
            notes.append(f"This world differs from the default: {_listed(self.unusual)}.")
        if self.evolved_with:
            notes.append(f"The genome was evolved for another, with {_listed(self.evolved_with)}.")
        for section in self.assumed:
            notes.append(f"The genome doesn't say which [{section}] it was evolved for, so this is the default one.")
        for name in self.edited:
            notes.append(f"{name}, or something that it reads, has been edited since the genome was evolved.")
        return notes
