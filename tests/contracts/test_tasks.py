"""What every task must do, with its problem and its world. Gymnasium and a user's file are held to it too."""

import tomllib

import numpy as np
import pytest

import evolver
from evolver import catalogue
from evolver.search.mutation import first_population
from evolver.search.population import Population
from evolver.settings.layers import task_from
from evolver.tasks.compiled import CompiledTask
from evolver.tasks.given.task import GivenTask
from protocol.genome import unpack_genome
from sim.random import fresh_trials, stream
from tests.support.common import ROOT, random_genes, task_with

NAMES = ["gantry", "pattern", "crayfish", "gym:CartPole-v1", "t_maze_task"]
COMPILED_NAMES = ["gantry", "pattern", "t_maze_task"]
MEMBERS = 60
SLOW_TRIALS = 18  # still more than one vector
TRIALS = 300

every_task = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module", autouse=True)
def users_task():
    evolver.load_task(ROOT / "docs" / "examples" / "t_maze_task.py")


@pytest.fixture
def task(name):
    return task_with(task=name)


@pytest.fixture
def problem(task):
    return task.problem(2)


@pytest.fixture
def trials(name):
    return fresh_trials(stream(1), SLOW_TRIALS if name.startswith("gym:") else TRIALS)


@pytest.fixture
def population(problem):
    if problem.layout.is_real:
        rng = np.random.default_rng(2)
        return Population.of([random_genes(rng, problem.layout, 5) for _ in range(MEMBERS)])
    return first_population(MEMBERS, problem.layout, (5, 30), None, stream(2))


def test_every_class_in_the_catalogue_is_held_to_the_contract():
    # A function or an environment has no name to go by. It shares all but its settings with Gymnasium's class.
    assert {*map(catalogue.find_task, NAMES), GivenTask} == set(catalogue.task_types())
    assert [name for name in NAMES if issubclass(catalogue.find_task(name), CompiledTask)] == COMPILED_NAMES


@every_task
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_its_printed_settings_read_back_the_same(name, preset):
    settings = task_with(task=name, preset=preset).settings
    values = tomllib.loads(settings.as_toml())
    del values["version"]
    assert task_from(values).settings == settings


@every_task
def test_its_genome_leads_back_to_the_same_task(task, population):
    genome = unpack_genome(task.species.with_genes(population.member(0)).pack(), "file")
    assert task_from(genome=genome).settings == task.settings


@every_task
def test_scores_are_in_range_and_tell_genomes_apart(problem, population, trials):
    scores = problem.evaluate(population, trials[None])
    assert (scores.shape, scores.dtype) == ((MEMBERS, len(trials)), np.float32)
    assert problem.scale.least <= scores.min() < scores.max() <= problem.scale.most
    assert len(np.unique(scores.mean(axis=1))) > 2
    assert np.any(scores != scores[:, :1]) == problem.noisy


@every_task
def test_a_score_depends_on_its_genome_and_trial_alone(task, problem, population, trials):
    together = problem.evaluate(population, trials[None])
    assert np.array_equal(task.problem(1).evaluate(population, trials[None]), together)
    members = [41, 3, 17]
    places = [len(trials) - 1, 0, len(trials) // 2, 7, 8]
    apart = problem.evaluate(population.take(members), trials[places][None])
    assert np.array_equal(apart, together[members][:, places])


@every_task
def test_members_are_split_evenly_between_rows_of_trials(problem, population, trials):
    rows = trials.reshape(3, -1)
    split = problem.evaluate(population, rows)
    for row, members in zip(rows, np.arange(MEMBERS).reshape(3, -1), strict=True):
        assert np.array_equal(split[members], problem.evaluate(population.take(members), row[None]))


@every_task
def test_an_assessment_is_of_its_own_problem_and_says_so(task, problem, population):
    genome = task.species.with_genes(population.member(0))
    found = task.assess(genome, problem, 20, stream(3))
    assert found.scores == problem.measure(genome.array, 20, stream(3))
    assert found.scores.trials == (20 if problem.noisy else 1)
    assert task.summary in found.text
    assert task.describe(found.scores) in found.text


@pytest.mark.parametrize("name", COMPILED_NAMES)
def test_a_trace_tells_the_same_story_as_the_score(task, problem, population, trials):
    for place in range(5):
        lab = task.lab(task.species.with_genes(population.member(place)), 1)
        traces = list(lab.traces(trials[:20]))
        [scores] = problem.evaluate(population.take([place]), trials[None, :20])
        assert [trace.score for trace in traces] == scores.tolist()
        for trace in traces:
            assert trace.body["running"][:-1].all()
            assert not trace.body["running"][-1] or len(trace.outputs) == lab.rules[0].ticks
