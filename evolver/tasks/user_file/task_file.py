"""A task from a user's file: checking it, and running it in plain Python."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from protocol.genome import Io
from protocol.layout import TOP
from protocol.maths import record_type
from protocol.networks.machinery.soundness import FINITE_INPUTS, is_finite
from protocol.networks.wiring import MAX_OUTPUTS
from protocol.user_code.blame import error_in
from protocol.user_code.loading import Source, execute, explained, file_names, loading
from protocol.user_code.watchdog import watched

if TYPE_CHECKING:
    from evolver.tasks.python_loop import Episode

MAX_FIELDS = 120
MAX_STEPS = 100_000
LIMITS = {"INPUTS": (0, TOP + 1), "OUTPUTS": (1, MAX_OUTPUTS), "STEPS": (1, MAX_STEPS)}
FUNCTIONS = {"start": ["state"], "sense": ["state", "inputs"], "step": ["state", "outputs"], "score": ["state"]}
OUR_FIELDS = ("tick", "dice")  # every state has these whole numbers: the steps taken, and its random generator
TRY_OUT_TRIALS = 4
TRY_OUT_STEPS = 2000
_FOR_RANDOMNESS = "use uniform(state, low, high), from evolver"


class _PlainState:
    """A trial's state in plain Python. Like the compiled record, its fields are fixed, and hold floats."""

    def __init__(self, names: tuple[str, ...]) -> None:
        vars(self).update(dict.fromkeys(names, 0.0))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not in STATE")

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)  # which refuses a new field
        vars(self)[name] = value if name in OUR_FIELDS else float(value)

    def __repr__(self) -> str:
        return repr(vars(self))


@dataclass(frozen=True)
class TaskFile:
    """A user's file that has been run, and has passed its checks."""

    source: Source
    module: ModuleType
    state_type: np.dtype[Any]
    uncompiled: bool

    @property
    def io(self) -> Io:
        """The number of the network's inputs and outputs."""
        return Io(inputs=self.module.INPUTS, outputs=self.module.OUTPUTS)

    def episode(self, key: int) -> Episode:
        """Play the trial with this key in plain Python, as `sim.worlds.scalar.world` does for one lane."""
        module = self.module
        state = _PlainState(self.state_type.names or ())
        state.dice = key
        state.tick = 0
        with explained(self.source):
            module.start(state)
            for _ in range(module.STEPS):
                inputs = np.zeros(module.INPUTS)
                module.sense(state, inputs)
                if not is_finite(inputs):
                    raise error_in(module.sense, FINITE_INPUTS)
                outputs = yield inputs
                is_over = module.step(state, outputs)
                if not isinstance(is_over, bool | np.bool_):
                    raise error_in(module.step, "should return True when a trial is over, else False")
                state.tick += 1
                if is_over:
                    break
            score = module.score(state)
        is_number = isinstance(score, int | float | np.number | np.bool_)
        if not (is_number and 0 <= score <= 1):
            raise error_in(module.score, f"should return a number from 0 to 1, not {score}")
        return float(score)


TASKS: dict[str, TaskFile] = {}


def _state_type(source: Source, module: ModuleType) -> np.dtype[Any]:
    fields = getattr(module, "STATE", None)
    if not (isinstance(fields, tuple | list) and all(isinstance(name, str) and name.isidentifier() for name in fields)):
        raise source.blame(None, 'STATE should name what a trial remembers, such as ("x", "speed")')
    every_field = [*fields, *OUR_FIELDS]
    if len(set(every_field)) < len(every_field) or len(fields) > MAX_FIELDS:
        raise source.blame(None, f"STATE should have at most {MAX_FIELDS} different names, and neither tick nor dice")
    return record_type(**dict.fromkeys(fields, np.float64), **dict.fromkeys(OUR_FIELDS, np.int64))


def _play(file: TaskFile, key: int, log: list[object]) -> list[object]:
    """Play the start of a trial on random outputs. Return its inputs and any score, which `log` gets as they come."""
    rng = np.random.default_rng(key)
    episode = file.episode(key)
    first = len(log)
    try:
        log.append(next(episode).tolist())
        for _ in range(TRY_OUT_STEPS):
            outputs = rng.uniform(-1, 1, file.module.OUTPUTS)
            log.append(episode.send(outputs).tolist())
    except StopIteration as end:
        log.append(end.value)
    return log[first:]


@np.errstate(all="ignore")  # a NaN gets a message of its own
def _try_out(file: TaskFile, log: list[object]) -> None:
    """Play a few trials in plain Python, where a mistake has a line."""
    played = [_play(file, key, log) for key in range(TRY_OUT_TRIALS)]
    if _play(file, 0, log) != played[0]:
        reason = "began the same trial twice, and it went differently"
        raise error_in(file.module.start, f"{reason}; keep all that changes in the state, and {_FOR_RANDOMNESS}")


def _check_constants(source: Source, module: ModuleType) -> None:
    for name, (least, most) in LIMITS.items():
        value = getattr(module, name, None)
        if type(value) is not int or not least <= value <= most:
            raise source.blame(None, f"{name} should be a whole number from {least} to {most:,}, not {value!r}")


def _check_functions(source: Source, module: ModuleType) -> None:
    for name, arguments in FUNCTIONS.items():
        function = getattr(module, name, None)
        advice = f"it should define {name}({', '.join(arguments)})"
        if not inspect.isfunction(function):
            raise source.blame(None, advice)
        if function.__code__.co_argcount != len(arguments):
            raise source.blame(function.__code__.co_firstlineno, advice)


def load_task_file(source: Source, uncompiled: bool) -> None:
    """Run a user's file, check it, and add it to `TASKS`. Raise UserError, naming the line, for any mistake."""
    with loading(source, TASKS):
        module = execute(source, (*LIMITS, "STATE", *FUNCTIONS), _FOR_RANDOMNESS)
        _check_constants(source, module)
        _check_functions(source, module)
        file = TaskFile(source, module, _state_type(source, module), uncompiled)
        log: list[object] = []
        watched([partial(_try_out, file, log)], file_names([source]), progress=partial(len, log))
        TASKS[source.name] = file
