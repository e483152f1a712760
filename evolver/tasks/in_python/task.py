"""What Gymnasium's environments and users' own simulators share as tasks."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evolver.core.network_task import NetworkTask
from evolver.core.settings import PRESETS, Values
from evolver.tasks.in_python.brains import EpisodeBrain, RandomBrain, ranges_shown_to
from protocol.genome import Genome, Io, IoNames
from protocol.networks.machinery.catalogue import KINDS
from protocol.support.errors import UserError
from protocol.support.settings import overlay

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from evolver.drawing.section import Section
    from evolver.tasks.in_python.lab import EpisodeLab
    from evolver.tasks.in_python.loop import Batch, Played, PythonLoop

# Episodes in Python are a thousand times slower than compiled ones.
EPISODES = 160_000
EPISODES_WITHOUT_GOAL = 30_000  # of CMA-ES, since such a run always spends its whole budget
GA_SEARCH: Values = {"islands": 2, "side": 8, "trials": 2, "first_nodes": 16}
SIMULATOR_PRESETS: dict[str, Values] = {"default": {}, "paper": {"search": PRESETS["paper"]["search"] | {"trials": 2}}}


class OwnSimulator(ABC):
    """A world in Python that plays whole episodes."""

    name: str
    io: Io
    names: IoNames | None = None
    goal: float | None = None  # the mean score that counts as solving it
    score_range: tuple[float, float] = (-math.inf, math.inf)
    waits_for_answers = False  # whether a network may take all the steps that it needs, for each set of inputs

    @abstractmethod
    def play(self, brain: EpisodeBrain) -> float:
        """Play the brain's trial, and return its score, which is finite in float32."""

    @abstractmethod
    def try_out(self) -> list[RandomBrain]:
        """Play a little at random, and return the brains that did. Raise UserError if the simulator won't do."""

    def act(self, think: Callable[[Any], list[float]], observation: Any) -> Any:
        """Turn an observation into an action, given what turns inputs into outputs."""
        raise UserError(f"{self.name} has no observations and actions; use `step`")


class SimulatorTask(NetworkTask):
    """A task whose episodes run in Python. Given its `simulator`, it supplies the rest of the seam."""

    presets = SIMULATOR_PRESETS
    has_success = False
    counts_episodes = True
    prefers_ctrnn = True

    @property
    @abstractmethod
    def simulator(self) -> OwnSimulator:
        """The simulator. Raise UserError if it can't be had here."""

    @classmethod
    def notes_on_use(cls, genome: Genome) -> list[str]:
        notes = [
            "If the task is a Gymnasium environment, its observations were scaled into inputs, and the outputs into",
            "actions, as the manual says under From Python.",
        ]
        if genome.kind.steps_to_answer > 1:
            notes.append(f"The brain took {genome.kind.steps_to_answer} steps on each observation.")
        return notes

    def suitable_settings(self) -> Values:
        if KINDS[self.suitable_model].is_full:
            episodes = EPISODES_WITHOUT_GOAL if self.goal_score is None else EPISODES
            return overlay(super().suitable_settings(), {"search": {"trials": 1}}, self.budget_of(episodes))
        return overlay({"search": GA_SEARCH}, super().suitable_settings(), self.budget_of(EPISODES))

    @property
    def own_goal_score(self) -> float | None:
        return self.simulator.goal

    @property
    def _steps_per_input(self) -> int:
        return KINDS[self.settings.network.model].steps_to_answer if self.simulator.waits_for_answers else 1

    def loop(self) -> PythonLoop:
        """Return what plays the task's episodes in this process."""
        from evolver.tasks.in_python.loop import PythonLoop

        return PythonLoop(self.species, self.simulator.play, self.own_files.values(), self._steps_per_input)

    def _problem_played_by(self, play_all: Callable[[Batch], Played]) -> Problem:
        from evolver.core.problem import SLOW_TRIALS, Problem
        from evolver.scoring.intervals import Scale
        from evolver.tasks.in_python.loop import EpisodeScorer

        tried = self.simulator.try_out()
        least, most = self.simulator.score_range
        return Problem(
            layout=self.species.layout,
            evaluate=EpisodeScorer(play_all),
            rule=None,
            scale=replace(Scale.of_any_number(self.goal_score), least=least, most=most),
            report_trials=SLOW_TRIALS,
            evaluation_trials=SLOW_TRIALS,
            input_ranges=lambda: ranges_shown_to(tried),
            random_play=tuple(brain.score for brain in tried if brain.score is not None),
        )

    def problem(self, workers: int) -> Problem:
        from evolver.tasks.in_python.crew import Crew

        return self._problem_played_by(Crew(self.loop(), workers).play_all)

    def problem_on(self, cluster: Executor) -> Problem:
        from evolver.tasks.in_python.cluster import ClusterCrew

        return self._problem_played_by(ClusterCrew(self.loop(), cluster).play_all)

    def act(self, step: Callable[[Any], list[float]], observation: Any) -> Any:
        def think(inputs: Any) -> list[float]:
            for _ in range(self._steps_per_input):
                outputs = step(inputs)
            return outputs

        return self.simulator.act(think, observation)

    def lab(self, genome: Genome, workers: int) -> EpisodeLab:
        """Return the means to run one genome in this world, step by step or with parts switched off."""
        from evolver.tasks.in_python.lab import EpisodeLab

        return EpisodeLab(self, genome, workers, self.loop())

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.analysis.sections import network_sections
        from evolver.tasks.in_python.episode_pictures import episodes_section
        from evolver.tasks.in_python.lab import watch_episode

        lab = self.lab(genome, workers)
        summary, *rest = network_sections(lab)
        episode = watch_episode(lab.loop, lab.network, int(lab.trials(1)[0]))
        return [summary, episodes_section(lab, [episode]), *rest]
