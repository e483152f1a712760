"""Gymnasium environments that go wrong, and the bounds of their actions."""

import itertools
import math

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import evolver as api
from evolver.tasks.gym.environment import environment_named
from evolver.tasks.in_python.brains import RandomBrain

NAMES = (f"Faulty{number}-v0" for number in itertools.count())
RARE_SEED = 77


class Faulty(gymnasium.Env):
    """Each of `faults` gives a value in place of the sound one, but only in one episode."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, actions, faults):
        self.action_space, self.faults, self.is_rare = actions, faults, True
        self.value("make")

    def value(self, what):
        return self.faults[what]() if self.is_rare and what in self.faults else 0.0

    def reset(self, seed=None, options=None):
        self.is_rare = seed == RARE_SEED or "always" in self.faults
        return np.array([self.value("reset")]), {}

    def step(self, action):
        return np.array([self.value("step")]), self.value("reward"), True, False, {}


def task_with(actions=None, **faults):
    name = next(NAMES)
    gymnasium.register(name, lambda: Faulty(actions or Box(-1, 1, (1,)), faults))
    return environment_named(name, {})


def play(task, seed):
    task.try_out()
    return task.play(RandomBrain(task.io, seed))


def action_for(task, output):
    return task.act(lambda inputs: [output], np.zeros(1))


@pytest.mark.parametrize("value", [math.nan, -math.inf, 1e300])
@pytest.mark.parametrize(
    ("what", "method", "thing"),
    [("reset", "reset", "an observation"), ("step", "step", "an observation"), ("reward", "step", "rewards")],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_rare_nan_is_refused_with_its_place(what, method, thing, value):
    task, line = task_with(**{what: lambda: value}), getattr(Faulty, method).__code__.co_firstlineno
    assert play(task, 1) == 0
    with pytest.raises(api.UserError, match=rf"test_gym_faults\.py, line {line}: {method} should give {thing}"):
        play(task, RARE_SEED)


@pytest.mark.parametrize("error", [ImportError, KeyError])
@pytest.mark.parametrize("what", ["make", "reset", "step"])
def test_an_environments_error_is_one_line(what, error):
    def fail():
        raise error("physics")

    line = fail.__code__.co_firstlineno + 1
    with pytest.raises(api.UserError, match=rf"-v0: test_gym_faults\.py, line {line}: {error.__name__}: '?physics"):
        play(task_with(**{what: fail}), RARE_SEED)


def test_an_environment_that_ignores_its_seed_is_refused():
    with pytest.raises(api.UserError, match=r"same seed twice.*self\.np_random"):
        play(task_with(always=None, reward=itertools.count().__next__), 1)


@pytest.mark.parametrize(
    ("low", "high", "kind"),
    [(-0.7, 0.1, np.float32), (-0.1, 0.3, np.float64), (-100, 100, np.int8), (0, 2**63 - 1, np.int64)],
)
def test_actions_reach_their_bounds_and_never_pass_them(low, high, kind):
    box = Box(kind(low), kind(high), (1,), kind)
    task = task_with(box)
    actions = [action_for(task, output) for output in (-9.0, -1.0, 0.0, 1.0, 9.0)]
    assert all(box.contains(action) for action in actions)
    assert np.concatenate(actions) == pytest.approx([low, low, (low + high) / 2, high, high], rel=1e-6)


def test_a_whole_action_is_the_nearest():
    task = task_with(Box(0, 1, (1,), np.int64))
    assert [action_for(task, output)[0] for output in (-0.1, 0.1, 0.999)] == [0, 1, 1]
