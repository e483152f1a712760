"""The rival: the few lines of CMA-ES that a researcher would write, on the `cma` library's defaults.

Each function returns whether it met the goal within `most_seconds`, and how many episodes it played.
"""

import runpy
import time
from functools import cache

import cma
import gymnasium
import numba
import numpy as np

from tests.support.common import ROOT

UNITS = 3  # of a fully recurrent network
RAYS = 7
POLE_STEPS = 100_000
TEST_EPISODES = 100
EARLY_EXITS = (5, 15, 40)  # a test is given up here, if its mean is short of the goal


@cache
def double_pole():
    """Return a compiled function from a network's weights to the steps that it balances for."""
    task = runpy.run_path(str(ROOT / "docs" / "examples" / "double_pole_task.py"))
    task["rates"].__globals__.update(task, pole=numba.njit(task["pole"]))
    rates, moved, tick = numba.njit(task["rates"]), numba.njit(task["moved"]), task["TICK"]

    @numba.njit
    def steps_balanced(flat_weights):
        weights = flat_weights.reshape(UNITS, 3 + UNITS)
        last, new = np.zeros(UNITS), np.zeros(UNITS)
        now = (0.0, 0.0, np.radians(4.5), 0.0, 0.0, 0.0)
        for step in range(POLE_STEPS):
            for unit in range(UNITS):
                total = weights[unit, 0] * now[0] / 4.8 + (weights[unit, 1] * now[2] + weights[unit, 2] * now[4]) / 0.52
                for source in range(UNITS):
                    total += weights[unit, 3 + source] * last[source]
                new[unit] = np.tanh(total)
            last, new = new, last
            push = 10 * last[0]
            for _ in range(2):
                first = rates(push, now)
                second = rates(push, moved(now, first, tick / 2))
                third = rates(push, moved(now, second, tick / 2))
                fourth = rates(push, moved(now, third, tick))
                now = moved(moved(now, first, tick / 6), second, tick / 3)
                now = moved(moved(now, third, tick / 3), fourth, tick / 6)
            if abs(now[0]) > 2.4 or max(abs(now[2]), abs(now[4])) > np.radians(36):
                return step + 1
        return POLE_STEPS

    return steps_balanced


def solve_double_pole(seed, most_seconds):
    steps_balanced, deadline, episodes = double_pole(), time.perf_counter() + most_seconds, 0
    for restart in range(100):
        options = {"seed": seed + 1000 * restart, "verbose": -9, "maxfevals": 15_000, "tolflatfitness": 20}
        search = cma.CMAEvolutionStrategy(np.zeros(UNITS * (3 + UNITS)), 1.0, options)
        while not search.stop() and time.perf_counter() < deadline:
            members = search.ask()
            steps = [steps_balanced(np.array(member)) for member in members]
            episodes += len(members)
            if max(steps) == POLE_STEPS:
                return True, episodes
            search.tell(members, [-float(count) for count in steps])
    return False, episodes


@cache
def catcher():
    """Return a compiled function from a network's weights and some seeds to its score in each of those episodes."""
    task = runpy.run_path(str(ROOT / "tests" / "benchmarks" / "catch_task.py"))
    task["start"].__globals__.update(task, uniform=numba.njit(task["uniform"]))
    start, sense, step, score = (numba.njit(task[name]) for name in ("start", "sense", "step", "score"))
    state_type = np.dtype([*((name, float) for name in task["STATE"]), ("dice", np.int64)])
    steps = task["STEPS"]

    @numba.njit
    def scores(flat_weights, seeds):
        weights = flat_weights.reshape(UNITS, RAYS + UNITS + 1)
        states, found = np.zeros(len(seeds), state_type), np.empty(len(seeds))
        for episode, state in enumerate(states):
            inputs, last, new = np.zeros(RAYS), np.zeros(UNITS), np.zeros(UNITS)
            state.dice = seeds[episode]
            start(state)
            for _ in range(steps):
                inputs[:] = 0
                sense(state, inputs)
                for unit in range(UNITS):
                    total = weights[unit, -1]
                    for ray in range(RAYS):
                        total += weights[unit, ray] * inputs[ray]
                    for source in range(UNITS):
                        total += weights[unit, RAYS + source] * last[source]
                    new[unit] = np.tanh(total)
                last, new = new, last
                step(state, last)
            found[episode] = score(state)
        return found

    return scores, task["GOAL_SCORE"]


def solve_catch(seed, most_seconds):
    """Each member gets 8 episodes, and the test is of 1,024, as it is for our compiled tasks."""
    (scores, goal), deadline, episodes = catcher(), time.perf_counter() + most_seconds, 0
    rng = np.random.default_rng(seed)
    for restart in range(1000):
        options = {"seed": seed + 1000 * restart, "verbose": -9, "maxfevals": 15_000, "tolflatfitness": 20}
        search = cma.CMAEvolutionStrategy(np.zeros(UNITS * (RAYS + UNITS + 1)), 1.0, options)
        while not search.stop() and time.perf_counter() < deadline:
            members, seeds = [np.array(member) for member in search.ask()], rng.integers(1 << 30, size=8)
            means = np.array([scores(member, seeds).mean() for member in members])
            search.tell(members, list(-means))
            episodes += len(members) * len(seeds)
            candidate = np.array(search.mean) if np.median(means) >= goal else members[means.argmax()]
            tested = np.empty(0)
            while means.max() >= goal and (not len(tested) or tested.mean() >= goal):
                if len(tested) == 1024:
                    return True, episodes
                more = scores(candidate, rng.integers(1 << 30, size=3 * len(tested) or 16))
                tested, episodes = np.append(tested, more), episodes + len(more)
    return False, episodes


class Policy:
    """A linear policy, or one with a layer of tanh units."""

    def __init__(self, name, hidden):
        self.environment = gymnasium.make(name)
        bounds, actions = self.environment.observation_space.high, self.environment.action_space
        self.divisors = np.where(bounds < 1000, bounds, 1.0)
        self.is_discrete = hasattr(actions, "n")
        outputs = actions.n if self.is_discrete else actions.shape[0]
        self.shapes = [(hidden, len(bounds) + 1), (outputs, (hidden or len(bounds)) + 1)]
        self.size = sum(rows * columns for rows, columns in self.shapes)
        self.episodes = 0

    def play(self, weights, seed):
        self.episodes += 1
        first, second = np.split(weights, [np.prod(self.shapes[0])])
        first, second = first.reshape(self.shapes[0]), second.reshape(self.shapes[1])
        environment, total = self.environment, 0.0
        observation, _ = environment.reset(seed=int(seed))
        while True:
            values = observation / self.divisors
            if first.size:
                values = np.tanh(first[:, :-1] @ values + first[:, -1])
            values = second[:, :-1] @ values + second[:, -1]
            action = int(values.argmax()) if self.is_discrete else np.tanh(values) * environment.action_space.high
            observation, reward, ended, cut_off, _ = environment.step(action)
            total += reward
            if ended or cut_off:
                return total

    def passes(self, weights, goal, rng):
        returns = []
        for seed in rng.integers(1 << 30, size=TEST_EPISODES):
            returns.append(self.play(weights, seed))
            if len(returns) in EARLY_EXITS and np.mean(returns) < goal:
                return False
        return np.mean(returns) >= goal


def solve_environment(name, goal, seed, most_seconds, hidden=0, sigma=1.0):
    deadline, rng, policy = time.perf_counter() + most_seconds, np.random.default_rng(seed), Policy(name, hidden)
    search = cma.CMAEvolutionStrategy(np.zeros(policy.size), sigma, {"seed": seed, "verbose": -9})
    while time.perf_counter() < deadline:
        members, seeds = [np.array(member) for member in search.ask()], rng.integers(1 << 30, size=2)
        returns = np.array([np.mean([policy.play(member, seed) for seed in seeds]) for member in members])
        search.tell(members, list(-returns))
        if returns.max() >= goal:
            candidate = np.array(search.mean) if np.median(returns) >= goal else members[returns.argmax()]
            if policy.passes(candidate, goal, rng):
                return True, policy.episodes
    return False, policy.episodes
