"""The seam between tasks and searches: what to evolve, how to score it, and when it is solved."""

from dataclasses import dataclass
from typing import Any

from evolver.measure import Tally
from evolver.search.seam import Evaluate
from evolver.settings import Settings
from evolver.simulator import Simulator
from evolver.validation import Rule, confidence_rule, exact_rule, paper_rule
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
    goal: str  # what has been shown once the rule stops a run
    noisy: bool  # whether trials differ from one another

    def describe(self, tally: Tally) -> str:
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
    return Problem(species.layout, simulator, exact_rule, summary, "the pattern is exact", noisy=False)


def build_problem(settings: Settings, workers: int) -> Problem:
    return (_gantry if settings.task == GANTRY_TASK else _pattern)(settings, workers)
