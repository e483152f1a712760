"""A Gymnasium environment, played in episodes whose faults are traced to their lines."""

from __future__ import annotations

import inspect
import math
import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evolver.tasks.gym.actions import BoundedActions, DiscreteActions
from protocol.genome import Io
from protocol.networks.machinery.soundness import LARGEST, is_finite
from protocol.support.errors import UserError
from protocol.support.settings import validate
from protocol.user_code.blame import error_in, place
from protocol.user_code.imports import is_installed

if TYPE_CHECKING:
    from gymnasium import Env

    from evolver.tasks.python_loop import Episode

LARGEST_BOUND = 1e3  # an observation's bound that is any larger says nothing of its usual size
MAX_STEPS = 100_000
USUAL_THRESHOLD = 100.0  # for the size of returns, where an environment's own is missing or 0
SCORE_PER_THRESHOLD = 4  # a return that is larger by the threshold's size scores this much more
TRY_OUT_EPISODES = 8
TRY_OUT_STEPS = 50

# Gymnasium has no way to declare the least and the most that an episode can earn. These follow from its manual.
RETURN_RANGES = {
    "Acrobot-v1": (-500, 0),
    "CartPole-v0": (0, 200),
    "CartPole-v1": (0, 500),
    "MountainCar-v0": (-200, 0),
    "MountainCarContinuous-v0": (-math.inf, 100),
    "Pendulum-v1": (-math.inf, 0),
}


def _is_users_file(path: str) -> bool:
    is_pythons = path.startswith(("<frozen", sysconfig.get_path("stdlib")))
    return not (is_pythons or is_installed(path) or path == __file__)


def _failure(name: str, error: Exception) -> UserError:
    """Return one line for an environment's error, which names the last line of the user's own that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    users_frames = [frame for frame in frames if _is_users_file(frame.filename)]
    last = (users_frames or frames)[-1]
    return UserError(f"{name}: {place(last.filename, last.lineno)}: {type(error).__name__}: {error}")


def _import_gymnasium(name: str) -> ModuleType:
    try:
        import gymnasium
    except ImportError as error:
        if error.name != "gymnasium":
            raise _failure(name, error) from error
        raise UserError('Gymnasium tasks need the gym extra: pip install ".[gym]" in the project\'s folder') from None
    return gymnasium


class Environment:
    """One registered environment, with a copy of it for each lane.

    A score is 1 at the environment's published threshold, and in step with the return, so means carry over.
    """

    def __init__(self, name: str) -> None:
        """Make the environment with this id. Raise UserError if it is unknown, or its spaces don't suit."""
        self._gymnasium = _import_gymnasium(name)
        # An id with a colon would import a module, and an id can come from someone else's genome.
        if not re.fullmatch(r"[\w./-]+", name):
            raise UserError(f"{name!r} is not the id of a registered Gymnasium environment")
        self._name = name
        self._copies: dict[int, Env[Any, Any]] = {}
        self._is_tried_out = False
        first = self._copy_for(lane=0)
        with self._explained():
            observation_space = first.observation_space
            action_space = first.action_space
        self._divisors = self._divisors_for(observation_space)
        self._actions = self._actions_for(action_space)
        self.io = validate(Io, {"inputs": len(self._divisors), "outputs": self._actions.outputs}, name)
        self.threshold = first.spec.reward_threshold if first.spec else None
        self.return_range = RETURN_RANGES.get(first.spec.id if first.spec else name, (-math.inf, math.inf))
        self._return_at_1 = self.threshold or 0
        self._return_per_score = (abs(self._return_at_1) or USUAL_THRESHOLD) / SCORE_PER_THRESHOLD

    def _divisors_for(self, space: Any) -> NDArray[Any]:
        if not (isinstance(space, self._gymnasium.spaces.Box) and len(space.shape) == 1):
            found = f"{type(space).__name__} {space.shape}"
            raise UserError(f"{self._name}: its observations should be a vector, not {found}")
        bounds = np.maximum(np.abs(space.low), np.abs(space.high))
        return np.where((bounds > 0) & (bounds < LARGEST_BOUND), bounds, 1)

    def _actions_for(self, space: Any) -> DiscreteActions | BoundedActions:
        spaces = self._gymnasium.spaces
        if isinstance(space, spaces.Discrete):
            return DiscreteActions(space)
        if isinstance(space, spaces.Box) and space.is_bounded():
            return BoundedActions(space)
        raise UserError(f"{self._name}: its actions should be discrete or bounded, not {space}")

    def as_return(self, score: float) -> float:
        """Return the sum of rewards that earns this score."""
        return (score - 1) * self._return_per_score + self._return_at_1

    def as_score(self, total_reward: float) -> float:
        """Return the score that this sum of rewards earns."""
        return 1 + (total_reward - self._return_at_1) / self._return_per_score

    def inputs(self, observation: Any) -> NDArray[np.float64]:
        """Return what the network senses of an observation."""
        shape = self._divisors.shape
        if np.shape(observation) != shape:
            raise UserError(f"{self._name}: expected an observation of shape {shape}, not {np.shape(observation)}")
        scaled: NDArray[np.float64] = observation / self._divisors
        return scaled

    def action(self, outputs: NDArray[np.float64] | list[float]) -> int | NDArray[Any]:
        """Return the action that the network's outputs stand for."""
        return self._actions.action(outputs)

    def episode(self, trial: int, lane: int) -> Episode:
        """Begin one episode, for `PythonLoop` to play."""
        if not self._is_tried_out:
            self._try_out()
        return self._play(trial, self._copy_for(lane), MAX_STEPS)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (UserError, MemoryError):
            raise
        except self._gymnasium.error.Error as error:
            raise UserError(f"{self._name}: {error}") from error
        except Exception as error:
            raise _failure(self._name, error) from error

    def _copy_for(self, lane: int) -> Env[Any, Any]:
        if lane not in self._copies:
            with self._explained():
                self._copies[lane] = self._gymnasium.make(self._name, disable_env_checker=True)
        return self._copies[lane]

    def _blame(self, method: str, reason: str) -> UserError:
        function = inspect.unwrap(getattr(self._copies[0].unwrapped, method))
        return UserError(f"{self._name}: {error_in(function, reason)}")

    def _checked_inputs(self, observation: Any, method: str) -> NDArray[np.float64]:
        inputs = self.inputs(observation)
        if not math.hypot(*inputs.tolist()) <= LARGEST:  # many times quicker than NumPy, at every step
            raise self._blame(method, "should give an observation that is finite in float32, not NaN or infinity")
        return inputs

    def _play(self, trial: int, copy: Env[Any, Any], most_steps: int) -> Episode:
        total_reward = 0.0
        with self._explained():
            observation, _ = copy.reset(seed=trial)
            inputs = self._checked_inputs(observation, "reset")
            for _step in range(most_steps):
                outputs = yield inputs
                observation, reward, ended, cut_off, _ = copy.step(self._actions.action(outputs))
                inputs = self._checked_inputs(observation, "step")
                total_reward += float(reward)
                if ended or cut_off or not math.isfinite(total_reward):
                    break
        score = self.as_score(total_reward)
        if not is_finite(score):
            raise self._blame("step", f"should give rewards whose sum is finite in float32, not {total_reward}")
        return score

    def _opening(self, trial: int, lane: int) -> list[object]:
        """Return the inputs and the score of a short episode on random outputs."""
        rng = np.random.default_rng(trial)
        episode = self._play(trial, self._copy_for(lane), TRY_OUT_STEPS)
        seen = [next(episode).tolist()]
        try:
            while True:
                outputs = rng.uniform(-1, 1, self.io.outputs)
                seen.append(episode.send(outputs).tolist())
        except StopIteration as end:
            return [*seen, end.value]

    def _try_out(self) -> None:
        """Refuse an environment whose episodes a seed doesn't repeat."""
        for trial in range(TRY_OUT_EPISODES):
            if self._opening(trial, lane=0) != self._opening(trial, lane=1):
                advice = "call super().reset(seed=seed), and draw all randomness from self.np_random"
                raise self._blame("reset", f"got the same seed twice, and the episodes differed; {advice}")
        self._is_tried_out = True


@cache
def environment_named(name: str) -> Environment:
    """Return the environment with this id, which is made only once."""
    return Environment(name)
