"""The seam between tasks and searches: what to evolve, how to score it, and when it is solved."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from evolver.core.intervals import Scale
from evolver.core.measure import SCORE, Tally, measure, telling_measure
from evolver.core.python_loop import PythonLoop
from evolver.core.settings import Settings
from evolver.core.simulator import Simulator
from evolver.core.validation import (
    EPISODES,
    StoppingRule,
    confidence_rule,
    exact_rule,
    last_leader_rule,
    paper_rule,
    return_rule,
    score_rule,
)
from evolver.search.seam import Evaluate
from evolver.tasks.crayfish.pond import Pond
from evolver.tasks.gym import environment as gym
from evolver.tasks.user_file.guarded import Guarded, uncompiled
from evolver.tasks.user_file.task_file import TASKS
from protocol.genome import GANTRY as GANTRY_TASK
from protocol.layout import Layout
from protocol.support.errors import UserError
from sim.engine.world import World
from sim.random import Stream
from sim.worlds.gantry.settings import gantry_rules
from sim.worlds.gantry.world import GANTRY
from sim.worlds.pattern.settings import pattern_rules
from sim.worlds.pattern.world import PATTERN
from sim.worlds.rules import as_rules
from sim.worlds.scalar.world import scalar_world


@dataclass(frozen=True)
class Problem:
    layout: Layout
    evaluate: Evaluate
    rule: StoppingRule
    summary: str
    goal: str | None  # what has been shown once the rule stops a run; None if a task has scores, but no success
    noisy: bool  # whether trials differ from one another
    report_trials: int = 50_000
    evaluation_trials: int = 20_000
    as_return: Callable[[float], float] | None = None  # for Gymnasium, whose users think in returns
    scale: Scale = field(default_factory=Scale)

    def measure(self, genes: Any, trials: int, rng: Stream) -> Tally:
        """Tally a genome's fresh trials, on the scale of this task's scores."""
        return replace(measure(self.evaluate, genes, trials, rng), scale=self.scale)

    def describe(self, tally: Tally) -> str:
        """Say how a genome did, starting with the measure that tells most."""
        tally = replace(tally, scale=self.scale)
        if self.as_return:
            mean, low, high = map(self.as_return, (tally.mean_score, *tally.score_interval))
            return f"mean return {mean:.4g} (95% interval {low:.4g} to {high:.4g}) in {tally.trials:,} fresh episodes"
        if not self.goal:
            low, high = tally.score_interval
            return (
                f"fitness {tally.mean_score:.4g} (95% interval {low:.4g} to {high:.4g}) in {tally.trials:,} fresh lives"
            )
        if not self.noisy:
            return f"score {tally.mean_score:.4f}, " + ("not a success" if tally.failures else "a success")
        success = "success {:.2%} (95% interval {:.2%} to {:.2%})".format(tally.success, *tally.interval)
        if telling_measure(tally.success) == SCORE:
            score = "mean score {:.4f} (95% interval {:.4f} to {:.4f})".format(*tally.estimate(SCORE))
            return f"{score} and {success} in {tally.trials:,} fresh trials"
        return f"{success} in {tally.trials:,} fresh trials, mean score {tally.mean_score:.4f}"


def returns_of(task: str) -> Callable[[float], float] | None:
    """Return what turns a task's stored scores into returns, if it is a Gymnasium environment that is known here."""
    try:
        return gym.gym_task(task).as_return if task.startswith(gym.PREFIX) else None
    except UserError:
        return None


def world_of(settings: Settings) -> tuple[World, Any]:
    """The compiled world of the gantry, the pattern or a user's task, and its rules."""
    if settings.task == GANTRY_TASK:
        return GANTRY, gantry_rules(settings.robot, settings.scene, settings.trial)
    if task := TASKS.get(settings.task):
        return scalar_world(task.module, task.state_type), as_rules(ticks=task.module.STEPS)
    return PATTERN, pattern_rules(settings.pattern)


def _simulator(settings: Settings, workers: int) -> Evaluate:
    species, task = settings.species, TASKS.get(settings.task)
    if task and task.uncompiled:
        return uncompiled(species, task)
    simulator = Simulator(species, *world_of(settings), workers, [source for source in settings.sources if source])
    return Guarded(simulator, species, task) if task else simulator


def _by_success(settings: Settings, workers: int) -> Problem:
    stop, summary = settings.stop, f"{settings.task} task"
    rule, goal = {
        "confidence": (
            confidence_rule,
            f"fresh trials show at least {100 * stop.success:g}% with {100 * stop.confidence:g}% confidence",
        ),
        "paper": (paper_rule, f"30 fresh trials in a row succeeded, and {100 * stop.success:g}% of 512 more"),
    }[stop.rule]
    if settings.task == GANTRY_TASK:
        summary += ", {:g} to {:g} ticks of delay".format(*settings.robot.delay_ticks)
    # The gantry's score only leads the way to the triangle, whereas a user's may be all that they care about.
    judge = partial(rule, score_counts=settings.task != GANTRY_TASK)
    problem = Problem(settings.species.layout, _simulator(settings, workers), judge, summary, goal, noisy=True)
    is_slow = settings.task in TASKS and TASKS[settings.task].uncompiled
    return replace(problem, report_trials=EPISODES, evaluation_trials=EPISODES) if is_slow else problem


def _pattern(settings: Settings, workers: int) -> Problem:
    summary, goal = (
        f"pattern task, {settings.pattern.on} steps on and {settings.pattern.off} off",
        "the pattern is exact",
    )
    layout, evaluate = settings.species.layout, _simulator(settings, workers)
    return Problem(layout, evaluate, exact_rule, summary, goal, False, 1, scale=Scale(is_random=False))


def _gym(settings: Settings, workers: int) -> Problem:
    task, species = gym.gym_task(settings.task), settings.species
    goal = None if task.threshold is None else f"fresh episodes show a mean return of at least {task.threshold:g}"
    rule, loop = partial(return_rule, has_threshold=bool(goal)), PythonLoop(species, task.episode, gym.THINKING)
    return_per_score = task.as_return(1) - task.as_return(0)
    scale = Scale(-math.inf, math.inf, nothing=-task.as_return(0) / return_per_score)
    summary = f"{settings.task} task"
    return Problem(species.layout, loop, rule, summary, goal, True, EPISODES, EPISODES, task.as_return, scale)


def _crayfish(settings: Settings, workers: int) -> Problem:
    world, rule = settings.crayfish, last_leader_rule if settings.stop.rule == "paper" else score_rule
    summary = f"crayfish task, {world.environment} environment, {world.fitness} fitness"
    pond = Pond(world, workers)
    return Problem(
        settings.species.layout, pond, rule, summary, None, noisy=True, report_trials=10_000, scale=pond.scale
    )


def build_problem(settings: Settings, workers: int) -> Problem:
    builder = (
        _gym
        if settings.task.startswith(gym.PREFIX)
        else {"pattern": _pattern, "crayfish": _crayfish}.get(settings.task, _by_success)
    )
    return builder(settings, workers)
