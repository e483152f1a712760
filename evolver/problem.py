"""The seam between tasks and searches: what to evolve, how to score it, and when it is solved."""

from dataclasses import dataclass
from typing import Any

from evolver.crayfish.pond import Pond
from evolver.measure import Tally
from evolver.search.seam import Evaluate
from evolver.settings import Settings
from evolver.simulator import Simulator
from evolver.validation import Rule, confidence_rule, exact_rule, last_leader_rule, paper_rule, score_rule
from protocol.genome import GANTRY as GANTRY_TASK
from protocol.layout import Layout
from sim.gantry.settings import gantry_rules
from sim.gantry.world import GANTRY
from sim.pattern.settings import pattern_rules
from sim.pattern.world import PATTERN
from sim.world import World


@dataclass(frozen=True)
class Problem:
    layout: Layout
    evaluate: Evaluate
    rule: Rule
    summary: str
    goal: str | None  # what has been shown once the rule stops a run; None if a task has scores, but no success
    noisy: bool  # whether trials differ from one another
    report_trials: int = 50_000

    def describe(self, tally: Tally) -> str:
        if not self.goal:
            low, high = tally.score_interval
            return (
                f"fitness {tally.mean_score:.4g} (95% interval {low:.4g} to {high:.4g}) in {tally.trials:,} fresh lives"
            )
        if not self.noisy:
            return f"score {tally.mean_score:.4f}, " + ("not a success" if tally.failures else "a success")
        low, high = tally.interval
        return (
            f"success {tally.success:.2%} (95% interval {low:.2%} to {high:.2%}) "
            f"in {tally.trials:,} fresh trials, mean score {tally.mean_score:.4f}"
        )


def world_of(settings: Settings) -> tuple[World, Any]:
    """The task's world, and its rules."""
    if settings.task == GANTRY_TASK:
        return GANTRY, gantry_rules(settings.robot, settings.scene, settings.trial)
    return PATTERN, pattern_rules(settings.pattern)


def _gantry(settings: Settings, workers: int) -> Problem:
    stop = settings.stop
    rule, goal = {
        "confidence": (
            confidence_rule,
            f"fresh trials show at least {100 * stop.success:g}% with {100 * stop.confidence:g}% confidence",
        ),
        "paper": (paper_rule, f"30 fresh trials in a row succeeded, and {100 * stop.success:g}% of 512 more"),
    }[stop.rule]
    summary = "gantry task, {:g} to {:g} ticks of delay".format(*settings.robot.delay_ticks)
    species = settings.species
    return Problem(species.layout, Simulator(species, *world_of(settings), workers), rule, summary, goal, noisy=True)


def _pattern(settings: Settings, workers: int) -> Problem:
    pattern, species = settings.pattern, settings.species
    simulator = Simulator(species, *world_of(settings), workers)
    summary = f"pattern task, {pattern.on} steps on and {pattern.off} off"
    return Problem(species.layout, simulator, exact_rule, summary, "the pattern is exact", noisy=False, report_trials=1)


def _crayfish(settings: Settings, workers: int) -> Problem:
    world, rule = settings.crayfish, last_leader_rule if settings.stop.rule == "paper" else score_rule
    summary = f"crayfish task, {world.environment} environment, {world.fitness} fitness"
    return Problem(settings.species.layout, Pond(world, workers), rule, summary, None, noisy=True, report_trials=10_000)


def build_problem(settings: Settings, workers: int) -> Problem:
    return {"gantry": _gantry, "pattern": _pattern, "crayfish": _crayfish}[settings.task](settings, workers)
