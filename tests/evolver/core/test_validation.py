"""Stopping rules and intervals, on coins whose true success is known."""

import numpy as np
import pytest
from scipy import stats

from evolver.core.evolution import Evolution
from evolver.core.settings import StopSettings
from evolver.core.validation.mean_judge import SLOW_HEATS, MeanJudge
from evolver.core.validation.rules import confidence_rule, paper_rule
from evolver.scoring.measure import Tally
from evolver.search.seam import SearchState
from sim.random import stream
from tests.support.common import FINDERS, task_with


def coin(thousandths, serial=0, fitness=1.0):
    genes = np.array([[[thousandths // 100, thousandths % 100, serial % 100, serial // 100]]], np.int8)
    return SearchState(genes, np.array([1]), np.array([fitness]), 0)


def toss(population, trials):
    hundreds, rest = population.genes[0, 0, :2].astype(int)
    draws = np.random.default_rng(int(trials[0, 0])).random(trials.shape)
    return np.float32(draws < (100 * hundreds + rest) / 1000)


def judge(rule, stop, coins, seed=0):
    champion, rng = None, stream(seed)
    for serial, thousandths in enumerate(coins):
        champion = rule(stop, champion, coin(thousandths, serial), toss, rng)
        if champion.solved:
            break
    return champion


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (10, 10), (57, 60), (19_820, 20_000)])
def test_intervals_are_clopper_pearson(successes, trials):
    assert Tally(trials, successes).interval == pytest.approx(tuple(stats.binomtest(successes, trials).proportion_ci()))


def test_many_tries_just_below_the_goal_rarely_pass():
    passes = sum(judge(confidence_rule, StopSettings(), [994] * 50, seed).solved for seed in range(40))
    assert passes <= 2


def test_a_genome_above_the_goal_passes():
    assert all(judge(confidence_rule, StopSettings(), [500, 900, 998], seed).solved for seed in range(20))


def test_the_champion_is_the_best_and_not_the_latest():
    assert judge(confidence_rule, StopSettings(), [300, 800, 960, 850, 100]).genes[0, :2].tolist() == [9, 60]


def test_a_champion_among_many_equals_owes_little_to_luck():
    champions = [judge(confidence_rule, StopSettings(), [940] * 300, seed) for seed in range(4)]
    assert np.mean([champion.tally.success for champion in champions]) < 0.946


def test_the_papers_rule_needs_a_perfect_fitness_a_streak_and_the_longer_test():
    stop = StopSettings(rule="paper", success=0.9)
    assert not paper_rule(stop, None, coin(1000, fitness=0.99), toss, stream(0)).solved
    assert np.mean([judge(paper_rule, stop, [970], seed).solved for seed in range(300)]) == pytest.approx(
        0.97**30, abs=0.08
    )
    nearly = judge(paper_rule, stop, [840] * 2000)
    assert not nearly.solved
    assert 0.8 < nearly.best_test < 0.9


def test_reported_trials_played_no_part_in_the_run():
    evolution = Evolution(task_with(seed=1, search={"islands": 1}), FINDERS[0], 2)
    seen, evaluate = [], evolution.problem.evaluate
    object.__setattr__(
        evolution.problem,
        "evaluate",
        lambda genomes, trials: seen.append(trials.ravel().copy()) or evaluate(genomes, trials),
    )
    now = evolution.advance(evolution.advance(None))
    during = np.concatenate(seen)
    seen.clear()
    genome, tally = evolution.result(now)
    assert tally.trials == len(np.setdiff1d(np.concatenate(seen), during)) == 50_000
    assert genome.origin["success"] == tally.success


def noisy_means(population, trials):
    """A genome's one value is its true mean, and the deviation is 10."""
    noise = np.random.default_rng(int(trials[0, 0])).normal(0, 10, trials.shape)
    return np.float32(population.genes[0, 0, 0] + noise)


def challenge(judge, champion, mean, seed, effort=10**6):
    return judge.judge(champion, np.float32([[mean]]), effort, noisy_means, stream(seed))


@pytest.mark.parametrize(("mean", "least", "most"), [(48, 0, 0), (50, 0, 20), (60, 170, 200)])
def test_a_goal_is_met_only_by_a_mean_that_is_above_it(mean, least, most):
    champions = [challenge(MeanJudge(50, 0.95, SLOW_HEATS), None, mean, seed, effort=0) for seed in range(200)]
    assert least <= sum(champion.solved for champion in champions) <= most
    assert all(champion.tally.trials >= 100 for champion in champions if champion.solved)


def test_a_short_run_spends_little_on_a_challenger_that_is_far_from_the_goal():
    judge = MeanJudge(500, 0.95, SLOW_HEATS)
    assert [challenge(judge, None, 0, 1, effort).tally.trials for effort in (20, 1000, 10**6)] == [2, 40, 400]


def test_a_lucky_champion_does_not_keep_better_genomes_out():
    judge = MeanJudge(np.inf, 0.95, SLOW_HEATS)
    lucky = max(
        (challenge(judge, None, 0, seed, effort=20) for seed in range(50)), key=lambda one: one.tally.mean_score
    )
    assert lucky.tally.mean_score > 12
    champion = lucky
    for seed in range(10):
        champion = challenge(judge, champion, 5 + seed / 100, 100 + seed)
    assert champion.genes[0, 0] >= 5
