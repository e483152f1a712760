"""What every world must do, and every problem made from one."""

import numpy as np
import pytest

from evolver.core.problem import build_problem
from evolver.core.settings import Settings
from evolver.search.mutation import first_population
from sim.engine.probing import trace
from sim.random import fresh_trials, stream
from sim.worlds.gantry.settings import gantry_rules
from sim.worlds.gantry.world import GANTRY
from sim.worlds.pattern.settings import pattern_rules
from sim.worlds.pattern.world import PATTERN

DEFAULTS = Settings()
WORLDS = {
    "gantry": (GANTRY, gantry_rules(DEFAULTS.robot, DEFAULTS.scene, DEFAULTS.trial)),
    "pattern": (PATTERN, pattern_rules(DEFAULTS.pattern)),
}
TRIALS = fresh_trials(stream(1), 300)

every_task = pytest.mark.parametrize("task", [*WORLDS, "crayfish"])


@pytest.fixture
def problem(task):
    return build_problem(Settings(task=task), 2)


@pytest.fixture
def population(problem):
    return first_population(60, problem.layout, (5, 30), None, stream(2))


@every_task
def test_scores_are_in_range_and_tell_genomes_apart(problem, population):
    scores = problem.evaluate(population, TRIALS[None])
    assert scores.shape == (60, 300)
    assert 0 <= scores.min() < scores.max() <= (1 if problem.goal else 4)
    assert len(np.unique(scores.mean(axis=1))) > 2
    assert np.any(scores != scores[:, :1]) == problem.noisy


@every_task
def test_a_score_depends_on_its_genome_and_trial_alone(task, problem, population):
    together = problem.evaluate(population, TRIALS[None])
    assert np.array_equal(build_problem(Settings(task=task), 1).evaluate(population, TRIALS[None]), together)
    members, trials = [41, 3, 17], [299, 0, 150, 7, 8]
    apart = problem.evaluate(population.take(members), TRIALS[trials][None])
    assert np.array_equal(apart, together[members][:, trials])


@every_task
def test_members_are_split_evenly_between_rows_of_trials(problem, population):
    together = problem.evaluate(population, TRIALS[None])
    split = problem.evaluate(population, TRIALS.reshape(3, 100))
    for row in range(3):
        members = slice(20 * row, 20 * row + 20)
        assert np.array_equal(split[members], together[members, 100 * row : 100 * row + 100])


@pytest.mark.parametrize("task", WORLDS)
def test_a_trace_tells_the_same_story_as_the_score(task, problem, population):
    world, rules = WORLDS[task]
    for place in range(5):
        genome = Settings(task=task).species.with_genes(population.member(place))
        traces = list(trace(genome.kind, genome.network(), world, rules, TRIALS[:20]))
        assert [one.score for one in traces] == problem.evaluate(population.take([place]), TRIALS[None, :20])[
            0
        ].tolist()
        for one in traces:
            assert one.body["running"][:-1].all()
            assert not one.body["running"][-1] or len(one.outputs) == rules[0].ticks
