"""A Gymnasium environment, played in episodes whose faults are traced to their lines."""

from __future__ import annotations

import inspect
import json
import math
import re
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from evolver.tasks.gym.actions import BoundedActions, DiscreteActions
from evolver.tasks.gym.observations import Observations
from evolver.tasks.in_python.brains import EpisodeBrain, RandomBrain, UnsoundInput
from evolver.tasks.in_python.task import OwnSimulator
from protocol.genome import Io
from protocol.networks.machinery.soundness import LARGEST
from protocol.support.errors import UserError
from protocol.support.settings import validate
from protocol.user_code.blame import error_in, place
from protocol.user_code.imports import is_installed

if TYPE_CHECKING:
    from gymnasium import Env

MAX_STEPS = 100_000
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
    return not (is_pythons or path.endswith(".pyx") or is_installed(path) or path == __file__)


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


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except _import_gymnasium(name).error.Error as error:
        raise UserError(f"{name}: {error}") from error
    except Exception as error:
        raise _failure(name, error) from error


class Environment(OwnSimulator):
    """An environment whose score is an episode's return, and whose goal is any threshold in its registration."""

    waits_for_answers = True

    def __init__(self, name: str, make: Callable[[], Env[Any, Any]]) -> None:
        """Raise UserError if the environment's spaces don't suit. Each process calls `make` once."""
        _import_gymnasium(name)
        self.name = name
        self._make = make
        with _explained(name):
            observation_space = self._made.observation_space
            action_space = self._made.action_space
        self._observations = Observations(name, observation_space)
        self._actions = self._actions_for(action_space)
        self.io = validate(Io, {"inputs": self._observations.inputs, "outputs": self._actions.outputs}, name)
        self.spec: Any = getattr(self._made, "spec", None)
        self.goal = getattr(self.spec, "reward_threshold", None)
        self._tried: list[RandomBrain] = []

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_made", "_tried")}

    @cached_property
    def _made(self) -> Env[Any, Any]:
        return self._make()

    def _actions_for(self, space: Any) -> DiscreteActions | BoundedActions:
        spaces = _import_gymnasium(self.name).spaces
        if isinstance(space, spaces.Discrete):
            return DiscreteActions(space)
        if isinstance(space, spaces.Box) and space.is_bounded():
            return BoundedActions(space)
        raise UserError(f"{self.name}: its actions should be discrete or bounded, not {space}")

    @property
    def notes_on_use(self) -> list[str]:
        """What `act` does, in words."""
        return [self._observations.in_words, self._actions.in_words]

    def act(self, think: Callable[[Any], list[float]], observation: Any) -> Any:
        inputs = np.empty(self.io.inputs, np.float32)
        self._observations.fill(inputs, observation)
        return self._actions.action(think(inputs))

    def _blame(self, method: str, reason: str) -> UserError:
        innermost = getattr(self._made, "unwrapped", self._made)
        function = inspect.unwrap(getattr(innermost, method))
        return UserError(f"{self.name}: {error_in(function, reason)}")

    def play(self, brain: EpisodeBrain, most_steps: int = MAX_STEPS) -> float:
        # Each name is looked up once, since this loop is where a run spends its time.
        channels = brain.channels
        think = brain.think
        fill = self._observations.fill
        action_for = self._actions.action
        total_reward = 0.0
        last_called = "reset"
        with _explained(self.name):
            step = self._made.step
            observation, _ = self._made.reset(seed=brain.seed)
            fill(channels, observation)
            try:
                for _step in range(most_steps):
                    observation, reward, ended, cut_off, _ = step(action_for(think()))
                    last_called = "step"
                    fill(channels, observation)
                    total_reward += float(reward)
                    if ended or cut_off or not math.isfinite(total_reward):
                        break
                if not math.isfinite(sum(channels.tolist())):
                    raise UnsoundInput()
            except UnsoundInput:
                reason = "should give an observation that is finite in float32, not NaN or infinity"
                raise self._blame(last_called, reason) from None
        if not abs(total_reward) <= LARGEST:
            raise self._blame("step", f"should give rewards whose sum is finite in float32, not {total_reward}")
        return total_reward

    def _random_episodes(self) -> list[RandomBrain] | None:
        """Return the brains of a few short episodes, or None if one went differently when it was played again."""
        play = partial(self.play, most_steps=TRY_OUT_STEPS)
        brains = [RandomBrain(self.io, trial) for trial in range(TRY_OUT_EPISODES)]
        for brain in brains:
            brain.score = play(brain)
            if not brain.is_repeated_by(play):
                return None
        return brains

    def _unrepeatable(self) -> UserError:
        """Take off one wrapper at a time. The one without which episodes repeat is at fault."""
        layer = self._made
        while isinstance(layer, _import_gymnasium(self.name).Wrapper):
            with suppress(UserError):  # what is inside may have spaces that don't suit
                if given_environment(layer.env)._random_episodes():
                    reason = "makes the same seed give different episodes; leave it off"
                    return UserError(f"{self.name}: the wrapper {type(layer).__name__} {reason}")
            layer = layer.env
        advice = "call super().reset(seed=seed), and draw all randomness from self.np_random"
        return self._blame("reset", f"got the same seed twice, and the episodes differed; {advice}")

    def try_out(self) -> list[RandomBrain]:
        """Refuse an environment whose episodes a seed doesn't repeat."""
        tried = self._tried or self._random_episodes()
        if not tried:
            raise self._unrepeatable()
        self._tried = tried
        return tried


def given_environment(given: Any) -> Environment:
    """Return the simulator for an environment that a user has made."""
    spec = getattr(given, "spec", None)
    return Environment(spec.id if spec else type(getattr(given, "unwrapped", given)).__name__, lambda: given)


_MADE: dict[tuple[str, str], tuple[object, Environment]] = {}  # each with the registration that it was made from


def environment_named(name: str, kwargs: dict[str, Any]) -> Environment:
    """Return the environment with this id and these arguments. It is made again only if it is registered again."""
    gymnasium = _import_gymnasium(name)
    # An id with a colon would import a module, and an id can come from someone else's genome.
    if not re.fullmatch(r"[\w./-]+", name):
        raise UserError(f"{name!r} is not the id of a registered Gymnasium environment")
    key = (name, json.dumps(kwargs, sort_keys=True))
    registration = gymnasium.registry.get(name)
    if key not in _MADE or _MADE[key][0] is not registration:
        # A registration, unlike a name, also means something to another process.
        make = partial(gymnasium.make, registration or name, **{"disable_env_checker": True} | kwargs)
        environment = Environment(name, make)
        if not kwargs:
            environment.score_range = RETURN_RANGES.get(environment.spec.id, environment.score_range)
        _MADE[key] = registration, environment
    return _MADE[key][1]
