"""A Gymnasium environment as a task."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evolver.core.network_task import NetworkTask
from evolver.core.settings import PRESETS, Values
from evolver.tasks.gym.environment import Environment, environment_named
from protocol.genome import Genome, Io
from protocol.support.errors import UserError

if TYPE_CHECKING:
    from evolver.core.problem import Problem
    from evolver.drawing.section import Section
    from evolver.scoring.measure import Tally

PREFIX = "gym:"
STEPS_PER_OBSERVATION = 2  # one for a node to sense it, and one to reach an output

# These environments are a thousand times slower than compiled ones.
GYM_PRESETS: dict[str, Values] = {
    "default": {"search": {"islands": 2, "side": 8, "trials": 2, "first_nodes": 16}, "stop": {"evaluations": 10_000}},
    "paper": {"search": PRESETS["paper"]["search"] | {"trials": 2}, "stop": {"evaluations": 10_000}},
}


class GymTask(NetworkTask):
    """Any registered environment with vector observations, and discrete or bounded actions."""

    name = f"{PREFIX}ID"
    presets = GYM_PRESETS

    @classmethod
    def answers_to(cls, name: str) -> bool:
        return name.startswith(PREFIX)

    @property
    def environment(self) -> Environment:
        """The environment, which is made when it is first needed. That raises UserError if it is unknown here."""
        return environment_named(self.settings.task.removeprefix(PREFIX))

    @property
    def io(self) -> Io:
        return self.environment.io

    def problem(self, workers: int) -> Problem:
        from evolver.core.problem import Problem
        from evolver.core.validation import EPISODES, return_rule
        from evolver.scoring.intervals import Scale
        from evolver.tasks.python_loop import PythonLoop

        environment = self.environment
        least, most = map(environment.as_score, environment.return_range)
        return Problem(
            layout=self.species.layout,
            evaluate=PythonLoop(self.species, environment.episode, self.own_files.values(), STEPS_PER_OBSERVATION),
            rule=partial(return_rule, has_threshold=environment.threshold is not None),
            report_trials=EPISODES,
            evaluation_trials=EPISODES,
            scale=Scale(least, most, nothing=environment.as_score(0)),
        )

    def check_can_simplify(self, path: Path) -> None:
        raise UserError(f"{path}: simplifying takes millions of trials, too many for a Gymnasium environment")

    def act(self, step: Callable[[Any], list[float]], observation: Any) -> Any:
        inputs = self.environment.inputs(observation)
        for _ in range(STEPS_PER_OBSERVATION):
            outputs = step(inputs)
        return self.environment.action(outputs)

    @property
    def goal(self) -> str | None:
        threshold = self.environment.threshold
        return None if threshold is None else f"fresh episodes show a mean return of at least {threshold:g}"

    @property
    def as_return(self) -> Callable[[float], float] | None:
        try:
            return self.environment.as_return
        except UserError:  # where the environment is unknown, stored results can still be shown as scores
            return None

    def describe(self, tally: Tally) -> str:
        as_return = self.environment.as_return
        low, high = map(as_return, tally.score_interval)
        interval = f"95% interval {low:.4g} to {high:.4g}"
        return f"mean return {as_return(tally.mean_score):.4g} ({interval}) in {tally.trials:,} fresh episodes"

    def report_sections(self, genome: Genome, workers: int) -> list[Section]:
        from evolver.drawing.geometry import network_geometry
        from evolver.drawing.network_pictures import network_picture
        from evolver.drawing.section import Section
        from sim.random import stream

        problem = self.problem(workers)
        assessment = self.assess(genome, problem, problem.evaluation_trials, stream(0, "evaluate"))
        picture = network_picture(network_geometry(genome, genome.network()))
        return [Section("In short", [assessment.text], [picture])]
