"""Functions and environments that are handed to `evolver.evolve`, on one core, on several, and on a cluster."""

import importlib
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit

import evolver as api
from evolver.api import evolving
from evolver.tasks.in_python import crew

SIZES = {"inputs": ["kelvin"], "outputs": 1}
MOST_GENERATIONS = 150  # of dawdling, which is half a minute or more
HOME = os.getpid()  # a copy of a function that is defined in a test keeps this value


def thermostat(brain):
    """The input is far from ±1, and the randomness is from both global generators."""
    kelvin, error = random.uniform(288, 298), 0.0
    for _ in range(20):
        kelvin += brain.step([kelvin])[0] + np.random.uniform(-0.1, 0.1)
        error += abs(kelvin - 293)
    return -error


def evolve(task=thermostat, generations=8, **options):
    sizes = SIZES if callable(task) else {}
    options = {"seed": 1, "workers": 1, "progress": False} | sizes | options
    return api.evolve(task, config={"stop": {"generations": generations}}, **options)


def test_a_function_is_solved_in_its_own_units_and_the_user_is_told_how(capsys):
    state = np.random.get_state()[1].copy()
    run = evolve(generations=200, goal=-8, progress=True)
    assert run.solved
    assert api.evaluate(run.genome, task=thermostat, seed=5).mean_score > -9
    assert api.Brain(run.genome).step([290])[0] > 0.5
    assert str(run.tally).startswith("mean score -")
    assert run.genome.names.inputs == ("kelvin",)
    assert np.array_equal(np.random.get_state()[1], state)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert all(words in shown.err for words in ('"ctrnn"', "episodes, best mean score -", "Solved", "stopping test"))


def test_a_callback_sees_each_population_and_can_stop_the_run():
    seen = []
    run = evolve(on_generation=lambda generation: seen.append(generation) or generation.number == 3)
    assert ([one.number for one in seen], run.stopped, run.solved) == ([0, 1, 2, 3], True, False)
    assert [len(one.population) for one in seen] == [len(one.scores) for one in seen]
    assert seen[0].population[1] != seen[1].population[1]
    assert seen[-1].champion.genes == run.genome.genes


def test_a_run_resumes_exactly_from_memory_and_from_its_folder(tmp_path):
    whole, begun = evolve(generations=40), evolve(generations=15, out=tmp_path)
    for resume in (begun, begun, tmp_path):
        assert evolve(generations=40, resume=resume).genome.pack() == whole.genome.pack()
    assert evolve(generations=40, resume=begun).history == whole.history
    with pytest.raises(api.UserError, match="other settings under 'seed'"):
        evolve(resume=begun, seed=2)
    assert "network" in api.figures(tmp_path)
    assert "lesions" in api.figures(whole.genome, task=thermostat, workers=1)


def test_a_run_is_not_resumed_in_a_simulator_that_has_changed(tmp_path):
    begun = evolve(lambda brain: 100 + brain.step([1])[0], 2, out=tmp_path)
    for resume in (begun, tmp_path):
        with pytest.raises(api.UserError, match=r"the simulator has changed .* with `ancestor`"):
            evolve(lambda brain: -brain.step([1])[0], resume=resume)
    for ancestor in (begun, begun.genome, tmp_path):
        assert evolve(lambda brain: -brain.step([1])[0], 2, ancestor=ancestor).tally.mean_score <= 1


def test_a_simulator_that_cannot_repeat_itself_is_resumed():
    calls = iter(range(1000))

    def drifting(brain):
        return brain.step([1])[0] + next(calls)

    assert evolve(drifting, 3, resume=evolve(drifting, 2)).history[-1].generation == 3


def test_ctrl_c_returns_the_best_so_far():
    run = evolve(on_generation=lambda generation: generation.number == 2 and signal.raise_signal(signal.SIGINT))
    assert (run.stopped, run.history[-1].generation) == (True, 2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.fixture
def helped(monkeypatch, tmp_path):
    """Return a way to wrap a function so that this process dawdles until a helper has played one of its episodes."""
    monkeypatch.setattr(crew, "SECONDS_PER_HELPER", 1e-6)
    mark, home = tmp_path / "helped", HOME

    def wrap(function):
        def episode(brain):
            if os.getpid() != home:
                mark.touch()
            elif not mark.exists():
                time.sleep(0.02)
            return function(brain)

        return episode

    def until_helped(generation):
        return mark.exists() and generation.number > 5

    return wrap, until_helped


def test_helpers_change_nothing(helped, capsys):
    wrap, until_helped = helped
    shared = evolve(wrap(thermostat), MOST_GENERATIONS, workers=2, on_generation=until_helped)
    alone = evolve(wrap(thermostat), shared.history[-1].generation)
    assert (shared.stopped, shared.history, shared.genome.genes) == (True, alone.history, alone.genome.genes)
    assert capsys.readouterr().err == ""


FINES = """
FINE = {}
class Court:
    costs = 0
def episode(brain):
    [output] = brain.step([1])
    return -abs(output) - (FINE + Court.costs) * (-0.5 < output < 0)
"""


@pytest.mark.parametrize("is_lazy", [False, True])
def test_helpers_follow_an_edit_and_values_set_after_an_import(helped, capsys, tmp_path, monkeypatch, is_lazy):
    wrap, until_helped = helped
    monkeypatch.syspath_prepend(tmp_path)

    def imports_late(brain):
        import fines

        return fines.episode(brain)

    def check(fines):
        (tmp_path / "helped").unlink(missing_ok=True)
        episode = imports_late if is_lazy else fines.episode
        shared = evolve(wrap(episode), MOST_GENERATIONS, workers=2, on_generation=until_helped)
        assert shared.stopped
        assert shared.history == evolve(episode, shared.history[-1].generation).history
        assert capsys.readouterr().err == ""

    (tmp_path / "fines.py").write_text(FINES.format(0))
    fines = importlib.import_module("fines")
    try:
        check(fines)
        (tmp_path / "fines.py").write_text(FINES.format(0.25))
        check(importlib.reload(fines))
        fines.FINE, fines.Court.costs = 0.5, 0.125
        check(fines)
    finally:
        del sys.modules["fines"]


def differs_elsewhere(home):
    return lambda brain: thermostat(brain) + (os.getpid() != home)


def fails_elsewhere(home):
    return lambda brain: thermostat(brain) / (os.getpid() == home)


def dies_elsewhere(home):
    return lambda brain: thermostat(brain) if os.getpid() == home else os._exit(1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [(differs_elsewhere, "a copy of it scored"), (fails_elsewhere, "ZeroDivisionError"), (dies_elsewhere, "died")],
)
def test_an_unfit_copy_costs_only_the_other_cores(helped, capsys, make, cause):
    wrap, until_helped = helped
    shared = evolve(wrap(make(HOME)), MOST_GENERATIONS, workers=2, on_generation=until_helped)
    assert cause in capsys.readouterr().err
    assert shared.history == evolve(thermostat, shared.history[-1].generation).history


def test_a_cluster_changes_nothing(monkeypatch):
    monkeypatch.setattr(evolving, "dask_cluster", lambda address, tell: ThreadPoolExecutor(3))
    assert evolve(scheduler="anywhere").genome.pack() == evolve().genome.pack()
    lock = threading.Lock()
    with pytest.raises(api.UserError, match="can't run on a cluster, because it can't be copied"):
        evolve(lambda brain: lock and thermostat(brain), scheduler="anywhere")
    with pytest.raises(api.UserError, match="compiled, and faster on one computer"):
        evolve("pattern", scheduler="anywhere")


class Doors(gymnasium.Env):
    """It pays for opening the door that is named."""

    observation_space = spaces.Dict(door=spaces.Discrete(3, start=1), light=spaces.Box(0, 10, (1, 2)))
    action_space = spaces.Discrete(3, start=1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"door": int(self.np_random.integers(1, 4)), "light": np.ones((1, 2), np.float32)}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.seen["door"]), True, False, {}


def test_an_environment_object_with_discrete_observations():
    doors = Doors()
    run = evolve(doors, 300, goal=1)
    assert (run.solved, run.genome.io.inputs) == (True, 5)
    for door in (1, 2, 3):
        assert api.Brain(run.genome, task=doors).act({"door": door, "light": np.ones((1, 2))}) == door
    with pytest.raises(api.UserError, match=r"needs Doors, .*; pass it as `task`"):
        api.evaluate(run.genome)


class OldDoors(Doors):
    """It hands its seed to a generator that takes only 32 bits."""

    def reset(self, seed=None, options=None):
        np.random.RandomState(seed)
        return super().reset(seed=seed)


def test_an_environments_seed_suits_any_generator():
    assert evolve(OldDoors(), 2).history == evolve(Doors(), 2).history


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: evolve(NormalizeObservation(gymnasium.make("CartPole-v1"))), "wrapper NormalizeObservation makes"),
        (lambda: evolve(TimeLimit(NormalizeReward(gymnasium.make("CartPole-v1")), 99)), "wrapper NormalizeReward"),
        (lambda: evolve(ancestor=7), "expected a genome"),
        (lambda: api.evaluate(evolve(generations=1)), r"such as run.genome .*, not a Run"),
        (lambda: api.figures(evolve(generations=1)), "expected a genome"),
        (lambda: api.Brain("best.msgpack"), "expected a genome"),
        (lambda: api.save(None, "nothing.msgpack"), "expected a genome"),
        (lambda: api.evolve(thermostat), "needs `inputs` and `outputs`"),
        (lambda: api.evolve(Doors), "task should be a name, a function, or an environment"),
        (lambda: api.evolve("gantry", inputs=2), "only for a task that is a function"),
        (lambda: evolve(lambda brain: 1.0), "never called brain.step"),
        (lambda: evolve(lambda brain: brain.step([1])), "lambda should return one number"),
        (lambda: evolve(lambda brain: brain.step([1, 2])[0]), r"expected inputs of shape \(1,\), not \(2,\)"),
        (lambda: evolve(lambda brain: brain.step([np.nan])[0]), "inputs should be finite"),
        (lambda: evolve(goal=np.nan), "the arguments: stop.goal = nan"),
        (lambda: evolve("gym:Taxi-v4"), "need 500 inputs, and the limit is 101"),
        (lambda: evolve("gym:Nothing-v0"), "doesn't exist"),
        (lambda: evolve("nothing"), r"needs evolver.load_task\(path\)"),
        (lambda: evolve(network="nothing"), r"needs evolver.load_network\(path\)"),
        (lambda: evolve(resume="nowhere"), "start one with `out`"),
        (lambda: evolve(out=Path(__file__).parent), "not empty; pick another `out`"),
    ],
)
def test_the_apis_errors_speak_of_the_api(call, cause):
    with pytest.raises(api.UserError, match=cause) as error:
        call()
    assert "--" not in str(error.value)
