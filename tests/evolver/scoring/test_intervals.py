"""Intervals for a mean score: their range, their width, and how often they hold the truth."""

import math
from dataclasses import replace

import numpy as np
import pytest

from evolver import evaluate
from evolver.analysis.losses import losses
from evolver.experiments.statistics import Sample, compare
from evolver.scoring.intervals import Scale
from evolver.scoring.measure import Tally
from tests.support.common import DATA, FINDERS, task_with

OPEN = Scale(-math.inf, math.inf)


def coverage(interval_of, draw, truth):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for low, high in (interval_of(draw(rng)) for _ in range(1000))])


def score_interval(scores):
    return Tally.of(np.float32(scores)).score_interval


@pytest.mark.parametrize("scores", [[1], [0], [0.4], [1] * 50, [0] * 50, [0.4] * 50, [1] * 49 + [0], [0, 0.9]])
def test_an_interval_has_width_and_stays_in_range(scores):
    low, high = score_interval(scores)
    assert 0 <= low <= np.mean(scores) <= high <= 1
    assert high - low > 0.05


@pytest.mark.parametrize("successes", [0, 1, 37, 59, 60])
def test_scores_of_0_or_1_get_the_exact_interval(successes):
    tally = Tally.of(np.float32(np.arange(60) < successes))
    assert tally.score_interval == pytest.approx(tally.interval)


@pytest.mark.parametrize(
    ("draw", "truth", "most"),
    [
        (lambda rng: rng.random(1000), 0.5, 0.97),
        (lambda rng: rng.beta(0.3, 3, 1000), 1 / 11, 0.98),
        (lambda rng: rng.random(3), 0.5, 1),
        (lambda rng: 0.9 * (rng.random(100) > 0.01), 0.891, 1),  # a third of these samples hold no disaster
    ],
)
def test_coverage_of_bounded_scores(draw, truth, most):
    assert 0.94 <= coverage(score_interval, draw, truth) <= most


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng: rng.normal(-50, 40, 100), -50),
        (lambda rng: rng.normal(-50, 40, 1), -50),
        (lambda rng: np.where(rng.random(100) < 0.02, 20, 500), 490.4),
    ],
)
def test_coverage_of_returns(draw, truth):
    assert coverage(lambda values: OPEN.estimate(len(values), values.mean(), values.var())[1:], draw, truth) >= 0.94


@pytest.mark.parametrize("share", [0.004, 0.02, 0.5, 0.995])
def test_coverage_of_a_lesions_cost(share):
    def interval_of(after):
        loss = losses(np.ones(256, np.float32), after, Scale())["success"]
        assert -1 <= loss.low < loss.high <= 1
        return loss.low, loss.high

    assert coverage(interval_of, lambda rng: np.float32(rng.random(256) > share), share) >= 0.94


def test_only_a_task_without_randomness_is_sure_after_one_trial():
    assert evaluate(FINDERS[0], trials=1).score_interval == pytest.approx((0.025, 1))
    exact = evaluate(DATA / "stored/experiment/runs/gas-2fe840-1.msgpack")
    assert exact.score_interval == (exact.mean_score, exact.mean_score)


def test_the_crayfish_and_gymnasium_have_ranges_of_their_own():
    crayfish = evaluate(DATA / "stored/crayfish-run/best.msgpack", trials=1)
    assert crayfish.score_interval[0] == 0
    assert crayfish.score_interval[1] > 1
    survival = task_with(task="crayfish", crayfish={"fitness": "survival"})
    three_full_lives = replace(Tally.of(np.float32([6000, 6000, 6000])), scale=survival.problem(1).scale)
    assert "(95% interval 1754 to 6000)" in survival.describe(three_full_lives)
    cart = evaluate(DATA / "stored/cartpole-run/best.msgpack", trials=1)
    assert 0 < cart.score_interval[0] < cart.mean_score < cart.score_interval[1] < 500


def test_an_interval_of_returns_stays_within_what_the_environment_can_pay():
    task = task_with(task="gym:CartPole-v1")
    scores = np.float32([500] * 99 + [10])
    low, high = Tally.of(scores).on(task.problem(1).scale).score_interval
    assert 470 < low < 495.1 < high <= 500


def test_two_runs_each_leave_the_order_of_two_conditions_in_doubt():
    first, second = (Sample(np.array(values), np.zeros(2, bool)) for values in ([1, 2], [3, 4]))
    assert compare(first, second).interval == pytest.approx((math.sqrt(0.025), 1))
