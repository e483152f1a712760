"""The pattern as a task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from evolver.core.network_task import NetworkTaskSettings
from evolver.tasks.compiled import CompiledTask
from protocol.genome import Io
from protocol.maths import Records
from sim.worlds.pattern.settings import Pattern, pattern_rules

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from sim.engine.world import World


class PatternSettings(NetworkTaskSettings):
    """The settings of a run, with the pattern to generate."""

    pattern: Pattern = Field(default_factory=Pattern)


class PatternTask(CompiledTask):
    """Keep one output on for some steps and off for some more, again and again. Nothing in it is random."""

    name = "pattern"
    settings_type = PatternSettings
    settings: PatternSettings

    @property
    def io(self) -> Io:
        return Io(inputs=0, outputs=1)

    def world(self) -> World:
        from sim.worlds.pattern.world import PATTERN

        return PATTERN

    def rules(self) -> Records:
        return pattern_rules(self.settings.pattern)

    def problem(self, workers: int) -> Problem:
        from evolver.core.problem import Problem
        from evolver.core.validation.rules import exact_rule
        from evolver.scoring.intervals import Scale

        scale = Scale(is_random=False)
        return Problem(self.species.layout, self.simulator(workers), exact_rule, scale)

    @property
    def summary(self) -> str:
        pattern = self.settings.pattern
        return f"pattern task, {pattern.on} steps on and {pattern.off} off"

    @property
    def success_goal(self) -> str:
        return "the pattern is exact"
