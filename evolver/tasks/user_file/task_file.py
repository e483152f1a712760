"""A task from a user's file: checking it, and running it in plain Python."""

import inspect
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from protocol.genome import Io
from protocol.layout import TOP
from protocol.maths import record_type
from protocol.networks.machinery.soundness import FINITE_INPUTS, is_finite
from protocol.networks.wiring import MAX_OUTPUTS
from protocol.user_code.blame import error_in
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched

MAX_FIELDS, MAX_STEPS = 120, 100_000
LIMITS = {"INPUTS": (0, TOP + 1), "OUTPUTS": (1, MAX_OUTPUTS), "STEPS": (1, MAX_STEPS)}
FUNCTIONS = {"start": ["state"], "sense": ["state", "inputs"], "step": ["state", "outputs"], "score": ["state"]}
TRY_OUT_STEPS = 2000
_FOR_RANDOMNESS = "use uniform(state, low, high), from evolver"


@dataclass(frozen=True)
class TaskFile:
    source: Source
    module: Any
    state_type: Any
    uncompiled: bool

    @property
    def io(self) -> Io:
        return Io(inputs=self.module.INPUTS, outputs=self.module.OUTPUTS)

    def _checked(self, function: Any, is_right: bool, reason: str) -> None:
        if not is_right:
            raise error_in(function, reason)

    def episode(self, key: int) -> Generator[Any, Any, float]:
        """What `sim.worlds.scalar.world` does for one lane."""
        task, state = self.module, _State(self.state_type.names)
        state.dice, state.tick = key, 0
        with explained(self.source):
            task.start(state)
            for _ in range(task.STEPS):
                inputs = np.zeros(task.INPUTS)
                task.sense(state, inputs)
                self._checked(task.sense, is_finite(inputs), FINITE_INPUTS)
                is_over = task.step(state, (yield inputs))
                self._checked(
                    task.step,
                    isinstance(is_over, bool | np.bool_),
                    "should return True when a trial is over, else False",
                )
                state.tick += 1
                if is_over:
                    break
            score = task.score(state)
        is_number = isinstance(score, int | float | np.number | np.bool_)
        self._checked(task.score, is_number and 0 <= score <= 1, f"should return a number from 0 to 1, not {score}")
        return float(score)


class _State:
    """Like the compiled record, its fields are fixed, and hold floats."""

    def __init__(self, names: tuple[str, ...]) -> None:
        vars(self).update(dict.fromkeys(names, 0.0))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not in STATE")

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)
        vars(self)[name] = value if name in ("dice", "tick") else float(value)

    def __repr__(self) -> str:
        return repr(vars(self))


TASKS: dict[str, TaskFile] = {}


def _state_type(source: Source, module: Any) -> Any:
    fields = getattr(module, "STATE", None)
    if not (isinstance(fields, tuple | list) and all(isinstance(name, str) and name.isidentifier() for name in fields)):
        raise source.blame(None, 'STATE should name what a trial remembers, such as ("x", "speed")')
    if len({*fields, "tick", "dice"}) < len(fields) + 2 or len(fields) > MAX_FIELDS:
        raise source.blame(None, f"STATE should have at most {MAX_FIELDS} different names, and neither tick nor dice")
    return record_type(**dict.fromkeys(fields, np.float64), tick=np.int64, dice=np.int64)


def _play(task: TaskFile, key: int, log: list[Any]) -> list[Any]:
    """Play the start of a trial on random outputs. Returns its inputs and any score, which `log` gets as they come."""
    rng, episode, first = np.random.default_rng(key), task.episode(key), len(log)
    try:
        log.append(next(episode).tolist())
        for _ in range(TRY_OUT_STEPS):
            log.append(episode.send(rng.uniform(-1, 1, task.module.OUTPUTS)).tolist())
    except StopIteration as end:
        log.append(end.value)
    return log[first:]


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _try_out(task: TaskFile, log: list[Any]) -> None:
    """In plain Python, where a mistake has a line."""
    played = [_play(task, key, log) for key in range(4)]
    if _play(task, 0, log) != played[0]:
        reason = "began the same trial twice, and it went differently"
        raise error_in(task.module.start, f"{reason}; keep all that changes in the state, and {_FOR_RANDOMNESS}")


def _checked_task(source: Source, uncompiled: bool) -> TaskFile:
    module = execute(source, (*LIMITS, "STATE", *FUNCTIONS), _FOR_RANDOMNESS)
    for name, (least, most) in LIMITS.items():
        if type(value := getattr(module, name, None)) is not int or not least <= value <= most:
            raise source.blame(None, f"{name} should be a whole number from {least} to {most:,}, not {value!r}")
    for name, arguments in FUNCTIONS.items():
        function = getattr(module, name, None)
        if not inspect.isfunction(function) or function.__code__.co_argcount != len(arguments):
            line = function.__code__.co_firstlineno if inspect.isfunction(function) else None
            raise source.blame(line, f"it should define {name}({', '.join(arguments)})")
    task = TaskFile(source, module, _state_type(source, module), uncompiled)
    log: list[Any] = []
    watched([partial(_try_out, task, log)], file_names([source]), progress=partial(len, log))
    return task


def load_task(source: Source, uncompiled: bool = False) -> str:
    """Returns the task's name, which is the file's."""
    if source.name in ("gantry", "pattern", "crayfish") or ":" in source.name:
        raise source.blame(None, f"{source.name} could be taken for a built-in task; rename the file")
    with loading(source, TASKS):
        TASKS[source.name] = _checked_task(source, uncompiled)
    return source.name
