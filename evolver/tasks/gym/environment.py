"""Gymnasium environments, by id."""

import inspect
import math
import re
import sysconfig
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from protocol.genome import Io
from protocol.networks.machinery.soundness import LARGEST, is_finite
from protocol.support.errors import UserError
from protocol.support.settings import validate
from protocol.user_code.blame import error_in, place
from protocol.user_code.imports import is_installed

PREFIX = "gym:"
THINKING = 2  # network steps per observation: one for a node to sense it, and one to reach an output
LARGEST_BOUND, MAX_STEPS, USUAL_SCALE = 1e3, 100_000, 100.0
TRY_OUT_EPISODES, TRY_OUT_STEPS = 8, 50


def _failure(name: str, error: Exception) -> UserError:
    """One line for an environment's error, which names the last line of the user's own that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    frames_of_own = [frame for frame in frames if frame.filename != __file__ and not _is_library(frame.filename)]
    last = (frames_of_own or frames)[-1]
    return UserError(f"{name}: {place(last.filename, last.lineno)}: {type(error).__name__}: {error}")


def _is_library(path: str) -> bool:
    return is_installed(path) or path.startswith(("<frozen", sysconfig.get_path("stdlib")))


class _Box:
    """A space of bounded actions."""

    def __init__(self, space: Any) -> None:
        self._space = space
        # The box's own type may not hold its width.
        self._low, self._half_width = space.low.astype(float), (space.high.astype(float) - space.low) / 2

    def action(self, outputs: Any) -> Any:
        """The action for outputs from -1 to 1. It is never outside the bounds."""
        space = self._space
        values = self._low + (np.asarray(outputs, float).reshape(space.shape) + 1) * self._half_width
        if space.dtype.kind != "f":
            values = np.frompyfunc(round, 1, 1)(values)  # Python's integers are exact, however large the bounds
        return np.asarray(np.minimum(np.maximum(values, space.low), space.high), space.dtype)


class GymTask:
    """A score is 1 at the environment's published threshold, and in step with the return, so means carry over."""

    def __init__(self, name: str) -> None:
        try:
            import gymnasium
        except ImportError as error:
            if error.name != "gymnasium":
                raise _failure(name, error) from error
            raise UserError(
                'Gymnasium tasks need the gym extra: pip install ".[gym]" in the project\'s folder'
            ) from None
        # An id with a colon would import a module, and an id can come from someone else's genome.
        if not re.fullmatch(r"[\w./-]+", name):
            raise UserError(f"{name!r} is not the id of a registered Gymnasium environment")
        self._name, self._make = name, partial(gymnasium.make, name, disable_env_checker=True)
        self._refusal = gymnasium.error.Error
        self._environments: dict[int, Any] = {}
        self._is_tried_out = False
        first = self._environment(0)
        spaces = gymnasium.spaces
        with self._explained():
            seen, self._actions = first.observation_space, first.action_space
        self._is_discrete = isinstance(self._actions, spaces.Discrete)
        if not (isinstance(seen, spaces.Box) and len(seen.shape) == 1):
            raise UserError(f"{name}: its observations should be a vector, not {type(seen).__name__} {seen.shape}")
        if not (self._is_discrete or (isinstance(self._actions, spaces.Box) and self._actions.is_bounded())):
            raise UserError(f"{name}: its actions should be discrete or bounded, not {self._actions}")
        if not self._is_discrete:
            self._box = _Box(self._actions)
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
        """What the network senses of an observation."""
        if np.shape(observation) != self._divisors.shape:
            raise UserError(
                f"{self._name}: expected an observation of shape {self._divisors.shape}, not {np.shape(observation)}"
            )
        return observation / self._divisors

    def action(self, outputs: Any) -> Any:
        space = self._actions
        if self._is_discrete:
            return int(space.start) + int(outputs[0] > 0 if self.io.outputs == 1 < space.n else np.argmax(outputs))
        return self._box.action(outputs)

    def episode(self, trial: int, lane: int) -> Generator[Any, Any, float]:
        """One episode, as `evolver.core.python_loop` plays them."""
        if not self._is_tried_out:
            self._try_out()
        return self._play(trial, self._environment(lane))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (UserError, MemoryError):
            raise
        except self._refusal as error:
            raise UserError(f"{self._name}: {error}") from error
        except Exception as error:
            raise _failure(self._name, error) from error

    def _environment(self, lane: int) -> Any:
        if lane not in self._environments:
            with self._explained():
                self._environments[lane] = self._make()
        return self._environments[lane]

    def _blame(self, method: str, reason: str) -> UserError:
        function = inspect.unwrap(getattr(self._environments[0].unwrapped, method))
        return UserError(f"{self._name}: {error_in(function, reason)}")

    def _sensed(self, observation: Any, method: str) -> Any:
        inputs = self.inputs(observation)
        if not math.hypot(*inputs.tolist()) <= LARGEST:  # many times quicker than NumPy, at every step
            raise self._blame(method, "should give an observation that is finite in float32, not NaN or infinity")
        return inputs

    def _play(self, trial: int, environment: Any, most_steps: int = MAX_STEPS) -> Generator[Any, Any, float]:
        total = 0.0
        with self._explained():
            observation, _ = environment.reset(seed=trial)
            inputs = self._sensed(observation, "reset")
            for _step in range(most_steps):
                observation, reward, ended, cut_off, _ = environment.step(self.action((yield inputs)))
                inputs = self._sensed(observation, "step")
                total += float(reward)
                if ended or cut_off or not math.isfinite(total):
                    break
        score = 1 + (total - (self.threshold or 0)) / self._scale
        if not is_finite(score):
            raise self._blame("step", f"should give rewards whose sum is finite in float32, not {total}")
        return score

    def _opening(self, trial: int, lane: int) -> list[Any]:
        """The inputs and the score of a short episode on random outputs."""
        rng, episode = np.random.default_rng(trial), self._play(trial, self._environment(lane), TRY_OUT_STEPS)
        seen = [next(episode).tolist()]
        try:
            while True:
                seen.append(episode.send(rng.uniform(-1, 1, self.io.outputs)).tolist())
        except StopIteration as end:
            return [*seen, end.value]

    def _try_out(self) -> None:
        """Refuse an environment whose episodes a seed doesn't repeat."""
        for trial in range(TRY_OUT_EPISODES):
            if self._opening(trial, 0) != self._opening(trial, 1):
                advice = "call super().reset(seed=seed), and draw all randomness from self.np_random"
                raise self._blame("reset", f"got the same seed twice, and the episodes differed; {advice}")
        self._is_tried_out = True


@cache
def gym_task(task: str) -> GymTask:
    return GymTask(task.removeprefix(PREFIX))
