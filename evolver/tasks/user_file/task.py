"""A user's file as a task."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evolver.core.settings import Settings, Values
from evolver.tasks.compiled import CompiledTask
from evolver.tasks.user_file.parameters import Parameters
from evolver.tasks.user_file.task_file import TASKS, as_values
from protocol.genome import Genome, Io, IoNames, Role
from protocol.maths import Records
from protocol.networks.machinery.catalogue import KINDS
from protocol.support.settings import overlay
from protocol.user_code.loading import Source

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from evolver.drawing.section import Section
    from evolver.search.seam import Evaluate
    from evolver.tasks.user_file.guarded import GuardedLab
    from sim.engine.world import World

# The budgets of CMA-ES.
NOISY_EPISODES = 2_000_000
EXACT_EPISODES = 200_000


class UserTask(CompiledTask):
    """Any of the tasks that have been loaded from users' files. Each goes by the name of its file."""

    name = "FILE.py"
    counts_episodes = True
    prefers_ctrnn = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.file = TASKS[settings.task]
        self.has_success = self.file.may_be_unit and settings.stop.goal is None

    @classmethod
    def names(cls) -> list[str]:
        return list(TASKS)

    @classmethod
    def settings_type_for(cls, name: str) -> type[Settings]:
        return TASKS[name].settings_type

    def suitable_settings(self) -> Values:
        if KINDS[self.suitable_model].is_full:
            episodes = NOISY_EPISODES if self._is_random else EXACT_EPISODES
            return overlay(super().suitable_settings(), self.budget_of(episodes))
        return overlay(super().suitable_settings(), {} if self._is_random else {"search": {"trials": 1}})

    @property
    def _is_random(self) -> bool:
        return self.file.is_random or KINDS[self.settings.network.model].noisy

    @property
    def _parameters(self) -> Parameters:
        return dict(getattr(self.settings, self.settings.task)) if self.file.defaults else {}

    @property
    def io(self) -> Io:
        return self.file.io

    @property
    def io_names(self) -> IoNames | None:
        return self.file.names

    @property
    def own_goal_score(self) -> float | None:
        return self.file.goal

    @property
    def goal(self) -> str | None:
        if self._is_random or not (self.has_success or self.goal_score is not None):
            return super().goal
        least = "1" if self.goal_score is None else f"at least {self.goal_score:.10g}"
        return f"the score is {least}, in a task with no randomness"

    def world(self) -> World:
        from sim.worlds.scalar.world import scalar_world

        return scalar_world(self.file.module, self.file.state_type, self.io.inputs, self.io.outputs)

    def rules(self) -> Records:
        from sim.worlds.scalar.world import scalar_rules

        return scalar_rules(self.file.steps(self._parameters), as_values(self._parameters))

    def simulator(self, workers: int) -> Evaluate:
        from evolver.tasks.in_python.loop import EpisodeScorer
        from evolver.tasks.user_file.guarded import GuardedSimulator, plain_loop

        plain = EpisodeScorer(plain_loop(self, self.file, self._parameters).play_all)
        if self.file.uncompiled:
            return plain
        return GuardedSimulator(super().simulator(workers), plain, self.file.source)

    def problem(self, workers: int) -> Problem:
        from evolver.core.problem import SLOW_TRIALS
        from evolver.core.validation.rules import exact_rule
        from evolver.scoring.intervals import Scale

        problem = super().problem(workers)
        if self.has_success:
            rule = problem.rule if self._is_random else exact_rule
            problem = replace(problem, rule=rule, scale=Scale(is_random=self._is_random, is_presumed=True))
        else:
            problem = replace(problem, rule=None, scale=Scale.of_any_number(self.goal_score, self._is_random))
        if self.file.uncompiled:
            return replace(problem, report_trials=SLOW_TRIALS, evaluation_trials=SLOW_TRIALS)
        return problem

    def lab(self, genome: Genome, workers: int) -> GuardedLab:
        from evolver.tasks.user_file.guarded import GuardedLab, plain_loop

        loop = plain_loop(self, self.file, self._parameters)
        return GuardedLab(self, genome, self.world(), self.rules(), workers, loop)

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.analysis.sections import network_sections
        from evolver.tasks.user_file.episodes import file_episodes_section

        lab = self.lab(genome, workers)
        summary, *rest = network_sections(lab)
        return [summary, file_episodes_section(lab, self.file, self._parameters), *rest]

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
