"""Gymnasium environments, by id."""

import re
from collections.abc import Generator
from functools import cache, partial
from typing import Any

import numpy as np

from protocol.errors import UserError
from protocol.genome import Io
from protocol.settings import validate

PREFIX = "gym:"
THINKING = 2  # network steps per observation: one for a node to sense it, and one to reach an output
LARGEST_BOUND, MAX_STEPS, USUAL_SCALE = 1e3, 100_000, 100.0


class GymTask:
    """A score is 1 at the environment's published threshold, and in step with the return, so means carry over."""

    def __init__(self, name: str) -> None:
        try:
            import gymnasium
        except ImportError:
            raise UserError(
                'Gymnasium tasks need the gym extra: pip install ".[gym]" in the project\'s folder'
            ) from None
        # An id with a colon would import a module, and an id can come from someone else's genome.
        if not re.fullmatch(r"[\w./-]+", name):
            raise UserError(f"{name!r} is not the id of a registered Gymnasium environment")
        self._make = partial(gymnasium.make, name, disable_env_checker=True)
        try:
            self._environments = {0: self._make()}
        except gymnasium.error.Error as error:
            raise UserError(f"{name}: {error}") from error
        first: Any = self._environments[0]
        spaces = gymnasium.spaces
        seen = first.observation_space
        self._actions = first.action_space
        self._is_discrete = isinstance(self._actions, spaces.Discrete)
        if not (isinstance(seen, spaces.Box) and len(seen.shape) == 1):
            raise UserError(f"{name}: its observations should be a vector, not {type(seen).__name__} {seen.shape}")
        if not (self._is_discrete or (isinstance(self._actions, spaces.Box) and self._actions.is_bounded())):
            raise UserError(f"{name}: its actions should be discrete or bounded, not {self._actions}")
        bounds = np.maximum(np.abs(seen.low), np.abs(seen.high))
        self._divisors = np.where((bounds > 0) & (bounds < LARGEST_BOUND), bounds, 1)
        outputs = int(self._actions.n if self._is_discrete else self._actions.low.size)
        self.io = validate(
            Io, {"inputs": seen.shape[0], "outputs": 1 if self._is_discrete and outputs == 2 else outputs}, name
        )
        self.threshold: float | None = first.spec.reward_threshold if first.spec else None
        self._scale = (abs(self.threshold or 0) or USUAL_SCALE) / 4

    def as_return(self, score: float) -> float:
        return (score - 1) * self._scale + (self.threshold or 0)

    def inputs(self, observation: Any) -> Any:
        return observation / self._divisors

    def action(self, outputs: Any) -> Any:
        space = self._actions
        if self._is_discrete:
            return int(space.start) + int(outputs[0] > 0 if self.io.outputs == 1 < space.n else np.argmax(outputs))
        shares = (np.clip(outputs, -1, 1).reshape(space.shape) + 1) / 2
        return (space.low + shares * (space.high - space.low)).astype(space.dtype)

    def episode(self, trial: int, lane: int) -> Generator[Any, Any, float]:
        if lane not in self._environments:
            self._environments[lane] = self._make()
        environment, total = self._environments[lane], 0.0
        observation, _ = environment.reset(seed=trial)
        for _step in range(MAX_STEPS):
            observation, reward, ended, cut_off, _ = environment.step(self.action((yield self.inputs(observation))))
            total += float(reward)
            if ended or cut_off:
                break
        return 1 + (total - (self.threshold or 0)) / self._scale


@cache
def gym_task(task: str) -> GymTask:
    return GymTask(task.removeprefix(PREFIX))
