"""A user's file as a task."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evolver.core.settings import Settings
from evolver.tasks.compiled import CompiledTask
from evolver.tasks.user_file.task_file import TASKS
from protocol.genome import Genome, Io, Role
from protocol.maths import Records
from protocol.user_code.loading import Source
from sim.worlds.rules import as_rules

if TYPE_CHECKING:
    from evolver.analysis.lab import Lab
    from evolver.core.problem import Problem
    from evolver.search.seam import Evaluate
    from sim.engine.world import World

UNCOMPILED_TRIALS = 100  # that measure a genome, since plain Python is hundreds of times slower


class UserTask(CompiledTask):
    """Any of the tasks that have been loaded from users' files. Each goes by the name of its file."""

    name = "FILE.py"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.file = TASKS[settings.task]

    @classmethod
    def names(cls) -> list[str]:
        return list(TASKS)

    @property
    def io(self) -> Io:
        return self.file.io

    def world(self) -> World:
        from sim.worlds.scalar.world import scalar_world

        return scalar_world(self.file.module, self.file.state_type)

    def rules(self) -> Records:
        return as_rules(ticks=self.file.module.STEPS)

    def simulator(self, workers: int) -> Evaluate:
        from evolver.tasks.user_file.guarded import GuardedSimulator, plain_loop

        plain = plain_loop(self, self.file)
        if self.file.uncompiled:
            return plain
        return GuardedSimulator(super().simulator(workers), plain, self.file.source)

    def problem(self, workers: int) -> Problem:
        problem = super().problem(workers)
        if self.file.uncompiled:
            return replace(problem, report_trials=UNCOMPILED_TRIALS, evaluation_trials=UNCOMPILED_TRIALS)
        return problem

    def lab(self, genome: Genome, workers: int) -> Lab:
        from evolver.tasks.user_file.guarded import GuardedLab

        return GuardedLab(self, genome, self.world(), self.rules(), workers, self.file)

    @property
    def own_files(self) -> dict[Role, Source]:
        return {"task": self.file.source, **super().own_files}

    @property
    def resume_flags(self) -> list[str | Path]:
        return [*self.own_flags, "--uncompiled"] if self.file.uncompiled else self.own_flags

    def next_command(self, genome: Path, rig: Path | None) -> list[str | Path]:
        if self.file.uncompiled:  # a report needs a task that compiles
            return ["evolver", "evaluate", genome, *self.resume_flags]
        return super().next_command(genome, rig)
